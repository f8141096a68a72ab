//! Lists the instructions that a pass will work on, before it changes any.

use crate::ir::{Id, Module};

/// The instructions of every function that `accept` takes, in order.
pub(super) fn select_insts(module: &Module, accept: impl Fn(Id) -> bool) -> Vec<Id> {
    module.functions().into_iter().flat_map(|func| module.func_insts(func)).filter(|&inst| accept(inst)).collect()
}
