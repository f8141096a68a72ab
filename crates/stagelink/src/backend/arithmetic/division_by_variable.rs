//! Integer division from an estimate of the reciprocal in floats. Nothing in it can trap.

use crate::ir::{Id, Math, Op, Scalar};

/// Short of 2³² by more than the conversion, the reciprocal and the product can round up, so the estimate is too low.
const ALMOST_TWO_TO_32: f64 = 4_294_963_200.0;

pub(super) fn lower(m: &Math<'_, '_>, op: Op, ty: Id, args: &[Id]) -> Option<Id> {
    let &[dividend, divisor] = args else { return None };
    let of_magnitudes = |op: Op| {
        let [x, y] = [dividend, divisor].map(|value| m.unsigned(m.call(Op::SAbs, &[value])));
        m.binary(op, x, y)
    };
    let is_negative = |value: Id| m.compare(Op::SLessThan, value, 0);
    let negate_if = |condition: Id, value: Id| m.select(condition, m.call(Op::SNegate, &[value]), value);
    let value = match op {
        Op::UDiv | Op::UMod if m.scalar(dividend).bits == 32 => divide(m, op, dividend, divisor),
        Op::SDiv => negate_if(is_negative(m.xor(dividend, divisor)), of_magnitudes(Op::UDiv)),
        Op::SRem => negate_if(is_negative(dividend), of_magnitudes(Op::UMod)),
        Op::SMod => {
            let remainder = m.binary(Op::SRem, dividend, divisor);
            let wraps = m.both(is_negative(m.xor(dividend, divisor)), m.differ(remainder, 0));
            m.select(wraps, m.add(remainder, divisor), remainder)
        }
        _ => return None,
    };
    Some(m.cast(ty, value))
}

fn divide(m: &Math<'_, '_>, op: Op, dividend: Id, divisor: Id) -> Id {
    let high = |x: Id, y: Id| m.binary(Op::MulHighUnsigned, x, y);
    let reciprocal = m.call(Op::Reciprocal, &[m.convert(Op::ConvertUToF, Scalar::F32, divisor)]);
    let estimate = m.convert(Op::ConvertFToU, Scalar::U32, m.fmul(reciprocal, ALMOST_TWO_TO_32));
    // After one step of Newton's method it is less than 2 below 2³² / divisor, and so the quotient is at most 2 short.
    let error = m.mul(m.call(Op::SNegate, &[divisor]), estimate);
    let mut quotient = high(dividend, m.add(estimate, high(estimate, error)));
    let mut remainder = m.sub(dividend, m.mul(quotient, divisor));
    for _ in 0..2 {
        let is_short = m.compare(Op::UGreaterThanEqual, remainder, divisor);
        quotient = m.select(is_short, m.add(quotient, 1), quotient);
        remainder = m.select(is_short, m.sub(remainder, divisor), remainder);
    }
    if op == Op::UDiv { quotient } else { remainder }
}
