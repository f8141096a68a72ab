//! Where the parts of a type lie in memory: as its decorations say, or else by the rules of std430.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::{BufferCursor, Decoration, Id, Module, Op, Qualifiers, StorageClass};

/// What a pointer leads to: a type, with what the structs around it say about its layout and its accesses.
#[derive(Clone, Copy)]
pub(super) struct Pointee {
    /// Its offset is 0.
    cursor: BufferCursor,
    pub qualifiers: Qualifiers,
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
    /// The offset of each member of a struct.
    offsets: FxHashMap<Id, Vec<u32>>,
}

impl Pointee {
    pub fn new(ty: Id, qualifiers: Qualifiers) -> Pointee {
        Pointee { cursor: BufferCursor::new(ty), qualifiers }
    }

    pub fn ty(&self) -> Id {
        self.cursor.ty
    }

    /// Whether one access can move it.
    pub fn is_leaf(&self, module: &Module) -> bool {
        match module.op(self.ty()) {
            Op::TypeVector => !self.cursor.is_scattered(module),
            op => op != Op::TypeStruct && module.part_type(self.ty(), 0).is_none(),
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
        Layout { is_explicit, extents: FxHashMap::default(), offsets: FxHashMap::default() }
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
                let stride = self.element(module, Pointee::new(ty, Qualifiers::NONE)).0;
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
        let mut whole = Extent { bytes: 0, alignment: 1, leaves: 0 };
        let mut offsets = Vec::new();
        for (member, index) in module.args(ty).zip(0..) {
            let part = self.extents[&member]?;
            let (offset, bytes) = match self.declared_member(module, ty, index) {
                Some(cursor) => (cursor.offset, matrix_bytes(module, cursor).unwrap_or(part.bytes)),
                None => (whole.bytes.checked_next_multiple_of(part.alignment)?, part.bytes),
            };
            offsets.push(offset);
            whole.bytes = whole.bytes.max(offset.checked_add(bytes)?);
            whole.alignment = whole.alignment.max(part.alignment);
            whole.leaves = whole.leaves.saturating_add(part.leaves);
        }
        if !self.is_explicit {
            whole.bytes = whole.bytes.checked_next_multiple_of(whole.alignment)?;
        }
        self.offsets.insert(ty, offsets);
        Some(whole)
    }

    fn declared_member(&self, module: &Module, ty: Id, index: u32) -> Option<BufferCursor> {
        if self.is_explicit { BufferCursor::new(ty).part(module, index) } else { None }
    }

    /// The stride and the element of a measured array, matrix or vector.
    pub fn element(&self, module: &Module, whole: Pointee) -> (u32, Pointee) {
        let element = Pointee { cursor: whole.cursor.first_element(module), ..whole };
        let declared = if self.is_explicit { whole.cursor.stride(module) } else { None };
        let stride = declared.unwrap_or_else(|| {
            let extent = self.extents[&element.ty()].expect("the type was measured");
            extent.bytes.checked_next_multiple_of(extent.alignment).unwrap_or(u32::MAX)
        });
        (stride, element)
    }

    /// The offset of a part of a measured composite, and that part.
    pub fn part(&self, module: &Module, whole: Pointee, index: u32) -> (u32, Pointee) {
        if module.op(whole.ty()) != Op::TypeStruct {
            let (stride, element) = self.element(module, whole);
            return (stride.wrapping_mul(index), element);
        }
        let mut member = Pointee::new(module.part_type(whole.ty(), index).unwrap_or(Id::NONE), whole.qualifiers);
        if let Some(cursor) = self.declared_member(module, whole.ty(), index) {
            member.cursor = cursor.rebased();
            for found in module.annotations_of(whole.ty(), Some(index)) {
                member.qualifiers |= qualifier_of(found.kind);
            }
        }
        (self.offsets[&whole.ty()][index as usize], member)
    }
}

/// The bytes of a matrix with a declared stride, the padding after its last column or row included.
fn matrix_bytes(module: &Module, matrix: BufferCursor) -> Option<u32> {
    if module.op(matrix.ty) != Op::TypeMatrix {
        return None;
    }
    let (between_columns, between_rows) = matrix.matrix_strides(module)?;
    let (columns, rows) = (module.part_count(matrix.ty)?, module.lane_count(matrix.first_element(module).ty));
    Some(between_columns.saturating_mul(columns).max(between_rows.saturating_mul(rows)))
}
