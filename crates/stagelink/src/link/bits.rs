//! Moves values into and out of the lanes of a slot without changing a bit of them.

use smallvec::SmallVec;

use crate::ir::{Builder, Flags, Id, Lane, Lanes, Op, Scalar, ScalarKind};

/// The value of type `ty` that has these lanes, which are all of one type and of its width.
pub(super) fn gather_as(b: &mut Builder<'_>, ty: Id, lanes: &[Lane]) -> Id {
    let source = lanes[0].value;
    let is_whole = lanes.iter().copied().eq((0..b.width(source)).map(|index| Lane::new(source, index)));
    let Some(narrow) = b.scalar(ty).filter(|&scalar| !is_whole && !b.can_compute_with(scalar)) else {
        let value = b.gather(lanes);
        return b.bitcast(ty, value);
    };
    // The stage can only convert this type, so the lanes are put together in 32 bits.
    let convert = match narrow.kind {
        ScalarKind::Float => Op::FConvert,
        ScalarKind::Int => Op::SConvert,
        _ => Op::UConvert,
    };
    let mut widen = |lane: &Lane| {
        let width = b.width(lane.value);
        let wide = b.numeric_type(Scalar::new(narrow.kind, 32), width);
        let was_wide = b.op(lane.value) == convert
            && b.ty(b.arg(lane.value, 0)) == wide
            && !b.flags(lane.value).has(Flags::DECORATED);
        Lane::new(if was_wide { b.arg(lane.value, 0) } else { b.emit(convert, wide, &[lane.value], &[]) }, lane.index)
    };
    let wide: Lanes = lanes.iter().map(&mut widen).collect();
    let value = b.gather(&wide);
    b.emit(convert, ty, &[value], &[])
}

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
        return gather_as(b, ty, &lanes);
    }
    let mut scalars = Lanes::new();
    for lane in lanes {
        let words = [lane, Lane::new(lane.value, lane.index + 1)];
        let count = if is_split(b, lane) { 2 } else { 1 };
        let bits = gather_as(b, lane_type, &words[..count]);
        scalars.push(Lane::scalar(bits));
    }
    gather_as(b, ty, &scalars)
}

/// The lanes of a slot of type `ty`, given the values that start at each of its components.
pub(super) fn pack(b: &mut Builder<'_>, ty: Id, values: &[Option<Lane>; 4]) -> SmallVec<[Option<Lane>; 4]> {
    let (lane_type, step) = (b.lane_type(ty), b.scalar(ty).map_or(1, Scalar::components));
    let mut lanes: SmallVec<[Option<Lane>; 4]> = smallvec::smallvec![None; b.lane_count(ty) as usize];
    let mut casts: SmallVec<[(Id, Id); 2]> = SmallVec::new();
    for (component, value) in values.iter().zip(0..).filter_map(|(value, component)| Some((component, (*value)?))) {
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
