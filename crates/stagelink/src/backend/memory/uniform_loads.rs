//! Marks the loads that a whole subgroup shares, and joins them into blocks that are wider than a vector.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::vectorize::{Origin, locate};
use crate::ir::{Access, Block, Id, Ids, Keeps, Math, Module, Op, Progress, Qualifiers, Scalar};
use crate::semantics::divergence::Divergence;

/// Gives each load at a uniform address `Qualifiers::SUBGROUP_UNIFORM`. The pass `mark-uniform-loads`.
///
/// Neighbouring ones from constant memory then become one `BLOCK` of 5 to `most_words` words. If `robust`, those from a
/// buffer at a run-time offset do not, since that may wrap between them.
pub fn mark_uniform_loads(module: &mut Module, most_words: u32, robust: bool) -> Progress {
    let mut progress = Progress::NONE;
    for func in module.functions() {
        let divergence = Divergence::new(module, func);
        progress |= module.rewrite_in(func, Keeps::CONTROL_FLOW, |b, inst| {
            let load = Module::access(b, inst)?;
            if load.is_store() || divergence.is_divergent(inst) || load.qualifiers.has(Qualifiers::SUBGROUP_UNIFORM) {
                return None;
            }
            let (op, ty, args, literals) =
                Access { qualifiers: load.qualifiers | Qualifiers::SUBGROUP_UNIFORM, ..load }.operands();
            b.redefine(inst, op, ty, &args, &literals);
            Some(inst)
        });
        for block in module.blocks(func).to_vec() {
            for group in neighbours(module, block, robust) {
                progress |= join_group(module, group, i64::from(most_words) * 4);
            }
        }
    }
    progress
}

struct Member {
    inst: Id,
    order: usize,
    bytes: Range<i64>,
}

/// The uniform loads of words in a block, in groups whose offsets differ by constants.
fn neighbours(module: &Module, block: Block, robust: bool) -> Vec<Vec<Member>> {
    let mut groups: Vec<Vec<Member>> = Vec::new();
    let mut numbers: FxHashMap<(Origin, Qualifiers), usize> = FxHashMap::default();
    for (order, inst) in module.insts(block).enumerate().filter(|found| module.op(found.1) == Op::LoadConstant) {
        let Some(load) = module.access(inst) else { continue };
        let has_words = module.scalar(load.ty).is_some_and(|scalar| scalar.bits == 32) && load.alignment.bytes() >= 4;
        let (origin, bytes) = locate(module, &load);
        let may_wrap = robust && load.space.is_bound() && (!origin.is_constant() || bytes.start < 0);
        if has_words && !may_wrap && load.qualifiers.has(Qualifiers::SUBGROUP_UNIFORM) {
            let number = *numbers.entry((origin, load.qualifiers)).or_insert(groups.len());
            groups.resize_with(groups.len().max(number + 1), Vec::new);
            groups[number].push(Member { inst, order, bytes });
        }
    }
    groups
}

fn join_group(module: &mut Module, mut group: Vec<Member>, most_bytes: i64) -> Progress {
    group.sort_by_key(|member| member.bytes.start);
    let (mut rest, mut changed) = (&group[..], false);
    while let Some(first) = rest.first() {
        let (start, mut end, mut count) = (first.bytes.start, first.bytes.end, 1);
        while let Some(next) =
            rest.get(count).filter(|next| next.bytes.start <= end && next.bytes.end - start <= most_bytes)
        {
            (end, count) = (end.max(next.bytes.end), count + 1);
        }
        if end - start > 16 {
            join(module, &rest[..count], start..end);
            changed = true;
        }
        rest = &rest[count..];
    }
    Progress::new(changed, Keeps::CONTROL_FLOW)
}

fn join(module: &mut Module, run: &[Member], bytes: Range<i64>) {
    let anchor = run.iter().min_by_key(|member| member.order).expect("a run has members");
    let load = module.access(anchor.inst).expect("the member is a load");
    let word = module.scalar_type(Scalar::U32);
    let ty = module.array_type(word, (bytes.end - bytes.start) as u32 / 4);
    let whole = load.part((bytes.start - anchor.bytes.start) as i32, ty);
    let words = module.before(anchor.inst).access(&Access { qualifiers: load.qualifiers | Qualifiers::BLOCK, ..whole });
    for member in run {
        let (ty, first) = (module.ty(member.inst), (member.bytes.start - bytes.start) as u32 / 4);
        let (lane_type, lanes) = (module.lane_type(ty), module.lane_count(ty));
        let mut b = module.before(member.inst);
        let m = Math::new(&mut b);
        let value = m.vector((first..first + lanes).map(|word| m.cast(lane_type, m.part(words, word))));
        module.replace(member.inst, value);
    }
}

/// Takes blocks apart into loads of single words.
pub(super) fn split_blocks(module: &mut Module) {
    module.rewrite_accesses(Keeps::CONTROL_FLOW, |b, _, block| {
        if !block.qualifiers.has(Qualifiers::BLOCK) {
            return None;
        }
        let (word, count) = (b.part_type(block.ty, 0)?, b.part_count(block.ty)?);
        let plain = Access { qualifiers: block.qualifiers.without(Qualifiers::BLOCK), ..block };
        let words: Ids = (0..count).map(|index| b.access(&plain.part(4 * index as i32, word))).collect();
        Some(b.emit(Op::CompositeConstruct, block.ty, &words, &[]))
    });
}
