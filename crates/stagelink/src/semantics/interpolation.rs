//! Which operations may be done to the vertices' values instead of to their blend, or the reverse.
//!
//! An affine function commutes with interpolation for real numbers. Floats then differ by a rounding, which fast math
//! accepts, and in two ways that it does not:
//!
//! - A value that is equal on all vertices comes out of interpolation rounded, so `alpha < 1.0` may turn true.
//! - An infinity comes out as NaN, so a `clamp` no longer saves it.

use super::float::FloatModes;
use crate::analysis::FunctionTable;
use crate::ir::{Block, Effect, Flags, Func, Id, Module, Op, StorageClass, bit_set};

/// A constant larger than this may take an ordinary value past the range of floats, or of the interpolator.
const LARGEST_FACTOR: f32 = 1e10;

/// What the float modes of two stages, and the caller, allow to be moved between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Rules {
    moves_floats: bool,
    /// Whether zeros may lose their sign and infinities turn into NaN, as they do in interpolation.
    has_default_modes: bool,
    pub reassociates: bool,
}

impl Rules {
    pub fn new(producer: &FloatModes, consumer: &FloatModes, is_fast_math: bool) -> Rules {
        let has_default_modes = producer.are_default() && consumer.are_default();
        Rules {
            moves_floats: producer.equal(consumer),
            has_default_modes,
            reassociates: is_fast_math && has_default_modes,
        }
    }

    /// Whether an operation on interpolated values may change stages for any operands at all.
    pub fn may_ever_mix(self, op: Op) -> bool {
        self.reassociates || commutes_exactly(op, &[Operand::Uniform, Operand::Varying, Operand::Varying])
    }

    /// Whether a float operation may change stages. If its operands are mixed on the way, it must also `commute`.
    pub fn allow(self, op: Op, flags: Flags, operands: &[Operand], is_mixed: bool) -> bool {
        let may_cross = || {
            self.has_default_modes
                && !flags.has(Flags::NO_CONTRACTION)
                && (self.reassociates || commutes_exactly(op, operands))
        };
        self.moves_floats && (!is_mixed || may_cross())
    }
}

/// What happens to values between the stages, or in the consumer before an operation sees them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mixing {
    /// Each arrives as one vertex had it.
    None,
    /// A sum of vertices whose weights add up to one.
    Affine,
    /// Any other weighted sum.
    Linear,
}

/// What is known of an operand, from the most to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Operand {
    /// Harmless, except as a divisor.
    Zero,
    /// A constant of moderate size.
    Constant,
    /// The same on all vertices, and finite if the application's uniforms are.
    Uniform,
    /// The same on all vertices, but a huge constant, or made by a division or a function with a pole.
    Unbounded,
    Varying,
}

impl Operand {
    pub fn of_constant(value: f32) -> Operand {
        match value.abs() {
            0.0 => Operand::Zero,
            size if (1.0 / LARGEST_FACTOR..=LARGEST_FACTOR).contains(&size) => Operand::Constant,
            _ => Operand::Unbounded,
        }
    }

    /// The result of an operation whose operands are the same on all vertices.
    pub fn of_result(op: Op, operands: &[Operand]) -> Operand {
        let widest = operands.iter().copied().max().unwrap_or(Operand::Constant);
        match op {
            Op::FDiv if operands[1] == Operand::Constant => widest,
            Op::FDiv | Op::InverseSqrt | Op::Pow | Op::Tan | Op::Atanh | Op::Ldexp | Op::Bitcast => Operand::Unbounded,
            Op::Exp | Op::Exp2 | Op::Log | Op::Log2 | Op::Sinh | Op::Cosh => Operand::Unbounded,
            _ => widest,
        }
    }
}

/// Whether an operation gives the same real number before and after the vertices are mixed. The operands of a `Dot`
/// are its factors, pair by pair.
pub(crate) fn commutes(op: Op, operands: &[Operand], mixing: Mixing) -> bool {
    let varies = |index: usize| operands[index] == Operand::Varying;
    let is_product = |left: usize, right: usize| !(varies(left) && varies(right));
    // A uniform term survives only weights that add up to one.
    let is_term = |varying: bool| varying || mixing == Mixing::Affine;
    match op {
        Op::FNegate | Op::CopyObject => true,
        Op::FAdd | Op::FSub => is_term(varies(0)) && is_term(varies(1)),
        Op::FMul => is_product(0, 1),
        Op::FDiv => !varies(1),
        Op::Fma => is_product(0, 1) && is_term(varies(0) || varies(1)) && is_term(varies(2)),
        Op::FMix => is_product(0, 2) && is_product(1, 2) && is_term(varies(0)) && is_term(varies(1)),
        Op::Select => !varies(0) && is_term(varies(1)) && is_term(varies(2)),
        Op::Dot => (0..operands.len()).step_by(2).all(|k| is_product(k, k + 1) && is_term(varies(k) || varies(k + 1))),
        _ => false,
    }
}

/// Whether an operation that `commutes` also gives the same float: it only picks a blend, or turns its sign.
fn commutes_exactly(op: Op, operands: &[Operand]) -> bool {
    matches!((op, operands), (Op::FNegate | Op::CopyObject, _) | (Op::Select, [_, Operand::Varying, Operand::Varying]))
}

/// Whether the result of an operation that `commutes` may be interpolated in place of its operands, given what the
/// consumer goes on to do with it.
pub(crate) fn may_interpolate_result(op: Op, operands: &[Operand], uses: Sensitivity) -> bool {
    if commutes_exactly(op, operands) {
        return true;
    }
    let may_overflow = operands.contains(&Operand::Unbounded) || op == Op::FDiv && operands[1] != Operand::Constant;
    // The application may have divided by zero itself, and left the rest to a clamp. A direction is never infinite.
    let may_be_infinite = operands.contains(&Operand::Uniform) && op != Op::Dot;
    // Without a uniform term, the only value that is exact before and not after is zero, which interpolates to zero.
    let may_be_level = !commutes(op, operands, Mixing::Linear);
    !(may_overflow
        || may_be_infinite && uses.has(Sensitivity::SATURATES | Sensitivity::DECIDES)
        || may_be_level && uses.has(Sensitivity::DECIDES))
}

bit_set! {
    /// What a stage goes on to do with a value.
    pub(crate) Sensitivity(u8) {
        /// It compares, rounds or converts it, so the last bit can change the outcome.
        DECIDES = 0,
        /// It makes a finite number of it even if it is infinite.
        SATURATES = 1,
    }
}

/// The `Sensitivity` of each value of a function.
pub(crate) struct Sensitivities {
    of_value: FunctionTable<Sensitivity>,
}

impl Sensitivities {
    pub fn new(module: &Module, func: Func) -> Sensitivities {
        let mut of_value = FunctionTable::new(module, func, Sensitivity::NONE);
        let mut pending: Vec<Id> = module.func_insts(func).collect();
        while let Some(inst) = pending.pop() {
            let passed_on = match module.op(inst).effect() {
                Effect::Pure | Effect::Convergent if !reads_image(module, inst) => of_value[inst],
                _ => Sensitivity::NONE,
            };
            let sensitivity = passed_on | own_sensitivity(module, inst);
            for arg in module.args(inst).filter(|&arg| module.block_of(arg) != Block::NONE) {
                if sensitivity.without(of_value[arg]) != Sensitivity::NONE {
                    of_value[arg] |= sensitivity;
                    pending.push(arg);
                }
            }
        }
        Sensitivities { of_value }
    }

    pub fn of(&self, value: Id) -> Sensitivity {
        self.of_value[value]
    }
}

fn reads_image(module: &Module, inst: Id) -> bool {
    module
        .args(inst)
        .next()
        .is_some_and(|arg| matches!(module.op(module.ty(arg)), Op::TypeImage | Op::TypeSampledImage))
}

/// What an instruction does with its own operands.
fn own_sensitivity(module: &Module, inst: Id) -> Sensitivity {
    use Op as O;
    let leaves_floats = || module.scalar(module.ty(inst)).is_some_and(|scalar| !scalar.is_float());
    let is_output = |pointer: Id| module.storage_class(pointer) == Some(StorageClass::Output);
    match module.op(inst) {
        O::Floor | O::Ceil | O::Trunc | O::Round | O::RoundEven | O::Fract | O::FMod | O::FRem => Sensitivity::DECIDES,
        O::Step | O::FSign | O::FaceForward | O::Modf | O::ModfStruct | O::Frexp | O::FrexpStruct => {
            Sensitivity::DECIDES
        }
        O::FMin | O::FMax | O::FClamp | O::NMin | O::NMax | O::NClamp | O::SmoothStep => Sensitivity::SATURATES,
        O::Exp | O::Exp2 | O::Atan | O::Tanh => Sensitivity::SATURATES,
        // What is done with it beyond is out of sight.
        O::FunctionCall => Sensitivity::DECIDES,
        O::Store if !module.as_store(inst).is_some_and(|store| is_output(store.pointer)) => Sensitivity::DECIDES,
        op if op.effect() == Effect::Pure && leaves_floats() => Sensitivity::DECIDES,
        _ => Sensitivity::NONE,
    }
}
