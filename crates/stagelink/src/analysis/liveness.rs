//! Which lanes of which values can reach an effect.

use crate::ir::{Func, Id, Module};

pub(crate) struct Liveness {}

impl Liveness {
    pub fn new(_: &Module, _: Func) -> Liveness {
        Liveness {}
    }

    /// A bit for each live lane of a scalar or vector.
    pub fn lanes(&self, _: Id) -> u64 {
        u64::MAX
    }
}
