//! The passes that have a name. Users' scripts depend on the names, the options and the defaults.

use super::named::{PLAIN, PassInfo, Setting};
use crate::io::{self, MAX_INDEXED_LENGTH, Modes as M};

pub(super) const PASSES: &[PassInfo] = &[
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
];
