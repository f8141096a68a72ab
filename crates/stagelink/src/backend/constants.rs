//! Fixes specialization constants, since sizes and offsets must be known from here on.

use crate::ir::{Decoration, Id, Ids, Keeps, Module, Op, Progress, Scalar, ScalarKind};
use crate::semantics::evaluate::evaluate;
use crate::{Error, opt};

pub(super) fn specialize(module: &mut Module, id: u32, bits: u64) {
    fix(module, |module, constant| {
        let bits = if module.scalar(module.ty(constant))? == Scalar::BOOL { u64::from(bits != 0) } else { bits };
        (module.decoration(constant, Decoration::SpecId) == Some(id)).then_some(bits)
    });
}

/// Gives every specialization constant its default, and folds the expressions of them. One without a defined result
/// is 0. The pass `freeze-specializations`.
pub fn freeze_specializations(module: &mut Module) -> Result<Progress, Error> {
    let default = |module: &Module, constant: Id| {
        let words = module.literals(constant).iter().rev();
        let start = u64::from(module.op(constant) == Op::SpecConstantTrue);
        Some(words.fold(start, |bits, &word| bits << 32 | u64::from(word)))
    };
    let mut progress = fix(module, default) | opt::fold_specializations(module);
    while fold_undefined(module) {
        progress |= opt::fold_specializations(module) | Progress::new(true, Keeps::CONTROL_FLOW);
    }
    opt::check_array_lengths(module).map(|()| progress)
}

/// Folds the expressions that clean-up leaves, because devices may differ on them. Returns whether there were any.
fn fold_undefined(module: &mut Module) -> bool {
    let is_stuck = |&id: &Id| module.op(id) == Op::SpecConstantOp && module.args(id).all(|arg| module.is_constant(arg));
    let mut changed = false;
    for id in module.globals.iter().copied().filter(is_stuck).collect::<Vec<Id>>() {
        if let Some(value) = fold_anyhow(module, id) {
            module.replace(id, value);
            changed = true;
        }
    }
    changed
}

fn fold_anyhow(module: &mut Module, id: Id) -> Option<Id> {
    let (op, ty, args) = (module.specialized_operation(id)?.0, module.ty(id), module.arg_list(id));
    if let (Op::Select, &[condition, yes, no]) = (op, &args[..])
        && let Some(bits) = module.constant_bits(condition)
    {
        return Some(if bits != 0 { yes } else { no });
    }
    let (result, operand) = (module.scalar(ty)?, module.scalar(module.ty(*args.first()?))?);
    let lane = |lane: u32| {
        let bits = [0, 1, 2, 3].map(|at| args.get(at).and_then(|&arg| module.constant_lane(arg, lane)).unwrap_or(0));
        evaluate(op, result, operand, bits).unwrap_or_else(|| evaluate_anyhow(op, result, operand, bits))
    };
    let lanes: Vec<u64> = (0..module.lane_count(ty)).map(lane).collect();
    let lane_type = module.lane_type(ty);
    let lanes: Ids = lanes.into_iter().map(|bits| module.constant(lane_type, bits)).collect();
    Some(if ty == lane_type { lanes[0] } else { module.constant_composite(ty, &lanes) })
}

/// What SPIR-V says where Vulkan leaves the device a choice, and 0 where neither says anything.
fn evaluate_anyhow(op: Op, result: Scalar, operand: Scalar, [a, b, ..]: [u64; 4]) -> u64 {
    let (x, y) = (operand.sign_extend(a), operand.sign_extend(b));
    let remainder = x.checked_rem(y).unwrap_or(0);
    match op {
        Op::SMod if remainder != 0 && (remainder < 0) != (y < 0) => (remainder + y) as u64,
        Op::SMod | Op::SRem => remainder as u64,
        Op::FConvert => result.float_bits(operand.float_value(a)),
        Op::QuantizeToF16 => {
            let half = Scalar::new(ScalarKind::Float, 16);
            let bits = half.float_bits(operand.float_value(a));
            result.float_bits(half.float_value(if bits & 0x7c00 == 0 { bits & 0x8000 } else { bits }))
        }
        _ => 0,
    }
}

fn fix(module: &mut Module, value: impl Fn(&Module, Id) -> Option<u64>) -> Progress {
    let mut changed = false;
    for constant in module.globals.clone() {
        let is_open = matches!(module.op(constant), Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse);
        if is_open
            && module.scalar(module.ty(constant)).is_some()
            && let Some(bits) = value(module, constant)
        {
            let fixed = module.constant(module.ty(constant), bits);
            module.replace(constant, fixed);
            changed = true;
        }
    }
    Progress::new(changed, Keeps::CONTROL_FLOW)
}
