//! The rules of SPIR-V and Vulkan that decide what a pass may do.
//!
//! Clean-up, code motion, packing and the back end ask here and keep no rule of their own. What is not known to be
//! allowed is forbidden.
//!
//! | Question | File |
//! |---|---|
//! | What does this operation give for constants, and on every device? | `evaluate` |
//! | Which float modes hold? May this float round otherwise, or be fused? | `float` |
//! | Does a position, a written depth or an `Invariant` output depend on this? | `invariant` |
//! | Is this the same on all vertices of a primitive? | `uniformity` |
//! | May this differ between the invocations of a subgroup? | `divergence` |
//! | What do the subgroup operations give? | `subgroups` |
//! | May this be computed before interpolation instead of after it, or the reverse? | `interpolation` |
//! | May this run elsewhere, or without its guard? | `legality` |
//! | When are two values the same? What does a copy inherit? | `identity` |
//! | Do two stages mean the same buffer by one binding? | `bindings` |
//! | What is particular to this kind of stage? | `stage` |
//! | Which forms does SPIR-V refuse although they mean the right thing? | `form` |
//! | Which constant operands does WGSL refuse? | `constant_expressions` |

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
