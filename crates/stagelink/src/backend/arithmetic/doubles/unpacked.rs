//! A float taken apart into integers, and put together again with rounding.

use crate::ir::{Id, Math, Op, Scalar};

pub(super) const SIGN: u64 = 1 << 63;
/// Where the leading 1 of the digits stands.
pub(super) const TOP: u64 = 62;
/// Zero's exponent is below that of any product, so it is the smaller term of every sum.
const ZERO_EXPONENT: u64 = -4096_i64 as u64;

#[derive(Clone, Copy)]
pub(super) struct Format {
    /// The bits below the exponent.
    fraction: u64,
    bias: u64,
    sign: u64,
}

pub(super) const SINGLE: Format = Format { fraction: 23, bias: 127, sign: 1 << 31 };
pub(super) const DOUBLE: Format = Format { fraction: 52, bias: 1023, sign: SIGN };

/// The number `digits * 2^(exponent - 62)`, unless it is infinite or NaN.
#[derive(Clone, Copy)]
pub(super) struct Unpacked {
    pub is_negative: Id,
    /// A word.
    pub exponent: Id,
    /// A `u64` that is 0 or has its leading 1 at [`TOP`]. Its lowest bit is set if any below it were lost.
    pub digits: Id,
    pub is_infinite: Id,
    pub is_nan: Id,
}

impl Unpacked {
    /// Takes a 32- or 64-bit float apart.
    pub fn of(m: &Math<'_, '_>, value: Id) -> Unpacked {
        let Format { fraction, bias, sign } = if m.scalar(value).bits == 64 { DOUBLE } else { SINGLE };
        let bits = m.resize(Op::UConvert, 64, m.unsigned(value));
        let field = m.and(m.resize(Op::UConvert, 32, m.shr(bits, fraction)), 2 * bias + 1);
        let stored = m.and(bits, (1 << fraction) - 1);
        let digits = m.select(m.equal(field, 0), stored, m.or(stored, 1 << fraction));
        let exponent = m.add(m.umax(field, 1), (TOP - fraction).wrapping_sub(bias));
        let (is_special, has_fraction) = (m.equal(field, 2 * bias + 1), m.differ(stored, 0));
        Unpacked {
            is_infinite: m.both(is_special, m.not(has_fraction)),
            is_nan: m.both(is_special, has_fraction),
            ..Unpacked::normalized(m, m.differ(m.and(bits, sign), 0), exponent, digits)
        }
    }

    /// The finite number `digits * 2^(exponent - 62)`, for any `digits` below 2⁶³.
    pub fn normalized(m: &Math<'_, '_>, is_negative: Id, exponent: Id, digits: Id) -> Unpacked {
        let shift = m.sub(m.uint(TOP as u32), highest_bit(m, digits));
        let exponent = m.select(m.equal(digits, 0), m.like(exponent, ZERO_EXPONENT), m.sub(exponent, shift));
        let never = m.like(is_negative, 0);
        Unpacked { is_negative, exponent, digits: m.shl(digits, shift), is_infinite: never, is_nan: never }
    }

    pub fn is_zero(&self, m: &Math<'_, '_>) -> Id {
        m.equal(self.digits, 0)
    }

    /// The bits of the nearest float, or of the even one of two, in a `u64`.
    pub fn pack(&self, m: &Math<'_, '_>, format: Format) -> Id {
        let Format { fraction, bias, sign } = format;
        let (field, dropped) = (m.add(self.exponent, bias), TOP - fraction);
        let subnormal_shift = m.smin(m.smax(m.sub(m.uint(1), field), 0), 63);
        let digits = shift_right_sticky(m, self.digits, subnormal_shift);
        let odd = m.and(m.shr(digits, dropped), 1);
        let rounded = m.shr(m.add(m.add(digits, (1 << (dropped - 1)) - 1), odd), dropped);
        // The leading 1 adds one to the exponent, and so does a carry out of the rounding.
        let below = m.resize(Op::UConvert, 64, m.sub(m.smax(field, 1), 1));
        let finite = m.add(m.shl(below, fraction), rounded);
        let infinity = (2 * bias + 1) << fraction;
        let overflows = m.either(self.is_infinite, m.compare(Op::SGreaterThan, field, 2 * bias));
        let magnitude = m.select(overflows, m.like(finite, infinity), finite);
        let number = m.select(self.is_negative, m.or(magnitude, sign), magnitude);
        m.select(self.is_nan, m.like(number, infinity | 1 << (fraction - 1)), number)
    }
}

/// The position of the highest 1 of a `u64` as a word, or -1.
pub(super) fn highest_bit(m: &Math<'_, '_>, value: Id) -> Id {
    let pair = m.b().numeric_type(Scalar::U32, 2);
    let words = m.cast(pair, value);
    let (low, high) = (m.lane(words, 0), m.lane(words, 1));
    m.select(m.equal(high, 0), m.call(Op::FindUMsb, &[low]), m.add(m.call(Op::FindUMsb, &[high]), 32))
}

/// Shifts a `u64` by less than 64, and sets its lowest bit if any 1 was lost.
pub(super) fn shift_right_sticky(m: &Math<'_, '_>, value: Id, count: Id) -> Id {
    let shifted = m.shr(value, count);
    sticky(m, shifted, m.differ(m.shl(shifted, count), value))
}

pub(super) fn sticky(m: &Math<'_, '_>, value: Id, is_inexact: Id) -> Id {
    m.select(is_inexact, m.or(value, 1), value)
}
