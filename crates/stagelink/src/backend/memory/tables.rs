//! Local variables that only ever hold one constant, and are indexed at run time.

use rustc_hash::FxHashMap;

use super::layout::{Layout, Pointee};
use super::lower::lower_into;
use super::variables::{Home, Layouts, Uses, memory_of};
use crate::ir::{Effect, Func, Id, Ids, Keeps, Module, Op, Progress, Qualifiers, Scalar, Space, StorageClass};

/// What one `ConstantComposite` can hold.
const MOST_BYTES: u32 = 4 * 65_532;

#[derive(Default)]
struct Table {
    constant: Option<Id>,
    stores: Ids,
    is_indexed: bool,
    is_variable: bool,
}

/// The tables of a function, in the order of their variables.
fn find_tables(module: &Module, func: Func) -> Vec<(Id, Table)> {
    let variables: Vec<Id> =
        module.insts(module.entry_block(func)).filter(|&inst| module.op(inst) == Op::Variable).collect();
    if variables.is_empty() {
        return Vec::new();
    }
    let start = |&variable: &Id| (variable, Table { constant: module.args(variable).next(), ..Table::default() });
    let mut tables: FxHashMap<Id, Table> = variables.iter().map(start).collect();
    for user in module.func_insts(func).filter(|&inst| module.op(inst).effect() != Effect::Debug) {
        for pointer in module.args(user).filter(|&arg| module.storage_class(arg) == Some(StorageClass::Function)) {
            let Some(table) = tables.get_mut(&module.root(pointer)) else { continue };
            if let Some(chain) = module.as_chain(user) {
                table.is_indexed |= chain.indices(module).any(|index| !module.is_constant(index));
            } else if let Some(store) = module.as_store(user).filter(|store| module.op(store.pointer) == Op::Variable) {
                table.is_variable |= table.constant.replace(store.value).is_some_and(|other| other != store.value);
                table.stores.push(user);
            } else {
                table.is_variable |= module.op(user) != Op::Load;
            }
        }
    }
    let is_table = |table: &Table| {
        table.is_indexed && !table.is_variable && table.constant.is_some_and(|it| module.is_constant(it))
    };
    variables.into_iter().filter_map(|variable| Some((variable, tables.remove(&variable).filter(is_table)?))).collect()
}

/// Leaves one variable for each constant table, with the table as its initializer. The pass `share-constant-tables`.
///
/// Compilers copy a table into a variable for each use, and inlining multiplies those.
pub fn share_constant_tables(module: &mut Module) -> Progress {
    let mut changed = false;
    for func in module.functions() {
        let mut shared = FxHashMap::default();
        for (variable, table) in find_tables(module, func) {
            let constant = table.constant.expect("a table has a constant");
            let first = *shared.entry(constant).or_insert(variable);
            changed |= first != variable || !table.stores.is_empty();
            table.stores.into_iter().for_each(|store| module.remove(store));
            module.set_args(variable, &[constant]);
            module.replace(variable, first);
        }
    }
    Progress::new(changed, Keeps::CONTROL_FLOW)
}

/// Moves the constant tables of the first entry point into one array of words, and reads them with `load_constant` at
/// a clamped index. The pass `lower-constant-data`.
///
/// Tables past the first 255 KiB stay variables.
pub fn lower_constant_data(module: &mut Module) -> Progress {
    let Some(func) = module.entries.first().map(|entry| entry.func) else { return Progress::NONE };
    let shared = share_constant_tables(module);
    let tables = find_tables(module, func);
    if tables.is_empty() || memory_of(module, Space::ConstantData).is_some() {
        return shared;
    }
    let mut layouts = Layouts::new();
    let lowerable = Uses::new(module, &mut layouts).lowerable;
    let (mut bytes, mut starts) = (Vec::new(), Vec::new());
    for (variable, table) in tables.into_iter().filter(|table| lowerable.contains(&table.0)) {
        let constant = table.constant.expect("a table has a constant");
        let Some(extent) = layouts.implicit.measure(module, module.ty(constant)) else { continue };
        let start = (bytes.len() as u32).next_multiple_of(extent.alignment);
        if start.saturating_add(extent.bytes) <= MOST_BYTES {
            bytes.resize((start + extent.bytes).next_multiple_of(4) as usize, 0);
            write_constant(module, &layouts.implicit, constant, &mut bytes[start as usize..]);
            starts.push((variable, start));
        }
    }
    if bytes.is_empty() {
        return shared;
    }
    let memory = declare_data(module, &bytes);
    let home = |&(variable, offset): &(Id, u32)| {
        (variable, Home { space: Space::ConstantData, memory, offset, is_explicit: false })
    };
    let variables: Vec<Id> = starts.iter().map(|table| table.0).collect();
    shared | lower_into(module, layouts, &variables, starts.iter().map(home).collect(), false)
}

fn write_constant(module: &Module, layout: &Layout, constant: Id, bytes: &mut [u8]) {
    let mut pending = vec![(constant, Pointee::new(module.ty(constant), Qualifiers::NONE), 0)];
    while let Some((constant, pointee, start)) = pending.pop() {
        if module.op(constant) == Op::ConstantComposite {
            pending.extend(module.args(constant).zip(0..).map(|(part, index)| {
                let (offset, pointee) = layout.part(module, pointee, index);
                (part, pointee, start + offset as usize)
            }));
        } else if let Some(bits) = module.constant_bits(constant) {
            let size = module.byte_size(module.ty(constant)).max(1) as usize;
            bytes[start..start + size].copy_from_slice(&bits.to_le_bytes()[..size]);
        }
    }
}

fn declare_data(module: &mut Module, bytes: &[u8]) -> Id {
    let words: Vec<Id> = bytes.as_chunks().0.iter().map(|&word| module.uint(u32::from_le_bytes(word))).collect();
    let word = module.scalar_type(Scalar::U32);
    let ty = module.array_type(word, words.len() as u32);
    let initializer = module.constant_composite(ty, &words);
    let memory = module.add_variable(0, StorageClass::Private, ty);
    module.set_args(memory, &[initializer]);
    module.set_name(memory, "constant_data");
    memory
}

/// The bytes that `Space::ConstantData` stands for.
pub(in crate::backend) fn constant_data(module: &Module) -> Vec<u8> {
    let initializer = memory_of(module, Space::ConstantData).and_then(|memory| module.args(memory).next());
    let words = initializer.into_iter().flat_map(|array| module.args(array));
    words.flat_map(|word| module.constant_u32(word).unwrap_or(0).to_le_bytes()).collect()
}
