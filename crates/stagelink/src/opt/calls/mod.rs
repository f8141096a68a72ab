//! Inlining, and the functions that stay.

mod call_graph;
mod inline;
mod parameters;
mod policy;
mod single_exit;

pub(crate) use policy::Inlining;

use crate::ir::{Func, Module};
use crate::semantics::legality::is_pure;
use call_graph::CallGraph;

pub(super) fn inline_calls(module: &mut Module, inlining: Inlining) -> bool {
    if module.each_function().count() == 1 {
        return false;
    }
    let mut graph = CallGraph::new(module);
    let (mut fates, mut changed) = policy::decide(module, &mut graph, inlining);
    let spared: Vec<Func> = graph.order.iter().rev().copied().filter(|&func| fates[func].is_spared).collect();
    if !spared.is_empty() {
        parameters::pass_by_value(module, &graph, |func| fates[func].is_spared);
        changed = true;
    }
    changed |= inline::expand_calls(module, &mut graph, &mut fates);
    changed |= remove_functions(module, |func| !graph.nodes[func].is_reached || fates[func].is_inlined);
    for func in spared {
        module.function_mut(func).is_pure = is_pure(module, func);
    }
    changed
}

/// Removes the functions whose last call has gone.
pub(crate) fn remove_unreached_functions(module: &mut Module) -> bool {
    module.each_function().count() > 1 && {
        let graph = CallGraph::new(module);
        remove_functions(module, |func| !graph.nodes[func].is_reached)
    }
}

fn remove_functions(module: &mut Module, is_gone: impl Fn(Func) -> bool) -> bool {
    let gone: Vec<Func> = module.each_function().filter(|&func| is_gone(func)).collect();
    for &func in &gone {
        module.function_mut(func).blocks.clear();
        module.remove(module.function(func).id);
    }
    !gone.is_empty()
}
