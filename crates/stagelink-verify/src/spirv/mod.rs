//! A small SPIR-V reader and editor. It shares no code with the linker, so that it cannot share its faults.

mod constants;
mod flow;
mod interface;
mod layout;
mod module;
mod program;
pub mod stand_in;

pub use ::spirv::{BuiltIn, Capability, Decoration, ExecutionMode, Op, StorageClass};
pub use constants::Specialized;
pub use flow::{Flow, Switch};
pub use interface::Varying;
pub use layout::{Field, Layout};
pub use module::{Inst, Module, Target};
pub use program::{Program, Selector};
