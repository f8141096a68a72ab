//! Unrolls loops with a constant number of iterations, where that removes code or makes indices constant.

use super::copier::Copier;
use super::counters::Counters;
use super::edges::{add_idle_continue, condition_of, ends_in, rename_target};
use crate::analysis::{Flow, Structure};
use crate::ir::{Block, Blocks, Effect, Id, Ids, Merge, Module, Op, StorageClass};
use crate::semantics::form::fits_phi;

/// The most instructions that unrolling may make of one loop, and of all loops in one clean-up.
const LOOP_BUDGET: usize = 2048;
pub(crate) const FUNCTION_BUDGET: usize = 16_384;
const MOST_ITERATIONS: usize = 64;
const DONT_UNROLL: u32 = 2;

pub(crate) fn unroll_loops(module: &mut Module, flow: &mut Flow, budget: &mut usize) -> bool {
    if module.blocks(flow.func).iter().all(|&block| module.merge(block).continuing().is_none()) {
        return false;
    }
    let blocks = module.blocks(flow.func).to_vec();
    let structure = flow.structure(module);
    let dominance = flow.dominance(module);
    let mut copier = Copier::new(0);
    // A loop around one that has changed waits for the next round.
    let mut first_changed = usize::MAX;
    for &header in blocks.iter().rev() {
        let Merge::Loop { merge, .. } = module.merge(header) else { continue };
        if structure.index(merge) >= first_changed {
            continue;
        }
        let Some(body) = blocks.get(structure.span(header, merge)) else { continue };
        let Some(counted) = Counted::new(module, structure, body) else { continue };
        let Some(cost) = counted.cost(module).filter(|&cost| cost <= *budget) else { continue };
        // What is computed on every way out may be used behind the loop.
        let on_all_ways = body.iter().filter(|&&block| dominance.dominates(block, merge));
        let has_value = |&inst: &Id| module.ty(inst) != Id::NONE && module.op(module.ty(inst)) != Op::TypeVoid;
        let results: Ids = on_all_ways.flat_map(|&block| module.insts(block)).filter(has_value).collect();
        if module.preds(merge).len() == 1 || results.iter().all(|&inst| fits_phi(module, module.ty(inst))) {
            *budget -= cost;
            counted.unroll(module, &mut copier, &results);
            first_changed = structure.index(header);
        }
    }
    if first_changed != usize::MAX {
        flow.refresh(module);
    }
    first_changed != usize::MAX
}

/// Marks a loop `DontUnroll`, unless it has controls of its own.
pub(super) fn keep_rolled(module: &mut Module, header: Block) {
    if let Merge::Loop { merge, continuing, control: Id::NONE } = module.merge(header) {
        let control = module.create(Op::LoopMerge, Id::NONE, &[], &[DONT_UNROLL]);
        module.set_merge(header, Merge::Loop { merge, continuing, control });
    }
}

/// A loop with a test that every iteration reaches, and that ends it after a known number of them.
struct Counted<'a> {
    body: &'a [Block],
    merge: Block,
    continuing: Block,
    latch: Block,
    /// The latch's place among the header's two predecessors.
    back: usize,
    test: Block,
    /// How often the test lets the loop go on.
    passes: usize,
    /// Whether the continue target is reached from more than the end of the body.
    has_continues: bool,
    counters: Counters,
}

impl<'a> Counted<'a> {
    fn new(module: &Module, structure: &Structure, body: &'a [Block]) -> Option<Counted<'a>> {
        let header = *body.first()?;
        let Merge::Loop { merge, continuing, .. } = module.merge(header) else { return None };
        let latch = structure.latch(module, header)?;
        if module.preds(header).len() != 2 || module.preds(continuing).is_empty() || body.len() > LOOP_BUDGET {
            return None;
        }
        let is_outermost = |block: Block| {
            block == header || structure.around(block).header == header && module.merge(block) == Merge::None
        };
        let leads_out =
            |pred: Block| module.targets(pred).iter().all(|&target| target == continuing || target == merge);
        let continues = if continuing == header { &[] } else { module.preds(continuing) };
        let has_continues =
            continues.len() > 1 || continues.iter().any(|&pred| !is_outermost(pred) || !leads_out(pred));
        let leaves_switch =
            |&pred: &Block| structure.around(pred).breakable != header || ends_in(module, pred, Op::Switch);
        let splits_header = module.targets(header).len() > 1 && !module.targets(header).contains(&merge);
        if has_continues && continues.iter().any(leaves_switch)
            || splits_header
            || module.merge(merge).continuing().is_some()
        {
            return None;
        }
        let back = usize::from(module.preds(header)[1] == latch);
        let counters = Counters::first_iteration(module, header, back);
        let is_always_reached = |&test: &Block| {
            let is_early = continues.iter().all(|&pred| structure.index(pred) >= structure.index(test));
            is_outermost(test) && ends_in(module, test, Op::BranchConditional) && (is_early || test == latch)
        };
        let mut counted =
            Counted { body, merge, continuing, latch, back, test: header, passes: 0, has_continues, counters };
        (counted.test, counted.passes) = module
            .preds(merge)
            .iter()
            .copied()
            .filter(is_always_reached)
            .take(4)
            .find_map(|test| Some((test, counted.count(module, test)?)))?;
        Some(counted)
    }

    fn count(&self, module: &Module, test: Block) -> Option<usize> {
        let condition = condition_of(module, test)?;
        let mut counters = self.counters.clone();
        for passes in 0..=MOST_ITERATIONS {
            let side = usize::from(counters.value_of(module, condition)? == 0);
            if module.targets(test)[side] == self.merge {
                return Some(passes);
            }
            counters = counters.next_iteration(module);
        }
        None
    }

    /// How many instructions unrolling makes, if it is worth them.
    fn cost(&self, module: &Module) -> Option<usize> {
        let insts = || {
            self.body
                .iter()
                .flat_map(|&block| module.insts(block))
                .filter(|&inst| module.op(inst).effect() != Effect::Debug)
        };
        let size = insts().take(LOOP_BUDGET + 1).count();
        let iterations = self.passes + usize::from(self.test != self.body[0]);
        let cost = size * iterations.max(1);
        if cost > LOOP_BUDGET {
            return None;
        }
        if iterations <= 1 {
            return Some(0);
        }
        let Merge::Loop { control, .. } = module.merge(self.body[0]) else { return None };
        if module.literals(control).first().is_some_and(|mask| mask & DONT_UNROLL != 0) {
            return None;
        }
        let counters = self.counters.next_iteration(module);
        let becomes_constant = |index: Id| !module.is_constant(index) && counters.fix(module, index);
        let fixes_index = |inst: Id| match module.io(inst) {
            Some(io) => io.offset.is_some_and(becomes_constant),
            None => {
                module.as_chain(inst).is_some_and(|chain| chain.indices(module).any(becomes_constant))
                    && gains_from_constant_index(module, inst)
            }
        };
        (insts().any(fixes_index) || !self.outgrows(module, &counters, size + 1)).then_some(cost)
    }

    /// Whether more than `limit` instructions are left after unrolling and folding.
    fn outgrows(&self, module: &Module, counters: &Counters, limit: usize) -> bool {
        let stays = |&inst: &Id| match module.op(inst) {
            Op::Branch => false,
            Op::Phi => module.block_of(inst) != self.body[0],
            Op::BranchConditional | Op::Switch => !module.args(inst).all(|selector| counters.fix(module, selector)),
            op => op.effect() != Effect::Debug && !counters.fix(module, inst),
        };
        // The blocks up to the test run once more than those behind it.
        let (mut runs, mut left) = (self.passes + 1, 0);
        for &block in self.body {
            left += runs * module.insts(block).filter(stays).take(limit / runs.max(1) + 1).count();
            if left > limit {
                return true;
            }
            runs -= usize::from(block == self.test);
        }
        false
    }

    /// The old header stays as a loop that runs once, for the breaks to leave.
    fn unroll(&self, module: &mut Module, copier: &mut Copier, results: &[Id]) {
        let header = self.body[0];
        let phis: Ids = module.phis(header).collect();
        let exits: Blocks = module.preds(self.merge).into();
        let mut joined: Vec<(Id, Ids)> =
            module.phis(self.merge).chain(results.iter().copied()).map(|id| (id, Ids::new())).collect();
        let merge_phis = joined.len() - results.len();
        let mut carried: Ids = phis.iter().map(|&phi| module.arg(phi, 1 - self.back)).collect();
        let (mut new_exits, mut first, mut previous) = (Blocks::new(), Block::NONE, Block::NONE);
        let mut first_of_previous = Block::NONE;
        for pass in 0..=self.passes {
            copier.copy(module, self.body);
            let (start, latch, test) = (copier.block(header), copier.block(self.latch), copier.block(self.test));
            for (&phi, &value) in phis.iter().zip(&carried) {
                module.replace(copier.value(phi), value);
            }
            carried = phis.iter().map(|&phi| copier.value(module.arg(phi, self.back))).collect();
            for (position, &exit) in exits.iter().enumerate().filter(|exit| *exit.1 != self.test || pass == self.passes)
            {
                new_exits.push(copier.block(exit));
                for (index, (id, args)) in joined.iter_mut().enumerate() {
                    args.push(copier.value(if index < merge_phis { module.arg(*id, position) } else { *id }));
                }
            }
            let goes_on =
                module.targets(test).iter().copied().find(|&target| target != self.merge).unwrap_or(self.merge);
            if pass == self.passes {
                module.retain_preds(goes_on, |pred| pred != test);
            }
            module.redefine(module.terminator(test), Op::Branch, Id::NONE, &[], &[]);
            *module.edges_mut(test).1 = Blocks::from_elem(if pass == self.passes { self.merge } else { goes_on }, 1);
            module.set_merge(start, Merge::None);
            module.edges_mut(start).0.clear();
            let entry =
                if self.has_continues { wrap_in_switch(module, start, copier.block(self.continuing)) } else { start };
            if pass == 0 {
                first = entry;
            } else {
                rename_target(module, previous, first_of_previous, entry);
                module.edges_mut(entry).0.push(previous);
            }
            (previous, first_of_previous) = (latch, start);
        }

        *module.edges_mut(self.merge).0 = new_exits;
        for (index, (id, args)) in joined.into_iter().enumerate() {
            if index < merge_phis {
                module.set_args(id, &args);
            } else {
                let value = if args.len() == 1 { args[0] } else { module.add_phi(self.merge, module.ty(id), &args) };
                module.replace(id, value);
            }
        }
        module.insts(header).collect::<Ids>().into_iter().for_each(|inst| module.remove(inst));
        module.edges_mut(header).1.clear();
        module.edges_mut(header).0.retain(|pred| *pred != self.latch);
        module.branch(header, first);
        let continuing = add_idle_continue(module, header);
        module.set_merge(header, Merge::Loop { merge: self.merge, continuing, control: Id::NONE });
    }
}

/// Makes the continues of an iteration the breaks of a switch, and returns its header.
fn wrap_in_switch(module: &mut Module, start: Block, merge: Block) -> Block {
    let (header, zero) = (module.create_block(), module.uint(0));
    module.terminate(header, Op::Switch, &[zero], &[], &[start]);
    module.set_merge(header, Merge::Selection { merge, control: 0 });
    header
}

/// Whether a pointer leads into the interface, or into a variable that is more than a table of constants.
fn gains_from_constant_index(module: &Module, pointer: Id) -> bool {
    match module.storage_class(pointer) {
        Some(StorageClass::Input | StorageClass::Output) => true,
        Some(StorageClass::Function) => {
            !module.args(module.root(pointer)).any(|table| module.op(table) == Op::ConstantComposite)
        }
        _ => false,
    }
}
