//! Creates a captured pipeline again, with a layout that fits what its modules declare.

use std::collections::{BTreeMap, HashMap};
use std::error::Error;
use std::ffi::{CStr, CString};
use std::path::Path;

use ash::vk::{self, DescriptorType, ShaderStageFlags};
use spirv::{Decoration, Dim, ExecutionModel, Op, StorageClass};
use stagelink::report::Resource;
use stagelink_sources::{LinkOptions, Manifest, read_words};
use stagelink_testkit::instructions;

use crate::vulkan::Device;

/// What every device has.
const PUSH_BYTES: u32 = 128;
/// A constant that no shader declares.
const UNUSED_CONSTANT: u32 = 1 << 30;

#[derive(Default)]
pub struct Replay {
    stages: Vec<(ShaderStageFlags, CString, Vec<u32>)>,
    sets: Vec<BTreeMap<u32, vk::DescriptorSetLayoutBinding<'static>>>,
    push_stages: ShaderStageFlags,
}

impl Replay {
    /// The pipelines of a manifest that have a vertex and a fragment stage and no other.
    pub fn all(path: &Path) -> Result<Vec<Replay>, Box<dyn Error>> {
        let manifest = Manifest::read(path, None, false).map_err(|failure| failure.to_string())?;
        let mut replays = Vec::new();
        for pipeline in &manifest.pipelines {
            let mut replay = Replay::default();
            for stage in manifest.stages_of(pipeline) {
                replay.add(read_words(&stage.path).map_err(|failure| failure.to_string())?)?;
            }
            let visible = manifest.options_of(pipeline, &LinkOptions::default()).linker.visible;
            if visible.iter().filter(|it| matches!(it.resource, Resource::PushConstants { .. })).count() == 2 {
                replay.push_stages = ShaderStageFlags::VERTEX | ShaderStageFlags::FRAGMENT;
            }
            let mut kinds: Vec<_> = replay.stages.iter().map(|stage| stage.0).collect();
            kinds.sort();
            if kinds == [ShaderStageFlags::VERTEX, ShaderStageFlags::FRAGMENT] {
                replays.push(replay);
            }
        }
        Ok(replays)
    }

    pub fn words(&self) -> usize {
        self.stages.iter().map(|stage| stage.2.len()).sum()
    }

    /// Adds the first entry point of a module.
    fn add(&mut self, code: Vec<u32>) -> Result<(), Box<dyn Error>> {
        let all = |op: Op| instructions(&code).filter(move |found| found.0 == op as u32).map(|found| found.1);
        let entry = all(Op::EntryPoint).next().ok_or("a module has no entry point")?;
        let stage = match ExecutionModel::from_u32(entry[0]) {
            Some(ExecutionModel::Vertex) => ShaderStageFlags::VERTEX,
            Some(ExecutionModel::Fragment) => ShaderStageFlags::FRAGMENT,
            _ => ShaderStageFlags::empty(),
        };
        let decorations: HashMap<_, _> = all(Op::Decorate).map(|it| ((it[0], it[1]), it.get(2).copied())).collect();
        let decoration = |id: u32, kind: Decoration| decorations.get(&(id, kind as u32)).copied();
        let find = |op: Op, id: u32| all(op).find(|operands| operands[0] == id);
        for variable in all(Op::Variable) {
            let (id, class) = (variable[1], StorageClass::from_u32(variable[2]));
            if class == Some(StorageClass::PushConstant) {
                self.push_stages |= stage;
            }
            let Some(Some(binding)) = decoration(id, Decoration::Binding) else { continue };
            let mut ty = find(Op::TypePointer, variable[0]).ok_or("a variable is no pointer")?[2];
            let mut count = 1;
            if let Some(array) = find(Op::TypeArray, ty) {
                (ty, count) = (array[1], all(Op::Constant).find(|it| it[1] == array[2]).map_or(1, |it| it[2]));
            }
            let kind = match find(Op::TypeImage, ty).map(|image| (Dim::from_u32(image[2]), image[6] == 2)) {
                Some((Some(Dim::DimSubpassData), _)) => DescriptorType::INPUT_ATTACHMENT,
                Some((Some(Dim::DimBuffer), true)) => DescriptorType::STORAGE_TEXEL_BUFFER,
                Some((Some(Dim::DimBuffer), false)) => DescriptorType::UNIFORM_TEXEL_BUFFER,
                Some((_, true)) => DescriptorType::STORAGE_IMAGE,
                Some((_, false)) => DescriptorType::SAMPLED_IMAGE,
                None if find(Op::TypeSampler, ty).is_some() => DescriptorType::SAMPLER,
                None if find(Op::TypeSampledImage, ty).is_some() => DescriptorType::COMBINED_IMAGE_SAMPLER,
                None if class == Some(StorageClass::StorageBuffer)
                    || decoration(ty, Decoration::BufferBlock).is_some() =>
                {
                    DescriptorType::STORAGE_BUFFER
                }
                None => DescriptorType::UNIFORM_BUFFER,
            };
            let set = decoration(id, Decoration::DescriptorSet).flatten().unwrap_or(0) as usize;
            self.sets.resize(self.sets.len().max(set + 1), BTreeMap::new());
            let new = vk::DescriptorSetLayoutBinding::default().binding(binding).descriptor_type(kind);
            self.sets[set].entry(binding).or_insert(new.descriptor_count(count)).stage_flags |= stage;
        }
        let name = CStr::from_bytes_until_nul(bytemuck::cast_slice(&entry[2..]))?.to_owned();
        self.stages.push((stage, name, code));
        Ok(())
    }

    /// Makes the modules and layouts too, and destroys them. A `serial` makes it a new pipeline to the layer.
    pub fn create(&self, device: &Device, serial: Option<u32>) -> vk::Pipeline {
        let raw = &device.raw;
        let set_layout = |set: &BTreeMap<_, _>| {
            let bindings: Vec<_> = set.values().copied().collect();
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            unsafe { raw.create_descriptor_set_layout(&info, None) }.expect("a set layout")
        };
        let sets: Vec<_> = self.sets.iter().map(set_layout).collect();
        let ranges = [vk::PushConstantRange { stage_flags: self.push_stages, offset: 0, size: PUSH_BYTES }];
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets);
        let info = if self.push_stages.is_empty() { info } else { info.push_constant_ranges(&ranges) };
        let layout = unsafe { raw.create_pipeline_layout(&info, None) }.expect("a layout");

        let entries = [vk::SpecializationMapEntry { constant_id: UNUSED_CONSTANT, offset: 0, size: 4 }];
        let data = serial.unwrap_or(0).to_ne_bytes();
        let constants = vk::SpecializationInfo::default().map_entries(&entries).data(&data);
        let mut stages = Vec::new();
        for (stage, name, code) in &self.stages {
            let info =
                vk::PipelineShaderStageCreateInfo::default().stage(*stage).name(name).module(device.module(code));
            stages.push(if serial.is_some() { info.specialization_info(&constants) } else { info });
        }
        let dynamic =
            vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&[vk::DynamicState::VERTEX_INPUT_EXT]);
        let pipeline = device
            .pipeline(vk::GraphicsPipelineCreateInfo::default().stages(&stages).layout(layout).dynamic_state(&dynamic));
        unsafe {
            stages.iter().for_each(|stage| raw.destroy_shader_module(stage.module, None));
            raw.destroy_pipeline_layout(layout, None);
            sets.into_iter().for_each(|set| raw.destroy_descriptor_set_layout(set, None));
        }
        pipeline
    }
}
