//! Computes with 8- and 16-bit scalars by extending them, computing in more bits, and truncating.

use smallvec::SmallVec;

use crate::backend::operations::{Operations, widths_of};
use crate::grammar::ops;
use crate::ir::{Builder, Id, Ids, Math, Op, Scalar, ScalarKind};

/// It goes to 16 bits if the operation exists there, and otherwise to 32.
pub(super) fn widen(b: &mut Builder<'_>, inst: Id, operations: &Operations) -> Option<Id> {
    let (op, ty) = (b.op(inst), b.ty(inst));
    let result = b.scalar(ty)?;
    let is_conversion = matches!(op, Op::UConvert | Op::SConvert);
    if is_conversion || !(op.is_lanewise() || op.combined_by_subgroup().is_some()) {
        return None;
    }
    let bits: u8 = if widths_of(b, inst) & 8 != 0 && operations.has(op, 16) { 16 } else { 32 };
    let is_narrow = |scalar: Scalar| scalar != Scalar::BOOL && scalar.bits < bits;
    let wide = |scalar: Scalar| Scalar::new(if scalar.is_float() { ScalarKind::Float } else { ScalarKind::Uint }, bits);
    let (args, literals): (Ids, SmallVec<[u32; 1]>) = (b.arg_list(inst), b.literals(inst).into());
    let m = Math::new(b);
    let extension = if is_signed(op) { Op::SConvert } else { Op::UConvert };
    let extend = |&arg: &Id| match m.scalar(arg) {
        scalar if !is_narrow(scalar) => arg,
        scalar if scalar.is_float() => m.convert(Op::FConvert, wide(scalar), arg),
        scalar => m.convert(extension, wide(scalar), arg),
    };
    let args: Ids = args.iter().map(extend).collect();
    if !is_narrow(result) {
        return Some(m.b().emit(op, ty, &args, &literals));
    }
    let own = u64::from(result.bits);
    let compute = |args: &[Id]| {
        let wide_type = m.shaped(wide(result), inst);
        m.b().emit(op, wide_type, args, &literals)
    };
    let value = match (op, &args[..]) {
        (ops!(ShiftLeftLogical ShiftRightLogical ShiftRightArithmetic), &[x, count]) => {
            compute(&[x, m.and(count, own - 1)])
        }
        (Op::BitReverse, _) => m.shr(compute(&args), u64::from(bits) - own),
        (ops!(MulHighUnsigned MulHighSigned), &[x, y]) => m.shr(m.mul(x, y), own),
        // An exclusive scan starts with the extreme of the wider type, which truncates to the wrong number.
        (Op::GroupNonUniformSMin, _) => m.smin(compute(&args), result.mask() >> 1),
        (Op::GroupNonUniformSMax, _) => m.smax(compute(&args), !(result.mask() >> 1)),
        _ => compute(&args),
    };
    Some(match result.kind {
        ScalarKind::Float => m.convert(Op::FConvert, result, value),
        _ => m.cast(ty, m.resize(Op::UConvert, result.bits.into(), value)),
    })
}

/// Whether an operation reads its integers as signed.
fn is_signed(op: Op) -> bool {
    matches!(op, ops!(SDiv SRem SMod SMin SMax SClamp SAbs SSign FindSMsb ShiftRightArithmetic MulHighSigned))
        || matches!(op, ops!(SLessThan SLessThanEqual SGreaterThan SGreaterThanEqual ConvertSToF Ldexp))
        || matches!(op, ops!(GroupNonUniformSMin GroupNonUniformSMax))
}
