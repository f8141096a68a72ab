//! Reads the slots of IO intrinsics back through their layout, so that they can be raised and written as SPIR-V.

use std::collections::BTreeMap;

use super::assign::{Lookup, reindex, vertex_step};
use super::map::{Content, Layout, Part, Place};
use crate::io::{Direction, split_io};
use crate::ir::{Builder, BuiltIn, Io, Keeps, Module, Op, Progress, Scalar, Semantics};

pub(super) fn restore(module: &mut Module, direction: Direction, layout: &Layout) -> Progress {
    let invert = |part: Part| layout.map(part).addresses.iter().map(|(&content, &at)| (at, content)).collect();
    let contents: [BTreeMap<u32, Content>; 3] = Part::ALL.map(invert);
    let is_ours = |io: &Io| io.is_input() == (direction == Direction::Input) && io.semantics.has(Semantics::SLOT);
    // Accesses that were merged within a slot may span several built-ins.
    let split = module.rewrite_io(Keeps::CONTROL_FLOW, |b, inst, io| {
        if !is_ours(&io) || b.lane_count(io.ty) == 1 {
            return None;
        }
        let (part, slot) = match layout.patch() {
            Some(start) if io.location < start.slots() => (Part::Patch, io.location),
            Some(start) => (Part::Vertex, (io.location - start.slots()) % layout.vertex().slots()),
            None => (Part::of(&io), io.location),
        };
        let mut in_slot = contents[part as usize].range(4 * slot..4 * slot + 4).map(|entry| entry.1);
        let is_scalar =
            |content: &Content| matches!(content, Content::BuiltIn(built_in, _) if *built_in != BuiltIn::Position);
        let spans_indices = part == Part::Primitive && slot == 1 && io.component + b.lane_count(io.ty) < 4;
        (in_slot.any(is_scalar) && !spans_indices).then(|| split_io(b, inst, &io))
    });
    split
        | module.rewrite_io(Keeps::CONTROL_FLOW, |b, inst, mut io| {
            if !is_ours(&io) {
                return None;
            }
            io.semantics = io.semantics.without(Semantics::SLOT);
            let part = match layout.patch() {
                Some(start) if io.location < start.slots() => Part::Patch,
                Some(_) => {
                    find_vertex(b, &mut io, layout);
                    Part::Vertex
                }
                None => Part::of(&io),
            };
            name(b, &mut io, &contents[part as usize])?;
            b.set_io(inst, &io);
            Some(inst)
        })
}

/// Takes the vertex out of the slot and the offset of an access to a patch.
fn find_vertex(b: &mut Builder<'_>, io: &mut Io, layout: &Layout) {
    let (slot, size) = (io.location - layout.map(Part::Patch).slots(), layout.vertex().slots());
    let mut vertex = b.uint(slot / size);
    io.location = slot % size;
    let step = vertex_step(io, layout);
    if let Some(offset) = io.offset.filter(|_| io.slots > step) {
        let ty = b.scalar_type(Scalar::U32);
        let operands = [b.bitcast(ty, offset), b.uint(step)];
        let further = b.emit(Op::UDiv, ty, &operands, &[]);
        vertex = if slot < size { further } else { b.binary(Op::IAdd, further, vertex) };
        io.slots = (io.slots - 1) % step + 1;
        io.offset = (io.slots > 1).then(|| b.emit(Op::UMod, ty, &operands, &[]));
    }
    io.vertex = Some(vertex);
    io.op = match io.op {
        Op::LoadInput => Op::LoadPerVertexInput,
        Op::LoadOutput => Op::LoadPerVertexOutput,
        _ => Op::StorePerVertexOutput,
    };
}

/// Gives an access the location or the built-in that lies at its place.
fn name(b: &mut Builder<'_>, io: &mut Io, contents: &BTreeMap<u32, Content>) -> Option<()> {
    let start = 4 * io.location + io.component;
    let (built_in, mut element) = match *contents.range(4 * io.location..=start).next_back()?.1 {
        Content::BuiltIn(built_in, element) => (built_in, element),
        Content::Location(location) => {
            io.location = location;
            return Some(());
        }
    };
    if let Some(index) = io.offset {
        let own = |(&address, &content): (&u32, &Content)| match content {
            Content::BuiltIn(other, element) if other == built_in => Some((address - start, element)),
            _ => None,
        };
        let lookup: Lookup = contents.range(start..start + io.slots).filter_map(own).collect();
        element = reindex(b, io, index, lookup)?;
    }
    let Place { slot, component } = Place::at(element);
    (io.built_in, io.location, io.component) = (Some(built_in), slot, component);
    Some(())
}
