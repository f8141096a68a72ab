//! Gives consumers the value of each lane that is always the same constant, or never written.

use index_vec::{IndexVec, index_vec};
use smallvec::SmallVec;

use crate::ir::{Lane, Module, Op};
use crate::link::ids::LaneId;
use crate::link::loads::replace_loads;
use crate::link::stage::Stages;
use crate::link::table::{self, Boundary, Removal};

/// The values that a lane may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Known {
    Unwritten,
    Constant(u64),
    Varies,
}

impl Known {
    fn or(self, other: Known) -> Known {
        match (self, other) {
            (Known::Unwritten, known) | (known, Known::Unwritten) => known,
            _ if self == other => self,
            _ => Known::Varies,
        }
    }
}

pub(in crate::link) fn propagate(stages: &mut Stages, boundary: &mut Boundary) -> bool {
    let mut constants: IndexVec<LaneId, Option<u64>> = index_vec![None; boundary.lanes.len()];
    for (id, value) in known_values(stages, boundary).into_iter_enumerated() {
        if !boundary.is_replaceable(id) || boundary.sample_rate_lane == Some(id) {
            continue;
        }
        (constants[id], boundary.lanes[id].decision.removal) = match value {
            Known::Varies => continue,
            Known::Constant(bits) => (Some(bits), Some(Removal::Constant(bits))),
            Known::Unwritten => (Some(0), Some(Removal::Unwritten)),
        };
    }
    constants.iter().any(Option::is_some)
        && replace_loads(stages, boundary, |b, lane, io| constants[lane].map(|bits| b.constant(io.ty, bits)))
}

/// For each lane, whether every producer leaves one constant in it or nothing.
pub(super) fn constant_lanes(stages: &Stages, boundary: &Boundary) -> IndexVec<LaneId, bool> {
    known_values(stages, boundary).into_iter().map(|value| value != Known::Varies).collect()
}

fn known_values(stages: &Stages, boundary: &Boundary) -> IndexVec<LaneId, Known> {
    let start = |lane: &table::Lane| if lane.uses.has_hidden_stores { Known::Varies } else { Known::Unwritten };
    let mut values: IndexVec<LaneId, Known> = boundary.lanes.iter().map(start).collect();
    for &producer in &boundary.producers {
        let stores = boundary.stores(stages, producer);
        for (value, stores) in values.iter_mut().zip(&stores) {
            *value = stores.iter().fold(*value, |value, store| value.or(known(stages.get(producer).0, store.value)));
        }
    }
    values
}

/// Looks through phis and selections, since a lane may be constant where its vector is not.
fn known(module: &Module, lane: Lane) -> Known {
    const MOST_VISITED: usize = 64;
    let mut result = Known::Unwritten;
    let mut seen: SmallVec<[Lane; 8]> = smallvec::smallvec![lane];
    let mut next = 0;
    while result != Known::Varies
        && let Some(&lane) = seen.get(next)
    {
        next += 1;
        match module.op(lane.value) {
            Op::Unwritten => {}
            op @ (Op::Phi | Op::Select) if seen.len() + module.arg_count(lane.value) <= MOST_VISITED => {
                for arg in module.args(lane.value).skip(usize::from(op == Op::Select)) {
                    let source = module.source_of(Lane::new(arg, lane.index));
                    if !seen.contains(&source) {
                        seen.push(source);
                    }
                }
            }
            _ => result = result.or(module.lane_bits(lane).map_or(Known::Varies, Known::Constant)),
        }
    }
    result
}
