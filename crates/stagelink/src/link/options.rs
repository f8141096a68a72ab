//! What the caller can ask of the linker.

use crate::Stage;

/// How to link. Start from [`Options::default`] and set fields.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// The form of the interface to write.
    pub target: Target,
    /// Let floats be reassociated, approximated and moved across interpolation. The picture is then the same only up
    /// to rounding, which large or cancelling values magnify: a texture far from the origin may wobble.
    pub fast_math: bool,
    /// Change no float, whatever `fast_math`, `smallest` and `max_slots` say. Without those, this is the default.
    pub exact: bool,
    /// Specialization constants to fix, so that they can be folded.
    pub specializations: Vec<Specialization>,
    /// Let a stage use a binding or push constant that it did not use before.
    pub move_resources: bool,
    /// Remove the declarations of resources and vertex attributes that nothing uses.
    pub drop_unused: bool,
    /// No stage follows the last one given, so its uncaptured varyings go.
    pub no_fragment: bool,
    /// Take every saving, whatever arithmetic it adds to later stages. It implies `fast_math`.
    pub smallest: bool,
    /// Add only as much arithmetic as fitting each boundary into this many slots takes. A boundary that does not fit
    /// otherwise gets `fast_math`, with a warning.
    pub max_slots: Option<u32>,
    /// Drop names, lines and debug information.
    pub strip: bool,
    /// Fill [`Report::saving_if_resources_move`](crate::report::Report::saving_if_resources_move), which takes a
    /// second link, and find out what would remove each lane that still crosses. The modules are the same without it.
    pub forecast: bool,
}

impl Options {
    /// Whether floats may change everywhere: under `fast_math` or `smallest`, unless `exact` is set.
    pub fn is_fast_math(&self) -> bool {
        (self.fast_math || self.smallest) && !self.exact
    }
}

/// The form of the interface that the linker writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// One whole vector per slot.
    #[default]
    Vulkan,
    /// Also within what SPIRV-Cross, naga and WebGPU take.
    Portable,
    /// One variable per component.
    Scalar,
    /// Modules of `ARB_gl_spirv`, with loose uniforms.
    OpenGl,
}

/// A value for one specialization constant of one stage.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Specialization {
    /// The stage that declares the constant.
    pub stage: Stage,
    /// Its `SpecId`.
    pub id: u32,
    /// `true`, `false` or a number, read as the constant's type.
    pub value: String,
}

impl Specialization {
    /// Fixes constant `id` of `stage`. The value is a `bool`, a number, or the text of one.
    pub fn new(stage: Stage, id: u32, value: impl ToString) -> Specialization {
        Specialization { stage, id, value: value.to_string() }
    }
}
