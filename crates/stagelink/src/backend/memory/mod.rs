//! Explicit memory: byte offsets in place of pointers, and accesses in the sizes that the hardware likes.

mod barriers;
mod bytes;
mod layout;
mod lower;
mod pointers;
mod raise;
mod split;
#[cfg(test)]
mod tests;
mod variables;
mod vectorize;

pub use barriers::combine_barriers;
pub use lower::{lower_memory, lower_scratch};
pub(super) use raise::raise_memory;
pub use split::{shrink_loads, split_memory};
pub use vectorize::vectorize_memory;

use super::select::select_insts;
use crate::ir::{Capability, Id, Module, Op, Space};

// Values of SPIR-V's `Scope`.
const DEVICE: u32 = 1;
const WORKGROUP: u32 = 2;
const QUEUE_FAMILY: u32 = 5;

// Bits of SPIR-V's `MemorySemantics`.
const ACQUIRE: u32 = 0x2;
const RELEASE: u32 = 0x4;
const ACQUIRE_RELEASE: u32 = 0x8;
const SEQUENTIAL: u32 = 0x10;

fn has_vulkan_model(module: &Module) -> bool {
    module.has_capability(Capability::VulkanMemoryModel)
}

/// The widest scope that needs no capability of its own.
fn widest_scope(module: &Module) -> u32 {
    if has_vulkan_model(module) { QUEUE_FAMILY } else { DEVICE }
}

pub(super) fn count_accesses(module: &Module) -> usize {
    select_insts(module, |inst| module.op(inst).is_memory_access()).len()
}

/// The bytes of the array of words that stands for shared, payload or scratch memory.
pub(super) fn size_of(module: &Module, space: Space) -> u32 {
    let memory_of = |inst: Id| match module.access(inst) {
        Some(access) => access.variable.filter(|_| access.space == space),
        None => {
            module.args(inst).nth(3).filter(|_| module.op(inst) == Op::EmitMeshTasksEXT && space == Space::TaskPayload)
        }
    };
    let memory = select_insts(module, |_| true).into_iter().find_map(memory_of);
    memory.and_then(|memory| module.part_count(module.pointee(memory)?)).map_or(0, |words| words.saturating_mul(4))
}
