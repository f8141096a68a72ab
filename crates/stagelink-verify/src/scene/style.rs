//! The kinds of scene. No one range of values suits every shader, so scenes cycle through them.

use crate::random::Limits;

/// What the matrices of a scene are like.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Matrices {
    /// The identity, with every element moved by up to this much.
    Skewed(f64),
    /// Projections are true perspective ones, and the others affine.
    Perspective,
    /// Projections only scale and shift, and the others are affine.
    Orthographic,
    /// One axis is flattened away, so that there is no inverse.
    Singular,
}

#[derive(Clone, Copy, Debug)]
pub struct Style {
    pub name: &'static str,
    pub matrices: Matrices,
    /// Without limits, each member of a buffer draws its own magnitude.
    pub scalars: Option<Limits>,
    pub vectors: Option<Limits>,
    pub integers: (u64, u64),
    /// Whether integers that steer nothing take their whole range.
    pub large_integers: bool,
    /// The share of floats in buffers that are exactly zero.
    pub zeros: f64,
    pub attributes: Limits,
    /// The z of the position attribute.
    pub depth: Limits,
    pub texels: Limits,
    /// Whether debug names steer the values.
    pub hinted: bool,
    /// If not 0, the textures of the vertex stage hold matrices of this many texels, as for skinning.
    pub bone_texels: usize,
}

const PLAIN: Style = Style {
    name: "plain",
    matrices: Matrices::Skewed(0.12),
    scalars: Some((0.2, 0.9)),
    vectors: Some((0.2, 0.9)),
    integers: (1, 2),
    large_integers: false,
    zeros: 0.0,
    attributes: (0.1, 0.9),
    depth: (0.2, 0.8),
    texels: (0.1, 0.95),
    hinted: true,
    bone_texels: 4,
};

#[rustfmt::skip]
pub const STYLES: [Style; 12] = [
    PLAIN,
    Style { name: "perspective", matrices: Matrices::Perspective, integers: (0, 2), large_integers: true,
            attributes: (-0.6, 0.9), depth: (-0.7, 0.7), bone_texels: 3, ..PLAIN },
    Style { name: "orthographic", matrices: Matrices::Orthographic, scalars: Some((0.05, 0.4)), vectors: Some((0.05, 0.4)),
            integers: (0, 0), attributes: (-0.5, 1.0), depth: (-0.8, -0.2), ..PLAIN },
    Style { name: "zero coefficients", zeros: 0.3, integers: (0, 1), ..PLAIN },
    Style { name: "singular matrices", matrices: Matrices::Singular, integers: (0, 3), large_integers: true, ..PLAIN },
    Style { name: "signed values", scalars: Some((0.7, 1.4)), vectors: Some((-0.7, 0.9)), integers: (0, 3),
            attributes: (-0.9, 0.9), hinted: false, bone_texels: 3, ..PLAIN },
    Style { name: "mixed magnitudes", scalars: None, vectors: None, integers: (0, 1), texels: (0.0, 1.2), hinted: false, ..PLAIN },
    Style { name: "large values", matrices: Matrices::Skewed(0.08), scalars: Some((1.5, 5.0)), vectors: Some((0.3, 2.5)),
            integers: (1, 3), attributes: (0.05, 0.5), texels: (0.4, 1.3), bone_texels: 0, ..PLAIN },
    Style { name: "strong skew", matrices: Matrices::Skewed(0.2), scalars: Some((0.3, 1.0)), vectors: Some((-0.3, 1.0)),
            integers: (1, 1), attributes: (-0.3, 1.0), depth: (-0.6, 0.6), bone_texels: 3, ..PLAIN },
    Style { name: "large attributes", matrices: Matrices::Skewed(0.06), scalars: None, vectors: None, integers: (3, 4),
            large_integers: true, attributes: (0.0, 2.5), hinted: false, bone_texels: 0, ..PLAIN },
    Style { name: "signed texels", scalars: None, vectors: Some((0.1, 1.0)), integers: (0, 2), attributes: (-0.8, 1.0),
            texels: (-0.3, 1.0), depth: (-0.9, 0.3), ..PLAIN },
    Style { name: "perspective with zeros", matrices: Matrices::Perspective, zeros: 0.15, attributes: (-0.9, 0.9),
            depth: (-0.7, 0.7), ..PLAIN },
];

/// Parts of names, and the range that they suggest.
type Hint = (&'static [&'static str], Limits);

/// Scalars that decide whether anything else shows: a fog that ends before it starts hides the whole shader.
const SCALAR_HINTS: [Hint; 4] = [
    (&["fognear", "fog_near", "fogstart", "fog_start"], (-2.0, -1.0)),
    (
        &["near", "start", "bias", "threshold", "cutoff", "alphatest", "alpha_test", "alpharef", "alpha_ref"],
        (0.01, 0.1),
    ),
    (&["far", "_end", "fogend", "distance", "range"], (3.0, 6.0)),
    (&["conecos"], (-0.9, -0.3)),
];

/// If all vectors were positive, surfaces would face away from lights and sums of colours would saturate.
const VECTOR_HINTS: [Hint; 3] = [
    (&["emissi", "ambient"], (0.01, 0.1)),
    (&["color", "colour", "diffuse", "specular", "albedo"], (0.2, 0.8)),
    (&["dir", "pos", "lightdata", "normal", "tangent"], (-1.2, 1.2)),
];

impl Style {
    /// The range that a name suggests.
    pub fn hint(&self, name: &str, components: usize) -> Option<Limits> {
        let hints: &[Hint] = if components == 1 { &SCALAR_HINTS } else { &VECTOR_HINTS };
        let found = hints.iter().find(|(words, _)| self.hinted && words.iter().any(|word| name.contains(word)));
        found.map(|&(_, limits)| limits)
    }
}
