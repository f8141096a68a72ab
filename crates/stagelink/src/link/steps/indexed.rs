//! Takes apart varyings that are indexed at run time, through a private copy, where that makes the interface smaller.

use super::constants::constant_lanes;
use crate::io::{self, Direction};
use crate::ir::{Io, Module};
use crate::link::ids::{GroupId, LaneId};
use crate::link::stage::Stages;
use crate::link::table::{Boundary, Pin};
use crate::link::{Options, pack};

pub(in crate::link) fn copy_privately(stages: &mut Stages, boundary: &Boundary, options: &Options) -> bool {
    let chosen = choose(stages, boundary, options);
    if chosen.is_empty() {
        return false;
    }
    let is_chosen = |lane: LaneId| boundary.lanes[lane].group.is_some_and(|group| chosen.contains(&group));
    for side in boundary.sides() {
        if side.direction == Direction::Input {
            let filter =
                |module: &Module, io: &Io| io.is_input() && boundary.lane_of(module, io, 0).is_some_and(is_chosen);
            stages.edit(side.shader, |module, shader| io::lower_indirect_loads(module, shader.func, filter).changed());
        } else {
            let members = chosen.iter().flat_map(|&group| boundary.groups[group].members_of(side));
            let variables: Vec<usize> = members.map(|member| member.variable).collect();
            stages.shadow_outputs(side.shader, &variables);
        }
        stages.clean(side.shader);
    }
    true
}

/// The groups with a lane that would go, and those with holes if packing them all saves a slot.
fn choose(stages: &Stages, boundary: &Boundary, options: &Options) -> Vec<GroupId> {
    let indexed: Vec<GroupId> =
        boundary.groups.indices().filter(|&group| boundary.groups[group].pin == Some(Pin::RunTimeIndex)).collect();
    if indexed.is_empty() || !options.target.abilities().indexes_varyings {
        return indexed;
    }
    let is_constant = constant_lanes(stages, boundary);
    let lanes = |group: GroupId| boundary.lanes.iter_enumerated().filter(move |(_, lane)| lane.group == Some(group));
    let has_waste = |&group: &GroupId| lanes(group).any(|(id, lane)| is_constant[id] || !lane.is_needed());
    let has_holes = |&group: &GroupId| {
        lanes(group).map(|(_, lane)| lane.scalar.components()).sum::<u32>() < 4 * boundary.groups[group].slot_count()
    };
    let (mut chosen, mut loose): (Vec<GroupId>, Vec<GroupId>) = indexed.into_iter().partition(has_waste);
    loose.retain(has_holes);
    let mut trial = boundary.clone();
    let mut slots_without_pins = |groups: &[GroupId]| {
        groups.iter().for_each(|&group| trial.groups[group].pin = None);
        pack::slot_count(&trial)
    };
    if slots_without_pins(&chosen) > slots_without_pins(&loose) {
        chosen.extend(loose);
    }
    chosen
}
