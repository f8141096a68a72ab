//! Replaces a phi with several of other types.

use rustc_hash::FxHashMap;

use crate::ir::{Block, Builder, Id, Ids, Module, Op};

/// Splits phis one after the other, without walking over the others each time.
#[derive(Default)]
pub(super) struct PhiSplitter {
    /// What last came right after a block's phis.
    starts: FxHashMap<Block, Id>,
}

impl PhiSplitter {
    /// Replaces a phi with one phi for each of `types`. `split` makes operand `n` of the new phis out of an old operand,
    /// and `join` the old value out of the new phis. Returns those.
    pub fn split(
        &mut self,
        module: &mut Module,
        phi: Id,
        types: &[Id],
        split: impl Fn(&mut Builder<'_>, Id, u32) -> Id,
        join: impl FnOnce(&mut Builder<'_>, &[Id]) -> Id,
    ) -> Ids {
        let block = module.block_of(phi);
        let edges: Vec<(Block, Id)> = module.preds(block).iter().copied().zip(module.args(phi)).collect();
        let flags = module.flags(phi);
        let mut parts = Ids::new();
        for (&ty, index) in types.iter().zip(0..) {
            let args: Ids = edges.iter().map(|&(pred, value)| split(&mut module.at_end(pred), value, index)).collect();
            let mut b = module.before(phi);
            b.new_flags = flags;
            parts.push(b.emit(Op::Phi, ty, &args, &[]));
        }
        let is_start = |&inst: &Id| {
            module.block_of(inst) == block && module.previous(inst).is_some_and(|it| module.op(it) == Op::Phi)
        };
        let start = self
            .starts
            .get(&block)
            .copied()
            .filter(is_start)
            .or_else(|| module.body_start(block))
            .expect("a block ends");
        let last_phi = module.previous(start).unwrap_or(phi);
        let whole = join(&mut module.before(start), &parts);
        self.starts.extend(module.next(last_phi).map(|start| (block, start)));
        module.replace(phi, whole);
        parts
    }
}
