//! Putting a set of files into the output folder, so that old and new ones are never seen together.
//!
//! Everything is first written to the staging folder, so a full disk changes nothing. A pipeline with a folder of its
//! own then arrives by one rename or one exchange. Where it shares its folder, all old files leave before a new one
//! comes. A file whose bytes stay the same is not touched.

use std::ffi::OsStr;
use std::fs::{self, DirEntry};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::staging::{Staging, remove_abandoned};
use super::{Inputs, without_detours};
use crate::failure::{At, Failure};

pub struct OutputFile<'a> {
    /// Relative to the folder that it is written to.
    pub name: &'a Path,
    pub bytes: &'a [u8],
}

impl<'a> OutputFile<'a> {
    pub fn module((name, words): (&'a impl AsRef<OsStr>, &'a Vec<u32>)) -> OutputFile<'a> {
        OutputFile { name: Path::new(name), bytes: bytemuck::cast_slice(words) }
    }
}

/// The folder of one pipeline of a batch.
#[derive(Clone, Copy)]
pub struct Subfolder<'a> {
    pub name: &'a Path,
    /// Whether no other pipeline's folder lies inside it.
    pub is_leaf: bool,
}

/// What a file's place holds now.
#[derive(Clone, Copy, PartialEq)]
enum Existing {
    Nothing,
    Same,
    Different,
}

/// A folder that is created when the first file is written. Threads may write different files at once.
pub struct OutputFolder<'a> {
    path: PathBuf,
    inputs: &'a Inputs,
    /// If it did not, nothing in it needs a look.
    existed: bool,
    staging: OnceLock<Result<Staging, Failure>>,
}

impl<'a> OutputFolder<'a> {
    pub fn new(path: &Path, inputs: &'a Inputs) -> OutputFolder<'a> {
        let path = without_detours(path);
        let existed = Path::new(".").join(&path).exists();
        remove_abandoned(&path);
        OutputFolder { path, inputs, existed, staging: OnceLock::new() }
    }

    /// Fails now if nothing could be written later.
    pub fn create(&self) -> Result<&Staging, Failure> {
        self.staging.get_or_init(|| Staging::create(&self.path)).as_ref().map_err(Failure::clone)
    }

    /// Writes all of `files` or none, and returns their paths.
    pub fn write(&self, subfolder: Option<Subfolder<'_>>, files: &[OutputFile<'_>]) -> Result<Vec<PathBuf>, Failure> {
        let folder = subfolder.map_or_else(|| self.path.clone(), |sub| self.path.join(sub.name));
        let mut set = Vec::with_capacity(files.len());
        for file in files {
            let path = folder.join(file.name);
            set.push(Member { existing: self.inspect(&path, file.bytes)?, path, file });
        }
        if set.iter().any(|member| member.existing != Existing::Same) {
            let staging = self.create()?;
            let is_own = subfolder.is_some_and(|sub| sub.is_leaf);
            if !(is_own && replace_folder(staging, &folder, &set)?) {
                replace_files(staging, &set)?;
            }
        }
        Ok(set.into_iter().map(|member| member.path).collect())
    }

    fn inspect(&self, path: &Path, bytes: &[u8]) -> Result<Existing, Failure> {
        self.inputs.keep_reserved_from(path)?;
        if !self.existed {
            return Ok(Existing::Nothing);
        }
        let Ok(metadata) = fs::metadata(path) else { return Ok(Existing::Nothing) };
        self.inputs.protect_from(path)?;
        let is_same = metadata.len() == bytes.len() as u64 && fs::read(path).is_ok_and(|old| old == bytes);
        Ok(if is_same { Existing::Same } else { Existing::Different })
    }
}

struct Member<'a> {
    file: &'a OutputFile<'a>,
    path: PathBuf,
    existing: Existing,
}

/// Brings in the whole folder in one step. Returns false, with nothing changed, where that cannot be done.
fn replace_folder(staging: &Staging, folder: &Path, set: &[Member<'_>]) -> Result<bool, Failure> {
    let is_new = set.iter().all(|member| member.existing == Existing::Nothing);
    if !is_new && !holds_only(folder, set) {
        return Ok(false);
    }
    let staged = staging.new_path();
    fs::create_dir(&staged).at(folder)?;
    let filled = fill(&staged, set);
    let is_done =
        matches!(filled, Ok(true)) && if is_new { move_to(&staged, folder) } else { exchange(&staged, folder) }.is_ok();
    if !(is_done && is_new) {
        let _ = fs::remove_dir_all(&staged);
    }
    filled.map(|_| is_done)
}

fn holds_only(folder: &Path, set: &[Member<'_>]) -> bool {
    let is_member = |entry: DirEntry| set.iter().any(|member| member.file.name == entry.file_name());
    !folder.is_symlink()
        && fs::read_dir(folder).is_ok_and(|mut entries| entries.all(|entry| entry.is_ok_and(is_member)))
}

/// Returns false if the file system cannot carry an unchanged file over with its timestamp.
fn fill(staged: &Path, set: &[Member<'_>]) -> Result<bool, Failure> {
    for member in set {
        let copy = staged.join(member.file.name);
        if member.existing != Existing::Same {
            fs::write(&copy, member.file.bytes).at(&member.path)?;
        } else if fs::hard_link(&member.path, &copy).is_err() {
            return Ok(false);
        }
    }
    Ok(true)
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
fn exchange(a: &Path, b: &Path) -> io::Result<()> {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    Ok(renameat_with(CWD, a, CWD, b, RenameFlags::EXCHANGE)?)
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn exchange(_: &Path, _: &Path) -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}

/// Renames, and makes the folders above `to` only if they turn out to be missing.
fn move_to(from: &Path, to: &Path) -> io::Result<()> {
    match (fs::rename(from, to), to.parent()) {
        (Err(error), Some(parent)) if error.kind() == ErrorKind::NotFound => {
            fs::create_dir_all(parent).and_then(|()| fs::rename(from, to))
        }
        (result, _) => result,
    }
}

/// Moves the old files out and then the new ones in, and undoes it all if one step fails.
fn replace_files(staging: &Staging, set: &[Member<'_>]) -> Result<(), Failure> {
    let changed: Vec<(&Member<'_>, PathBuf)> = (set.iter())
        .filter(|member: &&Member<'_>| member.existing != Existing::Same)
        .map(|member: &Member<'_>| (member, staging.new_path()))
        .collect();
    let mut moves: Vec<(&Path, PathBuf, PathBuf)> = Vec::new();
    // A single file is replaced by the rename itself.
    for (member, _) in changed
        .iter()
        .filter(|(member, _): &&(&Member<'_>, PathBuf)| member.existing == Existing::Different && changed.len() > 1)
    {
        moves.push((&member.path, member.path.clone(), staging.new_path()));
    }
    moves.extend(
        changed.iter().map(|(member, staged): &(&Member<'_>, PathBuf)| {
            (member.path.as_path(), staged.clone(), member.path.clone())
        }),
    );

    let mut moved = 0;
    let result = (changed.iter())
        .try_for_each(|(member, staged)| fs::write(staged, member.file.bytes).at(&member.path))
        .and_then(|()| moves.iter().try_for_each(|(path, from, to)| move_to(from, to).at(path).map(|()| moved += 1)));
    if result.is_err() {
        for (_, from, to) in moves[..moved].iter().rev() {
            let _ = fs::rename(to, from);
        }
        for (_, staged) in &changed {
            let _ = fs::remove_file(staged);
        }
    } else {
        for (_, _, old) in &moves[..moves.len() - changed.len()] {
            let _ = fs::remove_file(old);
        }
    }
    result
}
