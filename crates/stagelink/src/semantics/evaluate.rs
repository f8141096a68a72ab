//! What an operation makes of constant scalars, and whether every device makes the same of them.
//!
//! Where SPIR-V leaves the result undefined, it has none here.

use crate::ir::{Op, Scalar};

/// Whether GPUs only approximate an operation on floats, or compute it in several steps of their own choice.
pub(crate) fn is_approximate(op: Op) -> bool {
    use Op as O;
    matches!(op, O::Sin | O::Cos | O::Tan | O::Asin | O::Acos | O::Atan | O::Atan2 | O::Sinh | O::Cosh | O::Tanh)
        || matches!(op, O::Pow | O::Exp | O::Log | O::Exp2 | O::Log2 | O::Sqrt | O::InverseSqrt | O::FMod | O::FRem)
        || matches!(op, O::Radians | O::Degrees | O::FMix | O::SmoothStep | O::Fma | O::Asinh | O::Acosh | O::Atanh)
}

/// One lane of a lanewise operation. `operand` is the type of its first operand, and absent operands are 0.
pub(crate) fn evaluate(op: Op, result: Scalar, operand: Scalar, bits: [u64; 4]) -> Option<u64> {
    let value = match op {
        Op::Select => bits[if bits[0] != 0 { 1 } else { 2 }],
        Op::CopyObject | Op::Bitcast => bits[0],
        _ if operand.is_float() => on_floats(op, result, operand, bits)?,
        _ => on_integers(op, result, operand, bits)?,
    };
    Some(value & result.mask())
}

/// Whether every conforming device gives the `value` that `evaluate` gave.
///
/// Vulkan lets a device choose how it rounds, fuse a product into a sum, and divide by way of a reciprocal. So a float
/// is certain only if nothing had to be rounded.
pub(crate) fn is_certain(op: Op, result: Scalar, operand: Scalar, bits: [u64; 4], value: u64) -> bool {
    if !result.is_float() || matches!(op, Op::Select | Op::CopyObject | Op::Bitcast) {
        return true;
    }
    let value = result.float_value(value);
    let [x, y, ..] = bits.map(|bits| if operand.is_float() { operand.float_value(bits) } else { 0.0 });
    let is_sum = |x: f64, y: f64| value - x == y && value - y == x;
    // A product that underflows leaves no remainder either.
    let is_product = |x: f64, y: f64, product: f64| {
        libm::fma(x, y, -product) == 0.0 && (product.abs() > 1e-290 || x == 0.0 || y == 0.0)
    };
    match op {
        Op::ConvertUToF => value == bits[0] as f64,
        Op::ConvertSToF => value == operand.sign_extend(bits[0]) as f64,
        Op::FConvert => value == x,
        Op::FAdd => is_sum(x, y),
        Op::FSub => is_sum(x, -y),
        Op::Fract => is_sum(x, -libm::floor(x)),
        Op::FMul | Op::VectorTimesScalar => is_product(x, y, value),
        Op::FDiv => x == 0.0 || libm::frexp(y).0.abs() == 0.5 && is_product(value, y, x),
        _ => !is_approximate(op),
    }
}

/// A float in a narrower type, rounded toward zero.
pub(crate) fn convert_toward_zero(result: Scalar, operand: Scalar, bits: u64) -> Option<u64> {
    let value = float_operand(operand, bits)?;
    let nearest = result.float_bits(value);
    // Below the sign, the bits of a float count its magnitude.
    let truncated = nearest - u64::from(result.float_value(nearest).abs() > value.abs());
    float_operand(result, truncated).map(|_| truncated)
}

fn on_integers(op: Op, result: Scalar, operand: Scalar, bits: [u64; 4]) -> Option<u64> {
    let [a, b, c, d] = bits;
    let [x, y, z, _] = bits.map(|bits| operand.sign_extend(bits));
    let width: u64 = operand.bits.into();
    let shift = || (b < width).then_some(b);
    let divisor = || (y != 0 && (y != -1 || a != 1 << (width - 1))).then_some(y);
    let field = |offset: u64, count: u64| {
        (count > 0 && offset.checked_add(count)? <= width).then(|| u64::MAX >> (64 - count) << offset)
    };
    let top_bit = |value: u64| value.checked_ilog2().map_or(u64::MAX, u64::from);
    let to_float = |value: i128| (value.abs() < 1 << 53).then(|| float_result(result, value as f64))?;
    Some(match op {
        Op::IAdd => a.wrapping_add(b),
        Op::ISub => a.wrapping_sub(b),
        Op::IMul => a.wrapping_mul(b),
        Op::SNegate => a.wrapping_neg(),
        Op::UDiv => a.checked_div(b)?,
        Op::UMod => a.checked_rem(b)?,
        Op::SDiv => (x / divisor()?) as u64,
        // Vulkan defines these only for operands that are not negative.
        Op::SRem | Op::SMod if x >= 0 && y > 0 => (x % y) as u64,
        Op::ShiftLeftLogical => a << shift()?,
        Op::ShiftRightLogical => a >> shift()?,
        Op::ShiftRightArithmetic => (x >> shift()?) as u64,
        Op::BitwiseAnd | Op::LogicalAnd => a & b,
        Op::BitwiseOr | Op::LogicalOr => a | b,
        Op::BitwiseXor => a ^ b,
        Op::Not | Op::LogicalNot => !a,
        Op::BitCount => a.count_ones().into(),
        Op::BitReverse => a.reverse_bits() >> (64 - width),
        Op::BitFieldUExtract => (a & field(b, c)?) >> b,
        Op::BitFieldSExtract => (((a & field(b, c)?) << (64 - b - c)) as i64 >> (64 - c)) as u64,
        Op::BitFieldInsert => a & !field(c, d)? | (b << c) & field(c, d)?,
        Op::FindILsb => top_bit(a & a.wrapping_neg()),
        Op::FindUMsb => top_bit(a),
        Op::FindSMsb => top_bit(x.max(!x) as u64),
        Op::IEqual | Op::LogicalEqual => (a == b).into(),
        Op::INotEqual | Op::LogicalNotEqual => (a != b).into(),
        Op::ULessThan => (a < b).into(),
        Op::ULessThanEqual => (a <= b).into(),
        Op::UGreaterThan => (a > b).into(),
        Op::UGreaterThanEqual => (a >= b).into(),
        Op::SLessThan => (x < y).into(),
        Op::SLessThanEqual => (x <= y).into(),
        Op::SGreaterThan => (x > y).into(),
        Op::SGreaterThanEqual => (x >= y).into(),
        Op::UMin => a.min(b),
        Op::UMax => a.max(b),
        Op::UClamp if b <= c => a.clamp(b, c),
        Op::SMin => x.min(y) as u64,
        Op::SMax => x.max(y) as u64,
        Op::SClamp if y <= z => x.clamp(y, z) as u64,
        Op::SAbs => x.unsigned_abs(),
        Op::SSign => x.signum() as u64,
        Op::UConvert => a,
        Op::SConvert => x as u64,
        Op::ConvertUToF => to_float(a.into())?,
        Op::ConvertSToF => to_float(x.into())?,
        _ => return None,
    })
}

/// The number that a float stands for, unless GPUs differ on it: they may flush a subnormal one.
pub(crate) fn float_operand(scalar: Scalar, bits: u64) -> Option<f64> {
    let smallest = match scalar.bits {
        16 => half::f16::MIN_POSITIVE.to_f64(),
        32 => f32::MIN_POSITIVE.into(),
        _ => f64::MIN_POSITIVE,
    };
    Some(scalar.float_value(bits)).filter(|value| *value == 0.0 || value.is_finite() && value.abs() >= smallest)
}

pub(crate) fn float_result(scalar: Scalar, value: f64) -> Option<u64> {
    Some(scalar.float_bits(value)).filter(|&bits| float_operand(scalar, bits).is_some())
}

fn on_floats(op: Op, result: Scalar, operand: Scalar, bits: [u64; 4]) -> Option<u64> {
    let number = |index: usize| float_operand(operand, bits[index]);
    let (x, y, z) = (number(0)?, number(1)?, number(2)?);
    let order = x.partial_cmp(&y)?;
    let limit = libm::ldexp(1.0, result.bits.into());
    Some(match op {
        Op::FOrdEqual | Op::FUnordEqual => order.is_eq().into(),
        Op::FOrdNotEqual | Op::FUnordNotEqual => order.is_ne().into(),
        Op::FOrdLessThan | Op::FUnordLessThan => order.is_lt().into(),
        Op::FOrdLessThanEqual | Op::FUnordLessThanEqual => order.is_le().into(),
        Op::FOrdGreaterThan | Op::FUnordGreaterThan => order.is_gt().into(),
        Op::FOrdGreaterThanEqual | Op::FUnordGreaterThanEqual => order.is_ge().into(),
        Op::IsNan | Op::IsInf => 0,
        Op::ConvertFToU if x > -1.0 && x < limit => x as u64,
        Op::ConvertFToS if x >= -limit / 2.0 && x < limit / 2.0 => x as i64 as u64,
        // Each step rounds, as on a GPU: the difference magnifies the product's error, and shaders hash the result.
        Op::FMod | Op::FRem => {
            let whole: fn(f64) -> f64 = if op == Op::FMod { libm::floor } else { libm::trunc };
            let round = |value: f64| result.float_value(result.float_bits(value));
            float_result(result, x - round(y * whole(round(x / y))))?
        }
        _ if result.is_float() => float_result(result, float_function(op, x, y, z)?)?,
        _ => return None,
    })
}

fn float_function(op: Op, x: f64, y: f64, z: f64) -> Option<f64> {
    // As on devices, minus zero is the lesser zero, so that a saturated value never has a sign.
    let is_less = |left: f64, right: f64| left < right || left == right && left.total_cmp(&right).is_lt();
    let least = |left: f64, right: f64| if is_less(right, left) { right } else { left };
    let most = |left: f64, right: f64| if is_less(left, right) { right } else { left };
    Some(match op {
        Op::FConvert => x,
        Op::FNegate => -x,
        Op::FAdd => x + y,
        Op::FSub => x - y,
        Op::FMul | Op::VectorTimesScalar => x * y,
        Op::FDiv => x / y,
        Op::Fma => libm::fma(x, y, z),
        Op::FAbs => x.abs(),
        Op::FSign if x == 0.0 => x,
        Op::FSign => x.signum(),
        Op::Floor => libm::floor(x),
        Op::Ceil => libm::ceil(x),
        Op::Trunc => libm::trunc(x),
        Op::Fract => x - libm::floor(x),
        Op::RoundEven => libm::rint(x),
        // The GPU chooses which way a half goes.
        Op::Round if x - libm::floor(x) != 0.5 => libm::rint(x),
        Op::FMin | Op::NMin => least(x, y),
        Op::FMax | Op::NMax => most(x, y),
        Op::FClamp | Op::NClamp if y <= z => least(most(x, y), z),
        Op::FMix => x * (1.0 - z) + y * z,
        Op::Step => f64::from(u8::from(y >= x)),
        Op::SmoothStep if x < y => {
            let t = ((z - x) / (y - x)).clamp(0.0, 1.0);
            t * t * (3.0 - 2.0 * t)
        }
        Op::Radians => x.to_radians(),
        Op::Degrees => x.to_degrees(),
        Op::Sqrt => libm::sqrt(x),
        Op::InverseSqrt => 1.0 / libm::sqrt(x),
        Op::Sin => libm::sin(x),
        Op::Cos => libm::cos(x),
        Op::Tan => libm::tan(x),
        Op::Asin => libm::asin(x),
        Op::Acos => libm::acos(x),
        Op::Atan => libm::atan(x),
        Op::Atan2 if x != 0.0 || y != 0.0 => libm::atan2(x, y),
        Op::Sinh => libm::sinh(x),
        Op::Cosh => libm::cosh(x),
        Op::Tanh => libm::tanh(x),
        Op::Asinh => libm::asinh(x),
        Op::Acosh => libm::acosh(x),
        Op::Atanh => libm::atanh(x),
        Op::Pow if x > 0.0 || x == 0.0 && y > 0.0 => libm::pow(x, y),
        Op::Exp => libm::exp(x),
        Op::Exp2 => libm::exp2(x),
        Op::Log => libm::log(x),
        Op::Log2 => libm::log2(x),
        _ => return None,
    })
}
