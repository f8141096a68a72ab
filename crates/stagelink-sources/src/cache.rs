//! Reading the stages of pipelines, so that a batch compiles a source that they share only once.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use crate::failure::Failure;
use crate::options::SourceOptions;
use crate::stage_arg::StageArg;
use crate::stage_file::{StageFile, is_binary, is_same_file};

/// Filled outside the cache's lock, so that only threads that want the same source wait for its compiler.
type Slot = Arc<OnceLock<Result<StageFile, Failure>>>;
type Slots = HashMap<(PathBuf, SourceOptions), Slot>;

/// Compiled sources. Threads may share it.
#[derive(Default)]
pub struct SourceCache(Mutex<Slots>);

/// Reads the stages of one pipeline. A file comes once, however many of its entry points are named.
pub fn read_stages(stages: &[StageArg], options: &SourceOptions) -> Result<Vec<StageFile>, Failure> {
    SourceCache::default().read_stages(stages, options)
}

impl SourceCache {
    /// As [`StageFile::read`]. A SPIR-V file is not kept, since reading it again costs little.
    pub fn read(&self, path: &Path, options: &SourceOptions) -> Result<StageFile, Failure> {
        if is_binary(path) {
            return StageFile::read(path, options);
        }
        let slot = self.slots().entry((path.to_owned(), options.clone())).or_default().clone();
        slot.get_or_init(|| StageFile::read(path, options)).clone()
    }

    /// As [`read_stages`].
    pub fn read_stages(&self, stages: &[StageArg], options: &SourceOptions) -> Result<Vec<StageFile>, Failure> {
        let mut files: Vec<StageFile> = Vec::with_capacity(stages.len());
        for stage in stages {
            match (files.iter_mut().find(|file| is_same_file(&file.path, &stage.path)), &stage.entry) {
                (None, entry) => files
                    .push(StageFile { entries: entry.iter().cloned().collect(), ..self.read(&stage.path, options)? }),
                (Some(file), Some(entry)) if !file.entries.is_empty() && !file.entries.contains(entry) => {
                    file.entries.push(entry.clone());
                }
                (Some(_), _) => return Err(Failure::new(format_args!("{stage}: this stage is given twice"))),
            }
        }
        Ok(files)
    }

    /// Forgets every source.
    pub fn clear(&self) {
        self.slots().clear();
    }

    fn slots(&self) -> MutexGuard<'_, Slots> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
