//! Constants. Specialization constants are never looked into.

use rustc_hash::FxHashSet;

use super::{Id, Ids, Module, Op, Scalar, ScalarKind};
use crate::grammar::Set;

impl Module {
    /// Whether a value is known now. `Undef` is, since it counts as zero.
    #[inline]
    pub fn is_constant(&self, id: Id) -> bool {
        use Op as O;
        matches!(
            self.op(id),
            O::Constant | O::ConstantTrue | O::ConstantFalse | O::ConstantComposite | O::ConstantNull | O::Undef
        )
    }

    /// The bits of a constant scalar, zero-extended.
    #[inline]
    pub fn constant_bits(&self, id: Id) -> Option<u64> {
        match self.op(id) {
            Op::Constant => {
                let words = self.literals(id);
                let bits = u64::from(words[0]) | u64::from(words.get(1).copied().unwrap_or(0)) << 32;
                Some(bits & self.scalar(self.ty(id))?.mask())
            }
            Op::ConstantTrue => Some(1),
            Op::ConstantFalse => Some(0),
            Op::ConstantNull | Op::Undef if self.lane_count(self.ty(id)) == 1 => self.scalar(self.ty(id)).map(|_| 0),
            _ => None,
        }
    }

    /// What a `SpecConstantOp` computes from its operands, and the literals of that operation.
    pub fn specialized_operation(&self, id: Id) -> Option<(Op, &[u32])> {
        match (self.op(id), self.literals(id)) {
            (Op::SpecConstantOp, [opcode, literals @ ..]) => Some((Op::from_opcode(Set::Core, *opcode)?, literals)),
            _ => None,
        }
    }

    /// A constant index or length.
    #[inline]
    pub fn constant_u32(&self, id: Id) -> Option<u32> {
        u32::try_from(self.constant_bits(id)?).ok()
    }

    /// The constant of a scalar type with these bits. Panics for any other type.
    pub fn constant(&mut self, ty: Id, bits: u64) -> Id {
        let scalar = self.scalar(ty).expect("a constant made of bits has a scalar type");
        let bits = bits & scalar.mask();
        // SPIR-V wants narrow signed integers sign-extended to a word.
        let low = if scalar.kind == ScalarKind::Int { scalar.sign_extend(bits) as u32 } else { bits as u32 };
        match scalar.bits {
            1 => self.intern(if bits == 0 { Op::ConstantFalse } else { Op::ConstantTrue }, ty, &[], &[]),
            64 => self.intern(Op::Constant, ty, &[], &[low, (bits >> 32) as u32]),
            _ => self.intern(Op::Constant, ty, &[], &[low]),
        }
    }

    /// The constant with the type of `value` that has these bits in every lane.
    pub(crate) fn constant_like(&mut self, value: Id, bits: u64) -> Id {
        self.splat(self.ty(value), bits)
    }

    /// A 32-bit unsigned constant.
    pub fn uint(&mut self, value: u32) -> Id {
        let ty = self.scalar_type(Scalar::U32);
        self.intern(Op::Constant, ty, &[], &[value])
    }

    /// A 32-bit signed constant.
    pub fn int(&mut self, value: i32) -> Id {
        let ty = self.scalar_type(Scalar::I32);
        self.constant(ty, value as u64)
    }

    /// A 32-bit float constant.
    pub fn float(&mut self, value: f32) -> Id {
        let ty = self.scalar_type(Scalar::F32);
        self.constant(ty, value.to_bits().into())
    }

    /// A boolean constant.
    pub fn boolean(&mut self, value: bool) -> Id {
        let ty = self.scalar_type(Scalar::BOOL);
        self.constant(ty, value.into())
    }

    /// The constant of a scalar or vector type that has these bits in every lane. Panics for any other type.
    pub fn splat(&mut self, ty: Id, bits: u64) -> Id {
        let lane = self.constant(self.lane_type(ty), bits);
        match self.lane_count(ty) {
            1 => lane,
            count => self.constant_composite(ty, &Ids::from_elem(lane, count as usize)),
        }
    }

    pub(crate) fn constant_composite(&mut self, ty: Id, parts: &[Id]) -> Id {
        self.intern(Op::ConstantComposite, ty, parts, &[])
    }

    /// Zero of any type. It is `Undef` where SPIR-V has no null.
    pub fn zero(&mut self, ty: Id) -> Id {
        match self.scalar(ty) {
            Some(scalar) if self.can_compute_with(scalar) => self.splat(ty, 0),
            _ => self.intern(if self.has_null(ty) { Op::ConstantNull } else { Op::Undef }, ty, &[], &[]),
        }
    }

    pub(crate) fn unwritten(&mut self, ty: Id) -> Id {
        self.intern(Op::Unwritten, ty, &[], &[])
    }

    fn has_null(&self, ty: Id) -> bool {
        !self.type_contains(ty, |part| match self.op(part) {
            Op::TypeVector | Op::TypeMatrix | Op::TypeArray | Op::TypeStruct | Op::TypeCooperativeMatrixKHR => false,
            _ => !self.scalar(part).is_some_and(|scalar| self.can_compute_with(scalar)),
        })
    }

    /// Whether `test` holds for a type or for any part of it. Pointers are not followed.
    pub(crate) fn type_contains(&self, ty: Id, mut test: impl FnMut(Id) -> bool) -> bool {
        let mut pending: Ids = smallvec::smallvec![ty];
        let mut seen = FxHashSet::default();
        while let Some(part) = pending.pop() {
            if test(part) {
                return true;
            }
            if self.op(part) != Op::TypeStruct {
                pending.extend(self.part_type(part, 0));
            } else if seen.insert(part) {
                pending.extend(self.args(part));
            }
        }
        false
    }
}
