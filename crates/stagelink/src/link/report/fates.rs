//! Puts what the linker decided about a lane into the words of the public report.

use crate::ir::{Scalar, ScalarKind};
use crate::link::ids::LaneId;
use crate::link::names::lane_name;
use crate::link::stage::Stages;
use crate::link::table::{Boundary, Obstacle, Pin, Removal};
use crate::report::{Fate, Reason};

/// `has_cell` says whether the lane lies anywhere after packing.
pub(super) fn fate(stages: &Stages, boundary: &Boundary, id: LaneId, has_cell: bool) -> Fate {
    let lane = &boundary.lanes[id];
    if has_cell && let Some(pin) = boundary.pin(id) {
        return Fate::Pinned(pin.into());
    }
    if boundary.must_cross(id) {
        return Fate::Kept(match lane.uses.is_read {
            false if boundary.sample_rate_lane == Some(id) => Reason::SampleRate,
            false => Reason::ReadBack,
            true if lane.is_moved => Reason::Moved,
            true => lane.decision.obstacle.map_or(Reason::Read, Reason::from),
        });
    }
    match lane.decision.removal {
        None => Fate::Unread,
        Some(Removal::Unwritten) => Fate::Unwritten,
        Some(Removal::Constant(bits)) => Fate::Constant(spell(lane.scalar, bits)),
        Some(Removal::Duplicate(twin)) => Fate::Duplicate(lane_name(stages, &boundary.lanes[twin])),
        Some(Removal::Uniform) => Fate::Uniform,
        Some(Removal::Rebuilt) => Fate::Rebuilt,
        Some(Removal::Absorbed) => Fate::Absorbed,
    }
}

fn spell(scalar: Scalar, bits: u64) -> String {
    match (scalar.kind, scalar.bits) {
        (ScalarKind::Float, 64) => format!("{:?}", scalar.float_value(bits)),
        (ScalarKind::Float, _) => format!("{:?}", scalar.float_value(bits) as f32),
        (ScalarKind::Int, _) => scalar.sign_extend(bits).to_string(),
        _ => bits.to_string(),
    }
}

impl From<Pin> for Reason {
    fn from(pin: Pin) -> Reason {
        match pin {
            Pin::Captured => Reason::Captured,
            Pin::RunTimeIndex => Reason::RunTimeIndex,
            Pin::SharedIndexed => Reason::SharedIndexed,
            Pin::NarrowStorage => Reason::NarrowStorage,
            Pin::SpecializedLength => Reason::SpecializedLength,
            Pin::Escapes => Reason::Escapes,
            Pin::Passthrough => Reason::Passthrough,
            Pin::Neighbour => Reason::Neighbour,
            Pin::NoConsumer => Reason::NoConsumer,
            Pin::SharedStage => Reason::SharedStage,
            Pin::NoGain => Reason::NoGain,
        }
    }
}

impl From<Obstacle> for Reason {
    fn from(obstacle: Obstacle) -> Reason {
        match obstacle {
            Obstacle::Independent => Reason::Independent,
            Obstacle::NotAffine => Reason::NotAffine,
            Obstacle::Branches => Reason::Branches,
            Obstacle::Costly => Reason::Costly,
            Obstacle::NeedsResource => Reason::NeedsResource,
            Obstacle::Specialized => Reason::Specialized,
            Obstacle::Exact => Reason::Exact,
            Obstacle::Invariant => Reason::Invariant,
            Obstacle::Reinterpolated => Reason::Reinterpolated,
            Obstacle::SharedStage => Reason::SharedStage,
        }
    }
}
