//! From SPIR-V to the form that a driver's code generator reads.
//!
//! [`preprocess`] each stage, [`link`] the stages that are compiled together, and [`postprocess`] each stage.
//! Then [`Shader::module`] has IO in slots, memory at byte offsets, and registers in place of phis.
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

pub(crate) mod arithmetic;
mod built_ins;
pub(crate) mod constants;
mod dispatch;
mod footprint;
mod interpolation;
mod math;
pub(crate) mod memory;
pub(crate) mod named;
mod neighbours;
mod pass_through;
mod patch_indices;
mod phis;
pub(crate) mod registers;
mod select;
mod shader;
mod slots;
pub(crate) mod subgroups;
mod target;
#[cfg(test)]
mod tests;
pub(crate) mod textures;
mod unwritten;

pub use memory::{lower_memory, split_memory, vectorize_memory};
pub use pass_through::Levels;
pub use shader::{Shader, Statistics};
pub use slots::{Content, Domain, Layout, Place, SlotMap};
pub use target::{Shape, Target};

use self::shader::Phase;
use crate::io::{MAX_INDEXED_LENGTH, Modes};
use crate::ir::{Module, Progress};
use crate::{Error, Options, io, opt, spirv};

/// Does what needs no knowledge of the other stages.
pub fn preprocess(shader: &mut Shader, target: &Target) -> Result<(), Error> {
    target.check()?;
    shader.require(Phase::Read, "preprocess")?;
    shader.try_run(target, "freeze-specializations", constants::freeze_specializations)?;
    slots::refuse_overlaps(&shader.module)?;
    shader.run(target, "flatten", opt::flatten)?;
    if let Some(size) = target.subgroup_size {
        shader.run(target, "lower-subgroups", |module| subgroups::lower_subgroups(module, size))?;
    }
    shader.run_if(target.lower_projection, target, "lower-projection", textures::lower_projection)?;
    shader.run_if(target.lower_fetch_offsets, target, "lower-fetch-offsets", textures::lower_fetch_offsets)?;
    shader.run_if(target.lower_sample_offsets, target, "lower-sample-offsets", textures::lower_sample_offsets)?;
    lower_io(shader, target)?;
    shader.phase = Phase::Preprocessed;
    Ok(())
}

/// Links preprocessed stages, given in any order. Leave it out for stages that are compiled separately.
pub fn link(shaders: &mut [Shader], target: &Target) -> Result<(), Error> {
    target.check()?;
    shaders.iter().try_for_each(|shader| shader.require(Phase::Preprocessed, "link"))?;
    neighbours::carry_facts(shaders, target)?;
    link_varyings(shaders)?;
    shaders.iter_mut().try_for_each(|shader| lower_io(shader, target))?;
    neighbours::carry_invariance(shaders);
    neighbours::share_layouts(shaders, target)
}

/// Brings a preprocessed stage into its final form.
pub fn postprocess(shader: &mut Shader, target: &Target) -> Result<(), Error> {
    target.check()?;
    shader.require(Phase::Preprocessed, "postprocess")?;
    shader.phase = Phase::Postprocessed;
    let (io, fixed) = (Modes::INPUTS | Modes::OUTPUTS, target.not_indexable());
    let is_scalar = target.is_scalar(shader.stage());

    // IO, by locations and then by slots.
    patch_indices::fit_to_patch(shader, target)?;
    shader.run_if(target.force_per_sample, target, "force-per-sample", interpolation::force_per_sample)?;
    shader.run_if(
        target.offsets_in_sixteenths,
        target,
        "offsets-to-sixteenths",
        interpolation::offsets_to_sixteenths,
    )?;
    shader
        .run(target, "lower-indirect-indexing", |m| io::lower_indirect_indexing(m, fixed & io, MAX_INDEXED_LENGTH))?;
    shader.run_if(target.vectorize_io, target, "vectorize-io", |m| io::vectorize_io(m, io))?;
    shader.run_if(!target.vectorize_io, target, "combine-stores", io::combine_stores)?;
    shader.run_if(!target.vectorize_io, target, "scalarize-io", |m| io::scalarize_io(m, io, |_, _| true))?;
    shader.run(target, "optimize", optimize)?;
    if target.slot_maps {
        slots::assign_slots(shader, target)?;
    }

    // Memory.
    let locals = fixed & Modes::LOCALS;
    shader.run(target, "lower-scratch", |m| memory::lower_scratch(m, target.scratch_threshold))?;
    shader.run(target, "lower-indirect-indexing", |m| io::lower_indirect_indexing(m, locals, MAX_INDEXED_LENGTH))?;
    shader.run(target, "lower-memory", memory::lower_memory)?;
    shader.run(target, "lower-vector-functions", arithmetic::lower_vector_functions)?;
    shader.run(target, "split-composites", arithmetic::split_composites)?;
    shader.run(target, "optimize", optimize)?;
    shader.run(target, "combine-barriers", memory::combine_barriers)?;
    shader.run(target, "shrink-loads", memory::shrink_loads)?;
    shader.accesses[0] = memory::count_accesses(&shader.module);
    shader
        .run(target, "vectorize-memory", |m| vectorize_memory(m, target.robust_buffer_access, target.legal_access))?;
    shader.accesses[1] = memory::count_accesses(&shader.module);
    shader.run(target, "split-memory", |m| split_memory(m, target.legal_access))?;

    // Arithmetic.
    shader.run_if(is_scalar, target, "scalarize-arithmetic", arithmetic::scalarize_arithmetic)?;
    shader.run_if(
        target.lower_constant_division,
        target,
        "lower-constant-division",
        arithmetic::lower_constant_division,
    )?;
    shader.run_if(target.lower_int64, target, "lower-int64", arithmetic::lower_int64)?;
    shader.run(target, "optimize", optimize)?;
    shader.run_if(target.fuse_multiply_add, target, "fuse-multiply-add", arithmetic::fuse_multiply_add)?;
    shader.run_if(target.fuse_multiply_add, target, "optimize", optimize)?;
    shader.run(target, "leave-ssa", registers::leave_ssa)
}

fn lower_io(shader: &mut Shader, target: &Target) -> Result<(), Error> {
    shader.run(target, "optimize", optimize)?;
    shader.run(target, "lower-io", io::lower_io)?;
    shader.run(target, "lower-placed-built-ins", slots::lower_placed_built_ins)?;
    shader.run(target, "optimize", optimize)
}

fn link_varyings(shaders: &mut [Shader]) -> Result<(), Error> {
    let stages: Vec<Vec<u32>> = shaders.iter().map(Shader::to_spirv).collect::<Result<_, Error>>()?;
    for (shader, words) in shaders.iter_mut().zip(crate::link(&stages, &Options::default())?.modules) {
        shader.module = spirv::read(&words)?;
    }
    Ok(())
}

fn optimize(module: &mut Module) -> Progress {
    let func = module.entries[0].func;
    opt::clean_up(module, func, opt::Settings { exact: true })
}

/// Turns the back end's intrinsics into SPIR-V's own instructions.
pub(crate) fn raise(module: &mut Module) -> Result<(), Error> {
    slots::refuse_slots(module)?;
    registers::raise_registers(module);
    interpolation::offsets_to_pixels(module);
    memory::raise_memory(module)
}
