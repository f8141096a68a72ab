//! The folder that gets the linked stages, one set of files at a time.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::commit::{self, Existing, Member, OutputFile};
use super::inputs::Inputs;
use super::paths::{or_current, portable, relative, without_detours};
use super::record::hash;
use super::sets::Sets;
use crate::failure::Failure;
use crate::signals;

/// It is created and locked when the first file is written. Threads may write different sets at once.
pub struct OutputFolder<'a> {
    path: PathBuf,
    inputs: &'a Inputs,
    sets: OnceLock<Result<Arc<Sets>, Failure>>,
}

impl<'a> OutputFolder<'a> {
    pub fn new(path: &Path, inputs: &'a Inputs) -> OutputFolder<'a> {
        OutputFolder { path: without_detours(path), inputs, sets: OnceLock::new() }
    }

    fn sets(&self) -> Result<&Sets, Failure> {
        self.sets.get_or_init(|| Sets::open(&self.path)).as_deref().map_err(Failure::clone)
    }

    /// Lets this run replace all that earlier runs of this manifest wrote. One read from a pipe has no earlier runs.
    pub fn open_for_manifest(&self, manifest: &Path) -> Result<(), Failure> {
        let sets = self.sets()?;
        if let Ok(manifest) = fs::canonicalize(manifest) {
            sets.owner.get_or_init(|| format!("manifest {}", portable(&relative(&sets.folder, &manifest))));
        }
        Ok(())
    }

    /// Lets this run replace all that earlier runs wrote under this name.
    pub fn open_for_name(&self, name: &str) -> Result<(), Failure> {
        self.sets()?.owner.get_or_init(|| format!("name {name}"));
        Ok(())
    }

    /// Writes all of `files` or none, as the set of these `pipelines`, and returns their paths.
    pub fn write(
        &self,
        subfolder: Option<&str>,
        pipelines: &[&str],
        files: &[OutputFile<'_>],
    ) -> Result<Vec<PathBuf>, Failure> {
        let names: Vec<_> = files.iter().map(|file| Path::new(subfolder.unwrap_or("")).join(file.name)).collect();
        self.check_names(&names)?;
        let sets = self.sets()?;
        let new_folder = subfolder.map(|name| self.path.join(name)).filter(|folder| folder.symlink_metadata().is_err());
        let mut members = Vec::with_capacity(files.len());
        for (name, file) in names.into_iter().zip(files) {
            let path = self.path.join(&name);
            let existing = if new_folder.is_some() { Existing::Nothing } else { self.inspect(&path, file.bytes)? };
            members.push(Member { name, path, bytes: file.bytes, hash: hash(file.bytes), existing });
        }
        sets.check(&members)?;

        let _deferral = signals::defer()?;
        let root = or_current(&self.path);
        if !new_folder.map_or(Ok(false), |folder| commit::create_folder(root, &folder, &members))? {
            commit::replace_files(root, &members)?;
        }
        sets.add(pipelines, &members)?;
        Ok(members.into_iter().map(|member| member.path).collect())
    }

    /// Removes the set that has this file, if stagelink wrote it.
    pub fn remove(&self, subfolder: Option<&str>, name: &str) -> Result<(), Failure> {
        let name = Path::new(subfolder.unwrap_or("")).join(name);
        if self.path.join(&name).exists() { self.sets()?.remove(&name, self.inputs) } else { Ok(()) }
    }

    /// Removes the files that this run has made stale. Pipelines that failed keep their old ones.
    pub fn finish(&self, has_failed: impl Fn(&str) -> bool) -> Result<(), Failure> {
        let _deferral = signals::defer()?;
        self.sets()?.finish(has_failed, self.inputs)
    }

    fn check_names(&self, names: &[PathBuf]) -> Result<(), Failure> {
        let mut seen = HashMap::with_capacity(names.len());
        for name in names {
            let path = self.path.join(name);
            self.inputs.keep_reserved_from(&path)?;
            if let Some(other) =
                seen.insert(name.to_str().map_or_else(|| name.clone(), |it| it.to_lowercase().into()), name)
            {
                let cause =
                    format!("it and {} differ only in case, so some systems make them one file", other.display());
                return Err(Failure::at(&path, cause));
            }
        }
        Ok(())
    }

    fn inspect(&self, path: &Path, bytes: &[u8]) -> Result<Existing, Failure> {
        if path.symlink_metadata().is_err() {
            return Ok(Existing::Nothing);
        }
        if !path.is_file() {
            return Err(Failure::at(path, "cannot be replaced, since it is not a regular file"));
        }
        self.inputs.protect_from(path)?;
        Ok(match fs::read(path).map_err(|error| Failure::at(path, error))? {
            old if old == bytes => Existing::Same,
            old if old.is_empty() => Existing::Nothing,
            old => Existing::Other(hash(&old)),
        })
    }
}
