//! Where each descriptor of a Vulkan pipeline is bound in WebGPU, which has no arrays of them and no combined samplers.
//!
//! The first texture or buffer of a binding keeps its number. Its sampler and the other elements follow the highest
//! binding of the set, and push constants come last in group 0. Only declarations count, so linking changes nothing here.

use std::collections::BTreeMap;

use stagelink::ir::{Decoration, Id, Module, Op, StorageClass};

/// What one Vulkan binding holds, over all variables that name it.
#[derive(Default)]
struct Contents {
    elements: u32,
    has_sampler: bool,
    has_other: bool,
    /// The number of its second part.
    second: u32,
}

impl Contents {
    fn parts_per_element(&self) -> u32 {
        u32::from(self.has_sampler) + u32::from(self.has_other)
    }
}

#[derive(Default)]
pub(crate) struct Bindings {
    contents: BTreeMap<(u32, u32), Contents>,
    /// The first number that is free in each set.
    ends: BTreeMap<u32, u32>,
}

/// The set and the binding of a variable.
pub(crate) fn slot(module: &Module, variable: Id) -> Option<(u32, u32)> {
    let set = module.decoration(variable, Decoration::DescriptorSet).unwrap_or(0);
    Some((set, module.decoration(variable, Decoration::Binding)?))
}

/// The type of one descriptor of a variable, and how many it has. An array of unknown length counts as one.
pub(crate) fn descriptors(module: &Module, variable: Id) -> Option<(Id, u32)> {
    let (mut ty, mut count) = (module.pointee(variable)?, 1u32);
    while matches!(module.op(ty), Op::TypeArray | Op::TypeRuntimeArray) {
        count = count.saturating_mul(module.part_count(ty).unwrap_or(1));
        ty = module.part_type(ty, 0)?;
    }
    Some((ty, count))
}

impl Bindings {
    pub fn new<'a>(modules: impl IntoIterator<Item = &'a Module>) -> Bindings {
        let mut bindings = Bindings::default();
        for module in modules {
            for variable in module.global_variables() {
                let (Some(slot), Some((ty, count))) = (slot(module, variable), descriptors(module, variable)) else {
                    continue;
                };
                let contents = bindings.contents.entry(slot).or_default();
                contents.elements = contents.elements.max(count);
                if module.storage_class(variable) == Some(StorageClass::UniformConstant) {
                    contents.has_sampler |= matches!(module.op(ty), Op::TypeSampler | Op::TypeSampledImage);
                }
                contents.has_other |= module.op(ty) != Op::TypeSampler;
            }
        }
        bindings.ends = bindings.contents.keys().map(|&(set, binding)| (set, binding.saturating_add(1))).collect();
        for (&(set, _), contents) in &mut bindings.contents {
            let end = bindings.ends.entry(set).or_default();
            contents.second = *end;
            *end = end.saturating_add(contents.elements.saturating_mul(contents.parts_per_element()).saturating_sub(1));
        }
        bindings
    }

    /// The new number of one part of a binding, and whether the binding has several.
    pub fn number(&self, slot: (u32, u32), element: u32, is_sampler: bool) -> (u32, bool) {
        let Some(contents) = self.contents.get(&slot) else { return (slot.1, false) };
        let part = element
            .saturating_mul(contents.parts_per_element())
            .saturating_add(u32::from(is_sampler && contents.has_other));
        let number = if part == 0 { slot.1 } else { contents.second.saturating_add(part - 1) };
        (number, contents.elements > 1 || contents.parts_per_element() > 1)
    }

    /// In group 0.
    pub fn push_constants(&self) -> u32 {
        self.ends.get(&0).copied().unwrap_or(0)
    }
}
