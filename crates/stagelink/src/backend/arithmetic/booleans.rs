//! Keeps booleans in words: 0 for false and all ones for true.

use rustc_hash::FxHashMap;

use crate::backend::select::select_insts;
use crate::grammar::ops;
use crate::ir::{Builder, Effect, Id, Keeps, Math, Module, Op, Progress, Scalar, Table};

/// Makes logic, phis and whatever else passes booleans on work on words. The pass `lower-booleans`.
///
/// A `bool` is left only as the result of a comparison or test whose one use is in its own block: a `Select`, a branch,
/// a ballot or a store. Clean-up would undo this, so it comes last.
pub fn lower_booleans(module: &mut Module) -> Progress {
    let is_boolean = |module: &Module, value: Id| module.scalar(module.ty(value)) == Some(Scalar::BOOL);
    let carriers = select_insts(module, |inst| is_boolean(module, inst) && passes_booleans_on(module, inst));
    let mut is_word = Table::new(module.id_count(), false);
    carriers.iter().for_each(|&inst| is_word[inst] = true);
    let (mut uses, mut counts) = (Vec::new(), Table::new(module.id_count(), 0_u32));
    for user in select_insts(module, |inst| module.op(inst).effect() != Effect::Debug) {
        let is_value = |value: Id| !matches!(module.op(value), ops!(Register RegisterArray Function));
        for (position, value) in
            module.args(user).enumerate().filter(|arg| is_boolean(module, arg.1) && is_value(arg.1))
        {
            uses.push((user, position, value));
            counts[value] += 1;
        }
    }
    let mut words = FxHashMap::default();
    let mut changed = !carriers.is_empty();
    for &inst in &carriers {
        let ty = module.numeric_type(Scalar::U32, module.width(inst));
        module.set_type(inst, ty);
    }
    for (user, position, value) in uses {
        let takes_word = is_word[user] && (module.op(user), position) != (Op::Select, 0);
        let is_direct = !is_word[value] && counts[value] == 1 && module.block_of(value) == module.block_of(user);
        if !takes_word && (is_direct || module.op(value).is_constant()) {
            continue;
        }
        let mut operand =
            if is_word[value] { value } else { *words.entry(value).or_insert_with(|| word_of(module, value)) };
        if !takes_word {
            operand = Math::new(&mut module.before(user)).differ(operand, 0);
        }
        module.set_arg(user, position, operand);
        changed = true;
    }
    carriers.into_iter().for_each(|inst| make_bitwise(&mut module.before(inst), inst));
    Progress::new(changed, Keeps::CONTROL_FLOW)
}

/// Whether an instruction does the same to words as to booleans, perhaps under another name.
fn passes_booleans_on(module: &Module, inst: Id) -> bool {
    match module.op(inst) {
        Op::CompositeExtract => module.args(inst).all(|composite| module.width(composite) > 1),
        op => {
            matches!(op, ops!(LogicalAnd LogicalOr LogicalNot LogicalEqual LogicalNotEqual Phi Select CopyObject))
                || matches!(op, ops!(CompositeConstruct CompositeInsert VectorShuffle))
                || matches!(op, ops!(GroupNonUniformShuffle GroupNonUniformBroadcast GroupNonUniformBroadcastFirst))
        }
    }
}

fn word_of(module: &mut Module, value: Id) -> Id {
    let ty = module.numeric_type(Scalar::U32, module.width(value));
    if module.op(value).is_constant() {
        let word = |lane: u32| if module.constant_lane(value, lane) == Some(1) { u32::MAX } else { 0 };
        let lanes: Vec<u32> = (0..module.width(value)).map(word).collect();
        let lanes: Vec<Id> = lanes.into_iter().map(|word| module.uint(word)).collect();
        return if lanes.len() == 1 { lanes[0] } else { module.constant_composite(ty, &lanes) };
    }
    let ones = module.splat(ty, u64::MAX);
    let first = module.functions().into_iter().find(|&func| module.function(func).params.contains(&value));
    let mut b = match first {
        Some(func) => module.at_start(module.entry_block(func)),
        None => module.after(value),
    };
    Math::new(&mut b).select(value, ones, 0)
}

fn make_bitwise(b: &mut Builder<'_>, inst: Id) {
    let (ty, mut args) = (b.ty(inst), b.arg_list(inst));
    let ones = b.splat(ty, u64::MAX);
    let op = match b.op(inst) {
        Op::LogicalAnd => Op::BitwiseAnd,
        Op::LogicalOr => Op::BitwiseOr,
        Op::LogicalNotEqual => Op::BitwiseXor,
        Op::LogicalNot => {
            args.push(ones);
            Op::BitwiseXor
        }
        Op::LogicalEqual => {
            args[1] = b.binary(Op::BitwiseXor, args[1], ones);
            Op::BitwiseXor
        }
        _ => return,
    };
    b.redefine(inst, op, ty, &args, &[]);
}
