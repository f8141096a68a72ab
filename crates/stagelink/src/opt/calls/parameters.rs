//! Passes by value what glslang passes through a variable of its own, for the functions that stay.
//!
//! The caller's values then stay out of memory, and a function that only computes is seen to have no effect.

use rustc_hash::{FxHashMap, FxHashSet};

use super::call_graph::CallGraph;
use crate::ir::{Block, Flags, Func, Id, Module, Op, StorageClass};
use crate::semantics::form::fits_phi;
use crate::semantics::identity::precision;

pub(super) fn pass_by_value(module: &mut Module, graph: &CallGraph, is_wanted: impl Fn(Func) -> bool) {
    let mut calls: FxHashMap<Func, Vec<Id>> = FxHashMap::default();
    let mut temporaries = FxHashSet::default();
    for func in module.functions() {
        let mut wanted = graph.calls(func).iter().filter(|call| is_wanted(call.callee)).peekable();
        if wanted.peek().is_some() {
            wanted.for_each(|call| calls.entry(call.callee).or_default().push(call.inst));
            temporaries.extend(find_temporaries(module, func));
        }
    }
    for (func, calls) in graph.order.iter().filter_map(|func| Some((*func, calls.get(func)?))) {
        for position in 0..module.parameters(func).len() {
            if calls.iter().all(|&call| temporaries.contains(&module.arg(call, position + 1))) {
                change_parameter(module, func, position, calls);
            }
        }
    }
}

/// The variables that are only stored whole, and handed to one call in the block of such a store.
fn find_temporaries(module: &Module, func: Func) -> impl Iterator<Item = Id> {
    // For each variable, the block of its latest store, and whether it is one, once another use is met.
    let mut variables: FxHashMap<Id, (Block, Option<bool>)> = FxHashMap::default();
    for inst in module.func_insts(func) {
        let (op, block) = (module.op(inst), module.block_of(inst));
        if op == Op::Variable && module.pointee(inst).is_some_and(|ty| can_be_passed(module, ty)) {
            variables.insert(inst, (Block::NONE, None));
        }
        for (position, arg) in module.args(inst).enumerate() {
            match variables.get_mut(&arg) {
                Some((stored_in, _)) if op == Op::Store && position == 0 => *stored_in = block,
                Some((stored_in, verdict)) => {
                    *verdict = Some(verdict.is_none() && op == Op::FunctionCall && *stored_in == block)
                }
                None => {}
            }
        }
    }
    variables.into_iter().filter(|(_, (_, verdict))| *verdict == Some(true)).map(|(variable, _)| variable)
}

fn can_be_passed(module: &Module, ty: Id) -> bool {
    fits_phi(module, ty) && !module.type_contains(ty, |part| module.op(part) == Op::TypePointer)
}

/// The function keeps the value in a variable of its own, which it may go on to write.
fn change_parameter(module: &mut Module, func: Func, position: usize, calls: &[Id]) {
    let old = module.parameters(func)[position];
    let Some(ty) = module.pointee(old).filter(|_| !module.flags(old).has(Flags::DECORATED)) else { return };
    debug_assert_eq!(module.storage_class(old), Some(StorageClass::Function));
    for &call in calls {
        let temporary = module.arg(call, position + 1);
        let value = module.before(call).load(temporary);
        module.set_flags(value, precision(module, temporary));
        module.set_arg(call, position + 1, value);
    }
    let (new, local) = (module.duplicate(old), module.add_local(func, ty, None));
    module.set_type(new, ty);
    module.set_flags(local, precision(module, old));
    module.replace(old, local);
    module.at_start(module.entry_block(func)).store(local, new);
    module.function_mut(func).params[position] = new;

    let function = module.function(func).id;
    let [signature] = module.operands(function);
    let mut types = module.arg_list(signature);
    types[position + 1] = ty;
    let signature = module.intern(Op::TypeFunction, Id::NONE, &types, &[]);
    module.set_args(function, &[signature]);
}
