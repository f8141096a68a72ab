//! Declares variables for the intrinsics that a pass has added where there were none.

use super::{Cell, Direction, Interface, QUALIFIERS, slot_count};
use crate::Error;
use crate::ir::{Decoration, Func, Id, Io, Keeps, Module, Progress, Semantics};

/// Gives each stored lane a variable, and each load whose location has none at all. A load may have holes between the
/// variables that it spans, and those read as zero.
pub(crate) fn declare_uncovered(module: &mut Module) -> Result<Progress, Error> {
    let mut changed = false;
    for entry in 0..module.entries.len() {
        let func = module.entries[entry].func;
        let accesses: Vec<Io> = module.func_insts(func).filter_map(|inst| module.io(inst)).collect();
        for direction in [Direction::Input, Direction::Output] {
            let mut interface = Interface::new(module, entry, direction);
            let is_ours =
                |io: &&Io| io.is_input() == (direction == Direction::Input) && !io.semantics.has(Semantics::SLOT);
            for io in accesses.iter().filter(is_ours) {
                refuse_misfit(module, &interface, io)?;
                for part in uncovered_parts(module, &interface, io) {
                    declare(module, func, direction, &part)?;
                    (interface, changed) = (Interface::new(module, entry, direction), true);
                }
            }
        }
    }
    Ok(Progress::new(changed, Keeps::CONTROL_FLOW))
}

/// Raising would drop a store to a variable of another width, or with another number of vertices.
fn refuse_misfit(module: &Module, interface: &Interface, io: &Io) -> Result<(), Error> {
    let bits = |ty: Id| module.scalar(ty).map(|scalar| scalar.bits);
    let is_misfit = |lane: u32| {
        interface.find(Cell::of(module, io, lane)).is_some_and(|(variable, leaf, _)| {
            let variable = &interface.variables[variable];
            let fits = bits(variable.leaves[leaf].access.ty) == bits(io.ty)
                && variable.vertices.is_some() == io.vertex.is_some();
            io.mask >> lane & 1 != 0 && !fits
        })
    };
    if io.value.is_some() && (0..module.lane_count(io.ty)).any(is_misfit) {
        return Err(Error::invalid(format!("a store does not fit the variable at {}", place_of(io))));
    }
    Ok(())
}

fn place_of(io: &Io) -> String {
    io.built_in.map_or(format!("location {}", io.location), |built_in| format!("{built_in:?}"))
}

/// The whole access, or single lanes of it.
fn uncovered_parts(module: &Module, interface: &Interface, io: &Io) -> Vec<Io> {
    let is_covered = |lane: u32| interface.find_covering(module, Cell::of(module, io, lane)).is_some();
    let lanes = 0..module.lane_count(io.ty);
    if lanes.clone().all(is_covered) {
        return Vec::new();
    }
    let start = Cell::of(module, io, 0);
    let is_slot_empty = !(0..4).any(|component| interface.find_covering(module, Cell { component, ..start }).is_some());
    match io.value {
        Some(_) if io.mask == 0 => Vec::new(),
        _ if is_slot_empty => vec![*io],
        Some(_) => lanes
            .filter(|&lane| io.mask >> lane & 1 != 0 && !is_covered(lane))
            .map(|lane| io.lane(module, lane))
            .collect(),
        None => Vec::new(),
    }
}

fn declare(module: &mut Module, func: Func, direction: Direction, io: &Io) -> Result<(), Error> {
    let is_part_of_built_in = io.built_in.is_some() && (io.location, io.component) != (0, 0);
    if io.vertex.is_some() || io.semantics.has(Semantics::COMPACT) || is_part_of_built_in {
        let place = place_of(io);
        return Err(Error::invalid(format!(
            "no variable covers an access to {place}, and its array cannot be made up"
        )));
    }
    let ty = variable_type(module, io);
    let (kind, value) = io.built_in.map_or((Decoration::Location, io.location), |it| (Decoration::BuiltIn, it.0));
    let variable = module.declare_in_interface(func, direction.storage(), ty, kind, value);
    let numbered = [
        (Decoration::Component, io.component),
        (Decoration::Stream, io.stream),
        (Decoration::Index, io.semantics.has(Semantics::SECOND_SOURCE).into()),
    ];
    for (kind, value) in numbered.into_iter().filter(|pair| pair.1 != 0) {
        module.decorate(variable, kind, &[value]);
    }
    for (semantics, kind) in QUALIFIERS {
        if io.semantics.has(semantics) && !module.has_decoration(variable, kind) {
            module.decorate(variable, kind, &[]);
        }
    }
    Ok(())
}

fn variable_type(module: &mut Module, io: &Io) -> Id {
    match io.offset {
        Some(_) => module.array_type(io.ty, (io.slots - 1) / slot_count(module, io.ty).unwrap_or(1) + 1),
        None => io.ty,
    }
}
