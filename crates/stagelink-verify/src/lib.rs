//! Runs two versions of a SPIR-V pipeline on a Vulkan device and compares what they draw and write.
//!
//! ```no_run
//! use stagelink_verify::{Options, Verdict, Verifier};
//!
//! # let (before, after): (Vec<Vec<u32>>, Vec<Vec<u32>>) = Default::default();
//! let verifier = Verifier::new(None)?;
//! let outcome = verifier.compare(&before, &after, &Options::default())?;
//! assert_eq!(outcome.verdict, Verdict::Same, "{outcome}");
//! # Ok::<(), stagelink_verify::Error>(())
//! ```

#![allow(dead_code)]

mod outcome;
mod request;
mod stage;

pub use outcome::{Error, Outcome, Pictures, Side, Verdict};
pub use request::{Options, Shader, Specialization};
pub use stage::Stage;

/// An open Vulkan device. Opening one is slow, so keep it; threads may share it.
pub struct Verifier {}

impl Verifier {
    /// Opens the device with this number, or whose name contains this text, or else the most capable one.
    pub fn new(_device: Option<&str>) -> Result<Verifier, Error> {
        Ok(Verifier {})
    }

    /// Runs both pipelines on the same made-up scenes. The stages may come in any order.
    pub fn compare<'a>(
        &self,
        _before: impl IntoIterator<Item = impl Into<Shader<'a>>>,
        _after: impl IntoIterator<Item = impl Into<Shader<'a>>>,
        _options: &Options,
    ) -> Result<Outcome, Error> {
        Ok(Outcome::new(Verdict::Inconclusive, "nothing was drawn"))
    }
}
