//! The order of the instructions in a block, as a doubly linked list.

use super::instructions::Inst;
use super::{Block, Func, Handle, Id, Module, Op};

impl Module {
    /// Takes an instruction out of its block. `next` still leads on from it until it is placed again.
    #[inline(always)]
    pub(crate) fn detach(&mut self, id: Id) {
        let Inst { block, previous, next, .. } = *self.inst(id);
        if block != Block::NONE {
            self.join(block, previous, next);
            self.inst_mut(id).block = Block::NONE;
        }
    }

    /// Puts an instruction into `block` in front of `before`, or at the end, taking it from where it was.
    #[inline]
    pub(crate) fn place(&mut self, id: Id, block: Block, before: Option<Id>) {
        self.detach(id);
        let previous = before.map_or(self.blocks[block.index()].last, |next| self.inst(next).previous);
        self.inst_mut(id).block = block;
        self.join(block, previous, id);
        self.join(block, id, before.unwrap_or(Id::NONE));
    }

    /// Puts an instruction that is in no block at the end of one.
    #[inline(always)]
    pub(crate) fn append(&mut self, id: Id, block: Block) {
        let data = &mut self.blocks[block.index()];
        let previous = std::mem::replace(&mut data.last, id);
        match previous.some() {
            Some(previous) => self.insts[previous.index()].next = id,
            None => data.first = id,
        }
        let inst = self.inst_mut(id);
        (inst.block, inst.previous, inst.next) = (block, previous, Id::NONE);
    }

    /// Like `place`, for all from `first` up to `end` or the end of its block. They keep their order.
    pub(crate) fn place_run(&mut self, first: Id, end: Option<Id>, block: Block, before: Option<Id>) {
        let end = end.unwrap_or(Id::NONE);
        if first == end {
            return;
        }
        let Inst { block: source, previous: above, .. } = *self.inst(first);
        let (mut last, mut next) = (first, first);
        while next != end {
            let inst = self.inst_mut(next);
            inst.block = block;
            (last, next) = (next, inst.next);
        }
        self.join(source, above, end);
        let previous = before.map_or(self.blocks[block.index()].last, |next| self.inst(next).previous);
        self.join(block, previous, first);
        self.join(block, last, before.unwrap_or(Id::NONE));
    }

    #[inline(always)]
    fn join(&mut self, block: Block, previous: Id, next: Id) {
        match previous.some() {
            Some(previous) => self.inst_mut(previous).next = next,
            None => self.blocks[block.index()].first = next,
        }
        match next.some() {
            Some(next) => self.inst_mut(next).previous = previous,
            None => self.blocks[block.index()].last = previous,
        }
    }

    #[inline]
    pub(crate) fn first(&self, block: Block) -> Option<Id> {
        self.blocks[block.index()].first.some()
    }

    #[inline]
    pub(crate) fn next(&self, id: Id) -> Option<Id> {
        self.inst(id).next.some()
    }

    #[inline]
    pub(crate) fn previous(&self, id: Id) -> Option<Id> {
        self.inst(id).previous.some()
    }

    /// The instructions in blocks that were made since the module had `count` ids.
    pub(crate) fn code_since(&self, count: usize) -> impl Iterator<Item = Id> + '_ {
        (count as u32..self.id_count() as u32).map(Id).filter(|&inst| self.block_of(inst) != Block::NONE)
    }

    /// Whether `wants` takes the operation of any instruction in a function.
    pub(crate) fn has_op(&self, wants: impl Fn(Op) -> bool) -> bool {
        self.each_function().any(|func| self.func_insts(func).any(|inst| wants(self.op(inst))))
    }

    /// The instructions of a block: phis or variables first, the terminator last.
    #[inline]
    pub fn insts(&self, block: Block) -> impl Iterator<Item = Id> + '_ {
        let mut cursor = self.blocks[block.index()].first;
        std::iter::from_fn(move || cursor.some().inspect(|&id| cursor = self.inst(id).next))
    }

    /// The instructions of a function, each after those that it uses, phis aside.
    #[inline]
    pub fn func_insts(&self, func: Func) -> impl Iterator<Item = Id> + '_ {
        // `flat_map` takes three times as long for each step.
        let (mut blocks, mut cursor) = (self.blocks(func).iter(), Id::NONE);
        std::iter::from_fn(move || {
            while cursor == Id::NONE {
                cursor = self.blocks[blocks.next()?.index()].first;
            }
            let next = self.inst(cursor).next;
            Some(std::mem::replace(&mut cursor, next))
        })
    }
}
