//! Copies runs of blocks, for inlining and unrolling.

use crate::ir::{Block, Blocks, Id, Merge, Module, Table};

/// Remembers the latest copy of each instruction and block.
pub(super) struct Copier {
    values: Table<Id, Id>,
    blocks: Table<Block, Block>,
}

impl Copier {
    pub fn new() -> Copier {
        Copier { values: Table::new(0, Id::NONE), blocks: Table::new(0, Block::NONE) }
    }

    /// Makes the copies use `copy` where the originals use `original`.
    pub fn substitute(&mut self, original: Id, copy: Id) {
        self.values[original] = copy;
    }

    #[inline]
    pub fn value(&self, original: Id) -> Id {
        self.values[original].some().unwrap_or(original)
    }

    pub fn block(&self, original: Block) -> Block {
        if self.blocks[original] == Block::NONE { original } else { self.blocks[original] }
    }

    /// Copies blocks with their edges. Blocks outside the run do not learn of their new neighbours.
    pub fn copy(&mut self, module: &mut Module, originals: &[Block]) {
        self.values.cover(module.id_count());
        originals.iter().for_each(|&block: &Block| self.blocks[block] = module.create_block());
        for &block in originals {
            let mut cursor: Option<Id> = module.first(block);
            while let Some(inst) = cursor {
                cursor = module.next(inst);
                let copy: Id = module.duplicate(inst);
                module.place(copy, self.blocks[block], None);
                self.values[inst] = copy;
            }
        }
        for &block in originals {
            let copy: Block = self.blocks[block];
            let mut cursor: Option<Id> = module.first(copy);
            while let Some(inst) = cursor {
                cursor = module.next(inst);
                module.map_args(inst, |arg: Id| self.value(arg));
            }
            let renamed = |list: &[Block]| -> Blocks { list.iter().map(|&other: &Block| self.block(other)).collect() };
            let edges: (Blocks, Blocks) = (renamed(module.preds(block)), renamed(module.targets(block)));
            let (preds, targets): (&mut Blocks, &mut Blocks) = module.edges_mut(copy);
            (*preds, *targets) = edges;
            let merge: Merge = match module.merge(block) {
                Merge::None => Merge::None,
                Merge::Selection { merge, control } => Merge::Selection { merge: self.block(merge), control },
                Merge::Loop { merge, continuing, control } => {
                    Merge::Loop { merge: self.block(merge), continuing: self.block(continuing), control }
                }
            };
            module.set_merge(copy, merge);
        }
    }

    /// Forgets the copies of these blocks, so that edges to them count as leaving the next run.
    pub fn forget(&mut self, originals: &[Block]) {
        originals.iter().for_each(|&block: &Block| self.blocks[block] = Block::NONE);
    }
}
