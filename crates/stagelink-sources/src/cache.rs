//! Reading the stages of pipelines, so that a batch compiles a source that they share only once.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use stagelink::Stage;

use crate::failure::Failure;
use crate::language::Language;
use crate::options::SourceOptions;
use crate::stage_arg::{Entry, StageArg};
use crate::stage_file::{StageFile, is_same_file};

/// Filled outside the cache's lock, so that only threads that want the same source wait for its compiler.
type Slot = Arc<OnceLock<Result<StageFile, Failure>>>;
type Slots = HashMap<(PathBuf, Option<Stage>, SourceOptions), Slot>;

/// Compiled sources. Threads may share it.
#[derive(Default)]
pub struct SourceCache(Mutex<Slots>);

/// Reads the stages of one pipeline. A module comes once, however many of its entry points are named.
pub fn read_stages(stages: &[StageArg], options: &SourceOptions) -> Result<Vec<StageFile>, Failure> {
    SourceCache::default().read_stages(stages, options)
}

impl SourceCache {
    /// As [`StageFile::read`]. A SPIR-V file is not kept, since reading it again costs little.
    pub fn read(&self, stage: &StageArg, options: &SourceOptions) -> Result<StageFile, Failure> {
        let (path, stated) = (&stage.path, stage.entry.stage);
        let read = || StageFile::read(path, stated, options);
        let key = match Language::of(path, stated) {
            Language::Spirv => return read(),
            Language::Glsl => (path.clone(), stated, options.clone()),
            _ => (path.clone(), None, options.clone()),
        };
        let slot = self.slots().entry(key).or_default().clone();
        slot.get_or_init(read).clone()
    }

    /// As [`read_stages`].
    pub fn read_stages(&self, stages: &[StageArg], options: &SourceOptions) -> Result<Vec<StageFile>, Failure> {
        let mut files: Vec<StageFile> = Vec::with_capacity(stages.len());
        for stage in stages {
            let entry = (stage.entry != Entry::default()).then(|| stage.entry.clone());
            // GLSL gives another module for each stage.
            let stated = || stage.entry.stage.filter(|&kind| Language::of(&stage.path, Some(kind)) == Language::Glsl);
            match (
                files.iter_mut().find(|file| is_same_file(&file.path, &stage.path) && file.stated == stated()),
                entry,
            ) {
                (None, entry) => files.push(StageFile { entries: Vec::from_iter(entry), ..self.read(stage, options)? }),
                (Some(file), Some(entry)) if !file.entries.is_empty() && !file.entries.contains(&entry) => {
                    file.entries.push(entry);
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
