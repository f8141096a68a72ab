//! Splits vector loads and stores of IO and memory into scalar ones.

use super::Modes;
use super::lanes::{split_io, split_lanes};
use super::scalarize_pointers::{can_split_through_pointer, pointer_and_value, split_through_pointer};
use crate::ir::{Access, Id, Keeps, Module, Op, Progress};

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
    let split = module.rewrite_ops(
        Keeps::CONTROL_FLOW,
        |op| !op.is_plain_arithmetic(),
        |b, inst| {
            Candidate::of(b, inst).filter(|candidate| modes.has(candidate.mode) && filter(b, candidate))?;
            Some(match (Module::io(b, inst), Module::access(b, inst)) {
                (Some(io), _) => split_io(b, inst, &io),
                (_, Some(access)) => split_lanes(b, inst, access.ty, access.value, u32::MAX, |b, lane, value| {
                    let piece = Access { value, ..access.lane(b, lane) };
                    b.access(&piece)
                }),
                _ => split_through_pointer(b, inst),
            })
        },
    );
    lowered | split
}

impl Candidate {
    fn of(module: &Module, inst: Id) -> Option<Candidate> {
        let is_vector = |ty: Id| module.lane_count(ty) > 1;
        let (mode, ty, value) = match module.op(inst) {
            Op::Load | Op::Store => {
                let (pointer, value) = pointer_and_value(module, inst);
                let mode = Modes::of_pointer(module, pointer).without(Modes::INPUTS | Modes::OUTPUTS | Modes::LOCALS);
                let ty = module.pointee(pointer)?;
                if mode == Modes::NONE || !can_split_through_pointer(module, ty) {
                    return None;
                }
                (mode, ty, value)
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
