//! Simplifies extracts, and the making of structs, arrays and matrices.
//!
//! Each extract gets a single index, so that parts can be shared and recognized. `finish` joins them again.

use smallvec::SmallVec;

use crate::ir::{Builder, Flags, Id, Ids, Insert, Lane, Module, Op};
use crate::semantics::form::MOST_INDICES;
use crate::semantics::identity::{hand_on_non_uniform, is_non_uniform};

/// How many inserts are searched for a part, and how many parts a chain of them may have to become a construct.
const LONGEST_CHAIN: usize = 64;

/// Whether an extract, insert, construct or shuffle has nothing to look through, and its plainest form already.
#[inline]
pub(super) fn is_simplest(module: &Module, inst: Id) -> bool {
    let is_open = |arg: Id| {
        module.is_constant(arg)
            || matches!(module.op(arg), Op::CompositeExtract | Op::CompositeInsert | Op::CompositeConstruct)
            || matches!(module.op(arg), Op::VectorShuffle | Op::CopyObject | Op::CopyLogical | Op::Unwritten)
    };
    let literals = module.literals(inst);
    !module.args(inst).any(is_open)
        && match module.op(inst) {
            Op::CompositeExtract => literals.len() == 1,
            Op::VectorShuffle => {
                let [first, second] = module.operands(inst);
                let width = module.width(first);
                first == second && literals.len() < width as usize && literals.iter().all(|&pick| pick < width)
            }
            _ => true,
        }
}

#[inline(never)]
pub(super) fn simplify_composite(b: &mut Builder<'_>, inst: Id) -> Option<Id> {
    if is_non_uniform(b, inst) {
        return None;
    }
    match b.op(inst) {
        Op::CompositeExtract => extract(b, inst),
        Op::CompositeInsert => insert(b, inst),
        _ => construct(b, inst),
    }
}

fn extract(b: &mut Builder<'_>, inst: Id) -> Option<Id> {
    let (original, ty) = (b.as_extract(inst)?.composite, b.ty(inst));
    let &[index] = b.literals(inst) else {
        let path: SmallVec<[u32; 4]> = b.literals(inst).into();
        // Storage capabilities do not allow a composite of small scalars to be taken out.
        if b.scalar(ty).is_some_and(|scalar| !b.can_compute_with(scalar)) {
            return None;
        }
        return Some(path.into_iter().fold(original, |whole, index| b.extract(whole, index)));
    };
    if b.op(b.ty(original)) == Op::TypeVector {
        let source = b.source_of(Lane::new(original, index));
        if b.width(source.value) == 1 || b.op(source.value).is_constant() && !is_specialized(b, source.value) {
            return Some(b.lane(source.value, source.index));
        }
        b.set_args(inst, &[source.value]);
        b.literals_mut(inst)[0] = source.index;
        return (source.value != original).then_some(inst);
    }
    b.part_count(b.ty(original))?;
    let mut whole = original;
    for _ in 0..LONGEST_CHAIN {
        if let Some(Insert { part, composite, indices }) = b.as_insert(whole) {
            match *indices {
                [inserted] if inserted == index => return Some(part),
                [inserted, ..] if inserted != index => whole = composite,
                _ => break,
            }
            continue;
        }
        match b.op(whole) {
            Op::CompositeConstruct | Op::ConstantComposite | Op::ConstantNull | Op::Undef | Op::Unwritten => {
                return Some(b.extract(whole, index));
            }
            Op::CopyLogical => {
                let [source] = b.operands(whole);
                let part = b.extract(source, index);
                return Some(if b.ty(part) == ty { part } else { b.emit(Op::CopyLogical, ty, &[part], &[]) });
            }
            _ => break,
        }
    }
    b.set_args(inst, &[whole]);
    (whole != original).then_some(inst)
}

fn is_specialized(module: &Module, constant: Id) -> bool {
    !module.is_constant(constant) && module.op(constant) != Op::Unwritten
}

/// The composite that a value is part number `index` of.
fn extracted_from(module: &Module, part: Id, index: u32) -> Option<Id> {
    module.as_extract(part).filter(|extract| extract.indices == [index]).map(|extract| extract.composite)
}

fn has_parts_at_hand(module: &Module, composite: Id) -> bool {
    matches!(module.op(composite), Op::CompositeConstruct | Op::Unwritten) || module.is_constant(composite)
}

fn insert(b: &mut Builder<'_>, inst: Id) -> Option<Id> {
    let (Insert { part, composite: base, .. }, ty) = (b.as_insert(inst)?, b.ty(inst));
    let count = b.part_count(ty).filter(|&count| count as usize <= LONGEST_CHAIN)? as usize;
    let path: SmallVec<[u32; 4]> = b.literals(inst).into();
    let (&index, rest) = path.split_first()?;
    if !rest.is_empty() {
        // Worthwhile only where the old part is at hand.
        if !has_parts_at_hand(b, base) {
            return None;
        }
        let old = b.extract(base, index);
        let new = b.emit(Op::CompositeInsert, Module::ty(b, old), &[part, old], rest);
        b.redefine(inst, Op::CompositeInsert, ty, &[new, base], &[index]);
        return Some(inst);
    }
    if extracted_from(b, part, index) == Some(base) {
        return Some(base);
    }
    let mut parts = Ids::from_elem(Id::NONE, count);
    let mut whole = inst;
    for _ in 0..count {
        let Some(Insert { part, composite, indices: &[index] }) = b.as_insert(whole) else { break };
        let slot = parts.get_mut(index as usize)?;
        *slot = slot.some().unwrap_or(part);
        whole = composite;
    }
    if !has_parts_at_hand(b, whole) && parts.contains(&Id::NONE) {
        return None;
    }
    for (slot, index) in parts.iter_mut().zip(0..).filter(|slot| *slot.0 == Id::NONE) {
        *slot = b.extract(whole, index);
    }
    b.redefine(inst, Op::CompositeConstruct, ty, &parts, &[]);
    Some(inst)
}

fn construct(module: &mut Module, inst: Id) -> Option<Id> {
    let ty = module.ty(inst);
    module.part_count(ty)?;
    if module.args(inst).all(|part| module.is_constant(part) && module.op(part) != Op::Undef) {
        return Some(module.constant_composite(ty, &module.arg_list(inst)));
    }
    if module.args(inst).all(|part| module.op(part) == Op::Unwritten) {
        return Some(module.unwritten(ty));
    }
    let whole = extracted_from(module, module.args(inst).next()?, 0).filter(|&whole| module.ty(whole) == ty)?;
    module.args(inst).zip(0..).all(|(part, index)| extracted_from(module, part, index) == Some(whole)).then_some(whole)
}

/// Makes one access chain of two.
#[inline]
pub(super) fn join_access_chains(module: &mut Module, inst: Id) -> Option<Id> {
    let chain = module.as_chain(inst)?;
    let base = chain.base;
    if module.arg_count(inst) == 1 {
        return (module.ty(base) == module.ty(inst) && module.flags(base) == module.flags(inst)).then_some(base);
    }
    if module.op(base) != module.op(inst) || module.flags(base).has(Flags::DECORATED) {
        return None;
    }
    let args: Ids = module.args(base).chain(chain.indices(module)).collect();
    if args.len() - 1 > MOST_INDICES {
        return None;
    }
    module.set_args(inst, &args);
    hand_on_non_uniform(module, base, inst);
    Some(inst)
}
