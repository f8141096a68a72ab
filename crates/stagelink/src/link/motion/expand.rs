//! What each operation computes a single scalar of its result from.

use smallvec::SmallVec;

use super::parts::Part;
use crate::ir::{Effect, Flags, Id, Module, Op, Scalar};
use crate::semantics::identity::{is_transparent, marks_of_squares};
use crate::semantics::stage::is_computable_everywhere;

/// Builds the scalar expression that one instruction stands for.
pub(super) trait Algebra {
    type Value: Copy;

    /// A scalar of the instruction's operand number `arg`.
    fn operand(&mut self, arg: usize, path: &[u32]) -> Option<Self::Value>;

    /// A lanewise operation, or with `Op::Dot` the sum of the products of pairs of operands.
    fn apply(&mut self, op: Op, scalar: Scalar, flags: Flags, operands: &[Self::Value]) -> Option<Self::Value>;
}

/// The expression for one scalar of an instruction's result. Without `may_reassociate`, only lanewise ones have any.
pub(super) fn expand<A: Algebra>(
    module: &Module,
    part: &Part,
    may_reassociate: bool,
    algebra: &mut A,
) -> Option<A::Value> {
    let (inst, op) = (part.value, module.op(part.value));
    let scalar = part.scalar(module).filter(|&scalar| is_computable_everywhere(scalar))?;
    if !is_transparent(module, inst) {
        return None;
    }
    let flags = module.flags(inst);
    let is_same_shape = |arg: Id| {
        module.scalar(module.ty(arg)).is_some_and(is_computable_everywhere) && module.width(arg) == module.width(inst)
    };
    let is_lanewise = op.is_lanewise() && op.effect() != Effect::Convergent && op != Op::FmaKHR;
    if is_lanewise || op == Op::Bitcast && is_same_shape(module.arg(inst, 0)) {
        let mut operands: SmallVec<[A::Value; 3]> = SmallVec::new();
        for (index, arg) in module.args(inst).enumerate() {
            let is_scalar = module.scalar(module.ty(arg)).is_some() && module.width(arg) == 1;
            operands.push(algebra.operand(index, if is_scalar { &[] } else { part.path() })?);
        }
        return algebra.apply(if op == Op::VectorTimesScalar { Op::FMul } else { op }, scalar, flags, &operands);
    }
    if !may_reassociate || flags.has(Flags::NO_CONTRACTION) || !scalar.is_float() {
        return None;
    }
    let length = |arg: usize| module.part_count(module.ty(module.arg(inst, arg))).unwrap_or(1);
    let is_length = matches!(op, Op::Length | Op::Normalize);
    let mut sum = Sum { algebra, scalar, flags: if is_length { marks_of_squares(flags) } else { flags } };
    match (op, part.path()) {
        (Op::Dot, []) => sum.dot(length(0), [(0, &[TERM]), (1, &[TERM])]),
        (Op::MatrixTimesVector, &[row]) => sum.dot(length(1), [(0, &[TERM, row]), (1, &[TERM])]),
        (Op::VectorTimesMatrix, &[column]) => sum.dot(length(0), [(1, &[column, TERM]), (0, &[TERM])]),
        (Op::MatrixTimesMatrix, &[column, row]) => sum.dot(length(0), [(0, &[TERM, row]), (1, &[column, TERM])]),
        (Op::MatrixTimesScalar, &[column, row]) => sum.dot(1, [(0, &[column, row]), (1, &[])]),
        (Op::OuterProduct, &[column, row]) => sum.dot(1, [(0, &[row]), (1, &[column])]),
        (Op::Cross, &[lane]) => {
            let (next, last) = ((lane + 1) % 3, (lane + 2) % 3);
            let left = sum.dot(1, [(0, &[next]), (1, &[last])])?;
            let right = sum.dot(1, [(0, &[last]), (1, &[next])])?;
            sum.apply(Op::FSub, &[left, right])
        }
        (Op::Length, []) if length(0) > 1 => {
            let square = sum.dot(length(0), [(0, &[TERM]), (0, &[TERM])])?;
            sum.apply(Op::Sqrt, &[square])
        }
        (Op::Normalize, &[lane]) => {
            let square = sum.dot(length(0), [(0, &[TERM]), (0, &[TERM])])?;
            let operands = [sum.algebra.operand(0, &[lane])?, sum.apply(Op::InverseSqrt, &[square])?];
            sum.algebra.apply(Op::FMul, scalar, flags, &operands)
        }
        _ => None,
    }
}

/// In the path of a factor, it stands for the number of the term.
const TERM: u32 = u32::MAX;

struct Sum<'a, A> {
    algebra: &'a mut A,
    scalar: Scalar,
    flags: Flags,
}

impl<A: Algebra> Sum<'_, A> {
    fn apply(&mut self, op: Op, operands: &[A::Value]) -> Option<A::Value> {
        self.algebra.apply(op, self.scalar, self.flags, operands)
    }

    /// A factor is the number of an operand, and a path of at most two indices into it.
    fn dot(&mut self, terms: u32, factors: [(usize, &[u32]); 2]) -> Option<A::Value> {
        let mut operands: SmallVec<[A::Value; 8]> = SmallVec::new();
        for term in 0..terms {
            for (arg, pattern) in factors {
                let path = [0, 1].map(|at| pattern.get(at).copied().filter(|&index| index != TERM).unwrap_or(term));
                operands.push(self.algebra.operand(arg, &path[..pattern.len()])?);
            }
        }
        self.apply(if terms == 1 { Op::FMul } else { Op::Dot }, &operands)
    }
}
