//! The error that ends a command or a pipeline with exit status 1.

use std::fmt::{self, Display};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

/// One line that names the file and the cause, and below it whatever a compiler said.
#[derive(Clone, Debug)]
pub struct Failure {
    pub message: String,
    pub details: String,
}

impl Failure {
    pub fn new(message: impl Display) -> Failure {
        Failure { message: message.to_string(), details: String::new() }
    }

    pub fn at(path: &Path, cause: impl Display) -> Failure {
        Failure::new(format_args!("{}: {cause}", path.display()))
    }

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

/// Names the file that an error is about.
pub trait At<T> {
    fn at(self, path: &Path) -> Result<T, Failure>;
}

impl<T, E: Display> At<T> for Result<T, E> {
    fn at(self, path: &Path) -> Result<T, Failure> {
        self.map_err(|cause| Failure::at(path, cause))
    }
}

/// Turns a panic into a failure, so that a fault costs one pipeline and not the batch.
pub fn contain_panic<T>(work: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Failure::new("internal error in stagelink")))
}
