//! Removes the stores of lanes that nothing observes. Clean-up then takes the code that fed them.

use crate::Stage;
use crate::io::Cell;
use crate::ir::{Io, Module, Semantics};
use crate::link::ids::LaneId;
use crate::link::stage::Stages;
use crate::link::survey::Access;
use crate::link::table::Boundary;
use crate::semantics::stage::is_computable;

pub(in crate::link) fn drop_stores(stages: &mut Stages, boundary: &mut Boundary) -> bool {
    let mut changed = false;
    for &producer in &boundary.producers {
        // Lavapipe misplaces the slots of a mesh stage's array or matrix if some of them are never written.
        let writes_whole_variables = stages[producer].stage == Stage::Mesh;
        let is_observed = |id: LaneId| {
            let lane = &boundary.lanes[id];
            lane.is_needed()
                || lane.qualifiers.has(Semantics::CAPTURED)
                || writes_whole_variables && lane.group.is_some_and(|group| boundary.stays(group))
        };
        changed |= stages.edit(producer, |module, shader| {
            let stores = shader.accesses(module).iter().filter(|access| access.is_store());
            stores.filter(|store| trim(module, store, |cell| boundary.find(cell).is_none_or(is_observed))).count() > 0
        });
    }
    changed
}

/// Returns whether the store lost a lane.
fn trim(module: &mut Module, store: &Access, is_observed: impl Fn(Cell) -> bool) -> bool {
    let observed = store.cells(module).into_iter().filter(|&(_, cell)| is_observed(cell));
    let mask = observed.fold(0, |mask, (lane, _)| mask | 1 << lane);
    if mask == store.lanes || mask != 0 && !is_computable(module, store.io.ty) {
        return false;
    }
    if mask == 0 {
        module.remove(store.inst);
    } else {
        module.set_io(store.inst, &Io { mask, ..store.current(module) });
    }
    true
}
