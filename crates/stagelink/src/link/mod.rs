//! Linking the stages of a pipeline. `linker` has the order of the steps.

mod abilities;
mod ids;
mod linker;
mod loads;
mod lowering;
mod motion;
mod names;
mod options;
mod pack;
mod report;
mod request;
mod shader;
mod stage;
mod steps;
mod survey;
mod table;
#[cfg(test)]
mod tests;

pub use options::{Options, Specialization, Target};

use self::request::{Request, Sources};
use crate::ir::Module;
use crate::report::{Report, Size};
use crate::{Error, ErrorKind, spirv};

/// A SPIR-V module in either byte order, and which of its entry points belong to the pipeline.
#[derive(Clone, Debug)]
pub struct Input<'a> {
    words: &'a [u32],
    entries: Vec<&'a str>,
}

impl<'a> Input<'a> {
    /// A module whose entry points all belong to the pipeline.
    pub fn new(words: &'a [u32]) -> Input<'a> {
        Input { words, entries: Vec::new() }
    }

    /// Takes only the entry points named by this call and others like it. The rest come through as they work now.
    #[must_use]
    pub fn entry(mut self, name: &'a str) -> Input<'a> {
        self.entries.push(name);
        self
    }
}

impl<'a, T: AsRef<[u32]> + ?Sized> From<&'a T> for Input<'a> {
    fn from(words: &'a T) -> Input<'a> {
        Input::new(words.as_ref())
    }
}

/// A linked pipeline.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Linked {
    /// One module for each input, in the same order, in this machine's byte order.
    pub modules: Vec<Vec<u32>>,
    /// What happened.
    pub report: Report,
}

/// One of the modules given to [`link_shared`], as a pipeline uses it.
#[derive(Clone, Copy, Debug)]
pub struct StageRef<'a> {
    module: usize,
    entry: Option<&'a str>,
}

impl<'a> StageRef<'a> {
    /// The entry point called `entry` of module number `module`, or all of its entry points.
    pub fn new(module: usize, entry: Option<&'a str>) -> StageRef<'a> {
        StageRef { module, entry }
    }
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
        stages.extend(input.entries.iter().map(|&entry| StageRef::new(index, Some(entry))));
        if input.entries.is_empty() {
            stages.push(StageRef::new(index, None));
        }
    }
    let LinkedSet { modules, mut reports } = link_shared(&modules, &[stages], options)?;
    Ok(Linked { modules, report: reports.remove(0) })
}

/// Links pipelines that share modules, so that each module has one result that is valid in all of them.
pub fn link_shared(modules: &[&[u32]], pipelines: &[Vec<StageRef<'_>>], options: &Options) -> Result<LinkedSet, Error> {
    if options.target == Target::WebGpu {
        let message = "this call writes SPIR-V; the target webgpu is WGSL, which the crate stagelink-wgsl writes";
        return Err(Error::new(ErrorKind::Options, message));
    }
    let mut linked = run_guarded(modules, pipelines, options)?;
    if options.forecast && !options.move_resources {
        let freer = run_guarded(modules, pipelines, &Options { move_resources: true, ..options.clone() })?;
        for (report, freer) in linked.reports.iter_mut().zip(&freer.reports) {
            let (now, then) = (report.after(), freer.after());
            report.saving_if_resources_move = Some(Size {
                slots: now.slots.saturating_sub(then.slots),
                components: now.components.saturating_sub(then.components),
            });
        }
    }
    Ok(linked)
}

/// Links modules that are in memory, and whose entry points form one pipeline.
pub(crate) fn link_modules(modules: &[Module], options: &Options) -> Result<(Vec<Module>, Report), Error> {
    let pipeline = (0..modules.len()).map(|index| StageRef::new(index, None)).collect();
    let mut output = linker::run(&Request { sources: Sources::Modules(modules), pipelines: &[pipeline], options })?;
    Ok((output.modules.into_iter().flatten().collect(), output.reports.remove(0)))
}

fn link_words(modules: &[&[u32]], pipelines: &[Vec<StageRef<'_>>], options: &Options) -> Result<LinkedSet, Error> {
    let output = linker::run(&Request { sources: Sources::Words(modules), pipelines, options })?;
    let write = |(index, module): (usize, &Option<Module>)| match module {
        Some(module) => spirv::write(module).map_err(|error| error.in_input(index)),
        None => Ok(spirv::in_native_order(modules[index])),
    };
    let modules = output.modules.iter().enumerate().map(write).collect::<Result<_, _>>()?;
    Ok(LinkedSet { modules, reports: output.reports })
}

/// A fault in a pass must cost the caller one pipeline, not its process.
fn run_guarded(modules: &[&[u32]], pipelines: &[Vec<StageRef<'_>>], options: &Options) -> Result<LinkedSet, Error> {
    std::panic::catch_unwind(|| link_words(modules, pipelines, options)).unwrap_or_else(|panic| {
        let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        Err(Error::new(ErrorKind::Internal, format!("internal error: {}", cause.unwrap_or("a pass failed"))))
    })
}
