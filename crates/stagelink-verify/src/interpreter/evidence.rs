//! Counts what the runs without a difference have shown, and says whether that is enough for `same`.

use super::code::Key;
use super::number::Origin;
use super::pipeline::Pipeline;
use super::scenario::{Hostility, Scenario};
use super::steering::Coverage;
use super::trace::{Cause, Halt, Observation, Output, Trace};
use crate::{Outcome, Stage, Verdict};

#[derive(Default)]
pub struct Evidence {
    /// The runs whose results were compared, and how many of those results say something.
    pub runs: u32,
    pub values: usize,
    /// On ordinary values, the old stages did something undefined, so a device may draw anything.
    pub old_is_undefined: bool,
    saw_undefined_result: bool,
    last_halt: Option<Halt>,
}

fn is_finite(seen: &Observation) -> bool {
    seen.format.decode(seen.cell.bits).is_finite()
}

impl Evidence {
    /// Takes in any run of the old pipeline.
    pub fn note_undefined(&mut self, scenario: &Scenario, old: &Trace) {
        let is_shown = |seen: &&Observation| !matches!(seen.output, Output::Vertex { key: Key::BuiltIn(..), .. });
        let mut shown = old.observations.iter().filter(is_shown);
        let halts = [old.halt, old.lost_fragment].iter().flatten().any(|halt| halt.cause != Cause::Endless);
        let is_undefined = shown.clone().any(|seen| seen.cell.undefined) || halts || old.stray_load.is_some();
        self.saw_undefined_result |= is_undefined || !shown.all(is_finite);
        let is_ordinary =
            !scenario.has_wide_integers && !matches!(scenario.hostility, Hostility::Large | Hostility::Extreme);
        self.old_is_undefined |= is_undefined && is_ordinary;
        self.last_halt = old.halt.or(old.lost_fragment).or(self.last_halt);
    }

    /// Takes in the results of a run that was compared. Returns whether it was *telling*: some result is not zero and
    /// depends on an input, so that a small fault on the way could have shown.
    pub fn add(&mut self, old: &Pipeline, results: &[Observation]) -> bool {
        let shades = old.code(Stage::Fragment).is_some_and(|code| code.outputs.iter().any(|port| port.is_used));
        let is_purpose = |seen: &Observation| match seen.output {
            Output::Fragment { .. } | Output::Memory(_) => true,
            Output::Vertex { .. } | Output::Capture { .. } | Output::Payload { .. } | Output::Discard { .. } => !shades,
            _ => false,
        };
        let mut values = results.iter().filter(|seen| is_purpose(seen) && !seen.cell.undefined && is_finite(seen));
        (self.runs, self.values) = (self.runs + 1, self.values + values.clone().count());
        values.any(|seen| seen.cell.bits != 0 && (seen.cell.origin != Origin::NONE || !shades))
    }

    pub fn verdict(&self, old: &Pipeline, coverage: &Coverage) -> Outcome {
        let blocks: Vec<u32> = old.codes().flat_map(|code| &code.blocks).copied().collect();
        let reached = blocks.iter().filter(|&&goal| coverage.is_met(goal)).count();
        let share = format!("{}% of blocks reached", 100 * reached / blocks.len().max(1));
        let shows_nothing = self.runs > 0 && reached == blocks.len() && !self.saw_undefined_result;
        let mut outcome = if self.values > 0 || shows_nothing {
            Outcome::new(Verdict::Same, format!("{} runs, {} values, {share}", self.runs, self.values))
        } else {
            let why = match self.last_halt {
                Some(halt) => format!("the old {} stage {}", halt.stage.extension(), halt.cause.describe()),
                None => "no run of the old stages gave a result that is defined and finite".to_owned(),
            };
            Outcome::new(Verdict::Inconclusive, format!("{why}; {share}"))
        };
        outcome.blocks_reached = Some(reached as f64 / blocks.len().max(1) as f64);
        outcome
    }
}
