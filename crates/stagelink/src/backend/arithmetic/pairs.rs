//! Arithmetic on integers that are held as two unsigned halves: 64 bits in words, and for sums and shifts also 128 bits.

use crate::ir::{Id, Math, Module, Op, Scalar, ScalarKind};

const TWO_TO_32: f64 = (1_u64 << 32) as f64;

#[derive(Clone, Copy)]
pub(super) struct Pair {
    pub low: Id,
    pub high: Id,
}

pub(super) struct Pairs<'a, 'b, 'm>(pub &'a Math<'b, 'm>);

/// The first of the numbers that a chain of bitcasts starts from.
pub(super) fn before_bitcasts(module: &Module, mut value: Id) -> Id {
    while let Some([source]) = module.operands_if(value, Op::Bitcast)
        && module.scalar(module.ty(source)).is_some_and(|scalar| scalar.bits >= 32)
    {
        value = source;
    }
    value
}

impl Pairs<'_, '_, '_> {
    pub fn constant(&self, bits: u64) -> Pair {
        Pair { low: self.0.uint(bits as u32), high: self.0.uint((bits >> 32) as u32) }
    }

    /// The words of a 64-bit scalar.
    pub fn unpack(&self, value: Id) -> Pair {
        let m = self.0;
        let source = before_bitcasts(&m.b(), value);
        let known = m.b().constant_bits(source);
        if let Some(bits) = known {
            return self.constant(bits);
        }
        let words = m.cast(self.words_type(), source);
        Pair { low: m.lane(words, 0), high: m.lane(words, 1) }
    }

    pub fn words_type(&self) -> Id {
        self.0.b().numeric_type(Scalar::U32, 2)
    }

    pub fn pack(&self, ty: Id, x: Pair) -> Id {
        self.0.cast(ty, self.0.vector([x.low, x.high]))
    }

    /// A narrower integer. `extension` is `UConvert` or `SConvert`.
    pub fn widen(&self, extension: Op, value: Id) -> Pair {
        let low = self.0.resize(extension, 32, value);
        Pair { low, high: if extension == Op::SConvert { self.0.sar(low, 31) } else { self.0.uint(0) } }
    }

    pub fn bitwise(&self, op: Op, x: Pair, y: Pair) -> Pair {
        Pair { low: self.0.binary(op, x.low, y.low), high: self.0.binary(op, x.high, y.high) }
    }

    pub fn select(&self, condition: Id, yes: Pair, no: Pair) -> Pair {
        Pair { low: self.0.select(condition, yes.low, no.low), high: self.0.select(condition, yes.high, no.high) }
    }

    pub fn add(&self, x: Pair, y: Pair) -> Pair {
        let (low, carry) = self.0.extended(Op::IAddCarry, x.low, y.low);
        Pair { low, high: self.0.add(self.0.add(x.high, y.high), carry) }
    }

    pub fn sub(&self, x: Pair, y: Pair) -> Pair {
        let (low, borrow) = self.0.extended(Op::ISubBorrow, x.low, y.low);
        Pair { low, high: self.0.sub(self.0.sub(x.high, y.high), borrow) }
    }

    pub fn is_negative(&self, x: Pair) -> Id {
        self.0.compare(Op::SLessThan, x.high, 0)
    }

    pub fn negate_if(&self, condition: Id, x: Pair) -> Pair {
        let zero = self.0.like(x.low, 0);
        self.select(condition, self.sub(Pair { low: zero, high: zero }, x), x)
    }

    pub fn abs(&self, x: Pair) -> Pair {
        self.negate_if(self.is_negative(x), x)
    }

    pub fn equal(&self, x: Pair, y: Pair) -> Id {
        let m = self.0;
        m.both(m.compare(Op::IEqual, x.low, y.low), m.compare(Op::IEqual, x.high, y.high))
    }

    /// `order` is `ULessThan` or `SLessThan`.
    pub fn less(&self, order: Op, x: Pair, y: Pair) -> Id {
        let m = self.0;
        let by_low = m.both(m.compare(Op::IEqual, x.high, y.high), m.compare(Op::ULessThan, x.low, y.low));
        m.either(m.compare(order, x.high, y.high), by_low)
    }

    pub fn min(&self, order: Op, x: Pair, y: Pair) -> Pair {
        self.select(self.less(order, y, x), y, x)
    }

    pub fn max(&self, order: Op, x: Pair, y: Pair) -> Pair {
        self.select(self.less(order, x, y), y, x)
    }

    fn product(&self, x: Id, y: Id) -> Pair {
        let (low, high) = self.0.extended(Op::UMulExtended, x, y);
        Pair { low, high }
    }

    pub fn mul(&self, x: Pair, y: Pair) -> Pair {
        let (m, lows) = (self.0, self.product(x.low, y.low));
        Pair { high: m.add(lows.high, m.add(m.mul(x.low, y.high), m.mul(x.high, y.low))), ..lows }
    }

    /// The upper 64 bits of the product.
    pub fn mul_high(&self, is_signed: bool, x: Pair, y: Pair) -> Pair {
        let word = |word: Id| self.widen(Op::UConvert, word);
        let first = self.add(self.product(x.high, y.low), word(self.product(x.low, y.low).high));
        let second = self.add(self.product(x.low, y.high), word(first.low));
        let high = self.add(self.add(self.product(x.high, y.high), word(first.high)), word(second.high));
        let excess = |sign: Pair, other: Pair| self.select(self.is_negative(sign), other, self.constant(0));
        if is_signed { self.sub(self.sub(high, excess(x, y)), excess(y, x)) } else { high }
    }

    /// One of the three shifts, by a word. No half is shifted by its width or more, which would be undefined.
    pub fn shift(&self, op: Op, x: Pair, count: Id) -> Pair {
        let m = self.0;
        let (top, zero) = (u64::from(m.scalar(x.low).bits - 1), m.like(x.low, 0));
        let within = m.and(count, top);
        let (rest, is_far) = (m.xor(within, top), m.differ(m.and(count, top + 1), 0));
        if op == Op::ShiftLeftLogical {
            let (low, crossing) = (m.shl(x.low, within), m.shr(m.shr(x.low, 1), rest));
            return self.select(
                is_far,
                Pair { low: zero, high: low },
                Pair { low, high: m.or(m.shl(x.high, within), crossing) },
            );
        }
        let (high, crossing) = (m.binary(op, x.high, within), m.shl(m.shl(x.high, 1), rest));
        let fill = if op == Op::ShiftRightArithmetic { m.sar(x.high, top) } else { zero };
        self.select(is_far, Pair { low: high, high: fill }, Pair { low: m.or(m.shr(x.low, within), crossing), high })
    }

    /// The unsigned quotient and remainder, by long division without branches.
    pub fn divide(&self, dividend: Pair, divisor: Pair) -> (Pair, Pair) {
        let m = self.0;
        let (zero, one) = (m.uint(0), m.uint(1));
        let mut remainder = self.constant(0);
        let [high, low] = [dividend.high, dividend.low].map(|word| {
            (0..32).rev().fold(zero, |quotient, bit| {
                // The remainder is at most the bits taken so far, so doubling it cannot overflow.
                let doubled = Pair {
                    low: m.or(m.shl(remainder.low, 1), m.and(m.shr(word, bit), one)),
                    high: m.or(m.shl(remainder.high, 1), m.shr(remainder.low, 31)),
                };
                let is_short = self.less(Op::ULessThan, doubled, divisor);
                remainder = self.select(is_short, doubled, self.sub(doubled, divisor));
                m.select(is_short, quotient, m.or(quotient, 1 << bit))
            })
        });
        (Pair { low, high }, remainder)
    }

    /// The float nearest to an unsigned number.
    pub fn to_float(&self, scalar: Scalar, x: Pair) -> Id {
        let m = self.0;
        if scalar.bits == 64 {
            let convert = |word: Id| m.convert(Op::ConvertUToF, scalar, word);
            return m.fadd(m.fmul(convert(x.high), TWO_TO_32), convert(x.low));
        }
        // Keep the top 32 bits, and let the lowest of them say whether any were lost, so that rounding is right.
        let count = m.add(m.call(Op::FindUMsb, &[x.high]), 1);
        let top = self.shift(Op::ShiftRightLogical, x, count);
        let is_exact = m.compare(Op::IEqual, self.shift(Op::ShiftLeftLogical, top, count).low, x.low);
        let rounded = m.convert(Op::ConvertUToF, Scalar::F32, m.select(is_exact, top.low, m.or(top.low, 1)));
        let power = m.convert(Op::Bitcast, Scalar::F32, m.shl(m.add(count, 127), 23));
        m.convert(Op::FConvert, scalar, m.fmul(rounded, power))
    }

    /// The whole part of a float that is not negative.
    pub fn truncate(&self, value: Id) -> Pair {
        let m = self.0;
        let value = m.convert(Op::FConvert, Scalar::new(ScalarKind::Float, m.scalar(value).bits.max(32)), value);
        let high = m.call(Op::Trunc, &[m.fmul(value, 1.0 / TWO_TO_32)]);
        let low = m.fsub(value, m.fmul(high, TWO_TO_32));
        Pair { low: m.convert(Op::ConvertFToU, Scalar::U32, low), high: m.convert(Op::ConvertFToU, Scalar::U32, high) }
    }
}
