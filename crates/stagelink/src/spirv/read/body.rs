//! Reads functions, and turns their labels into blocks and edges.

use smallvec::SmallVec;

use super::{Reader, Result, malformed};
use crate::Error;
use crate::ir::{Block, Blocks, Func, Handle, Id, Merge, Op, Position, Site, Table};

/// What is known of the current function that cannot be used before its end.
pub(super) struct Pending {
    /// The block that each label was last given.
    blocks: Table<Id, Block>,
    /// The blocks from this one on are the current function's.
    first: Block,
    phis: Vec<Id>,
}

impl Pending {
    pub fn new(bound: usize) -> Pending {
        Pending { blocks: Table::new(bound, Block::NONE), first: Block::NONE, phis: Vec::new() }
    }

    fn block(&self, label: Id) -> Option<Block> {
        Some(self.blocks[label]).filter(|&block| block >= self.first)
    }
}

impl Reader {
    pub(super) fn body_instruction(&mut self, op: Op, ty: Id, result: Id) -> Result {
        let (Some(func), Some(block)) = (self.func, self.block) else { return self.between_blocks(op, ty, result) };
        if self.open_block.is_none() && !matches!(op, Op::Branch | Op::BranchConditional | Op::Switch) {
            return Err(malformed(op, "stands between a merge instruction and its branch"));
        }
        match op {
            Op::SelectionMerge => {
                let merge = self.block_at(self.args[0]);
                self.module.set_merge(block, Merge::Selection { merge, control: self.literals[0] });
                self.open_block = None;
            }
            Op::LoopMerge => {
                let (merge, continuing) = (self.block_at(self.args[0]), self.block_at(self.args[1]));
                let has_control = self.literals != [0];
                let control = if has_control { self.module.create(op, ty, &[], &self.literals) } else { Id::NONE };
                self.module.set_merge(block, Merge::Loop { merge, continuing, control });
                self.open_block = None;
            }
            Op::Undef | Op::PoisonKHR => return self.global(op, ty, result),
            Op::Phi => {
                // Debug instructions may come first in the binary; in the IR, phis do.
                let phi = self.define(op, ty, result);
                let previous = self.body.phis.last().copied().filter(|&last| self.module.block_of(last) == block);
                let before = previous.map_or(self.module.first(block), |last| self.module.next(last));
                self.module.place(phi, block, before);
                self.body.phis.push(phi);
            }
            _ if op.is_terminator() => self.terminator(op, block),
            _ if !op.may_be_code() => {
                return Err(malformed(op, "is inside a block"));
            }
            _ => {
                self.check_order(op, result);
                let inst = self.define(op, ty, result);
                if op.is_variable() && block != self.module.entry_block(func) {
                    return Err(malformed(op, "is not in the first block of its function"));
                }
                let is_late = op.is_variable() && !self.module.op(self.module.terminator(block)).is_variable();
                self.module.place(inst, block, if is_late { self.module.first(block) } else { None });
            }
        }
        Ok(())
    }

    fn between_blocks(&mut self, op: Op, ty: Id, result: Id) -> Result {
        match (op, self.func) {
            (Op::Function, None) => {
                self.check_order(op, result);
                self.define(op, ty, result);
                self.func = Some(self.module.add_function(result));
                self.body.first = Block(self.module.block_count() as u32);
            }
            (Op::FunctionParameter, Some(func)) if self.module.blocks(func).is_empty() => {
                self.define(op, ty, result);
                self.module.function_mut(func).params.push(result);
            }
            (Op::Label, Some(func)) => {
                self.define(op, ty, result);
                let block = self.block_at(result);
                self.module.set_label(block, result);
                self.module.function_mut(func).blocks.push(block);
                (self.block, self.open_block) = (Some(block), Some(block));
            }
            (Op::FunctionEnd, Some(func)) => self.end_function(func)?,
            _ => return Err(malformed(op, "is outside a block")),
        }
        Ok(())
    }

    fn block_at(&mut self, label: Id) -> Block {
        self.body.blocks[label] = self.body.block(label).unwrap_or_else(|| self.module.create_block());
        self.body.blocks[label]
    }

    /// The width of a switch's literals is that of its selector.
    pub(super) fn decode_switch(&mut self, words: &[u32]) -> Result {
        let Some((head, cases)) = words.split_at_checked(2) else {
            return Err(malformed(Op::Switch, "lacks operands"));
        };
        self.decode_ids(head)?;
        let is_wide = self.module.scalar(self.module.ty(self.args[0])).is_some_and(|scalar| scalar.bits == 64);
        let width = if is_wide { 2 } else { 1 };
        for case in cases.chunks(width + 1) {
            let label = case.get(width).ok_or_else(|| malformed(Op::Switch, "has a case without a label"))?;
            self.literals.extend_from_slice(&case[..width]);
            self.decode_ids(&[*label])?;
        }
        Ok(())
    }

    fn terminator(&mut self, op: Op, block: Block) {
        let values = match op {
            Op::Branch => 0,
            Op::BranchConditional | Op::Switch => 1,
            _ => self.args.len(),
        };
        let mut targets = Blocks::new();
        (values..self.args.len()).for_each(|index| targets.push(self.block_at(self.args[index])));
        self.args.truncate(values);
        self.check_order(op, Id::NONE);
        let inst = self.define(op, Id::NONE, Id::NONE);
        self.module.place(inst, block, None);
        self.module.add_edges(block, targets);
        (self.block, self.open_block, self.site, self.position) = (None, None, Site::NONE, Position::NONE);
    }

    fn end_function(&mut self, func: Func) -> Result {
        let named = self.module.block_count() - self.body.first.index();
        if self.module.blocks(func).is_empty() || self.module.blocks(func).len() != named {
            return Err(Error::invalid("a function has no blocks, or names a label that it does not have"));
        }
        if !self.module.preds(self.module.entry_block(func)).is_empty() {
            return Err(Error::invalid("a branch leads to the first block of a function"));
        }
        for phi in std::mem::take(&mut self.body.phis) {
            let edge = |pair: &[Id]| Some((self.body.block(*pair.get(1)?)?, pair[0]));
            let edges: Option<SmallVec<[(Block, Id); 4]>> = self.module.arg_list(phi).chunks(2).map(edge).collect();
            if !edges.is_some_and(|mut edges| self.module.set_phi_edges(phi, &mut edges)) {
                return Err(malformed(Op::Phi, "does not match its block's predecessors"));
            }
        }
        self.func = None;
        Ok(())
    }
}
