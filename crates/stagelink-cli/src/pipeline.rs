//! One pipeline's way from its files, through the linker, to its outputs.

use std::path::{Path, PathBuf};

use stagelink::Specialization;
use stagelink::report::Report;
use stagelink::settings::Item;
use stagelink_sources::{Comparable, LinkError, LinkOptions, Linked, Output, StageFile};

use crate::failure::Failure;
use crate::output::{OutputFile, OutputFolder, names};
use crate::verify::{Change, Finding, Verifier};

/// A pipeline that is linked and not yet written.
pub struct LinkedPipeline {
    pub files: Vec<StageFile>,
    /// In the order of `files`.
    outputs: Vec<Output>,
    report: Report,
    options: stagelink::Options,
    finding: Option<Finding>,
}

/// A pipeline whose outputs are in place.
pub struct Done {
    pub report: Report,
    /// In the order that the report's stages refer to.
    pub modules: Vec<ModulePaths>,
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
    pub fn link(files: Vec<StageFile>, options: &LinkOptions, forecast: bool) -> Result<LinkedPipeline, Failure> {
        let mut options = options.linker.clone();
        options.forecast = forecast;
        let Linked { outputs, mut reports } =
            stagelink_sources::link(&files, &options).map_err(|error| blame(&error, &files))?;
        Ok(LinkedPipeline { files, outputs, report: reports.remove(0), options, finding: None })
    }

    /// Fails if there is a verifier and it finds a difference.
    pub fn verify(self, verifier: Option<&Verifier<'_>>, name: Option<&str>) -> Result<LinkedPipeline, Failure> {
        let Some(verifier) = verifier else { return Ok(self) };
        let stages = self.files.iter().zip(&self.outputs).map(|(file, output)| (file, output, file.entries.clone()));
        let finding = approve(verifier, name, stages, &self.report, &self.options)?;
        Ok(LinkedPipeline { finding: Some(finding), ..self })
    }

    /// Writes every module or none, into `folder`, or in a batch into the subfolder of its `name`.
    pub fn write(self, folder: &OutputFolder<'_>, name: Option<&str>) -> Result<Done, Failure> {
        let names = names::of_pipeline(&self.files, &self.report, self.options.target)?;
        let outputs: Vec<OutputFile<'_>> = names.iter().zip(&self.outputs).map(OutputFile::linked).collect();
        let paths = folder.write(name, name.as_slice(), &outputs)?;
        Ok(Done {
            modules: self.files.into_iter().zip(paths).map(ModulePaths::new).collect(),
            report: self.report,
            finding: self.finding,
        })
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
    stages: impl Iterator<Item = (&'a StageFile, &'a Output, Vec<String>)>,
    report: &Report,
    options: &stagelink::Options,
) -> Result<Finding, Failure> {
    let (mut changes, mut options) = (Vec::new(), options.clone());
    for (file, output, entries) in stages {
        let Comparable { before, after, specializations } = Comparable::new(file, output, report)?;
        changes.push(Change { before, after, entries });
        let is_open = |new: &Specialization| !options.specializations.iter().any(|given| new.overrides(given));
        let open: Vec<_> = specializations.into_iter().filter(is_open).collect();
        options.specializations.extend(open);
    }
    verifier.approve(name, changes, &options)
}

/// Names the file that an error is about, or else all of them.
pub fn blame(error: &LinkError, files: &[StageFile]) -> Failure {
    if let Some(file) = error.input.and_then(|input| files.get(input)) {
        return Failure::at(&file.path, error);
    }
    let paths: Vec<String> = files.iter().map(|file| file.path.display().to_string()).collect();
    Failure::at(Path::new(&paths.join(", ")), error)
}
