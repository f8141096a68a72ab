//! Turns variables into SSA values, with phis at the iterated dominance frontiers of their stores.
//!
//! A variable that is read before it is written holds its initializer, or else zero.

use std::ops::Range;

use smallvec::SmallVec;

use super::locals::{Local, Locals, Mention, by_local, mentions_of, pointer_of};
use crate::analysis::{Dominance, Flow};
use crate::ir::{Block, Blocks, Builder, Id, Ids, Module, Op, Store};
use crate::semantics::form::fits_phi;
use crate::semantics::identity::{builder_for, precision, replace_or_copy};

/// Phis may have this many operands in all, and `OPERANDS_PER_ACCESS` for each load and store of a variable. Past that,
/// a variable is promoted only if its own loads and stores pay for its phis.
const FREE_OPERANDS: usize = 256;
const OPERANDS_PER_ACCESS: usize = 3;
/// A phi with more would not fit an instruction's 65,535 words.
const MOST_PREDECESSORS: usize = 32_766;

pub(super) fn promote(module: &mut Module, flow: &Flow, locals: &Locals) -> bool {
    let mut chosen: Vec<bool> = locals.list.iter().map(|local| !local.escapes && !local.is_indexed).collect();
    if !chosen.contains(&true) {
        return false;
    }
    let phis =
        if module.blocks(flow.func).len() > 1 { place_phis(module, flow, locals, &mut chosen) } else { Vec::new() };
    let mut renamer = Renamer {
        locals,
        chosen: &chosen,
        declares: by_local(&locals.declares, |local| chosen[local]),
        values: vec![Id::NONE; locals.list.len()],
        undo: Vec::with_capacity(locals.accesses.len() / 2),
    };
    if module.blocks(flow.func).len() == 1 {
        locals.accesses.iter().for_each(|&access| renamer.access(module, access));
    } else {
        renamer.walk(module, flow.dominance(module), phis);
    }
    locals.remove(module, |local| chosen[local]);
    chosen.contains(&true)
}

/// Where a variable is accessed.
#[derive(Clone)]
struct Extent {
    /// The nearest block that dominates all accesses, and the block of the latest one.
    top: Block,
    latest: Block,
    /// The block of the first access, if that stores the whole variable.
    first_store: Block,
    /// Whether a load may see a value from another block.
    crosses_blocks: bool,
    is_set_here: bool,
    stores: Blocks,
    accesses: usize,
}

fn extents(module: &Module, dominance: &Dominance, locals: &Locals) -> Vec<Extent> {
    let none = Block::NONE;
    let unused = Extent {
        top: none,
        latest: none,
        first_store: none,
        crosses_blocks: false,
        is_set_here: false,
        stores: Blocks::new(),
        accesses: 0,
    };
    let mut extents = vec![unused; locals.list.len()];
    for &Mention { inst, local } in &locals.accesses {
        let (extent, block) = (&mut extents[local], module.block_of(inst));
        let is_store = module.op(inst) == Op::Store;
        let sets_all = is_store && module.op(pointer_of(module, inst)) == Op::Variable;
        if extent.latest != block {
            if extent.top == none {
                (extent.top, extent.first_store) = (block, if sets_all { block } else { none });
            } else {
                extent.top = dominance.common(extent.top, block);
            }
            (extent.latest, extent.is_set_here) = (block, false);
        }
        extent.accesses += 1;
        extent.is_set_here |= sets_all;
        extent.crosses_blocks |= !extent.is_set_here;
        if is_store && extent.stores.last() != Some(&block) {
            extent.stores.push(block);
        }
    }
    extents
}

/// The dominance frontier of each block, by position.
fn frontiers(module: &Module, dominance: &Dominance, blocks: &[Block]) -> Vec<Blocks> {
    let mut frontiers = vec![Blocks::new(); blocks.len()];
    for &block in blocks.iter().filter(|&&block| module.preds(block).len() > 1) {
        let stop = dominance.parent(block);
        for &pred in module.preds(block) {
            let mut runner = Some(pred);
            while runner != stop
                && let Some(inner) = runner
            {
                let frontier = &mut frontiers[position(dominance, inner)];
                if frontier.last() == Some(&block) {
                    break;
                }
                frontier.push(block);
                runner = dominance.parent(inner);
            }
        }
    }
    frontiers
}

#[inline]
fn position(dominance: &Dominance, block: Block) -> usize {
    dominance.index(block).expect("the block is in the function")
}

/// Adds phis without operands. A variable whose phis SPIR-V or the budget rules out is no longer chosen.
fn place_phis(module: &mut Module, flow: &Flow, locals: &Locals, chosen: &mut [bool]) -> Vec<Mention> {
    let dominance = flow.dominance(module);
    let frontiers = frontiers(module, dominance, module.blocks(flow.func));
    let mut has_phi_for = vec![usize::MAX; frontiers.len()];
    // Each phi to be, as its variable and its block.
    let mut joins = Vec::new();
    let mut is_dear = vec![false; chosen.len()];
    let (budget, mut total) = (FREE_OPERANDS + OPERANDS_PER_ACCESS * locals.accesses.len(), 0);
    for (local, mut extent) in extents(module, dominance, locals).into_iter().enumerate() {
        if !chosen[local] || !extent.crosses_blocks {
            continue;
        }
        // Outside the top block's subtree a value matters only if a loop can carry it back in.
        let is_confined =
            extent.first_store == extent.top || flow.structure(module).around(extent.top).looped == Block::NONE;
        let (first, mut operands) = (joins.len(), 0);
        while let Some(block) = extent.stores.pop() {
            for &join in &frontiers[position(dominance, block)] {
                let matters = !is_confined || join != extent.top && dominance.dominates(extent.top, join);
                if matters && std::mem::replace(&mut has_phi_for[position(dominance, join)], local) != local {
                    joins.push((local, join));
                    extent.stores.push(join);
                    operands += module.preds(join).len();
                    chosen[local] &= module.preds(join).len() <= MOST_PREDECESSORS;
                }
            }
            is_dear[local] = operands > OPERANDS_PER_ACCESS * extent.accesses;
            if is_dear[local] && total + operands > budget {
                break;
            }
        }
        chosen[local] &= joins.len() == first || fits_phi(module, locals.list[local].ty);
        total += if chosen[local] { operands } else { 0 };
    }
    if total > budget {
        chosen.iter_mut().zip(is_dear).for_each(|(chosen, is_dear)| *chosen &= !is_dear);
    }
    let add = |(local, join): (usize, Block)| {
        let Local { variable, ty, .. } = locals.list[local];
        let inst = module.add_phi(join, ty, &Ids::from_elem(Id::NONE, module.preds(join).len()));
        module.set_flags(inst, precision(module, variable));
        Mention { inst, local }
    };
    joins.into_iter().filter(|&(local, _)| chosen[local]).map(add).collect()
}

struct Renamer<'a> {
    locals: &'a Locals,
    chosen: &'a [bool],
    declares: Vec<Mention>,
    /// What each variable holds, or `Id::NONE` if it is as it started.
    values: Vec<Id>,
    undo: Vec<(usize, Id)>,
}

/// What the renamer has to do in a block.
#[derive(Clone, Default)]
struct Work {
    accesses: Range<usize>,
    phis: Range<usize>,
    /// The positions of the targets that have new phis, each with this block's place among their predecessors.
    edges: SmallVec<[(u32, u32); 2]>,
}

impl Renamer<'_> {
    fn walk(&mut self, module: &mut Module, dominance: &Dominance, mut phis: Vec<Mention>) {
        let blocks = dominance.preorder();
        let mut work = vec![Work::default(); blocks.len()];
        phis.sort_by_key(|phi| module.block_of(phi.inst));
        let same_block = |left: &Mention, right: &Mention| module.block_of(left.inst) == module.block_of(right.inst);
        let mut start = 0;
        for run in self.locals.accesses.chunk_by(same_block) {
            work[position(dominance, module.block_of(run[0].inst))].accesses = start..start + run.len();
            start += run.len();
        }
        start = 0;
        for run in phis.chunk_by(same_block) {
            let join = module.block_of(run[0].inst);
            work[position(dominance, join)].phis = start..start + run.len();
            start += run.len();
            for (&pred, index) in module.preds(join).iter().zip(0..) {
                work[position(dominance, pred)].edges.push((position(dominance, join) as u32, index));
            }
        }

        let mut open = Vec::new();
        for block in blocks {
            while let Some((_, mark)) = open.pop_if(|above: &mut (Block, usize)| !dominance.dominates(above.0, block)) {
                self.undo.drain(mark..).rev().for_each(|(local, value)| self.values[local] = value);
            }
            open.push((block, self.undo.len()));
            let own = &work[position(dominance, block)];
            phis[own.phis.clone()].iter().for_each(|phi| self.set(module, phi.local, phi.inst, phi.inst));
            self.locals.accesses[own.accesses.clone()].iter().for_each(|&access| self.access(module, access));
            for &(join, index) in &own.edges {
                for phi in &phis[work[join as usize].phis.clone()] {
                    let value = self.get(module, phi.local);
                    module.set_arg(phi.inst, index as usize, value);
                }
            }
        }
    }

    #[inline]
    fn get(&self, module: &mut Module, local: usize) -> Id {
        let Local { variable, ty, .. } = self.locals.list[local];
        let known = self.values[local].some().or_else(|| module.args(variable).next());
        known.unwrap_or_else(|| module.zero(ty))
    }

    /// Notes that a variable holds `value` from the instruction `at` on.
    #[inline(always)]
    fn set(&mut self, module: &mut Module, local: usize, value: Id, at: Id) {
        self.undo.push((local, std::mem::replace(&mut self.values[local], value)));
        if !self.declares.is_empty() {
            self.describe(module, local, value, at);
        }
    }

    /// Tells a debugger the new value.
    #[cold]
    fn describe(&self, module: &mut Module, local: usize, value: Id, at: Id) {
        for declare in mentions_of(&self.declares, local) {
            let (mut args, void) = (module.arg_list(declare.inst), module.ty(declare.inst));
            args[1] = value;
            let mut b = module.after(at);
            if b.site(b.position).scope == Id::NONE {
                b.position = Module::position(&b, declare.inst);
            }
            b.emit(Op::DebugValue, void, &args, &[]);
        }
    }

    #[inline(always)]
    fn access(&mut self, module: &mut Module, Mention { inst, local }: Mention) {
        if !self.chosen[local] {
            return;
        }
        let pointer = pointer_of(module, inst);
        let is_whole = pointer == self.locals.list[local].variable;
        if let Some(Store { mut value, .. }) = module.as_store(inst) {
            if !is_whole {
                let (whole, path) = (self.get(module, local), module.path(pointer));
                let flags = precision(module, self.locals.list[local].variable);
                let mut b = module.before(inst);
                b.new_flags = flags;
                value = insert(&mut b, whole, &path, value);
            }
            self.set(module, local, value, inst);
            return module.remove(inst);
        }
        let mut value = self.get(module, local);
        if !is_whole {
            value = extract(module, inst, value);
        }
        replace_or_copy(module, inst, value);
    }
}

/// The part of `whole` that a load reads.
#[inline(never)]
fn extract(module: &mut Module, load: Id, whole: Id) -> Id {
    let (path, ty) = (module.path(pointer_of(module, load)), module.ty(load));
    let mut b = builder_for(module, load);
    path.into_iter().fold(whole, |value, index| match index_within(&b, value, index) {
        Some(index) => b.extract(value, index),
        None => b.emit(Op::VectorExtractDynamic, ty, &[value, index], &[]),
    })
}

/// An index into a vector may have turned constant during this very pass, and lie past the end behind a guard.
fn index_within(module: &Module, whole: Id, index: Id) -> Option<u32> {
    module.constant_u32(index).filter(|&index| module.part_count(module.ty(whole)).is_none_or(|count| index < count))
}

/// `whole` with `part` at the end of a path of at most a column and a lane.
fn insert(b: &mut Builder<'_>, whole: Id, path: &[Id], part: Id) -> Id {
    let Some((&index, rest)) = path.split_first() else { return part };
    let ty = b.ty(whole);
    let Some(index) = index_within(b, whole, index) else {
        return b.emit(Op::VectorInsertDynamic, ty, &[whole, part, index], &[]);
    };
    let old = if rest.is_empty() { part } else { b.extract(whole, index) };
    let new = insert(b, old, rest, part);
    b.emit(Op::CompositeInsert, ty, &[new, whole], &[index])
}
