//! The savings that are taken only on request, and what each rests on.

use std::fmt;

/// A uniform that [`Options::uniforms`](crate::Options::uniforms) fixed. The linked stages are right only while it has
/// this value.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "json", derive(serde::Serialize))]
#[non_exhaustive]
pub struct FixedUniform {
    /// Its name or place, as it was given.
    pub name: String,
    /// What holds it.
    pub source: UniformSource,
    /// Its scalars, a matrix column by column.
    pub scalars: Vec<FixedScalar>,
}

/// One scalar of a fixed uniform.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "json", derive(serde::Serialize))]
#[non_exhaustive]
pub struct FixedScalar {
    /// Where it lies in its block. The scalars of a loose uniform count as lying end to end.
    pub offset: u32,
    /// Its value, lowest byte first.
    pub bytes: Vec<u8>,
}

/// Where a shader gets a uniform from. It displays as the start of a place in the option: `0:2` or `push`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "json", derive(serde::Serialize), serde(rename_all = "kebab-case"))]
pub enum UniformSource {
    /// A uniform buffer.
    Binding {
        /// The `DescriptorSet`.
        set: u32,
        /// The `Binding`.
        binding: u32,
    },
    /// The push constants.
    PushConstants,
    /// The loose uniform of OpenGL with this `Location`.
    Location(u32),
}

impl fmt::Display for UniformSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            UniformSource::Binding { set, binding } => write!(f, "{set}:{binding}"),
            UniformSource::PushConstants => write!(f, "push"),
            UniformSource::Location(location) => write!(f, "location {location}"),
        }
    }
}

/// How far a lane that [`Options::mediump`](crate::Options::mediump) lowered may be off when it arrives.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "json", derive(serde::Serialize))]
#[non_exhaustive]
pub struct ErrorBound {
    /// As a share of the largest magnitude that it has at a vertex of the primitive, from 2^-14 to 2^14.
    pub relative: f32,
    /// The most that this can come to, where its range is known.
    pub absolute: Option<f32>,
}

impl ErrorBound {
    /// `RelaxedPrecision` may lose 2^-10 in the store, and as much again in the load.
    const RELATIVE: f32 = 1.0 / 512.0;
    /// What it may flush to zero.
    const SMALLEST: f32 = 1.0 / 16384.0;

    pub(crate) fn new(largest: Option<f32>) -> ErrorBound {
        let largest = largest.filter(|&largest| largest <= ErrorBound::SMALLEST.recip());
        let absolute = largest.map(|largest| (largest * ErrorBound::RELATIVE).max(ErrorBound::SMALLEST));
        ErrorBound { relative: ErrorBound::RELATIVE, absolute }
    }

    /// What holds for the lanes of both.
    pub(crate) fn join(self, other: ErrorBound) -> ErrorBound {
        ErrorBound { absolute: self.absolute.zip(other.absolute).map(|(left, right)| left.max(right)), ..self }
    }
}

impl fmt::Display for ErrorBound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.absolute {
            Some(absolute) => write!(f, "off by at most {absolute:.1e}"),
            None => write!(f, "off by at most {:.1}% of its largest value", 100.0 * self.relative),
        }
    }
}
