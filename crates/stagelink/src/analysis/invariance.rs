//! Which values feed a position or an invariant output, through operands, branches and memory.
//!
//! Clip distances and tessellation levels count as positions.

use smallvec::SmallVec;

use super::{FunctionTable, Structure};
use crate::Stage;
use crate::ir::{Annotation, Block, BuiltIn, Decoration, Effect, Func, Id, Merge, Module, Op, Semantics, StorageClass};

pub(crate) struct Invariance {
    members: FunctionTable<bool>,
}

impl Invariance {
    pub fn new(module: &Module, func: Func) -> Invariance {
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
        module.func_insts(func).for_each(|inst| slice.note_write(inst));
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

/// Whether the last bit of a built-in can move a corner of what is rasterized, and so its depth.
fn shapes_primitives(built_in: BuiltIn) -> bool {
    matches!(built_in, BuiltIn::Position | BuiltIn::ClipDistance | BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner)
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

/// A place in memory: a variable, a slot of the lowered outputs, or anything.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Variable(Id),
    Slot(Option<BuiltIn>, u32),
    Unknown,
}

struct Slice<'a> {
    module: &'a Module,
    members: FunctionTable<bool>,
    pending: Vec<Id>,
    /// What each instruction may write. Those that have joined the slice are `Id::NONE`.
    writes: Vec<(Place, Id)>,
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
    fn places(&self, inst: Id) -> SmallVec<[Place; 2]> {
        let module = self.module;
        if let Some(io) = module.io(inst) {
            return (io.location..=io.cell(module, module.lane_count(io.ty) - 1).0 + io.slots.clamp(1, 256) - 1)
                .map(|slot| Place::Slot(io.built_in, slot))
                .collect();
        }
        let place = |root: Id| if module.op(root) == Op::Variable { Place::Variable(root) } else { Place::Unknown };
        let pointers = module.args(inst).filter(|&arg| module.storage_class(arg).is_some());
        let called = (module.op(inst) == Op::FunctionCall).then_some(Place::Unknown);
        pointers.map(|pointer| place(module.root(pointer))).chain(called).collect()
    }

    #[inline]
    fn note_write(&mut self, inst: Id) {
        let module = self.module;
        if module.op(inst).effect() != Effect::Immovable {
            return;
        }
        let is_root = match module.io(inst) {
            Some(io) => io.semantics.has(Semantics::INVARIANT) || io.built_in.is_some_and(shapes_primitives),
            // A function that stayed a function may write the position itself.
            None if module.op(inst) == Op::FunctionCall => true,
            None => module.args(inst).any(|arg| is_invariant_output(module, arg)),
        };
        if is_root {
            self.add(inst);
        } else {
            self.writes.extend(self.places(inst).into_iter().map(|place| (place, inst)));
        }
    }

    fn add_writers(&mut self, place: Place) {
        let mut next = self.writes.partition_point(|write| write.0 < place);
        while let Some(write) = self.writes.get_mut(next).filter(|write| write.0 == place && write.1 != Id::NONE) {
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
            for place in self.places(inst) {
                self.add_writers(place);
                if place == Place::Unknown && !std::mem::replace(&mut reads_anything, true) {
                    // Other functions and computed pointers reach no local variable or output that they are not given.
                    let is_shared = |root: Id| {
                        !matches!(module.storage_class(root), Some(StorageClass::Function | StorageClass::Output))
                    };
                    for index in 0..self.writes.len() {
                        if matches!(self.writes[index].0, Place::Variable(root) if is_shared(root)) {
                            self.add(self.writes[index].1);
                        }
                    }
                }
            }
        }
    }
}
