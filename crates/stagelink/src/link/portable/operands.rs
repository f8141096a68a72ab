//! Operands as translators take them.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Block, Effect, Func, Id, Ids, Module, Op, Scalar};
use crate::opt;
use crate::semantics::form::hide_constant;

pub(super) fn rewrite(module: &mut Module, func: Func) -> bool {
    let known = module.id_count();
    let mut rewriter = Rewriter { func, copies: FxHashMap::default(), computed: FxHashMap::default() };
    let mut coordinates = FxHashSet::default();
    let is_code = |&inst: &Id| module.op(inst).effect() != Effect::Debug && !module.op(inst).is_variable();
    for inst in module.func_insts(func).filter(is_code).collect::<Vec<Id>>() {
        for position in 0..module.arg_count(inst) {
            let value = rewriter.without_infinities(module, module.arg(inst, position));
            module.set_arg(inst, position, value);
        }
        if module.op(inst) == Op::Phi {
            continue;
        }
        rewriter.bring_paths(module, inst);
        while is_arithmetic(module, inst)
            && let Some(position) =
                module.evaluated_operand(module.op(inst), &module.arg_list(inst), module.literals(inst))
        {
            hide_constant(module, func, inst, position);
        }
        coordinates.extend(layered_coordinate(module, inst));
    }
    let chains: Vec<Id> = module.func_insts(func).filter(|&inst| module.as_chain(inst).is_some()).collect();
    chains.into_iter().for_each(|chain| copy_loop_indices(module, chain));
    if !rewriter.copies.is_empty() {
        opt::remove_unused_values(module, func);
    }
    // A module has only the types that something names, so a variable stands in.
    for scalar in [Scalar::I32, Scalar::U32].into_iter().filter(|scalar| coordinates.contains(scalar)) {
        let ty = module.numeric_type(scalar, 2);
        module.add_local(func, ty, None);
    }
    module.id_count() > known
}

/// SPIRV-Cross puts off a load until its value is used, and misses that a phi which is itself the index has changed.
fn copy_loop_indices(module: &mut Module, chain: Id) {
    for position in 1..module.arg_count(chain) {
        let index = module.arg(chain, position);
        if module.op(index) == Op::Phi && module.continue_target(module.block_of(index)).is_some() {
            let ty = module.ty(index);
            let copy = module.before(chain).emit(Op::CopyObject, ty, &[index], &[]);
            module.set_arg(chain, position, copy);
        }
    }
}

/// The kind of number in the coordinate of a texel, if it has more than two.
fn layered_coordinate(module: &Module, inst: Id) -> Option<Scalar> {
    if !matches!(module.op(inst), Op::ImageFetch | Op::ImageRead | Op::ImageWrite | Op::ImageTexelPointer) {
        return None;
    }
    let ty = module.ty(module.arg(inst, 1));
    if module.lane_count(ty) > 2 { module.scalar(ty) } else { None }
}

struct Rewriter {
    func: Func,
    copies: FxHashMap<(Id, Block), Id>,
    /// What stands for each constant.
    computed: FxHashMap<Id, Id>,
}

impl Rewriter {
    /// Repeats in the user's block each step of the way to a pointer or an image.
    fn bring_paths(&mut self, module: &mut Module, user: Id) {
        let mut pending = vec![user];
        while let Some(user) = pending.pop() {
            for position in 0..module.arg_count(user) {
                let (value, block) = (module.arg(user, position), module.block_of(user));
                if module.block_of(value) == block || !is_path(module, value) {
                    continue;
                }
                let copy = *self.copies.entry((value, block)).or_insert_with(|| {
                    let copy = module.duplicate(value);
                    module.before(user).insert(copy);
                    pending.push(copy);
                    copy
                });
                module.set_arg(user, position, copy);
            }
        }
    }

    /// A constant with an infinity or a NaN in it is computed from its bits at the start of the function.
    fn without_infinities(&mut self, module: &mut Module, value: Id) -> Id {
        if !matches!(module.op(value), Op::Constant | Op::ConstantComposite) {
            return value;
        }
        if let Some(&computed) = self.computed.get(&value) {
            return computed;
        }
        let (ty, old_parts) = (module.ty(value), module.arg_list(value));
        let parts: Ids = old_parts.iter().map(|&part| self.without_infinities(module, part)).collect();
        let entry = module.entry_block(self.func);
        let computed = match (module.scalar(ty), module.constant_bits(value)) {
            (Some(Scalar::F32), Some(bits)) if !Scalar::F32.float_value(bits).is_finite() => {
                let word = module.uint(bits as u32);
                let float = module.at_start(entry).emit(Op::Bitcast, ty, &[word], &[]);
                hide_constant(module, self.func, float, 0);
                float
            }
            _ if parts != old_parts => {
                let last = module.insts(entry).filter(|inst| parts.contains(inst)).last();
                module.after(last.expect("a part is computed")).emit(Op::CompositeConstruct, ty, &parts, &[])
            }
            _ => value,
        };
        self.computed.insert(value, computed);
        computed
    }
}

/// An integer division counts as a read, since a branch may guard it.
fn is_arithmetic(module: &Module, inst: Id) -> bool {
    let effect = module.op(inst).effect();
    effect == Effect::Pure || effect == Effect::ReadsConstant && module.scalar(module.ty(inst)).is_some()
}

fn is_path(module: &Module, value: Id) -> bool {
    let is_resource = || matches!(module.op(module.ty(value)), Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage);
    match module.as_load(value) {
        Some(load) => is_resource() && module.is_read_only(load.pointer),
        None => module.as_chain(value).is_some() || matches!(module.op(value), Op::Image | Op::SampledImage),
    }
}
