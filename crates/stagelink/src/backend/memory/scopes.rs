//! SPIR-V's scopes and memory semantics.

use crate::ir::{Capability, Module};

// Values of SPIR-V's `Scope`.
pub(super) const DEVICE: u32 = 1;
pub(super) const WORKGROUP: u32 = 2;
pub(super) const QUEUE_FAMILY: u32 = 5;

// Bits of SPIR-V's `MemorySemantics`.
pub(super) const ACQUIRE: u32 = 0x2;
pub(super) const RELEASE: u32 = 0x4;
pub(super) const ACQUIRE_RELEASE: u32 = 0x8;
pub(super) const SEQUENTIAL: u32 = 0x10;

pub(super) fn has_vulkan_model(module: &Module) -> bool {
    module.has_capability(Capability::VulkanMemoryModel)
}

/// The widest scope that needs no capability of its own.
pub(super) fn widest_scope(module: &Module) -> u32 {
    if has_vulkan_model(module) { QUEUE_FAMILY } else { DEVICE }
}
