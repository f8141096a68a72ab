//! What the command and its child processes say to each other: one line of JSON at a time.

use serde::{Deserialize, Serialize};
use stagelink_sources::Entry;
use stagelink_verify::{FixedUniform, RoundedVarying};

/// The first argument of a child. The wanted device may follow it.
pub const WORKER_ARGUMENT: &str = "verify-worker";

/// Starts each line of a child's. A driver or layer may write to the same standard output.
pub const MARK: &str = "\u{1e}stagelink ";

/// A module and what is to replace it.
#[derive(Serialize, Deserialize)]
pub struct Change {
    pub before: Vec<u32>,
    pub after: Vec<u32>,
    /// Empty for all of them.
    pub entries: Vec<Selector>,
}

/// The name of an entry point and the extension of its stage, where they are given.
pub type Selector = (Option<String>, Option<String>);

impl Change {
    pub fn new(before: Vec<u32>, after: Vec<u32>, entries: &[Entry]) -> Change {
        Change { before, after, entries: Change::entries_of(entries) }
    }

    pub fn entries_of(entries: &[Entry]) -> Vec<Selector> {
        entries.iter().map(|entry| (entry.name.clone(), entry.stage.map(|stage| stage.extension().into()))).collect()
    }
}

/// One pipeline to compare.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub changes: Vec<Change>,
    /// A stage's extension, a constant's id and its value.
    pub specializations: Vec<(String, u32, String)>,
    pub uniforms: Vec<FixedUniform>,
    pub rounded_varyings: Vec<RoundedVarying>,
    pub fast_math: bool,
    pub move_resources: bool,
    /// As `--visible` takes them.
    pub visible: Vec<String>,
    pub no_fragment: bool,
    pub scenes: u32,
    pub seed: u64,
    pub bitwise: bool,
    pub lowered: bool,
}

#[derive(Serialize, Deserialize, Clone, Copy, Debug, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Same,
    Different,
    Inconclusive,
}

impl Verdict {
    pub fn word(self) -> &'static str {
        ["same", "different", "inconclusive"][self as usize]
    }
}

#[derive(Serialize, Deserialize)]
pub enum Answer {
    /// There are three pictures or none.
    Judged { verdict: Verdict, detail: String, blocks_reached: Option<f64>, pictures: Vec<Vec<u8>> },
    /// The job is at fault.
    Refused(String),
}

/// A line from a child.
#[derive(Serialize, Deserialize)]
pub enum Message {
    /// The name of the device that was opened.
    Ready(String),
    /// The driver is about to compile or run the old stages, or the new.
    Working {
        on_new: bool,
    },
    Answer(Answer),
    /// The child cannot go on.
    Broken(String),
}
