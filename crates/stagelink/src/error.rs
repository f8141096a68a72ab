//! The one error type of the library.

use std::fmt;

/// Why a call failed. It displays as one line, which may quote names from the shader.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    input: Option<usize>,
    pipeline: Option<usize>,
    message: String,
}

/// The broad cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A module is not valid SPIR-V, or a text is not valid IR.
    Invalid,
    /// A module is past a documented limit.
    Limit,
    /// A module uses something that this release cannot read, such as a newer opcode.
    Unsupported,
    /// The stages do not form a pipeline, or their interfaces do not match.
    Mismatch,
    /// An option does not apply to these modules.
    Options,
    /// No way was found to fit a boundary into [`Options::max_slots`](crate::Options::max_slots).
    TooManySlots,
    /// A fault in stagelink or in a pass.
    Internal,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Error {
        Error { kind, input: None, pipeline: None, message: message.into() }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Invalid, message)
    }

    pub(crate) fn in_input(self, input: usize) -> Error {
        Error { input: Some(input), ..self }
    }

    pub(crate) fn in_pipeline(self, pipeline: usize) -> Error {
        Error { pipeline: Some(pipeline), ..self }
    }

    /// The position, among the pipelines passed in, of the one at fault, where that is known.
    pub fn pipeline(&self) -> Option<usize> {
        self.pipeline
    }

    /// The broad cause.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The position, among the modules passed in, of the one at fault.
    pub fn input(&self) -> Option<usize> {
        self.input
    }
}
