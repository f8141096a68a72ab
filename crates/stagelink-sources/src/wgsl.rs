//! WGSL as a stage and as a target.

use std::sync::Arc;

use stagelink::report::Report;
use stagelink::{Pipeline, Target};
pub use stagelink_wgsl::Source;
use stagelink_wgsl::{Error, Input, SpirvOptions};

use crate::link::{Comparable, LinkError, Linked, Output};
use crate::options::{SourceOptions, TargetEnv};
use crate::stage_file::StageFile;

impl From<Error> for LinkError {
    fn from(error: Error) -> LinkError {
        LinkError {
            kind: error.kind,
            input: error.input,
            pipeline: error.pipeline,
            position: error.position,
            message: error.to_string(),
        }
    }
}

pub fn compile(text: &str, options: &SourceOptions) -> Result<StageFile, LinkError> {
    let overrides = options.define.iter().filter(|define| define.stage.is_none());
    let values = overrides.map(|define| (define.name.as_str(), define.value.as_deref().unwrap_or("1")));
    let source = Source::parse(text)?.define(values)?;
    let mut file = StageFile { overrides: source.override_keys(), ..StageFile::default() };
    if options.target == Target::WebGpu {
        file.wgsl = Some(Arc::new(source));
    } else {
        let mut spirv = SpirvOptions::for_target(options.target, options.keep_coordinate_space);
        spirv.minor_version = options.target_env.map(TargetEnv::spirv_minor_version);
        (file.words, file.adjustments) = (source.to_spirv(&spirv)?, source.adjustments(&spirv));
    }
    Ok(file)
}

fn input(file: &StageFile) -> Input<'_> {
    file.wgsl.as_deref().map_or(Input::Spirv(&file.words), Input::Wgsl)
}

pub fn link(files: &[StageFile], pipelines: &[Pipeline<'_>]) -> Result<Linked, LinkError> {
    let linked = stagelink_wgsl::link_group(&files.iter().map(input).collect::<Vec<_>>(), pipelines)?;
    Ok(Linked { outputs: linked.modules.into_iter().map(Output::Wgsl).collect(), reports: linked.reports })
}

pub fn comparable(file: &StageFile, output: &str, report: &Report) -> Result<Comparable, LinkError> {
    let stagelink_wgsl::Comparable { before, after, specializations, .. } =
        stagelink_wgsl::comparable(input(file), output, report)?;
    Ok(Comparable { before, after, specializations })
}

/// With its overrides defined.
pub fn text(source: &Source) -> &str {
    source.text()
}
