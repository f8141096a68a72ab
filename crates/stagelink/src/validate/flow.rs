//! Checks that control flow is structured. In sorted blocks each construct is one run, so one sweep is enough.

use super::{Checked, ensure, within_limit};
use crate::ir::{Block, Func, Id, Merge, Module, Op, Table};

const DEEPEST: usize = 1023;
const MOST_CASES: usize = 16_383;

/// A construct that the sweep is inside of, or the function itself.
#[derive(Clone, Copy)]
struct Construct {
    /// Its first block: the header, or the continue target once that is reached.
    start: Block,
    merge: Block,
    /// The merge block of the innermost switch, unless a loop lies further in.
    switch_exit: Block,
    /// The header of the innermost loop, its merge block, and its continue target until that is reached.
    loop_header: Block,
    loop_exit: Block,
    continuing: Block,
}

#[derive(Clone, Copy)]
pub(super) struct Mark {
    /// The `start` of the construct that ordinary edges to it come from.
    entered_from: Option<Block>,
    is_visited: bool,
    /// Whether a header names it.
    is_named: bool,
    is_choice: bool,
    has_back_edge: bool,
}

/// The state of the sweep, kept between functions for its allocations.
pub(super) struct Flow {
    marks: Table<Block, Mark>,
    outer: Vec<Construct>,
}

impl Flow {
    pub fn new(module: &Module) -> Flow {
        let blank =
            Mark { entered_from: None, is_visited: false, is_named: false, is_choice: false, has_back_edge: false };
        Flow { marks: Table::new(module.block_count(), blank), outer: Vec::new() }
    }

    pub fn check(&mut self, module: &Module, func: Func) -> Checked {
        let function = module.function(func).id;
        let has_entry = module.blocks(func).first().is_some_and(|&entry| module.preds(entry).is_empty());
        ensure(has_entry, function, "a function needs a first block that no branch leads to")?;
        const NONE: Block = Block::NONE;
        let mut current = Construct {
            start: NONE,
            merge: NONE,
            switch_exit: NONE,
            loop_header: NONE,
            loop_exit: NONE,
            continuing: NONE,
        };
        self.marks[module.entry_block(func)].entered_from = Some(NONE);
        for &block in module.blocks(func) {
            let last = module.terminator(block);
            ensure(module.op(last).is_terminator(), last.some().unwrap_or(function), "a block has no terminator")?;
            terminator(module, block, last)?;
            self.arrive(block, last, &mut current)?;
            self.open(module, block, last, &mut current)?;
            self.leave(module, block, last, &current)?;
        }
        ensure(self.outer.is_empty(), function, "a merge block is not among the blocks of its function")
    }

    fn arrive(&mut self, block: Block, last: Id, current: &mut Construct) -> Checked {
        let mark = self.marks[block];
        self.marks[block].is_visited = true;
        if !mark.is_named {
            let rule = "a block is entered from outside its construct, or is out of order";
            return ensure(mark.entered_from == Some(current.start), last, rule);
        }
        ensure(mark.entered_from.is_none(), last, "a merge block or continue target is entered from the wrong place")?;
        if block == current.continuing && current.merge == current.loop_exit {
            (current.start, current.continuing) = (block, Block::NONE);
            return Ok(());
        }
        let is_whole = current.merge != current.loop_exit || current.continuing == Block::NONE;
        ensure(block == current.merge && is_whole, last, "constructs overlap")?;
        *current = self.outer.pop().unwrap_or(*current);
        Ok(())
    }

    fn open(&mut self, module: &Module, block: Block, last: Id, current: &mut Construct) -> Checked {
        let Some(merge) = module.merge(block).block() else { return Ok(()) };
        let continuing = module.merge(block).continuing().filter(|&continuing| continuing != block);
        for named in continuing.into_iter().chain([merge]) {
            let is_taken = std::mem::replace(&mut self.marks[named].is_named, true);
            let rule = "a merge block or continue target is named twice, or comes before its header";
            ensure(!is_taken && !self.marks[named].is_visited, last, rule)?;
        }
        self.outer.push(*current);
        (current.start, current.merge) = (block, merge);
        if module.merge(block).continuing().is_some() {
            (current.loop_header, current.loop_exit) = (block, merge);
            (current.continuing, current.switch_exit) = (continuing.unwrap_or(Block::NONE), Block::NONE);
        } else if module.op(last) == Op::Switch {
            current.switch_exit = merge;
        }
        within_limit(self.outer.len(), DEEPEST, last, "control flow nests more than 1,023 deep")
    }

    fn leave(&mut self, module: &Module, block: Block, last: Id, current: &Construct) -> Checked {
        let targets = module.targets(block);
        let mut new_ways = 0;
        for (index, &target) in targets.iter().enumerate() {
            let mark = &mut self.marks[target];
            if index == 1 && target == targets[0] {
                continue;
            }
            if mark.is_visited {
                let is_latch = current.continuing == Block::NONE && current.merge == current.loop_exit;
                let is_first = !std::mem::replace(&mut mark.has_back_edge, true);
                let rule = "only the end of a loop's continue construct may branch backward";
                ensure(target == current.loop_header && is_latch && is_first, last, rule)?;
            } else if ![current.merge, current.switch_exit, current.loop_exit, current.continuing].contains(&target) {
                let is_inside = *mark.entered_from.get_or_insert(current.start) == current.start;
                ensure(
                    is_inside && !mark.is_named,
                    last,
                    "a branch leaves its construct in a way that is not allowed",
                )?;
                new_ways += usize::from(!mark.is_choice);
                mark.is_choice |= targets.len() > 1;
            }
        }
        ensure(new_ways < 2 || module.merge(block) != Merge::None, last, "a selection has no merge block")
    }
}

fn terminator(module: &Module, block: Block, last: Id) -> Checked {
    let (targets, literals) = (module.targets(block).len(), module.literals(last).len());
    let holds = match (module.op(last), module.merge(block)) {
        (Op::Branch, Merge::None | Merge::Loop { .. }) => targets == 1 && module.arg_count(last) + literals == 0,
        (Op::BranchConditional, _) => targets == 2 && matches!(literals, 0 | 2),
        (Op::Switch, Merge::Selection { .. }) => {
            within_limit(targets, MOST_CASES + 1, last, "a switch has more than 16,383 cases")?;
            targets > 0
        }
        (Op::Branch | Op::Switch, _) => false,
        (_, merge) => targets == 0 && merge == Merge::None,
    };
    ensure(holds, last, "a terminator does not fit its targets or its merge instruction")
}
