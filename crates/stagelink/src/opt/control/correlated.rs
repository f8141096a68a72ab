//! Cuts the ways into a phi that never matter, because it is read only under the other outcome of the same condition.
//!
//! A global that one `if` sets and a later `if` on the same condition reads would otherwise be carried around every
//! enclosing loop, in registers.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::edges::condition_of;
use crate::analysis::{Dominance, Flow};
use crate::ir::{Block, Effect, Func, Id, Keeps, Module, Op, Progress};
use crate::semantics::legality::may_be_undefined;

/// Further branches on one condition are not looked at.
const MOST_BRANCHES: usize = 8;

/// For each condition that is tested more than once, the blocks that test it.
struct Tests<'a> {
    module: &'a Module,
    dominance: &'a Dominance,
    branches: FxHashMap<Id, SmallVec<[Block; 2]>>,
}

/// Call it on clean code. What is cut becomes `Undef`, and leaves dead code behind.
pub(crate) fn cut_unread_edges(module: &mut Module, func: Func) -> Progress {
    let flow = Flow::new(func);
    let Some(tests) = Tests::new(module, &flow) else { return Progress::NONE };
    let read = tests.read_edges(module.blocks(flow.func));
    let phis: Vec<Id> = module.blocks(flow.func).iter().flat_map(|&block| module.phis(block)).collect();
    let mut changed = false;
    for phi in phis {
        for edge in (0..module.arg_count(phi)).filter(|&edge| !read.contains(&(phi, edge))) {
            if module.op(module.arg(phi, edge)) != Op::Undef && may_be_undefined(module, module.ty(phi)) {
                let nothing = module.intern(Op::Undef, module.ty(phi), &[], &[]);
                module.set_arg(phi, edge, nothing);
                changed = true;
            }
        }
    }
    Progress::new(changed, Keeps::CONTROL_FLOW)
}

impl<'a> Tests<'a> {
    fn new(module: &'a Module, flow: &'a Flow) -> Option<Tests<'a>> {
        let mut branches = FxHashMap::default();
        for &block in module.blocks(flow.func) {
            let Some(condition) = condition_of(module, block) else { continue };
            let blocks: &mut SmallVec<[Block; 2]> = branches.entry(condition).or_default();
            if blocks.len() < MOST_BRANCHES {
                blocks.push(block);
            }
        }
        branches.retain(|&condition, blocks| blocks.len() > 1 && !module.is_constant(condition));
        (!branches.is_empty()).then(|| Tests { module, dominance: flow.dominance(module), branches })
    }

    /// Which target a branch on `condition` takes whenever `block` runs, if that is known.
    fn outcome_in(&self, condition: Id, block: Block) -> Option<usize> {
        self.branches.get(&condition)?.iter().find_map(|&test| {
            let leads_here = |&arm: &Block| self.module.preds(arm) == [test] && self.dominance.dominates(arm, block);
            self.side(test, leads_here)
        })
    }

    fn outcome_on_edge(&self, condition: Id, from: Block, to: Block) -> Option<usize> {
        if condition_of(self.module, from) == Some(condition) {
            self.side(from, |&target| target == to)
        } else {
            self.outcome_in(condition, from)
        }
    }

    /// The one target of a conditional branch that `is_wanted` accepts.
    fn side(&self, test: Block, is_wanted: impl Fn(&Block) -> bool) -> Option<usize> {
        let targets = self.module.targets(test);
        if targets[0] == targets[1] { None } else { targets.iter().position(is_wanted) }
    }

    /// The operands of phis whose values can reach anything but a phi.
    fn read_edges(&self, blocks: &[Block]) -> FxHashSet<(Id, usize)> {
        let module = self.module;
        let mut uses = Vec::new();
        for &block in blocks {
            let is_reader = |&inst: &Id| module.op(inst) != Op::Phi && module.op(inst).effect() != Effect::Debug;
            let operands = module.insts(block).filter(is_reader).flat_map(|inst| module.args(inst));
            uses.extend(operands.filter(|&arg| module.op(arg) == Op::Phi).map(|phi| (phi, block)));
        }
        let mut read = FxHashSet::default();
        let mut seen = FxHashSet::default();
        while let Some((phi, user)) = uses.pop() {
            let home = module.block_of(phi);
            // A condition from above the phi cannot be computed anew between the phi and a use of it.
            let condition = self.dominance.parent(home).and_then(|above| condition_of(module, above));
            let outcome = condition.and_then(|condition| self.outcome_in(condition, user));
            if !seen.insert((phi, outcome)) {
                continue;
            }
            for (edge, (value, &pred)) in module.args(phi).zip(module.preds(home)).enumerate() {
                let taken = outcome.and(condition).and_then(|tested| self.outcome_on_edge(tested, pred, home));
                if (taken.is_none() || taken == outcome) && read.insert((phi, edge)) && module.op(value) == Op::Phi {
                    uses.push((value, pred));
                }
            }
        }
        read
    }
}
