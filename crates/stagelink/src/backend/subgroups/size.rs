//! The subgroup size and masks for a known width.

use crate::Stage;
use crate::ir::{Builder, BuiltIn, Decoration, Id, Keeps, Math, Module, Op, Progress, Scalar, StorageClass};

/// Makes `SubgroupSize` the constant `size`, and computes the five subgroup masks from the invocation's index.
/// The words of a ballot past that size become 0. The pass `lower-subgroups`.
///
/// It works on variables, so it comes before [`lower_system_values`](crate::backend::lower_system_values).
pub fn lower_subgroups(module: &mut Module, size: u32) -> Progress {
    let mut index_variable = None;
    module.rewrite(Keeps::CONTROL_FLOW, |b, inst| {
        if let Some(extract) = b.as_extract(inst) {
            let is_empty = b.op(extract.composite) == Op::GroupNonUniformBallot && 32 * extract.indices[0] >= size;
            return is_empty.then(|| b.constant_like(inst, 0));
        }
        let pointer = b.as_load(inst)?.pointer;
        let (variable, ty) = (b.root(pointer), b.ty(inst));
        let built_in = BuiltIn(b.decoration(variable, Decoration::BuiltIn)?);
        if built_in == BuiltIn::SubgroupSize {
            return Some(b.constant(ty, size.into()));
        }
        if !(BuiltIn::SubgroupEqMask..=BuiltIn::SubgroupLtMask).contains(&built_in) {
            return None;
        }
        let index = *index_variable.get_or_insert_with(|| invocation_index(b));
        for entry in
            (0..b.entries.len()).filter(|&entry| b.entries[entry].interface.contains(&variable)).collect::<Vec<usize>>()
        {
            b.list_in_interface(entry, index);
        }
        let (index, path) = (b.load(index), b.path(pointer));
        let m = Math::new(b);
        let mask = m.vector((0..4).map(|word| mask_word(&m, built_in, m.unsigned(index), size, word)));
        let lane = |&lane: &Id| m.emit(Op::VectorExtractDynamic, m.shaped(Scalar::U32, lane), &[mask, lane]);
        Some(m.cast(ty, path.first().map_or(mask, lane)))
    })
}

/// The `SubgroupLocalInvocationId` variable, declared if there is none.
fn invocation_index(b: &mut Builder<'_>) -> Id {
    let wanted = BuiltIn::SubgroupLocalInvocationId.0;
    let found = b.global_variables().find(|&id| b.decoration(id, Decoration::BuiltIn) == Some(wanted));
    found.unwrap_or_else(|| {
        let word = b.scalar_type(Scalar::U32);
        let pointer = b.pointer_type(StorageClass::Input, word);
        let variable = b.add_global(Op::Variable, pointer, &[], &[StorageClass::Input.0]);
        b.decorate(variable, Decoration::BuiltIn, &[wanted]);
        if b.entries.iter().any(|entry| entry.stage == Stage::Fragment) {
            b.decorate(variable, Decoration::Flat, &[]);
        }
        variable
    })
}

/// Bits `32 * word` and up of a mask.
fn mask_word(m: &Math<'_, '_>, mask: BuiltIn, index: Id, size: u32, word: u32) -> Id {
    let first = 32 * word;
    if first >= size {
        return m.uint(0);
    }
    let present = m.uint(u32::MAX >> (32 - (size - first).min(32)));
    let (equal, less) = if size <= 32 {
        let equal = m.shl(m.uint(1), index);
        (equal, m.sub(equal, 1))
    } else {
        let own_word = m.shr(index, 5);
        let equal = m.select(m.compare(Op::IEqual, own_word, u64::from(word)), m.shl(m.uint(1), m.and(index, 31)), 0);
        // In an earlier word than its own, 0 - 1 sets every bit.
        (equal, m.select(m.compare(Op::UGreaterThanEqual, own_word, u64::from(word)), m.sub(equal, 1), 0))
    };
    match mask {
        BuiltIn::SubgroupEqMask => equal,
        BuiltIn::SubgroupLtMask => less,
        BuiltIn::SubgroupLeMask => m.or(less, equal),
        BuiltIn::SubgroupGeMask => m.xor(less, present),
        _ => m.xor(m.or(less, equal), present),
    }
}
