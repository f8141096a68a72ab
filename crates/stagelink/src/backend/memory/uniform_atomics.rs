//! Lets one invocation make an atomic for its whole subgroup.

use crate::Stage;
use crate::analysis::Structure;
use crate::backend::workgroup::workgroup_size;
use crate::ir::{
    Access, Block, Builder, BuiltIn, Capability, Func, Id, Keeps, Math, Module, Op, Progress, Qualifiers, Scalar,
    Space, StorageClass,
};
use crate::semantics::divergence::Divergence;
use crate::semantics::subgroups::{EXCLUSIVE_SCAN, REDUCE, SUBGROUP};

/// Turns a 32-bit add, minimum, maximum, `and`, `or` or `xor` at a uniform address into a reduction and one atomic by an
/// elected invocation. The pass `reduce-uniform-atomics`.
///
/// It leaves alone atomics that order memory, those that are under an elect already, and workgroups of one.
pub fn reduce_uniform_atomics(module: &mut Module) -> Progress {
    let mut progress = Progress::NONE;
    for entry in 0..module.entries.len() {
        let (stage, func) = (module.entries[entry].stage, module.entries[entry].func);
        if workgroup_size(module, func) == Some([1; 3])
            || !module.func_insts(func).any(|inst| module.op(inst) == Op::Atomic)
        {
            continue;
        }
        let (divergence, structure) = (Divergence::new(module, func), Structure::new(module, func));
        let is_chosen = |&inst: &Id| {
            let block = module.block_of(inst);
            module.access(inst).is_some_and(|access| {
                let mut address = access.index.into_iter().chain([access.offset]);
                reduction_of(module, &access).is_some()
                    && !address.any(|part| divergence.is_divergent_in(module, part, block))
                    && !is_elected(module, &structure, block)
            })
        };
        let chosen: Vec<Id> = module.func_insts(func).filter(is_chosen).collect();
        let uses = module.use_counts(func);
        // Backwards, so that splitting a block moves no instruction twice.
        for &inst in chosen.iter().rev() {
            let is_used = uses.of(inst) > 0;
            let mut b = module.before(inst);
            let value = match stage {
                Stage::Fragment => without_helpers(&mut b, func, inst, is_used),
                _ => reduce(&mut b, inst, is_used),
            };
            module.replace(inst, value);
        }
        if !chosen.is_empty() {
            module.sort_blocks(func);
            progress |= Progress::new(true, Keeps::NONE);
        }
    }
    progress
}

fn reduction_of(module: &Module, access: &Access) -> Option<Op> {
    let is_plain = access.ordering == 0 && !access.qualifiers.has(Qualifiers::VOLATILE) && access.space != Space::Image;
    if !is_plain || module.byte_size(access.ty) != 4 {
        return None;
    }
    Some(match access.atomic? {
        Op::AtomicIAdd => Op::GroupNonUniformIAdd,
        Op::AtomicSMin => Op::GroupNonUniformSMin,
        Op::AtomicUMin => Op::GroupNonUniformUMin,
        Op::AtomicSMax => Op::GroupNonUniformSMax,
        Op::AtomicUMax => Op::GroupNonUniformUMax,
        Op::AtomicAnd => Op::GroupNonUniformBitwiseAnd,
        Op::AtomicOr => Op::GroupNonUniformBitwiseOr,
        Op::AtomicXor => Op::GroupNonUniformBitwiseXor,
        _ => return None,
    })
}

fn is_elected(module: &Module, structure: &Structure, block: Block) -> bool {
    let mut headers = std::iter::successors(Some(block), |&inner| Some(structure.around(inner).header)).skip(1);
    let elects = |header: Block| {
        let branch = module.operands_if(module.terminator(header), Op::BranchConditional);
        branch.is_some_and(|[condition]| module.op(condition) == Op::GroupNonUniformElect)
    };
    headers.find(|&header| header == Block::NONE || elects(header)) != Some(Block::NONE)
}

/// A helper invocation's atomics have no effect, so it must neither be elected nor add to the reduction.
fn without_helpers(b: &mut Builder<'_>, func: Func, inst: Id, is_used: bool) -> Id {
    let (bool_type, zero) = (b.scalar_type(Scalar::BOOL), b.constant_like(inst, 0));
    let is_helper = if b.has_capability(Capability::DemoteToHelperInvocation) {
        b.emit(Op::IsHelperInvocationEXT, bool_type, &[], &[])
    } else {
        let pointer = b.built_in(func, StorageClass::Input, BuiltIn::HelperInvocation, bool_type);
        b.load(pointer)
    };
    b.if_else(is_helper, |_| zero, |b| reduce(b, inst, is_used))
}

fn reduce(b: &mut Builder<'_>, inst: Id, is_used: bool) -> Id {
    let access = Module::access(b, inst).expect("the instruction is an atomic");
    let (op, value) = (reduction_of(b, &access).expect("it was chosen"), access.value.expect("it has an operand"));
    b.add_capability(Capability::GroupNonUniformArithmetic);
    let (scope, bool_type, zero) = (b.uint(SUBGROUP), b.scalar_type(Scalar::BOOL), b.constant_like(inst, 0));
    let total = b.emit(op, access.ty, &[scope, value], &[REDUCE]);
    let is_first = b.emit(Op::GroupNonUniformElect, bool_type, &[scope], &[]);
    let found = b.if_else(is_first, |b| b.access(&Access { value: Some(total), ..access }), |_| zero);
    if !is_used {
        return found;
    }
    // Each invocation gets what it would have found if they had taken turns in order.
    b.add_capability(Capability::GroupNonUniformBallot);
    let start = b.emit(Op::GroupNonUniformBroadcastFirst, access.ty, &[scope, found], &[]);
    let earlier = b.emit(op, access.ty, &[scope, value], &[EXCLUSIVE_SCAN]);
    Math::new(b).binary(op.combined_by_subgroup().expect("it is a reduction"), start, earlier)
}
