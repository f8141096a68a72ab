//! Replaces operations on constants with their results.

use smallvec::SmallVec;

use crate::ir::{Effect, Id, Ids, Lane, Module, Op};
use crate::semantics::evaluate::{evaluate, float_operand, float_result, is_certain};
use crate::semantics::float::FloatRules;
use crate::semantics::identity::is_transparent;

type Bits = SmallVec<[u64; 4]>;
type Numbers = SmallVec<[f64; 16]>;

#[inline]
pub(super) fn fold(module: &mut Module, inst: Id, floats: &mut FloatRules) -> Option<Id> {
    let is_computed = matches!(module.op(inst).effect(), Effect::Pure | Effect::ReadsConstant);
    if !is_computed || !module.args(inst).all(|arg| module.is_constant(arg)) || !is_transparent(module, inst) {
        return None;
    }
    let (op, ty, args) = (module.op(inst), module.ty(inst), module.arg_list(inst));
    if args.is_empty() {
        return None;
    }
    if op.is_lanewise() || matches!(op, Op::Bitcast | Op::Any | Op::All) {
        let folded = fold_lanes(module, op, ty, &args)?;
        return (folded.is_certain || floats.may_change(module, inst)).then_some(folded.value);
    }
    let folded = fold_geometry(module, op, ty, &args)?;
    (op == Op::Transpose || floats.may_change(module, inst)).then_some(folded)
}

/// A lane of a constant vector, or a constant scalar for any lane.
#[inline]
pub(super) fn constant_lane(module: &Module, constant: Id, lane: u32) -> Option<u64> {
    match module.op(constant) {
        Op::ConstantComposite => module.constant_bits(module.args(constant).nth(lane as usize)?),
        _ => module.lane_bits(Lane::scalar(constant)),
    }
}

pub(super) fn constant_of(module: &mut Module, ty: Id, lanes: &[u64]) -> Id {
    let lane_type = module.lane_type(ty);
    let parts: Ids = lanes.iter().map(|&bits| module.constant(lane_type, bits)).collect();
    if lane_type == ty { parts[0] } else { module.constant_composite(ty, &parts) }
}

pub(super) struct Folded {
    pub value: Id,
    /// Whether every device would have computed just this. Integers and booleans are always certain.
    pub is_certain: bool,
}

/// The result of an operation that works lane by lane, or that joins booleans.
pub(super) fn fold_lanes(module: &mut Module, op: Op, ty: Id, args: &[Id]) -> Option<Folded> {
    let result = module.scalar(ty).filter(|&scalar| module.can_compute_with(scalar))?;
    let operand = module.scalar(module.ty(*args.first()?))?;
    if matches!(op, Op::Any | Op::All) {
        let lanes: Option<Bits> = (0..module.width(args[0])).map(|lane| constant_lane(module, args[0], lane)).collect();
        let is_true = if op == Op::Any { lanes?.contains(&1) } else { !lanes?.contains(&0) };
        return Some(Folded { value: module.constant(ty, is_true.into()), is_certain: true });
    }
    if op == Op::Bitcast && operand.bits != result.bits {
        return None;
    }
    let mut all_are_certain = true;
    let lane = |lane: u32| {
        let mut bits: [u64; 4] = [0; 4];
        for (slot, &arg) in bits.iter_mut().zip(args) {
            *slot = constant_lane(module, arg, lane)?;
        }
        let value = evaluate(op, result, operand, bits)?;
        all_are_certain &= is_certain(op, result, operand, bits, value);
        Some(value)
    };
    let lanes = (0..module.lane_count(ty)).map(lane).collect::<Option<Bits>>()?;
    Some(Folded { value: constant_of(module, ty, &lanes), is_certain: all_are_certain })
}

/// The column type of a matrix and the number of columns, or any other type as one column.
fn columns(module: &Module, ty: Id) -> (Id, u32) {
    if module.op(ty) == Op::TypeMatrix { (module.arg(ty, 0), module.literal(ty, 0)) } else { (ty, 1) }
}

/// The floats of a constant scalar, vector or matrix, column by column.
fn numbers(module: &Module, constant: Id) -> Option<Numbers> {
    let (column_type, count) = columns(module, module.ty(constant));
    let scalar = module.scalar(column_type).filter(|scalar| scalar.is_float())?;
    let has_columns = count > 1 && module.op(constant) == Op::ConstantComposite;
    let column = |index: u32| if has_columns { module.arg(constant, index as usize) } else { constant };
    let lanes = |index: u32| (0..module.lane_count(column_type)).map(move |lane| (index, lane));
    (0..count)
        .flat_map(lanes)
        .map(|(index, lane)| float_operand(scalar, constant_lane(module, column(index), lane)?))
        .collect()
}

fn fold_geometry(module: &mut Module, op: Op, ty: Id, args: &[Id]) -> Option<Id> {
    let (column_type, count) = columns(module, ty);
    let scalar = module.scalar(column_type).filter(|scalar| scalar.is_float())?;
    let rows = module.lane_count(column_type) as usize;
    let (left, right) = (numbers(module, args[0])?, numbers(module, args[args.len() - 1])?);
    let dot = |x: &[f64], y: &[f64]| x.iter().zip(y).map(|(x, y)| x * y).sum::<f64>();
    let length = |x: &[f64]| libm::sqrt(dot(x, x));
    let row = |index: usize, step: usize| left.iter().copied().skip(index).step_by(step).collect::<Numbers>();
    let values = match op {
        Op::Dot | Op::VectorTimesMatrix => right.chunks(left.len()).map(|column| dot(&left, column)).collect(),
        Op::MatrixTimesVector | Op::MatrixTimesMatrix => {
            let product = |column: &[f64]| (0..rows).map(|index| dot(&row(index, rows), column)).collect::<Numbers>();
            right.chunks((left.len() / rows).max(1)).flat_map(product).collect()
        }
        Op::MatrixTimesScalar => left.iter().map(|x| x * right[0]).collect(),
        Op::Transpose => (0..count as usize).flat_map(|index| row(index, count as usize)).collect(),
        Op::Length => Numbers::from_elem(length(&left), 1),
        Op::Distance => {
            Numbers::from_elem(length(&left.iter().zip(&right).map(|(x, y)| x - y).collect::<Numbers>()), 1)
        }
        Op::Normalize => left.iter().map(|x| x / length(&left)).collect(),
        Op::Cross if left.len() == 3 && right.len() == 3 => {
            [(1, 2), (2, 0), (0, 1)].into_iter().map(|(i, j)| left[i] * right[j] - left[j] * right[i]).collect()
        }
        _ => return None,
    };
    let bits = values.into_iter().map(|value| float_result(scalar, value)).collect::<Option<Bits>>()?;
    if bits.len() != rows * count as usize {
        return None;
    }
    let parts: Ids = bits.chunks(rows).map(|column| constant_of(module, column_type, column)).collect();
    Some(if count == 1 { parts[0] } else { module.constant_composite(ty, &parts) })
}
