//! A small SPIR-V reader and editor. It shares no code with the linker, so that it cannot share its faults.

mod constants;
pub mod edit;
mod flow;
mod interface;
mod layout;
mod module;
mod numbers;
mod program;
pub mod repairs;
pub mod stand_in;

pub use constants::Specialized;
pub use flow::{Flow, Switch};
pub use interface::Varying;
pub use layout::{Field, Layout};
pub use module::{Inst, Module};
pub use numbers::{built_in, capability, decoration, mode, op, storage};
pub use program::Program;
