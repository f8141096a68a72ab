//! What the layer keeps for one Vulkan instance: its settings, the cache and the journal.

use std::io;
use std::sync::{Arc, Once};
use std::time::Instant;

use stagelink::settings::Settings as _;

use crate::cache::{Cache, Entry, Key};
use crate::journal::{Attempt, Event, Writer};
use crate::request::{Module, Request, StageRequest, Summary};
use crate::settings::Settings;
use crate::{RELEASE, host};

pub struct Session {
    flags: Vec<String>,
    pub move_resources: bool,
    cache: Option<Cache>,
    journal: Option<Writer>,
    cache_warning: Once,
    journal_warning: Once,
}

/// A stage as the application gave it.
pub struct Shader {
    pub request: StageRequest,
    pub module: Arc<Module>,
}

/// What to give the driver for one pipeline, and what to tell of it once the driver has made it.
pub struct Answer {
    event: Event,
    old: Vec<Arc<Module>>,
    new: Vec<Vec<u32>>,
}

impl Answer {
    pub fn pass_through(reason: impl Into<String>) -> Answer {
        Answer { event: Event::PassedThrough(reason.into()), old: Vec::new(), new: Vec::new() }
    }

    /// One module for each stage, or `None` for the old stages.
    pub fn modules(&self) -> Option<&[Vec<u32>]> {
        if self.new.is_empty() { None } else { Some(&self.new) }
    }

    /// Goes back to the old stages.
    pub fn withdraw(&mut self, reason: String) {
        self.new.clear();
        if let Event::Tried(attempt) = &mut self.event {
            attempt.result = Err(reason);
        }
    }
}

impl Session {
    pub fn start(from_application: Vec<(String, String)>) -> Session {
        let (settings, problems) = Settings::read(from_application);
        problems.into_iter().for_each(host::warn);
        let mut session = Session {
            flags: settings.options.flags(),
            move_resources: settings.move_resources,
            cache: None,
            journal: None,
            cache_warning: Once::new(),
            journal_warning: Once::new(),
        };
        if settings.cache_bytes > 0 {
            session.cache = settings.cache_folder.map(|folder| Cache::new(folder, settings.cache_bytes));
        }
        if let Some(folder) = settings.journal {
            match Writer::open(folder, settings.journal_modules) {
                Ok(journal) => session.journal = Some(journal),
                Err(error) => session.warn_of_journal(&error),
            }
        }
        session.tell(&Answer { event: Event::Started { release: RELEASE.into() }, old: Vec::new(), new: Vec::new() });
        session
    }

    /// It holds no lock, so threads link side by side.
    pub fn link(&self, shaders: Vec<Shader>, no_fragment: bool) -> Answer {
        let start = Instant::now();
        let (stages, old): (Vec<_>, Vec<_>) = shaders.into_iter().map(|shader| (shader.request, shader.module)).unzip();
        let request = Request { stages, no_fragment, flags: self.flags.clone() };
        let place = self.cache.as_ref().map(|cache| (cache, cache.key(&request)));
        let cached = place.as_ref().and_then(|(cache, key)| cache.get(key));
        let is_cached = cached.is_some();
        let entry = cached.unwrap_or_else(|| self.link_and_store(&request, &old, place));
        let microseconds = start.elapsed().as_micros() as u64;
        let attempt = Attempt { request, result: entry.summary, is_cached, microseconds };
        Answer { event: Event::Tried(attempt), old, new: entry.modules }
    }

    fn link_and_store(&self, request: &Request, modules: &[Arc<Module>], place: Option<(&Cache, Key)>) -> Entry {
        let words: Vec<&[u32]> = modules.iter().map(|module| &module.words[..]).collect();
        let entry = match host::on_own_thread(|| request.link(&words, false)) {
            Ok(Ok((linked, _))) => Entry { summary: Ok(Summary::new(&linked)), modules: linked.modules },
            Ok(Err(error)) => Entry { summary: Err(error), modules: Vec::new() },
            // The next try may have its thread.
            Err(error) => return Entry { summary: Err(error), modules: Vec::new() },
        };
        if let Some((cache, key)) = place
            && let Err(error) = cache.put(&key, &entry)
        {
            self.cache_warning.call_once(|| host::warn(format_args!("cannot write to the cache: {error}")));
        }
        entry
    }

    /// Notes a pipeline that the driver has made.
    pub fn tell(&self, answer: &Answer) {
        let Some(journal) = &self.journal else { return };
        let kept = answer.old.iter().try_for_each(|module| journal.keep(module));
        if let Err(error) = journal.add(&answer.event).and(kept) {
            self.warn_of_journal(&error);
        }
    }

    fn warn_of_journal(&self, error: &io::Error) {
        self.journal_warning.call_once(|| host::warn(format_args!("`stagelink run` will miss pipelines: {error}")));
    }
}
