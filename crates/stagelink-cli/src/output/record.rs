//! The hidden file in which an output folder notes which files were written together.
//!
//! After its first line, each line is one set as JSON. A run appends a line as it writes each set, so a run that is cut
//! short leaves a true record. A line replaces the earlier ones that it contradicts.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::io::ErrorKind;
use std::path::{Component, Path};

use serde::{Deserialize, Serialize};

use crate::failure::Failure;

pub const RECORD_NAME: &str = ".stagelink-outputs";
pub const FIRST_LINE: &str = "stagelink-outputs 1\n";

/// The hash of each file, by its path from the folder.
pub type Files = BTreeMap<String, u64>;

pub fn hash(bytes: &[u8]) -> u64 {
    xxhash_rust::xxh3::xxh3_64(bytes)
}

/// Files that fit only each other.
#[derive(Serialize, Deserialize, Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Set {
    /// The manifest or the `--name` that it was written for. A later run for the same may take it apart.
    pub owner: Option<String>,
    /// The names of its pipelines.
    pub pipelines: Vec<String>,
    pub files: Files,
}

impl Set {
    pub fn line(&self) -> String {
        serde_json::to_string(self).expect("its keys are strings") + "\n"
    }

    /// Whether `files` would change one of its own.
    fn is_broken_by(&self, files: &Files) -> bool {
        self.files.iter().any(|(name, old)| files.get(name).is_some_and(|new| new != old))
    }

    fn stays_inside(&self) -> bool {
        self.files.keys().all(|name| Path::new(name).components().all(|part| matches!(part, Component::Normal(_))))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Age {
    /// From an earlier run.
    Earlier,
    /// This run wrote it, or found it as it would have written it.
    Current,
    /// What is left of its files is to go.
    Stale,
}

#[derive(Default)]
pub struct Record {
    pub sets: Vec<(Set, Age)>,
    /// What the file holds.
    pub text: String,
    by_file: HashMap<String, Vec<usize>>,
}

impl Record {
    /// It is empty if the folder has none.
    pub fn read(folder: &Path) -> Result<Record, Failure> {
        let path = folder.join(RECORD_NAME);
        let text = match fs::read(&path) {
            Ok(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            Err(error) => return Err(Failure::at(&path, error)),
        };
        let mut lines = text.lines();
        if lines.next().is_some_and(|first| first != FIRST_LINE.trim_end()) {
            return Err(Failure::at(&path, "this record of outputs is damaged or from a later release; delete it"));
        }
        let mut record = Record::default();
        // A run that was killed may have left half a line.
        for set in lines.filter_map(|line| serde_json::from_str(line).ok()).filter(Set::stays_inside) {
            record.add(set, Age::Earlier);
        }
        Ok(Record { text, ..record })
    }

    fn overlapping(&self, files: &Files) -> BTreeSet<usize> {
        let all = files.keys().filter_map(|name| self.by_file.get(name)).flatten().copied();
        all.filter(|&index| self.sets[index].1 != Age::Stale).collect()
    }

    /// Returns false if it has this very set already.
    pub fn add(&mut self, set: Set, age: Age) -> bool {
        for index in self.overlapping(&set.files) {
            let (earlier, earlier_age) = &mut self.sets[index];
            if *earlier == set {
                *earlier_age = age;
                return false;
            }
            if earlier.is_broken_by(&set.files) {
                *earlier_age = Age::Stale;
            }
        }
        for name in set.files.keys() {
            self.by_file.entry(name.clone()).or_default().push(self.sets.len());
        }
        self.sets.push((set, age));
        true
    }

    /// The sets that would no longer fit together if `files` were written.
    pub fn broken_by(&self, files: &Files) -> impl Iterator<Item = &Set> {
        self.overlapping(files).into_iter().map(|index| &self.sets[index].0).filter(|set| set.is_broken_by(files))
    }

    /// Marks the sets that hold this file as stale. Returns whether there were any.
    pub fn retire(&mut self, name: &str) -> bool {
        let holders = self.by_file.get(name).cloned().unwrap_or_default();
        holders.iter().for_each(|&index| self.sets[index].1 = Age::Stale);
        !holders.is_empty()
    }

    /// What has been written under this name, as hashes.
    pub fn versions(&self, name: &str) -> impl Iterator<Item = (u64, Age)> {
        let holders = self.by_file.get(name).into_iter().flatten().map(|&index| &self.sets[index]);
        holders.map(move |(set, age)| (set.files[name], *age))
    }
}
