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

#[doc(hidden)]
pub mod faults;
mod gpu;
mod judge;
mod outcome;
mod plan;
mod request;
mod scalar;
mod scene;
mod spirv;
mod stage;

pub use outcome::{Error, Outcome, Pictures, Side, Verdict};
pub use request::{Options, Shader, Specialization};
pub use stage::Stage;

use std::fmt;

use outcome::Stop;

/// An open Vulkan device. Opening one is slow, so keep it; threads may share it.
///
/// The modules go to the driver in this process. One that is not valid SPIR-V can crash it and one that loops for ever
/// can hang it, so a program that must outlive its inputs should verify in a child process, as `stagelink verify` does.
pub struct Verifier {
    device: gpu::Device,
}

impl fmt::Debug for Verifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Verifier").field("device", &self.device_name()).finish_non_exhaustive()
    }
}

impl Verifier {
    /// Opens the device with this number, or whose name contains this text, or else the most capable one.
    pub fn new(device: Option<&str>) -> Result<Verifier, Error> {
        Ok(Verifier { device: gpu::Device::open(device)? })
    }

    /// The name that the driver gives the device.
    pub fn device_name(&self) -> &str {
        &self.device.name
    }

    /// Runs both pipelines on the same made-up scenes. The stages may come in any order.
    ///
    /// Made-up stages complete a partial pipeline, so a single stage can be compared too.
    pub fn compare<'a>(
        &self,
        before: impl IntoIterator<Item = impl Into<Shader<'a>>>,
        after: impl IntoIterator<Item = impl Into<Shader<'a>>>,
        options: &Options,
    ) -> Result<Outcome, Error> {
        self.compare_with_progress(before, after, options, |_| {})
    }

    /// As [`compare`](Self::compare), and tells `progress` which pipeline the driver is about to compile or run.
    pub fn compare_with_progress<'a>(
        &self,
        before: impl IntoIterator<Item = impl Into<Shader<'a>>>,
        after: impl IntoIterator<Item = impl Into<Shader<'a>>>,
        options: &Options,
        progress: impl Fn(Side),
    ) -> Result<Outcome, Error> {
        let before: Vec<Shader<'a>> = before.into_iter().map(Into::into).collect();
        let after: Vec<Shader<'a>> = after.into_iter().map(Into::into).collect();
        judge::judge(&self.device, &before, &after, options, &progress).or_else(Stop::settle)
    }
}
