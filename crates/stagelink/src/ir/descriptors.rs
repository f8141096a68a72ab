//! Images and samplers that are named by their bindings, without a pointer.
//!
//! The ids of a `Descriptor` are `variable index`, and for an image with a sampler of its own `sampler index` too. Its
//! literals, if it has any, are the table index of each.

use super::{Decoration, Flags, Id, Module, Op};

/// Where a resource is bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Binding {
    /// The descriptor set.
    pub set: u32,
    /// The binding within that set.
    pub binding: u32,
}

impl Binding {
    /// Stands for the resource heap of `SPV_EXT_descriptor_heap`. An index counts descriptors of the kind that it picks.
    pub const RESOURCE_HEAP: Binding = Binding { set: u32::MAX, binding: 0 };
    /// Stands for its sampler heap.
    pub const SAMPLER_HEAP: Binding = Binding { set: u32::MAX, binding: 1 };
}

/// One image or sampler among those that the application binds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Descriptor {
    /// Its declaration, for the name, type and decorations.
    pub variable: Id,
    /// Where it is bound.
    pub binding: Binding,
    /// An integer that picks from an array of descriptors. It is the constant 0 for a single one.
    pub index: Id,
    /// Whether `index` may differ between invocations.
    pub is_non_uniform: bool,
    /// Where the binding starts in the driver's table, if the target maps bindings.
    pub table_index: Option<u32>,
}

impl Module {
    /// The set and binding of a variable, each 0 if it is not declared.
    pub fn binding(&self, variable: Id) -> Binding {
        let [set, binding] =
            [Decoration::DescriptorSet, Decoration::Binding].map(|kind| self.decoration(variable, kind).unwrap_or(0));
        Binding { set, binding }
    }

    /// The image that a `descriptor` instruction names, and the sampler if it is a sampled image. A combined image
    /// sampler is both.
    pub fn descriptors(&self, inst: Id) -> Option<(Descriptor, Option<Descriptor>)> {
        if self.op(inst) != Op::Descriptor {
            return None;
        }
        let named = |position: usize| {
            let (variable, index) = (self.get_arg(inst, 2 * position)?, self.get_arg(inst, 2 * position + 1)?);
            Some(Descriptor {
                variable,
                binding: self.binding(variable),
                index,
                is_non_uniform: self.flags(inst).has(Flags::NON_UNIFORM),
                table_index: self.literals(inst).get(position).copied(),
            })
        };
        let image = named(0)?;
        let has_sampler = self.op(self.ty(inst)) == Op::TypeSampledImage;
        Some((image, if has_sampler { named(1).or(Some(image)) } else { None }))
    }
}
