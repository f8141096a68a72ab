//! Where the parts of a type lie in memory: as its decorations say, or else by the rules of std430.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::{Decoration, Id, Module, Op, Qualifiers, StorageClass};

/// A type, with what the struct around it says about its layout.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub ty: Id,
    pub qualifiers: Qualifiers,
    matrix_stride: Option<u32>,
    row_major: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Extent {
    /// A run-time array counts as empty.
    pub bytes: u32,
    pub alignment: u32,
    /// The scalars and vectors in it, saturating.
    pub leaves: u32,
}

/// The layouts of the types that were measured, all explicit or all implicit.
pub(super) struct Layout {
    is_explicit: bool,
    extents: FxHashMap<Id, Option<Extent>>,
    members: FxHashMap<Id, Vec<(u32, Place)>>,
}

impl Place {
    pub fn new(ty: Id, qualifiers: Qualifiers) -> Place {
        Place { ty, qualifiers, matrix_stride: None, row_major: false }
    }

    /// Whether one access can move it. The lanes of a row-major matrix's column lie apart.
    pub fn is_leaf(&self, module: &Module) -> bool {
        match module.op(self.ty) {
            Op::TypeVector => !self.row_major,
            _ => module.part_type(self.ty, 0).is_none() && module.op(self.ty) != Op::TypeStruct,
        }
    }
}

/// What a decoration of a variable or member says about the accesses to it.
pub(super) fn qualifier_of(decoration: Decoration) -> Qualifiers {
    match decoration {
        Decoration::Volatile => Qualifiers::VOLATILE,
        Decoration::Coherent => Qualifiers::COHERENT,
        Decoration::Restrict => Qualifiers::RESTRICT,
        _ => Qualifiers::NONE,
    }
}

pub(super) fn is_address(module: &Module, ty: Id) -> bool {
    module.op(ty) == Op::TypePointer && module.literal(ty, 0) == StorageClass::PhysicalStorageBuffer.0
}

impl Layout {
    pub fn new(is_explicit: bool) -> Layout {
        Layout { is_explicit, extents: FxHashMap::default(), members: FxHashMap::default() }
    }

    /// `None` for a type that is opaque, has a length that is not known yet, or takes 4 GiB or more.
    pub fn measure(&mut self, module: &Module, root: Id) -> Option<Extent> {
        let mut stack: SmallVec<[(Id, bool); 8]> = smallvec::smallvec![(root, false)];
        while let Some((ty, is_ready)) = stack.pop() {
            if is_ready {
                let extent = self.combine(module, ty);
                self.extents.insert(ty, extent);
            } else if !self.extents.contains_key(&ty) {
                stack.push((ty, true));
                match module.op(ty) {
                    Op::TypeStruct => stack.extend(module.args(ty).map(|member| (member, false))),
                    _ => stack.extend(module.part_type(ty, 0).map(|part| (part, false))),
                }
            }
        }
        self.extents[&root]
    }

    /// The extent of a type whose parts are measured.
    fn combine(&mut self, module: &Module, ty: Id) -> Option<Extent> {
        match module.op(ty) {
            Op::TypeStruct => self.lay_out_struct(module, ty),
            Op::TypeVector => {
                let (lane, count) = (self.extents[&module.arg(ty, 0)]?.bytes, module.lane_count(ty));
                Some(Extent { bytes: lane * count, alignment: lane * count.next_power_of_two(), leaves: 1 })
            }
            Op::TypeMatrix | Op::TypeArray => {
                let (part, count) = (self.extents[&module.arg(ty, 0)]?, module.part_count(ty)?);
                let stride = self.element(module, Place::new(ty, Qualifiers::NONE)).0;
                Some(Extent { bytes: stride.checked_mul(count)?, leaves: part.leaves.saturating_mul(count), ..part })
            }
            Op::TypeRuntimeArray => Some(Extent { bytes: 0, leaves: u32::MAX, ..self.extents[&module.arg(ty, 0)]? }),
            _ => {
                let bytes = match module.op(ty) {
                    Op::TypeBool => 4,
                    _ if is_address(module, ty) => 8,
                    _ => u32::from(module.scalar(ty)?.bits) / 8,
                };
                Some(Extent { bytes, alignment: bytes, leaves: 1 })
            }
        }
    }

    fn lay_out_struct(&mut self, module: &Module, ty: Id) -> Option<Extent> {
        let mut members: Vec<(u32, Place)> =
            module.args(ty).map(|member| (0, Place::new(member, Qualifiers::NONE))).collect();
        for annotation in module.annotations(ty).iter().filter(|_| self.is_explicit) {
            let Some((offset, place)) = annotation.member.and_then(|index| members.get_mut(index as usize)) else {
                continue;
            };
            match annotation.kind {
                Decoration::Offset => *offset = annotation.value(),
                Decoration::MatrixStride => place.matrix_stride = Some(annotation.value()),
                Decoration::RowMajor => place.row_major = true,
                other => place.qualifiers |= qualifier_of(other),
            }
        }
        let mut whole = Extent { bytes: 0, alignment: 1, leaves: 0 };
        for (offset, place) in &mut members {
            let part = self.extents[&place.ty]?;
            // Some compilers decorate members that are not matrices.
            place.row_major &= module.op(module.innermost_element(place.ty)) == Op::TypeMatrix;
            if !self.is_explicit {
                *offset = whole.bytes.checked_next_multiple_of(part.alignment)?;
            }
            let bytes = match (module.op(place.ty), place.matrix_stride) {
                (Op::TypeMatrix, Some(stride)) => {
                    let rows = module.lane_count(module.arg(place.ty, 0));
                    stride.checked_mul(if place.row_major { rows } else { module.part_count(place.ty)? })?
                }
                _ => part.bytes,
            };
            whole.bytes = whole.bytes.max(offset.checked_add(bytes)?);
            whole.alignment = whole.alignment.max(part.alignment);
            whole.leaves = whole.leaves.saturating_add(part.leaves);
        }
        if !self.is_explicit {
            whole.bytes = whole.bytes.checked_next_multiple_of(whole.alignment)?;
        }
        self.members.insert(ty, members);
        Some(whole)
    }

    /// The stride and the element of a measured array, matrix or vector.
    pub fn element(&self, module: &Module, place: Place) -> (u32, Place) {
        let part = module.arg(place.ty, 0);
        let extent = |ty: Id| self.extents[&ty].expect("the type was measured");
        let declared = match module.op(place.ty) {
            Op::TypeVector => place.matrix_stride.filter(|_| place.row_major),
            Op::TypeMatrix if place.row_major => Some(extent(module.lane_type(part)).bytes),
            Op::TypeMatrix => place.matrix_stride,
            _ => module.decoration(place.ty, Decoration::ArrayStride).filter(|_| self.is_explicit),
        };
        let padded = || extent(part).bytes.checked_next_multiple_of(extent(part).alignment).unwrap_or(u32::MAX);
        (declared.unwrap_or_else(padded), Place { ty: part, ..place })
    }

    /// The offset and the place of a part of a measured composite.
    pub fn part(&self, module: &Module, place: Place, index: u32) -> (u32, Place) {
        if module.op(place.ty) == Op::TypeStruct {
            let (offset, member) = self.members[&place.ty][index as usize];
            return (offset, Place { qualifiers: member.qualifiers | place.qualifiers, ..member });
        }
        let (stride, element) = self.element(module, place);
        (stride.wrapping_mul(index), element)
    }
}
