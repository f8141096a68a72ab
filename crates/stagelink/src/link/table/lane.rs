//! One scalar of a boundary: what is declared of it, how it is used, and what was decided about it.

use crate::io::{Cell, Direction};
use crate::ir::{Scalar, Semantics};
use crate::link::ids::{GroupId, LaneId, ShaderId};

/// A lane as it is declared, with its `uses` and the `decision` beside that.
#[derive(Clone, Debug)]
pub(in crate::link) struct Lane {
    pub cell: Cell,
    pub scalar: Scalar,
    pub class: Class,
    /// For a lane that code motion added, that of a lane that it came from.
    pub origin: Origin,
    /// Built-ins and added lanes have none.
    pub group: Option<GroupId>,
    /// Of `INVARIANT` and `CAPTURED`, what its declarations say.
    pub qualifiers: Semantics,
    pub relaxed: Relaxed,
    /// What it took for each vertex before linking.
    pub declared_bytes: u32,
    /// Whether code motion added it.
    pub is_moved: bool,
    /// Whether the shaders that share the boundary declare it differently.
    pub is_disputed: bool,
    /// Whether a later stage makes a position or an invariant output of it.
    pub feeds_invariant: bool,
    pub uses: Uses,
    pub decision: Decision,
}

impl Lane {
    pub fn is_needed(&self) -> bool {
        self.uses.is_read || self.uses.is_read_back
    }

    /// Lanes of one kind share a slot without a cast, and keep their precision.
    pub fn kind(&self) -> (Scalar, Relaxed) {
        (self.scalar, self.relaxed)
    }

    /// The lane that crosses in its place.
    pub fn twin(&self) -> Option<LaneId> {
        match self.decision.removal {
            Some(Removal::Duplicate(twin)) => Some(twin),
            _ => None,
        }
    }
}

/// What lanes must have in common to share a slot or to stand in for each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(in crate::link) struct Class {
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

/// The inputs or the outputs of one shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::link) struct Side {
    pub shader: ShaderId,
    pub direction: Direction,
}

impl Side {
    /// Outputs come before inputs.
    pub(super) fn order(self) -> (bool, ShaderId) {
        (self.direction == Direction::Input, self.shader)
    }
}

/// Where a lane was declared: in which variable of a side, which leaf of that, and which lane of the leaf.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::link) struct Origin {
    pub side: Side,
    pub variable: usize,
    pub leaf: usize,
    pub index: u32,
}

/// On which sides a lane is `RelaxedPrecision`. They need not agree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::link) struct Relaxed {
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

/// How the shaders use a lane now. `Boundary::refresh` finds it anew after each edit.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::link) struct Uses {
    pub is_read: bool,
    pub is_read_back: bool,
    pub is_reinterpolated: bool,
    /// Whether a consumer reads it with the other signedness.
    pub is_retyped: bool,
    /// Why its own variable cannot be taken apart, if it cannot.
    pub pin: Option<Pin>,
    /// Whether a producer may write it other than by a direct store.
    pub has_hidden_stores: bool,
    /// Whether a consumer may read it other than by a direct load.
    pub has_hidden_loads: bool,
    /// Whether a stage can only load, store and convert its 16-bit type.
    pub is_storage_only: bool,
}

/// Why a variable stays whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::link) enum Pin {
    Captured,
    /// The one pin that can be lifted, by a private copy.
    RunTimeIndex,
    /// Indexed at run time where invocations share the outputs.
    SharedIndexed,
    /// Indexed at run time in a stage that cannot compute with its type.
    NarrowStorage,
    SpecializedLength,
    Escapes,
    Passthrough,
    /// It shares a location with a variable that is pinned.
    Neighbour,
    NoConsumer,
    SharedStage,
    /// Packing would make the boundary larger.
    NoGain,
}

impl Pin {
    /// The one of two that counts: the earlier, unless that can be lifted.
    pub fn join(earlier: Option<Pin>, later: Option<Pin>) -> Option<Pin> {
        if earlier == Some(Pin::RunTimeIndex) { later.or(earlier) } else { earlier.or(later) }
    }
}

/// What the steps have made of a lane so far.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::link) struct Decision {
    pub removal: Option<Removal>,
    /// Why code motion left it, if it was asked to say.
    pub obstacle: Option<Obstacle>,
    /// Whether all vertices of a primitive have the same value, so that any interpolation will do.
    pub is_convergent: bool,
    pub lowered: Option<Lowered>,
}

/// That the option `mediump` made a lane `RelaxedPrecision`.
#[derive(Clone, Copy, Debug)]
pub(in crate::link) struct Lowered {
    /// A bound on the magnitude of its values, if there is one.
    pub largest: Option<f32>,
}

/// What took a lane's place in the consumers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::link) enum Removal {
    Unwritten,
    Constant(u64),
    Duplicate(LaneId),
    /// They compute it from uniforms.
    Uniform,
    /// They compute it from lanes that cross.
    Rebuilt,
    /// What they made of it crosses instead.
    Absorbed,
}

/// Why a value is not computed on the other side of a boundary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::link) enum Obstacle {
    Independent,
    NotAffine,
    Branches,
    Costly,
    NeedsResource,
    Specialized,
    Exact,
    Invariant,
    Reinterpolated,
    SharedStage,
}
