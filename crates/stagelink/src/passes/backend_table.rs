//! The passes of the back end that have a name. Users' scripts depend on the names, the options and the defaults.

use super::named::{PLAIN, Pass, PassInfo, Setting};
use crate::backend::{self, ComputeIds, Gradients, Operations, Target, named};
use crate::io;

pub(super) const PASSES: &[PassInfo] = &[
    PassInfo {
        name: "freeze-specializations",
        about: "Give every specialization constant its default",
        run: |module, _| backend::freeze_specializations(module),
        ..PLAIN
    },
    PassInfo {
        name: "lower-subgroups",
        about: "Make the subgroup size a constant and compute the subgroup masks",
        setting: Some(Setting::Number { name: "size", least: 1, most: 128, usual: 32 }),
        run: |module, pass| Ok(backend::lower_subgroups(module, pass.number)),
        ..PLAIN
    },
    PassInfo {
        name: "lower-projection",
        about: "Divide projective texture coordinates in the shader",
        run: |module, _| Ok(backend::lower_projection(module)),
        ..PLAIN
    },
    PassInfo {
        name: "lower-fetch-offsets",
        about: "Add the offsets of fetches and gathers to their coordinates",
        run: |module, _| Ok(backend::lower_fetch_offsets(module)),
        ..PLAIN
    },
    PassInfo {
        name: "lower-gather-offsets",
        about: "Add the offsets of gathers to their coordinates, unless they are constants from -8 to 7",
        run: |module, _| Ok(backend::lower_gather_offsets(module, -8..=7, false)),
        ..PLAIN
    },
    PassInfo {
        name: "lower-sample-offsets",
        about: "Add the offsets of samples to their coordinates, in texels of the nearest level",
        run: |module, _| Ok(backend::lower_sample_offsets(module)),
        ..PLAIN
    },
    PassInfo {
        name: "lower-gradients",
        about: "Sample at a level in place of gradients",
        run: |module, _| Ok(backend::lower_gradients(module, Gradients::all())),
        ..PLAIN
    },
    PassInfo {
        name: "lower-cube-coordinates",
        about: "Divide the direction of each cube lookup by its largest magnitude",
        run: |module, _| Ok(backend::lower_cube_coordinates(module)),
        ..PLAIN
    },
    PassInfo {
        name: "lower-size-levels",
        about: "Compute the size of an image's level from that of level 0",
        run: |module, _| Ok(backend::lower_size_levels(module)),
        ..PLAIN
    },
    PassInfo {
        name: "lower-descriptors",
        about: "Name images and samplers by their bindings, in place of loading them",
        run: |module, _| Ok(backend::lower_descriptors(module, |_| None)),
        ..PLAIN
    },
    PassInfo {
        name: "lower-system-values",
        about: "Replace loads of built-in inputs with load_system_value",
        run: |module, _| Ok(backend::lower_system_values(module)),
        ..PLAIN
    },
    PassInfo {
        name: "lower-compute-ids",
        about: "Compute the ids of invocations and workgroups from their flat indices",
        run: |module, _| {
            Ok(backend::lower_system_values(module) | backend::lower_compute_ids(module, ComputeIds::LOCAL_INDEX, None))
        },
        ..PLAIN
    },
    PassInfo {
        name: "lower-wide-io",
        about: "Move 64-bit inputs and outputs as pairs of words",
        run: |module, _| Ok(io::lower_io(module) | backend::lower_wide_io(module)),
        ..PLAIN
    },
    PassInfo {
        name: "count-vertices",
        about: "Count the vertices of each geometry stream, and skip those past the most",
        run: |module, _| Ok(io::lower_io(module) | backend::count_vertices(module)),
        ..PLAIN
    },
    PassInfo {
        name: "clamp-vertex-indices",
        about: "Keep the vertex indices of a tessellation stage within its patch",
        run: |module, _| named::clamp_vertex_indices(module),
        ..PLAIN
    },
    PassInfo {
        name: "force-per-sample",
        about: "Interpolate at the sample what is interpolated at the centre or centroid",
        run: |module, _| named::force_per_sample(module),
        ..PLAIN
    },
    PassInfo {
        name: "offsets-to-sixteenths",
        about: "Turn interpolation offsets into clamped sixteenths of a pixel",
        run: |module, _| named::offsets_to_sixteenths(module),
        ..PLAIN
    },
    PassInfo {
        name: "assign-slots",
        about: "Rewrite IO to the slots of a stage that is compiled separately; the result can only be printed",
        run: |module, _| named::assign_slots(module),
        ..PLAIN
    },
    PassInfo {
        name: "share-constant-tables",
        about: "Leave one variable for each constant table that is indexed at run time",
        run: |module, _| Ok(backend::share_constant_tables(module)),
        ..PLAIN
    },
    PassInfo {
        name: "lower-constant-data",
        about: "Move such tables into one array of words",
        run: |module, _| named::with_only_stage(module, backend::lower_constant_data),
        ..PLAIN
    },
    PassInfo {
        name: "lower-scratch",
        about: "Move indexed local variables of more than so many bytes to scratch memory",
        setting: Some(Setting::Number { name: "threshold", least: 0, most: u32::MAX, usual: 128 }),
        run: |module, pass| Ok(backend::lower_scratch(module, pass.number)),
        ..PLAIN
    },
    PassInfo {
        name: "lower-memory",
        about: "Replace accesses through pointers with loads, stores and atomics at byte offsets",
        run: |module, _| Ok(backend::lower_memory(module)),
        ..PLAIN
    },
    PassInfo {
        name: "combine-barriers",
        about: "Replace adjacent barriers with one",
        run: |module, _| Ok(backend::combine_barriers(module)),
        ..PLAIN
    },
    PassInfo {
        name: "shrink-loads",
        about: "Drop unused lanes from the ends of explicit loads",
        run: |module, _| Ok(backend::shrink_loads(module, |_| true)),
        ..PLAIN
    },
    PassInfo {
        name: "vectorize-memory",
        about: "Merge neighbouring explicit accesses as far as the scalar or the vec4 target allows",
        setting: Some(Setting::Switches(&["vec4", "robust"])),
        run: |module, pass| Ok(backend::vectorize_memory(module, pass.has("robust"), target(pass).legal_access)),
        ..PLAIN
    },
    PassInfo {
        name: "split-memory",
        about: "Split explicit accesses into those that the scalar or the vec4 target allows",
        setting: Some(Setting::Switches(&["vec4"])),
        run: |module, pass| Ok(backend::split_memory(module, target(pass).legal_access)),
        ..PLAIN
    },
    PassInfo {
        name: "reduce-uniform-atomics",
        about: "Let one invocation make an atomic at a uniform address for its subgroup",
        run: |module, _| Ok(backend::reduce_uniform_atomics(module)),
        ..PLAIN
    },
    PassInfo {
        name: "mark-uniform-loads",
        about: "Mark the explicit loads that a subgroup shares, and join them into blocks of up to so many words",
        setting: Some(Setting::Number { name: "words", least: 4, most: 16, usual: 16 }),
        run: |module, pass| Ok(backend::mark_uniform_loads(module, pass.number, false)),
        ..PLAIN
    },
    PassInfo {
        name: "fold-uniform-subgroup-operations",
        about: "Remove the subgroup operations whose operand is the same in every invocation",
        run: |module, _| Ok(backend::fold_uniform_subgroup_operations(module)),
        ..PLAIN
    },
    PassInfo {
        name: "lower-subgroup-operations",
        about: "Express subgroup operations in ballots, shuffles and broadcasts",
        run: |module, _| {
            named::with_only_stage(module, |it| backend::lower_subgroup_operations(it, &Operations::minimal(), None))
        },
        ..PLAIN
    },
    PassInfo {
        name: "lower-vector-functions",
        about: "Expand matrix operations and geometric functions",
        run: |module, _| Ok(backend::lower_vector_functions(module)),
        ..PLAIN
    },
    PassInfo {
        name: "split-composites",
        about: "Split the phis, selects and local accesses of matrices, arrays and structs",
        run: |module, _| Ok(backend::split_composites(module)),
        ..PLAIN
    },
    PassInfo {
        name: "scalarize-arithmetic",
        about: "Turn vector arithmetic into scalar arithmetic",
        run: |module, _| Ok(backend::scalarize_arithmetic(module)),
        ..PLAIN
    },
    PassInfo {
        name: "lower-constant-division",
        about: "Divide integers by constants with multiplications and shifts",
        run: |module, _| Ok(backend::lower_constant_division(module)),
        ..PLAIN
    },
    PassInfo {
        name: "lower-operations",
        about: "Express arithmetic in the operations of the minimal target",
        run: |module, _| {
            named::with_only_stage(module, |it| backend::lower_operations(it, &Operations::minimal(), false))
        },
        ..PLAIN
    },
    PassInfo {
        name: "lower-int64",
        about: "Compute 64-bit integers as pairs of words",
        run: |module, _| Ok(backend::lower_int64(module)),
        ..PLAIN
    },
    PassInfo {
        name: "fuse-multiply-add",
        about: "Fuse products into sums where NoContraction and Invariant allow it",
        run: |module, _| Ok(backend::fuse_multiply_add(module)),
        ..PLAIN
    },
    PassInfo {
        name: "hoist-loop-invariants",
        about: "Move what is the same in every round of a loop in front of it",
        run: |module, _| Ok(backend::hoist_loop_invariants(module)),
        ..PLAIN
    },
    PassInfo {
        name: "lower-register-arrays",
        about: "Keep local variables in arrays of registers",
        run: |module, _| Ok(backend::lower_register_arrays(module)),
        ..PLAIN
    },
    PassInfo {
        name: "lower-booleans",
        about: "Keep booleans in words",
        run: |module, _| Ok(backend::lower_booleans(module)),
        ..PLAIN
    },
    PassInfo {
        name: "leave-ssa",
        about: "Replace phis with registers and copies",
        run: |module, _| Ok(backend::leave_ssa(module)),
        ..PLAIN
    },
];

fn target(pass: &Pass) -> Target {
    if pass.has("vec4") { Target::vec4() } else { Target::scalar() }
}
