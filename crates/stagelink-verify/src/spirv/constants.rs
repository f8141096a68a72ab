//! The values of scalar constants under a specialization, which array lengths need.

use std::collections::{BTreeMap, HashMap};

use super::{Decoration, Inst, Module, Op};
use crate::scalar::Scalar;

/// The bits of specialization constants, by `SpecId`.
pub type Specialized = BTreeMap<u32, u64>;

/// The bits of every scalar constant that can be worked out. A `bool` is 0 or 1.
pub fn evaluate(module: &Module, specialized: &Specialized) -> HashMap<u32, u64> {
    let mut values = HashMap::new();
    for inst in module.insts.iter().take_while(|inst| inst.op != Op::Function) {
        let value = match inst.op {
            Op::ConstantTrue | Op::SpecConstantTrue => Some(1),
            Op::ConstantFalse | Op::SpecConstantFalse | Op::ConstantNull => Some(0),
            Op::Constant | Op::SpecConstant => Some(u64::from(inst.arg(3)) << 32 | u64::from(inst.arg(2))),
            Op::SpecConstantOp => operation(module, inst, &values),
            _ => None,
        };
        if let Some(value) = value {
            let chosen = module.decoration(inst.arg(1), Decoration::SpecId).and_then(|id| specialized.get(&id));
            let bytes = module.scalar(inst.arg(0)).unwrap_or(Scalar::U32).bytes;
            values.insert(inst.arg(1), chosen.unwrap_or(&value) & u64::MAX >> (64 - 8 * bytes));
        }
    }
    values
}

fn operation(module: &Module, inst: &Inst, values: &HashMap<u32, u64>) -> Option<u64> {
    let op = Op::from_u32(inst.arg(2))?;
    if op == Op::CompositeExtract {
        let member = |whole: u32, &index: &u32| module.def(whole).args_from(2).get(index as usize).copied();
        return values.get(&inst.args_from(4).iter().try_fold(inst.arg(3), member)?).copied();
    }
    let operand = |index: usize| values.get(&inst.arg(3 + index)).copied();
    let scalar = module.scalar(module.type_of(inst.arg(3))).unwrap_or(Scalar::U32);
    let a = operand(0)?;
    let b = if inst.args.len() > 4 { operand(1)? } else { 0 };
    let (signed_a, signed_b) = (scalar.sign_extend(a), scalar.sign_extend(b));
    Some(match op {
        Op::UConvert => a,
        Op::SConvert => signed_a as u64,
        Op::SNegate => a.wrapping_neg(),
        Op::Not => !a,
        Op::IAdd => a.wrapping_add(b),
        Op::ISub => a.wrapping_sub(b),
        Op::IMul => a.wrapping_mul(b),
        Op::UDiv => a.checked_div(b)?,
        Op::UMod => a.checked_rem(b)?,
        Op::SDiv => signed_a.checked_div(signed_b)? as u64,
        Op::SRem | Op::SMod => signed_a.checked_rem(signed_b)? as u64,
        Op::ShiftLeftLogical => a.checked_shl(b as u32)?,
        Op::ShiftRightLogical => a.checked_shr(b as u32)?,
        Op::ShiftRightArithmetic => signed_a.checked_shr(b as u32)? as u64,
        Op::BitwiseOr | Op::LogicalOr => a | b,
        Op::BitwiseAnd | Op::LogicalAnd => a & b,
        Op::BitwiseXor => a ^ b,
        Op::LogicalNot => (a == 0).into(),
        Op::IEqual | Op::LogicalEqual => (a == b).into(),
        Op::INotEqual | Op::LogicalNotEqual => (a != b).into(),
        Op::ULessThan => (a < b).into(),
        Op::ULessThanEqual => (a <= b).into(),
        Op::UGreaterThan => (a > b).into(),
        Op::UGreaterThanEqual => (a >= b).into(),
        Op::SLessThan => (signed_a < signed_b).into(),
        Op::SLessThanEqual => (signed_a <= signed_b).into(),
        Op::SGreaterThan => (signed_a > signed_b).into(),
        Op::SGreaterThanEqual => (signed_a >= signed_b).into(),
        Op::Select => operand(if a == 0 { 2 } else { 1 })?,
        _ => return None,
    })
}
