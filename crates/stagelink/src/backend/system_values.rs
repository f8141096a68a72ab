//! Built-in inputs as `load_system_value`, and the built-in outputs of a fragment stage as `store_output`.

use crate::io::{Direction, Interface, Variable, lower_laid_out, usage};
use crate::ir::{
    Builder, BuiltIn, Decoration, Func, Id, Ids, Keeps, Math, Module, Op, Progress, Scalar, StorageClass, SystemValue,
};
use crate::{Stage, opt};

/// Replaces each load of a built-in input variable with a `load_system_value` for each scalar. The pass
/// `lower-system-values`.
///
/// In a stage that demotes, `HelperInvocation` becomes `IsHelperInvocationEXT`, since it changes. The stages of ray
/// tracing keep their variables.
pub fn lower_system_values(module: &mut Module) -> Progress {
    let mut progress = Progress::NONE;
    for entry in 0..module.entries.len() {
        let (stage, func) = (module.entries[entry].stage, module.entries[entry].func);
        if !stage.is_graphics() && stage != Stage::Compute {
            continue;
        }
        let demotes = module.func_insts(func).any(|inst| module.op(inst) == Op::DemoteToHelperInvocation);
        let lowered = module.rewrite_ops_in(
            func,
            Keeps::CONTROL_FLOW,
            |op| op == Op::Load,
            |b, inst| {
                let (pointer, ty) = (b.as_load(inst)?.pointer, b.ty(inst));
                if b.storage_class(pointer) != Some(StorageClass::Input) {
                    return None;
                }
                let variable = b.root(pointer);
                let (built_in, whole) = (BuiltIn(b.decoration(variable, Decoration::BuiltIn)?), b.pointee(variable)?);
                if built_in == BuiltIn::HelperInvocation && demotes {
                    return Some(b.emit(Op::IsHelperInvocationEXT, ty, &[], &[]));
                }
                load(b, built_in, whole, b.path(pointer).first().copied())
            },
        );
        if lowered.changed() {
            opt::remove_unused_values(module, func);
        }
        progress |= lowered;
    }
    progress
}

/// A built-in that is a scalar, a vector or an array of scalars, or the part of it at `index`.
fn load(b: &mut Builder<'_>, built_in: BuiltIn, whole: Id, index: Option<Id>) -> Option<Id> {
    let value = SystemValue::BuiltIn(built_in);
    let Some(count) = b.part_count(whole) else { return Some(b.load_system_value(whole, value, 0)) };
    let part = b.part_type(whole, 0).filter(|&part| b.scalar(part).is_some() && b.lane_count(part) == 1)?;
    if let Some(component) = index.and_then(|index| b.constant_u32(index)) {
        return Some(b.load_system_value(part, value, component.min(count - 1)));
    }
    let parts: Ids = (0..count).map(|component| b.load_system_value(part, value, component)).collect();
    let m = Math::new(b);
    Some(match index {
        None => m.construct(whole, parts),
        Some(index) => {
            (1..count).fold(parts[0], |other, at| m.select(m.equal(index, u64::from(at)), parts[at as usize], other))
        }
    })
}

/// Lowers the depth, the stencil reference and the sample mask that a fragment stage writes.
pub(super) fn lower_fragment_built_ins(module: &mut Module) -> Progress {
    if module.entries[0].stage != Stage::Fragment {
        return Progress::NONE;
    }
    let (outputs, uses) = (Interface::new(module, 0, Direction::Output), usage(module, module.entries[0].func));
    let is_built_in = |it: &&Variable| it.is_complete && !it.is_aliased && it.location.is_none();
    lower_laid_out(module, 0, outputs.variables.iter().filter(is_built_in), &uses)
}

/// Writes system values as SPIR-V. That has no base of a dispatch, so the base is 0 and the relative id includes it.
pub(super) fn raise_system_values(module: &mut Module) {
    for func in module.entry_points().map(|(_, _, func)| func).collect::<Vec<Func>>() {
        module.rewrite_in(func, Keeps::CONTROL_FLOW, |b, inst| {
            let ((value, component), ty) = (b.system_value(inst)?, b.ty(inst));
            let mut read = |built_in: BuiltIn, component: u32| read_variable(b, func, built_in, ty, component);
            match value {
                SystemValue::BuiltIn(built_in) => read(built_in, component),
                SystemValue::RelativeWorkgroupId => read(BuiltIn::WorkgroupId, component),
                SystemValue::BaseWorkgroupId => Some(b.zero(ty)),
                SystemValue::WorkgroupIndex => {
                    let [x, y, z] = [0, 1, 2].map(|axis| read(BuiltIn::WorkgroupId, axis));
                    let [columns, rows] = [0, 1].map(|axis| read(BuiltIn::NumWorkgroups, axis));
                    let m = Math::new(b);
                    Some(m.add(x?, m.mul(columns?, m.add(y?, m.mul(rows?, z?)))))
                }
            }
        });
    }
}

fn read_variable(b: &mut Builder<'_>, func: Func, built_in: BuiltIn, ty: Id, component: u32) -> Option<Id> {
    use BuiltIn as B;
    let usual_type = match built_in {
        B::SampleMask => b.array_type(ty, component + 1),
        B::PointCoord | B::SamplePosition => b.vector_type(ty, 2),
        B::NumWorkgroups | B::WorkgroupId | B::LocalInvocationId | B::GlobalInvocationId | B::TessCoord => {
            b.vector_type(ty, 3)
        }
        B::FragCoord => b.vector_type(ty, 4),
        _ => ty,
    };
    let whole = b.built_in(func, StorageClass::Input, built_in, usual_type);
    let count = b.part_count(b.pointee(whole)?);
    if component >= count.unwrap_or(1) {
        return None;
    }
    let index = count.map(|_| b.uint(component));
    let pointer = b.access_chain(whole, index.as_slice());
    let value = b.load(pointer);
    let is_castable =
        |ty: Id| b.lane_count(ty) == 1 && b.scalar(ty).is_some_and(|scalar| scalar.bits == Scalar::U32.bits);
    (b.ty(value) == ty || is_castable(ty) && is_castable(b.ty(value))).then(|| b.bitcast(ty, value))
}
