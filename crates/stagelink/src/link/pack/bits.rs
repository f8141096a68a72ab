//! Moves values into and out of the lanes of a slot without changing a bit of them.

use smallvec::SmallVec;

use crate::ir::{Builder, Id, Lane, Lanes, Scalar, StoredLanes};

/// The value of type `ty` whose lanes start at `sources`. A lane without a source is dead.
pub(super) fn unpack(b: &mut Builder<'_>, ty: Id, sources: &[Option<Lane>]) -> Id {
    let lane_type = b.lane_type(ty);
    let first = sources.iter().flatten().copied().next().expect("a packed load has a live lane");
    let is_wide = |b: &Builder<'_>, ty: Id| b.scalar(ty).is_some_and(|scalar| scalar.bits == 64);
    let is_split = |b: &Builder<'_>, lane: Lane| is_wide(b, ty) && !is_wide(b, b.ty(lane.value));
    let filler = |b: &Builder<'_>, index: u32| {
        if index < b.width(first.value) && !is_split(b, first) { Lane::new(first.value, index) } else { first }
    };
    let lanes: Lanes =
        sources.iter().zip(0..).map(|(source, index)| source.unwrap_or_else(|| filler(b, index))).collect();
    let source_type = b.lane_type(b.ty(first.value));
    if !is_split(b, first) && lanes.iter().all(|lane| b.lane_type(b.ty(lane.value)) == source_type) {
        return b.gather_as(ty, &lanes);
    }
    let mut scalars = Lanes::new();
    for lane in lanes {
        let words = [lane, Lane::new(lane.value, lane.index + 1)];
        let count = if is_split(b, lane) { 2 } else { 1 };
        let bits = b.gather_as(lane_type, &words[..count]);
        scalars.push(Lane::scalar(bits));
    }
    b.gather_as(ty, &scalars)
}

/// The lanes of a slot of type `ty`, given the values that start at each of its components.
pub(super) fn pack(b: &mut Builder<'_>, ty: Id, values: &StoredLanes) -> SmallVec<[Option<Lane>; 4]> {
    let (lane_type, step) = (b.lane_type(ty), b.scalar(ty).map_or(1, Scalar::components));
    let mut lanes: SmallVec<[Option<Lane>; 4]> = smallvec::smallvec![None; b.lane_count(ty) as usize];
    let mut casts: SmallVec<[(Id, Id); 2]> = SmallVec::new();
    for (component, value) in values.0.iter().zip(0..).filter_map(|(value, component)| Some((component, (*value)?))) {
        let index = (component / step) as usize;
        let source_type = b.ty(value.value);
        if b.scalar(source_type).map_or(1, Scalar::components) > step {
            let (double, pair) = (b.gather(&[value]), b.vector_type(lane_type, 2));
            let words = b.bitcast(pair, double);
            (lanes[index], lanes[index + 1]) = (Some(Lane::new(words, 0)), Some(Lane::new(words, 1)));
            continue;
        }
        if !casts.iter().any(|cast| cast.0 == value.value) {
            let width = b.lane_count(source_type);
            let cast_type = b.vector_type(lane_type, width);
            casts.push((value.value, b.bitcast(cast_type, value.value)));
        }
        lanes[index] = casts.iter().find(|cast| cast.0 == value.value).map(|cast| Lane::new(cast.1, value.index));
    }
    lanes
}
