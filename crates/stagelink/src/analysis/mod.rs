//! Facts about a function that passes ask for.

mod dominance;
mod invariance;
mod liveness;

pub(crate) use dominance::Dominance;
pub(crate) use invariance::Invariance;
pub(crate) use liveness::Liveness;
