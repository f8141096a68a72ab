//! Derivatives, barriers and subgroup operations, the last made of ballots and shuffles.

use ::spirv::GroupOperation;

use super::Compiler;
use super::arithmetic::integer_function;
use super::glsl::{maximum, minimum};
use crate::interpreter::code::order::EQUAL;
use crate::interpreter::code::{Accuracy, GroupStep, IntegerFunction, Lanes, SUBGROUP_SIZE, Step};
use crate::interpreter::number::Format;
use crate::spirv::{Inst, Op};

const ALL_LANES: u64 = (1 << SUBGROUP_SIZE) - 1;

/// From an invocation's own lane and the operand, the lane that it reads.
fn source_lane(op: Op) -> Option<IntegerFunction> {
    Some(match op {
        Op::GroupNonUniformBroadcast | Op::GroupNonUniformShuffle => |[_, lane, ..]| Some(lane.bits),
        Op::GroupNonUniformShuffleXor => |[own, mask, ..]| Some(own.bits ^ mask.bits),
        Op::GroupNonUniformShuffleUp => |[own, delta, ..]| own.bits.checked_sub(delta.bits),
        Op::GroupNonUniformShuffleDown => |[own, delta, ..]| own.bits.checked_add(delta.bits),
        Op::GroupNonUniformQuadBroadcast => |[own, index, ..]| (index.bits < 4).then_some(own.bits & !3 | index.bits),
        Op::GroupNonUniformQuadSwap => |[own, direction, ..]| Some(own.bits ^ (direction.bits % 3 + 1)),
        _ => return None,
    })
}

impl Compiler<'_> {
    fn wait(&mut self, step: GroupStep) {
        self.code.needs_reconvergence |= !matches!(step, GroupStep::Barrier);
        self.push(Step::Group(step));
    }

    pub(super) fn barrier(&mut self) {
        self.wait(GroupStep::Barrier);
    }

    /// The derivatives along x and along y.
    pub(super) fn derivatives(&mut self, value: Lanes, is_coarse: bool) -> [Lanes; 2] {
        let both = self.allocate(value.format, 2 * value.count);
        self.wait(GroupStep::Derivatives { to: both.at, value, is_coarse });
        [0, value.count].map(|offset| self.part(both, offset, value.count))
    }

    /// The lanes that are here and for which `condition` holds, as one word.
    fn ballot(&mut self, condition: Lanes) -> Lanes {
        let to = self.allocate(Format::U32, 1);
        self.wait(GroupStep::Ballot { to: to.at, condition: condition.at });
        to
    }

    fn active_lanes(&mut self) -> Lanes {
        let truth = self.bits(Format::BOOL, 1);
        self.ballot(truth)
    }

    fn first_lane(&mut self) -> Lanes {
        let active = self.active_lanes();
        self.integer(Format::U32, &[active], |[active, ..]| Some(active.bits.trailing_zeros().into()))
    }

    fn shuffle(&mut self, value: Lanes, lane: Lanes) -> Lanes {
        let to = self.allocate(value.format, value.count);
        self.wait(GroupStep::Shuffle { to: to.at, value, lane: lane.at });
        to
    }

    pub(super) fn group(&mut self, inst: &Inst) -> Option<Lanes> {
        if (Op::DPdx..=Op::FwidthCoarse).contains(&inst.op) {
            let value = self.operand(inst, 2);
            let [dx, dy] = self.derivatives(value, inst.op >= Op::DPdxCoarse);
            return Some(match inst.op {
                Op::DPdx | Op::DPdxFine | Op::DPdxCoarse => dx,
                Op::DPdy | Op::DPdyFine | Op::DPdyCoarse => dy,
                _ => self.binary(dx, dy, Accuracy::Rounded, |dx, dy| dx.abs() + dy.abs()),
            });
        }
        // The instructions of the early extensions have no scope.
        let (op, first) = match inst.op {
            Op::SubgroupBallotKHR => (Op::GroupNonUniformBallot, 2),
            Op::SubgroupFirstInvocationKHR => (Op::GroupNonUniformBroadcastFirst, 2),
            Op::SubgroupReadInvocationKHR => (Op::GroupNonUniformBroadcast, 2),
            Op::SubgroupAllKHR => (Op::GroupNonUniformAll, 2),
            Op::SubgroupAnyKHR => (Op::GroupNonUniformAny, 2),
            Op::SubgroupAllEqualKHR => (Op::GroupNonUniformAllEqual, 2),
            Op::GroupNonUniformQuadAllKHR | Op::GroupNonUniformQuadAnyKHR => (inst.op, 2),
            op => (op, 3),
        };
        if let Some(function) = source_lane(op) {
            let [value, operand] = self.operands(inst, first);
            let lane = self.integer(Format::U64, &[Lanes::SUBGROUP_LANE, operand], function);
            return Some(self.shuffle(value, lane));
        }
        if (Op::GroupNonUniformIAdd..=Op::GroupNonUniformLogicalXor).contains(&op) {
            let (value, lanes) = (self.lanes(inst.arg(4)), self.lanes_of_scan(inst));
            return Some(self.reduce(op, value, lanes));
        }
        self.vote(op, inst, first)
    }

    fn vote(&mut self, op: Op, inst: &Inst, first: usize) -> Option<Lanes> {
        let own = Lanes::SUBGROUP_LANE;
        let operand = |compiler: &mut Self, index: usize| compiler.lanes(inst.arg(first + index));
        Some(match op {
            Op::IsHelperInvocationEXT => self.concatenate(&[Lanes::IS_HELPER]),
            Op::GroupNonUniformElect => {
                let lane = self.first_lane();
                self.compare(lane, own, EQUAL)
            }
            Op::GroupNonUniformBroadcastFirst => {
                let (value, lane) = (operand(self, 0), self.first_lane());
                self.shuffle(value, lane)
            }
            Op::GroupNonUniformRotateKHR => {
                let (value, delta) = (operand(self, 0), operand(self, 1));
                let size = self.cluster_size(inst.arg(first + 2));
                let lane = self.integer(Format::U32, &[own, delta, size], |[own, delta, size, _]| {
                    Some(own.bits - own.bits % size.bits + own.bits.wrapping_add(delta.bits) % size.bits)
                });
                self.shuffle(value, lane)
            }
            Op::GroupNonUniformAll | Op::GroupNonUniformAny => {
                let (condition, active) = (operand(self, 0), self.active_lanes());
                let combine = if op == Op::GroupNonUniformAll { Op::BitwiseAnd } else { Op::BitwiseOr };
                self.reduce(combine, condition, active)
            }
            Op::GroupNonUniformQuadAllKHR | Op::GroupNonUniformQuadAnyKHR => {
                let (condition, active) = (operand(self, 0), self.active_lanes());
                let quad =
                    self.integer(Format::U32, &[active, own], |[all, own, ..]| Some(all.bits & 15 << (own.bits & !3)));
                let combine = if op == Op::GroupNonUniformQuadAllKHR { Op::BitwiseAnd } else { Op::BitwiseOr };
                self.reduce(combine, condition, quad)
            }
            Op::GroupNonUniformAllEqual => {
                let (value, lane, active) = (operand(self, 0), self.first_lane(), self.active_lanes());
                let other = self.shuffle(value, lane);
                let equal = self.compare(value, other, EQUAL);
                let whole = (1..equal.count).fold(equal.lane(0), |all, lane| self.logic(all, equal.lane(lane), false));
                self.reduce(Op::BitwiseAnd, whole, active)
            }
            Op::GroupNonUniformBallot => {
                let condition = operand(self, 0);
                let (ballot, zero) = (self.ballot(condition), self.bits(Format::U32, 0));
                self.concatenate(&[ballot, zero, zero, zero])
            }
            Op::GroupNonUniformInverseBallot | Op::GroupNonUniformBallotBitExtract => {
                let ballot = operand(self, 0).lane(0);
                let lane = if op == Op::GroupNonUniformInverseBallot { own } else { operand(self, 1) };
                self.integer(Format::BOOL, &[ballot, lane], |[ballot, lane, ..]| {
                    (lane.bits < SUBGROUP_SIZE as u64).then(|| ballot.bits >> lane.bits & 1)
                })
            }
            Op::GroupNonUniformBallotBitCount => {
                let (ballot, counted) = (operand(self, 1).lane(0), self.range_of_scan(inst));
                self.integer(Format::U32, &[ballot, counted], |[a, b, ..]| Some((a.bits & b.bits).count_ones().into()))
            }
            Op::GroupNonUniformBallotFindLSB => {
                let ballot = operand(self, 0).lane(0);
                self.integer(Format::U32, &[ballot], |[a, ..]| {
                    (a.bits & ALL_LANES != 0).then_some(a.bits.trailing_zeros().into())
                })
            }
            Op::GroupNonUniformBallotFindMSB => {
                let ballot = operand(self, 0).lane(0);
                self.integer(Format::U32, &[ballot], |[a, ..]| (a.bits & ALL_LANES).checked_ilog2().map(u64::from))
            }
            _ => return None,
        })
    }

    fn cluster_size(&mut self, id: u32) -> Lanes {
        let size = self.program.constant(id).unwrap_or(u64::MAX);
        self.bits(Format::U32, size.clamp(1, SUBGROUP_SIZE as u64))
    }

    /// The lanes that a reduction or scan covers for this invocation.
    fn range_of_scan(&mut self, inst: &Inst) -> Lanes {
        let function: IntegerFunction = match GroupOperation::from_u32(inst.arg(3)) {
            Some(GroupOperation::InclusiveScan) => |[own, ..]| Some((2 << own.bits) - 1),
            Some(GroupOperation::ExclusiveScan) => |[own, ..]| Some((1 << own.bits) - 1),
            _ => |[own, size, ..]| Some(((1 << size.bits) - 1) << (own.bits - own.bits % size.bits)),
        };
        let size = self.cluster_size(inst.arg(5));
        self.integer(Format::U32, &[Lanes::SUBGROUP_LANE, size], function)
    }

    /// Those of them that are here.
    fn lanes_of_scan(&mut self, inst: &Inst) -> Lanes {
        let (range, active) = (self.range_of_scan(inst), self.active_lanes());
        self.integer(Format::U32, &[range, active], |[a, b, ..]| Some(a.bits & b.bits))
    }

    /// Combines `value` over the lanes whose bit is set in `lanes`, from the lowest up.
    fn reduce(&mut self, op: Op, value: Lanes, lanes: Lanes) -> Lanes {
        let format = value.format;
        let identity = match op {
            Op::GroupNonUniformIMul | Op::GroupNonUniformFMul => format.encode(1.0),
            Op::GroupNonUniformLogicalAnd | Op::BitwiseAnd => 1,
            Op::GroupNonUniformUMin | Op::GroupNonUniformBitwiseAnd => format.mask(),
            Op::GroupNonUniformSMin => format.mask() >> 1,
            Op::GroupNonUniformSMax => (format.mask() >> 1) + 1,
            Op::GroupNonUniformFMin => format.encode(f64::INFINITY),
            Op::GroupNonUniformFMax => format.encode(f64::NEG_INFINITY),
            _ => 0,
        };
        let mut total = self.bits(format, identity);
        for lane in 0..SUBGROUP_SIZE as u64 {
            let lane = self.bits(Format::U32, lane);
            let term = self.shuffle(value, lane);
            let combined = match (op, integer_function(op)) {
                (_, Some(function)) => self.integer(format, &[total, term], function),
                (Op::GroupNonUniformFAdd, _) => self.add(total, term),
                (Op::GroupNonUniformFMul, _) => self.multiply(total, term),
                (Op::GroupNonUniformFMin, _) => self.binary(total, term, Accuracy::Exact, minimum),
                _ => self.binary(total, term, Accuracy::Exact, maximum),
            };
            let counts =
                self.integer(Format::BOOL, &[lanes, lane], |[lanes, lane, ..]| Some(lanes.bits >> lane.bits & 1));
            total = self.select(counts, combined, total);
        }
        total
    }
}
