//! WGSL evaluates constant expressions when it compiles, and refuses `1 / 0` or `normalize(vec3(0))` even where no
//! invocation gets there. So does it a shift by 32 or a clamp between crossed bounds, whatever the other operands are.

use crate::ir::{Id, Module, Op, Scalar, ScalarKind};

impl Module {
    /// Whether a value is known before the shader runs.
    #[doc(hidden)]
    pub fn is_fixed(&self, value: Id) -> bool {
        self.is_constant(value) || self.op(value).is_constant()
    }

    /// The bits of each lane of a constant scalar or vector.
    #[doc(hidden)]
    pub fn constant_lane_bits(&self, value: Id) -> Option<Vec<u64>> {
        self.scalar(self.ty(value))?;
        match self.op(value) {
            Op::ConstantComposite => self.args(value).map(|lane| self.constant_bits(lane)).collect(),
            Op::ConstantNull | Op::Undef => Some(vec![0; self.lane_count(self.ty(value)) as usize]),
            _ => Some(vec![self.constant_bits(value)?]),
        }
    }

    /// The operand that must come from a variable, lest WGSL evaluate a pure operation or refuse the operand.
    #[doc(hidden)]
    pub fn evaluated_operand(&self, op: Op, args: &[Id], literals: &[u32]) -> Option<usize> {
        let numbers = |index: usize| {
            let lanes = self.scalar(self.ty(args[index])).zip(self.constant_lane_bits(args[index]));
            let number = |scalar: Scalar, bits: u64| match scalar.kind {
                ScalarKind::Float => scalar.float_value(bits),
                _ if op == Op::SClamp => scalar.sign_extend(bits) as f64,
                _ => bits as f64,
            };
            // An override is unknown, and so passes no test.
            lanes.map_or(vec![f64::NAN], |(scalar, lanes)| lanes.into_iter().map(|bits| number(scalar, bits)).collect())
        };
        let unless = |index: usize, is_fine: &dyn Fn(f64) -> bool| {
            (self.is_fixed(args[index]) && !numbers(index).into_iter().all(is_fine)).then_some(index)
        };
        let unless_pair = |index: usize, is_fine: &dyn Fn(f64, f64) -> bool| {
            let are_fixed = self.is_fixed(args[index]) && self.is_fixed(args[index + 1]);
            (are_fixed && !numbers(index).into_iter().zip(numbers(index + 1)).all(|(a, b)| is_fine(a, b)))
                .then_some(index)
        };
        let lanes = self.lane_count(self.ty(*args.first()?));
        let refused = match op {
            Op::SDiv | Op::UDiv | Op::SRem | Op::SMod | Op::UMod => unless(1, &|divisor| divisor > 0.0),
            Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic => unless(1, &|count| count < 32.0),
            Op::Ldexp => unless(1, &|exponent| exponent < 16.0),
            Op::VectorExtractDynamic => unless(1, &|lane| lane < lanes.into()),
            Op::FClamp | Op::SClamp | Op::UClamp => unless_pair(1, &|low, high| low <= high),
            Op::SmoothStep => unless_pair(0, &|low, high| low < high),
            Op::BitFieldSExtract | Op::BitFieldUExtract => unless_pair(1, &|offset, count| offset + count <= 32.0),
            Op::BitFieldInsert => unless_pair(2, &|offset, count| offset + count <= 32.0),
            // One that reads a single source is as constant as that.
            Op::VectorShuffle => (0..2).find(|&source| {
                let source_of = |lane: u32| usize::from(lane != u32::MAX && lane >= lanes);
                self.is_fixed(args[source]) && literals.iter().all(|&lane| source_of(lane) == source)
            }),
            _ => None,
        };
        refused.or(args.iter().all(|&arg| self.is_fixed(arg)).then_some(0))
    }
}
