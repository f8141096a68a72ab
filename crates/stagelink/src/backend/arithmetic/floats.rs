//! The functions of floats that have a definition in simpler ones, at any width.

use smallvec::SmallVec;

use crate::backend::math::replacing;
use crate::backend::operations::Operations;
use crate::ir::{Builder, Flags, Id, Ids, Math, Op};
use crate::semantics::float::FloatRules;

pub(super) fn lower(m: &Math<'_, '_>, op: Op, ty: Id, args: &[Id]) -> Option<Id> {
    let less = |left: Id, right: Id| m.compare(Op::FOrdLessThan, left, right);
    let at_least = |left: Id, right: Id| m.compare(Op::FOrdGreaterThanEqual, left, right);
    let width = |x: Id, along_x: Op, along_y: Op| m.fadd(m.fabs(m.call(along_x, &[x])), m.fabs(m.call(along_y, &[x])));
    Some(match (op, args) {
        (Op::FDiv, &[x, y]) => m.fmul(x, m.call(Op::Reciprocal, &[y])),
        (Op::FMod, &[x, y]) => remainder(m, Op::Floor, x, y),
        (Op::FRem, &[x, y]) => remainder(m, Op::Trunc, x, y),
        (Op::Fma, &[x, y, z]) => m.fadd(m.fmul(x, y), z),
        (Op::FMix, &[x, y, t]) => m.fadd(m.fmul(x, m.fsub(m.like(t, 1.0), t)), m.fmul(y, t)),
        (Op::Step, &[edge, x]) => m.select(less(x, edge), m.like(x, 0.0), 1.0),
        (Op::SmoothStep, &[from, to, x]) => {
            let t = m.call(Op::Saturate, &[m.fdiv(m.fsub(x, from), m.fsub(to, from))]);
            m.fmul(m.fmul(t, t), m.fsub(m.like(t, 3.0), m.fmul(t, 2.0)))
        }
        (Op::FSign, &[x]) => {
            let zero = m.like(x, 0.0);
            m.select(less(zero, x), m.like(x, 1.0), m.select(less(x, zero), m.like(x, -1.0), x))
        }
        (Op::Saturate, &[x]) => m.fmin(m.fmax(x, 0.0), 1.0),
        (Op::FClamp, &[x, low, high]) => m.fmin(m.fmax(x, low), high),
        (Op::NClamp, &[x, low, high]) => m.binary(Op::NMin, m.binary(Op::NMax, x, low), high),
        (Op::NMin, &[x, y]) => m.select(m.either(less(y, x), is_nan(m, x)), y, x),
        (Op::NMax, &[x, y]) => m.select(m.either(less(x, y), is_nan(m, x)), y, x),
        (Op::Round, &[x]) => m.call(Op::RoundEven, &[x]),
        (Op::Ceil, &[x]) => m.fneg(m.call(Op::Floor, &[m.fneg(x)])),
        (Op::Fract, &[x]) => m.fsub(x, m.call(Op::Floor, &[x])),
        (Op::ModfStruct, &[x]) => {
            let whole = m.call(Op::Trunc, &[x]);
            let fraction = m.select(m.compare(Op::FOrdEqual, x, whole), m.like(x, 0.0), m.fsub(x, whole));
            m.construct(ty, [copy_sign(m, fraction, x), whole])
        }
        (Op::Radians, &[x]) => m.fmul(x, 1.0_f64.to_radians()),
        (Op::Degrees, &[x]) => m.fmul(x, 1.0_f64.to_degrees()),
        (Op::Fwidth, &[x]) => width(x, Op::DPdx, Op::DPdy),
        (Op::FwidthFine, &[x]) => width(x, Op::DPdxFine, Op::DPdyFine),
        (Op::FwidthCoarse, &[x]) => width(x, Op::DPdxCoarse, Op::DPdyCoarse),
        (Op::IsNan, &[x]) => is_nan(m, x),
        (Op::IsInf, &[x]) => m.compare(Op::FOrdEqual, m.fabs(x), f64::INFINITY),
        (Op::FOrdGreaterThan, &[x, y]) => less(y, x),
        (Op::FOrdLessThanEqual, &[x, y]) => at_least(y, x),
        (Op::FOrdNotEqual, &[x, y]) => m.either(less(x, y), less(y, x)),
        (Op::FUnordEqual, &[x, y]) => m.not(m.either(less(x, y), less(y, x))),
        (Op::FUnordLessThan, &[x, y]) => m.not(at_least(x, y)),
        (Op::FUnordGreaterThan, &[x, y]) => m.not(at_least(y, x)),
        (Op::FUnordLessThanEqual, &[x, y]) => m.not(less(y, x)),
        (Op::FUnordGreaterThanEqual, &[x, y]) => m.not(less(x, y)),
        _ => return None,
    })
}

/// The cheaper forms that constant operands or fast math allow.
///
/// A position never takes one that rounds in another way: in a second shader its operand may not be constant.
pub(super) fn shortcut(b: &mut Builder<'_>, inst: Id, operations: &Operations, rules: &mut FloatRules) -> Option<Id> {
    let scalar = b.scalar(b.ty(inst)).filter(|scalar| scalar.is_float())?;
    let numbers = |b: &Builder<'_>, value: Id| -> Option<SmallVec<[f64; 4]>> {
        (0..b.width(value)).map(|lane| Some(scalar.float_value(b.constant_lane(value, lane)?))).collect()
    };
    let is_all = |b: &Builder<'_>, value: Id, number: f64| {
        (0..b.width(value)).all(|lane| b.constant_lane(value, lane) == Some(scalar.float_bits(number)))
    };
    match (b.op(inst), &b.arg_list(inst)[..]) {
        (Op::FDiv, &[x, y]) => {
            let divisors = numbers(b, y)?;
            let is_tame = |divisor: &f64| (f64::from(f32::MIN_POSITIVE)..1e37).contains(&divisor.abs());
            let is_exact = divisors.iter().all(|&divisor| libm::frexp(divisor).0.abs() == 0.5);
            if !divisors.iter().all(is_tame) || !(is_exact || rules.may_contract(b, inst)) {
                return None;
            }
            let lane_type = b.scalar_type(scalar);
            let factors: Ids =
                divisors.iter().map(|divisor| b.constant(lane_type, scalar.float_bits(1.0 / divisor))).collect();
            let m = replacing(b, inst);
            Some(m.fmul(x, m.vector(factors)))
        }
        // Shaders square negative numbers this way, although that is undefined.
        (Op::Pow, &[x, y]) if is_all(b, y, 2.0) && rules.may_contract(b, inst) => Some(replacing(b, inst).fmul(x, x)),
        (Op::FClamp, &[x, low, high]) if is_all(b, low, 0.0) && is_all(b, high, 1.0) => {
            Some(replacing(b, inst).call(Op::Saturate, &[x]))
        }
        (Op::FMix, &[x, y, t]) if operations.has(Op::Fma, scalar.bits.into()) && rules.may_change(b, inst) => {
            let m = replacing(b, inst);
            Some(m.call(Op::Fma, &[t, m.fsub(y, x), x]))
        }
        _ => None,
    }
}

/// A quotient by way of a reciprocal may fall just short of a whole number, which would leave all of `y` over.
fn remainder(m: &Math<'_, '_>, rounding: Op, x: Id, y: Id) -> Id {
    let quotient = m.call(rounding, &[m.fdiv(x, y)]);
    let rest = m.fsub(x, m.fmul(y, quotient));
    let is_whole = match rounding {
        // A tiny `x` of the other sign rightly leaves what rounds to `y`.
        Op::Floor => m.both(m.compare(Op::FOrdEqual, rest, y), m.compare(Op::FUnordNotEqual, quotient, -1.0)),
        _ => m.compare(Op::FOrdEqual, m.fabs(rest), m.fabs(y)),
    };
    m.select(is_whole, m.like(rest, 0.0), rest)
}

fn is_nan(m: &Math<'_, '_>, x: Id) -> Id {
    let differs = m.compare(Op::FUnordNotEqual, x, x);
    m.b().add_flags(differs, Flags::NO_CONTRACTION);
    differs
}

/// A float that is not negative, with the sign of `sign`. It needs every bit, whatever the precision around it.
pub(super) fn copy_sign(m: &Math<'_, '_>, magnitude: Id, sign: Id) -> Id {
    let sign_bit = 1_u64 << (m.scalar(sign).bits - 1);
    let flags = std::mem::take(&mut m.b().new_flags);
    let signed = m.cast(m.ty(sign), m.or(m.unsigned(magnitude), m.and(m.unsigned(sign), sign_bit)));
    m.b().new_flags = flags;
    signed
}
