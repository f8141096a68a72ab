//! How the caller names the stages of a pipeline.

use super::options::Options;
use crate::Stage;

/// A SPIR-V module in either byte order, and which of its entry points belong to the pipeline.
#[derive(Clone, Debug)]
pub struct Input<'a> {
    pub(super) words: &'a [u32],
    entries: Vec<(Option<Stage>, Option<&'a str>)>,
}

impl<'a> Input<'a> {
    /// A module whose entry points all belong to the pipeline.
    pub fn new(words: &'a [u32]) -> Input<'a> {
        Input { words, entries: Vec::new() }
    }

    /// Takes only the entry points named by this call and others like it. The rest come through unlinked,
    /// but for one that no longer fits its only partner, which is removed with a warning.
    #[must_use]
    pub fn entry(mut self, name: &'a str) -> Input<'a> {
        self.entries.push((None, Some(name)));
        self
    }

    /// As [`entry`](Self::entry), for the entry points of one stage, or for the one of them that has this name.
    #[must_use]
    pub fn entry_of(mut self, stage: Stage, name: Option<&'a str>) -> Input<'a> {
        self.entries.push((Some(stage), name));
        self
    }

    /// What it takes of module number `module`.
    pub(super) fn stage_refs(&self, module: usize) -> impl Iterator<Item = StageRef<'a>> {
        let entries = if self.entries.is_empty() { &[(None, None)] } else { &self.entries[..] };
        entries.iter().map(move |&(stage, entry)| StageRef { module, entry, stage })
    }
}

impl<'a, T: AsRef<[u32]> + ?Sized> From<&'a T> for Input<'a> {
    fn from(words: &'a T) -> Input<'a> {
        Input::new(words.as_ref())
    }
}

/// One of the modules given to [`link_shared`](crate::link_shared), as a pipeline uses it.
#[derive(Clone, Copy, Debug)]
pub struct StageRef<'a> {
    pub(super) module: usize,
    pub(super) entry: Option<&'a str>,
    pub(super) stage: Option<Stage>,
}

impl<'a> StageRef<'a> {
    /// The entry point called `entry` of module number `module`, or all of its entry points.
    pub fn new(module: usize, entry: Option<&'a str>) -> StageRef<'a> {
        StageRef { module, entry, stage: None }
    }

    /// Only those of one stage.
    #[must_use]
    pub fn of_stage(self, stage: Stage) -> StageRef<'a> {
        StageRef { stage: Some(stage), ..self }
    }
}

/// One of the pipelines given to [`link_group`](crate::link_group).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Pipeline<'a> {
    /// In any order.
    pub stages: Vec<StageRef<'a>>,
    /// How to link it.
    pub options: &'a Options,
}

impl<'a> Pipeline<'a> {
    /// The pipeline of these stages.
    pub fn new(stages: impl IntoIterator<Item = StageRef<'a>>, options: &'a Options) -> Pipeline<'a> {
        Pipeline { stages: stages.into_iter().collect(), options }
    }
}
