//! An output folder while this process has it to itself: what may be written there, and what has gone stale.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};

use stagelink::ErrorKind;
use stagelink::ir::Module;
use stagelink_sources::{read_words, starts_as_spirv};

use super::commit::{Existing, Member, remove_abandoned};
use super::file::replace_file;
use super::inputs::Inputs;
use super::paths::{or_current, portable};
use super::record::{Age, FIRST_LINE, Files, RECORD_NAME, Record, Set, hash};
use crate::failure::{At, Failure};

/// The folders that are open. Modules and pictures may go to the same one, which can be locked only once.
static OPEN: Mutex<Vec<Weak<Sets>>> = Mutex::new(Vec::new());

pub struct Sets {
    /// Canonical.
    pub folder: PathBuf,
    /// See [`Set::owner`].
    pub owner: OnceLock<String>,
    state: Mutex<State>,
    _lock: Option<File>,
}

struct State {
    record: Record,
    journal: Option<File>,
    /// The records of the folders above this one and within it, which may hold the same files.
    others: HashMap<PathBuf, Record>,
}

/// Waits for other runs to leave. Some file systems have no locks.
fn lock(folder: &Path) -> io::Result<File> {
    let file = if cfg!(unix) { File::open(folder)? } else { File::create(folder.join(".stagelink-lock"))? };
    file.lock()?;
    Ok(file)
}

fn holds(path: &Path, expected: u64) -> bool {
    path.is_file() && fs::read(path).is_ok_and(|bytes| hash(&bytes) == expected)
}

/// Whether a module is laid out and numbered exactly as stagelink would write it, which no compiler's is.
fn has_our_form(path: &Path) -> bool {
    read_words(path).is_ok_and(|words| Module::read(&words).and_then(|module| module.write()) == Ok(words))
}

fn is_damaged_module(member: &Member<'_>) -> bool {
    let is_invalid = |words: Vec<u32>| Module::read(&words).is_err_and(|error| error.kind() == ErrorKind::Invalid);
    starts_as_spirv(member.bytes) && read_words(&member.path).map_or(true, is_invalid)
}

impl Sets {
    /// Creates the folder if need be.
    pub fn open(path: &Path) -> Result<Arc<Sets>, Failure> {
        let path = or_current(path);
        let folder = fs::create_dir_all(path)
            .and_then(|()| fs::canonicalize(path))
            .map_err(|error| Failure::at(path, format_args!("cannot write to this folder: {error}")))?;
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(sets) = open.iter().filter_map(Weak::upgrade).find(|sets| sets.folder == folder) {
            return Ok(sets);
        }
        let lock = lock(&folder).ok();
        if lock.is_some() {
            remove_abandoned(&folder);
        }
        let state = Mutex::new(State { record: Record::read(path)?, journal: None, others: HashMap::new() });
        let sets = Arc::new(Sets { folder, owner: OnceLock::new(), state, _lock: lock });
        open.push(Arc::downgrade(&sets));
        Ok(sets)
    }

    fn with_state<T>(&self, work: impl FnOnce(&mut State) -> T) -> T {
        work(&mut self.state.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// The members as the record in `folder` would list them.
    fn seen_from(&self, folder: &Path, members: &[Member<'_>]) -> Files {
        members.iter().filter_map(|member| Some((self.name_from(folder, member)?, member.hash))).collect()
    }

    fn name_from(&self, folder: &Path, member: &Member<'_>) -> Option<String> {
        self.folder.join(&member.name).strip_prefix(folder).ok().map(portable)
    }

    /// Fails if writing the members would replace a file that is not ours, or break an earlier set.
    pub fn check(&self, members: &[Member<'_>]) -> Result<(), Failure> {
        let replaced: Vec<_> = members.iter().filter(|member| matches!(member.existing, Existing::Other(_))).collect();
        let files: Vec<_> = replaced.iter().map(|member| self.folder.join(&member.name)).collect();
        let mut folders: Vec<_> = files.iter().flat_map(|file| file.ancestors().skip(1)).collect();
        folders.sort_unstable();
        folders.dedup();
        folders.retain(|&folder| folder != self.folder);
        self.with_state(|state| {
            for &folder in &folders {
                state.others.entry(folder.to_owned()).or_insert_with(|| Record::read(folder).unwrap_or_default());
            }
            let others = folders.iter().map(|&folder| (folder, &state.others[folder]));
            let mut records: Vec<_> = others.filter(|(_, record)| !record.sets.is_empty()).collect();
            records.push((&self.folder, &state.record));
            let are_all_there = members.iter().all(|member| member.existing != Existing::Nothing);
            if let Some(foreign) = replaced.iter().find(|member| !self.is_ours(member, &records, are_all_there)) {
                let cause = "stagelink has no record of writing this file as it is now; delete it, or write elsewhere";
                return Err(Failure::at(&foreign.path, cause));
            }
            records.iter().try_for_each(|&(folder, record)| self.check_partners(members, folder, record))
        })
    }

    fn is_ours(&self, member: &Member<'_>, records: &[(&Path, &Record)], are_all_there: bool) -> bool {
        let mut is_recorded = false;
        for (folder, record) in records {
            let Some(name) = self.name_from(folder, member) else { continue };
            for (version, _) in record.versions(&name) {
                if member.existing == Existing::Other(version) {
                    return true;
                }
                is_recorded = true;
            }
        }
        // The record may be lost, as when a cache restores only the modules. Then the same names mean the same pipeline.
        (is_recorded && is_damaged_module(member)) || (are_all_there && has_our_form(&member.path))
    }

    fn check_partners(&self, members: &[Member<'_>], folder: &Path, record: &Record) -> Result<(), Failure> {
        let files = self.seen_from(folder, members);
        for earlier in record.broken_by(&files) {
            if folder == self.folder && earlier.owner.is_some() && earlier.owner.as_ref() == self.owner.get() {
                continue;
            }
            let is_left = |&(name, &old): &(&String, &u64)| !files.contains_key(name) && holds(&folder.join(name), old);
            let left: Vec<_> = earlier.files.iter().filter(is_left).map(|(name, _)| name.as_str()).collect();
            let is_changed = |member: &&Member<'_>| {
                let old = self.name_from(folder, member).and_then(|name| earlier.files.get(&name));
                old.is_some_and(|&old| old != member.hash)
            };
            if let ([first, more @ ..], Some(changed)) = (&left[..], members.iter().find(is_changed)) {
                let left = if more.len() < 4 { left.join(", ") } else { format!("{first} and {} more", more.len()) };
                let cause = format!(
                    "it was linked together with {left}, which would no longer fit it; delete what is no longer \
                     needed, give each pipeline a folder of its own, or link them together with `batch --share-stages`"
                );
                return Err(Failure::at(&changed.path, cause));
            }
        }
        Ok(())
    }

    /// Notes that the members are in place.
    pub fn add(&self, pipelines: &[&str], members: &[Member<'_>]) -> Result<(), Failure> {
        let pipelines = pipelines.iter().map(|&name| name.to_owned()).collect();
        let set = Set { owner: self.owner.get().cloned(), pipelines, files: self.seen_from(&self.folder, members) };
        let (line, path) = (set.line(), self.folder.join(RECORD_NAME));
        self.with_state(|State { record, journal, .. }| {
            if !record.add(set, Age::Current) {
                return Ok(());
            }
            let start = match record.text.as_bytes() {
                [] => FIRST_LINE,
                [.., b'\n'] => "",
                _ => "\n",
            };
            let addition = [start, &line].concat();
            record.text += &addition;
            let journal = match journal {
                Some(file) => file,
                None => journal.insert(File::options().append(true).create(true).open(&path).at(&path)?),
            };
            journal.write_all(addition.as_bytes()).at(&path)
        })
    }

    /// Removes the set that holds this file.
    pub fn remove(&self, name: &Path, inputs: &Inputs) -> Result<(), Failure> {
        self.with_state(|state| if state.record.retire(&portable(name)) { self.sweep(state, inputs) } else { Ok(()) })
    }

    /// Removes what the owner wrote earlier and did not write now, except for pipelines that have failed.
    pub fn finish(&self, has_failed: impl Fn(&str) -> bool, inputs: &Inputs) -> Result<(), Failure> {
        self.with_state(|state| {
            for (set, age) in &mut state.record.sets {
                let is_own = set.owner.is_some() && set.owner.as_ref() == self.owner.get();
                if is_own && *age == Age::Earlier && !set.pipelines.iter().any(|name| has_failed(name)) {
                    *age = Age::Stale;
                }
            }
            self.sweep(state, inputs)
        })
    }

    /// Removes the files of stale sets, and writes the record anew without them.
    fn sweep(&self, state: &mut State, inputs: &Inputs) -> Result<(), Failure> {
        let record = &mut state.record;
        let mut lines = Vec::new();
        for (set, age) in &record.sets {
            if *age == Age::Stale {
                let is_unclaimed = |name: &str| record.versions(name).all(|(_, age)| age == Age::Stale);
                for (name, &old) in set.files.iter().filter(|(name, _)| is_unclaimed(name)) {
                    self.remove_file(&self.folder.join(name), old, inputs)?;
                }
            } else if *age == Age::Current || set.files.keys().any(|name| self.folder.join(name).exists()) {
                lines.push(set.line());
            }
        }
        lines.sort_unstable();
        let text = if lines.is_empty() { String::new() } else { FIRST_LINE.to_owned() + &lines.concat() };
        if text == record.text {
            return Ok(());
        }
        let path = self.folder.join(RECORD_NAME);
        (state.journal, record.text) = (None, text);
        if lines.is_empty() {
            return fs::remove_file(&path).at(&path);
        }
        replace_file(&path, record.text.as_bytes())
    }

    /// Leaves a file that has been changed since, or has become an input. Folders that end up empty go too.
    fn remove_file(&self, path: &Path, old: u64, inputs: &Inputs) -> Result<(), Failure> {
        if path.is_symlink() || !holds(path, old) || inputs.protect_from(path).is_err() {
            return Ok(());
        }
        fs::remove_file(path).at(path)?;
        let mut folders = path.ancestors().skip(1).take_while(|&folder| folder != self.folder);
        let _ = folders.try_for_each(fs::remove_dir);
        Ok(())
    }
}
