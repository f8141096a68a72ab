//! Simplifies what one `if` sets and only a later `if` on the same condition reads.
//!
//! The ways into a phi that never matter are cut, so that no enclosing loop carries the value in registers. An arm that
//! only computes such values then moves to where they are read, and needs no phi at all.
//!
//! ```text
//! if (isSpot) matrix = fetch(light);          if (hasShadow) {
//! if (hasShadow) {                      ->        if (isSpot) use(fetch(light));
//!     if (isSpot) use(matrix);                }
//! }
//! ```

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::branches::tidy_branches;
use super::edges::condition_of;
use crate::analysis::{Dominance, Flow, Structure};
use crate::ir::{Block, Effect, Func, Id, Keeps, Module, Op, Progress};
use crate::opt::unused::remove_unused_values;
use crate::semantics::legality::{may_be_undefined, may_discard, may_sink};

/// Further branches on one condition are not looked at.
const MOST_BRANCHES: usize = 8;

/// For each condition that is tested more than once, the blocks that test it.
struct Tests<'a> {
    module: &'a Module,
    dominance: &'a Dominance,
    branches: FxHashMap<Id, SmallVec<[Block; 2]>>,
}

/// An arm that can move to the start of `target`.
struct Sinking {
    arm: Block,
    /// Its place among the predecessors of its merge block.
    edge: usize,
    /// The phis that have a value only by way of it.
    phis: SmallVec<[Id; 4]>,
    target: Block,
}

/// For each phi, the instructions that read it.
type Readers = FxHashMap<Id, SmallVec<[(Id, Block); 2]>>;

/// Call it on clean code.
pub(crate) fn simplify_correlated_branches(module: &mut Module, func: Func) -> Progress {
    let mut flow = Flow::new(func);
    let Some(is_cut) = cut_unread_edges(module, &flow) else { return Progress::NONE };
    if !(sink_arms(module, &flow) || is_cut) {
        return Progress::NONE;
    }
    remove_unused_values(module, func);
    tidy_branches(module, &mut flow);
    Progress::new(true, Keeps::NONE)
}

/// What is cut becomes `Undef`. `None` if no condition is tested twice.
fn cut_unread_edges(module: &mut Module, flow: &Flow) -> Option<bool> {
    let tests = Tests::new(module, flow)?;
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
    Some(changed)
}

fn sink_arms(module: &mut Module, flow: &Flow) -> bool {
    let Some(tests) = Tests::new(module, flow) else { return false };
    let (mut readers, mut discards) = (Readers::default(), Vec::new());
    for (position, &block) in module.blocks(flow.func).iter().enumerate() {
        for inst in module.insts(block).filter(|&inst| module.op(inst).effect() != Effect::Debug) {
            discards.extend(may_discard(module, inst).then_some(position));
            for (index, phi) in module.args(inst).enumerate().filter(|&(_, arg)| module.op(arg) == Op::Phi) {
                let place = if module.op(inst) == Op::Phi { module.preds(block)[index] } else { block };
                readers.entry(phi).or_default().push((inst, place));
            }
        }
    }
    let sinking = |&arm: &Block| tests.sinking(arm, flow.structure(module), &readers, &discards);
    let sinkings: Vec<Sinking> = module.blocks(flow.func).iter().filter_map(sinking).collect();
    // The first goes first, so that an arm which takes in another has not left yet.
    for Sinking { arm, edge, phis, target } in &sinkings {
        let first = module.first(*arm).expect("a block has a terminator");
        module.place_run(first, Some(module.terminator(*arm)), *target, module.body_start(*target));
        for &phi in phis {
            // Debug information may name the phi where the value is not computed yet, and so loses it.
            let value = module.arg(phi, *edge);
            for &(reader, _) in &readers[&phi] {
                module.map_args(reader, |arg| if arg == phi { value } else { arg });
            }
        }
    }
    sinkings.iter().flat_map(|sinking| &sinking.phis).for_each(|&phi| module.remove(phi));
    !sinkings.is_empty()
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

    /// The branches on `condition` that `block` lies behind, each with the target that leads to it.
    fn guards_of(&self, condition: Id, block: Block) -> impl Iterator<Item = (Block, usize)> {
        self.branches.get(&condition).into_iter().flatten().filter_map(move |&test| {
            let leads_here = |&arm: &Block| self.module.preds(arm) == [test] && self.dominance.dominates(arm, block);
            Some((test, self.side(test, leads_here)?))
        })
    }

    /// Which target a branch on `condition` takes whenever `block` runs, if that is known.
    fn outcome_in(&self, condition: Id, block: Block) -> Option<usize> {
        self.guards_of(condition, block).next().map(|(_, outcome)| outcome)
    }

    /// `discards` has the positions of the blocks in which an invocation may end, in order.
    fn sinking(&self, arm: Block, structure: &Structure, readers: &Readers, discards: &[usize]) -> Option<Sinking> {
        let module = self.module;
        let (&[header], &[merge]) = (module.preds(arm), module.targets(arm)) else { return None };
        let condition = condition_of(module, header).filter(|condition| self.branches.contains_key(condition))?;
        if module.preds(merge).len() != 2 || self.dominance.parent(merge) != Some(header) {
            return None;
        }
        let edge = usize::from(module.preds(merge)[1] == arm);
        let has_value = |phi: Id, edge: usize| module.op(module.arg(phi, edge)) != Op::Undef;
        let phis: SmallVec<[Id; 4]> = module.phis(merge).filter(|&phi| has_value(phi, edge)).collect();
        if phis.iter().any(|&phi| has_value(phi, 1 - edge) || !readers.contains_key(&phi)) {
            return None;
        }
        let places = phis.iter().flat_map(|phi| &readers[phi]).map(|&(_, place)| place);
        let above_all = places.reduce(|left, right| self.dominance.common(left, right))?;
        let outcome = self.side(header, |&target| target == arm)?;
        let (test, _) = self
            .guards_of(condition, above_all)
            .find(|&(test, taken)| taken == outcome && self.dominance.dominates(merge, test))?;
        let target = module.targets(test)[outcome];
        let discards_before = |block: Block| discards.partition_point(|&at| at < structure.index(block));
        let may_move = structure.around(target).looped == structure.around(arm).looped
            && discards_before(merge) == discards_before(target)
            && module.insts(arm).all(|inst| inst == module.terminator(arm) || may_sink(module, inst));
        may_move.then_some(Sinking { arm, edge, phis, target })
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
