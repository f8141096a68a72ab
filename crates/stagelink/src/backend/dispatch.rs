//! Carries what is constant in a task stage's dispatch size into the mesh stage.

use super::built_ins;
use crate::ir::{BuiltIn, Id, Module, Op, Progress};

/// How many phis, selects and casts a count is followed through.
const DEPTH: u32 = 3;

/// The workgroups in each dimension, where every launch agrees.
pub(super) type DispatchSize = [Option<u32>; 3];

/// A count of 0 launches nothing, so it agrees with any other. That is how task shaders cull.
pub(super) fn dispatch_size(task: &Module) -> DispatchSize {
    let launches = task.func_insts(task.entries[0].func).filter(|&inst| {
        task.op(inst) == Op::EmitMeshTasksEXT && task.args(inst).take(3).all(|it| task.constant_u32(it) != Some(0))
    });
    let launches: Vec<Id> = launches.collect();
    [0, 1, 2].map(|axis| {
        common_count(task, &mut launches.iter().map(|&launch| task.arg(launch, axis)), DEPTH).filter(|&it| it != 0)
    })
}

/// The one constant other than 0 that `values` can be, or 0 if they can be nothing else.
fn common_count(module: &Module, values: &mut dyn Iterator<Item = Id>, depth: u32) -> Option<u32> {
    let mut common: u32 = 0;
    for value in values {
        let count = match module.op(value) {
            Op::Phi | Op::Bitcast if module.arg_count(value) <= 16 => {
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
    let ids = size.map(|count| (count == Some(1)).then_some(0));
    built_ins::fold(mesh, BuiltIn::NumWorkgroups, &size) | built_ins::fold(mesh, BuiltIn::WorkgroupId, &ids)
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use super::*;
    use crate::Stage;
    use crate::testing::{parse, run_pass};

    fn size_of(first: &str, second: &str) -> DispatchSize {
        let text = format!(
            "%n = SpecConstant u32 2 [SpecId 0]
             %culled = IEqual bool %n 0u
             %signed = Select i32 %culled 0 5
             %some = Bitcast u32 %signed
             %either = Select u32 %culled 4u 5u
             SelectionMerge @end None
             BranchConditional %culled @first @second
             @first:
             EmitMeshTasksEXT {first}
             @second:
             EmitMeshTasksEXT {second}
             @end:
             Unreachable"
        );
        dispatch_size(&parse(Stage::Task, &text))
    }

    #[test]
    fn a_dimension_is_known_if_every_launch_that_is_not_empty_agrees() {
        assert_eq!(size_of("3u 2u 1u", "3u 4u 1u"), [Some(3), None, Some(1)]);
        assert_eq!(size_of("0u 9u 9u", "%n 4u 1u"), [None, Some(4), Some(1)]);
        assert_eq!(size_of("%some %either 1u", "5u 5u 1u"), [Some(5), None, Some(1)]);
        assert_eq!(size_of("0u 1u 1u", "0u 0u 0u"), [None; 3]);
    }

    #[test]
    fn known_lanes_become_constants() {
        let text = "
            %count = Variable ptr<Input, u32x3> [BuiltIn NumWorkgroups]
            %group = Variable ptr<Input, u32x3> [BuiltIn WorkgroupId]
            %counts = Load u32x3 %count
            %x_at = AccessChain ptr<Input, u32> %group 0u
            %x = Load u32 %x_at
            %z_at = AccessChain ptr<Input, u32> %group 2u
            %z = Load u32 %z_at
            %any_at = AccessChain ptr<Input, u32> %count %x
            %any = Load u32 %any_at
            store_per_vertex_output %counts location=0 vertex=%z
            store_per_vertex_output %any location=1 vertex=%x";
        assert_snapshot!(run_pass(Stage::Mesh, text, |mesh| fold_dispatch_size(mesh, [Some(3), None, Some(1)])), @"
        %count = Variable ptr<Input, u32x3> [BuiltIn NumWorkgroups]
        %group = Variable ptr<Input, u32x3> [BuiltIn WorkgroupId]
        %0 = AccessChain ptr<Input, u32> %count 1u
        %1 = Load u32 %0
        %counts = CompositeConstruct u32x3 3u %1 1u
        %x_at = AccessChain ptr<Input, u32> %group 0u
        %x = Load u32 %x_at
        %z_at = AccessChain ptr<Input, u32> %group 2u
        %any_at = AccessChain ptr<Input, u32> %count %x
        %2 = AccessChain ptr<Input, u32> %count 1u
        %3 = Load u32 %2
        %4 = CompositeConstruct u32x3 3u %3 1u
        %any = VectorExtractDynamic u32 %4 %x
        store_per_vertex_output %counts location=0 vertex=0u
        store_per_vertex_output %any location=1 vertex=%x
        ");
    }
}
