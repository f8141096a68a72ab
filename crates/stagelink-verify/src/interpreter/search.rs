//! Looks for inputs on which two pipelines differ: at random, then steered towards code that no run has reached, and
//! at length if a result depends on something that only the new pipeline computes.

use std::rc::Rc;

use super::code::Goal;
use super::evidence::Evidence;
use super::examiner::{Difference, Examiner, Manner};
use super::inputs::Inputs;
use super::pursuit::{Lead, Pursuit};
use super::scenario::{Scenario, Usages};
use super::steering::{Coverage, learn};
use super::tie::{self, Tie};
use super::trace::{Cause, Trace};
use super::trial::FIRST_BUDGET;
use crate::outcome::Stop;
use crate::random::Random;
use crate::spirv::Program;
use crate::{Options, Outcome, Stage};

/// The random runs of a round, for each scene that the options ask for. As many again may be steered, and twice as
/// many may vary the runs that met a rare goal.
const RUNS_PER_SCENE: u32 = 4;
/// A goal is rare until so many runs have met it, for each scene.
const FAMILIAR_PER_SCENE: u32 = 3;
/// While some conditions have gone only one way, rounds are added: this many, and one more for each of them.
/// There are never more rounds than scenes.
const SPARE_ROUNDS: usize = 3;
const MOST_ROUNDS: usize = 16;
/// The instructions after which no more runs start, for each scene, once there have been a few.
const WORK_PER_SCENE: u64 = 1 << 21;
const FEW_RUNS: u32 = 6;
/// A small pipeline gets up to sixteen times the runs, until it has run this many for each scene.
const LEAST_WORK_PER_SCENE: u64 = 1 << 15;
/// After a suspicious run the search takes at most so many times that work, and at least an eighth of it for each
/// round that it may have.
const SUSPICION: u64 = 6;
/// In between, it ends when this many times the random runs have brought nothing novel any further.
const PATIENCE: u32 = 16;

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

/// A search ends early with the first difference.
type Searched<T = ()> = Result<T, Box<Difference>>;

struct Search<'a> {
    options: &'a Options,
    examiner: &'a Examiner<'a>,
    evidence: Evidence,
    random: Random,
    usages: Rc<Usages>,
    /// Of the old pipeline and of the new.
    coverage: [Coverage; 2],
    rarities: Pursuit,
    /// These two have only the sites of suspicious runs. Those of `edges` are the goals of novel comparisons.
    novelties: Pursuit,
    edges: Pursuit,
    /// Whether the new pipeline has been more precise in 16 bits, which explains that it computes something novel.
    is_more_precise: bool,
    /// The instructions that one run may take.
    budget: u64,
    work: u64,
    attempts: u32,
}

/// Both lists hold the same stages, in order.
pub fn search(before: &[Program], after: &[Program], options: &Options) -> Result<Report, Stop> {
    let examiner = match Examiner::new(before, after, options)? {
        Ok(examiner) => examiner,
        Err(error) => return Ok(Report { new_is_undefined: true, ..Report::of(Outcome::invalid(error)) }),
    };
    let mut search = Search {
        options,
        examiner: &examiner,
        evidence: Evidence::default(),
        random: Random::new(options.seed, u64::MAX),
        usages: Rc::default(),
        coverage: [&examiner.full.old, &examiner.full.new].map(Coverage::new),
        rarities: Pursuit::default(),
        novelties: Pursuit::default(),
        edges: Pursuit::default(),
        is_more_precise: false,
        budget: FIRST_BUDGET,
        work: 0,
        attempts: 0,
    };
    let (outcome, new_is_undefined) = match search.rounds().and_then(|()| search.after_novelties()) {
        Ok(()) => (search.evidence.verdict(&examiner.full.old, &search.coverage[0]), false),
        Err(difference) => (difference.outcome, difference.is_undefined),
    };
    Ok(Report { outcome, new_is_undefined, old_is_undefined: search.evidence.old_is_undefined })
}

impl Search<'_> {
    fn wanted_runs(&self) -> u32 {
        self.options.scenes.saturating_mul(RUNS_PER_SCENE)
    }

    fn allowed_work(&self) -> u64 {
        WORK_PER_SCENE * u64::from(self.options.scenes)
    }

    fn most_rounds(&self) -> usize {
        (self.options.scenes as usize).clamp(1, MOST_ROUNDS)
    }

    fn has_time(&self) -> bool {
        let factor = if self.novelties.is_empty() { 1 } else { SUSPICION };
        self.work < self.allowed_work() * if self.evidence.runs < FEW_RUNS { 8 } else { factor }
    }

    fn has_patience(&self) -> bool {
        self.novelties.fruitless < self.wanted_runs().saturating_mul(PATIENCE)
            || !self.is_more_precise && self.work < self.allowed_work() / 8 * self.most_rounds() as u64
    }

    fn fresh_scenario(&self) -> Scenario {
        Scenario::new(self.options.seed, self.attempts, self.examiner.is_exact(), self.usages.clone())
    }

    fn rounds(&mut self) -> Searched {
        for round in 0..self.most_rounds() {
            self.at_random()?;
            self.steered()?;
            self.after_rarities()?;
            let open = self.coverage.iter().map(Coverage::open_outcomes).max().unwrap_or(0);
            if self.evidence.values == 0 || open == 0 || round >= SPARE_ROUNDS + open {
                break;
            }
            self.coverage.iter_mut().for_each(Coverage::forget_attempts);
        }
        Ok(())
    }

    /// Runs in which the old pipeline does something undefined say nothing, and are made up for.
    fn at_random(&mut self) -> Searched {
        let wanted = self.evidence.runs.saturating_add(self.wanted_runs());
        let most_attempts = self.attempts.saturating_add(self.wanted_runs().saturating_mul(16));
        let least_work = LEAST_WORK_PER_SCENE * u64::from(self.options.scenes);
        while (self.evidence.runs < wanted || self.evidence.values == 0 || self.work < least_work)
            && self.attempts < most_attempts
            && self.has_time()
        {
            self.try_scenario(self.fresh_scenario(), self.attempts % 2 == 1)?;
        }
        Ok(())
    }

    fn steered(&mut self) -> Searched {
        for turn in 0..self.wanted_runs() {
            let mut sides = if turn % 4 == 3 { [1, 0] } else { [0, 1] }.into_iter();
            match sides.find_map(|side| self.coverage[side].steer(&mut self.random)) {
                Some(scenario) if self.has_time() => self.try_scenario(scenario, self.attempts % 2 == 1)?,
                _ => break,
            };
        }
        Ok(())
    }

    fn after_rarities(&mut self) -> Searched {
        let familiar = self.options.scenes.saturating_mul(FAMILIAR_PER_SCENE);
        for _ in 0..self.wanted_runs().saturating_mul(2) {
            let mut scenario = self.fresh_scenario();
            if self.rarities.follow(familiar, &mut scenario, &mut self.random).is_none() || !self.has_time() {
                break;
            }
            self.try_scenario(scenario, self.attempts % 2 == 1)?;
        }
        Ok(())
    }

    fn after_novelties(&mut self) -> Searched {
        while self.has_time() && self.has_patience() {
            let mut scenario = self.fresh_scenario();
            if self.random.chance(0.2)
                && let Some((goal, _)) = self.edges.follow(u32::MAX, &mut scenario, &mut self.random)
            {
                self.seek_tie(goal as Goal, scenario)?;
                continue;
            }
            let Some((_, is_half)) = self.novelties.follow(u32::MAX, &mut scenario, &mut self.random) else { break };
            self.try_scenario(scenario, is_half)?;
        }
        Ok(())
    }

    fn seek_tie(&mut self, goal: Goal, mut scenario: Scenario) -> Searched {
        let mut tie = None;
        for _ in 0..tie::MOST_STEPS {
            let Some((inputs, new)) = self.try_scenario(scenario.clone(), false)? else { break };
            tie = tie.or_else(|| Tie::new(goal, &inputs, &new, &mut self.random));
            if tie.as_mut().and_then(|tie| tie.step(&new, &mut scenario)).is_none() {
                break;
            }
        }
        Ok(())
    }

    /// Gives the run of the new pipeline, unless the old one halted.
    fn try_scenario(&mut self, scenario: Scenario, tries_half: bool) -> Searched<Option<(Inputs, Trace)>> {
        self.attempts += 1;
        let (examiner, scenario) = (self.examiner, Rc::new(scenario));
        let mut inputs = examiner.inputs(scenario.clone());
        // Even under fast math, half the runs interpolate exactly, so that depth can be held to its bits.
        let manner = if !examiner.is_exact() && self.attempts % 4 >= 2 { Manner::Rough } else { Manner::Plain };
        let trial = examiner.trial(&scenario, manner, self.budget);
        let old = trial.run_old(&mut inputs, examiner.is_exact());
        self.work += old.work;
        learn(&mut self.usages, &inputs, &old, &mut self.random);
        self.evidence.note_undefined(&scenario, &old);
        if let Some(halt) = old.halt {
            // Where most runs are cut short, the loops are long by nature.
            if halt.cause == Cause::Endless && self.attempts > 4 * self.evidence.runs + 1 {
                self.budget = (2 * self.allowed_work()).min(8 * self.budget);
            }
            return Ok(None);
        }
        let findings = examiner.compare(&trial, &old, &mut inputs)?;
        self.work += findings.work;
        let (is_telling, new) = (self.evidence.add(&examiner.full.old, &findings.expected), findings.new);
        let lead = Lead::new(&scenario, &inputs, &new, false, &mut self.random);
        if findings.is_suspicious {
            self.novelties.add(&lead, new.watch.sites(), is_telling);
            self.edges.add(&lead, new.watch.edges(), is_telling);
        }
        // Goals are numbered apart from the cells that are sites.
        let met = (1 << 48..).zip(old.goals.iter().chain(&new.goals)).filter(|(_, goal)| goal.is_met);
        self.rarities.add(&lead, met.map(|(site, _)| site).chain(new.watch.sites()), is_telling);
        for (coverage, trace) in self.coverage.iter_mut().zip([&old, &new]) {
            coverage.add(&scenario, &inputs, trace, &mut self.random);
        }
        // What is exact here must also be no worse than before on a phone, and under a rough interpolator.
        if tries_half && examiner.has_relaxed() {
            self.try_again(&scenario, Manner::Half, &mut inputs)?;
        } else if self.attempts % 8 == 1 && examiner.is_exact() && examiner.full.old.code(Stage::Fragment).is_some() {
            self.try_again(&scenario, Manner::Rough, &mut inputs)?;
        }
        Ok(Some((inputs, new)))
    }

    fn try_again(&mut self, scenario: &Scenario, manner: Manner, inputs: &mut Inputs) -> Searched {
        let (trial, is_half) = (self.examiner.trial(scenario, manner, self.budget), manner == Manner::Half);
        let old = trial.run_old(inputs, self.examiner.is_exact() && is_half);
        if old.halt.is_some() {
            return Ok(());
        }
        let findings = self.examiner.compare(&trial, &old, inputs)?;
        self.work += findings.work;
        self.is_more_precise |= is_half && findings.is_excused;
        if findings.is_suspicious {
            let lead = Lead::new(scenario, inputs, &findings.new, is_half, &mut self.random);
            self.novelties.add(&lead, findings.new.watch.sites(), true);
        }
        Ok(())
    }
}
