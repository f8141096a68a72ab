//! A small SPIR-V reader. It shares no code with the linker, so that it cannot share its faults.
//!
//! The project's own checks and generators use it too. It may change in any release.

mod constants;
mod flow;
mod interface;
mod layout;
mod module;
mod program;
mod rules;
pub(crate) mod stand_in;

pub use ::spirv::{BuiltIn, Capability, Decoration, ExecutionMode, GlslStd450Op, Op, StorageClass};
pub use constants::Specialized;
pub(crate) use flow::{Flow, Switch};
pub use interface::Varying;
pub(crate) use layout::{Field, Layout};
pub use module::{Inst, Module, Target, encode, string_words};
pub use program::{Program, Selector};
pub use rules::UNCHECKED_RULES;

pub use crate::scalar::{Kind, Scalar};
