//! Removes the subgroup operations whose operand is the same in every invocation.

use crate::ir::{Keeps, Module, Op, Progress};
use crate::semantics::divergence::Divergence;
use crate::semantics::subgroups::returns_uniform_operand;

/// Replaces a broadcast, shuffle, vote, minimum, maximum, `and` or `or` of a uniform value with that value. The pass
/// `fold-uniform-subgroup-operations`.
pub fn fold_uniform_subgroup_operations(module: &mut Module) -> Progress {
    let mut progress = Progress::NONE;
    for func in module.functions() {
        if !module.func_insts(func).any(|inst| module.op(inst).is_subgroup_operation()) {
            continue;
        }
        let divergence = Divergence::new(module, func);
        // All is decided first: a replacement may bring a value out of its loop.
        let is_uniform = |&inst: &_| {
            let operand = if module.op(inst).is_subgroup_operation() { module.get_arg(inst, 1) } else { None };
            operand.is_some_and(|value| !divergence.is_divergent_in(module, value, module.block_of(inst)))
        };
        for inst in module.func_insts(func).filter(is_uniform).collect::<Vec<_>>() {
            let ([_, value], ty) = (module.operands(inst), module.ty(inst));
            let is_float = module.scalar(module.ty(value)).is_none_or(|scalar| scalar.is_float());
            let result = match module.op(inst) {
                // A NaN is not equal to itself.
                Op::GroupNonUniformAllEqual if !is_float => module.constant(ty, 1),
                _ if returns_uniform_operand(module, inst) => value,
                _ => continue,
            };
            module.replace(inst, result);
            progress |= Progress::new(true, Keeps::CONTROL_FLOW);
        }
    }
    progress
}
