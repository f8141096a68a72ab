//! The files that no output may replace.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::failure::Failure;

pub struct Inputs {
    given: HashSet<PathBuf>,
    /// Found only once an output turns out to exist, so that writing to a new folder costs no look-ups.
    resolved: OnceLock<HashSet<PathBuf>>,
}

impl Inputs {
    pub fn new(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Inputs {
        Inputs { given: paths.into_iter().map(Into::into).collect(), resolved: OnceLock::new() }
    }

    /// Fails if writing to `output` would replace an input, by whatever path or symbolic link.
    pub fn protect_from(&self, output: &Path) -> Result<(), Failure> {
        let resolve = || self.given.iter().filter_map(|path: &PathBuf| fs::canonicalize(path).ok()).collect();
        match fs::canonicalize(output) {
            Ok(real) if self.resolved.get_or_init(resolve).contains(&real) => {
                Err(Failure::at(output, "this output would overwrite an input; write it elsewhere"))
            }
            _ => Ok(()),
        }
    }
}
