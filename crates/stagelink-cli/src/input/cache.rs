//! Compiled sources, kept so that the pipelines of a batch do not each compile a stage that they share.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use super::{Language, SourceOptions, StageFile};
use crate::failure::Failure;

/// Filled outside the cache's lock, so that only threads that want the same source wait for its compiler.
type Slot = Arc<OnceLock<Result<StageFile, Failure>>>;
type Slots = HashMap<(PathBuf, SourceOptions), Slot>;

#[derive(Default)]
pub struct SourceCache(Mutex<Slots>);

impl SourceCache {
    /// As [`StageFile::read`]. A SPIR-V file is not kept, since reading it again costs little.
    pub fn read(&self, path: &Path, options: &SourceOptions) -> Result<StageFile, Failure> {
        if Language::of(path)? == Language::Spirv {
            return StageFile::read(path, options);
        }
        let slot = self.slots().entry((path.to_owned(), options.clone())).or_default().clone();
        slot.get_or_init(|| StageFile::read(path, options)).clone()
    }

    pub fn clear(&self) {
        self.slots().clear();
    }

    fn slots(&self) -> MutexGuard<'_, Slots> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
