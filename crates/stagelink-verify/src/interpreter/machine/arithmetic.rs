//! The steps that compute lane by lane.

use super::Machine;
use crate::Side;
use crate::interpreter::code::{Accuracy, Goal, IntegerFunction, Lanes, order};
use crate::interpreter::novelty::Watch;
use crate::interpreter::number::{Cell, Class, Format, Number};
use crate::interpreter::trace::Comparison;
use crate::interpreter::world::Conditions;

const RELAXED_RANGE: f64 = 16384.0;

/// How two numbers of one format compare.
pub fn order_of(format: Format, a: u64, b: u64) -> u8 {
    let ordering = match format.class {
        Class::Float => format.decode(a).partial_cmp(&format.decode(b)),
        Class::Signed => Some(format.signed(a).cmp(&format.signed(b))),
        _ => Some(a.cmp(&b)),
    };
    ordering
        .map_or(order::UNORDERED, |ordering| [order::LESS, order::EQUAL, order::GREATER][(ordering as i8 + 1) as usize])
}

pub(super) fn absorb(cells: &mut [Cell], to: Lanes, operands: [Lanes; 2], bits: u64) {
    for lane in 0..to.count {
        let decides = |cell: Cell| !cell.undefined && cell.bits & to.format.mask() == bits;
        if operands.iter().any(|operand| decides(cells[operand.cell(lane)])) {
            cells[(to.at + lane) as usize].undefined = false;
        }
    }
}

impl Machine<'_, '_> {
    #[inline]
    fn is_disturbed(&self, accuracy: Accuracy) -> bool {
        self.world.conditions.rounding.noise.is_some() && accuracy != Accuracy::Exact
    }

    #[inline]
    pub(super) fn unary(
        &mut self,
        cells: &mut [Cell],
        to: Lanes,
        a: Lanes,
        function: fn(f64) -> f64,
        accuracy: Accuracy,
    ) {
        let is_disturbed = self.is_disturbed(accuracy);
        let rounding = &mut self.world.conditions.rounding;
        for lane in 0..to.count {
            let operand = cells[a.cell(lane)];
            let x = a.format.decode(operand.bits);
            let value = if is_disturbed {
                let value = function(rounding.disturb(x, a.format));
                rounding.disturb(value, to.format)
            } else {
                function(x)
            };
            cells[(to.at + lane) as usize] = rounding.result(value, to.format, operand);
        }
    }

    #[inline]
    pub(super) fn binary(
        &mut self,
        cells: &mut [Cell],
        to: Lanes,
        [a, b]: [Lanes; 2],
        function: fn(f64, f64) -> f64,
        accuracy: Accuracy,
    ) {
        let is_disturbed = self.is_disturbed(accuracy);
        // Most of any shader, and twice as fast where the formats are constants.
        if !is_disturbed && [to, a, b].iter().all(|lanes| lanes.format == Format::F32) {
            let [to, a, b] = [to, a, b].map(|lanes| lanes.read_as(Format::F32));
            return self.binary_lanes(cells, to, [a, b], function, accuracy, false);
        }
        self.binary_lanes(cells, to, [a, b], function, accuracy, is_disturbed);
    }

    #[inline(always)]
    fn binary_lanes(
        &mut self,
        cells: &mut [Cell],
        to: Lanes,
        [a, b]: [Lanes; 2],
        function: fn(f64, f64) -> f64,
        accuracy: Accuracy,
        is_disturbed: bool,
    ) {
        let coin = self.coin(to.at);
        let Conditions { rounding, side, .. } = &mut self.world.conditions;
        let limits_divisor = accuracy == Accuracy::Quotient && rounding.nan_is_undefined && *side == Side::Before;
        for lane in 0..to.count {
            let (left, right) = (cells[a.cell(lane)], cells[b.cell(lane)]);
            let (x, y) = (a.format.decode(left.bits), b.format.decode(right.bits));
            let mut value = function(x, y);
            // No device errs in adding 0 or in multiplying by 1.
            let is_neutral = |kept: f64, other: f64| value == kept && (other == 0.0 || other == 1.0);
            if is_disturbed && !is_neutral(x, y) && !is_neutral(y, x) {
                value = function(rounding.disturb(x, a.format), rounding.disturb(y, b.format));
            }
            let mut operands = left.joined(right, coin);
            operands.undefined |= limits_divisor && y != 0.0 && y.abs().min(y.abs().recip()) < b.format.least_normal();
            cells[(to.at + lane) as usize] = rounding.result(value, to.format, operands);
        }
    }

    pub(super) fn fma(&mut self, cells: &mut [Cell], to: Lanes, operands: &[Lanes; 3]) {
        let coins = [self.coin(to.at), self.coin(to.at + 1)];
        let rounding = &mut self.world.conditions.rounding;
        for lane in 0..to.count {
            let [a, b, c] = operands.map(|operand| cells[operand.cell(lane)]);
            let [x, y, z] = [a, b, c].map(|cell| rounding.disturb(to.format.decode(cell.bits), to.format));
            cells[(to.at + lane) as usize] =
                rounding.result(x.mul_add(y, z), to.format, a.joined(b, coins[0]).joined(c, coins[1]));
        }
    }

    /// It is rounded only once, since a device may fuse it. So it differs from its own products and sums, as it does there.
    #[inline]
    pub(super) fn dot(&mut self, cells: &[Cell], a: u32, stride: u32, b: Lanes) -> Cell {
        let (format, mut coins) = (b.format, self.world.conditions.coins.rotate_right(a));
        let rounding = &mut self.world.conditions.rounding;
        let (mut sum, mut operands) = (-0.0, Cell::new(0));
        for lane in 0..b.count {
            let (left, right) = (cells[(a + lane * stride) as usize], cells[(b.at + lane) as usize]);
            let product = rounding.disturb(format.decode(left.bits) * format.decode(right.bits), format);
            sum += product;
            operands = operands.joined(left.joined(right, coins & 1 == 1), coins & 6 == 0);
            coins >>= 3;
        }
        rounding.result(sum, format, operands)
    }

    pub(super) fn integer(&mut self, cells: &mut [Cell], to: Lanes, operands: &[Lanes], function: IntegerFunction) {
        let coin = self.coin(to.at);
        for lane in 0..to.count {
            let (mut numbers, mut all) = ([Number { bits: 0, format: Format::U32 }; 4], Cell::new(0));
            for (number, operand) in numbers.iter_mut().zip(operands) {
                let cell = cells[operand.cell(lane)];
                *number = Number { bits: cell.bits & operand.format.mask(), format: operand.format };
                all = all.joined(cell, coin);
                if let Some(index) = cell.origin.input().filter(|_| !operand.format.is_float())
                    && let input = &self.world.inputs.list[index]
                    && input.format.is_float()
                    && input.bits == cell.bits
                    && input.bits != 0
                {
                    self.world.trace.bit_fields.push(index);
                }
            }
            cells[(to.at + lane) as usize] = match function(numbers) {
                Some(bits) => Cell { bits: bits & to.format.mask(), ..all },
                None => Cell { origin: all.origin, ..Cell::UNDEFINED },
            };
        }
    }

    pub(super) fn compare(&mut self, cells: &mut [Cell], to: Lanes, [a, b]: [Lanes; 2], accepts: u8, equal: Goal) {
        let trace = &mut self.world.trace;
        for lane in 0..to.count {
            let operands @ [left, right] = [cells[a.cell(lane)], cells[b.cell(lane)]];
            let found = order_of(a.format, left.bits, right.bits);
            let origin = trace.note(Comparison { operands, format: a.format, accepts });
            let goal = &mut trace.goals[equal as usize];
            goal.is_met |= found == order::EQUAL;
            (goal.obstacle, goal.wants_equality) = (origin, true);
            let result = Cell { bits: (found & accepts != 0).into(), origin, firmness: 0, ..left.joined(right, false) };
            let watch = &mut self.world.conditions.rounding.watch;
            let is_novel = watch.see_comparison(operands, accepts, result);
            let result = result.with_novelty(is_novel);
            watch.mask(result, origin);
            match watch {
                // Only a tie shows that the edge has moved, so it is a site of its own.
                Watch::New(novel) if is_novel && found == order::EQUAL => novel.sites.push(!u64::from(equal)),
                Watch::New(novel) if is_novel && !left.is_tainted && !right.is_tainted => novel.edges.push(equal),
                _ => {}
            }
            cells[(to.at + lane) as usize] = result;
        }
    }

    /// An operand that decides makes the result defined, and is the one to change for another result.
    pub(super) fn logic(&mut self, cells: &mut [Cell], to: Lanes, [a, b]: [Lanes; 2], decider: bool) {
        let decides = |cell: Cell| !cell.undefined && (cell.bits != 0) == decider;
        for lane in 0..to.count {
            cells[(to.at + lane) as usize] = match (cells[a.cell(lane)], cells[b.cell(lane)]) {
                (left, right) if decides(left) && decides(right) => Cell {
                    is_tainted: left.is_tainted && right.is_tainted,
                    firmness: left.firmness.saturating_add(right.firmness).saturating_add(1),
                    ..left.joined(right, self.coin(to.at))
                },
                (left, right) if decides(left) == decides(right) => left.joined(right, self.coin(to.at)),
                (left, _) if decides(left) => left,
                (_, right) => right,
            };
        }
    }

    pub(super) fn select(&mut self, cells: &mut [Cell], to: Lanes, condition: Lanes, [a, b]: [Lanes; 2], goal: Goal) {
        for lane in 0..to.count {
            let (condition, yes, no) = (cells[condition.cell(lane)], cells[a.cell(lane)], cells[b.cell(lane)]);
            self.world.trace.decide(goal, condition);
            let (mut chosen, other) = if condition.bits != 0 { (yes, no) } else { (no, yes) };
            self.world.conditions.rounding.watch.mask(other, condition.origin);
            chosen.origin = chosen.origin.or(condition.origin, self.coin(to.at) && self.coin(to.at + 1));
            chosen.is_tainted |= condition.is_tainted;
            let are_alike = || yes.bits == no.bits || [yes, no].iter().all(|it| to.format.decode(it.bits).is_nan());
            chosen.undefined |= condition.undefined && (!are_alike() || yes.undefined || no.undefined);
            cells[(to.at + lane) as usize] = chosen;
        }
    }

    pub(super) fn reinterpret(&mut self, cells: &[Cell], lanes: Lanes) {
        for &cell in &cells[lanes.range()] {
            if let Some(input) = cell.origin.input().map(|index| self.world.inputs.list[index])
                && input.bits == cell.bits
                && input.format.class != lanes.format.class
            {
                self.world.trace.reinterpreted.push((cell, lanes.format));
            }
        }
    }

    /// What does not fit into 16 bits is undefined. The old pipeline can count on no more than the range that SPIR-V gives.
    pub(super) fn narrow(&mut self, cells: &mut [Cell], lanes: Lanes) {
        if self.world.conditions.rounding.spares(lanes.at) {
            return;
        }
        let (wide, narrow) = (lanes.format, Format::new(lanes.format.class, 16));
        for cell in &mut cells[lanes.range()] {
            let value = wide.decode(cell.bits);
            if wide.is_float() {
                let rounded = narrow.round(self.world.conditions.rounding.disturb(value, narrow));
                let limit = if self.world.conditions.side == Side::Before { RELAXED_RANGE } else { f64::INFINITY };
                cell.undefined |= rounded.abs() >= limit && value.is_finite();
                cell.bits = wide.encode(rounded);
            } else {
                cell.undefined |= narrow.round(value) != value;
            }
        }
    }
}
