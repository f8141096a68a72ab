//! Takes variables out of memory where it can.

mod array_copies;
mod locals;
mod privates;
mod promote;
mod split;

pub(super) use privates::localize_privates;

use crate::analysis::Flow;
use crate::ir::{Func, Module, Op};
use locals::Locals;

pub(super) fn has_locals(module: &Module, func: Func) -> bool {
    module.first(module.entry_block(func)).is_some_and(|first| module.op(first) == Op::Variable)
}

pub(super) fn promote_locals(module: &mut Module, flow: &Flow) -> bool {
    if !has_locals(module, flow.func) {
        return false;
    }
    let mut locals = Locals::new(module, flow.func);
    let mut changed = locals.changed;
    if locals.list.iter().any(|local| local.is_indexed && !local.escapes) {
        changed |= split::split_aggregates(module, flow.func, &mut locals);
    }
    changed |= promote::promote(module, flow, &locals);
    changed | array_copies::forward_array_copies(module, flow, &locals)
}
