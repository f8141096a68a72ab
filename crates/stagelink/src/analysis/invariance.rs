//! Which values feed a position or an invariant output.

use crate::ir::{Func, Id, Module};

pub(crate) struct Invariance {}

impl Invariance {
    pub fn new(_: &Module, _: Func) -> Invariance {
        Invariance {}
    }

    pub fn contains(&self, _: Id) -> bool {
        false
    }
}
