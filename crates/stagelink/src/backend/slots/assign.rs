//! Rewrites IO intrinsics from locations and built-ins to the slots of a layout.
//!
//! In a patch, the vertex becomes part of the slot or of the offset. What the layout does not list has nobody on its
//! other side, so a load gives zero and a store goes. System values and vendors' built-ins stay as they are.

use smallvec::SmallVec;

use super::arrange::needs_slot;
use super::map::{Layout, Part, Place, SlotMap};
use crate::io::{Direction, add_scaled, split_io};
use crate::ir::{Builder, Id, Io, Keeps, Module, Op, Progress, Scalar, Semantics};

/// Pairs of an index and the value that it stands for.
pub(super) type Lookup = SmallVec<[(u32, u32); 8]>;

pub(super) fn assign(module: &mut Module, direction: Direction, layout: &Layout) -> Progress {
    split_scattered(module, direction, layout)
        | rewrite_unplaced(module, direction, |b, inst, io| {
            let Some(mut placed) = in_map(b, &io, layout.map(Part::of(&io))) else {
                return Some(drop_unlisted(b, inst, &io));
            };
            match (Part::of(&io), io.vertex) {
                (Part::Vertex, Some(vertex)) if layout.patch.is_some() => flatten(b, &mut placed, vertex, layout),
                (Part::Primitive, Some(_)) => {
                    placed.op =
                        if io.value.is_some() { Op::StorePerPrimitiveOutput } else { Op::LoadPerPrimitiveOutput };
                    placed.semantics |= Semantics::PER_PRIMITIVE;
                }
                _ => {}
            }
            b.set_io(inst, &placed);
            Some(inst)
        })
}

fn rewrite_unplaced(
    module: &mut Module,
    direction: Direction,
    mut visit: impl FnMut(&mut Builder<'_>, Id, Io) -> Option<Id>,
) -> Progress {
    let stage = module.entries[0].stage;
    module.rewrite_io(Keeps::CONTROL_FLOW, |b, inst, io| {
        let is_ours = io.is_input() == (direction == Direction::Input) && needs_slot(stage, &io);
        if is_ours { visit(b, inst, io) } else { None }
    })
}

/// Splits the vector accesses that would not stay in one piece: those to arrays of distances or levels, and those
/// that reach past what the layout lists.
pub(super) fn split_scattered(module: &mut Module, direction: Direction, layout: &Layout) -> Progress {
    rewrite_unplaced(module, direction, |b, inst, io| {
        let is_listed = |lane: u32| layout.map(Part::of(&io)).address(io.built_in, io.cell(b, lane)).is_some();
        let lanes = b.lane_count(io.ty);
        let is_torn = (1..lanes).any(|lane| is_listed(lane) != is_listed(0));
        (is_torn || lanes > 1 && io.semantics.has(Semantics::COMPACT)).then(|| split_io(b, inst, &io))
    })
}

fn drop_unlisted(b: &mut Builder<'_>, inst: Id, io: &Io) -> Id {
    if io.value.is_none() {
        return b.zero(io.ty);
    }
    b.remove(inst);
    inst
}

/// The access as it lies within its own map.
fn in_map(b: &mut Builder<'_>, io: &Io, map: &SlotMap) -> Option<Io> {
    let address = |offset: u32| map.address(io.built_in, io.at_offset(offset).cell(b, 0));
    let mut placed = Io { built_in: None, semantics: io.semantics | Semantics::SLOT, ..*io };
    let start = match io.offset {
        Some(index) if io.semantics.has(Semantics::COMPACT) => {
            let lookup: Lookup = (0..io.slots).filter_map(|element| Some((element, address(element)?))).collect();
            reindex(b, &mut placed, index, lookup)?
        }
        _ => {
            placed.semantics = placed.semantics.without(Semantics::COMPACT);
            address(0)?
        }
    };
    let Place { slot, component } = Place::at(start);
    Some(Io { location: slot, component, ..placed })
}

/// Makes an access step through the values of `lookup` by `index`. Its offset counts from the lowest, which is returned.
pub(super) fn reindex(b: &mut Builder<'_>, io: &mut Io, index: Id, lookup: Lookup) -> Option<u32> {
    let values = lookup.iter().map(|pair| pair.1);
    let (lowest, highest) = (values.clone().min()?, values.max()?);
    io.slots = highest - lowest + 1;
    io.offset = Some(index);
    if lookup.iter().any(|&(from, to)| from != to - lowest) {
        let (ty, bool_type) = (b.ty(index), b.scalar_type(Scalar::BOOL));
        let mut offset = b.constant(ty, 0);
        for (from, to) in lookup.into_iter().filter(|pair| pair.1 != lowest) {
            let [from, to] = [from, to - lowest].map(|number| b.constant(ty, number.into()));
            let matches = b.emit(Op::IEqual, bool_type, &[index, from], &[]);
            offset = b.emit(Op::Select, ty, &[matches, to, offset], &[]);
        }
        io.offset = Some(offset);
    }
    Some(lowest)
}

/// What an access's offset grows by from one vertex of a patch to the next.
pub(super) fn vertex_step(io: &Io, layout: &Layout) -> u32 {
    layout.vertex().slots() * if io.semantics.has(Semantics::COMPACT) { 4 } else { 1 }
}

/// Makes an access to a vertex count from the start of its patch.
fn flatten(b: &mut Builder<'_>, io: &mut Io, vertex: Id, layout: &Layout) {
    let vertices = layout.most_vertices();
    io.location += layout.map(Part::Patch).slots();
    match b.constant_u32(vertex).filter(|&vertex| vertex < vertices) {
        Some(vertex) => io.location += vertex * layout.vertex().slots(),
        None => {
            let step = vertex_step(io, layout);
            io.offset = Some(add_scaled(b, io.offset, vertex, step));
            io.slots += (vertices - 1) * step;
        }
    }
    io.vertex = None;
    io.op = match io.op {
        Op::LoadPerVertexInput => Op::LoadInput,
        Op::LoadPerVertexOutput => Op::LoadOutput,
        _ => Op::StoreOutput,
    };
}
