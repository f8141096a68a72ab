//! Moves a stage's IO to its edges: inputs are read once at the top, and outputs are written once at each exit.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::lanes::split_io;
use super::shadow::{can_shadow, is_emit, is_flushed_at};
use super::{Cell, Direction, Flush, Interface, Leaf, Modes, lower_indirect_loads, shadow_outputs};
use crate::Stage;
use crate::ir::{Func, Id, Ids, Io, Keeps, Module, Op, Progress, StorageClass};
use crate::semantics::legality::is_known_from_the_start;
use crate::semantics::stage::shares_outputs;

/// Makes the body of each stage work on temporaries instead of its interface. The pass `io-to-temporaries`.
///
/// With `OUTPUTS`, each output that is written at all is stored whole and directly, once before each return, or in a
/// geometry stage before each vertex of its stream. Control, task and mesh outputs are shared between invocations and
/// stay as they are. So do 16-bit outputs of a module that may not compute with such values.
///
/// With `INPUTS`, each input is loaded once at the top of the function, except at a run-time vertex, offset or sample.
///
/// The temporaries are function variables, which `optimize` turns into values. A stage whose IO a back end has already
/// put into slots is left alone.
pub fn io_to_temporaries(module: &mut Module, modes: Modes) -> Progress {
    let mut progress = modes.prepare(module);
    for entry in 0..module.entries.len() {
        let (stage, func) = (module.entries[entry].stage, module.entries[entry].func);
        if module.has_io_in_slots(func) {
            continue;
        }
        if modes.has(Modes::OUTPUTS) && !shares_outputs(stage) {
            progress |= delay_outputs(module, entry);
        }
        if modes.has(Modes::INPUTS) {
            progress |= lower_indirect_loads(module, func, is_known_from_the_start);
            progress |= hoist_inputs(module, func);
        }
    }
    progress
}

fn hoist_inputs(module: &mut Module, func: Func) -> Progress {
    let can_move = |&inst: &Id| match module.io(inst) {
        Some(io) => io.offset.is_none() && is_known_from_the_start(module, &io),
        None => module.op(inst).is_barycentric() && module.arg_count(inst) == 0,
    };
    let moving: Vec<Id> = module.func_insts(func).filter(can_move).collect();
    let top = module.entry_block(func);
    let mut next = module.body_start(top);
    type Key = (Op, Id, Ids, SmallVec<[u32; 7]>);
    let mut placed = FxHashMap::default();
    let mut changed = false;
    for inst in moving {
        let is_in_place = next == Some(inst);
        if is_in_place {
            next = module.next(inst);
        }
        let key: Key = (module.op(inst), module.ty(inst), module.arg_list(inst), module.literals(inst).into());
        let first = *placed.entry(key).or_insert(inst);
        if first != inst {
            module.set_flags(first, module.flags(first) & module.flags(inst));
            module.replace(inst, first);
        } else if !is_in_place {
            module.place(inst, top, next);
        }
        changed |= first != inst || !is_in_place;
    }
    Progress::new(changed, Keeps::CONTROL_FLOW)
}

fn delay_outputs(module: &mut Module, entry: usize) -> Progress {
    let func = module.entries[entry].func;
    let emits = |&other: &Func| module.func_insts(other).any(|inst| is_emit(module.op(inst)));
    let outputs = Interface::new(module, entry, Direction::Output);
    if module.functions_reached(func)[1..].iter().any(emits) {
        return Progress::NONE;
    }
    let mut left: FxHashSet<usize> =
        (0..outputs.variables.len()).filter(|&index| !can_shadow(module, &outputs.variables[index])).collect();
    let is_rounded = |io: &Io| io.value.is_some_and(|value| module.must_be_stored_as_it_is(value));
    let rounded = module.func_insts(func).filter_map(|inst| module.io(inst).filter(is_rounded));
    left.extend(rounded.filter_map(|io| Some(outputs.find(Cell::of(module, &io, 0))?.0)));
    let delayed = Delayed { outputs: &outputs, left };
    if delayed.is_done(module, entry) {
        return Progress::NONE;
    }
    let split = module.rewrite_ops_in(func, Keeps::CONTROL_FLOW, Op::is_io, |b, inst| {
        let io = Module::io(b, inst).filter(|io| !io.is_input())?;
        let leaf = |lane: u32| outputs.find(Cell::of(b, &io, lane)).map(|found| (found.0, found.1));
        (leaf(0) != leaf(b.lane_count(io.ty) - 1)).then(|| split_io(b, inst, &io))
    });
    split | shadow_outputs(module, func, &outputs, Flush::AtExits, |_, variable, _| !delayed.left.contains(&variable))
}

/// The outputs of an entry point, apart from the variables that are `left` as they are.
struct Delayed<'a> {
    outputs: &'a Interface,
    left: FxHashSet<usize>,
}

impl Delayed<'_> {
    /// The leaf that an access to a delayed output starts in.
    fn leaf(&self, module: &Module, io: &Io) -> Option<&Leaf> {
        let (variable, leaf, _) = self.outputs.find(Cell::of(module, io, 0)).filter(|_| !io.is_input())?;
        (!self.left.contains(&variable)).then(|| &self.outputs.variables[variable].leaves[leaf])
    }

    /// Whether the only accesses are whole stores, one of each leaf in front of each of its exits.
    fn is_done(&self, module: &Module, entry: usize) -> bool {
        let func = module.entries[entry].func;
        let is_geometry = module.entries[entry].stage == Stage::Geometry;
        let mut exits = Vec::new();
        let mut stores = FxHashMap::default();
        let mut pending = FxHashMap::default();
        for inst in module.func_insts(func) {
            let op = module.op(inst);
            if let Some((io, leaf)) = module.io(inst).and_then(|io| Some((io, self.leaf(module, &io)?))) {
                let is_whole = io.value.is_some_and(|value| {
                    io == Io { semantics: io.semantics, ..leaf.access }.storing(module, value)
                        && io.ty == leaf.access.ty
                });
                if !is_whole || pending.insert(Cell::of(module, &io, 0), leaf).is_some() {
                    return false;
                }
            } else if is_emit(op) || op == Op::Return && !is_geometry {
                exits.push(inst);
                for (cell, leaf) in pending.drain() {
                    stores.entry(cell).or_insert((leaf, 0)).1 += 1;
                }
            } else if !pending.is_empty() {
                let reads_temporary = matches!(op, Op::Load | Op::AccessChain)
                    && module.storage_class(module.arg(inst, 0)) == Some(StorageClass::Function);
                if !reads_temporary {
                    return false;
                }
            }
        }
        let is_complete = |&(leaf, count): &(&Leaf, usize)| {
            exits.iter().filter(|&&exit| is_flushed_at(module, leaf, exit)).count() == count
        };
        stores.values().all(is_complete)
    }
}
