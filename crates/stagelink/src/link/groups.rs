//! The variables of both sides that share locations, and so are taken apart or kept together.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::boundary::Boundary;
use super::stages::Stages;
use crate::io::{Direction, Variable};
use crate::ir::{Decoration, Id, Module};
use crate::report::Reason;

#[derive(Clone, Copy, Debug)]
pub(super) struct Member {
    pub shader: usize,
    pub direction: Direction,
    pub variable: usize,
}

#[derive(Clone, Debug)]
pub(super) struct Group {
    pub members: SmallVec<[Member; 2]>,
    pub locations: Range<u32>,
    is_patch: bool,
    /// Whether its locations lie in a struct type, which other variables may have too, so that it cannot move.
    pub is_anchored: bool,
    /// Whether it lies at or above the boundary's ceiling, where nothing at all is known.
    pub is_sealed: bool,
    /// Why its variables stay, if they do.
    pub hold: Option<Reason>,
}

impl Member {
    pub fn get<'a>(&self, stages: &'a Stages) -> (&'a Module, &'a Variable) {
        let (module, shader) = stages.get(self.shader);
        (module, &shader.side(self.direction).variables[self.variable])
    }
}

impl Group {
    /// Sorts the user's variables into groups, and tells each lane its own.
    pub fn form(stages: &Stages, boundary: &mut Boundary) -> Vec<Group> {
        let mut singles = Vec::with_capacity(16);
        for (shader, direction) in boundary.sides() {
            for variable in 0..stages.shaders[shader].side(direction).variables.len() {
                singles.extend(Group::single(stages, Member { shader, direction, variable }));
            }
        }
        singles.sort_by_key(|group| (group.is_patch, group.locations.start));
        let mut groups: Vec<Group> = Vec::with_capacity(singles.len());
        for single in singles {
            match groups
                .last_mut()
                .filter(|last| last.is_patch == single.is_patch && single.locations.start < last.locations.end)
            {
                Some(last) => {
                    last.locations.end = last.locations.end.max(single.locations.end);
                    last.is_anchored |= single.is_anchored;
                    last.members.extend(single.members);
                }
                None => groups.push(single),
            }
        }
        for (index, group) in groups.iter_mut().enumerate() {
            group.is_sealed = boundary.ceiling.is_some_and(|ceiling| group.locations.end > ceiling.0);
            for (module, variable) in group.members.iter().map(|member| member.get(stages)) {
                for cell in variable.cells(module).filter(|cell| cell.built_in.is_none()) {
                    let lane = boundary.find(cell).expect("each declared cell has a lane");
                    boundary.lanes[lane].group = Some(index);
                }
            }
        }
        groups
    }

    fn single(stages: &Stages, member: Member) -> Option<Group> {
        let (module, variable) = member.get(stages);
        let (mut first, mut last, mut is_patch): (u32, u32, bool) = (u32::MAX, 0, false);
        for cell in variable.cells(module).filter(|cell| cell.built_in.is_none()) {
            (first, last, is_patch) = (first.min(cell.location), last.max(cell.location), is_patch || cell.apart);
        }
        let locations = (first <= last).then_some(first..last + 1)?;
        let has_locations = |ty: Id| module.annotations(ty).iter().any(|found| found.kind == Decoration::Location);
        Some(Group {
            members: smallvec![member],
            locations,
            is_patch,
            is_anchored: module.type_contains(variable.ty, has_locations),
            is_sealed: false,
            hold: None,
        })
    }

    /// Derives the hold of each group from the uses of its lanes.
    pub fn refresh(boundary: &mut Boundary) {
        let mut is_disputed: SmallVec<[bool; 32]> = smallvec![false; boundary.groups.len()];
        boundary.groups.iter_mut().for_each(|group| group.hold = None);
        boundary
            .lanes
            .iter()
            .filter(|lane| lane.is_disputed)
            .filter_map(|lane| lane.group)
            .for_each(|group| is_disputed[group] = true);
        for lane in &mut boundary.lanes {
            let Some(index) = lane.group else { continue };
            let group = &mut boundary.groups[index];
            if group.is_sealed || is_disputed[index] {
                let reason =
                    boundary.ceiling.filter(|_| group.is_sealed).map_or(Reason::SharedStage, |ceiling| ceiling.1);
                // These two holds keep a variable that nothing reads.
                let is_lasting = |&own: &Reason| own == Reason::Captured || own == Reason::Escapes && !group.is_sealed;
                lane.uses.hold = lane.uses.hold.filter(is_lasting).or(Some(reason));
                lane.uses.is_read |= group.is_sealed;
                (lane.uses.has_hidden_loads, lane.uses.has_hidden_stores) = (true, true);
            }
            // A run-time index is the one hold that can be lifted, so any other goes first.
            group.hold = group.hold.filter(|&old| old != Reason::RunTimeIndex).or(lane.uses.hold).or(group.hold);
        }
    }
}
