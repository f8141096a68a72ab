//! Decides which lanes share a slot.
//!
//! Lanes go into bins, and each bin into as few slots as hold it. Within a bin, vectors stay whole where they can. If one
//! must be split, it is not a texture coordinate: some GPUs fetch a texel before the fragment stage starts, but only if
//! its coordinate is two components side by side.

use std::cmp::Reverse;

use smallvec::{SmallVec, smallvec};

use super::slot::{Slot, size};
use crate::ir::{Scalar, Semantics};
use crate::link::ids::LaneId;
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
        for relaxed in [None, Some(Scalar::F32)] {
            rebin_convergent(boundary, &mut lanes, relaxed);
        }
        let mut sizes: SmallVec<[(Bin, u32); 4]> = SmallVec::new();
        for &(lane, bin) in &lanes {
            match sizes.iter_mut().find(|known| known.0 == bin) {
                Some(known) => known.1 += size(boundary, &[lane]),
                None => sizes.push((bin, size(boundary, &[lane]))),
            }
        }
        Bins { lanes, slot_count: sizes.iter().map(|known| known.1.div_ceil(4)).sum() }
    }

    /// `coordinates` has the pairs of lanes that are a texture coordinate.
    pub fn fill(self, boundary: &Boundary, coordinates: impl Fn() -> Vec<[LaneId; 2]>) -> Vec<Slot> {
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
        for of_bin in items.chunk_by(|left, right| left.0 == right.0) {
            let (class, items) = (of_bin[0].0.class, of_bin.iter().map(|(_, item)| item.clone()).collect());
            slots.extend(fill_bin(boundary, class, items, &coordinates));
        }
        slots.sort_unstable_by_key(|slot| boundary.lanes[slot.lanes[0]].cell);
        slots
    }
}

fn are_one_vector(boundary: &Boundary, first: LaneId, next: LaneId) -> bool {
    let (first, next) = (&boundary.lanes[first], &boundary.lanes[next]);
    let is_one_leaf = (first.origin.variable, first.origin.leaf) == (next.origin.variable, next.origin.leaf);
    first.cell.location == next.cell.location && first.scalar == next.scalar && (next.is_moved || is_one_leaf)
}

fn is_wide(boundary: &Boundary, item: &Item) -> bool {
    boundary.lanes[item[0]].scalar.bits == 64
}

fn fill_bin(
    boundary: &Boundary,
    class: Class,
    mut items: Vec<Item>,
    coordinates: impl Fn() -> Vec<[LaneId; 2]>,
) -> Vec<Slot> {
    let (slots, split) = place(boundary, class, &items);
    if split.is_empty() || !class.is_interpolated(boundary.is_rasterized) {
        return slots;
    }
    let pairs = coordinates();
    let has_coordinate = |item: &Item| item.windows(2).any(|pair| pairs.contains(&[pair[0], pair[1]]));
    if !split.iter().any(has_coordinate) {
        return slots;
    }
    items.sort_by_key(|item| !has_coordinate(item));
    let (slots, split) = place(boundary, class, &items);
    if !split.iter().any(has_coordinate) {
        return slots;
    }
    // Even the vectors with a coordinate in them do not all fit. The coordinates alone always do.
    let (mut whole, mut rest) = (Vec::new(), Vec::new());
    for mut item in items {
        while let Some(at) = item.windows(2).position(|pair| pairs.contains(&[pair[0], pair[1]])) {
            whole.push(item.drain(at..at + 2).collect());
        }
        if !item.is_empty() {
            rest.push(item);
        }
    }
    whole.extend(rest);
    place(boundary, class, &whole).0
}

/// Puts each item in turn where it fits best. Those that fit nowhere then fill the holes, and are returned too.
fn place(boundary: &Boundary, class: Class, items: &[Item]) -> (Vec<Slot>, Vec<Item>) {
    let count = items.iter().map(|item| size(boundary, item)).sum::<u32>().div_ceil(4);
    let empty = Slot { class, lanes: SmallVec::new(), components: 0, location: 0, name: String::new() };
    let mut slots = vec![empty; count as usize];
    let kind = |lane: LaneId| (boundary.lanes[lane].scalar, boundary.lanes[lane].relaxed);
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
            None => split.push(item.clone()),
        }
    }
    // A split vector then runs on from one slot into the next, which takes the fewest moves.
    slots.sort_by_key(|slot| Reverse(slot.components));
    for &lane in split.iter().flatten() {
        let has_room = |slot: &&mut Slot| slot.components + size(boundary, &[lane]) <= 4;
        slots.iter_mut().find(has_room).expect("the slots hold all components").add(boundary, &[lane]);
    }
    (slots, split)
}

/// Lanes that are equal on all vertices turn flat, which is cheapest, unless a hole in another bin saves a slot.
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
