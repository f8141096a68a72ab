//! Puts the blocks of a function in structured order and drops those that cannot run.

use rustc_hash::FxHashSet;

use super::{Block, Func, Handle, Ids, Merge, Module, Op};

impl Module {
    /// Orders the blocks so that each construct is one run that starts at its header and ends before its merge
    /// block, with a loop's continue construct last. Only back edges then lead to an earlier block.
    ///
    /// Blocks that control flow does not reach are removed. One that a header still names stays, empty: a merge
    /// block as `Unreachable`, a continue target as a branch to its header. Returns whether any code went.
    pub fn sort_blocks(&mut self, func: Func) -> bool {
        let entry = self.entry_block(func);
        if self.blocks(func).len() == 1 && self.targets(entry).is_empty() {
            return false;
        }
        self.mark(entry);
        let mut live = Vec::with_capacity(self.blocks(func).len());
        live.push(entry);
        let mut next = 0;
        while let Some(&block) = live.get(next) {
            for index in 0..self.targets(block).len() {
                let target = self.targets(block)[index];
                live.extend(self.mark(target).then_some(target));
            }
            next += 1;
        }

        let mut changed = false;
        let mut stubs = Vec::new();
        for &header in &live {
            let merge = self.merge(header);
            stubs.extend(merge.block().filter(|&block| !self.is_marked(block)).map(|block| (block, None)));
            stubs.extend(merge.continuing().filter(|&block| !self.is_marked(block)).map(|block| (block, Some(header))));
        }

        let mut spoiled = Vec::new();
        for &(stub, header) in &stubs {
            if self.is_stub(stub, header) {
                self.mark(stub);
                self.edges_mut(stub).0.clear();
            } else {
                spoiled.push((stub, header));
            }
        }
        for &block in &live {
            if !self.preds(block).iter().all(|&pred| self.is_marked(pred)) {
                let kept: FxHashSet<Block> =
                    self.preds(block).iter().copied().filter(|&pred| self.is_marked(pred)).collect();
                self.retain_preds(block, |pred| kept.contains(&pred));
            }
        }
        let mut dead: Vec<Block> = self.blocks(func).iter().copied().filter(|&block| !self.is_marked(block)).collect();
        dead.extend(spoiled.iter().map(|stub| stub.0));
        for block in dead {
            changed = true;
            self.clear_block(block);
        }
        // A continue target that was already empty may have passed on what other dead blocks computed.
        for header in stubs.iter().filter_map(|stub| stub.1).filter(|_| changed) {
            for phi in self.phis(header).collect::<Ids>() {
                for index in (0..self.arg_count(phi))
                    .filter(|&index| self.is_removed(self.arg(phi, index)))
                    .collect::<Vec<usize>>()
                {
                    let zero = self.zero(self.ty(phi));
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
        self.unmark(live.drain(..).chain(stubs.iter().map(|stub| stub.0)));
        self.push_postorder(entry, &mut live);
        self.unmark(live.iter().copied());
        live.reverse();
        self.function_mut(func).blocks = live;
        changed
    }

    /// Returns whether the mark is new.
    fn mark(&mut self, block: Block) -> bool {
        !std::mem::replace(&mut self.blocks[block.index()].is_marked, true)
    }

    fn is_marked(&self, block: Block) -> bool {
        self.blocks[block.index()].is_marked
    }

    fn unmark(&mut self, blocks: impl Iterator<Item = Block>) {
        blocks.for_each(|block| self.blocks[block.index()].is_marked = false);
    }

    fn is_stub(&self, block: Block, header: Option<Block>) -> bool {
        let last = self.terminator(block);
        let op = if header.is_some() { Op::Branch } else { Op::Unreachable };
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
    fn push_postorder(&mut self, entry: Block, order: &mut Vec<Block>) {
        let mut stack = Vec::with_capacity(2 * order.capacity());
        stack.push((entry, false));
        while let Some((block, finished)) = stack.pop() {
            if finished {
                order.push(block);
            } else if self.mark(block) {
                stack.push((block, true));
                let merge = self.merge(block);
                let successors = self.targets(block).iter().copied().chain(merge.continuing()).chain(merge.block());
                stack.extend(successors.filter(|&next| !self.is_marked(next)).map(|next| (next, false)));
            }
        }
    }
}
