//! Sums, products and conversions of unpacked floats. Each is exact up to the sticky bit, so packing rounds it right.

use super::unpacked::{TOP, Unpacked, highest_bit, shift_right_sticky, sticky};
use crate::backend::arithmetic::pairs::{Pair, Pairs};
use crate::ir::{Id, Math, Op};

fn differ(m: &Math<'_, '_>, left: Id, right: Id) -> Id {
    m.binary(Op::LogicalNotEqual, left, right)
}

pub(super) fn add(m: &Math<'_, '_>, x: Unpacked, y: Unpacked) -> Unpacked {
    let by_digits = m.both(m.equal(x.exponent, y.exponent), m.compare(Op::ULessThan, x.digits, y.digits));
    let swaps = m.either(m.compare(Op::SLessThan, x.exponent, y.exponent), by_digits);
    let (large, small) = (m.select(swaps, y.digits, x.digits), m.select(swaps, x.digits, y.digits));
    // Both terms move down by one bit, which leaves room for a carry.
    let distance = m.umin(m.add(m.call(Op::SAbs, &[m.sub(x.exponent, y.exponent)]), 1), 63);
    let (large, small) = (m.shr(large, 1), shift_right_sticky(m, small, distance));
    let subtracts = differ(m, x.is_negative, y.is_negative);
    let digits = m.select(subtracts, m.sub(large, small), m.add(large, small));
    let sign = m.select(swaps, y.is_negative, x.is_negative);
    let sign = m.select(m.equal(digits, 0), m.both(x.is_negative, y.is_negative), sign);
    with_specials_of_sum(m, x, y, Unpacked::normalized(m, sign, m.add(m.smax(x.exponent, y.exponent), 1), digits))
}

fn with_specials_of_sum(m: &Math<'_, '_>, x: Unpacked, y: Unpacked, sum: Unpacked) -> Unpacked {
    let cancels = m.both(m.both(x.is_infinite, y.is_infinite), differ(m, x.is_negative, y.is_negative));
    Unpacked {
        is_negative: m.select(x.is_infinite, x.is_negative, m.select(y.is_infinite, y.is_negative, sum.is_negative)),
        is_infinite: m.either(x.is_infinite, y.is_infinite),
        is_nan: m.either(m.either(x.is_nan, y.is_nan), cancels),
        ..sum
    }
}

pub(super) fn multiply(m: &Math<'_, '_>, x: Unpacked, y: Unpacked) -> Unpacked {
    let (low, high) = m.extended(Op::UMulExtended, x.digits, y.digits);
    let (sign, exponent) = (differ(m, x.is_negative, y.is_negative), m.add(m.add(x.exponent, y.exponent), 2));
    let is_undefined = m.either(m.both(x.is_infinite, y.is_zero(m)), m.both(x.is_zero(m), y.is_infinite));
    Unpacked {
        is_infinite: m.either(x.is_infinite, y.is_infinite),
        is_nan: m.either(m.either(x.is_nan, y.is_nan), is_undefined),
        ..Unpacked::normalized(m, sign, exponent, sticky(m, high, m.differ(low, 0)))
    }
}

/// Adds in 128 bits, in which bit 124 stands for `2^exponent`. Clean-up drops the digits of the rounded product.
pub(super) fn multiply_add(m: &Math<'_, '_>, x: Unpacked, y: Unpacked, z: Unpacked) -> Unpacked {
    let (p, rounded) = (Pairs(m), multiply(m, x, y));
    let (low, high) = m.extended(Op::UMulExtended, x.digits, y.digits);
    let zero = m.like(low, 0);
    let (product, addend) = (Pair { low, high }, Pair { low: zero, high: m.shr(z.digits, 2) });
    let product_exponent = m.add(x.exponent, y.exponent);
    let swaps = m.compare(Op::SLessThan, product_exponent, z.exponent);
    let (large, small) = (p.select(swaps, addend, product), p.select(swaps, product, addend));
    let distance = m.umin(m.call(Op::SAbs, &[m.sub(product_exponent, z.exponent)]), 127);
    let mut aligned = p.shift(Op::ShiftRightLogical, small, distance);
    aligned.low = sticky(m, aligned.low, m.not(p.equal(p.shift(Op::ShiftLeftLogical, aligned, distance), small)));
    let sum = p.select(differ(m, rounded.is_negative, z.is_negative), p.sub(large, aligned), p.add(large, aligned));
    let sign = differ(m, m.select(swaps, z.is_negative, rounded.is_negative), p.is_negative(sum));
    let sum = p.abs(sum);
    let sign = m.select(m.equal(m.or(sum.low, sum.high), 0), m.both(rounded.is_negative, z.is_negative), sign);
    // Cancellation may have emptied the upper half.
    let shift = m.sub(m.uint(TOP as u32), highest_bit(m, sum.high));
    let moved = p.shift(Op::ShiftLeftLogical, sum, shift);
    let exponent = m.sub(m.add(m.smax(product_exponent, z.exponent), 2), shift);
    let digits = sticky(m, moved.high, m.differ(moved.low, 0));
    with_specials_of_sum(m, rounded, z, Unpacked::normalized(m, sign, exponent, digits))
}

pub(super) fn from_integer(m: &Math<'_, '_>, is_signed: bool, value: Id) -> Unpacked {
    let wide = m.resize(if is_signed { Op::SConvert } else { Op::UConvert }, 64, value);
    let is_negative = m.compare(if is_signed { Op::SLessThan } else { Op::ULessThan }, wide, 0);
    let magnitude = m.select(is_negative, m.call(Op::SNegate, &[wide]), wide);
    let excess = m.resize(Op::UConvert, 32, m.shr(magnitude, 63));
    Unpacked::normalized(m, is_negative, m.add(excess, TOP), shift_right_sticky(m, magnitude, excess))
}

/// The whole part as a `u64`, in two's complement.
pub(super) fn to_integer(m: &Math<'_, '_>, x: Unpacked) -> Id {
    let shift = m.smin(m.smax(m.sub(m.uint(TOP as u32), x.exponent), 0), 63);
    let magnitude = m.select(m.compare(Op::SGreaterThan, x.exponent, TOP), m.shl(x.digits, 1), m.shr(x.digits, shift));
    m.select(x.is_negative, m.call(Op::SNegate, &[magnitude]), magnitude)
}
