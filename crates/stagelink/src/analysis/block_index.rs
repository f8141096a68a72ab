//! The position of each block in its function.

use crate::ir::Block;

/// Covers only the span of handles that the function uses, so that a small function of a large module is cheap.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct BlockIndex {
    lowest: u32,
    positions: Vec<u32>,
}

impl BlockIndex {
    pub fn new(blocks: &[Block]) -> BlockIndex {
        let widen = |(low, high): (u32, u32), block: &Block| (low.min(block.0), high.max(block.0));
        let (lowest, highest): (u32, u32) = blocks.iter().fold((u32::MAX, 0), widen);
        let mut positions: Vec<u32> = vec![u32::MAX; (highest + 1).saturating_sub(lowest) as usize];
        for (block, position) in blocks.iter().zip(0..) {
            positions[(block.0 - lowest) as usize] = position;
        }
        BlockIndex { lowest, positions }
    }

    /// `u32::MAX` for a block that the function does not have.
    #[inline]
    pub fn of(&self, block: Block) -> u32 {
        self.positions.get(block.0.wrapping_sub(self.lowest) as usize).copied().unwrap_or(u32::MAX)
    }
}
