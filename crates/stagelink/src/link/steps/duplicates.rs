//! Lets consumers read one lane in place of others that always equal it.

use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::io::Cell;
use crate::ir::{Block, Effect, Flags, Id, Io, Lane, Module, Op, Scalar, Semantics};
use crate::link::ids::LaneId;
use crate::link::loads::replace_loads;
use crate::link::stage::Stages;
use crate::link::table::{self, Boundary, Relaxed, Removal};
use crate::semantics::identity::{is_transparent, marks};
use crate::semantics::legality::reads_constant_memory;

/// For each producer in turn: the site and the number of the value of each store.
type Signature = SmallVec<[(u32, u32); 2]>;

pub(in crate::link) fn merge(stages: &mut Stages, boundary: &mut Boundary) -> bool {
    let mut candidates = Vec::with_capacity(boundary.lanes.len());
    candidates.extend(boundary.lane_ids().filter(|&lane| boundary.is_replaceable(lane)));
    let is_shared = boundary.consumers.len() > 1;
    // One of several consumers may have no variable for a twin until it is packed, which frozen locations may prevent.
    if candidates.len() < 2 || is_shared && boundary.frozen.is_some() {
        return false;
    }
    let signatures = signatures(stages, boundary, &candidates);
    // A lane that stays anyway serves for the others, and otherwise one that keeps all bits.
    candidates.sort_by_key(|&id| {
        let lane = &boundary.lanes[id];
        (boundary.pin(id).is_none() && !lane.uses.is_read_back, lane.relaxed, lane.scalar.is_float())
    });
    let mut survivors = FxHashMap::with_capacity_and_hasher(candidates.len(), FxBuildHasher);
    let mut twins: IndexVec<LaneId, Option<LaneId>> = index_vec![None; boundary.lanes.len()];
    for id in candidates {
        let lane = &boundary.lanes[id];
        let key = (lane.class, lane.scalar.bits, &signatures[id]);
        let is_pinned = boundary.pin(id).is_some();
        match survivors.get(&key) {
            Some(&twin)
                if !is_pinned && boundary.sample_rate_lane != Some(id) && can_carry(&boundary.lanes[twin], lane) =>
            {
                twins[id] = Some(twin);
                let (invariance, feeds_invariant) = (lane.qualifiers & Semantics::INVARIANT, lane.feeds_invariant);
                boundary.lanes[twin].qualifiers |= invariance;
                boundary.lanes[twin].feeds_invariant |= feeds_invariant;
                boundary.lanes[id].decision.removal = Some(Removal::Duplicate(twin));
            }
            // Not every consumer need have the variable that a pinned lane lies in, nor its type.
            _ if is_shared && (is_pinned || lane.scalar.bits != 32) => {}
            _ => drop(survivors.insert(key, id)),
        }
    }
    twins.iter().any(Option::is_some)
        && replace_loads(stages, boundary, |b, lane, io| {
            let twin = Some(&boundary.lanes[twins[lane]?]).filter(|twin| b.can_compute_with(twin.scalar))?;
            let ty = b.scalar_type(twin.scalar);
            let value = b.io(&Io { ty, location: twin.cell.location, component: twin.cell.component, ..*io });
            Some(b.bitcast(io.ty, value))
        })
}

fn signatures(stages: &Stages, boundary: &Boundary, lanes: &[LaneId]) -> IndexVec<LaneId, Signature> {
    let mut signatures: IndexVec<LaneId, Signature> = boundary.lanes.iter().map(|_| Signature::new()).collect();
    for &producer in &boundary.producers {
        let mut numbering = Numbering::new(stages.get(producer).0);
        let stores = boundary.stores(stages, producer);
        for &lane in lanes {
            signatures[lane]
                .extend(stores[lane].iter().map(|store| (store.site, numbering.number(store.value, DEPTH))));
            signatures[lane].push((0, 0));
        }
    }
    signatures
}

/// A float may be flushed and a relaxed value cut short, which another type or precision would not survive.
fn can_carry(twin: &table::Lane, lane: &table::Lane) -> bool {
    match twin.scalar == lane.scalar {
        true => twin.relaxed.meet(lane.relaxed) == twin.relaxed,
        false => !twin.scalar.is_float() && twin.relaxed == Relaxed::NOWHERE,
    }
}

/// How far two lanes are compared through the operations that made them.
const DEPTH: u32 = 12;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Key {
    Constant(u64),
    Input(Cell, Option<Id>),
    /// A scalar of a read-only variable, with the marks of its load.
    Memory(Id, SmallVec<[Index; 4]>, Flags),
    Operation(Op, Flags, Option<Scalar>, Block, SmallVec<[u32; 3]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Index {
    Constant(u32),
    Value(Id),
}

/// Where a lane was loaded from, however much was loaded with it.
fn memory_key(module: &Module, lane: Lane) -> Option<Key> {
    let (load, inner) = match module.as_extract(lane.value) {
        Some(extract) => (extract.composite, extract.indices),
        None => (lane.value, &[][..]),
    };
    let pointer = module.as_load(load)?.pointer;
    if !reads_constant_memory(module, load, false) || !is_transparent(module, load) {
        return None;
    }
    let outer =
        module.path(pointer).into_iter().map(|id| module.constant_u32(id).map_or(Index::Value(id), Index::Constant));
    let mut path: SmallVec<[Index; 4]> = outer.chain(inner.iter().copied().map(Index::Constant)).collect();
    if module.width(lane.value) > 1 {
        path.push(Index::Constant(lane.index));
    }
    Some(Key::Memory(module.root(pointer), path, marks(module, load) | marks(module, lane.value)))
}

/// Gives equal numbers to lanes with equal bits. Clean-up numbers whole vectors, which misses most of them.
struct Numbering<'a> {
    module: &'a Module,
    of_lane: FxHashMap<Lane, u32>,
    of_key: FxHashMap<Key, u32>,
    count: u32,
}

impl<'a> Numbering<'a> {
    fn new(module: &'a Module) -> Numbering<'a> {
        const ROOM: usize = 56;
        Numbering {
            module,
            of_lane: FxHashMap::with_capacity_and_hasher(ROOM, FxBuildHasher),
            of_key: FxHashMap::with_capacity_and_hasher(ROOM / 2, FxBuildHasher),
            count: 0,
        }
    }

    fn number(&mut self, lane: Lane, depth: u32) -> u32 {
        if let Some(&number) = self.of_lane.get(&lane) {
            return number;
        }
        self.count += 1;
        let (module, fresh) = (self.module, self.count);
        let (value, op) = (lane.value, module.op(lane.value));
        let mut operand = |arg: Id| {
            let index = if module.width(arg) == 1 { 0 } else { lane.index };
            self.number(module.source_of(Lane::new(arg, index)), depth - 1)
        };
        let is_plain = depth > 0 && !module.flags(value).has(Flags::DECORATED);
        let is_function =
            op.is_lanewise() && op.effect() != Effect::Convergent || op == Op::Phi && module.arg_count(value) <= 4;
        let key = match (module.lane_bits(lane), module.io(value)) {
            (Some(bits), _) => Key::Constant(bits),
            (_, Some(io)) if io.is_input() && io.offset.is_none() => {
                Key::Input(Cell::of(module, &io, lane.index), io.vertex)
            }
            _ if is_plain && op == Op::Bitcast && keeps_lanes(module, value) => {
                let [source] = module.operands(value);
                return operand(source);
            }
            _ if is_plain && is_function => {
                let operands: SmallVec<[u32; 3]> = module.args(value).map(operand).collect();
                let op = if op == Op::VectorTimesScalar { Op::FMul } else { op };
                let block = if op == Op::Phi { module.block_of(value) } else { Block::NONE };
                Key::Operation(op, module.flags(value), module.scalar(module.ty(value)), block, operands)
            }
            _ => match memory_key(module, lane) {
                Some(key) => key,
                None => return *self.of_lane.entry(lane).or_insert(fresh),
            },
        };
        let number = *self.of_key.entry(key).or_insert(fresh);
        *self.of_lane.entry(lane).or_insert(number)
    }
}

/// Whether each lane of a `Bitcast` has the bits of the same lane of its operand.
fn keeps_lanes(module: &Module, bitcast: Id) -> bool {
    let [source] = module.operands(bitcast);
    module.scalar(module.ty(source)).is_some() && module.width(source) == module.width(bitcast)
}
