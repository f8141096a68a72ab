//! Doubles for hardware that lacks some of their operations, or all.
//!
//! Division and roots need only products and sums of doubles. Everything else is computed with 64-bit integers, which
//! `lower_int64` can in turn make pairs of words. Results round to the nearest, and subnormal numbers are kept.

mod basic;
mod newton;
mod rounding;
mod unpacked;

use self::unpacked::{DOUBLE, SIGN, SINGLE, Unpacked};
use crate::ir::{Id, Math, Op, Scalar};

/// Lowers an operation that takes or gives scalar doubles.
pub(super) fn lower(m: &Math<'_, '_>, op: Op, ty: Id, args: &[Id]) -> Option<Id> {
    let result = m.b().scalar(ty)?;
    if result != Scalar::F64 && m.scalar(*args.first()?) != Scalar::F64 {
        return None;
    }
    let unpack = |value: Id| Unpacked::of(m, value);
    let bits = match (op, args) {
        (Op::FNegate, &[x]) => m.xor(m.unsigned(x), SIGN),
        (Op::FAbs, &[x]) => m.and(m.unsigned(x), !SIGN),
        (Op::FAdd, &[x, y]) => basic::add(m, unpack(x), unpack(y)).pack(m, DOUBLE),
        (Op::FSub, &[x, y]) => m.fadd(x, m.fneg(y)),
        (Op::FMul, &[x, y]) => basic::multiply(m, unpack(x), unpack(y)).pack(m, DOUBLE),
        (Op::Fma | Op::FmaKHR, &[x, y, z]) => basic::multiply_add(m, unpack(x), unpack(y), unpack(z)).pack(m, DOUBLE),
        (Op::FDiv, &[x, y]) => newton::divide(m, unpack(x), unpack(y)).pack(m, DOUBLE),
        (Op::Sqrt | Op::InverseSqrt, &[x]) => newton::root(m, op, unpack(x)).pack(m, DOUBLE),
        (Op::Trunc | Op::Floor | Op::RoundEven, &[x]) => rounding::to_whole_number(m, op, m.unsigned(x)),
        (Op::FMin, &[x, y]) => m.binary(Op::NMin, x, y),
        (Op::FMax, &[x, y]) => m.binary(Op::NMax, x, y),
        (Op::IsNan, &[x]) => is_nan(m, x),
        (Op::FOrdEqual, &[x, y]) => compare(m, Op::IEqual, x, y),
        (Op::FUnordNotEqual, &[x, y]) => m.not(compare(m, Op::IEqual, x, y)),
        (Op::FOrdLessThan, &[x, y]) => compare(m, Op::SLessThan, x, y),
        (Op::FOrdGreaterThanEqual, &[x, y]) => compare(m, Op::SGreaterThanEqual, x, y),
        (Op::FConvert, &[x]) if result == Scalar::F64 => unpack(x).pack(m, DOUBLE),
        (Op::FConvert, &[x]) => m.resize(Op::UConvert, 32, unpack(x).pack(m, SINGLE)),
        (Op::ConvertUToF | Op::ConvertSToF, &[x]) => basic::from_integer(m, op == Op::ConvertSToF, x).pack(m, DOUBLE),
        (Op::ConvertFToU | Op::ConvertFToS, &[x]) => {
            m.resize(Op::UConvert, result.bits.into(), basic::to_integer(m, unpack(x)))
        }
        _ => return None,
    };
    Some(m.cast(ty, bits))
}

fn is_nan(m: &Math<'_, '_>, value: Id) -> Id {
    m.compare(Op::UGreaterThan, m.and(m.unsigned(value), !SIGN), f64::INFINITY.to_bits())
}

/// Below the sign, the bits of a float count its magnitude. As signed integers, the two zeros then compare equal.
fn compare(m: &Math<'_, '_>, order: Op, x: Id, y: Id) -> Id {
    let [left, right] = [x, y].map(|value| {
        let bits = m.unsigned(value);
        let magnitude = m.and(bits, !SIGN);
        m.select(m.compare(Op::SLessThan, bits, 0), m.call(Op::SNegate, &[magnitude]), magnitude)
    });
    m.both(m.compare(order, left, right), m.not(m.either(is_nan(m, x), is_nan(m, y))))
}
