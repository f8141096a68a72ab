//! One pipeline's way from its files, through the linker, to its outputs.

use std::path::{Path, PathBuf};

use stagelink::Specialization;
use stagelink::report::Report;
use stagelink::settings::{Item, Settings};
use stagelink_sources::{
    Comparable, Entry, LinkError, LinkOptions, Linked, Output, SourceCache, SourceOptions, StageArg, StageFile,
    check_effect,
};

use crate::failure::Failure;
use crate::options::ReportOptions;
use crate::output::{OutputFile, OutputFolder, names};
use crate::verify::{Change, Finding, Verifier};

/// A pipeline as the user asked for it.
pub struct Request {
    pub stages: Vec<StageArg>,
    pub options: LinkOptions,
    warnings: Vec<String>,
}

impl Request {
    /// `own` are the options for sources that were given for this pipeline alone, and so should have an effect on it.
    pub fn new(
        stages: Vec<StageArg>,
        mut options: LinkOptions,
        own: &SourceOptions,
        report: &ReportOptions,
    ) -> Result<Request, Failure> {
        options.linker.forecast = report.wants_document();
        options.linker.brief = !options.linker.forecast && !options.linker.explain;
        Ok(Request { warnings: check_effect(own, &stages)?, stages, options })
    }

    pub fn read(&self, sources: &SourceCache) -> Result<Vec<StageFile>, Failure> {
        sources.read_stages(&self.stages, &self.options.for_sources())
    }

    pub fn done(self, mut report: Report, modules: Vec<ModulePaths>) -> Done {
        report.warnings.splice(..0, self.warnings);
        Done { report, modules, options: self.options, finding: None }
    }
}

/// A pipeline that is linked and not yet written.
pub struct LinkedPipeline {
    pub files: Vec<StageFile>,
    /// In the order of `files`.
    outputs: Vec<Output>,
    report: Report,
    request: Request,
    finding: Option<Finding>,
}

/// A pipeline whose outputs are in place.
pub struct Done {
    pub report: Report,
    /// In the order that the report's stages refer to.
    pub modules: Vec<ModulePaths>,
    pub options: LinkOptions,
    /// What `--verify` found.
    pub finding: Option<Finding>,
}

#[derive(Clone)]
pub struct ModulePaths {
    pub input: PathBuf,
    pub includes: Vec<PathBuf>,
    pub output: PathBuf,
}

impl LinkedPipeline {
    pub fn link(files: Vec<StageFile>, request: Request) -> Result<LinkedPipeline, Failure> {
        let Linked { outputs, mut reports } =
            stagelink_sources::link(&files, &request.options.linker).map_err(|error| blame(&error, &files))?;
        Ok(LinkedPipeline { files, outputs, report: reports.remove(0), request, finding: None })
    }

    /// Fails if there is a verifier and it finds a difference.
    pub fn verify(self, verifier: Option<&Verifier<'_>>, name: Option<&str>) -> Result<LinkedPipeline, Failure> {
        let Some(verifier) = verifier else { return Ok(self) };
        let stages = self.files.iter().zip(&self.outputs).map(|(file, output)| (file, output, &file.entries[..]));
        let finding = approve(verifier, name, stages, &self.report, &self.request.options.linker)?;
        Ok(LinkedPipeline { finding: Some(finding), ..self })
    }

    /// Writes every module or none, into `folder`, or in a batch into the subfolder of its `name`.
    pub fn write(self, folder: &OutputFolder<'_>, name: Option<&str>) -> Result<Done, Failure> {
        let names = names::of_pipeline(&self.files, &self.report, self.request.options.linker.target)?;
        let outputs: Vec<OutputFile<'_>> = names.iter().zip(&self.outputs).map(OutputFile::linked).collect();
        let paths = folder.write(name, name.as_slice(), &outputs)?;
        let modules = self.files.into_iter().zip(paths).map(ModulePaths::new).collect();
        Ok(Done { finding: self.finding, ..self.request.done(self.report, modules) })
    }
}

impl ModulePaths {
    pub fn new((file, output): (StageFile, PathBuf)) -> ModulePaths {
        ModulePaths { input: file.path, includes: file.includes, output }
    }
}

/// Has the verifier compare each file with its output, for the entry points given.
pub fn approve<'a>(
    verifier: &Verifier<'_>,
    name: Option<&str>,
    stages: impl Iterator<Item = (&'a StageFile, &'a Output, &'a [Entry])>,
    report: &Report,
    options: &stagelink::Options,
) -> Result<Finding, Failure> {
    let (changes, options) = changes(stages, report, options)?;
    verifier.approve(name, changes, &options, report)
}

/// Each file and its output as SPIR-V, and the options to compare them under.
pub fn changes<'a>(
    stages: impl Iterator<Item = (&'a StageFile, &'a Output, &'a [Entry])>,
    report: &Report,
    options: &stagelink::Options,
) -> Result<(Vec<Change>, stagelink::Options), Failure> {
    let (mut changes, mut options) = (Vec::new(), options.clone());
    for (file, output, entries) in stages {
        let Comparable { before, after, specializations } = Comparable::new(file, output, report)?;
        changes.push(Change::new(before, after, entries));
        let is_open = |new: &Specialization| !options.specializations.iter().any(|given| new.overrides(given));
        let open: Vec<_> = specializations.into_iter().filter(is_open).collect();
        options.specializations.extend(open);
    }
    // Push constants became a buffer, which has no ranges.
    if report.new_bindings.iter().any(|new| new.old_binding.is_none()) {
        for stage in &report.stages {
            options.set("visible", &format!("{}:push=0..65536", stage.stage.extension())).map_err(Failure::new)?;
        }
    }
    Ok((changes, options))
}

/// Names the file that an error is about, or else all of them.
pub fn blame(error: &LinkError, files: &[StageFile]) -> Failure {
    if let Some(file) = error.input.and_then(|input| files.get(input)) {
        return Failure::at(&file.path, error);
    }
    let paths: Vec<String> = files.iter().map(|file| file.path.display().to_string()).collect();
    Failure::at(Path::new(&paths.join(", ")), error)
}
