//! Where transform feedback puts what an output store writes.

use super::{Cell, Direction, Interface};
use crate::ir::{Decoration, Func, Id, Io, Module, Op, Semantics};

/// A place in a transform feedback buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Capture {
    /// The number of the buffer.
    pub buffer: u32,
    /// The bytes from one vertex to the next.
    pub stride: u32,
    /// The bytes from the start of the vertex.
    pub offset: u32,
}

/// Where the first lane of an output access of the entry point `func` is captured, before any run-time offset.
///
/// It follows from the location and component, so it stays true however a pass splits the store, and once a back end
/// has put it into a slot. The text form does not say where a slot came from, so there it is `None`.
pub fn capture(module: &Module, func: Func, io: &Io) -> Option<Capture> {
    let entry = module.entries.iter().position(|entry| entry.func == func)?;
    capture_among(module, &Interface::new(module, entry, Direction::Output), io)
}

/// The cell that the first lane of an access has, or had before it was given a slot.
fn declared_cell(module: &Module, io: &Io) -> Option<Cell> {
    let cell = Cell::of(module, io, 0);
    if !io.semantics.has(Semantics::SLOT) {
        return Some(cell);
    }
    let address = 4 * cell.location + cell.component;
    let earlier = module.slot_origins.partition_point(|origin| origin.0 <= address);
    match *module.slot_origins[..earlier].last()? {
        (start, None, location) if address < start + 4 => Some(Cell { location, ..cell }),
        (start, built_in, element) if address == start => {
            Some(Cell { built_in, location: element / 4, component: element % 4, ..cell })
        }
        _ => None,
    }
}

/// Like `capture`, given the entry point's outputs.
pub(crate) fn capture_among(module: &Module, outputs: &Interface, io: &Io) -> Option<Capture> {
    if !io.semantics.has(Semantics::CAPTURED) {
        return None;
    }
    let ((variable, leaf, lane), is_high_word) = outputs.find_covering(module, declared_cell(module, io)?)?;
    let variable = Some(&outputs.variables[variable]).filter(|variable| variable.is_complete)?;
    let read = |kind: Decoration| module.decoration(variable.id, kind).unwrap_or(0);
    let mut found = Capture {
        buffer: read(Decoration::XfbBuffer),
        stride: read(Decoration::XfbStride),
        offset: read(Decoration::Offset),
    };
    let mut ty = variable.ty;
    for &index in &variable.leaves[leaf].path {
        let member = |kind: Decoration| module.member_decoration(ty, index, kind);
        // Each element of an array of blocks has a buffer of its own.
        let is_next_buffer =
            module.op(ty) == Op::TypeArray && module.has_decoration(module.innermost_element(ty), Decoration::Block);
        if is_next_buffer {
            found.buffer = found.buffer.wrapping_add(index * block_count(module, module.arg(ty, 0)));
        } else {
            found.buffer = member(Decoration::XfbBuffer).unwrap_or(found.buffer);
            found.stride = member(Decoration::XfbStride).unwrap_or(found.stride);
            found.offset =
                member(Decoration::Offset).unwrap_or_else(|| found.offset.wrapping_add(start_of(module, ty, index).0));
        }
        ty = module.part_type(ty, index)?;
    }
    let within = lane * module.byte_size(module.lane_type(ty)) + if is_high_word { 4 } else { 0 };
    Some(Capture { offset: found.offset.wrapping_add(within), ..found })
}

fn block_count(module: &Module, ty: Id) -> u32 {
    let is_array = |ty: &Id| module.op(*ty) == Op::TypeArray;
    let levels = std::iter::successors(Some(ty), |&ty| module.part_type(ty, 0)).take_while(is_array);
    levels.filter_map(|ty| module.part_count(ty)).product()
}

/// The offset of a part, or the size if `index` is past the last one, and the widest scalar up to there. Parts are
/// packed tightly, each aligned to its widest scalar. `Interface` has bounded the depth and the size of the type.
fn start_of(module: &Module, ty: Id, index: u32) -> (u32, u32) {
    let Some(count) = module.part_count(ty) else { return (module.byte_size(ty), module.byte_size(ty).max(1)) };
    let (mut offset, mut widest): (u32, u32) = (0, 1);
    for position in 0..count {
        let (size, alignment) = start_of(module, module.part_type(ty, position).unwrap_or(Id::NONE), u32::MAX);
        (offset, widest) = (offset.next_multiple_of(alignment), widest.max(alignment));
        if position == index {
            return (offset, widest);
        }
        offset += size;
    }
    (offset.next_multiple_of(widest), widest)
}
