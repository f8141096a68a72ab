//! Packing floats into words, and taking a float apart into its exponent and its digits.

use super::halves::{from_half, to_half};
use crate::ir::{Decoration, Id, Keeps, Math, Module, Op, Progress, Scalar};

pub(super) fn lower(m: &Math<'_, '_>, op: Op, ty: Id, args: &[Id]) -> Option<Id> {
    let value = match (op, args) {
        (Op::PackUnorm4x8 | Op::PackUnorm2x16, &[x]) => pack(m, x, |lane, bits| to_fixed_point(m, lane, 0.0, bits)),
        (Op::PackSnorm4x8 | Op::PackSnorm2x16, &[x]) => {
            pack(m, x, |lane, bits| m.and(to_fixed_point(m, lane, -1.0, bits - 1), (1 << bits) - 1))
        }
        (Op::PackHalf2x16, &[x]) => pack(m, x, |lane, _| to_half(m, lane, false)),
        (Op::UnpackUnorm4x8 | Op::UnpackUnorm2x16, &[x]) => {
            unpack(m, x, ty, |top, bits| from_fixed_point(m, m.shr(top, 32 - bits), bits))
        }
        (Op::UnpackSnorm4x8 | Op::UnpackSnorm2x16, &[x]) => {
            unpack(m, x, ty, |top, bits| m.fmax(from_fixed_point(m, m.sar(top, 32 - bits), bits - 1), -1.0))
        }
        (Op::UnpackHalf2x16, &[x]) => unpack(m, x, ty, |top, _| from_half(m, m.shr(top, 16))),
        (Op::PackDouble2x32 | Op::UnpackDouble2x32, &[x]) => x,
        (Op::QuantizeToF16, &[x]) => {
            let half = to_half(m, x, false);
            from_half(m, m.select(m.equal(m.and(half, 0x7c00), 0), m.and(half, 0x8000), half))
        }
        (Op::Ldexp, &[x, exponent]) => scale(m, x, m.resize(Op::SConvert, 32, exponent)),
        (Op::FrexpStruct, &[x]) => {
            let [fraction_type, exponent_type] = m.b().operands(ty);
            let (fraction_scalar, exponent_bits) = (m.scalar(x), m.b().scalar_of(exponent_type).bits);
            let wide = if fraction_scalar.bits == 16 { m.convert(Op::FConvert, Scalar::F32, x) } else { x };
            let (fraction, exponent) = split_exponent(m, wide);
            let fraction = m.cast(fraction_type, m.convert(Op::FConvert, fraction_scalar, fraction));
            m.construct(ty, [fraction, m.cast(exponent_type, m.resize(Op::SConvert, exponent_bits.into(), exponent))])
        }
        _ => return None,
    };
    Some(m.cast(ty, value))
}

/// A word with what `field` makes of each lane and its number of bits, the first lane lowest.
fn pack(m: &Math<'_, '_>, value: Id, field: impl Fn(Id, u64) -> Id) -> Id {
    let bits = u64::from(32 / m.width(value));
    let fields = (0..m.width(value)).map(|lane| m.shl(field(m.lane(value, lane), bits), bits * u64::from(lane)));
    m.reduce(Op::BitwiseOr, fields)
}

/// `lane` gets each field at the top of a word, and its number of bits.
fn unpack(m: &Math<'_, '_>, word: Id, ty: Id, lane: impl Fn(Id, u64) -> Id) -> Id {
    let count = u64::from(m.b().lane_count(ty));
    let (word, bits) = (m.unsigned(word), 32 / count);
    m.vector((1..=count).map(|end| lane(m.shl(word, 32 - end * bits), bits)))
}

fn to_fixed_point(m: &Math<'_, '_>, value: Id, lowest: f64, bits: u64) -> Id {
    let scaled = m.fmul(m.fmin(m.fmax(value, lowest), 1.0), f64::from((1_u32 << bits) - 1));
    m.convert(Op::ConvertFToS, Scalar::U32, m.call(Op::RoundEven, &[scaled]))
}

fn from_fixed_point(m: &Math<'_, '_>, number: Id, bits: u64) -> Id {
    m.fmul(m.convert(Op::ConvertSToF, Scalar::F32, number), 1.0 / f64::from((1_u32 << bits) - 1))
}

/// The bits below the exponent of a 32- or 64-bit float, and the bias of that exponent.
fn format_of(m: &Math<'_, '_>, value: Id) -> (u64, u64) {
    if m.scalar(value).bits == 64 { (52, 1023) } else { (23, 127) }
}

/// Two factors reach every power of two that takes one normal float to another.
fn scale(m: &Math<'_, '_>, value: Id, exponent: Id) -> Id {
    let (digits, bias) = format_of(m, value);
    let exponent = m.smin(m.smax(exponent, (2 * (bias - 1)).wrapping_neg()), 2 * bias);
    let power = |exponent: Id| {
        let biased = m.resize(Op::UConvert, m.scalar(value).bits.into(), m.add(exponent, bias));
        m.cast(m.ty(value), m.shl(biased, digits))
    };
    let half = m.sar(exponent, 1);
    let partly = m.fmul(value, power(half));
    // A compiler that joined the factors would overflow.
    m.b().decorate(partly, Decoration::NoContraction, &[]);
    m.fmul(partly, power(m.sub(exponent, half)))
}

/// A fraction from 0.5 up to 1, and a 32-bit exponent. Hardware that flushes a subnormal number gives zero for it.
fn split_exponent(m: &Math<'_, '_>, value: Id) -> (Id, Id) {
    let (digits, bias) = format_of(m, value);
    let field_mask = 2 * bias + 1;
    let field = |float: Id| m.and(m.resize(Op::UConvert, 32, m.shr(m.unsigned(float), digits)), field_mask);
    let is_tiny = m.equal(field(value), 0);
    let normal = m.select(is_tiny, m.fmul(value, 2.0_f64.powi(digits as i32)), value);
    let biased = field(normal);
    let exponent = m.sub(biased, m.select(is_tiny, m.like(biased, bias - 1 + digits), bias - 1));
    let fraction = m.or(m.and(m.unsigned(normal), !(field_mask << digits)), (bias - 1) << digits);
    let is_zero = m.equal(biased, 0);
    (m.select(is_zero, normal, m.cast(m.ty(value), fraction)), m.select(is_zero, m.like(exponent, 0), exponent))
}

/// Turns `Modf` and `Frexp`, which write their second result through a pointer, into their struct forms and a store.
pub(in crate::backend) fn return_second_results(module: &mut Module) -> Progress {
    module.rewrite_ops(
        Keeps::CONTROL_FLOW,
        |op| matches!(op, Op::Modf | Op::Frexp),
        |b, inst| {
            let op = match b.op(inst) {
                Op::Modf => Op::ModfStruct,
                Op::Frexp => Op::FrexpStruct,
                _ => return None,
            };
            let [value, pointer] = b.operands(inst);
            let members = [b.ty(inst), b.pointee(pointer)?];
            let pair = b.intern(Op::TypeStruct, Id::NONE, &members, &[]);
            let both = b.emit(op, pair, &[value], &[]);
            let second = b.extract(both, 1);
            b.store(pointer, second);
            Some(b.extract(both, 0))
        },
    )
}
