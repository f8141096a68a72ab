//! Chooses the lowering for each arithmetic instruction that the target lacks.

use super::scalarize::scalarize;
use super::{division_by_variable, doubles, floats, halves, int64, integers, moves, narrow, packing, transcendental};
use crate::backend::lacking::rewrite_lacking;
use crate::backend::math::replacing;
use crate::backend::operations::{NARROW, Operations, widths_of};
use crate::ir::{Builder, Effect, Id, Keeps, Math, Module, Op, Progress};
use crate::semantics::float::FloatRules;

/// Expresses the arithmetic that `operations` lacks in operations that it has, as far as a lowering is known. The pass
/// `lower-operations`.
///
/// With `fast_math`, a mix may take its short form. Run [`lower_int64`](super::lower_int64) afterwards if the target
/// lacks 64-bit integers, and then this again: doubles become those.
pub fn lower_operations(module: &mut Module, operations: &Operations, fast_math: bool) -> Progress {
    let Some(entry) = module.entries.first() else { return Progress::NONE };
    let mut rules = FloatRules::new(module, entry.func, !fast_math);
    moves::retype_phis(module, operations)
        | rewrite_lacking(module, operations, Keeps::CONTROL_FLOW, |b, inst| {
            let first_new = b.id_count();
            let value = lower(b, inst, operations, &mut rules)?;
            rules.note_replacement(b, inst, value, first_new);
            Some(value)
        })
}

fn lower(b: &mut Builder<'_>, inst: Id, operations: &Operations, rules: &mut FloatRules) -> Option<Id> {
    let (op, ty, args) = (b.op(inst), b.ty(inst), b.arg_list(inst));
    if let Some(value) = moves::lower(b, inst) {
        return Some(value);
    }
    let computes = matches!(op.effect(), Effect::Pure | Effect::ReadsConstant | Effect::Convergent) && op != Op::Phi;
    let gives_numbers = b.scalar(ty).is_some() || b.op(ty) == Op::TypeStruct && op != Op::Select;
    if !computes || !gives_numbers || args.iter().any(|&arg| b.scalar(b.ty(arg)).is_none()) {
        return None;
    }
    let widths = widths_of(b, inst);
    if widths != 32
        && let Some(lanes) = scalarize(b, inst)
    {
        return Some(lanes);
    }
    if op == Op::FConvert && widths & 16 != 0 {
        return Some(halves::convert(b, inst));
    }
    if widths & NARROW != 0
        && let Some(value) = narrow::widen(b, inst, operations)
    {
        return Some(value);
    }
    if matches!(op, Op::UDiv | Op::UMod) && widths == 64 {
        return int64::lower(b, inst);
    }
    if let Some(value) = floats::shortcut(b, inst, operations, rules) {
        return Some(value);
    }
    let m = Math::new(b);
    doubles::lower(&m, op, ty, &args)
        .or_else(|| integers::lower(&m, op, ty, &args))
        .or_else(|| division_by_variable::lower(&m, op, ty, &args))
        .or_else(|| packing::lower(&m, op, ty, &args))
        .or_else(|| {
            let mut b = m.b();
            let m = replacing(&mut b, inst);
            floats::lower(&m, op, ty, &args).or_else(|| transcendental::lower(&m, op, &args))
        })
        .or_else(|| scalarize(&mut m.b(), inst))
}
