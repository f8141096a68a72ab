//! The error type of the crate.

use std::fmt::{self, Display};

use stagelink::ErrorKind;

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// Why a call failed. It displays as one line, without its position.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Error {
    /// The broad cause.
    pub kind: ErrorKind,
    /// The position, among the modules passed in, of the one at fault.
    pub input: Option<usize>,
    /// The same among the pipelines.
    pub pipeline: Option<usize>,
    /// The line and column in its source, counted from 1.
    pub position: Option<(u32, u32)>,
    message: String,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Display) -> Error {
        Error { kind, input: None, pipeline: None, position: None, message: message.to_string() }
    }

    /// For valid SPIR-V that WGSL has no words for.
    pub(crate) fn inexpressible(what: impl Display) -> Error {
        Error::new(ErrorKind::Unsupported, format_args!("WGSL cannot express {what}"))
    }

    /// For valid WGSL that the linker has no words for.
    pub(crate) fn unlinkable(what: impl Display) -> Error {
        Error::new(ErrorKind::Unsupported, format_args!("stagelink cannot link WGSL that uses {what}"))
    }

    /// One line for an error of naga and all its causes.
    pub(crate) fn with_causes(kind: ErrorKind, error: &dyn std::error::Error) -> Error {
        let chain = std::iter::successors(Some(error), |&error| error.source());
        Error::new(kind, chain.map(ToString::to_string).collect::<Vec<_>>().join(": "))
    }

    pub(crate) fn at(self, location: Option<naga::SourceLocation>) -> Error {
        Error { position: location.map(|at| (at.line_number, at.line_position)), ..self }
    }

    /// Says which of the modules passed in is at fault.
    #[must_use]
    pub fn in_input(self, input: usize) -> Error {
        Error { input: Some(input), ..self }
    }
}

impl From<stagelink::Error> for Error {
    fn from(error: stagelink::Error) -> Error {
        Error { input: error.input(), pipeline: error.pipeline(), ..Error::new(error.kind(), &error) }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
