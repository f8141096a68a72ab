//! Linking the stages of a pipeline. `linker` has the order of the steps.

mod abilities;
mod ids;
mod inputs;
mod left_out;
mod linker;
mod loads;
mod lowering;
mod motion;
mod names;
mod options;
mod pack;
mod portable;
mod report;
mod request;
mod shader;
mod sharing;
mod specialization_info;
mod stage;
mod steps;
mod survey;
mod table;
#[cfg(test)]
mod tests;
mod visibility;

pub use inputs::{Input, Pipeline, StageRef};
pub use options::{Options, Specialization, Target, Uniform};
pub use visibility::Visibility;

use self::request::{Request, Sources};
use crate::ir::Module;
use crate::report::{Report, Size};
use crate::{Error, ErrorKind, spirv};

/// A linked pipeline.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Linked {
    /// One module for each input, in the same order, in this machine's byte order.
    pub modules: Vec<Vec<u32>>,
    /// What happened.
    pub report: Report,
}

/// Pipelines that were linked together.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LinkedSet {
    /// One module for each input, in the same order.
    pub modules: Vec<Vec<u32>>,
    /// One report for each pipeline, in the same order.
    pub reports: Vec<Report>,
}

/// Links the stages of one pipeline, given in any order.
///
/// ```no_run
/// # let (vertex, fragment): (Vec<u32>, Vec<u32>) = Default::default();
/// let linked = stagelink::link([&vertex, &fragment], &stagelink::Options::default())?;
/// let [vertex, fragment] = &linked.modules[..] else { unreachable!() };
/// # Ok::<(), stagelink::Error>(())
/// ```
pub fn link<'a>(inputs: impl IntoIterator<Item = impl Into<Input<'a>>>, options: &Options) -> Result<Linked, Error> {
    let mut modules = Vec::new();
    let mut stages = Vec::new();
    for (index, input) in inputs.into_iter().map(Into::into).enumerate() {
        modules.push(input.words);
        stages.extend(input.stage_refs(index));
    }
    let LinkedSet { modules, mut reports } = link_group(&modules, &[Pipeline::new(stages, options)])?;
    Ok(Linked { modules, report: reports.remove(0) })
}

/// Links pipelines that share modules, so that each module has one result that is valid in all of them.
pub fn link_shared(modules: &[&[u32]], pipelines: &[Vec<StageRef<'_>>], options: &Options) -> Result<LinkedSet, Error> {
    let pipelines: Vec<_> = pipelines.iter().map(|stages| Pipeline::new(stages.iter().copied(), options)).collect();
    link_group(modules, &pipelines)
}

/// As [`link_shared`], with options for each pipeline.
///
/// | Options | Between pipelines |
/// |---|---|
/// | `no_fragment`, `max_slots` | are free to differ |
/// | `fast_math`, `exact`, `smallest`, `move_resources`, `visible` | are free to differ, and a shared stage gets the strictest |
/// | `specializations`, `uniforms`, `strip`, `drop_unused` | must agree for what they share |
/// | all others | must agree |
pub fn link_group(modules: &[&[u32]], pipelines: &[Pipeline<'_>]) -> Result<LinkedSet, Error> {
    if pipelines.iter().any(|pipeline| pipeline.options.target == Target::WebGpu) {
        let message = "this call writes SPIR-V; the target webgpu is WGSL, which the crate stagelink-wgsl writes";
        return Err(Error::new(ErrorKind::Options, message));
    }
    link_group_to_spirv(modules, pipelines)
}

/// As [`link_group`], and under the target `WebGpu` it gives the SPIR-V that `stagelink-wgsl` writes out.
#[doc(hidden)]
pub fn link_group_to_spirv(modules: &[&[u32]], pipelines: &[Pipeline<'_>]) -> Result<LinkedSet, Error> {
    let mut linked = run_guarded(modules, pipelines)?;
    let is_forecast = |pipeline: &Pipeline<'_>| pipeline.options.forecast && !pipeline.options.move_resources;
    if pipelines.iter().any(is_forecast) {
        let free =
            |it: &Pipeline<'_>| Options { move_resources: true, forecast: false, explain: false, ..it.options.clone() };
        let options: Vec<_> = pipelines.iter().map(free).collect();
        let freer: Vec<_> = pipelines
            .iter()
            .zip(&options)
            .map(|(it, options)| Pipeline::new(it.stages.iter().copied(), options))
            .collect();
        let reports = linked.reports.iter_mut().zip(run_guarded(modules, &freer)?.reports);
        for ((report, freer), _) in reports.zip(pipelines).filter(|(_, pipeline)| is_forecast(pipeline)) {
            let (now, then) = (report.after(), freer.after());
            report.saving_if_resources_move = Some(Size {
                slots: now.slots.saturating_sub(then.slots),
                components: now.components.saturating_sub(then.components),
                bytes: now.bytes.saturating_sub(then.bytes),
            });
        }
    }
    Ok(linked)
}

/// Links modules that are in memory, and whose entry points form one pipeline.
#[cfg(feature = "backend")]
pub(crate) fn link_modules(modules: &[Module], options: &Options) -> Result<(Vec<Module>, Report), Error> {
    let pipeline = Pipeline::new((0..modules.len()).map(|index| StageRef::new(index, None)), options);
    let mut output = linker::run(&Request { sources: Sources::Modules(modules), pipelines: &[pipeline] })?;
    Ok((output.modules.into_iter().flatten().collect(), output.reports.remove(0)))
}

fn link_words(modules: &[&[u32]], pipelines: &[Pipeline<'_>]) -> Result<LinkedSet, Error> {
    let output = linker::run(&Request { sources: Sources::Words(modules), pipelines })?;
    let write = |(index, module): (usize, &Option<Module>)| match module {
        Some(module) => spirv::write(module).map_err(|error| error.in_input(index)),
        None => Ok(spirv::in_native_order(modules[index])),
    };
    let modules = output.modules.iter().enumerate().map(write).collect::<Result<_, _>>()?;
    Ok(LinkedSet { modules, reports: output.reports })
}

/// A fault in a pass must cost the caller one pipeline, not its process.
fn run_guarded(modules: &[&[u32]], pipelines: &[Pipeline<'_>]) -> Result<LinkedSet, Error> {
    std::panic::catch_unwind(|| link_words(modules, pipelines)).unwrap_or_else(|panic| {
        let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        Err(Error::new(ErrorKind::Internal, format!("internal error: {}", cause.unwrap_or("a pass failed"))))
    })
}
