//! Spellings of paths.

use std::path::{Component, Path, PathBuf};

/// Drops each `new/..` whose folder does not exist, so that the path already means what it would once that is made.
pub fn without_detours(path: &Path) -> PathBuf {
    let mut direct = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir && direct.file_name().is_some() && !direct.exists() {
            direct.pop();
        } else {
            direct.push(part);
        }
    }
    direct
}

/// The path, or `.` for an empty one, which the system would refuse.
pub fn or_current(folder: &Path) -> &Path {
    if folder.as_os_str().is_empty() { Path::new(".") } else { folder }
}

/// A relative path as the record has it, with forward slashes.
pub fn portable(path: &Path) -> String {
    let parts: Vec<_> = path.components().map(|part| part.as_os_str().to_string_lossy()).collect();
    parts.join("/")
}

/// The way from `folder` to `file`. Both are canonical.
pub fn relative(folder: &Path, file: &Path) -> PathBuf {
    let common = folder.components().zip(file.components()).take_while(|(a, b)| a == b).count();
    folder.components().skip(common).map(|_| Component::ParentDir).chain(file.components().skip(common)).collect()
}
