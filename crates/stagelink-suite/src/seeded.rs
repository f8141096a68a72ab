//! Measures the verifier: its verdicts and time on linked pipelines, and how many planted faults it catches.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Mutex;
use std::time::Duration;

use cpu_time::ThreadTime;
use stagelink_verify::faults::Fault;
use stagelink_verify::{Options, Outcome, Verdict, Verifier};

use crate::campaign::in_parallel;

/// How many times more runs are made, from another seed, to learn whether a fault that was not caught changes anything.
const CLOSER_LOOK: u32 = 8;

/// What became of the faults of one kind.
#[derive(Clone, Copy, Default)]
struct Counts {
    caught: usize,
    missed: usize,
    /// Not even the closer look saw a result change.
    unseen: usize,
}

/// What became of some pipelines, and of the faults that were planted in them.
#[derive(Default)]
pub struct Catch {
    by_kind: BTreeMap<Fault, Counts>,
    /// For each pipeline that is the same once linked: the time of that verdict, and the share of blocks reached.
    times: Vec<Duration>,
    shares: Vec<f64>,
    /// The others, which get no faults.
    left_out: usize,
}

impl Catch {
    /// Plants `rounds` faults of each kind in each of the named pipelines, and prints those that are missed. The
    /// device of `closer`, if it has one, joins in the closer look.
    pub fn measure<'a>(
        pipelines: impl Iterator<Item = &'a (String, Vec<Vec<u32>>)> + Send,
        closer: &Verifier,
        seed: u64,
        rounds: u64,
    ) -> Catch {
        let catch: Mutex<Catch> = Mutex::default();
        let lock = || catch.lock().expect("counting does not panic");
        let mut usual = Options::default();
        usual.spirv_val = false;
        let mut close = usual.clone();
        (close.scenes, close.seed) = (usual.scenes * CLOSER_LOOK, 1);
        in_parallel(pipelines.zip((seed << 32..).step_by(1 << 8)), |((name, before), first_seed)| {
            let linked = stagelink::link(before, &Default::default()).map_or_else(|_| Vec::new(), |it| it.modules);
            let compare = |after: &[Vec<u32>]| Verifier::without_device().compare(before, after, &usual);
            let start = ThreadTime::now();
            match compare(&linked) {
                Ok(Outcome { verdict: Verdict::Same, blocks_reached, .. }) => {
                    let (time, mut catch) = (start.elapsed(), lock());
                    catch.times.push(time);
                    catch.shares.push(blocks_reached.unwrap_or(0.0));
                }
                other => {
                    println!("left out {name}: {}", other.map_or_else(|error| error.to_string(), |it| it.to_string()));
                    return lock().left_out += 1;
                }
            }
            for (seed, fault) in
                (first_seed..first_seed + rounds).flat_map(|seed| Fault::ALL.map(|fault| (seed, fault)))
            {
                let Some(faulty) = fault.plant(&linked, seed) else { continue };
                let mut counts = Counts::default();
                if compare(&faulty).is_ok_and(|outcome| outcome.verdict == Verdict::Different) {
                    counts.caught = 1;
                } else if let Ok(Outcome { verdict: Verdict::Different, detail, .. }) =
                    closer.compare(before, &faulty, &close)
                {
                    println!("missed {fault:?} in {name}: {detail}");
                    counts.missed = 1;
                } else {
                    counts.unseen = 1;
                }
                lock().by_kind.entry(fault).or_default().add(counts);
            }
        });
        catch.into_inner().expect("counting does not panic")
    }

    /// How many faults were caught.
    pub fn caught(&self) -> usize {
        self.total().caught
    }

    /// The percentage of the faults that change a result which were caught.
    pub fn percentage(&self) -> f64 {
        self.total().percentage()
    }

    fn total(&self) -> Counts {
        let mut total = Counts::default();
        self.by_kind.values().for_each(|&counts| total.add(counts));
        total
    }
}

impl Counts {
    fn add(&mut self, other: Counts) {
        self.caught += other.caught;
        self.missed += other.missed;
        self.unseen += other.unseen;
    }

    fn percentage(self) -> f64 {
        100.0 - 100.0 * self.missed as f64 / (self.caught + self.missed).max(1) as f64
    }
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(0.0)
}

impl fmt::Display for Catch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "fault               planted  unseen  caught  missed   share")?;
        let rows = self.by_kind.iter().map(|(fault, &counts)| (format!("{fault:?}"), counts));
        for (name, counts @ Counts { caught, missed, unseen }) in rows.chain([("all".to_owned(), self.total())]) {
            let (planted, share) = (caught + missed + unseen, counts.percentage());
            writeln!(f, "{name:<18}{planted:>9}{unseen:>8}{caught:>8}{missed:>8}{share:>7.2}%")?;
        }
        let time = median(self.times.iter().map(|time| time.as_secs_f64() * 1e3));
        let share = 100.0 * median(self.shares.iter().copied());
        let (same, others) = (self.times.len(), self.left_out);
        write!(
            f,
            "{same} pipelines were the same and {others} were not; median {time:.1} ms and {share:.1}% of blocks reached"
        )
    }
}
