//! The analyses that users' passes can ask for, kept until a pass invalidates them.

use rustc_hash::FxHashMap;

use crate::analysis::Dominance;
use crate::ir::{Block, Func, Keeps, Module, Progress};

/// Facts about a module, each computed when it is first asked for.
///
/// They last for as long as the passes keep them. A pass that changes the control flow and then asks again must call
/// [`invalidate`](Self::invalidate) in between.
#[derive(Debug, Default)]
pub struct Analyses {
    dominance: FxHashMap<Func, Dominance>,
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

    /// Forgets what `progress` does not keep.
    pub fn invalidate(&mut self, progress: Progress) {
        if !progress.keeps(Keeps::CONTROL_FLOW) {
            self.dominance.clear();
        }
    }

    fn dominance(&mut self, module: &Module, func: Func) -> &Dominance {
        self.dominance.entry(func).or_insert_with(|| Dominance::new(module, func))
    }

    #[cfg(test)]
    pub(super) fn is_empty(&self) -> bool {
        self.dominance.is_empty()
    }
}
