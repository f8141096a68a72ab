//! Which uniforms a pipeline layout lets each stage load.

use std::sync::Arc;

use ash::vk;

use super::chain::{array, find};
use super::registry::Registry;
use crate::request::Visible;

/// The bindings of one set that a stage may load without having done so before, with the stages that see them.
#[derive(PartialEq)]
pub struct SetLayout(Vec<(u32, vk::ShaderStageFlags)>);

impl SetLayout {
    pub unsafe fn new(info: &vk::DescriptorSetLayoutCreateInfo<'_>, move_resources: bool) -> SetLayout {
        // SAFETY: the caller's contract.
        let (bindings, flags) = unsafe {
            let flags = find::<vk::DescriptorSetLayoutBindingFlagsCreateInfo<'_>>(info.p_next);
            let flags = flags.map_or(&[][..], |flags| array(flags.p_binding_flags, flags.binding_count));
            (array(info.p_bindings, info.binding_count), flags)
        };
        let mut loadable = Vec::new();
        for (index, binding) in bindings.iter().enumerate() {
            let may_move = match binding.descriptor_type {
                vk::DescriptorType::INLINE_UNIFORM_BLOCK => true,
                // The device may write such a buffer, behind barriers that name only the stages that used to read it.
                vk::DescriptorType::UNIFORM_BUFFER | vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC => move_resources,
                _ => false,
            };
            // It need only be bound if the stage that used it runs.
            let may_be_unbound =
                flags.get(index).is_some_and(|flags| flags.contains(vk::DescriptorBindingFlags::PARTIALLY_BOUND));
            if may_move && !may_be_unbound && binding.descriptor_count > 0 {
                loadable.push((binding.binding, binding.stage_flags));
            }
        }
        loadable.sort_unstable();
        SetLayout(loadable)
    }
}

#[derive(Default, PartialEq)]
pub struct Layout {
    /// A library's layout may leave sets out.
    sets: Vec<Option<Arc<SetLayout>>>,
    push_constants: Vec<(vk::ShaderStageFlags, u32, u32)>,
}

impl Layout {
    pub fn new(
        known: &Registry<SetLayout>,
        sets: &[vk::DescriptorSetLayout],
        ranges: &[vk::PushConstantRange],
    ) -> Layout {
        Layout {
            sets: sets.iter().map(|&set| known.get(set)).collect(),
            push_constants: ranges.iter().map(|range| (range.stage_flags, range.offset, range.size)).collect(),
        }
    }

    pub fn visible_to(&self, stage: vk::ShaderStageFlags) -> Visible {
        let mut bindings = Vec::new();
        for (set, layout) in (0..).zip(&self.sets) {
            let all = layout.iter().flat_map(|layout| &layout.0);
            bindings.extend(all.filter(|(_, stages)| stages.contains(stage)).map(|&(binding, _)| (set, binding)));
        }
        // No two ranges name the same stage.
        let range = self.push_constants.iter().find(|(stages, ..)| stages.contains(stage));
        Visible { bindings, push_constants: range.map(|&(_, offset, size)| offset..offset.saturating_add(size)) }
    }
}
