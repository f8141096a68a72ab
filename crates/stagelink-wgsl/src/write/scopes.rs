//! How each value is to be named. SPIR-V lets a value be used wherever it dominates, and WGSL only within its braces.

use rustc_hash::{FxHashMap, FxHashSet};
use stagelink::ir::{Block, Id, Module, Op};

use super::flow::{Condition, Node};
use super::operations::is_simple;
use super::usage::is_debug_information;

/// Whether an instruction gives a pointer, an image or a sampler, which are spelled out at each use.
pub(super) fn is_path(module: &Module, inst: Id) -> bool {
    let op = module.op(inst);
    let is_resource = matches!(module.op(module.ty(inst)), Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage);
    let leads_on = matches!(op, Op::Load | Op::Image | Op::SampledImage | Op::CopyObject);
    leads_on && is_resource
        || module.as_chain(inst).is_some()
        || op == Op::ImageTexelPointer
        || op == Op::CopyObject && module.storage_class(inst).is_some()
}

/// The operand of each phi of `to` for the edge from `from`.
pub(super) fn edge_values(module: &Module, from: Block, to: Block) -> impl Iterator<Item = (Id, Id)> {
    let index = module.preds(to).iter().position(|&pred| pred == from).expect("there is such an edge");
    module.phis(to).map(move |phi| (phi, module.arg(phi, index)))
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Uses {
    None,
    /// One, in the same block, that could compute the value itself.
    OneNear,
    Other,
}

#[derive(Default)]
pub(super) struct Scopes {
    /// Whether each pair of braces so far is still open.
    is_open: Vec<bool>,
    current: usize,
    defined_in: FxHashMap<Id, usize>,
    /// The values that are used outside their braces, and so need a variable of the function.
    pub escaping: FxHashSet<Id>,
    uses: FxHashMap<Id, Uses>,
}

impl Scopes {
    pub fn new(module: &Module, nodes: &[Node]) -> Scopes {
        let mut scopes = Scopes::default();
        scopes.braces(|scopes| scopes.visit(module, nodes));
        scopes
    }

    pub fn uses(&self, value: Id) -> Uses {
        self.uses.get(&value).copied().unwrap_or(Uses::None)
    }

    fn braces(&mut self, inside: impl FnOnce(&mut Scopes)) {
        let outer = std::mem::replace(&mut self.current, self.is_open.len());
        self.is_open.push(true);
        inside(self);
        self.is_open[self.current] = false;
        self.current = outer;
    }

    fn visit(&mut self, module: &Module, nodes: &[Node]) {
        for node in nodes {
            match node {
                Node::Code(block) => self.code(module, *block),
                &Node::Edge(from, to) => {
                    edge_values(module, from, to).for_each(|(_, value)| self.note_use(module, value, Some(from)))
                }
                Node::If(condition, then, otherwise) => {
                    self.condition(module, condition);
                    self.braces(|scopes| scopes.visit(module, then));
                    self.braces(|scopes| scopes.visit(module, otherwise));
                }
                Node::Switch(selector, cases) => {
                    selector.iter().for_each(|&selector| self.note_use(module, selector, None));
                    cases.iter().for_each(|case| self.braces(|scopes| scopes.visit(module, &case.body)));
                }
                // `continuing` must not see what a `continue` may have skipped, so the body counts as braces of its own.
                Node::Loop { header, body, continuing } => self.braces(|scopes| {
                    scopes.code(module, *header);
                    scopes.braces(|scopes| scopes.visit(module, body));
                    scopes.braces(|scopes| scopes.visit(module, continuing));
                }),
                Node::BreakIf(condition) => self.condition(module, condition),
                &Node::Exit(inst) => {
                    module.args(inst).for_each(|arg| self.note_use(module, arg, Some(module.block_of(inst))))
                }
                Node::Break | Node::Continue | Node::Line(_) => {}
            }
        }
    }

    fn condition(&mut self, module: &Module, condition: &Condition) {
        if let Condition::Value(value, _) = *condition {
            let block = module.block_of(value);
            let is_near =
                self.defined_in.contains_key(&value) && module.args(module.terminator(block)).next() == Some(value);
            self.note_use(module, value, is_near.then_some(block));
        }
    }

    fn code(&mut self, module: &Module, block: Block) {
        let is_loop = module.continue_target(block).is_some();
        for inst in module.insts(block) {
            let op = module.op(inst);
            if inst == module.terminator(block) || is_path(module, inst) || is_debug_information(module, inst) {
                continue;
            }
            if op != Op::Phi {
                let names_each_once =
                    is_simple(op) || matches!(op, Op::Store | Op::FunctionCall | Op::ImageSampleImplicitLod);
                module.args(inst).for_each(|arg| self.note_use(module, arg, names_each_once.then_some(block)));
            }
            // Any other phi is a variable of the function.
            if op != Op::Phi || is_loop {
                self.defined_in.insert(inst, self.current);
            }
        }
    }

    /// `near` is the block of the user, if that could compute the value itself.
    fn note_use(&mut self, module: &Module, value: Id, near: Option<Block>) {
        let mut pending = vec![(value, near)];
        while let Some((value, near)) = pending.pop() {
            if is_path(module, value) {
                pending.extend(module.args(value).map(|arg| (arg, None)));
            } else if let Some(&scope) = self.defined_in.get(&value) {
                if !self.is_open[scope] {
                    self.escaping.insert(value);
                }
                let first = if near == Some(module.block_of(value)) { Uses::OneNear } else { Uses::Other };
                self.uses.entry(value).and_modify(|uses| *uses = Uses::Other).or_insert(first);
            }
        }
    }
}
