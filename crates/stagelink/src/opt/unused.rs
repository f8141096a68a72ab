//! Removes the values that nothing uses, in one cheap sweep. `dead` also finds lanes, cycles, stores and constructs.

use crate::analysis::FunctionTable;
use crate::ir::{Effect, Func, Id, Module, Op};

/// Debug information that names such a value goes with it.
pub(crate) fn remove_unused_values(module: &mut Module, func: Func) -> bool {
    let mut is_used = FunctionTable::new(module, func, false);
    // A back edge leads to a use that the sweep meets after the value.
    for &header in module.blocks(func).iter().filter(|&&block| module.merge(block).continuing().is_some()) {
        module.phis(header).flat_map(|phi| module.args(phi)).for_each(|arg| is_used[arg] = true);
    }
    let (mut notes, mut changed) = (Vec::new(), false);
    for position in (0..module.blocks(func).len()).rev() {
        let mut cursor = module.terminator(module.blocks(func)[position]).some();
        while let Some(inst) = cursor {
            cursor = module.previous(inst);
            let stays = is_used[inst]
                || match module.op(inst).effect() {
                    Effect::Immovable | Effect::Terminator => true,
                    Effect::Debug => {
                        notes.push(inst);
                        continue;
                    }
                    _ => module.op(inst) == Op::Load && module.is_volatile(inst),
                };
            if stays {
                module.args(inst).for_each(|arg| is_used[arg] = true);
            } else {
                module.remove(inst);
                changed = true;
            }
        }
    }
    remove_orphaned_notes(module, notes) | changed
}

/// Removes those of these debug instructions that name something that is gone.
pub(super) fn remove_orphaned_notes(module: &mut Module, notes: Vec<Id>) -> bool {
    let mut changed = false;
    for note in notes {
        if !module.is_removed(note) && module.args(note).any(|arg| module.is_removed(arg)) {
            module.remove(note);
            changed = true;
        }
    }
    changed
}
