//! One stage being linked: lowering it, keeping it clean between steps, and raising it at the end.

use rustc_hash::FxHashMap;

use super::survey::{self, Access};
use crate::analysis::Liveness;
use crate::io::{self, Cell, Direction, Flush, Interface, Variable};
use crate::ir::{BuiltIn, Decoration, Func, Id, Io, Module, Op};
use crate::semantics::invariant::InvariantVaryings;
use crate::semantics::stage::{has_varyings, shares_outputs};
use crate::{Stage, opt};

/// One entry point that some pipeline uses.
pub(super) struct Shader {
    pub module: usize,
    pub entry: usize,
    pub func: Func,
    pub stage: Stage,
    /// Only the sides that face another stage are filled, and lowered.
    pub inputs: Interface,
    pub outputs: Interface,
    pub has_producer: bool,
    /// The variables of those sides that its code still names.
    pub unlowered: Vec<Id>,
    /// Whether another entry point runs code that uses this one's variables.
    pub is_entangled: bool,
    /// Whether its outputs can be kept private and stored whole at each exit.
    pub flushes: bool,
    /// For each output variable, whether that was done.
    shadowed: Vec<bool>,
    pub accesses: Vec<Access>,
    /// What was live at the last survey, if that is known.
    liveness: Option<Liveness>,
    /// Rises whenever `accesses` changes.
    pub revision: u64,
    /// Its outputs of which a later stage makes something invariant.
    pub invariant_outputs: InvariantVaryings,
    pub settings: opt::Settings,
    /// Whether it changed since it was last cleaned.
    pub is_dirty: bool,
    /// How many ids the module had then.
    settled: usize,
}

impl Shader {
    pub fn new(source: &Module, module: usize, entry: usize) -> Shader {
        Shader {
            module,
            entry,
            func: source.entries[entry].func,
            stage: source.entries[entry].stage,
            inputs: Interface::default(),
            outputs: Interface::default(),
            has_producer: false,
            unlowered: Vec::new(),
            is_entangled: false,
            flushes: false,
            shadowed: Vec::new(),
            accesses: Vec::new(),
            liveness: None,
            revision: 0,
            invariant_outputs: InvariantVaryings::default(),
            settings: opt::Settings::default(),
            is_dirty: true,
            settled: 0,
        }
    }

    pub fn side(&self, direction: Direction) -> &Interface {
        if direction == Direction::Input { &self.inputs } else { &self.outputs }
    }

    /// The cells of the inputs that its code still names as variables, so that any use of them is possible.
    pub fn unlowered_input_cells<'a>(&'a self, module: &'a Module) -> impl Iterator<Item = Cell> + 'a {
        let unlowered = self.inputs.variables.iter().filter(|variable| self.unlowered.contains(&variable.id));
        unlowered.flat_map(|variable| variable.cells(module))
    }

    pub fn prepare(&mut self, module: &mut Module) {
        self.take_own_variables(module);
        if self.has_producer {
            self.inputs = Interface::new(module, self.entry, Direction::Input);
        }
        if has_varyings(self.stage) {
            self.outputs = Interface::new(module, self.entry, Direction::Output);
        }
        self.shadowed = vec![false; self.outputs.variables.len()];
        let emits = |func: Func| {
            module.func_insts(func).any(|inst| matches!(module.op(inst), Op::EmitVertex | Op::EmitStreamVertex))
        };
        self.flushes =
            !shares_outputs(self.stage) && !module.functions_reached(self.func).into_iter().skip(1).any(emits);
        if !matches!(self.stage, Stage::Vertex | Stage::Fragment) {
            // Arrays of vertices are often copied whole, and invocation ids go through variables.
            opt::clean_up(module, self.func, opt::Settings { exact: true });
        } else {
            // Most of unoptimized code goes with its variables, and need not be walked again and again.
            opt::promote_locals(module, self.func);
        }
        self.lower(module);
        self.shadow(module, &[]);
        // Nothing asks about the inputs before the first clean-up.
        if has_varyings(self.stage) {
            self.survey(module, None);
        }
    }

    /// Lists its accesses anew. Without `liveness`, every lane of a load counts as live.
    pub fn survey(&mut self, module: &Module, liveness: Option<Liveness>) {
        self.accesses = survey::accesses(module, self, liveness.as_ref());
        (self.liveness, self.revision) = (liveness, self.revision + 1);
    }

    /// What the last clean-up found to be live, unless the code has changed since.
    pub fn liveness(&self) -> Option<&Liveness> {
        self.liveness.as_ref().filter(|_| !self.is_dirty)
    }

    /// Makes the next clean-up look for dead lanes afresh.
    pub fn forget_liveness(&mut self) {
        (self.liveness, self.is_dirty) = (None, true);
    }

    /// Gives the entry point its own copy of each interface variable that another one lists too.
    fn take_own_variables(&mut self, module: &mut Module) {
        if module.entries.len() == 1 {
            return;
        }
        let others = || module.entries.iter().enumerate().filter(|other| other.0 != self.entry).map(|other| other.1);
        let foreign: Vec<Func> = others().flat_map(|other| module.functions_reached(other.func)).collect();
        let uses = io::usage(module, self.func);
        let is_io = |id: Id| {
            [Direction::Input, Direction::Output].iter().any(|side| module.storage_class(id) == Some(side.storage()))
        };
        let is_shared = |&id: &Id| {
            module.op(id) == Op::Variable && is_io(id) && others().any(|other| other.interface.contains(&id))
        };
        let shared: Vec<Id> = module.entries[self.entry].interface.iter().copied().filter(is_shared).collect();
        self.is_entangled =
            foreign.contains(&self.func) || shared.iter().any(|id| uses.get(id).is_some_and(|found| found.escapes));
        if self.is_entangled {
            return;
        }
        let copies: FxHashMap<Id, Id> =
            shared.into_iter().map(|original| (original, module.duplicate(original))).collect();
        for listed in &mut module.entries[self.entry].interface {
            if let Some(&copy) = copies.get(listed) {
                *listed = copy;
                module.globals.push(copy);
            }
        }
        module.substitute_in(self.func, &copies);
    }

    /// Lowers what can be and has not been. Returns whether there was any.
    fn lower(&mut self, module: &mut Module) -> bool {
        let mut uses = io::usage(module, self.func);
        // Fixed function is all that feeds a fragment stage's built-ins.
        let is_passed = |variable: &&Variable| variable.location.is_some() || self.stage != Stage::Fragment;
        let variables = self.inputs.variables.iter().chain(&self.outputs.variables).filter(is_passed);
        let changed = !self.is_entangled && io::lower_variables(module, self.entry, variables.clone(), &uses).changed();
        let names = |variable: Id, user: Id| {
            !module.is_removed(user) && module.args(user).any(|arg| module.root(arg) == variable)
        };
        uses.retain(|&id, found| {
            found.escapes || found.accesses.iter().chain(&found.pointers).any(|&user| names(id, user))
        });
        let is_named = |variable: &&Variable| uses.contains_key(&variable.id) || module.arg_count(variable.id) > 0;
        let is_varying = |variable: &&Variable| {
            variable.location.is_some() || variable.vertices.is_some() || variable.can_be_lowered()
        };
        self.unlowered = variables.filter(is_named).filter(is_varying).map(|variable| variable.id).collect();
        changed
    }

    /// Shadows the outputs whose accesses are all direct, and those at the positions in `also`.
    pub fn shadow(&mut self, module: &mut Module, also: &[usize]) -> bool {
        let flush = if self.flushes { Flush::AtExits } else { Flush::WriteThrough };
        if self.shadowed.iter().all(|&done| done) || !self.flushes && self.stage != Stage::TessControl {
            return false;
        }
        let choose = |module: &Module, index: usize, accesses: &[(Id, Io)]| {
            let is_own = |access: &(Id, Io)| access.1.vertex.is_some_and(|vertex| is_invocation_id(module, vertex));
            let is_chosen = match flush {
                _ if self.shadowed[index] => false,
                Flush::AtExits => accesses.iter().all(|access| access.1.offset.is_none()) || also.contains(&index),
                Flush::WriteThrough => {
                    accesses.iter().all(is_own) && accesses.iter().any(|access| access.1.value.is_none())
                }
            };
            self.shadowed[index] |= is_chosen;
            is_chosen
        };
        io::shadow_outputs(module, self.func, &self.outputs, flush, choose).changed()
    }

    fn has_indexed_access(&self) -> bool {
        self.accesses.iter().any(|access| access.io.offset.is_some())
    }

    pub fn clean(&mut self, module: &mut Module) {
        while std::mem::take(&mut self.is_dirty) {
            let liveness = opt::clean_up_with_liveness(module, self.func, self.settings).1;
            self.settled = module.id_count();
            self.is_dirty = !self.unlowered.is_empty() && self.lower(module);
            let was_indexed = self.has_indexed_access();
            self.survey(module, (!self.is_dirty).then_some(liveness));
            if self.is_dirty || was_indexed || self.has_indexed_access() || self.stage == Stage::TessControl {
                self.is_dirty |= io::fold_offsets(module, self.func).changed() | self.shadow(module, &[]);
            }
        }
    }

    /// Raises it, and cleans up what packing and raising left.
    pub fn finish(&self, module: &mut Module) {
        io::raise_entry(module, self.entry);
        let is_cut = opt::cut_unread_edges(module, self.func).changed();
        if is_cut || self.is_dirty {
            let earlier = self.liveness.as_ref().filter(|_| !is_cut);
            opt::clean_up_accesses(module, self.func, self.settings, self.settled, earlier);
        }
    }
}

fn is_invocation_id(module: &Module, mut value: Id) -> bool {
    while module.op(value) == Op::Bitcast {
        value = module.arg(value, 0);
    }
    module.op(value) == Op::Load
        && module.decoration(module.arg(value, 0), Decoration::BuiltIn) == Some(BuiltIn::InvocationId.0)
}
