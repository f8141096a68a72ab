//! Measures the verifier: plants faults in linked pipelines and counts those that it catches.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Mutex;

use stagelink_verify::faults::Fault;
use stagelink_verify::{Error, Options, Outcome, Verdict, Verifier};

use crate::campaign::in_parallel;

/// How many times more scenes are drawn to learn whether a fault that was not caught changes anything.
const CLOSER_LOOK: u32 = 2;
/// A change smaller than this share of a value is taken for rounding, as when a scaled vector is normalized.
const ROUNDING: f64 = 1e-5;

/// What became of the faults of one kind.
#[derive(Clone, Copy, Default)]
struct Counts {
    caught: usize,
    missed: usize,
    /// Results changed by no more than rounding.
    rounding: usize,
    /// No bit of any result changed.
    harmless: usize,
}

/// What became of all faults.
#[derive(Default)]
pub struct Catch {
    by_kind: BTreeMap<Fault, Counts>,
    /// Pipelines that got no faults, since they were not the same even without.
    left_out: usize,
}

impl Catch {
    /// Plants one fault of each kind in each of the named pipelines, and prints those that are missed.
    pub fn measure<'a>(
        pipelines: impl Iterator<Item = &'a (String, Vec<Vec<u32>>)> + Send,
        seed: u64,
    ) -> Result<Catch, Error> {
        let verifier = Verifier::new(None)?;
        let catch: Mutex<Catch> = Mutex::default();
        in_parallel(pipelines.zip(seed << 32..), |((name, before), seed)| {
            let result = try_faults(&verifier, name, before, seed);
            let catch = &mut catch.lock().expect("counting does not panic");
            match result {
                Ok(found) => {
                    found.into_iter().for_each(|(fault, counts)| catch.by_kind.entry(fault).or_default().add(counts))
                }
                Err(why) => {
                    println!("left out {name}: {why}");
                    catch.left_out += 1;
                }
            }
        });
        Ok(catch.into_inner().expect("counting does not panic"))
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

fn try_faults(verifier: &Verifier, name: &str, before: &[Vec<u32>], seed: u64) -> Result<Vec<(Fault, Counts)>, String> {
    let compare = |old: &[Vec<u32>], new: &[Vec<u32>], options: &Options| {
        verifier.compare(old, new, options).map_err(|error| error.to_string())
    };
    let linked = stagelink::link(before, &Default::default()).map_err(|error| error.to_string())?;
    let usual = Options::default();
    let sound = compare(before, &linked.modules, &usual)?;
    if sound.verdict != Verdict::Same {
        return Err(sound.to_string());
    }
    let mut close = usual.clone();
    (close.tolerance, close.scenes) = (ROUNDING, usual.scenes * CLOSER_LOOK);
    let mut bitwise = close.clone();
    bitwise.bitwise = true;
    let mut found = Vec::new();
    for fault in Fault::ALL {
        let Some(faulty) = fault.plant(&linked.modules, seed) else { continue };
        let mut counts = Counts::default();
        if compare(before, &faulty, &usual)?.verdict == Verdict::Different {
            counts.caught = 1;
        } else if compare(&linked.modules, &faulty, &bitwise)?.verdict != Verdict::Different {
            counts.harmless = 1;
        } else if let Outcome { verdict: Verdict::Different, detail, .. } = compare(&linked.modules, &faulty, &close)? {
            println!("missed {fault:?} in {name}: {detail}");
            counts.missed = 1;
        } else {
            counts.rounding = 1;
        }
        found.push((fault, counts));
    }
    Ok(found)
}

impl Counts {
    fn add(&mut self, other: Counts) {
        self.caught += other.caught;
        self.missed += other.missed;
        self.rounding += other.rounding;
        self.harmless += other.harmless;
    }

    fn percentage(self) -> f64 {
        100.0 * self.caught as f64 / (self.caught + self.missed).max(1) as f64
    }
}

impl fmt::Display for Catch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "{:<18}{:>9}{:>10}{:>10}{:>8}{:>8}{:>8}",
            "fault", "planted", "harmless", "rounding", "caught", "missed", "share"
        )?;
        let rows = self.by_kind.iter().map(|(fault, &counts)| (format!("{fault:?}"), counts));
        for (name, counts @ Counts { caught, missed, rounding, harmless }) in
            rows.chain([("all".to_owned(), self.total())])
        {
            let (planted, share) = (caught + missed + rounding + harmless, counts.percentage());
            writeln!(f, "{name:<18}{planted:>9}{harmless:>10}{rounding:>10}{caught:>8}{missed:>8}{share:>7.1}%")?;
        }
        write!(f, "{} pipelines were left out", self.left_out)
    }
}
