//! Clears what would keep a call from being inlined, since a code generator gets only the entry point.

use crate::ir::{Decoration, Id, Module, Op, StorageClass};

const DONT_INLINE: u32 = 2;

pub(super) fn allow_inlining(module: &mut Module) {
    let mut qualified = Vec::new();
    for func in module.functions() {
        let function = module.function(func).id;
        module.literals_mut(function)[0] &= !DONT_INLINE;
        qualified.extend(module.parameters(func).iter().flat_map(|&parameter| qualifiers(module, parameter)));
    }
    if !qualified.is_empty() {
        qualify_arguments(module);
    }
}

fn qualifiers(module: &Module, pointer: Id) -> impl Iterator<Item = Decoration> + '_ {
    let is_shared = module.storage_class(pointer).is_some_and(|class| class != StorageClass::Function);
    [Decoration::Coherent, Decoration::Volatile]
        .into_iter()
        .filter(move |&kind| is_shared && module.has_decoration(pointer, kind))
}

/// Makes each variable coherent or volatile that is passed for such a parameter. That only adds guarantees.
fn qualify_arguments(module: &mut Module) {
    let code = module.each_function().flat_map(|func| module.func_insts(func));
    let passings = |call: Id| {
        let parameters = module.callee(call).map_or(&[][..], |callee| module.parameters(callee));
        parameters.iter().copied().zip(module.args(call).skip(1).map(|argument| module.root(argument)))
    };
    let passed: Vec<(Id, Id)> = code.filter(|&inst| module.op(inst) == Op::FunctionCall).flat_map(passings).collect();
    // An argument may itself be a parameter.
    loop {
        let missing = |&(parameter, root): &(Id, Id)| {
            let can_be_qualified = matches!(module.op(root), Op::Variable | Op::FunctionParameter);
            let kind =
                qualifiers(module, parameter).find(|&kind| can_be_qualified && !module.has_decoration(root, kind));
            Some((root, kind?))
        };
        let Some((root, kind)) = passed.iter().find_map(missing) else { return };
        module.decorate(root, kind, &[]);
    }
}
