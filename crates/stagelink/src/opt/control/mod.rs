//! Changes to the control-flow graph.

pub(super) mod branches;
pub(super) mod copier;
pub(super) mod correlated;
pub(super) mod countdown;
mod counters;
pub(super) mod edges;
pub(super) mod plain;
pub(super) mod repair;
pub(super) mod unroll;
pub(super) mod wrappers;
