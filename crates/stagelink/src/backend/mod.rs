//! From SPIR-V to the form that a driver's code generator reads.
//!
//! [`preprocess`] each stage, [`link`] the stages that are compiled together, and [`postprocess`] each stage.

mod built_ins;
mod dispatch;
mod footprint;
mod interpolation;
mod neighbours;
mod pass_through;
mod patch_indices;
mod shader;
mod slots;
mod target;
mod unwritten;

pub use pass_through::Levels;
pub use shader::Shader;
pub use slots::{Content, Domain, Layout, Place, SlotMap};
pub use target::{Indexable, Shape, Target};

use crate::ir::{Func, Module, Progress};
use crate::{Error, io, opt};

/// Does what needs no knowledge of the other stages.
pub fn preprocess(shader: &mut Shader, target: &Target) -> Result<(), Error> {
    shader.run(target, "flatten", opt::flatten)?;
    shader.run(target, "lower-io", io::lower)?;
    shader.run(target, "lower-placed-built-ins", slots::lower_placed_built_ins)?;
    shader.run(target, "clean-up", clean_up)
}

/// Links preprocessed stages, given in any order. Leave it out for stages that are compiled separately.
pub fn link(shaders: &mut [Shader], target: &Target) -> Result<(), Error> {
    neighbours::carry_facts(shaders, target)?;
    shaders.iter_mut().try_for_each(|shader: &mut Shader| shader.run(target, "clean-up", clean_up))?;
    neighbours::share_layouts(shaders, target)
}

/// Brings a preprocessed stage into its final form.
pub fn postprocess(shader: &mut Shader, target: &Target) -> Result<(), Error> {
    patch_indices::fit_to_patch(shader, target)?;
    if target.force_per_sample {
        shader.run(target, "force-per-sample", interpolation::force_per_sample)?;
    }
    if target.offsets_in_sixteenths {
        shader.run(target, "offsets-to-sixteenths", interpolation::offsets_to_sixteenths)?;
    }
    // After the passes that reshape IO, which go by locations.
    if target.slot_maps {
        slots::assign_slots(shader, target)?;
    }
    shader.run(target, "clean-up", clean_up)
}

fn clean_up(module: &mut Module) -> Progress {
    let func: Func = module.entries[0].func;
    opt::clean_up(module, func, opt::Settings::default())
}
