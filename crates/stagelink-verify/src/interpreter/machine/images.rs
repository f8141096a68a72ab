//! Made-up images. A sample is a continuous function of all its operands, and a texel is made-up memory.

use super::Machine;
use crate::interpreter::code::{ImageAccess, ImageOperation, Lanes};
use crate::interpreter::compile::CHANNEL_STRIDE;
use crate::interpreter::inputs::{Extent, Source};
use crate::interpreter::number::{Cell, Format};
use crate::random::mix;

/// The texels of a gather, from the one whose coordinates are lowest.
const GATHERED: [[f64; 2]; 4] = [[0.0, 1.0], [1.0, 1.0], [1.0, 0.0], [0.0, 0.0]];

/// The operands of one access as numbers, and all of them joined.
struct Reader<'a> {
    cells: &'a [Cell],
    all: Cell,
}

impl Reader<'_> {
    fn lane(&mut self, lanes: Option<Lanes>, lane: u32) -> f64 {
        let Some(lanes) = lanes.filter(|lanes| lane < lanes.count) else { return 0.0 };
        let cell = self.cells[lanes.cell(lane)];
        self.all = self.all.joined(cell, false);
        if lanes.format.is_float() { lanes.format.decode(cell.bits) } else { lanes.format.signed(cell.bits) as f64 }
    }

    fn vector<const N: usize>(&mut self, lanes: Option<Lanes>) -> [f64; N] {
        std::array::from_fn(|lane| self.lane(lanes, lane as u32))
    }
}

/// A triangle wave, from -1 to 1, over all `terms`. Each `key` gives other frequencies.
fn wave(key: u64, terms: &[f64]) -> f64 {
    let (mut bits, mut turns) = (mix(key), 0.0);
    for &term in [1.0].iter().chain(terms) {
        bits = bits.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(1);
        let product = term * (0.7 + f64::from((bits >> 48) as u16) / 65536.0);
        // Whole turns are dropped, so that a huge term does not swallow the others.
        turns += if product.is_nan() {
            0.3
        } else {
            product.clamp(-1e15, 1e15) - (product.clamp(-1e15, 1e15) as i64) as f64
        };
    }
    let shifted = turns + 64.0;
    (4.0 * (shifted - (shifted as i64) as f64) - 2.0).abs() - 1.0
}

impl Machine<'_, '_> {
    pub(super) fn image(&mut self, cells: &mut [Cell], access: &ImageAccess) {
        let [image, sampler] = [0, 1].map(|lane| cells[access.handles.cell(lane)]);
        if image.undefined || sampler.undefined {
            return self.load_astray(&mut cells[access.to.range()], image.joined(sampler, sampler.undefined));
        }
        self.world.touch(image.bits);
        self.world.touch(sampler.bits);
        self.world.trace.work += 16;
        let mut reader = Reader { cells, all: Cell::new(0) };
        let image = image.bits;
        let results = match access.operation {
            ImageOperation::Sample | ImageOperation::Gather => self.sample(&mut reader, access, image, sampler.bits),
            ImageOperation::Address
                if self.world.inputs.maker.has_flat_images() && !self.is_inside(&mut reader, access, image) =>
            {
                [Cell::UNDEFINED; 4]
            }
            ImageOperation::Address => [Cell::new(image | texel_offset(&mut reader, access)); 4],
            ImageOperation::Lod => {
                let lod = self.lod(&mut reader, access, image).max(-16.0);
                [self.clamped_lod(lod, image), lod, 0.0, 0.0].map(|value| Cell::new(access.to.format.encode(value)))
            }
            // No image has such a level.
            ImageOperation::Size if !(0.0..32.0).contains(&reader.lane(access.operands.lod, 0)) => [Cell::UNDEFINED; 4],
            ImageOperation::Size => {
                let level = reader.lane(access.operands.lod, 0) as u32;
                [0, 1, 2, 3].map(|axis| match self.extent(image, Extent::Layers) {
                    layers if axis + 1 == access.to.count && axis == access.axes => Cell::new(layers),
                    // The faces of a cube are square.
                    _ => Cell::new(self.size(image, if access.is_cube && axis == 1 { 0 } else { axis }, level) as u64),
                })
            }
            ImageOperation::Levels => [Cell::new(self.extent(image, Extent::Levels)); 4],
            ImageOperation::Samples => [Cell::new(self.extent(image, Extent::Samples)); 4],
        };
        let operands = reader.all;
        for (cell, result) in cells[access.to.range()].iter_mut().zip(results) {
            *cell = result.joined(operands, false);
        }
    }

    /// Made-up images have no bounds, but those of a device do.
    fn is_inside(&mut self, reader: &mut Reader<'_>, access: &ImageAccess, image: u64) -> bool {
        let (operands, level) = (&access.operands, reader.lane(access.operands.lod, 0));
        let has_level = (0.0..self.extent(image, Extent::Levels) as f64).contains(&level);
        let mut fits = |axis| {
            let end = if axis < access.axes {
                self.size(image, axis, level as u32)
            } else {
                self.extent(image, Extent::Layers) as f64
            };
            (0.0..end).contains(&(reader.lane(operands.coordinate, axis) + reader.lane(operands.offset, axis)))
        };
        has_level && (0..=access.axes).all(&mut fits)
    }

    fn extent(&mut self, image: u64, extent: Extent) -> u64 {
        self.world.inputs.get(Source::Extent { image, extent }, Format::U32).bits
    }

    fn size(&mut self, image: u64, axis: u32, level: u32) -> f64 {
        self.extent(image, Extent::Axis(axis)).unbounded_shr(level).max(1) as f64
    }

    fn lod(&mut self, reader: &mut Reader<'_>, access: &ImageAccess, image: u64) -> f64 {
        let operands = &access.operands;
        let mut lod = reader.lane(operands.lod, 0);
        if operands.dx.is_some() {
            let sizes = [0, 1, 2].map(|axis| self.size(image, axis, 0));
            let at = reader.vector::<3>(operands.coordinate);
            let major = (0..3).rfind(|&axis| at[axis].abs() == 1.0).filter(|_| access.is_cube);
            let mut squared = |along| {
                let step = reader.vector::<3>(along);
                let texels = |axis: usize| match major {
                    // A face spans two units, and a step toward it moves nothing across it.
                    Some(major) => (step[axis] - at[axis] * at[major] * step[major]) * sizes[0] / 2.0,
                    None => step[axis] * sizes[axis],
                };
                (0..3).map(|axis| texels(axis).powi(2)).sum()
            };
            lod = f64::max(squared(operands.dx), squared(operands.dy)).log2() / 2.0;
        }
        lod += reader.lane(operands.bias, 0);
        if operands.min_lod.is_some() { lod.max(reader.lane(operands.min_lod, 0)) } else { lod }
    }

    fn clamped_lod(&mut self, lod: f64, image: u64) -> f64 {
        lod.min(self.extent(image, Extent::Levels) as f64 - 1.0).max(0.0)
    }

    /// An offset moves the coordinate by texels of the nearest level, so that a back end may add it there.
    fn sample(&mut self, reader: &mut Reader<'_>, access: &ImageAccess, image: u64, sampler: u64) -> [Cell; 4] {
        let (operands, format) = (&access.operands, access.to.format);
        let is_gather = access.operation == ImageOperation::Gather;
        let mut terms = [0.0; 14];
        terms[..4].copy_from_slice(&reader.vector::<4>(operands.coordinate));
        terms[4..7].copy_from_slice(&reader.vector::<3>(operands.dx));
        terms[7..10].copy_from_slice(&reader.vector::<3>(operands.dy));
        let reference = reader.lane(operands.reference, 0);
        terms[10..].copy_from_slice(
            &[operands.reference, operands.bias, operands.lod, operands.min_lod].map(|it| reader.lane(it, 0)),
        );
        let is_plain = operands.reference.is_none() && operands.coordinate.is_none_or(|lanes| lanes.count <= 2);
        if self.world.conditions.rounding.is_lowered && operands.dx.is_some() && !is_plain {
            terms[4..10].fill(0.0);
            (terms[12], terms[13]) = (self.lod(reader, access, image), 0.0);
        }
        if operands.offset.is_some() {
            let lod = if is_gather { 0.0 } else { self.lod(reader, access, image) };
            let level = self.clamped_lod(lod, image).round_ties_even() as u32;
            for axis in 0..access.axes {
                terms[axis as usize] += reader.lane(operands.offset, axis) / self.size(image, axis, level);
            }
        }
        let component = reader.lane(operands.component, 0) as u32;
        let mut results = [Cell::new(0); 4];
        for (lane, result) in (0..access.to.count).zip(&mut results) {
            let (mut terms, channel) = (terms, if is_gather { component } else { lane });
            for axis in 0..if is_gather { 2 } else { 0 } {
                let corner = GATHERED[lane as usize][axis as usize];
                let offset =
                    if operands.offsets.is_some() { reader.lane(operands.offsets, 2 * lane + axis) } else { corner };
                terms[axis as usize] += offset / self.size(image, axis, 0);
            }
            let centre = self.world.inputs.get(Source::Texture { image, channel }, format);
            let value = format.decode(centre.bits);
            let swing = wave(mix(image ^ u64::from(channel)) ^ sampler ^ u64::from(is_gather), &terms);
            let rounding = &mut self.world.conditions.rounding;
            *result = if self.world.inputs.maker.has_flat_images() {
                let passes = f64::from(u8::from(reference <= value));
                Cell { bits: if operands.reference.is_some() { format.encode(passes) } else { centre.bits }, ..centre }
            } else if format.is_float() {
                let value = rounding.disturb(value * (0.7 + 0.3 * swing), format);
                rounding.result(value, format, centre)
            } else {
                Cell { bits: centre.bits ^ (2.0 + 1.999 * swing) as u64, ..centre }
            };
        }
        results
    }
}

/// Where in its image's memory a texel lies. Texels are scattered, since an image has no bounds here.
fn texel_offset(reader: &mut Reader<'_>, access: &ImageAccess) -> u64 {
    let operands = &access.operands;
    let (coordinate, offset) = (reader.vector::<4>(operands.coordinate), reader.vector::<4>(operands.offset));
    let moved = coordinate.iter().zip(offset).map(|(at, by)| at + by);
    let numbers = moved.chain([reader.lane(operands.lod, 0), reader.lane(operands.sample, 0)]);
    let hash = numbers.fold(0, |hash, number| mix(hash ^ number as i32 as u64));
    (hash as u32 & !(4 * CHANNEL_STRIDE - 1)).into()
}
