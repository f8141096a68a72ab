//! Keeps outputs in function variables, so that reading one back is no longer IO.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::{Cell, Interface, Leaf, Variable, reachable_offsets};
use crate::Stage;
use crate::ir::{Builder, Func, Id, Ids, Io, Keeps, Lane, Lanes, Module, Op, Progress, Semantics, StoredLanes};
use crate::semantics::identity::precision_of_access;

/// When a shadow's value goes to its output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flush {
    /// Whole and directly, before each return, or before each vertex that its stream emits.
    AtExits,
    /// The stores stay where they are. For outputs that others can see, but that only their owner writes.
    WriteThrough,
}

/// Where a leaf is kept: a variable of its own, or an element of an array if its variable is indexed at run time.
#[derive(Clone, Copy)]
struct Home {
    local: Id,
    element: Option<u32>,
}

/// Shadows the output variables that `choose` accepts, given their intrinsics. With `Flush::AtExits`, `func` must
/// itself hold every emit. Accesses must lie within one leaf, as lowering makes them.
pub(crate) fn shadow_outputs(
    module: &mut Module,
    func: Func,
    outputs: &Interface,
    flush: Flush,
    mut choose: impl FnMut(&Module, usize, &[(Id, Io)]) -> bool,
) -> Progress {
    let mut accesses: Vec<SmallVec<[(Id, Io); 1]>> = outputs.variables.iter().map(|_| SmallVec::new()).collect();
    let (mut returns, mut emits): (Ids, Ids) = Default::default();
    for inst in module.func_insts(func) {
        match module.op(inst) {
            Op::Return => returns.push(inst),
            op if is_emit(op) => emits.push(inst),
            op if op.is_output_load() || op.is_output_store() => {
                let home = module.io(inst).and_then(|io| Some((outputs.find(Cell::of(module, &io, 0))?.0, io)));
                home.into_iter().for_each(|(variable, io)| accesses[variable].push((inst, io)));
            }
            _ => {}
        }
    }
    let is_geometry = module.entries.iter().any(|entry| entry.func == func && entry.stage == Stage::Geometry);
    let exits = if is_geometry { &emits } else { &returns };
    let mut changed = false;
    for (index, (variable, accesses)) in outputs.variables.iter().zip(&accesses).enumerate() {
        if !accesses.is_empty() && can_shadow(module, variable) && choose(module, index, accesses) {
            Shadow::new(module, func, variable, accesses).apply(module, outputs, accesses, flush, exits);
            changed = true;
        }
    }
    Progress::new(changed, Keeps::CONTROL_FLOW)
}

/// Whether function variables can hold what a variable holds.
pub(super) fn can_shadow(module: &Module, variable: &Variable) -> bool {
    let fits = |leaf: &Leaf| module.scalar(leaf.access.ty).is_some_and(|scalar| module.can_compute_with(scalar));
    variable.leaves.iter().all(fits)
}

pub(super) fn is_emit(op: Op) -> bool {
    matches!(op, Op::EmitVertex | Op::EmitStreamVertex)
}

/// Whether a return or an emit hands a leaf on.
pub(super) fn is_flushed_at(module: &Module, leaf: &Leaf, exit: Id) -> bool {
    let stream = match module.op(exit) {
        Op::EmitStreamVertex => module.constant_u32(module.arg(exit, 0)),
        Op::EmitVertex => Some(0),
        _ => None,
    };
    // Drivers differ in which stream's vertex they take built-ins from.
    leaf.access.built_in.is_some() || stream.is_none_or(|stream| stream == leaf.access.stream)
}

struct Shadow<'a> {
    variable: &'a Variable,
    func: Func,
    /// For each leaf, once something uses it.
    homes: SmallVec<[Option<Home>; 4]>,
    /// For each leaf that something may write, the semantics of those stores.
    written: SmallVec<[Option<Semantics>; 4]>,
}

impl<'a> Shadow<'a> {
    fn new(module: &mut Module, func: Func, variable: &'a Variable, accesses: &[(Id, Io)]) -> Shadow<'a> {
        let count = variable.leaves.len();
        let mut shadow = Shadow { variable, func, homes: smallvec![None; count], written: smallvec![None; count] };
        if accesses.iter().any(|access| access.1.offset.is_some()) {
            shadow.make_arrays(module);
        }
        shadow
    }

    /// One array for each kind of leaf, indexed by slot, so that an offset is an index.
    fn make_arrays(&mut self, module: &mut Module) {
        let kind = |io: &Io| (io.built_in, io.ty, if io.semantics.has(Semantics::COMPACT) { 0 } else { io.component });
        let slot =
            |io: &Io| if io.semantics.has(Semantics::COMPACT) { 4 * io.location + io.component } else { io.location };
        let mut arrays = FxHashMap::default();
        for (leaf, home) in self.variable.leaves.iter().zip(&mut self.homes) {
            let (local, first) = *arrays.entry(kind(&leaf.access)).or_insert_with(|| {
                let slots = self
                    .variable
                    .leaves
                    .iter()
                    .filter(|other| kind(&other.access) == kind(&leaf.access))
                    .map(|other| slot(&other.access));
                let (first, last) = (slots.clone().min().unwrap_or(0), slots.max().unwrap_or(0));
                let ty = module.array_type(leaf.access.ty, last - first + 1);
                (unwritten_local(module, self.func, ty, &leaf.access), first)
            });
            *home = Some(Home { local, element: Some(slot(&leaf.access) - first) });
        }
    }

    fn pointer(&mut self, b: &mut Builder<'_>, leaf: usize, offset: Option<Id>) -> Id {
        let ty = self.variable.leaves[leaf].access.ty;
        let output = &self.variable.leaves[leaf].access;
        let home = *self.homes[leaf]
            .get_or_insert_with(|| Home { local: unwritten_local(b, self.func, ty, output), element: None });
        let index = match (home.element, offset) {
            (None, _) => return home.local,
            (Some(element), None) => b.uint(element),
            (Some(0), Some(offset)) => offset,
            (Some(element), Some(offset)) => {
                let element = b.constant_like(offset, element.into());
                b.binary(Op::IAdd, offset, element)
            }
        };
        b.access_chain(home.local, &[index])
    }

    fn apply(mut self, module: &mut Module, outputs: &Interface, accesses: &[(Id, Io)], flush: Flush, exits: &[Id]) {
        for &(inst, _) in accesses {
            let io = module.io(inst).expect("it was an intrinsic a moment ago");
            let (_, leaf, first) = outputs.find(Cell::of(module, &io, 0)).expect("it was found before");
            let mut b = module.before(inst);
            let pointer = self.pointer(&mut b, leaf, io.offset);
            let (count, whole) = (b.lane_count(io.ty), b.lane_count(self.variable.leaves[leaf].access.ty));
            let Some(value) = io.value else {
                let old = b.load(pointer);
                let value = b.gather(&(first..first + count).map(|lane| Lane::new(old, lane)).collect::<Lanes>());
                b.replace(inst, value);
                continue;
            };
            let mut new = value;
            if io.mask.count_ones() != whole {
                let (old, mut stored) = (b.load(pointer), StoredLanes::default());
                stored.store(&b, first, value, io.mask);
                new = b.gather(&stored.filled(whole, |lane| Lane::new(old, lane)));
            }
            b.store(pointer, new);
            if flush == Flush::AtExits {
                self.note_written(&b, outputs, &io, leaf);
                b.remove(inst);
            }
        }
        exits.iter().for_each(|&exit| self.flush(module, exit));
    }

    /// Marks the leaves that a store may reach. Without an offset that is `leaf`.
    fn note_written(&mut self, module: &Module, outputs: &Interface, io: &Io, leaf: usize) {
        // The one store that is left is invariant if any of its parts was.
        let note = |written: &mut Option<Semantics>| {
            *written = Some(io.semantics | written.unwrap_or_default() & Semantics::INVARIANT);
        };
        if io.offset.is_none() {
            note(&mut self.written[leaf]);
            return;
        }
        for offset in reachable_offsets(module, io) {
            let found = outputs.find(Cell::of(module, &io.at_offset(offset), 0));
            if let Some(written) = found.and_then(|(_, leaf, _)| self.written.get_mut(leaf)) {
                note(written);
            }
        }
    }

    fn flush(&mut self, module: &mut Module, exit: Id) {
        let mut b = module.before(exit);
        for (index, leaf) in self.variable.leaves.iter().enumerate() {
            if let Some(semantics) = self.written[index].filter(|_| is_flushed_at(&b, leaf, exit)) {
                let pointer = self.pointer(&mut b, index, None);
                let value = b.load(pointer);
                let store = Io { semantics, ..leaf.access }.storing(&b, value);
                b.io(&store);
            }
        }
    }
}

fn unwritten_local(module: &mut Module, func: Func, ty: Id, output: &Io) -> Id {
    let initializer = module.unwritten(ty);
    let local = module.add_local(func, ty, Some(initializer));
    module.set_flags(local, precision_of_access(output));
    local
}
