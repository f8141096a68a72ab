//! Moves one input until the two sides of a comparison are equal, by the secant method.
//!
//! A `<` that has become a `<=` shows only then, and chance hardly ever makes two computed floats equal.

use super::code::Goal;
use super::inputs::{Input, Inputs};
use super::scenario::Scenario;
use super::steering::blame;
use super::trace::Trace;
use crate::random::Random;

pub const MOST_STEPS: u32 = 14;

pub struct Tie {
    /// That the sides are equal.
    goal: Goal,
    /// The input that moves, as the last run had it.
    input: Input,
    /// Its value in the run before that, and how far the sides were apart then.
    earlier: Option<(f64, f64)>,
}

impl Tie {
    /// `None` if the run did not come to the comparison, or no input has a part in it.
    pub fn new(goal: Goal, inputs: &Inputs, trace: &Trace, random: &mut Random) -> Option<Tie> {
        let (index, _) = blame(trace, trace.goals[goal as usize].obstacle, random)?;
        Some(Tie { goal, input: inputs.list[index], earlier: None })
    }

    /// Changes the scenario of the last run for the next. `None` if the sides are equal, or there is no way on.
    pub fn step(&mut self, trace: &Trace, scenario: &mut Scenario) -> Option<()> {
        let comparison = trace.comparisons[trace.goals[self.goal as usize].obstacle.comparison()?];
        let [left, right] = comparison.operands.map(|cell| comparison.format.decode(cell.bits));
        let Input { source, format, bits } = self.input;
        let (value, gap) = (format.decode(bits), left - right);
        let next = match self.earlier.replace((value, gap)) {
            None if format.is_float() => 0.75 * value + 0.125,
            None => value + 1.0,
            Some((earlier, earlier_gap)) => value - gap * (value - earlier) / (gap - earlier_gap),
        };
        if gap == 0.0 || !(..1e5).contains(&next.abs()) {
            return None;
        }
        self.input.bits = format.encode(if format.is_float() { next } else { next.round() });
        scenario.steered.push((source.on_any_vertex(), self.input.bits));
        (self.input.bits != bits).then_some(())
    }
}
