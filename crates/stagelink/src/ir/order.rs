//! Puts the blocks of a function in structured order and drops those that cannot run.

use super::{Block, Func, Id, Ids, Merge, Module, Op};
use rustc_hash::FxHashSet;

impl Module {
    /// Orders the blocks so that each construct is one run that starts at its header and ends before its merge
    /// block, with a loop's continue construct last. Only back edges then lead to an earlier block.
    ///
    /// Blocks that control flow does not reach are removed. One that a header still names stays, empty: a merge
    /// block as `Unreachable`, a continue target as a branch to its header. Returns whether any code went.
    pub fn sort_blocks(&mut self, func: Func) -> bool {
        let entry: Block = self.entry_block(func);
        if self.blocks(func).len() == 1 && self.targets(entry).is_empty() {
            return false;
        }
        let mut reached: FxHashSet<Block> = FxHashSet::default();
        reached.reserve(self.blocks(func).len());
        reached.insert(entry);
        let mut live: Vec<Block> = vec![entry];
        let mut next: usize = 0;
        while let Some(&block) = live.get(next) {
            live.extend(self.targets(block).iter().filter(|&&target: &&Block| reached.insert(target)));
            next += 1;
        }

        let mut changed: bool = false;
        let mut stubs: Vec<(Block, Option<Block>)> = Vec::new();
        for &header in &live {
            let merge: Merge = self.merge(header);
            stubs.extend(
                merge.block().filter(|block: &Block| !reached.contains(block)).map(|block: Block| (block, None)),
            );
            stubs.extend(
                merge
                    .continuing()
                    .filter(|block: &Block| !reached.contains(block))
                    .map(|block: Block| (block, Some(header))),
            );
        }
        let mut kept: FxHashSet<Block> = reached;
        let mut spoiled: Vec<(Block, Option<Block>)> = Vec::new();
        for &(stub, header) in &stubs {
            if self.is_stub(stub, header) {
                kept.insert(stub);
                self.edges_mut(stub).0.clear();
            } else {
                spoiled.push((stub, header));
            }
        }
        for &block in &live {
            self.retain_preds(block, |pred: Block| kept.contains(&pred));
        }
        let mut dead: Vec<Block> =
            self.blocks(func).iter().copied().filter(|block: &Block| !kept.contains(block)).collect();
        dead.extend(spoiled.iter().map(|stub: &(Block, Option<Block>)| stub.0));
        for block in dead {
            changed = true;
            self.clear_block(block);
        }
        // A continue target that was already empty may have passed on what other dead blocks computed.
        for header in stubs.iter().filter_map(|stub: &(Block, Option<Block>)| stub.1).filter(|_| changed) {
            for phi in self.phis(header).collect::<Ids>() {
                for index in (0..self.arg_count(phi))
                    .filter(|&index: &usize| self.is_removed(self.arg(phi, index)))
                    .collect::<Vec<usize>>()
                {
                    let zero: Id = self.zero(self.ty(phi));
                    self.set_arg(phi, index, zero);
                }
            }
        }
        for (stub, header) in spoiled {
            match header {
                Some(header) => self.branch(stub, header),
                None => self.terminate(stub, Op::Unreachable, &[], &[], &[]),
            }
        }
        live.clear();
        self.push_postorder(entry, &mut live, &mut kept);
        live.reverse();
        self.function_mut(func).blocks = live;
        changed
    }

    fn is_stub(&self, block: Block, header: Option<Block>) -> bool {
        let last: Id = self.terminator(block);
        let op: Op = if header.is_some() { Op::Branch } else { Op::Unreachable };
        self.first(block) == Some(last) && self.op(last) == op && self.targets(block) == header.as_slice()
    }

    fn clear_block(&mut self, block: Block) {
        for inst in self.insts(block).collect::<Ids>() {
            self.remove(inst);
        }
        let (preds, targets) = self.edges_mut(block);
        preds.clear();
        targets.clear();
        self.set_merge(block, Merge::None);
    }

    /// The merge block and the continue target are visited first, so that they come last in reverse.
    fn push_postorder(&self, entry: Block, order: &mut Vec<Block>, seen: &mut FxHashSet<Block>) {
        seen.clear();
        let mut stack: Vec<(Block, bool)> = vec![(entry, false)];
        while let Some((block, finished)) = stack.pop() {
            if finished {
                order.push(block);
            } else if seen.insert(block) {
                stack.push((block, true));
                let merge: Merge = self.merge(block);
                let successors = self.targets(block).iter().copied().chain(merge.continuing()).chain(merge.block());
                stack.extend(successors.filter(|next: &Block| !seen.contains(next)).map(|next: Block| (next, false)));
            }
        }
    }
}
