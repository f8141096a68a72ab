//! The description of the hardware.

use super::Domain;
use crate::io::Modes;
use crate::ir::Space;
use crate::{Error, ErrorKind, Stage};

const MAX_FIXED_LOCATIONS: u32 = 128;

/// What the hardware can do. Start from [`Target::scalar`] or [`Target::vec4`] and set fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Target {
    /// The stages whose arithmetic works on vectors of up to four lanes. The others are scalar.
    pub vec4_stages: Vec<Stage>,
    /// Merge the accesses to one IO slot. Otherwise each component has its own.
    pub vectorize_io: bool,
    /// Which of `INPUTS`, `OUTPUTS` and `LOCALS` may be indexed at run time. The rest becomes selects or branches.
    pub indexable: Modes,
    /// A local array of more bytes than this goes to scratch memory if it is indexed at run time.
    pub scratch_threshold: u32,
    /// Whether one instruction can make this access. An aligned 32-bit scalar counts as legal whatever it says.
    pub legal_access: fn(&Shape) -> bool,
    /// Uniform and storage buffers are bounds-checked, lane by lane.
    pub robust_buffer_access: bool,
    /// Compute 64-bit integers as pairs of words.
    pub lower_int64: bool,
    /// Divide by constants with a multiplication.
    pub lower_constant_division: bool,
    /// Divide projective texture coordinates in the shader.
    pub lower_projection: bool,
    /// Add the offsets of fetches and gathers to their coordinates.
    pub lower_fetch_offsets: bool,
    /// Add the offsets of filtered samples to their coordinates, in texels of the nearest level.
    pub lower_sample_offsets: bool,
    /// The width of a subgroup, from 1 to 128, if it is known.
    pub subgroup_size: Option<u32>,
    /// The hardware has a fused multiply-add.
    pub fuse_multiply_add: bool,
    /// Rewrite IO from locations to the slots of a [`Layout`](super::Layout).
    pub slot_maps: bool,
    /// How many locations a patch has room for, per patch and per vertex, if its stages are compiled separately.
    /// At most 128.
    pub fixed_locations: u32,
    /// Where a patch header holds the four outer and two inner tessellation levels: six components from 0 to 7.
    pub level_components: fn(Domain) -> [u32; 6],
    /// The domain, for tessellation stages that are compiled separately. Without it their header is that of quads.
    pub domain: Option<Domain>,
    /// The vertices of the patches that are drawn, if that is known.
    pub patch_vertices: Option<u32>,
    /// Keep the vertex indices of tessellation stages within their patch.
    pub clamp_vertex_indices: bool,
    /// Interpolate at the sample what a fragment stage interpolates at the centre or centroid.
    pub force_per_sample: bool,
    /// Give interpolation offsets as integers from -8 to 7, in sixteenths of a pixel.
    pub offsets_in_sixteenths: bool,
    /// Validate the IR after each pass, and fail with the name of the pass that broke it.
    pub validate: bool,
}

/// A load or store that a pass would like to make.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Shape {
    /// The kind of memory.
    pub space: Space,
    /// Whether it writes.
    pub is_store: bool,
    /// The bits of a lane: 8, 16, 32 or 64.
    pub bits: u32,
    /// From 1 to 4.
    pub lanes: u32,
    /// The largest power of two that is known to divide its offset or address.
    pub alignment: u32,
    /// How many bytes in the middle of a merged load nothing asked for.
    pub hole: u32,
}

impl Shape {
    /// The bytes that it covers.
    pub fn bytes(&self) -> u32 {
        self.bits / 8 * self.lanes
    }
}

impl Target {
    /// Scalar arithmetic and IO, no indexing of registers, and accesses of up to four words or one narrower value.
    pub fn scalar() -> Target {
        Target {
            vec4_stages: Vec::new(),
            vectorize_io: false,
            indexable: Modes::NONE,
            scratch_threshold: 128,
            legal_access: |shape| {
                let fits = shape.bits == 32 || shape.bits < 32 && shape.lanes == 1;
                fits && shape.alignment >= shape.bits / 8 && shape.hole <= 4
            },
            robust_buffer_access: false,
            lower_int64: true,
            lower_constant_division: true,
            lower_projection: true,
            lower_fetch_offsets: true,
            lower_sample_offsets: false,
            subgroup_size: None,
            fuse_multiply_add: true,
            slot_maps: true,
            fixed_locations: 32,
            level_components: Domain::packed_levels,
            domain: None,
            patch_vertices: None,
            clamp_vertex_indices: true,
            force_per_sample: false,
            offsets_in_sixteenths: true,
            validate: false,
        }
    }

    /// Vector arithmetic and IO in the graphics and compute stages, indexable registers, and accesses of words within
    /// 16 aligned bytes.
    pub fn vec4() -> Target {
        use Stage as S;
        Target {
            vec4_stages: vec![
                S::Vertex,
                S::TessControl,
                S::TessEvaluation,
                S::Geometry,
                S::Task,
                S::Mesh,
                S::Fragment,
                S::Compute,
            ],
            vectorize_io: true,
            indexable: Modes::INPUTS | Modes::OUTPUTS | Modes::LOCALS,
            scratch_threshold: 256,
            legal_access: |shape| shape.bits == 32 && shape.alignment >= shape.bytes().next_power_of_two(),
            ..Target::scalar()
        }
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        if self.fixed_locations > MAX_FIXED_LOCATIONS {
            let message = format!("a fixed layout has at most {MAX_FIXED_LOCATIONS} locations");
            return Err(Error::new(ErrorKind::Options, message));
        }
        match self.subgroup_size.filter(|size| !(1..=128).contains(size)) {
            Some(size) => {
                Err(Error::new(ErrorKind::Options, format!("a subgroup has 1 to 128 invocations, not {size}")))
            }
            None => Ok(()),
        }
    }

    pub(super) fn not_indexable(&self) -> Modes {
        (Modes::INPUTS | Modes::OUTPUTS | Modes::LOCALS).without(self.indexable)
    }

    pub(super) fn is_scalar(&self, stage: Stage) -> bool {
        !self.vec4_stages.contains(&stage)
    }
}
