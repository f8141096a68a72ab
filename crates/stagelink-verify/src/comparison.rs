//! Pairs the old stages with the new, puts each pair through every check, and gives the verdict.

use crate::drawing::{self, Progress};
use crate::gpu::Device;
use crate::interpreter::{self, Report};
use crate::outcome::Stop;
use crate::plan::{complete, contract, specialization};
use crate::spirv::Program;
use crate::{Error, Options, Outcome, Shader, Stage, Verdict, validity};

/// The two versions of one pipeline, in stage order.
#[derive(Default)]
struct Pair {
    before: Vec<Program>,
    after: Vec<Program>,
}

/// A device to draw on as well.
pub type Drawing<'a> = Option<(&'a Device, Progress<'a>)>;

pub fn compare(
    before: &[Shader<'_>],
    after: &[Shader<'_>],
    options: &Options,
    drawing: Drawing<'_>,
) -> Result<Outcome, Error> {
    let is_unchanged = before == after;
    let drawing = if is_unchanged { None } else { drawing };
    match compare_entry_points(before, after, options, drawing).or_else(Stop::settle)? {
        outcome if outcome.verdict == Verdict::Inconclusive && is_unchanged => {
            Ok(Outcome::new(Verdict::Same, "the modules are unchanged"))
        }
        outcome => Ok(outcome),
    }
}

/// The selected entry points of all modules, in stage order.
pub fn programs(shaders: &[Shader<'_>]) -> Result<Vec<Program>, Stop> {
    let mut all = shaders.iter().map(Shader::programs).collect::<Result<Vec<_>, Stop>>()?.concat();
    all.sort_by(|a, b| (a.stage, &a.name).cmp(&(b.stage, &b.name)));
    Ok(all)
}

fn compare_entry_points(
    old: &[Shader<'_>],
    new: &[Shader<'_>],
    options: &Options,
    drawing: Drawing<'_>,
) -> Result<Outcome, Stop> {
    let mut before = programs(old)?;
    if before.is_empty() {
        return Err(Stop::input("there is no entry point to run"));
    }
    let mut after = match programs(new) {
        Err(Stop::Failed(error)) => return Ok(Outcome::invalid(error)),
        read => read?,
    };
    let [old, new] = [&before, &after].map(|side| side.iter().map(title).collect::<Vec<String>>());
    if old != new {
        let detail = format!("the entry points were {} and are now {}", old.join(", "), new.join(", "));
        return Ok(Outcome::new(Verdict::Different, detail));
    }
    specialization::fix(&mut before, &mut after, &options.specializations)?;

    // Entry points that cannot all be one pipeline, as in a library of them, are each run alone.
    let repeats = before.windows(2).any(|two| two[0].stage == two[1].stage);
    let mut pairs = Vec::new();
    for (old, new) in before.into_iter().zip(after) {
        if pairs.is_empty() || repeats || old.stage == Stage::Compute {
            pairs.push(Pair::default());
        }
        let pair = pairs.last_mut().expect("one was pushed");
        pair.before.push(old);
        pair.after.push(new);
    }
    let mut outcomes = Vec::new();
    for pair in &pairs {
        let prefix = if pairs.len() > 1 { format!("{}: ", title(&pair.before[0])) } else { String::new() };
        let outcome = pair.compare(options, drawing).or_else(Stop::settle).map_err(Stop::Failed)?;
        outcomes.push(Outcome { detail: prefix + &outcome.detail, ..outcome });
    }
    let gravity = |outcome: &Outcome| (outcome.verdict != Verdict::Different, outcome.verdict == Verdict::Same);
    Ok(outcomes.into_iter().min_by_key(gravity).expect("there is an entry point"))
}

fn title(program: &Program) -> String {
    format!("{} {:?}", program.stage.extension(), program.name)
}

impl Pair {
    fn compare(&self, options: &Options, drawing: Drawing<'_>) -> Result<Outcome, Stop> {
        let (before, after) = (&self.before, &self.after);
        complete::check_stages(before)?;
        if let Some(breach) = validity::breach(before, after, options) {
            return Ok(Outcome::new(Verdict::Different, breach));
        }
        if let Some(breach) = contract::breach(before, after, options)? {
            return Ok(Outcome::new(Verdict::Different, breach));
        }
        let report = match interpreter::search(before, after, options) {
            Err(Stop::Unsupported(why)) => Report::of(Outcome::new(Verdict::Inconclusive, why)),
            searched => searched?,
        };
        match drawing {
            Some((device, progress)) if !report.new_is_undefined => {
                let drawn = drawing::compare(device, before, after, options, progress).or_else(Stop::settle);
                Ok(with_drawing(report, drawn.map_err(Stop::Failed)?))
            }
            _ => Ok(report.outcome),
        }
    }
}

/// The interpreter's verdict, with what a device adds to it.
fn with_drawing(report: Report, drawn: Outcome) -> Outcome {
    let Report { outcome, old_is_undefined, .. } = report;
    let (verdict, note) = match (outcome.verdict, drawn.verdict) {
        (Verdict::Different, _) => return Outcome { pictures: drawn.pictures, ..outcome },
        (verdict, Verdict::Different) if old_is_undefined => {
            (verdict, "drawn differently, which the old stages allow by leaving results undefined".to_owned())
        }
        (_, Verdict::Different) => return Outcome { detail: format!("on the device, {}", drawn.detail), ..drawn },
        (_, Verdict::Same) => (Verdict::Same, format!("drawn alike in {}", drawn.detail)),
        (verdict, Verdict::Inconclusive) => (verdict, format!("not drawn: {}", drawn.detail)),
    };
    Outcome { verdict, detail: format!("{}; {note}", outcome.detail), ..outcome }
}
