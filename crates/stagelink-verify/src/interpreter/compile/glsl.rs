//! The GLSL.std.450 instructions, each as the formula that its specification gives.

use ::spirv::GlslStd450Op as Glsl;

use super::Compiler;
use super::arithmetic::integer_function;
use crate::interpreter::code::Accuracy::{self, Exact, Rounded};
use crate::interpreter::code::order::LESS;
use crate::interpreter::code::{IntegerFunction, Lanes, SamplePoint, Step};
use crate::interpreter::number::{Class, Format};
use crate::spirv::{Inst, Op};

/// Of a number and a NaN, the number. The order of the operands never matters, not even for zeros.
pub fn minimum(a: f64, b: f64) -> f64 {
    if a == b && a.is_sign_negative() {
        a
    } else if a == b {
        b
    } else {
        a.min(b)
    }
}

pub fn maximum(a: f64, b: f64) -> f64 {
    -minimum(-a, -b)
}

/// The exponent for which the significand lies from a half to 1.
fn exponent(value: f64) -> f64 {
    let lift = if value.abs() < f64::MIN_POSITIVE { 64 } else { 0 };
    let biased = (value * 2_f64.powi(lift)).to_bits() >> 52 & 0x7ff;
    if value == 0.0 { 0.0 } else { f64::from(biased as i32 - 1022 - lift) }
}

fn scale(value: f64, exponent: f64) -> f64 {
    // In halves, since the whole power may not fit a double.
    let half = (exponent / 2.0).floor().clamp(-1000.0, 1000.0);
    value * half.exp2() * (exponent - half).clamp(-1000.0, 1000.0).exp2()
}

type Unary = fn(f64) -> f64;
type Binary = fn(f64, f64) -> f64;

fn unary_function(op: Glsl) -> Option<(Accuracy, Unary)> {
    Some(match op {
        Glsl::Round | Glsl::RoundEven => (Exact, f64::round_ties_even),
        Glsl::Trunc => (Exact, f64::trunc),
        Glsl::Floor => (Exact, f64::floor),
        Glsl::Ceil => (Exact, f64::ceil),
        Glsl::FAbs => (Exact, f64::abs),
        Glsl::FSign => (Exact, |a| if a == 0.0 { a } else { a.signum() }),
        Glsl::Fract => (Rounded, |a| a - a.floor()),
        Glsl::Radians => (Rounded, f64::to_radians),
        Glsl::Degrees => (Rounded, f64::to_degrees),
        Glsl::Sin => (Rounded, f64::sin),
        Glsl::Cos => (Rounded, f64::cos),
        Glsl::Tan => (Rounded, f64::tan),
        Glsl::Asin => (Rounded, f64::asin),
        Glsl::Acos => (Rounded, f64::acos),
        Glsl::Atan => (Rounded, f64::atan),
        Glsl::Sinh => (Rounded, f64::sinh),
        Glsl::Cosh => (Rounded, f64::cosh),
        Glsl::Tanh => (Rounded, f64::tanh),
        Glsl::Asinh => (Rounded, f64::asinh),
        Glsl::Acosh => (Rounded, f64::acosh),
        Glsl::Atanh => (Rounded, f64::atanh),
        Glsl::Exp => (Rounded, f64::exp),
        Glsl::Log => (Rounded, f64::ln),
        Glsl::Exp2 => (Rounded, f64::exp2),
        Glsl::Log2 => (Rounded, f64::log2),
        Glsl::Sqrt => (Rounded, f64::sqrt),
        Glsl::InverseSqrt => (Rounded, |a| a.sqrt().recip()),
        _ => return None,
    })
}

fn binary_function(op: Glsl) -> Option<(Accuracy, Binary)> {
    Some(match op {
        Glsl::FMin | Glsl::NMin => (Exact, minimum),
        Glsl::FMax | Glsl::NMax => (Exact, maximum),
        Glsl::Step => (Exact, |edge, a| if a < edge { 0.0 } else { 1.0 }),
        Glsl::Atan2 => (Rounded, |y, x| if x == 0.0 && y == 0.0 { f64::NAN } else { y.atan2(x) }),
        Glsl::Pow => (Rounded, |a, b| if a < 0.0 || (a == 0.0 && b <= 0.0) { f64::NAN } else { a.powf(b) }),
        _ => return None,
    })
}

fn bit_function(op: Glsl) -> Option<IntegerFunction> {
    fn highest_bit(bits: u64) -> Option<u64> {
        Some(bits.checked_ilog2().map_or(u64::MAX, u64::from))
    }
    Some(match op {
        Glsl::SAbs => |[a, ..]| Some(a.signed().unsigned_abs()),
        Glsl::SSign => |[a, ..]| Some(a.signed().signum() as u64),
        Glsl::UMin => integer_function(Op::AtomicUMin)?,
        Glsl::UMax => integer_function(Op::AtomicUMax)?,
        Glsl::SMin => integer_function(Op::AtomicSMin)?,
        Glsl::SMax => integer_function(Op::AtomicSMax)?,
        Glsl::UClamp => |[a, low, high, _]| (low.bits <= high.bits).then(|| a.bits.clamp(low.bits, high.bits)),
        Glsl::SClamp => |[a, low, high, _]| {
            (low.signed() <= high.signed()).then(|| a.signed().clamp(low.signed(), high.signed()) as u64)
        },
        Glsl::FindILsb => |[a, ..]| highest_bit(a.bits & a.bits.wrapping_neg()),
        Glsl::FindUMsb => |[a, ..]| highest_bit(a.bits),
        Glsl::FindSMsb => |[a, ..]| highest_bit((a.signed() ^ a.signed() >> 63) as u64),
        _ => return None,
    })
}

/// The integers that a vector of floats is packed as, and whether `op` packs or unpacks them.
fn normalized_format(op: Glsl) -> Option<(Format, bool)> {
    let (class, width) = match op {
        Glsl::PackSnorm4x8 | Glsl::UnpackSnorm4x8 => (Class::Signed, 8),
        Glsl::PackUnorm4x8 | Glsl::UnpackUnorm4x8 => (Class::Unsigned, 8),
        Glsl::PackSnorm2x16 | Glsl::UnpackSnorm2x16 => (Class::Signed, 16),
        Glsl::PackUnorm2x16 | Glsl::UnpackUnorm2x16 => (Class::Unsigned, 16),
        _ => return None,
    };
    Some((Format::new(class, width), op < Glsl::UnpackSnorm2x16))
}

impl Compiler<'_> {
    pub(super) fn extended(&mut self, inst: &Inst) -> Option<Lanes> {
        let set = self.module.def(inst.arg(2)).string(1).0;
        let has_no_effect = set.starts_with(b"NonSemantic.") || set.ends_with(b"DebugInfo.100") || set == b"DebugInfo";
        match Glsl::from_u32(inst.arg(3)) {
            Some(op) if set == b"GLSL.std.450" => Some(self.glsl(op, inst)),
            _ if has_no_effect && set != b"NonSemantic.DebugPrintf" => None,
            _ => self.unmodelled(inst),
        }
    }

    fn glsl(&mut self, op: Glsl, inst: &Inst) -> Lanes {
        let result = self.ty(inst.arg(0));
        if let Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample | Glsl::InterpolateAtOffset = op {
            let point = match op {
                Glsl::InterpolateAtSample => SamplePoint::Sample(self.lanes(inst.arg(5))),
                Glsl::InterpolateAtOffset => SamplePoint::Offset(self.lanes(inst.arg(5))),
                _ => SamplePoint::Centroid,
            };
            let (to, pointer) = (self.allocate(result.format, result.size), self.lanes(inst.arg(4)).at);
            self.push(Step::Interpolate { to, pointer, point });
            let is_relaxed = self.value(inst.arg(4)).pointer.is_relaxed;
            return self.narrowed(to, inst.arg(0), is_relaxed);
        }
        let operands: Vec<Lanes> = (4..inst.args.len().min(7)).map(|index| self.operand(inst, index)).collect();
        let [a, b, c] = [0, 1, 2].map(|index| operands.get(index).copied().unwrap_or(Lanes::UNDEFINED));
        if let Some((accuracy, function)) = unary_function(op) {
            return self.unary(a, accuracy, function);
        }
        if let Some((accuracy, function)) = binary_function(op) {
            return self.binary(a, b, accuracy, function);
        }
        if let Some(function) = bit_function(op) {
            return self.integer(result.format, &operands, function);
        }
        match normalized_format(op) {
            Some((format, true)) => return self.pack(a, format),
            Some((format, false)) => return self.unpack(a, format, result.format),
            None => {}
        }
        match op {
            Glsl::FClamp | Glsl::NClamp => self.clamp(a, b, c),
            Glsl::FMix => {
                let one = self.number(a, 1.0);
                let rest = self.subtract(one, c);
                let (first, second) = (self.multiply(a, rest), self.multiply(b, c));
                self.add(first, second)
            }
            Glsl::SmoothStep => self.smooth_step(a, b, c),
            Glsl::Fma => self.fma([a, b, c]),
            Glsl::Ldexp => self.binary(a, b.read_as(b.format.with_class(Class::Signed)), Exact, scale),
            Glsl::Modf | Glsl::ModfStruct => {
                let fraction = self.unary(a, Exact, |a| if a.is_infinite() { 0_f64.copysign(a) } else { a.fract() });
                let whole = self.unary(a, Exact, f64::trunc);
                self.two_results(inst, fraction, whole)
            }
            Glsl::Frexp | Glsl::FrexpStruct => {
                let significand = self.unary(a, Exact, |a| scale(a, -exponent(a)));
                let exponent = self.integer(Format::I32, &[a], |[a, ..]| {
                    a.float().is_finite().then(|| exponent(a.float()) as i64 as u64)
                });
                self.two_results(inst, significand, exponent)
            }
            Glsl::PackHalf2x16 => {
                let halves = self.convert(Format::F16, a, Rounded, |a| a);
                self.bitcast(halves, Format::U32)
            }
            Glsl::UnpackHalf2x16 => {
                let halves = self.bitcast(a, Format::F16);
                self.convert(result.format, halves, Exact, |a| a)
            }
            Glsl::PackDouble2x32 | Glsl::UnpackDouble2x32 => self.bitcast(a, result.format),
            Glsl::Length => self.length(a),
            Glsl::Distance => {
                let difference = self.subtract(a, b);
                self.length(difference)
            }
            Glsl::Normalize => {
                let length = self.length(a);
                self.divide(a, length)
            }
            Glsl::Cross => {
                let lane = |i: u32| [(i + 1) % 3, (i + 2) % 3];
                let lanes = [0, 1, 2].map(lane).map(|[i, j]| self.cross_difference(a, b, i, j));
                self.concatenate(&lanes)
            }
            Glsl::FaceForward => {
                let (cosine, zero, flipped) = (self.dot(c, b), self.number(a, 0.0), self.unary(a, Exact, |a| -a));
                let faces = self.compare(cosine, zero, LESS);
                self.select(faces, a, flipped)
            }
            Glsl::Reflect => {
                let (cosine, two) = (self.dot(b, a), self.number(a, 2.0));
                let twice = self.multiply(two, cosine);
                let along = self.multiply(b, twice);
                self.subtract(a, along)
            }
            Glsl::Refract => self.refract(a, b, c),
            Glsl::Determinant | Glsl::MatrixInverse if !matches!(a.count, 4 | 9 | 16) => {
                self.invalid("a matrix that must be square is not")
            }
            Glsl::Determinant => {
                let all: Vec<u32> = (0..a.count.isqrt()).collect();
                self.minor(a, &all, &all)
            }
            Glsl::MatrixInverse => self.inverse(a),
            _ => self.invalid(format!("{op:?} is reserved")),
        }
    }

    /// The second result goes through the pointer that follows the operand, or else into a struct with the first.
    fn two_results(&mut self, inst: &Inst, first: Lanes, second: Lanes) -> Lanes {
        let Some(&pointer) = inst.args.get(5) else { return self.concatenate(&[first, second]) };
        self.store(pointer, second, self.module.pointee(pointer));
        first
    }

    fn clamp(&mut self, a: Lanes, low: Lanes, high: Lanes) -> Lanes {
        let raised = self.binary(a, low, Exact, maximum);
        self.binary(raised, high, Exact, minimum)
    }

    fn smooth_step(&mut self, low: Lanes, high: Lanes, a: Lanes) -> Lanes {
        let [zero, one, two, three] = [0.0, 1.0, 2.0, 3.0].map(|value| self.number(a, value));
        let (distance, width) = (self.subtract(a, low), self.subtract(high, low));
        let share = self.divide(distance, width);
        let t = self.clamp(share, zero, one);
        let (square, twice) = (self.multiply(t, t), self.multiply(two, t));
        let rest = self.subtract(three, twice);
        self.multiply(square, rest)
    }

    fn length(&mut self, a: Lanes) -> Lanes {
        if a.count == 1 {
            return self.unary(a, Exact, f64::abs);
        }
        let square = self.dot(a, a);
        self.unary(square, Rounded, f64::sqrt)
    }

    fn cross_difference(&mut self, a: Lanes, b: Lanes, i: u32, j: u32) -> Lanes {
        let (first, second) = (self.multiply(a.lane(i), b.lane(j)), self.multiply(b.lane(i), a.lane(j)));
        self.subtract(first, second)
    }

    fn refract(&mut self, incident: Lanes, normal: Lanes, eta: Lanes) -> Lanes {
        let eta = self.convert(incident.format, eta, Exact, |a| a);
        let (zero, one, cosine) = (self.number(eta, 0.0), self.number(eta, 1.0), self.dot(normal, incident));
        let (eta_squared, cosine_squared) = (self.multiply(eta, eta), self.multiply(cosine, cosine));
        let sine_squared = self.subtract(one, cosine_squared);
        let bent = self.multiply(eta_squared, sine_squared);
        let k = self.subtract(one, bent);
        let (root, scaled_cosine) = (self.unary(k, Rounded, f64::sqrt), self.multiply(eta, cosine));
        let factor = self.add(scaled_cosine, root);
        let (along, across) = (self.multiply(incident, eta), self.multiply(normal, factor));
        let (refracted, is_reflected) = (self.subtract(along, across), self.compare(k, zero, LESS));
        self.select(is_reflected, zero, refracted)
    }

    /// The determinant of some columns and rows of a square matrix.
    fn minor(&mut self, matrix: Lanes, columns: &[u32], rows: &[u32]) -> Lanes {
        let element = |row: u32| matrix.lane(columns[0] * matrix.count.isqrt() + row);
        let mut sum = element(rows[0]);
        if rows.len() == 1 {
            return sum;
        }
        for (position, &row) in rows.iter().enumerate() {
            let rest = self.minor(matrix, &columns[1..], &[&rows[..position], &rows[position + 1..]].concat());
            let term = self.multiply(element(row), rest);
            sum = match position {
                0 => term,
                1 | 3 => self.subtract(sum, term),
                _ => self.add(sum, term),
            };
        }
        sum
    }

    fn inverse(&mut self, matrix: Lanes) -> Lanes {
        let size = matrix.count.isqrt();
        let without = |skipped: u32| (0..size).filter(|&index| index != skipped).collect::<Vec<u32>>();
        let mut cofactors = Vec::new();
        for (column, row) in (0..matrix.count).map(|at| (at / size, at % size)) {
            let minor = self.minor(matrix, &without(row), &without(column));
            cofactors.push(if (column + row) % 2 == 0 { minor } else { self.unary(minor, Exact, |a| -a) });
        }
        let (adjugate, determinant) =
            (self.concatenate(&cofactors), self.minor(matrix, &without(size), &without(size)));
        self.divide(adjugate, determinant)
    }

    /// The least float that a normalized format holds, 1, and the integer that stands for 1.
    fn normalized_range(&mut self, float: Lanes, format: Format) -> [Lanes; 3] {
        let is_signed = format.class == Class::Signed;
        let unit = (format.mask() >> u32::from(is_signed)) as f64;
        [if is_signed { -1.0 } else { 0.0 }, 1.0, unit].map(|value| self.number(float, value))
    }

    fn pack(&mut self, floats: Lanes, format: Format) -> Lanes {
        let [low, high, unit] = self.normalized_range(floats, format);
        let clamped = self.clamp(floats, low, high);
        let scaled = self.multiply(clamped, unit);
        let integers = self.convert(format, scaled, Exact, f64::round_ties_even);
        self.bitcast(integers, Format::U32)
    }

    fn unpack(&mut self, word: Lanes, format: Format, float: Format) -> Lanes {
        let integers = self.bitcast(word, format);
        let floats = self.convert(float, integers, Exact, |a| a);
        let [low, high, unit] = self.normalized_range(floats, format);
        let scaled = self.divide(floats, unit);
        self.clamp(scaled, low, high)
    }
}
