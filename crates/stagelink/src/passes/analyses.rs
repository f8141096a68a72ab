//! The analyses that users' passes can ask for, kept until a pass invalidates them.

use rustc_hash::FxHashMap;

use crate::analysis::{Dominance, Flow};
use crate::ir::{Block, Func, Id, Keeps, Module, Progress};
use crate::semantics::divergence::Divergence;

/// Facts about a module, each computed when it is first asked for.
///
/// They last for as long as the passes keep them. A pass that changes the control flow and then asks again must call
/// [`invalidate`](Self::invalidate) in between.
#[derive(Default)]
pub struct Analyses {
    flows: FxHashMap<Func, Flow>,
    divergence: FxHashMap<Func, Divergence>,
}

impl std::fmt::Debug for Analyses {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Analyses").finish_non_exhaustive()
    }
}

impl Analyses {
    /// Whether every path to `below` leads through `above`. A block dominates itself, and none of another function.
    pub fn dominates(&mut self, module: &Module, func: Func, above: Block, below: Block) -> bool {
        let tree = self.dominance(module, func);
        tree.index(above).and(tree.index(below)).is_some() && tree.dominates(above, below)
    }

    /// The nearest other block that dominates `block`. The first block of `func` has none.
    pub fn immediate_dominator(&mut self, module: &Module, func: Func, block: Block) -> Option<Block> {
        let tree = self.dominance(module, func);
        tree.index(block).and_then(|_| tree.parent(block))
    }

    /// Whether a value may differ between the active invocations of a subgroup, where it is computed. The function
    /// should be in SSA form: what comes from a register or a local variable counts as divergent.
    pub fn is_divergent(&mut self, module: &Module, func: Func, value: Id) -> bool {
        self.divergence(module, func).is_divergent(value)
    }

    /// The same, where `block` uses the value. Behind a loop that invocations leave in different rounds, even what was
    /// uniform inside it differs.
    pub fn is_divergent_in(&mut self, module: &Module, func: Func, value: Id, block: Block) -> bool {
        self.divergence(module, func).is_divergent_in(module, value, block)
    }

    /// Whether only some of the invocations that started together may run a block together.
    pub fn is_divergent_block(&mut self, module: &Module, func: Func, block: Block) -> bool {
        self.divergence(module, func).is_divergent_block(block)
    }

    fn divergence(&mut self, module: &Module, func: Func) -> &Divergence {
        self.divergence.entry(func).or_insert_with(|| Divergence::new(module, func))
    }

    /// Forgets what `progress` does not keep. No change keeps divergence.
    pub fn invalidate(&mut self, progress: Progress) {
        if progress.changed() {
            self.divergence.clear();
        }
        if !progress.keeps(Keeps::CONTROL_FLOW) {
            self.flows.clear();
        }
    }

    fn dominance(&mut self, module: &Module, func: Func) -> &Dominance {
        self.flows.entry(func).or_insert_with(|| Flow::new(func)).dominance(module)
    }

    #[cfg(test)]
    pub(super) fn is_empty(&self) -> bool {
        self.flows.is_empty()
    }
}
