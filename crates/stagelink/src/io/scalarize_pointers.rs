//! Splits a `Load` or `Store` of a composite into one for each scalar, keeping track of their alignment.

use smallvec::SmallVec;

use super::lanes::split_lanes;
use crate::grammar::memory_operands::ALIGNED;
use crate::ir::{BufferCursor, Builder, Flags, Id, Ids, Module, Op};

/// The most scalars that one access is split into, and the most composites that they may lie in.
const MOST_PARTS: u32 = 256;

pub(super) fn can_split_through_pointer(module: &Module, ty: Id) -> bool {
    if module.op(ty) == Op::TypeVector {
        return module.scalar(ty).is_some();
    }
    let (mut scalars, mut composites): (u32, u32) = (0, 0);
    let mut pending: Ids = smallvec::smallvec![ty];
    while let Some(part) = pending.pop() {
        match (module.part_count(part), module.scalar(part)) {
            (Some(count), _) if count <= MOST_PARTS => {
                composites += 1;
                pending.extend((0..count).filter_map(|index| module.part_type(part, index)));
            }
            (None, Some(scalar)) if module.can_compute_with(scalar) => scalars += 1,
            (None, None) if module.op(part) == Op::TypePointer => scalars += 1,
            _ => return false,
        }
        if scalars.max(composites) > MOST_PARTS {
            return false;
        }
    }
    composites > 0
}

/// Adds the pieces of an access, and returns what replaces it.
pub(super) fn split_through_pointer(b: &mut Builder<'_>, inst: Id) -> Id {
    let (pointer, value) = pointer_and_value(b, inst);
    let root = BufferCursor::new(b.pointee(b.root(pointer)).unwrap_or(Id::NONE));
    let step = |cursor: BufferCursor, &index: &Id| cursor.part(b, b.constant_u32(index).unwrap_or(0));
    let cursor = b.path(pointer).iter().try_fold(root, step).map(BufferCursor::rebased);
    let whole = Part { ty: b.pointee(pointer).unwrap_or(Id::NONE), cursor };
    split(b, inst, &mut Ids::new(), whole, value)
}

/// What a `Load` or `Store` goes through, and what a store writes.
pub(super) fn pointer_and_value(module: &Module, inst: Id) -> (Id, Option<Id>) {
    let [pointer] = module.operands(inst);
    (pointer, module.as_store(inst).map(|store| store.value))
}

/// A part of what the pointer leads to.
#[derive(Clone, Copy)]
struct Part {
    ty: Id,
    /// Its offset counts from the pointer. Memory without an explicit layout has none.
    cursor: Option<BufferCursor>,
}

fn split(b: &mut Builder<'_>, inst: Id, path: &mut Ids, whole: Part, value: Option<Id>) -> Id {
    let Some(count) = b.part_count(whole.ty) else { return piece(b, inst, path, whole, value) };
    let mut descend = |b: &mut Builder<'_>, index: u32, value: Option<Id>| {
        let ty = b.part_type(whole.ty, index).unwrap_or(Id::NONE);
        let cursor = whole.cursor.and_then(|cursor| cursor.part(b, index));
        path.push(b.uint(index));
        let part = split(b, inst, path, Part { ty, cursor }, value);
        path.pop();
        part
    };
    if b.op(whole.ty) == Op::TypeVector {
        return split_lanes(b, inst, whole.ty, value, u32::MAX, descend);
    }
    let parts: Ids = (0..count)
        .map(|index| {
            let part = value.map(|value| b.extract(value, index));
            descend(b, index, part)
        })
        .collect();
    if value.is_some() { Id::NONE } else { b.emit(Op::CompositeConstruct, whole.ty, &parts, &[]) }
}

/// A copy of the access for one scalar.
fn piece(b: &mut Builder<'_>, inst: Id, path: &[Id], part: Part, value: Option<Id>) -> Id {
    let (whole, _) = pointer_and_value(b, inst);
    let (pointer, flags) = (b.access_chain(whole, path), b.flags(whole) & Flags::NON_UNIFORM);
    b.set_flags(pointer, flags);
    let mut literals: SmallVec<[u32; 2]> = b.literals(inst).into();
    if let [mask, alignment, ..] = &mut *literals
        && *mask & ALIGNED != 0
    {
        let distance = part.cursor.map_or(b.byte_size(part.ty), |cursor| cursor.offset);
        *alignment = 1 << (*alignment | distance | 1 << 31).trailing_zeros();
    }
    let mut args: Ids = std::iter::once(pointer).chain(value).collect();
    args.extend(b.args(inst).skip(args.len()));
    match value {
        Some(_) => b.emit_effect(Op::Store, &args, &literals),
        None => b.emit(Op::Load, part.ty, &args, &literals),
    }
}
