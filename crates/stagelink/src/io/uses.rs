//! How the code of an entry point uses its interface variables themselves, apart from intrinsics.

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::interface::Direction;
use crate::ir::{Effect, Func, Id, Ids, Module, Op, StorageClass};

#[derive(Clone, Debug, Default)]
pub(crate) struct Usage {
    /// The loads, stores, copies and interpolations of the entry function that go through it.
    pub accesses: Ids,
    /// Its access chains and pointer copies there.
    pub pointers: Ids,
    /// Whether it is also used in another way, or by another function.
    pub escapes: bool,
}

/// The use of each input and output variable that the code of an entry point names.
pub(crate) fn usage(module: &Module, entry: Func) -> FxHashMap<Id, Usage> {
    let mut usage = FxHashMap::with_capacity_and_hasher(14, FxBuildHasher);
    for func in module.functions_reached(entry) {
        for inst in module.func_insts(func).filter(|&inst| !module.op(inst).is_plain_arithmetic()) {
            for (position, arg) in module.args(inst).enumerate() {
                if !matches!(module.storage_class(arg), Some(StorageClass::Input | StorageClass::Output)) {
                    continue;
                }
                let op = module.op(inst);
                if op.effect() == Effect::Debug {
                    continue;
                }
                let found: &mut Usage = usage.entry(module.root(arg)).or_default();
                match (op, position) {
                    _ if func != entry => found.escapes = true,
                    (Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject, 0) => found.pointers.push(inst),
                    (Op::Load | Op::Store, 0) if module.is_volatile(inst) => found.escapes = true,
                    (Op::Store, 0) if module.must_be_stored_as_it_is(module.arg(inst, 1)) => found.escapes = true,
                    (Op::CopyMemory, _) if !module.is_plain_copy(inst) => found.escapes = true,
                    (Op::Load | Op::Store | Op::CopyMemory, 0) | (Op::CopyMemory | Op::Modf | Op::Frexp, 1) => {
                        found.accesses.push(inst);
                    }
                    (Op::InterpolateAtCentroid | Op::InterpolateAtSample | Op::InterpolateAtOffset, 0) => {
                        found.accesses.push(inst);
                    }
                    _ => found.escapes = true,
                }
            }
        }
    }
    usage
}

/// Whether any variable of one side is among `uses`. If none is, that side need not be laid out.
pub(crate) fn names_side(module: &Module, uses: &FxHashMap<Id, Usage>, direction: Direction) -> bool {
    let class = if direction == Direction::Input { StorageClass::Input } else { StorageClass::Output };
    uses.keys().any(|&variable| module.storage_class(variable) == Some(class))
}
