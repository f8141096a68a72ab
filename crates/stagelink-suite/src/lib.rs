//! Tries the linker on the test cases, on random pipelines and on damaged modules.

mod agreement;
// The command's own conversion, so that the suite checks it too.
#[path = "../../stagelink-cli/src/verify/allowances.rs"]
mod allowances;
mod backend;
mod campaign;
mod corpus;
mod damage;
mod dice;
mod divergence;
mod expectations;
mod fault;
mod flags;
mod guard;
mod hunt;
mod judge;
mod passes;
pub mod random;
mod seeded;
#[cfg(feature = "translators")]
pub mod translators;

pub use agreement::Agreement;
pub use backend::{Lowered, try_backend, try_divergence};
pub use campaign::{Tally, in_parallel, try_cases, try_seeds};
pub use corpus::{Pipeline, read_manifest};
pub use damage::{Damaged, Response};
pub use divergence::branching_shader;
pub use fault::{Check, Evidence, Fault};
pub use hunt::{Hunt, Specimen};
pub use judge::Judge;
pub use passes::{Coverage, PassJudge, PassTally, RECIPES};
pub use seeded::Catch;
