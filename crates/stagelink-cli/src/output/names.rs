//! What the outputs of a pipeline are called.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use stagelink::report::Report;
use stagelink::{Stage, Target};
use stagelink_sources::{StageFile, output_path};

use crate::failure::Failure;

/// Each output has its input's name. Inputs of one name get their stage before the extension: `main.vert.spv`.
pub fn of_pipeline(files: &[StageFile], report: &Report, target: Target) -> Result<Vec<OsString>, Failure> {
    of_stages(files, target, |input| {
        report.stages.iter().find(|stage| stage.input == input).map(|stage| stage.stage.extension())
    })
}

/// As [`of_pipeline`], given the extension of each input's first stage.
pub fn of_stages(
    files: &[StageFile],
    target: Target,
    stage_of: impl Fn(usize) -> Option<&'static str>,
) -> Result<Vec<OsString>, Failure> {
    let plain: Vec<OsString> =
        files.iter().map(|file| file.output_path(target).file_name().unwrap_or_default().to_owned()).collect();
    let mut names = Vec::with_capacity(plain.len());
    for (input, name) in plain.iter().enumerate() {
        let is_shared = plain.iter().filter(|other| *other == name).count() > 1;
        let name = match is_shared.then(|| stage_of(input)).flatten() {
            Some(stage) => with_stage(Path::new(name), stage),
            None => name.clone(),
        };
        if let Some(other) = names.iter().position(|other| *other == name) {
            let (other, name) = (&files[other].path, Path::new(&name));
            let clash = format!("it and {} would both be written to {}", other.display(), name.display());
            return Err(Failure::at(&files[input].path, clash));
        }
        names.push(name);
    }
    Ok(names)
}

/// Under `--share-stages`, an output lies below the output folder as its input does below `root`.
pub fn mirrored(input: &Path, stated: Option<Stage>, target: Target, root: &Path) -> PathBuf {
    let path = output_path(input, stated, target);
    path.strip_prefix(root).unwrap_or(&path).to_owned()
}

fn with_stage(name: &Path, stage: &str) -> OsString {
    let parts: Vec<&OsStr> =
        [name.file_stem(), Some(OsStr::new(stage)), name.extension()].into_iter().flatten().collect();
    parts.join(OsStr::new("."))
}
