//! Looks for inputs on which two pipelines differ: first at random, then steered towards code that no run has reached.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::code::Key;
use super::compile::{Context, Precision};
use super::discrepancy::{Discrepancy, Standard, expected};
use super::explain::{Names, assignment};
use super::inputs::{Input, Inputs, Source};
use super::number::{Class, Noise, Rounding};
use super::pipeline::Pipeline;
use super::resources::Resources;
use super::scenario::{Hostility, Scenario, Usages};
use super::steering::{Coverage, learn};
use super::trace::{Cause, Halt, Observation, Output, Trace};
use super::world::Conditions;
use crate::outcome::Stop;
use crate::plan::{input_primitive, specialization};
use crate::random::Random;
use crate::spirv::{Decoration, ExecutionMode, Inst, Program};
use crate::{Options, Outcome, Side, Stage, Verdict};

/// Random runs for each scene that the options ask for. As many again may be steered.
const RUNS_PER_SCENE: u32 = 4;
/// The instructions that one run may take at first.
const FIRST_BUDGET: u64 = 1 << 17;
/// The instructions that may go into finding the inputs behind a difference.
const EXPLAINING_WORK: u64 = 1 << 24;
/// The instructions after which no more runs start, for each scene, once there have been a few.
const WORK_PER_SCENE: u64 = 1 << 21;
/// A small pipeline gets up to sixteen times the runs, until it has run this many for each scene.
const LEAST_WORK_PER_SCENE: u64 = 1 << 15;
const FEW_RUNS: u32 = 6;
/// How often the old pipeline is run with noise before a difference counts.
const NOISY_RUNS: u32 = 40;
const MOST_NAMED_INPUTS: usize = 6;

/// What the interpreter found.
pub struct Report {
    pub outcome: Outcome,
    /// The new stages do something undefined, and so should not go to a driver.
    pub new_is_undefined: bool,
    /// On ordinary values, the old stages did something undefined, so a device may draw anything.
    pub old_is_undefined: bool,
}

impl Report {
    pub fn of(outcome: Outcome) -> Report {
        Report { outcome, new_is_undefined: false, old_is_undefined: false }
    }
}

/// The old and the new pipeline, compiled alike.
struct Pair {
    old: Pipeline,
    new: Pipeline,
}

/// One way to run a pair and to compare its results.
struct Trial<'a> {
    pair: &'a Pair,
    resources: &'a Resources,
    /// The pair at full precision, if this one is not.
    full: Option<&'a Pair>,
    conditions: Conditions,
    standard: Standard,
    /// The largest noise, in units in the last place.
    most_ulps: f64,
}

/// What a trial showed.
struct Findings {
    new: Trace,
    expected: Vec<Observation>,
    difference: Option<Discrepancy>,
    work: u64,
}

struct Search<'a> {
    options: &'a Options,
    resources: &'a Resources,
    full: &'a Pair,
    /// With `RelaxedPrecision` in 16 bits, if either pipeline has any.
    half: Option<&'a Pair>,
    tells_zeros_apart: bool,
    random: Random,
    usages: Rc<Usages>,
    coverage: [Coverage; 2],
    budget: u64,
    work: u64,
    attempts: u32,
    /// The runs whose results were compared, and how many of those results say something.
    runs: u32,
    values: usize,
    saw_undefined_result: bool,
    old_is_undefined: bool,
    last_halt: Option<Halt>,
}

/// Both lists hold the same stages, in order.
pub fn search(before: &[Program], after: &[Program], options: &Options) -> Result<Report, Stop> {
    let sizing = before.iter().chain(after).flat_map(specialization::sizing_spec_ids).collect();
    let mut context = Context { resources: Resources::default(), sizing };
    let vertices = input_primitive(before).1;
    let mut compile =
        |programs, precision| Pipeline::new(programs, &mut context, precision, vertices, options.no_fragment);
    let old = compile(before, Precision::Full)?;
    let full = match compile(after, Precision::Full) {
        Ok(new) => Pair { old, new },
        Err(Stop::Failed(error)) => {
            return Ok(Report { new_is_undefined: true, ..Report::of(Outcome::invalid(error)) });
        }
        Err(unsupported) => return Err(unsupported),
    };
    let is_relaxed = |inst: &Inst| inst.decoration() == Some(Decoration::RelaxedPrecision);
    let mut half = None;
    if before.iter().chain(after).any(|program| program.module.insts.iter().any(is_relaxed)) {
        half = Some(Pair { old: compile(before, Precision::Half)?, new: compile(after, Precision::Half)? });
    }
    let keeps_zeros = before.iter().any(|program| program.mode(ExecutionMode::SignedZeroInfNanPreserve).is_some());
    let search = Search {
        options,
        resources: &context.resources,
        full: &full,
        half: half.as_ref(),
        tells_zeros_apart: keeps_zeros || options.bitwise,
        random: Random::new(options.seed, u64::MAX),
        usages: Rc::default(),
        coverage: [&full.old, &full.new].map(|pipeline| Coverage::new(pipeline.goals)),
        budget: FIRST_BUDGET,
        work: 0,
        attempts: 0,
        runs: 0,
        values: 0,
        saw_undefined_result: false,
        old_is_undefined: false,
        last_halt: None,
    };
    Ok(search.finish())
}

impl<'a> Search<'a> {
    fn is_exact(&self) -> bool {
        self.options.bitwise || !(self.options.fast_math || self.options.lowered)
    }

    fn allowed_work(&self) -> u64 {
        WORK_PER_SCENE * u64::from(self.options.scenes)
    }

    fn has_time(&self) -> bool {
        self.work < self.allowed_work() || (self.runs < FEW_RUNS && self.work < 8 * self.allowed_work())
    }

    fn wants_more(&self, wanted: u32) -> bool {
        self.runs < wanted || self.values == 0 || self.work < LEAST_WORK_PER_SCENE * u64::from(self.options.scenes)
    }

    fn finish(mut self) -> Report {
        let wanted = self.options.scenes.saturating_mul(RUNS_PER_SCENE);
        let mut number = 0;
        // Runs in which the old pipeline does something undefined say nothing, and are made up for.
        while self.wants_more(wanted) && number < wanted.saturating_mul(16) && self.has_time() {
            let scenario = Scenario::new(self.options.seed, number, self.is_exact(), self.usages.clone());
            if let Err(report) = self.try_scenario(scenario) {
                return report;
            }
            number += 1;
        }
        for turn in 0..wanted {
            let [first, second] = if turn % 4 == 3 { [1, 0] } else { [0, 1] };
            let steered =
                self.coverage[first].steer(&mut self.random).or_else(|| self.coverage[second].steer(&mut self.random));
            let Some(scenario) = steered else { break };
            if !self.has_time() {
                break;
            }
            if let Err(report) = self.try_scenario(scenario) {
                return report;
            }
        }
        Report { outcome: self.verdict(), new_is_undefined: false, old_is_undefined: self.old_is_undefined }
    }

    fn trial(&self, scenario: &Scenario, half: Option<&'a Pair>, is_rough: bool) -> Trial<'a> {
        let (options, is_exact) = (self.options, self.is_exact() && half.is_none() && !is_rough);
        let rounding = Rounding { nan_is_undefined: !is_exact, is_rough, noise: None };
        let is_lowered = options.lowered && !options.bitwise;
        Trial {
            pair: half.unwrap_or(self.full),
            resources: self.resources,
            full: half.and(Some(self.full)),
            conditions: Conditions { side: Side::Before, seed: scenario.seed, rounding, budget: self.budget },
            standard: Standard {
                allows_rounding: !is_exact,
                rounds_invariants: is_lowered || is_rough || half.is_some(),
                tolerance: if is_lowered { options.tolerance } else { 0.0 },
                tells_zeros_apart: self.tells_zeros_apart && is_exact,
                checks_accesses: !options.lowered,
            },
            most_ulps: match (half, is_lowered) {
                (Some(_), _) => 2.0,
                (None, true) => 64.0,
                (None, false) => 8.0,
            },
        }
    }

    /// Fails with the report of a difference.
    fn try_scenario(&mut self, scenario: Scenario) -> Result<(), Report> {
        self.attempts += 1;
        let scenario = Rc::new(scenario);
        let mut inputs = Inputs::new(scenario.clone());
        // Even under fast math, half the runs interpolate exactly, so that depth can be held to its bits.
        let trial = self.trial(&scenario, None, !self.is_exact() && self.attempts % 4 >= 2);
        let old = trial.run_old(&mut inputs);
        self.work += old.work;
        learn(&mut self.usages, &inputs, &old, &mut self.random);
        self.note_undefined(&scenario, &old);
        if let Some(halt) = old.halt {
            self.last_halt = Some(halt);
            // Where most runs are cut short, the loops are long by nature.
            if halt.cause == Cause::Endless && self.attempts > 4 * self.runs + 1 {
                self.budget = (2 * self.allowed_work()).min(8 * self.budget);
            }
            return Ok(());
        }
        let findings = self.judge(&trial, &old, &mut inputs)?;
        self.runs += 1;
        self.values += findings.expected.iter().filter(|seen| self.is_evidence(seen)).count();
        self.last_halt = old.lost_fragment.or(self.last_halt);
        for (coverage, trace) in self.coverage.iter_mut().zip([&old, &findings.new]) {
            coverage.add(&scenario, &inputs, trace, &mut self.random);
        }
        // What is exact here must also be no worse than before on a phone, and under a rough interpolator.
        let is_rasterized = self.full.old.code(Stage::Fragment).is_some();
        let variant = match self.half {
            Some(half) if self.attempts.is_multiple_of(2) => self.trial(&scenario, Some(half), false),
            _ if self.attempts % 4 == 1 && self.is_exact() && is_rasterized => self.trial(&scenario, None, true),
            _ => return Ok(()),
        };
        let old = variant.run_old(&mut inputs);
        if old.halt.is_none() {
            self.judge(&variant, &old, &mut inputs)?;
        }
        Ok(())
    }

    fn judge(&mut self, trial: &Trial<'_>, old: &Trace, inputs: &mut Inputs) -> Result<Findings, Report> {
        let findings = trial.compare(old, inputs);
        self.work += findings.work;
        let Some(difference) = findings.difference else { return Ok(findings) };
        let names = Names { pipeline: &self.full.old, resources: self.resources };
        let mut detail = names.discrepancy(&difference);
        if trial.full.is_some() {
            detail.insert_str(0, "with RelaxedPrecision in 16 bits, ");
        } else if trial.conditions.rounding.is_rough {
            detail.insert_str(0, "with interpolation that rounds, ");
        }
        let causes = trial.causes(&names, inputs, &difference, old.work);
        if !causes.is_empty() {
            detail = format!("{detail}, where {}", causes.join("; "));
        }
        let new_is_undefined = !matches!(difference, Discrepancy::Value { .. });
        Err(Report {
            outcome: Outcome::new(Verdict::Different, detail),
            new_is_undefined,
            old_is_undefined: self.old_is_undefined,
        })
    }

    fn note_undefined(&mut self, scenario: &Scenario, old: &Trace) {
        let is_shown = |seen: &&Observation| !matches!(seen.output, Output::Vertex { key: Key::BuiltIn(..), .. });
        let has_undefined_result = old.observations.iter().filter(is_shown).any(|seen| seen.cell.undefined);
        let halts = [old.halt, old.lost_fragment].iter().flatten().any(|halt| halt.cause != Cause::Endless);
        let is_undefined = has_undefined_result || halts || old.stray_load.is_some();
        let is_wild = |seen: &Observation| !seen.format.decode(seen.cell.bits).is_finite();
        self.saw_undefined_result |= is_undefined || old.observations.iter().filter(is_shown).any(is_wild);
        let is_ordinary =
            !scenario.has_wide_integers && !matches!(scenario.hostility, Hostility::Large | Hostility::Extreme);
        self.old_is_undefined |= is_undefined && is_ordinary;
    }

    /// Whether a result is of the kind that the pipeline is there for, and a wrong one would have shown.
    fn is_evidence(&self, seen: &Observation) -> bool {
        let shades =
            self.full.old.code(Stage::Fragment).is_some_and(|code| code.outputs.iter().any(|port| port.is_used));
        let is_purpose = match seen.output {
            Output::Fragment { .. } | Output::Memory(_) => true,
            Output::Vertex { .. } | Output::Capture { .. } | Output::Payload { .. } | Output::Discard { .. } => !shades,
            _ => false,
        };
        is_purpose
            && !seen.cell.undefined
            && (!seen.format.is_float() || seen.format.decode(seen.cell.bits).is_finite())
    }

    fn verdict(&self) -> Outcome {
        let blocks: Vec<u32> = self.full.old.codes().flat_map(|code| &code.blocks).copied().collect();
        let reached = blocks.iter().filter(|&&goal| self.coverage[0].is_met(goal)).count();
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

impl Trial<'_> {
    fn run_old(&self, inputs: &mut Inputs) -> Trace {
        self.pair.old.run(self.resources, inputs, self.conditions.clone())
    }

    fn run_new(&self, inputs: &mut Inputs, old: &Trace) -> Trace {
        // Lowered arithmetic and unrolled accesses take many steps for one.
        let budget = FIRST_BUDGET * 8 + old.work * 64;
        self.pair.new.run(self.resources, inputs, Conditions { side: Side::After, budget, ..self.conditions.clone() })
    }

    /// Runs the new pipeline, and then the old one with noise until every difference is excused or hope is gone.
    fn compare(&self, old: &Trace, inputs: &mut Inputs) -> Findings {
        let new = self.run_new(inputs, old);
        let expected = expected(old, &new, inputs);
        let mut open = self.standard.discrepancies(old, &new, &expected, inputs);
        let mut work = new.work;
        let mut difference = open.iter().copied().find(|it| !self.standard.may_excuse(it));
        for attempt in 0..NOISY_RUNS {
            if open.is_empty() || difference.is_some() {
                break;
            }
            let mut conditions = Conditions { budget: FIRST_BUDGET + 4 * old.work, ..self.conditions.clone() };
            let pipeline = match self.full {
                // The new pipeline may be more precise.
                Some(full) if attempt == 0 => &full.old,
                _ => {
                    // The largest noise excuses most; smaller noise finds the other side of a near threshold.
                    let ulps = if attempt % 4 == 3 { self.most_ulps / 4.0 } else { self.most_ulps };
                    conditions.rounding.noise =
                        Some(Noise { random: Random::new(conditions.seed, attempt.into()), ulps });
                    &self.pair.old
                }
            };
            let other = pipeline.run(self.resources, inputs, conditions);
            work += other.work;
            open.retain(|discrepancy| !discrepancy.is_excused_by(&other, inputs));
        }
        difference = difference.or(open.first().copied());
        Findings { new, expected, difference, work }
    }

    /// The inputs that have a part in a difference. Those without which it goes away come first, and
    /// attributes last.
    fn causes(&self, names: &Names<'_>, inputs: &Inputs, difference: &Discrepancy, work: u64) -> Vec<String> {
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
            let old = self.run_old(&mut changed);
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
