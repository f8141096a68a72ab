//! The algebraic identities. No rule makes more instructions than it removes, and none lets an error grow.
//!
//! To add one, add a row: its kind, its operations, a pattern for each operand, and the result. `pattern` explains
//! the words. The first row that fits is applied.

use super::casts::{cast_before_moving, choose_uncast};
use super::fold::{constant_lane, fold_lanes};
use super::pattern::Pattern::{
    Again, AllOnes, Any, Bits, Constant, Float, IdentityMatrix, MinusZero, Nested, NotConstant, Of, Splat, Unwritten,
};
use super::pattern::Rewrite::{Becomes, By, Gives, Is};
use super::pattern::Term::{InnerX, InnerY, X, Y, Z};
use super::pattern::{Kind, Operation, Replacement, Rule, is_result_of, splat_bits};
use crate::ir::{Id, Lane, Module, Op, Select};
use crate::semantics::identity::{is_relaxed, is_transparent, may_absorb};

macro_rules! rules {
    ($($kind:ident $($op:ident)|+ ($($operand:expr),+) => $rewrite:expr;)*) => {
        &[$(Rule { kind: Kind::$kind, ops: &[$(Op::$op),+], operands: &[$($operand),+], rewrite: $rewrite }),*]
    };
}

pub(super) const RULES: &[Rule] = rules! {
    Move VectorExtractDynamic (Any, Constant) => By(extract_fixed_lane);
    Move VectorInsertDynamic (Any, Any, Constant) => By(insert_fixed_lane);
    Move Transpose (Nested) => Is(InnerX);
    Move Bitcast | CopyLogical (Any) => By(skip_cast_to_own_type);
    Move Bitcast | CopyLogical (Nested) => By(join_casts);
    Move Bitcast (Of(Op::VectorShuffle)) => By(cast_before_moving);
    Move Bitcast (Of(Op::CompositeConstruct)) => By(cast_before_moving);
    Move Bitcast (Of(Op::CompositeExtract)) => By(cast_before_moving);
    Move Bitcast (Of(Op::CompositeInsert)) => By(cast_before_moving);
    Move Bitcast (Of(Op::Select)) => By(choose_uncast);

    Move Select (Bits(1)) => Is(Y);
    Move Select (Bits(0)) => Is(Z);
    Move Select (Any, Any, Again) => Is(Y);
    Move Select (Any, Any, Unwritten) => Is(Y);
    Move Select (Any, Unwritten) => Is(Z);
    Move Select (Of(Op::LogicalNot)) => Becomes(Op::Select, &[InnerX, Z, Y]);
    Move Select (Constant) => By(select_fixed_lanes);
    Move Select (Splat) => By(select_by_scalar);
    Move Select (Any, Nested) => By(skip_inner_select);
    Move Select (Any, Any, Nested) => By(skip_inner_select);
    Move Select (Any) => By(select_booleans);

    Exact LogicalNot (Nested) => Is(InnerX);
    Exact LogicalNot (Any) => By(negate_comparison);
    Exact Any | All (Splat) => Is(InnerX);
    Exact LogicalAnd | LogicalOr (Any, Again) => Is(X);
    Exact LogicalAnd | LogicalEqual (Any, Bits(1)) => Is(X);
    Exact LogicalOr | LogicalNotEqual (Any, Bits(0)) => Is(X);
    Exact LogicalAnd (Any, Bits(0)) => Is(Y);
    Exact LogicalOr (Any, Bits(1)) => Is(Y);
    Exact LogicalEqual (Any, Bits(0)) => Becomes(Op::LogicalNot, &[X]);
    Exact LogicalNotEqual (Any, Bits(1)) => Becomes(Op::LogicalNot, &[X]);

    Exact IEqual | SLessThanEqual | SGreaterThanEqual | ULessThanEqual | UGreaterThanEqual (Any, Again) => Gives(1);
    Exact INotEqual | SLessThan | SGreaterThan | ULessThan | UGreaterThan (Any, Again) => Gives(0);
    Exact IEqual | SLessThanEqual | SGreaterThanEqual | ULessThanEqual | UGreaterThanEqual
        | INotEqual | SLessThan | SGreaterThan | ULessThan | UGreaterThan
        | FOrdEqual | FOrdNotEqual | FOrdLessThan | FOrdLessThanEqual | FOrdGreaterThan | FOrdGreaterThanEqual
        | FUnordEqual | FUnordNotEqual | FUnordLessThan | FUnordLessThanEqual | FUnordGreaterThan
        | FUnordGreaterThanEqual (Of(Op::Select), Constant) => By(compare_choices);

    Exact SNegate | Not (Nested) => Is(InnerX);
    Exact IAdd | ISub | BitwiseOr | BitwiseXor (Any, Bits(0)) => Is(X);
    Exact ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic (Any, Bits(0)) => Is(X);
    Exact IMul | SDiv | UDiv (Any, Bits(1)) => Is(X);
    Exact IMul | BitwiseAnd (Any, Bits(0)) => Gives(0);
    Exact UMod (Any, Bits(1)) => Gives(0);
    Exact BitwiseAnd (Any, AllOnes) => Is(X);
    Exact BitwiseOr (Any, AllOnes) => Is(Y);
    Exact ISub | BitwiseXor (Any, Again) => Gives(0);
    Exact BitwiseAnd | BitwiseOr | SMin | SMax | UMin | UMax (Any, Again) => Is(X);
    Exact ISub (Of(Op::IAdd)) => By(cancel_term);
    Exact IAdd | IMul | BitwiseAnd | BitwiseOr | BitwiseXor (Nested, Constant) => By(join_integer_constants);

    Exact FAdd (Any, MinusZero) => Is(X);
    Exact FSub (Any, Bits(0)) => Is(X);
    Fast FAdd | FSub (Any, Float(0.0)) => Is(X);
    Exact FAdd (Any, Of(Op::FNegate)) => Becomes(Op::FSub, &[X, InnerY]);
    Exact FSub (Any, Of(Op::FNegate)) => Becomes(Op::FAdd, &[X, InnerY]);
    Exact FAdd (Of(Op::FNegate)) => Becomes(Op::FSub, &[Y, InnerX]);
    Fast FSub (Float(0.0)) => Becomes(Op::FNegate, &[Y]);
    Fast FSub (Any, Again) => Gives(0);

    Exact FMul | VectorTimesScalar | FDiv (Any, Float(1.0)) => Is(X);
    Fast FMul | VectorTimesScalar | Dot | Cross | MatrixTimesVector | VectorTimesMatrix (Any, Float(0.0)) => Gives(0);
    Fast FMul | VectorTimesScalar | Dot | Cross | MatrixTimesVector | VectorTimesMatrix (Float(0.0)) => Gives(0);
    Fast FDiv (Float(0.0), NotConstant) => Gives(0);
    Exact FMul | VectorTimesScalar (Any, Float(-1.0)) => Becomes(Op::FNegate, &[X]);
    Exact VectorTimesScalar (Float(1.0)) => By(repeat_factor);
    Exact FMul (Any, Splat) => Becomes(Op::VectorTimesScalar, &[X, InnerY]);
    Exact FMul (Splat) => Becomes(Op::VectorTimesScalar, &[Y, InnerX]);
    Fast FMul | VectorTimesScalar (Nested, Constant) => By(join_factors);
    Fast MatrixTimesVector (IdentityMatrix) => Is(Y);
    Fast VectorTimesMatrix (Any, IdentityMatrix) => Is(X);
    Fast Dot (Any, Constant) => By(dot_with_axis);

    Exact FNegate (Nested) => Is(InnerX);
    Exact FAbs (Of(Op::FNegate)) => Becomes(Op::FAbs, &[InnerX]);
    Exact FAbs | Floor | Ceil | Trunc | RoundEven | FSign (Nested) => Is(X);
    Exact FMin | FMax | NMin | NMax (Any, Again) => Is(X);
    Exact FMin | FMax | FClamp (Nested) => By(skip_repeated_bounds);
    Fast Normalize (Nested) => Is(X);
    Fast Pow (Any, Float(1.0)) => Is(X);
    Fast Pow (Any, Float(2.0)) => Becomes(Op::FMul, &[X, X]);
    Fast FMix (Any, Again) => Is(X);
    Fast FMix (Any, Any, Float(0.0)) => Is(X);
    Fast FMix (Any, Any, Float(1.0)) => Is(Y);
    Fast FMix (Float(0.0)) => Becomes(Op::FMul, &[Y, Z]);
    Fast Fma (Float(0.0)) => Is(Z);
    Fast Fma (Any, Float(0.0)) => Is(Z);
    Fast Fma (Any, Any, Float(0.0)) => Becomes(Op::FMul, &[X, Y]);
    Fast DPdx | DPdy | Fwidth | DPdxFine | DPdyFine | DPdxCoarse | DPdyCoarse (Constant) => Gives(0);
};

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

fn extract_fixed_lane(module: &mut Module, &Operation { x: vector, y: index, .. }: &Operation) -> Option<Replacement> {
    let index = module.constant_u32(index).filter(|&index| index < module.width(vector))?;
    Some(Replacement::Lanes([Lane::new(vector, index)].into_iter().collect()))
}

fn insert_fixed_lane(module: &mut Module, operation: &Operation) -> Option<Replacement> {
    let Operation { x: vector, y: scalar, z: index, .. } = *operation;
    let index = module.constant_u32(index).filter(|&index| index < module.width(vector))?;
    let source = |lane| if lane == index { Lane::scalar(scalar) } else { Lane::new(vector, lane) };
    Some(Replacement::Lanes((0..module.width(vector)).map(source).collect()))
}

fn skip_cast_to_own_type(module: &mut Module, &Operation { ty, x, .. }: &Operation) -> Option<Replacement> {
    (module.ty(x) == ty).then_some(Replacement::Value(x))
}

fn join_casts(module: &mut Module, &Operation { op, ty, x, .. }: &Operation) -> Option<Replacement> {
    let [source] = module.operands(x);
    if module.ty(source) == ty {
        return Some(Replacement::Value(source));
    }
    let are_numbers = module.scalar(ty).is_some() && module.scalar(module.ty(source)).is_some();
    let is_direct = op == Op::CopyLogical || are_numbers && module.width(source) == module.lane_count(ty);
    is_direct.then(|| Replacement::operation(op, &[source]))
}

fn select_fixed_lanes(module: &mut Module, operation: &Operation) -> Option<Replacement> {
    let Select { condition, if_true, if_false } = module.as_select(operation.inst)?;
    module.scalar(operation.ty)?;
    let pick =
        |lane| Lane::new(if constant_lane(module, condition, lane) == Some(1) { if_true } else { if_false }, lane);
    Some(Replacement::Lanes((0..module.width(condition)).map(pick).collect()))
}

fn select_by_scalar(module: &mut Module, &Operation { x, y, z, .. }: &Operation) -> Option<Replacement> {
    let [condition] = module.operands(x);
    module.version_at_least(4).then(|| Replacement::operation(Op::Select, &[condition, y, z]))
}

/// `c ? (c ? a : b) : d` is `c ? a : d`.
fn skip_inner_select(module: &mut Module, operation: &Operation) -> Option<Replacement> {
    let Select { condition, if_true, if_false } = module.as_select(operation.inst)?;
    let inner = |arm| module.as_select(arm).filter(|inner| inner.condition == condition && is_transparent(module, arm));
    let arms = (
        inner(if_true).map_or(if_true, |inner| inner.if_true),
        inner(if_false).map_or(if_false, |inner| inner.if_false),
    );
    (arms != (if_true, if_false)).then(|| Replacement::operation(Op::Select, &[condition, arms.0, arms.1]))
}

fn select_booleans(module: &mut Module, operation: &Operation) -> Option<Replacement> {
    let Select { condition, if_true, if_false } = module.as_select(operation.inst)?;
    if module.ty(condition) != operation.ty {
        return None;
    }
    Some(match (splat_bits(module, if_true), splat_bits(module, if_false)) {
        (Some(1), Some(0)) => Replacement::Value(condition),
        (Some(0), Some(1)) => Replacement::operation(Op::LogicalNot, &[condition]),
        (_, bits) if bits == Some(0) || if_false == condition => {
            Replacement::operation(Op::LogicalAnd, &[condition, if_true])
        }
        (bits, _) if bits == Some(1) || if_true == condition => {
            Replacement::operation(Op::LogicalOr, &[condition, if_false])
        }
        _ => return None,
    })
}

fn negate_comparison(module: &mut Module, &Operation { x: comparison, .. }: &Operation) -> Option<Replacement> {
    let mut pairs = OPPOSITES.into_iter().flat_map(|(one, other)| [(one, other), (other, one)]);
    let (_, opposite) = pairs.find(|pair| is_result_of(module, comparison, pair.0))?;
    Some(Replacement::Marked(opposite, module.arg_list(comparison), module.flags(comparison)))
}

/// A comparison of a choice between constants is a choice between its outcomes.
fn compare_choices(module: &mut Module, &Operation { op, ty, x, y, .. }: &Operation) -> Option<Replacement> {
    let Select { condition, if_true, if_false } = module.as_select(x)?;
    if module.ty(condition) != ty || !module.is_constant(if_true) || !module.is_constant(if_false) {
        return None;
    }
    let [if_true, if_false] = [if_true, if_false].map(|arm| fold_lanes(module, op, ty, &[arm, y]));
    Some(Replacement::operation(Op::Select, &[condition, if_true?.value, if_false?.value]))
}

/// `(a + b) - b` is `a`.
fn cancel_term(module: &mut Module, &Operation { x: sum, y: term, .. }: &Operation) -> Option<Replacement> {
    match module.operands(sum) {
        [rest, other] | [other, rest] if other == term => Some(Replacement::Value(rest)),
        _ => None,
    }
}

/// The variable and the constant operand of a commutative operation.
fn variable_and_constant(module: &Module, inst: Id) -> Option<(Id, Id)> {
    match module.operands(inst) {
        [variable, constant] | [constant, variable] if module.is_constant(constant) => Some((variable, constant)),
        _ => None,
    }
}

/// `(a + 2) + 3` is `a + 5`.
fn join_integer_constants(
    module: &mut Module,
    &Operation { inst, op, ty, x, y, .. }: &Operation,
) -> Option<Replacement> {
    let (variable, constant) = variable_and_constant(module, x)?;
    let joined = fold_lanes(module, op, ty, &[constant, y])?.value;
    may_absorb(module, inst, x).then(|| Replacement::operation(op, &[variable, joined]))
}

/// `(a * 2) * 3` is `a * 6`.
fn join_factors(module: &mut Module, &Operation { inst, op, ty, x, y, .. }: &Operation) -> Option<Replacement> {
    let (variable, constant) = variable_and_constant(module, x).filter(|pair| module.ty(pair.0) == ty)?;
    let joined = fold_lanes(module, Op::FMul, module.ty(y), &[constant, y])?.value;
    let is_alike = module.flags(x) == module.flags(inst) && !is_relaxed(module, x);
    let vanishes = (0..module.width(y)).any(|lane| constant_lane(module, joined, lane) == Some(0));
    (is_alike && !vanishes).then(|| Replacement::operation(op, &[variable, joined]))
}

/// `(1, 1, 1) * a` is `(a, a, a)`.
fn repeat_factor(module: &mut Module, &Operation { ty, y: factor, .. }: &Operation) -> Option<Replacement> {
    Some(Replacement::Lanes((0..module.lane_count(ty)).map(|_| Lane::scalar(factor)).collect()))
}

/// `dot(a, (0, 1, 0))` is `a.y`.
fn dot_with_axis(module: &mut Module, &Operation { ty, x, y: axis, .. }: &Operation) -> Option<Replacement> {
    let one = module.scalar(ty)?.float_bits(1.0);
    let mut weighted = (0..module.width(axis)).filter(|&lane| constant_lane(module, axis, lane) != Some(0));
    let (Some(lane), None) = (weighted.next(), weighted.next()) else { return None };
    (constant_lane(module, axis, lane) == Some(one))
        .then(|| Replacement::Lanes([Lane::new(x, lane)].into_iter().collect()))
}

/// `clamp(clamp(a, low, high), low, high)` needs one clamp.
fn skip_repeated_bounds(module: &mut Module, &Operation { inst, x, .. }: &Operation) -> Option<Replacement> {
    module.args(x).skip(1).eq(module.args(inst).skip(1)).then_some(Replacement::Value(x))
}
