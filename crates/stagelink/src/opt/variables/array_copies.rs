//! Reads past variables that are written once and stay in memory only because of a run-time index.
//!
//! A copy of an input or uniform is read at its source. A constant becomes the initializer of one
//! variable, however many copies there were.

use rustc_hash::FxHashMap;

use super::locals::{Local, Locals, Mention, by_local, pointer_of};
use crate::analysis::Flow;
use crate::ir::{Extract, Flags, Id, Ids, Module, Op, StorageClass};
use crate::semantics::identity::{is_non_uniform, precision};

/// How many levels of arrays and structs a copy may have been rebuilt through.
const DEEPEST_COPY: u32 = 4;
/// How many members of a struct are traced to arrays of their own.
const MOST_MEMBERS: usize = 64;

pub(super) fn forward_array_copies(module: &mut Module, flow: &Flow, locals: &Locals) -> bool {
    let is_wanted = |local: usize| locals.list[local].is_indexed && !locals.list[local].escapes;
    let mut changed = false;
    let mut tables = FxHashMap::default();
    for group in by_local(&locals.accesses, is_wanted).chunk_by(|left, right| left.local == right.local) {
        let Local { variable, ty, .. } = locals.list[group[0].local];
        let stores = group.iter().take_while(|access| module.op(access.inst) == Op::Store).count();
        let (stores, loads) = group.split_at(stores);
        let block = module.block_of(group[0].inst);
        let follows = |load: &Mention| {
            let dominates = || flow.dominance(module).dominates(block, module.block_of(load.inst));
            module.op(load.inst) == Op::Load && (stores.is_empty() || dominates())
        };
        if loads.is_empty() || !loads.iter().all(follows) || stores.iter().any(|at| module.block_of(at.inst) != block) {
            continue;
        }
        let Some(parts) = stored_parts(module, variable, ty, stores) else { continue };
        let is_whole = stores.is_empty() || pointer_of(module, stores[0].inst) == variable;
        if parts.iter().all(|&part| module.is_constant(part) && module.op(part) != Op::Undef) {
            let table = if is_whole { parts[0] } else { module.constant_composite(ty, &parts) };
            module.set_args(variable, &[table]);
            stores.iter().for_each(|store| module.remove(store.inst));
            changed |= !stores.is_empty();
            loads.iter().for_each(|load| changed |= read_table(module, load.inst, table));
            // glslang copies a constant array into a new variable for each read.
            let first = *tables.entry((table, module.ty(variable), precision(module, variable))).or_insert(variable);
            if first != variable && !module.flags(variable).has(Flags::DECORATED) {
                module.replace(variable, first);
                changed = true;
            }
            continue;
        }
        let found = if is_whole {
            source_of(module, parts[0], DEEPEST_COPY)
        } else {
            common_source(module, &parts, DEEPEST_COPY)
        };
        if let Some(source) = found {
            for load in loads {
                let path: Vec<Index> = indices(module, pointer_of(module, load.inst)).collect();
                changed |= read_source(module, load.inst, &source, path);
            }
        } else if module.op(ty) == Op::TypeArray && (!is_whole || module.op(parts[0]) == Op::CompositeConstruct) {
            let elements = if is_whole { module.arg_list(parts[0]) } else { parts };
            changed |= read_members(module, loads, &elements);
        }
    }
    changed
}

/// The one value that a variable ever holds, or each of its elements if they are stored one by one.
fn stored_parts(module: &Module, variable: Id, ty: Id, stores: &[Mention]) -> Option<Ids> {
    match stores {
        [] => return module.args(variable).next().map(|initializer| Ids::from_elem(initializer, 1)),
        [store] if pointer_of(module, store.inst) == variable => {
            return Some(Ids::from_elem(module.as_store(store.inst)?.value, 1));
        }
        _ if module.part_count(ty) != Some(stores.len() as u32) || stores.len() > 4096 => return None,
        _ => {}
    }
    let mut parts = Ids::from_elem(Id::NONE, stores.len());
    for store in stores {
        let &[index] = module.path(pointer_of(module, store.inst)).as_slice() else { return None };
        *parts.get_mut(module.constant_u32(index)? as usize)? = module.as_store(store.inst)?.value;
    }
    (!parts.contains(&Id::NONE)).then_some(parts)
}

fn read_table(module: &mut Module, load: Id, table: Id) -> bool {
    let mut ty = module.ty(table);
    let mut step = |index: &Id| {
        let index = module.constant_u32(*index).filter(|&index| Some(index) < module.part_count(ty))?;
        ty = module.part_type(ty, index)?;
        Some(index)
    };
    let Some(path) = module.path(pointer_of(module, load)).iter().map(&mut step).collect::<Option<Vec<u32>>>() else {
        return false;
    };
    let op = if path.is_empty() { Op::CopyObject } else { Op::CompositeExtract };
    module.redefine(load, op, module.ty(load), &[table], &path);
    true
}

/// A place in memory that no shader changes.
#[derive(PartialEq)]
struct Source {
    root: Id,
    path: Vec<Index>,
    ty: Id,
}

#[derive(Clone, Copy, PartialEq)]
enum Index {
    Fixed(u32),
    Computed(Id),
}

impl Source {
    fn step(mut self, module: &Module, index: Index) -> Option<Source> {
        self.ty = module.part_type(self.ty, if let Index::Fixed(index) = index { index } else { 0 })?;
        self.path.push(index);
        Some(self)
    }

    fn follow(module: &Module, root: Id, path: impl IntoIterator<Item = Index>) -> Option<Source> {
        let start = Source { root, path: Vec::new(), ty: module.pointee(root)? };
        path.into_iter().try_fold(start, |source, index| source.step(module, index))
    }
}

fn indices(module: &Module, pointer: Id) -> impl Iterator<Item = Index> {
    module.path(pointer).into_iter().map(|id| module.constant_u32(id).map_or(Index::Computed(id), Index::Fixed))
}

fn source_of(module: &Module, value: Id, depth: u32) -> Option<Source> {
    match module.op(value) {
        Op::Load => {
            let pointer = pointer_of(module, value);
            let root = module.root(pointer);
            // A run-time index into an array of descriptors would need a capability.
            let is_descriptor_array = module.storage_class(root) != Some(StorageClass::Input)
                && module.pointee(root).is_none_or(|ty| module.op(ty) != Op::TypeStruct);
            let is_plain = module.op(root) == Op::Variable
                && !is_descriptor_array
                && !is_non_uniform(module, value)
                && !is_non_uniform(module, pointer);
            if !is_plain || !module.is_read_only(pointer) || module.is_volatile(value) {
                return None;
            }
            Source::follow(module, root, indices(module, pointer))
        }
        Op::CopyLogical => source_of(module, module.args(value).next()?, depth.checked_sub(1)?),
        Op::CompositeExtract => {
            let Extract { composite, indices } = module.as_extract(value)?;
            let whole = source_of(module, composite, depth.checked_sub(1)?)?;
            indices.iter().try_fold(whole, |source, &index| source.step(module, Index::Fixed(index)))
        }
        Op::CompositeConstruct if module.op(module.ty(value)) != Op::TypeVector => {
            common_source(module, &module.arg_list(value), depth)
        }
        _ => None,
    }
}

/// The place whose parts these values are, in order.
fn common_source(module: &Module, parts: &[Id], depth: u32) -> Option<Source> {
    let mut common = None;
    for (&part, index) in parts.iter().zip(0..) {
        let mut source = source_of(module, part, depth.checked_sub(1)?)?;
        if source.path.pop()? != Index::Fixed(index) {
            return None;
        }
        let whole = Source::follow(module, source.root, source.path)?;
        if common.as_ref().is_some_and(|common| *common != whole) {
            return None;
        }
        common = Some(whole);
    }
    // Only an array takes a run-time index where the copy does.
    common.filter(|whole| {
        module.op(whole.ty) != Op::TypeStruct && module.part_count(whole.ty) == Some(parts.len() as u32)
    })
}

/// Reads past an array of structs whose members were gathered from an array each, as HLSL compilers build a patch.
fn read_members(module: &mut Module, loads: &[Mention], elements: &[Id]) -> bool {
    let is_struct =
        |&element: &Id| module.op(element) == Op::CompositeConstruct && module.op(module.ty(element)) == Op::TypeStruct;
    if !elements.iter().all(is_struct) {
        return false;
    }
    let gathered = |member: usize| {
        let members: Ids = elements.iter().map(|&element| module.arg(element, member)).collect();
        common_source(module, &members, DEEPEST_COPY)
    };
    let sources: Vec<Option<Source>> = (0..module.arg_count(elements[0]).min(MOST_MEMBERS)).map(gathered).collect();
    let is_complete = sources.iter().flatten().count() == module.arg_count(elements[0]);
    let mut changed = false;
    for &Mention { inst, .. } in loads {
        let pointer = pointer_of(module, inst);
        match *indices(module, pointer).collect::<Vec<Index>>() {
            [element, Index::Fixed(member), ref rest @ ..] => {
                let Some(Some(source)) = sources.get(member as usize) else { continue };
                changed |= read_source(module, inst, source, [&[element], rest].concat());
            }
            [element] if is_complete => {
                let mut members = Ids::new();
                for (source, member) in sources.iter().flatten().zip(0..) {
                    let mut b = module.before(inst);
                    let member = b.uint(member);
                    let part = b.access_chain(pointer, &[member]);
                    let load = b.load(part);
                    read_source(module, load, source, vec![element]);
                    members.push(load);
                }
                module.redefine(inst, Op::CompositeConstruct, module.ty(inst), &members, &[]);
                changed = true;
            }
            _ => {}
        }
    }
    changed
}

/// Makes a load read what `own` leads to within the source.
fn read_source(module: &mut Module, load: Id, source: &Source, own: Vec<Index>) -> bool {
    // Arrays among push constants may only be indexed alike by all invocations.
    let is_barred = module.storage_class(source.root) == Some(StorageClass::PushConstant)
        && own.iter().any(|index| matches!(index, Index::Computed(_)));
    let found = Source::follow(module, source.root, source.path.iter().copied().chain(own));
    let Some(found) = found.filter(|found| !is_barred && found.ty == module.ty(load)) else { return false };
    let mut b = module.before(load);
    let id_of = |index: Index| match index {
        Index::Fixed(index) => b.uint(index),
        Index::Computed(id) => id,
    };
    let path: Ids = found.path.into_iter().map(id_of).collect();
    let pointer = b.access_chain(source.root, &path);
    module.redefine(load, Op::Load, found.ty, &[pointer], &[]);
    true
}
