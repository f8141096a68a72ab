//! `VK_LAYER_STAGELINK_link`: a Vulkan layer that links the stages of each pipeline as it is created.
//!
//! `vulkan` turns the application's structures into a [`request::Request`], and holds the pointers. The session answers
//! a request from the cache or by linking, and notes in the [`journal`] what became of it.
//!
//! The Rust interface serves the `stagelink run` of the same release, and is not stable.

// The loader's convention names the library.
#![allow(non_snake_case)]

mod cache;
mod entry;
mod host;
pub mod journal;
pub mod manifest;
pub mod request;
mod session;
pub mod settings;
mod vulkan;

pub use vulkan::vkNegotiateLoaderLayerInterfaceVersion;

/// The release that this layer is part of.
pub const RELEASE: &str = env!("CARGO_PKG_VERSION");
