//! What linking did to each varying, as data.

mod fate;
#[cfg(feature = "json")]
pub mod json;

mod requested;

pub use fate::{Fate, Reason};
pub use requested::{ErrorBound, FixedScalar, FixedUniform, UniformSource};

use std::fmt;
use std::ops::Range;

use crate::Stage;

/// What happened to one pipeline.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Report {
    /// The stages, in the order in which they run.
    pub stages: Vec<StageReport>,
    /// The interfaces between them, and after the last one if that is not the fragment stage.
    pub boundaries: Vec<BoundaryReport>,
    /// What the application must add to its pipeline layout, under `move_resources`.
    pub new_resource_uses: Vec<ResourceUse>,
    /// The bindings at which WGSL takes what WebGPU cannot bind as Vulkan does, under the target `WebGpu`.
    pub new_bindings: Vec<NewBinding>,
    /// The vertex attributes that are several in WGSL, under the target `WebGpu`.
    pub split_attributes: Vec<SplitAttribute>,
    /// The uniforms that were fixed, in the order in which they were given.
    pub fixed_uniforms: Vec<FixedUniform>,
    /// How much more `move_resources` would save. Only under `forecast`, and without `move_resources`.
    pub saving_if_resources_move: Option<Size>,
    /// Whether floats were free to change: under `fast_math` or `smallest`, or to meet `max_slots`.
    pub used_fast_math: bool,
    /// Why the pipeline was copied unchanged, if it was. It then has no stages or boundaries here.
    pub copied: Option<String>,
    /// Things to know, such as that the pipeline was copied unchanged.
    pub warnings: Vec<String>,
    /// The modules between the steps that [`Options::print_after`](crate::Options::print_after) names, in order.
    pub dumps: Vec<Dump>,
}

/// A module as one step of linking left it. It displays as a comment that says so, and the text.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "json", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Dump {
    /// The name of the step.
    pub step: String,
    /// The position of the module among those passed in.
    #[cfg_attr(feature = "json", serde(rename = "module"))]
    pub input: usize,
    /// The module as text IR.
    pub text: String,
}

impl fmt::Display for Dump {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "; module {} after {}\n{}", self.input, self.step, self.text)
    }
}

impl Report {
    /// The sum over all boundaries before linking.
    pub fn before(&self) -> Size {
        self.boundaries.iter().map(|boundary| boundary.before).sum()
    }

    /// The sum over all boundaries after linking.
    pub fn after(&self) -> Size {
        self.boundaries.iter().map(|boundary| boundary.after).sum()
    }
}

/// One stage of the pipeline.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct StageReport {
    /// Its kind.
    pub stage: Stage,
    /// The name of its entry point.
    pub entry: String,
    /// The position of its module among those passed in.
    pub input: usize,
    /// The instructions in the function bodies of its module, before linking.
    pub instructions_before: usize,
    /// The same after linking.
    pub instructions_after: usize,
    /// The bindings that it used before linking and no longer does.
    pub unused_bindings: Vec<UnusedBinding>,
    /// The same for the vertex attributes of a vertex stage.
    pub unused_attributes: Vec<UnusedAttribute>,
}

/// A descriptor binding that has fallen out of use in one stage.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "json", derive(serde::Serialize))]
#[non_exhaustive]
pub struct UnusedBinding {
    /// Its name in the shader. It may be empty.
    pub name: String,
    /// The `DescriptorSet`.
    pub set: u32,
    /// The `Binding`.
    pub binding: u32,
}

/// A vertex attribute that has fallen out of use.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "json", derive(serde::Serialize))]
#[non_exhaustive]
pub struct UnusedAttribute {
    /// Its name in the shader. It may be empty.
    pub name: String,
    /// Its first `Location`.
    pub location: u32,
}

/// The size of an interface.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Size {
    /// Locations in use.
    pub slots: u32,
    /// Components in use. A 64-bit value takes two.
    pub components: u32,
    /// What they take for each vertex. A `RelaxedPrecision` input of the fragment stage counts 2, as on phones.
    pub bytes: u32,
}

impl std::ops::Add for Size {
    type Output = Size;

    fn add(self, other: Size) -> Size {
        Size {
            slots: self.slots + other.slots,
            components: self.components + other.components,
            bytes: self.bytes + other.bytes,
        }
    }
}

impl std::iter::Sum for Size {
    fn sum<I: Iterator<Item = Size>>(sizes: I) -> Size {
        sizes.fold(Size::default(), |total, size| total + size)
    }
}

/// The interface between two stages.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct BoundaryReport {
    /// The stage that writes it.
    pub producer: Stage,
    /// The stage that reads it, if the pipeline has one.
    pub consumer: Option<Stage>,
    /// Its size before linking.
    pub before: Size,
    /// Its size after linking.
    pub after: Size,
    /// The varyings that it had, by location, and then the values that code motion added.
    pub varyings: Vec<Varying>,
    /// The variables that it has now, by location.
    pub variables: Vec<Variable>,
}

/// A varying of the unlinked pipeline, or a value that crosses in place of some.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Varying {
    /// Its name in the shader, or one made from its location.
    pub name: String,
    /// Its type as GLSL spells it, without a per-vertex array level.
    pub type_name: String,
    /// Its scalars.
    pub lanes: Vec<Lane>,
}

impl Varying {
    /// The bound for all of its lanes that were lowered to 16 bits, if any was.
    pub fn error_bound(&self) -> Option<ErrorBound> {
        self.lanes.iter().filter_map(|lane| lane.error_bound).reduce(ErrorBound::join)
    }
}

/// One scalar of a varying.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Lane {
    /// What follows the varying's name to reach it, such as `[2].x`. Empty for a scalar.
    pub path: String,
    /// The components that it takes: two for a 64-bit value, otherwise one.
    pub width: u32,
    /// Where it was. `None` for a value that code motion added.
    pub before: Option<Place>,
    /// Where its value crosses now, if it does. A duplicate gives the place of the lane that serves for it.
    pub after: Option<Place>,
    /// What became of it.
    pub fate: Fate,
    /// Its error, if the option `mediump` lowered it.
    pub error_bound: Option<ErrorBound>,
}

/// One component of an interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Place {
    /// Whether it is per patch. Unlinked modules may number patch values apart from the others.
    pub patch: bool,
    /// The `Location`.
    pub location: u32,
    /// The component within it, from 0 to 3.
    pub component: u32,
}

/// A variable of the linked interface.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Variable {
    /// Its name, made from those of its sources.
    pub name: String,
    /// Its type as GLSL spells it, without a per-vertex array level.
    pub type_name: String,
    /// Its qualifiers as GLSL spells them, such as `flat` or `noperspective centroid`.
    pub qualifiers: String,
    /// Its first component.
    pub place: Place,
    /// The slots that it spans.
    pub slots: u32,
}

/// A resource that a stage did not use before linking and uses now.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ResourceUse {
    /// The stage whose flag the pipeline layout needs.
    pub stage: Stage,
    /// The name of the resource in the shader. It may be empty.
    pub name: String,
    /// Where the flag is needed.
    pub resource: Resource,
}

/// A part of a pipeline layout.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Resource {
    /// A descriptor binding.
    #[non_exhaustive]
    Binding {
        /// The `DescriptorSet`.
        set: u32,
        /// The `Binding`.
        binding: u32,
    },
    /// Push constants.
    #[non_exhaustive]
    PushConstants {
        /// The bytes that a range visible to the stage must cover.
        bytes: Range<u32>,
    },
}

/// A binding of WGSL that takes a part of what a Vulkan binding held.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NewBinding {
    /// Its `@group`, which is the old descriptor set.
    pub group: u32,
    /// Its `@binding`.
    pub binding: u32,
    /// The name of its variable.
    pub name: String,
    /// Its type as WGSL spells it, such as `sampler_comparison`, or the address space of a buffer.
    pub type_name: String,
    /// The old binding, or `None` for push constants.
    pub old_binding: Option<u32>,
    /// Which element of the old binding it is, if that was an array.
    pub element: Option<u32>,
}

/// A matrix or array among the vertex attributes, which is one vector at each of its locations in WGSL.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SplitAttribute {
    /// Its name in the shader. It may be empty.
    pub name: String,
    /// The locations that it had, and that its vectors have.
    pub locations: Range<u32>,
}
