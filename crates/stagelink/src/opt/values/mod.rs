//! Folding, algebra and value numbering, which `simplify` applies in one sweep.

mod algebra;
mod casts;
mod composites;
mod fold;
mod numbering;
mod outputs;
mod pattern;
mod rules;
pub(super) mod shuffles;
pub(super) mod simplify;
pub(super) mod specializations;
