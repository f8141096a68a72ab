//! The size of a stage's workgroups, which SPIR-V can give in three ways.

use crate::ir::{BuiltIn, Decoration, ExecutionMode, Func, Id, Keeps, Module, Op, Progress};
use crate::semantics::stage::has_workgroups;

/// `None` for a stage without workgroups, and while specialization decides the size.
pub(super) fn workgroup_size(module: &Module, func: Func) -> Option<[u32; 3]> {
    let stage = module.entry_points().find(|entry| entry.2 == func)?.1;
    if !has_workgroups(stage) {
        return None;
    }
    let sizes = match (size_constant(module), size_mode(module, func)) {
        (Some(constant), _) => [0, 1, 2].map(|axis| module.constant_lane(constant, axis).map(|size| size as u32)),
        (None, Some(mode)) if module.op(mode) == Op::ExecutionModeId => {
            [1, 2, 3].map(|position| module.constant_u32(module.get_arg(mode, position)?))
        }
        (None, mode) => [1, 2, 3].map(|position| module.literals(mode?).get(position).copied()),
    };
    Some([sizes[0]?, sizes[1]?, sizes[2]?])
}

/// The constant that is the built-in `WorkgroupSize`. It overrules the execution mode.
fn size_constant(module: &Module) -> Option<Id> {
    let is_size = |&id: &Id| {
        module.op(id).is_constant() && module.decoration(id, Decoration::BuiltIn) == Some(BuiltIn::WorkgroupSize.0)
    };
    module.globals.iter().copied().find(is_size)
}

fn size_mode(module: &Module, func: Func) -> Option<Id> {
    let mut modes = module.execution_modes(func);
    modes.find(|mode| matches!(mode.0, ExecutionMode::LocalSize | ExecutionMode::LocalSizeId)).map(|mode| mode.1)
}

/// Leaves `LocalSize` as the one place that gives the size of the only entry point.
pub(super) fn state_workgroup_size(module: &mut Module) -> Progress {
    let func = module.entries[0].func;
    let (constant, mode) = (size_constant(module), size_mode(module, func));
    let is_stated = constant.is_none() && mode.is_none_or(|mode| module.op(mode) == Op::ExecutionMode);
    let Some([x, y, z]) = workgroup_size(module, func) else { return Progress::NONE };
    if is_stated {
        return Progress::NONE;
    }
    if let Some(constant) = constant {
        module.undecorate(constant, Decoration::BuiltIn);
    }
    if let Some(mode) = mode {
        module.remove(mode);
    }
    let function = module.function(func).id;
    let stated = module.create(Op::ExecutionMode, Id::NONE, &[function], &[ExecutionMode::LocalSize.0, x, y, z]);
    module.header.push(stated);
    Progress::new(true, Keeps::CONTROL_FLOW)
}
