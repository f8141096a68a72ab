//! Removes the instructions, lanes and constructs that no effect depends on.

use super::outcome::Outcome;
use super::unused::{remove_orphaned_notes, remove_unused_values};
use super::values::shuffles::origin;
use super::values::simplify::simplify;
use crate::analysis::{Flow, Liveness};
use crate::ir::{Effect, Func, Handle, Id, Insert, Lane, Merge, Module, Op};
use crate::semantics::identity::is_non_uniform;

pub(super) fn remove_dead_code(module: &mut Module, flow: &mut Flow, exact: bool) -> (Outcome, Liveness) {
    let liveness = Liveness::with_structure(module, flow.func, flow.structure(module));
    let (mut removed, mut trimmed, mut skipped) = (false, false, false);
    let (mut notes, settled) = (Vec::new(), module.id_count());
    // Set while the blocks of a dead construct go by.
    let mut resume_at = None;
    for position in 0..module.blocks(flow.func).len() {
        let block = module.blocks(flow.func)[position];
        resume_at = resume_at.filter(|&merge| merge != block);
        let terminator = module.terminator(block);
        let mut cursor = module.first(block);
        while let Some(inst) = cursor.filter(|&inst| inst != terminator) {
            cursor = module.next(inst);
            if liveness.is_live(inst) {
                trimmed |= trim_lanes(module, &liveness, inst);
            } else if module.op(inst).effect() == Effect::Debug {
                notes.push(inst);
            } else {
                module.remove(inst);
                removed = true;
            }
        }
        if resume_at.is_none()
            && let Some(merge) = module.merge(block).block()
            && !liveness.is_live(terminator)
        {
            module.set_merge(block, Merge::None);
            module.branch(block, merge);
            (resume_at, skipped) = (Some(merge), true);
        }
    }
    if skipped {
        flow.refresh(module);
    }
    removed |= remove_orphaned_notes(module, notes);
    // Trimming seldom uncovers more, and a look at just what it has touched tells.
    let has_more = trimmed
        && (simplify(module, flow, exact, settled).progress.changed() || remove_unused_values(module, flow.func));
    (Outcome::new(removed || trimmed, skipped || has_more, has_more), liveness)
}

/// Whether a vector that had dead lanes is now made of a value numbered `settled` or higher.
pub(super) fn may_trim(module: &Module, func: Func, settled: usize, earlier: &Liveness) -> bool {
    let is_new = |id: Id| id.index() >= settled;
    let has_dead_lanes = |inst: Id| earlier.lanes(inst).trailing_ones() < module.width(inst);
    let mut moves = module.func_insts(func).filter(|&inst| builds_vectors(module.op(inst)) && !is_new(inst));
    moves.any(|inst| has_dead_lanes(inst) && module.args(inst).any(is_new))
}

fn builds_vectors(op: Op) -> bool {
    matches!(op, Op::CompositeInsert | Op::CompositeConstruct | Op::VectorShuffle)
}

/// Takes the operands out of a live instruction that only its dead lanes use.
#[inline]
fn trim_lanes(module: &mut Module, liveness: &Liveness, inst: Id) -> bool {
    let op = module.op(inst);
    if !builds_vectors(op) && !op.is_output_store() {
        return false;
    }
    if let Some(source) = same_in_live_lanes(module, liveness, inst) {
        module.replace(inst, source);
        return true;
    }
    let mut changed = false;
    for index in 0..module.arg_count(inst) {
        let arg = module.arg(inst, index);
        if !liveness.is_live(arg) && !module.op(arg).is_constant() {
            if let Some(Insert { part, composite, .. }) = module.as_insert(inst)
                && arg == part
            {
                module.replace(inst, composite);
                return true;
            }
            let zero = module.zero(module.ty(arg));
            module.replace_arg(inst, index, zero);
            changed = true;
        }
    }
    changed
}

/// An earlier vector that has the live lanes of this one in the same places.
fn same_in_live_lanes(module: &Module, liveness: &Liveness, inst: Id) -> Option<Id> {
    let width = module.width(inst).min(32);
    let lanes = liveness.lanes(inst) & ((1 << width) - 1);
    if width == 1 || lanes.count_ones() == width || is_non_uniform(module, inst) {
        return None;
    }
    let source = |lane: u32| origin(module, Lane::new(inst, lane)).source;
    let mut live = (0..width).filter(|&lane| lanes >> lane & 1 != 0);
    let vector = source(live.clone().next()?).value;
    let fits = vector != inst && module.ty(vector) == module.ty(inst) && liveness.is_live(vector);
    (fits && live.all(|lane| source(lane) == Lane::new(vector, lane))).then_some(vector)
}
