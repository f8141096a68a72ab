//! What the code of a stage may touch of its inputs or outputs, through intrinsics or through variables.

use rustc_hash::FxHashSet;

use crate::io::{Cell, Direction, Interface, Variable, reachable_offsets, usage};
use crate::ir::{Capability, Id, Io, Module};

pub(super) struct Footprint {
    /// The intrinsics, and a load of each leaf of the variables that are used without them.
    pub accesses: Vec<Io>,
    /// The cells that an output store may write, or that an input load may read.
    pub cells: FxHashSet<Cell>,
    /// Set if it also touches what cannot be listed: from this location on, and perhaps any built-in.
    pub open_from: Option<u32>,
}

impl Footprint {
    pub fn new(module: &Module, direction: Direction) -> Footprint {
        let func = module.entries[0].func;
        // These hand on values that no instruction stores.
        let implicit = [Capability::GeometryShaderPassthroughNV, Capability::ShaderViewportMaskNV];
        let passes_through = implicit.into_iter().any(|it| module.has_capability(it));
        let mut footprint =
            Footprint { accesses: Vec::new(), cells: FxHashSet::default(), open_from: passes_through.then_some(0) };
        for (_, io) in intrinsics(module, direction) {
            if io.is_input() || io.value.is_some() {
                for offset in reachable_offsets(module, &io) {
                    let direct = io.at_offset(offset);
                    footprint.cells.extend(touched_lanes(module, &io).map(|lane| Cell::of(module, &direct, lane)));
                }
            }
            footprint.accesses.push(io);
        }
        let uses = usage(module, func);
        for variable in &Interface::new(module, 0, direction).variables {
            let is_initialized = module.arg_count(variable.id) > 0;
            if is_initialized || uses.contains_key(&variable.id) {
                footprint.add_variable(module, variable);
            }
        }
        footprint
    }

    fn add_variable(&mut self, module: &Module, variable: &Variable) {
        for leaf in &variable.leaves {
            self.cells.extend(leaf.cells(module));
            self.accesses.push(leaf.access);
        }
        if !variable.is_complete {
            let start = variable.location.unwrap_or(u32::MAX);
            self.open_from = Some(self.open_from.map_or(start, |other| other.min(start)));
        }
    }
}

/// The IO intrinsics of one side of the entry point.
pub(super) fn intrinsics(module: &Module, direction: Direction) -> impl Iterator<Item = (Id, Io)> + '_ {
    let all = module.func_insts(module.entries[0].func).filter_map(|inst| Some((inst, module.io(inst)?)));
    all.filter(move |found| found.1.is_input() == (direction == Direction::Input))
}

/// Every lane of a load, or the lanes that a store writes.
pub(super) fn touched_lanes(module: &Module, io: &Io) -> impl Iterator<Item = u32> + use<> {
    let mask = if io.value.is_some() { io.mask } else { u32::MAX };
    (0..module.lane_count(io.ty)).filter(move |lane| mask >> lane & 1 != 0)
}
