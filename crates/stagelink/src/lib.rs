//! Link-time optimization for SPIR-V shader pipelines.

#![forbid(unsafe_code)]

mod analysis;
pub mod backend;
mod error;
mod forms;
mod grammar;
pub mod io;
pub mod ir;
mod link;
mod opt;
pub mod passes;
pub mod report;
mod spirv;
mod stage;
#[cfg(test)]
mod testing;
mod validate;

pub use error::{Error, ErrorKind};
pub use link::{Input, Linked, LinkedSet, Options, Specialization, StageRef, Target, link, link_shared};
pub use spirv::MAX_MODULE_BYTES;
pub use stage::Stage;
