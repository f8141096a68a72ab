//! Removes the stores of lanes that nothing observes.

use super::boundary::Boundary;
use super::pack::stays;
use super::stages::Stages;
use crate::Stage;
use crate::ir::{Io, Semantics};
use crate::semantics::stage::is_computable;

/// Returns whether the producer changed. Its clean-up then takes the code that fed those lanes.
pub(super) fn drop_stores(stages: &mut Stages, boundary: &mut Boundary, producer: usize) -> bool {
    boundary.refresh(stages);
    // Lavapipe misplaces the slots of a mesh stage's array or matrix if some of them are never written.
    let is_mesh = stages.shaders[producer].stage == Stage::Mesh;
    let whole: Vec<bool> = (0..boundary.groups.len()).filter(|_| is_mesh).map(|group| stays(boundary, group)).collect();
    let is_observed = |index: usize| {
        let lane = &boundary.lanes[index];
        lane.is_needed()
            || lane.qualifiers.has(Semantics::CAPTURED)
            || lane.group.is_some_and(|group| whole.get(group) == Some(&true))
    };
    let (module, shader) = stages.get_mut(producer);
    let mut changed = false;
    for access in shader.accesses.iter_mut().filter(|access| access.is_store()) {
        let observed =
            access.cells(module).into_iter().filter(|&(_, cell)| boundary.find(cell).is_none_or(is_observed));
        let mask = observed.fold(0, |mask, (lane, _)| mask | 1 << lane);
        let can_split = is_computable(module, access.io.ty);
        if mask == access.lanes || mask != 0 && !can_split {
            continue;
        }
        match module.io(access.inst).filter(|_| mask != 0) {
            Some(io) => module.set_io(access.inst, &Io { mask, ..io }),
            None => module.remove(access.inst),
        }
        (access.lanes, changed) = (mask, true);
    }
    shader.is_dirty |= changed;
    shader.revision += u64::from(changed);
    changed
}
