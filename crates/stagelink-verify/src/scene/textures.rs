//! The contents of images: smooth, periodic, and different in every channel, layer and level.

use std::f32::consts::TAU;

use super::style::Style;
use crate::plan::Shape;
use crate::random::Random;
use crate::scalar::{Kind, Scalar};

/// One image's values from 0 to 1, which each scene maps to its own range.
pub struct Pattern {
    shape: Shape,
    values: Vec<f32>,
}

impl Pattern {
    /// Waves of whole periods, so that a repeating sampler meets no seam.
    pub fn new(shape: Shape, random: &mut Random) -> Pattern {
        let channels = shape.texel.channels;
        let waves: Vec<[f32; 3]> =
            (0..channels).map(|_| [(); 3].map(|()| random.pick(&[-2.0, -1.0, 1.0, 2.0]))).collect();
        let phases: Vec<f32> =
            (0..channels * shape.layers as usize).map(|_| random.within((0.0, 1.0)) as f32).collect();
        let mut values = Vec::with_capacity(shape.bytes() / shape.texel.scalar.bytes);
        for level in 0..shape.levels {
            let [width, height, depth] = shape.level_extent(level);
            let centre = |index: u32, size: u32| ((index % size) as f32 + 0.5) / size as f32;
            for layer in phases.chunks(channels) {
                for texel in 0..width * height * depth {
                    let [x, y, z] =
                        [centre(texel, width), centre(texel / width, height), centre(texel / width / height, depth)];
                    for (wave, phase) in waves.iter().zip(layer) {
                        let turns = x * wave[0] + y * wave[1] + z * wave[2] + phase + 0.04 * level as f32;
                        values.push(0.5 + 0.5 * (TAU * turns).sin());
                    }
                }
            }
        }
        Pattern { shape, values }
    }

    pub fn texels(&self, style: &Style, read_by_vertices: bool) -> Vec<u8> {
        let (scalar, channels) = (self.shape.texel.scalar, self.shape.texel.channels);
        let bones = if read_by_vertices && channels == 4 { style.bone_texels } else { 0 };
        let (low, high) = match scalar.kind {
            Kind::Unsigned | Kind::Signed => (0.0, 3.99),
            Kind::Float if self.shape.depth => (style.texels.0.max(0.0), style.texels.1.min(1.0)),
            Kind::Float if bones > 0 => (-0.1, 0.1),
            _ => style.texels,
        };
        let width = self.shape.extent[0] as usize;
        let mut memory: Vec<u8> = vec![0; self.shape.bytes()];
        if scalar == Scalar::F32 && bones == 0 {
            // The usual case, in a form that vectorizes.
            for (word, unit) in memory.as_chunks_mut().0.iter_mut().zip(&self.values) {
                *word = (low as f32 + (high - low) as f32 * unit).to_le_bytes();
            }
            return memory;
        }
        for (index, &unit) in self.values.iter().enumerate() {
            let on_diagonal = bones > 0 && scalar.is_float() && index / 4 % width % bones == index % 4;
            let value = low + (high - low) * f64::from(unit) + f64::from(u8::from(on_diagonal));
            scalar.write(scalar.encode(value), &mut memory, index * scalar.bytes);
        }
        memory
    }
}
