//! Writing one file that the user has named.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};

use super::commit::hidden_path;
use super::inputs::Inputs;
use super::paths::{or_current, without_detours};
use crate::failure::{At, Failure};
use crate::signals;

/// Writes one file, unless it is one of `inputs`. If it already holds `bytes`, it keeps its timestamp.
pub fn write_file(path: &Path, bytes: &[u8], inputs: &Inputs) -> Result<(), Failure> {
    inputs.protect_from(path)?;
    if path.is_file() && fs::read(path).is_ok_and(|old| old == bytes) {
        return Ok(());
    }
    replace_file(path, bytes)
}

/// A plain file appears whole or not at all. A pipe, a device or a symbolic link stays, and is written through.
pub(super) fn replace_file(path: &Path, mut contents: impl Read) -> Result<(), Failure> {
    let path = &without_detours(path);
    let mut write_to = |path: &Path| io::copy(&mut contents, &mut File::create(path)?).map(drop);
    if path.symlink_metadata().is_ok_and(|found| !found.is_file()) {
        return write_to(path).at(path);
    }
    let (Some(folder), Some(_)) = (path.parent().map(or_current), path.file_name()) else {
        return Err(Failure::at(path, "not the name of a file"));
    };
    fs::create_dir_all(folder)
        .map_err(|error| Failure::at(folder, format_args!("cannot write to this folder: {error}")))?;
    let _deferral = signals::defer()?;
    let staged = hidden_path(folder, ".stagelink-new-");
    let result = write_to(&staged).and_then(|()| fs::rename(&staged, path));
    if result.is_err() {
        let _ = fs::remove_file(&staged);
    }
    result.at(path)
}

/// A file too large to hold in memory. It has no name until it is complete.
pub struct PendingFile {
    writer: BufWriter<File>,
    path: PathBuf,
}

impl PendingFile {
    pub fn create(path: &Path) -> Result<PendingFile, Failure> {
        let nearest_folder = path.ancestors().skip(1).map(or_current).find(|folder| folder.is_dir());
        let file = nearest_folder.and_then(|folder| tempfile::tempfile_in(folder).ok());
        let file = file.map_or_else(tempfile::tempfile, Ok).at(path)?;
        Ok(PendingFile { writer: BufWriter::new(file), path: path.to_owned() })
    }

    pub fn append(&mut self, text: &str) -> Result<(), Failure> {
        self.writer.write_all(text.as_bytes()).at(&self.path)
    }

    pub fn finish(mut self) -> Result<(), Failure> {
        self.writer.rewind().at(&self.path)?;
        replace_file(&self.path, self.writer.get_ref())
    }
}
