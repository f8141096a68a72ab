//! Packing: `fill`, `exchange` and `plan` lay the lanes out in slots, then `rewrite` and `variables` change both
//! sides to match.

mod bits;
mod exchange;
mod fill;
mod names;
mod plan;
mod rewrite;
mod slot;
#[cfg(test)]
mod tests;
mod traffic;
mod variables;

pub(super) use self::plan::{Plan, has_grown_by_motion, original_slot_count, slot_count};
pub(super) use self::slot::Slot;
use self::variables::Changes;
pub(super) use self::variables::{declares, survives};
use super::Options;
use super::stage::{Edit, Stages};
use super::table::Boundary;

/// Carries out a plan.
pub(super) fn apply(stages: &mut Stages, boundary: &Boundary, plan: &Plan, options: &Options) {
    let (sides, abilities) = (boundary.sides(), options.target.abilities());
    let changes: Vec<Changes> =
        sides.iter().map(|&side| Changes::new(stages, boundary, plan, side, abilities)).collect();
    for (side, changes) in sides.into_iter().zip(changes) {
        stages.edit(side.shader, |module, shader| {
            let edit = rewrite::accesses(module, shader, side.direction, boundary, plan);
            changes.apply(module, shader, boundary, plan, abilities);
            // Raising loads each scalar variable alone, and some of those loads are dead.
            if abilities.wants_scalars { Edit::Code } else { edit }
        });
    }
}
