//! Single scalars of values of any shape, and what each operation computes them from.

use smallvec::{SmallVec, smallvec};

use crate::ir::{Effect, Flags, Id, Lane, Module, Op, Scalar};

pub(super) type Path = SmallVec<[u32; 3]>;

/// The scalar that `path` leads to within `value`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Part {
    pub value: Id,
    pub path: Path,
}

impl Part {
    pub fn of_lane(module: &Module, lane: Lane) -> Part {
        Part::new(module, lane.value, &[lane.index][..usize::from(module.width(lane.value) > 1)])
    }

    /// Looks through the instructions that only move the scalar.
    pub fn new(module: &Module, value: Id, path: &[u32]) -> Part {
        const LONGEST_CHAIN: usize = 32;
        let mut part: Part = Part { value, path: path.into() };
        for _ in 0..LONGEST_CHAIN {
            if part.step_back(module).is_none() {
                break;
            }
        }
        part
    }

    fn step_back(&mut self, module: &Module) -> Option<()> {
        let (value, literals): (Id, &[u32]) = (self.value, module.literals(self.value));
        if let Some(lane) = self.lane(module) {
            let source: Lane = module.source_of(lane);
            if source != lane {
                (self.value, self.path) =
                    (source.value, Path::from_slice(&[source.index][..usize::from(module.width(source.value) > 1)]));
                return Some(());
            }
        }
        self.value = match module.op(value) {
            Op::CompositeExtract => {
                self.path.insert_from_slice(0, literals);
                module.arg(value, 0)
            }
            Op::CompositeInsert if self.path.starts_with(literals) => {
                self.path.drain(..literals.len());
                module.arg(value, 0)
            }
            Op::CompositeInsert => module.arg(value, 1),
            Op::CompositeConstruct | Op::ConstantComposite
                if self.lane(module).is_none() && module.part_count(module.ty(value)).is_some() =>
            {
                module.get_arg(value, self.path.remove(0) as usize)?
            }
            Op::Transpose => {
                self.path.reverse();
                module.arg(value, 0)
            }
            Op::CopyLogical => module.arg(value, 0),
            _ => return None,
        };
        Some(())
    }

    /// The same scalar as a lane, if its value is a scalar or vector.
    pub fn lane(&self, module: &Module) -> Option<Lane> {
        module.scalar(module.ty(self.value)).map(|_| Lane::new(self.value, self.path.first().copied().unwrap_or(0)))
    }

    pub fn scalar(&self, module: &Module) -> Option<Scalar> {
        module.scalar(
            self.path.iter().try_fold(module.ty(self.value), |ty: Id, &index: &u32| module.part_type(ty, index))?,
        )
    }

    pub fn bits(&self, module: &Module) -> Option<u64> {
        module.lane_bits(Lane::scalar(self.value))
    }
}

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
    let (inst, op): (Id, Op) = (part.value, module.op(part.value));
    let scalar: Scalar = part.scalar(module).filter(|&scalar: &Scalar| is_movable(scalar))?;
    if module.flags(inst).has(Flags::DECORATED | Flags::NON_UNIFORM) {
        return None;
    }
    let flags: Flags = module.flags(inst) & Flags::NO_CONTRACTION;
    let is_same_shape =
        |arg: Id| module.scalar(module.ty(arg)).is_some_and(is_movable) && module.width(arg) == module.width(inst);
    let is_lanewise: bool = op.is_lanewise() && op.effect() != Effect::Convergent && op != Op::FmaKHR;
    if is_lanewise || op == Op::Bitcast && is_same_shape(module.arg(inst, 0)) {
        let mut operands: SmallVec<[A::Value; 3]> = SmallVec::new();
        for (index, arg) in module.args(inst).enumerate() {
            let is_scalar: bool = module.scalar(module.ty(arg)).is_some() && module.width(arg) == 1;
            operands.push(algebra.operand(index, if is_scalar { &[] } else { &part.path })?);
        }
        return algebra.apply(if op == Op::VectorTimesScalar { Op::FMul } else { op }, scalar, flags, &operands);
    }
    if !may_reassociate || flags != Flags::NONE || !scalar.is_float() {
        return None;
    }
    let length = |arg: usize| module.part_count(module.ty(module.arg(inst, arg))).unwrap_or(1);
    let mut sum = Sum { algebra, scalar };
    match (op, &part.path[..]) {
        (Op::Dot, []) => sum.dot(length(0), |k: u32| [(0, smallvec![k]), (1, smallvec![k])]),
        (Op::MatrixTimesVector, &[row]) => sum.dot(length(1), |k: u32| [(0, smallvec![k, row]), (1, smallvec![k])]),
        (Op::VectorTimesMatrix, &[column]) => {
            sum.dot(length(0), |k: u32| [(1, smallvec![column, k]), (0, smallvec![k])])
        }
        (Op::MatrixTimesMatrix, &[column, row]) => {
            sum.dot(length(0), |k: u32| [(0, smallvec![k, row]), (1, smallvec![column, k])])
        }
        (Op::MatrixTimesScalar, path) => sum.dot(1, |_| [(0, path.into()), (1, smallvec![])]),
        (Op::OuterProduct, &[column, row]) => sum.dot(1, |_| [(0, smallvec![row]), (1, smallvec![column])]),
        (Op::Cross, &[lane]) => {
            let (next, last): (u32, u32) = ((lane + 1) % 3, (lane + 2) % 3);
            let left: A::Value = sum.dot(1, |_| [(0, smallvec![next]), (1, smallvec![last])])?;
            let right: A::Value = sum.dot(1, |_| [(0, smallvec![last]), (1, smallvec![next])])?;
            sum.apply(Op::FSub, &[left, right])
        }
        (Op::Length, []) if length(0) > 1 => {
            let square: A::Value = sum.dot(length(0), |k: u32| [(0, smallvec![k]), (0, smallvec![k])])?;
            sum.apply(Op::Sqrt, &[square])
        }
        (Op::Normalize, &[lane]) => {
            let square: A::Value = sum.dot(length(0), |k: u32| [(0, smallvec![k]), (0, smallvec![k])])?;
            let operands: [A::Value; 2] = [sum.algebra.operand(0, &[lane])?, sum.apply(Op::InverseSqrt, &[square])?];
            sum.apply(Op::FMul, &operands)
        }
        _ => None,
    }
}

/// Every stage can compute with these, so moving code never needs a capability.
pub(super) fn is_movable(scalar: Scalar) -> bool {
    matches!(scalar.bits, 1 | 32)
}

struct Sum<'a, A> {
    algebra: &'a mut A,
    scalar: Scalar,
}

impl<A: Algebra> Sum<'_, A> {
    fn apply(&mut self, op: Op, operands: &[A::Value]) -> Option<A::Value> {
        self.algebra.apply(op, self.scalar, Flags::NONE, operands)
    }

    fn dot(&mut self, terms: u32, factors: impl Fn(u32) -> [(usize, Path); 2]) -> Option<A::Value> {
        let operands: Option<SmallVec<[A::Value; 8]>> = (0..terms)
            .flat_map(factors)
            .map(|(arg, path): (usize, SmallVec<[u32; 3]>)| self.algebra.operand(arg, &path))
            .collect();
        self.apply(if terms == 1 { Op::FMul } else { Op::Dot }, &operands?)
    }
}
