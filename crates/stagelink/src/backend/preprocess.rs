//! The steps before a stage is finished: preparing it, and linking it to its neighbours.

use super::{
    Phase, Shader, Target, arithmetic, constants, inlining, lacking, memory, neighbours, slots, textures, workgroup,
};
use crate::ir::{Func, Id, Module, Op, StorageClass};
use crate::link::link_modules;
use crate::report::Report;
use crate::{Error, Options, io, opt};

/// Does what needs no knowledge of the other stages.
pub fn preprocess(shader: &mut Shader, target: &Target) -> Result<(), Error> {
    target.check()?;
    shader.require(Phase::Read..Phase::Preprocessed, "preprocess")?;
    shader.try_run(target, "freeze-specializations", constants::freeze_specializations)?;
    shader.run(target, "state-workgroup-size", workgroup::state_workgroup_size)?;
    slots::refuse_overlaps(&shader.module)?;
    lacking::refuse_float_modes(&shader.module, &target.operations)?;
    inlining::allow_inlining(&mut shader.module);
    shader.run(target, "flatten", opt::flatten)?;
    let has_pointer_forms = target.operations.has(Op::Modf, 32) && target.operations.has(Op::Frexp, 32);
    shader.run_if(!has_pointer_forms, target, "return-second-results", arithmetic::return_second_results)?;
    // Either would keep an interface variable from being lowered.
    shader.run(target, "expand-copies", |module| memory::expand_copies(module, |it, copy| !it.is_plain_copy(copy)))?;
    let has_halves = target.operations.has(Op::FConvert, 16);
    shader.run_if(!has_halves, target, "lower-rounded-conversions", arithmetic::lower_rounded_conversions)?;
    shader.run_if(target.lower_projection, target, "lower-projection", textures::lower_projection)?;
    lower_io(shader, target)?;
    (shader.phase, shader.is_edited) = (Phase::Preprocessed, false);
    Ok(())
}

/// Links preprocessed stages, given in any order. Leave it out for stages that are compiled separately.
pub fn link(shaders: &mut [Shader], target: &Target) -> Result<(), Error> {
    link_with(shaders, target, &Options { fast_math: target.fast_math, ..Options::default() }).map(drop)
}

/// Like [`link`], with the linker's options, and returns its report.
pub fn link_with(shaders: &mut [Shader], target: &Target, options: &Options) -> Result<Report, Error> {
    target.check()?;
    shaders.iter().try_for_each(|shader| shader.require(Phase::Preprocessed..Phase::IoInSlots, "link"))?;
    shaders.iter_mut().try_for_each(|shader| catch_up(shader, target))?;
    neighbours::carry_facts(shaders, target)?;
    let report = link_varyings(shaders, options)?;
    shaders.iter_mut().try_for_each(|shader| lower_io(shader, target))?;
    neighbours::carry_invariance(shaders);
    neighbours::share_layouts(shaders, target)?;
    Ok(report)
}

/// Lowers the IO that a driver's passes have added.
pub(super) fn catch_up(shader: &mut Shader, target: &Target) -> Result<(), Error> {
    if std::mem::take(&mut shader.is_edited) { lower_io(shader, target) } else { Ok(()) }
}

fn lower_io(shader: &mut Shader, target: &Target) -> Result<(), Error> {
    let func = shader.function();
    shader.run(target, "promote-locals", |module| opt::promote_locals(module, func))?;
    // Clean-up may make an index constant, or remove the last use that kept a variable from being lowered.
    for _ in 0..2 {
        shader.run(target, "lower-io", io::fold_io_offsets)?;
        shader.run(target, "lower-placed-built-ins", slots::lower_placed_built_ins)?;
        shader.optimize(target)?;
        if !has_indirect_or_unlowered_io(&shader.module, func) {
            break;
        }
    }
    Ok(())
}

fn has_indirect_or_unlowered_io(module: &Module, func: Func) -> bool {
    let is_interface = |arg: Id| matches!(module.storage_class(arg), Some(StorageClass::Input | StorageClass::Output));
    module.func_insts(func).filter(|&inst| !module.op(inst).is_plain_arithmetic()).any(|inst| match module.io(inst) {
        Some(io) => io.offset.is_some(),
        None => module.args(inst).any(is_interface) || module.op(inst) == Op::FunctionCall,
    })
}

fn link_varyings(shaders: &mut [Shader], options: &Options) -> Result<Report, Error> {
    let take = |shader: &mut Shader| {
        io::raise(&mut shader.module);
        std::mem::replace(&mut shader.module, Module::empty(0, 0))
    };
    let given: Vec<Module> = shaders.iter_mut().map(take).collect();
    let (modules, report) = match link_modules(&given, options) {
        Ok((linked, report)) => (linked, Ok(report)),
        Err(error) => (given, Err(error)),
    };
    for (shader, module) in shaders.iter_mut().zip(modules) {
        (shader.module, shader.is_clean) = (module, false);
    }
    report
}
