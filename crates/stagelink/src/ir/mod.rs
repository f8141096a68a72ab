//! The IR: SSA on SPIR-V's own control-flow graph and operations, with intrinsics for shader IO.

mod annotations;
mod blocks;
mod builder;
mod constants;
mod debug;
mod effects;
mod handles;
mod instructions;
mod interning;
mod io;
mod lanes;
mod layout;
mod lists;
mod memory;
mod module;
mod narrow;
mod order;
mod pass;
mod pointers;
mod sections;
mod text;
mod types;
mod views;

pub use crate::grammar::{BuiltIn, Decoration, ExecutionMode, Op, StorageClass};
pub use builder::Builder;
pub use handles::{Block, Func, Id};
pub use io::{Io, Semantics};
pub use memory::{Access, Alignment, Qualifiers, Space};
pub use module::Module;
pub use pass::{Keeps, Progress};
pub use types::{Scalar, ScalarKind};
pub use views::{Chain, CopyMemory, Extract, Insert, Load, Select, Store};

pub(crate) use crate::grammar::Capability;
pub(crate) use annotations::{Annotation, Form};
pub(crate) use blocks::{Blocks, Merge};
pub(crate) use debug::{DEBUG_SET, GLSL_SET, OPENCL_DEBUG_SET, Position, Site};
pub(crate) use effects::Effect;
pub(crate) use handles::{Handle, Table, bit_set};
pub(crate) use instructions::{Flags, Ids, Span};
pub(crate) use lanes::{Lane, Lanes, StoredLanes};
pub(crate) use layout::BufferCursor;
pub(crate) use module::{Entry, Function};
#[cfg(test)]
pub(crate) use text::op_of_line;
pub(crate) use text::parse;
