//! Removes blocks and branches that decide nothing, and turns small `if`s into selects.

use super::edges::{bypass, condition_of, ends_in};
use super::wrappers::dissolve_wrappers;
use crate::analysis::{Flow, Nesting, Structure};
use crate::ir::{Block, Blocks, Builder, Effect, Id, Ids, Merge, Module, Op, Scalar};
use crate::opt::outcome::Outcome;
use crate::semantics::evaluate::is_approximate;
use crate::semantics::identity::{is_transparent, replace_or_copy};
use crate::semantics::legality::may_speculate;
use crate::semantics::stage::is_computable;

/// How many instructions may run on a path that did not run them, and how many selects one `if` may become.
const MOST_SPECULATED: usize = 6;
const MOST_SELECTS: usize = 4;
const DONT_FLATTEN: u32 = 2;

pub(crate) fn tidy_branches(module: &mut Module, flow: &mut Flow) -> Outcome {
    if module.blocks(flow.func).len() == 1 {
        return Outcome::new(false, false, false);
    }
    let dissolved = dissolve_wrappers(module, flow);
    let merged = merge_blocks(module, flow, false);
    let (mut flattened, mut bypassed) = (false, false);
    let blocks: Blocks = module.blocks(flow.func).into();
    let structure = flow.structure(module);
    for &header in blocks.iter().rev() {
        if let Merge::Selection { merge, control } = module.merge(header)
            && ends_in(module, header, Op::BranchConditional)
        {
            if control & DONT_FLATTEN == 0 && flatten_if(module, header, merge) {
                flattened = true;
            } else {
                bypassed |= bypass_empty_arm(module, structure, header, merge);
            }
        }
    }
    if flattened || bypassed {
        flow.refresh(module);
        merge_blocks(module, flow, false);
    }
    Outcome::new(false, dissolved || merged || flattened || bypassed, dissolved || flattened)
}

/// Appends each block to its only predecessor. With `into_loops`, the end of a loop's body may become its continue
/// target, which leaves later passes less freedom.
pub(crate) fn merge_blocks(module: &mut Module, flow: &mut Flow, into_loops: bool) -> bool {
    let blocks = module.blocks(flow.func);
    let leads_alone = |module: &Module, block: Block| match *module.targets(block) {
        [next] if ends_in(module, block, Op::Branch) && module.preds(next).len() == 1 => Some(next),
        _ => None,
    };
    if !blocks.iter().any(|&block| leads_alone(module, block).is_some()) {
        return false;
    }
    let structure = flow.structure(module);
    // By position, the header that names a block as its merge block or continue target.
    let mut named_by = vec![Block::NONE; blocks.len()];
    for &header in blocks {
        for named in module.merge(header).block().into_iter().chain(module.merge(header).continuing()) {
            named_by[structure.index(named)] = header;
        }
    }
    let mut kept = Vec::with_capacity(blocks.len());
    for block in Blocks::from(blocks) {
        if module.first(block).is_none() {
            continue;
        }
        kept.push(block);
        while let Some(next) = leads_alone(module, block).filter(|&next| structure.index(next) > structure.index(block))
        {
            let owner = named_by[structure.index(next)];
            if let Some(continuing) = module.merge(block).continuing() {
                // A loop header ends in a plain or conditional branch. One that never repeats is about to go.
                let branches = ends_in(module, next, Op::Branch) || ends_in(module, next, Op::BranchConditional);
                if !branches || module.merge(next) != Merge::None || module.preds(continuing).is_empty() {
                    break;
                }
            }
            if owner != Block::NONE {
                let Merge::Loop { merge, continuing, control } = module.merge(owner) else { break };
                let is_last =
                    structure.around(block).header == owner && named_by[structure.index(block)] == Block::NONE;
                if !into_loops || continuing != next || !is_last {
                    break;
                }
                module.set_merge(owner, Merge::Loop { merge, continuing: block, control });
                named_by[structure.index(block)] = owner;
            }
            append(module, block, next);
        }
    }
    let changed = kept.len() < module.blocks(flow.func).len();
    if changed {
        module.function_mut(flow.func).blocks = kept;
        *flow = Flow::new(flow.func);
    }
    changed
}

/// Replaces the terminator of `block` with all of `next`.
fn append(module: &mut Module, block: Block, next: Block) {
    module.remove(module.terminator(block));
    while let Some(phi) = module.first(next).filter(|&inst| module.op(inst) == Op::Phi) {
        if replace_or_copy(module, phi, module.arg(phi, 0)) {
            module.place(phi, block, None);
        }
    }
    if let Some(first) = module.first(next) {
        module.place_run(first, None, block, None);
    }
    module.move_edges(next, block);
    module.edges_mut(next).0.clear();
    if module.merge(next) != Merge::None {
        module.set_merge(block, module.merge(next));
        module.set_merge(next, Merge::None);
    }
}

/// The instructions of a block that count: all but its terminator and debug information.
fn work(module: &Module, block: Block) -> impl Iterator<Item = Id> + '_ {
    module.insts(block).filter(|&inst| !matches!(module.op(inst).effect(), Effect::Debug | Effect::Terminator))
}

/// Where an arm of one block leads.
fn end_of_arm(module: &Module, arm: Block) -> Option<Block> {
    let is_plain = module.preds(arm).len() == 1 && module.merge(arm) == Merge::None;
    (is_plain && ends_in(module, arm, Op::Branch)).then(|| module.targets(arm)[0])
}

/// Lets a header branch straight to where an empty arm leads: its merge block, or out of the loop. A branch out
/// of the loop needs no construct.
fn bypass_empty_arm(module: &mut Module, structure: &Structure, header: Block, merge: Block) -> bool {
    let &[yes, no] = module.targets(header) else { return false };
    let Nesting { looped, breakable, .. } = *structure.around(header);
    let loop_merge = module.merge(looped).block();
    let breaks = |target: Block| Some(target) == loop_merge && breakable == looped;
    if module.preds(merge) == [header] && (yes == merge && breaks(no) || no == merge && breaks(yes)) {
        module.set_merge(header, Merge::None);
        return true;
    }
    for (arm, other) in [(no, yes), (yes, no)] {
        let is_own = arm != merge && structure.around(arm).header == header;
        if !is_own || work(module, arm).next().is_some() {
            continue;
        }
        let Some(target) = end_of_arm(module, arm) else { continue };
        if target == merge && other != merge && other != arm {
            bypass(module, header, arm);
            return true;
        }
        let goes_on_alone =
            matches!(*module.preds(merge), [only] if only == header || ends_in(module, only, Op::Branch));
        if breaks(target) && goes_on_alone && other != target && module.preds(target).len() <= 16 {
            bypass(module, header, arm);
            module.set_merge(header, Merge::None);
            return true;
        }
    }
    false
}

/// Whether an operation costs less than the branch that would skip it.
fn is_cheap(op: Op) -> bool {
    !is_approximate(op)
        && !matches!(op, Op::MatrixTimesMatrix | Op::MatrixTimesVector | Op::VectorTimesMatrix | Op::MatrixInverse)
        && !matches!(op, Op::Determinant | Op::Normalize | Op::Refract)
}

fn flatten_if(module: &mut Module, header: Block, merge: Block) -> bool {
    let &[yes, no] = module.targets(header) else { return false };
    let is_straight = |arm: Block| arm == merge || end_of_arm(module, arm) == Some(merge);
    if yes == no || module.preds(merge).len() != 2 || !is_straight(yes) || !is_straight(no) {
        return false;
    }
    let arms = [yes, no].into_iter().filter(|&arm| arm != merge);
    let moved: Ids = arms.flat_map(|arm| work(module, arm)).take(MOST_SPECULATED + 1).collect();
    let phis: Ids = module.phis(merge).take(MOST_SELECTS + 1).collect();
    let is_selectable = |&phi: &Id| is_computable(module, module.ty(phi));
    if moved.len() > MOST_SPECULATED
        || phis.len() > MOST_SELECTS
        || !phis.iter().all(is_selectable)
        || !moved.iter().all(|&inst| is_cheap(module.op(inst)) && may_speculate(module, inst))
    {
        return false;
    }
    let Some(condition) = condition_of(module, header) else { return false };
    let yes_side = usize::from(module.preds(merge)[0] != if yes == merge { header } else { yes });
    let mut b = module.at_end(header);
    moved.iter().for_each(|&inst| b.insert(inst));
    for phi in phis {
        let (ty, width) = (b.ty(phi), b.width(phi));
        let arms = [b.arg(phi, yes_side), b.arg(phi, 1 - yes_side)];
        let [mut choice, yes, no] =
            join_choices(&mut b, condition, arms, &moved).unwrap_or([condition, arms[0], arms[1]]);
        if width > 1 && !b.version_at_least(4) {
            let booleans = b.numeric_type(Scalar::BOOL, width);
            choice = b.emit(Op::CompositeConstruct, booleans, &Ids::from_elem(choice, width as usize), &[]);
        }
        b.redefine(phi, Op::Select, ty, &[choice, yes, no], &[]);
        b.insert(phi);
    }
    module.set_merge(header, Merge::None);
    module.branch(header, merge);
    module.retain_preds(merge, |pred| pred == header);
    true
}

/// The operands of one select in place of two, where an arm chose between a new vector and the other arm's.
fn join_choices(b: &mut Builder<'_>, condition: Id, arms: [Id; 2], speculated: &[Id]) -> Option<[Id; 3]> {
    let inner_select = |side: usize| {
        let (inst, shared) = (arms[side], arms[1 - side]);
        let select = b.as_select(inst)?;
        let is_own = speculated.contains(&inst) && b.width(inst) > 1 && is_transparent(b, inst);
        (is_own && [select.if_true, select.if_false].contains(&shared)).then_some((side, select, shared))
    };
    let (side, inner, shared) = (0..2).find_map(inner_select)?;
    let lanes = b.lanes_of(inner.condition);
    if !lanes.iter().all(|&lane| lane == lanes[0] && b.width(lane.value) == 1) {
        return None;
    }
    let mut choice = lanes[0].value;
    let (shared_side, own) = if inner.if_true == shared { (0, inner.if_false) } else { (1, inner.if_true) };
    if shared_side == side {
        choice = b.emit(Op::LogicalNot, b.ty(choice), &[choice], &[]);
    }
    Some(match side {
        0 => [b.binary(Op::LogicalAnd, condition, choice), own, shared],
        _ => [b.binary(Op::LogicalOr, condition, choice), shared, own],
    })
}
