//! The description of the hardware.

use std::fmt;
use std::ops::RangeInclusive;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use super::{ComputeIds, Domain, Gradients, Operations};
use crate::io::Modes;
use crate::ir::{Binding, Space};
use crate::{Error, ErrorKind, Stage};

const MAX_FIXED_LOCATIONS: u32 = 128;

/// What the hardware can do. Start from [`Target::minimal`], [`Target::scalar`] or [`Target::vec4`] and set fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Target {
    /// The operations that it has. Any other is lowered, or else refused by name.
    pub operations: Operations,
    /// Let floats change by more than fusing does, as `--fast-math` lets the linker.
    pub fast_math: bool,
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
    /// Takes the place of `legal_access`, for a rule that depends on the device.
    pub legal_access_with: Option<Callback<Shape, bool>>,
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
    /// The constant offsets that a gather can take. Its others are lowered, whatever `lower_fetch_offsets` says.
    pub gather_offsets: Option<RangeInclusive<i32>>,
    /// Divide the direction of a cube lookup by its largest magnitude.
    pub lower_cube_coordinates: bool,
    /// The samples whose gradients become a level.
    pub lower_gradients: Gradients,
    /// Compute the size of an image's level from that of level 0.
    pub lower_size_levels: bool,
    /// Read built-in inputs with `load_system_value`, and write depth, stencil and sample mask with `store_output`.
    pub lower_system_values: bool,
    /// Which ids of invocations and workgroups it then has.
    pub compute_ids: ComputeIds,
    /// Name images and samplers with `descriptor`, in place of loading them.
    pub lower_descriptors: bool,
    /// Where each of their bindings then starts in the driver's table.
    pub descriptor_table: Option<Callback<Binding, u32>>,
    /// Keep constant tables in one blob, [`Shader::constant_data`](super::Shader::constant_data).
    pub constant_data: bool,
    /// Keep the local variables that stay, such as `indexable` ones, in a `register_array`.
    pub register_arrays: bool,
    /// Count the vertices that a geometry stage emits.
    pub count_vertices: bool,
    /// Move 64-bit inputs and outputs as pairs of words.
    pub lower_wide_io: bool,
    /// The most words, up to 16, that a load from a uniform address can give. With 0, such loads are not marked.
    pub uniform_load_words: u32,
    /// Let one invocation of a subgroup make an atomic at a uniform address for all.
    pub reduce_uniform_atomics: bool,
    /// Move what is the same in every round of a loop in front of it.
    pub hoist_loop_invariants: bool,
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

/// A rule of the driver's that may capture state, such as the layout of a pipeline.
pub struct Callback<A, R>(Arc<dyn Fn(&A) -> R + Send + Sync + RefUnwindSafe>);

impl<A, R> Callback<A, R> {
    /// Wraps a closure.
    pub fn new(rule: impl Fn(&A) -> R + Send + Sync + RefUnwindSafe + 'static) -> Callback<A, R> {
        Callback(Arc::new(rule))
    }

    /// Asks it.
    pub fn call(&self, question: &A) -> R {
        (self.0)(question)
    }
}

impl<A, R> Clone for Callback<A, R> {
    fn clone(&self) -> Callback<A, R> {
        Callback(Arc::clone(&self.0))
    }
}

impl<A, R> fmt::Debug for Callback<A, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Callback")
    }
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
    /// Like [`scalar`](Self::scalar), without anything optional: only [`Operations::minimal`], no pointers, and accesses
    /// of whole words. A new code generator starts here, and adds what its hardware has.
    pub fn minimal() -> Target {
        Target {
            operations: Operations::minimal(),
            legal_access: |shape| shape.bits == 32 && shape.alignment >= 4 && shape.hole == 0,
            fuse_multiply_add: false,
            lower_cube_coordinates: true,
            lower_gradients: Gradients::all().without(Gradients::PLAIN),
            lower_size_levels: true,
            lower_system_values: true,
            compute_ids: ComputeIds::LOCAL_INDEX | ComputeIds::RELATIVE_WORKGROUP_ID,
            lower_descriptors: true,
            constant_data: true,
            count_vertices: true,
            lower_wide_io: true,
            hoist_loop_invariants: true,
            ..Target::scalar()
        }
    }

    /// Scalar arithmetic and IO, no indexing of registers, and accesses of up to four words or one narrower value.
    pub fn scalar() -> Target {
        Target {
            operations: Operations::all(),
            fast_math: false,
            vec4_stages: Vec::new(),
            vectorize_io: false,
            indexable: Modes::NONE,
            scratch_threshold: 128,
            legal_access: |shape| {
                let fits = shape.bits == 32 || shape.bits < 32 && shape.lanes == 1;
                fits && shape.alignment >= shape.bits / 8 && shape.hole <= 4
            },
            legal_access_with: None,
            robust_buffer_access: false,
            lower_int64: true,
            lower_constant_division: true,
            lower_projection: true,
            lower_fetch_offsets: true,
            lower_sample_offsets: false,
            gather_offsets: None,
            lower_cube_coordinates: false,
            lower_gradients: Gradients::NONE,
            lower_size_levels: false,
            lower_system_values: false,
            compute_ids: ComputeIds::all(),
            lower_descriptors: false,
            descriptor_table: None,
            constant_data: false,
            register_arrays: false,
            count_vertices: false,
            lower_wide_io: false,
            uniform_load_words: 0,
            reduce_uniform_atomics: false,
            hoist_loop_invariants: false,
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
        let message = if self.fixed_locations > MAX_FIXED_LOCATIONS {
            format!("a fixed layout has at most {MAX_FIXED_LOCATIONS} locations")
        } else if let Some(size @ (0 | 129..)) = self.subgroup_size {
            format!("a subgroup has 1 to 128 invocations, not {size}")
        } else if self.uniform_load_words > 16 {
            format!("a uniform load gives at most 16 words, not {}", self.uniform_load_words)
        } else if !self.compute_ids.has(ComputeIds::LOCAL_ID | ComputeIds::LOCAL_INDEX) {
            "the hardware must have the local id or the local index of an invocation".to_owned()
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::Options, message))
    }

    /// Whether one instruction can make an access, by `legal_access_with` or else by `legal_access`.
    pub fn allows(&self, shape: &Shape) -> bool {
        self.legal_access_with.as_ref().map_or_else(|| (self.legal_access)(shape), |rule| rule.call(shape))
    }

    pub(super) fn not_indexable(&self) -> Modes {
        (Modes::INPUTS | Modes::OUTPUTS | Modes::LOCALS).without(self.indexable)
    }

    pub(super) fn is_scalar(&self, stage: Stage) -> bool {
        !self.vec4_stages.contains(&stage)
    }
}
