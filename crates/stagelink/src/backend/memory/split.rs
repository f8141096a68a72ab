//! Makes memory accesses smaller: to what is used, and to what the hardware can do.

use std::ops::Range;

use super::scopes;
use crate::analysis::Liveness;
use crate::backend::Shape;
use crate::backend::bytes::Bytes;
use crate::ir::{Access, Alignment, Builder, Id, Keeps, Lane, Lanes, Math, Module, Op, Progress, Scalar, Space};

impl Shape {
    /// Of `lanes` lanes of `bits` bits at the place of `access`.
    pub(super) fn at(access: &Access, bits: u32, lanes: u32) -> Shape {
        Shape {
            space: access.space,
            is_store: access.is_store(),
            bits,
            lanes,
            alignment: access.alignment.bytes(),
            hole: 0,
        }
    }

    /// An aligned word is legal whatever the target says.
    fn is_legal(&self, legal: &mut impl FnMut(&Shape) -> bool) -> bool {
        (self.bits, self.lanes) == (32, 1) && self.alignment >= 4 || legal(self)
    }

    /// Its type: made of `scalar` if that has the right size, and otherwise of unsigned integers.
    pub(super) fn ty(&self, module: &mut Module, scalar: Option<Scalar>) -> Id {
        let scalar = scalar.filter(|scalar| u32::from(scalar.bits) == self.bits).unwrap_or(Scalar::unsigned(self.bits));
        module.allow_arithmetic(scalar);
        module.numeric_type(scalar, self.lanes)
    }
}

/// Drops the lanes that nothing uses from both ends of each load. The pass `shrink-loads`.
///
/// A load that `legal` accepts shrinks only as far as it stays legal, since it would be split otherwise.
pub fn shrink_loads(module: &mut Module, mut legal: impl FnMut(&Shape) -> bool) -> Progress {
    module.functions().into_iter().fold(Progress::NONE, |sum, func| {
        let liveness = Liveness::new(module, func);
        sum | module.rewrite_ops_in(func, Keeps::CONTROL_FLOW, Op::is_memory_access, |b, inst| {
            let load = Module::access(b, inst).filter(|access| access.is_plain() && !access.is_store())?;
            let (count, bits) = (b.lane_count(load.ty), b.scalar(load.ty)?.bits.into());
            let live = liveness.lanes(inst) & ((1 << count) - 1);
            let used = live.trailing_zeros()..64 - live.leading_zeros();
            if live == 0 || used.len() == count as usize {
                return None;
            }
            let mut is_legal = |lanes: &Range<u32>| {
                Shape::at(&load.lane(b, lanes.start), bits, lanes.len() as u32).is_legal(&mut legal)
            };
            let windows = (0..=used.start).flat_map(|first| (used.end..=count).map(move |end| first..end));
            let Range { start: first, end } = match is_legal(&(0..count)) {
                true => windows.filter(is_legal).min_by_key(Range::len)?,
                false => used,
            };
            if end - first == count {
                return None;
            }
            let lane = load.lane(b, first);
            let ty = b.vector_type(lane.ty, end - first);
            let value = b.access(&Access { ty, ..lane });
            let lanes: Lanes = (0..count).map(|index| Lane::new(value, index.clamp(first, end - 1) - first)).collect();
            Some(b.gather(&lanes))
        })
    })
}

/// Splits each load and store into the largest pieces that `legal` accepts.
///
/// An aligned 32-bit scalar is always taken to be legal. Where nothing else is, a load takes the word around its
/// bytes, and a store changes them in that word: with two atomics, unless the memory is the invocation's own.
pub fn split_memory(module: &mut Module, mut legal: impl FnMut(&Shape) -> bool) -> Progress {
    module.rewrite_accesses(Keeps::CONTROL_FLOW, |b, _, access| {
        let (scalar, size) = (b.scalar(access.ty)?, b.byte_size(access.ty));
        let mut legal = |shape: &Shape| shape.is_legal(&mut legal);
        if access.atomic.is_some() || legal(&Shape::at(&access, scalar.bits.into(), b.lane_count(access.ty))) {
            return None;
        }
        let m = Math::new(b);
        let mut bytes = access.value.map_or_else(Bytes::default, |value| Bytes::of(&m, value));
        let (mut done, mut last): (u32, Id) = (0, Id::NONE);
        while done < size {
            let rest = access.part(done as i32, access.ty);
            let Some(shape) = largest_shape(&rest, scalar, size - done, &mut legal) else {
                let word = Word::around(&m, &rest, size - done);
                match access.value {
                    Some(_) => last = word.store(&m, bytes.word(&m, done, word.bytes)),
                    None => bytes.put_low_bytes(done, word.bytes, word.load(&m)),
                }
                done += word.bytes;
                continue;
            };
            let ty = shape.ty(&mut m.b(), Some(scalar));
            let value = access.value.map(|_| bytes.get(&m, done, ty));
            last = m.b().access(&Access { ty, value, ..rest });
            if value.is_none() {
                bytes.put(&m, done, last);
            }
            done += shape.bytes();
        }
        Some(if access.is_store() { last } else { bytes.get(&m, 0, access.ty) })
    })
}

/// Of two shapes of one size, the one whose lanes are those of the access wins.
fn largest_shape(access: &Access, scalar: Scalar, most: u32, legal: &mut impl FnMut(&Shape) -> bool) -> Option<Shape> {
    let sizes = [32, 24, 16, 12, 8, 6, 4, 3, 2, 1].into_iter().filter(|&bytes| bytes <= most);
    sizes.flat_map(|bytes| shapes_of(access, bytes, Some(scalar))).find(|shape| legal(shape))
}

/// The ways to access `bytes` bytes, best first. Only values that have 64-bit lanes get such.
pub(super) fn shapes_of(access: &Access, bytes: u32, scalar: Option<Scalar>) -> impl Iterator<Item = Shape> {
    let own = scalar.map(|scalar| scalar.bits.into());
    let widths = own.into_iter().chain([32, 16, 8].into_iter().filter(move |&bits| Some(bits) != own));
    let fitting = widths.filter(move |&bits| (bytes * 8).is_multiple_of(bits) && bytes * 8 / bits <= 4);
    fitting.map(move |bits| Shape::at(access, bits, bytes * 8 / bits))
}

/// The aligned word that holds the first bytes of an access.
struct Word {
    access: Access,
    /// The bit at which those bytes start, unless it is 0.
    shift: Option<Id>,
    bytes: u32,
}

impl Word {
    fn around(m: &Math<'_, '_>, access: &Access, most: u32) -> Word {
        let ty = m.b().scalar_type(Scalar::U32);
        let access = Access { ty, value: None, ..*access };
        if access.alignment.modulus >= 4 {
            let position = access.alignment.remainder % 4;
            let shift = (position != 0).then(|| m.uint(8 * position));
            return Word { access: access.part(-(position as i32), ty), shift, bytes: most.min(4 - position) };
        }
        let sum = whole_offset(&mut m.b(), &access);
        let shift = m.shl(m.and(m.resize(Op::UConvert, 32, sum), 3), 3);
        let alignment = Alignment::START.plus_multiple_of(4);
        let bytes = most.min(access.alignment.bytes());
        Word { access: Access { offset: m.and(sum, !3), base: 0, alignment, ..access }, shift: Some(shift), bytes }
    }

    fn load(&self, m: &Math<'_, '_>) -> Id {
        let word = m.b().access(&self.access);
        self.shift.map_or(word, |shift| m.shr(word, shift))
    }

    fn store(&self, m: &Math<'_, '_>, value: Id) -> Id {
        let place = |bits: Id| self.shift.map_or(bits, |shift| m.shl(bits, shift));
        let mask = m.uint(u32::MAX >> (32 - 8 * self.bytes));
        let kept = m.call(Op::Not, &[place(mask)]);
        let set = place(m.and(value, mask));
        if self.access.space == Space::Scratch {
            let old = m.b().access(&self.access);
            let new = m.or(m.and(old, kept), set);
            return m.b().access(&Access { value: Some(new), ..self.access });
        }
        let is_local = matches!(self.access.space, Space::Shared | Space::TaskPayload);
        let scope = if is_local { scopes::WORKGROUP } else { scopes::widest_scope(&m.b()) };
        let change =
            |op: Op, value: Id| m.b().access(&Access { atomic: Some(op), value: Some(value), scope, ..self.access });
        change(Op::AtomicAnd, kept);
        change(Op::AtomicOr, set)
    }
}

/// The sum of an access's offset and base.
pub(super) fn whole_offset(b: &mut Builder<'_>, access: &Access) -> Id {
    let (base, ty) = (i64::from(access.base) as u64, b.ty(access.offset));
    match b.constant_bits(access.offset) {
        Some(offset) => b.constant(ty, offset.wrapping_add(base)),
        None if base == 0 => access.offset,
        None => Math::new(b).add(access.offset, base),
    }
}
