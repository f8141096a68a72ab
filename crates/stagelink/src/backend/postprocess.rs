//! The steps that bring a stage into its final form, each a list of passes.

use super::patch_sizes::{PatchSizes, check_patch_size};
use super::select::select_insts;
use super::{
    Gradients, Layout, Phase, Shader, Target, arithmetic, built_ins, compute_ids, descriptors, geometry, heaps,
    interpolation, invariants, lacking, memory, outputs, patch_indices, preprocess, registers, slots, subgroups,
    system_values, textures, wide_io,
};
use crate::io::{MAX_INDEXED_LENGTH, Modes};
use crate::ir::{BuiltIn, Keeps, Module, Op, Progress};
use crate::{Error, ErrorKind, Stage, io, opt};

type Step = fn(&mut Shader, &Target) -> Result<(), Error>;

/// Each step with the phase that it leads to.
const STEPS: [(Phase, Step); 4] = [
    (Phase::IoInSlots, place_io),
    (Phase::ExplicitMemory, make_memory_explicit),
    (Phase::Ssa, close),
    (Phase::Final, |shader, target| shader.run(target, "leave-ssa", registers::leave_ssa)),
];

/// Brings a preprocessed stage into its final form, from whichever phase it is in.
pub fn postprocess(shader: &mut Shader, target: &Target) -> Result<(), Error> {
    postprocess_until(shader, target, Phase::Final)
}

/// Like [`postprocess`], but stops once the stage has reached `phase`. Another call goes on from there.
pub fn postprocess_until(shader: &mut Shader, target: &Target, phase: Phase) -> Result<(), Error> {
    target.check()?;
    if phase <= Phase::Preprocessed {
        return Err(Error::new(ErrorKind::Options, format!("postprocessing does not lead to the phase {phase:?}")));
    }
    shader.require(Phase::Preprocessed..phase, "postprocess")?;
    for (reached, step) in STEPS {
        if shader.phase < reached && reached <= phase {
            shader.phase = reached;
            step(shader, target)?;
            shader.is_edited = false;
        }
    }
    Ok(())
}

/// IO, by locations and then by slots.
fn place_io(shader: &mut Shader, target: &Target) -> Result<(), Error> {
    let (io, fixed) = (Modes::INPUTS | Modes::OUTPUTS, target.not_indexable());
    preprocess::catch_up(shader, target)?;
    fit_to_patch(shader, target)?;
    // The linker has already dropped the stores that are overwritten, and the attributes that fed only those.
    let has_only_live_inputs = shader.is_clean && shader.outputs().is_some();
    shader.run_if(target.force_per_sample, target, "force-per-sample", interpolation::force_per_sample)?;
    shader.run_if(
        target.offsets_in_sixteenths,
        target,
        "offsets-to-sixteenths",
        interpolation::offsets_to_sixteenths,
    )?;
    shader.run_if(
        target.lower_system_values,
        target,
        "lower-fragment-built-ins",
        system_values::lower_fragment_built_ins,
    )?;
    if shader.try_run(target, "io-to-temporaries", |m| Ok(io::io_to_temporaries(m, Modes::OUTPUTS)))?.changed() {
        let func = shader.function();
        shader.run(target, "promote-locals", |m| opt::promote_locals(m, func))?;
    }
    shader.run(target, "drop-unwritten-lanes", outputs::drop_unwritten_lanes)?;
    shader
        .run(target, "lower-indirect-indexing", |m| io::lower_indirect_indexing(m, fixed & io, MAX_INDEXED_LENGTH))?;
    shader.run_if(target.vectorize_io, target, "vectorize-io", |m| io::vectorize_io(m, io))?;
    shader.run_if(!target.vectorize_io, target, "combine-stores", io::combine_stores)?;
    shader.run_if(!target.vectorize_io, target, "scalarize-io", |m| io::scalarize_io(m, io, |_, _| true))?;
    // A layout of its own has room only for what is left. One that was shared is settled already.
    if target.slot_maps && slots::is_incomplete(&shader.module, &shader.layouts) {
        if !has_only_live_inputs {
            shader.optimize(target)?;
        }
        slots::complete_layouts(&shader.module, &mut shader.layouts, target)?;
    }
    let layouts = shader.layouts.clone();
    shader.run_if(target.slot_maps, target, "assign-slots", |m| slots::assign(m, &layouts))?;
    shader.run_if(target.slot_maps && target.vectorize_io, target, "vectorize-io", |m| io::vectorize_io(m, io))?;
    shader.run_if(target.lower_wide_io, target, "lower-wide-io", wide_io::lower_wide_io)?;
    shader.run_if(target.count_vertices, target, "count-vertices", geometry::count_vertices)
}

/// Replaces `PatchVertices` where the target or the other stage knows it, and clamps indices if the target asks.
fn fit_to_patch(shader: &mut Shader, target: &Target) -> Result<(), Error> {
    let mut sizes = PatchSizes::declared(&shader.module);
    let drawn = if shader.stage() == Stage::TessControl { target.patch_vertices } else { None };
    sizes.input = shader.inputs().and_then(Layout::patch_vertices).or(sizes.input).or(drawn);
    sizes.output = shader.outputs().and_then(Layout::patch_vertices).or(sizes.output);
    sizes.input.into_iter().chain(sizes.output).try_for_each(check_patch_size)?;
    shader.run(target, "fold-patch-size", |m| built_ins::fold(m, BuiltIn::PatchVertices, &[sizes.input]))?;
    let clamp = |module: &mut Module| patch_indices::clamp_vertex_indices(module, sizes);
    shader.run_if(target.clamp_vertex_indices, target, "clamp-vertex-indices", clamp)
}

fn make_memory_explicit(shader: &mut Shader, target: &Target) -> Result<(), Error> {
    let (locals, robust) = (target.not_indexable() & Modes::LOCALS, target.robust_buffer_access);
    let count_accesses = |module: &Module| select_insts(module, |inst| module.op(inst).is_memory_access()).len();
    if let Some(size) = target.subgroup_size {
        shader.run(target, "lower-subgroups", |m| subgroups::lower_subgroups(m, size))?;
    }
    // Only what is still indexed after clean-up is worth memory.
    if has_locals(&shader.module) {
        shader.optimize(target)?;
    }
    shader.run(target, "share-constant-tables", memory::share_constant_tables)?;
    shader.run_if(target.constant_data, target, "lower-constant-data", memory::lower_constant_data)?;
    shader.run(target, "lower-scratch", |m| memory::lower_scratch(m, target.scratch_threshold))?;
    shader.run(target, "lower-indirect-indexing", |m| io::lower_indirect_indexing(m, locals, MAX_INDEXED_LENGTH))?;
    shader.run_if(target.register_arrays, target, "store-initializers", registers::store_initializers)?;
    lower_pointers_and_composites(shader, target)?;
    shader.run(target, "combine-barriers", memory::combine_barriers)?;
    shader.run(target, "shrink-loads", |m| memory::shrink_loads(m, |shape| target.allows(shape)))?;
    shader.accesses[0] = count_accesses(&shader.module);
    shader.run(target, "vectorize-memory", |m| memory::vectorize_memory(m, robust, |shape| target.allows(shape)))?;
    shader.accesses[1] = count_accesses(&shader.module);
    shader.run(target, "split-memory", |m| memory::split_memory(m, |shape| target.allows(shape)))
}

fn has_locals(module: &Module) -> bool {
    module.first(module.entry_block(module.entries[0].func)).is_some_and(|first| module.op(first) == Op::Variable)
}

fn lower_pointers_and_composites(shader: &mut Shader, target: &Target) -> Result<(), Error> {
    shader.run_if(target.lower_descriptors, target, "lower-heaps", heaps::lower_heaps)?;
    shader.run(target, "lower-memory", memory::lower_memory)?;
    shader.run(target, "lower-vector-functions", arithmetic::lower_vector_functions)?;
    shader.run(target, "split-composites", arithmetic::split_composites)?;
    shader.optimize(target)?;
    let has_no_locals = !target.operations.has(Op::Load, 32) && !target.register_arrays;
    shader.run_if(has_no_locals, target, "spill-locals", memory::spill_locals)
}

/// Leaves only the operations that the target has.
fn close(shader: &mut Shader, target: &Target) -> Result<(), Error> {
    let func = shader.function();
    if shader.is_edited {
        lower_pointers_and_composites(shader, target)?;
        shader.run(target, "split-memory", |m| memory::split_memory(m, |shape| target.allows(shape)))?;
    }
    lower_texturing(shader, target)?;
    use_divergence(shader, target)?;
    lower_built_ins(shader, target)?;
    shader.run_if(target.lower_descriptors, target, "lower-descriptors", |module| {
        let table = target.descriptor_table.as_ref();
        descriptors::lower_descriptors(module, |binding| Some(table?.call(&binding)))
            | descriptors::unmark_indices(module)
    })?;
    lower_arithmetic(shader, target)?;
    shader.optimize(target)?;
    shader.run_if(
        target.fuse_multiply_add && target.operations.has(Op::Fma, 32),
        target,
        "fuse-multiply-add",
        arithmetic::fuse_multiply_add,
    )?;
    shader.optimize(target)?;
    // Clean-up may have brought back what the target lacks, such as a shuffle. From here on none may run.
    lower_operations(shader, target)?;
    shader.run_if(target.hoist_loop_invariants, target, "hoist-loop-invariants", invariants::hoist_loop_invariants)?;
    shader.run_if(!shader.is_clean, target, "remove-unused-values", |module| {
        Progress::new(opt::remove_unused_values(module, func), Keeps::CONTROL_FLOW)
    })?;
    shader.run_if(!target.operations.has(Op::LogicalAnd, 32), target, "lower-booleans", arithmetic::lower_booleans)?;
    lacking::refuse_lacking(&shader.module, &target.operations)
}

fn lower_texturing(shader: &mut Shader, target: &Target) -> Result<(), Error> {
    let (kinds, fetches) = (target.lower_gradients, target.lower_fetch_offsets);
    match target.gather_offsets.clone() {
        Some(native) => {
            shader.run(target, "lower-gather-offsets", |m| textures::lower_gather_offsets(m, native, fetches))?
        }
        None => shader.run_if(fetches, target, "lower-fetch-offsets", textures::lower_fetch_offsets)?,
    }
    shader.run_if(target.lower_sample_offsets, target, "lower-sample-offsets", textures::lower_sample_offsets)?;
    shader.run_if(kinds != Gradients::NONE, target, "lower-gradients", |m| textures::lower_gradients(m, kinds))?;
    shader.run_if(target.lower_cube_coordinates, target, "lower-cube-coordinates", textures::lower_cube_coordinates)?;
    shader.run_if(target.lower_size_levels, target, "lower-size-levels", textures::lower_size_levels)
}

fn use_divergence(shader: &mut Shader, target: &Target) -> Result<(), Error> {
    let (words, robust) = (target.uniform_load_words, target.robust_buffer_access);
    shader.run(target, "fold-uniform-subgroup-operations", subgroups::fold_uniform_subgroup_operations)?;
    shader.run_if(target.reduce_uniform_atomics, target, "reduce-uniform-atomics", memory::reduce_uniform_atomics)?;
    shader.run_if(words > 0, target, "mark-uniform-loads", |m| memory::mark_uniform_loads(m, words, robust))
}

fn lower_built_ins(shader: &mut Shader, target: &Target) -> Result<(), Error> {
    let (operations, size, is_wanted) = (&target.operations, target.subgroup_size, target.lower_system_values);
    shader.run(target, "lower-subgroup-operations", |m| subgroups::lower_subgroup_operations(m, operations, size))?;
    shader.run_if(is_wanted, target, "lower-system-values", system_values::lower_system_values)?;
    shader
        .run_if(is_wanted, target, "lower-compute-ids", |m| compute_ids::lower_compute_ids(m, target.compute_ids, size))
}

fn lower_arithmetic(shader: &mut Shader, target: &Target) -> Result<(), Error> {
    let lacks_int64 = target.lower_int64 || !target.operations.has(Op::IAdd, 64);
    shader.run_if(
        target.is_scalar(shader.stage()),
        target,
        "scalarize-arithmetic",
        arithmetic::scalarize_arithmetic,
    )?;
    shader.run_if(target.register_arrays, target, "lower-register-arrays", registers::lower_register_arrays)?;
    shader.run_if(
        target.lower_constant_division,
        target,
        "lower-constant-division",
        arithmetic::lower_constant_division,
    )?;
    lower_operations(shader, target)?;
    if lacks_int64 && shader.try_run(target, "lower-int64", |m| Ok(arithmetic::lower_int64(m)))?.changed() {
        lower_operations(shader, target)?;
    }
    Ok(())
}

fn lower_operations(shader: &mut Shader, target: &Target) -> Result<(), Error> {
    shader.run(target, "lower-operations", |m| arithmetic::lower_operations(m, &target.operations, target.fast_math))
}
