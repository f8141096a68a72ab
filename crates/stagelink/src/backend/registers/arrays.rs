//! Keeps the local variables that are indexed at run time in arrays of registers.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::ir::{Builder, Effect, Func, Id, Keeps, Math, Module, Op, Progress, StorageClass};
use crate::opt;

/// Replaces each local variable with a `register_array` for each member of the structs in it. The pass
/// `lower-register-arrays`.
///
/// Nested arrays and matrices are flattened, and so are vectors if only their lanes are accessed. The index is clamped.
/// A variable stays if it has an initializer, or if more than a scalar or vector of it is accessed at once: run
/// [`split_composites`](crate::backend::split_composites) first.
pub fn lower_register_arrays(module: &mut Module) -> Progress {
    let mut progress = Progress::NONE;
    for func in module.functions() {
        let (pinned, has_vectors) = survey(module, func);
        let mut arrays = FxHashMap::default();
        let lowered = module.rewrite_in(func, Keeps::CONTROL_FLOW, |b, inst| {
            let (pointer, stored) = local_access(b, inst)?;
            let variable = b.root(pointer);
            if b.op(variable) != Op::Variable || b.arg_count(variable) > 0 || pinned.contains(&variable) {
                return None;
            }
            let element = Element::of(b, pointer, has_vectors.contains(&variable))?;
            let array = *arrays.entry((variable, element.members.clone())).or_insert_with(|| {
                let top = b.entry_block(func);
                let array = b.at_start(top).emit(Op::RegisterArray, element.ty, &[], &[element.length]);
                b.copy_name(variable, array);
                array
            });
            Some(element.access(b, array, stored))
        });
        if lowered.changed() {
            opt::remove_unused_values(module, func);
        }
        progress |= lowered;
    }
    progress
}

/// The pointer of a `Load` or `Store` of a scalar or vector in a local variable, and what a store writes.
fn local_access(module: &Module, inst: Id) -> Option<(Id, Option<Id>)> {
    let stored = module.as_store(inst);
    let pointer = stored.map(|store| store.pointer).or(module.as_load(inst).map(|load| load.pointer))?;
    let is_local = module.storage_class(pointer) == Some(StorageClass::Function);
    (is_local && module.scalar(module.pointee(pointer)?).is_some()).then(|| (pointer, stored.map(|store| store.value)))
}

/// The variables that are used in other ways, and those of which whole vectors are accessed.
fn survey(module: &Module, func: Func) -> (FxHashSet<Id>, FxHashSet<Id>) {
    let (mut pinned, mut has_vectors) = (FxHashSet::default(), FxHashSet::default());
    for user in module.func_insts(func).filter(|&inst| module.op(inst).effect() != Effect::Debug) {
        for pointer in module.args(user).filter(|&arg| module.storage_class(arg) == Some(StorageClass::Function)) {
            if local_access(module, user).is_none() && !module.is_access_chain(user) {
                pinned.insert(module.root(pointer));
            } else if !module.is_access_chain(user)
                && module.pointee(pointer).is_some_and(|ty| module.lane_count(ty) > 1)
            {
                has_vectors.insert(module.root(pointer));
            }
        }
    }
    (pinned, has_vectors)
}

/// Where a pointer leads in the register arrays of its variable.
struct Element {
    /// The members of structs on the way, which pick the array.
    members: SmallVec<[u32; 2]>,
    ty: Id,
    length: u32,
    index: Id,
    lane: Option<Id>,
}

impl Element {
    fn of(b: &mut Builder<'_>, pointer: Id, keeps_vectors: bool) -> Option<Element> {
        let (ty, path) = (b.pointee(b.root(pointer))?, b.path(pointer));
        let mut element = Element { members: SmallVec::new(), ty, length: 1, index: b.uint(0), lane: None };
        for index in path {
            let (count, member) = (b.part_count(element.ty)?, b.constant_u32(index).unwrap_or(0));
            match b.op(element.ty) {
                Op::TypeVector if keeps_vectors => return Some(Element { lane: Some(index), ..element }),
                Op::TypeStruct => element.members.push(member),
                _ => {
                    let m = Math::new(b);
                    let index = m.umin(m.resize(Op::UConvert, 32, index), u64::from(count - 1));
                    element.index = m.add(m.mul(element.index, u64::from(count)), index);
                    element.length = element.length.saturating_mul(count);
                }
            }
            element.ty = b.part_type(element.ty, member)?;
        }
        Some(element)
    }

    fn access(&self, b: &mut Builder<'_>, array: Id, stored: Option<Id>) -> Id {
        let load = |b: &mut Builder<'_>| b.emit(Op::LoadRegisterElement, self.ty, &[array, self.index], &[]);
        let value = match (stored, self.lane) {
            (None, None) => return load(b),
            (None, Some(lane)) => {
                let vector = load(b);
                return b.emit(Op::VectorExtractDynamic, b.lane_type(self.ty), &[vector, lane], &[]);
            }
            (Some(value), None) => value,
            (Some(value), Some(lane)) => {
                let vector = load(b);
                b.emit(Op::VectorInsertDynamic, self.ty, &[vector, value, lane], &[])
            }
        };
        b.emit_effect(Op::StoreRegisterElement, &[array, self.index, value], &[])
    }
}

/// Turns the initializer of each local variable into a store.
pub(in crate::backend) fn store_initializers(module: &mut Module) -> Progress {
    module.rewrite(Keeps::CONTROL_FLOW, |b, inst| {
        let initializer = if b.op(inst) == Op::Variable { b.args(inst).next() } else { None }?;
        b.set_args(inst, &[]);
        b.after(inst).store(inst, initializer);
        Some(inst)
    })
}

/// Writes register arrays as SPIR-V: each becomes a variable.
pub(in crate::backend) fn raise_register_arrays(module: &mut Module) {
    for func in module.functions() {
        module.rewrite_in(func, Keeps::CONTROL_FLOW, |b, inst| match (b.op(inst), &b.arg_list(inst)[..]) {
            (Op::RegisterArray, []) => {
                let (element, length) = (b.ty(inst), b.literal(inst, 0));
                let ty = b.array_type(element, length);
                Some(b.add_local(func, ty, None))
            }
            (Op::LoadRegisterElement, &[array, index]) => {
                let pointer = b.access_chain(array, &[index]);
                Some(b.load(pointer))
            }
            (Op::StoreRegisterElement, &[array, index, value]) => {
                let pointer = b.access_chain(array, &[index]);
                Some(b.store(pointer, value))
            }
            _ => None,
        });
    }
}
