//! Makes inputs read as zero where the stage before never writes them.

use smallvec::SmallVec;

use super::footprint::Footprint;
use crate::io::{Cell, reachable_offsets};
use crate::ir::{Builder, Id, Ids, Io, Keeps, Module, Op, Progress, Scalar};

/// Goes by single components. A load with a run-time index becomes selects if only some elements are written.
pub(super) fn zero_unwritten_inputs(module: &mut Module, outputs: &Footprint) -> Progress {
    if outputs.open_from.is_some() {
        return Progress::NONE;
    }
    module.rewrite_io(Keeps::CONTROL_FLOW, |b: &mut Builder<'_>, inst: Id, io: Io| {
        if !io.is_input() {
            return None;
        }
        let offsets: Vec<u32> = reachable_offsets(b, &io);
        let unwritten = |lane: u32| -> Vec<u32> {
            let is_unwritten = |&offset: &u32| !outputs.cells.contains(&Cell::of(b, &io.at_offset(offset), lane));
            offsets.iter().copied().filter(is_unwritten).collect()
        };
        let gaps: SmallVec<[Vec<u32>; 4]> = (0..b.lane_count(io.ty)).map(unwritten).collect();
        if gaps.iter().all(Vec::is_empty) {
            return None;
        }
        if gaps.iter().all(|gaps: &Vec<u32>| gaps.len() == offsets.len()) {
            return Some(b.zero(io.ty));
        }
        // A type that may only be stored cannot be put together from lanes.
        if !b.scalar(io.ty).is_some_and(|scalar: Scalar| b.can_compute_with(scalar)) {
            return None;
        }
        b.new_flags = b.flags(inst);
        let lane_type: Id = b.lane_type(io.ty);
        let zero: Id = b.zero(lane_type);
        let load = |(gaps, lane): (&Vec<u32>, u32)| match io.offset {
            _ if gaps.len() == offsets.len() => zero,
            Some(offset) if !gaps.is_empty() => load_written(b, &io.lane(b, lane), offset, &offsets, gaps),
            _ => b.io(&io.lane(b, lane)),
        };
        let lanes: Ids = gaps.iter().zip(0..).map(load).collect();
        Some(b.vector(&lanes))
    })
}

/// Picks among direct loads of the written elements, and gives zero for the `gaps`.
fn load_written(b: &mut Builder<'_>, io: &Io, index: Id, offsets: &[u32], gaps: &[u32]) -> Id {
    let bool_type: Id = b.scalar_type(Scalar::BOOL);
    let mut value: Id = b.zero(io.ty);
    for &offset in offsets.iter().filter(|offset: &&u32| gaps.binary_search(offset).is_err()) {
        let (element, offset): (Id, Id) = (b.io(&io.at_offset(offset)), b.constant_like(index, offset.into()));
        let is_picked: Id = b.emit(Op::IEqual, bool_type, &[index, offset], &[]);
        value = b.emit(Op::Select, io.ty, &[is_picked, element, value], &[]);
    }
    value
}
