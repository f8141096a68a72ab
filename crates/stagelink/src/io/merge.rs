//! Merges IO accesses to one slot, or to one vector, into single accesses.
//!
//! Direct input loads meet at the block that dominates them all. Everything else merges within a block: loads at the
//! first one and stores at the last, but never across an access that may touch the same cells, nor across a barrier,
//! an emit or any other effect.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Cell, Direction, Interface, Modes, slot_count};
use crate::analysis::Dominance;
use crate::ir::{
    Block, BuiltIn, Effect, Flags, Func, Id, Io, Keeps, Lane, Lanes, Module, Op, Progress, Scalar, Semantics,
    StoredLanes,
};
use crate::semantics::legality::is_known_from_the_start;

/// How many groups of output accesses are kept open at once. It bounds the work for each access.
const MOST_OPEN: usize = 512;

/// Gives each slot one load, and one store for each stretch of code that writes it. The pass `vectorize-io`.
///
/// It looks at `INPUTS` and `OUTPUTS`. Accesses merge even if they belong to different variables, provided that they
/// agree in type, vertex, offset, interpolation, stream and capture. A merged store has the write mask of its parts, so
/// the pass is safe for outputs that invocations share. For whole stores, run
/// [`io_to_temporaries`](super::io_to_temporaries) and `optimize` first.
pub fn vectorize_io(module: &mut Module, modes: Modes) -> Progress {
    modes.prepare(module) | merge(module, Reach::Slot, |io| modes.has(Modes::of_io(io)))
}

/// Combines the stores to one output vector into one store, without the lanes that a later one overwrites. The pass
/// `combine-stores`.
///
/// Unlike [`vectorize_io`], it keeps the variables that share a slot apart. The store has the write mask of its parts.
pub fn combine_stores(module: &mut Module) -> Progress {
    Modes::OUTPUTS.prepare(module) | merge(module, Reach::Vector, |io| io.value.is_some())
}

/// How much one merged access may cover.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    Slot,
    Vector,
}

/// What accesses must have in common to merge.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    op: Op,
    lane_type: Id,
    /// Where the slot or vector starts.
    start: Cell,
    slots: u32,
    semantics: Semantics,
    stream: u32,
    vertex: Option<Result<u64, Id>>,
    offset: Option<Id>,
    sampling: Option<(Op, Option<Id>)>,
    /// The block that they must stay in.
    block: Option<Block>,
}

/// Accesses in the order of the function.
struct Group {
    key: Key,
    members: SmallVec<[Id; 4]>,
    touched: Footprint,
}

/// The cells that accesses may touch.
#[derive(Clone)]
struct Footprint {
    built_in: Option<BuiltIn>,
    vertex: Option<u64>,
    slots: Range<u32>,
    /// A bit for each component of those slots.
    components: u32,
    is_store: bool,
}

fn merge(module: &mut Module, reach: Reach, is_chosen: impl Fn(&Io) -> bool) -> Progress {
    let mut changed = false;
    for entry in 0..module.entries.len() {
        let func = module.entries[entry].func;
        let sides = [Direction::Input, Direction::Output].map(|side| Interface::new(module, entry, side));
        let dominance = Dominance::new(module, func);
        // A store that has moved down may no longer stand between two others.
        loop {
            let key = |inst: Id, io: &Io| {
                let is_free = io.value.is_none_or(|value| io.mask != 0 && !module.must_be_stored_as_it_is(value));
                (is_free && is_chosen(io))
                    .then(|| Key::of(module, &sides[usize::from(!io.is_input())], reach, inst, io))
            };
            let groups = find_groups(module, func, key);
            if groups.is_empty() {
                break;
            }
            groups.iter().for_each(|group| group.merge(module, &dominance));
            changed = true;
        }
    }
    Progress::new(changed, Keeps::CONTROL_FLOW)
}

/// The groups that have more than one member.
fn find_groups(module: &Module, func: Func, key_of: impl Fn(Id, &Io) -> Option<Key>) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    let mut inputs = FxHashMap::default();
    let mut open = Vec::new();
    for inst in module.func_insts(func) {
        let Some(io) = module.io(inst) else {
            let op = module.op(inst);
            if op.is_terminator() || op.effect() == Effect::Immovable && !matches!(op, Op::Store | Op::StoreMemory) {
                open.clear();
            }
            continue;
        };
        let (key, touched) = (key_of(inst, &io), Footprint::of(module, &io));
        if !io.is_input() {
            open.retain(|&index: &usize| {
                Some(groups[index].key) == key || !groups[index].touched.conflicts_with(&touched)
            });
        }
        let Some(key) = key else { continue };
        let index = match io.is_input() {
            true => *inputs.entry(key).or_insert(groups.len()),
            false => open.iter().copied().find(|&index| groups[index].key == key).unwrap_or_else(|| {
                open.drain(..open.len().saturating_sub(MOST_OPEN));
                open.push(groups.len());
                groups.len()
            }),
        };
        match groups.get_mut(index) {
            Some(group) => {
                group.members.push(inst);
                group.touched.components |= touched.components;
            }
            None => groups.push(Group { key, members: smallvec::smallvec![inst], touched }),
        }
        // A later load of this group would move up past whatever was stored to its slots, so it claims them whole.
        let (start, slots) = (key.start.location, &mut groups[index].touched.slots);
        *slots = start.min(slots.start)..slots.end.max(start + key.slots);
    }
    groups.retain(|group| group.members.len() > 1);
    groups
}

impl Key {
    fn of(module: &Module, interface: &Interface, reach: Reach, inst: Id, io: &Io) -> Key {
        let first = Cell::of(module, io, 0);
        // No variable says what lies in a slot.
        let leaf = if io.semantics.has(Semantics::SLOT) { None } else { interface.leaf_at(first) };
        let vector = leaf.map_or(io, |leaf| &leaf.access);
        let slots = slot_count(module, vector.ty).unwrap_or(1);
        // An offset belongs to one variable, and a vector of two slots is not torn apart.
        let stays_in_vector = io.offset.is_some() || slots > 1 || reach == Reach::Vector && leaf.is_some();
        let start = if stays_in_vector { Cell::of(module, vector, 0) } else { Cell { component: 0, ..first } };
        Key {
            op: io.op,
            lane_type: module.lane_type(io.ty),
            start,
            slots: io.slots + slots - 1,
            semantics: io.semantics.without(Semantics::RELAXED | Semantics::INVARIANT),
            stream: io.stream,
            vertex: io.vertex.map(|vertex| module.constant_bits(vertex).ok_or(vertex)),
            offset: io.offset,
            sampling: io.barycentric.map(|at| (module.op(at), module.args(at).next())),
            block: (io.offset.is_some() || !is_known_from_the_start(module, io)).then(|| module.block_of(inst)),
        }
    }
}

impl Footprint {
    fn of(module: &Module, io: &Io) -> Footprint {
        let is_store = io.value.is_some();
        let count = module.lane_count(io.ty);
        let bits: u32 = (1 << module.scalar(io.ty).map_or(1, Scalar::components)) - 1;
        let written = (0..count).filter(|lane| io.mask >> lane & 1 != 0).map(|lane| bits << io.cell(module, lane).1);
        let is_exact = is_store && !(io.offset.is_some() && io.semantics.has(Semantics::COMPACT));
        Footprint {
            built_in: io.built_in,
            vertex: io.vertex.and_then(|vertex| module.constant_bits(vertex)),
            slots: io.location..io.cell(module, count - 1).0 + io.slots,
            components: if is_exact { written.fold(0, |sum, lane| sum | lane) } else { u32::MAX },
            is_store,
        }
    }

    fn conflicts_with(&self, other: &Footprint) -> bool {
        (self.is_store || other.is_store)
            && self.built_in == other.built_in
            && self.vertex.zip(other.vertex).is_none_or(|(one, another)| one == another)
            && self.slots.start < other.slots.end
            && other.slots.start < self.slots.end
            && self.components & other.components != 0
    }
}

impl Group {
    fn merge(&self, module: &mut Module, dominance: &Dominance) {
        let parts: SmallVec<[Io; 4]> = self.members.iter().filter_map(|&inst| module.io(inst)).collect();
        let size = module.scalar(self.key.lane_type).map_or(1, Scalar::components);
        let position = |io: &Io| (4 * io.location + io.component) / size;
        let mut lowest = *parts.iter().min_by_key(|io| position(io)).expect("a group has members");
        let end = parts.iter().map(|io| position(io) + module.lane_count(io.ty)).max().unwrap_or(0);
        // Like a variable, an access of two slots starts where the first one does.
        if end * size > 4 * (lowest.location + 1) {
            lowest.component = 0;
        }
        let count = end - position(&lowest);
        let mut whole =
            Io { ty: module.vector_type(self.key.lane_type, count), semantics: self.key.semantics, ..lowest };
        if parts.iter().all(|io| io.semantics.has(Semantics::RELAXED)) {
            whole.semantics |= Semantics::RELAXED;
        }
        if parts.iter().any(|io| io.semantics.has(Semantics::INVARIANT)) {
            whole.semantics |= Semantics::INVARIANT;
        }
        let firsts: SmallVec<[u32; 4]> = parts.iter().map(|io| position(io) - position(&lowest)).collect();
        match whole.value {
            Some(_) => self.merge_stores(module, whole, parts.iter().zip(firsts)),
            None => self.merge_loads(module, dominance, whole, &firsts),
        }
    }

    fn merge_stores<'a>(&self, module: &mut Module, mut whole: Io, parts: impl Iterator<Item = (&'a Io, u32)>) {
        let mut stored = StoredLanes::default();
        for (io, first) in parts {
            stored.store(module, first, io.value.expect("the member is a store"), io.mask);
        }
        whole.mask = stored.mask();
        let filler = *stored.0.iter().flatten().next().expect("no mask is empty");
        let lanes = stored.filled(module.lane_count(whole.ty), |_| filler);
        let mut b = module.before(self.members[self.members.len() - 1]);
        whole.value = Some(b.gather_stored(&lanes));
        b.io(&whole);
        self.members.iter().for_each(|&store| module.remove(store));
    }

    fn merge_loads(&self, module: &mut Module, dominance: &Dominance, mut whole: Io, firsts: &[u32]) {
        let first = self.members[0];
        let common = |block: Block, &load: &Id| dominance.common(block, module.block_of(load));
        let block = self.members.iter().fold(module.block_of(first), common);
        let flags = self.members.iter().fold(Flags::RELAXED, |flags, &load| flags & module.flags(load));
        let mut b = if block == module.block_of(first) { module.before(first) } else { module.at_end(block) };
        // The barycentric of the first load is the only one that is sure to come before it.
        whole.barycentric = Module::io(&b, first).and_then(|io| io.barycentric);
        if let (Some((sampling, _)), true) = (self.key.sampling, block != b.block_of(first)) {
            whole.barycentric = Some(b.barycentric_at(sampling, whole.semantics, None));
        }
        b.new_flags = flags;
        let value = b.io(&whole);
        for (&load, &start) in self.members.iter().zip(firsts) {
            let mut b = module.before(load);
            b.new_flags = b.flags(load) & (Flags::RELAXED | Flags::NON_UNIFORM);
            let lanes: Lanes = (start..start + b.width(load)).map(|lane| Lane::new(value, lane)).collect();
            let part = b.gather_stored(&lanes);
            b.replace(load, part);
        }
    }
}
