//! Whether two stages that declare one binding mean the same buffer.
//!
//! In a plain Vulkan pipeline they do, however they spell it. Descriptor heaps, and the APIs that SPIR-V is translated
//! for, bind for each stage. So declarations that contradict each other are taken for two buffers.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use crate::ir::{Annotation, Decoration, Id, Module, Op, Scalar};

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
    /// A scalar or vector, or with more columns a matrix and its stride and order.
    Numbers {
        scalar: Option<Scalar>,
        rows: u32,
        columns: u32,
        layout: Option<(u32, bool)>,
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
        flattener.fields(module.pointee(variable)?, None, 0)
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
    /// The fields of a type, counted from its start. `layout` is that of the matrices in the member around it.
    fn fields(&mut self, ty: Id, layout: Option<(u32, bool)>, depth: u32) -> Option<Fields<'a>> {
        let module = self.module;
        self.budget = self.budget.checked_sub(1)?;
        if depth > DEEPEST_TYPE {
            return None;
        }
        let (size, shape) = match module.op(ty) {
            Op::TypeStruct => return self.members(ty, depth),
            Op::TypeArray | Op::TypeRuntimeArray => {
                let stride = module.decoration(ty, Decoration::ArrayStride)?;
                let element = self.fields(module.part_type(ty, 0)?, layout, depth + 1)?.into_vec();
                let last_start =
                    u64::from(module.part_count(ty).unwrap_or(u32::MAX).saturating_sub(1)) * u64::from(stride);
                (last_start.saturating_add(element.last()?.bytes.end), Shape::Array { stride, element })
            }
            Op::TypeMatrix => {
                let (column, columns, (stride, is_row_major)) =
                    (module.part_type(ty, 0)?, module.part_count(ty)?, layout?);
                let rows = module.lane_count(column);
                let size = u64::from(if is_row_major { rows } else { columns }) * u64::from(stride);
                (size, Shape::Numbers { scalar: module.scalar(column), rows, columns, layout })
            }
            _ => {
                let (scalar, rows) = (module.scalar(ty), module.lane_count(ty));
                let size = scalar.map_or(8, |scalar| u64::from(scalar.bits / 8) * u64::from(rows));
                (size, Shape::Numbers { scalar, rows, columns: 1, layout: None })
            }
        };
        Some(smallvec![Field { bytes: 0..size, shape, name: None }])
    }

    fn members(&mut self, ty: Id, depth: u32) -> Option<Fields<'a>> {
        let module = self.module;
        let mut fields = Fields::with_capacity(module.arg_count(ty));
        for (member_type, member) in module.args(ty).zip(0..) {
            let annotations = module.annotations_of(ty, Some(member));
            let decoration =
                |kind: Decoration| annotations.iter().find(|found| found.kind == kind).map(Annotation::value);
            let offset = u64::from(decoration(Decoration::Offset)?);
            let layout =
                decoration(Decoration::MatrixStride).map(|stride| (stride, decoration(Decoration::RowMajor).is_some()));
            for field in self.fields(member_type, layout, depth + 1)? {
                let bytes = field.bytes.start.saturating_add(offset)..field.bytes.end.saturating_add(offset);
                let name = field.name.or_else(|| module.member_name_words(ty, member));
                fields.push(Field { bytes, shape: field.shape, name });
            }
        }
        fields.sort_by_key(|field| field.bytes.start);
        Some(fields)
    }
}
