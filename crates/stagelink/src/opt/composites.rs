//! Simplifies extracts, and the making of structs, arrays and matrices.
//!
//! Each extract gets a single index, so that parts can be shared and recognized. `finish` joins them again.

use smallvec::SmallVec;

use crate::ir::{Builder, Flags, Id, Ids, Lane, Module, Op};
use crate::semantics::identity::{hand_on_non_uniform, is_non_uniform};

/// How many inserts are searched for a part, and how many parts a chain of them may have to become a construct.
const LONGEST_CHAIN: usize = 64;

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
    let (original, ty) = (b.arg(inst, 0), b.ty(inst));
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
        b.set_arg(inst, 0, source.value);
        b.literals_mut(inst)[0] = source.index;
        return (source.value != original).then_some(inst);
    }
    b.part_count(b.ty(original))?;
    let mut whole = original;
    for _ in 0..LONGEST_CHAIN {
        match (b.op(whole), b.literals(whole)) {
            (Op::CompositeInsert, &[inserted]) if inserted == index => return Some(b.arg(whole, 0)),
            (Op::CompositeInsert, &[inserted, ..]) if inserted != index => whole = b.arg(whole, 1),
            (Op::CompositeConstruct | Op::ConstantComposite | Op::ConstantNull | Op::Undef | Op::Unwritten, _) => {
                return Some(b.extract(whole, index));
            }
            (Op::CopyLogical, _) => {
                let source = b.arg(whole, 0);
                let part = b.extract(source, index);
                return Some(if b.ty(part) == ty { part } else { b.emit(Op::CopyLogical, ty, &[part], &[]) });
            }
            _ => break,
        }
    }
    b.set_arg(inst, 0, whole);
    (whole != original).then_some(inst)
}

fn is_specialized(module: &Module, constant: Id) -> bool {
    !module.is_constant(constant) && module.op(constant) != Op::Unwritten
}

/// The composite that a value is part number `index` of.
fn extracted_from(module: &Module, part: Id, index: u32) -> Option<Id> {
    (module.op(part) == Op::CompositeExtract && module.literals(part) == [index]).then(|| module.arg(part, 0))
}

fn insert(b: &mut Builder<'_>, inst: Id) -> Option<Id> {
    let (part, base, ty) = (b.arg(inst, 0), b.arg(inst, 1), b.ty(inst));
    let count = b.part_count(ty).filter(|&count| count as usize <= LONGEST_CHAIN)? as usize;
    let path: SmallVec<[u32; 4]> = b.literals(inst).into();
    let (&index, rest) = path.split_first()?;
    if !rest.is_empty() {
        // Worthwhile only where the old part is at hand.
        (b.op(base) == Op::CompositeConstruct || b.is_constant(base) || b.op(base) == Op::Unwritten).then_some(())?;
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
        let (Op::CompositeInsert, &[index]) = (b.op(whole), b.literals(whole)) else { break };
        let slot = parts.get_mut(index as usize)?;
        *slot = slot.some().unwrap_or(b.arg(whole, 0));
        whole = b.arg(whole, 1);
    }
    let is_open = matches!(b.op(whole), Op::CompositeConstruct | Op::Unwritten) || b.is_constant(whole);
    if !is_open && parts.contains(&Id::NONE) {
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
    let whole = extracted_from(module, module.arg(inst, 0), 0).filter(|&whole| module.ty(whole) == ty)?;
    module.args(inst).zip(0..).all(|(part, index)| extracted_from(module, part, index) == Some(whole)).then_some(whole)
}

/// Makes one access chain of two.
#[inline]
pub(super) fn join_access_chains(module: &mut Module, inst: Id) -> Option<Id> {
    let base = module.arg(inst, 0);
    if module.arg_count(inst) == 1 {
        return (module.ty(base) == module.ty(inst) && module.flags(base) == module.flags(inst)).then_some(base);
    }
    if module.op(base) != module.op(inst) || module.flags(base).has(Flags::DECORATED) {
        return None;
    }
    let args: Ids = module.args(base).chain(module.args(inst).skip(1)).collect();
    // SPIR-V's limit on the indices of one chain.
    (args.len() <= 256).then(|| module.set_args(inst, &args))?;
    hand_on_non_uniform(module, base, inst);
    Some(inst)
}
