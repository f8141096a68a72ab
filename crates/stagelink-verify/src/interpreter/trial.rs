//! Runs both pipelines on one set of inputs, and decides whether rounding explains what differs.

use std::collections::BTreeMap;

use super::discrepancy::{Discrepancy, Standard, expected};
use super::explain::{Names, assignment};
use super::inputs::{Input, Inputs, Source};
use super::novelty::Watch;
use super::number::{Class, Halving, Noise};
use super::pipeline::Pipeline;
use super::resources::Resources;
use super::trace::{Observation, Trace};
use super::world::Conditions;
use crate::Side;
use crate::random::Random;

/// The instructions that may go into finding the inputs behind a difference.
const EXPLAINING_WORK: u64 = 1 << 24;
/// How often the old pipeline is run with noise before a difference counts.
const NOISY_RUNS: u32 = 40;
/// How often it is then run with only some of its relaxed operations rounded.
const SPARING_RUNS: u32 = 60;
const MOST_NAMED_INPUTS: usize = 6;
/// The instructions that one run may take at first.
pub const FIRST_BUDGET: u64 = 1 << 17;

/// The old and the new pipeline, compiled alike.
pub struct Pair {
    pub old: Pipeline,
    pub new: Pipeline,
}

/// One way to run a pair and to compare its results.
pub struct Trial<'a> {
    pub pair: &'a Pair,
    pub resources: &'a Resources,
    /// The pair at full precision, if this one is not.
    pub full: Option<&'a Pair>,
    pub conditions: Conditions,
    pub standard: Standard,
    /// The largest noise, in units in the last place.
    pub most_ulps: f64,
}

/// What a trial showed.
pub struct Findings {
    pub new: Trace,
    pub expected: Vec<Observation>,
    pub difference: Option<Discrepancy>,
    /// Whether there were differences, and rounding explains them all.
    pub is_excused: bool,
    /// Whether a result depends on something novel. Code that is only speculated, or fills dead lanes, does not count.
    pub is_suspicious: bool,
    pub work: u64,
}

impl Trial<'_> {
    pub fn run_old(&self, inputs: &mut Inputs, is_watched: bool) -> Trace {
        let mut conditions = self.conditions.clone();
        conditions.rounding.watch = if is_watched { Watch::on_old() } else { Watch::Off };
        self.pair.old.run(self.resources, inputs, conditions)
    }

    fn run_new(&self, inputs: &mut Inputs, old: &Trace) -> Trace {
        // Lowered arithmetic and unrolled accesses take many steps for one.
        let budget = FIRST_BUDGET * 8 + old.work * 64;
        let mut conditions = Conditions { side: Side::After, budget, ..self.conditions.clone() };
        conditions.rounding.watch = old.watch.on_new();
        self.pair.new.run(self.resources, inputs, conditions)
    }

    /// Runs the new pipeline, and then the old one with noise until every difference is excused or hope is gone.
    pub fn compare(&self, old: &Trace, inputs: &mut Inputs) -> Findings {
        let new = self.run_new(inputs, old);
        let expected = expected(old, &new, inputs);
        let mut open = self.standard.discrepancies(old, &new, &expected, inputs);
        let mut work = new.work;
        let mut difference = open.iter().copied().find(|it| !self.standard.may_excuse(it));
        let differs = !open.is_empty();
        for attempt in 0..NOISY_RUNS + if self.full.is_some() { SPARING_RUNS } else { 0 } {
            if open.is_empty() || difference.is_some() {
                break;
            }
            let other = self.run_otherwise(Side::Before, attempt, old.work, inputs);
            work += other.work;
            open.retain(|discrepancy| !discrepancy.is_excused_by(&other, inputs));
        }
        difference = difference.or(open.first().copied());
        let is_tainted = |seen: &Observation| new.find(seen.output).is_some_and(|it| it.cell.is_tainted);
        let is_suspicious = new.watch.sites().next().is_some()
            && old.is_sound()
            && (new.acts_on_taint || expected.iter().any(|seen| self.standard.binds(seen) && is_tainted(seen)));
        Findings { new, expected, difference, is_excused: differs && open.is_empty(), is_suspicious, work }
    }

    /// Runs one of the pipelines again, with another rounding for each `attempt`.
    fn run_otherwise(&self, side: Side, attempt: u32, work: u64, inputs: &mut Inputs) -> Trace {
        let mut conditions = Conditions { side, budget: FIRST_BUDGET + 4 * work, ..self.conditions.clone() };
        let mut pair = self.pair;
        match self.full {
            // The new pipeline may be more precise than the old, everywhere or in places.
            Some(full) if attempt == 0 => pair = full,
            Some(_) if attempt >= NOISY_RUNS => {
                conditions.rounding.sparing = Some(attempt.into());
                conditions.rounding.halving = Some([Halving::AtBothEnds, Halving::OnArrival][attempt as usize % 2]);
            }
            None if attempt == 0 && conditions.rounding.is_rough => conditions.rounding.is_rough = false,
            _ => {
                // The largest noise excuses most; smaller noise finds the other side of a near threshold.
                let ulps = self.most_ulps * [1.0, 1.0, 0.25, 1.0, 1.0, 0.0, 1.0, 0.25][attempt as usize % 8];
                let mut random = Random::new(conditions.seed, attempt.into());
                let exact_ports = if ulps == 0.0 { random.bits() } else { 0 };
                let salt = (attempt % 3 == 2).then(|| random.bits());
                conditions.rounding.noise = Some(Noise { random, ulps, exact_ports, salt });
            }
        }
        if side == Side::Before { &pair.old } else { &pair.new }.run(self.resources, inputs, conditions)
    }

    /// Whether the new pipeline strays as far as this difference when it rounds in another way. It then computes the
    /// right formula, less precisely.
    pub fn is_new_rounding(&self, difference: Discrepancy, new: &Trace, inputs: &mut Inputs) -> bool {
        let reversed = match difference {
            Discrepancy::Value { old, new: Some(cell) } if !cell.undefined && self.standard.may_excuse(&difference) => {
                Discrepancy::Value { old: Observation { cell, ..old }, new: Some(old.cell) }
            }
            _ => return false,
        };
        (0..NOISY_RUNS)
            .any(|attempt| reversed.is_excused_by(&self.run_otherwise(Side::After, attempt, new.work, inputs), inputs))
    }

    /// The inputs that have a part in a difference. Those without which it goes away come first, and
    /// attributes last.
    pub fn causes(&self, names: &Names<'_>, inputs: &Inputs, difference: &Discrepancy, work: u64) -> Vec<String> {
        let mut vectors: BTreeMap<String, Vec<(String, usize)>> = BTreeMap::new();
        for (index, input) in inputs.list.iter().enumerate() {
            if let Some((vector, lane)) = names.input(input.source) {
                vectors.entry(vector).or_default().push((lane, index));
            }
        }
        let (mut causes, described) = (Vec::new(), names.discrepancy(difference));
        for (name, mut lanes) in vectors.into_iter().take((EXPLAINING_WORK / work.max(1)) as usize) {
            let mut changed = inputs.clone();
            lanes.iter().for_each(|&(_, index)| nudge(&mut changed.list[index], index));
            let old = self.run_old(&mut changed, false);
            let new = self.run_new(&mut changed, &old);
            let expected = expected(&old, &new, &mut changed);
            let left = self.standard.discrepancies(&old, &new, &expected, &mut changed);
            if old.halt.is_some() || !left.iter().any(|it| names.discrepancy(it) == described) {
                lanes.sort_by_key(|(lane, _)| lane.replace(".w", ".~"));
                let parts: Vec<(String, Input)> =
                    lanes.into_iter().map(|(lane, index)| (lane, inputs.list[index])).collect();
                let is_ordinary = |input: &Input| (0.01..100.0).contains(&input.format.decode(input.bits).abs());
                causes.push((
                    !left.is_empty(),
                    matches!(parts[0].1.source, Source::Attribute { .. }),
                    parts.iter().all(|part| is_ordinary(&part.1)),
                    assignment(&name, &parts),
                ));
            }
        }
        causes.sort();
        let more = causes.len().saturating_sub(MOST_NAMED_INPUTS);
        let named = causes.into_iter().take(MOST_NAMED_INPUTS).map(|cause| cause.3);
        named.chain((more > 0).then(|| format!("{more} more inputs matter"))).collect()
    }
}

/// Gives an input an ordinary value that differs from its old one and from its neighbours.
fn nudge(input: &mut Input, index: usize) {
    let value = input.format.decode(input.bits);
    input.bits = match input.format.class {
        Class::Float if value.abs() < 100.0 => input.format.encode(value * 0.83 + 0.29 + (index % 5) as f64 / 64.0),
        Class::Float => input.format.encode(0.61),
        _ => (input.bits == 0).into(),
    };
}
