//! Decides which lanes share a slot.
//!
//! Lanes go into bins, and each bin into as few slots as hold it. Within a bin, vectors stay whole where they can.
//! `exchange` then finds each lane better neighbours.

use std::cell::LazyCell;
use std::cmp::Reverse;

use smallvec::{SmallVec, smallvec};

use super::slot::{Slot, are_one_vector, size};
use super::{exchange, traffic};
use crate::ir::{Scalar, Semantics};
use crate::link::ids::LaneId;
use crate::link::stage::Stages;
use crate::link::table::{Boundary, Class};

/// What the lanes of a slot have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Bin {
    class: Class,
    /// The type of lanes that cross in half the bytes, which they would lose beside another precision or type, or of
    /// 64-bit lanes that must stay apart.
    relaxed: Option<Scalar>,
}

/// Lanes that should stay side by side.
type Item = SmallVec<[LaneId; 4]>;

/// The lanes that packing may place, each with its bin, and how many slots they take.
pub(super) struct Bins {
    lanes: Vec<(LaneId, Bin)>,
    pub slot_count: u32,
}

impl Bins {
    /// Precisions are kept apart, unless the lanes then take more slots than `limit`, and fewer otherwise.
    pub fn new(boundary: &Boundary, limit: Option<u32>) -> Bins {
        let apart = Bins::sorted(boundary, true);
        if limit.is_none_or(|limit| apart.slot_count <= limit) {
            return apart;
        }
        let mixed = Bins::sorted(boundary, false);
        if mixed.slot_count < apart.slot_count { mixed } else { apart }
    }

    fn sorted(boundary: &Boundary, by_precision: bool) -> Bins {
        let is_free = |&id: &LaneId| {
            boundary.must_cross(id) && boundary.pin(id).is_none() && boundary.lanes[id].cell.built_in.is_none()
        };
        let bin = |id: LaneId| {
            let lane = &boundary.lanes[id];
            let is_apart =
                by_precision && boundary.is_mediump(lane) || boundary.keeps_wide_apart && lane.scalar.bits == 64;
            Bin { class: lane.class, relaxed: is_apart.then_some(lane.scalar) }
        };
        let mut lanes = Vec::with_capacity(boundary.lanes.len());
        lanes.extend(boundary.lane_ids().filter(is_free).map(|id| (id, bin(id))));
        lanes.sort_unstable_by_key(|lane| boundary.lanes[lane.0].cell);
        let declared = Bins::of(boundary, lanes);
        if !declared.lanes.iter().any(|lane| boundary.lanes[lane.0].decision.is_convergent) {
            return declared;
        }
        // Such lanes keep their interpolation unless another saves a slot. Flat ones take more instructions on Apple's
        // GPUs, and keep a driver that links from moving a sum with other lanes into the producer.
        let mut lanes = declared.lanes.clone();
        for relaxed in [None, Some(Scalar::F32)] {
            rebin_convergent(boundary, &mut lanes, relaxed);
        }
        let rebinned = Bins::of(boundary, lanes);
        if rebinned.slot_count < declared.slot_count { rebinned } else { declared }
    }

    fn of(boundary: &Boundary, lanes: Vec<(LaneId, Bin)>) -> Bins {
        let mut sizes: SmallVec<[(Bin, u32); 4]> = SmallVec::new();
        for &(lane, bin) in &lanes {
            match sizes.iter_mut().find(|known| known.0 == bin) {
                Some(known) => known.1 += size(boundary, &[lane]),
                None => sizes.push((bin, size(boundary, &[lane]))),
            }
        }
        Bins { lanes, slot_count: sizes.iter().map(|known| known.1.div_ceil(4)).sum() }
    }

    pub fn fill(self, stages: &Stages, boundary: &Boundary) -> Vec<Slot> {
        let mut items: Vec<(Bin, Item)> = Vec::with_capacity(boundary.groups.len());
        for (id, bin) in self.lanes {
            match items.last_mut() {
                Some((known, item)) if *known == bin && are_one_vector(boundary, item[0], id) => item.push(id),
                _ => items.push((bin, smallvec![id])),
            }
        }
        // Doubles go first, so that they find even components, and then the longest vectors.
        items.sort_by_key(|(bin, item)| (*bin, !is_wide(boundary, item), Reverse(size(boundary, item))));
        let mut slots = Vec::with_capacity(items.len());
        let traffic = LazyCell::new(|| traffic::survey(stages, boundary));
        for of_bin in items.chunk_by(|left, right| left.0 == right.0) {
            let (class, items) = (of_bin[0].0.class, of_bin.iter().map(|(_, item)| item).collect::<Vec<_>>());
            let mut placed = best_fit(boundary, class, &items);
            let mut open: Vec<&mut Slot> = placed.iter_mut().filter(|slot| exchange::is_open(boundary, slot)).collect();
            if open.len() > 1 && open.iter().any(|slot| slot.is_shared(boundary)) {
                exchange::improve(boundary, &traffic, &mut open);
            }
            slots.extend(placed);
        }
        slots.sort_unstable_by_key(|slot| boundary.lanes[slot.lanes[0]].cell);
        slots
    }
}

fn is_wide(boundary: &Boundary, item: &Item) -> bool {
    boundary.lanes[item[0]].scalar.bits == 64
}

/// Puts each item in turn where it fits best. Those that fit nowhere then fill the holes.
fn best_fit(boundary: &Boundary, class: Class, items: &[&Item]) -> Vec<Slot> {
    let count = items.iter().map(|item| size(boundary, item)).sum::<u32>().div_ceil(4);
    let mut slots = vec![Slot::new(boundary, class, &[]); count as usize];
    let kind = |lane: LaneId| boundary.lanes[lane].kind();
    let mut split = Vec::new();
    for item in items {
        // A slot of its own type needs no casts, and one of its own precision keeps that.
        let rank = |slot: &&mut Slot| match slot.lanes.first().map(|&first| kind(first)) {
            Some(other) if other == kind(item[0]) => (0, 4 - slot.components),
            None => (1, 0),
            Some(other) => (if other.0 == kind(item[0]).0 { 2 } else { 3 }, 4 - slot.components),
        };
        match slots.iter_mut().filter(|slot| slot.components + size(boundary, item) <= 4).min_by_key(rank) {
            Some(slot) => slot.add(boundary, item),
            None => split.extend_from_slice(item),
        }
    }
    // A split vector then runs on from one slot into the next, which takes the fewest moves.
    slots.sort_by_key(|slot| Reverse(slot.components));
    for lane in split {
        let has_room = |slot: &&mut Slot| slot.components + size(boundary, &[lane]) <= 4;
        slots.iter_mut().find(has_room).expect("the slots hold all components").add(boundary, &[lane]);
    }
    slots
}

/// Lanes that are equal on all vertices fill the holes of other bins, and the rest turn flat.
fn rebin_convergent(boundary: &Boundary, lanes: &mut [(LaneId, Bin)], relaxed: Option<Scalar>) {
    let is_convergent = |&(id, bin): &(LaneId, Bin)| {
        let lane = &boundary.lanes[id];
        lane.decision.is_convergent
            && bin.relaxed == relaxed
            && !lane.uses.is_reinterpolated
            && boundary.sample_rate_lane != Some(id)
    };
    let Some(&(_, first)) = lanes.iter().find(|lane| is_convergent(lane)) else { return };
    let flat = Bin { class: Class { semantics: Semantics::FLAT, ..first.class }, relaxed };
    let can_take = |bin: Bin| {
        let is_interpolated = bin.class.is_interpolated(boundary.is_rasterized) && bin.class.narrow.is_none();
        bin == flat || is_interpolated && bin.relaxed == relaxed && bin.class.stream == flat.class.stream
    };
    // The free components in the last slot of each bin.
    let mut holes = vec![(flat, 0)];
    for &(lane, bin) in lanes.iter().filter(|lane| !is_convergent(lane) && can_take(lane.1)) {
        let index = holes.iter().position(|hole| hole.0 == bin).unwrap_or(holes.len());
        if index == holes.len() {
            holes.push((bin, 0));
        }
        holes[index].1 = (holes[index].1 + 4 - size(boundary, &[lane])) % 4;
    }
    let count = lanes.iter().filter(|lane| is_convergent(lane)).count() as u32;
    let new_slots = count.saturating_sub(holes.iter().map(|hole| hole.1).sum()).div_ceil(4);
    holes[0].1 += 4 * new_slots;
    let openings = holes.iter().flat_map(|&(bin, room)| std::iter::repeat_n(bin, room as usize));
    lanes.iter_mut().filter(|lane| is_convergent(lane)).zip(openings).for_each(|(lane, bin)| lane.1 = bin);
}
