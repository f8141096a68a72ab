//! Converts between 32-bit floats and the bits of 16-bit ones, with integer arithmetic.

use crate::ir::{Builder, Decoration, Id, Keeps, Math, Module, Op, Progress, Scalar};

/// SPIR-V's `FPRoundingMode` that rounds toward zero.
const TOWARD_ZERO: u32 = 1;
/// The difference between the biases of the two exponents, where a 32-bit float has its own.
const REBIAS: u64 = (127 - 15) << 23;
const INFINITY: u64 = 0x7f80_0000;
const HALF_INFINITY: u64 = 0x7c00;

/// Lowers the conversions that name their rounding. SPIR-V lets nothing but a store use one, so other passes avoid it.
pub(in crate::backend) fn lower_rounded_conversions(module: &mut Module) -> Progress {
    module.rewrite_ops(
        Keeps::CONTROL_FLOW,
        |op| op == Op::FConvert,
        |b, inst| {
            let is_rounded = b.has_decoration(inst, Decoration::FPRoundingMode);
            (is_rounded && b.scalar(b.ty(inst))?.bits == 16).then(|| convert(b, inst))
        },
    )
}

/// Lowers an `FConvert` from or to 16 bits. A double goes by way of 32.
pub(super) fn convert(b: &mut Builder<'_>, inst: Id) -> Id {
    let ([value], ty) = (b.operands(inst), b.ty(inst));
    let (result, truncates) = (b.scalar_of(ty), b.decoration(inst, Decoration::FPRoundingMode) == Some(TOWARD_ZERO));
    b.stop_inheriting();
    let m = Math::new(b);
    if result.bits != 16 {
        return m.convert(Op::FConvert, result, from_half(&m, m.resize(Op::UConvert, 32, m.unsigned(value))));
    }
    let bits = to_half(&m, m.convert(Op::FConvert, Scalar::F32, value), truncates);
    m.cast(ty, m.resize(Op::UConvert, 16, bits))
}

/// The nearest half, or the even one of two, in the low bits of a word.
pub(super) fn to_half(m: &Math<'_, '_>, value: Id, truncates: bool) -> Id {
    let bits = m.unsigned(value);
    let magnitude = m.and(bits, 0x7fff_ffff);
    let is_subnormal = m.compare(Op::ULessThan, magnitude, REBIAS + (1 << 23));
    // A subnormal half has its leading 1 among the digits, and loses one more for each step of the exponent.
    let digits = m.select(is_subnormal, m.or(m.and(magnitude, 0x7f_ffff), 0x80_0000), m.sub(magnitude, REBIAS));
    let lost = m.select(is_subnormal, m.umin(m.sub(m.like(bits, 126), m.shr(magnitude, 23)), 31), 13);
    let truncated = m.shr(digits, lost);
    let finite = if truncates {
        m.select(m.equal(magnitude, INFINITY), m.like(bits, HALF_INFINITY), m.umin(truncated, HALF_INFINITY - 1))
    } else {
        let almost_half = m.shr(m.like(bits, 0x7fff_ffff), m.sub(m.like(bits, 32), lost));
        m.umin(m.shr(m.add(m.add(digits, almost_half), m.and(truncated, 1)), lost), HALF_INFINITY)
    };
    let half = m.select(m.compare(Op::UGreaterThan, magnitude, INFINITY), m.like(bits, 0x7e00), finite);
    m.or(half, m.and(m.shr(bits, 16), 0x8000))
}

/// The float that the low 16 bits of a word stand for.
pub(super) fn from_half(m: &Math<'_, '_>, word: Id) -> Id {
    let magnitude = m.and(word, 0x7fff);
    let moved = m.shl(magnitude, 13);
    let subnormal = m.unsigned(m.fmul(m.convert(Op::ConvertUToF, Scalar::F32, magnitude), 0.5_f64.powi(24)));
    let finite = m.select(m.compare(Op::ULessThan, magnitude, 0x400), subnormal, m.add(moved, REBIAS));
    let bits = m.select(m.compare(Op::ULessThan, magnitude, HALF_INFINITY), finite, m.or(moved, INFINITY));
    m.convert(Op::Bitcast, Scalar::F32, m.or(bits, m.shl(m.and(word, 0x8000), 16)))
}
