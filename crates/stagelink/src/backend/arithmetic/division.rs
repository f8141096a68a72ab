//! Integer division by a constant, as a multiplication by its scaled reciprocal.
//!
//! With `m = floor(2^p / d) + 1` and `e = m * d - 2^p`, `floor(n * m / 2^p)` is `floor(n / d)` whenever `n * e < 2^p`.

use crate::ir::{Id, Keeps, Lane, Math, Module, Op, Progress};

/// Replaces `UDiv`, `UMod`, `SDiv`, `SRem` and `SMod` by constants other than zero.
pub fn lower_constant_division(module: &mut Module) -> Progress {
    let divides = |op: Op| matches!(op, Op::UDiv | Op::UMod | Op::SDiv | Op::SRem | Op::SMod);
    module.rewrite_ops(Keeps::CONTROL_FLOW, divides, |b, inst| {
        let (op, ty) = (b.op(inst), b.ty(inst));
        let (scalar, dividend) = (b.scalar(ty)?, b.arg(inst, 0));
        let divisor = |lane: &Lane| b.lane_bits(*lane).filter(|&bits| bits != 0);
        let divisors: Vec<u64> = b.lanes_of(b.arg(inst, 1)).iter().map(divisor).collect::<Option<_>>()?;
        let m = Math::new(b);
        let bits = u32::from(scalar.bits).max(32);
        let divide = |dividend: Id, divisor: u64| match op {
            Op::UDiv | Op::UMod => unsigned_result(&m, op, m.resize(Op::UConvert, bits, dividend), divisor),
            _ => signed_result(&m, op, m.resize(Op::SConvert, bits, dividend), scalar.sign_extend(divisor)),
        };
        let result = match divisors.iter().all(|&divisor| divisor == divisors[0]) {
            true => divide(dividend, divisors[0]),
            false => m.vector(divisors.iter().zip(0..).map(|(&divisor, lane)| divide(m.lane(dividend, lane), divisor))),
        };
        Some(m.cast(ty, m.resize(Op::UConvert, scalar.bits.into(), result)))
    })
}

/// The multiplier, which may have `bits + 1` bits, and the shift of the product's high half that divide every number
/// up to `2^range` by `divisor`, which is no power of two.
fn reciprocal(divisor: u64, bits: u32, range: u32) -> (u128, u32) {
    let divisor: u128 = divisor.into();
    let candidate = |shift: u32| {
        // 2^p - 1 has the same quotient as 2^p, and fits.
        let below = u128::MAX >> (128 - bits - shift);
        let error = divisor - 1 - below % divisor;
        (error <= 1 << (bits + shift - range)).then_some((below / divisor + 1, shift))
    };
    (0..=bits).find_map(candidate).expect("the error is below the divisor, so a shift of its length is enough")
}

fn shift_by(m: &Math<'_, '_>, op: Op, value: Id, shift: u32) -> Id {
    if shift == 0 { value } else { m.binary(op, value, u64::from(shift)) }
}

fn unsigned_result(m: &Math<'_, '_>, op: Op, n: Id, divisor: u64) -> Id {
    if divisor.is_power_of_two() {
        return if op == Op::UMod {
            m.and(n, divisor - 1)
        } else {
            shift_by(m, Op::ShiftRightLogical, n, divisor.ilog2())
        };
    }
    let bits: u32 = m.scalar(n).bits.into();
    let (multiplier, shift) = reciprocal(divisor, bits, bits);
    let high = m.extended(Op::UMulExtended, n, multiplier as u64).1;
    let quotient = match multiplier >> bits {
        0 => shift_by(m, Op::ShiftRightLogical, high, shift),
        // The multiplier's top bit adds n, and halving first keeps that sum from overflowing.
        _ => shift_by(m, Op::ShiftRightLogical, m.add(m.shr(m.sub(n, high), 1), high), shift - 1),
    };
    if op == Op::UDiv { quotient } else { m.sub(n, m.mul(quotient, divisor)) }
}

fn signed_result(m: &Math<'_, '_>, op: Op, n: Id, divisor: i64) -> Id {
    let (bits, size) = (m.scalar(n).bits.into(), divisor.unsigned_abs());
    let sign = || m.sar(n, u64::from(bits - 1));
    let quotient = if size == 1 {
        n
    } else if size.is_power_of_two() {
        m.sar(m.add(n, m.and(sign(), size - 1)), u64::from(size.ilog2()))
    } else {
        let (multiplier, shift) = reciprocal(size, bits, bits - 1);
        let high = m.extended(Op::SMulExtended, n, multiplier as u64).1;
        // A multiplier with its top bit set was taken for negative.
        let high = if multiplier >> (bits - 1) == 0 { high } else { m.add(high, n) };
        m.sub(shift_by(m, Op::ShiftRightArithmetic, high, shift), sign())
    };
    if op == Op::SDiv {
        return if divisor < 0 { m.call(Op::SNegate, &[quotient]) } else { quotient };
    }
    let remainder = m.sub(n, m.mul(quotient, size));
    if op == Op::SRem {
        return remainder;
    }
    let has_other_sign = m.compare(if divisor < 0 { Op::SGreaterThan } else { Op::SLessThan }, remainder, 0);
    m.select(has_other_sign, m.add(remainder, divisor as u64), remainder)
}

#[cfg(test)]
mod tests {
    use super::reciprocal;

    #[test]
    fn reciprocals_divide_every_ten_bit_number() {
        for divisor in (3..1024_u64).filter(|divisor| !divisor.is_power_of_two()) {
            let (multiplier, shift) = reciprocal(divisor, 10, 10);
            assert!(multiplier < 2048);
            assert!((0..1024).all(|n| (n * multiplier) >> (10 + shift) == n / u128::from(divisor)), "{divisor}");
            if divisor < 512 {
                let (multiplier, shift) = reciprocal(divisor, 10, 9);
                assert!(multiplier < 1024);
                let quotient = |n: i64| ((n * multiplier as i64) >> (10 + shift)) + i64::from(n < 0);
                assert!((-512..512).all(|n| quotient(n) == n / divisor as i64), "{divisor}");
            }
        }
    }

    #[test]
    fn reciprocals_are_the_well_known_ones() {
        assert_eq!(reciprocal(10, 32, 32), (0xcccc_cccd, 3));
        assert_eq!(reciprocal(7, 32, 32), (0x1_2492_4925, 3));
        assert_eq!(reciprocal(7, 32, 31), (0x9249_2493, 2));
        assert_eq!(reciprocal(10, 64, 64), (0xcccc_cccc_cccc_cccd, 3));
    }
}
