//! Decides at which location each slot and each pinned variable lies.

use index_vec::{IndexVec, index_vec};
use smallvec::SmallVec;

use super::fill::Bins;
use super::names::slot_names;
use super::slot::Slot;
use crate::io::Cell;
use crate::link::ids::{GroupId, LaneId, SlotId};
use crate::link::stage::Stages;
use crate::link::table::{Boundary, Lane, Pin, Removal};

/// Where a packed lane lies.
#[derive(Clone, Copy, Debug)]
pub(in crate::link) struct Home {
    pub slot: SlotId,
    pub component: u32,
}

/// The new layout of a boundary.
pub(in crate::link) struct Plan {
    pub slots: IndexVec<SlotId, Slot>,
    /// For each lane that is packed.
    pub homes: IndexVec<LaneId, Option<Home>>,
    /// For each group that stays, its new first location.
    pub starts: IndexVec<GroupId, Option<u32>>,
}

/// The slots that a boundary would take, going by its lanes' uses and its groups' pins.
pub(in crate::link) fn slot_count(boundary: &Boundary) -> u32 {
    let (bins, pinned) = bins_and_pinned_slots(boundary);
    bins.slot_count + pinned
}

fn bins_and_pinned_slots(boundary: &Boundary) -> (Bins, u32) {
    let pinned = boundary
        .groups
        .iter_enumerated()
        .filter(|&(id, _)| boundary.stays(id))
        .map(|(_, group)| group.slot_count())
        .sum();
    // A boundary never grows. If moved code would make it, that code stays where it was; otherwise precisions mix.
    let has_moved = boundary.lanes.iter().any(|lane| lane.is_moved && lane.is_needed());
    let limit = boundary.max_slots.into_iter().chain((!has_moved).then(|| declared_slot_count(boundary))).min();
    (Bins::new(boundary, limit.map(|most| most.saturating_sub(pinned))), pinned)
}

/// The locations that held a lane before linking. A block may span others between its members.
fn declared_slot_count(boundary: &Boundary) -> u32 {
    let declared = boundary.lanes.iter().filter(|lane| !lane.is_moved && lane.cell.built_in.is_none());
    let mut locations: Vec<(bool, u32)> = declared.map(|lane| (lane.cell.apart, lane.cell.location)).collect();
    locations.sort_unstable();
    locations.dedup();
    locations.len() as u32
}

/// The slots that it took before linking.
pub(in crate::link) fn original_slot_count(boundary: &Boundary) -> u32 {
    boundary.groups.iter().map(|group| group.slot_count()).sum()
}

/// Whether lanes that code motion added take a boundary past the slots, components or bytes that it had before linking.
pub(in crate::link) fn has_grown_by_motion(boundary: &Boundary) -> bool {
    boundary.lanes.iter().any(|lane| lane.is_moved && lane.is_needed())
        && (has_gained_data(boundary) || slot_count(boundary) > original_slot_count(boundary))
}

fn has_gained_data(boundary: &Boundary) -> bool {
    let (mut components_before, mut bytes_before, mut components, mut bytes) = (0, 0, 0, 0);
    for (id, lane) in boundary.lanes.iter_enumerated().filter(|(_, lane)| lane.cell.built_in.is_none()) {
        if !lane.is_moved {
            components_before += lane.scalar.components();
            bytes_before += lane.declared_bytes;
        }
        if boundary.must_cross(id) || lane.group.is_some_and(|group| boundary.stays(group)) {
            components += lane.scalar.components();
            bytes += boundary.bytes(lane);
        }
    }
    components > components_before || bytes > bytes_before && boundary.max_slots.is_none()
}

/// Which locations are given away.
#[derive(Default)]
struct Locations {
    is_taken: SmallVec<[bool; 32]>,
}

impl Locations {
    fn take(&mut self, start: u32, length: u32) -> u32 {
        self.is_taken.resize(self.is_taken.len().max((start + length) as usize), false);
        self.is_taken[start as usize..][..length as usize].fill(true);
        start
    }

    fn take_lowest(&mut self, length: u32) -> u32 {
        let is_free = |&start: &u32| (start..start + length).all(|at| self.is_taken.get(at as usize) != Some(&true));
        self.take((0..).find(is_free).expect("some location is free"), length)
    }
}

impl Plan {
    pub fn choose(stages: &Stages, boundary: &mut Boundary) -> Plan {
        let mut plan = Plan::packed(stages, boundary).unwrap_or_else(|| Plan::in_place(boundary));
        slot_names(stages, boundary, &mut plan.slots.raw);
        plan
    }

    /// `None` if packing would take more slots than the boundary had, or more than lie below its frozen ones, and the
    /// old variables will do. They will not for a moved lane, or one that only another consumer may have declared.
    fn packed(stages: &Stages, boundary: &Boundary) -> Option<Plan> {
        let mut plan = Plan {
            slots: bins_and_pinned_slots(boundary).0.fill(stages, boundary).into(),
            homes: index_vec![None; boundary.lanes.len()],
            starts: index_vec![None; boundary.groups.len()],
        };
        let groups = &boundary.groups;
        let (fixed, mut movable): (Vec<GroupId>, Vec<GroupId>) = groups
            .indices()
            .filter(|&id| boundary.stays(id))
            .partition(|&id| groups[id].has_member_locations || groups[id].is_frozen);
        movable.sort_by_key(|&id| groups[id].locations.start);
        let count =
            plan.slots.len() as u32 + fixed.iter().chain(&movable).map(|&id| groups[id].slot_count()).sum::<u32>();

        let (mut locations, mut end) = (Locations::default(), 0);
        for id in fixed {
            plan.starts[id] = Some(locations.take(groups[id].locations.start, groups[id].slot_count()));
        }
        for id in movable {
            let start = locations.take_lowest(groups[id].slot_count());
            (plan.starts[id], end) = (Some(start), end.max(start + groups[id].slot_count()));
        }
        for (id, slot) in plan.slots.iter_mut_enumerated() {
            slot.location = locations.take_lowest(1);
            end = end.max(slot.location + 1);
            let mut component = 0;
            for &lane in &slot.lanes {
                plan.homes[lane] = Some(Home { slot: id, component });
                component += boundary.lanes[lane].scalar.components();
            }
        }
        let is_made_of_others =
            |lane: &Lane| matches!(lane.decision.removal, Some(Removal::Duplicate(_) | Removal::Rebuilt));
        let lacks_variable =
            |lane: &Lane| lane.is_moved && lane.is_needed() || is_made_of_others(lane) && boundary.consumers.len() > 1;
        let fits = count <= original_slot_count(boundary) && boundary.frozen.is_none_or(|frozen| end <= frozen.from);
        (fits || boundary.lanes.iter().any(lacks_variable)).then_some(plan)
    }

    fn in_place(boundary: &mut Boundary) -> Plan {
        boundary.groups.iter_mut().for_each(|group| group.pin = group.pin.or(Some(Pin::NoGain)));
        boundary.lanes.iter_mut().for_each(|lane| lane.uses.pin = lane.uses.pin.or(Some(Pin::NoGain)));
        let start = |id: GroupId| boundary.stays(id).then_some(boundary.groups[id].locations.start);
        Plan {
            slots: IndexVec::new(),
            homes: index_vec![None; boundary.lanes.len()],
            starts: boundary.groups.indices().map(start).collect(),
        }
    }

    /// Where a lane lies afterwards, if it does.
    pub fn cell(&self, boundary: &Boundary, lane: LaneId) -> Option<Cell> {
        let Lane { cell, group, .. } = boundary.lanes[lane];
        if let Some(Home { slot, component }) = self.homes[lane] {
            return Some(Cell { location: self.slots[slot].location, component, ..cell });
        }
        let group = group?;
        Some(Cell { location: cell.location - boundary.groups[group].locations.start + self.starts[group]?, ..cell })
    }
}
