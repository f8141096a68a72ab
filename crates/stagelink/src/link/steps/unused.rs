//! Removes the declarations of resources and vertex attributes that no code uses.

use crate::Stage;
use crate::ir::{Decoration, Effect, Id, Module, StorageClass, Table};

pub(in crate::link) fn drop_declarations(module: &mut Module) -> bool {
    let mut is_used = Table::new(module.id_count(), false);
    let code = module.functions().into_iter().flat_map(|func| module.func_insts(func).collect::<Vec<Id>>());
    for user in code
        .chain(module.globals.iter().copied())
        .filter(|&user| !module.is_removed(user) && module.op(user).effect() != Effect::Debug)
    {
        module.args(user).for_each(|arg| is_used[arg] = true);
    }
    let is_attribute = |id: Id| {
        let mut listers = module.entries.iter().filter(|entry| entry.interface.contains(&id));
        module.has_decoration(id, Decoration::Location) && listers.all(|entry| entry.stage == Stage::Vertex)
    };
    let can_go = |&id: &Id| match module.storage_class(id) {
        _ if is_used[id] => false,
        Some(StorageClass::Input) => is_attribute(id),
        Some(StorageClass::Uniform | StorageClass::UniformConstant | StorageClass::StorageBuffer) => true,
        Some(StorageClass::PushConstant | StorageClass::AtomicCounter) => true,
        _ => false,
    };
    let unused: Vec<Id> = module.global_variables().filter(can_go).collect();
    unused.iter().for_each(|&id| module.remove(id));
    !unused.is_empty()
}
