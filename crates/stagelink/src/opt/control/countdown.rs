//! Removes the 64-bit countdown with which WebGPU's translators make a loop finite, where it ends anyway.
//!
//! ```text
//! left = uvec2(~0u);
//! for (; i < n; i++) {                    // at most 2^32 iterations
//!     if (all(left == 0)) break;          // so this is never true
//!     left -= uvec2(left.y == 0, 1);
//! }
//! ```
//!
//! The countdown has also kept drivers from unrolling the loop. Where that would swell the code, it stays so.

use super::counters::{incoming, lane_of_operand};
use super::edges::condition_of;
use super::unroll::keep_rolled;
use crate::analysis::Flow;
use crate::ir::{Block, Blocks, Effect, Id, Lane, Module, Op, Scalar};

/// In 2^32 iterations the high word goes down by less than this.
const SAFE_START: u64 = 3;
/// A loop that would unroll to more instructions than this is marked `DontUnroll`.
const MOST_UNROLLED: u64 = 256;

/// Makes the condition of each such break false.
pub(crate) fn remove_countdowns(module: &mut Module, flow: &Flow) -> bool {
    let (mut idle, mut large) = (Blocks::new(), Blocks::new());
    for &header in module.blocks(flow.func) {
        let (Some(merge), Some(_)) = (module.merge(header).block(), module.merge(header).continuing()) else {
            continue;
        };
        let exits = module.preds(merge);
        if exits.len() < 2 || module.preds(header).len() != 2 {
            continue;
        }
        let Some(latch) = flow.structure(module).latch(module, header) else { continue };
        let found = Loop { module, header, merge, back: usize::from(module.preds(header)[1] == latch) };
        let bound = |&test: &Block| found.bound(test).filter(|_| flow.dominance(module).dominates(test, latch));
        let countdowns: Blocks = exits.iter().copied().filter(|&test| found.is_countdown(test)).collect();
        if !countdowns.is_empty()
            && let Some([counter, limit]) = exits.iter().find_map(bound)
        {
            idle.extend(countdowns);
            let body = &module.blocks(flow.func)[flow.structure(module).span(header, merge)];
            let size = body
                .iter()
                .flat_map(|&block| module.insts(block))
                .filter(|&inst| module.op(inst).effect() != Effect::Debug);
            let size = size.take(MOST_UNROLLED as usize).count() as u64;
            if found.iterations(counter, limit).is_some_and(|count| count * size > MOST_UNROLLED) {
                large.push(header);
            }
        }
    }
    large.into_iter().for_each(|header| keep_rolled(module, header));
    for &test in &idle {
        let boolean = module.scalar_type(Scalar::BOOL);
        let never = module.constant(boolean, 0);
        module.set_args(module.terminator(test), &[never]);
    }
    !idle.is_empty()
}

struct Loop<'a> {
    module: &'a Module,
    header: Block,
    merge: Block,
    /// The back edge's place among the header's predecessors.
    back: usize,
}

impl Loop<'_> {
    /// The lanes that an `op` makes this one of, with a constant second where it commutes.
    fn operands<const N: usize>(&self, lane: Lane, op: Op) -> Option<[Lane; N]> {
        let (module, lane) = (self.module, self.module.source_of(lane));
        let operands: [Id; N] = module.operands_if(lane.value, op)?;
        let mut lanes = operands.map(|operand| module.source_of(lane_of_operand(module, operand, lane)));
        if matches!(op, Op::IAdd | Op::IEqual) && self.bits(lanes[0]).is_some() {
            lanes.reverse();
        }
        Some(lanes)
    }

    fn bits(&self, lane: Lane) -> Option<u64> {
        self.module.lane_bits(self.module.source_of(lane))
    }

    /// What `op` adds to or takes from a 32-bit counter in each iteration.
    fn step(&self, counter: Lane, op: Op) -> Option<Lane> {
        let module = self.module;
        let is_counter = module.op(counter.value) == Op::Phi && module.block_of(counter.value) == self.header;
        if !is_counter || module.scalar(module.ty(counter.value))?.bits != 32 {
            return None;
        }
        let [old, step] = self.operands(incoming(module, counter, self.back), op)?;
        (old == counter).then_some(step)
    }

    fn steps_by_one(&self, counter: Lane, op: Op) -> bool {
        self.step(counter, op).is_some_and(|step| self.bits(step) == Some(1))
    }

    /// The counter and the limit of a test that ends the loop before a counter that goes up by one can wrap around.
    fn bound(&self, test: Block) -> Option<[Lane; 2]> {
        let module = self.module;
        let condition = condition_of(module, test)?;
        let (op, leaves_if_true) = (module.op(condition), module.targets(test)[0] == self.merge);
        let includes_limit = match (op, leaves_if_true) {
            (Op::SLessThan | Op::ULessThan, false) | (Op::SGreaterThanEqual | Op::UGreaterThanEqual, true) => false,
            (Op::SLessThanEqual | Op::ULessThanEqual, false) | (Op::SGreaterThan | Op::UGreaterThan, true) => true,
            _ => return None,
        };
        self.operands(Lane::scalar(condition), op).filter(|&[counter, limit]| {
            let is_below_largest = |bits: u64| bits != i32::MAX as u64 && bits != u64::from(u32::MAX);
            self.steps_by_one(counter, Op::IAdd) && (!includes_limit || self.bits(limit).is_some_and(is_below_largest))
        })
    }

    /// About how often the loop runs, if that is a constant.
    fn iterations(&self, counter: Lane, limit: Lane) -> Option<u64> {
        let start = self.bits(incoming(self.module, counter, 1 - self.back))?;
        Some((self.bits(limit)? as u32).wrapping_sub(start as u32).into())
    }

    fn is_countdown(&self, test: Block) -> bool {
        let module = self.module;
        let all = condition_of(module, test).and_then(|condition| module.operands_if(condition, Op::All));
        let Some([are_zero]) = all.filter(|_| module.targets(test)[0] == self.merge) else { return false };
        let is_high_word_zero = |index: u32| {
            let compared = self.operands(Lane::new(are_zero, index), Op::IEqual);
            compared.is_some_and(|[word, zero]| self.bits(zero) == Some(0) && self.is_high_word(word) == Some(true))
        };
        (0..module.width(are_zero)).any(is_high_word_zero)
    }

    /// Whether a counter starts high, and goes down only when another one has come full circle.
    fn is_high_word(&self, word: Lane) -> Option<bool> {
        let [wraps, one, zero] = self.operands(self.step(word, Op::ISub)?, Op::Select)?;
        let [tested, fixed] = self.operands(wraps, Op::IEqual)?;
        // Tint tests the low word after it has gone down, and naga before.
        let low = match self.operands(tested, Op::ISub) {
            Some([low, step]) if self.bits(step).is_some() => low,
            _ => tested,
        };
        let start = self.bits(incoming(self.module, word, 1 - self.back))?;
        let borrows = self.bits(one)? == 1 && self.bits(zero)? == 0 && self.bits(fixed).is_some();
        Some(borrows && start >= SAFE_START && self.steps_by_one(low, Op::ISub))
    }
}
