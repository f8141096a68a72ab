//! What the lowerings share beyond `ir::Math`.

use crate::grammar::ops;
use crate::ir::{Builder, Flags, Id, Math, Op};
use crate::semantics::float::forbids_contraction;
use crate::semantics::identity::precision;

/// For the formula that replaces `inst`, all of which takes over its precision and its ban on contraction.
pub(super) fn replacing<'a, 'm>(b: &'a mut Builder<'m>, inst: Id) -> Math<'a, 'm> {
    b.new_flags = precision(b, inst);
    if outgrows_its_operands(b.op(inst)) {
        b.stop_inheriting();
        b.new_flags = Flags::NONE;
    }
    if forbids_contraction(b, inst) {
        b.new_flags |= Flags::NO_CONTRACTION;
    }
    Math::new(b)
}

/// Whether a formula passes through values that overflow 16 bits where its operands and result do not, as the square in
/// a length does. It is then computed in full precision.
fn outgrows_its_operands(op: Op) -> bool {
    matches!(op, ops!(Length Distance Normalize Refract Determinant MatrixInverse FDiv FMod FRem SmoothStep))
        || matches!(op, ops!(Pow Exp Tan Sinh Cosh Tanh Asinh Acosh Atanh Asin Acos Atan Atan2))
}

/// The bits of a number as an unsigned integer of at least 32 bits.
pub(super) fn to_carrier(m: &Math<'_, '_>, value: Id) -> Id {
    m.resize(Op::UConvert, m.scalar(value).bits.max(32).into(), m.unsigned(value))
}

/// Undoes `to_carrier`.
pub(super) fn from_carrier(m: &Math<'_, '_>, ty: Id, carrier: Id) -> Id {
    let bits = m.b().scalar_of(ty).bits;
    m.cast(ty, m.resize(Op::UConvert, bits.into(), carrier))
}
