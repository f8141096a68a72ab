//! Where the parts of a type lie in a buffer, as its `Offset`, `ArrayStride` and `MatrixStride` decorations say.

use std::ops::Range;

use super::{Annotation, Decoration, Id, Module, Op};

/// A part of a buffer, on the way down its type. Start at the block: the layout of a matrix is written on the member
/// that holds it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BufferCursor {
    pub ty: Id,
    /// The bytes from where the walk started.
    pub offset: u32,
    /// Of the matrix that it is, holds or lies in.
    matrix_stride: Option<u32>,
    is_row_major: bool,
}

impl BufferCursor {
    pub fn new(ty: Id) -> BufferCursor {
        BufferCursor { ty, offset: 0, matrix_stride: None, is_row_major: false }
    }

    /// The same part, with offsets counted from its own start.
    #[must_use]
    pub fn rebased(self) -> BufferCursor {
        BufferCursor { offset: 0, ..self }
    }

    /// Whether it is the column of a row-major matrix, whose lanes lie a row apart.
    pub fn is_scattered(&self, module: &Module) -> bool {
        self.is_row_major && module.op(self.ty) == Op::TypeVector
    }

    /// The distance between the columns, and between the rows, of the matrix that it is.
    pub fn matrix_strides(&self, module: &Module) -> Option<(u32, u32)> {
        let lane = module.byte_size(module.lane_type(module.part_type(self.ty, 0)?));
        let stride = self.matrix_stride?;
        Some(if self.is_row_major { (lane, stride) } else { (stride, lane) })
    }

    /// The distance between the parts of an array, matrix or vector, unless it is missing or 0.
    pub fn stride(&self, module: &Module) -> Option<u32> {
        let stride = match module.op(self.ty) {
            Op::TypeMatrix => self.matrix_strides(module)?.0,
            Op::TypeVector if self.is_row_major => self.matrix_stride?,
            Op::TypeVector => module.byte_size(module.lane_type(self.ty)),
            _ => module.decoration(self.ty, Decoration::ArrayStride)?,
        };
        (stride > 0).then_some(stride)
    }

    /// The first part of an array, matrix or vector.
    #[must_use]
    pub fn first_element(self, module: &Module) -> BufferCursor {
        BufferCursor { ty: module.part_type(self.ty, 0).unwrap_or(Id::NONE), ..self }
    }

    /// Steps to a part. `None` if it is out of range, lacks a decoration, or lies past 4 GiB.
    pub fn part(self, module: &Module, index: u32) -> Option<BufferCursor> {
        let ty = module.part_type(self.ty, index)?;
        if module.part_count(self.ty).is_some_and(|count| index >= count) {
            return None;
        }
        if module.op(self.ty) != Op::TypeStruct {
            let offset = self.offset.checked_add(index.checked_mul(self.stride(module)?)?)?;
            return Some(BufferCursor { ty, offset, ..self });
        }
        let own = module.annotations_of(self.ty, Some(index));
        let decoration = |kind: Decoration| own.iter().find(|found| found.kind == kind).map(Annotation::value);
        // Some compilers decorate members that are not matrices.
        let is_matrix = module.op(module.innermost_element(ty)) == Op::TypeMatrix;
        Some(BufferCursor {
            ty,
            offset: self.offset.checked_add(decoration(Decoration::Offset)?)?,
            matrix_stride: if is_matrix { decoration(Decoration::MatrixStride) } else { None },
            is_row_major: is_matrix && decoration(Decoration::RowMajor).is_some(),
        })
    }

    /// The member of a struct that starts last, but not past `offset`.
    pub fn member_at(&self, module: &Module, offset: u32) -> Option<u32> {
        let starts = module.annotations(self.ty).iter().filter(|found| found.kind == Decoration::Offset);
        let earlier = starts.filter(|found| self.offset.saturating_add(found.value()) <= offset);
        earlier.max_by_key(|found| found.value())?.member
    }

    /// From its first byte to its last.
    pub fn bytes(mut self, module: &Module) -> Option<Range<u32>> {
        let start = self.offset;
        while let Some(count) = module.part_count(self.ty) {
            let last = match module.op(self.ty) {
                Op::TypeStruct => self.member_at(module, u32::MAX)?,
                _ => count.checked_sub(1)?,
            };
            self = self.part(module, last)?;
        }
        let size = if module.op(self.ty) == Op::TypePointer { 8 } else { u32::from(module.scalar(self.ty)?.bits) / 8 };
        Some(start..self.offset.checked_add(size)?)
    }
}
