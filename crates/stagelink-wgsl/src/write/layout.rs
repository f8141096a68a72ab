//! Which of SPIR-V's explicit layouts WGSL can declare. It has only `@size` and `@align` to move members with.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use stagelink::ir::{Decoration, Id, Module, Op, ScalarKind};

#[derive(Clone)]
pub(super) struct Layout {
    size: u32,
    align: u32,
    /// Whether it also keeps the stricter rules for uniform buffers.
    pub suits_uniforms: bool,
    /// The `@size` of each member that needs one.
    pub sizes: Rc<[Option<u32>]>,
}

impl Layout {
    fn plain(size: u32, align: u32) -> Layout {
        Layout { size, align, suits_uniforms: true, sizes: Rc::default() }
    }
}

#[derive(Default)]
pub(super) struct Layouts {
    /// For a struct that is the element of an array, the stride that its last member is padded to.
    strides: FxHashMap<Id, u32>,
    structs: FxHashMap<Id, Option<Layout>>,
}

impl Layouts {
    pub fn new(module: &Module) -> Layouts {
        let (mut layouts, mut seen) = (Layouts::default(), FxHashSet::default());
        let mut pending: Vec<_> = module.global_variables().filter_map(|variable| module.pointee(variable)).collect();
        while let Some(ty) = pending.pop() {
            if !seen.insert(ty) {
                continue;
            }
            if module.op(ty) == Op::TypeStruct {
                pending.extend(module.args(ty));
            } else if let Some(element) = module.part_type(ty, 0) {
                pending.push(element);
                if let Some(stride) = module.decoration(ty, Decoration::ArrayStride) {
                    layouts.strides.entry(element).or_insert(stride);
                }
            }
        }
        layouts
    }

    /// `None` if the struct has no layout, or one that WGSL cannot declare.
    pub fn of_struct(&mut self, module: &Module, ty: Id) -> Option<Layout> {
        if let Some(known) = self.structs.get(&ty) {
            return known.clone();
        }
        let layout = self.lay_out(module, ty);
        self.structs.insert(ty, layout.clone());
        layout
    }

    fn lay_out(&mut self, module: &Module, ty: Id) -> Option<Layout> {
        let mut members = Vec::new();
        for (index, part) in (0..).zip(module.args(ty)) {
            let decoration = |kind| module.member_decoration(ty, index, kind);
            let column_stride =
                if decoration(Decoration::RowMajor).is_some() { None } else { decoration(Decoration::MatrixStride) };
            members.push((decoration(Decoration::Offset)?, self.of(module, part, column_stride)?, module.op(part)));
        }
        let align = members.iter().map(|(_, layout, _)| layout.align).max()?;
        let (last_offset, last, _) = members.last()?;
        let natural_size = last_offset.checked_add(last.size)?.checked_next_multiple_of(align)?;
        let size = self.strides.get(&ty).copied().unwrap_or(natural_size);
        if members[0].0 != 0 {
            return None;
        }
        let (mut sizes, mut suits_uniforms) = (Vec::new(), true);
        for (index, (offset, layout, op)) in members.iter().enumerate() {
            let next = members.get(index + 1);
            let (end, end_align) = next.map_or((size, align), |(offset, layout, _)| (*offset, layout.align));
            let room = end.checked_sub(*offset)?;
            if room < layout.size || end % end_align != 0 {
                return None;
            }
            sizes.push(if room - layout.size < end_align { None } else { Some(room) });
            let is_aggregate = matches!(*op, Op::TypeStruct | Op::TypeArray);
            let is_padded = *op != Op::TypeStruct || next.is_none() || room / 16 >= layout.size.div_ceil(16);
            suits_uniforms &= layout.suits_uniforms && (!is_aggregate || offset % 16 == 0) && is_padded;
        }
        Some(Layout { size, align, suits_uniforms, sizes: sizes.into() })
    }

    fn of(&mut self, module: &Module, ty: Id, column_stride: Option<u32>) -> Option<Layout> {
        if let Some(scalar) = module.scalar(ty) {
            let (bytes, lanes) = (u32::from(scalar.bits / 8), module.lane_count(ty));
            return (scalar.kind != ScalarKind::Bool)
                .then(|| Layout::plain(bytes * lanes, bytes * lanes.next_power_of_two()));
        }
        if module.op(ty) == Op::TypeStruct {
            return self.of_struct(module, ty);
        }
        let element = self.of(module, module.part_type(ty, 0)?, column_stride)?;
        let stride = element.size.next_multiple_of(element.align);
        let (declared_stride, count, suits_uniforms) = match module.op(ty) {
            Op::TypeMatrix => (column_stride?, module.part_count(ty)?, true),
            Op::TypeArray => {
                (module.decoration(ty, Decoration::ArrayStride)?, module.part_count(ty)?, stride % 16 == 0)
            }
            _ => (module.decoration(ty, Decoration::ArrayStride)?, 1, false),
        };
        let (size, suits_uniforms) = (stride.checked_mul(count)?, suits_uniforms && element.suits_uniforms);
        (declared_stride == stride).then(|| Layout { suits_uniforms, ..Layout::plain(size, element.align) })
    }
}

/// The bytes that a type spans in a buffer. `matrix` is the stride of its matrices, and whether that steps over rows.
pub(super) fn extent(module: &Module, ty: Id, matrix: (u32, bool)) -> u64 {
    let count = u64::from(module.part_count(ty).unwrap_or(1));
    match module.op(ty) {
        Op::TypeStruct => {
            let offset = |&index: &u32| module.member_decoration(ty, index, Decoration::Offset).unwrap_or(0);
            let Some(last) = (0..count as u32).max_by_key(offset) else { return 0 };
            u64::from(offset(&last)) + extent(module, module.arg(ty, last as usize), matrix_layout(module, ty, last))
        }
        Op::TypeArray | Op::TypeRuntimeArray => {
            count * u64::from(module.decoration(ty, Decoration::ArrayStride).unwrap_or(0))
        }
        Op::TypeMatrix if matrix.1 => u64::from(module.lane_count(module.arg(ty, 0))) * u64::from(matrix.0),
        Op::TypeMatrix => count * u64::from(matrix.0),
        _ => 4 * count,
    }
}

/// The stride of a member's matrices, and whether that steps over rows.
pub(super) fn matrix_layout(module: &Module, structure: Id, member: u32) -> (u32, bool) {
    let decoration = |kind| module.member_decoration(structure, member, kind);
    (decoration(Decoration::MatrixStride).unwrap_or(0), decoration(Decoration::RowMajor).is_some())
}
