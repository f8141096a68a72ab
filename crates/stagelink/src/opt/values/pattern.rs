//! The language of the table in `rules`: what a rule matches, and what it gives instead.

use super::fold::constant_lane;
use crate::ir::{Flags, Id, Ids, Lanes, Module, Op};
use crate::semantics::identity::is_transparent;

pub(super) struct Rule {
    pub kind: Kind,
    pub ops: &'static [Op],
    /// One for each leading operand. Of commutative operands, a constant comes second.
    pub operands: &'static [Pattern],
    pub rewrite: Rewrite,
}

/// Where a rule may be applied. `algebra` sees to it, so no rule asks for itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// It only moves bits, so it holds for every type and float mode.
    Move,
    /// It gives the same number, except where a stage wants subnormal numbers flushed.
    Exact,
    /// It holds for real numbers, and may change a rounding, the sign of a zero or a NaN.
    Fast,
}

#[derive(Clone, Copy)]
pub(super) enum Pattern {
    Any,
    Constant,
    NotConstant,
    /// A constant with these bits in every lane. `true` is 1.
    Bits(u64),
    AllOnes,
    /// A constant with this number in every lane. Zero has either sign.
    Float(f64),
    MinusZero,
    IdentityMatrix,
    Unwritten,
    /// The value of the operand before it.
    Again,
    /// A result of this operation.
    Of(Op),
    /// A result of the operation that is being matched.
    Nested,
    /// A vector that is constructed of one scalar.
    Splat,
}

/// One of the first three operands, or the first operand of what made it.
#[derive(Clone, Copy)]
pub(super) enum Term {
    X,
    Y,
    Z,
    InnerX,
    InnerY,
}

#[derive(Clone, Copy)]
pub(super) enum Rewrite {
    Is(Term),
    /// The constant with these bits in every lane.
    Gives(u64),
    Becomes(Op, &'static [Term]),
    /// A function that may still refuse. It may make constants, and changes nothing else.
    By(fn(&mut Module, &Operation) -> Option<Replacement>),
}

/// The instruction that is being matched.
#[derive(Clone, Copy)]
pub(super) struct Operation {
    pub inst: Id,
    pub op: Op,
    pub ty: Id,
    /// Its first operands, or `Id::NONE`.
    pub x: Id,
    pub y: Id,
    pub z: Id,
}

pub(super) enum Replacement {
    Value(Id),
    /// These lanes, cast to the type of the result where theirs is another.
    Lanes(Lanes),
    /// Another operation in the same place, with the same marks.
    Operation(Op, Ids),
    /// The same, with these marks.
    Marked(Op, Ids, Flags),
}

impl Replacement {
    pub fn operation(op: Op, args: &[Id]) -> Replacement {
        Replacement::Operation(op, args.into())
    }
}

impl Rule {
    #[inline]
    pub fn matches(&self, module: &Module, operation: &Operation) -> bool {
        let Operation { op, x, y, z, .. } = *operation;
        let operands = [(Id::NONE, x), (x, y), (y, z)];
        self.operands.iter().zip(operands).all(|(pattern, (previous, value))| match *pattern {
            Pattern::Any => true,
            Pattern::Constant => module.is_constant(value),
            Pattern::NotConstant => !module.is_constant(value),
            Pattern::Bits(bits) => splat_bits(module, value) == Some(bits),
            Pattern::AllOnes => {
                module.scalar(module.ty(value)).is_some_and(|scalar| splat_bits(module, value) == Some(scalar.mask()))
            }
            Pattern::Float(number) => splat_number(module, value) == Some(number),
            Pattern::MinusZero => splat_number(module, value).map(f64::to_bits) == Some((-0.0f64).to_bits()),
            Pattern::IdentityMatrix => is_identity(module, value),
            Pattern::Unwritten => module.op(value) == Op::Unwritten,
            Pattern::Again => value == previous,
            Pattern::Of(maker) => is_result_of(module, value, maker),
            Pattern::Nested => is_result_of(module, value, op),
            Pattern::Splat => is_splat(module, value),
        })
    }

    pub fn replacement(&self, module: &mut Module, operation: &Operation) -> Option<Replacement> {
        let value = |term: &Term| match term {
            Term::X => operation.x,
            Term::Y => operation.y,
            Term::Z => operation.z,
            Term::InnerX => module.arg(operation.x, 0),
            Term::InnerY => module.arg(operation.y, 0),
        };
        match self.rewrite {
            Rewrite::Is(term) => Some(Replacement::Value(value(&term))),
            Rewrite::Gives(bits) => Some(Replacement::Value(module.splat(operation.ty, bits))),
            Rewrite::Becomes(op, terms) => Some(Replacement::Operation(op, terms.iter().map(value).collect())),
            Rewrite::By(function) => function(module, operation),
        }
    }
}

/// Whether an `op` that may be looked through made `value`.
#[inline]
pub(super) fn is_result_of(module: &Module, value: Id, op: Op) -> bool {
    module.op(value) == op && is_transparent(module, value)
}

fn is_splat(module: &Module, vector: Id) -> bool {
    is_result_of(module, vector, Op::CompositeConstruct) && {
        let [first] = module.operands(vector);
        module.width(first) == 1 && module.args(vector).all(|part| part == first)
    }
}

/// The bits of a constant that has the same in every lane.
#[inline]
pub(super) fn splat_bits(module: &Module, value: Id) -> Option<u64> {
    match module.op(value) {
        Op::Constant | Op::ConstantTrue | Op::ConstantFalse => module.constant_bits(value),
        Op::ConstantNull | Op::Undef => Some(0),
        // Equal constants are one instruction.
        Op::ConstantComposite => {
            let first = module.args(value).next()?;
            if module.args(value).all(|lane| lane == first) { module.constant_bits(first) } else { None }
        }
        _ => None,
    }
}

#[inline]
fn splat_number(module: &Module, value: Id) -> Option<f64> {
    let bits = splat_bits(module, value)?;
    module.scalar(module.ty(value)).filter(|scalar| scalar.is_float()).map(|scalar| scalar.float_value(bits))
}

fn is_identity(module: &Module, matrix: Id) -> bool {
    let is_unit = |(column, position): (Id, u32)| {
        let number = |row| Some(module.scalar(module.ty(column))?.float_value(constant_lane(module, column, row)?));
        module.width(column) as usize == module.arg_count(matrix)
            && (0..module.width(column)).all(|row| number(row) == Some(f64::from(row == position)))
    };
    module.op(matrix) == Op::ConstantComposite && module.args(matrix).zip(0..).all(is_unit)
}
