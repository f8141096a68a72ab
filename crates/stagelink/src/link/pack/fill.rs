//! Decides which lanes share a slot.

use smallvec::{SmallVec, smallvec};

use super::slot::{Slot, size};
use crate::ir::Semantics;
use crate::link::ids::LaneId;
use crate::link::table::{Boundary, Class};

/// Lanes that should stay side by side.
type Item = SmallVec<[LaneId; 4]>;

/// How many slots `fill` would give.
pub(super) fn count(boundary: &Boundary) -> u32 {
    let mut sizes: SmallVec<[(Class, u32); 4]> = SmallVec::new();
    for &(lane, class) in &free_lanes(boundary) {
        match sizes.iter_mut().find(|known| known.0 == class) {
            Some(known) => known.1 += size(boundary, &[lane]),
            None => sizes.push((class, size(boundary, &[lane]))),
        }
    }
    sizes.iter().map(|known| known.1.div_ceil(4)).sum()
}

/// The lanes that packing may place, in the order of their cells, each with the class that it crosses in.
fn free_lanes(boundary: &Boundary) -> Vec<(LaneId, Class)> {
    let is_free = |&lane: &LaneId| {
        boundary.must_cross(lane) && boundary.pin(lane).is_none() && boundary.lanes[lane].cell.built_in.is_none()
    };
    let mut lanes = Vec::with_capacity(boundary.lanes.len());
    lanes.extend(boundary.lane_ids().filter(is_free).map(|lane| (lane, boundary.lanes[lane].class)));
    lanes.sort_unstable_by_key(|lane| boundary.lanes[lane.0].cell);
    reclassify_convergent(boundary, &mut lanes);
    lanes
}

/// Packs the free lanes into as few slots as their classes allow.
pub(super) fn fill(boundary: &Boundary) -> Vec<Slot> {
    let mut items = Vec::with_capacity(boundary.groups.len());
    for (index, class) in free_lanes(boundary) {
        let lane = &boundary.lanes[index];
        let continues = |last: &&mut (Class, Item)| {
            let first = &boundary.lanes[last.1[0]];
            let is_one_vector =
                lane.is_moved || (first.origin.variable, first.origin.leaf) == (lane.origin.variable, lane.origin.leaf);
            last.0 == class && first.cell.location == lane.cell.location && first.scalar == lane.scalar && is_one_vector
        };
        match items.last_mut().filter(continues) {
            Some(last) => last.1.push(index),
            None => items.push((class, smallvec![index])),
        }
    }
    // Doubles go first, so that they find even components, and then the longest vectors.
    items.sort_by_key(|(class, item)| {
        (*class, boundary.lanes[item[0]].scalar.bits != 64, std::cmp::Reverse(size(boundary, item)))
    });
    let mut slots = Vec::with_capacity(items.len());
    for of_class in items.chunk_by(|left, right| left.0 == right.0) {
        fill_class(boundary, of_class, &mut slots);
    }
    slots.sort_unstable_by_key(|slot| boundary.lanes[slot.lanes[0]].cell);
    slots
}

fn fill_class(boundary: &Boundary, items: &[(Class, Item)], slots: &mut Vec<Slot>) {
    let count = items.iter().map(|item| size(boundary, &item.1)).sum::<u32>().div_ceil(4);
    let empty = || Slot { class: items[0].0, lanes: SmallVec::new(), components: 0, location: 0, name: String::new() };
    let first = slots.len();
    slots.resize_with(first + count as usize, empty);
    let slots = &mut slots[first..];
    let kind = |lane: LaneId| (boundary.lanes[lane].scalar, boundary.lanes[lane].relaxed);
    let mut leftovers = Vec::new();
    for (_, item) in items {
        // A slot of its own type needs no casts, and one of its own precision keeps that.
        let rank = |slot: &&mut Slot| match slot.lanes.first().map(|&first| kind(first)) {
            Some(other) if other == kind(item[0]) => (0, 4 - slot.components),
            None => (1, 0),
            Some(other) => (if other.0 == kind(item[0]).0 { 2 } else { 3 }, 4 - slot.components),
        };
        match slots.iter_mut().filter(|slot| slot.components + size(boundary, item) <= 4).min_by_key(rank) {
            Some(slot) => slot.add(boundary, item),
            None => leftovers.extend(item),
        }
    }
    for lane in leftovers {
        let room = |slot: &&mut Slot| slot.components + size(boundary, &[lane]) <= 4;
        slots.iter_mut().find(room).expect("the slots hold all components").add(boundary, &[lane]);
    }
}

/// Lanes that are equal on all vertices turn flat, which is cheapest, unless a hole in another class saves a slot.
fn reclassify_convergent(boundary: &Boundary, lanes: &mut [(LaneId, Class)]) {
    let is_convergent = |index: LaneId| {
        let lane = &boundary.lanes[index];
        lane.decision.is_convergent && !lane.uses.is_reinterpolated && boundary.sample_rate_lane != Some(index)
    };
    let Some(first) = lanes.iter().find(|lane| is_convergent(lane.0)) else { return };
    let flat = Class { semantics: Semantics::FLAT, ..first.1 };
    let mut holes = vec![(flat, 0)];
    for &(lane, class) in lanes.iter().filter(|lane| !is_convergent(lane.0)) {
        if class.is_interpolated(boundary.is_rasterized) && class.narrow.is_none() && class.stream == flat.stream
            || class == flat
        {
            let index = holes.iter().position(|hole| hole.0 == class).unwrap_or(holes.len());
            if index == holes.len() {
                holes.push((class, 0));
            }
            holes[index].1 = (holes[index].1 + 4 - size(boundary, &[lane])) % 4;
        }
    }
    let count = lanes.iter().filter(|lane| is_convergent(lane.0)).count() as u32;
    let new_slots = count.saturating_sub(holes.iter().map(|hole| hole.1).sum()).div_ceil(4);
    holes[0].1 += 4 * new_slots;
    let openings = holes.iter().flat_map(|&(class, room)| std::iter::repeat_n(class, room as usize));
    let convergent = lanes.iter_mut().filter(|lane| is_convergent(lane.0));
    convergent.zip(openings).for_each(|(lane, class)| lane.1 = class);
}
