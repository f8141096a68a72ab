//! The files that no output may replace.

use std::collections::HashSet;
use std::fs;
use std::path::{self, Path, PathBuf};
use std::sync::OnceLock;

use super::without_detours;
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

    /// Fails if `output` leads to an input, by whatever path or symbolic link, or to a folder or device.
    pub fn protect_from(&self, output: &Path) -> Result<(), Failure> {
        let resolve = || {
            let distinct: HashSet<&PathBuf> = self.given.iter().collect();
            distinct.into_iter().filter_map(|path| fs::canonicalize(path).ok()).collect()
        };
        let path = without_detours(output);
        if path.exists() && !path.is_file() {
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
    pub fn reserve(&mut self, output: &Path) -> Result<(), Failure> {
        self.protect_from(output)?;
        if output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("spv")) {
            return Err(Failure::at(output, "a name that ends in .spv is a module's; give this file another"));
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
