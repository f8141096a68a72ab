//! The operands of the IR's own operations.

use super::operation::{Class, Operation, Shape};
use crate::ir::{Access, Id, Io, Op, Space};

/// Far past any device, and small enough that arithmetic on locations cannot overflow.
const MOST_SLOTS: u32 = 1 << 16;

impl Operation<'_> {
    /// Whether the operands are right, if the operation is one of these.
    pub(super) fn intrinsic(&self) -> Option<bool> {
        let module = self.module;
        let held = |register: Id| (module.op(register) == Op::Register).then(|| module.ty(register));
        Some(match self.op {
            op if op.is_io() => self.has_values_only() && module.io(self.inst).is_some_and(|io| self.io(&io)),
            op if op.is_memory_access() => {
                self.has_values_only() && module.access(self.inst).is_some_and(|access| self.access(&access))
            }
            op if op.is_barycentric() => {
                let places = usize::from(matches!(op, Op::BarycentricAtOffset | Op::BarycentricAtSample));
                self.shape(self.ty) == Shape::float(32, 2)
                    && matches!(self.literals, [0 | 1])
                    && self.types.len() == places
                    && self.types.iter().all(|&place| self.is_sampling_place(place))
            }
            Op::Register => self.args.is_empty(),
            Op::LoadRegister => matches!(*self.args, [register] if held(register) == Some(self.ty)),
            Op::StoreRegister => matches!(*self.args, [register, _] if held(register) == Some(self.types[1])),
            Op::BufferSize => module.is_buffer_size_valid(self.inst),
            _ => return None,
        })
    }

    fn io(&self, io: &Io) -> bool {
        let module = self.module;
        let shape = self.shape(io.ty);
        let operands = [io.value, io.vertex, io.barycentric, io.offset];
        let is_whole = io.value.is_some() == io.op.is_output_store()
            && io.vertex.is_some() == io.op.is_arrayed_io()
            && io.barycentric.is_some() == (io.op == Op::LoadInterpolatedInput)
            && operands.iter().flatten().count() == self.args.len();
        let is_placed = io.location < MOST_SLOTS
            && (1..=MOST_SLOTS).contains(&io.slots)
            && io.component < 4
            && (shape.bits != 64 || io.component.is_multiple_of(2));
        is_whole
            && is_placed
            && module.scalar(io.ty).is_some()
            && (io.value.is_none() || io.mask >> shape.lanes == 0)
            && io.vertex.is_none_or(|vertex| self.is_index(module.ty(vertex)))
            && io.offset.is_none_or(|offset| self.shape(module.ty(offset)) == Shape::integer(32, 1))
            && io.barycentric.is_none_or(|at| module.op(at).is_barycentric() && shape.class == Class::Float)
    }

    fn access(&self, access: &Access) -> bool {
        let module = self.module;
        let offset = self.shape(module.ty(access.offset));
        let is_placed = match access.space {
            Space::Image => offset.class == Class::Integer,
            Space::Physical => offset == Shape::integer(64, 1),
            _ => offset == Shape::integer(32, 1),
        };
        let (op, _, args, _) = access.operands();
        (op, &args[..]) == (self.op, self.args)
            && is_placed
            && access.flaw(module).is_none()
            && self.shape(access.ty).is_number()
            && access.alignment.modulus.is_power_of_two()
            && access.alignment.remainder < access.alignment.modulus
            && access.variable.is_none_or(|variable| module.op(variable).is_variable())
            && access.index.into_iter().chain(access.sample).all(|index| self.is_index(module.ty(index)))
            && access.value.into_iter().chain(access.comparator).all(|value| module.ty(value) == access.ty)
    }
}
