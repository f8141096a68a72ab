//! The table of scalar lanes between producers and consumers, which every linking step reads.

mod declare;
mod groups;
mod lane;
mod uses;

use index_vec::IndexVec;
use smallvec::SmallVec;

pub(super) use self::groups::{Group, Member};
pub(super) use self::lane::{Class, Decision, Lane, Lowered, Obstacle, Origin, Pin, Relaxed, Removal, Side, Uses};
use super::ids::{GroupId, LaneId, ShaderId};
use super::stage::Stages;
use crate::io::{Cell, CellMap, Direction};
use crate::ir::{self, Io, Module, Scalar, Semantics};

/// Lanes that code motion adds are numbered from here until they are packed, far above any that is declared.
const FIRST_MOVED_LOCATION: u32 = 1 << 15;

/// What a producer stores in a lane at one site.
#[derive(Clone, Copy, Debug)]
pub(super) struct Store {
    pub site: u32,
    pub value: ir::Lane,
}

/// For each lane, its stores in the order of the code.
pub(super) type Stores = IndexVec<LaneId, SmallVec<[Store; 1]>>;

/// The locations of a boundary about which too little is known to change them.
#[derive(Clone, Copy, Debug)]
pub(super) struct Frozen {
    /// The first of them. All above it are frozen too.
    pub from: u32,
    pub pin: Pin,
}

/// Where outputs meet inputs. Pipelines that share a stage share its boundaries, so there may be several of each.
#[derive(Clone)]
pub(super) struct Boundary {
    pub producers: Vec<ShaderId>,
    pub consumers: Vec<ShaderId>,
    /// The pairs that meet in some pipeline.
    pub edges: Vec<(ShaderId, ShaderId)>,
    pub is_rasterized: bool,
    /// Whether a 64-bit lane may share a slot only with its own type. Translators cannot cast it to two integers.
    pub keeps_wide_apart: bool,
    /// Whether arithmetic may cross interpolation here.
    pub is_fast_math: bool,
    pub max_slots: Option<u32>,
    pub frozen: Option<Frozen>,
    /// The lane that keeps per-sample shading on, if one must.
    pub sample_rate_lane: Option<LaneId>,
    pub lanes: IndexVec<LaneId, Lane>,
    pub groups: IndexVec<GroupId, Group>,
    index: CellMap<LaneId>,
    /// The sum of the shaders' revisions that the uses and pins follow from.
    revisions: Option<u64>,
    next_moved_location: u32,
}

impl Boundary {
    /// The producers' outputs and then the consumers' inputs.
    pub fn sides(&self) -> SmallVec<[Side; 2]> {
        let outputs = self.producers.iter().map(|&shader| Side { shader, direction: Direction::Output });
        outputs.chain(self.consumers.iter().map(|&shader| Side { shader, direction: Direction::Input })).collect()
    }

    pub fn lane_ids(&self) -> impl Iterator<Item = LaneId> + use<> {
        (0..self.lanes.len()).map(LaneId::new)
    }

    /// Adds lanes that are to cross as one vector, named after `model`.
    pub fn add_moved(
        &mut self,
        model: LaneId,
        class: Class,
        scalar: Scalar,
        relaxed: Relaxed,
        count: usize,
    ) -> SmallVec<[LaneId; 4]> {
        let mut added = SmallVec::new();
        for component in (0..count as u32).map(|lane| lane * scalar.components()) {
            let model = &self.lanes[model];
            let cell =
                Cell { location: self.next_moved_location + component / 4, component: component % 4, ..model.cell };
            let id = self.lanes.push(Lane {
                cell,
                scalar,
                class,
                relaxed,
                declared_bytes: 0,
                group: None,
                qualifiers: Semantics::NONE,
                is_moved: true,
                decision: Decision::default(),
                ..model.clone()
            });
            self.index.insert(cell, id);
            added.push(id);
        }
        self.next_moved_location += 2;
        added
    }

    #[inline]
    pub fn find(&self, cell: Cell) -> Option<LaneId> {
        self.index.get(cell)
    }

    /// The lane that one lane of a direct access touches.
    pub fn lane_of(&self, module: &Module, io: &Io, lane: u32) -> Option<LaneId> {
        self.find(Cell::of(module, io, lane))
    }

    /// Why a lane stays in its variable, if it does.
    pub fn pin(&self, lane: LaneId) -> Option<Pin> {
        let lane = &self.lanes[lane];
        self.groups[lane.group?].pin.map(|_| lane.uses.pin.unwrap_or(Pin::Neighbour))
    }

    /// Whether a lane of 32 bits may cross in 16, as it does on phones.
    pub fn is_mediump(&self, lane: &Lane) -> bool {
        self.is_rasterized && lane.relaxed.input && lane.scalar.bits == 32
    }

    /// What a lane takes for each vertex.
    pub fn bytes(&self, lane: &Lane) -> u32 {
        if self.is_mediump(lane) { 2 } else { u32::from(lane.scalar.bits) / 8 }
    }

    /// The lane that crosses in place of a duplicate.
    pub fn carrier(&self, lane: LaneId) -> Option<LaneId> {
        std::iter::successors(self.lanes[lane].twin(), |&twin| self.lanes[twin].twin()).take(self.lanes.len()).last()
    }

    pub fn must_cross(&self, lane: LaneId) -> bool {
        self.lanes[lane].is_needed() || self.sample_rate_lane == Some(lane)
    }

    /// Whether a group is pinned and something is left of it.
    pub fn stays(&self, group: GroupId) -> bool {
        let matters = |(id, lane): (LaneId, &Lane)| {
            lane.group == Some(group)
                && (self.must_cross(id) || matches!(lane.uses.pin, Some(Pin::Captured | Pin::Escapes)))
        };
        self.groups[group].pin.is_some() && self.lanes.iter_enumerated().any(matters)
    }

    /// Whether a consumer reads a lane only in ways that can be replaced, and what producers store in it is known.
    pub fn is_replaceable(&self, lane: LaneId) -> bool {
        let lane = &self.lanes[lane];
        lane.uses.is_read
            && lane.decision.removal.is_none()
            && !lane.uses.has_hidden_stores
            && !lane.uses.has_hidden_loads
            && lane.cell.built_in.is_none()
    }

    /// What one producer stores directly in each lane.
    pub fn stores(&self, stages: &Stages, producer: ShaderId) -> Stores {
        let (module, shader) = stages.get(producer);
        let mut stores: Stores = self.lanes.iter().map(|_| SmallVec::new()).collect();
        for access in shader.accesses(module).iter().filter(|access| access.io.offset.is_none()) {
            let Some(value) = access.io.value else { continue };
            for index in access.lane_indices() {
                if let Some(lane) = self.lane_of(module, &access.io, index) {
                    stores[lane]
                        .push(Store { site: access.site, value: module.source_of(ir::Lane::new(value, index)) });
                }
            }
        }
        stores
    }
}
