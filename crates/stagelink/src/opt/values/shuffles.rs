//! Gives each vector that only rearranges lanes the cheapest form that its sources allow.

use smallvec::SmallVec;

use crate::ir::{Builder, Id, Ids, Lane, Module, Op};
use crate::semantics::identity::is_non_uniform;
use crate::semantics::stage::is_computable;

/// A shuffle may leave a lane undefined.
const UNDEFINED_LANE: u32 = u32::MAX;
const LONGEST_CHAIN: usize = 16;

/// Where a lane comes from.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub source: Lane,
    /// A scalar that already holds it, or `Id::NONE`.
    scalar: Id,
}

type Origins = SmallVec<[Origin; 4]>;

#[inline]
pub(crate) fn origin(module: &Module, mut source: Lane) -> Origin {
    let mut scalar = Id::NONE;
    for _ in 0..LONGEST_CHAIN {
        let Some(earlier) = module.step_back(source) else { break };
        source = earlier;
        if module.op(module.ty(source.value)) != Op::TypeVector {
            scalar = source.value;
        }
    }
    Origin { source, scalar }
}

/// Simplifies a `VectorShuffle`, or a `CompositeConstruct` or `CompositeInsert` that makes a vector.
#[inline(never)]
pub(crate) fn simplify_vector(b: &mut Builder<'_>, inst: Id) -> Option<Id> {
    let ty = b.ty(inst);
    if is_non_uniform(b, inst) || !is_computable(b, ty) {
        return None;
    }
    if b.literals(inst).contains(&UNDEFINED_LANE) {
        let defined = b.literals(inst).iter().copied().find(|&index| index != UNDEFINED_LANE).unwrap_or(0);
        b.literals_mut(inst).iter_mut().filter(|index| **index == UNDEFINED_LANE).for_each(|index| *index = defined);
        return Some(inst);
    }
    let lanes: Origins = (0..b.lane_count(ty)).map(|index| origin(b, Lane::new(inst, index))).collect();
    if whole_run(b, &lanes) == lanes.len() {
        return Some(lanes[0].source.value);
    }
    if lanes.iter().all(|lane| b.op(lane.source.value) == Op::Unwritten) {
        return Some(b.unwritten(ty));
    }
    if lanes.iter().all(|lane| b.lane_bits(lane.source).is_some()) {
        return Some(constant_lanes(b, ty, &lanes));
    }
    if let Some(parts) = whole_parts(b, &lanes, false) {
        return reshape(b, inst, Op::CompositeConstruct, &parts, &[]);
    }
    if let Some((sources, indices)) = as_shuffle(b, ty, &lanes) {
        return reshape(b, inst, Op::VectorShuffle, &sources, &indices);
    }
    if let Some((scalar, base, index)) = as_insert(b, ty, &lanes) {
        return reshape(b, inst, Op::CompositeInsert, &[scalar, base], &[index]);
    }
    let parts = whole_parts(b, &lanes, true)?;
    reshape(b, inst, Op::CompositeConstruct, &parts, &[])
}

/// Redefines an instruction, unless that is what it is already.
fn reshape(module: &mut Module, inst: Id, op: Op, args: &[Id], literals: &[u32]) -> Option<Id> {
    if module.op(inst) == op && module.args(inst).eq(args.iter().copied()) && module.literals(inst).iter().eq(literals)
    {
        return None;
    }
    module.redefine(inst, op, module.ty(inst), args, literals);
    Some(inst)
}

/// The width of the value that `lanes` start with, if they start with all of it, and otherwise 0.
#[inline]
fn whole_run(module: &Module, lanes: &[Origin]) -> usize {
    let value = lanes[0].source.value;
    let width = module.width(value) as usize;
    let is_in_place = |(lane, index): (&Origin, u32)| lane.source == Lane::new(value, index);
    if lanes.get(..width).is_some_and(|run| run.iter().zip(0..).all(is_in_place)) { width } else { 0 }
}

/// The constant lanes in their places, with zero in the others.
fn constant_lanes(module: &mut Module, ty: Id, lanes: &[Origin]) -> Id {
    let lane_type = module.lane_type(ty);
    let part = |lane: &Origin| module.constant(lane_type, module.lane_bits(lane.source).unwrap_or(0));
    let parts: Ids = lanes.iter().map(part).collect();
    module.constant_composite(ty, &parts)
}

/// The operands of a construct. With `extracts`, a lane of a vector may be one, if a scalar already holds it; several
/// in a row then become one shuffle.
fn whole_parts(b: &mut Builder<'_>, lanes: &[Origin], extracts: bool) -> Option<Ids> {
    let is_known = |b: &Module, value: Id| b.is_constant(value) || b.op(value) == Op::Unwritten;
    let mut runs: SmallVec<[&[Origin]; 4]> = SmallVec::new();
    let mut rest = lanes;
    while let Some(&Origin { source, .. }) = rest.first() {
        let mut length = if is_known(b, source.value) { 1 } else { whole_run(b, rest) };
        if length == 0 {
            length = rest
                .iter()
                .take_while(|lane| extracts && lane.source.value == source.value && lane.scalar != Id::NONE)
                .count();
        }
        if length == 0 {
            return None;
        }
        let (run, tail) = rest.split_at(length);
        runs.push(run);
        rest = tail;
    }
    let part = |run: &[Origin]| -> Id {
        let Origin { source, scalar } = run[0];
        let lane_type = b.lane_type(b.ty(source.value));
        if is_known(b, source.value) {
            b.lane(source.value, source.index)
        } else if whole_run(b, run) > 0 {
            source.value
        } else if run.len() == 1 {
            scalar
        } else {
            let ty = b.vector_type(lane_type, run.len() as u32);
            let indices: SmallVec<[u32; 4]> = run.iter().map(|lane| lane.source.index).collect();
            b.emit(Op::VectorShuffle, ty, &[source.value; 2], &indices)
        }
    };
    Some(runs.into_iter().map(part).collect())
}

/// One shuffle, if the lanes come from at most two vectors. The constants among them count as one.
fn as_shuffle(module: &mut Module, ty: Id, lanes: &[Origin]) -> Option<([Id; 2], SmallVec<[u32; 4]>)> {
    // `Id::NONE` stands for the constants until it is certain that they are needed.
    let mut sources: SmallVec<[Id; 2]> = SmallVec::new();
    let mut indices: SmallVec<[u32; 4]> = SmallVec::new();
    for (lane, position) in lanes.iter().zip(0..) {
        let source = match module.op(lane.source.value) {
            Op::Unwritten => Lane::new(module.unwritten(ty), position),
            _ if module.is_constant(lane.source.value) => Lane::new(Id::NONE, position),
            _ if module.width(lane.source.value) == 1 => return None,
            _ => lane.source,
        };
        if !sources.contains(&source.value) {
            if sources.len() == 2 {
                return None;
            }
            sources.push(source.value);
        }
        let first_width = sources[0].some().map_or(lanes.len() as u32, |first| module.width(first));
        indices.push(source.index + if source.value == sources[0] { 0 } else { first_width });
    }
    let pair = [sources[0], sources[sources.len() - 1]];
    Some((pair.map(|source| source.some().unwrap_or_else(|| constant_lanes(module, ty, lanes))), indices))
}

/// The scalar, the vector and the lane, if all other lanes are that vector's own.
fn as_insert(module: &Module, ty: Id, lanes: &[Origin]) -> Option<(Id, Id, u32)> {
    lanes.iter().take(2).map(|lane| lane.source.value).filter(|&base| module.ty(base) == ty).find_map(|base| {
        let mut others = lanes.iter().zip(0..).filter(|&(lane, index)| lane.source != Lane::new(base, index));
        let (Some((lane, index)), None) = (others.next(), others.next()) else { return None };
        Some((lane.scalar.some()?, base, index))
    })
}
