//! A quad of fragments somewhere in a primitive, and how inputs are interpolated there. No screen is involved.

use super::code::{Key, Port};
use super::number::{Cell, Format, Rounding};
use crate::random::Random;
use crate::spirv::BuiltIn;

/// Vulkan's standard positions of four samples, from the centre of the pixel.
pub const SAMPLE_OFFSETS: [[f64; 2]; 4] = [[-0.125, -0.375], [0.375, -0.125], [-0.375, 0.125], [0.125, 0.375]];

/// Four fragments: the first, the one to its right, and the two below them.
#[derive(Clone)]
pub struct Quad {
    pub pixel: [f64; 2],
    /// The weight of each vertex on the screen at the centre of the first fragment, and its change along x and y.
    pub weights: [f64; 3],
    pub slopes: [[f64; 3]; 2],
    pub inverse_w: [f64; 3],
    pub depths: [f64; 3],
    pub is_front_facing: bool,
    pub provoking: usize,
    pub centroid: [f64; 2],
    pub sample: usize,
    /// The fragments that are not helpers, as bits.
    pub covered: u32,
    /// The error of rough interpolation in each fragment, in units in the last place.
    pub errors: [f64; 4],
}

impl Quad {
    /// Perspective is made up too, unless the vertices `have_one_w`.
    pub fn made_up(random: &mut Random, have_one_w: bool) -> Quad {
        let shares = [(); 3].map(|()| random.within((0.15, 1.0)).powi(2));
        let step = random.pick(&[0.002, 0.01, 0.01, 0.04]);
        let slopes = [(); 2].map(|()| {
            let [a, b] = [(); 2].map(|()| random.within((-step, step)));
            [a, b, -a - b]
        });
        let extent = random.pick(&[1, 2, 32, 512]);
        let inverse_w = [(); 3].map(|()| random.within((0.5, 2.0)));
        Quad {
            pixel: [(); 2].map(|()| 2.0 * random.below(extent) as f64),
            weights: shares.map(|share| share / shares.iter().sum::<f64>()),
            slopes,
            inverse_w: if have_one_w { [inverse_w[0]; 3] } else { inverse_w },
            depths: [(); 3].map(|()| random.within((0.0, 1.0))),
            is_front_facing: random.chance(0.6),
            provoking: random.pick(&[0, 2]),
            centroid: [(); 2].map(|()| random.within((-0.4, 0.4))),
            sample: random.below(SAMPLE_OFFSETS.len()),
            covered: random.pick(&[15, 15, 15, 7, 14, 9]),
            errors: [(); 4].map(|()| random.within((-1.5, 1.5))),
        }
    }

    fn screen_weights(&self, fragment: usize, offset: [f64; 2]) -> [f64; 3] {
        let [x, y] = [(fragment & 1) as f64 + offset[0], (fragment >> 1) as f64 + offset[1]];
        [0, 1, 2].map(|vertex| self.weights[vertex] + x * self.slopes[0][vertex] + y * self.slopes[1][vertex])
    }

    fn perspective_weights(&self, fragment: usize, offset: [f64; 2]) -> [f64; 3] {
        let weights = self.screen_weights(fragment, offset);
        if self.inverse_w == [self.inverse_w[0]; 3] {
            return weights;
        }
        let total = weighted(weights, self.inverse_w);
        [0, 1, 2].map(|vertex| weights[vertex] * self.inverse_w[vertex] / total)
    }

    /// Where an input is interpolated, from the centre of the pixel.
    pub fn offset_of(&self, port: &Port) -> [f64; 2] {
        match port.qualifiers {
            qualifiers if qualifiers.sample => SAMPLE_OFFSETS[self.sample],
            qualifiers if qualifiers.centroid => self.centroid,
            _ => [0.0; 2],
        }
    }

    /// The value of a built-in that the rasterizer supplies.
    pub fn built_in(&self, which: BuiltIn, index: usize, fragment: usize) -> Option<f64> {
        let weights = self.screen_weights(fragment, [0.0; 2]);
        let is_covered = self.covered >> fragment & 1 == 1;
        Some(match (which, index) {
            (BuiltIn::FragCoord, 0 | 1) => self.pixel[index] + (fragment >> index & 1) as f64 + 0.5,
            (BuiltIn::FragCoord, 2) => weighted(weights, self.depths),
            (BuiltIn::FragCoord, _) => weighted(weights, self.inverse_w),
            (BuiltIn::PointCoord, 0 | 1) => weights[index] * 1.2,
            (BuiltIn::BaryCoordKHR, 0..3) => self.perspective_weights(fragment, [0.0; 2])[index],
            (BuiltIn::BaryCoordNoPerspKHR, 0..3) => weights[index],
            (BuiltIn::FrontFacing, _) => u8::from(self.is_front_facing).into(),
            (BuiltIn::HelperInvocation, _) => u8::from(!is_covered).into(),
            (BuiltIn::SampleId, _) => self.sample as f64,
            (BuiltIn::SamplePosition, 0 | 1) => SAMPLE_OFFSETS[self.sample][index] + 0.5,
            (BuiltIn::SampleMask, _) => (u8::from(is_covered) << self.sample).into(),
            _ => return None,
        })
    }
}

fn weighted(weights: [f64; 3], values: [f64; 3]) -> f64 {
    weights[0] * values[0] + weights[1] * values[1] + weights[2] * values[2]
}

/// A quad in a primitive, as a fragment stage sees it.
pub struct Fragments<'a> {
    pub quad: &'a Quad,
    pub ports: &'a [Port],
    /// For each port, what the three vertices hold.
    pub values: Vec<[Cell; 3]>,
}

impl Fragments<'_> {
    /// One input of one fragment. It is rounded once, and not at all if it is equal on all vertices.
    pub fn input(&self, port: usize, fragment: usize, offset: [f64; 2], rounding: &mut Rounding) -> Cell {
        let (quad, cells @ [a, b, c], Port { format, qualifiers, key, .. }) =
            (self.quad, self.values[port], &self.ports[port]);
        if qualifiers.flat || qualifiers.per_primitive || !format.is_float() || format.width == 64 {
            return cells[quad.provoking];
        }
        let format = Format::new(format.class, format.width);
        let (values, all) = (cells.map(|cell| format.decode(cell.bits)), a.joined(b, false).joined(c, false));
        let is_rough = rounding.is_rough && matches!(key, Key::Location { .. });
        if values == [values[0]; 3] && !is_rough && rounding.noise.is_none() {
            return all;
        }
        let weights = match qualifiers.no_perspective {
            true => quad.screen_weights(fragment, offset),
            false => quad.perspective_weights(fragment, offset),
        };
        // Hardware works from differences between the vertices, so the largest of them sets the error.
        let largest = values[0].abs().max(values[1].abs()).max(values[2].abs());
        let mut value = weighted(weights, values);
        if is_rough {
            value += if largest.is_finite() { largest * format.epsilon() * quad.errors[fragment] } else { f64::NAN };
        }
        if rounding.noise.is_some() && largest.is_finite() {
            value += rounding.disturb(largest, format) - largest;
        }
        rounding.result(value, format, all)
    }
}
