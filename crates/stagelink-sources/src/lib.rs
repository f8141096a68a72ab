//! Reads what users give to stagelink: stages in any language, and manifests of pipelines.
//!
//! It serves the command and the other front ends of the same release, and its interface may change with any.

#![forbid(unsafe_code)]

mod assembly;
mod cache;
mod effect;
mod failure;
mod file;
mod glsl;
mod language;
mod link;
mod manifest;
mod memory;
mod options;
mod stage_arg;
mod stage_file;
mod tool;
#[cfg_attr(not(feature = "wgsl"), path = "without_wgsl.rs")]
mod wgsl;

pub use cache::{SourceCache, read_stages};
pub use effect::check_effect;
pub use failure::{At, Failure};
pub use file::{read_text, read_words, starts_as_spirv};
pub use language::{is_binary, is_text_ir, output_path};
pub use link::{Comparable, LinkError, Linked, Output, link, link_group};
pub use manifest::{Manifest, Pipeline};
pub use memory::{Code, link_in_memory};
pub use options::{Define, LinkOptions, SourceOptions, TargetEnv};
pub use stage_arg::{Entry, StageArg};
pub use stage_file::{StageFile, is_same_file, read_module};
