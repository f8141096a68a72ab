//! The layer under the real loader, above the validation layer and a driver, and above a driver that the tests play.

// These tests are Vulkan programs. The validation layer checks what a comment on each call would claim.
#![allow(clippy::undocumented_unsafe_blocks)]

mod caching;
mod canvas;
mod creating;
mod knowing;
mod mock;
mod passing_down;
mod scene;
mod vulkan;
