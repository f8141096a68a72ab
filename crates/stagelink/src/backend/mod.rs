//! From SPIR-V to the form that a driver's code generator reads.
//!
//! [`preprocess`] each stage, [`link`] the stages that are compiled together, and [`postprocess`] each stage.
//! Then [`Shader::module`] has IO in slots, memory at byte offsets, and registers in place of phis.
//! [`postprocess_until`] stops on the way, for a driver's [own passes](Shader::run_pass) or for SSA form.
//!
//! ```
//! use stagelink::backend::{self, Shader, Target};
//!
//! fn compile(modules: &[Vec<u32>], target: &Target) -> Result<Vec<Shader>, stagelink::Error> {
//!     let mut shaders = Vec::new();
//!     for words in modules {
//!         shaders.extend(Shader::read(words)?);
//!     }
//!     shaders.iter_mut().try_for_each(|shader| backend::preprocess(shader, target))?;
//!     backend::link(&mut shaders, target)?;
//!     shaders.iter_mut().try_for_each(|shader| backend::postprocess(shader, target))?;
//!     Ok(shaders)
//! }
//! ```
//!
//! A call out of this order fails with [`ErrorKind::Options`](crate::ErrorKind::Options). After any other error the
//! shaders may be half done. Handles into a shader's module do not outlast the next call.

mod arithmetic;
mod built_ins;
mod bytes;
mod compute_ids;
mod constants;
mod descriptors;
mod dispatch;
mod domain;
mod footprint;
mod geometry;
mod heaps;
mod info;
mod inlining;
mod interpolation;
mod invariants;
mod lacking;
mod math;
mod memory;
pub(crate) mod named;
mod neighbours;
mod operations;
mod outputs;
mod pass_through;
mod patch_indices;
mod patch_sizes;
mod phis;
mod postprocess;
mod preprocess;
mod raise;
mod registers;
mod select;
mod shader;
mod slots;
mod subgroups;
mod system_values;
mod target;
#[cfg(test)]
mod tests;
mod textures;
mod unwritten;
mod wide_io;
mod workgroup;

pub use domain::Domain;
pub use info::{CapturedOutput, DepthMode, DescriptorKind, DescriptorUse, Info, Spacing, Topology, Winding};
pub use operations::Operations;
pub use pass_through::Levels;
pub use postprocess::{postprocess, postprocess_until};
pub use preprocess::{link, link_with, preprocess};
pub use shader::{Phase, Shader, Statistics};
pub use slots::{Content, Layout, Place, SlotMap};
pub use target::{Callback, Shape, Target};

// The passes, for drivers that arrange their own.
pub use arithmetic::{
    fuse_multiply_add, lower_booleans, lower_constant_division, lower_int64, lower_operations, lower_vector_functions,
    scalarize_arithmetic, split_composites,
};
pub use compute_ids::{ComputeIds, lower_compute_ids};
pub use constants::freeze_specializations;
pub use descriptors::lower_descriptors;
pub use geometry::count_vertices;
pub use invariants::hoist_loop_invariants;
pub use memory::{
    combine_barriers, lower_constant_data, lower_memory, lower_scratch, mark_uniform_loads, reduce_uniform_atomics,
    share_constant_tables, shrink_loads, split_memory, vectorize_memory,
};
pub use registers::{leave_ssa, lower_register_arrays};
pub use subgroups::{fold_uniform_subgroup_operations, lower_subgroup_operations, lower_subgroups};
pub use system_values::lower_system_values;
pub use textures::{
    Gradients, lower_cube_coordinates, lower_fetch_offsets, lower_gather_offsets, lower_gradients, lower_projection,
    lower_sample_offsets, lower_size_levels,
};
pub use wide_io::lower_wide_io;

pub(crate) use raise::raise;
