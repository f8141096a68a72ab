//! Whether an instruction may run where it did not: earlier, in another stage, or without the branch around it.
//!
//! A branch may be all that keeps a divisor from zero, an index in range, or a descriptor that is not bound from being
//! read. Nothing tells such a guard from any other branch, so each counts as one.

use crate::analysis::Structure;
use crate::grammar::ops;
use crate::ir::{Block, Effect, Func, Id, Io, Module, Op, StorageClass};

/// Whether an instruction is harmless on a path that did not run it.
pub(crate) fn may_speculate(module: &Module, inst: Id) -> bool {
    if let Some(load) = module.as_load(inst) {
        return is_always_readable(module, load.pointer) && !module.is_volatile(inst);
    }
    match module.op(inst) {
        Op::AccessChain | Op::InBoundsAccessChain => is_always_readable(module, inst),
        Op::LoadInput | Op::LoadInterpolatedInput => module.io(inst).is_some_and(|io| io.offset.is_none()),
        Op::Phi | Op::VectorExtractDynamic | Op::VectorInsertDynamic => false,
        op => op.effect() == Effect::Pure,
    }
}

/// Whether an instruction gives the same result if it runs later, and in fewer invocations. It may not pass one that
/// `may_discard`: the invocations that are left might take a derivative of it.
pub(crate) fn may_sink(module: &Module, inst: Id) -> bool {
    match (module.op(inst), module.io(inst)) {
        (_, Some(io)) => is_known_from_the_start(module, &io),
        (Op::Load, _) => reads_constant_memory(module, inst, false),
        (op, _) => op != Op::Phi && matches!(op.effect(), Effect::Pure | Effect::ReadsConstant | Effect::Debug),
    }
}

/// Whether an instruction may throw its fragment away.
pub(crate) fn may_discard(module: &Module, inst: Id) -> bool {
    match module.op(inst) {
        Op::FunctionCall => !module.is_pure_call(inst),
        op => matches!(op, ops!(Kill TerminateInvocation DemoteToHelperInvocation)),
    }
}

/// Whether a pointer leads to memory that is there whenever the stage runs. A descriptor need not be.
fn is_always_readable(module: &Module, pointer: Id) -> bool {
    matches!(module.storage_class(pointer), Some(StorageClass::Input | StorageClass::PushConstant))
        && module.is_read_only(pointer)
        && is_in_bounds(module, pointer)
}

/// Whether each index from a variable to a pointer is a constant within its array, however that is specialized.
fn is_in_bounds(module: &Module, pointer: Id) -> bool {
    let variable = module.root(pointer);
    let step = |ty: Id, &index: &Id| {
        let index = module.constant_u32(index)?;
        let least_length = module.part_count(ty).unwrap_or(u32::from(module.op(ty) == Op::TypeArray));
        if index < least_length { module.part_type(ty, index) } else { None }
    };
    module.op(variable) == Op::Variable
        && module.pointee(variable).is_some_and(|ty| module.path(pointer).iter().try_fold(ty, step).is_some())
}

/// Whether a load reads an input at a vertex and a sampling position that need no computing and no guard.
pub(crate) fn is_known_from_the_start(module: &Module, io: &Io) -> bool {
    io.is_input()
        && io.vertex.is_none_or(|vertex| module.constant_bits(vertex).is_some())
        && io.barycentric.is_none_or(|barycentric| module.arg_count(barycentric) == 0)
}

/// Tells which instructions of a function every invocation runs.
pub(crate) struct Guards {
    structure: Structure,
    /// The position of the first block in which an invocation may end.
    first_exit: usize,
}

impl Guards {
    pub fn new(module: &Module, func: Func) -> Guards {
        let blocks = module.blocks(func);
        let ends = |&block: &Block| {
            module.targets(block).is_empty() && module.op(module.terminator(block)) != Op::Unreachable
                || module.insts(block).any(|inst| module.op(inst) == Op::FunctionCall && !module.is_pure_call(inst))
        };
        Guards { structure: Structure::new(module, func), first_exit: blocks.iter().position(ends).unwrap_or(0) }
    }

    /// Whether another stage may do what an instruction does, without knowing which way this one branches.
    pub fn may_leave(&self, module: &Module, inst: Id) -> bool {
        let block = module.block_of(inst);
        let always_runs =
            self.structure.around(block).header == Block::NONE && self.structure.index(block) <= self.first_exit;
        always_runs || may_speculate(module, inst)
    }
}

/// Whether a `Load` gives every stage of a draw the same value. `memory_is_constant` says that no stage of the
/// pipeline writes a buffer or an image: bindings may alias.
pub(crate) fn reads_constant_memory(module: &Module, load: Id, memory_is_constant: bool) -> bool {
    module.as_load(load).is_some_and(|found| {
        (module.is_read_only(found.pointer) || memory_is_constant && module.is_quiet_storage(found.pointer))
            && !module.is_volatile(load)
    })
}

/// Whether a function that touches no input or output does nothing but give its result. Ask about its callees first.
pub(crate) fn is_pure(module: &Module, func: Func) -> bool {
    let is_local = |pointer: Id| {
        let root = module.root(pointer);
        module.op(root) == Op::Variable && module.block_of(root) != Block::NONE
    };
    module.func_insts(func).all(|inst| match (module.op(inst), module.as_load(inst), module.as_store(inst)) {
        (_, Some(load), _) => !module.is_volatile(inst) && !module.is_coherent(load.pointer),
        (_, _, Some(store)) => !module.is_volatile(inst) && is_local(store.pointer),
        (Op::FunctionCall, ..) => module.is_pure_call(inst),
        (Op::Branch | Op::BranchConditional | Op::Switch | Op::Return | Op::ReturnValue | Op::Unreachable, ..) => true,
        (op, ..) => !matches!(op.effect(), Effect::Immovable | Effect::Terminator),
    })
}

/// Whether the result of an operation may be anything, or at least NaN, if one of its operands may. A selection, a mask
/// or a clamp makes something certain of a value that nothing wrote, and so must run whether or not it was written.
pub(crate) fn keeps_undefined(op: Op) -> bool {
    matches!(op, ops!(FAdd FSub FMul FDiv FNegate Fma Dot Sqrt InverseSqrt Exp Exp2 Log Log2 Sin Cos))
        || matches!(op, ops!(IAdd ISub SNegate Not BitwiseXor Bitcast CopyObject))
}

/// Whether a value of this type may be `Undef`. A pointer may not.
pub(crate) fn may_be_undefined(module: &Module, ty: Id) -> bool {
    !module.type_contains(ty, |part| matches!(module.op(part), Op::TypePointer | Op::TypeUntypedPointerKHR))
}
