//! Pairs the old stages with the new, runs every plan, and gives the verdict.

mod diff;
mod evidence;
mod output;
mod picture;
mod trial;

use evidence::Evidence;
use trial::{ATTEMPTS, End, Trial};

use crate::gpu::Device;
use crate::outcome::Stop;
use crate::plan::{Plan, complete, contract, find, specialization};
use crate::spirv::edit::Edit;
use crate::spirv::{Program, storage};
use crate::{Options, Outcome, Shader, Side, Stage, Verdict};

/// A fragment stage with more instructions and inputs than this has terms that few scenes light up.
const LARGE_SHADER: usize = 400;
const FEW_INPUTS: usize = 2;

/// Is told whose turn it is before each call into the driver.
pub type Progress<'a> = &'a dyn Fn(Side);

/// The two versions of one pipeline, in stage order.
#[derive(Default)]
struct Pair {
    before: Vec<Program>,
    after: Vec<Program>,
    /// What has been done to both.
    edits: Vec<Edit>,
}

/// The selected entry points of all modules, in stage order.
fn programs(shaders: &[Shader<'_>]) -> Result<Vec<Program>, Stop> {
    let mut all = shaders.iter().map(Shader::programs).collect::<Result<Vec<_>, Stop>>()?.concat();
    all.sort_by(|a, b| (a.stage, &a.name).cmp(&(b.stage, &b.name)));
    Ok(all)
}

pub fn judge(
    device: &Device,
    before: &[Shader<'_>],
    after: &[Shader<'_>],
    options: &Options,
    progress: Progress<'_>,
) -> Result<Outcome, Stop> {
    let (mut before, mut after) = (programs(before)?, programs(after)?);
    if before.is_empty() {
        return Err(Stop::input("there is no entry point to run"));
    }
    let [old, new]: [Vec<String>; 2] = [&before, &after].map(|side| side.iter().map(title).collect());
    if old != new {
        let detail = format!("the entry points were {} and are now {}", old.join(", "), new.join(", "));
        return Ok(Outcome::new(Verdict::Different, detail));
    }
    specialization::fix(&mut before, &mut after, &options.specializations)?;

    // Entry points that cannot all be one pipeline, as in a library of them, are each run alone.
    let repeats = before.windows(2).any(|two| two[0].stage == two[1].stage);
    let alone = |program: &Program| repeats || program.stage == Stage::Compute;
    let mut pairs = Vec::new();
    for (old, new) in before.into_iter().zip(after) {
        if pairs.is_empty() || alone(&old) {
            pairs.push(Pair::default());
        }
        let pair = pairs.last_mut().expect("one was pushed");
        pair.before.push(old);
        pair.after.push(new);
    }
    let several = pairs.len() > 1;
    let mut outcomes = Vec::new();
    for pair in pairs {
        let prefix = if several { format!("{}: ", title(&pair.before[0])) } else { String::new() };
        let outcome = pair.judge(device, options, progress).or_else(Stop::settle).map_err(Stop::Failed)?;
        outcomes.push(Outcome { detail: prefix + &outcome.detail, ..outcome });
    }
    let gravity = |outcome: &Outcome| (outcome.verdict != Verdict::Different, outcome.verdict == Verdict::Same);
    Ok(outcomes.into_iter().min_by_key(gravity).expect("there is an entry point"))
}

fn title(program: &Program) -> String {
    format!("{} {:?}", program.stage.extension(), program.name)
}

fn cannot_run_new(why: &str) -> Outcome {
    Outcome::new(Verdict::Different, format!("only the old pipeline can be run: {why}"))
}

impl Pair {
    fn judge(mut self, device: &Device, options: &Options, progress: Progress<'_>) -> Result<Outcome, Stop> {
        self.before.iter().try_for_each(|program| device.check_program(program))?;
        let stand_ins = complete::stand_ins(&self.before, options.no_fragment)?;
        if let Some(breach) = contract::breach(&self.before, &self.after, options)? {
            return Ok(Outcome::new(Verdict::Different, breach));
        }
        match self.after.iter().try_for_each(|program| device.check_program(program)) {
            Err(Stop::Unsupported(why)) => return Ok(cannot_run_new(&why)),
            checked => checked?,
        }
        for side in [&mut self.before, &mut self.after] {
            side.extend(stand_ins.iter().cloned());
            side.sort_by_key(|program| program.stage);
        }
        let plans = Plan::all(&self.before, options)?;
        let large = find(&self.before, Stage::Fragment).is_some_and(|fragment| {
            fragment.body().count() > LARGE_SHADER && fragment.used(storage::INPUT).len() > FEW_INPUTS
        });
        let mut evidence = Evidence::default();
        let mut next = 0;
        while let Some(plan) = plans.get(next) {
            let wanted = options.scenes.saturating_mul(if large && next == 0 { ATTEMPTS } else { 1 });
            let counted = evidence.clone();
            let end = Trial::new(device, plan, &self, options, progress)
                .and_then(|mut trial| trial.run(wanted, &mut evidence));
            match end {
                Ok(End::Agreed) => next += 1,
                Ok(End::Decided(outcome)) => return Ok(outcome),
                Ok(End::Edit(edit, remark)) => {
                    (self.before, self.after) = (edit.apply_to_all(&self.before)?, edit.apply_to_all(&self.after)?);
                    self.edits.push(edit);
                    evidence = counted;
                    evidence.remarks.insert(remark);
                }
                Err(Stop::Unsupported(_)) if next > 0 => {
                    evidence.remarks.insert("the device could not run every variant");
                    next += 1;
                }
                Err(stop) => return Err(stop),
            }
        }
        Ok(evidence.outcome(&plans[0]))
    }
}
