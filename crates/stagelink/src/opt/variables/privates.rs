//! Turns private variables into variables of the entry points that use them.

use crate::ir::{Effect, Func, Id, Ids, Module, Op, StorageClass, Table};

/// A use of a private variable, or of a pointer into one.
struct Use {
    func: Func,
    inst: Id,
    index: usize,
    variable: Id,
}

/// A variable stays private if another function uses it, or if its address goes where its type cannot follow.
pub(crate) fn localize_privates(module: &mut Module) -> bool {
    let is_private = |id: Id| module.op(id) == Op::Variable && module.storage_class(id) == Some(StorageClass::Private);
    let privates: Vec<Id> = module.global_variables().filter(|&id| is_private(id)).collect();
    if privates.is_empty() {
        return false;
    }
    let mut roots = Table::new(module.id_count(), Id::NONE);
    let mut stays = Table::new(0, false);
    for &variable in &privates {
        roots[variable] = variable;
    }
    for id in module.global_variables() {
        module.args(id).for_each(|initializer| stays[initializer] = true);
    }
    let mut is_entry = Table::new(0, false);
    module.entries.iter().for_each(|entry| is_entry[entry.func] = true);
    // In a module of one function a variable is simply replaced, which spares a look at each load and store. But debug
    // information that names a global must not follow it there.
    let has_debug_information = module.globals.iter().any(|&id| module.op(id).is_opaque_extended());
    let only_function = match module.functions()[..] {
        [func] if !has_debug_information => Some(func),
        _ => None,
    };
    let mut uses = Vec::new();
    for func in module.functions() {
        for inst in module.func_insts(func).filter(|&inst| !module.op(inst).is_plain_arithmetic()) {
            let op = module.op(inst);
            let first = usize::from(only_function.is_some() && matches!(op, Op::Load | Op::Store));
            for index in first..module.arg_count(inst) {
                let Some(variable) = roots[module.arg(inst, index)].some() else { continue };
                if is_derived_pointer(module, inst) {
                    roots[inst] = variable;
                }
                let takes_any_storage = is_derived_pointer(module, inst)
                    || matches!(op, Op::Load | Op::CopyMemory | Op::Modf | Op::Frexp)
                    || op == Op::Store && index == 0;
                if op.effect() != Effect::Debug {
                    stays[variable] |= !is_entry[func] || !takes_any_storage;
                    uses.push(Use { func, inst, index, variable });
                }
            }
        }
    }

    // The latest local of each variable. Uses come function by function.
    let mut locals = Table::new(0, Id::NONE);
    for Use { func, inst, index, variable } in uses.into_iter().filter(|found| !stays[found.variable]) {
        if module.block_of(locals[variable]) != module.entry_block(func) {
            locals[variable] = copy_into(module, func, variable);
        }
        if module.arg(inst, index) == variable {
            module.set_arg(inst, index, locals[variable]);
        }
        if is_derived_pointer(module, inst) {
            retype(module, inst);
        }
    }
    let gone: Ids = privates.into_iter().filter(|&variable| !stays[variable]).collect();
    for &variable in &gone {
        match only_function {
            Some(func) => {
                let local = locals[variable].some().unwrap_or_else(|| copy_into(module, func, variable));
                module.replace(variable, local);
            }
            None => module.remove(variable),
        }
    }
    !gone.is_empty()
}

fn copy_into(module: &mut Module, func: Func, variable: Id) -> Id {
    let (local, entry) = (module.duplicate(variable), module.entry_block(func));
    module.set_literals(local, &[StorageClass::Function.0]);
    retype(module, local);
    module.place(local, entry, module.first(entry));
    local
}

fn is_derived_pointer(module: &Module, inst: Id) -> bool {
    module.is_access_chain(inst) || module.op(inst) == Op::CopyObject
}

fn retype(module: &mut Module, pointer: Id) {
    if let Some(pointee) = module.pointee(pointer) {
        let ty = module.pointer_type(StorageClass::Function, pointee);
        module.set_type(pointer, ty);
    }
}
