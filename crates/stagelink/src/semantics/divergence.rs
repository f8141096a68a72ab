//! Which values may differ between the active invocations of a subgroup.
//!
//! A value diverges if it has a divergent source or operand. Control flow adds two ways, both through a construct that
//! is *split*: invocations that entered it together may reach its merge block by different paths or at different times.
//!
//! - The phis where those paths join diverge.
//! - What a split loop computes diverges where it is used behind the loop, since it comes from different rounds.
//!
//! A divergent branch splits the construct that it heads, and each that it breaks out of. The jumps out of a split
//! construct count as divergent branches too.

use super::subgroups::{Source, source};
use crate::analysis::Structure;
use crate::ir::{Block, Func, Id, Merge, Module, Op, Table};

/// The answers for one function, in SSA form with sorted blocks.
pub(crate) struct Divergence {
    structure: Structure,
    values: Table<Id, bool>,
    /// By header.
    split: Table<Block, bool>,
    blocks: Table<Block, bool>,
}

impl Divergence {
    pub fn new(module: &Module, func: Func) -> Divergence {
        let structure = Structure::new(module, func);
        let mut solver = Solver::new(module, func, &structure);
        solver.run();
        let blocks = solver.divergent_blocks();
        let Solver { values, split, .. } = solver;
        Divergence { structure, values, split, blocks }
    }

    /// Whether a value may differ where it is computed.
    pub fn is_divergent(&self, value: Id) -> bool {
        self.values[value]
    }

    /// Whether a value may differ where a block uses it.
    pub fn is_divergent_in(&self, module: &Module, value: Id, block: Block) -> bool {
        self.values[value] || loops_left(module, &self.structure, value, block).any(|header| self.split[header])
    }

    /// Whether only some of the invocations that entered the function may run a block together.
    pub fn is_divergent_block(&self, block: Block) -> bool {
        self.blocks[block]
    }
}

/// The headers of the loops around a value that do not hold `block`.
fn loops_left<'a>(
    module: &'a Module,
    structure: &'a Structure,
    value: Id,
    block: Block,
) -> impl Iterator<Item = Block> + 'a {
    let innermost = structure.around(module.block_of(value)).looped;
    let outward = |&header: &Block| Some(structure.around(structure.around(header).header).looped);
    std::iter::successors(Some(innermost), outward).take_while(move |&header| {
        module.merge_block(header).is_some_and(|merge| !structure.span(header, merge).contains(&structure.index(block)))
    })
}

/// What follows when a construct is split.
#[derive(Clone, Default)]
struct Construct {
    /// The blocks directly inside it where paths join ahead of its merge block.
    joins: Vec<Block>,
    /// The edges that leave it for an outer construct.
    exits: Vec<(Block, Block)>,
    /// For a loop, the instructions behind it that use its values.
    later_users: Vec<Id>,
    /// For a loop, the position of each block of its body that breaks, in rising order.
    breaks: Vec<usize>,
}

enum Event {
    Value(Id),
    /// Some invocations may take this edge while others do not.
    Edge(Block, Block),
    Split(Block),
}

struct Solver<'a> {
    module: &'a Module,
    func: Func,
    structure: &'a Structure,
    /// Each operand with an instruction that diverges if it does. Sorted.
    users: Vec<(Id, Id)>,
    constructs: Table<Block, Construct>,
    /// The header whose merge block, and the one whose continue target, a block is.
    merged: Table<Block, Block>,
    continued: Table<Block, Block>,
    values: Table<Id, bool>,
    split: Table<Block, bool>,
    /// The loops in which some invocations skip to the next round ahead of others.
    skips: Table<Block, bool>,
    pending: Vec<Event>,
}

impl<'a> Solver<'a> {
    fn new(module: &'a Module, func: Func, structure: &'a Structure) -> Solver<'a> {
        let blocks = module.block_count();
        let mut solver = Solver {
            module,
            func,
            structure,
            users: Vec::new(),
            constructs: Table::new(blocks, Construct::default()),
            merged: Table::new(blocks, Block::NONE),
            continued: Table::new(blocks, Block::NONE),
            values: Table::new(module.id_count(), false),
            split: Table::new(blocks, false),
            skips: Table::new(blocks, false),
            pending: module.function(func).params.iter().copied().map(Event::Value).collect(),
        };
        for &block in module.blocks(func) {
            if let Some(merge) = module.merge_block(block) {
                solver.merged[merge] = block;
            }
            if let Some(target) = module.continue_target(block).filter(|&target| target != block) {
                solver.continued[target] = block;
            }
        }
        for &block in module.blocks(func) {
            solver.note_edges(block);
            module.insts(block).for_each(|inst| solver.note_operands(block, inst));
        }
        solver.users.sort_unstable();
        solver
    }

    /// The innermost construct that a block's branch belongs to.
    fn owner(&self, block: Block) -> Block {
        if self.module.merge(block) == Merge::None { self.structure.around(block).header } else { block }
    }

    /// The construct that an edge breaks out of or continues. An edge from a block to one that it dominates has none.
    fn jump_target(&self, from: Block, to: Block) -> Option<Block> {
        let holds_source = |&header: &Block| {
            let merge = self.module.merge_block(header);
            merge.is_some_and(|merge| self.structure.span(header, merge).contains(&self.structure.index(from)))
        };
        [self.merged[to], self.continued[to]].into_iter().find(holds_source)
    }

    fn note_edges(&mut self, block: Block) {
        let (module, structure) = (self.module, self.structure);
        let position = structure.index(block);
        let entries = module.preds(block).iter().filter(|&&pred| structure.index(pred) < position).count();
        if entries > 1 && self.merged[block] == Block::NONE && self.continued[block] == Block::NONE {
            self.constructs[structure.around(block).header].joins.push(block);
        }
        for &target in module.targets(block) {
            let Some(outer) = self.jump_target(block, target) else { continue };
            let is_in_body = module.continue_target(outer).is_some_and(|next| position < structure.index(next));
            if is_in_body && self.merged[target] == outer {
                self.constructs[outer].breaks.push(position);
            }
            let mut inner = self.owner(block);
            while inner != outer && inner != Block::NONE {
                self.constructs[inner].exits.push((block, target));
                inner = structure.around(inner).header;
            }
        }
    }

    fn note_operands(&mut self, block: Block, inst: Id) {
        let module = self.module;
        let operands = match source(module, inst) {
            Source::Divergent => return self.pending.push(Event::Value(inst)),
            Source::Uniform => return,
            Source::Operands(positions) => module.args(inst).take(positions.end).skip(positions.start),
        };
        for operand in operands {
            self.users.push((operand, inst));
            for header in loops_left(module, self.structure, operand, block) {
                self.constructs[header].later_users.push(inst);
            }
        }
    }

    fn run(&mut self) {
        while let Some(event) = self.pending.pop() {
            match event {
                Event::Value(value) => self.diverge(value),
                Event::Edge(from, to) => self.diverge_edge(from, to),
                Event::Split(header) => self.split_construct(header),
            }
        }
    }

    fn diverge(&mut self, value: Id) {
        if std::mem::replace(&mut self.values[value], true) {
            return;
        }
        let first = self.users.partition_point(|pair| pair.0 < value);
        let users = self.users[first..].iter().take_while(|pair| pair.0 == value);
        self.pending.extend(users.map(|pair| Event::Value(pair.1)));
        if !matches!(self.module.op(value), Op::BranchConditional | Op::Switch) {
            return;
        }
        let block = self.module.block_of(value);
        self.pending.extend(self.module.targets(block).iter().map(|&target| Event::Edge(block, target)));
        let stays_inside = |&target: &Block| self.jump_target(block, target).is_none();
        match self.module.merge(block) {
            Merge::Selection { .. } => self.pending.push(Event::Split(block)),
            // A loop header may branch two ways into its body.
            _ if self.module.targets(block).iter().all(stays_inside) => {
                self.pending.push(Event::Split(self.owner(block)))
            }
            _ => {}
        }
    }

    fn diverge_edge(&mut self, from: Block, to: Block) {
        let Some(header) = self.jump_target(from, to) else { return };
        if self.merged[to] == header {
            return self.pending.push(Event::Split(header));
        }
        if !std::mem::replace(&mut self.skips[header], true) {
            self.diverge_phis(to);
        }
        // Those that have skipped ahead miss every break in the rest of the body.
        let start = self.structure.index(self.outermost_within(header, from));
        if self.constructs[header].breaks.last().is_some_and(|&last| last >= start) {
            self.pending.push(Event::Split(header));
        }
    }

    /// The header of the outermost construct around `block` that lies inside that of `header`, or else the block.
    fn outermost_within(&self, header: Block, mut block: Block) -> Block {
        while block != header && ![header, Block::NONE].contains(&self.structure.around(block).header) {
            block = self.structure.around(block).header;
        }
        block
    }

    fn split_construct(&mut self, header: Block) {
        let Some(merge) = self.module.merge_block(header) else { return };
        if std::mem::replace(&mut self.split[header], true) {
            return;
        }
        let construct = std::mem::take(&mut self.constructs[header]);
        construct.joins.into_iter().chain([merge]).for_each(|join| self.diverge_phis(join));
        self.pending.extend(construct.exits.into_iter().map(|(from, to)| Event::Edge(from, to)));
        self.pending.extend(construct.later_users.into_iter().map(Event::Value));
        // Both ways of a loop header may lead into the body, and join only at the continue target.
        let targets = self.module.targets(header);
        if let Some(next) = self.module.continue_target(header)
            && self.values[self.module.terminator(header)]
            && !targets.contains(&merge)
        {
            self.diverge_phis(next);
        }
    }

    fn diverge_phis(&mut self, block: Block) {
        self.pending.extend(self.module.phis(block).map(Event::Value));
    }

    fn divergent_blocks(&self) -> Table<Block, bool> {
        let (module, structure) = (self.module, self.structure);
        let mut divergent = Table::new(module.block_count(), false);
        // The position from which on some invocations may have ended.
        let mut thinned_from = usize::MAX;
        for &block in module.blocks(self.func) {
            let (header, own_loop) = (structure.around(block).header, structure.around(block).looped);
            divergent[block] = divergent[header] || self.split[header] || self.skips[header] || self.split[own_loop];
            let ends = module.targets(block).is_empty() && module.op(module.terminator(block)) != Op::Unreachable;
            let may_end =
                ends && divergent[block] || module.insts(block).any(|inst| module.op(inst) == Op::FunctionCall);
            if may_end {
                let outermost = self.outermost_within(Block::NONE, block);
                thinned_from = thinned_from.min(structure.index(outermost) + usize::from(own_loop == Block::NONE));
            }
        }
        let is_entry = module.entries.iter().any(|entry| entry.func == self.func);
        for &block in module.blocks(self.func).iter().skip(if is_entry { thinned_from } else { 0 }) {
            divergent[block] = true;
        }
        divergent
    }
}
