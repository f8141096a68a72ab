//! Looks for inputs on which two pipelines differ: first at random, then steered towards code that no run has reached.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::code::Key;
use super::compile::{Context, Precision};
use super::discrepancy::{Discrepancy, Standard};
use super::explain::Names;
use super::inputs::{Inputs, Pinned};
use super::novelty::Watch;
use super::number::Rounding;
use super::pipeline::Pipeline;
use super::pursuit::{Lead, Pursuit};
use super::resources::Resources;
use super::scenario::{Hostility, Scenario, Usages};
use super::steering::{Coverage, learn};
use super::trace::{Cause, Halt, Observation, Output, Trace};
use super::trial::{FIRST_BUDGET, Findings, Pair, Trial};
use super::world::Conditions;
use crate::outcome::Stop;
use crate::plan::{input_primitive, specialization};
use crate::random::Random;
use crate::spirv::{Decoration, ExecutionMode, Inst, Program};
use crate::{Options, Outcome, Side, Stage, Verdict};

/// Random runs for each scene that the options ask for. As many again may be steered, and twice as many
/// may vary the runs that met a rare goal.
const RUNS_PER_SCENE: u32 = 4;
/// The instructions after which no more runs start, for each scene, once there have been a few.
const WORK_PER_SCENE: u64 = 1 << 21;
/// A small pipeline gets up to sixteen times the runs, until it has run this many for each scene.
const LEAST_WORK_PER_SCENE: u64 = 1 << 15;
/// Novel floats are given up after this many times the random runs have brought them no further.
const PATIENCE: u32 = 8;
const FEW_RUNS: u32 = 6;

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

struct Search<'a> {
    options: &'a Options,
    resources: &'a Resources,
    full: &'a Pair,
    /// With `RelaxedPrecision` in 16 bits, if either pipeline has any.
    half: Option<&'a Pair>,
    tells_zeros_apart: bool,
    /// The bytes of the uniforms that the caller has fixed.
    pinned: Rc<FxHashMap<u64, u8>>,
    random: Random,
    usages: Rc<Usages>,
    coverage: [Coverage; 2],
    rarities: Pursuit,
    novelties: Pursuit,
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
    let old = compile(before, Precision::Full)?.with_bounds(&options.rounded_varyings);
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
        half = Some(Pair {
            old: compile(before, Precision::Half)?.with_bounds(&options.rounded_varyings),
            new: compile(after, Precision::Half)?,
        });
    }
    let keeps_zeros = before.iter().all(|program| program.mode(ExecutionMode::SignedZeroInfNanPreserve).is_some());
    let search = Search {
        options,
        resources: &context.resources,
        full: &full,
        half: half.as_ref(),
        tells_zeros_apart: keeps_zeros || options.bitwise,
        pinned: Rc::new(options.uniforms.iter().flat_map(|fixed| context.resources.bytes_of(fixed)).collect()),
        random: Random::new(options.seed, u64::MAX),
        usages: Rc::default(),
        coverage: [&full.old, &full.new].map(|pipeline| Coverage::new(pipeline.goals)),
        rarities: Pursuit::default(),
        novelties: Pursuit::default(),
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
        match self
            .at_random()
            .and_then(|()| self.steered())
            .and_then(|()| self.after_rarities())
            .and_then(|()| self.after_novelties())
        {
            Ok(()) => {
                Report { outcome: self.verdict(), new_is_undefined: false, old_is_undefined: self.old_is_undefined }
            }
            Err(difference) => *difference,
        }
    }

    fn wanted_runs(&self) -> u32 {
        self.options.scenes.saturating_mul(RUNS_PER_SCENE)
    }

    fn fresh_scenario(&self) -> Scenario {
        Scenario::new(self.options.seed, self.attempts, self.is_exact(), self.usages.clone())
    }

    /// Runs in which the old pipeline does something undefined say nothing, and are made up for.
    fn at_random(&mut self) -> Result<(), Box<Report>> {
        let wanted = self.wanted_runs();
        while self.wants_more(wanted) && self.attempts < wanted.saturating_mul(16) && self.has_time() {
            self.try_scenario(self.fresh_scenario(), self.attempts % 2 == 1)?;
        }
        Ok(())
    }

    fn steered(&mut self) -> Result<(), Box<Report>> {
        for turn in 0..self.wanted_runs() {
            let [first, second] = if turn % 4 == 3 { [1, 0] } else { [0, 1] };
            match self.coverage[first].steer(&mut self.random).or_else(|| self.coverage[second].steer(&mut self.random))
            {
                Some(scenario) if self.has_time() => self.try_scenario(scenario, self.attempts % 2 == 1)?,
                _ => break,
            }
        }
        Ok(())
    }

    fn after_rarities(&mut self) -> Result<(), Box<Report>> {
        for _ in 0..self.wanted_runs().saturating_mul(2) {
            let mut scenario = self.fresh_scenario();
            match self.rarities.follow(self.options.scenes.saturating_mul(2), &mut scenario, &mut self.random) {
                Some(_) if self.has_time() => self.try_scenario(scenario, self.attempts % 2 == 1)?,
                _ => break,
            }
        }
        Ok(())
    }

    fn after_novelties(&mut self) -> Result<(), Box<Report>> {
        while self.novelties.fruitless < self.wanted_runs().saturating_mul(PATIENCE) && self.has_time() {
            let mut scenario = self.fresh_scenario();
            let Some(is_half) = self.novelties.follow(u32::MAX, &mut scenario, &mut self.random) else { break };
            self.try_scenario(scenario, is_half)?;
        }
        Ok(())
    }

    fn trial(&self, scenario: &Scenario, half: Option<&'a Pair>, is_rough: bool) -> Trial<'a> {
        let (options, is_exact) = (self.options, self.is_exact() && half.is_none() && !is_rough);
        let rounding = Rounding {
            is_lowered: options.lowered && !options.bitwise,
            nan_is_undefined: !is_exact,
            is_rough,
            is_half: half.is_some(),
            noise: None,
            watch: Watch::Off,
        };
        let covers_one = [&self.full.old, &self.full.new]
            .iter()
            .any(|it| it.code(Stage::Fragment).is_some_and(|code| code.writes_memory));
        let is_lowered = options.lowered && !options.bitwise;
        Trial {
            pair: half.unwrap_or(self.full),
            resources: self.resources,
            full: half.and(Some(self.full)),
            conditions: Conditions {
                side: Side::Before,
                seed: scenario.placement,
                covers_one,
                rounding,
                budget: self.budget,
            },
            standard: Standard {
                allows_rounding: !is_exact,
                rounds_invariants: is_lowered || is_rough || half.is_some(),
                tolerance: if is_lowered { options.tolerance } else { 0.0 },
                tells_zeros_apart: self.tells_zeros_apart && is_exact,
                // The exact run of the same scenario has checked them, and roughness may turn any branch around one.
                checks_accesses: !(options.lowered || is_rough && self.is_exact()),
            },
            most_ulps: match (half, is_lowered) {
                (Some(_), _) => 2.0,
                (None, true) => 64.0,
                (None, false) => 8.0,
            },
        }
    }

    /// Fails with the report of a difference.
    fn try_scenario(&mut self, scenario: Scenario, tries_half: bool) -> Result<(), Box<Report>> {
        self.attempts += 1;
        let scenario = Rc::new(scenario);
        let mut inputs = Inputs::new(Rc::new(Pinned { maker: scenario.clone(), bytes: self.pinned.clone() }));
        // Even under fast math, half the runs interpolate exactly, so that depth can be held to its bits.
        let trial = self.trial(&scenario, None, !self.is_exact() && self.attempts % 4 >= 2);
        let old = trial.run_old(&mut inputs, self.is_exact());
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
        let lead = Lead::new(&scenario, &inputs, &findings.new, false, &mut self.random);
        self.novelties.add(&lead, findings.new.watch.sites());
        self.rarities.add(&lead, (0..).zip(&old.goals).filter(|(_, goal)| goal.is_met).map(|(goal, _)| goal));
        self.values += findings.expected.iter().filter(|seen| self.is_evidence(seen)).count();
        self.last_halt = old.lost_fragment.or(self.last_halt);
        for (coverage, trace) in self.coverage.iter_mut().zip([&old, &findings.new]) {
            coverage.add(&scenario, &inputs, trace, &mut self.random);
        }
        // What is exact here must also be no worse than before on a phone, and under a rough interpolator.
        let is_rasterized = self.full.old.code(Stage::Fragment).is_some();
        let variant = match self.half {
            Some(half) if tries_half => self.trial(&scenario, Some(half), false),
            _ if self.attempts % 4 == 1 && self.is_exact() && is_rasterized => self.trial(&scenario, None, true),
            _ => return Ok(()),
        };
        let old = variant.run_old(&mut inputs, self.is_exact() && variant.full.is_some());
        if old.halt.is_none() {
            let findings = self.judge(&variant, &old, &mut inputs)?;
            self.novelties
                .add(&Lead::new(&scenario, &inputs, &findings.new, true, &mut self.random), findings.new.watch.sites());
        }
        Ok(())
    }

    fn judge(&mut self, trial: &Trial<'_>, old: &Trace, inputs: &mut Inputs) -> Result<Findings, Box<Report>> {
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
        let is_rounding =
            self.options.fast_math && trial.full.is_none() && trial.is_new_rounding(difference, &findings.new, inputs);
        if is_rounding {
            detail.push_str("; fast math has magnified a rounding error");
        }
        let new_is_undefined = !matches!(difference, Discrepancy::Value { .. });
        Err(Box::new(Report {
            outcome: Outcome { is_rounding, ..Outcome::new(Verdict::Different, detail) },
            new_is_undefined,
            old_is_undefined: self.old_is_undefined,
        }))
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
