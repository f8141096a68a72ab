//! The error that ends a command or a pipeline with exit status 1.

use std::panic::{AssertUnwindSafe, catch_unwind};

pub use stagelink_sources::{At, Failure};

/// Turns a panic into a failure, so that a fault costs one pipeline and not the batch.
pub fn contain_panic<T>(work: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Failure::new("internal error in stagelink")))
}
