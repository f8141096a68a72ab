//! Judges random pipelines in child processes, so that a driver that crashes costs one pipeline of a long run.

use std::io::{self, BufRead, BufReader};
use std::ops::Range;
use std::process::{Command, Stdio};
use std::sync::Mutex;

use serde::{Deserialize, Serialize};
use stagelink_testkit::Case;
use stagelink_verify::Side;

use crate::campaign::{Tally, in_parallel, judge_seeds, seed_groups};
use crate::fault::{Check, Evidence, Fault};
use crate::judge::Judge;
use crate::random;

const UNLINKED_CRASH: &str = "the driver crashes on the unlinked stages";

/// One line from a child.
#[derive(Deserialize, Serialize)]
enum Message {
    DrawsUnlinked,
    DrawsLinked,
    /// The outcome of the next seed.
    Done(Result<Evidence, Fault>),
}

fn send(message: &Message) {
    println!("{}", serde_json::to_string(message).expect("a message is plain data"));
}

/// The child's part: judges the seeds in order, and says what it does on standard output.
pub fn serve_seeds(judge: Judge, seeds: Range<u64>) {
    let announce =
        |side: Side| send(if side == Side::Before { &Message::DrawsUnlinked } else { &Message::DrawsLinked });
    judge_seeds(&judge.telling(announce), seeds, |_, outcome| send(&Message::Done(outcome)));
}

/// The child's part in a second opinion: draws each seed's pipeline as the compiler's own optimizer leaves it.
pub fn serve_optimized(judge: Judge, seeds: Range<u64>) {
    let judge = judge.telling(|_| send(&Message::DrawsUnlinked));
    for mut case in seeds.map(random::pipeline) {
        (case.settings.build.optimize, case.settings.build.debug_info) = (true, false);
        let modules = Case::compile_all(&[case]).concat();
        send(&Message::Done(judge.compare(&modules, &modules, Default::default())));
    }
}

/// What a child is to do with its seeds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Errand {
    /// [`serve_seeds`]
    Link,
    /// [`serve_optimized`]
    Optimize,
}

/// Judges the pipeline of each seed, and tells `progress` of each. `child` makes the command for an errand.
pub fn try_seeds_apart(
    seeds: Range<u64>,
    child: impl Fn(Errand, Range<u64>) -> Command + Sync,
    progress: impl Fn(&str, Option<&Fault>) + Sync,
) -> Tally {
    let tally: Mutex<Tally> = Mutex::default();
    in_parallel(seed_groups(seeds), |mut left| {
        while !left.is_empty() {
            let command = child(Errand::Link, left.clone());
            let mut record = |mut outcome: Result<Evidence, Fault>| {
                let Some(seed) = left.next() else { return };
                let is_crash = outcome.as_ref().is_err_and(|fault| fault.check == Check::Driver);
                if is_crash && crashes(child(Errand::Optimize, seed..seed + 1)) {
                    outcome = Ok(Evidence::NotDrawn(
                        "the driver crashes on the linked stages, and after `glslc -O` too".into(),
                    ));
                }
                let name = random::name(seed);
                progress(&name, outcome.as_ref().err());
                tally.lock().expect("counting does not panic").add(&name, outcome);
            };
            listen(command, &mut record).unwrap_or_else(|error| record(Err(Fault::new(Check::Crash, error))));
        }
    });
    tally.into_inner().expect("counting does not panic")
}

fn crashes(child: Command) -> bool {
    let mut has_crashed = false;
    let crash = Ok(Evidence::NotDrawn(UNLINKED_CRASH.into()));
    listen(child, &mut |outcome| has_crashed = outcome == crash).is_ok() && has_crashed
}

/// Records what a child reports. If it dies, that is the outcome of the seed that it was at.
fn listen(mut command: Command, record: &mut impl FnMut(Result<Evidence, Fault>)) -> io::Result<()> {
    let mut child = command.stdout(Stdio::piped()).spawn()?;
    let mut unfinished = None;
    for line in BufReader::new(child.stdout.take().expect("the output is piped")).lines() {
        unfinished = match serde_json::from_str(&line?)? {
            Message::Done(outcome) => {
                record(outcome);
                None
            }
            drawing => Some(drawing),
        };
    }
    let status = child.wait()?;
    match unfinished {
        _ if status.success() => {}
        Some(Message::DrawsUnlinked) => record(Ok(Evidence::NotDrawn(UNLINKED_CRASH.into()))),
        Some(_) => record(Err(Fault::new(Check::Driver, format!("it crashes on the linked stages: {status}")))),
        None => record(Err(Fault::new(Check::Crash, format!("the process ended early: {status}")))),
    }
    Ok(())
}
