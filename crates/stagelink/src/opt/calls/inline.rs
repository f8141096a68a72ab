//! Replaces calls with the bodies of their functions.
//!
//! Calls are expanded from the entry points down, last call first, so each instruction of the result is made once and
//! moved at most once. The last copy of a body is the body itself.

use rustc_hash::FxHashMap;

use super::call_graph::CallGraph;
use super::policy::Fate;
use crate::ir::{Block, Blocks, Func, Id, Ids, Module, Op, Site, Table};
use crate::opt::control::copier::Copier;
use crate::semantics::identity::hand_on_non_uniform;

/// How many earlier levels of inlining a scope keeps.
const LONGEST_HISTORY: usize = 64;

pub(super) fn expand_calls(module: &mut Module, graph: &mut CallGraph, fates: &mut Table<Func, Fate>) -> bool {
    let mut copier = Copier::new(module.id_count());
    let mut changed = false;
    for func in module.functions() {
        if graph.nodes[func].is_reached && !fates[func].is_inlined {
            changed |= inline_into(module, func, graph, fates, &mut copier);
        }
    }
    changed
}

fn inline_into(
    module: &mut Module,
    func: Func,
    graph: &mut CallGraph,
    fates: &mut Table<Func, Fate>,
    copier: &mut Copier,
) -> bool {
    let mut pending = std::mem::take(&mut graph.nodes[func].body.calls);
    let entry = module.entry_block(func);
    let definition = module.insts(entry).find(|&inst| module.op(inst) == Op::DebugFunctionDefinition);
    let mut changed = false;
    while let Some(call) = pending.pop() {
        if !fates[call.callee].is_inlined {
            continue;
        }
        fates[call.callee].copies -= 1;
        let is_last = fates[call.callee].copies == 0;
        let mut body: Blocks = module.blocks(call.callee).into();
        let params: Ids = module.function(call.callee).params.as_slice().into();
        for (param, arg) in params.into_iter().zip(module.arg_list(call.inst).into_iter().skip(1)) {
            hand_on_non_uniform(module, param, arg);
            if is_last { module.replace(param, arg) } else { copier.substitute(param, arg) }
        }
        if !is_last {
            copier.copy(module, &body);
            body.iter_mut().for_each(|block| *block = copier.block(*block));
        }
        for &(mut inner) in graph.calls(call.callee) {
            inner.inst = if is_last { inner.inst } else { copier.value(inner.inst) };
            inner.in_loop |= call.in_loop;
            pending.push(inner);
        }
        if graph.nodes[call.callee].body.has_debug_information {
            adopt_debug_information(module, call.inst, &body);
        }
        adopt_variables(module, entry, body[0], call.in_loop);
        splice(module, call.inst, &body);
        changed = true;
    }
    if let Some(definition) = definition.filter(|&inst| module.block_of(inst) != entry) {
        module.at_end(entry).insert(definition);
    }
    if changed {
        module.sort_blocks(func);
    }
    changed
}

/// Moves the callee's variables to the caller. In a loop, each call must find them fresh.
fn adopt_variables(module: &mut Module, entry: Block, callee_entry: Block, in_loop: bool) {
    let start = module.body_start(callee_entry);
    let mut cursor = module.first(callee_entry);
    while cursor != start
        && let Some(variable) = cursor
    {
        cursor = module.next(variable);
        module.place(variable, entry, module.first(entry));
        if !in_loop {
            continue;
        }
        let Some(ty) = module.pointee(variable) else { continue };
        let given = module.args(variable).next();
        let initial = given.unwrap_or_else(|| module.zero(ty));
        if module.op(initial) != Op::Undef {
            module.set_args(variable, &[]);
            let store = module.create(Op::Store, Id::NONE, &[variable, initial], &[]);
            module.place(store, callee_entry, module.first(callee_entry));
        }
    }
}

/// Puts a body whose only return ends its last block in the place of a call.
fn splice(module: &mut Module, call: Id, body: &[Block]) {
    let last = body[body.len() - 1];
    let exit = module.terminator(last);
    let returns = matches!(module.op(exit), Op::Return | Op::ReturnValue);
    let result = module.operands_if(exit, Op::ReturnValue);
    if body.len() == 1 && returns {
        module.place_run(module.first(last).unwrap_or(exit), Some(exit), module.block_of(call), Some(call));
    } else {
        module.isolate_loop_header(module.block_of(call));
        let head = module.block_of(call);
        let tail = module.split_block(call);
        module.branch(head, body[0]);
        if returns {
            module.branch(last, tail);
        }
    }
    match result {
        Some([value]) => {
            hand_on_non_uniform(module, call, value);
            module.replace(call, value);
        }
        None if module.op(module.ty(call)) == Op::TypeVoid => module.remove(call),
        None => {
            let nothing = module.zero(module.ty(call));
            module.replace(call, nothing);
        }
    }
}

/// Marks the scopes of a body as inlined at a call, and mends what described its parameters.
fn adopt_debug_information(module: &mut Module, call: Id, body: &[Block]) {
    let site = module.site(module.position(call));
    let inlined_at = site.scope.some().map(|scope| {
        let line = module.args(site.debug_line).nth(1);
        let line = line.unwrap_or_else(|| module.uint(0));
        let args: Ids = std::iter::once(line).chain(module.args(scope)).collect();
        module.add_global(Op::DebugInlinedAt, module.ty(scope), &args, &[])
    });
    let mut scopes = FxHashMap::default();
    let mut positions = FxHashMap::default();
    for inst in body.iter().flat_map(|&block| module.insts(block)).collect::<Vec<Id>>() {
        match module.op(inst) {
            Op::DebugFunctionDefinition => module.remove(inst),
            Op::DebugDeclare if module.arg_count(inst) > 1 => {
                let ([_, storage], args) = (module.operands(inst), module.arg_list(inst));
                if module.storage_class(storage).is_none() {
                    module.redefine(inst, Op::DebugValue, module.ty(inst), &args, &[]);
                } else if !matches!(module.op(storage), Op::Variable | Op::FunctionParameter) {
                    module.remove(inst);
                }
            }
            _ => {}
        }
        let own = module.site(module.position(inst));
        let (Some(inlined_at), Some(scope)) = (inlined_at, own.scope.some()) else { continue };
        let position = *positions.entry(module.position(inst)).or_insert_with(|| {
            let scope = *scopes.entry(scope).or_insert_with(|| nest_scope(module, scope, inlined_at));
            module.add_site(Site { scope, ..own })
        });
        module.set_position(inst, position);
    }
}

/// A `DebugScope` like the given one, whose chain of `DebugInlinedAt` ends in `outermost`.
fn nest_scope(module: &mut Module, scope: Id, outermost: Id) -> Id {
    let Some(lexical) = module.args(scope).next() else { return scope };
    let history: Ids =
        std::iter::successors(module.args(scope).nth(1), |&at| module.args(at).nth(2)).take(LONGEST_HISTORY).collect();
    let innermost = history.into_iter().rev().fold(outermost, |outer, at| {
        let args: Ids = module.args(at).take(2).chain([outer]).collect();
        module.add_global(Op::DebugInlinedAt, module.ty(scope), &args, &[])
    });
    module.create(Op::DebugScope, module.ty(scope), &[lexical, innermost], &[])
}
