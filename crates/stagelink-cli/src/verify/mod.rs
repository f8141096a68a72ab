//! Comparing old and new stages. A Vulkan device runs in child processes, so that it can fail alone.

mod allowances;
mod child;
mod finding;
mod options;
mod protocol;
mod verifier;
pub mod worker;

pub use finding::{Counts, Finding};
pub use options::{LoweredFlag, VerifyFlag, VerifyOptions};
pub use protocol::{Change, Verdict, WORKER_ARGUMENT};
pub use verifier::Verifier;
