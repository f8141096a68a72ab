//! What the verifier answers.

use std::fmt;

/// Whether two pipelines gave the same results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// No run differed, and there were results in which a difference would have shown.
    Same,
    /// A result differs, or the new pipeline is not valid, does something undefined, or asks something of the
    /// application, and the old one did not.
    Different,
    /// Nothing is known: the old pipeline gave no defined result, or cannot be run.
    Inconclusive,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Verdict::Same => "same",
            Verdict::Different => "different",
            Verdict::Inconclusive => "inconclusive",
        })
    }
}

/// The result of one comparison. It displays as one line.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// The answer.
    pub verdict: Verdict,
    /// The evidence for it, what differed, or why nothing is known.
    pub detail: String,
    /// The share of the old stages' blocks that some run reached, from 0 to 1, if the interpreter saw no difference.
    pub blocks_reached: Option<f64>,
    /// The difference comes from fast math: the new stages compute the same formula, with a larger rounding error.
    pub is_rounding: bool,
    /// The result that differed, if a device drew it.
    pub pictures: Option<Pictures>,
}

impl Outcome {
    pub(crate) fn new(verdict: Verdict, detail: impl Into<String>) -> Outcome {
        Outcome { verdict, detail: detail.into(), blocks_reached: None, is_rounding: false, pictures: None }
    }

    /// The verdict on new stages that cannot even be read.
    pub(crate) fn invalid(error: Error) -> Outcome {
        Outcome::new(Verdict::Different, format!("a new stage is not valid: {error}"))
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.verdict, self.detail)
    }
}

/// Three PNG files that show a difference.
#[derive(Clone)]
#[non_exhaustive]
pub struct Pictures {
    /// What the old pipeline gave.
    pub before: Vec<u8>,
    /// What the new pipeline gave.
    pub after: Vec<u8>,
    /// The wrong values in red, over a dim copy of `before`.
    pub difference: Vec<u8>,
}

impl fmt::Debug for Pictures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pictures").finish_non_exhaustive()
    }
}

/// One of the two pipelines of a comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// The old pipeline.
    Before,
    /// The new pipeline.
    After,
}

/// Why no verdict was reached.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The device that was asked for is not there.
    #[error("{0}")]
    NoDevice(String),
    /// A module is malformed, the stages do not form a pipeline, or an option does not fit them.
    #[error("{0}")]
    Input(String),
    /// The driver failed. The [`Verifier`](crate::Verifier) should be replaced.
    #[error("{0}")]
    Driver(String),
}

/// What ends a comparison early.
#[derive(Debug)]
pub enum Stop {
    /// The verifier or the device cannot run this.
    Unsupported(String),
    Failed(Error),
}

impl Stop {
    pub(crate) fn input(message: impl Into<String>) -> Stop {
        Stop::Failed(Error::Input(message.into()))
    }

    pub(crate) fn unsupported(message: impl Into<String>) -> Stop {
        Stop::Unsupported(message.into())
    }

    /// What cannot be run is a verdict, and anything else an error.
    pub(crate) fn settle(self) -> Result<Outcome, Error> {
        match self {
            Stop::Unsupported(why) => Ok(Outcome::new(Verdict::Inconclusive, why)),
            Stop::Failed(error) => Err(error),
        }
    }
}

impl From<ash::vk::Result> for Stop {
    fn from(result: ash::vk::Result) -> Stop {
        Stop::Failed(Error::Driver(format!("the Vulkan driver answered {result:?}")))
    }
}
