//! The built-in inputs that tell an invocation which one it is. All others are made up.

use super::code::SUBGROUP_SIZE;
use super::inputs::{Inputs, Source};
use super::number::{Cell, Format};
use super::raster::Quad;
use crate::spirv::BuiltIn;

/// Which invocation of its stage something is.
pub enum System<'a> {
    Vertex {
        index: usize,
    },
    /// Of a control or geometry stage.
    Primitive {
        index: usize,
        vertices: usize,
    },
    Evaluation {
        index: usize,
        coordinate: [f64; 3],
        vertices: usize,
    },
    /// A task stage gives its meshes their `count` of workgroups.
    Workgroup {
        index: usize,
        size: [u32; 3],
        count: Option<[u64; 3]>,
    },
    Fragment {
        index: usize,
        quad: &'a Quad,
    },
}

impl System<'_> {
    /// Lane `lane` of a built-in.
    pub fn value(&self, inputs: &mut Inputs, which: BuiltIn, lane: u32, format: Format) -> Cell {
        let made_up = |inputs: &mut Inputs, which| inputs.get(Source::BuiltIn(which, lane), format);
        let changed = |cell: Cell, bits: u64| Cell { bits: bits & format.mask(), ..cell };
        if let Some(value) = self.known(which, lane as usize) {
            return Cell::new(format.encode(value));
        }
        match (self, which) {
            (&System::Vertex { index }, BuiltIn::VertexIndex | BuiltIn::VertexId) => {
                let first = made_up(inputs, BuiltIn::VertexIndex);
                changed(first, first.bits + index as u64)
            }
            (
                &System::Workgroup { size, count, .. },
                BuiltIn::WorkgroupId | BuiltIn::NumWorkgroups | BuiltIn::GlobalInvocationId,
            ) => {
                let (axis, id) = (lane as usize % 3, made_up(inputs, BuiltIn::WorkgroupId));
                let count = match count {
                    Some(count) => count[axis],
                    None => id.bits + 1 + made_up(inputs, BuiltIn::NumWorkgroups).bits,
                };
                let local = self.known(BuiltIn::LocalInvocationId, axis).unwrap_or(0.0) as u64;
                match which {
                    BuiltIn::WorkgroupId => changed(id, id.bits % count),
                    BuiltIn::NumWorkgroups => changed(id, count),
                    _ => changed(id, id.bits % count * u64::from(size[axis]) + local),
                }
            }
            _ => made_up(inputs, which),
        }
    }

    fn known(&self, which: BuiltIn, lane: usize) -> Option<f64> {
        let (System::Vertex { index }
        | System::Primitive { index, .. }
        | System::Evaluation { index, .. }
        | System::Workgroup { index, .. }
        | System::Fragment { index, .. }) = *self;
        let own = 1 << (index % SUBGROUP_SIZE);
        let mask = |bits: usize| if lane == 0 { bits & ((1 << SUBGROUP_SIZE) - 1) } else { 0 };
        let whole = match (self, which) {
            (_, BuiltIn::SubgroupSize) => SUBGROUP_SIZE,
            (_, BuiltIn::SubgroupLocalInvocationId) => index % SUBGROUP_SIZE,
            (_, BuiltIn::SubgroupId) => index / SUBGROUP_SIZE,
            (_, BuiltIn::SubgroupEqMask) => mask(own),
            (_, BuiltIn::SubgroupLtMask) => mask(own - 1),
            (_, BuiltIn::SubgroupLeMask) => mask(2 * own - 1),
            (_, BuiltIn::SubgroupGeMask) => mask(!(own - 1)),
            (_, BuiltIn::SubgroupGtMask) => mask(!(2 * own - 1)),
            (_, BuiltIn::InvocationId | BuiltIn::LocalInvocationIndex) => index,
            (&System::Primitive { vertices, .. } | &System::Evaluation { vertices, .. }, BuiltIn::PatchVertices) => {
                vertices
            }
            (System::Evaluation { coordinate, .. }, BuiltIn::TessCoord) => return coordinate.get(lane).copied(),
            (System::Workgroup { size, .. }, BuiltIn::LocalInvocationId) => {
                index / size.iter().take(lane).product::<u32>() as usize % *size.get(lane)? as usize
            }
            (System::Workgroup { size, .. }, BuiltIn::WorkgroupSize) => *size.get(lane)? as usize,
            (System::Workgroup { size, .. }, BuiltIn::NumSubgroups) => {
                (size.iter().product::<u32>() as usize).div_ceil(SUBGROUP_SIZE)
            }
            (System::Fragment { quad, .. }, _) => return quad.built_in(which, lane, index),
            _ => return None,
        };
        Some(whole as f64)
    }
}
