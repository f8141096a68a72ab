//! The rules of SPIR-V and Vulkan that decide what a pass may do.
//!
//! Clean-up, code motion, packing and the back end ask here and keep no rule of their own. What is not known to be
//! allowed is forbidden.
//!
//! `docs/architecture.md` lists the question that each file answers.

pub(crate) mod bindings;
mod constant_expressions;
pub(crate) mod divergence;
pub(crate) mod evaluate;
pub(crate) mod float;
pub(crate) mod form;
pub(crate) mod identity;
pub(crate) mod interpolation;
pub(crate) mod invariant;
pub(crate) mod legality;
pub(crate) mod stage;
pub(crate) mod subgroups;
#[cfg(test)]
mod tests;
pub(crate) mod uniformity;
