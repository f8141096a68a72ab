//! Which values feed something invariant, through operands, branches, memory and the varyings between stages.
//!
//! An output is invariant if it is decorated so, or if its last bit can move what is rasterized or its depth. Two
//! pipelines that compute it alike must go on to do so, or a depth pre-pass stops matching.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::Stage;
use crate::analysis::{FunctionTable, Structure};
use crate::ir::{
    Annotation, Block, BuiltIn, Decoration, Effect, Func, Id, Io, Merge, Module, Op, Semantics, StorageClass,
};

/// The varyings at one boundary of which a later stage makes something invariant.
///
/// Start behind the last stage with `default` or `unknown`, and go backward with `before`.
#[derive(Clone, Debug, Default)]
pub(crate) struct InvariantVaryings {
    are_all: bool,
    /// By location and component.
    cells: FxHashSet<(u32, u32)>,
}

impl InvariantVaryings {
    /// For a stage that is not given, which may make a position of any input.
    pub fn unknown() -> InvariantVaryings {
        InvariantVaryings { are_all: true, ..InvariantVaryings::default() }
    }

    pub fn is_empty(&self) -> bool {
        !self.are_all && self.cells.is_empty()
    }

    pub fn contains(&self, location: u32, component: u32) -> bool {
        self.are_all || self.cells.contains(&(location, component))
    }

    pub fn extend(&mut self, other: &InvariantVaryings) {
        self.are_all |= other.are_all;
        self.cells.extend(&other.cells);
    }

    /// Whether an access may touch one of them.
    pub fn include(&self, module: &Module, io: &Io) -> bool {
        io.built_in.is_none() && cells(module, io).any(|(location, component)| self.contains(location, component))
    }

    /// Those in front of an entry point whose IO is lowered, if these are the ones behind it.
    pub fn before(&self, module: &Module, entry: usize) -> InvariantVaryings {
        let entry = &module.entries[entry];
        let mut inputs = InvariantVaryings::default();
        if entry.stage == Stage::Fragment && !entry.interface.iter().any(|&id| is_invariant_output(module, id)) {
            return inputs;
        }
        let invariance = Invariance::with_varyings(module, entry.func, self);
        let is_varying = |pointer: Id| {
            module.storage_class(pointer) == Some(StorageClass::Input) && !is_built_in(module, module.root(pointer))
        };
        for inst in module.func_insts(entry.func).filter(|&inst| invariance.contains(inst)) {
            match module.io(inst) {
                Some(io) if io.is_input() && io.built_in.is_none() => inputs.cells.extend(cells(module, &io)),
                Some(_) => {}
                None if module.is_pure_call(inst) => {}
                None => inputs.are_all |= module.op(inst) == Op::FunctionCall || module.args(inst).any(is_varying),
            }
        }
        inputs
    }
}

/// The locations and components that an access may touch.
fn cells<'a>(module: &'a Module, io: &'a Io) -> impl Iterator<Item = (u32, u32)> + 'a {
    let lanes = (0..module.lane_count(io.ty)).map(|lane| io.cell(module, lane));
    lanes.flat_map(|(location, component)| (0..io.slots.clamp(1, 256)).map(move |slot| (location + slot, component)))
}

fn is_built_in(module: &Module, variable: Id) -> bool {
    let is_marked = |id: Id| module.annotations(id).iter().any(|found| found.kind == Decoration::BuiltIn);
    is_marked(variable) || module.pointee(variable).is_some_and(|ty| is_marked(module.innermost_element(ty)))
}

/// The instructions of one function that something invariant depends on.
pub(crate) struct Invariance {
    members: FunctionTable<bool>,
}

impl Invariance {
    pub fn new(module: &Module, func: Func) -> Invariance {
        Invariance::with_varyings(module, func, &InvariantVaryings::default())
    }

    fn with_varyings(module: &Module, func: Func, varyings: &InvariantVaryings) -> Invariance {
        if !module.entries.iter().any(|entry| entry.func == func) {
            // Its callers are out of sight, so all of it may feed a position.
            let is_marked = |variable: Id| is_invariant_output(module, variable);
            let has_position = |stage: Stage| !matches!(stage, Stage::Fragment | Stage::Compute);
            let feeds = module.entries.iter().any(|entry| has_position(entry.stage))
                || module.global_variables().any(is_marked);
            return Invariance { members: FunctionTable::with_dense(0, feeds) };
        }
        let mut slice =
            Slice { module, members: FunctionTable::new(module, func, false), pending: Vec::new(), writes: Vec::new() };
        module.func_insts(func).for_each(|inst| slice.note_write(inst, varyings));
        if !slice.pending.is_empty() {
            slice.close(func);
        }
        Invariance { members: slice.members }
    }

    #[inline]
    pub fn contains(&self, id: Id) -> bool {
        self.members[id]
    }

    /// Adds an instruction that has taken over work of a member.
    pub fn insert(&mut self, id: Id) {
        self.members[id] = true;
    }
}

/// Whether the last bit of a built-in can move what is rasterized, or its depth.
fn shapes_primitives(built_in: BuiltIn) -> bool {
    use BuiltIn as B;
    matches!(built_in, B::Position | B::PointSize | B::ClipDistance | B::CullDistance | B::FragDepth)
        || matches!(built_in, B::TessLevelOuter | B::TessLevelInner)
}

fn marks_invariant(found: &Annotation) -> bool {
    found.kind == Decoration::Invariant
        || found.kind == Decoration::BuiltIn && shapes_primitives(BuiltIn(found.value()))
}

/// Whether a pointer may lead to a position or to an output that is `Invariant`.
fn is_invariant_output(module: &Module, pointer: Id) -> bool {
    if module.storage_class(pointer) != Some(StorageClass::Output) {
        return false;
    }
    let root = module.root(pointer);
    let Some(mut ty) = module.pointee(root) else { return true };
    let mut depth = 0;
    while module.op(ty) == Op::TypeArray {
        (ty, depth) = (module.arg(ty, 0), depth + 1);
    }
    let member = module.path(pointer).get(depth).and_then(|&index| module.constant_u32(index));
    let applies = |found: &&Annotation| member.is_none() || found.member == member;
    module.annotations(root).iter().chain(module.annotations(ty).iter().filter(applies)).any(marks_invariant)
}

/// What an instruction reads or writes: a variable, a slot of the lowered outputs, or anything.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Memory {
    Variable(Id),
    Slot(Option<BuiltIn>, u32),
    Unknown,
}

struct Slice<'a> {
    module: &'a Module,
    members: FunctionTable<bool>,
    pending: Vec<Id>,
    /// What each instruction may write. Those that have joined the slice are `Id::NONE`.
    writes: Vec<(Memory, Id)>,
}

impl Slice<'_> {
    #[inline]
    fn add(&mut self, id: Id) {
        if self.module.block_of(id) != Block::NONE && !self.members[id] {
            self.members[id] = true;
            self.pending.push(id);
        }
    }

    /// The memory that an instruction names and that a shader can change.
    fn memories(&self, inst: Id) -> SmallVec<[Memory; 2]> {
        let module = self.module;
        if let Some(io) = module.io(inst) {
            return (io.location..=io.cell(module, module.lane_count(io.ty) - 1).0 + io.slots.clamp(1, 256) - 1)
                .map(|slot| Memory::Slot(io.built_in, slot))
                .collect();
        }
        let memory = |root: Id| if module.op(root) == Op::Variable { Memory::Variable(root) } else { Memory::Unknown };
        let pointers = module.args(inst).filter(|&arg| module.storage_class(arg).is_some());
        let called = (module.op(inst) == Op::FunctionCall).then_some(Memory::Unknown);
        pointers.map(|pointer| memory(module.root(pointer))).chain(called).collect()
    }

    #[inline]
    fn note_write(&mut self, inst: Id, varyings: &InvariantVaryings) {
        let module = self.module;
        if module.op(inst).effect() != Effect::Immovable || module.is_pure_call(inst) {
            return;
        }
        let is_root = match module.io(inst) {
            Some(io) => {
                io.semantics.has(Semantics::INVARIANT)
                    || io.built_in.is_some_and(shapes_primitives)
                    || !varyings.is_empty() && varyings.include(module, &io)
            }
            // A function that stayed a function may write the position itself.
            None if module.op(inst) == Op::FunctionCall => true,
            None => module.args(inst).any(|arg| {
                is_invariant_output(module, arg)
                    || !varyings.is_empty() && module.storage_class(arg) == Some(StorageClass::Output)
            }),
        };
        if is_root {
            self.add(inst);
        } else {
            self.writes.extend(self.memories(inst).into_iter().map(|memory| (memory, inst)));
        }
    }

    fn add_writers(&mut self, memory: Memory) {
        let mut next = self.writes.partition_point(|write| write.0 < memory);
        while let Some(write) = self.writes.get_mut(next).filter(|write| write.0 == memory && write.1 != Id::NONE) {
            let writer = std::mem::replace(&mut write.1, Id::NONE);
            self.add(writer);
            next += 1;
        }
    }

    fn close(&mut self, func: Func) {
        let module = self.module;
        let structure = Structure::new(module, func);
        let mut entered = vec![false; module.blocks(func).len()];
        let mut reads_anything = false;
        self.writes.sort_unstable();
        while let Some(inst) = self.pending.pop() {
            let (op, block) = (module.op(inst), module.block_of(inst));
            module.args(inst).for_each(|arg| self.add(arg));
            self.add(module.terminator(structure.around(block).header));
            let merge = if op.is_terminator() { module.merge(block) } else { Merge::None };
            let phi_block = (op == Op::Phi).then_some(block);
            for joined in phi_block.into_iter().chain(merge.block()).chain(merge.continuing()) {
                if !std::mem::replace(&mut entered[structure.index(joined)], true) {
                    module.preds(joined).iter().for_each(|&pred| self.add(module.terminator(pred)));
                }
            }
            let only_writes = op == Op::Store || op.is_output_store();
            if self.writes.is_empty() || only_writes || !matches!(op.effect(), Effect::Reads | Effect::Immovable) {
                continue;
            }
            for memory in self.memories(inst) {
                self.add_writers(memory);
                if memory == Memory::Unknown && !std::mem::replace(&mut reads_anything, true) {
                    // Other functions and computed pointers reach no local variable or output that they are not given.
                    let is_shared = |root: Id| {
                        !matches!(module.storage_class(root), Some(StorageClass::Function | StorageClass::Output))
                    };
                    for index in 0..self.writes.len() {
                        if matches!(self.writes[index].0, Memory::Variable(root) if is_shared(root)) {
                            self.add(self.writes[index].1);
                        }
                    }
                }
            }
        }
    }
}
