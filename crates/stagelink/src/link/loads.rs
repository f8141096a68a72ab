//! Gives the lanes of a consumer's loads other values.

use smallvec::SmallVec;

use super::ids::LaneId;
use super::stage::Stages;
use super::table::Boundary;
use crate::io::Direction;
use crate::ir::{Builder, Id, Io, Lane, Lanes};

/// Offers `value` each live lane of the consumers' direct loads, as the boundary's lane and a scalar load of it.
/// Returns whether it gave a value for any.
pub(super) fn replace_loads(
    stages: &mut Stages,
    boundary: &Boundary,
    mut value: impl FnMut(&mut Builder<'_>, LaneId, &Io) -> Option<Id>,
) -> bool {
    let mut changed = false;
    for &consumer in &boundary.consumers {
        changed |= stages.edit(consumer, |module, shader| {
            let mut replaced = false;
            for access in shader.accesses_of(module, Direction::Input).filter(|access| access.io.offset.is_none()) {
                let io = access.current(module);
                let mut b = module.before(access.inst);
                let mut offer = |index: u32| {
                    let (lane, load) = (boundary.lane_of(&b, &io, index)?, io.lane(&b, index));
                    Some((index, Lane::scalar(value(&mut b, lane, &load)?)))
                };
                let values: SmallVec<[(u32, Lane); 4]> = access.lane_indices().filter_map(&mut offer).collect();
                if !values.is_empty() {
                    replace_lanes(&mut b, access.inst, &values, values.len() < access.lanes.count_ones() as usize);
                    replaced = true;
                }
            }
            replaced
        });
    }
    changed
}

/// Gives some lanes of the instruction behind the builder new values. Without `keeps_rest`, its others are dead.
pub(super) fn replace_lanes(b: &mut Builder<'_>, inst: Id, values: &[(u32, Lane)], keeps_rest: bool) {
    let rest = (keeps_rest && values.len() < b.width(inst) as usize).then(|| b.duplicate(inst));
    if let Some(rest) = rest {
        b.insert(rest);
    }
    let pick = |index: u32| match values.iter().find(|found| found.0 == index) {
        Some(found) => found.1,
        None => rest.map_or(values[0].1, |rest| Lane::new(rest, index)),
    };
    let lanes: Lanes = (0..b.width(inst)).map(pick).collect();
    let whole = b.gather(&lanes);
    debug_assert_eq!(b.ty(whole), b.ty(inst));
    b.replace(inst, whole);
}
