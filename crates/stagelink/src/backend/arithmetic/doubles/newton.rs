//! Quotients and roots of doubles, from an estimate in 32 bits and steps of Newton's method.
//!
//! The steps see only the digits, as a number near 1, so the exponent may lie far outside the range of the estimate.

use super::unpacked::Unpacked;
use crate::ir::{Id, Math, Op, Scalar};

const FRACTION: u64 = (1 << 52) - 1;

/// The digits as a double from 1 up to 2. Zero gives 1.
fn significand(m: &Math<'_, '_>, x: Unpacked) -> Id {
    m.convert(Op::Bitcast, Scalar::F64, m.or(m.and(m.shr(x.digits, 10), FRACTION), 1.0_f64.to_bits()))
}

/// A positive normal double times `2^exponent`, or zero if `is_zero`.
fn scaled(m: &Math<'_, '_>, value: Id, exponent: Id, is_negative: Id, is_zero: Id) -> Unpacked {
    let bits = m.unsigned(value);
    let digits = m.select(is_zero, m.like(bits, 0), m.or(m.and(bits, FRACTION), FRACTION + 1));
    let own = m.sub(m.resize(Op::UConvert, 32, m.shr(bits, 52)), 1023 - 10);
    Unpacked::normalized(m, is_negative, m.add(own, exponent), digits)
}

fn estimate(m: &Math<'_, '_>, op: Op, value: Id) -> Id {
    m.convert(Op::FConvert, Scalar::F64, m.call(op, &[m.convert(Op::FConvert, Scalar::F32, value)]))
}

fn fma(m: &Math<'_, '_>, x: Id, y: Id, z: Id) -> Id {
    m.call(Op::Fma, &[x, y, z])
}

pub(super) fn divide(m: &Math<'_, '_>, x: Unpacked, y: Unpacked) -> Unpacked {
    let (dividend, divisor) = (significand(m, x), significand(m, y));
    let (rough, minus_divisor) = (estimate(m, Op::Reciprocal, divisor), m.fneg(divisor));
    let reciprocal = fma(m, fma(m, minus_divisor, rough, m.like(rough, 1.0)), rough, rough);
    let quotient = m.fmul(dividend, reciprocal);
    let quotient = fma(m, fma(m, minus_divisor, quotient, dividend), reciprocal, quotient);
    let (sign, exponent) = (m.binary(Op::LogicalNotEqual, x.is_negative, y.is_negative), m.sub(x.exponent, y.exponent));
    let is_undefined = m.either(m.both(x.is_zero(m), y.is_zero(m)), m.both(x.is_infinite, y.is_infinite));
    Unpacked {
        is_infinite: m.either(x.is_infinite, y.is_zero(m)),
        is_nan: m.either(m.either(x.is_nan, y.is_nan), is_undefined),
        ..scaled(m, quotient, exponent, sign, m.either(x.is_zero(m), y.is_infinite))
    }
}

/// `op` is `Sqrt` or `InverseSqrt`.
pub(super) fn root(m: &Math<'_, '_>, op: Op, x: Unpacked) -> Unpacked {
    // An odd exponent hands one factor of 2 to the digits.
    let odd = m.resize(Op::UConvert, 64, m.and(x.exponent, 1));
    let square = m.convert(Op::Bitcast, Scalar::F64, m.add(m.unsigned(significand(m, x)), m.shl(odd, 52)));
    let refine = |inverse: Id| {
        let error = fma(m, m.fneg(m.fmul(square, inverse)), inverse, m.like(square, 1.0));
        fma(m, m.fmul(inverse, 0.5), error, inverse)
    };
    let (inverse, half) = (refine(estimate(m, Op::InverseSqrt, square)), m.sar(x.exponent, 1));
    let is_nan = m.either(x.is_nan, m.both(x.is_negative, m.not(x.is_zero(m))));
    if op == Op::InverseSqrt {
        let finite = scaled(m, refine(inverse), m.call(Op::SNegate, &[half]), x.is_negative, x.is_infinite);
        return Unpacked { is_infinite: x.is_zero(m), is_nan, ..finite };
    }
    let root = m.fmul(square, inverse);
    let root = fma(m, fma(m, m.fneg(root), root, square), m.fmul(inverse, 0.5), root);
    Unpacked { is_infinite: x.is_infinite, is_nan, ..scaled(m, root, half, x.is_negative, x.is_zero(m)) }
}
