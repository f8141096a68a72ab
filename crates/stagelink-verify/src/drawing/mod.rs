//! Draws both pipelines on a device, in every plan, and compares the pictures.

mod diff;
mod evidence;
mod output;
mod picture;
mod trial;

use evidence::Evidence;
use trial::Trial;

use crate::gpu::Device;
use crate::outcome::Stop;
use crate::plan::{Plan, complete};
use crate::spirv::Program;
use crate::{Options, Outcome, Side, Verdict};

/// Is told whose turn it is before each call into the driver.
pub type Progress<'a> = &'a dyn Fn(Side);

/// Both lists hold the same stages, in order.
pub fn compare(
    device: &Device,
    before: &[Program],
    after: &[Program],
    options: &Options,
    progress: Progress<'_>,
) -> Result<Outcome, Stop> {
    before.iter().try_for_each(|program| device.check_program(program))?;
    let stand_ins = complete::stand_ins(before, options.no_fragment)?;
    match after.iter().try_for_each(|program| device.check_program(program)) {
        Err(Stop::Unsupported(why)) => return Ok(cannot_run_new(&why)),
        checked => checked?,
    }
    let (before, after) = (completed(before, &stand_ins)?, completed(after, &stand_ins)?);
    let plans = Plan::all(&before, options)?;
    let mut evidence = Evidence::default();
    for (index, plan) in plans.iter().enumerate() {
        match Trial::new(device, plan, &before, options, progress).and_then(|trial| trial.run(&after, &mut evidence)) {
            Ok(None) => {}
            Ok(Some(difference)) => return Ok(difference),
            Err(Stop::Unsupported(_)) if index > 0 => {
                evidence.remarks.extend(["the device could not run every variant"])
            }
            Err(stop) => return Err(stop),
        }
    }
    Ok(evidence.outcome(&plans[0]))
}

/// A whole pipeline. A driver may round `RelaxedPrecision` differently in each, so that is left to the interpreter.
pub fn completed(programs: &[Program], stand_ins: &[Program]) -> Result<Vec<Program>, Stop> {
    let mut all = programs.iter().map(Program::at_full_precision).collect::<Result<Vec<_>, Stop>>()?;
    all.extend_from_slice(stand_ins);
    all.sort_by_key(|program| program.stage);
    Ok(all)
}

fn cannot_run_new(why: &str) -> Outcome {
    Outcome::new(Verdict::Different, format!("only the old pipeline can be run: {why}"))
}
