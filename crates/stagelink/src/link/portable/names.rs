//! The names of a module whose translation will be linked and bound by name.

use rustc_hash::FxHashSet;

use crate::Stage;
use crate::ir::{Decoration, Id, Module, Op, StorageClass};

/// Translators name what has no name after its id, which linking changes. Both ends of a varying must get the same
/// name, and the resources of two stages different ones.
pub(super) fn name_interface(module: &mut Module) -> bool {
    let mut names = Vec::new();
    for (_, stage, func) in module.entry_points() {
        // GLSL ES 3.00 has no other stages, and later versions link by location.
        let side = match stage {
            Stage::Vertex => StorageClass::Output,
            Stage::Fragment => StorageClass::Input,
            _ => continue,
        };
        for variable in module.interface(func).filter(|&it| module.storage_class(it) == Some(side)) {
            let location = module.decoration(variable, Decoration::Location);
            names.extend(location.map(|location| (variable, format!("varying{location}"))));
        }
    }
    if let [only] = &module.entries[..] {
        for variable in module.global_variables().filter(|&it| !is_named(module, it)) {
            let Some(binding) = module.decoration(variable, Decoration::Binding) else { continue };
            let set = module.decoration(variable, Decoration::DescriptorSet).unwrap_or(0);
            let name = format!("{}_set{set}_binding{binding}", only.stage.extension());
            match module.pointee(variable).map(|ty| module.innermost_element(ty)) {
                Some(block) if module.op(block) == Op::TypeStruct && is_named(module, block) => continue,
                Some(block) if module.op(block) == Op::TypeStruct => names.push((block, format!("{name}_block"))),
                _ => {}
            }
            names.push((variable, name));
        }
    }
    names.retain(|&(id, _)| !is_named(module, id));
    names.iter().for_each(|(id, name)| module.set_name(*id, name));
    !names.is_empty()
}

fn is_named(module: &Module, id: Id) -> bool {
    module.name(id).is_some_and(|name| !name.is_empty())
}

/// Keeps the names of inputs, outputs, resources and specialization constants, with their structs and members.
pub(in crate::link) fn strip_all_but_interface(module: &mut Module) {
    let is_visible =
        |&id: &Id| !matches!(module.storage_class(id), Some(StorageClass::Private | StorageClass::Workgroup));
    let mut named: Vec<Id> = module.global_variables().filter(is_visible).collect();
    let (mut structs, mut members) = (FxHashSet::default(), Vec::new());
    for ty in named.iter().filter_map(|&variable| module.pointee(variable)) {
        module.type_contains(ty, |part| {
            if module.op(part) == Op::TypeStruct && structs.insert(part) {
                let name = |member| Some((part, member, module.member_name(part, member)?));
                members.extend((0..module.arg_count(part) as u32).filter_map(name));
            }
            false
        });
    }
    named.extend(structs);
    named.extend(module.constants().filter(|&id| !module.is_constant(id) && module.is_declaration(id)));
    let names: Vec<_> = named.into_iter().filter_map(|id| Some((id, module.name(id)?))).collect();

    module.strip_debug_information();
    for (id, name) in names {
        module.set_name(id, &name);
    }
    for (structure, member, name) in members {
        module.set_member_name(structure, member, crate::grammar::text_words(&name));
    }
}
