//! Finds the functions that the entry points reach, and decides which of them are inlined.

use super::single_exit::make_single_exit;
use crate::analysis::{Flow, Nesting};
use crate::ir::{Block, Decoration, Effect, Flags, Func, Id, Module, Op, StorageClass, Table};
use crate::semantics::form;

/// Inlining may add this many instructions, and `GROWTH_FACTOR` for each that the reached functions have.
const FREE_GROWTH: u64 = 50_000;
const GROWTH_FACTOR: u64 = 8;
/// Inlining takes the module no further than half of SPIR-V's id bound.
const MOST_IDS: u64 = 1 << 21;
/// Later passes may nest a few constructs more.
const DEEPEST_NESTING: u32 = form::DEEPEST_NESTING - 23;
const DONT_INLINE: u32 = 2;

#[derive(Clone, Copy)]
pub(super) struct Call {
    pub inst: Id,
    pub callee: Func,
    pub in_loop: bool,
    in_continue: bool,
    depth: u32,
}

#[derive(Clone, Default)]
pub(super) struct Node {
    pub is_reached: bool,
    /// A function is inlined at all of its calls or at none.
    pub is_inlined: bool,
    /// How often its body appears in the result.
    pub copies: u64,
    pub calls: Vec<Call>,
    pub has_debug_information: bool,
    /// An entry point, or named by something other than a call.
    is_root: bool,
    /// It has no single exit, or inlining would lose a qualifier of a parameter.
    must_stay: bool,
    callers: u32,
    size: u64,
    own_depth: u32,
    /// It has a block that neither returns nor leads on, which no continue construct may hold.
    has_dead_end: bool,
    reaches_interface: bool,
    in_continue: bool,
    depth: u32,
}

pub(super) struct CallGraph {
    pub nodes: Table<Func, Node>,
    pub reached: Vec<Func>,
    /// Whether a function was given a single exit.
    pub changed: bool,
}

impl CallGraph {
    pub fn new(module: &mut Module) -> CallGraph {
        let mut graph = CallGraph { nodes: Table::new(0, Node::default()), reached: vec![], changed: false };
        module.entries.iter().for_each(|entry| graph.reach(entry.func).is_root = true);
        let mut next = 0;
        while let Some(&func) = graph.reached.get(next) {
            if !graph.nodes[func].is_root {
                match make_single_exit(module, func) {
                    Some(changed) => graph.changed |= changed,
                    None => graph.nodes[func].must_stay = true,
                }
            }
            graph.scan(module, func);
            next += 1;
        }
        graph.decide(module);
        graph
    }

    fn reach(&mut self, func: Func) -> &mut Node {
        if !std::mem::replace(&mut self.nodes[func].is_reached, true) {
            self.reached.push(func);
        }
        &mut self.nodes[func]
    }

    fn scan(&mut self, module: &Module, func: Func) {
        let flow = Flow::new(func);
        let mut size: u64 = 0;
        for &block in module.blocks(func) {
            let nesting = match module.blocks(func).len() {
                1 => Nesting::OUTERMOST,
                _ => *flow.structure(module).around(block),
            };
            for inst in module.insts(block) {
                size += 1;
                if let Some([function]) = module.operands_if(inst, Op::FunctionCall)
                    && module.op(function) == Op::Function
                {
                    let callee = module.func_of(function);
                    self.reach(callee).callers += 1;
                    self.nodes[callee].must_stay |= adds_qualifier(module, inst, callee);
                    let (in_loop, in_continue) = (nesting.looped != Block::NONE, nesting.continued != Block::NONE);
                    self.nodes[func].calls.push(Call { inst, callee, in_loop, in_continue, depth: nesting.depth });
                } else if module.op(inst).effect() == Effect::Debug {
                    self.nodes[func].has_debug_information = true;
                } else if module.op(inst).effect() == Effect::Immovable && module.op(inst) != Op::Store {
                    for function in module.args(inst).filter(|&arg| module.op(arg) == Op::Function) {
                        self.reach(module.func_of(function)).is_root = true;
                    }
                }
            }
            let node = &mut self.nodes[func];
            let returns = matches!(module.op(module.terminator(block)), Op::Return | Op::ReturnValue);
            node.has_dead_end |= module.targets(block).is_empty() && !returns;
            node.has_debug_information |= module.site(module.position(module.terminator(block))).scope != Id::NONE;
            node.own_depth = node.own_depth.max(nesting.depth);
        }
        self.nodes[func].size = size;
    }

    /// Callers before their callees. Functions in or behind a cycle of calls are left out, and so stay.
    fn callers_first(&mut self) -> Vec<Func> {
        let mut order: Vec<Func> = self.reached.iter().copied().filter(|&func| self.nodes[func].callers == 0).collect();
        let mut next = 0;
        while let Some(&func) = order.get(next) {
            for index in 0..self.nodes[func].calls.len() {
                let callee = self.nodes[func].calls[index].callee;
                self.nodes[callee].callers -= 1;
                if self.nodes[callee].callers == 0 {
                    order.push(callee);
                }
            }
            next += 1;
        }
        order
    }

    fn decide(&mut self, module: &Module) {
        let order = self.callers_first();
        let has_dont_inline = |func: Func| module.literal(module.function(func).id, 0) & DONT_INLINE != 0;
        if order.iter().any(|&func| has_dont_inline(func)) {
            let is_io = |id: Id| matches!(module.storage_class(id), Some(StorageClass::Input | StorageClass::Output));
            for &func in order.iter().rev() {
                self.nodes[func].reaches_interface =
                    self.nodes[func].calls.iter().any(|call| self.nodes[call.callee].reaches_interface)
                        || module.func_insts(func).any(|inst| module.op(inst).is_io() || module.args(inst).any(is_io));
            }
        }
        let mut budget = FREE_GROWTH + GROWTH_FACTOR * order.iter().map(|&func| self.nodes[func].size).sum::<u64>();
        budget = budget.min(MOST_IDS.saturating_sub(module.id_count() as u64));
        for func in order {
            let node = &mut self.nodes[func];
            let growth = node.copies.saturating_sub(1).saturating_mul(node.size);
            let is_barred = node.is_root
                || node.must_stay
                || node.in_continue && node.has_dead_end
                || has_dont_inline(func) && !node.reaches_interface;
            node.is_inlined = !is_barred && growth <= budget && node.depth + node.own_depth <= DEEPEST_NESTING;
            if node.is_inlined {
                budget -= growth;
            } else {
                (node.copies, node.in_continue, node.depth) = (1, false, 0);
            }
            let (copies, in_continue, depth) = (node.copies, node.in_continue, node.depth);
            for index in 0..self.nodes[func].calls.len() {
                let call = self.nodes[func].calls[index];
                let callee = &mut self.nodes[call.callee];
                callee.copies += copies;
                callee.in_continue |= in_continue || call.in_continue;
                callee.depth = callee.depth.max(depth + call.depth);
            }
        }
    }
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
