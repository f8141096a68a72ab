//! Computes the values in a loop that follow from constants and the number of the iteration.

use smallvec::SmallVec;

use crate::ir::{Block, Flags, Id, Lane, Module, Op};
use crate::semantics::evaluate::{evaluate, is_approximate, is_certain};

/// How deep the expression of a counter, a limit or an index may be.
const DEEPEST_EXPRESSION: u32 = 5;
const MOST_COUNTERS: usize = 32;

/// The lanes of a loop header's phis that are constant in one iteration, with their bits.
#[derive(Clone)]
pub(super) struct Counters {
    /// The back edge's place among the header's two predecessors.
    back: usize,
    known: SmallVec<[(Lane, u64); 4]>,
}

impl Counters {
    pub fn first_iteration(module: &Module, header: Block, back: usize) -> Counters {
        let numbers = module.phis(header).filter(|&phi| module.scalar(module.ty(phi)).is_some());
        let lanes = numbers.flat_map(|phi| (0..module.width(phi)).map(move |index| Lane::new(phi, index)));
        let start = |lane: Lane| Some((lane, module.lane_bits(module.source_of(incoming(module, lane, 1 - back)))?));
        Counters { back, known: lanes.filter_map(start).take(MOST_COUNTERS).collect() }
    }

    pub fn next_iteration(&self, module: &Module) -> Counters {
        let step = |&(lane, _): &(Lane, u64)| {
            Some((lane, self.compute(module, incoming(module, lane, self.back), DEEPEST_EXPRESSION)?))
        };
        Counters { back: self.back, known: self.known.iter().filter_map(step).collect() }
    }

    /// The bits of a scalar in this iteration.
    pub fn value_of(&self, module: &Module, scalar: Id) -> Option<u64> {
        self.compute(module, Lane::scalar(scalar), DEEPEST_EXPRESSION)
    }

    /// Whether a value is a constant in this iteration.
    pub fn fix(&self, module: &Module, value: Id) -> bool {
        let is_known = |index| self.compute(module, Lane::new(value, index), DEEPEST_EXPRESSION).is_some();
        module.scalar(module.ty(value)).is_some() && (0..module.width(value)).all(is_known)
    }

    fn compute(&self, module: &Module, lane: Lane, depth: u32) -> Option<u64> {
        let lane = module.source_of(lane);
        let (value, op) = (lane.value, module.op(lane.value));
        if op == Op::Phi {
            return self.known.iter().find(|counter| counter.0 == lane).map(|counter| counter.1);
        }
        if !(op.is_lanewise() || matches!(op, Op::Bitcast | Op::Any | Op::All)) || is_approximate(op) {
            return module.lane_bits(lane);
        }
        let ([first], depth) = (module.operands(value), depth.checked_sub(1)?);
        if matches!(op, Op::Any | Op::All) {
            let mut lanes = (0..module.width(first)).map(|index| self.compute(module, Lane::new(first, index), depth));
            return match op {
                Op::Any => lanes.try_fold(0, |any, bit| Some(any | bit?)),
                _ => lanes.try_fold(1, |all, bit| Some(all & bit?)),
            };
        }
        let (result, operand) = (module.scalar(module.ty(value))?, module.scalar(module.ty(first))?);
        if module.flags(value).has(Flags::DECORATED) || op == Op::Bitcast && result.bits != operand.bits {
            return None;
        }
        let mut bits = [0; 4];
        for (slot, arg) in bits.iter_mut().zip(module.args(value)) {
            *slot = self.compute(module, lane_of_operand(module, arg, lane), depth)?;
        }
        // A float that a device may round otherwise could take the loop through one iteration more.
        evaluate(op, result, operand, bits).filter(|&found| is_certain(op, result, operand, bits, found))
    }
}

/// What a lane of a phi takes from one predecessor.
pub(super) fn incoming(module: &Module, lane: Lane, edge: usize) -> Lane {
    Lane::new(module.arg(lane.value, edge), lane.index)
}

/// The lane of an operand that a lane of a lanewise result is made of.
pub(super) fn lane_of_operand(module: &Module, operand: Id, result: Lane) -> Lane {
    Lane::new(operand, if module.width(operand) == 1 { 0 } else { result.index })
}
