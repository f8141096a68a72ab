//! What the subgroup operations give, and what makes the result of any operation differ within a subgroup.

use std::ops::Range;

use crate::grammar::ops;
use crate::ir::{BuiltIn, Decoration, Effect, Id, Module, Op, Qualifiers, Scalar, Space, StorageClass, SystemValue};

/// SPIR-V's `Scope` of a subgroup.
pub(crate) const SUBGROUP: u32 = 3;

// Values of SPIR-V's `GroupOperation`.
pub(crate) const REDUCE: u32 = 0;
pub(crate) const INCLUSIVE_SCAN: u32 = 1;
pub(crate) const EXCLUSIVE_SCAN: u32 = 2;
pub(crate) const CLUSTERED_REDUCE: u32 = 3;

/// The bits of the value that an operation leaves the other operand unchanged with.
pub(crate) fn identity(op: Op, scalar: Scalar) -> u64 {
    match op {
        Op::IMul | Op::LogicalAnd => 1,
        Op::UMin | Op::BitwiseAnd => scalar.mask(),
        Op::SMin => scalar.mask() >> 1,
        Op::SMax => !(scalar.mask() >> 1),
        Op::FMul => scalar.float_bits(1.0),
        Op::NMin => scalar.float_bits(f64::INFINITY),
        Op::NMax => scalar.float_bits(f64::NEG_INFINITY),
        _ => 0,
    }
}

/// Whether a subgroup operation gives each invocation its operand back, if that is the same in all.
pub(crate) fn returns_uniform_operand(module: &Module, inst: Id) -> bool {
    match module.op(inst) {
        ops!(GroupNonUniformBroadcast GroupNonUniformBroadcastFirst GroupNonUniformAll GroupNonUniformAny)
        | ops!(GroupNonUniformShuffle GroupNonUniformShuffleXor GroupNonUniformShuffleUp)
        | ops!(GroupNonUniformShuffleDown GroupNonUniformQuadBroadcast GroupNonUniformQuadSwap) => true,
        op => {
            let is_idempotent = matches!(
                op.combined_by_subgroup(),
                Some(ops!(UMin UMax SMin SMax NMin NMax BitwiseAnd BitwiseOr LogicalAnd LogicalOr))
            );
            // The first invocation of an exclusive scan gets the identity.
            is_idempotent && module.literals(inst) != [EXCLUSIVE_SCAN]
        }
    }
}

pub(super) enum Source {
    Uniform,
    Divergent,
    /// It diverges if one of the operands at these positions does.
    Operands(Range<usize>),
}

const ANY_OPERAND: Source = Source::Operands(0..usize::MAX);

fn unless(diverges: bool, otherwise: Source) -> Source {
    if diverges { Source::Divergent } else { otherwise }
}

/// What is not known here diverges.
pub(super) fn source(module: &Module, inst: Id) -> Source {
    if let Some(access) = module.access(inst) {
        let may_race = access.atomic.is_some() || access.qualifiers.has(Qualifiers::VOLATILE | Qualifiers::COHERENT);
        return unless(may_race || access.space == Space::Scratch, ANY_OPERAND);
    }
    if let Some((value, _)) = module.system_value(inst) {
        return unless(matches!(value, SystemValue::BuiltIn(built_in) if !is_uniform(built_in)), Source::Uniform);
    }
    if let Some(load) = module.as_load(inst) {
        return unless(!reads_common_memory(module, inst, load.pointer), ANY_OPERAND);
    }
    match module.op(inst) {
        // One subgroup may hold several primitives or patches, so even flat inputs differ.
        op if op.is_io() || op.is_barycentric() => Source::Divergent,
        ops!(Variable Register RegisterArray) => Source::Uniform,
        ops!(GroupNonUniformAll GroupNonUniformAny GroupNonUniformAllEqual GroupNonUniformBallot)
        | ops!(GroupNonUniformBroadcastFirst GroupNonUniformBroadcast)
        | ops!(SubgroupBallotKHR SubgroupFirstInvocationKHR SubgroupAllKHR SubgroupAnyKHR SubgroupAllEqualKHR) => {
            Source::Uniform
        }
        // All invocations read the same one, whatever it holds.
        Op::GroupNonUniformShuffle => Source::Operands(2..3),
        ops!(GroupNonUniformBallotFindLSB GroupNonUniformBallotFindMSB GroupNonUniformBallotBitExtract) => ANY_OPERAND,
        Op::GroupNonUniformBallotBitCount => unless(module.literals(inst) != [REDUCE], ANY_OPERAND),
        op if op.combined_by_subgroup().is_some() => unless(module.literals(inst) != [REDUCE], Source::Uniform),
        Op::DriverPure => Source::Divergent,
        op => unless(!matches!(op.effect(), Effect::Pure | Effect::ReadsConstant | Effect::Terminator), ANY_OPERAND),
    }
}

/// Whether all invocations find the same behind one pointer.
fn reads_common_memory(module: &Module, load: Id, pointer: Id) -> bool {
    use StorageClass as S;
    if !module.is_plain_access(load) && !module.is_read_only(pointer) {
        return false;
    }
    match module.storage_class(pointer) {
        Some(S::Input) => {
            let built_in = module.decoration(module.root(pointer), Decoration::BuiltIn);
            built_in.is_some_and(|built_in| is_uniform(BuiltIn(built_in)))
        }
        Some(S::Uniform | S::StorageBuffer | S::PhysicalStorageBuffer) => !module.is_coherent(pointer),
        Some(S::UniformConstant | S::PushConstant | S::Workgroup | S::TaskPayloadWorkgroupEXT) => true,
        _ => false,
    }
}

/// A subgroup lies within one workgroup, but it may span the draws and views of one command.
fn is_uniform(built_in: BuiltIn) -> bool {
    use BuiltIn as B;
    matches!(built_in, B::NumWorkgroups | B::WorkgroupId | B::WorkgroupSize | B::PatchVertices | B::DeviceIndex)
        || matches!(built_in, B::SubgroupSize | B::NumSubgroups | B::SubgroupId)
}
