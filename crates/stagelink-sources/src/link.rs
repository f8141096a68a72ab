//! Linking stages to whichever language the target has.

use std::fmt;

use stagelink::report::Report;
use stagelink::{ErrorKind, Options, Pipeline, Specialization, Target};

use crate::failure::{At, Failure};
use crate::stage_file::StageFile;
use crate::wgsl;

/// A linked module.
#[derive(Clone, Debug)]
pub enum Output {
    /// In this machine's byte order.
    Spirv(Vec<u32>),
    /// Under the target `WebGpu`.
    Wgsl(String),
}

impl Output {
    /// What its file holds.
    pub fn bytes(&self) -> &[u8] {
        match self {
            Output::Spirv(words) => bytemuck::cast_slice(words),
            Output::Wgsl(text) => text.as_bytes(),
        }
    }
}

/// Pipelines that were linked together.
pub struct Linked {
    /// One for each file.
    pub outputs: Vec<Output>,
    /// One for each pipeline.
    pub reports: Vec<Report>,
}

/// Why a source does not compile, or why stages do not link.
#[derive(Clone, Debug)]
pub struct LinkError {
    /// The broad cause.
    pub kind: ErrorKind,
    /// The position, among the files, of the one at fault.
    pub input: Option<usize>,
    /// The position, among the pipelines, of the one at fault.
    pub pipeline: Option<usize>,
    /// The line and column in its source.
    pub position: Option<(u32, u32)>,
    /// One line.
    pub message: String,
}

impl LinkError {
    pub(crate) fn new(kind: ErrorKind, message: String) -> LinkError {
        LinkError { kind, input: None, pipeline: None, position: None, message }
    }
}

impl fmt::Display for LinkError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl From<stagelink::Error> for LinkError {
    fn from(error: stagelink::Error) -> LinkError {
        LinkError {
            kind: error.kind(),
            input: error.input(),
            pipeline: error.pipeline(),
            position: None,
            message: error.to_string(),
        }
    }
}

/// Links the files as one pipeline.
pub fn link(files: &[StageFile], options: &Options) -> Result<Linked, LinkError> {
    let stages = files.iter().enumerate().flat_map(|(index, file)| file.stage_refs(index));
    link_group(files, &[Pipeline::new(stages, options)])
}

/// As [`stagelink::link_group`]. The files must have been read for the pipelines' target.
pub fn link_group(files: &[StageFile], pipelines: &[Pipeline<'_>]) -> Result<Linked, LinkError> {
    if pipelines.iter().all(|pipeline| pipeline.options.target == Target::WebGpu) {
        return wgsl::link(files, pipelines);
    }
    let modules: Vec<_> = files.iter().map(|file| file.words.as_slice()).collect();
    let stagelink::LinkedSet { modules, mut reports, .. } = stagelink::link_group(&modules, pipelines)?;
    for report in &mut reports {
        for adjustment in report.stages.iter().flat_map(|stage| &files[stage.input].adjustments) {
            if !report.warnings.contains(adjustment) {
                report.warnings.push(adjustment.clone());
            }
        }
    }
    Ok(Linked { outputs: modules.into_iter().map(Output::Spirv).collect(), reports })
}

/// A module before and after linking, as SPIR-V that takes the same descriptors.
pub struct Comparable {
    /// The input.
    pub before: Vec<u32>,
    /// The output.
    pub after: Vec<u32>,
    /// Constants that `after` has fixed, so that `before` must be given them.
    pub specializations: Vec<Specialization>,
}

impl Comparable {
    /// `report` is that of a pipeline that has the file.
    pub fn new(file: &StageFile, output: &Output, report: &Report) -> Result<Comparable, Failure> {
        match output {
            Output::Spirv(words) => {
                Ok(Comparable { before: file.words.clone(), after: words.clone(), specializations: Vec::new() })
            }
            Output::Wgsl(text) => wgsl::comparable(file, text, report)
                .map_err(|cause| format!("cannot verify it: {cause}"))
                .at(&file.path),
        }
    }
}
