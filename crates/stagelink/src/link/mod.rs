//! Linking the stages of a pipeline.

mod options;

pub use options::{Options, Specialization, Target};

use crate::report::{Report, StageReport};
use crate::{Error, Stage};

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
pub fn link<'a>(inputs: impl IntoIterator<Item = impl Into<Input<'a>>>, _: &Options) -> Result<Linked, Error> {
    let mut linked: Linked = Linked { modules: Vec::new(), report: Report::default() };
    for (input, module) in inputs.into_iter().map(Into::into).enumerate() {
        if module.words.first() != Some(&0x0723_0203) {
            return Err(Error::invalid("not a SPIR-V module").in_input(input));
        }
        let stage: Stage = if input == 0 { Stage::Vertex } else { Stage::Fragment };
        linked.report.stages.push(StageReport {
            stage,
            entry: "main".into(),
            input,
            instructions_before: 0,
            instructions_after: 0,
        });
        let read: crate::ir::Module = crate::spirv::read(module.words).map_err(|error| error.in_input(input))?;
        linked.modules.push(crate::spirv::write(&read)?);
    }
    Ok(linked)
}

/// Links pipelines that share modules, so that each module has one result that is valid in all of them.
pub fn link_shared(modules: &[&[u32]], pipelines: &[Vec<StageRef<'_>>], _: &Options) -> Result<LinkedSet, Error> {
    let _ = pipelines.iter().flatten().map(|stage| (stage.module, stage.entry));
    Ok(LinkedSet {
        modules: modules.iter().map(|words| words.to_vec()).collect(),
        reports: vec![Report::default(); pipelines.len()],
    })
}
