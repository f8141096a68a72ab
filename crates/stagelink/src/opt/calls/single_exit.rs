//! Gives a function one return, in its last block, so that its body can stand in for a call.
//!
//! The body goes into a loop that runs once, and each return becomes a break. A return inside a loop or a switch sets
//! a flag that is tested behind it. The wrapper is then dissolved, or else becomes a switch, so no loop is added.

use rustc_hash::FxHashMap;

use crate::analysis::{Flow, Structure};
use crate::ir::{Block, Blocks, Effect, Flags, Func, Id, Merge, Module, Op, Scalar};
use crate::opt::control::edges::{add_idle_continue, ends_in, gather_edges};
use crate::opt::control::repair::{add_temporary, repair_uses};
use crate::opt::control::wrappers::dissolve_wrappers;
use crate::semantics::form::fits_phi;
use crate::semantics::identity::precision;

/// Whether it changed the function, or `None` if the function must keep its returns.
pub(super) fn make_single_exit(module: &mut Module, func: Func) -> Option<bool> {
    let is_return = |&block: &Block| matches!(module.op(module.terminator(block)), Op::Return | Op::ReturnValue);
    if !module.blocks(func).iter().rev().skip(1).any(is_return) {
        return Some(false);
    }
    let returns: Blocks = module.blocks(func).iter().copied().filter(is_return).collect();
    let structure = Structure::new(module, func);
    let ty = module.ty(module.function(func).id);
    let has_result = module.op(ty) != Op::TypeVoid;
    let needs_flag = returns.iter().any(|&block| break_scope(&structure, block) != Block::NONE);
    if has_result && !fits_variable(module, ty) || needs_flag && !can_repair_uses(module, func, &structure) {
        return None;
    }
    let flags = result_precision(module, func, &returns);
    let result = has_result.then(|| add_temporary(module, func, ty, flags));
    let mut exits =
        Exits { func, structure: &structure, end: module.create_block(), flag: None, tests: FxHashMap::default() };
    for block in returns {
        let terminator = module.terminator(block);
        if let (Some(result), Some([value])) = (result, module.operands_if(terminator, Op::ReturnValue)) {
            module.before(terminator).store(result, value);
        }
        exits.leave(module, block);
    }
    match result.map(|result| module.at_end(exits.end).load(result)) {
        Some(value) => module.terminate(exits.end, Op::ReturnValue, &[value], &[], &[]),
        None => module.terminate(exits.end, Op::Return, &[], &[], &[]),
    }

    let (entry, header) = (module.entry_block(func), module.create_block());
    let body = module.split_block(module.body_start(entry).expect("a block has a terminator"));
    module.branch(entry, header);
    module.branch(header, body);
    let continuing = add_idle_continue(module, header);
    module.set_merge(header, Merge::Loop { merge: exits.end, continuing, control: Id::NONE });
    let mut flow = Flow::new(func);
    flow.refresh(module);
    if exits.flag.is_some() {
        repair_uses(module, &flow);
    }
    dissolve_wrappers(module, &mut flow);
    Some(true)
}

/// The header of the construct that a return in this block leaves first: the innermost loop, or else switch.
fn break_scope(structure: &Structure, block: Block) -> Block {
    let nesting = structure.around(block);
    if nesting.looped == Block::NONE { nesting.breakable } else { nesting.looped }
}

/// Vulkan allows no store of an image or a sampler. A module that returns pointers may also store them.
fn fits_variable(module: &Module, ty: Id) -> bool {
    matches!(module.op(ty), Op::TypePointer | Op::TypeUntypedPointerKHR) || fits_phi(module, ty)
}

/// A result is relaxed if the function says so, or if all that it computes to return is.
fn result_precision(module: &Module, func: Func, returns: &[Block]) -> Flags {
    let values = returns.iter().flat_map(|&block| module.args(module.terminator(block)));
    let computed = values.filter(|&value| !module.is_constant(value)).map(|value| precision(module, value));
    precision(module, module.function(func).id) | computed.reduce(|all, own| all & own).unwrap_or(Flags::NONE)
}

struct Exits<'a> {
    func: Func,
    structure: &'a Structure,
    end: Block,
    flag: Option<Id>,
    /// For each loop or switch that holds a return, its new merge block, which tests the flag.
    tests: FxHashMap<Block, Block>,
}

impl Exits<'_> {
    /// Turns the return that ends a block into a break.
    fn leave(&mut self, module: &mut Module, block: Block) {
        let innermost = break_scope(self.structure, block);
        if innermost == Block::NONE {
            return module.branch(block, self.end);
        }
        let boolean = module.scalar_type(Scalar::BOOL);
        let (no, yes) = (module.constant(boolean, 0), module.constant(boolean, 1));
        let flag = *self.flag.get_or_insert_with(|| module.add_local(self.func, boolean, Some(no)));
        module.at_end(block).store(flag, yes);

        let outer = |module: &Module, header: Block| {
            let parent = self.structure.around(header).header;
            let is_in_loop = self.structure.around(parent).looped != Block::NONE;
            if !is_in_loop && ends_in(module, parent, Op::Switch) {
                parent
            } else {
                break_scope(self.structure, parent)
            }
        };
        let untested: Blocks = std::iter::successors(Some(innermost), |&header| Some(outer(module, header)))
            .take_while(|header| *header != Block::NONE && !self.tests.contains_key(header))
            .collect();
        for &header in untested.iter().rev() {
            let mut construct = module.merge(header);
            let (Merge::Loop { merge: named, .. } | Merge::Selection { merge: named, .. }) = &mut construct else {
                continue;
            };
            let (merge, onward) = (*named, self.tests.get(&outer(module, header)).copied().unwrap_or(self.end));
            // The merge block may head the next loop, whose back edge stays where it is.
            let back_edge = module.merge(merge).continuing().and(self.structure.latch(module, merge));
            let test = gather_edges(module, merge, |pred| Some(pred) != back_edge);
            *named = test;
            module.set_merge(header, construct);
            let has_returned = module.at_end(test).load(flag);
            module.terminate(test, Op::BranchConditional, &[has_returned], &[], &[onward, merge]);
            self.tests.insert(header, test);
        }
        module.branch(block, self.tests[&innermost]);
    }
}

/// False if `repair_uses` might have to repeat a call, or a load of memory that can change.
fn can_repair_uses(module: &Module, func: Func, structure: &Structure) -> bool {
    let scope_of = |inst: Id| break_scope(structure, module.block_of(inst));
    let is_tied_to_scope = |value: Id| {
        let ty = module.ty(value);
        scope_of(value) != Block::NONE && ty != Id::NONE && module.op(ty) != Op::TypeVoid && !fits_phi(module, ty)
    };
    let may_differ = |inst: Id| match module.as_load(inst) {
        Some(load) => !module.is_read_only(load.pointer),
        None => !matches!(module.op(inst).effect(), Effect::Pure | Effect::ReadsConstant),
    };
    let crosses_scopes =
        |user: Id| module.args(user).any(|arg| scope_of(arg) != scope_of(user) && is_tied_to_scope(arg));
    !module.func_insts(func).any(|inst| may_differ(inst) && is_tied_to_scope(inst))
        || !module.func_insts(func).any(crosses_scopes)
}
