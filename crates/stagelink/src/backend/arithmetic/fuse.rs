//! Fuses multiplications into the additions that use them, where the shader allows it.

use crate::ir::{Builder, Effect, Func, Id, Keeps, Math, Module, Op, Progress, Table};
use crate::semantics::float::FloatRules;
use crate::semantics::identity::precision;

/// Turns `a * b + c` into `Fma`, if every use of the product can be fused so that the multiplication goes.
///
/// Nothing is fused that is `NoContraction`, lacks `AllowContract` among its fast-math flags, or feeds a position
/// or an invariant output.
pub fn fuse_multiply_add(module: &mut Module) -> Progress {
    module.functions().into_iter().fold(Progress::NONE, |sum, func| {
        let fusable = fusable_products(module, func);
        let mut fused = Vec::new();
        let progress = module.rewrite_ops_in(
            func,
            Keeps::CONTROL_FLOW,
            |op| matches!(op, Op::FAdd | Op::FSub),
            |b, inst| {
                let side = b.args(inst).position(|arg| fusable[arg])?;
                fused.push(b.arg(inst, side));
                Some(fuse(b, inst, side))
            },
        );
        fused.into_iter().for_each(|product| module.remove(product));
        sum | progress
    })
}

/// The products to fuse. No addition has two of them.
fn fusable_products(module: &Module, func: Func) -> Table<Id, bool> {
    let mut floats = FloatRules::new(module, func, true);
    let mut fusable = Table::new(module.id_count(), false);
    let mut is_free_sum = Table::new(module.id_count(), false);
    for inst in module.func_insts(func) {
        match module.op(inst) {
            Op::FAdd | Op::FSub => is_free_sum[inst] = floats.may_contract(module, inst),
            Op::FMul | Op::VectorTimesScalar => {
                fusable[inst] = floats.may_contract(module, inst) && !has_zero_factor(module, inst)
            }
            _ => {}
        }
    }
    let is_sum = |inst: Id| is_free_sum[inst];
    for user in module.func_insts(func).filter(|&user| module.op(user).effect() != Effect::Debug && !is_sum(user)) {
        module.args(user).for_each(|arg| fusable[arg] = false);
    }
    for sum in module.func_insts(func).filter(|&inst| is_sum(inst)) {
        if module.args(sum).all(|arg| fusable[arg]) {
            fusable[module.arg(sum, 0)] = false;
        }
    }
    fusable
}

/// A lane that is multiplied by zero is better folded than fused. A product that is no scalar or vector counts too.
fn has_zero_factor(module: &Module, product: Id) -> bool {
    let Some(scalar) = module.scalar(module.ty(product)) else { return true };
    let mut lanes = module.args(product).flat_map(|factor| module.lanes_of(factor));
    lanes.any(|lane| module.lane_bits(lane).is_some_and(|bits| scalar.float_value(bits) == 0.0))
}

fn fuse(b: &mut Builder<'_>, sum: Id, side: usize) -> Id {
    let (product, addend) = (b.arg(sum, side), b.arg(sum, 1 - side));
    let (left, right, subtracts) = (b.arg(product, 0), b.arg(product, 1), b.op(sum) == Op::FSub);
    b.new_flags = precision(b, sum) & precision(b, product);
    let m = Math::new(b);
    let signed =
        |value: Id, position: usize| if subtracts && side == position { m.call(Op::FNegate, &[value]) } else { value };
    let right = if m.width(right) == 1 { m.spread(right, left) } else { right };
    m.call(Op::Fma, &[signed(left, 1), right, signed(addend, 0)])
}
