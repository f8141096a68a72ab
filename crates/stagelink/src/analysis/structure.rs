//! Which constructs lie around each block.

use std::ops::Range;

use super::BlockIndex;
use crate::ir::{Block, Func, Merge, Module, Op};

/// The headers of the innermost constructs around a block, or `Block::NONE`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Nesting {
    /// Of any kind. A header is not inside its own construct.
    pub header: Block,
    /// Of a loop. Here and below, a loop header is inside its own loop.
    pub looped: Block,
    /// Of a loop or switch.
    pub breakable: Block,
    /// Of a loop whose continue construct holds the block.
    pub continued: Block,
    pub depth: u32,
}

impl Nesting {
    pub const OUTERMOST: Nesting =
        Nesting { header: Block::NONE, looped: Block::NONE, breakable: Block::NONE, continued: Block::NONE, depth: 0 };
}

/// The constructs of a function whose blocks are sorted.
pub(crate) struct Structure {
    order: BlockIndex,
    nestings: Vec<Nesting>,
}

impl Structure {
    pub fn new(module: &Module, func: Func) -> Structure {
        let blocks = module.blocks(func);
        let mut nestings = Vec::with_capacity(blocks.len());
        let mut outer = Vec::new();
        let mut inside = Nesting::OUTERMOST;
        for &block in blocks {
            if module.merge(inside.header).block() == Some(block) {
                inside = outer.pop().unwrap_or(Nesting::OUTERMOST);
            }
            if module.merge(inside.header).continuing() == Some(block) {
                inside.continued = inside.header;
            }
            let mut own = inside;
            if let Merge::Loop { continuing, .. } = module.merge(block) {
                (own.looped, own.breakable) = (block, block);
                own.continued = if continuing == block { block } else { own.continued };
            }
            nestings.push(own);
            if module.merge(block) != Merge::None {
                outer.push(inside);
                inside = Nesting { header: block, depth: own.depth + 1, ..own };
                if module.op(module.terminator(block)) == Op::Switch {
                    inside.breakable = block;
                }
            }
        }
        Structure { order: BlockIndex::new(blocks), nestings }
    }

    /// The position of a block in its function. A block that was made later comes after all others.
    #[inline]
    pub fn index(&self, block: Block) -> usize {
        self.order.of(block) as usize
    }

    #[inline]
    pub fn around(&self, block: Block) -> &Nesting {
        self.nestings.get(self.index(block)).unwrap_or(&Nesting::OUTERMOST)
    }

    /// The positions of a construct's blocks, from its header up to its merge block.
    pub fn span(&self, header: Block, merge: Block) -> Range<usize> {
        self.index(header)..self.index(merge).max(self.index(header))
    }

    /// The block that ends a loop's iteration by leading back to its header.
    pub fn latch(&self, module: &Module, header: Block) -> Option<Block> {
        module.preds(header).iter().copied().find(|&pred| self.index(pred) >= self.index(header))
    }
}
