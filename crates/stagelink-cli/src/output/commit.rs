//! Putting a set of files in place, so that old and new ones are never seen together.
//!
//! Everything is first written under hidden names, so a full disk changes nothing. Then all old files leave before a new
//! one comes. A folder that exists is never replaced, since a program may be watching it.

use std::ffi::OsString;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process;
use std::sync::atomic::{AtomicUsize, Ordering};

use stagelink_sources::Output;

use crate::failure::{At, Failure};

const STAGED: &str = ".stagelink-staged-";

pub struct OutputFile<'a> {
    /// Relative to the folder that it is written to.
    pub name: &'a Path,
    pub bytes: &'a [u8],
}

impl<'a> OutputFile<'a> {
    pub fn linked((name, output): (&'a OsString, &'a Output)) -> OutputFile<'a> {
        OutputFile { name: Path::new(name), bytes: output.bytes() }
    }
}

/// What a file's place holds now.
#[derive(Clone, Copy, PartialEq)]
pub enum Existing {
    Nothing,
    Same,
    /// Other bytes, with this hash.
    Other(u64),
}

/// One file of a set that is about to be written.
pub struct Member<'a> {
    /// From the output folder.
    pub name: PathBuf,
    /// As the user would spell it.
    pub path: PathBuf,
    pub bytes: &'a [u8],
    pub hash: u64,
    pub existing: Existing,
}

/// A name in `folder` that nothing has. A rename cannot cross file systems, so files are staged near their place.
pub fn hidden_path(folder: &Path, prefix: &str) -> PathBuf {
    static TAKEN: AtomicUsize = AtomicUsize::new(0);
    folder.join(format!("{prefix}{}-{}", process::id(), TAKEN.fetch_add(1, Ordering::Relaxed)))
}

/// Removes what runs that were killed have staged. The caller holds the folder's lock.
pub fn remove_abandoned(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(STAGED.as_bytes()) {
            let _ = fs::remove_file(entry.path()).or_else(|_| fs::remove_dir_all(entry.path()));
        }
    }
}

/// Brings in a new folder with its files in one step. Returns false, with nothing changed, where that cannot be done.
pub fn create_folder(root: &Path, folder: &Path, members: &[Member<'_>]) -> Result<bool, Failure> {
    let staged = hidden_path(root, STAGED);
    fs::create_dir(&staged).at(folder)?;
    let write = |member: &Member<'_>| {
        fs::write(staged.join(member.name.file_name().unwrap_or_default()), member.bytes).at(&member.path)
    };
    let result = members.iter().try_for_each(write).map(|()| move_to(&staged, folder).is_ok());
    if !matches!(result, Ok(true)) {
        let _ = fs::remove_dir_all(&staged);
    }
    result
}

/// Renames, and makes the folders above `to` only if they turn out to be missing.
fn move_to(from: &Path, to: &Path) -> io::Result<()> {
    let mut result = fs::rename(from, to);
    // Twice, since another thread may put its own new folder in place of the one just made.
    for _ in 0..2 {
        if let (Err(error), Some(parent)) = (&result, to.parent())
            && error.kind() == ErrorKind::NotFound
        {
            result = fs::create_dir_all(parent).and_then(|()| fs::rename(from, to));
        }
    }
    result
}

/// One file on its way in.
struct Replacement<'a> {
    member: &'a Member<'a>,
    /// Where the member's path leads, if that is a symbolic link.
    target: PathBuf,
    staged: PathBuf,
    /// Where the old file waits until all new ones are in.
    parked: Option<PathBuf>,
}

/// Moves the old files out and then the new ones in, and undoes it all if one step fails.
pub fn replace_files(root: &Path, members: &[Member<'_>]) -> Result<(), Failure> {
    let changed: Vec<_> = members.iter().filter(|member| member.existing != Existing::Same).collect();
    let mut replacements = Vec::new();
    for &member in &changed {
        let exists = member.existing != Existing::Nothing;
        let is_link = exists && member.path.is_symlink();
        let target = if is_link { fs::canonicalize(&member.path).at(&member.path)? } else { member.path.clone() };
        // A single file is replaced by the rename itself.
        let parked = (exists && changed.len() > 1).then(|| hidden_path(root, STAGED));
        replacements.push(Replacement { member, target, staged: hidden_path(root, STAGED), parked });
    }
    let leaving = replacements.iter().filter_map(|it| Some((it.member, &it.target, it.parked.as_ref()?)));
    let moves: Vec<_> = leaving.chain(replacements.iter().map(|it| (it.member, &it.staged, &it.target))).collect();

    let mut moved = 0;
    let result = (replacements.iter().try_for_each(|it| fs::write(&it.staged, it.member.bytes).at(&it.member.path)))
        .and_then(|()| moves.iter().try_for_each(|(it, from, to)| move_to(from, to).at(&it.path).map(|()| moved += 1)));
    if result.is_err() {
        for (_, from, to) in moves[..moved].iter().rev() {
            let _ = fs::rename(to, from);
        }
    }
    for leftover in
        replacements.iter().filter_map(|it| if result.is_ok() { it.parked.as_ref() } else { Some(&it.staged) })
    {
        let _ = fs::remove_file(leftover);
    }
    result
}
