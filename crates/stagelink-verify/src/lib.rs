//! Runs two versions of a SPIR-V pipeline and compares what they compute: always in an interpreter, and on a Vulkan
//! device too where there is one.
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

mod comparison;
mod drawing;
#[doc(hidden)]
pub mod faults;
mod gpu;
mod interpreter;
mod outcome;
mod plan;
mod random;
mod request;
#[doc(hidden)]
mod scalar;
mod scene;
#[doc(hidden)]
pub mod spirv;
mod stage;
#[doc(hidden)]
pub mod state;
mod validity;

#[doc(hidden)]
pub use interpreter::Agreement;
pub use outcome::{Error, Outcome, Pictures, Side, Verdict};
pub use request::{ErrorBound, FixedUniform, Options, Resource, RoundedVarying, Shader, Specialization, UniformSource};
pub use stage::Stage;

use std::fmt;

/// The name that stands for no device.
pub const NO_DEVICE: &str = "none";

/// The interpreter, and perhaps an open Vulkan device. Opening one is slow, so keep it; threads may share it.
///
/// With a device, the modules go to the driver in this process. One that loops for ever can hang it, so a program that
/// must outlive its inputs should leave the device out, or verify in a child process as `stagelink verify` does.
pub struct Verifier {
    device: Option<gpu::Device>,
}

impl fmt::Debug for Verifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Verifier").field("device", &self.device_name()).finish_non_exhaustive()
    }
}

impl Verifier {
    /// Opens the device with this number, or whose name contains this text. `None` takes the most capable one if there
    /// is any, and [`NO_DEVICE`] takes none.
    pub fn new(device: Option<&str>) -> Result<Verifier, Error> {
        match device {
            Some(NO_DEVICE) => Ok(Verifier::without_device()),
            Some(_) => Ok(Verifier { device: Some(gpu::Device::open(device)?) }),
            None => Ok(Verifier { device: gpu::Device::open(None).ok() }),
        }
    }

    /// Only the interpreter, which neither crashes nor hangs.
    pub const fn without_device() -> Verifier {
        Verifier { device: None }
    }

    /// The name that the driver gives the device, or [`NO_DEVICE`].
    pub fn device_name(&self) -> &str {
        self.device.as_ref().map_or(NO_DEVICE, |device| &device.name)
    }

    /// Runs both pipelines on the same made-up inputs. The stages may come in any order, and need not be a whole
    /// pipeline.
    pub fn compare<'a>(
        &self,
        before: impl IntoIterator<Item = impl Into<Shader<'a>>>,
        after: impl IntoIterator<Item = impl Into<Shader<'a>>>,
        options: &Options,
    ) -> Result<Outcome, Error> {
        self.compare_with_progress(before, after, options, |_| {})
    }

    /// Runs one pipeline on the device and in the interpreter, on the same inputs. It serves the project's own tests.
    #[doc(hidden)]
    pub fn cross_check(&self, modules: &[Vec<u32>], scenes: u32) -> Result<Agreement, String> {
        let shaders: Vec<Shader<'_>> = modules.iter().map(Shader::from).collect();
        let device = self.device.as_ref().ok_or("there is no device")?;
        let checked =
            comparison::programs(&shaders).and_then(|programs| interpreter::replay(device, &programs, scenes));
        checked.map_err(|stop| stop.settle().map_or_else(|error| error.to_string(), |outcome| outcome.detail))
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
        let progress: drawing::Progress<'_> = &progress;
        comparison::compare(&before, &after, options, self.device.as_ref().map(|device| (device, progress)))
    }
}
