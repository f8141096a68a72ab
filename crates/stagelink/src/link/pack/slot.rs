//! One location after packing.

use smallvec::SmallVec;

use crate::io::Direction;
use crate::ir::{Scalar, Semantics};
use crate::link::abilities::Abilities;
use crate::link::ids::LaneId;
use crate::link::table::{Boundary, Class};

#[derive(Clone, Debug)]
pub(in crate::link) struct Slot {
    pub class: Class,
    /// In the order of their components.
    pub lanes: SmallVec<[LaneId; 4]>,
    pub components: u32,
    pub location: u32,
    /// Empty if none of its sources has a name.
    pub name: String,
}

impl Slot {
    /// It has no location or name yet.
    pub(super) fn new(boundary: &Boundary, class: Class, lanes: &[LaneId]) -> Slot {
        Slot { class, lanes: lanes.into(), components: size(boundary, lanes), location: 0, name: String::new() }
    }

    /// The type of its components: that of its lanes, or unsigned integers if they differ.
    pub fn scalar(&self, boundary: &Boundary) -> Scalar {
        let first = boundary.lanes[self.lanes[0]].scalar;
        if self.lanes.iter().all(|&lane| boundary.lanes[lane].scalar == first) { first } else { Scalar::U32 }
    }

    /// How many variables it is declared as.
    pub fn variable_count(&self, boundary: &Boundary, abilities: Abilities) -> u32 {
        let can_split = !self.lanes.iter().any(|&lane| boundary.lanes[lane].uses.is_storage_only);
        if abilities.wants_scalars && can_split { self.components / self.scalar(boundary).components() } else { 1 }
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

    /// What it takes for each vertex. Lanes of mixed precisions or types all take their full width.
    pub fn bytes(&self, boundary: &Boundary) -> u32 {
        let lanes = self.lanes.iter().map(|&lane| &boundary.lanes[lane]);
        let is_relaxed = self.semantics(boundary, Direction::Input).has(Semantics::RELAXED);
        lanes.map(|lane| if is_relaxed { boundary.bytes(lane) } else { u32::from(lane.scalar.bits) / 8 }).sum()
    }

    /// Whether its lanes come from more than one vector.
    pub(super) fn is_shared(&self, boundary: &Boundary) -> bool {
        self.lanes.iter().any(|&lane| !are_one_vector(boundary, self.lanes[0], lane))
    }

    pub(super) fn add(&mut self, boundary: &Boundary, lanes: &[LaneId]) {
        self.lanes.extend_from_slice(lanes);
        self.components += size(boundary, lanes);
    }
}

/// The components that some lanes take.
pub(super) fn size(boundary: &Boundary, lanes: &[LaneId]) -> u32 {
    lanes.iter().map(|&lane| boundary.lanes[lane].scalar.components()).sum()
}

/// Whether two lanes were declared, or moved, as parts of one vector.
pub(super) fn are_one_vector(boundary: &Boundary, left: LaneId, right: LaneId) -> bool {
    let (left, right) = (&boundary.lanes[left], &boundary.lanes[right]);
    let is_one_leaf = (left.origin.variable, left.origin.leaf) == (right.origin.variable, right.origin.leaf);
    left.cell.location == right.cell.location && left.scalar == right.scalar && (right.is_moved || is_one_leaf)
}
