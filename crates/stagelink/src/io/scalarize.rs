//! Splits vector loads and stores of IO and memory into scalar ones.

use super::Modes;
use super::scalarize_pointers::{can_split_through_pointer, split_through_pointer};
use crate::ir::{Access, Builder, Flags, Id, Io, Keeps, Lane, Lanes, Module, Op, Progress};

/// An access that [`scalarize_io`] is about to split.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Candidate {
    /// The instruction. [`Module::io`] takes it apart if it is an IO intrinsic, and [`Module::access`] if it is a
    /// memory intrinsic. Otherwise it is a `Load` or `Store` whose first operand is the pointer.
    pub inst: Id,
    /// The one mode that it belongs to.
    pub mode: Modes,
    /// The type of what is loaded or stored.
    pub ty: Id,
    /// Whether it writes.
    pub is_store: bool,
}

/// Splits each access in `modes` that `filter` accepts into one access per component. The pass `scalarize-io`.
///
/// It looks at `INPUTS`, `OUTPUTS`, `UBO`, `SSBO`, `GLOBAL` and `SHARED`. A store gives one piece for each lane of its
/// write mask. Each piece has its own location, component and alignment, and the qualifiers, stream and memory
/// operands of the whole. A matrix, struct or array of up to 256 scalars in memory is split too.
///
/// `filter` is asked only about accesses that would otherwise be split, so never about scalars or atomics.
pub fn scalarize_io(
    module: &mut Module,
    modes: Modes,
    mut filter: impl FnMut(&Module, &Candidate) -> bool,
) -> Progress {
    let lowered = modes.prepare(module);
    let split = module.rewrite(Keeps::CONTROL_FLOW, |b, inst| {
        Candidate::of(b, inst).filter(|candidate| modes.has(candidate.mode) && filter(b, candidate))?;
        Some(match (Module::io(b, inst), Module::access(b, inst)) {
            (Some(io), _) => split_io(b, inst, &io),
            (_, Some(access)) => split_lanes(b, inst, access.ty, access.value, u32::MAX, |b, lane, value| {
                let piece = Access { value, ..access.lane(b, lane) };
                b.access(&piece)
            }),
            _ => split_through_pointer(b, inst),
        })
    });
    lowered | split
}

impl Candidate {
    fn of(module: &Module, inst: Id) -> Option<Candidate> {
        let is_vector = |ty: Id| module.lane_count(ty) > 1;
        let (mode, ty, value) = match module.op(inst) {
            op @ (Op::Load | Op::Store) => {
                let pointer = module.arg(inst, 0);
                let mode = Modes::of_pointer(module, pointer).without(Modes::INPUTS | Modes::OUTPUTS | Modes::LOCALS);
                let ty = module
                    .pointee(pointer)
                    .filter(|&ty| mode != Modes::NONE && can_split_through_pointer(module, ty))?;
                (mode, ty, (op == Op::Store).then(|| module.arg(inst, 1)))
            }
            op if op.is_io() => {
                module.io(inst).filter(|io| is_vector(io.ty)).map(|io| (Modes::of_io(&io), io.ty, io.value))?
            }
            _ => {
                let access = module.access(inst).filter(|access| access.atomic.is_none() && is_vector(access.ty))?;
                (Modes::of_space(access.space), access.ty, access.value)
            }
        };
        let candidate = Candidate { inst, mode, ty, is_store: value.is_some() };
        (!value.is_some_and(|value| module.must_be_stored_as_it_is(value))).then_some(candidate)
    }
}

/// Adds the scalar pieces of an IO intrinsic, and returns what replaces it.
pub(crate) fn split_io(b: &mut Builder<'_>, inst: Id, io: &Io) -> Id {
    split_lanes(b, inst, io.ty, io.value, io.mask, |b, lane, value| {
        let piece = Io { value, ..io.lane(b, lane) };
        b.io(&piece)
    })
}

/// Calls `piece` for each lane of a load, or for each lane in `mask` of a store with that lane of the value.
/// Returns what replaces `inst`, which for a store is nothing.
pub(super) fn split_lanes(
    b: &mut Builder<'_>,
    inst: Id,
    ty: Id,
    value: Option<Id>,
    mask: u32,
    mut piece: impl FnMut(&mut Builder<'_>, u32, Option<Id>) -> Id,
) -> Id {
    let (count, lane_type) = (b.lane_count(ty), b.lane_type(ty));
    let Some(value) = value else {
        b.new_flags = b.flags(inst) & (Flags::RELAXED | Flags::NON_UNIFORM);
        let lanes: Lanes = (0..count).map(|lane| Lane::scalar(piece(b, lane, None))).collect();
        return b.gather_stored(&lanes);
    };
    let wide = b.widen(value);
    for lane in (0..count).filter(|lane| mask >> lane & 1 != 0) {
        let part = b.lane(wide, lane);
        let part = b.resize(lane_type, part);
        piece(b, lane, Some(part));
    }
    Id::NONE
}
