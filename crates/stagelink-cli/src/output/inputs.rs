//! The files that no output may replace.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::{self, Path, PathBuf};
use std::sync::OnceLock;

use stagelink_sources::is_binary;

use super::paths::without_detours;
use crate::failure::{At, Failure};

pub struct Inputs {
    given: Vec<PathBuf>,
    /// Found only once an output turns out to exist, so that writing to a new folder costs no look-ups.
    resolved: OnceLock<HashSet<PathBuf>>,
    /// Absolute paths that this run will write last.
    reserved: Vec<PathBuf>,
}

impl Inputs {
    pub fn new(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Inputs {
        Inputs { given: paths.into_iter().map(Into::into).collect(), resolved: OnceLock::new(), reserved: Vec::new() }
    }

    pub fn given(&self) -> impl Iterator<Item = &Path> {
        self.given.iter().map(PathBuf::as_path)
    }

    /// Fails if `output` leads to an input, by whatever path or symbolic link, or to a folder.
    pub fn protect_from(&self, output: &Path) -> Result<(), Failure> {
        let resolve = || {
            let distinct: HashSet<&PathBuf> = self.given.iter().collect();
            distinct.into_iter().filter_map(|path| fs::canonicalize(path).ok()).collect()
        };
        let path = without_detours(output);
        if path.is_dir() {
            return Err(Failure::at(output, "cannot be replaced, since it is not a regular file"));
        }
        match fs::canonicalize(path) {
            Ok(real) if self.resolved.get_or_init(resolve).contains(&real) => {
                Err(Failure::at(output, "this output would overwrite an input; write it elsewhere"))
            }
            _ => Ok(()),
        }
    }

    /// Claims `output` for a report or the like, so that no module is written there.
    ///
    /// Its name may be a shader's that was meant as a stage. So a file that exists must have one of the `extensions`,
    /// or a first line that ends in the `mark` of an earlier output.
    pub fn reserve(&mut self, output: &Path, extensions: &[&str], mark: &str) -> Result<(), Failure> {
        self.protect_from(output)?;
        let has_extension = |wanted: &&str| output.extension().is_some_and(|found| found.eq_ignore_ascii_case(wanted));
        let wanted = extensions[0];
        if has_extension(&"spv") || !is_binary(output) {
            return Err(Failure::at(output, format_args!("this is a shader's name, where FILE.{wanted} is expected")));
        }
        let mut start = Vec::new();
        if output.is_file() && !extensions.iter().any(has_extension) {
            File::open(output).and_then(|file| file.take(1 << 20).read_to_end(&mut start)).at(output)?;
        }
        if !start.is_empty() && !String::from_utf8_lossy(&start).lines().next().is_some_and(|line| line.ends_with(mark))
        {
            let cause = format!("stagelink did not write this file; delete it, or name a FILE.{wanted}");
            return Err(Failure::at(output, cause));
        }
        self.keep_reserved_from(output)?;
        self.reserved.push(path::absolute(without_detours(output)).at(output)?);
        Ok(())
    }

    pub(super) fn keep_reserved_from(&self, output: &Path) -> Result<(), Failure> {
        let is_output = |reserved: &PathBuf| {
            reserved.file_name() == output.file_name() && path::absolute(output).is_ok_and(|path| path == *reserved)
        };
        if self.reserved.iter().any(is_output) {
            Err(Failure::at(output, "two outputs would both be written here"))
        } else {
            Ok(())
        }
    }
}
