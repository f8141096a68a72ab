//! Inlining.

mod call_graph;
mod inline;
mod single_exit;

pub(super) use inline::inline_calls;
pub(super) use single_exit::repair_uses;
