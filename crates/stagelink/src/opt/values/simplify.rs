//! One sweep over a function that folds, simplifies and numbers each instruction after its operands.
//!
//! A branch on a constant is decided on the way, so the phis behind it are simplified in the same sweep.

use super::algebra::{self, Makers};
use super::numbering::{Digest, Key, Numbering};
use super::outputs::{Change, Outputs};
use super::{casts, composites, fold, shuffles};
use crate::analysis::{Dominance, Flow, Nesting, Structure, dense_length};
use crate::ir::{Block, Blocks, Effect, Id, Merge, Module, Op, Store};
use crate::opt::control::edges::{ends_in, taken_target};
use crate::opt::outcome::Outcome;
use crate::semantics::float::FloatRules;
use crate::semantics::identity::{builder_for, is_non_uniform, may_skip_copy};

/// The instructions below number `settled` were simplified before, and are left unless an operand is new.
pub(crate) fn simplify(module: &mut Module, flow: &mut Flow, exact: bool, settled: usize) -> Outcome {
    let blocks: Blocks = module.blocks(flow.func).into();
    let mut sweep = Sweep {
        dominance: flow.dominance(module),
        structure: flow.structure(module),
        floats: FloatRules::new(module, flow.func, exact),
        numbering: Numbering::new(dense_length(module, flow.func).saturating_sub(settled)),
        outputs: Outputs::new(module, flow.func),
        is_dead: vec![false; blocks.len()],
        settled: Id(settled as u32),
        epoch: 0,
        last_store: Id::NONE,
        read_only_root: Id::NONE,
        changed: false,
    };
    let mut decided = Blocks::new();
    for (position, &block) in blocks.iter().enumerate() {
        if position > 0 && !module.preds(block).iter().any(|&pred| sweep.enters(module, pred, block, true)) {
            sweep.is_dead[position] = true;
            continue;
        }
        sweep.block(module, block);
        if sweep.decide_branch(module, block) {
            decided.push(block);
        }
    }
    let changed = sweep.changed;
    let has_lost_phi = changed && sweep.revisit_loop_phis(module, &blocks);
    if !decided.is_empty() {
        flow.refresh(module);
    }
    // With fewer paths more values dominate their twins.
    Outcome::new(changed, !decided.is_empty(), has_lost_phi || !decided.is_empty())
}

struct Sweep<'a> {
    dominance: &'a Dominance,
    structure: &'a Structure,
    floats: FloatRules,
    numbering: Numbering,
    outputs: Option<Outputs>,
    /// By position.
    is_dead: Vec<bool>,
    settled: Id,
    /// Changes with the block and with each write, so that loads of one epoch see the same memory.
    epoch: u32,
    /// The store that began the epoch, if one did.
    last_store: Id,
    read_only_root: Id,
    changed: bool,
}

impl Sweep<'_> {
    /// Whether an edge may be taken, as far as the sweep knows.
    #[inline]
    fn enters(&self, module: &Module, pred: Block, block: Block, only_forward: bool) -> bool {
        let position = self.structure.index(pred);
        let is_forward = position < self.structure.index(block);
        if is_forward { !self.is_dead[position] } else { !only_forward && !module.preds(pred).is_empty() }
    }

    /// What a back edge carries was not simplified yet when its phi was. Returns whether any phi went.
    fn revisit_loop_phis(&self, module: &mut Module, blocks: &[Block]) -> bool {
        let mut changed = false;
        for &header in blocks.iter().rev() {
            let mut cursor = module.merge(header).continuing().and(module.first(header));
            while let Some(phi) = cursor.filter(|&inst| module.op(inst) == Op::Phi) {
                cursor = module.next(phi);
                if let Some(value) = self.phi(module, phi) {
                    module.replace(phi, value);
                    changed = true;
                }
            }
        }
        changed
    }

    fn block(&mut self, module: &mut Module, block: Block) {
        (self.epoch, self.last_store) = (self.epoch + 1, Id::NONE);
        if let Some(outputs) = &mut self.outputs {
            outputs.forget();
        }
        let mut cursor = module.first(block);
        while let Some(inst) = cursor {
            let op = module.op(inst);
            if matches!(op.effect(), Effect::Reads | Effect::Immovable)
                && let Some(outputs) = &mut self.outputs
            {
                let known = module.id_count();
                match outputs.visit(module, inst) {
                    Change::None => {}
                    Change::Removed => self.changed = true,
                    Change::Rewritten(first) => {
                        self.floats.note_replacement(module, inst, inst, known);
                        (cursor, self.changed) = (Some(first), true);
                        continue;
                    }
                }
            }
            if op.effect() == Effect::Immovable {
                (self.epoch, self.last_store) = (self.epoch + 1, if op == Op::Store { inst } else { Id::NONE });
            }
            if inst < self.settled && module.has_same_operands_below(inst, self.settled) {
                cursor = module.next(inst);
                continue;
            }
            let (mut makers, mut digest, mut last) = (Makers::START, Digest::default(), Id::NONE);
            module.settle(inst, |operand, maker| {
                makers.add(maker, operand == last);
                last = operand;
                digest.add(operand);
            });
            let (previous, known) = (module.previous(inst), module.id_count());
            let simpler = self.simpler(module, inst, op, makers);
            let Some(value) = simpler.or_else(|| self.twin(module, inst, block, digest)) else {
                cursor = module.next(inst);
                continue;
            };
            self.floats.note_replacement(module, inst, value, known);
            module.replace(inst, value);
            self.changed = true;
            // What the rule made is simplified in its turn.
            cursor = previous.map_or(module.first(block), |previous| module.next(previous));
        }
    }

    /// The value that replaces an instruction, or the instruction itself if it was changed in place.
    #[inline(always)]
    fn simpler(&mut self, module: &mut Module, inst: Id, op: Op, makers: Makers) -> Option<Id> {
        match op {
            Op::Phi => self.phi(module, inst).or_else(|| casts::join_uncast(module, inst)),
            Op::Load => self.stored_value(module, inst),
            Op::AccessChain | Op::InBoundsAccessChain => composites::join_access_chains(module, inst),
            Op::CopyObject => {
                let [source] = module.operands(inst);
                may_skip_copy(module, inst, source).then_some(source)
            }
            Op::CompositeExtract | Op::CompositeInsert | Op::CompositeConstruct | Op::VectorShuffle => {
                if composites::is_simplest(module, inst) {
                    return None;
                }
                let mut b = builder_for(module, inst);
                if b.op(b.ty(inst)) == Op::TypeVector && op != Op::CompositeExtract {
                    shuffles::simplify_vector(&mut b, inst)
                } else {
                    composites::simplify_composite(&mut b, inst)
                }
            }
            _ => {
                if makers.include_constant()
                    && let Some(folded) = fold::fold(module, inst, &mut self.floats)
                {
                    return Some(folded);
                }
                algebra::apply_rules(module, inst, makers, &mut self.floats)
            }
        }
    }

    /// What a load reads, if the latest write stored just that.
    #[inline]
    fn stored_value(&self, module: &Module, load: Id) -> Option<Id> {
        let Store { pointer, value } = module.as_store(self.last_store)?;
        let is_same = pointer == module.as_load(load)?.pointer
            && module.is_plain_access(load)
            && module.is_plain_access(self.last_store);
        (is_same && !module.must_be_stored_as_it_is(value)).then_some(value)
    }

    /// `Module::is_read_only`, with the last answer at hand: most loads go to one block of uniforms.
    #[inline]
    fn is_read_only(&mut self, module: &Module, pointer: Id) -> bool {
        let root = module.root(pointer);
        if root != self.read_only_root && module.is_read_only(pointer) {
            self.read_only_root = root;
        }
        root == self.read_only_root
    }

    #[inline]
    fn twin(&mut self, module: &Module, inst: Id, block: Block, digest: Digest) -> Option<Id> {
        let op = module.op(inst);
        let scope = match op.effect() {
            _ if matches!(op, Op::Phi | Op::SampledImage) => block.0,
            Effect::Pure | Effect::ReadsConstant => 0,
            Effect::Reads if op == Op::Load && module.is_volatile(inst) => return None,
            Effect::Reads if op == Op::Load && self.is_read_only(module, module.as_load(inst)?.pointer) => 0,
            Effect::Reads if op == Op::Load && module.is_plain_access(inst) || op.is_output_load() => self.epoch,
            // Invocations leave a loop one by one, so its last derivative is not the one taken behind it.
            Effect::Convergent if !op.name().starts_with("Group") => match self.structure.around(block).looped {
                Block::NONE => 0,
                _ => block.0,
            },
            _ => return None,
        };
        let is_available =
            |twin: Id| module.block_of(twin) == block || self.dominance.dominates(module.block_of(twin), block);
        self.numbering.twin(module, Key { inst, scope }, digest, is_available)
    }

    /// The one value that a phi can have.
    #[inline(never)]
    fn phi(&self, module: &Module, phi: Id) -> Option<Id> {
        let block = module.block_of(phi);
        let (mut only, mut unwritten) = (None, None);
        for (arg, &pred) in module.args(phi).zip(module.preds(block)) {
            if arg == phi || only == Some(arg) || !self.enters(module, pred, block, false) {
                continue;
            }
            if module.op(arg) == Op::Unwritten {
                unwritten = Some(arg);
            } else if only.replace(arg).is_some() {
                return None;
            }
        }
        let home = only.map_or(Block::NONE, |value| module.block_of(value));
        let is_global = home == Block::NONE;
        // Where nothing was written any value will do, if it is at hand on that way in too.
        let is_at_hand = unwritten.is_none() || is_global || home != block && self.dominance.dominates(home, block);
        if is_at_hand && (is_global || !is_non_uniform(module, phi)) { only.or(unwritten) } else { None }
    }

    /// Drops the edges that a constant condition or selector rules out.
    fn decide_branch(&mut self, module: &mut Module, block: Block) -> bool {
        let branch = module.terminator(block);
        if !matches!(module.op(branch), Op::BranchConditional | Op::Switch) {
            return false;
        }
        if let Some([condition]) = module.operands_if(branch, Op::BranchConditional)
            && let Some([opposite]) = module.operands_if(condition, Op::LogicalNot)
        {
            module.set_args(branch, &[opposite]);
            module.edges_mut(block).1.reverse();
            module.literals_mut(branch).reverse();
            self.changed = true;
        }
        let Some(taken) = taken_target(module, block) else { return false };
        // A continue construct must reach its back edge, so no way out of a loop or switch within it may go.
        let Nesting { continued, breakable, .. } = *self.structure.around(block);
        let is_back_edge = |&target: &Block| self.structure.index(target) <= self.structure.index(block);
        if continued != Block::NONE && continued != breakable
            || module.targets(block).iter().any(|target| *target != taken && is_back_edge(target))
        {
            return false;
        }
        if module.op(branch) == Op::Switch {
            let has_cases = module.targets(block).len() > 1;
            if has_cases {
                let zero = module.uint(0);
                module.terminate(block, Op::Switch, &[zero], &[], &[taken]);
            }
            return has_cases;
        }
        if let Merge::Selection { merge, .. } = module.merge(block) {
            // An arm that leaves on a condition of its own needs the construct around it.
            if !module.preds(merge).iter().all(|&pred| pred == block || ends_in(module, pred, Op::Branch)) {
                return false;
            }
            module.set_merge(block, Merge::None);
        }
        module.branch(block, taken);
        true
    }
}
