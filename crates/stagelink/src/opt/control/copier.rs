//! Copies runs of blocks, for inlining and unrolling.

use rustc_hash::FxHashMap;

use crate::analysis::FunctionTable;
use crate::ir::{Block, Blocks, Id, Ids, Merge, Module, Op};

/// Remembers the latest copy of each instruction, and the blocks of the latest run.
pub(crate) struct Copier {
    values: FunctionTable<Id>,
    blocks: FxHashMap<Block, Block>,
}

impl Copier {
    /// The first `ids` ids are looked up in an array, and the rest by hashing.
    pub fn new(ids: usize) -> Copier {
        Copier { values: FunctionTable::with_dense(ids, Id::NONE), blocks: FxHashMap::default() }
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
        self.blocks.get(&original).copied().unwrap_or(original)
    }

    /// Copies blocks with their edges. Blocks outside the run do not learn of their new neighbours.
    pub fn copy(&mut self, module: &mut Module, originals: &[Block]) {
        self.blocks.clear();
        self.blocks.extend(originals.iter().map(|&block| (block, module.create_block())));
        let mut waiting = Ids::new();
        for &block in originals {
            let target = self.block(block);
            let mut cursor = module.first(block);
            while let Some(inst) = cursor {
                cursor = module.next(inst);
                let copy = module.duplicate(inst);
                module.append(copy, target);
                self.values[inst] = copy;
                // Only these can name what is not copied yet.
                if module.op(inst) == Op::Phi || module.op(inst).is_opaque_extended() {
                    waiting.push(copy);
                } else {
                    module.map_args(copy, |arg| self.value(arg));
                }
            }
        }
        waiting.into_iter().for_each(|inst| module.map_args(inst, |arg| self.value(arg)));
        for &block in originals {
            let copy = self.block(block);
            let renamed = |list: &[Block]| -> Blocks { list.iter().map(|&other| self.block(other)).collect() };
            let edges = (renamed(module.preds(block)), renamed(module.targets(block)));
            let (preds, targets) = module.edges_mut(copy);
            (*preds, *targets) = edges;
            let merge = match module.merge(block) {
                Merge::None => Merge::None,
                Merge::Selection { merge, control } => Merge::Selection { merge: self.block(merge), control },
                Merge::Loop { merge, continuing, control } => {
                    Merge::Loop { merge: self.block(merge), continuing: self.block(continuing), control }
                }
            };
            module.set_merge(copy, merge);
        }
    }
}
