//! Lets consumers read one lane in place of others that always equal it.

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::boundary::{Boundary, Relaxed};
use super::names::lane_name;
use super::propagate::replace_loads;
use super::stages::Stages;
use crate::io::Cell;
use crate::ir::{Block, Effect, Flags, Id, Lane, Module, Op, Scalar, Semantics};
use crate::report::Fate;

/// For each producer in turn: the site and the number of the value of each store.
type Signature = SmallVec<[(u32, u32); 2]>;

/// Returns whether a consumer changed.
pub(super) fn merge(stages: &mut Stages, boundary: &mut Boundary) -> bool {
    boundary.refresh(stages);
    let mut candidates = Vec::with_capacity(boundary.lanes.len());
    candidates.extend((0..boundary.lanes.len()).filter(|&lane| boundary.is_transparent(lane)));
    // One of several consumers may have no variable for a twin until it is packed, which a ceiling may prevent.
    if candidates.len() < 2 || boundary.consumers.len() > 1 && boundary.ceiling.is_some() {
        return false;
    }
    let mut signatures: Vec<Signature> = boundary.lanes.iter().map(|_| Signature::new()).collect();
    for &producer in &boundary.producers {
        let mut numbering = Numbering::new(stages.get(producer).0);
        let stores = boundary.stores(stages, producer);
        for &lane in &candidates {
            for &(site, value) in &stores[lane] {
                signatures[lane].push((site, numbering.number(value, DEPTH)));
            }
            signatures[lane].push((0, 0));
        }
    }
    // A lane that stays anyway serves for the others, and otherwise one that keeps all bits.
    candidates.sort_by_key(|&lane| {
        let may_go = boundary.hold(lane).is_none() && !boundary.lanes[lane].uses.is_read_back;
        (may_go, boundary.lanes[lane].relaxed, boundary.lanes[lane].scalar.is_float())
    });
    // A float may be flushed and a relaxed value cut short, which another type would not survive.
    let can_carry = |boundary: &Boundary, twin: usize, lane: usize| {
        let (twin, lane) = (&boundary.lanes[twin], &boundary.lanes[lane]);
        match twin.scalar == lane.scalar {
            true => twin.relaxed.meet(lane.relaxed) == twin.relaxed,
            false => !twin.scalar.is_float() && twin.relaxed == Relaxed::NOWHERE,
        }
    };
    let mut survivors = FxHashMap::with_capacity_and_hasher(candidates.len(), FxBuildHasher);
    let mut twins = vec![None; boundary.lanes.len()];
    for lane in candidates {
        let key = (boundary.lanes[lane].class, boundary.lanes[lane].scalar.bits, &signatures[lane]);
        let is_held = boundary.hold(lane).is_some();
        match survivors.get(&key) {
            Some(&twin) if !is_held && boundary.sample_keeper != Some(lane) && can_carry(boundary, twin, lane) => {
                twins[lane] = Some(twin);
                let invariance = boundary.lanes[lane].qualifiers & Semantics::INVARIANT;
                boundary.lanes[twin].qualifiers |= invariance;
                boundary.lanes[twin].feeds_invariant |= boundary.lanes[lane].feeds_invariant;
                boundary.lanes[lane].fate = Some(Fate::Duplicate(lane_name(stages, &boundary.lanes[twin])));
                boundary.lanes[lane].twin = Some(twin);
            }
            // Not every consumer need have the variable that a held lane lies in, nor its type.
            _ if (is_held || boundary.lanes[lane].scalar.bits != 32) && boundary.consumers.len() > 1 => {}
            _ => drop(survivors.insert(key, lane)),
        }
    }
    let can_stand_in = |module: &Module, twin: usize| module.can_compute_with(boundary.lanes[twin].scalar);
    twins.iter().any(Option::is_some)
        && replace_loads(stages, boundary, |b, lane, io| {
            let twin = twins[lane].filter(|&twin| can_stand_in(b, twin))?;
            let load = boundary.load_like(b, twin, io);
            let value = b.io(&load);
            Some(b.bitcast(io.ty, value))
        })
}

/// How far two lanes are compared through the operations that made them.
const DEPTH: u32 = 12;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Key {
    Constant(u64),
    Input(Cell, Option<Id>),
    Operation(Op, Flags, Option<Scalar>, Block, SmallVec<[u32; 3]>),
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
            _ if is_plain
                && op == Op::Bitcast
                && module.scalar(module.ty(module.arg(value, 0))).is_some()
                && module.width(module.arg(value, 0)) == module.width(value) =>
            {
                return operand(module.arg(value, 0));
            }
            _ if is_plain && is_function => {
                let operands: SmallVec<[u32; 3]> = module.args(value).map(operand).collect();
                let op = if op == Op::VectorTimesScalar { Op::FMul } else { op };
                let block = if op == Op::Phi { module.block_of(value) } else { Block::NONE };
                Key::Operation(op, module.flags(value), module.scalar(module.ty(value)), block, operands)
            }
            _ => return *self.of_lane.entry(lane).or_insert(fresh),
        };
        let number = *self.of_key.entry(key).or_insert(fresh);
        *self.of_lane.entry(lane).or_insert(number)
    }
}
