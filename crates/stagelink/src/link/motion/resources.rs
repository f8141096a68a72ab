//! Where a uniform lies in its buffer, and finding one stage's uniform in another stage's declarations.
//!
//! Stages may declare one binding differently, so a uniform is known by its byte offset.

use std::ops::Range;

use smallvec::SmallVec;

use crate::ir::{BufferCursor, Decoration, Flags, Id, Ids, Module, Op, Scalar, StorageClass};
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
    if module.op(variable) != Op::Variable || module.op(module.pointee(variable)?) != Op::TypeStruct {
        return None;
    }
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

/// Whether stepping to a part enters a member that is `RelaxedPrecision`.
fn is_relaxed_part(module: &Module, ty: Id, index: u32) -> bool {
    module.op(ty) == Op::TypeStruct
        && module.annotations_of(ty, Some(index)).iter().any(|found| found.kind == Decoration::RelaxedPrecision)
}

fn is_array(module: &Module, ty: Id) -> bool {
    matches!(module.op(ty), Op::TypeArray | Op::TypeRuntimeArray)
}

impl Address {
    /// The scalar at `path` within what a `Load` reads, and the run-time indices that lead to it.
    pub fn of(module: &Module, load: Id, path: &[u32]) -> Option<(Address, Ids)> {
        let pointer = module.as_load(load)?.pointer;
        let variable = module.root(pointer);
        let buffer = buffer_of(module, variable)?;
        let (mut arrays, mut run_time_indices) = (SmallVec::new(), Ids::new());
        let mut is_relaxed = is_relaxed(module, load) || is_relaxed(module, variable);
        let mut step = |cursor: BufferCursor, index: u32| {
            is_relaxed |= is_relaxed_part(module, cursor.ty, index);
            cursor.part(module, index)
        };
        let mut cursor = BufferCursor::new(module.pointee(variable)?);
        for index in module.path(pointer) {
            cursor = match module.constant_bits(index) {
                Some(bits) => step(cursor, u32::try_from(bits).ok()?)?,
                None if is_array(module, cursor.ty) => {
                    arrays.push((cursor.stride(module)?, module.part_count(cursor.ty)));
                    run_time_indices.push(index);
                    step(cursor, 0)?
                }
                None => return None,
            };
        }
        let offset = path.iter().copied().try_fold(cursor, step)?.offset;
        Some((Address { buffer, offset, arrays, is_relaxed }, run_time_indices))
    }

    /// The indices that lead to it in a variable. Each run-time index stands as `RUN_TIME`.
    pub fn path_in(&self, module: &Module, variable: Id, scalar: Scalar) -> Option<Path> {
        let (mut cursor, mut path) = (BufferCursor::new(module.pointee(variable)?), Path::new());
        let mut arrays = &self.arrays[..];
        let mut is_relaxed = is_relaxed(module, variable);
        while module.op(cursor.ty) == Op::TypeStruct || module.part_type(cursor.ty, 0).is_some() {
            let distance = self.offset.checked_sub(cursor.offset)?;
            let index = match module.op(cursor.ty) {
                Op::TypeStruct => cursor.member_at(module, self.offset)?,
                Op::TypeMatrix => {
                    let (columns, rows) =
                        cursor.matrix_strides(module).filter(|strides| strides.0 > 0 && strides.1 > 0)?;
                    // The rows of a row-major matrix lie further apart than its columns.
                    (if columns < rows { distance % rows } else { distance }) / columns
                }
                // Its length may be specialized to anything.
                Op::TypeArray if module.part_count(cursor.ty).is_none() => return None,
                _ => distance / cursor.stride(module)?,
            };
            let is_run_time = is_array(module, cursor.ty)
                && index == 0
                && arrays.first() == Some(&(cursor.stride(module)?, module.part_count(cursor.ty)));
            arrays = &arrays[usize::from(is_run_time)..];
            path.push(if is_run_time { RUN_TIME } else { index });
            is_relaxed |= is_relaxed_part(module, cursor.ty, index);
            cursor = cursor.part(module, index)?;
        }
        let is_same = arrays.is_empty() && cursor.offset == self.offset && module.scalar(cursor.ty) == Some(scalar);
        (is_same && (self.is_relaxed || !is_relaxed)).then_some(path)
    }
}

pub(super) const RUN_TIME: u32 = u32::MAX;

/// The bytes that a load through `path` may read.
pub(super) fn bytes_at(module: &Module, variable: Id, path: impl Iterator<Item = Option<u32>>) -> Option<Range<u32>> {
    path.map_while(|index| index)
        .try_fold(BufferCursor::new(module.pointee(variable)?), |cursor, index| cursor.part(module, index))?
        .bytes(module)
}
