//! The last steps before a function is written: what SPIR-V demands, and savings that would hinder other passes.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::branches::merge_blocks;
use super::unused::remove_unused_values;
use crate::analysis::Flow;
use crate::ir::{Block, Flags, Func, Id, Keeps, Module, Op, Progress};

/// Call it once, after the function's IO is raised.
pub(crate) fn finish(module: &mut Module, func: Func) -> Progress {
    let merged = merge_blocks(module, &mut Flow::new(func), true);
    let mut sampled_images = FxHashMap::default();
    let mut changed = false;
    for position in 0..module.blocks(func).len() {
        let mut cursor = module.first(module.blocks(func)[position]);
        while let Some(inst) = cursor {
            cursor = module.next(inst);
            changed |= join_extracts(module, inst) | bring_sampled_images(module, inst, &mut sampled_images);
        }
    }
    if changed {
        remove_unused_values(module, func);
    }
    Progress::new(changed, Keeps::CONTROL_FLOW) | Progress::new(merged, Keeps::NONE)
}

#[inline]
fn join_extracts(module: &mut Module, inst: Id) -> bool {
    let is_extract = |id: Id| module.op(id) == Op::CompositeExtract && !module.flags(id).has(Flags::NON_UNIFORM);
    if !is_extract(inst) || !is_extract(module.arg(inst, 0)) {
        return false;
    }
    let part = module.arg(inst, 0);
    let path: SmallVec<[u32; 4]> = module.literals(part).iter().chain(module.literals(inst)).copied().collect();
    module.redefine(inst, Op::CompositeExtract, module.ty(inst), &[module.arg(part, 0)], &path);
    true
}

/// SPIR-V wants an `OpSampledImage` in the block of each of its users. `finish` sees to that too.
pub(crate) fn keep_sampled_images_with_their_users(module: &mut Module, func: Func) {
    let mut copies = FxHashMap::default();
    for user in module.func_insts(func).collect::<Vec<Id>>() {
        bring_sampled_images(module, user, &mut copies);
    }
}

#[inline]
fn bring_sampled_images(module: &mut Module, user: Id, copies: &mut FxHashMap<(Id, Block), Id>) -> bool {
    let block = module.block_of(user);
    let mut changed = false;
    for index in 0..module.arg_count(user) {
        let image = module.arg(user, index);
        if module.op(image) == Op::SampledImage && module.block_of(image) != block && module.op(user) != Op::Phi {
            let copy = *copies.entry((image, block)).or_insert_with(|| {
                let copy = module.duplicate(image);
                module.before(user).insert(copy);
                copy
            });
            module.set_arg(user, index, copy);
            changed = true;
        }
    }
    changed
}
