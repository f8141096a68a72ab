//! One pipeline's way from its files, through the linker, to its outputs.

use std::path::{Path, PathBuf};

use stagelink::report::Report;
use stagelink::{Error, Linked};
use stagelink_sources::{LinkOptions, StageFile};

use crate::failure::Failure;
use crate::output::{OutputFile, OutputFolder, names};
use crate::verify::{Change, Finding, Verifier};

/// A pipeline that is linked and not yet written.
pub struct LinkedPipeline {
    pub files: Vec<StageFile>,
    /// Its modules are in the order of `files`.
    pub linked: Linked,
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
        let linked =
            stagelink::link(files.iter().map(StageFile::as_input), &options).map_err(|error| blame(&error, &files))?;
        Ok(LinkedPipeline { files, linked, options, finding: None })
    }

    /// Fails if there is a verifier and it finds a difference.
    pub fn verify(self, verifier: Option<&Verifier<'_>>, name: Option<&str>) -> Result<LinkedPipeline, Failure> {
        let Some(verifier) = verifier else { return Ok(self) };
        let finding = verifier.approve(name, Change::all(&self.files, &self.linked.modules), &self.options)?;
        Ok(LinkedPipeline { finding: Some(finding), ..self })
    }

    /// Writes every module or none, into `folder`, or in a batch into the subfolder of its `name`.
    pub fn write(self, folder: &OutputFolder<'_>, name: Option<&str>) -> Result<Done, Failure> {
        let names = names::of_pipeline(&self.files, &self.linked.report)?;
        let outputs: Vec<OutputFile<'_>> = names.iter().zip(&self.linked.modules).map(OutputFile::module).collect();
        let paths = folder.write(name, name.as_slice(), &outputs)?;
        Ok(Done {
            modules: self.files.into_iter().zip(paths).map(ModulePaths::new).collect(),
            report: self.linked.report,
            finding: self.finding,
        })
    }
}

impl ModulePaths {
    pub fn new((file, output): (StageFile, PathBuf)) -> ModulePaths {
        ModulePaths { input: file.path, includes: file.includes, output }
    }
}

/// Names the file that a library error is about, or else all of them.
pub fn blame(error: &Error, files: &[StageFile]) -> Failure {
    if let Some(file) = error.input().and_then(|input| files.get(input)) {
        return Failure::at(&file.path, error);
    }
    let paths: Vec<String> = files.iter().map(|file| file.path.display().to_string()).collect();
    Failure::at(Path::new(&paths.join(", ")), error)
}
