//! `--share-stages`: pipelines that have a file in common are linked and written as one group.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;

use stagelink::report::Report;
use stagelink::{StageRef, Target};
use stagelink_sources::{Output, Pipeline, SourceOptions, StageFile, compiled_name, output_name};

use super::Batch;
use crate::failure::{Failure, contain_panic};
use crate::output::OutputFile;
use crate::pipeline::{Done, LinkedPipeline, ModulePaths, approve};
use crate::verify::Finding;

/// Splits the pipelines into groups that write no file in common, ordered by their first members.
pub fn groups(pipelines: &[Pipeline]) -> Vec<Vec<&Pipeline>> {
    let mut leaders: Vec<usize> = (0..pipelines.len()).collect();
    let mut first_users = HashMap::new();
    for (index, pipeline) in pipelines.iter().enumerate() {
        for stage in &pipeline.stages {
            let first_user = *first_users.entry(compiled_name(&stage.path)).or_insert(index);
            let (a, b) = (leader(&mut leaders, first_user), leader(&mut leaders, index));
            leaders[a.max(b)] = a.min(b);
        }
    }
    let mut groups = vec![Vec::new(); pipelines.len()];
    for (index, pipeline) in pipelines.iter().enumerate() {
        groups[leader(&mut leaders, index)].push(pipeline);
    }
    groups.retain(|group| !group.is_empty());
    groups
}

fn leader(leaders: &mut [usize], mut index: usize) -> usize {
    while leaders[index] != index {
        leaders[index] = leaders[leaders[index]];
        index = leaders[index];
    }
    index
}

/// One result for each pipeline. If one fails they all do, since a new shared stage would not fit its old partner.
pub fn link_group(batch: &Batch<'_>, group: &[&Pipeline]) -> Vec<Result<Done, Failure>> {
    match contain_panic(|| link_and_write(batch, group)) {
        Ok(done) => done.into_iter().map(Ok).collect(),
        Err(failure) => explain(batch, group, &failure).into_iter().map(Err).collect(),
    }
}

/// Finds the pipelines that fail even alone, and refers the others to the first of them.
fn explain(batch: &Batch<'_>, group: &[&Pipeline], of_group: &Failure) -> Vec<Failure> {
    let link_alone = |pipeline: &Pipeline| {
        let (files, options) = batch.read(pipeline)?;
        LinkedPipeline::link(files, &options, false)
    };
    let alone: Vec<Option<Failure>> =
        group.iter().map(|pipeline| contain_panic(|| link_alone(pipeline)).err()).collect();
    let otherwise = match alone.iter().position(Option::is_some) {
        Some(culprit) => Failure::new(format_args!("not written: shared stages tie it to {}", group[culprit].name)),
        None => of_group.clone(),
    };
    alone.into_iter().map(|failure| failure.unwrap_or_else(|| otherwise.clone())).collect()
}

fn link_and_write(batch: &Batch<'_>, group: &[&Pipeline]) -> Result<Vec<Done>, Failure> {
    let options = batch.manifest.options_of(group[0], batch.link);
    if let Some(other) = group.iter().find(|other| batch.manifest.options_of(other, batch.link) != options) {
        let (a, b) = (&group[0].name, &other.name);
        return Err(Failure::new(format_args!("shared stages tie {a} to {b}, so both must have the same options")));
    }
    let modules = Modules::read(batch, group, &options.for_sources())?;
    let mut linker = options.linker.clone();
    linker.forecast = batch.report.wants_document();
    let linked = stagelink_sources::link_shared(&modules.files, &modules.pipelines, &linker).map_err(|error| {
        match error.input.and_then(|input| modules.files.get(input)) {
            Some(file) => Failure::at(&file.path, error),
            None => Failure::new(error),
        }
    })?;
    let verify = |(pipeline, report): (&&Pipeline, &Report)| {
        let stages = modules.stages(pipeline, &linked.outputs, linker.target);
        batch
            .verifier
            .map(|verifier| approve(verifier, Some(&pipeline.name), stages, report, &options.linker))
            .transpose()
    };
    let findings: Vec<Option<Finding>> =
        group.iter().zip(&linked.reports).map(verify).collect::<Result<_, Failure>>()?;
    let outputs: Vec<OutputFile<'_>> = modules.names.iter().zip(&linked.outputs).map(OutputFile::linked).collect();
    let names: Vec<_> = group.iter().map(|pipeline| pipeline.name.as_str()).collect();
    let written = batch.folder.write(None, &names, &outputs)?;
    let paths: Vec<ModulePaths> = modules.files.into_iter().zip(written).map(ModulePaths::new).collect();
    Ok(linked
        .reports
        .into_iter()
        .zip(&modules.used)
        .zip(findings)
        .map(|((report, used), finding)| Done { finding, ..with_own_modules(report, used, &paths) })
        .collect())
}

/// Renumbers the modules of a report from the group's to the pipeline's own.
fn with_own_modules(mut report: Report, used: &[usize], paths: &[ModulePaths]) -> Done {
    for stage in &mut report.stages {
        stage.input = used.iter().position(|&module| module == stage.input).unwrap_or(stage.input);
    }
    Done { report, modules: used.iter().map(|&module| paths[module].clone()).collect(), finding: None }
}

/// The files of a group, each read once.
#[derive(Default)]
struct Modules<'a> {
    files: Vec<StageFile>,
    names: Vec<OsString>,
    pipelines: Vec<Vec<StageRef<'a>>>,
    /// For each pipeline, its modules without repeats.
    used: Vec<Vec<usize>>,
}

impl<'a> Modules<'a> {
    fn read(batch: &Batch<'_>, group: &[&'a Pipeline], options: &SourceOptions) -> Result<Modules<'a>, Failure> {
        let mut modules = Modules::default();
        let mut by_output: HashMap<OsString, (usize, &Path)> = HashMap::new();
        for pipeline in group {
            let (mut stages, mut used) = (Vec::new(), Vec::new());
            for stage in &pipeline.stages {
                let name = output_name(&stage.path, options.target);
                let (module, source): (usize, &Path) =
                    *by_output.entry(name.clone()).or_insert((modules.files.len(), &stage.path));
                if source != stage.path {
                    return Err(Failure::at(source, format_args!("it and {stage} would be written to one file")));
                }
                if module == modules.files.len() {
                    modules.files.push(batch.sources.read(&batch.manifest.root.join(source), options)?);
                    modules.names.push(name);
                }
                stages.push(StageRef::new(module, stage.entry.as_deref()));
                if !used.contains(&module) {
                    used.push(module);
                }
            }
            modules.pipelines.push(stages);
            modules.used.push(used);
        }
        Ok(modules)
    }

    /// The stages of one pipeline of the group, each with its linked module.
    fn stages(
        &'a self,
        pipeline: &'a Pipeline,
        outputs: &'a [Output],
        target: Target,
    ) -> impl Iterator<Item = (&'a StageFile, &'a Output, Vec<String>)> {
        pipeline.stages.iter().filter_map(move |stage| {
            let module = self.names.iter().position(|name| *name == output_name(&stage.path, target))?;
            Some((&self.files[module], &outputs[module], stage.entry.iter().cloned().collect()))
        })
    }
}
