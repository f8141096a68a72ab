//! The contents of buffers and push constants.

use super::style::Matrices;
use super::{HEAP_BYTES, Maker};
use crate::UniformSource;
use crate::random::Limits;
use crate::spirv::{Field, Layout, Switch};

/// The share of scenes in which a member has a value that the shader compares it with.
const SWITCH_SHARE: f64 = 0.65;
/// An array of addresses cycles through this many targets.
const DISTINCT_TARGETS: usize = 4;
const ADDRESS_ALIGNMENT: usize = 256;
/// The least value of a float that may be the step of a loop.
const LEAST_STEP: f64 = 0.15;
/// How far from the origin the perspective camera stands.
const CAMERA_DISTANCE: f64 = 2.0;

/// A matrix as the vectors that lie in memory.
pub type Matrix = [[f64; 4]; 4];

impl Maker<'_> {
    /// A buffer with the values that the caller has fixed in it.
    pub(super) fn uniforms(&mut self, source: UniformSource, layout: &Layout, size: usize) -> Vec<u8> {
        let mut memory = self.buffer(layout, size);
        for fixed in self.plan.uniforms.iter().filter(|fixed| fixed.source == source) {
            memory.iter_mut().skip(fixed.offset as usize).zip(&fixed.bytes).for_each(|(byte, value)| *byte = *value);
        }
        memory
    }

    fn buffer(&mut self, layout: &Layout, size: usize) -> Vec<u8> {
        let mut memory: Vec<u8> = vec![0; size];
        for field in &layout.fields {
            let mut values = self.values(field);
            self.set_switches(field, &mut values);
            for (offset, &bits) in field.offsets().zip(values.iter().cycle()) {
                field.scalar.write(bits, &mut memory, offset);
            }
        }
        memory
    }

    fn values(&mut self, field: &Field) -> Vec<u64> {
        let count = field.starts.len() * field.vectors * field.components;
        if let Some(target) = &field.target {
            return (0..count.min(DISTINCT_TARGETS)).map(|_| self.allocate(target)).collect();
        }
        if !field.scalar.is_float() {
            return (0..count).map(|_| self.integer(field.steers, 0)).collect();
        }
        let mut values = Vec::with_capacity(count);
        if field.vectors > 1 {
            for _ in &field.starts {
                let matrix = self.matrix(&field.name, field.vectors.min(field.components));
                values.extend(matrix[..field.vectors].iter().flat_map(|vector| &vector[..field.components]));
            }
        } else if field.steps && field.components == 1 {
            let (low, high) = self.limits(field);
            values.extend((0..count).map(|_| self.random.within((low, high)).abs().max(LEAST_STEP)));
        } else {
            let limits = self.limits(field);
            let all_zero = self.random.chance(self.style.zeros / 2.0);
            let value = |_| {
                if all_zero || self.random.chance(self.style.zeros / 2.0) { 0.0 } else { self.random.within(limits) }
            };
            values.extend((0..count).map(value));
        }
        values.into_iter().map(|value| self.float(field.scalar, value)).collect()
    }

    fn limits(&mut self, field: &Field) -> Limits {
        let usual = if field.components == 1 { self.style.scalars } else { self.style.vectors };
        self.style.hint(&field.name, field.components).or(usual).unwrap_or_else(|| {
            let extreme: f64 = if field.components < 3 { 40.0 } else { -1.0 };
            let magnitude = self.random.pick(&[0.05, 0.3, 1.0, 1.0, 2.0, 8.0, extreme]);
            (0.4 * magnitude, magnitude)
        })
    }

    fn set_switches(&mut self, field: &Field, values: &mut [u64]) {
        // As an index, a constant is safe if it is small, or is the usual mark for the end of a list.
        let safe = |switch: &&Switch| {
            field.scalar.is_float() || !field.steers || switch.bits < 16 || switch.bits == u32::MAX.into()
        };
        let switches: Vec<&Switch> = field.switches.iter().filter(safe).collect();
        if switches.is_empty() || field.vectors > 1 || field.target.is_some() {
            return;
        }
        for vector in values.chunks_mut(field.components) {
            for (component, value) in (0..).zip(vector) {
                let own = switches.iter().filter(|switch| switch.component.is_none_or(|which| which == component));
                let choices: Vec<u64> = own.map(|switch| switch.bits).collect();
                if !choices.is_empty() && self.random.chance(SWITCH_SHARE) {
                    *value = self.random.pick(&choices);
                }
            }
        }
    }

    /// Fills a part of the heap and gives its address. What does not fit points to the heap's start.
    fn allocate(&mut self, layout: &Layout) -> u64 {
        let (start, size) = (self.heap.len(), layout.size().next_multiple_of(ADDRESS_ALIGNMENT));
        if size == 0 || start + size > HEAP_BYTES {
            return self.heap_address;
        }
        self.heap.resize(start + size, 0);
        let contents = self.buffer(layout, size);
        self.heap[start..start + size].copy_from_slice(&contents);
        self.heap_address + start as u64
    }

    /// A matrix that keeps most of a unit cube in view. `rank` is its smaller dimension.
    pub(super) fn matrix(&mut self, name: &str, rank: usize) -> Matrix {
        let skew = if let Matrices::Skewed(skew) = self.style.matrices { skew } else { 0.12 };
        let mut matrix: Matrix = [[0.0; 4]; 4];
        for (column, vector) in matrix.iter_mut().enumerate() {
            for (row, element) in vector.iter_mut().enumerate() {
                let offset = if self.random.chance(self.style.zeros) { 0.0 } else { self.random.within((-skew, skew)) };
                *element = f64::from(u8::from(row == column)) + offset;
            }
        }
        let projects = rank == 4 && (name.is_empty() || ["proj", "mvp", "clip"].iter().any(|word| name.contains(word)));
        let [x, y, z] = [matrix[0][0], matrix[1][1], matrix[2][2]];
        match self.style.matrices {
            Matrices::Skewed(_) => {}
            Matrices::Perspective if projects => {
                let d = CAMERA_DISTANCE;
                matrix =
                    [[x * d, 0.0, 0.0, 0.0], [0.0, y * d, 0.0, 0.0], [0.0, 0.0, -z, -1.0], [0.0, 0.0, z * d / 2.0, d]];
            }
            Matrices::Orthographic if projects => {
                let [left, top, ..] = matrix[3];
                matrix = [[x, 0.0, 0.0, 0.0], [0.0, y, 0.0, 0.0], [0.0, 0.0, -0.4 * z, 0.0], [left, top, 0.5, 1.0]];
            }
            Matrices::Perspective | Matrices::Orthographic => {
                (0..4).for_each(|column| matrix[column][3] = f64::from(u8::from(column == 3)));
            }
            Matrices::Singular => {
                let axis = rank.min(3) - 1;
                match self.random.below(3) {
                    0 => matrix[axis] = [0.0; 4],
                    1 => matrix[axis] = matrix[0].map(|element| element / 2.0),
                    _ => matrix.iter_mut().for_each(|vector| vector[axis] = 0.0),
                }
            }
        }
        matrix
    }
}
