//! The variables of both sides that share locations, and so are taken apart or kept together.

use std::ops::Range;

use index_vec::IndexVec;
use smallvec::{SmallVec, smallvec};

use super::lane::{Pin, Side};
use crate::io::Variable;
use crate::ir::{Decoration, Id, Module};
use crate::link::ids::GroupId;
use crate::link::stage::Stages;

/// A variable, by its position on one side.
#[derive(Clone, Copy, Debug)]
pub(in crate::link) struct Member {
    pub side: Side,
    pub variable: usize,
}

#[derive(Clone, Debug)]
pub(in crate::link) struct Group {
    /// Sorted by side.
    pub members: SmallVec<[Member; 2]>,
    pub locations: Range<u32>,
    is_patch: bool,
    /// Whether its locations lie in a struct type, which other variables may have too, so that it cannot move.
    pub has_member_locations: bool,
    /// Whether it reaches into the boundary's frozen locations.
    pub is_frozen: bool,
    /// Why its variables stay, if they do.
    pub pin: Option<Pin>,
}

impl Member {
    pub fn get<'a>(&self, stages: &'a Stages) -> (&'a Module, &'a Variable) {
        let (module, shader) = stages.get(self.side.shader);
        (module, &shader.side(self.side.direction).variables[self.variable])
    }
}

impl Group {
    /// Sorts the user's variables of these sides into groups.
    pub fn all(stages: &Stages, sides: &[Side]) -> IndexVec<GroupId, Group> {
        let mut singles = Vec::with_capacity(16);
        for &side in sides {
            for variable in 0..stages[side.shader].side(side.direction).variables.len() {
                singles.extend(Group::single(stages, Member { side, variable }));
            }
        }
        singles.sort_by_key(|group| (group.is_patch, group.locations.start));
        let mut groups: Vec<Group> = Vec::with_capacity(singles.len());
        for single in singles {
            match groups.last_mut() {
                Some(last) if last.is_patch == single.is_patch && single.locations.start < last.locations.end => {
                    last.locations.end = last.locations.end.max(single.locations.end);
                    last.has_member_locations |= single.has_member_locations;
                    last.members.extend(single.members);
                }
                _ => groups.push(single),
            }
        }
        groups.iter_mut().for_each(|group| group.members.sort_by_key(|member| member.side.order()));
        groups.into()
    }

    fn single(stages: &Stages, member: Member) -> Option<Group> {
        let (module, variable) = member.get(stages);
        let (mut first, mut last, mut is_patch) = (u32::MAX, 0, false);
        for cell in variable.cells(module).filter(|cell| cell.built_in.is_none()) {
            (first, last, is_patch) = (first.min(cell.location), last.max(cell.location), is_patch || cell.apart);
        }
        if first > last {
            return None;
        }
        let has_locations = |ty: Id| module.annotations(ty).iter().any(|found| found.kind == Decoration::Location);
        Some(Group {
            members: smallvec![member],
            locations: first..last + 1,
            is_patch,
            has_member_locations: module.type_contains(variable.ty, has_locations),
            is_frozen: false,
            pin: None,
        })
    }

    /// It takes no look at the others, of which a shared boundary may have thousands.
    pub fn members_of(&self, side: Side) -> &[Member] {
        let rest = &self.members[self.members.partition_point(|member| member.side.order() < side.order())..];
        &rest[..rest.partition_point(|member| member.side == side)]
    }

    pub fn slot_count(&self) -> u32 {
        self.locations.len() as u32
    }
}
