//! Bounds on the floats that a shader computes, up to their rounding. Nothing is known of what it loads.

use rustc_hash::FxHashMap;

use crate::ir::{Id, Lane, Module, Op};

/// How far operands are followed.
const DEPTH: u32 = 48;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Range {
    low: f64,
    high: f64,
}

impl Range {
    pub const ZERO: Range = Range::new(0.0, 0.0);
    const ANY: Range = Range::new(f64::NEG_INFINITY, f64::INFINITY);
    const UNIT: Range = Range::new(0.0, 1.0);
    const SIGNED_UNIT: Range = Range::new(-1.0, 1.0);

    const fn new(low: f64, high: f64) -> Range {
        Range { low, high }
    }

    /// The least range that holds these values.
    fn around<const N: usize>(values: [f64; N]) -> Range {
        let points = values.into_iter().map(|value| if value.is_nan() { Range::ANY } else { Range::new(value, value) });
        points.reduce(Range::join).unwrap_or(Range::ANY)
    }

    pub fn join(self, other: Range) -> Range {
        Range::new(self.low.min(other.low), self.high.max(other.high))
    }

    pub fn magnitude(self) -> f64 {
        self.low.abs().max(self.high.abs())
    }

    /// Under a function that only rises, or only falls, in each operand.
    fn combine(self, other: Range, f: impl Fn(f64, f64) -> f64) -> Range {
        Range::around([
            f(self.low, other.low),
            f(self.low, other.high),
            f(self.high, other.low),
            f(self.high, other.high),
        ])
    }

    fn map(self, f: impl Fn(f64) -> f64) -> Range {
        Range::around([f(self.low), f(self.high)])
    }

    fn plus(self, other: Range) -> Range {
        Range::around([self.low + other.low, self.high + other.high])
    }

    fn minus(self, other: Range) -> Range {
        self.plus(other.map(|x| -x))
    }

    fn times(self, other: Range) -> Range {
        self.combine(other, |x, y| x * y)
    }

    fn lies_in(self, other: Range) -> bool {
        other.join(self) == other
    }
}

pub(super) struct Ranges<'a> {
    module: &'a Module,
    known: FxHashMap<Lane, Range>,
}

impl<'a> Ranges<'a> {
    pub fn new(module: &'a Module) -> Ranges<'a> {
        Ranges { module, known: FxHashMap::default() }
    }

    pub fn of(&mut self, lane: Lane) -> Range {
        self.find(lane, DEPTH)
    }

    fn find(&mut self, lane: Lane, depth: u32) -> Range {
        let lane = self.module.source_of(lane);
        if let Some(&range) = self.known.get(&lane) {
            return range;
        }
        // A loop that comes back to the lane finds it unbounded.
        self.known.insert(lane, Range::ANY);
        let range = depth.checked_sub(1).and_then(|depth| self.compute(lane, depth)).unwrap_or(Range::ANY);
        self.known.insert(lane, range);
        range
    }

    /// Integers are read as unsigned, and followed only far enough to see colours unpacked from bytes.
    fn compute(&mut self, lane: Lane, depth: u32) -> Option<Range> {
        let (module, Lane { value, index }) = (self.module, lane);
        let scalar = module.scalar(module.ty(value))?;
        if let Some(bits) = module.lane_bits(lane) {
            return Some(Range::around([if scalar.is_float() { scalar.float_value(bits) } else { bits as f64 }]));
        }
        let mut lane_of = |arg: Id, index: u32| self.find(Lane::new(arg, index % module.width(arg)), depth);
        let mut operand = |position: usize| lane_of(module.arg(value, position), index);
        Some(match module.op(value) {
            Op::Normalize | Op::Sin | Op::Cos | Op::Tanh | Op::FSign => Range::SIGNED_UNIT,
            Op::UnpackSnorm4x8 | Op::UnpackSnorm2x16 => Range::SIGNED_UNIT,
            Op::Fract | Op::Step | Op::SmoothStep | Op::UnpackUnorm4x8 | Op::UnpackUnorm2x16 => Range::UNIT,
            Op::FNegate => operand(0).map(|x| -x),
            Op::FAbs => Range::new(0.0, operand(0).magnitude()),
            Op::FConvert | Op::QuantizeToF16 | Op::ConvertUToF => operand(0),
            Op::Sqrt => operand(0).map(|x| x.max(0.0).sqrt()),
            Op::Exp => operand(0).map(f64::exp),
            Op::Exp2 => operand(0).map(f64::exp2),
            Op::FAdd => operand(0).plus(operand(1)),
            Op::FSub => operand(0).minus(operand(1)),
            Op::FMul | Op::VectorTimesScalar => operand(0).times(operand(1)),
            Op::Fma => operand(0).times(operand(1)).plus(operand(2)),
            Op::FDiv => operand(0).times(Some(operand(1)).filter(|by| by.low > 0.0 || by.high < 0.0)?.map(f64::recip)),
            Op::Pow if operand(0).lies_in(Range::UNIT) && operand(1).low > 0.0 => Range::UNIT,
            Op::FMin | Op::NMin => operand(0).combine(operand(1), f64::min),
            Op::FMax | Op::NMax => operand(0).combine(operand(1), f64::max),
            Op::FClamp | Op::NClamp => operand(0).combine(operand(1), f64::max).combine(operand(2), f64::min),
            Op::FMix if operand(2).lies_in(Range::UNIT) => operand(0).join(operand(1)),
            Op::Select => operand(1).join(operand(2)),
            Op::Phi => (0..module.arg_count(value)).map(operand).reduce(Range::join)?,
            Op::BitwiseAnd => Range::new(0.0, operand(0).high.min(operand(1).high)),
            Op::ShiftRightLogical => Range::new(0.0, (operand(0).high / operand(1).low.exp2()).floor()),
            Op::Dot | Op::Cross if module.args(value).all(|arg| module.op(arg) == Op::Normalize) => Range::SIGNED_UNIT,
            Op::Dot => {
                let [left, right] = module.operands(value);
                (0..module.width(left)).map(|at| lane_of(left, at).times(lane_of(right, at))).reduce(Range::plus)?
            }
            Op::Cross => {
                let ([left, right], next, last) = (module.operands(value), index + 1, index + 2);
                lane_of(left, next).times(lane_of(right, last)).minus(lane_of(left, last).times(lane_of(right, next)))
            }
            _ if scalar.is_integer() => Range::new(0.0, scalar.mask() as f64),
            _ => return None,
        })
    }
}
