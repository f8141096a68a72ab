//! `--share-stages`: pipelines that have an output in common are linked and written as one group.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::PathBuf;

use stagelink::report::Report;
use stagelink::settings::Settings;
use stagelink_sources::{Entry, LinkOptions, Linked, Pipeline, SourceOptions, StageArg, StageFile, is_binary};

use super::Batch;
use crate::failure::{Failure, contain_panic};
use crate::output::{OutputFile, names};
use crate::pipeline::{Done, LinkedPipeline, ModulePaths, Request, approve};

/// Splits the pipelines into groups that write no file in common, ordered by their first members.
pub fn groups<'a>(batch: &Batch<'a>) -> Vec<Vec<&'a Pipeline>> {
    let pipelines = &batch.manifest.pipelines;
    let mut leaders: Vec<usize> = (0..pipelines.len()).collect();
    let mut first_users = HashMap::new();
    for (index, pipeline) in pipelines.iter().enumerate() {
        let options = batch.manifest.options_of(pipeline, batch.link);
        for stage in &batch.manifest.stages_of(pipeline) {
            let first_user = *first_users.entry(output_of(batch, stage, &options)).or_insert(index);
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

fn output_of(batch: &Batch<'_>, stage: &StageArg, options: &LinkOptions) -> PathBuf {
    names::mirrored(&stage.path, stage.entry.stage, options.linker.target, &batch.manifest.root)
}

fn leader(leaders: &mut [usize], mut index: usize) -> usize {
    while leaders[index] != index {
        leaders[index] = leaders[leaders[index]];
        index = leaders[index];
    }
    index
}

/// A failure of a group, with the position of the pipeline at fault if that is known.
type Blamed = (Option<usize>, Failure);

/// One result for each pipeline. If one fails they all do, since a new shared stage would not fit its old partner.
pub fn link_group(batch: &Batch<'_>, group: &[&Pipeline]) -> Vec<Result<Done, Failure>> {
    match contain_panic(|| Ok(link_and_write(batch, group))).unwrap_or_else(|failure| Err((None, failure))) {
        Ok(done) => done.into_iter().map(Ok).collect(),
        Err(blamed) => explain(batch, group, blamed).into_iter().map(Err).collect(),
    }
}

/// Finds the pipelines that fail even alone, and refers the others to the first that is at fault.
fn explain(batch: &Batch<'_>, group: &[&Pipeline], (culprit, of_group): Blamed) -> Vec<Failure> {
    let link_alone = |pipeline: &Pipeline| {
        let (files, request) = batch.read(pipeline)?;
        LinkedPipeline::link(files, request)
    };
    let mut own: Vec<_> = group.iter().map(|pipeline| contain_panic(|| link_alone(pipeline)).err()).collect();
    if let Some(culprit) = culprit {
        own[culprit].get_or_insert(of_group.clone());
    }
    let otherwise = match own.iter().position(Option::is_some) {
        Some(first) => Failure::new(format_args!("not written: shared stages tie it to {}", group[first].name)),
        None => of_group,
    };
    own.into_iter().map(|failure| failure.unwrap_or_else(|| otherwise.clone())).collect()
}

fn link_and_write(batch: &Batch<'_>, group: &[&Pipeline]) -> Result<Vec<Done>, Blamed> {
    let mut modules = Modules::default();
    let mut members = Vec::with_capacity(group.len());
    for (index, pipeline) in group.iter().enumerate() {
        members.push(modules.add(batch, pipeline).map_err(|failure| (Some(index), failure))?);
    }
    let pipelines: Vec<_> = members.iter().map(Member::for_linker).collect();
    let Linked { outputs, reports } = stagelink_sources::link_group(&modules.files, &pipelines).map_err(|error| {
        let file = error.input.and_then(|input| modules.files.get(input));
        (error.pipeline, file.map_or_else(|| Failure::new(&error), |file| Failure::at(&file.path, &error)))
    })?;
    let mut findings = Vec::with_capacity(group.len());
    for (index, (member, report)) in members.iter().zip(&reports).enumerate() {
        let stages =
            member.modules.iter().map(|(module, entries)| (&modules.files[*module], &outputs[*module], &entries[..]));
        let name = Some(group[index].name.as_str());
        let finding =
            batch.verifier.map(|verifier| approve(verifier, name, stages, report, &member.request.options.linker));
        findings.push(finding.transpose().map_err(|failure| (Some(index), failure))?);
    }
    let files: Vec<_> = modules.names.iter().zip(&outputs).map(OutputFile::linked).collect();
    let names: Vec<_> = group.iter().map(|pipeline| pipeline.name.as_str()).collect();
    let written = batch.folder.write(None, &names, &files).map_err(|failure| (None, failure))?;
    let paths: Vec<_> = modules.files.into_iter().zip(written).map(ModulePaths::new).collect();
    let done = members.into_iter().zip(reports).map(|(member, report)| member.done(report, &paths));
    Ok(done.zip(findings).map(|(done, finding)| Done { finding, ..done }).collect())
}

/// A pipeline of a group.
struct Member {
    request: Request,
    /// Its modules among the group's, each with the entry points that it takes.
    modules: Vec<(usize, Vec<Entry>)>,
}

impl Member {
    fn for_linker(&self) -> stagelink::Pipeline<'_> {
        let stages = self.modules.iter().flat_map(|(module, entries)| entries.iter().map(|it| it.of_module(*module)));
        stagelink::Pipeline::new(stages, &self.request.options.linker)
    }

    /// Renumbers the modules of its report from the group's to its own.
    fn done(self, mut report: Report, paths: &[ModulePaths]) -> Done {
        let of_dumps = report.dumps.iter_mut().map(|dump| &mut dump.input);
        for input in report.stages.iter_mut().map(|stage| &mut stage.input).chain(of_dumps) {
            *input = self.modules.iter().position(|own| own.0 == *input).unwrap_or(*input);
        }
        let modules = self.modules.iter().map(|own| paths[own.0].clone()).collect();
        self.request.done(report, modules)
    }
}

/// The modules of a group, each read once.
#[derive(Default)]
struct Modules {
    files: Vec<StageFile>,
    names: Vec<OsString>,
    /// By its output: a module's position, and the options that it was compiled under.
    known: HashMap<PathBuf, (usize, SourceOptions)>,
}

impl Modules {
    fn add(&mut self, batch: &Batch<'_>, pipeline: &Pipeline) -> Result<Member, Failure> {
        let mut member = Member { request: batch.request_of(pipeline)?, modules: Vec::new() };
        for stage in &member.request.stages {
            let module = self.read(batch, stage, &member.request.options)?;
            match member.modules.iter_mut().find(|own| own.0 == module) {
                Some((_, entries)) => entries.push(stage.entry.clone()),
                None => member.modules.push((module, vec![stage.entry.clone()])),
            }
        }
        Ok(member)
    }

    fn read(&mut self, batch: &Batch<'_>, stage: &StageArg, options: &LinkOptions) -> Result<usize, Failure> {
        let (name, options) = (output_of(batch, stage, options), options.for_sources());
        let Some((module, first_options)) = self.known.get(&name) else {
            self.files.push(batch.sources.read(stage, &options)?);
            self.names.push(name.clone().into());
            self.known.insert(name, (self.files.len() - 1, options));
            return Ok(self.files.len() - 1);
        };
        let file = &mut self.files[*module];
        if file.path != stage.path {
            return Err(Failure::at(&file.path, format_args!("it and {stage} would be written to one file")));
        }
        if options != *first_options && (file.stated.is_some() || !is_binary(&file.path)) {
            // A macro that a source does not look at may differ.
            let other = batch.sources.read(stage, &options)?;
            let differing = SourceOptions::SETTINGS.iter().find(|it| it.values(&options) != it.values(first_options));
            if !other.has_code_of(file) {
                let option = differing.map_or("target", |setting| setting.name);
                let cause = format!("pipelines that share this source must agree on the option `{option}`");
                return Err(Failure::at(&file.path, cause));
            }
            file.includes.extend(other.includes);
            file.includes.sort();
            file.includes.dedup();
        }
        Ok(*module)
    }
}
