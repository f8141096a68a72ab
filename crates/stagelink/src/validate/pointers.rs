//! The types of loads, stores, access chains and atomics.

use super::operation::is_data;
use super::operation::{Class, Operation, Shape};
use crate::grammar::ops;
use crate::ir::{Id, Op, StorageClass};

impl Operation<'_> {
    /// Whether the types are right, if the operation is one of these.
    #[inline(always)]
    pub(super) fn memory(&self) -> Option<bool> {
        let (module, ty) = (self.module, self.ty);
        let are_indices = |types: &[Id]| types.iter().all(|&index| self.is_index(index));
        Some(match (self.op, self.types) {
            (Op::Load, &[pointer, ref scopes @ ..]) => self.points_to(pointer, ty) && are_indices(scopes),
            (Op::Store, &[pointer, value, ref scopes @ ..]) => {
                self.points_to(pointer, value) && self.is_writable() && are_indices(scopes)
            }
            (Op::CopyMemory, &[target, source, ref scopes @ ..]) => {
                let copied = self.pointee(target).or(self.pointee(source)).unwrap_or(Id::NONE);
                self.points_to(target, copied)
                    && self.points_to(source, copied)
                    && self.is_writable()
                    && are_indices(scopes)
            }
            (ops!(AccessChain InBoundsAccessChain), &[base, ref indices @ ..]) => {
                are_indices(indices) && self.chain_fits(base, &self.args[1..])
            }
            (ops!(PtrAccessChain InBoundsPtrAccessChain), &[base, ref indices @ ..]) => {
                are_indices(indices) && self.chain_fits(base, &self.args[2..])
            }
            (Op::ArrayLength, &[pointer]) => {
                let block = self.pointee(pointer).unwrap_or(Id::NONE);
                let array = module.part_type(block, self.literals[0]);
                self.is_index(ty)
                    && module.op(block) == Op::TypeStruct
                    && array.is_some_and(|array| module.op(array) == Op::TypeRuntimeArray)
            }
            (Op::ImageTexelPointer, &[image, coordinate, sample]) => {
                self.is_pointer(ty)
                    && module.storage_class(self.inst) == Some(StorageClass::Image)
                    && self.pointee(image).is_some_and(|image| module.op(image) == Op::TypeImage)
                    && self.shape(coordinate).class == Class::Integer
                    && self.is_index(sample)
            }
            (Op::AtomicStore, &[pointer, scope, ordering, value]) => {
                self.is_atomic(pointer, value, &[scope, ordering], &[])
            }
            (ops!(AtomicCompareExchange AtomicCompareExchangeWeak), &[pointer, ref rest @ ..]) => {
                self.is_atomic(pointer, ty, &rest[..3], &rest[3..])
            }
            (
                ops!(AtomicLoad AtomicExchange AtomicIIncrement AtomicIDecrement AtomicIAdd AtomicISub AtomicSMin)
                | ops!(AtomicUMin AtomicSMax AtomicUMax AtomicAnd AtomicOr AtomicXor)
                | ops!(AtomicFAddEXT AtomicFMinEXT AtomicFMaxEXT),
                &[pointer, ref rest @ ..],
            ) => self.is_atomic(pointer, ty, &rest[..2], &rest[2..]),
            _ => return None,
        })
    }

    pub(super) fn is_pointer(&self, ty: Id) -> bool {
        matches!(self.module.op(ty), ops!(TypePointer TypeUntypedPointerKHR))
    }

    #[inline(always)]
    pub(super) fn pointee(&self, pointer: Id) -> Option<Id> {
        (self.module.op(pointer) == Op::TypePointer).then(|| self.module.arg(pointer, 0))
    }

    /// Whether a pointer of this type can load or store a `value`.
    #[inline(always)]
    pub(super) fn points_to(&self, pointer: Id, value: Id) -> bool {
        (self.pointee(pointer) == Some(value) || self.module.op(pointer) == Op::TypeUntypedPointerKHR)
            && is_data(self.module, value)
            && self.module.op(value) != Op::TypeRuntimeArray
    }

    #[inline(always)]
    fn is_writable(&self) -> bool {
        use StorageClass as S;
        !matches!(self.module.storage_class(self.args[0]), Some(S::Input | S::UniformConstant | S::PushConstant))
    }

    fn chain_fits(&self, base: Id, indices: &[Id]) -> bool {
        let module = self.module;
        let step = |ty: Id, &index: &Id| match module.op(ty) {
            Op::TypeStruct if module.op(index) == Op::Undef => None,
            Op::TypeStruct => module.part_type(ty, module.constant_u32(index)?),
            _ => module.part_type(ty, 0),
        };
        let reached = self.pointee(base).and_then(|whole| indices.iter().try_fold(whole, step));
        reached.is_some() && reached == self.pointee(self.ty) && module.literals(base)[0] == module.literals(self.ty)[0]
    }

    fn is_atomic(&self, pointer: Id, ty: Id, controls: &[Id], values: &[Id]) -> bool {
        self.shape(ty).is_number()
            && self.points_to(pointer, ty)
            && controls.iter().all(|&control| self.shape(control) == Shape::integer(32, 1))
            && values.iter().all(|&value| value == ty)
    }
}
