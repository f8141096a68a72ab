//! A stage as users write it: `FILE` or `FILE:ENTRY`.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::{Path, PathBuf};

/// A file, and perhaps one of its entry points.
#[derive(Clone, Debug, PartialEq)]
pub struct StageArg {
    /// The file.
    pub path: PathBuf,
    /// The name of the entry point.
    pub entry: Option<String>,
}

impl StageArg {
    /// Splits the last part of `text` at its first colon, unless a file under `root` has that whole name.
    pub fn parse(text: &Path, root: &Path) -> StageArg {
        match text.file_name().and_then(OsStr::to_str).and_then(|name| name.split_once(':')) {
            Some((file, entry)) if !file.is_empty() && !entry.is_empty() && !root.join(text).exists() => {
                StageArg { path: text.with_file_name(file), entry: Some(entry.to_owned()) }
            }
            _ => StageArg { path: text.to_owned(), entry: None },
        }
    }
}

impl From<OsString> for StageArg {
    fn from(text: OsString) -> StageArg {
        StageArg::parse(Path::new(&text), Path::new(""))
    }
}

impl fmt::Display for StageArg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.path.display())?;
        self.entry.iter().try_for_each(|entry| write!(f, ":{entry}"))
    }
}
