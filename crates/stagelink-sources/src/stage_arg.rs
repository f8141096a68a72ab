//! A stage as users write it: `FILE[:ENTRY][@STAGE]`.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::{Path, PathBuf};

use stagelink::{Input, Stage, StageRef};

use crate::language::stage_named;

/// Which entry points of a module are meant. The default is all of them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Entry {
    /// Those of this name.
    pub name: Option<String>,
    /// Those of this stage.
    pub stage: Option<Stage>,
}

impl Entry {
    /// Reads `NAME`, `@STAGE` or `NAME@STAGE`.
    pub fn parse(text: &str) -> Entry {
        let (name, stage) = split_stage(text);
        Entry { name: (!name.is_empty()).then(|| name.to_owned()), stage }
    }

    /// Whether it means this entry point.
    pub fn selects(&self, name: &str, stage: Stage) -> bool {
        self.name.as_ref().is_none_or(|own| own == name) && self.stage.is_none_or(|own| own == stage)
    }

    /// `input`, with the entry points that it means.
    pub fn of<'a>(&'a self, input: Input<'a>) -> Input<'a> {
        match (self.stage, self.name.as_deref()) {
            (Some(stage), name) => input.entry_of(stage, name),
            (None, name) => name.into_iter().fold(input, Input::entry),
        }
    }

    /// The entry points that it means in module number `module`.
    pub fn of_module(&self, module: usize) -> StageRef<'_> {
        self.stage.into_iter().fold(StageRef::new(module, self.name.as_deref()), StageRef::of_stage)
    }
}

/// As [`Entry::parse`] reads it.
impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name.as_deref().unwrap_or_default())?;
        self.stage.iter().try_for_each(|stage| write!(f, "@{}", stage.extension()))
    }
}

/// An `@` that no stage follows is part of the name, as in `icon@2x.frag`.
fn split_stage(text: &str) -> (&str, Option<Stage>) {
    let split = text.rsplit_once('@').and_then(|(name, stage)| Some((name, Some(stage_named(stage)?))));
    split.unwrap_or((text, None))
}

/// A file, and which of its entry points belong to the pipeline.
#[derive(Clone, Debug, PartialEq)]
pub struct StageArg {
    /// The file.
    pub path: PathBuf,
    /// Its stage is also the one that GLSL is compiled as.
    pub entry: Entry,
}

impl StageArg {
    /// Takes the last part of `text` apart, unless a file under `root` has that whole name.
    pub fn parse(text: &Path, root: &Path) -> StageArg {
        let name = text.file_name().and_then(OsStr::to_str).unwrap_or_default();
        let is_file = |name: &str| root.join(text.with_file_name(name)).exists();
        let (rest, stage) = split_stage(name);
        let (file, entry) = match rest.split_once(':') {
            Some((file, entry)) if !entry.is_empty() && !is_file(rest) => (file, Some(entry.to_owned())),
            _ => (rest, None),
        };
        // `FILE@STAGE:ENTRY` means the same.
        let (file, stage) = if stage.is_none() && entry.is_some() { split_stage(file) } else { (file, stage) };
        if file == name || file.is_empty() || is_file(name) {
            return StageArg { path: text.to_owned(), entry: Entry::default() };
        }
        StageArg { path: text.with_file_name(file), entry: Entry { name: entry, stage } }
    }
}

impl From<OsString> for StageArg {
    fn from(text: OsString) -> StageArg {
        StageArg::parse(Path::new(&text), Path::new(""))
    }
}

impl fmt::Display for StageArg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.path.display(), if self.entry.name.is_some() { ":" } else { "" }, self.entry)
    }
}
