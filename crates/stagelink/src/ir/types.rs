//! Types: asking about them, and making them.

use super::{Capability, Id, Module, Op, StorageClass};

/// What the bits of a scalar mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum ScalarKind {
    /// An IEEE 754 binary float.
    Float,
    Uint,
    Int,
    Bool,
}

/// A scalar type, apart from any module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Scalar {
    /// What its bits mean.
    pub kind: ScalarKind,
    /// How many it has. A `bool` has one.
    pub bits: u8,
}

impl Scalar {
    /// A boolean.
    pub const BOOL: Scalar = Scalar::new(ScalarKind::Bool, 1);
    /// A 32-bit float.
    pub const F32: Scalar = Scalar::new(ScalarKind::Float, 32);
    /// A 64-bit float.
    pub const F64: Scalar = Scalar::new(ScalarKind::Float, 64);
    /// A signed 32-bit integer.
    pub const I32: Scalar = Scalar::new(ScalarKind::Int, 32);
    /// An unsigned 32-bit integer.
    pub const U32: Scalar = Scalar::new(ScalarKind::Uint, 32);

    /// `bits` must be 1 for a boolean, 16, 32 or 64 for a float, and 8, 16, 32 or 64 for an integer.
    pub const fn new(kind: ScalarKind, bits: u8) -> Scalar {
        Scalar { kind, bits }
    }

    pub(crate) const fn unsigned(bits: u32) -> Scalar {
        Scalar::new(ScalarKind::Uint, bits as u8)
    }

    /// Whether it is a float.
    pub fn is_float(self) -> bool {
        self.kind == ScalarKind::Float
    }

    /// Whether it is an integer, signed or not.
    pub fn is_integer(self) -> bool {
        matches!(self.kind, ScalarKind::Int | ScalarKind::Uint)
    }

    /// The components of a location that it takes.
    pub(crate) fn components(self) -> u32 {
        if self.bits == 64 { 2 } else { 1 }
    }

    /// What computing with it takes.
    pub(crate) fn capability(self) -> Option<Capability> {
        Some(match (self.is_float(), self.bits) {
            (true, 16) => Capability::Float16,
            (true, 64) => Capability::Float64,
            (false, 8) => Capability::Int8,
            (false, 16) => Capability::Int16,
            (false, 64) => Capability::Int64,
            _ => return None,
        })
    }

    pub(crate) fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    pub(crate) fn sign_extend(self, bits: u64) -> i64 {
        (bits << (64 - self.bits)) as i64 >> (64 - self.bits)
    }

    /// The number that the bits of a float stand for.
    pub(crate) fn float_value(self, bits: u64) -> f64 {
        match self.bits {
            16 => half::f16::from_bits(bits as u16).to_f64(),
            32 => f64::from(f32::from_bits(bits as u32)),
            _ => f64::from_bits(bits),
        }
    }

    /// The bits of the float nearest to `value`.
    pub(crate) fn float_bits(self, value: f64) -> u64 {
        match self.bits {
            16 => {
                // `from_f64` differs between processors. This one ignores the low word, so a bit stands in for it.
                let sticky = u64::from(value.to_bits() as u32 != 0) << 32;
                half::f16::from_f64_const(f64::from_bits(value.to_bits() | sticky)).to_bits().into()
            }
            32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }
}

/// The scalar and the length of a scalar or vector type, kept in its instruction because every pass asks for them.
#[derive(Clone, Copy)]
pub(super) struct PackedShape(u8);

impl PackedShape {
    pub const OTHER: PackedShape = PackedShape::new(0, 1);

    const SCALARS: [Option<Scalar>; 16] = {
        const fn some(kind: ScalarKind, bits: u8) -> Option<Scalar> {
            Some(Scalar::new(kind, bits))
        }
        let mut table = [None; 16];
        table[1] = Some(Scalar::BOOL);
        let mut size = 0;
        while size < 4 {
            table[4 + size] = some(ScalarKind::Uint, 8 << size);
            table[8 + size] = some(ScalarKind::Int, 8 << size);
            table[12 + size] = some(ScalarKind::Float, 8 << size);
            size += 1;
        }
        table
    };

    /// `scalar` is a position in `SCALARS`.
    const fn new(scalar: u8, lanes: u8) -> PackedShape {
        PackedShape(lanes << 4 | scalar)
    }

    /// The element of a vector must be defined already, as the validator checks.
    #[cold]
    pub fn of(module: &Module, op: Op, args: &[Id], literals: &[u32]) -> PackedShape {
        let size = |bits: u32| bits.ilog2() as u8 - 3;
        match (op, args, literals) {
            (Op::TypeVector, &[element], &[lanes @ 2..=4]) => {
                PackedShape::new(module.inst(module.resolve(element)).shape.0 & 15, lanes as u8)
            }
            (Op::TypeBool, ..) => PackedShape::new(1, 1),
            (Op::TypeInt, _, &[bits @ (8 | 16 | 32 | 64), signed]) => {
                PackedShape::new(if signed == 0 { 4 } else { 8 } + size(bits), 1)
            }
            (Op::TypeFloat, _, &[bits @ (16 | 32 | 64)]) => PackedShape::new(12 + size(bits), 1),
            _ => PackedShape::OTHER,
        }
    }
}

impl Module {
    /// The scalar of a scalar or vector type. Floats in other encodings than IEEE 754 have none.
    #[inline]
    pub fn scalar(&self, ty: Id) -> Option<Scalar> {
        PackedShape::SCALARS[usize::from(self.inst(ty).shape.0 & 15)]
    }

    /// The scalar of a type that is known to be a scalar or vector.
    pub(crate) fn scalar_of(&self, ty: Id) -> Scalar {
        self.scalar(ty).expect("the type is a scalar or a vector")
    }

    /// The length of a vector type, and 1 for any other type.
    #[inline(always)]
    pub fn lane_count(&self, ty: Id) -> u32 {
        u32::from(self.inst(ty).shape.0 >> 4)
    }

    /// The element of a vector type, or any other type itself.
    #[inline(always)]
    pub fn lane_type(&self, ty: Id) -> Id {
        if self.op(ty) == Op::TypeVector { self.arg(ty, 0) } else { ty }
    }

    /// The number of parts of a composite type, unless run time or specialization decides it.
    #[inline]
    pub fn part_count(&self, ty: Id) -> Option<u32> {
        match self.op(ty) {
            Op::TypeVector | Op::TypeMatrix => Some(self.literal(ty, 0)),
            Op::TypeArray => self.constant_u32(self.arg(ty, 1)),
            Op::TypeStruct => Some(self.arg_count(ty) as u32),
            _ => None,
        }
    }

    /// The type of a composite's part. Only a struct looks at `index`.
    #[inline]
    pub fn part_type(&self, ty: Id, index: u32) -> Option<Id> {
        match self.op(ty) {
            Op::TypeStruct => self.get_arg(ty, index as usize),
            Op::TypeVector
            | Op::TypeMatrix
            | Op::TypeArray
            | Op::TypeRuntimeArray
            | Op::TypeVectorIdEXT
            | Op::TypeCooperativeMatrixKHR
            | Op::TypeCooperativeMatrixNV
            | Op::TypeNodePayloadArrayAMDX => Some(self.arg(ty, 0)),
            _ => None,
        }
    }

    /// Whether values of this scalar may be computed with. Storage capabilities allow only loading, storing and
    /// converting them: no constants, no composites, no local variables.
    #[inline]
    pub(crate) fn can_compute_with(&self, scalar: Scalar) -> bool {
        scalar.bits == 32 || scalar.capability().is_none_or(|capability| self.has_capability(capability))
    }

    pub(crate) fn void_type(&mut self) -> Id {
        self.intern(Op::TypeVoid, Id::NONE, &[], &[])
    }

    /// The type of a scalar.
    pub fn scalar_type(&mut self, scalar: Scalar) -> Id {
        let bits: u32 = scalar.bits.into();
        match scalar.kind {
            ScalarKind::Bool => self.intern(Op::TypeBool, Id::NONE, &[], &[]),
            ScalarKind::Float => self.intern(Op::TypeFloat, Id::NONE, &[], &[bits]),
            kind => self.intern(Op::TypeInt, Id::NONE, &[], &[bits, u32::from(kind == ScalarKind::Int)]),
        }
    }

    /// A vector of `lanes` values of a scalar type, or that type itself for one lane.
    pub fn vector_type(&mut self, lane_type: Id, lanes: u32) -> Id {
        if lanes == 1 { lane_type } else { self.intern(Op::TypeVector, Id::NONE, &[lane_type], &[lanes]) }
    }

    /// The type with so many lanes of a scalar.
    pub fn numeric_type(&mut self, scalar: Scalar, lanes: u32) -> Id {
        let lane_type = self.scalar_type(scalar);
        self.vector_type(lane_type, lanes)
    }

    /// An array with no stride.
    pub fn array_type(&mut self, element: Id, length: u32) -> Id {
        let length = self.uint(length);
        self.intern(Op::TypeArray, Id::NONE, &[element, length], &[])
    }

    pub(crate) fn pointer_type(&mut self, storage: StorageClass, pointee: Id) -> Id {
        self.intern(Op::TypePointer, Id::NONE, &[pointee], &[storage.0])
    }
}

#[cfg(test)]
mod tests {
    use super::{Scalar, ScalarKind};

    #[test]
    fn a_half_is_rounded_once_to_the_nearest() {
        let half = |value| Scalar::new(ScalarKind::Float, 16).float_bits(value);
        let (tie, tiny) = (1.0 + 0.5f64.powi(11), 0.5f64.powi(40));
        assert_eq!([half(tie - tiny), half(tie), half(tie + tiny)], [0x3c00, 0x3c00, 0x3c01]);
        assert_eq!([half(-tie - tiny), half(65520.0 - tiny * 1024.0), half(65520.0)], [0xbc01, 0x7bff, 0x7c00]);
        assert_eq!([half(0.5f64.powi(25)), half(0.5f64.powi(25) * (1.0 + tiny))], [0, 1]);
    }
}
