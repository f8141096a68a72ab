//! Moves what a loop computes alike in every round in front of the loop.

use crate::analysis::{Dominance, Structure};
use crate::ir::{Block, Effect, Id, Keeps, Module, Progress};
use crate::semantics::legality::may_speculate;

/// Hoists each instruction that depends on nothing in its loop, and that is harmless where the loop would not have run
/// it. The pass `hoist-loop-invariants`.
///
/// A load of constant memory may be guarded by the loop's condition, so it moves only from a header, which always runs.
pub fn hoist_loop_invariants(module: &mut Module) -> Progress {
    let mut changed = false;
    for func in module.functions() {
        if module.blocks(func).iter().all(|&block| module.continue_target(block).is_none()) {
            continue;
        }
        let (structure, dominance) = (Structure::new(module, func), Dominance::new(module, func));
        let in_loops =
            module.func_insts(func).filter(|&inst| structure.around(module.block_of(inst)).looped != Block::NONE);
        for inst in in_loops.collect::<Vec<Id>>() {
            while let Some(block) = outside_loop(module, &structure, &dominance, inst) {
                module.at_end(block).insert(inst);
                changed = true;
            }
        }
    }
    Progress::new(changed, Keeps::CONTROL_FLOW)
}

/// The block in front of an instruction's innermost loop, if it may go there.
fn outside_loop(module: &Module, structure: &Structure, dominance: &Dominance, inst: Id) -> Option<Block> {
    let header = structure.around(module.block_of(inst)).looped;
    let (merge, before) = (module.merge_block(header)?, dominance.parent(header)?);
    let inside = structure.span(header, merge);
    let always_runs = module.block_of(inst) == header && module.targets(before) == [header];
    let may_move = may_speculate(module, inst) || always_runs && module.op(inst).effect() == Effect::ReadsConstant;
    // A loop that starts where another ends has nothing in front of it but that one.
    let leaves_a_loop = structure.around(before).looped == structure.around(structure.around(header).header).looped;
    let is_invariant = module.args(inst).all(|arg| !inside.contains(&structure.index(module.block_of(arg))));
    (may_move && leaves_a_loop && is_invariant).then_some(before)
}
