//! The operands of the IR's own operations.

use super::operation::{Class, Operation, Shape};
use crate::ir::{Access, Id, Io, Op, Qualifiers, Space};

/// Far past any device, and small enough that arithmetic on locations cannot overflow.
const MOST_SLOTS: u32 = 1 << 16;
const MOST_BLOCK_WORDS: u32 = 16;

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
            Op::RegisterArray => {
                self.args.is_empty() && matches!(self.literals, [1..=u32::MAX]) && module.scalar(self.ty).is_some()
            }
            Op::LoadRegisterElement => matches!(*self.args, [array, _] if self.is_element(array, self.ty)),
            Op::StoreRegisterElement => matches!(*self.args, [array, _, _] if self.is_element(array, self.types[2])),
            Op::LoadSystemValue => self.args.is_empty() && self.literals.len() == 2 && self.shape(self.ty).lanes == 1,
            Op::Descriptor => self.descriptor(),
            Op::Reciprocal | Op::Saturate => self.types == [self.ty] && self.shape(self.ty).class == Class::Float,
            Op::MulHighUnsigned | Op::MulHighSigned => {
                let result = self.shape(self.ty);
                result.class == Class::Integer && self.types.iter().map(|&ty| self.shape(ty)).eq([result; 2])
            }
            Op::EmitCountedVertex | Op::EndCountedPrimitive | Op::StoreVertexCount => {
                self.literals.len() == 1 && matches!(*self.types, [count] if self.is_index(count))
            }
            Op::DriverPure | Op::DriverRead | Op::DriverEffect => self.literals.len() == 1 && self.has_values_only(),
            Op::BufferSize => module.is_buffer_size_valid(self.inst),
            _ => return None,
        })
    }

    fn is_element(&self, array: Id, ty: Id) -> bool {
        self.module.op(array) == Op::RegisterArray && self.module.ty(array) == ty && self.is_index(self.types[1])
    }

    fn descriptor(&self) -> bool {
        let module = self.module;
        let handle_of = |pair: &[Id]| {
            let &[variable, index] = pair else { return None };
            let whole = if module.op(variable) == Op::Variable { module.pointee(variable) } else { None }?;
            let handle = if module.holds_array(variable) { module.part_type(whole, 0)? } else { whole };
            self.is_index(module.ty(index)).then(|| module.op(handle))
        };
        let handles: Option<Vec<Op>> = self.args.chunks(2).map(handle_of).collect();
        let fits = match (module.op(self.ty), handles.as_deref()) {
            (Op::TypeSampledImage, Some([Op::TypeImage | Op::TypeSampledImage, Op::TypeSampler])) => true,
            (Op::TypeImage, Some([Op::TypeSampledImage])) => true,
            (own @ (Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage), Some(&[named])) => own == named,
            _ => false,
        };
        fits && (self.literals.is_empty() || 2 * self.literals.len() == self.args.len())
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
        let has_type = if access.qualifiers.has(Qualifiers::BLOCK) {
            let is_short = module.part_count(access.ty).is_some_and(|words| words <= MOST_BLOCK_WORDS);
            let holds_words = module.operands_if(access.ty, Op::TypeArray).is_some_and(|[word]| module.is_word(word));
            self.op == Op::LoadConstant && is_short && holds_words
        } else {
            self.shape(access.ty).is_number()
        };
        let (op, _, args, _) = access.operands();
        (op, &args[..]) == (self.op, self.args)
            && is_placed
            && access.flaw(module).is_none()
            && has_type
            && access.alignment.modulus.is_power_of_two()
            && access.alignment.remainder < access.alignment.modulus
            && access.variable.is_none_or(|variable| module.op(variable).is_variable())
            && access.index.into_iter().chain(access.sample).all(|index| self.is_index(module.ty(index)))
            && access.value.into_iter().chain(access.comparator).all(|value| module.ty(value) == access.ty)
    }
}
