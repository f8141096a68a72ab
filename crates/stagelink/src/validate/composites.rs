//! The types of operations that build composites and take them apart.

use rustc_hash::FxHashSet;

use super::operation::Operation;
use crate::ir::{Id, Module, Op};

/// The component of a shuffle that has no source.
const UNDEFINED_LANE: u32 = u32::MAX;

impl Operation<'_> {
    /// Whether the types are right, if the operation is one of these.
    #[inline(always)]
    pub(super) fn composite(&self) -> Option<bool> {
        let (module, ty) = (self.module, self.ty);
        let is_vector_of = |vector: Id, lane: Id| module.op(vector) == Op::TypeVector && module.arg(vector, 0) == lane;
        Some(match (self.op, self.types) {
            (Op::CompositeExtract, &[whole]) => self.indexed_part(whole) == Some(ty),
            (Op::CompositeInsert, &[part, whole]) => whole == ty && self.indexed_part(whole) == Some(part),
            (Op::CompositeConstruct, parts) if module.op(ty) == Op::TypeVector => {
                parts.len() > 1
                    && parts.iter().all(|&part| module.lane_type(part) == module.arg(ty, 0))
                    && parts.iter().map(|&part| module.lane_count(part)).sum::<u32>() == module.lane_count(ty)
            }
            (Op::CompositeConstruct, parts) => are_parts(module, ty, parts.iter().copied()),
            (Op::CompositeConstructReplicateEXT, &[part]) => repeats(module, ty, part),
            (Op::VectorShuffle, &[left, right]) => {
                let sources = module.lane_count(left) + module.lane_count(right);
                [ty, left, right].iter().all(|&vector| is_vector_of(vector, module.lane_type(ty)))
                    && self.literals.len() == module.lane_count(ty) as usize
                    && self.literals.iter().all(|&lane| lane < sources || lane == UNDEFINED_LANE)
            }
            (Op::VectorExtractDynamic, &[vector, index]) => is_vector_of(vector, ty) && self.is_index(index),
            (Op::VectorInsertDynamic, &[vector, lane, index]) => {
                vector == ty && is_vector_of(vector, lane) && self.is_index(index)
            }
            (Op::CopyObject, &[source]) => source == ty && self.has_values_only(),
            (Op::CopyLogical, &[source]) => {
                source != ty && match_logically(module, source, ty, &mut self.twins.borrow_mut())
            }
            _ => return None,
        })
    }

    /// The type that the literals lead to.
    fn indexed_part(&self, whole: Id) -> Option<Id> {
        let step = |ty: Id, &index: &u32| {
            let is_in_range = self.module.part_count(ty).is_none_or(|count| index < count);
            self.module.part_type(ty, index).filter(|_| is_in_range && self.module.op(ty) != Op::TypeRuntimeArray)
        };
        self.literals.iter().try_fold(whole, step).filter(|_| !self.literals.is_empty())
    }
}

/// Whether values of these types, one for each part, make up a `whole`.
pub(super) fn are_parts(module: &Module, whole: Id, parts: impl ExactSizeIterator<Item = Id>) -> bool {
    let count_fits = match module.part_count(whole) {
        Some(count) => parts.len() == count as usize,
        None => parts.len() > 0 && module.op(whole) != Op::TypeRuntimeArray,
    };
    let is_tensor = module.op(whole) == Op::TypeTensorARM;
    count_fits && (is_tensor || parts.zip(0..).all(|(part, index)| module.part_type(whole, index) == Some(part)))
}

/// Whether every part of a `whole` has the type `part`.
pub(super) fn repeats(module: &Module, whole: Id, part: Id) -> bool {
    match module.op(whole) {
        Op::TypeStruct => module.args(whole).all(|member| member == part),
        op => op == Op::TypeTensorARM || module.part_type(whole, 0) == Some(part),
    }
}

/// Whether two types differ only in their decorations. Pairs in `seen` do, since the first mismatch ends validation.
fn match_logically(module: &Module, left: Id, right: Id, seen: &mut FxHashSet<(Id, Id)>) -> bool {
    let mut pending = vec![(left, right)];
    while let Some((left, right)) = pending.pop() {
        if left == right || !seen.insert((left, right)) {
            continue;
        }
        match (module.op(left), module.op(right)) {
            _ if module.part_count(left) != module.part_count(right) => return false,
            (Op::TypeArray, Op::TypeArray) => pending.push((module.arg(left, 0), module.arg(right, 0))),
            (Op::TypeStruct, Op::TypeStruct) => pending.extend(module.args(left).zip(module.args(right))),
            _ => return false,
        }
    }
    true
}
