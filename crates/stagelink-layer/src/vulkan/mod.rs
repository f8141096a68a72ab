//! The layer's side of Vulkan: the loader's interface, the objects that it follows, and the calls that it changes.
//!
//! The layer wraps no handle and sees no command buffer, so it costs nothing once the pipelines are made.
//!
//! Every `unsafe fn` here has one contract, which is Vulkan's: handles are live, and pointers lead to as many valid
//! structures as their counts say, until the call that they came with returns.

mod chain;
mod device;
mod instance;
mod layout;
mod loader;
mod pipelines;
mod registry;
mod shaders;
mod stage;

pub use instance::vkNegotiateLoaderLayerInterfaceVersion;
