//! Basic blocks and the edges between them.
//!
//! A terminator holds only its values and literals; its labels are the block's `targets`: true then false, or the
//! default and then each case. A block lists each predecessor once, and its phis have one operand for each of them.

use smallvec::SmallVec;

use super::{Block, Func, Handle, Id, Ids, Module, Op};

pub(crate) type Blocks = SmallVec<[Block; 4]>;

/// The construct that a block heads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Merge {
    #[default]
    None,
    Selection {
        merge: Block,
        control: u32,
    },
    Loop {
        merge: Block,
        continuing: Block,
        /// A detached `LoopMerge` whose literals are the loop controls, or `Id::NONE` for none.
        control: Id,
    },
}

impl Merge {
    pub fn block(self) -> Option<Block> {
        match self {
            Merge::None => None,
            Merge::Selection { merge, .. } | Merge::Loop { merge, .. } => Some(merge),
        }
    }

    pub fn continuing(self) -> Option<Block> {
        match self {
            Merge::Loop { continuing, .. } => Some(continuing),
            _ => None,
        }
    }
}

#[derive(Clone)]
pub(super) struct BlockData {
    pub first: Id,
    pub last: Id,
    /// For a walk over the blocks, which must clear it again.
    pub is_marked: bool,
    pub targets: Blocks,
    pub preds: Blocks,
    pub merge: Merge,
    /// The `Label` that carries its name, if it has one.
    pub label: Id,
}

impl Default for BlockData {
    fn default() -> BlockData {
        let (targets, preds): (Blocks, Blocks) = Default::default();
        BlockData {
            first: Id::NONE,
            last: Id::NONE,
            targets,
            preds,
            merge: Merge::None,
            label: Id::NONE,
            is_marked: false,
        }
    }
}

impl Module {
    /// The blocks of a function: the entry first, and each before those that it dominates.
    #[inline]
    pub fn blocks(&self, func: Func) -> &[Block] {
        &self.function(func).blocks
    }

    /// The block with which a function starts.
    #[inline]
    pub fn entry_block(&self, func: Func) -> Block {
        self.blocks(func)[0]
    }

    /// An empty block. `sort_blocks` enters it in the function whose control flow reaches it.
    pub(crate) fn create_block(&mut self) -> Block {
        self.blocks.push(BlockData::default());
        Block(self.blocks.len() as u32 - 1)
    }

    /// Where a block's terminator leads: true then false, or the default and then each case.
    #[inline]
    pub fn targets(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].targets
    }

    /// The blocks that lead to this one, in the order of its phis' operands.
    #[inline]
    pub fn preds(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].preds
    }

    #[inline]
    pub(crate) fn merge(&self, block: Block) -> Merge {
        self.blocks[block.index()].merge
    }

    /// Where the selection or loop that a block heads ends.
    pub fn merge_block(&self, header: Block) -> Option<Block> {
        self.merge(header).block()
    }

    /// Where the next round starts to be prepared, if the block heads a loop.
    pub fn continue_target(&self, header: Block) -> Option<Block> {
        self.merge(header).continuing()
    }

    pub(crate) fn set_merge(&mut self, block: Block, merge: Merge) {
        self.blocks[block.index()].merge = merge;
    }

    pub(crate) fn label(&self, block: Block) -> Option<Id> {
        self.blocks[block.index()].label.some()
    }

    pub(crate) fn set_label(&mut self, block: Block, label: Id) {
        self.blocks[block.index()].label = label;
    }

    /// The last instruction of a block.
    #[inline]
    pub fn terminator(&self, block: Block) -> Id {
        self.blocks[block.index()].last
    }

    /// The phis that open a block.
    #[inline]
    pub fn phis(&self, block: Block) -> impl Iterator<Item = Id> + '_ {
        self.insts(block).take_while(|&id| self.op(id) == Op::Phi)
    }

    /// The first instruction that is neither a phi nor a variable.
    pub(crate) fn body_start(&self, block: Block) -> Option<Id> {
        self.insts(block).find(|&id| !matches!(self.op(id), Op::Phi | Op::Variable | Op::UntypedVariableKHR))
    }

    /// The lists of edges themselves, for code that keeps them and the phis in step on its own.
    pub(crate) fn edges_mut(&mut self, block: Block) -> (&mut Blocks, &mut Blocks) {
        let data = &mut self.blocks[block.index()];
        (&mut data.preds, &mut data.targets)
    }

    /// Gives a block that is being read its targets. Their phis are put right later, with `set_phi_edges`.
    pub(crate) fn add_edges(&mut self, block: Block, targets: Blocks) {
        for &target in &targets {
            let preds = self.edges_mut(target).0;
            if preds.last() != Some(&block) {
                preds.push(block);
            }
        }
        *self.edges_mut(block).1 = targets;
    }

    /// Gives a phi its values in the order of the predecessors. Returns whether there was one for each.
    pub(crate) fn set_phi_edges(&mut self, phi: Id, edges: &mut [(Block, Id)]) -> bool {
        let preds: &[Block] = self.preds(self.block_of(phi));
        edges.sort_unstable();
        let value = |pred: &Block| Some(edges[edges.binary_search_by_key(pred, |edge| edge.0).ok()?].1);
        let args: Option<Ids> = if edges.len() == preds.len() { preds.iter().map(value).collect() } else { None };
        args.inspect(|args: &Ids| self.set_args(phi, args)).is_some()
    }

    /// Ends a block anew. Phis lose the operands of edges that go, and gain a zero for each new edge.
    pub(crate) fn terminate(&mut self, block: Block, op: Op, args: &[Id], literals: &[u32], targets: &[Block]) {
        let last = self.terminator(block);
        if self.op(last).is_terminator() {
            self.redefine(last, op, Id::NONE, args, literals);
        } else {
            let terminator = self.create(op, Id::NONE, args, literals);
            self.set_position(terminator, self.position(last));
            self.place(terminator, block, None);
        }
        self.set_targets(block, targets);
    }

    pub(crate) fn branch(&mut self, block: Block, target: Block) {
        self.terminate(block, Op::Branch, &[], &[], &[target]);
    }

    /// Changes where a block leads, with the same effect on phis as `terminate`.
    pub(crate) fn set_targets(&mut self, block: Block, targets: &[Block]) {
        let sorted = |blocks: &[Block]| {
            let mut blocks: Blocks = blocks.into();
            blocks.sort_unstable();
            blocks.dedup();
            blocks
        };
        let (old, new) = (sorted(self.targets(block)), sorted(targets));
        self.blocks[block.index()].targets = targets.into();
        for &gone in old.iter().filter(|target| new.binary_search(target).is_err()) {
            self.retain_preds(gone, |pred| pred != block);
        }
        for &added in new.iter().filter(|target| old.binary_search(target).is_err()) {
            self.blocks[added.index()].preds.push(block);
            for phi in self.phis(added).collect::<Ids>() {
                let mut args = self.arg_list(phi);
                args.push(self.zero(self.ty(phi)));
                self.set_args(phi, &args);
            }
        }
    }

    /// Drops predecessors, and their operands from the block's phis.
    pub(crate) fn retain_preds(&mut self, block: Block, keep: impl Fn(Block) -> bool) {
        if self.preds(block).iter().all(|&pred| keep(pred)) {
            return;
        }
        for phi in self.phis(block).collect::<Ids>() {
            let kept = self.args(phi).zip(self.preds(block)).filter(|edge| keep(*edge.1));
            let args: Ids = kept.map(|edge| edge.0).collect();
            self.set_args(phi, &args);
        }
        self.blocks[block.index()].preds.retain(|pred| keep(*pred));
    }

    /// Hands the outgoing edges of `from` to `to`, which has none. Phis keep their operands.
    pub(crate) fn move_edges(&mut self, from: Block, to: Block) {
        let targets = std::mem::take(&mut self.blocks[from.index()].targets);
        for &target in &targets {
            if let Some(pred) = self.blocks[target.index()].preds.iter_mut().rev().find(|pred| **pred == from) {
                *pred = to;
            }
        }
        self.blocks[to.index()].targets = targets;
    }

    /// Moves `at` and what follows it, with the edges and the selection that they end in, to a new block. The old
    /// block is left without a terminator. A loop header must go through `isolate_loop_header` first.
    pub(crate) fn split_block(&mut self, at: Id) -> Block {
        let (head, tail) = (self.block_of(at), self.create_block());
        self.place_run(at, None, tail, None);
        self.move_edges(head, tail);
        if let selection @ Merge::Selection { .. } = self.merge(head) {
            self.set_merge(tail, selection);
            self.set_merge(head, Merge::None);
        }
        tail
    }

    /// Leaves only phis and a branch in a loop header, so that the rest of it can be split like any block.
    pub(crate) fn isolate_loop_header(&mut self, header: Block) {
        let Merge::Loop { merge, mut continuing, control } = self.merge(header) else { return };
        let Some(start) = self.body_start(header) else { return };
        let body = self.split_block(start);
        self.branch(header, body);
        if continuing == header {
            // The loop was one block, which now is its whole continue construct.
            continuing = body;
        } else if let &[yes, no] = self.targets(body)
            && yes != no
            && ![yes, no].iter().any(|&target| target == merge || target == continuing)
        {
            // A loop header may branch two ways into its body; any other block needs a construct for that.
            let never = self.create_block();
            self.terminate(never, Op::Unreachable, &[], &[], &[]);
            self.set_merge(body, Merge::Selection { merge: never, control: 0 });
        }
        self.set_merge(header, Merge::Loop { merge, continuing, control });
    }
}
