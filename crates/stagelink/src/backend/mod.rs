//! From SPIR-V to the form that a driver's code generator reads.
//!
//! [`preprocess`] each stage, [`link`] the stages that are compiled together, and [`postprocess`] each stage.

mod shader;
mod target;

pub use shader::Shader;
pub use target::{Indexable, Shape, Target};

use crate::ir::{Func, Module, Progress};
use crate::{Error, opt};

/// Does what needs no knowledge of the other stages.
pub fn preprocess(shader: &mut Shader, target: &Target) -> Result<(), Error> {
    shader.run(target, "flatten", opt::flatten)?;
    shader.run(target, "clean-up", clean_up)
}

/// Links preprocessed stages, given in any order. Leave it out for stages that are compiled separately.
pub fn link(shaders: &mut [Shader], target: &Target) -> Result<(), Error> {
    shaders.iter_mut().try_for_each(|shader: &mut Shader| shader.run(target, "clean-up", clean_up))
}

/// Brings a preprocessed stage into its final form.
pub fn postprocess(shader: &mut Shader, target: &Target) -> Result<(), Error> {
    shader.run(target, "clean-up", clean_up)
}

fn clean_up(module: &mut Module) -> Progress {
    let func: Func = module.entries[0].func;
    opt::clean_up(module, func, opt::Settings::default())
}
