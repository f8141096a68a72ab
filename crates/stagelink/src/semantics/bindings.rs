//! Whether two stages that declare one binding mean the same buffer.
//!
//! In a plain Vulkan pipeline they do, however they spell it. Descriptor heaps, and the APIs that SPIR-V is translated
//! for, bind for each stage. So declarations that contradict each other are taken for two buffers.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use crate::ir::{BufferCursor, Id, Module, Op, Scalar};

/// A block with more members than this, at all depths, is not compared.
const MOST_FIELDS: usize = 4096;
const DEEPEST_TYPE: u32 = 16;

/// Most types are one field.
type Fields<'a> = SmallVec<[Field<'a>; 1]>;

/// A member of a block that is no struct.
struct Field<'a> {
    bytes: Range<u64>,
    shape: Shape<'a>,
    name: Option<&'a [u32]>,
}

enum Shape<'a> {
    /// A scalar or vector, or with more columns a matrix and the distances between its columns and its rows.
    Numbers {
        scalar: Option<Scalar>,
        rows: u32,
        columns: u32,
        layout: Option<(u32, u32)>,
    },
    Array {
        stride: u32,
        element: Vec<Field<'a>>,
    },
}

/// Whether the blocks of two variables put different things into the same bytes, or have no name in common there.
pub(crate) fn contradict(left: (&Module, Id), right: (&Module, Id)) -> bool {
    let [Some(left), Some(right)] = [left, right].map(|(module, variable)| {
        let mut flattener = Flattener { module, budget: MOST_FIELDS };
        flattener.fields(BufferCursor::new(module.pointee(variable)?), 0)
    }) else {
        return true;
    };
    let mut names = Names::default();
    !agree(&left, &right, &mut names) || names.some_differ && !names.some_match
}

#[derive(Default)]
struct Names {
    some_match: bool,
    some_differ: bool,
}

/// Both lists are sorted by their offsets.
fn agree(left: &[Field<'_>], right: &[Field<'_>], names: &mut Names) -> bool {
    left.iter().all(|one| {
        let first = right.partition_point(|other| other.bytes.end <= one.bytes.start);
        let mut overlapping = right[first..].iter().take_while(|other| other.bytes.start < one.bytes.end);
        overlapping.all(|other| are_alike(one, other, names))
    })
}

fn are_alike(one: &Field<'_>, other: &Field<'_>, names: &mut Names) -> bool {
    if let (Some(one), Some(other)) = (&one.name, &other.name) {
        names.some_match |= one == other;
        names.some_differ |= one != other;
    }
    one.bytes.start == other.bytes.start
        && match (&one.shape, &other.shape) {
            (Shape::Array { stride, element }, Shape::Array { stride: other_stride, element: other }) => {
                stride == other_stride && agree(element, other, names)
            }
            (
                Shape::Numbers { scalar, rows, columns, layout },
                Shape::Numbers { scalar: s, rows: r, columns: c, layout: l },
            ) => (scalar, rows, columns, layout) == (s, r, c, l),
            _ => false,
        }
}

struct Flattener<'a> {
    module: &'a Module,
    budget: usize,
}

impl<'a> Flattener<'a> {
    /// The fields of a part of a buffer.
    fn fields(&mut self, part: BufferCursor, depth: u32) -> Option<Fields<'a>> {
        let (module, ty) = (self.module, part.ty);
        self.budget = self.budget.checked_sub(1)?;
        if depth > DEEPEST_TYPE {
            return None;
        }
        let (size, shape) = match module.op(ty) {
            Op::TypeStruct => return self.members(part, depth),
            Op::TypeArray | Op::TypeRuntimeArray => {
                let stride = part.stride(module)?;
                let element = self.fields(part.first_element(module).rebased(), depth + 1)?.into_vec();
                let last_start =
                    u64::from(module.part_count(ty).unwrap_or(u32::MAX).saturating_sub(1)) * u64::from(stride);
                (last_start.saturating_add(element.last()?.bytes.end), Shape::Array { stride, element })
            }
            Op::TypeMatrix => {
                let (column, columns) = (module.part_type(ty, 0)?, module.part_count(ty)?);
                let (rows, strides) = (module.lane_count(column), part.matrix_strides(module)?);
                let size = (u64::from(columns) * u64::from(strides.0)).max(u64::from(rows) * u64::from(strides.1));
                (size, Shape::Numbers { scalar: module.scalar(column), rows, columns, layout: Some(strides) })
            }
            _ => {
                let (scalar, rows) = (module.scalar(ty), module.lane_count(ty));
                let size = scalar.map_or(8, |scalar| u64::from(scalar.bits / 8) * u64::from(rows));
                (size, Shape::Numbers { scalar, rows, columns: 1, layout: None })
            }
        };
        let start = u64::from(part.offset);
        Some(smallvec![Field { bytes: start..start.saturating_add(size), shape, name: None }])
    }

    fn members(&mut self, whole: BufferCursor, depth: u32) -> Option<Fields<'a>> {
        let (module, count) = (self.module, self.module.arg_count(whole.ty));
        let mut fields = Fields::with_capacity(count);
        for member in 0..count as u32 {
            for field in self.fields(whole.part(module, member)?, depth + 1)? {
                fields.push(Field { name: field.name.or_else(|| module.member_name_words(whole.ty, member)), ..field });
            }
        }
        fields.sort_by_key(|field| field.bytes.start);
        Some(fields)
    }
}
