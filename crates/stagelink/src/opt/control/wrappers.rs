//! Dissolves constructs whose body runs exactly once: switches with one target and loops that never repeat.
//!
//! Such a wrapper exists for its breaks. If they sit only in `if`s whose other side alone goes on, that rest moves into
//! the other side and the wrapper goes. Otherwise a loop at least becomes a switch.

use super::edges::{add_idle_continue, ends_in, gather_edges, taken_target};
use crate::analysis::{Dominance, Flow, Structure};
use crate::ir::{Block, Blocks, Merge, Module, Op};

/// Each `if` that holds a break nests the rest one deeper, and costs a block of phis.
const MOST_BREAKING_IFS: usize = 4;

pub(crate) fn dissolve_wrappers(module: &mut Module, flow: &mut Flow) -> bool {
    let may_wrap = |&block: &Block| module.merge(block).continuing().is_some() || ends_in(module, block, Op::Switch);
    let headers: Blocks = module.blocks(flow.func).iter().copied().filter(may_wrap).collect();
    if headers.is_empty() {
        return false;
    }
    let (structure, dominance) = (flow.structure(module), flow.dominance(module));
    // What is known of a construct no longer holds once one inside it, or at its end, has changed.
    let mut first_changed = usize::MAX;
    for &header in headers.iter().rev() {
        let Some(merge) = module.merge(header).block().filter(|&merge| structure.index(merge) < first_changed) else {
            continue;
        };
        let changed = match module.merge(header).continuing() {
            Some(continuing) if !module.preds(continuing).is_empty() => cut_back_edge(module, structure, header),
            Some(_) if !ends_in(module, header, Op::Branch) => {
                module.isolate_loop_header(header);
                true
            }
            _ => module.targets(header).len() == 1 && dissolve(module, structure, dominance, header, merge),
        };
        if changed {
            first_changed = structure.index(header);
        }
    }
    if first_changed != usize::MAX {
        flow.refresh(module);
    }
    first_changed != usize::MAX
}

/// Makes the continue construct of a `do … while (false)` the end of its body.
fn cut_back_edge(module: &mut Module, structure: &Structure, header: Block) -> bool {
    let (Merge::Loop { merge, continuing, control }, Some(latch)) =
        (module.merge(header), structure.latch(module, header))
    else {
        return false;
    };
    let leads_on = |pred: Block| {
        let is_plain = module.targets(pred).iter().all(|&target| target == continuing || target == merge);
        is_plain && (pred == header || structure.around(pred).header == header && module.merge(pred) == Merge::None)
    };
    let is_straight = continuing == header || matches!(*module.preds(continuing), [pred] if leads_on(pred));
    if !is_straight || taken_target(module, latch) != Some(merge) {
        return false;
    }
    module.branch(latch, merge);
    let continuing = add_idle_continue(module, header);
    module.set_merge(header, Merge::Loop { merge, continuing, control });
    true
}

fn dissolve(module: &mut Module, structure: &Structure, dominance: &Dominance, header: Block, merge: Block) -> bool {
    // The merge block may head a loop, whose back edge is no break.
    let span = structure.span(header, merge);
    let breaks: Blocks =
        module.preds(merge).iter().copied().filter(|&pred| span.contains(&structure.index(pred))).collect();
    let Some(mut ifs) = breaking_ifs(module, structure, header, &breaks) else {
        let is_loop = module.merge(header).continuing().is_some();
        let leaves_switch =
            |&pred: &Block| structure.around(pred).breakable != header || ends_in(module, pred, Op::Switch);
        if !is_loop || breaks.iter().any(leaves_switch) {
            return false;
        }
        let (zero, body) = (module.uint(0), module.targets(header)[0]);
        module.terminate(header, Op::Switch, &[zero], &[], &[body]);
        module.set_merge(header, Merge::Selection { merge, control: 0 });
        return true;
    };
    // Each edge into the merge block, with the original block that tells which `if`s it lies behind.
    let mut edges: Vec<(Block, Block)> = breaks.iter().map(|&pred| (pred, pred)).collect();
    ifs.sort_unstable_by_key(|&block| structure.index(block));
    for &block in ifs.iter().rev() {
        let inside: Blocks =
            edges.extract_if(.., |edge| dominance.dominates(block, edge.1)).map(|edge| edge.0).collect();
        let joint = gather_edges(module, merge, |pred| inside.contains(&pred));
        let control = if let Merge::Selection { control, .. } = module.merge(block) { control } else { 0 };
        module.set_merge(block, Merge::Selection { merge: joint, control });
        edges.push((joint, block));
    }
    module.set_merge(header, Merge::None);
    module.branch(header, module.targets(header)[0]);
    true
}

/// The conditional branches that the breaks sit behind, if each can become an `if` that ends where the wrapper does.
fn breaking_ifs(module: &Module, structure: &Structure, wrapper: Block, breaks: &[Block]) -> Option<Blocks> {
    let mut ifs = Blocks::new();
    for &pred in breaks.iter().filter(|&&pred| pred != wrapper) {
        let mut block = if ends_in(module, pred, Op::Branch) { structure.around(pred).header } else { pred };
        while block != wrapper && !ifs.contains(&block) {
            let goes_on_alone = match module.merge(block) {
                Merge::None => true,
                Merge::Selection { merge, .. } => match *module.preds(merge) {
                    [only] => only == block || ends_in(module, only, Op::Branch),
                    ref others => others.is_empty(),
                },
                Merge::Loop { .. } => false,
            };
            if !goes_on_alone || !ends_in(module, block, Op::BranchConditional) || ifs.len() == MOST_BREAKING_IFS {
                return None;
            }
            ifs.push(block);
            block = structure.around(block).header;
        }
    }
    Some(ifs)
}
