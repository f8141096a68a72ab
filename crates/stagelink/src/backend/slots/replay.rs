//! Checks two layouts by running a producer's stores and a consumer's loads against one memory.
//!
//! Each access runs with every vertex and offset that it can have, at the address that its rewritten form computes.
//! A store writes the name of its cell there, and a load must find the name of its own cell. The maps themselves are
//! asked only for their sizes.

use rustc_hash::{FxHashMap, FxHashSet};

use super::arrange::needs_slot;
use super::assign::{assign, split_scattered};
use super::map::{Layout, Part};
use crate::backend::footprint::{intrinsics, touched_lanes};
use crate::io::{Cell, Direction, reachable_offsets};
use crate::ir::{Id, Io, Module, Op, Scalar, Semantics};

/// A cell, and its vertex if it lies in a patch.
type Name = (Cell, u32);
/// Whether it lies in a primitive entry, and the component there.
type Address = (bool, u32);

/// One component that one run of an access touches.
struct Touch {
    name: Name,
    /// `None` if the access was dropped.
    address: Option<Address>,
    is_store: bool,
}

/// The run-time operands of an access, with the values that they have in one run.
type Bindings = [(Option<Id>, u32); 2];

pub(super) fn replay(producer: (&Module, &Layout), consumer: (&Module, &Layout)) -> Result<(), String> {
    let mut touches = trace(producer.0, Direction::Output, producer.1)?;
    touches.extend(trace(consumer.0, Direction::Input, consumer.1)?);
    let mut memory = FxHashMap::default();
    let mut stored = FxHashSet::default();
    for store in touches.iter().filter(|touch| touch.is_store) {
        stored.insert(store.name);
        let old = store.address.and_then(|address| memory.insert(address, store.name));
        if let Some(old) = old.filter(|old| *old != store.name) {
            return Err(format!("the store of {} overwrites {}", describe(store.name), describe(old)));
        }
    }
    for load in touches.iter().filter(|touch| !touch.is_store) {
        let found = load.address.and_then(|address| memory.get(&address).copied());
        if found != stored.get(&load.name).copied() {
            let found = found.map_or("nothing".to_owned(), describe);
            return Err(format!("the load of {} finds {found}", describe(load.name)));
        }
    }
    Ok(())
}

fn describe((cell, vertex): Name) -> String {
    match cell.built_in {
        Some(built_in) => format!("{built_in:?}[{}] (vertex {vertex})", 4 * cell.location + cell.component),
        None => format!("location {}.{} (vertex {vertex})", cell.location, cell.component),
    }
}

fn trace(original: &Module, direction: Direction, layout: &Layout) -> Result<Vec<Touch>, String> {
    let mut module = original.clone();
    split_scattered(&mut module, direction, layout);
    let is_passed = |found: &(Id, Io)| needs_slot(original.entries[0].stage, &found.1);
    let accesses: Vec<(Id, Io)> = intrinsics(&module, direction).filter(is_passed).collect();
    let probes: Vec<(Id, Io, Vec<u32>)> = accesses.into_iter().map(|(inst, io)| probe(&mut module, inst, io)).collect();
    assign(&mut module, direction, layout);

    let vertices = layout.most_vertices();
    let mut touches = Vec::new();
    for (inst, io, offsets) in probes {
        let placed = module.io(inst);
        let in_patch = io.vertex.filter(|_| layout.patch.is_some());
        let only = in_patch.map_or(Some(0), |vertex| module.constant_u32(vertex));
        for vertex in (0..vertices).filter(|&vertex| only.is_none_or(|only| only == vertex)) {
            for &offset in &offsets {
                let bindings = [(in_patch, vertex), (io.offset, offset)];
                let direct = io.at_offset(offset);
                let start = placed.map(|it| address(&module, &it, bindings)).transpose()?;
                let size = layout.size(Part::of(&io));
                for component in components(&module, &io) {
                    let name = (cell(&module, &direct, component), vertex);
                    let address = start.map(|(entry, start)| (entry, start + component));
                    if address.is_some_and(|address| address.1 >= 4 * size) {
                        return Err(format!("{} lies outside the layout", describe(name)));
                    }
                    touches.push(Touch { name, address, is_store: io.value.is_some() });
                }
            }
        }
    }
    Ok(touches)
}

/// Gives an access run-time operands of its own, and lists the offsets that it can have.
fn probe(module: &mut Module, inst: Id, mut io: Io) -> (Id, Io, Vec<u32>) {
    let offsets = reachable_offsets(module, &io);
    let mut b = module.before(inst);
    for operand in io.vertex.iter_mut().chain(&mut io.offset) {
        if !b.is_constant(*operand) {
            *operand = b.emit(Op::CopyObject, b.ty(*operand), &[*operand], &[]);
        }
    }
    b.set_io(inst, &io);
    (inst, io, offsets)
}

/// The components that an access touches, counted from its first.
fn components(module: &Module, io: &Io) -> impl Iterator<Item = u32> + use<> {
    let width = module.scalar(io.ty).map_or(1, Scalar::components);
    touched_lanes(module, io).flat_map(move |lane| lane * width..(lane + 1) * width)
}

fn cell(module: &Module, io: &Io, component: u32) -> Cell {
    let end = io.component + component;
    Cell { location: io.location + end / 4, component: end % 4, ..Cell::of(module, io, 0) }
}

fn address(module: &Module, placed: &Io, bindings: Bindings) -> Result<Address, String> {
    let offset = placed.offset.map_or(Some(0), |offset| evaluate(module, offset, bindings));
    match offset.filter(|&offset| offset < placed.slots && placed.semantics.has(Semantics::SLOT)) {
        Some(offset) => {
            let direct = placed.at_offset(offset);
            Ok((placed.semantics.has(Semantics::PER_PRIMITIVE), 4 * direct.location + direct.component))
        }
        None => Err(format!("an access to slot {} leaves the range that it states", placed.location)),
    }
}

/// Runs the arithmetic that was put in front of an access. It is only a few instructions deep.
fn evaluate(module: &Module, value: Id, bindings: Bindings) -> Option<u32> {
    if let Some(bound) = bindings.iter().find(|binding| binding.0 == Some(value)) {
        return Some(bound.1);
    }
    let operand = |index: usize| evaluate(module, module.arg(value, index), bindings);
    match module.op(value) {
        Op::SConvert => operand(0),
        Op::IAdd => Some(operand(0)?.wrapping_add(operand(1)?)),
        Op::IMul => Some(operand(0)?.wrapping_mul(operand(1)?)),
        Op::IEqual => Some(u32::from(operand(0)? == operand(1)?)),
        Op::Select => operand(if operand(0)? != 0 { 1 } else { 2 }),
        _ => module.constant_u32(value),
    }
}
