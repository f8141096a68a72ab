//! Where a uniform lies in its buffer, and finding one stage's uniform in another stage's declarations.
//!
//! Stages may declare one binding differently, so a uniform is known by its byte offset.

use std::ops::Range;

use smallvec::SmallVec;

use crate::ir::{Annotation, Decoration, Flags, Id, Ids, Module, Op, Scalar, StorageClass};
use crate::semantics::identity::is_relaxed;

/// The indices that lead into a buffer.
pub(super) type Path = SmallVec<[u32; 4]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Buffer {
    Binding { set: u32, binding: u32, is_storage: bool },
    PushConstants,
}

/// A scalar in a buffer.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Address {
    pub buffer: Buffer,
    /// With every run-time index at 0.
    pub offset: u32,
    /// The stride and the length of each array that is indexed at run time.
    pub arrays: SmallVec<[(u32, Option<u32>); 1]>,
    /// Whether it may be read in 16 bits. Each stage decides that for itself.
    pub is_relaxed: bool,
}

/// Whether a stage can load a uniform.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    Allowed,
    /// Only if the application lets it see the resource.
    NeedsFlag,
    Never,
}

/// The buffer behind a variable. An array of descriptors has none.
pub(super) fn buffer_of(module: &Module, variable: Id) -> Option<Buffer> {
    module.pointee(variable).filter(|&ty| module.op(ty) == Op::TypeStruct && module.op(variable) == Op::Variable)?;
    match module.storage_class(variable)? {
        StorageClass::PushConstant if !module.flags(variable).has(Flags::DECORATED) => Some(Buffer::PushConstants),
        StorageClass::Uniform | StorageClass::StorageBuffer => Some(Buffer::Binding {
            set: module.decoration(variable, Decoration::DescriptorSet).unwrap_or(0),
            binding: module.decoration(variable, Decoration::Binding)?,
            is_storage: module.is_storage_buffer(variable),
        }),
        _ => None,
    }
}

/// A place within a block, while walking down its type.
#[derive(Clone, Copy)]
struct Cursor {
    ty: Id,
    offset: u32,
    /// The distance between the columns, and between the rows, of the matrices within the current member.
    matrix: Option<(u32, u32)>,
    is_column: bool,
    is_relaxed: bool,
}

impl Cursor {
    fn new(module: &Module, variable: Id) -> Option<Cursor> {
        Some(Cursor {
            ty: module.pointee(variable)?,
            offset: 0,
            matrix: None,
            is_column: false,
            is_relaxed: is_relaxed(module, variable),
        })
    }

    /// The distance between the parts of an array, matrix or vector.
    fn stride(&self, module: &Module) -> Option<u32> {
        match module.op(self.ty) {
            Op::TypeMatrix => self.matrix.map(|strides| strides.0),
            Op::TypeVector if self.is_column => self.matrix.map(|strides| strides.1),
            Op::TypeVector => module.scalar(self.ty).map(|scalar| u32::from(scalar.bits) / 8),
            _ => module.decoration(self.ty, Decoration::ArrayStride),
        }
        .filter(|&stride| stride > 0)
    }

    fn step(self, module: &Module, index: u32) -> Option<Cursor> {
        let ty = module
            .part_type(self.ty, index)
            .filter(|_| module.part_count(self.ty).is_none_or(|count| index < count))?;
        if module.op(self.ty) != Op::TypeStruct {
            let offset = self.offset.checked_add(index.checked_mul(self.stride(module)?)?)?;
            return Some(Cursor { ty, offset, is_column: module.op(self.ty) == Op::TypeMatrix, ..self });
        }
        let own = module.annotations_of(self.ty, Some(index));
        let decoration = |kind: Decoration| own.iter().find(|found| found.kind == kind).map(Annotation::value);
        let matrix = decoration(Decoration::MatrixStride).and_then(|stride| {
            let size = u32::from(module.scalar(module.part_type(module.innermost_element(ty), 0)?)?.bits) / 8;
            Some(if decoration(Decoration::RowMajor).is_some() { (size, stride) } else { (stride, size) })
        });
        let is_relaxed = self.is_relaxed || own.iter().any(|found| found.kind == Decoration::RelaxedPrecision);
        let offset = self.offset.checked_add(decoration(Decoration::Offset)?)?;
        Some(Cursor { ty, offset, matrix, is_column: false, is_relaxed })
    }

    /// The member that starts last, but not past `offset`.
    fn member_at(&self, module: &Module, offset: u32) -> Option<u32> {
        let starts = module.annotations(self.ty).iter().filter(|found| found.kind == Decoration::Offset);
        starts
            .filter(|found| self.offset.saturating_add(found.value()) <= offset)
            .max_by_key(|found| found.value())?
            .member
    }

    /// From its first byte to its last.
    fn bytes(mut self, module: &Module) -> Option<Range<u32>> {
        let start = self.offset;
        while let Some(count) = module.part_count(self.ty) {
            self = self.step(
                module,
                if module.op(self.ty) == Op::TypeStruct {
                    self.member_at(module, u32::MAX)?
                } else {
                    count.checked_sub(1)?
                },
            )?;
        }
        let size = if module.op(self.ty) == Op::TypePointer { 8 } else { u32::from(module.scalar(self.ty)?.bits) / 8 };
        Some(start..self.offset.checked_add(size)?)
    }
}

impl Address {
    /// The scalar at `path` within what a `Load` reads, and the run-time indices that lead to it.
    pub fn of(module: &Module, load: Id, path: &[u32]) -> Option<(Address, Ids)> {
        let pointer = module.arg(load, 0);
        let variable = module.root(pointer);
        let mut address =
            Address { buffer: buffer_of(module, variable)?, offset: 0, arrays: SmallVec::new(), is_relaxed: false };
        let (mut cursor, mut indices) = (Cursor::new(module, variable)?, Ids::new());
        for index in module.path(pointer) {
            if module.constant_bits(index).is_none() {
                let is_array = matches!(module.op(cursor.ty), Op::TypeArray | Op::TypeRuntimeArray);
                address.arrays.push((cursor.stride(module).filter(|_| is_array)?, module.part_count(cursor.ty)));
                indices.push(index);
            }
            cursor =
                cursor.step(module, module.constant_bits(index).map_or(Some(0), |bits| u32::try_from(bits).ok())?)?;
        }
        let end = path.iter().try_fold(cursor, |cursor, &index| cursor.step(module, index))?;
        (address.offset, address.is_relaxed) = (end.offset, end.is_relaxed || is_relaxed(module, load));
        Some((address, indices))
    }

    /// The indices that lead to it in a variable. Each run-time index stands as `RUN_TIME`.
    pub fn path_in(&self, module: &Module, variable: Id, scalar: Scalar) -> Option<Path> {
        let (mut cursor, mut path) = (Cursor::new(module, variable)?, Path::new());
        let mut arrays: &[(u32, Option<u32>)] = &self.arrays;
        while module.op(cursor.ty) == Op::TypeStruct || module.part_type(cursor.ty, 0).is_some() {
            let distance = self.offset.checked_sub(cursor.offset)?;
            let index = match module.op(cursor.ty) {
                Op::TypeStruct => cursor.member_at(module, self.offset)?,
                // The rows of a row-major matrix lie further apart than its columns.
                Op::TypeMatrix => cursor
                    .matrix
                    .filter(|strides| strides.0 > 0 && strides.1 > 0)
                    .map(|(columns, rows)| (if columns < rows { distance % rows } else { distance }) / columns)?,
                // Its length may be specialized to anything.
                Op::TypeArray if module.part_count(cursor.ty).is_none() => return None,
                _ => distance / cursor.stride(module)?,
            };
            let is_array = matches!(module.op(cursor.ty), Op::TypeArray | Op::TypeRuntimeArray);
            let is_run_time: bool = is_array
                && index == 0
                && arrays.first() == Some(&(cursor.stride(module)?, module.part_count(cursor.ty)));
            arrays = &arrays[usize::from(is_run_time)..];
            path.push(if is_run_time { RUN_TIME } else { index });
            cursor = cursor.step(module, index)?;
        }
        let is_same = arrays.is_empty() && cursor.offset == self.offset && module.scalar(cursor.ty) == Some(scalar);
        (is_same && (self.is_relaxed || !cursor.is_relaxed)).then_some(path)
    }
}

pub(super) const RUN_TIME: u32 = u32::MAX;

/// The bytes that a load through `path` may read.
pub(super) fn bytes_at(module: &Module, variable: Id, path: impl Iterator<Item = Option<u32>>) -> Option<Range<u32>> {
    path.map_while(|index| index)
        .try_fold(Cursor::new(module, variable)?, |cursor, index| cursor.step(module, index))?
        .bytes(module)
}
