//! How the layer tells `stagelink run` what it did: a folder with one line of JSON for each pipeline, and on request
//! the old modules. A line is written when its pipeline is created, so a crash of the application loses nothing.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use crate::request::{Module, Request, Summary};

const EVENTS: &str = "events";

/// One line of the journal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    /// The layer joined a Vulkan instance. Its release is the version of this format.
    #[allow(missing_docs)]
    Started { release: String },
    /// A pipeline was not for the linker to see, for this reason.
    PassedThrough(String),
    /// A pipeline went to the linker.
    Tried(Attempt),
}

/// A pipeline that went to the linker.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    /// What was asked.
    pub request: Request,
    /// What the driver got, or why it got the old stages.
    pub result: Result<Summary, String>,
    /// Whether the answer was in the cache.
    pub is_cached: bool,
    /// How long the application waited for the answer.
    pub microseconds: u64,
}

pub(crate) struct Writer {
    folder: PathBuf,
    /// It is opened at once, since a sandbox may forbid that later.
    events: Mutex<File>,
    keeps_modules: bool,
}

impl Writer {
    pub fn open(folder: PathBuf, keeps_modules: bool) -> io::Result<Writer> {
        let events = File::options().append(true).create(true).open(folder.join(EVENTS))?;
        Ok(Writer { folder, events: Mutex::new(events), keeps_modules })
    }

    pub fn add(&self, event: &Event) -> io::Result<()> {
        // One write, so that the lines of several processes do not mix. It starts by ending a line that was cut short.
        let mut line = vec![b'\n'];
        serde_json::to_writer(&mut line, event)?;
        self.events.lock().unwrap_or_else(PoisonError::into_inner).write_all(&line)
    }

    pub fn keep(&self, module: &Module) -> io::Result<()> {
        let (path, bytes) = (self.folder.join(&module.digest), bytemuck::cast_slice::<u32, u8>(&module.words));
        if !self.keeps_modules || path.metadata().is_ok_and(|file| file.len() == bytes.len() as u64) {
            return Ok(());
        }
        // It is never truncated: others may be writing the same bytes to it.
        File::options().write(true).create(true).truncate(false).open(path)?.write_all(bytes)
    }
}

/// The events in `folder`, in their order. A line that was cut short is `None`.
pub fn read(folder: &Path) -> io::Result<impl Iterator<Item = Option<Event>> + use<>> {
    let file = File::options().read(true).append(true).create(true).open(folder.join(EVENTS))?;
    let lines = BufReader::new(file).split(b'\n').skip(1);
    Ok(lines.map_while(Result::ok).map(|line| serde_json::from_slice(&line).ok()))
}

/// The old module that has this digest.
pub fn read_module(folder: &Path, digest: &str) -> io::Result<Module> {
    let module = Module::new(&fs::read(folder.join(digest))?);
    if module.digest != digest {
        return Err(io::Error::other("it was not written whole"));
    }
    Ok(module)
}
