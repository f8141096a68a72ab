//! Facts about a function that passes ask for.

mod block_index;
mod dominance;
mod flow;
mod function_table;
mod lane_layout;
mod liveness;
mod structure;
mod union_find;

use block_index::BlockIndex;
pub(crate) use dominance::Dominance;
pub(crate) use flow::Flow;
pub(crate) use function_table::{FunctionTable, dense_length};
pub(crate) use liveness::Liveness;
pub(crate) use structure::{Nesting, Structure};
pub(crate) use union_find::UnionFind;
