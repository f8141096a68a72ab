//! A module: its storage, its entry points and its functions.

use hashbrown::HashTable;
use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};

use super::annotations::Annotations;
use super::blocks::BlockData;
use super::instructions::Inst;
use super::interning::Interned;
use super::{
    Block, BuiltIn, Capability, Effect, ExecutionMode, Func, Handle, Id, Ids, Op, Position, Site, StorageClass, Table,
};
use crate::Stage;
use crate::grammar::ExecutionModel;

/// A SPIR-V module in SSA form.
#[derive(Clone)]
pub struct Module {
    /// The version word of the header.
    pub(crate) version: u32,
    pub(crate) generator: u32,
    pub(crate) capabilities: Vec<Capability>,
    pub(crate) entries: Vec<Entry>,
    /// Extensions, imports, the memory model, execution modes and source texts, in any order.
    pub(crate) header: Vec<Id>,
    /// Types, constants, variables and debug information. The writer orders them and drops what nothing needs.
    pub(crate) globals: Vec<Id>,
    pub(super) functions: Vec<Function>,
    pub(super) blocks: Vec<BlockData>,
    pub(super) insts: Vec<Inst>,
    pub(super) arg_pool: Vec<Id>,
    pub(super) word_pool: Vec<u32>,
    pub(super) annotations: Vec<Annotations>,
    /// Which list of `annotations` an instruction has, or 0.
    pub(super) annotation_lists: Table<Id, u32>,
    /// Where the name of an instruction starts in the word pool, or 0.
    pub(super) names: Table<Id, u32>,
    /// Empty unless the module has lines or scopes.
    pub(super) positions: Table<Id, Position>,
    /// Whether anything was ever decorated `Volatile`.
    pub(super) has_volatile: bool,
    pub(super) interned: HashTable<Interned>,
    pub(super) sites: Vec<Site>,
    /// Once outputs are in slots: the component of a vertex entry at which each location or element of a built-in
    /// starts, with that built-in and the number of the location or element. Sorted.
    pub(crate) slot_origins: Vec<(u32, Option<BuiltIn>, u32)>,
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub model: ExecutionModel,
    pub stage: Stage,
    pub name: String,
    pub func: Func,
    /// May hold removed variables, which count for nothing.
    pub interface: Vec<Id>,
}

#[derive(Clone, Debug)]
pub(crate) struct Function {
    /// The `Function` instruction: its type is the return type, its operands the control mask and function type.
    pub id: Id,
    pub params: Ids,
    /// In structured order (see `sort_blocks`) between passes. Variables open the first block.
    pub blocks: Vec<Block>,
    /// Whether a call is known to do nothing but give its result, and to read no input or output.
    pub is_pure: bool,
}

impl Entry {
    pub fn stage_of(model: ExecutionModel) -> Option<Stage> {
        Some(match model {
            ExecutionModel::Vertex => Stage::Vertex,
            ExecutionModel::TessellationControl => Stage::TessControl,
            ExecutionModel::TessellationEvaluation => Stage::TessEvaluation,
            ExecutionModel::Geometry => Stage::Geometry,
            ExecutionModel::TaskEXT | ExecutionModel::TaskNV => Stage::Task,
            ExecutionModel::MeshEXT | ExecutionModel::MeshNV => Stage::Mesh,
            ExecutionModel::Fragment => Stage::Fragment,
            ExecutionModel::GLCompute => Stage::Compute,
            ExecutionModel::RayGenerationKHR => Stage::RayGeneration,
            ExecutionModel::IntersectionKHR => Stage::Intersection,
            ExecutionModel::AnyHitKHR => Stage::AnyHit,
            ExecutionModel::ClosestHitKHR => Stage::ClosestHit,
            ExecutionModel::MissKHR => Stage::Miss,
            ExecutionModel::CallableKHR => Stage::Callable,
            _ => return None,
        })
    }
}

impl Module {
    /// An empty module, with room for one of about `words` words.
    pub(crate) fn empty(version: u32, words: usize) -> Module {
        Module::around(version, words, &[0])
    }

    /// Like `empty`, with `pooled` as the start of its word pool. A reader's literals and names then need no copy.
    pub(crate) fn around(version: u32, words: usize, pooled: &[u32]) -> Module {
        // Inlining may double a shader. A huge one would pay more for unused room than for growing once.
        let spare = words.min(1 << 16);
        // Pools of a few sizes get the memory that the last module had, and not pages that the kernel must first clear.
        let room = |count: usize| if words == spare { count.next_power_of_two() } else { count };
        let mut module = Module {
            version,
            generator: 0,
            capabilities: Vec::new(),
            entries: Vec::new(),
            header: Vec::with_capacity(8),
            globals: Vec::with_capacity(128),
            functions: Vec::new(),
            blocks: Vec::with_capacity(spare / 32 + 2),
            insts: Vec::with_capacity(room((words + spare) / 4 + 32)),
            arg_pool: Vec::with_capacity(room((words + spare) / 2)),
            word_pool: Vec::with_capacity(room(pooled.len() + spare / 2 + 256)),
            annotations: Vec::with_capacity(24),
            annotation_lists: Table::new(128, 0),
            names: Table::new(words / 4, 0),
            positions: Table::new(0, Position::NONE),
            has_volatile: false,
            interned: HashTable::with_capacity(100),
            sites: vec![Site::NONE],
            slot_origins: Vec::new(),
        };
        // The first entry of each list stands for none: no name, no annotations, `Block::NONE` and `Id::NONE`.
        module.word_pool.extend_from_slice(pooled);
        module.annotations.push(Annotations::new());
        module.blocks.push(BlockData::default());
        module.placeholder();
        module
    }

    /// One more than the highest [`Id`], to size tables with.
    pub(crate) fn id_count(&self) -> usize {
        self.insts.len()
    }

    /// One more than the highest [`Block`], to size tables with.
    pub(crate) fn block_count(&self) -> usize {
        self.blocks.len()
    }

    pub(crate) fn version_at_least(&self, minor: u32) -> bool {
        self.version >= 0x1_0000 | minor << 8
    }

    pub(crate) fn has_capability(&self, capability: Capability) -> bool {
        self.capabilities.contains(&capability)
    }

    pub(crate) fn require_capability(&mut self, capability: Capability) {
        if !self.has_capability(capability) {
            self.capabilities.push(capability);
        }
    }

    /// The name, stage and function of each entry point.
    pub fn entry_points(&self) -> impl Iterator<Item = (&str, Stage, Func)> {
        self.entries.iter().map(|entry| (entry.name.as_str(), entry.stage, entry.func))
    }

    /// The global variables that the entry points of a function list.
    pub fn interface(&self, func: Func) -> impl Iterator<Item = Id> + '_ {
        let entries = self.entries.iter().filter(move |entry| entry.func == func);
        entries.flat_map(|entry| &entry.interface).copied().filter(|&variable| !self.is_removed(variable))
    }

    /// The parameters of a function.
    pub fn parameters(&self, func: Func) -> &[Id] {
        &self.function(func).params
    }

    /// The type that a function returns.
    pub fn return_type(&self, func: Func) -> Id {
        self.ty(self.function(func).id)
    }

    /// The function that an instruction calls, if it is a `FunctionCall`.
    pub fn callee(&self, inst: Id) -> Option<Func> {
        self.operands_if(inst, Op::FunctionCall).map(|[function]| self.func_of(function))
    }

    /// Whether an instruction calls a function that is known to be pure.
    pub(crate) fn is_pure_call(&self, inst: Id) -> bool {
        self.callee(inst).is_some_and(|callee| self.function(callee).is_pure)
    }

    /// The `ExecutionMode` and `ExecutionModeId` instructions of an entry point's function.
    pub(crate) fn execution_modes(&self, func: Func) -> impl Iterator<Item = (ExecutionMode, Id)> + '_ {
        let function = self.function(func).id;
        self.header
            .iter()
            .filter(move |&&id| {
                matches!(self.op(id), Op::ExecutionMode | Op::ExecutionModeId) && self.arg(id, 0) == function
            })
            .map(|&id| (ExecutionMode(self.literal(id, 0)), id))
    }

    /// The literal operands of a mode, if the entry point has it.
    pub fn execution_mode(&self, func: Func, mode: ExecutionMode) -> Option<&[u32]> {
        self.execution_modes(func).find(|found| found.0 == mode).map(|found| &self.literals(found.1)[1..])
    }

    /// Every function that has not been removed.
    pub fn functions(&self) -> Vec<Func> {
        self.each_function().collect()
    }

    pub(crate) fn each_function(&self) -> impl Iterator<Item = Func> + '_ {
        (0..self.functions.len() as u32).map(Func).filter(|&func| !self.is_removed(self.function(func).id))
    }

    pub(crate) fn function(&self, func: Func) -> &Function {
        &self.functions[func.index()]
    }

    pub(crate) fn function_mut(&mut self, func: Func) -> &mut Function {
        &mut self.functions[func.index()]
    }

    /// Gives a `Function` instruction a body with no blocks yet.
    pub(crate) fn add_function(&mut self, id: Id) -> Func {
        let func = Func(self.functions.len() as u32);
        self.functions.push(Function { id, params: Ids::new(), blocks: Vec::new(), is_pure: false });
        // A function is in no list of instructions, so its link is free to lead to its body.
        self.insts[id.index()].next = Id(func.0);
        func
    }

    /// The body of a `Function` instruction.
    pub(crate) fn func_of(&self, function: Id) -> Func {
        Func(self.insts[function.index()].next.0)
    }

    /// `root` and the functions that it names, directly or not.
    pub(crate) fn functions_reached(&self, root: Func) -> SmallVec<[Func; 4]> {
        let mut reached: SmallVec<[Func; 4]> = smallvec![root];
        if self.each_function().nth(1).is_none() {
            return reached;
        }
        let mut seen: FxHashSet<Func> = reached.iter().copied().collect();
        let mut next = 0;
        while let Some(&func) = reached.get(next) {
            let may_name = |&inst: &Id| matches!(self.op(inst).effect(), Effect::Immovable | Effect::Debug);
            let operands = self.func_insts(func).filter(may_name).flat_map(|inst| self.args(inst));
            let named = operands.filter(|&arg| self.op(arg) == Op::Function);
            reached.extend(named.map(|function| self.func_of(function)).filter(|&callee| seen.insert(callee)));
            next += 1;
        }
        reached
    }

    /// Adds a type, constant or variable that has an identity of its own.
    pub(crate) fn add_global(&mut self, op: Op, ty: Id, args: &[Id], literals: &[u32]) -> Id {
        let id = self.create(op, ty, args, literals);
        self.globals.push(id);
        id
    }

    /// Declares a global variable that entry point number `entry` uses.
    pub(crate) fn add_variable(&mut self, entry: usize, storage: StorageClass, pointee: Id) -> Id {
        let pointer = self.pointer_type(storage, pointee);
        let variable = self.add_global(Op::Variable, pointer, &[], &[storage.0]);
        self.list_in_interface(entry, variable);
        variable
    }

    /// Moves a global behind all others.
    pub(crate) fn declare_last(&mut self, global: Id) {
        self.globals.retain(|&other| other != global);
        self.globals.push(global);
    }

    /// Removes an entry point with its execution modes. Later ones move up.
    pub(crate) fn remove_entry(&mut self, entry: usize) {
        let func = self.entries.remove(entry).func;
        if self.entries.iter().all(|other| other.func != func) {
            let modes: Vec<Id> = self.execution_modes(func).map(|(_, mode)| mode).collect();
            modes.into_iter().for_each(|mode| self.remove(mode));
        }
    }

    /// Lists a global variable in an entry point, if this version of SPIR-V wants it there.
    pub(crate) fn list_in_interface(&mut self, entry: usize, variable: Id) {
        let is_io = matches!(self.storage_class(variable), Some(StorageClass::Input | StorageClass::Output));
        if (is_io || self.version_at_least(4)) && !self.entries[entry].interface.contains(&variable) {
            self.entries[entry].interface.push(variable);
        }
    }

    /// The global variables that have not been removed.
    pub fn global_variables(&self) -> impl Iterator<Item = Id> + '_ {
        self.globals.iter().copied().filter(|&id| matches!(self.op(id), Op::Variable | Op::UntypedVariableKHR))
    }

    /// The instructions of a function as SPIR-V tools count them: with merges, without labels and lines.
    pub(crate) fn instruction_count(&self, func: Func) -> usize {
        let count = |&block: &Block| self.insts(block).count() + usize::from(self.merge(block).block().is_some());
        self.blocks(func).iter().map(count).sum()
    }
}
