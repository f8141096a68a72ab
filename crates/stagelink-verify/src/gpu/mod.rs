//! The Vulkan side: a device, and the objects with which one plan is run on it.
//!
//! Every unsafe call here relies on the same facts. Each handle comes from the one device, and belongs to a
//! [`Scope`](scope::Scope) that outlives its uses. Each submission is waited for before anything it touches is read,
//! written or destroyed. Features, formats and limits are checked before they are relied on.

#![allow(clippy::undocumented_unsafe_blocks)]

mod descriptors;
mod device;
mod features;
mod limits;
mod pass;
mod pipeline;
mod record;
mod rig;
mod scope;

pub use device::Device;
pub use pass::CLEAR_DEPTH;
pub use pipeline::Pipeline;
pub use record::Frame;
pub use rig::Rig;
