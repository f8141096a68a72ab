//! Decides which lanes share a slot, and at which location each slot and each held variable lies.

use smallvec::{SmallVec, smallvec};

use super::Target;
use super::boundary::{Boundary, Class, Lane};
use super::names::slot_names;
use super::stages::Stages;
use crate::io::{Cell, Direction};
use crate::ir::{Scalar, Semantics};
use crate::report::Reason;

#[derive(Clone, Debug)]
pub(super) struct Slot {
    pub class: Class,
    /// In the order of their components.
    pub lanes: SmallVec<[usize; 4]>,
    pub components: u32,
    pub location: u32,
    /// Empty if none of its sources has a name.
    pub name: String,
}

impl Slot {
    /// The type of its components: that of its lanes, or unsigned integers if they differ.
    pub fn scalar(&self, boundary: &Boundary) -> Scalar {
        let first = boundary.lanes[self.lanes[0]].scalar;
        if self.lanes.iter().all(|&lane| boundary.lanes[lane].scalar == first) { first } else { Scalar::U32 }
    }

    /// How many variables it is declared as.
    pub fn variable_count(&self, boundary: &Boundary, target: Target) -> u32 {
        let can_split = !self.lanes.iter().any(|&lane| boundary.lanes[lane].uses.is_storage_only);
        if target == Target::Scalar && can_split { self.components / self.scalar(boundary).components() } else { 1 }
    }

    /// The decorations of its variables on one side.
    pub fn semantics(&self, boundary: &Boundary, side: Direction) -> Semantics {
        let qualifiers = || self.lanes.iter().map(|&lane| boundary.lanes[lane].qualifiers);
        let mut semantics = qualifiers().fold(self.class.semantics, |all, own| all | own & Semantics::INVARIANT);
        let scalar = self.scalar(boundary);
        let is_one_type = self.lanes.iter().all(|&lane| boundary.lanes[lane].scalar == scalar);
        if is_one_type && self.lanes.iter().all(|&lane| boundary.lanes[lane].relaxed.on(side)) {
            semantics |= Semantics::RELAXED;
        }
        if boundary.is_rasterized && (!scalar.is_float() || scalar.bits == 64) {
            semantics |= Semantics::FLAT;
        }
        semantics
    }

    fn add(&mut self, boundary: &Boundary, lanes: &[usize]) {
        self.lanes.extend_from_slice(lanes);
        self.components += size(boundary, lanes);
    }
}

pub(super) struct Plan {
    pub slots: Vec<Slot>,
    /// For each lane that is packed, its slot and first component.
    pub homes: Vec<Option<(usize, u32)>>,
    /// For each group that stays, its new first location.
    pub starts: Vec<Option<u32>>,
}

/// Lanes that should stay side by side.
type Item = SmallVec<[usize; 4]>;

fn size(boundary: &Boundary, lanes: &[usize]) -> u32 {
    lanes.iter().map(|&lane| boundary.lanes[lane].scalar.components()).sum()
}

impl Plan {
    /// The slots that the boundary would take, going by its lanes' uses and its groups' holds.
    pub fn slot_count(boundary: &Boundary) -> u32 {
        let held = (0..boundary.groups.len()).filter(|&group| stays(boundary, group));
        let mut sizes: SmallVec<[(Class, u32); 4]> = SmallVec::new();
        for &(lane, class) in &free_lanes(boundary) {
            match sizes.iter_mut().find(|known| known.0 == class) {
                Some(known) => known.1 += size(boundary, &[lane]),
                None => sizes.push((class, size(boundary, &[lane]))),
            }
        }
        sizes.iter().map(|known| known.1.div_ceil(4)).sum::<u32>()
            + held.map(|group| boundary.groups[group].locations.len() as u32).sum::<u32>()
    }

    /// Whether lanes that code motion added take the boundary past the slots or components that it had before linking.
    pub fn has_grown_by_motion(boundary: &Boundary) -> bool {
        boundary.lanes.iter().any(|lane| lane.is_moved() && lane.is_needed())
            && (Plan::has_gained_components(boundary)
                || Plan::slot_count(boundary) > Plan::original_slot_count(boundary))
    }

    fn has_gained_components(boundary: &Boundary) -> bool {
        let (mut before, mut after): (u32, u32) = (0, 0);
        for (index, lane) in boundary.lanes.iter().enumerate().filter(|(_, lane)| lane.cell.built_in.is_none()) {
            let crosses = must_cross(boundary, index) || lane.group.is_some_and(|group| stays(boundary, group));
            before += if lane.is_moved() { 0 } else { lane.scalar.components() };
            after += if crosses { lane.scalar.components() } else { 0 };
        }
        after > before
    }

    /// The slots that it took before linking.
    pub fn original_slot_count(boundary: &Boundary) -> u32 {
        boundary.groups.iter().map(|group| group.locations.len() as u32).sum()
    }

    pub fn choose(stages: &Stages, boundary: &mut Boundary) -> Plan {
        boundary.refresh(stages);
        let mut plan = Plan::packed(boundary).unwrap_or_else(|| Plan::in_place(boundary));
        slot_names(stages, boundary, &mut plan.slots);
        plan
    }

    /// `None` if packing would take more slots than the boundary had, or more than lie below its ceiling, and the
    /// old variables will do. They will not for a moved lane, or a twin that only another consumer may have declared.
    fn packed(boundary: &Boundary) -> Option<Plan> {
        let mut plan = Plan {
            slots: fill(boundary),
            homes: vec![None; boundary.lanes.len()],
            starts: vec![None; boundary.groups.len()],
        };
        let mut taken: SmallVec<[bool; 32]> = SmallVec::new();
        let mut take = |start: Option<u32>, length: u32| {
            let is_free =
                |start: &u32| (*start..start + length).all(|location| taken.get(location as usize) != Some(&true));
            let start = start.or_else(|| (0..).find(is_free)).expect("some location is free");
            taken.resize(taken.len().max((start + length) as usize), false);
            taken[start as usize..][..length as usize].fill(true);
            start
        };
        let (fixed, mut movable): (Vec<usize>, Vec<usize>) = (0..boundary.groups.len())
            .filter(|&group| stays(boundary, group))
            .partition(|&group| boundary.groups[group].is_anchored || boundary.groups[group].is_sealed);
        movable.sort_by_key(|&group| boundary.groups[group].locations.start);
        let (mut end, mut count): (u32, u32) = (0, plan.slots.len() as u32);
        for (&index, is_fixed) in
            fixed.iter().map(|group| (group, true)).chain(movable.iter().map(|group| (group, false)))
        {
            let group = &boundary.groups[index];
            let length = group.locations.len() as u32;
            let start = take(is_fixed.then_some(group.locations.start), length);
            (plan.starts[index], count) = (Some(start), count + length);
            end = if is_fixed { end } else { end.max(start + length) };
        }
        for (index, slot) in plan.slots.iter_mut().enumerate() {
            slot.location = take(None, 1);
            end = end.max(slot.location + 1);
            let mut component: u32 = 0;
            for &lane in &slot.lanes {
                plan.homes[lane] = Some((index, component));
                component += boundary.lanes[lane].scalar.components();
            }
        }
        let lacks_variable =
            |lane: &Lane| lane.is_moved() && lane.is_needed() || lane.twin.is_some() && boundary.consumers.len() > 1;
        let fits =
            count <= Plan::original_slot_count(boundary) && boundary.ceiling.is_none_or(|ceiling| end <= ceiling.0);
        (fits || boundary.lanes.iter().any(lacks_variable)).then_some(plan)
    }

    fn in_place(boundary: &mut Boundary) -> Plan {
        boundary.groups.iter_mut().for_each(|group| group.hold = group.hold.or(Some(Reason::NoGain)));
        boundary.lanes.iter_mut().for_each(|lane| lane.uses.hold = lane.uses.hold.or(Some(Reason::NoGain)));
        let start = |group: usize| stays(boundary, group).then_some(boundary.groups[group].locations.start);
        Plan {
            slots: Vec::new(),
            homes: vec![None; boundary.lanes.len()],
            starts: (0..boundary.groups.len()).map(start).collect(),
        }
    }

    /// Where a lane lies afterwards, if it does.
    pub fn cell(&self, boundary: &Boundary, lane: usize) -> Option<Cell> {
        let Lane { cell, group, .. } = boundary.lanes[lane];
        match self.homes[lane] {
            Some((slot, component)) => Some(Cell { location: self.slots[slot].location, component, ..cell }),
            None => Some(Cell {
                location: cell.location - boundary.groups[group?].locations.start + self.starts[group?]?,
                ..cell
            }),
        }
    }
}

pub(super) fn must_cross(boundary: &Boundary, lane: usize) -> bool {
    boundary.lanes[lane].is_needed() || boundary.sample_keeper == Some(lane)
}

/// Whether a group is held and something is left of it.
pub(super) fn stays(boundary: &Boundary, group: usize) -> bool {
    let matters = |(index, lane): (usize, &Lane)| {
        lane.group == Some(group)
            && (must_cross(boundary, index) || matches!(lane.uses.hold, Some(Reason::Captured | Reason::Escapes)))
    };
    boundary.groups[group].hold.is_some() && boundary.lanes.iter().enumerate().any(matters)
}

/// The lanes that packing may place, in the order of their cells, each with the class that it crosses in.
fn free_lanes(boundary: &Boundary) -> Vec<(usize, Class)> {
    let is_free = |&lane: &usize| {
        must_cross(boundary, lane) && boundary.hold(lane).is_none() && boundary.lanes[lane].cell.built_in.is_none()
    };
    let mut lanes = Vec::with_capacity(boundary.lanes.len());
    lanes.extend((0..boundary.lanes.len()).filter(is_free).map(|lane| (lane, boundary.lanes[lane].class)));
    lanes.sort_unstable_by_key(|lane| boundary.lanes[lane.0].cell);
    reclassify_convergent(boundary, &mut lanes);
    lanes
}

/// Packs the free lanes into as few slots as their classes allow.
fn fill(boundary: &Boundary) -> Vec<Slot> {
    let mut items = Vec::with_capacity(boundary.groups.len());
    for (index, class) in free_lanes(boundary) {
        let lane = &boundary.lanes[index];
        let continues = |last: &&mut (Class, Item)| {
            let first = &boundary.lanes[last.1[0]];
            let is_one_vector = lane.is_moved()
                || (first.origin.variable, first.origin.leaf) == (lane.origin.variable, lane.origin.leaf);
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
    let kind = |lane: usize| (boundary.lanes[lane].scalar, boundary.lanes[lane].relaxed);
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
fn reclassify_convergent(boundary: &Boundary, lanes: &mut [(usize, Class)]) {
    let is_convergent = |index: usize| {
        let lane = &boundary.lanes[index];
        lane.is_convergent && !lane.uses.is_reinterpolated && boundary.sample_keeper != Some(index)
    };
    let Some(first) = lanes.iter().find(|lane| is_convergent(lane.0)) else { return };
    let flat = Class { semantics: Semantics::FLAT, ..first.1 };
    let mut holes = vec![(flat, 0)];
    for &(lane, class) in lanes.iter().filter(|lane| !is_convergent(lane.0)) {
        if class.is_interpolated(boundary.is_rasterized) && class.narrow.is_none() && class.stream == flat.stream
            || class == flat
        {
            let index = holes.iter().position(|hole| hole.0 == class).unwrap_or(holes.len());
            holes.extend((index == holes.len()).then_some((class, 0)));
            holes[index].1 = (holes[index].1 + 4 - size(boundary, &[lane])) % 4;
        }
    }
    let count = lanes.iter().filter(|lane| is_convergent(lane.0)).count() as u32;
    let new_slots = count.saturating_sub(holes.iter().map(|hole| hole.1).sum()).div_ceil(4);
    holes[0].1 += 4 * new_slots;
    let places = holes.iter().flat_map(|&(class, room)| std::iter::repeat_n(class, room as usize));
    let convergent = lanes.iter_mut().filter(|lane| is_convergent(lane.0));
    convergent.zip(places).for_each(|(lane, class)| lane.1 = class);
}
