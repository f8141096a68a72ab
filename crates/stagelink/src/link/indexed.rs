//! Takes apart varyings that are indexed at run time, through a private copy, where that makes the interface smaller.

use super::boundary::{Boundary, Lane};
use super::pack::Plan;
use super::propagate::constant_lanes;
use super::stages::Stages;
use super::{Options, Target};
use crate::io::{self, Direction};
use crate::ir::{Io, Module};
use crate::report::Reason;

/// Returns whether any was taken apart.
pub(super) fn release(stages: &mut Stages, boundary: &mut Boundary, options: &Options) -> bool {
    boundary.refresh(stages);
    let indexed: Vec<usize> =
        (0..boundary.groups.len()).filter(|&group| boundary.groups[group].hold == Some(Reason::RunTimeIndex)).collect();
    if indexed.is_empty() {
        return false;
    }
    let is_constant = constant_lanes(stages, boundary);
    let lanes = |group: usize| boundary.lanes.iter().zip(&is_constant).filter(move |lane| lane.0.group == Some(group));
    let wants_vectors = matches!(options.target, Target::Portable | Target::Scalar);
    let has_waste =
        |&group: &usize| wants_vectors || lanes(group).any(|(lane, &is_constant)| is_constant || !lane.is_needed());
    let has_holes = |&group: &usize| {
        lanes(group).map(|lane| lane.0.scalar.components()).sum::<u32>()
            < 4 * boundary.groups[group].locations.len() as u32
    };
    let (mut chosen, mut loose): (Vec<usize>, Vec<usize>) = indexed.iter().partition(|group| has_waste(group));
    loose.retain(has_holes);
    boundary.surveyed = None;
    chosen.iter().for_each(|&group| boundary.groups[group].hold = None);
    let slots_before = Plan::slot_count(boundary);
    loose.iter().for_each(|&group| boundary.groups[group].hold = None);
    if Plan::slot_count(boundary) < slots_before {
        chosen.extend(loose);
    }

    let is_chosen = |lane: &Lane| lane.group.is_some_and(|group| chosen.contains(&group));
    for (index, direction) in boundary.sides() {
        let (module, shader) = stages.get_mut(index);
        shader.is_dirty |= if direction == Direction::Input {
            let filter = |module: &Module, io: &Io| {
                io.is_input() && boundary.lane_of(module, io, 0).is_some_and(|lane| is_chosen(&boundary.lanes[lane]))
            };
            io::lower_indirect_loads(module, shader.func, filter).changed()
        } else {
            let members = chosen.iter().flat_map(|&group| &boundary.groups[group].members);
            let variables: Vec<usize> = members
                .filter(|member| member.shader == index && member.direction == direction)
                .map(|member| member.variable)
                .collect();
            shader.shadow(module, &variables)
        };
        stages.clean(index);
    }
    !chosen.is_empty()
}
