//! Judges many pipelines on all cores and counts the outcomes.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::Mutex;
use std::thread;

use stagelink_testkit::Case;

use crate::judge::{Evidence, Fault, Judge};
use crate::random::{self, SEEDS_PER_BUILD};

/// The outcomes of a run. It displays as a summary.
#[derive(Debug, Default)]
pub struct Tally {
    /// How many pipelines drew the same picture.
    pub same: usize,
    /// The names of those that failed no check but whose pictures say nothing, by reason.
    pub not_drawn: BTreeMap<String, Vec<String>>,
    /// Those that failed, by name.
    pub faults: BTreeMap<String, Fault>,
}

impl Tally {
    pub(crate) fn add(&mut self, name: &str, outcome: Result<Evidence, Fault>) {
        match outcome {
            Ok(Evidence::Same) => self.same += 1,
            Ok(Evidence::NotDrawn(reason)) => self.not_drawn.entry(reason).or_default().push(name.to_owned()),
            Err(fault) => drop(self.faults.insert(name.to_owned(), fault)),
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, fault) in &self.faults {
            writeln!(f, "FAIL {name}: {fault}")?;
        }
        for (reason, names) in &self.not_drawn {
            writeln!(f, "not drawn, {} such as {}: {reason}", names.len(), names[0])?;
        }
        let not_drawn: usize = self.not_drawn.values().map(Vec::len).sum();
        write!(f, "{} drew the same, {not_drawn} passed without a picture, {} failed", self.same, self.faults.len())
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

fn try_groups(
    judge: &Judge,
    groups: impl Iterator<Item = Vec<Case>> + Send,
    progress: &(dyn Fn(&Case, Option<&Fault>) + Sync),
) -> Tally {
    let tally: Mutex<Tally> = Mutex::default();
    in_parallel(groups, |cases: Vec<Case>| {
        for (case, modules) in cases.iter().zip(Case::compile_all(&cases)) {
            let outcome: Result<Evidence, Fault> = judge.judge(case, &modules);
            progress(case, outcome.as_ref().err());
            tally.lock().expect("counting does not panic").add(&case.name, outcome);
        }
    });
    tally.into_inner().expect("counting does not panic")
}

/// Judges each of `cases`.
pub fn try_cases(judge: &Judge, cases: &[Case]) -> Tally {
    try_groups(judge, cases.chunks(SEEDS_PER_BUILD as usize).map(<[Case]>::to_vec), &|_, _| ())
}

/// Judges the random pipeline of each seed, and tells `progress` of each as it is done.
pub fn try_seeds(judge: &Judge, seeds: Range<u64>, progress: impl Fn(&Case, Option<&Fault>) + Sync) -> Tally {
    let group = |first: u64| (first..seeds.end.min(first + SEEDS_PER_BUILD)).map(random::pipeline).collect();
    try_groups(judge, seeds.clone().step_by(SEEDS_PER_BUILD as usize).map(group), &progress)
}
