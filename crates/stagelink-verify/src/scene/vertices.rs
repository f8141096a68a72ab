//! The contents of vertex buffers.

use std::f64::consts::TAU;

use super::Maker;
use crate::plan::{Attribute, Texel};

impl Maker<'_> {
    pub(super) fn attributes(&mut self, count: usize) -> Vec<Vec<u8>> {
        let attributes = &self.plan.attributes;
        let position = self.position_location();
        let loose_matrix = loose_matrix(attributes, position);
        let buffer = |attribute: &Attribute| {
            let Texel { scalar, channels } = attribute.texel;
            let loose_column = loose_matrix.and_then(|first| attribute.location.checked_sub(first));
            let column = attribute.column.or(loose_column.filter(|&column| column < 4));
            let values: Vec<u64> = if scalar.is_float() {
                let vectors = match column {
                    _ if position == Some(attribute.location) => self.positions(count),
                    Some(column) => (0..count).map(|_| self.matrix("instance", 4)[column as usize]).collect(),
                    None => self.vectors(attribute, count),
                };
                let floats = vectors.iter().flat_map(|vector| &vector[..channels]);
                floats.map(|&value| self.float(scalar, value)).collect()
            } else {
                (0..count * channels).map(|_| self.integer(attribute.steers, 1)).collect()
            };
            values.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(scalar.bytes)).collect()
        };
        attributes.iter().map(buffer).collect()
    }

    /// The attribute that most likely holds the position. Later rounds try the other candidates.
    fn position_location(&self) -> Option<u32> {
        let plausible =
            |each: &&Attribute| each.texel.scalar.is_float() && each.texel.channels > 1 && each.column.is_none();
        let mut candidates: Vec<&Attribute> = self.plan.attributes.iter().filter(plausible).collect();
        if candidates.iter().any(|each| each.positions) {
            candidates.retain(|each| each.positions);
        }
        let named = candidates.iter().filter(|each| each.name.contains("pos")).min_by_key(|each| each.name.len());
        named.or_else(|| candidates.get(self.round / 2 % candidates.len().max(1))).map(|each| each.location)
    }

    /// One plump primitive to each cell of a grid, in either winding. Slivers would magnify rounding errors.
    fn positions(&mut self, count: usize) -> Vec<[f64; 4]> {
        let corners = self.plan.assembly.corners as usize;
        let side = (count as f64 / corners as f64).sqrt().ceil() as usize;
        let radius = if corners == 1 { 0.3 } else { 1.35 } / side as f64;
        // Some shaders expect coordinates from 0 to 1.
        let (scale, shift): (f64, f64) =
            if self.round % 2 == 1 && self.random.chance(0.5) { (0.6, 0.5) } else { (1.0, 0.0) };
        let (mut start, mut winding): (f64, f64) = (0.0, 1.0);
        let position = |vertex: usize| {
            let (primitive, corner) = (vertex / corners, vertex % corners);
            if corner == 0 {
                (start, winding) = (self.random.within((0.0, 1.0)), self.random.pick(&[-1.0, 1.0]));
            }
            let angle = TAU * (start + winding * (corner as f64 + self.random.within((-0.1, 0.1))) / corners as f64);
            let place = |cell: usize, towards: f64| {
                ((cell as f64 + 0.5) / side as f64 * 1.7 - 0.85 + towards * radius) * scale + shift
            };
            let (z, w) = (self.random.within(self.style.depth), self.random.within((0.7, 1.4)));
            [place(primitive / side, angle.cos()), place(primitive % side, angle.sin()), z, w]
        };
        (0..count).map(position).collect()
    }

    fn vectors(&mut self, attribute: &Attribute, count: usize) -> Vec<[f64; 4]> {
        let channels = attribute.texel.channels;
        let (low, high) = self.style.hint(&attribute.name, channels).unwrap_or(self.style.attributes);
        let may_be_point_size = channels == 1 && self.plan.assembly.corners == 1;
        let scale = if may_be_point_size { self.random.pick(&[1.0, 4.0]) } else { 1.0 };
        (0..count).map(|_| [(); 4].map(|()| scale * self.random.within((low, high)))).collect()
    }
}

/// Four `vec4` attributes in a row, all of which reach `Position`, are probably the matrix of an instance.
fn loose_matrix(attributes: &[Attribute], position: Option<u32>) -> Option<u32> {
    let fits = |each: &Attribute| {
        let whole = each.texel.scalar.is_float() && each.texel.channels == 4;
        whole && each.positions && each.column.is_none() && position != Some(each.location)
    };
    let in_a_row = |four: &&[Attribute]| four.iter().all(fits) && four[3].location - four[0].location == 3;
    attributes.windows(4).rfind(in_a_row).map(|four| four[0].location)
}
