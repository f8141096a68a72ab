//! What each operation does besides giving a result. Whatever is not listed here is immovable.

use super::Op;
use crate::grammar::{OPS, Set, ops};

/// What an operation does besides giving a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Effect {
    /// Its result follows from its operands, and it may run where it did not.
    Pure,
    /// Its result follows from its operands and from memory that no shader can change, but the branch around it may
    /// be what keeps an operand in range.
    ReadsConstant,
    /// It reads what a shader may change. That goes for every `Load`, whatever its pointer.
    Reads,
    /// It looks at other invocations, so it stays under its control flow. It may go if unused.
    Convergent,
    /// It writes, synchronizes or is unknown. It stays.
    Immovable,
    /// Debug information inside a function, which keeps nothing alive.
    Debug,
    /// It ends a block.
    Terminator,
    /// It declares a type.
    Type,
    /// A constant, a specialization constant or an undefined value.
    Constant,
}

macro_rules! effects {
    ($($effect:ident: $($op:ident)*;)*) => {
        const LISTED: &[(Effect, &[Op])] = &[$((Effect::$effect, &[$(Op::$op),*]),)*];
    };
}

effects! {
    Pure: Phi CopyObject CopyLogical VectorExtractDynamic VectorInsertDynamic VectorShuffle CompositeConstruct
        CompositeConstructReplicateEXT CompositeExtract CompositeInsert Transpose
        ConvertFToU ConvertFToS ConvertSToF ConvertUToF UConvert SConvert FConvert QuantizeToF16 ConvertPtrToU
        ConvertUToPtr Bitcast
        SNegate FNegate IAdd FAdd ISub FSub IMul FMul FDiv FRem FMod VectorTimesScalar MatrixTimesScalar
        VectorTimesMatrix MatrixTimesVector MatrixTimesMatrix OuterProduct Dot IAddCarry ISubBorrow UMulExtended
        SMulExtended FmaKHR SDot UDot SUDot SDotAccSat UDotAccSat SUDotAccSat
        Any All IsNan IsInf LogicalEqual LogicalNotEqual LogicalOr LogicalAnd LogicalNot Select IEqual INotEqual
        UGreaterThan SGreaterThan UGreaterThanEqual SGreaterThanEqual ULessThan SLessThan ULessThanEqual SLessThanEqual
        FOrdEqual FUnordEqual FOrdNotEqual FUnordNotEqual FOrdLessThan FUnordLessThan FOrdGreaterThan FUnordGreaterThan
        FOrdLessThanEqual FUnordLessThanEqual FOrdGreaterThanEqual FUnordGreaterThanEqual
        ShiftRightLogical ShiftRightArithmetic ShiftLeftLogical BitwiseOr BitwiseXor BitwiseAnd Not BitFieldInsert
        BitFieldSExtract BitFieldUExtract BitReverse BitCount ImageSparseTexelsResident
        BarycentricPixel BarycentricCentroid BarycentricSample
        LoadSystemValue Reciprocal Saturate MulHighUnsigned MulHighSigned;
    // Integer division is here because dividing by zero is undefined behaviour.
    ReadsConstant: UDiv SDiv UMod SRem SMod AccessChain InBoundsAccessChain PtrAccessChain InBoundsPtrAccessChain
        UntypedAccessChainKHR UntypedInBoundsAccessChainKHR ImageTexelPointer ArrayLength SampledImage Image
        ImageQuerySizeLod ImageQuerySize ImageQueryLevels ImageQuerySamples
        ImageSampleExplicitLod ImageSampleDrefExplicitLod ImageSampleProjExplicitLod ImageSampleProjDrefExplicitLod
        ImageFetch ImageSparseSampleExplicitLod ImageSparseSampleDrefExplicitLod ImageSparseFetch
        ConvertUToAccelerationStructureKHR
        LoadInput LoadPerVertexInput LoadPerPrimitiveInput LoadInterpolatedInput LoadConstant BufferSize
        Descriptor DriverPure;
    Reads: Variable Load ImageRead ImageSparseRead LoadOutput LoadPerVertexOutput LoadPerPrimitiveOutput
        IsHelperInvocationEXT LoadMemory LoadRegister LoadRegisterElement DriverRead;
    // A gather may take an implicit level of detail under SPV_AMD_texture_gather_bias_lod.
    Convergent: DPdx DPdy Fwidth DPdxFine DPdyFine FwidthFine DPdxCoarse DPdyCoarse FwidthCoarse ImageQueryLod
        ImageSampleImplicitLod ImageSampleDrefImplicitLod ImageSampleProjImplicitLod ImageSampleProjDrefImplicitLod
        ImageSparseSampleImplicitLod ImageSparseSampleDrefImplicitLod
        ImageGather ImageDrefGather ImageSparseGather ImageSparseDrefGather
        InterpolateAtCentroid InterpolateAtSample InterpolateAtOffset BarycentricAtOffset BarycentricAtSample
        GroupNonUniformElect GroupNonUniformAll GroupNonUniformAny GroupNonUniformAllEqual GroupNonUniformBroadcast
        GroupNonUniformBroadcastFirst GroupNonUniformBallot GroupNonUniformInverseBallot GroupNonUniformBallotBitExtract
        GroupNonUniformBallotBitCount GroupNonUniformBallotFindLSB GroupNonUniformBallotFindMSB GroupNonUniformShuffle
        GroupNonUniformShuffleXor GroupNonUniformShuffleUp GroupNonUniformShuffleDown GroupNonUniformIAdd
        GroupNonUniformFAdd GroupNonUniformIMul GroupNonUniformFMul GroupNonUniformSMin GroupNonUniformUMin
        GroupNonUniformFMin GroupNonUniformSMax GroupNonUniformUMax GroupNonUniformFMax GroupNonUniformBitwiseAnd
        GroupNonUniformBitwiseOr GroupNonUniformBitwiseXor GroupNonUniformLogicalAnd GroupNonUniformLogicalOr
        GroupNonUniformLogicalXor GroupNonUniformQuadBroadcast GroupNonUniformQuadSwap;
    // These two write through a pointer.
    Immovable: Modf Frexp;
    Terminator: Branch BranchConditional Switch Return ReturnValue Kill Unreachable TerminateInvocation AbortKHR
        IgnoreIntersectionKHR TerminateRayKHR EmitMeshTasksEXT;
    Constant: Undef Unwritten PoisonKHR;
}

const fn starts_with(name: &str, prefix: &str) -> bool {
    let (name, prefix) = (name.as_bytes(), prefix.as_bytes());
    let mut same = 0;
    while same < prefix.len() && same < name.len() && name[same] == prefix[same] {
        same += 1;
    }
    same == prefix.len()
}

static EFFECTS: [Effect; Op::COUNT] = {
    let mut table = [Effect::Immovable; Op::COUNT];
    let mut index = 0;
    while index < Op::COUNT {
        let name = OPS[index].name;
        table[index] = match OPS[index].set {
            Set::Glsl => Effect::Pure,
            Set::Debug => Effect::Debug,
            Set::Core if starts_with(name, "Type") => Effect::Type,
            Set::Core if starts_with(name, "Constant") || starts_with(name, "SpecConstant") => Effect::Constant,
            Set::Core | Set::Intrinsic => Effect::Immovable,
        };
        index += 1;
    }
    let mut row = 0;
    while row < LISTED.len() {
        let (effect, ops) = LISTED[row];
        let mut column = 0;
        while column < ops.len() {
            table[ops[column].index()] = effect;
            column += 1;
        }
        row += 1;
    }
    table
};

impl Op {
    /// What it does besides giving a result.
    #[inline]
    pub const fn effect(self) -> Effect {
        EFFECTS[self.index()]
    }

    /// Whether it ends a block.
    #[inline]
    pub const fn is_terminator(self) -> bool {
        matches!(self.effect(), Effect::Terminator)
    }

    #[inline]
    pub(crate) const fn is_type(self) -> bool {
        matches!(self.effect(), Effect::Type)
    }

    #[inline]
    pub(crate) const fn is_constant(self) -> bool {
        matches!(self.effect(), Effect::Constant)
    }

    /// Whether it is among the commonest operations that take only numbers, which a search for pointers can skip.
    #[inline]
    pub(crate) fn is_plain_arithmetic(self) -> bool {
        static IS_PLAIN: [bool; Op::COUNT] = {
            let (mut table, mut index) = ([false; Op::COUNT], 0);
            while index < Op::COUNT {
                let op = Op::from_index(index);
                table[index] = op.is_lanewise() && !matches!(op, Op::CopyObject | Op::Select)
                    || matches!(op, ops!(MatrixTimesVector Dot Normalize Length VectorShuffle CompositeExtract))
                    || matches!(op, ops!(Branch BranchConditional));
                index += 1;
            }
            table
        };
        IS_PLAIN[self.index()]
    }

    /// Whether it is one of the `GroupNonUniform` operations, or of their forerunners.
    pub(crate) fn is_subgroup_operation(self) -> bool {
        matches!(self.effect(), Effect::Convergent | Effect::Immovable)
            && (self.name().starts_with("GroupNonUniform") || self.name().starts_with("Subgroup"))
    }

    /// The operation with which a reduction or scan combines the values of a subgroup.
    pub(crate) fn combined_by_subgroup(self) -> Option<Op> {
        Some(match self {
            Op::GroupNonUniformIAdd => Op::IAdd,
            Op::GroupNonUniformFAdd => Op::FAdd,
            Op::GroupNonUniformIMul => Op::IMul,
            Op::GroupNonUniformFMul => Op::FMul,
            Op::GroupNonUniformSMin => Op::SMin,
            Op::GroupNonUniformUMin => Op::UMin,
            Op::GroupNonUniformFMin => Op::NMin,
            Op::GroupNonUniformSMax => Op::SMax,
            Op::GroupNonUniformUMax => Op::UMax,
            Op::GroupNonUniformFMax => Op::NMax,
            Op::GroupNonUniformBitwiseAnd => Op::BitwiseAnd,
            Op::GroupNonUniformBitwiseOr => Op::BitwiseOr,
            Op::GroupNonUniformBitwiseXor => Op::BitwiseXor,
            Op::GroupNonUniformLogicalAnd => Op::LogicalAnd,
            Op::GroupNonUniformLogicalOr => Op::LogicalOr,
            Op::GroupNonUniformLogicalXor => Op::LogicalNotEqual,
            _ => return None,
        })
    }

    /// Whether lane `n` of its result depends only on lane `n` of its vector operands, and on its scalar operands.
    #[inline]
    pub const fn is_lanewise(self) -> bool {
        macro_rules! one_of {
            ($($op:ident)*) => { matches!(self, $(Op::$op)|*) };
        }
        one_of!(
            CopyObject ConvertFToU ConvertFToS ConvertSToF ConvertUToF UConvert SConvert FConvert QuantizeToF16
            SNegate FNegate IAdd FAdd ISub FSub IMul FMul FDiv FRem FMod UDiv SDiv UMod SRem SMod VectorTimesScalar FmaKHR
            IsNan IsInf LogicalEqual LogicalNotEqual LogicalOr LogicalAnd LogicalNot Select IEqual INotEqual
            UGreaterThan SGreaterThan UGreaterThanEqual SGreaterThanEqual ULessThan SLessThan ULessThanEqual
            SLessThanEqual FOrdEqual FUnordEqual FOrdNotEqual FUnordNotEqual FOrdLessThan FUnordLessThan FOrdGreaterThan
            FUnordGreaterThan FOrdLessThanEqual FUnordLessThanEqual FOrdGreaterThanEqual FUnordGreaterThanEqual
            ShiftRightLogical ShiftRightArithmetic ShiftLeftLogical BitwiseOr BitwiseXor BitwiseAnd Not BitFieldInsert
            BitFieldSExtract BitFieldUExtract BitReverse BitCount
            DPdx DPdy Fwidth DPdxFine DPdyFine FwidthFine DPdxCoarse DPdyCoarse FwidthCoarse
            Round RoundEven Trunc FAbs SAbs FSign SSign Floor Ceil Fract Radians Degrees Sin Cos Tan Asin Acos Atan Sinh
            Cosh Tanh Asinh Acosh Atanh Atan2 Pow Exp Log Exp2 Log2 Sqrt InverseSqrt FMin UMin SMin FMax UMax SMax FClamp
            UClamp SClamp FMix Step SmoothStep Fma Ldexp FindILsb FindSMsb FindUMsb NMin NMax NClamp
            Reciprocal Saturate MulHighUnsigned MulHighSigned
        )
    }
}
