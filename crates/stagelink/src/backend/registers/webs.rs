//! Groups each phi with those of its operands that are never needed at the same time, so that they share a register.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::UnionFind;
use crate::ir::{Block, Effect, Func, Id, Module, Op, Table};

/// A value that lives through more blocks than this shares its register with no other, which keeps the pass linear.
const MOST_BLOCKS: usize = 256;

/// Positions in a function. An instruction reads at its own and writes at the next. Before its terminator a block
/// has one position where the copies for its successors' phis read, and then its tail, where they write.
pub(super) struct Order {
    insts: Table<Id, u32>,
    blocks: Table<Block, Range<u32>>,
}

impl Order {
    pub fn new(module: &Module, func: Func) -> Order {
        let mut order =
            Order { insts: Table::new(module.id_count(), 0), blocks: Table::new(module.block_count(), 0..0) };
        let mut next: u32 = 0;
        for &block in module.blocks(func) {
            let start = next;
            for inst in module.insts(block) {
                next += 2;
                order.insts[inst] = next + u32::from(module.op(inst).is_terminator());
            }
            next += 2;
            order.blocks[block] = start..next;
        }
        order
    }

    pub fn start(&self, block: Block) -> u32 {
        self.blocks[block].start
    }

    pub fn tail(&self, block: Block) -> Range<u32> {
        self.blocks[block].end - 1..self.blocks[block].end
    }

    /// Calls `visit` with each operand, and the block and position where it is read.
    pub fn for_each_use(&self, module: &Module, func: Func, mut visit: impl FnMut(Id, Block, u32)) {
        for user in module.func_insts(func).filter(|&user| module.op(user).effect() != Effect::Debug) {
            let block = module.block_of(user);
            for (index, value) in module.args(user).enumerate() {
                match module.op(user) {
                    Op::Phi => {
                        visit(value, module.preds(block)[index], self.tail(module.preds(block)[index]).start - 1)
                    }
                    _ => visit(value, block, self.insts[user]),
                }
            }
        }
    }
}

/// Where a register is taken: from each start, the end and the value that it holds. No two overlap.
type Spans = BTreeMap<u32, (u32, Id)>;

pub(super) struct Webs {
    numbers: FxHashMap<Id, usize>,
    sets: UnionFind,
    /// By representative. `None` for a web that nothing may join.
    spans: Vec<Option<Spans>>,
}

impl Webs {
    pub fn new(module: &Module, func: Func) -> Webs {
        let order = Order::new(module, func);
        let phis: Vec<Id> = module.blocks(func).iter().flat_map(|&block| module.phis(block)).collect();
        let (mut numbers, mut values) = (FxHashMap::default(), Vec::new());
        let is_computed = |&value: &Id| module.block_of(value) != Block::NONE && module.op(value) != Op::Variable;
        for value in phis.iter().flat_map(|&phi| module.args(phi).chain([phi])).filter(is_computed) {
            numbers.entry(value).or_insert_with(|| {
                values.push(value);
                values.len() - 1
            });
        }
        let mut uses = vec![Vec::new(); values.len()];
        order.for_each_use(module, func, |value, block, position| {
            if let Some(&number) = numbers.get(&value) {
                uses[number].push((block, position));
            }
        });
        let spans = values.iter().zip(uses).map(|(&value, uses)| spans_of(module, &order, value, uses)).collect();
        let mut webs = Webs { numbers, sets: UnionFind::new(values.len()), spans };
        // The last operand of a loop's phi is the one whose copy would run in every round.
        for phi in phis {
            module.args(phi).rev().for_each(|value| webs.try_join(phi, value));
        }
        webs
    }

    pub fn of(&mut self, value: Id) -> Option<usize> {
        Some(self.sets.find(*self.numbers.get(&value)?))
    }

    fn try_join(&mut self, left: Id, right: Id) {
        let (Some(mut small), Some(mut large)) = (self.of(left), self.of(right)) else { return };
        if self.spans[small].as_ref().map(Spans::len) > self.spans[large].as_ref().map(Spans::len) {
            (small, large) = (large, small);
        }
        let Ok([Some(from), Some(into)]) = self.spans.get_disjoint_mut([small, large]) else { return };
        let collides = |(&start, &(end, value)): (&u32, &(u32, Id))| {
            into.range(..end).next_back().is_some_and(|(_, other)| other.0 > start && other.1 != value)
        };
        if from.iter().any(collides) {
            return;
        }
        into.extend(std::mem::take(from));
        let joined = self.sets.union(small, large);
        self.spans.swap(joined, large);
    }
}

/// Where a value needs its register. Each block's tail is a span of its own: a phi takes it for its operand there,
/// which may well be what another member of the web holds anyway.
fn spans_of(module: &Module, order: &Order, value: Id, mut pending: Vec<(Block, u32)>) -> Option<Spans> {
    let (home, is_phi) = (module.block_of(value), module.op(value) == Op::Phi);
    let birth = if is_phi { order.start(home) } else { order.insts[value] + 1 };
    let mut spans = Spans::new();
    let mut entered = FxHashSet::default();
    pending.push((home, birth));
    while let Some((block, position)) = pending.pop() {
        let tail = order.tail(block);
        if tail.contains(&position) {
            spans.insert(tail.start, (tail.end, value));
        }
        let span = spans.entry(if block == home { birth } else { order.start(block) }).or_insert((0, value));
        span.0 = span.0.max(tail.start.min(position + 1));
        if block != home && entered.insert(block) {
            pending.extend(module.preds(block).iter().map(|&pred| (pred, order.tail(pred).start)));
        }
        if entered.len() > MOST_BLOCKS {
            return None;
        }
    }
    for (&pred, operand) in module.preds(home).iter().zip(module.args(value)).filter(|_| is_phi) {
        let tail = order.tail(pred);
        spans.insert(tail.start, (tail.end, operand));
    }
    Some(spans)
}
