//! Carries what is constant in a task stage's dispatch size into the mesh stage.

use super::built_ins;
use crate::ir::{BuiltIn, Id, Module, Op, Progress};

/// How many phis and selects a count is followed through.
const DEPTH: u32 = 3;

/// The workgroups in each dimension, where every launch agrees.
pub(super) type DispatchSize = [Option<u32>; 3];

/// A count of 0 launches nothing, so it agrees with any other. That is how task shaders cull.
pub(super) fn dispatch_size(task: &Module) -> DispatchSize {
    let launches = task.func_insts(task.entries[0].func).filter(|&inst: &Id| {
        task.op(inst) == Op::EmitMeshTasksEXT && task.args(inst).take(3).all(|it: Id| task.constant_u32(it) != Some(0))
    });
    let launches: Vec<Id> = launches.collect();
    [0, 1, 2].map(|axis: usize| {
        common_count(task, &mut launches.iter().map(|&launch: &Id| task.arg(launch, axis)), DEPTH).filter(|&it| it != 0)
    })
}

/// The one constant other than 0 that `values` can be, or 0 if they can be nothing else.
fn common_count(module: &Module, values: &mut dyn Iterator<Item = Id>, depth: u32) -> Option<u32> {
    let mut common: u32 = 0;
    for value in values {
        let count: u32 = match module.op(value) {
            Op::Phi if module.arg_count(value) <= 16 => {
                common_count(module, &mut module.args(value), depth.checked_sub(1)?)?
            }
            Op::Select => common_count(module, &mut module.args(value).skip(1), depth.checked_sub(1)?)?,
            _ => module.constant_u32(value)?,
        };
        if count != 0 && common != 0 && count != common {
            return None;
        }
        common = common.max(count);
    }
    Some(common)
}

/// Folds `NumWorkgroups`, and `WorkgroupId` in the dimensions that have one workgroup.
pub(super) fn fold_dispatch_size(mesh: &mut Module, size: DispatchSize) -> Progress {
    let ids: DispatchSize = size.map(|count: Option<u32>| (count == Some(1)).then_some(0));
    built_ins::fold(mesh, BuiltIn::NumWorkgroups, &size) | built_ins::fold(mesh, BuiltIn::WorkgroupId, &ids)
}
