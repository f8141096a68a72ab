//! Powers, logarithms and the functions of angles, from `Exp2`, `Log2`, `Sin`, `Cos` and polynomials.

use std::f64::consts::{FRAC_PI_2, LN_2, LOG2_E, PI};

use super::floats::copy_sign;
use crate::ir::{Id, Math, Op};

/// `atan(t) / t` from 0 to 1 as a polynomial in `t²`, highest power first. It is off by at most 2e-8 (Abramowitz and
/// Stegun, 4.4.49).
const ARCTANGENT: [f64; 9] = [
    0.002_866_225_7,
    -0.016_165_736_7,
    0.042_909_613_8,
    -0.075_289_640_0,
    0.106_562_639_3,
    -0.142_088_994_4,
    0.199_935_508_5,
    -0.333_331_452_8,
    1.0,
];

pub(super) fn lower(m: &Math<'_, '_>, op: Op, args: &[Id]) -> Option<Id> {
    let exp = |x: Id| m.call(Op::Exp, &[x]);
    let log = |x: Id| m.call(Op::Log, &[x]);
    let one_minus = |x: Id| m.fsub(m.like(x, 1.0), x);
    // Unlike `1 - x * x`, the product keeps its digits near 1.
    let cosine_of = |sine: Id| m.call(Op::Sqrt, &[m.fmul(one_minus(sine), m.fadd(sine, 1.0))]);
    Some(match (op, args) {
        (Op::Exp, &[x]) => m.call(Op::Exp2, &[m.fmul(x, LOG2_E)]),
        (Op::Log, &[x]) => m.fmul(m.call(Op::Log2, &[x]), LN_2),
        (Op::Pow, &[x, y]) => m.call(Op::Exp2, &[m.fmul(y, m.call(Op::Log2, &[x]))]),
        (Op::Tan, &[x]) => m.fdiv(m.call(Op::Sin, &[x]), m.call(Op::Cos, &[x])),
        (Op::Sinh, &[x]) => m.fmul(m.fsub(exp(x), exp(m.fneg(x))), 0.5),
        (Op::Cosh, &[x]) => m.fmul(m.fadd(exp(x), exp(m.fneg(x))), 0.5),
        (Op::Tanh, &[x]) => {
            // Past 10 the result is 1, and the powers would overflow long before the largest float.
            let x = m.fmin(m.fmax(x, -10.0), 10.0);
            let (rising, falling) = (exp(x), exp(m.fneg(x)));
            m.fdiv(m.fsub(rising, falling), m.fadd(rising, falling))
        }
        (Op::Asinh, &[x]) => {
            let root = m.call(Op::Sqrt, &[m.fadd(m.fmul(x, x), 1.0)]);
            copy_sign(m, m.fabs(log(m.fadd(m.fabs(x), root))), x)
        }
        (Op::Acosh, &[x]) => log(m.fadd(x, m.call(Op::Sqrt, &[m.fmul(m.fsub(x, 1.0), m.fadd(x, 1.0))]))),
        (Op::Atanh, &[x]) => m.fmul(log(m.fdiv(m.fadd(x, 1.0), one_minus(x))), 0.5),
        (Op::Atan, &[x]) => copy_sign(m, first_quadrant(m, m.fabs(x), m.like(x, 1.0)), x),
        (Op::Asin, &[x]) => copy_sign(m, first_quadrant(m, m.fabs(x), cosine_of(x)), x),
        (Op::Acos, &[x]) => {
            let angle = first_quadrant(m, cosine_of(x), m.fabs(x));
            m.select(m.compare(Op::FOrdLessThan, x, 0.0), m.fsub(m.like(x, PI), angle), angle)
        }
        (Op::Atan2, &[y, x]) => arctangent(m, y, x),
        _ => return None,
    })
}

fn arctangent(m: &Math<'_, '_>, y: Id, x: Id) -> Id {
    let (rise, run) = (m.fabs(y), m.fabs(x));
    // The reciprocal of a huge number is too small for a float.
    let scale = m.select(m.compare(Op::FOrdLessThan, m.fmax(rise, run), 1e30), m.like(x, 1.0), 0.0625);
    let angle = first_quadrant(m, m.fmul(rise, scale), m.fmul(run, scale));
    // Two zeros or two infinities have no quotient.
    let diagonal = m.select(m.compare(Op::FOrdEqual, run, 0.0), m.like(x, 0.0), PI / 4.0);
    let angle = m.select(m.compare(Op::FOrdEqual, rise, run), diagonal, angle);
    let points_left = m.compare(Op::FOrdLessThan, copy_sign(m, m.like(x, 1.0), x), 0.0);
    copy_sign(m, m.select(points_left, m.fsub(m.like(x, PI), angle), angle), y)
}

/// The angle of a point whose coordinates are not negative.
fn first_quadrant(m: &Math<'_, '_>, rise: Id, run: Id) -> Id {
    let is_steep = m.compare(Op::FOrdLessThan, run, rise);
    let slope = m.fdiv(m.select(is_steep, run, rise), m.select(is_steep, rise, run));
    let square = m.fmul(slope, slope);
    let factor =
        ARCTANGENT[1..].iter().fold(m.like(slope, ARCTANGENT[0]), |sum, &next| m.fadd(m.fmul(sum, square), next));
    let angle = m.fmul(factor, slope);
    m.select(is_steep, m.fsub(m.like(angle, FRAC_PI_2), angle), angle)
}
