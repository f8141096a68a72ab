//! What comparing pipelines found, as it is shown.

use std::fmt;

use serde::Serialize;

use super::protocol::Verdict;

/// What was found out about one pipeline.
#[derive(Serialize, Clone, Debug)]
pub struct Finding {
    pub verdict: Verdict,
    pub detail: String,
    /// The paths of the three pictures of a difference, or none.
    pub pictures: Vec<String>,
}

impl Finding {
    /// What to warn of when the stages are written all the same.
    pub fn warning(self) -> Option<String> {
        (self.verdict == Verdict::Inconclusive).then(|| format!("verification was {self}"))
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
