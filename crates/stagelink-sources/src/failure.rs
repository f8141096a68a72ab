//! An error as users are told of it.

use std::fmt::{self, Display};
use std::path::Path;

/// One line that names the file and the cause, and below it whatever a compiler said.
#[derive(Clone, Debug)]
pub struct Failure {
    /// The one line.
    pub message: String,
    /// What the compiler said, or nothing.
    pub details: String,
}

impl Failure {
    /// A failure that is about no one file.
    pub fn new(message: impl Display) -> Failure {
        Failure { message: message.to_string(), details: String::new() }
    }

    /// A failure that is about the file at `path`.
    pub fn at(path: &Path, cause: impl Display) -> Failure {
        Failure::new(format_args!("{}: {cause}", path.display()))
    }

    /// Adds what a compiler said.
    pub fn with_details(self, details: &str) -> Failure {
        Failure { details: details.trim_end().to_owned(), ..self }
    }

    /// Puts the name of a pipeline, or the like, before the message.
    pub fn within(self, context: impl Display) -> Failure {
        Failure { message: format!("{context}: {}", self.message), ..self }
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.details.lines().try_for_each(|line| write!(f, "\n{line}"))
    }
}

impl std::error::Error for Failure {}

/// Names the file that an error is about.
pub trait At<T> {
    /// Turns the error into a [`Failure::at`].
    fn at(self, path: &Path) -> Result<T, Failure>;
}

impl<T, E: Display> At<T> for Result<T, E> {
    fn at(self, path: &Path) -> Result<T, Failure> {
        self.map_err(|cause| Failure::at(path, cause))
    }
}
