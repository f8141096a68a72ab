//! Lets floats be moved as floats, where a translator keeps every value as unsigned bits.
//!
//! zink puts each swizzle, select and phi between two bitcasts, which hides from the linker what a varying is.

use super::fold::{constant_lane, fold_lanes};
use super::pattern::{Operation, Replacement, is_result_of};
use crate::ir::{Builder, Id, Ids, Lane, Lanes, Module, Op, Select};
use crate::semantics::evaluate::float_operand;
use crate::semantics::identity::is_transparent;
use crate::semantics::stage::is_computable;

/// What a bitcast was made from, if that has as many lanes, and they are of this type.
fn cast_from(module: &Module, value: Id, lane_type: Id) -> Option<Id> {
    if !is_result_of(module, value, Op::Bitcast) {
        return None;
    }
    let [source] = module.operands(value);
    (module.lane_type(module.ty(source)) == lane_type && module.width(source) == module.width(value)).then_some(source)
}

/// The bits of a value as a `ty`, if that takes no instruction.
fn without_cast(module: &mut Module, value: Id, ty: Id) -> Option<Id> {
    if !module.is_constant(value) {
        return cast_from(module, value, module.lane_type(ty));
    }
    // A device may flush bits that look like a subnormal float.
    let scalar = module.scalar(ty)?;
    let is_safe = |lane| constant_lane(module, value, lane).is_some_and(|bits| float_operand(scalar, bits).is_some());
    if scalar.is_float() && !(0..module.width(value)).all(is_safe) {
        return None;
    }
    Some(fold_lanes(module, Op::Bitcast, ty, &[value])?.value)
}

fn keeps_lanes(module: &Module, &Operation { ty, x, .. }: &Operation) -> bool {
    is_computable(module, ty) && is_computable(module, module.ty(x)) && module.width(x) == module.lane_count(ty)
}

/// A cast of moved lanes is a move of cast lanes, if at most one of their sources still needs the cast.
pub(super) fn cast_before_moving(module: &mut Module, operation: &Operation) -> Option<Replacement> {
    if !keeps_lanes(module, operation) {
        return None;
    }
    let lane_type = module.lane_type(operation.ty);
    let (mut lanes, mut uncast) = (module.lanes_of(operation.x), None);
    for lane in &mut lanes {
        if let Some(bits) = module.lane_bits(*lane) {
            *lane = Lane::scalar(module.constant(lane_type, bits));
        } else if module.op(lane.value) == Op::Unwritten {
            *lane = Lane::scalar(module.unwritten(lane_type));
        } else if let Some(source) = cast_from(module, lane.value, lane_type) {
            lane.value = source;
        } else if lane.value == operation.x || *uncast.get_or_insert(lane.value) != lane.value {
            return None;
        }
    }
    Some(Replacement::Lanes(lanes))
}

/// The vector or scalar of these lanes, with a cast for each source whose lanes are of another type.
pub(super) fn gather_as(b: &mut Builder<'_>, ty: Id, mut lanes: Lanes) -> Id {
    let lane_type = b.lane_type(ty);
    while let Some(source) = lanes.iter().map(|lane| lane.value).find(|&value| b.lane_type(b.ty(value)) != lane_type) {
        let width = b.width(source);
        let cast_type = if width == 1 { lane_type } else { b.vector_type(lane_type, width) };
        let cast = b.bitcast(cast_type, source);
        lanes.iter_mut().filter(|lane| lane.value == source).for_each(|lane| lane.value = cast);
    }
    b.gather(&lanes)
}

/// A cast of a choice between casts back is a choice between what they cast.
pub(super) fn choose_uncast(module: &mut Module, operation: &Operation) -> Option<Replacement> {
    let Select { condition, if_true, if_false } = module.as_select(operation.x)?;
    if !keeps_lanes(module, operation) {
        return None;
    }
    let [if_true, if_false] = [if_true, if_false].map(|arm| without_cast(module, arm, operation.ty));
    Some(Replacement::operation(Op::Select, &[condition, if_true?, if_false?]))
}

/// A phi of cast floats is a cast of a phi of those floats, which its users then see through.
#[inline]
pub(super) fn join_uncast(module: &mut Module, phi: Id) -> Option<Id> {
    let [source] = module.args(phi).find_map(|arg| module.operands_if(arg, Op::Bitcast))?;
    let (ty, block) = (module.ty(source), module.block_of(phi));
    let is_float = |ty: Id| module.scalar(ty).is_some_and(|scalar| scalar.is_float());
    let fits = is_float(ty) && !is_float(module.ty(phi)) && is_computable(module, ty);
    if !fits || module.width(source) != module.width(phi) || !is_transparent(module, phi) {
        return None;
    }
    let args = module.arg_list(phi).into_iter();
    let args: Ids =
        args.map(|arg| if arg == phi { Some(phi) } else { without_cast(module, arg, ty) }).collect::<Option<_>>()?;
    let joined = module.add_phi(block, ty, &args);
    module.map_args(joined, |arg| if arg == phi { joined } else { arg });
    let bits = module.ty(phi);
    Some(module.after(phi).bitcast(bits, joined))
}
