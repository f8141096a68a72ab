//! The passes that have a name. Users' scripts depend on the names, the options and the defaults.

use super::named::{Pass, PassInfo, Setting};
use crate::backend::{Target, arithmetic, constants, memory, named, registers, subgroups, textures};
use crate::io::{self, MAX_INDEXED_LENGTH, Modes as M};
use crate::ir::Progress;

const PLAIN: PassInfo =
    PassInfo { name: "", about: "", modes: &[], usual_modes: 0, setting: None, run: |_, _| Ok(Progress::NONE) };

pub(super) static PASSES: &[PassInfo] = &[
    PassInfo {
        name: "lower-io",
        about: "Replace loads and stores of interface variables with intrinsics",
        run: |module, _| Ok(io::lower_io(module)),
        ..PLAIN
    },
    PassInfo {
        name: "fold-io-offsets",
        about: "Move constant offsets of IO accesses into their locations",
        run: |module, _| Ok(io::fold_io_offsets(module)),
        ..PLAIN
    },
    PassInfo {
        name: "scalarize-io",
        about: "Split loads and stores into one for each component",
        modes: &[M::INPUTS, M::OUTPUTS, M::UBO, M::SSBO, M::GLOBAL, M::SHARED],
        usual_modes: 2,
        run: |module, pass| Ok(io::scalarize_io(module, pass.modes, |_, _| true)),
        ..PLAIN
    },
    PassInfo {
        name: "scalarize-io-variables",
        about: "Split interface variables into one for each component; run it on both sides of a boundary",
        modes: &[M::INPUTS, M::OUTPUTS, M::ATTRIBUTES],
        usual_modes: 2,
        run: |module, pass| Ok(io::scalarize_io_variables(module, pass.modes)),
        ..PLAIN
    },
    PassInfo {
        name: "vectorize-io",
        about: "Merge the accesses to one slot into one load or store",
        modes: &[M::INPUTS, M::OUTPUTS],
        usual_modes: 2,
        run: |module, pass| Ok(io::vectorize_io(module, pass.modes)),
        ..PLAIN
    },
    PassInfo {
        name: "combine-stores",
        about: "Combine the stores to one output vector into one",
        run: |module, _| Ok(io::combine_stores(module)),
        ..PLAIN
    },
    PassInfo {
        name: "io-to-temporaries",
        about: "Store outputs only at the end or at each emitted vertex, and load inputs only at the start",
        modes: &[M::OUTPUTS, M::INPUTS],
        usual_modes: 1,
        run: |module, pass| Ok(io::io_to_temporaries(module, pass.modes)),
        ..PLAIN
    },
    PassInfo {
        name: "lower-indirect-io-loads",
        about: "Replace IO loads that have a run-time slot with direct loads into a local array",
        modes: &[M::INPUTS, M::OUTPUTS],
        usual_modes: 1,
        run: |module, pass| io::lower_indirect_io_loads(module, pass.modes),
        ..PLAIN
    },
    PassInfo {
        name: "lower-indirect-indexing",
        about: "Turn run-time indexing into selects or branches",
        modes: &[M::INPUTS, M::OUTPUTS, M::LOCALS, M::UBO, M::SSBO, M::GLOBAL, M::SHARED],
        usual_modes: 3,
        setting: Some(Setting::Number {
            name: "max-length",
            least: 1,
            most: MAX_INDEXED_LENGTH,
            usual: MAX_INDEXED_LENGTH,
        }),
        run: |module, pass| Ok(io::lower_indirect_indexing(module, pass.modes, pass.number)),
    },
    PassInfo {
        name: "optimize",
        about: "Inline calls, turn variables into values, fold, and remove what is dead or repeated",
        setting: Some(Setting::Switches(&["fast-math", "exact"])),
        run: |module, pass| Ok(super::optimize(module, pass.has("exact") || !pass.has("fast-math"))),
        ..PLAIN
    },
    PassInfo {
        name: "freeze-specializations",
        about: "Give every specialization constant its default",
        run: |module, _| constants::freeze_specializations(module),
        ..PLAIN
    },
    PassInfo {
        name: "lower-subgroups",
        about: "Make the subgroup size a constant and compute the subgroup masks",
        setting: Some(Setting::Number { name: "size", least: 1, most: 128, usual: 32 }),
        run: |module, pass| Ok(subgroups::lower_subgroups(module, pass.number)),
        ..PLAIN
    },
    PassInfo {
        name: "lower-projection",
        about: "Divide projective texture coordinates in the shader",
        run: |module, _| Ok(textures::lower_projection(module)),
        ..PLAIN
    },
    PassInfo {
        name: "lower-fetch-offsets",
        about: "Add the offsets of fetches and gathers to their coordinates",
        run: |module, _| Ok(textures::lower_fetch_offsets(module)),
        ..PLAIN
    },
    PassInfo {
        name: "lower-sample-offsets",
        about: "Add the offsets of samples to their coordinates, in texels of the nearest level",
        run: |module, _| Ok(textures::lower_sample_offsets(module)),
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
        name: "lower-scratch",
        about: "Move indexed local variables of more than so many bytes to scratch memory",
        setting: Some(Setting::Number { name: "threshold", least: 0, most: u32::MAX, usual: 128 }),
        run: |module, pass| Ok(memory::lower_scratch(module, pass.number)),
        ..PLAIN
    },
    PassInfo {
        name: "lower-memory",
        about: "Replace accesses through pointers with loads, stores and atomics at byte offsets",
        run: |module, _| Ok(memory::lower_memory(module)),
        ..PLAIN
    },
    PassInfo {
        name: "combine-barriers",
        about: "Replace adjacent barriers with one",
        run: |module, _| Ok(memory::combine_barriers(module)),
        ..PLAIN
    },
    PassInfo {
        name: "shrink-loads",
        about: "Drop unused lanes from the ends of explicit loads",
        run: |module, _| Ok(memory::shrink_loads(module)),
        ..PLAIN
    },
    PassInfo {
        name: "vectorize-memory",
        about: "Merge neighbouring explicit accesses as far as the scalar or the vec4 target allows",
        setting: Some(Setting::Switches(&["vec4", "robust"])),
        run: |module, pass| Ok(memory::vectorize_memory(module, pass.has("robust"), target(pass).legal_access)),
        ..PLAIN
    },
    PassInfo {
        name: "split-memory",
        about: "Split explicit accesses into those that the scalar or the vec4 target allows",
        setting: Some(Setting::Switches(&["vec4"])),
        run: |module, pass| Ok(memory::split_memory(module, target(pass).legal_access)),
        ..PLAIN
    },
    PassInfo {
        name: "lower-vector-functions",
        about: "Expand matrix operations and geometric functions",
        run: |module, _| Ok(arithmetic::lower_vector_functions(module)),
        ..PLAIN
    },
    PassInfo {
        name: "split-composites",
        about: "Split the phis, selects and local accesses of matrices, arrays and structs",
        run: |module, _| Ok(arithmetic::split_composites(module)),
        ..PLAIN
    },
    PassInfo {
        name: "scalarize-arithmetic",
        about: "Turn vector arithmetic into scalar arithmetic",
        run: |module, _| Ok(arithmetic::scalarize_arithmetic(module)),
        ..PLAIN
    },
    PassInfo {
        name: "lower-constant-division",
        about: "Divide integers by constants with multiplications and shifts",
        run: |module, _| Ok(arithmetic::lower_constant_division(module)),
        ..PLAIN
    },
    PassInfo {
        name: "lower-int64",
        about: "Compute 64-bit integers as pairs of words",
        run: |module, _| Ok(arithmetic::lower_int64(module)),
        ..PLAIN
    },
    PassInfo {
        name: "fuse-multiply-add",
        about: "Fuse products into sums where NoContraction and Invariant allow it",
        run: |module, _| Ok(arithmetic::fuse_multiply_add(module)),
        ..PLAIN
    },
    PassInfo {
        name: "leave-ssa",
        about: "Replace phis with registers and copies",
        run: |module, _| Ok(registers::leave_ssa(module)),
        ..PLAIN
    },
];

fn target(pass: &Pass) -> Target {
    if pass.has("vec4") { Target::vec4() } else { Target::scalar() }
}
