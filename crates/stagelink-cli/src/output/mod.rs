//! Writing files so that they appear whole or not at all, and never in place of an input.

mod folder;
mod inputs;
pub mod names;
mod staging;

pub use folder::{OutputFile, OutputFolder, Subfolder};
pub use inputs::Inputs;
pub use staging::PendingFile;

use std::path::{Component, Path, PathBuf};

use crate::failure::Failure;

/// Writes one file, unless it is one of `inputs`. If it already holds `bytes`, it keeps its timestamp.
pub fn write_file(path: &Path, bytes: &[u8], inputs: &Inputs) -> Result<(), Failure> {
    let (folder, name) = split(path)?;
    OutputFolder::new(folder, inputs).write(None, &[OutputFile { name, bytes }]).map(drop)
}

/// The folder and the name of a file.
fn split(path: &Path) -> Result<(&Path, &Path), Failure> {
    path.parent().zip(path.file_name().map(Path::new)).ok_or_else(|| Failure::at(path, "not the name of a file"))
}

/// Drops each `new/..` whose folder does not exist, so that the path already means what it would once that is made.
fn without_detours(path: &Path) -> PathBuf {
    let mut direct = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir && direct.file_name().is_some() && !direct.exists() {
            direct.pop();
        } else {
            direct.push(part);
        }
    }
    direct
}
