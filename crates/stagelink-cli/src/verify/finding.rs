//! What comparing pipelines found, as it is shown.

use std::fmt;

use serde::Serialize;

use super::protocol::Verdict;
use crate::failure::Failure;
use crate::terminal;

/// What was found out about one pipeline.
#[derive(Serialize, Clone, Debug)]
pub struct Finding {
    pub verdict: Verdict,
    pub detail: String,
    /// From 0 to 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocks_reached: Option<f64>,
    /// The paths of the three pictures of a difference, or none.
    pub pictures: Vec<String>,
    /// It is inconclusive, and the user does not allow that.
    #[serde(skip)]
    pub is_refused: bool,
}

impl Finding {
    /// What to warn of when an inconclusive verdict is allowed.
    pub fn warning(self) -> Option<String> {
        (self.verdict == Verdict::Inconclusive && !self.is_refused).then(|| format!("verification was {self}"))
    }

    /// Tells of an inconclusive verdict that is not allowed, even under `--quiet`.
    pub fn complain_if_refused(&self, name: Option<&str>) {
        if self.is_refused {
            let failure = Failure::new(format_args!("verification was {self}; --allow-inconclusive accepts that"));
            terminal::error(&name.into_iter().fold(failure, Failure::within));
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.verdict.word(), self.detail)?;
        self.pictures.last().map_or(Ok(()), |difference| write!(f, "; see {difference}"))
    }
}

/// How many pipelines got each verdict.
#[derive(Serialize, Clone, Copy, Default)]
pub struct Counts {
    pub same: u64,
    pub different: u64,
    pub inconclusive: u64,
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} same, {} different, {} inconclusive", self.same, self.different, self.inconclusive)
    }
}
