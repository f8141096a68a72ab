//! Algebraic identities. No rule makes more instructions than it removes, and none lets an error grow.

use super::fold::{constant_lane, fold_lanes};
use crate::ir::{Builder, Id, Ids, Lane, Lanes, Module, Op, Scalar};
use crate::semantics::float::FloatRules;
use crate::semantics::identity::{is_commutative, is_relaxed, is_transparent, may_absorb};

/// Comparisons that are each other's negation.
const OPPOSITES: [(Op, Op); 8] = [
    (Op::IEqual, Op::INotEqual),
    (Op::LogicalEqual, Op::LogicalNotEqual),
    (Op::SLessThan, Op::SGreaterThanEqual),
    (Op::SGreaterThan, Op::SLessThanEqual),
    (Op::ULessThan, Op::UGreaterThanEqual),
    (Op::UGreaterThan, Op::ULessThanEqual),
    (Op::FOrdEqual, Op::FUnordNotEqual),
    (Op::FUnordEqual, Op::FOrdNotEqual),
];

#[inline]
pub(super) fn simplify_operation(b: &mut Builder<'_>, inst: Id, floats: &mut FloatRules) -> Option<Id> {
    let (op, ty) = (b.op(inst), b.ty(inst));
    let mut args = b.args(inst);
    let (mut x, mut y, z) = (args.next()?, args.next().unwrap_or(Id::NONE), args.next().unwrap_or(Id::NONE));
    drop(args);
    if b.is_constant(x) && is_commutative(op) {
        (x, y) = (y, x);
    }
    let mut rule = Rule { b, floats, inst, op, ty, x, y, z };
    let value = match op {
        Op::Select => rule.select(),
        Op::VectorExtractDynamic | Op::VectorInsertDynamic | Op::Bitcast | Op::CopyLogical | Op::Transpose => {
            rule.moves()
        }
        _ => match rule.b.scalar(ty).filter(|&scalar| rule.b.can_compute_with(scalar))? {
            Scalar::BOOL => rule.logic(),
            scalar if scalar.is_float() => rule.float(),
            scalar => rule.integer(scalar),
        },
    }?;
    // Integer operands may differ from the result in signedness.
    Some(b.bitcast(ty, value))
}

/// One instruction with its first three operands. Of commutative operands, a constant comes second.
struct Rule<'a, 'm> {
    b: &'a mut Builder<'m>,
    floats: &'a mut FloatRules,
    inst: Id,
    op: Op,
    ty: Id,
    x: Id,
    y: Id,
    z: Id,
}

/// The bits of a constant that has the same in every lane.
#[inline]
fn splat_bits(module: &Module, value: Id) -> Option<u64> {
    match module.op(value) {
        Op::Constant | Op::ConstantTrue | Op::ConstantFalse => module.constant_bits(value),
        Op::ConstantNull | Op::Undef => Some(0),
        // Equal constants are one instruction.
        Op::ConstantComposite => {
            let mut lanes = module.args(value);
            lanes.next().filter(|&first| lanes.all(|lane| lane == first)).and_then(|lane| module.constant_bits(lane))
        }
        _ => None,
    }
}

fn splat_number(module: &Module, value: Id) -> Option<f64> {
    let bits = splat_bits(module, value)?;
    module.scalar(module.ty(value)).filter(|scalar| scalar.is_float()).map(|scalar| scalar.float_value(bits))
}

fn is_identity(module: &Module, matrix: Id) -> bool {
    let is_unit = |(column, position): (Id, u32)| {
        let number =
            |row: u32| Some(module.scalar(module.ty(column))?.float_value(constant_lane(module, column, row)?));
        module.width(column) as usize == module.arg_count(matrix)
            && (0..module.width(column)).all(|row| number(row) == Some(f64::from(row == position)))
    };
    module.op(matrix) == Op::ConstantComposite && module.args(matrix).zip(0..).all(is_unit)
}

impl Rule<'_, '_> {
    fn becomes(&mut self, op: Op, args: &[Id]) -> Option<Id> {
        self.b.redefine(self.inst, op, self.ty, args, &[]);
        Some(self.inst)
    }

    /// The first operand of `value`, if an `op` that may be looked through made it.
    #[inline]
    fn inside(&self, value: Id, op: Op) -> Option<Id> {
        (self.b.op(value) == op && is_transparent(self.b, value)).then(|| self.b.arg(value, 0))
    }

    /// The variable and the constant operand of a commutative `op` that made `value`.
    fn with_constant(&self, value: Id, op: Op) -> Option<(Id, Id)> {
        let (left, right) = (self.inside(value, op)?, self.b.arg(value, 1));
        [(left, right), (right, left)].into_iter().find(|pair| self.b.is_constant(pair.1))
    }

    #[inline]
    fn number(&self, value: Id) -> Option<f64> {
        self.b.is_constant(value).then(|| splat_number(self.b, value))?
    }

    /// The scalar that a vector has in every lane.
    #[inline]
    fn repeated(&self, vector: Id) -> Option<Id> {
        let first = self.inside(vector, Op::CompositeConstruct)?;
        (self.b.width(first) == 1 && self.b.args(vector).all(|part| part == first)).then_some(first)
    }

    fn may_change(&mut self) -> bool {
        self.floats.may_change(self.b, self.inst)
    }

    fn zero(&mut self) -> Option<Id> {
        Some(self.b.zero(self.ty))
    }

    fn moves(&mut self) -> Option<Id> {
        let Rule { op, ty, x, y, z, .. } = *self;
        match op {
            Op::VectorExtractDynamic => {
                let index = self.b.constant_u32(y).filter(|&index| index < self.b.width(x))?;
                Some(self.b.lane(x, index))
            }
            Op::VectorInsertDynamic => {
                let index = self.b.constant_u32(z).filter(|&index| index < self.b.width(x))?;
                Some(self.b.emit(Op::CompositeInsert, ty, &[y, x], &[index]))
            }
            Op::Transpose => self.inside(x, op),
            _ if self.b.ty(x) == ty => Some(x),
            _ => {
                let source = self.inside(x, op)?;
                let is_numeric = |ty: Id| self.b.scalar(ty).is_some();
                let is_direct = op == Op::CopyLogical
                    || is_numeric(ty) && self.b.width(source) == self.b.lane_count(ty) && is_numeric(self.b.ty(source));
                if self.b.ty(source) == ty { Some(source) } else { is_direct.then(|| self.becomes(op, &[source]))? }
            }
        }
    }

    fn select(&mut self) -> Option<Id> {
        let Rule { x: condition, y: yes, z: no, .. } = *self;
        if let Some(bits) = splat_bits(self.b, condition) {
            return Some(if bits != 0 { yes } else { no });
        }
        if yes == no || self.b.op(no) == Op::Unwritten {
            return Some(yes);
        }
        if self.b.op(yes) == Op::Unwritten {
            return Some(no);
        }
        if let Some(opposite) = self.inside(condition, Op::LogicalNot) {
            return self.becomes(Op::Select, &[opposite, no, yes]);
        }
        if self.b.is_constant(condition) {
            let pick =
                |lane: u32| Lane::new(if constant_lane(self.b, condition, lane) == Some(1) { yes } else { no }, lane);
            let lanes: Lanes = (0..self.b.width(condition)).map(pick).collect();
            return self.b.scalar(self.ty).map(|_| self.b.gather(&lanes));
        }
        if let Some(scalar) = self.repeated(condition).filter(|_| self.b.version_at_least(4)) {
            return self.becomes(Op::Select, &[scalar, yes, no]);
        }
        let same_choice =
            |arm: Id, side: usize| (self.inside(arm, Op::Select) == Some(condition)).then(|| self.b.arg(arm, side));
        if let (inner_yes, inner_no) = (same_choice(yes, 1), same_choice(no, 2))
            && inner_yes.or(inner_no).is_some()
        {
            return self.becomes(Op::Select, &[condition, inner_yes.unwrap_or(yes), inner_no.unwrap_or(no)]);
        }
        (self.b.ty(condition) == self.ty).then_some(())?;
        match (splat_bits(self.b, yes), splat_bits(self.b, no)) {
            (Some(1), Some(0)) => Some(condition),
            (Some(0), Some(1)) => self.becomes(Op::LogicalNot, &[condition]),
            (_, bits) if bits == Some(0) || no == condition => self.becomes(Op::LogicalAnd, &[condition, yes]),
            (bits, _) if bits == Some(1) || yes == condition => self.becomes(Op::LogicalOr, &[condition, no]),
            _ => None,
        }
    }

    fn logic(&mut self) -> Option<Id> {
        let Rule { op, ty, x, y, .. } = *self;
        match (op, splat_bits(self.b, y)) {
            (Op::LogicalNot, _) => self.inside(x, op).or_else(|| {
                let mut pairs = OPPOSITES.into_iter().flat_map(|(one, other)| [(one, other), (other, one)]);
                let (left, opposite) = pairs.find_map(|(one, other)| Some((self.inside(x, one)?, other)))?;
                let flags = self.b.flags(x);
                self.b.set_flags(self.inst, flags);
                self.becomes(opposite, &[left, self.b.arg(x, 1)])
            }),
            (Op::Any | Op::All, _) => self.repeated(x),
            (Op::LogicalAnd | Op::LogicalOr, _) if x == y => Some(x),
            (Op::LogicalAnd | Op::LogicalEqual, Some(1)) | (Op::LogicalOr | Op::LogicalNotEqual, Some(0)) => Some(x),
            (Op::LogicalAnd | Op::LogicalOr, Some(_)) => Some(y),
            (Op::LogicalEqual | Op::LogicalNotEqual, Some(_)) => self.becomes(Op::LogicalNot, &[x]),
            (
                Op::IEqual | Op::SLessThanEqual | Op::SGreaterThanEqual | Op::ULessThanEqual | Op::UGreaterThanEqual,
                _,
            ) if x == y => Some(self.b.splat(ty, 1)),
            (Op::INotEqual | Op::SLessThan | Op::SGreaterThan | Op::ULessThan | Op::UGreaterThan, _) if x == y => {
                self.zero()
            }
            // A comparison of a choice between constants is a choice between its outcomes.
            (_, Some(_)) if op.is_lanewise() => {
                let condition = self.inside(x, Op::Select).filter(|&condition| self.b.ty(condition) == ty)?;
                let [yes, no] = [1, 2].map(|side| {
                    let arm = Some(self.b.arg(x, side)).filter(|&arm| self.b.is_constant(arm))?;
                    fold_lanes(self.b, op, ty, &[arm, y]).map(|folded| folded.value)
                });
                self.becomes(Op::Select, &[condition, yes?, no?])
            }
            _ => None,
        }
    }

    fn integer(&mut self, scalar: Scalar) -> Option<Id> {
        let Rule { op, ty, x, y, .. } = *self;
        let is_shift = matches!(op, Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic);
        match (op, splat_bits(self.b, y)) {
            (Op::SNegate | Op::Not, _) => self.inside(x, op),
            (Op::IAdd | Op::ISub | Op::BitwiseOr | Op::BitwiseXor, Some(0))
            | (Op::IMul | Op::SDiv | Op::UDiv, Some(1)) => Some(x),
            (Op::IMul | Op::BitwiseAnd, Some(0)) | (Op::UMod, Some(1)) => self.zero(),
            (Op::BitwiseAnd, Some(bits)) if bits == scalar.mask() => Some(x),
            (Op::BitwiseOr, Some(bits)) if bits == scalar.mask() => Some(y),
            (Op::ISub | Op::BitwiseXor, _) if x == y => self.zero(),
            (Op::BitwiseAnd | Op::BitwiseOr | Op::SMin | Op::SMax | Op::UMin | Op::UMax, _) if x == y => Some(x),
            (_, Some(0)) if is_shift => Some(x),
            (Op::ISub, _) => {
                let (left, right) = (self.inside(x, Op::IAdd)?, self.b.arg(x, 1));
                if right == y { Some(left) } else { (left == y).then_some(right) }
            }
            (Op::IAdd | Op::IMul | Op::BitwiseAnd | Op::BitwiseOr | Op::BitwiseXor, _) if self.b.is_constant(y) => {
                let (variable, constant) = self.with_constant(x, op)?;
                let joined = fold_lanes(self.b, op, ty, &[constant, y])?.value;
                if may_absorb(self.b, self.inst, x) { self.becomes(op, &[variable, joined]) } else { None }
            }
            _ => None,
        }
    }

    fn float(&mut self) -> Option<Id> {
        let Rule { op, x, y, z, .. } = *self;
        if self.floats.modes.must_flush() {
            return None;
        }
        match op {
            Op::FAdd | Op::FSub => self.sum(),
            Op::FMul | Op::VectorTimesScalar => self.product(),
            Op::FDiv if self.number(y) == Some(1.0) => Some(x),
            Op::FDiv if self.number(x) == Some(0.0) && !self.b.is_constant(y) && self.may_change() => self.zero(),
            Op::FNegate => self.inside(x, op),
            Op::FAbs if self.b.op(x) == Op::FNegate => self.becomes(op, &[self.inside(x, Op::FNegate)?]),
            Op::FAbs | Op::Floor | Op::Ceil | Op::Trunc | Op::RoundEven | Op::FSign => self.inside(x, op).map(|_| x),
            Op::FMin | Op::FMax | Op::NMin | Op::NMax if x == y => Some(x),
            Op::FMin | Op::FMax | Op::FClamp => {
                self.inside(x, op)?;
                self.b.args(x).skip(1).eq(self.b.args(self.inst).skip(1)).then_some(x)
            }
            Op::Normalize if self.inside(x, op).is_some() && self.may_change() => Some(x),
            Op::Pow if self.number(y) == Some(1.0) && self.may_change() => Some(x),
            Op::Pow if self.number(y) == Some(2.0) && self.may_change() => self.becomes(Op::FMul, &[x, x]),
            Op::FMix if (x == y || self.number(z) == Some(0.0)) && self.may_change() => Some(x),
            Op::FMix if self.number(z) == Some(1.0) && self.may_change() => Some(y),
            Op::FMix if self.number(x) == Some(0.0) && self.may_change() => self.becomes(Op::FMul, &[y, z]),
            Op::Fma if [x, y].iter().any(|&factor| self.number(factor) == Some(0.0)) && self.may_change() => Some(z),
            Op::Fma if self.number(z) == Some(0.0) && self.may_change() => self.becomes(Op::FMul, &[x, y]),
            Op::Dot | Op::Cross | Op::MatrixTimesVector | Op::VectorTimesMatrix
                if [x, y].iter().any(|&factor| self.number(factor) == Some(0.0)) && self.may_change() =>
            {
                self.zero()
            }
            Op::MatrixTimesVector if is_identity(self.b, x) && self.may_change() => Some(y),
            Op::VectorTimesMatrix if is_identity(self.b, y) && self.may_change() => Some(x),
            Op::Dot if self.b.is_constant(y) => {
                let one = self.b.scalar(self.ty)?.float_bits(1.0);
                let mut weighted = (0..self.b.width(y)).filter(|&lane| constant_lane(self.b, y, lane) != Some(0));
                let lane = weighted.next().filter(|_| weighted.next().is_none())?;
                (constant_lane(self.b, y, lane) == Some(one) && self.may_change()).then(|| self.b.lane(x, lane))
            }
            Op::DPdx | Op::DPdy | Op::Fwidth | Op::DPdxFine | Op::DPdyFine | Op::DPdxCoarse | Op::DPdyCoarse
                if self.b.is_constant(x) && self.may_change() =>
            {
                self.zero()
            }
            _ => None,
        }
    }

    fn sum(&mut self) -> Option<Id> {
        let Rule { op, x, y, .. } = *self;
        let adds = op == Op::FAdd;
        if let Some(zero) = self.number(y).filter(|&number| number == 0.0) {
            return (zero.is_sign_negative() == adds || self.may_change()).then_some(x);
        }
        if let Some(negated) = self.inside(y, Op::FNegate) {
            return self.becomes(if adds { Op::FSub } else { Op::FAdd }, &[x, negated]);
        }
        if adds {
            return self.becomes(Op::FSub, &[y, self.inside(x, Op::FNegate)?]);
        }
        if self.number(x) == Some(0.0) && self.may_change() {
            return self.becomes(Op::FNegate, &[y]);
        }
        (x == y && self.may_change()).then(|| self.zero())?
    }

    fn product(&mut self) -> Option<Id> {
        let Rule { op, ty, x, y, .. } = *self;
        let factor = self.number(y);
        if factor == Some(1.0) {
            return Some(x);
        }
        if (factor == Some(0.0) || self.number(x) == Some(0.0)) && self.may_change() {
            return self.zero();
        }
        if factor == Some(-1.0) {
            return self.becomes(Op::FNegate, &[x]);
        }
        if self.number(x) == Some(1.0) && op == Op::VectorTimesScalar {
            let lanes = Ids::from_elem(y, self.b.lane_count(ty) as usize);
            return Some(self.b.emit(Op::CompositeConstruct, ty, &lanes, &[]));
        }
        if op == Op::FMul {
            for (vector, other) in [(x, y), (y, x)] {
                if let Some(scalar) = self.repeated(other) {
                    return self.becomes(Op::VectorTimesScalar, &[vector, scalar]);
                }
            }
        }
        self.b.is_constant(y).then_some(())?;
        let (variable, constant) = self.with_constant(x, op).filter(|pair| self.b.ty(pair.0) == ty)?;
        let factor_type = self.b.ty(y);
        let joined = fold_lanes(self.b, Op::FMul, factor_type, &[constant, y])?.value;
        let is_alike = self.b.flags(x) == self.b.flags(self.inst) && !is_relaxed(self.b, x);
        let vanishes = (0..self.b.width(y)).any(|lane| constant_lane(self.b, joined, lane) == Some(0));
        (is_alike && !vanishes && self.may_change()).then(|| self.becomes(op, &[variable, joined]))?
    }
}
