//! Lowers the instructions that a target lacks until none is left, and refuses those that stay.

use super::operations::{Operations, widths_of};
use super::select::select_insts;
use crate::grammar::ops;
use crate::ir::{Builder, Capability, Id, Keeps, Module, Op, Progress};
use crate::semantics::float::FloatModes;
use crate::{Error, ErrorKind};

/// Like `Module::rewrite`, for the instructions that the target lacks, and also for those that `lower` adds.
///
/// So a lowering may use any operation that is simpler than its own.
pub(super) fn rewrite_lacking(
    module: &mut Module,
    operations: &Operations,
    keeps: Keeps,
    mut lower: impl FnMut(&mut Builder<'_>, Id) -> Option<Id>,
) -> Progress {
    if operations.is_complete() {
        return Progress::NONE;
    }
    let mut pending = select_insts(module, |inst| operations.lacks(module, inst));
    let mut changed = false;
    while !pending.is_empty() {
        let first_new = module.id_count();
        for inst in pending {
            if let Some(value) = lower(&mut module.before(inst), inst) {
                module.replace(inst, value);
                changed = true;
            }
        }
        pending = module.code_since(first_new).filter(|&inst| operations.lacks(module, inst)).collect();
    }
    if changed && !keeps.has(Keeps::CONTROL_FLOW) {
        for func in module.functions() {
            module.sort_blocks(func);
        }
    }
    Progress::new(changed, keeps)
}

/// Fails with the name of the first operation that the target lacks.
pub(super) fn refuse_lacking(module: &Module, operations: &Operations) -> Result<(), Error> {
    if operations.is_complete() {
        return Ok(());
    }
    let is_open = has_opaque_features(module);
    let is_refused = |inst: Id| operations.lacks(module, inst) && !(is_open && passes_through(module, inst));
    let Some(&inst) = select_insts(module, is_refused).first() else { return Ok(()) };
    let (op, stage) = (module.op(inst), module.entries[0].stage);
    let missing =
        [64, 8, 16].into_iter().find(|&bits| widths_of(module, inst) & bits != 0 && !operations.has(op, bits.into()));
    let width = missing.map_or(String::new(), |bits| format!("{bits}-bit "));
    let quote: String = module.instruction_text(inst).chars().take(120).collect();
    let message = format!("the target has no {width}{op:?}, which the {stage} stage needs: `{quote}`");
    Err(Error::new(ErrorKind::Unsupported, message))
}

/// Emulated floats round to nearest and keep subnormal numbers, so a stage that asks for another way is refused.
pub(super) fn refuse_float_modes(module: &Module, operations: &Operations) -> Result<(), Error> {
    let modes = FloatModes::of(module, module.entries[0].func);
    let is_at_odds = |&bits: &u32| !operations.has(Op::FAdd, bits) && modes.departs_from_ieee(bits);
    match [16, 64].into_iter().find(is_at_odds) {
        Some(bits) => {
            let message =
                format!("the target has no {bits}-bit FAdd, which RoundingModeRTZ and DenormFlushToZero need");
            Err(Error::new(ErrorKind::Unsupported, message))
        }
        None => Ok(()),
    }
}

/// Whether a module traces rays or has cooperative matrices, which the back end leaves to the driver.
fn has_opaque_features(module: &Module) -> bool {
    use Capability as C;
    let opaque = [C::RayTracingKHR, C::RayTracingNV, C::RayQueryKHR, C::CooperativeMatrixKHR, C::CooperativeMatrixNV];
    opaque.into_iter().any(|capability| module.has_capability(capability))
}

/// Whether an instruction belongs to such a feature, or moves the pointers and structs that it takes.
fn passes_through(module: &Module, inst: Id) -> bool {
    let op = module.op(inst);
    let is_matrix =
        |value: Id| matches!(module.op(module.ty(value)), ops!(TypeCooperativeMatrixKHR TypeCooperativeMatrixNV));
    let is_own = ["Ray", "Cooperative", "HitObject", "Intersection", "Callable", "Acceleration", "Trace"];
    is_own.iter().any(|word| op.name().contains(word))
        || matches!(op, ops!(Load Store CopyMemory AccessChain InBoundsAccessChain ArrayLength ConvertUToPtr))
        || matches!(op, ops!(CompositeConstruct CompositeInsert CopyLogical CopyObject))
        || op.is_atomic()
        || module.args(inst).chain([inst]).any(is_matrix)
}
