//! Rounds a double to a whole number by masking its bits.

use super::unpacked::SIGN;
use crate::ir::{Id, Math, Op};

/// `op` is `Trunc`, `Floor` or `RoundEven`. A carry out of the digits steps the exponent, as it should.
pub(super) fn to_whole_number(m: &Math<'_, '_>, op: Op, bits: Id) -> Id {
    let (sign, magnitude) = (m.and(bits, SIGN), m.and(bits, !SIGN));
    let exponent = m.sub(m.resize(Op::UConvert, 32, m.shr(magnitude, 52)), 1023);
    let fraction = m.shr(m.like(bits, (1 << 52) - 1), m.smin(m.smax(exponent, 0), 52));
    let (increment, small_is_one) = match op {
        Op::Trunc => (m.like(bits, 0), m.compare(Op::ULessThan, magnitude, 0)),
        Op::Floor => (m.select(m.differ(sign, 0), fraction, 0), m.compare(Op::UGreaterThan, bits, SIGN)),
        _ => {
            let is_odd = m.differ(m.and(bits, m.add(fraction, 1)), 0);
            let half = m.shr(m.add(fraction, m.select(is_odd, m.like(bits, 1), 0)), 1);
            (half, m.compare(Op::UGreaterThan, magnitude, 0.5_f64.to_bits()))
        }
    };
    let large = m.and(m.add(bits, increment), m.call(Op::Not, &[fraction]));
    let small = m.select(small_is_one, m.or(sign, 1.0_f64.to_bits()), sign);
    m.select(m.compare(Op::SLessThan, exponent, 0), small, large)
}
