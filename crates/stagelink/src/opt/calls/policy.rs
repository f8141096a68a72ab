//! Decides which functions are inlined.
//!
//! The linker inlines to follow values from one stage to the next, and drivers compile the result faster. But copies
//! of copies swell a module. So functions stay as far as that is needed, first those that hide least.

use super::call_graph::{Body, CallGraph};
use super::single_exit::make_single_exit;
use crate::ir::{Decoration, Flags, Func, Id, Module, Op, StorageClass, Table};
use crate::semantics::form;

/// Inlining may add this many instructions, and `GROWTH_FACTOR` for each that the reached functions have.
const FREE_GROWTH: u64 = 50_000;
const GROWTH_FACTOR: u64 = 8;
/// Inlining takes the module no further than half of SPIR-V's id bound.
const MOST_IDS: u64 = 1 << 21;
/// Later passes may nest a few constructs more.
const DEEPEST_NESTING: u32 = form::DEEPEST_NESTING - 23;
const DONT_INLINE: u32 = 2;

/// A module swells if its work comes to more than this many instructions besides as many as it had.
const SLACK: u64 = 48;
/// A function that uses private variables stays only if the module would swell this many times over.
const PRIVATE_FACTOR: u64 = 3;
/// About what a call costs, with its arguments.
const CALL_WORK: u64 = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Inlining {
    /// Every function that may be inlined is.
    All,
    /// Functions that touch no input or output stay, where their copies would swell the module.
    WithoutSwelling,
}

/// The most that a function or its callees touch of what the linker follows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    Nothing,
    /// They would stay in memory, and translators copy the whole interface through them.
    Privates,
    Interface,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Fate {
    /// A function is inlined at all of its calls or at none.
    pub is_inlined: bool,
    /// It stays only because its copies would swell the module.
    pub is_spared: bool,
    /// How often its body appears in the result.
    pub copies: u64,
    /// A call of it ends up in a continue construct.
    in_continue: bool,
    /// The most constructs that end up around a call of it.
    depth: u32,
    /// Inlining would lose a qualifier of a parameter.
    is_qualified: bool,
}

/// Gives each function that is to be inlined a single exit, and returns whether that changed any.
pub(super) fn decide(module: &mut Module, graph: &mut CallGraph, inlining: Inlining) -> (Table<Func, Fate>, bool) {
    let size: u64 = graph.order.iter().map(|&func| graph.nodes[func].body.size).sum();
    let mut fates = Table::new(0, Fate::default());
    let has_dont_inline = |func: Func| module.literal(module.function(func).id, 0) & DONT_INLINE != 0;
    let mut is_asked_to_stay = Table::new(0, false);
    let swells = inlining == Inlining::WithoutSwelling && spare(graph, &mut fates, |_, _| false) > size + SLACK;
    if swells || graph.order.iter().any(|&func| has_dont_inline(func)) {
        let reach = reaches(module, graph);
        graph
            .order
            .iter()
            .for_each(|&func| is_asked_to_stay[func] = has_dont_inline(func) && reach[func] < Reach::Interface);
        let limit = size + SLACK;
        if swells && fit(graph, &mut fates, limit, |func| reach[func] == Reach::Nothing) > PRIVATE_FACTOR * limit {
            fit(graph, &mut fates, PRIVATE_FACTOR * limit, |func| reach[func] < Reach::Interface);
        }
    }

    let mut budget = (FREE_GROWTH + GROWTH_FACTOR * size).min(MOST_IDS.saturating_sub(module.id_count() as u64));
    let mut changed = false;
    for &func in &graph.order {
        let (node, fate) = (&mut graph.nodes[func], &mut fates[func]);
        let is_wanted = !(node.is_root || fate.is_spared || fate.is_qualified || is_asked_to_stay[func]);
        let is_rewritten = if is_wanted { make_single_exit(module, func) } else { None };
        if is_rewritten == Some(true) {
            (node.body, changed) = (Body::new(module, func), true);
        }
        let growth = fate.copies.saturating_sub(1).saturating_mul(node.body.size);
        fate.is_inlined = is_rewritten.is_some()
            && !(fate.in_continue && node.body.has_dead_end)
            && growth <= budget
            && fate.depth + node.body.depth <= DEEPEST_NESTING;
        if fate.is_inlined {
            budget -= growth;
        } else {
            (fate.copies, fate.in_continue, fate.depth) = (1, false, 0);
        }
        let caller = *fate;
        for call in &node.body.calls {
            let callee = &mut fates[call.callee];
            callee.copies += caller.copies;
            callee.in_continue |= caller.in_continue || call.in_continue;
            callee.depth = callee.depth.max(caller.depth + call.depth);
            callee.is_qualified |= adds_qualifier(module, call.inst, call.callee);
        }
    }
    (fates, changed)
}

/// Spares ever smaller functions, of those that may be, until the work is within a limit. Returns the work.
fn fit(graph: &CallGraph, fates: &mut Table<Func, Fate>, limit: u64, may_spare: impl Fn(Func) -> bool) -> u64 {
    let mut most_growth = limit;
    loop {
        let work = spare(graph, fates, |func, growth| growth > most_growth && may_spare(func));
        if work <= limit || most_growth <= CALL_WORK {
            return work;
        }
        most_growth = most_growth * 2 / 3;
    }
}

/// Spares functions, callees first, by what copies of them would add. Returns the work in the module after inlining.
fn spare(graph: &CallGraph, fates: &mut Table<Func, Fate>, is_spared: impl Fn(Func, u64) -> bool) -> u64 {
    // What a call of each function becomes.
    let mut per_call = Table::new(0, CALL_WORK);
    let mut total = 0u64;
    for &func in graph.order.iter().rev() {
        let node = &graph.nodes[func];
        let work = node.body.calls.iter().fold(node.body.work, |sum, call| sum.saturating_add(per_call[call.callee]));
        let growth = node.callers.saturating_mul(work.saturating_sub(CALL_WORK)).saturating_sub(work);
        fates[func].is_spared = !node.is_root && is_spared(func, growth);
        if node.is_root || fates[func].is_spared {
            total = total.saturating_add(work);
        } else {
            per_call[func] = work;
        }
    }
    total
}

fn reaches(module: &Module, graph: &CallGraph) -> Table<Func, Reach> {
    let of_operand = |id: Id| match module.storage_class(id) {
        Some(StorageClass::Input | StorageClass::Output) => Reach::Interface,
        Some(StorageClass::Private) => Reach::Privates,
        _ => Reach::Nothing,
    };
    let of_inst = |inst: Id| match module.op(inst).is_io() || emits_vertices(module.op(inst)) {
        true => Some(Reach::Interface),
        false => module.args(inst).map(of_operand).max(),
    };
    // A function in a cycle of calls is not looked into.
    let mut reach = Table::new(0, Reach::Interface);
    for &func in graph.order.iter().rev() {
        let of_callees = graph.calls(func).iter().map(|call| reach[call.callee]);
        let of_parameters = module.parameters(func).iter().map(|&parameter| of_operand(parameter));
        let all = module.func_insts(func).filter_map(of_inst).chain(of_callees).chain(of_parameters);
        reach[func] = all.max().unwrap_or(Reach::Nothing);
    }
    reach
}

fn emits_vertices(op: Op) -> bool {
    matches!(op, Op::EmitVertex | Op::EmitStreamVertex)
}

/// Whether a parameter makes memory coherent or volatile that the argument of this call does not.
fn adds_qualifier(module: &Module, call: Id, callee: Func) -> bool {
    let adds = |(&param, arg): (&Id, Id)| {
        let is_new =
            |kind: Decoration| module.has_decoration(param, kind) && !module.has_decoration(module.root(arg), kind);
        module.flags(param).has(Flags::DECORATED)
            && module.storage_class(param).is_some_and(|class| class != StorageClass::Function)
            && (is_new(Decoration::Coherent) || is_new(Decoration::Volatile))
    };
    module.function(callee).params.iter().zip(module.args(call).skip(1)).any(adds)
}
