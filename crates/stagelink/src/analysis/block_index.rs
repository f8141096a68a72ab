//! The position of each block in its function.

use crate::ir::Block;

/// An array over the handles is used while it has at most this many entries for each block, and a few besides.
const SPARSEST_ARRAY: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct BlockIndex {
    /// By handle.
    positions: Vec<u32>,
    /// In place of `positions` for a small function of a large module, sorted by handle.
    pairs: Vec<(Block, u32)>,
}

impl BlockIndex {
    pub fn new(blocks: &[Block]) -> BlockIndex {
        let mut index = BlockIndex { positions: Vec::new(), pairs: Vec::new() };
        let end = blocks.iter().max().map_or(0, |last| last.0 as usize + 1);
        if end <= SPARSEST_ARRAY * (blocks.len() + 16) {
            index.positions = vec![u32::MAX; end];
            blocks.iter().zip(0..).for_each(|(block, position)| index.positions[block.0 as usize] = position);
        } else {
            index.pairs = blocks.iter().copied().zip(0..).collect();
            index.pairs.sort_unstable();
        }
        index
    }

    /// `u32::MAX` for a block that the function does not have.
    #[inline]
    pub fn of(&self, block: Block) -> u32 {
        self.positions.get(block.0 as usize).copied().unwrap_or_else(|| self.search(block))
    }

    #[cold]
    fn search(&self, block: Block) -> u32 {
        self.pairs.binary_search_by_key(&block, |pair| pair.0).map_or(u32::MAX, |at| self.pairs[at].1)
    }
}
