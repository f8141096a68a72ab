//! The blocks of a function as a tree of WGSL's statements.
//!
//! SPIR-V's constructs are WGSL's, but for two edges: a loop cannot be left from inside a `switch`, and no case falls
//! through. Each takes a variable.

use rustc_hash::{FxHashMap, FxHashSet};
use stagelink::ErrorKind;
use stagelink::ir::{Block, Func, Id, Module, Op};

use super::names::Names;
use crate::error::{Error, Result};

/// Tint stops at 127, and counts a statement and its block as one level each.
const DEEPEST_NESTING: u32 = 60;

pub(super) enum Condition {
    /// That a value is true or false.
    Value(Id, bool),
    Text(String),
}

pub(super) struct Case {
    /// `None` is the default.
    pub selectors: Vec<Option<u32>>,
    pub body: Vec<Node>,
}

pub(super) enum Node {
    /// All of a block but its terminator.
    Code(Block),
    /// Gives the phis of the second block what they get from the first.
    Edge(Block, Block),
    If(Condition, Vec<Node>, Vec<Node>),
    /// Without a selector it is there only to be left with `break`.
    Switch(Option<Id>, Vec<Case>),
    Loop {
        header: Block,
        body: Vec<Node>,
        continuing: Vec<Node>,
    },
    BreakIf(Condition),
    Break,
    Continue,
    /// A terminator that leaves the function.
    Exit(Id),
    Line(String),
}

#[derive(Clone, Copy)]
struct Loop {
    header: Block,
    merge: Block,
    continuing: Block,
    is_in_continuing: bool,
}

/// Where control can go from a place in the tree.
#[derive(Clone, Copy, Default)]
struct Context<'a> {
    /// Where it goes when the statements run out.
    next: Option<Block>,
    enclosing_loop: Option<Loop>,
    /// The merge block of a switch within that loop.
    switch: Option<Block>,
    /// The cases that can be fallen into, and the variable that says which is due.
    cases: Option<(&'a [Block], &'a str)>,
    depth: u32,
}

impl Context<'_> {
    fn inside(self, next: Block) -> Context<'static> {
        Context {
            next: Some(next),
            enclosing_loop: self.enclosing_loop,
            switch: self.switch,
            cases: None,
            depth: self.depth + 1,
        }
    }
}

struct Builder<'a> {
    module: &'a Module,
    names: &'a mut Names,
    positions: FxHashMap<Block, usize>,
    visited: FxHashSet<Block>,
    /// For the merge block of a switch, the variable that says that the loop around it is to be left.
    leaving: FxHashMap<Block, String>,
}

pub(super) fn tree(module: &Module, func: Func, names: &mut Names) -> Result<Vec<Node>> {
    let positions = module.blocks(func).iter().copied().zip(0..).collect();
    let mut builder =
        Builder { module, names, positions, visited: FxHashSet::default(), leaving: FxHashMap::default() };
    let mut nodes = Vec::new();
    builder.run(Some(module.blocks(func)[0]), Context::default(), &mut nodes)?;
    Ok(nodes)
}

fn unstructured() -> Error {
    Error::inexpressible("this control flow, which is not structured")
}

impl Builder<'_> {
    /// Adds the statements from a block on, until control leaves the context.
    fn run(&mut self, mut next: Option<Block>, context: Context<'_>, nodes: &mut Vec<Node>) -> Result<()> {
        if context.depth > DEEPEST_NESTING {
            let message = format!("control flow is nested more than {DEEPEST_NESTING} deep, which WGSL does not allow");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        while let Some(block) = next {
            if !self.visited.insert(block) {
                return Err(unstructured());
            }
            let merge = self.module.merge_block(block);
            if let (Some(merge), Some(continuing)) = (merge, self.module.continue_target(block)) {
                nodes.push(self.repeat(Loop { header: block, merge, continuing, is_in_continuing: false }, context)?);
            } else {
                nodes.push(Node::Code(block));
                match merge {
                    Some(merge) => self.select(block, merge, context, nodes)?,
                    None => next = self.branch(block, context, nodes)?,
                }
            }
            if let Some(merge) = merge {
                next = if self.module.preds(merge).is_empty() { None } else { self.jump(merge, context, nodes) };
            }
        }
        Ok(())
    }

    fn repeat(&mut self, it: Loop, context: Context<'_>) -> Result<Node> {
        let (mut body, mut continuing) = (Vec::new(), Vec::new());
        let inner = Context { enclosing_loop: Some(it), switch: None, ..context.inside(it.continuing) };
        let first = self.branch(it.header, inner, &mut body)?;
        self.run(first, inner, &mut body)?;
        if it.continuing != it.header && !self.module.preds(it.continuing).is_empty() {
            let enclosing_loop = Some(Loop { is_in_continuing: true, ..it });
            self.run(Some(it.continuing), Context { enclosing_loop, ..inner.inside(it.header) }, &mut continuing)?;
        }
        Ok(Node::Loop { header: it.header, body, continuing })
    }

    /// Adds what it takes to get to a block. Returns the block if it is simply the next one.
    fn jump(&mut self, target: Block, context: Context<'_>, nodes: &mut Vec<Node>) -> Option<Block> {
        if let Some((cases, due)) = context.cases
            && let Some(number) = cases.iter().position(|&case| case == target)
        {
            nodes.push(Node::Line(format!("{due} = {number};")));
            return None;
        }
        match (context.enclosing_loop, context.switch) {
            _ if context.next == Some(target) => {}
            (_, Some(merge)) if merge == target => nodes.push(Node::Break),
            (Some(it), _) if it.continuing == target => nodes.push(Node::Continue),
            (Some(it), None) if it.merge == target => nodes.push(Node::Break),
            (Some(it), Some(switch)) if it.merge == target => {
                let leaving = self.leaving.entry(switch).or_insert_with(|| self.names.numbered("leaving"));
                nodes.extend([Node::Line(format!("{leaving} = true;")), Node::Break]);
            }
            _ => return Some(target),
        }
        None
    }

    fn follow(&mut self, from: Block, to: Block, context: Context<'_>, nodes: &mut Vec<Node>) -> Option<Block> {
        if self.module.phis(to).next().is_some() {
            nodes.push(Node::Edge(from, to));
        }
        self.jump(to, context, nodes)
    }

    fn arm(&mut self, from: Block, to: Block, context: Context<'_>) -> Result<Vec<Node>> {
        let mut nodes = Vec::new();
        let first = self.follow(from, to, context, &mut nodes);
        self.run(first, context, &mut nodes)?;
        Ok(nodes)
    }

    /// The terminator of a block that heads no selection. Returns the block to go on with.
    fn branch(&mut self, block: Block, context: Context<'_>, nodes: &mut Vec<Node>) -> Result<Option<Block>> {
        let terminator = self.module.terminator(block);
        let (yes, no) = match *self.module.targets(block) {
            [] => {
                nodes.push(Node::Exit(terminator));
                return Ok(None);
            }
            [first, ref rest @ ..] if rest.iter().all(|&other| other == first) => {
                return Ok(self.follow(block, first, context, nodes));
            }
            [yes, no] if self.module.op(terminator) == Op::BranchConditional => (yes, no),
            _ => return Err(unstructured()),
        };
        let condition = self.module.arg(terminator, 0);
        if let Some(it) = context.enclosing_loop
            && it.is_in_continuing
            && (yes == it.merge || no == it.merge)
        {
            // The phis on the way that is not taken get values that nothing reads.
            nodes.extend([
                Node::Edge(block, yes),
                Node::Edge(block, no),
                Node::BreakIf(Condition::Value(condition, yes == it.merge)),
            ]);
            return Ok(None);
        }
        let (mut then, mut otherwise) = (Vec::new(), Vec::new());
        let after_yes = self.follow(block, yes, context, &mut then);
        let after_no = self.follow(block, no, context, &mut otherwise);
        let leaves = |arm: &[Node]| matches!(arm.last(), Some(Node::Break | Node::Continue));
        if leaves(&then) || leaves(&otherwise) {
            let (holds, exit, rest, next) =
                if leaves(&then) { (true, then, otherwise, after_no) } else { (false, otherwise, then, after_yes) };
            nodes.push(Node::If(Condition::Value(condition, holds), exit, Vec::new()));
            nodes.extend(rest);
            return Ok(next);
        }
        let deeper = Context { depth: context.depth + 1, ..context };
        self.run(after_yes, deeper, &mut then)?;
        self.run(after_no, deeper, &mut otherwise)?;
        nodes.push(Node::If(Condition::Value(condition, true), then, otherwise));
        Ok(None)
    }

    /// The `if` or `switch` that a block heads.
    fn select(&mut self, header: Block, merge: Block, context: Context<'_>, nodes: &mut Vec<Node>) -> Result<()> {
        let (terminator, inner) = (self.module.terminator(header), context.inside(merge));
        match (self.module.op(terminator), self.module.targets(header)) {
            (Op::Switch, _) => {
                let switch = self.switch(header, merge, Context { switch: Some(merge), ..inner })?;
                let (Some(leaving), Some(it)) = (self.leaving.remove(&merge), context.enclosing_loop) else {
                    nodes.push(switch);
                    return Ok(());
                };
                let mut exit = Vec::new();
                self.jump(it.merge, context, &mut exit);
                nodes.extend([
                    Node::Line(format!("var {leaving} = false;")),
                    switch,
                    Node::If(Condition::Text(leaving), exit, Vec::new()),
                ]);
            }
            (_, &[yes, no]) if yes != no => {
                let (then, otherwise) = (self.arm(header, yes, inner)?, self.arm(header, no, inner)?);
                nodes.push(Node::If(Condition::Value(self.module.arg(terminator, 0), true), then, otherwise));
            }
            (_, targets) => nodes.extend(self.arm(header, targets[0], inner)?),
        }
        Ok(())
    }

    fn switch(&mut self, header: Block, merge: Block, context: Context<'_>) -> Result<Node> {
        let (module, terminator) = (self.module, self.module.terminator(header));
        let (mut targets, mut cases) = (Vec::new(), Vec::<Case>::new());
        let (mut numbers, selectors) = (FxHashMap::default(), module.literals(terminator).iter().copied().map(Some));
        for (&target, selector) in module.targets(header).iter().zip([None].into_iter().chain(selectors)) {
            let number = *numbers.entry(target).or_insert_with(|| {
                targets.push(target);
                cases.push(Case { selectors: Vec::new(), body: Vec::new() });
                cases.len() - 1
            });
            cases[number].selectors.push(selector);
        }
        let is_inside = |block: &Block| {
            self.positions[block] < self.positions[&merge] && self.positions[block] > self.positions[&header]
        };
        let mut own: Vec<_> = targets.iter().copied().filter(is_inside).collect();
        own.sort_by_key(|block| self.positions[block]);
        let is_fallen_into = |case: &Block| {
            module.preds(*case).iter().any(|pred| is_inside(pred) && self.positions[pred] < self.positions[case])
        };
        let selector = Some(module.arg(terminator, 0));
        if !own.iter().any(is_fallen_into) {
            for (case, target) in cases.iter_mut().zip(targets) {
                case.body = self.arm(header, target, context)?;
            }
            return Ok(Node::Switch(selector, cases));
        }
        // The switch only says which case is due. Each case is an `if`, and says so for the one that it falls into.
        let due = self.names.numbered("case");
        let context = Context { cases: Some((&own, &due)), depth: context.depth + 1, ..context };
        let mut body = vec![Node::Line(format!("var {due} = -1;"))];
        let mut exits = Vec::new();
        for (case, target) in cases.iter_mut().zip(targets) {
            if own.contains(&target) {
                self.follow(header, target, context, &mut case.body);
            } else {
                let number = own.len() + exits.len();
                case.body.push(Node::Line(format!("{due} = {number};")));
                exits.push(Node::If(
                    Condition::Text(format!("{due} == {number}")),
                    self.arm(header, target, context)?,
                    Vec::new(),
                ));
            }
        }
        body.push(Node::Switch(selector, cases));
        body.extend(exits);
        for (number, &case) in own.iter().enumerate() {
            let mut statements = Vec::new();
            self.run(Some(case), context, &mut statements)?;
            body.push(Node::If(Condition::Text(format!("{due} == {number}")), statements, Vec::new()));
        }
        Ok(Node::Switch(None, vec![Case { selectors: vec![None], body }]))
    }
}
