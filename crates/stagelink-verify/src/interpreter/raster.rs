//! A quad of fragments somewhere in a primitive, and how inputs are interpolated there. No screen is involved.

use super::code::{Key, Port};
use super::number::{Cell, Format, Halving, Rounding};
use crate::ErrorBound;
use crate::random::Random;
use crate::spirv::BuiltIn;

/// Vulkan's standard positions of four samples, from the centre of the pixel.
const SAMPLE_OFFSETS: [[f64; 2]; 4] = [[-0.125, -0.375], [0.375, -0.125], [-0.375, 0.125], [0.125, 0.375]];

/// The magnitudes between which a relative error bound holds.
const BOUNDED: [f64; 2] = [1.0 / 16384.0, 16384.0];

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
    /// Which of four it is, unless the pixel has only one.
    pub sample: Option<usize>,
    /// The fragments that are not helpers, as bits.
    pub covered: u32,
    /// The triangle is so large that the first fragment stands for all four, which takes a quarter of the time.
    pub is_uniform: bool,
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
        let is_uniform = random.chance(0.65);
        Quad {
            pixel: [(); 2].map(|()| 2.0 * random.below(extent) as f64),
            weights: shares.map(|share| share / shares.iter().sum::<f64>()),
            slopes,
            inverse_w: if have_one_w { [inverse_w[0]; 3] } else { inverse_w },
            depths: [(); 3].map(|()| random.within((0.0, 1.0))),
            is_front_facing: random.chance(0.6),
            provoking: random.pick(&[0, 2]),
            centroid: [(); 2].map(|()| random.within((-0.4, 0.4))),
            sample: Some(random.below(SAMPLE_OFFSETS.len())),
            covered: if is_uniform { 1 } else { random.pick(&[15, 15, 15, 7, 14, 9]) },
            is_uniform,
            errors: [(); 4].map(|()| random.within((-1.5, 1.5))),
        }
    }

    /// The quad at a pixel of a real triangle, and the triangle's area. A corner is its x, y, depth and 1/w.
    pub fn on_screen(corners: &[[f64; 4]; 3], pixel: [f64; 2]) -> (Quad, f64) {
        let edges = [0, 1, 2].map(|vertex| (corners[(vertex + 1) % 3], corners[(vertex + 2) % 3]));
        let twice_area: f64 = edges.iter().map(|(a, b)| a[0] * b[1] - b[0] * a[1]).sum();
        let [x, y] = pixel.map(|at| at + 0.5);
        let quad = Quad {
            pixel,
            weights: edges.map(|(a, b)| ((a[0] - x) * (b[1] - y) - (b[0] - x) * (a[1] - y)) / twice_area),
            slopes: [edges.map(|(a, b)| (a[1] - b[1]) / twice_area), edges.map(|(a, b)| (b[0] - a[0]) / twice_area)],
            inverse_w: corners.map(|corner| corner[3]),
            depths: corners.map(|corner| corner[2]),
            is_front_facing: twice_area < 0.0,
            provoking: 0,
            centroid: [0.0; 2],
            sample: None,
            covered: 15,
            is_uniform: false,
            errors: [0.0; 4],
        };
        (quad, twice_area.abs() / 2.0)
    }

    pub fn least_weight(&self, fragment: usize) -> f64 {
        self.screen_weights(fragment, [0.0; 2]).into_iter().fold(f64::INFINITY, f64::min)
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

    pub fn sample_offset(&self, sample: usize) -> [f64; 2] {
        self.sample.map_or([0.0; 2], |_| SAMPLE_OFFSETS[sample % SAMPLE_OFFSETS.len()])
    }

    /// Where an input is interpolated, from the centre of the pixel.
    pub fn offset_of(&self, port: &Port) -> [f64; 2] {
        match port.qualifiers {
            qualifiers if qualifiers.sample => self.sample_offset(self.sample.unwrap_or(0)),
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
            (BuiltIn::SampleId, _) => self.sample.unwrap_or(0) as f64,
            (BuiltIn::SamplePosition, 0 | 1) => self.sample_offset(self.sample.unwrap_or(0))[index] + 0.5,
            (BuiltIn::SampleMask, _) => (u8::from(is_covered) << self.sample.unwrap_or(0)).into(),
            _ => return None,
        })
    }
}

fn weighted(weights: [f64; 3], values: [f64; 3]) -> f64 {
    weights[0] * values[0] + weights[1] * values[1] + weights[2] * values[2]
}

fn largest(port: &Port, cells: &[Cell; 3]) -> f64 {
    cells.iter().map(|cell| port.format.decode(cell.bits).abs()).fold(0.0, f64::max)
}

impl ErrorBound {
    /// The most that a varying of this magnitude may be off, if anything is promised.
    fn error(self, largest: f64) -> Option<f64> {
        let relative = (largest <= BOUNDED[1]).then(|| (largest * f64::from(self.relative)).max(BOUNDED[0]));
        relative.into_iter().chain(self.absolute.map(f64::from)).reduce(f64::min).filter(|_| largest.is_finite())
    }
}

/// A quad in a primitive, as a fragment stage sees it.
pub struct Fragments<'a> {
    pub quad: &'a Quad,
    pub ports: &'a [Port],
    /// For each port, what the three vertices hold.
    pub values: Vec<[Cell; 3]>,
}

impl Fragments<'_> {
    /// The first input that 16 bits cannot keep within its bound, and its value at a vertex.
    pub fn past_its_bound(&self) -> Option<(usize, Cell)> {
        self.ports.iter().zip(&self.values).enumerate().find_map(|(index, (port, cells))| {
            let (bound, largest) = (port.bound?, largest(port, cells));
            let is_past = |cell: &Cell| {
                let value = port.format.decode(cell.bits);
                !cell.undefined
                    && (Format::F16.round(value) - value).abs() > bound.error(largest).unwrap_or(f64::INFINITY)
            };
            Some((index, cells.iter().copied().find(is_past)?))
        })
    }

    /// One input of one fragment.
    pub fn input(&self, port: usize, fragment: usize, offset: [f64; 2], rounding: &mut Rounding) -> Cell {
        let (index, cells, port) = (port, &self.values[port], &self.ports[port]);
        let Some(bound) = port.bound else { return self.interpolated(index, *cells, fragment, offset, rounding) };
        let halved =
            |cell: Cell| Cell { bits: port.format.encode(Format::F16.round(port.format.decode(cell.bits))), ..cell };
        let cell = match rounding.halving {
            None => self.interpolated(index, *cells, fragment, offset, rounding),
            Some(Halving::OnArrival) => halved(self.interpolated(index, *cells, fragment, offset, rounding)),
            Some(Halving::AtBothEnds) => {
                halved(self.interpolated(index, cells.map(halved), fragment, offset, rounding))
            }
        };
        if !rounding.is_half {
            return cell;
        }
        match (bound.error(largest(port, cells)), &mut rounding.noise) {
            (None, _) => Cell { undefined: true, ..cell },
            (Some(_), None) => cell,
            // A difference may be several times the response to noise, so half the bound is enough.
            (Some(error), Some(noise)) => {
                let value = port.format.decode(cell.bits) + noise.random.within((-error, error)) / 2.0;
                Cell { bits: port.format.encode(value), ..cell }
            }
        }
    }

    /// It is rounded once, and not at all if it is equal on all vertices.
    fn interpolated(
        &self,
        port: usize,
        cells: [Cell; 3],
        fragment: usize,
        offset: [f64; 2],
        rounding: &mut Rounding,
    ) -> Cell {
        let (quad, [a, b, c], Port { format, qualifiers, key, .. }) = (self.quad, cells, &self.ports[port]);
        if qualifiers.flat || qualifiers.per_primitive || !format.is_float() || format.width == 64 {
            return cells[quad.provoking];
        }
        let format = Format::new(format.class, format.width);
        let (values, all) = (cells.map(|cell| format.decode(cell.bits)), a.joined(b, false).joined(c, false));
        let is_rough = rounding.is_rough && matches!(key, Key::Location { .. });
        let is_exact = rounding.noise.as_ref().map_or(!is_rough, |noise| noise.exact_ports >> (port % 64) & 1 == 1);
        if values == [values[0]; 3] && is_exact {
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
