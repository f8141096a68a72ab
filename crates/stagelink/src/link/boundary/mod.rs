//! The table of scalar lanes between producers and consumers, which every linking step reads and edits.

mod declare;
mod uses;

use smallvec::SmallVec;

use super::groups::Group;
use super::stages::Stages;
use crate::io::{Cell, CellMap, Direction};
use crate::ir::{self, Io, Module, Scalar, Semantics};
use crate::report::{Fate, Reason};

/// Lanes that code motion adds are numbered from here until they are packed.
const FIRST_MOVED_LOCATION: u32 = 1 << 16;

/// What lanes must have in common to share a slot or to stand in for each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Class {
    /// The fragment stage's interpolation or, before that stage, invariance; and whether it is per patch or primitive.
    pub semantics: Semantics,
    pub stream: u32,
    /// 16-bit values mix with no other type.
    pub narrow: Option<Scalar>,
}

impl Class {
    /// Whether its values arrive at a fragment as a blend of those of the vertices.
    pub fn is_interpolated(&self, is_rasterized: bool) -> bool {
        is_rasterized && !self.semantics.has(Semantics::FLAT | Semantics::PER_VERTEX)
    }
}

/// Where a lane was declared: in which shader's variable, leaf and lane of that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Origin {
    pub shader: usize,
    pub direction: Direction,
    pub variable: usize,
    pub leaf: usize,
    pub index: u32,
}

/// On which sides a lane is `RelaxedPrecision`. They need not agree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Relaxed {
    pub input: bool,
    pub output: bool,
}

impl Relaxed {
    pub const NOWHERE: Relaxed = Relaxed { input: false, output: false };
    pub const EVERYWHERE: Relaxed = Relaxed { input: true, output: true };

    pub fn on(self, side: Direction) -> bool {
        if side == Direction::Input { self.input } else { self.output }
    }

    /// What serves both lanes.
    pub fn meet(self, other: Relaxed) -> Relaxed {
        Relaxed { input: self.input && other.input, output: self.output && other.output }
    }
}

/// How the shaders use a lane now.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Uses {
    pub is_read: bool,
    pub is_read_back: bool,
    pub is_reinterpolated: bool,
    /// Whether a consumer reads it with the other signedness.
    pub is_retyped: bool,
    /// Why its own variable cannot be taken apart, if it cannot.
    pub hold: Option<Reason>,
    /// Whether a producer may write it other than by a direct store.
    pub has_hidden_stores: bool,
    /// Whether a consumer may read it other than by a direct load.
    pub has_hidden_loads: bool,
    /// Whether a stage can only load, store and convert its 16-bit type.
    pub is_storage_only: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Lane {
    pub cell: Cell,
    pub scalar: Scalar,
    pub class: Class,
    /// For a lane that code motion added, that of a lane that it came from.
    pub origin: Origin,
    /// Built-ins and added lanes have none.
    pub group: Option<usize>,
    /// Of `INVARIANT` and `CAPTURED`, what its declarations say.
    pub qualifiers: Semantics,
    pub relaxed: Relaxed,
    /// Whether the shaders that share the boundary declare it differently.
    pub is_disputed: bool,
    /// Whether all vertices of a primitive have the same value, so that any interpolation will do.
    pub is_convergent: bool,
    /// Whether a later stage makes a position or an invariant output of it.
    pub feeds_invariant: bool,
    pub uses: Uses,
    /// What took its place in the consumers, if anything did.
    pub fate: Option<Fate>,
    pub twin: Option<usize>,
    /// Why code motion left it.
    pub reason: Reason,
}

impl Lane {
    pub fn is_moved(&self) -> bool {
        self.cell.location >= FIRST_MOVED_LOCATION
    }

    pub fn is_needed(&self) -> bool {
        self.uses.is_read || self.uses.is_read_back
    }
}

/// What a producer stores in a lane, in program order: the site and the value.
pub(super) type Stores = SmallVec<[(u32, ir::Lane); 1]>;

/// Shaders, each with its inputs or its outputs.
pub(super) type Sides = SmallVec<[(usize, Direction); 2]>;

#[derive(Clone)]
pub(super) struct Boundary {
    pub producers: Vec<usize>,
    pub consumers: Vec<usize>,
    /// The pairs that meet in some pipeline.
    pub edges: Vec<(usize, usize)>,
    pub is_rasterized: bool,
    /// Whether arithmetic may cross interpolation here.
    pub is_fast_math: bool,
    /// From this location on everything stays as it is, for this reason.
    pub ceiling: Option<(u32, Reason)>,
    /// The lane that keeps per-sample shading on, if one must.
    pub sample_keeper: Option<usize>,
    pub lanes: Vec<Lane>,
    pub groups: Vec<Group>,
    index: CellMap<u32>,
    /// The sum of the shaders' revisions that the uses and holds follow from. Whoever edits those resets it.
    pub surveyed: Option<u64>,
    next_moved_location: u32,
}

impl Boundary {
    /// The producers' outputs and then the consumers' inputs.
    pub fn sides(&self) -> Sides {
        let outputs = self.producers.iter().map(|&shader| (shader, Direction::Output));
        outputs.chain(self.consumers.iter().map(|&shader| (shader, Direction::Input))).collect()
    }

    /// Adds lanes that are to cross as one vector, named after `model`.
    pub fn add_moved(
        &mut self,
        model: usize,
        class: Class,
        scalar: Scalar,
        relaxed: Relaxed,
        count: usize,
    ) -> std::ops::Range<usize> {
        let first = self.lanes.len();
        for component in (0..count as u32).map(|lane| lane * scalar.components()) {
            let model = &self.lanes[model];
            let cell =
                Cell { location: self.next_moved_location + component / 4, component: component % 4, ..model.cell };
            let lane = Lane { cell, scalar, class, relaxed, group: None, qualifiers: Semantics::NONE, ..model.clone() };
            self.index.insert(cell, self.lanes.len() as u32);
            self.lanes.push(Lane { is_convergent: false, fate: None, twin: None, reason: Reason::Moved, ..lane });
        }
        self.next_moved_location += 2;
        first..self.lanes.len()
    }

    #[inline]
    pub fn find(&self, cell: Cell) -> Option<usize> {
        self.index.get(cell).map(|lane| lane as usize)
    }

    /// The lane that one lane of a direct access touches.
    pub fn lane_of(&self, module: &Module, io: &Io, lane: u32) -> Option<usize> {
        self.find(Cell::of(module, io, lane))
    }

    /// Why a lane stays in its variable, if it does.
    pub fn hold(&self, lane: usize) -> Option<Reason> {
        let lane = &self.lanes[lane];
        self.groups[lane.group?].hold.map(|_| lane.uses.hold.unwrap_or(Reason::Neighbour))
    }

    /// Whether a consumer reads a lane only in ways that can be replaced, and what producers store in it is known.
    pub fn is_transparent(&self, lane: usize) -> bool {
        let found = &self.lanes[lane];
        found.uses.is_read
            && found.fate.is_none()
            && !found.uses.has_hidden_stores
            && !found.uses.has_hidden_loads
            && found.cell.built_in.is_none()
    }

    /// What one producer stores directly in each lane.
    pub fn stores(&self, stages: &Stages, producer: usize) -> Vec<Stores> {
        let (module, shader) = stages.get(producer);
        let mut stores: Vec<Stores> = self.lanes.iter().map(|_| Stores::new()).collect();
        for access in shader.accesses.iter().filter(|access| access.io.offset.is_none()) {
            let Some(value) = access.io.value.map(|value| module.resolve(value)) else { continue };
            for index in access.lane_indices() {
                if let Some(lane) = self.lane_of(module, &access.io, index) {
                    stores[lane].push((access.site, module.source_of(ir::Lane::new(value, index))));
                }
            }
        }
        stores
    }

    /// The load of one lane by a consumer, from the vertex and at the position of another load.
    pub fn load_like(&self, module: &mut Module, lane: usize, model: &Io) -> Io {
        let Lane { cell, scalar, .. } = self.lanes[lane];
        Io { ty: module.scalar_type(scalar), location: cell.location, component: cell.component, ..*model }
    }
}
