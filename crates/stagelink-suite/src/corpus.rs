//! The pipelines of a manifest, held in memory.

use std::path::Path;

use stagelink_sources::{Entry, Failure, LinkOptions, Manifest, read_stages};

/// A pipeline of a manifest. Its options for linking are left out.
pub struct Pipeline {
    /// Its name.
    pub name: String,
    /// One for each file.
    pub modules: Vec<Vec<u32>>,
    /// The entry points named for each module. None stands for all.
    pub entries: Vec<Vec<Entry>>,
}

/// The paths in the manifest start at `root`, or else in its own folder. There is at least one pipeline.
pub fn read_manifest(path: &Path, root: Option<&Path>) -> Result<Vec<Pipeline>, Failure> {
    let manifest = Manifest::read(path, root, false)?;
    let mut pipelines = Vec::new();
    for pipeline in &manifest.pipelines {
        let options = manifest.options_of(pipeline, &LinkOptions::default());
        let files = read_stages(&manifest.stages_of(pipeline), &options.for_sources())?;
        let (modules, entries) = files.into_iter().map(|file| (file.words, file.entries)).unzip();
        pipelines.push(Pipeline { name: pipeline.name.clone(), modules, entries });
    }
    Ok(pipelines)
}
