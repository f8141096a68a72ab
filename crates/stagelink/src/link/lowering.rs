//! Brings the varyings of one stage into the form that the linker reads: intrinsics, with each output stored whole.

use rustc_hash::FxHashMap;

use super::shader::Shader;
use crate::io::{self, Direction, Flush, Interface, Variable};
use crate::ir::{BuiltIn, Decoration, Func, Id, Io, Module, Op};
use crate::semantics::stage::{has_varyings, shares_outputs};
use crate::{Stage, opt};

/// Which outputs have been given a private variable, a *shadow*, that is stored to them at each exit.
#[derive(Default)]
pub(super) struct Shadows {
    /// By the position of the output variable.
    is_shadowed: Vec<bool>,
    /// Whether an output is left that clean-up may yet make fit for one.
    pub are_pending: bool,
}

/// Finds the shader's interface, and lowers it as far as it can be before the first clean-up.
pub(super) fn start(module: &mut Module, shader: &mut Shader) -> Shadows {
    take_own_variables(module, shader);
    if shader.has_producer {
        shader.inputs = Interface::new(module, shader.entry, Direction::Input);
    }
    if has_varyings(shader.stage) {
        shader.outputs = Interface::new(module, shader.entry, Direction::Output);
    }
    let emits = |func: Func| {
        module.func_insts(func).any(|inst| matches!(module.op(inst), Op::EmitVertex | Op::EmitStreamVertex))
    };
    shader.stores_at_exits =
        !shares_outputs(shader.stage) && !module.functions_reached(shader.func).into_iter().skip(1).any(emits);
    if matches!(shader.stage, Stage::Vertex | Stage::Fragment) {
        // Most of unoptimized code goes with its variables, and need not be walked again and again.
        opt::promote_locals(module, shader.func);
    } else {
        // Arrays of vertices are often copied whole, and invocation ids go through variables.
        opt::clean_up(module, shader.func, opt::Settings { exact: true });
    }
    lower(module, shader);
    let mut shadows = Shadows { is_shadowed: vec![false; shader.outputs.variables.len()], are_pending: false };
    shadows.add(module, shader, &[]);
    shadows
}

/// Gives the entry point its own copy of each interface variable that another one lists too.
fn take_own_variables(module: &mut Module, shader: &mut Shader) {
    if module.entries.len() == 1 {
        return;
    }
    let others = || module.entries.iter().enumerate().filter(|other| other.0 != shader.entry).map(|other| other.1);
    let foreign: Vec<Func> = others().flat_map(|other| module.functions_reached(other.func)).collect();
    let uses = io::usage(module, shader.func);
    let is_io = |id: Id| {
        [Direction::Input, Direction::Output].iter().any(|side| module.storage_class(id) == Some(side.storage()))
    };
    let is_shared =
        |&id: &Id| module.op(id) == Op::Variable && is_io(id) && others().any(|other| other.interface.contains(&id));
    let shared: Vec<Id> = module.entries[shader.entry].interface.iter().copied().filter(is_shared).collect();
    shader.shares_code =
        foreign.contains(&shader.func) || shared.iter().any(|id| uses.get(id).is_some_and(|found| found.escapes));
    if shader.shares_code {
        return;
    }
    let copies: FxHashMap<Id, Id> = shared.into_iter().map(|original| (original, module.duplicate(original))).collect();
    for listed in &mut module.entries[shader.entry].interface {
        if let Some(&copy) = copies.get(listed) {
            *listed = copy;
            module.globals.push(copy);
        }
    }
    module.substitute_in(shader.func, &copies);
}

/// Lowers what can be and has not been. Returns whether there was any.
pub(super) fn lower(module: &mut Module, shader: &mut Shader) -> bool {
    let mut uses = io::usage(module, shader.func);
    // Fixed function is all that feeds a fragment stage's built-ins.
    let is_passed = |variable: &&Variable| variable.location.is_some() || shader.stage != Stage::Fragment;
    let variables = shader.inputs.variables.iter().chain(&shader.outputs.variables).filter(is_passed);
    let changed = !shader.shares_code && io::lower_variables(module, shader.entry, variables.clone(), &uses).changed();
    let names =
        |variable: Id, user: Id| !module.is_removed(user) && module.args(user).any(|arg| module.root(arg) == variable);
    uses.retain(|&id, found| {
        found.escapes || found.accesses.iter().chain(&found.pointers).any(|&user| names(id, user))
    });
    let is_named = |variable: &&Variable| uses.contains_key(&variable.id) || module.arg_count(variable.id) > 0;
    let is_varying =
        |variable: &&Variable| variable.location.is_some() || variable.vertices.is_some() || variable.can_be_lowered();
    shader.unlowered = variables.filter(is_named).filter(is_varying).map(|variable| variable.id).collect();
    changed
}

impl Shadows {
    /// Whether the output variable at this position has one.
    pub fn has(&self, variable: usize) -> bool {
        self.is_shadowed[variable]
    }

    /// Shadows the outputs whose accesses are all direct, and those at the positions in `also`. Returns whether it did any.
    pub fn add(&mut self, module: &mut Module, shader: &Shader, also: &[usize]) -> bool {
        self.are_pending = false;
        let flush = if shader.stores_at_exits { Flush::AtExits } else { Flush::WriteThrough };
        if self.is_shadowed.iter().all(|&done| done) || !shader.stores_at_exits && shader.stage != Stage::TessControl {
            return false;
        }
        let choose = |module: &Module, index: usize, accesses: &[(Id, Io)]| {
            if self.is_shadowed[index] {
                return false;
            }
            let mut accesses = accesses.iter().map(|(_, io)| io);
            let is_own = |io: &Io| io.vertex.is_some_and(|vertex| is_invocation_id(module, vertex));
            let is_chosen = match flush {
                Flush::AtExits => accesses.all(|io| io.offset.is_none()) || also.contains(&index),
                Flush::WriteThrough => accesses.clone().all(is_own) && accesses.any(|io| io.value.is_none()),
            };
            self.is_shadowed[index] = is_chosen;
            self.are_pending |= !is_chosen;
            is_chosen
        };
        io::shadow_outputs(module, shader.func, &shader.outputs, flush, choose).changed()
    }
}

fn is_invocation_id(module: &Module, mut value: Id) -> bool {
    while let Some([source]) = module.operands_if(value, Op::Bitcast) {
        value = source;
    }
    let built_in = module.as_load(value).and_then(|load| module.decoration(load.pointer, Decoration::BuiltIn));
    built_in == Some(BuiltIn::InvocationId.0)
}
