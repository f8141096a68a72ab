//! The passes that need to know their stage, as `stagelink opt` runs them: on a module that is compiled on its own.

use super::patch_sizes::PatchSizes;
use super::{Target, interpolation, patch_indices, slots};
use crate::ir::{Module, Progress};
use crate::{Error, ErrorKind, io};

pub(crate) fn force_per_sample(module: &mut Module) -> Result<Progress, Error> {
    Ok(lower_only_stage(module)? | interpolation::force_per_sample(module))
}

pub(crate) fn offsets_to_sixteenths(module: &mut Module) -> Result<Progress, Error> {
    Ok(io::lower_io(module) | interpolation::offsets_to_sixteenths(module))
}

pub(crate) fn clamp_vertex_indices(module: &mut Module) -> Result<Progress, Error> {
    Ok(lower_only_stage(module)? | patch_indices::clamp_vertex_indices(module, PatchSizes::declared(module)))
}

pub(crate) fn assign_slots(module: &mut Module) -> Result<Progress, Error> {
    let lowered = lower_only_stage(module)? | slots::lower_placed_built_ins(module);
    let mut layouts: slots::Layouts = Default::default();
    slots::complete_layouts(module, &mut layouts, &Target::scalar())?;
    Ok(lowered | slots::assign(module, &layouts))
}

fn lower_only_stage(module: &mut Module) -> Result<Progress, Error> {
    with_only_stage(module, |_| Progress::NONE)
}

/// Lowers IO, which inlines calls, and runs a pass that knows only one entry point.
pub(crate) fn with_only_stage(
    module: &mut Module,
    pass: impl FnOnce(&mut Module) -> Progress,
) -> Result<Progress, Error> {
    match module.entries.len() {
        1 => Ok(io::lower_io(module) | pass(module)),
        count => Err(Error::new(ErrorKind::Options, format!("this pass takes one entry point, not {count}"))),
    }
}
