//! Mends the uses that new edges have cut off from their definitions.

use rustc_hash::FxHashMap;

use crate::analysis::Flow;
use crate::ir::{Block, Decoration, Effect, Flags, Func, Id, Module, Op};
use crate::semantics::form::fits_phi;
use crate::semantics::identity::precision;

/// A value whose definition may be skipped goes through a variable, or is made again if no variable can hold it.
pub(crate) fn repair_uses(module: &mut Module, flow: &Flow) {
    let dominance = flow.dominance(module);
    let mut variables = FxHashMap::default();
    let mut pending: Vec<Id> = module.func_insts(flow.func).collect();
    while let Some(user) = pending.pop() {
        for index in 0..module.arg_count(user) {
            let (value, own) = (module.arg(user, index), module.block_of(user));
            let is_phi = module.op(user) == Op::Phi;
            let block = if is_phi { module.preds(own)[index] } else { own };
            if module.block_of(value) == Block::NONE || dominance.dominates(module.block_of(value), block) {
                continue;
            }
            if module.op(user).effect() == Effect::Debug {
                module.remove(user);
                break;
            }
            let stand_in = if fits_phi(module, module.ty(value)) || module.op(value) == Op::Phi {
                let variable = *variables.entry(value).or_insert_with(|| {
                    let variable = add_temporary(module, flow.func, module.ty(value), precision(module, value));
                    module.after(value).store(variable, value);
                    variable
                });
                let mut b = if is_phi { module.at_end(block) } else { module.before(user) };
                b.load(variable)
            } else {
                let copy = module.duplicate(value);
                if is_phi {
                    module.at_end(block).insert(copy)
                } else {
                    module.before(user).insert(copy)
                }
                pending.push(copy);
                copy
            };
            module.set_arg(user, index, stand_in);
        }
    }
}

pub(crate) fn add_temporary(module: &mut Module, func: Func, ty: Id, flags: Flags) -> Id {
    let variable = module.add_local(func, ty, None);
    module.set_flags(variable, flags);
    if module.op(module.innermost_element(ty)) == Op::TypePointer && fits_phi(module, ty) {
        module.decorate(variable, Decoration::AliasedPointer, &[]);
    }
    variable
}
