//! The hidden folder in which files are written before they get their names.

use std::fs::{self, DirEntry, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use tempfile::TempDir;

use crate::failure::{At, Failure};
use crate::signals::stop_if_interrupted;

const PREFIX: &str = ".stagelink-";
const LOCK: &str = "lock";

/// Lies inside the destination, since a rename cannot cross file systems. It goes when it is dropped.
pub struct Staging {
    /// Held while this process lives, which tells other runs that the folder is in use.
    _lock: File,
    folder: TempDir,
    names_taken: AtomicUsize,
}

impl Staging {
    pub fn create(destination: &Path) -> Result<Staging, Failure> {
        stop_if_interrupted()?;
        let destination = if destination.as_os_str().is_empty() { Path::new(".") } else { destination };
        Staging::create_in(destination)
            .map_err(|error| Failure::at(destination, format_args!("cannot write to this folder: {error}")))
    }

    fn create_in(destination: &Path) -> io::Result<Staging> {
        fs::create_dir_all(destination)?;
        remove_abandoned(destination);
        let folder = TempDir::with_prefix_in(PREFIX, destination)?;
        let lock = File::create(folder.path().join(LOCK))?;
        // The length says that the lock was taken. Until then, or without locks, no other run removes the folder.
        if lock.lock().is_ok() {
            lock.set_len(1)?;
        }
        Ok(Staging { _lock: lock, folder, names_taken: AtomicUsize::new(0) })
    }

    /// A path in the folder that nothing has yet.
    pub fn new_path(&self) -> PathBuf {
        self.folder.path().join(self.names_taken.fetch_add(1, Ordering::Relaxed).to_string())
    }
}

/// Removes the staging folders of runs that were killed. One that cannot be removed does no harm.
pub fn remove_abandoned(destination: &Path) {
    let is_staging = |entry: &DirEntry| entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes());
    let is_released = |lock: File| lock.metadata().is_ok_and(|data| data.len() == 1) && lock.try_lock().is_ok();
    for entry in fs::read_dir(destination).into_iter().flatten().flatten().filter(is_staging) {
        if File::open(entry.path().join(LOCK)).is_ok_and(is_released) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

/// A file too large to hold in memory. It gets its name when it is complete.
pub struct PendingFile {
    writer: BufWriter<File>,
    staged: PathBuf,
    path: PathBuf,
    _staging: Staging,
}

impl PendingFile {
    pub fn create(path: &Path) -> Result<PendingFile, Failure> {
        let path = &super::without_detours(path);
        let staging = Staging::create(super::split(path)?.0)?;
        let staged = staging.new_path();
        let writer = BufWriter::new(File::create(&staged).at(path)?);
        Ok(PendingFile { writer, staged, path: path.to_owned(), _staging: staging })
    }

    pub fn append(&mut self, text: &str) -> Result<(), Failure> {
        self.writer.write_all(text.as_bytes()).at(&self.path)
    }

    pub fn finish(mut self) -> Result<(), Failure> {
        self.writer.flush().and_then(|()| fs::rename(&self.staged, &self.path)).at(&self.path)
    }
}
