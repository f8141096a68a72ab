//! Link-time optimization for SPIR-V shader pipelines.

#![forbid(unsafe_code)]

mod error;
mod link;
pub mod report;
mod stage;

pub use error::{Error, ErrorKind};
pub use link::{
    Input, Linked, LinkedSet, MAX_MODULE_BYTES, Options, Specialization, StageRef, Target, link, link_shared,
};
pub use stage::Stage;
