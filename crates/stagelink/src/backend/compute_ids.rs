//! Computes the ids of invocations and workgroups from those that the hardware has.

use super::workgroup::workgroup_size;
use crate::Stage;
use crate::ir::{Builder, BuiltIn, Id, Keeps, Math, Module, Op, Progress, Scalar, SystemValue, bit_set};

bit_set! {
    /// The ids that hardware hands to a compute, task or mesh stage. It always has `NumWorkgroups`, and
    /// [`SystemValue::WorkgroupIndex`] if it has no id of the workgroup.
    pub ComputeIds(u32) {
        /// `GlobalInvocationId`.
        GLOBAL_ID = 0,
        /// `LocalInvocationId`. Without it, the hardware must have the index.
        LOCAL_ID = 1,
        /// `LocalInvocationIndex`.
        LOCAL_INDEX = 2,
        /// `WorkgroupId`, with the base of the dispatch added.
        WORKGROUP_ID = 3,
        /// [`SystemValue::RelativeWorkgroupId`].
        RELATIVE_WORKGROUP_ID = 4,
    }
}

/// Rewrites the system values of compute, task and mesh stages in terms of those that the hardware `has`. The pass
/// `lower-compute-ids`.
///
/// An id along a dimension of size 1 is 0, and `NumSubgroups` is a constant if `subgroup_size` is known. Run
/// [`lower_system_values`](super::lower_system_values) first.
pub fn lower_compute_ids(module: &mut Module, has: ComputeIds, subgroup_size: Option<u32>) -> Progress {
    let mut progress = Progress::NONE;
    for entry in 0..module.entries.len() {
        let (stage, func) = (module.entries[entry].stage, module.entries[entry].func);
        let Some(size) = workgroup_size(module, func).filter(|size| !size.contains(&0)) else { continue };
        let mut ids = Ids { has, size, has_base: stage == Stage::Compute, from_index: None };
        let needs_group = |inst: Id| match module.system_value(inst) {
            Some((SystemValue::BuiltIn(BuiltIn::GlobalInvocationId), _)) => !has.has(ComputeIds::GLOBAL_ID),
            found => matches!(found, Some((SystemValue::BuiltIn(BuiltIn::WorkgroupId), _))),
        };
        if !has.has(ComputeIds::WORKGROUP_ID | ComputeIds::RELATIVE_WORKGROUP_ID)
            && module.func_insts(func).any(needs_group)
        {
            ids.from_index = Some(workgroup_from_index(&mut module.at_start(module.entry_block(func))));
            module.sort_blocks(func);
            progress |= Progress::new(true, Keeps::NONE);
        }
        progress |= module.rewrite_ops_in(
            func,
            Keeps::CONTROL_FLOW,
            |op| op == Op::LoadSystemValue,
            |b, inst| {
                let (SystemValue::BuiltIn(built_in), axis @ 0..3) = b.system_value(inst)? else { return None };
                let (ty, invocations) = (b.ty(inst), size.into_iter().fold(1, u32::saturating_mul));
                let m = Math::new(b);
                let value = match built_in {
                    BuiltIn::GlobalInvocationId if !has.has(ComputeIds::GLOBAL_ID) => {
                        m.add(m.mul(ids.workgroup(&m, axis), u64::from(size[axis as usize])), ids.local(&m, axis))
                    }
                    BuiltIn::LocalInvocationId if !has.has(ComputeIds::LOCAL_ID) || size[axis as usize] == 1 => {
                        ids.local(&m, axis)
                    }
                    BuiltIn::LocalInvocationIndex if invocations == 1 => m.uint(0),
                    BuiltIn::LocalInvocationIndex if ids.lacks_index() => {
                        let step = |index: Id, axis: u32| {
                            m.add(m.mul(index, u64::from(size[axis as usize])), ids.local(&m, axis))
                        };
                        [1, 0].into_iter().fold(ids.local(&m, 2), step)
                    }
                    BuiltIn::WorkgroupId if !has.has(ComputeIds::WORKGROUP_ID) => ids.workgroup(&m, axis),
                    BuiltIn::NumSubgroups => m.uint(invocations.div_ceil(subgroup_size?)),
                    _ => return None,
                };
                Some(m.cast(ty, value))
            },
        );
    }
    progress
}

struct Ids {
    has: ComputeIds,
    size: [u32; 3],
    has_base: bool,
    /// The relative id of the workgroup, where it had to be computed.
    from_index: Option<Id>,
}

fn load(m: &Math<'_, '_>, value: SystemValue, axis: u32) -> Id {
    let word = m.b().scalar_type(Scalar::U32);
    m.b().load_system_value(word, value, axis)
}

impl Ids {
    fn lacks_index(&self) -> bool {
        self.has.has(ComputeIds::LOCAL_ID) && !self.has.has(ComputeIds::LOCAL_INDEX)
    }

    fn local(&self, m: &Math<'_, '_>, axis: u32) -> Id {
        let (faster, slower) = self.size.split_at(axis as usize);
        if slower[0] == 1 {
            return m.uint(0);
        }
        if self.has.has(ComputeIds::LOCAL_ID) {
            return load(m, SystemValue::BuiltIn(BuiltIn::LocalInvocationId), axis);
        }
        let index = load(m, SystemValue::BuiltIn(BuiltIn::LocalInvocationIndex), 0);
        let steps = m.binary(Op::UDiv, index, faster.iter().map(|&size| u64::from(size)).product::<u64>());
        if slower[1..].iter().all(|&size| size == 1) { steps } else { m.binary(Op::UMod, steps, u64::from(slower[0])) }
    }

    fn workgroup(&self, m: &Math<'_, '_>, axis: u32) -> Id {
        if self.has.has(ComputeIds::WORKGROUP_ID) {
            return load(m, SystemValue::BuiltIn(BuiltIn::WorkgroupId), axis);
        }
        let relative = match self.from_index {
            Some(id) => m.lane(id, axis),
            None => load(m, SystemValue::RelativeWorkgroupId, axis),
        };
        if self.has_base { m.add(relative, load(m, SystemValue::BaseWorkgroupId, axis)) } else { relative }
    }
}

/// Most dispatches are one row, and are spared two divisions.
fn workgroup_from_index(b: &mut Builder<'_>) -> Id {
    let m = Math::new(b);
    let index = load(&m, SystemValue::WorkgroupIndex, 0);
    let [columns, rows, layers] = [0, 1, 2].map(|axis| load(&m, SystemValue::BuiltIn(BuiltIn::NumWorkgroups), axis));
    let (is_one_row, zero) = (m.equal(m.or(rows, layers), 1), m.uint(0));
    let divide = |b: &mut Builder<'_>| {
        let m = Math::new(b);
        let row = m.binary(Op::UDiv, index, columns);
        let layer = m.binary(Op::UDiv, row, rows);
        m.vector([m.sub(index, m.mul(row, columns)), m.sub(row, m.mul(layer, rows)), layer])
    };
    b.if_else(is_one_row, |b| b.vector(&[index, zero, zero]), divide)
}
