//! Splits a `Load` or `Store` of a composite into one for each scalar, keeping track of their alignment.

use smallvec::SmallVec;

use super::scalarize::split_lanes;
use crate::grammar::memory_operands::ALIGNED;
use crate::ir::{Builder, Decoration, Flags, Id, Ids, Module, Op};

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
    let pointer = b.arg(inst, 0);
    let start = Place::of(b, pointer);
    let value = (b.op(inst) == Op::Store).then(|| b.arg(inst, 1));
    split(b, inst, &mut Ids::new(), start, value)
}

/// A part of what the pointer leads to.
#[derive(Clone, Copy)]
struct Place {
    ty: Id,
    /// From the pointer.
    bytes: u32,
    /// Of the matrix that it is, holds or lies in.
    matrix_stride: u32,
    is_row_major: bool,
    /// Whether it is a column whose lanes lie a row apart.
    is_scattered: bool,
}

impl Place {
    /// The layout of a matrix is written on the member that holds it, so it is sought from the root down.
    fn of(module: &Module, pointer: Id) -> Place {
        let ty = module.pointee(module.root(pointer)).unwrap_or(Id::NONE);
        let root = Place { ty, bytes: 0, matrix_stride: 0, is_row_major: false, is_scattered: false };
        let step = |place: Place, &index: &Id| place.part(module, module.constant_u32(index).unwrap_or(0));
        Place { bytes: 0, ..module.path(pointer).iter().fold(root, step) }
    }

    fn part(self, module: &Module, index: u32) -> Place {
        let ty = module.part_type(self.ty, index).unwrap_or(Id::NONE);
        let mut part = Place { ty, is_scattered: false, ..self };
        let member = |kind: Decoration| module.member_decoration(self.ty, index, kind);
        let distance = match module.op(self.ty) {
            Op::TypeStruct => {
                part.matrix_stride = member(Decoration::MatrixStride).unwrap_or(0);
                part.is_row_major = member(Decoration::RowMajor).is_some();
                member(Decoration::Offset).unwrap_or(0)
            }
            Op::TypeMatrix if self.is_row_major => {
                part.is_scattered = true;
                index.wrapping_mul(module.byte_size(module.lane_type(ty)))
            }
            Op::TypeMatrix => index.wrapping_mul(self.matrix_stride),
            Op::TypeVector if self.is_scattered => index.wrapping_mul(self.matrix_stride),
            Op::TypeVector => index.wrapping_mul(module.byte_size(ty)),
            _ => index.wrapping_mul(module.decoration(self.ty, Decoration::ArrayStride).unwrap_or(0)),
        };
        Place { bytes: self.bytes.wrapping_add(distance), ..part }
    }
}

fn split(b: &mut Builder<'_>, inst: Id, path: &mut Ids, place: Place, value: Option<Id>) -> Id {
    let Some(count) = b.part_count(place.ty) else { return piece(b, inst, path, place, value) };
    let mut descend = |b: &mut Builder<'_>, index: u32, value: Option<Id>| {
        path.push(b.uint(index));
        let part = split(b, inst, path, place.part(b, index), value);
        path.pop();
        part
    };
    if b.op(place.ty) == Op::TypeVector {
        return split_lanes(b, inst, place.ty, value, u32::MAX, descend);
    }
    let parts: Ids = (0..count)
        .map(|index| {
            let part = value.map(|value| b.extract(value, index));
            descend(b, index, part)
        })
        .collect();
    if value.is_some() { Id::NONE } else { b.emit(Op::CompositeConstruct, place.ty, &parts, &[]) }
}

/// A copy of the access for one scalar.
fn piece(b: &mut Builder<'_>, inst: Id, path: &[Id], place: Place, value: Option<Id>) -> Id {
    let mut args = b.arg_list(inst);
    let flags = b.flags(args[0]) & Flags::NON_UNIFORM;
    args[0] = b.access_chain(args[0], path);
    b.set_flags(args[0], flags);
    let mut literals: SmallVec<[u32; 2]> = b.literals(inst).into();
    if let [mask, alignment, ..] = &mut *literals
        && *mask & ALIGNED != 0
    {
        *alignment = 1 << (*alignment | place.bytes | 1 << 31).trailing_zeros();
    }
    match value {
        Some(value) => {
            args[1] = value;
            b.emit_effect(Op::Store, &args, &literals)
        }
        None => b.emit(Op::Load, place.ty, &args, &literals),
    }
}
