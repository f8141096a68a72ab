//! When two instructions give the same value, and what a stand-in for a value inherits from it.
//!
//! Two marks belong to a value as its type does. `RelaxedPrecision` lets a device round it to 16 bits, so nothing of
//! full precision may come to depend on it, and phones pay double if it is lost. `NonUniform` must be on the very
//! pointer or image that is accessed.

use crate::ir::{Block, Builder, Flags, Id, Io, Module, Op, Semantics};

/// The marks of a copy or part of a value, or of an access that takes the place of another.
#[inline]
pub(crate) fn marks(module: &Module, value: Id) -> Flags {
    module.flags(value) & (Flags::RELAXED | Flags::NON_UNIFORM)
}

/// The marks of an instruction that does part of the arithmetic of another, or of a variable that holds its result.
#[inline]
pub(crate) fn precision(module: &Module, value: Id) -> Flags {
    module.flags(value) & Flags::RELAXED
}

/// The marks of a value that is loaded from a varying, or kept until it is stored there.
pub(crate) fn precision_of_access(io: &Io) -> Flags {
    if io.semantics.has(Semantics::RELAXED) { Flags::RELAXED } else { Flags::NONE }
}

/// The marks of the code that takes a value out of `carriers`. Bits that travel as another type must not be rounded.
/// Nor is a value that arrives in full: clean-up looks through moves, so only some of its users would see it rounded.
pub(crate) fn precision_of_unpacking(module: &Module, value: Id, mut carriers: impl Iterator<Item = Id>) -> Flags {
    let scalar = |id: Id| module.scalar(module.ty(id));
    let is_alike = |carrier: Id| scalar(carrier) == scalar(value) && is_relaxed(module, carrier);
    if carriers.all(is_alike) { precision(module, value) } else { Flags::NONE }
}

/// The marks of an operation that is done to the vertices' values instead of to their blend. A vertex may lie far
/// outside the range of the fragments that are drawn, so only values that had 16 bits there may go on in 16 bits.
pub(crate) fn marks_before_mixing(flags: Flags, are_operands_relaxed: bool) -> Flags {
    if are_operands_relaxed { flags } else { flags.without(Flags::RELAXED) }
}

/// The marks of a sum of squares, and of its root, inside a length. 16 bits that hold the length may not hold those.
pub(crate) fn marks_of_squares(flags: Flags) -> Flags {
    flags.without(Flags::RELAXED)
}

#[inline]
pub(crate) fn is_relaxed(module: &Module, value: Id) -> bool {
    module.flags(value).has(Flags::RELAXED)
}

/// Whether a value must stay an instruction of its own, since its users need its mark.
#[inline]
pub(crate) fn is_non_uniform(module: &Module, value: Id) -> bool {
    module.flags(value).has(Flags::NON_UNIFORM)
}

/// Whether an instruction means no more than its operation says, so that it may be rewritten or looked through.
#[inline]
pub(crate) fn is_transparent(module: &Module, inst: Id) -> bool {
    !module.flags(inst).has(Flags::DECORATED | Flags::NON_UNIFORM)
}

/// Whether `outer` may take over the work of its operand `inner`, without doing it in fewer bits.
#[inline]
pub(crate) fn may_absorb(module: &Module, outer: Id, inner: Id) -> bool {
    is_relaxed(module, inner) || !is_relaxed(module, outer)
}

/// Whether the users of `copy` may use its `source` instead.
#[inline]
pub(crate) fn may_skip_copy(module: &Module, copy: Id, source: Id) -> bool {
    !is_non_uniform(module, copy) || is_non_uniform(module, source) || module.is_constant(source)
}

/// Marks `new`, which is to replace `old`, as the users of `old` need it.
pub(crate) fn hand_on_non_uniform(module: &mut Module, old: Id, new: Id) {
    let is_global = || module.block_of(new) == Block::NONE && module.op(new) != Op::FunctionParameter;
    if is_non_uniform(module, old) && !is_global() {
        module.add_flags(new, Flags::NON_UNIFORM);
    }
}

/// Replaces an instruction with a value that it equals, by way of a copy if its users need its mark.
/// Returns whether the instruction stayed, as that copy.
#[inline]
pub(crate) fn replace_or_copy(module: &mut Module, inst: Id, value: Id) -> bool {
    let stays = is_non_uniform(module, inst);
    if stays {
        module.redefine(inst, Op::CopyObject, module.ty(inst), &[value], &[]);
    } else {
        module.replace(inst, value);
    }
    stays
}

/// A builder in front of an instruction, for code that does part of its work.
#[inline]
pub(crate) fn builder_for(module: &mut Module, inst: Id) -> Builder<'_> {
    let flags = precision(module, inst);
    let mut b = module.before(inst);
    b.new_flags = flags;
    b
}

#[inline]
pub(crate) fn is_commutative(op: Op) -> bool {
    matches!(op, Op::FAdd | Op::FMul | Op::Dot | Op::IAdd | Op::IMul | Op::IEqual | Op::INotEqual)
        || matches!(op, Op::LogicalAnd | Op::LogicalOr | Op::LogicalEqual | Op::LogicalNotEqual)
        || matches!(op, Op::BitwiseAnd | Op::BitwiseOr | Op::BitwiseXor | Op::FOrdEqual | Op::FUnordNotEqual)
}

/// Whether two instructions do the same to the same operands, with the same marks.
#[inline]
pub(crate) fn are_equal(module: &Module, left: Id, right: Id) -> bool {
    let op = module.op(left);
    op == module.op(right)
        && module.ty(left) == module.ty(right)
        && module.flags(left) == module.flags(right)
        && module.literals(left).iter().eq(module.literals(right))
        && (module.args(left).eq(module.args(right))
            || is_commutative(op) && module.args(left).rev().eq(module.args(right)))
        && module.annotations(left) == module.annotations(right)
}
