//! Turns an access with run-time indices into a choice among accesses with constant ones.
//!
//! Selects are used where touching every element is harmless and the value is a scalar or vector: for IO loads, and for
//! loads and stores of locals. Everything else becomes a switch. Out of range, a load reads the last element and a store
//! does nothing, unless there is only one. The index of a vertex, primitive or descriptor is not an index into memory,
//! and stays.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{Direction, Interface, Modes, add_scaled, reachable_offsets};
use crate::ir::{
    Blocks, Builder, Flags, Func, Id, Ids, Keeps, Merge, Module, Op, Progress, Scalar, StorageClass, Table,
};
use crate::semantics::form;

/// The most elements that [`lower_indirect_indexing`] chooses among.
pub(crate) const MAX_INDEXED_LENGTH: u32 = 1024;

/// Turns run-time indexing in `modes` into selects or branches. The pass `lower-indirect-indexing`.
///
/// It looks at every mode but `ATTRIBUTES`. Run-time components of vector values count as `LOCALS`, or as the IO that
/// the vector was loaded from. An access stays if its indices together choose among more than `max_length` elements,
/// or more than 1,024. So do the indices of vertices, descriptors and arrays of unknown length.
pub fn lower_indirect_indexing(module: &mut Module, modes: Modes, max_length: u32) -> Progress {
    let is_chosen = |module: &Module, inst: Id| {
        let io_mode = |inst: Id| module.io(inst).map(|io| Modes::of_io(&io));
        modes.has(match module.op(inst) {
            Op::VectorExtractDynamic | Op::VectorInsertDynamic => {
                Modes::LOCALS | io_mode(module.arg(inst, 0)).unwrap_or_default()
            }
            _ => io_mode(inst).unwrap_or_else(|| Modes::of_pointer(module, module.arg(inst, 0))),
        })
    };
    let mut progress = modes.prepare(module);
    for func in module.functions() {
        progress |= lower_indexing_in(module, func, max_length, is_chosen);
    }
    // With its components constant, a variable that lowering refused may be taken now.
    if progress.changed() { progress | modes.prepare(module) } else { progress }
}

/// Lowers the accesses of a function that `filter` accepts: IO intrinsics, dynamic extracts and inserts, and loads,
/// stores and interpolations through pointers.
pub(crate) fn lower_indexing_in(
    module: &mut Module,
    func: Func,
    max_length: u32,
    mut filter: impl FnMut(&Module, Id) -> bool,
) -> Progress {
    let arrayed = arrayed_variables(module);
    let choices: Vec<Choice> = (module.func_insts(func))
        .filter_map(|inst| Choice::of(module, inst, &arrayed, max_length.min(MAX_INDEXED_LENGTH)))
        .filter(|choice| filter(module, choice.inst))
        .collect();
    let mut pointers = Vec::new();
    let mut branched = false;
    // Backwards, so that splitting a block moves no instruction twice.
    for choice in choices.iter().rev() {
        if let Kind::Pointer(_) = choice.kind {
            pointers.push(module.arg(choice.inst, 0));
        }
        branched |= choice.lower(module);
    }
    if branched {
        module.sort_blocks(func);
        form::restore_images(module, func);
    }
    remove_unused_chains(module, func, pointers);
    Progress::new(!choices.is_empty(), if branched { Keeps::NONE } else { Keeps::CONTROL_FLOW })
}

fn arrayed_variables(module: &Module) -> FxHashSet<Id> {
    let sides = (0..module.entries.len()).flat_map(|entry| [(entry, Direction::Input), (entry, Direction::Output)]);
    let variables = sides.flat_map(|(entry, direction)| Interface::new(module, entry, direction).variables);
    variables.filter(|variable| variable.vertices.is_some()).map(|variable| variable.id).collect()
}

/// An access, and the values of its selector that are in range.
struct Choice {
    inst: Id,
    kind: Kind,
    cases: Vec<u32>,
}

/// The position in the path, and the length, of each index that is replaced. The last one counts fastest.
type Levels = SmallVec<[(usize, u32); 2]>;

enum Kind {
    Intrinsic,
    /// A component of a vector value.
    Lane,
    Pointer(Levels),
}

impl Choice {
    fn of(module: &Module, inst: Id, arrayed: &FxHashSet<Id>, max_length: u32) -> Option<Choice> {
        let (kind, count) = match module.op(inst) {
            op if op.is_io() => {
                let io = module.io(inst).filter(|io| io.offset.is_some())?;
                let cases = reachable_offsets(module, &io);
                return (cases.len() <= max_length as usize).then_some(Choice { inst, kind: Kind::Intrinsic, cases });
            }
            Op::VectorExtractDynamic | Op::VectorInsertDynamic
                if module.op(module.ty(module.arg(inst, 0))) == Op::TypeVector =>
            {
                module.scalar(module.ty(inst))?;
                (Kind::Lane, module.width(module.arg(inst, 0)))
            }
            Op::Load | Op::Store | Op::InterpolateAtCentroid | Op::InterpolateAtSample | Op::InterpolateAtOffset => {
                let levels = run_time_levels(module, module.arg(inst, 0), arrayed)?;
                let count = levels.iter().try_fold(1, |count: u32, level: &(usize, u32)| count.checked_mul(level.1))?;
                (Kind::Pointer(levels), count)
            }
            _ => return None,
        };
        (count <= max_length).then(|| Choice { inst, kind, cases: (0..count).collect() })
    }

    /// Returns whether that took branches.
    fn lower(&self, module: &mut Module) -> bool {
        let (inst, ty) = (self.inst, module.ty(self.inst));
        let is_store = module.op(inst) == Op::Store || module.op(inst).is_output_store();
        let mut b = module.before(inst);
        let (value, branched) = match self.cases[..] {
            [] if is_store => (Id::NONE, false),
            [] => (b.zero(ty), false),
            [only] => (self.access(&mut b, only), false),
            _ => {
                let selector = self.selector(&mut b);
                match (self.can_select(&b, is_store), is_store) {
                    (false, _) => (self.switch(module, selector, is_store), true),
                    (true, false) => (self.select(&mut b, selector), false),
                    (true, true) => (self.update_all(&mut b, selector), false),
                }
            }
        };
        module.replace(inst, value);
        branched
    }

    fn can_select(&self, module: &Module, is_store: bool) -> bool {
        let Kind::Pointer(_) = self.kind else { return !is_store };
        let pointer = module.arg(self.inst, 0);
        let is_harmless = Modes::of_pointer(module, pointer).has(Modes::INPUTS | Modes::LOCALS)
            && !(matches!(module.op(self.inst), Op::Load | Op::Store) && module.is_volatile(self.inst));
        is_harmless && module.pointee(pointer).is_some_and(|ty| module.scalar(ty).is_some())
    }

    fn selector(&self, b: &mut Builder<'_>) -> Id {
        match &self.kind {
            Kind::Intrinsic | Kind::Lane => {
                let last = b.arg(self.inst, b.arg_count(self.inst) - 1);
                add_scaled(b, None, last, 1)
            }
            Kind::Pointer(levels) => {
                let (path, mut stride) = (b.path(b.arg(self.inst, 0)), self.cases.len() as u32);
                let add = |sum: Option<Id>, &(position, length): &(usize, u32)| {
                    stride /= length;
                    Some(add_scaled(b, sum, path[position], stride))
                };
                levels.iter().fold(None, add).expect("a run-time index was found")
            }
        }
    }

    /// Adds the access that one value of the selector stands for.
    fn access(&self, b: &mut Builder<'_>, case: u32) -> Id {
        let mut args = b.arg_list(self.inst);
        let access = match &self.kind {
            Kind::Lane if b.op(self.inst) == Op::VectorExtractDynamic => return b.lane(args[0], case),
            Kind::Lane => return b.emit(Op::CompositeInsert, b.ty(self.inst), &[args[1], args[0]], &[case]),
            Kind::Intrinsic => {
                let (access, io) = (b.duplicate(self.inst), Module::io(b, self.inst));
                b.set_io(access, &io.expect("it is an intrinsic").at_offset(case));
                access
            }
            Kind::Pointer(levels) => {
                let (mut path, mut rest) = (b.path(args[0]), case);
                for &(position, length) in levels.iter().rev() {
                    (path[position], rest) = (b.uint(rest % length), rest / length);
                }
                let flags = b.flags(args[0]) & Flags::NON_UNIFORM;
                args[0] = b.access_chain(b.root(args[0]), &path);
                b.set_flags(args[0], flags);
                let access = b.duplicate(self.inst);
                b.set_args(access, &args);
                access
            }
        };
        b.copy_name(Id::NONE, access);
        b.insert(access);
        access
    }

    fn select(&self, b: &mut Builder<'_>, selector: Id) -> Id {
        let load = |&case: &u32| {
            let value = self.access(b, case);
            b.widen(value)
        };
        let mut values: Ids = self.cases.iter().map(load).collect();
        let last = values.pop().expect("there are several cases");
        let choose = |other: Id, (&case, &value): (&u32, &Id)| select_if(b, selector, case, value, other);
        let chosen = self.cases.iter().zip(&values).fold(last, choose);
        b.resize(b.ty(self.inst), chosen)
    }

    /// Stores to every element: the value to the chosen one, and to the others what they hold.
    fn update_all(&self, b: &mut Builder<'_>, selector: Id) -> Id {
        for &case in &self.cases {
            let store = self.access(b, case);
            let mut b = b.before(store);
            let (pointer, value) = (b.arg(store, 0), b.arg(store, 1));
            let old = b.load(pointer);
            let new = select_if(&mut b, selector, case, value, old);
            b.set_arg(store, 1, new);
        }
        Id::NONE
    }

    fn switch(&self, module: &mut Module, selector: Id, is_store: bool) -> Id {
        module.isolate_loop_header(module.block_of(self.inst));
        let head = module.block_of(self.inst);
        let tail = module.split_block(self.inst);
        let (mut targets, mut values) = (Blocks::new(), Ids::new());
        for &case in &self.cases {
            let block = module.create_block();
            module.branch(block, tail);
            let mut b = module.at_end(block);
            let access = self.access(&mut b, case);
            values.extend((!is_store).then(|| b.widen(access)));
            targets.push(block);
        }
        let default = if is_store { tail } else { targets.pop().expect("there are several cases") };
        let literals = &self.cases[..targets.len()];
        targets.insert(0, default);
        module.terminate(head, Op::Switch, &[selector], literals, &targets);
        module.set_merge(head, Merge::Selection { merge: tail, control: 0 });
        let Some(&first) = values.first() else { return Id::NONE };
        let (phi, ty) = (module.add_phi(tail, module.ty(first), &values), module.ty(self.inst));
        module.set_flags(phi, module.flags(self.inst) & (Flags::RELAXED | Flags::NON_UNIFORM));
        module.before(self.inst).resize(ty, phi)
    }
}

/// The run-time indices on a pointer's path that can be replaced, if there are any and a phi can carry the pointee.
fn run_time_levels(module: &Module, pointer: Id, arrayed: &FxHashSet<Id>) -> Option<Levels> {
    let root = module.root(pointer);
    let picks_descriptor =
        Modes::of_pointer(module, root).has(Modes::UBO | Modes::SSBO) && module.op(root) == Op::Variable;
    let mut levels: Levels = SmallVec::new();
    let mut ty = module.pointee(root)?;
    for (position, &index) in module.path(pointer).iter().enumerate() {
        let is_memory = position > 0 || !picks_descriptor && !arrayed.contains(&root);
        if is_memory && module.constant_bits(index).is_none() {
            levels.extend(module.part_count(ty).filter(|&count| count > 0).map(|count| (position, count)));
        }
        ty = module.part_type(ty, module.constant_u32(index).unwrap_or(0))?;
    }
    let is_awkward = |part: Id| match module.op(part) {
        Op::TypeArray | Op::TypeStruct | Op::TypeMatrix => false,
        Op::TypePointer => module.literal(part, 0) != StorageClass::PhysicalStorageBuffer.0,
        _ => !module.scalar(part).is_some_and(|scalar| module.can_compute_with(scalar)),
    };
    (!levels.is_empty() && (module.scalar(ty).is_some() || !module.type_contains(ty, is_awkward))).then_some(levels)
}

fn select_if(b: &mut Builder<'_>, selector: Id, case: u32, yes: Id, no: Id) -> Id {
    let (case, bool_type) = (b.constant_like(selector, case.into()), b.scalar_type(Scalar::BOOL));
    let mut condition = b.emit(Op::IEqual, bool_type, &[selector, case], &[]);
    // Before SPIR-V 1.4, a vector is selected lane by lane.
    if !b.version_at_least(4) {
        condition = b.vector(&Ids::from_elem(condition, b.width(yes) as usize));
    }
    b.emit(Op::Select, b.ty(yes), &[condition, yes, no], &[])
}

/// SPIR-V wants a `SampledImage` in the block that uses it.
/// Removes those of `pointers` that nothing uses any more, and the chains that led to them.
fn remove_unused_chains(module: &mut Module, func: Func, mut pointers: Vec<Id>) {
    if pointers.is_empty() {
        return;
    }
    let mut uses = Table::new(module.id_count(), 0);
    module.func_insts(func).flat_map(|inst| module.args(inst)).for_each(|arg| uses[arg] += 1);
    while let Some(pointer) = pointers.pop() {
        if uses[pointer] == 0 && (module.is_access_chain(pointer) || module.op(pointer) == Op::CopyObject) {
            let base = module.arg(pointer, 0);
            uses[base] -= 1;
            pointers.push(base);
            module.remove(pointer);
        }
    }
}
