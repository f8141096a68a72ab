//! Finds the functions that the entry points reach, and who calls whom.

use crate::analysis::{Flow, Nesting};
use crate::ir::{Block, Effect, Func, Id, Module, Op, Table};

#[derive(Clone, Copy)]
pub(super) struct Call {
    pub inst: Id,
    pub callee: Func,
    pub in_loop: bool,
    pub in_continue: bool,
    /// How many constructs lie around it.
    pub depth: u32,
}

/// What one function holds, without its callees.
#[derive(Clone, Default)]
pub(super) struct Body {
    pub calls: Vec<Call>,
    /// The functions that it names without calling them.
    pub named: Vec<Func>,
    pub size: u64,
    /// How many of its instructions compute something, and so outlast the promotion of its variables.
    pub work: u64,
    pub depth: u32,
    /// It has a block that neither returns nor leads on, which no continue construct may hold.
    pub has_dead_end: bool,
    pub has_debug_information: bool,
}

#[derive(Clone, Default)]
pub(super) struct Node {
    pub is_reached: bool,
    /// An entry point, or named by something other than a call.
    pub is_root: bool,
    /// How many calls name it.
    pub callers: u64,
    pub body: Body,
}

pub(super) struct CallGraph {
    pub nodes: Table<Func, Node>,
    /// Callers before their callees. Functions in or behind a cycle of calls are left out.
    pub order: Vec<Func>,
}

impl CallGraph {
    pub fn new(module: &Module) -> CallGraph {
        let mut nodes = Table::new(0, Node::default());
        let mut pending: Vec<Func> = module.entries.iter().map(|entry| entry.func).collect();
        pending.iter().for_each(|&func| nodes[func].is_root = true);
        let mut reached = Vec::new();
        let mut next = 0;
        while let Some(&func) = pending.get(next) {
            next += 1;
            if std::mem::replace(&mut nodes[func].is_reached, true) {
                continue;
            }
            let body = Body::new(module, func);
            body.calls.iter().for_each(|call| nodes[call.callee].callers += 1);
            body.named.iter().for_each(|&named| nodes[named].is_root = true);
            pending.extend(body.calls.iter().map(|call| call.callee).chain(body.named.iter().copied()));
            nodes[func].body = body;
            reached.push(func);
        }
        CallGraph { order: callers_first(&nodes, reached), nodes }
    }

    pub fn calls(&self, func: Func) -> &[Call] {
        &self.nodes[func].body.calls
    }
}

fn callers_first(nodes: &Table<Func, Node>, mut order: Vec<Func>) -> Vec<Func> {
    order.retain(|&func| nodes[func].callers == 0);
    let (mut seen, mut next) = (Table::new(0, 0), 0);
    while let Some(&func) = order.get(next) {
        for call in &nodes[func].body.calls {
            seen[call.callee] += 1;
            if seen[call.callee] == nodes[call.callee].callers {
                order.push(call.callee);
            }
        }
        next += 1;
    }
    order
}

impl Body {
    pub fn new(module: &Module, func: Func) -> Body {
        let (flow, mut body) = (Flow::new(func), Body::default());
        for &block in module.blocks(func) {
            let nesting = match module.blocks(func).len() {
                1 => Nesting::OUTERMOST,
                _ => *flow.structure(module).around(block),
            };
            for inst in module.insts(block) {
                body.size += 1;
                let op = module.op(inst);
                if matches!(op, Op::Load | Op::Store | Op::Variable | Op::AccessChain | Op::Return | Op::ReturnValue) {
                    continue;
                }
                match op.effect() {
                    Effect::Immovable => body.add_effect(module, inst, nesting),
                    Effect::Debug => body.has_debug_information = true,
                    _ => body.work += 1,
                }
            }
            let terminator = module.terminator(block);
            let returns = matches!(module.op(terminator), Op::Return | Op::ReturnValue);
            body.has_dead_end |= module.targets(block).is_empty() && !returns;
            body.has_debug_information |= module.site(module.position(terminator)).scope != Id::NONE;
            body.depth = body.depth.max(nesting.depth);
        }
        body
    }

    fn add_effect(&mut self, module: &Module, inst: Id, nesting: Nesting) {
        let functions = module.args(inst).filter(|&arg| module.op(arg) == Op::Function);
        let mut functions = functions.map(|function| module.func_of(function));
        if module.op(inst) == Op::FunctionCall
            && let Some(callee) = functions.next()
        {
            let (in_loop, in_continue) = (nesting.looped != Block::NONE, nesting.continued != Block::NONE);
            self.calls.push(Call { inst, callee, in_loop, in_continue, depth: nesting.depth });
        } else {
            self.work += 1;
            self.named.extend(functions);
        }
    }
}
