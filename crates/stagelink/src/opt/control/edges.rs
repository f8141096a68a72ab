//! Edits of the control-flow graph that keep the phis' values.

use crate::ir::{Block, Blocks, Id, Ids, Module, Op};

/// Leads the edges from the chosen predecessors through a new block, whose phis join what they carried.
pub(crate) fn gather_edges(module: &mut Module, block: Block, is_chosen: impl Fn(Block) -> bool) -> Block {
    let joint = module.create_block();
    let preds: Blocks = module.preds(block).into();
    for phi in module.phis(block).collect::<Ids>() {
        let (mut moved, mut kept): (Ids, Ids) = Default::default();
        for (arg, &pred) in module.args(phi).zip(&preds) {
            if is_chosen(pred) { moved.push(arg) } else { kept.push(arg) }
        }
        let part = if moved.is_empty() { module.zero(module.ty(phi)) } else { module.duplicate(phi) };
        if !moved.is_empty() {
            module.set_args(part, &moved);
            module.place(part, joint, None);
        }
        kept.push(part);
        module.set_args(phi, &kept);
    }
    let (moved, mut kept): (Blocks, Blocks) = preds.into_iter().partition(|&pred| is_chosen(pred));
    moved.iter().for_each(|&pred| rename_target(module, pred, block, joint));
    kept.push(joint);
    *module.edges_mut(block).0 = kept;
    *module.edges_mut(joint).0 = moved;
    module.edges_mut(joint).1.push(block);
    module.at_end(joint).emit_effect(Op::Branch, &[], &[]);
    joint
}

/// Changes one end of an edge only: the caller sees to the predecessors.
pub(crate) fn rename_target(module: &mut Module, block: Block, old: Block, new: Block) {
    module.edges_mut(block).1.iter_mut().filter(|target| **target == old).for_each(|target| *target = new);
}

/// Lets the one predecessor of a block that only branches on lead there directly.
pub(crate) fn bypass(module: &mut Module, pred: Block, empty: Block) {
    let target = module.targets(empty)[0];
    rename_target(module, pred, empty, target);
    if let Some(slot) = module.edges_mut(target).0.iter_mut().find(|slot| **slot == empty) {
        *slot = pred;
    }
    let (preds, targets) = module.edges_mut(empty);
    preds.clear();
    targets.clear();
}

/// A continue target that nothing reaches, for a loop that never repeats.
pub(crate) fn add_idle_continue(module: &mut Module, header: Block) -> Block {
    let continuing = module.create_block();
    module.branch(continuing, header);
    continuing
}

#[inline]
pub(crate) fn ends_in(module: &Module, block: Block, op: Op) -> bool {
    module.op(module.terminator(block)) == op
}

/// Where a conditional branch or switch always leads, if that is known.
pub(crate) fn taken_target(module: &Module, block: Block) -> Option<Block> {
    let (branch, targets) = (module.terminator(block), module.targets(block));
    if targets.iter().all(|&target| target == targets[0]) {
        return targets.first().copied();
    }
    let [selector] = module.operands(branch);
    let bits = if module.op(selector) == Op::Unwritten { 0 } else { module.constant_bits(selector)? };
    if module.op(branch) == Op::BranchConditional {
        return Some(targets[usize::from(bits == 0)]);
    }
    let mask = module.scalar(module.ty(selector))?.mask();
    let value = |words: &[u32]| words.iter().rev().fold(0, |value, &word| value << 32 | u64::from(word));
    let mut cases = module.literals(branch).chunks(if mask == u64::MAX { 2 } else { 1 });
    Some(targets[cases.position(|words| value(words) & mask == bits).map_or(0, |case| case + 1)])
}

/// The condition of a block that ends in a conditional branch.
#[inline]
pub(crate) fn condition_of(module: &Module, block: Block) -> Option<Id> {
    module.operands_if(module.terminator(block), Op::BranchConditional).map(|[condition]| condition)
}
