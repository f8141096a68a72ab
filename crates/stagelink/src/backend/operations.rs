//! The operations that a target has, by width.

use std::fmt;

use crate::grammar::{Set, ops};
use crate::ir::{Id, Module, Op};

/// A set of the widths 8, 16, 32 and 64. Each is a power of two, and so its own bit.
pub(super) type Widths = u8;

pub(super) const NARROW: Widths = 8 | 16;
const EVERY_WIDTH: Widths = NARROW | 32 | 64;

macro_rules! list {
    ($($op:ident)*) => { &[$(Op::$op),*] };
}

const MINIMAL: [(Widths, &[Op]); 3] = [
    (
        32,
        list!(
            IAdd ISub IMul BitwiseAnd BitwiseOr BitwiseXor ShiftLeftLogical ShiftRightLogical ShiftRightArithmetic
            FindUMsb IEqual INotEqual ULessThan UGreaterThanEqual SLessThan SGreaterThanEqual
            FAdd FSub FMul FNegate FAbs FMin FMax Floor Trunc RoundEven Reciprocal Sqrt InverseSqrt Exp2 Log2 Sin Cos
            FOrdEqual FUnordNotEqual FOrdLessThan FOrdGreaterThanEqual
            ConvertFToU ConvertFToS ConvertUToF ConvertSToF Select Phi
            DPdx DPdy DPdxFine DPdyFine DPdxCoarse DPdyCoarse
            GroupNonUniformBallot GroupNonUniformShuffle GroupNonUniformBroadcast GroupNonUniformBroadcastFirst
            ImageSampleImplicitLod ImageSampleExplicitLod ImageSampleDrefImplicitLod ImageSampleDrefExplicitLod
            ImageGather ImageDrefGather ImageFetch ImageRead ImageWrite
            ImageQuerySize ImageQuerySizeLod ImageQueryLod ImageQueryLevels ImageQuerySamples
            ImageSparseSampleImplicitLod ImageSparseSampleExplicitLod
            ImageSparseSampleDrefImplicitLod ImageSparseSampleDrefExplicitLod
            ImageSparseGather ImageSparseDrefGather ImageSparseFetch ImageSparseRead ImageSparseTexelsResident
            Branch BranchConditional Switch Return Unreachable
            Kill TerminateInvocation DemoteToHelperInvocation IsHelperInvocationEXT
            ControlBarrier MemoryBarrier BeginInvocationInterlockEXT EndInvocationInterlockEXT
            SetMeshOutputsEXT EmitMeshTasksEXT Variable
        ),
    ),
    (NARROW | 32, list!(UConvert SConvert)),
    (EVERY_WIDTH, list!(Bitcast CompositeConstruct CompositeExtract)),
];

/// The operations that hardware has, each for some of the widths 8, 16, 32 and 64.
///
/// An instruction needs its operation at the width of its result and of each operand. Booleans, pointers and images have
/// no width. The intrinsics for IO, memory and registers follow from the target's other fields, and count as present.
#[derive(Clone, PartialEq, Eq)]
pub struct Operations {
    widths: Vec<Widths>,
    /// Spares the presets that lower nothing a search for what to lower.
    is_complete: bool,
}

impl fmt::Debug for Operations {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_complete { f.write_str("all") } else { f.debug_map().entries(self.iter()).finish() }
    }
}

impl Operations {
    /// Every operation at every width, so that nothing is lowered or refused.
    pub fn all() -> Operations {
        Operations { widths: vec![EVERY_WIDTH; Op::COUNT], is_complete: true }
    }

    /// Those that the back end can express all others in.
    pub fn minimal() -> Operations {
        let mut operations = Operations { widths: vec![0; Op::COUNT], is_complete: false };
        for (widths, ops) in MINIMAL {
            ops.iter().for_each(|op| operations.widths[op.index()] = widths);
        }
        operations
    }

    /// Whether the hardware has an operation for values of so many bits.
    pub fn has(&self, op: Op, bits: u32) -> bool {
        self.widths[op.index()] & width(bits) != 0
    }

    /// Adds operations at one width. Any other width than 8, 16, 32 or 64 adds nothing.
    pub fn insert(&mut self, ops: &[Op], bits: u32) {
        ops.iter().for_each(|op| self.widths[op.index()] |= width(bits));
    }

    /// Takes operations away at one width.
    pub fn remove(&mut self, ops: &[Op], bits: u32) {
        ops.iter().for_each(|op| self.widths[op.index()] &= !width(bits));
        self.is_complete = false;
    }

    /// Each operation that it has, with its widths.
    pub fn iter(&self) -> impl Iterator<Item = (Op, Vec<u32>)> + '_ {
        let widths = |op: Op| [8, 16, 32, 64].into_iter().filter(|&bits| self.has(op, bits)).collect();
        (0..Op::COUNT).map(Op::from_index).filter(|op| self.widths[op.index()] != 0).map(move |op| (op, widths(op)))
    }

    pub(super) fn is_complete(&self) -> bool {
        self.is_complete
    }

    /// Whether the hardware cannot do an instruction as it stands.
    pub(super) fn lacks(&self, module: &Module, inst: Id) -> bool {
        let op = module.op(inst);
        let is_arithmetic = matches!(op, ops!(Reciprocal MulHighUnsigned MulHighSigned Saturate));
        let saves_register = op == Op::CopyObject && module.op(module.arg(inst, 0)) == Op::LoadRegister;
        if op.info().set == Set::Intrinsic && !is_arithmetic || saves_register {
            return false;
        }
        let needed = if self.widths[op.index()] == EVERY_WIDTH { 0 } else { widths_of(module, inst) };
        let needed = if needed == 0 { 32 } else { needed };
        self.widths[op.index()] & needed != needed
            || !self.has(Op::VectorShuffle, 32) && rearranges_lanes(module, inst)
            || !self.has(Op::CompositeInsert, 32) && builds_aggregate(module, inst)
    }
}

fn width(bits: u32) -> Widths {
    if matches!(bits, 8 | 16 | 32 | 64) { bits as Widths } else { 0 }
}

/// The widths of an instruction's result and operands.
pub(super) fn widths_of(module: &Module, inst: Id) -> Widths {
    let width = |value: Id| module.scalar(module.ty(value)).map_or(0, |scalar| scalar.bits & EVERY_WIDTH);
    module.args(inst).fold(width(inst), |widths, arg| widths | width(arg))
}

/// Whether an instruction is a shuffle in all but name: it builds a vector from vectors, or cuts lanes up anew.
fn rearranges_lanes(module: &Module, inst: Id) -> bool {
    match module.op(inst) {
        Op::CompositeConstruct => module.width(inst) > 1 && module.arg_count(inst) != module.width(inst) as usize,
        Op::Bitcast => {
            let [source] = module.operands(inst);
            let is_pair_of_words = module.width(inst) * module.width(source) == 2 && widths_of(module, inst) == 32 | 64;
            module.width(inst) != module.width(source) && !is_pair_of_words
        }
        _ => false,
    }
}

fn builds_aggregate(module: &Module, inst: Id) -> bool {
    matches!(module.op(inst), ops!(Phi Select CompositeConstruct))
        && matches!(module.op(module.ty(inst)), ops!(TypeStruct TypeArray TypeMatrix))
}
