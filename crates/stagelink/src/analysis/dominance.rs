//! Which blocks lie on every path to which.

use super::BlockIndex;
use crate::ir::{Block, Func, Module};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Node {
    block: Block,
    parent: u32,
    /// An ancestor further up, placed so that any ancestor is reached in logarithmic time.
    jump: u32,
    depth: u32,
    /// Its descendants, itself included, are those whose `start` lies in `start..start + size`.
    start: u32,
    size: u32,
}

/// The dominator tree of a function whose blocks are sorted. A block that only a header names hangs below it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Dominance {
    nodes: Vec<Node>,
    order: BlockIndex,
}

impl Dominance {
    pub fn new(module: &Module, func: Func) -> Dominance {
        let blocks = module.blocks(func);
        let order = BlockIndex::new(blocks);
        let nodes: Vec<Node> =
            blocks.iter().map(|&block| Node { block, parent: 0, jump: 0, depth: 0, start: 0, size: 1 }).collect();
        let mut tree = Dominance { nodes, order };
        // Structured control flow is reducible, so one sweep that ignores back edges is enough.
        for (index, &block) in blocks.iter().enumerate() {
            let earlier =
                module.preds(block).iter().map(|&pred| tree.order.of(pred)).filter(|&pred| (pred as usize) < index);
            let parent = earlier.reduce(|left, right| tree.meet(left, right)).unwrap_or(tree.nodes[index].parent);
            if index > 0 {
                tree.attach(index, parent);
            }
            for named in module.merge(block).block().into_iter().chain(module.merge(block).continuing()) {
                if module.preds(named).is_empty() && tree.order.of(named) as usize > index {
                    tree.nodes[tree.order.of(named) as usize].parent = index as u32;
                }
            }
        }
        for index in (1..blocks.len()).rev() {
            let Node { parent, size, .. } = tree.nodes[index];
            tree.nodes[index].start = tree.nodes[parent as usize].size;
            tree.nodes[parent as usize].size += size;
        }
        for index in 1..blocks.len() {
            tree.nodes[index].start += tree.nodes[tree.nodes[index].parent as usize].start;
        }
        tree
    }

    fn attach(&mut self, index: usize, parent: u32) {
        let above = self.nodes[parent as usize];
        let far = self.nodes[above.jump as usize];
        let doubles = above.depth - far.depth == far.depth - self.nodes[far.jump as usize].depth;
        let node = &mut self.nodes[index];
        (node.parent, node.depth, node.jump) = (parent, above.depth + 1, if doubles { far.jump } else { parent });
    }

    /// The nearest common ancestor. An ancestor always has the lower index.
    fn meet(&self, left: u32, right: u32) -> u32 {
        let (mut low, mut high) = (left.min(right), left.max(right));
        while low != high {
            let node = self.nodes[high as usize];
            let up = if node.jump >= low { node.jump } else { node.parent };
            (low, high) = (low.min(up), low.max(up));
        }
        low
    }

    #[inline]
    fn node(&self, block: Block) -> &Node {
        &self.nodes[self.order.of(block) as usize]
    }

    /// The position of a block in its function, or `None` for a block of another.
    pub fn index(&self, block: Block) -> Option<usize> {
        Some(self.order.of(block) as usize).filter(|&index| index < self.nodes.len())
    }

    /// The nearest other block that dominates this one. The entry has none.
    pub fn parent(&self, block: Block) -> Option<Block> {
        let node = self.node(block);
        (node.depth > 0).then(|| self.nodes[node.parent as usize].block)
    }

    /// A block dominates itself.
    #[inline]
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let above = self.node(above);
        (above.start..above.start + above.size).contains(&self.node(below).start)
    }

    /// The blocks in an order in which each is directly followed by all that it dominates.
    pub fn preorder(&self) -> Vec<Block> {
        let mut blocks = vec![Block::NONE; self.nodes.len()];
        self.nodes.iter().for_each(|node| blocks[node.start as usize] = node.block);
        blocks
    }

    /// The nearest block that dominates both.
    pub fn common(&self, left: Block, right: Block) -> Block {
        self.nodes[self.meet(self.order.of(left), self.order.of(right)) as usize].block
    }
}
