//! Judges many pipelines on all cores and counts the outcomes.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;
use std::{fmt, thread};

use stagelink_testkit::Case;

use crate::fault::{Check, Evidence, Fault};
use crate::judge::Judge;
use crate::random::{self, SEEDS_PER_BUILD};

/// The outcomes of a run. It displays as a summary.
#[derive(Debug, Default)]
pub struct Tally {
    /// How many pipelines gave the same results.
    pub same: usize,
    /// The names of those that failed no check but whose results say nothing, by reason.
    pub inconclusive: BTreeMap<String, Vec<String>>,
    /// Those in which fast math has magnified a rounding error, by name.
    pub magnified: BTreeMap<String, String>,
    /// Those that failed, by name.
    pub faults: BTreeMap<String, Fault>,
}

impl Tally {
    pub(crate) fn add(&mut self, name: &str, outcome: Result<Evidence, Fault>) {
        match outcome {
            Ok(Evidence::Same) => self.same += 1,
            Ok(Evidence::Magnified(detail)) => drop(self.magnified.insert(name.to_owned(), detail)),
            Ok(Evidence::Inconclusive(detail)) => {
                let reason = detail.split(';').next().unwrap_or_default();
                self.inconclusive.entry(reason.to_owned()).or_default().push(name.to_owned());
            }
            Err(fault) => drop(self.faults.insert(name.to_owned(), fault)),
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, fault) in &self.faults {
            writeln!(f, "FAIL {name}: {fault}")?;
        }
        for (name, detail) in &self.magnified {
            writeln!(f, "rounding {name}: {detail}")?;
        }
        for (reason, names) in &self.inconclusive {
            writeln!(f, "inconclusive, {} such as {}: {reason}", names.len(), names[0])?;
        }
        let inconclusive: usize = self.inconclusive.values().map(Vec::len).sum();
        let (same, magnified, failed) = (self.same, self.magnified.len(), self.faults.len());
        write!(
            f,
            "{same} were the same, {magnified} rounded worse under fast math, {inconclusive} inconclusive, {failed} failed"
        )
    }
}

/// Calls `work` on each item, on as many threads as there are cores.
pub fn in_parallel<T>(items: impl Iterator<Item = T> + Send, work: impl Fn(T) + Sync) {
    let queue = Mutex::new(items);
    let next = || queue.lock().expect("taking an item does not panic").next();
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| std::iter::from_fn(next).for_each(&work));
        }
    });
}

/// Judges each of `cases`.
pub fn try_cases(judge: &Judge, cases: &[Case]) -> Tally {
    let tally: Mutex<Tally> = Mutex::default();
    in_parallel(cases.chunks(SEEDS_PER_BUILD as usize), |cases| {
        for (case, modules) in cases.iter().zip(Case::compile_all(cases)) {
            let outcome = judge.judge(case, &modules);
            tally.lock().expect("counting does not panic").add(&case.name, outcome);
        }
    });
    tally.into_inner().expect("counting does not panic")
}

/// Judges the random pipeline of each seed.
pub fn try_seeds(judge: &Judge, seeds: Range<u64>) -> Tally {
    let tally: Mutex<Tally> = Mutex::default();
    in_parallel(seed_groups(seeds), |group| {
        judge_seeds(judge, group, |seed, outcome| {
            tally.lock().expect("counting does not panic").add(&random::name(seed), outcome)
        })
    });
    tally.into_inner().expect("counting does not panic")
}

/// Runs of seeds for one start of the compiler each.
fn seed_groups(seeds: Range<u64>) -> impl Iterator<Item = Range<u64>> + Send {
    let end = seeds.end;
    seeds.step_by(SEEDS_PER_BUILD as usize).map(move |first| first..end.min(first + SEEDS_PER_BUILD))
}

/// Judges the seeds one after the other.
fn judge_seeds(judge: &Judge, seeds: Range<u64>, record: impl Fn(u64, Result<Evidence, Fault>)) {
    let cases: Vec<Case> = seeds.clone().map(random::pipeline).collect();
    for ((seed, modules), mut case) in seeds.zip(Case::compile_all(&cases)).zip(cases) {
        let mut outcome = judge.judge(&case, &modules);
        // Now and then glslang's source-level debug information names an id that it never defines.
        if case.settings.build.debug_info && outcome.as_ref().is_err_and(|fault| fault.check == Check::Input) {
            case.settings.build.debug_info = false;
            case.twin.iter_mut().for_each(|twin| twin.settings.build.debug_info = false);
            outcome = judge.judge(&case, &Case::compile_all(std::slice::from_ref(&case)).concat());
        }
        record(seed, outcome);
    }
}
