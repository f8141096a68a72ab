//! A pointer as a variable and a byte offset, and the loads and stores that go through one.

use super::layout::{Layout, Pointee, is_address};
use super::scopes;
use crate::ir::{Access, Alignment, Builder, Flags, Id, Ids, Math, Op, Qualifiers, Scalar, Space};

#[derive(Clone, Copy)]
pub(super) struct Pointer {
    /// The access to its first byte, with `Id::NONE` for an `offset` of zero.
    pub start: Access,
    pub pointee: Pointee,
    pub is_explicit: bool,
    /// It points to an array of descriptors, so the next index chooses one.
    pub awaits_index: bool,
}

impl Pointer {
    pub fn new(space: Space, variable: Option<Id>, pointee: Pointee) -> Pointer {
        let start = Access::new(space, variable, pointee.ty());
        Pointer { start, pointee, is_explicit: true, awaits_index: false }
    }

    /// Follows one index of an access chain.
    pub fn step(&mut self, b: &mut Builder<'_>, layout: &Layout, mut index: Id) {
        if std::mem::take(&mut self.awaits_index) {
            self.note_uniformity(b.flags(index));
            self.start.index = Some(index);
            self.pointee = Pointee::new(b.part_type(self.pointee.ty(), 0).unwrap_or(Id::NONE), self.pointee.qualifiers);
        } else if b.op(self.pointee.ty()) == Op::TypeStruct {
            *self = self.part(b, layout, b.constant_u32(index).expect("a member's index is constant"));
        } else {
            if let (Space::ConstantData, Some(count)) = (self.start.space, b.part_count(self.pointee.ty())) {
                index = clamp(b, index, count - 1);
            }
            let (stride, element) = layout.element(b, self.pointee);
            self.pointee = element;
            self.advance(b, index, stride);
        }
    }

    pub fn note_uniformity(&mut self, flags: Flags) {
        if flags.has(Flags::NON_UNIFORM) {
            self.pointee.qualifiers |= Qualifiers::NON_UNIFORM;
        }
    }

    /// Moves on by a signed number of strides.
    pub fn advance(&mut self, b: &mut Builder<'_>, index: Id, stride: u32) {
        let bits: u32 = if self.start.space == Space::Physical { 64 } else { 32 };
        if let Some(known) = b.constant_bits(index) {
            let bytes = b.scalar_of(b.ty(index)).sign_extend(known).wrapping_mul(stride.into());
            // A far address leaves half of the range of `base` to the parts of what lies there.
            if bits == 32 || bytes.saturating_add(self.start.base.into()).unsigned_abs() < 1 << 30 {
                self.start = self.start.part(bytes as i32, self.pointee.ty());
                return;
            }
        }
        let m = Math::new(b);
        let bytes = m.mul(m.resize(Op::SConvert, bits, index), u64::from(stride));
        self.start.offset = self.start.offset.some().map_or(bytes, |offset| m.add(offset, bytes));
        self.start.alignment = self.start.alignment.plus_multiple_of(stride);
    }

    pub fn part(&self, b: &Builder<'_>, layout: &Layout, index: u32) -> Pointer {
        let (offset, pointee) = layout.part(b, self.pointee, index);
        Pointer { start: self.start.part(offset as i32, pointee.ty()), pointee, ..*self }
    }

    /// The access to the scalar or vector that it points to.
    pub fn access(&self, b: &mut Builder<'_>) -> Access {
        let ty = match b.scalar(self.pointee.ty()) {
            Some(Scalar::BOOL) => {
                let lanes = b.lane_count(self.pointee.ty());
                b.numeric_type(Scalar::U32, lanes)
            }
            Some(_) => self.pointee.ty(),
            None => b.scalar_type(Scalar::unsigned(64)),
        };
        let scalar = b.scalar_of(ty);
        b.allow_arithmetic(scalar);
        let mut access = Access { ty, qualifiers: self.pointee.qualifiers, ..self.start };
        access.offset = access.offset.some().unwrap_or_else(|| b.uint(0));
        if access.index.is_none() {
            access.qualifiers = access.qualifiers.without(Qualifiers::NON_UNIFORM);
        }
        if access.qualifiers.has(Qualifiers::COHERENT) && access.scope == 0 {
            access.scope = scopes::widest_scope(b);
        }
        // Every layout aligns a scalar to its size.
        let lane_bytes = u32::from(scalar.bits) / 8;
        if access.alignment.modulus < lane_bytes {
            access.alignment = Alignment { modulus: lane_bytes, remainder: 0 };
        }
        access
    }

    /// Loads what it points to, one scalar or vector at a time.
    pub fn load(&self, b: &mut Builder<'_>, layout: &Layout) -> Id {
        let mut values = Vec::new();
        let mut stack = vec![(*self, false)];
        while let Some((pointer, is_ready)) = stack.pop() {
            let count = b.part_count(pointer.pointee.ty()).unwrap_or(0);
            if is_ready {
                let parts: Ids = values.drain(values.len() - count as usize..).collect();
                values.push(b.emit(Op::CompositeConstruct, pointer.pointee.ty(), &parts, &[]));
            } else if pointer.pointee.is_leaf(b) {
                values.push(pointer.load_leaf(b));
            } else {
                stack.push((pointer, true));
                stack.extend((0..count).rev().map(|index| (pointer.part(b, layout, index), false)));
            }
        }
        values[0]
    }

    fn load_leaf(&self, b: &mut Builder<'_>) -> Id {
        let access = self.access(b);
        let value = b.access(&access);
        match self.pointee.ty() {
            ty if ty == access.ty => value,
            ty if is_address(b, ty) => b.emit(Op::ConvertUToPtr, ty, &[value], &[]),
            _ => Math::new(b).compare(Op::INotEqual, value, 0),
        }
    }

    /// Stores a value, one scalar or vector at a time.
    pub fn store(&self, b: &mut Builder<'_>, layout: &Layout, value: Id) {
        let mut stack = vec![(*self, value, None)];
        while let Some((pointer, whole, index)) = stack.pop() {
            let value = index.map_or(whole, |index| b.extract(whole, index));
            if pointer.pointee.is_leaf(b) {
                pointer.store_leaf(b, value);
            } else {
                let parts = (0..b.part_count(pointer.pointee.ty()).unwrap_or(0)).rev();
                stack.extend(parts.map(|index| (pointer.part(b, layout, index), value, Some(index))));
            }
        }
    }

    fn store_leaf(&self, b: &mut Builder<'_>, value: Id) {
        let access = self.access(b);
        let value = match self.pointee.ty() {
            ty if ty == access.ty => value,
            ty if is_address(b, ty) => address_of(b, value),
            _ => {
                let one = b.splat(access.ty, 1);
                Math::new(b).select(value, one, 0)
            }
        };
        b.access(&Access { value: Some(value), ..access });
    }
}

/// A physical pointer as a 64-bit integer.
pub(super) fn address_of(b: &mut Builder<'_>, pointer: Id) -> Id {
    b.allow_arithmetic(Scalar::unsigned(64));
    let ty = b.scalar_type(Scalar::unsigned(64));
    match b.op(pointer) {
        Op::ConvertUToPtr => {
            let number = b.arg(pointer, 0);
            Math::new(b).resize(Op::UConvert, 64, number)
        }
        Op::Undef | Op::ConstantNull => b.zero(ty),
        _ => b.emit(Op::ConvertPtrToU, ty, &[pointer], &[]),
    }
}

/// Keeps an index within its table, since nothing else checks the bounds of constant data.
fn clamp(b: &mut Builder<'_>, index: Id, last: u32) -> Id {
    if let Some(known) = b.constant_bits(index) {
        return b.uint(known.min(last.into()) as u32);
    }
    let m = Math::new(b);
    m.umin(m.resize(Op::UConvert, 32, index), u64::from(last))
}
