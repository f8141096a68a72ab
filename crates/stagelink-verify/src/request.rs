//! What the caller hands to the verifier.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::Stage;
use crate::outcome::Stop;
use crate::spirv::{Program, Selector};

/// A SPIR-V module in either byte order, and which of its entry points belong to the pipeline.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shader<'a> {
    words: &'a [u32],
    entries: Vec<Selector<'a>>,
}

impl<'a> Shader<'a> {
    /// A module whose entry points all belong to the pipeline.
    pub fn new(words: &'a [u32]) -> Shader<'a> {
        Shader { words, entries: Vec::new() }
    }

    /// Takes only the entry points named by this call and others like it.
    #[must_use]
    pub fn entry(mut self, name: &'a str) -> Shader<'a> {
        self.entries.push(Selector { stage: None, name: Some(name) });
        self
    }

    /// As [`entry`](Self::entry), for the entry points of one stage, or for the one of them that has this name.
    #[must_use]
    pub fn entry_of(mut self, stage: Stage, name: Option<&'a str>) -> Shader<'a> {
        self.entries.push(Selector { stage: Some(stage), name });
        self
    }

    /// The earliest stage among its entry points, if the module can be read and run. Only the command may use it.
    #[doc(hidden)]
    pub fn first_stage(&self) -> Option<Stage> {
        self.programs().ok()?.iter().map(|program| program.stage).min()
    }

    pub(crate) fn programs(&self) -> Result<Vec<Program>, Stop> {
        Program::all_of(self.words, &self.entries)
    }
}

impl<'a, T: AsRef<[u32]> + ?Sized> From<&'a T> for Shader<'a> {
    fn from(words: &'a T) -> Shader<'a> {
        Shader::new(words.as_ref())
    }
}

/// How to compare. Start from [`Options::default`] and set fields.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Options {
    /// The new stages were linked with fast math, so a difference is judged against the old ones' own rounding error.
    /// Otherwise the interpreter compares bits.
    pub fast_math: bool,
    /// Allow no rounding differences at all, not even on a device.
    pub bitwise: bool,
    /// The error allowed on a device and in lowered stages, as a share of a float's magnitude.
    pub tolerance: f64,
    /// Ask `spirv-val` too, if it is on `PATH`.
    pub spirv_val: bool,
    /// Show every binding and push constant to every stage, so that a new stage may use what an old one did not.
    pub move_resources: bool,
    /// What the layout lets a stage see beyond what its old code used. The new code may use that.
    pub visible: Vec<(Stage, Resource)>,
    /// The new stages come from a compiler's back end, which may declare memory in another form and round anything in
    /// its own way.
    pub lowered: bool,
    /// A run in which only the new stages do something undefined says nothing. It serves the project's own tests.
    #[doc(hidden)]
    pub skips_undefined: bool,
    /// The same, for branches on an undefined value alone.
    #[doc(hidden)]
    pub skips_undefined_branches: bool,
    /// Nothing follows the last stage given. Otherwise all its outputs are compared.
    pub no_fragment: bool,
    /// Specialization constants that have this value in every run, on both sides.
    pub specializations: Vec<Specialization>,
    /// Uniforms that have this value in every run, on both sides.
    pub uniforms: Vec<FixedUniform>,
    /// Inputs of the old fragment stage that may now cross in 16 bits. Nothing else may lose precision.
    pub rounded_varyings: Vec<RoundedVarying>,
    /// How many scenes a device draws. The interpreter makes at least four runs for each, as far as time allows.
    pub scenes: u32,
    /// Chooses the made-up data. The same seed gives the same scenes.
    pub seed: u64,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            fast_math: false,
            bitwise: false,
            tolerance: 1e-4,
            spirv_val: true,
            move_resources: false,
            visible: Vec::new(),
            lowered: false,
            skips_undefined: false,
            skips_undefined_branches: false,
            no_fragment: false,
            specializations: Vec::new(),
            uniforms: Vec::new(),
            rounded_varyings: Vec::new(),
            scenes: 16,
            seed: 0,
        }
    }
}

/// A part of a pipeline layout.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Resource {
    /// A set and a binding.
    Binding(u32, u32),
    /// These bytes.
    PushConstants(Range<u32>),
}

/// A value for one specialization constant of one stage.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Specialization {
    pub(crate) stage: Stage,
    pub(crate) id: u32,
    pub(crate) value: String,
}

impl Specialization {
    /// Sets constant `id` of `stage`. The value is a `bool`, a number, or the text of one.
    pub fn new(stage: Stage, id: u32, value: impl ToString) -> Specialization {
        Specialization { stage, id, value: value.to_string() }
    }
}

/// One scalar of a uniform that the application never changes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FixedUniform {
    /// What holds it.
    pub source: UniformSource,
    /// Where it lies in its block. The scalars of a loose uniform count as lying end to end.
    pub offset: u32,
    /// Its value, lowest byte first.
    pub bytes: Vec<u8>,
}

/// Where a shader gets a uniform from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum UniformSource {
    /// The buffer at this set and binding.
    Binding(u32, u32),
    /// The push constants.
    PushConstants,
    /// The loose uniform of OpenGL with this location.
    Location(u32),
}

/// One scalar input of the old fragment stage that may arrive less precisely.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct RoundedVarying {
    /// Its location.
    pub location: u32,
    /// Its component there.
    pub component: u32,
    /// It is a difference if 16 bits cannot keep it within this.
    pub bound: ErrorBound,
}

/// How far a varying may be off.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ErrorBound {
    /// As a share of its largest magnitude at a vertex of the primitive, where that is from 2^-14 to 2^14.
    pub relative: f32,
    /// Whatever its value, if that is promised.
    pub absolute: Option<f32>,
}
