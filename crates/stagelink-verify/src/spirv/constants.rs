//! The values of scalar constants under a specialization, which array lengths need.

use std::collections::{BTreeMap, HashMap};

use super::{Inst, Module, decoration, op};
use crate::scalar::Scalar;

/// The bits of specialization constants, by `SpecId`.
pub type Specialized = BTreeMap<u32, u64>;

/// The bits of every scalar constant that can be worked out. A `bool` is 0 or 1.
pub fn evaluate(module: &Module, specialized: &Specialized) -> HashMap<u32, u64> {
    let mut values = HashMap::new();
    for inst in module.insts.iter().take_while(|inst| inst.op != op::FUNCTION) {
        let value = match inst.op {
            op::CONSTANT_TRUE | op::SPEC_CONSTANT_TRUE => Some(1),
            op::CONSTANT_FALSE | op::SPEC_CONSTANT_FALSE | op::CONSTANT_NULL => Some(0),
            op::CONSTANT | op::SPEC_CONSTANT => Some(u64::from(inst.arg(3)) << 32 | u64::from(inst.arg(2))),
            op::SPEC_CONSTANT_OP => operation(module, inst, &values),
            _ => None,
        };
        let chosen = module.decoration(inst.arg(1), decoration::SPEC_ID).and_then(|id| specialized.get(&id));
        if let Some(value) = value {
            let bytes = module.scalar(inst.arg(0)).unwrap_or(Scalar::U32).bytes;
            values.insert(inst.arg(1), chosen.unwrap_or(&value) & u64::MAX >> (64 - 8 * bytes));
        }
    }
    values
}

fn operation(module: &Module, inst: &Inst, values: &HashMap<u32, u64>) -> Option<u64> {
    if inst.arg(2) == op::COMPOSITE_EXTRACT {
        let member = |whole: u32, &index: &u32| module.def(whole).args_from(2).get(index as usize).copied();
        return values.get(&inst.args_from(4).iter().try_fold(inst.arg(3), member)?).copied();
    }
    let operand = |index: usize| values.get(&inst.arg(3 + index)).copied();
    let scalar = module.scalar(module.type_of(inst.arg(3))).unwrap_or(Scalar::U32);
    let a = operand(0)?;
    let b = if inst.args.len() > 4 { operand(1)? } else { 0 };
    let (signed_a, signed_b) = (scalar.sign_extend(a), scalar.sign_extend(b));
    Some(match inst.arg(2) {
        op::U_CONVERT => a,
        op::S_CONVERT => signed_a as u64,
        op::S_NEGATE => a.wrapping_neg(),
        op::NOT => !a,
        op::I_ADD => a.wrapping_add(b),
        op::I_SUB => a.wrapping_sub(b),
        op::I_MUL => a.wrapping_mul(b),
        op::U_DIV => a.checked_div(b)?,
        op::U_MOD => a.checked_rem(b)?,
        op::S_DIV => signed_a.checked_div(signed_b)? as u64,
        op::S_REM | op::S_MOD => signed_a.checked_rem(signed_b)? as u64,
        op::SHIFT_LEFT_LOGICAL => a.checked_shl(b as u32)?,
        op::SHIFT_RIGHT_LOGICAL => a.checked_shr(b as u32)?,
        op::SHIFT_RIGHT_ARITHMETIC => signed_a.checked_shr(b as u32)? as u64,
        op::BITWISE_OR | op::LOGICAL_OR => a | b,
        op::BITWISE_AND | op::LOGICAL_AND => a & b,
        op::BITWISE_XOR => a ^ b,
        op::LOGICAL_NOT => (a == 0).into(),
        op::I_EQUAL | op::LOGICAL_EQUAL => (a == b).into(),
        op::I_NOT_EQUAL | op::LOGICAL_NOT_EQUAL => (a != b).into(),
        op::U_LESS_THAN => (a < b).into(),
        op::U_LESS_THAN_EQUAL => (a <= b).into(),
        op::U_GREATER_THAN => (a > b).into(),
        op::U_GREATER_THAN_EQUAL => (a >= b).into(),
        op::S_LESS_THAN => (signed_a < signed_b).into(),
        op::S_LESS_THAN_EQUAL => (signed_a <= signed_b).into(),
        op::S_GREATER_THAN => (signed_a > signed_b).into(),
        op::S_GREATER_THAN_EQUAL => (signed_a >= signed_b).into(),
        op::SELECT => operand(if a == 0 { 2 } else { 1 })?,
        _ => return None,
    })
}
