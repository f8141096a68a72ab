//! Takes apart the instructions that move composites as a whole: phis, selects, and accesses to local variables.

use smallvec::SmallVec;

use crate::backend::phis::PhiSplitter;
use crate::backend::select::select_insts;
use crate::ir::{Builder, Id, Ids, Keeps, Math, Module, Op, Progress, StorageClass};

/// A composite with more scalars and vectors than this stays whole.
const MOST_LEAVES: u32 = 1024;

/// Splits the phis, selects and local accesses of matrices, arrays and structs into those of scalars and vectors.
pub fn split_composites(module: &mut Module) -> Progress {
    split_where(module, |module, ty| module.op(ty) != Op::TypeVector)
}

/// Splits those instructions, again and again, while `splits` accepts their type.
pub(super) fn split_where(module: &mut Module, splits: impl Fn(&Module, Id) -> bool) -> Progress {
    let moved_type = |module: &Module, inst: Id| -> Option<Id> {
        let is_local = || {
            matches!(module.storage_class(module.arg(inst, 0)), Some(StorageClass::Function | StorageClass::Private))
        };
        let ty = match module.op(inst) {
            Op::Phi | Op::CopyLogical => module.ty(inst),
            Op::Select if module.width(inst) == 1 => module.ty(inst),
            Op::Load | Op::Store if is_local() => module.pointee(module.arg(inst, 0))?,
            _ => return None,
        };
        (module.part_count(ty).is_some() && splits(module, ty) && is_small(module, ty)).then_some(ty)
    };
    let mut pending = select_insts(module, |inst| moved_type(module, inst).is_some());
    let changed = !pending.is_empty();
    pending.reverse();
    let mut splitter = PhiSplitter::default();
    while let Some(inst) = pending.pop() {
        if let Some(ty) = moved_type(module, inst) {
            pending.extend(split(module, &mut splitter, inst, ty).into_iter().rev());
        }
    }
    Progress::new(changed, Keeps::CONTROL_FLOW)
}

fn is_small(module: &Module, ty: Id) -> bool {
    let mut pending: SmallVec<[(Id, u32); 8]> = smallvec::smallvec![(ty, 1)];
    let mut budget = MOST_LEAVES;
    while let Some((ty, copies)) = pending.pop() {
        let Some(rest) = budget.checked_sub(copies) else { return false };
        budget = rest;
        match (module.op(ty), module.part_count(ty)) {
            (Op::TypeStruct, _) => pending.extend(module.args(ty).map(|member| (member, copies))),
            (Op::TypeArray | Op::TypeMatrix, Some(count)) => {
                pending.push((module.arg(ty, 0), copies.saturating_mul(count)))
            }
            _ => {}
        }
    }
    true
}

/// Returns the instructions that move the parts.
fn split(module: &mut Module, splitter: &mut PhiSplitter, inst: Id, ty: Id) -> Ids {
    let types: Ids = (0..module.part_count(ty).unwrap_or(0)).filter_map(|index| module.part_type(ty, index)).collect();
    let join = |b: &mut Builder<'_>, parts: &[Id]| b.emit(Op::CompositeConstruct, ty, parts, &[]);
    let (op, args) = (module.op(inst), module.arg_list(inst));
    if op == Op::Phi {
        return splitter.split(module, inst, &types, |b, value, index| b.extract(value, index), join);
    }
    let mut b = module.before(inst);
    let m = Math::new(&mut b);
    let pointer = |index: u32| {
        let index = m.uint(index);
        m.b().access_chain(args[0], &[index])
    };
    let part = |(&ty, index): (&Id, u32)| match op {
        Op::Load => m.emit(op, ty, &[pointer(index)]),
        Op::Store => m.emit(op, Id::NONE, &[pointer(index), m.part(args[1], index)]),
        Op::Select => m.select(args[0], m.part(args[1], index), m.part(args[2], index)),
        _ => match m.part(args[0], index) {
            same if m.ty(same) == ty => same,
            other => m.emit(op, ty, &[other]),
        },
    };
    let mut parts: Ids = types.iter().zip(0..).map(part).collect();
    if op == Op::Store {
        module.remove(inst);
    } else {
        let whole = join(&mut b, &parts);
        module.replace(inst, whole);
    }
    // A part that a logical copy passes on unchanged is not this pass's to split a second time.
    parts.retain(|part| module.op(*part) == op);
    parts
}
