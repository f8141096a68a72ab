//! The last steps before a function is written: what SPIR-V demands, and savings that would hinder other passes.

use smallvec::SmallVec;

use super::control::branches::merge_blocks;
use super::unused::remove_unused_values;
use crate::analysis::Flow;
use crate::ir::{Extract, Func, Id, Keeps, Module, Op, Progress};
use crate::semantics::form;
use crate::semantics::identity::is_non_uniform;

/// Call it once, after the function's IO is raised.
pub(crate) fn finish(module: &mut Module, func: Func) -> Progress {
    // Later passes may give it an effect.
    module.function_mut(func).is_pure = false;
    let merged = merge_blocks(module, &mut Flow::new(func), true);
    let mut changed = form::restore(module, func);
    for position in 0..module.blocks(func).len() {
        let mut cursor = module.first(module.blocks(func)[position]);
        while let Some(inst) = cursor {
            cursor = module.next(inst);
            changed |= join_extracts(module, inst);
            // Tint spells out that an access has no memory operands.
            if matches!(module.op(inst), Op::Load | Op::Store) && module.literals(inst) == [0] {
                module.set_literals(inst, &[]);
            }
        }
    }
    if changed {
        remove_unused_values(module, func);
    }
    Progress::new(changed, Keeps::CONTROL_FLOW) | Progress::new(merged, Keeps::NONE)
}

#[inline]
fn join_extracts(module: &mut Module, inst: Id) -> bool {
    let extract = |id: Id| if is_non_uniform(module, id) { None } else { module.as_extract(id) };
    let Some(outer) = extract(inst) else { return false };
    let Some(Extract { composite, indices }) = extract(outer.composite) else { return false };
    let path: SmallVec<[u32; 4]> = indices.iter().chain(outer.indices).copied().collect();
    module.redefine(inst, Op::CompositeExtract, module.ty(inst), &[composite], &path);
    true
}
