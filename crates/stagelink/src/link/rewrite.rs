//! Carries out a plan: each slot is loaded whole, and stored whole wherever all of its lanes are stored together.

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::bits::{gather_as, pack, unpack};
use super::boundary::Boundary;
use super::pack::{Plan, Slot};
use super::shader::Shader;
use super::stages::Stages;
use super::survey::Access;
use super::variables::Changes;
use super::{Options, Target};
use crate::analysis::Dominance;
use crate::io::Direction;
use crate::ir::{Block, Builder, Id, Io, Lane, Lanes, Module, Op, Semantics};
use crate::semantics::identity::{builder_for, hand_on_non_uniform, precision_of_access};
use crate::semantics::legality::is_known_from_the_start;

pub(super) fn apply(stages: &mut Stages, boundary: &Boundary, plan: &Plan, options: &Options) {
    let sides = boundary.sides();
    let changes: Vec<Changes> = sides.iter().map(|&side| Changes::new(stages, boundary, plan, side, options)).collect();
    for (&side, changes) in sides.iter().zip(changes) {
        let (module, shader) = stages.get_mut(side.0);
        let mut rewriter =
            Rewriter { boundary, plan, leaves_work: false, kills_lanes: options.target == Target::Scalar };
        rewriter.side(module, shader, side.1);
        shader.is_dirty |= rewriter.leaves_work;
        if rewriter.kills_lanes {
            shader.forget_liveness();
        }
        changes.apply(stages, boundary, plan, side, options);
    }
}

type Accesses<'a> = SmallVec<[&'a Access; 16]>;

struct Rewriter<'a> {
    boundary: &'a Boundary,
    plan: &'a Plan,
    /// Whether it made code that clean-up can shorten.
    leaves_work: bool,
    /// Whether a lane that was live may be dead now: a store has lost it, or raising will load it alone.
    kills_lanes: bool,
}

/// What tells the loads of one slot apart: the vertex, and the kind of a barycentric and its operand.
type LoadKey = (usize, Option<Id>, Option<(Op, Option<Id>)>);

impl Rewriter<'_> {
    fn side(&mut self, module: &mut Module, shader: &Shader, direction: Direction) {
        let is_ours = |access: &&Access| access.io.is_input() == (direction == Direction::Input);
        let (mut loads, mut stores): (Accesses<'_>, Accesses<'_>) = Default::default();
        for access in shader.accesses.iter().filter(is_ours) {
            match (self.is_packed(module, access), access.is_store()) {
                (true, true) => stores.push(access),
                (true, false) => loads.push(access),
                (false, _) => self.relocate(module, access),
            }
        }
        self.loads(module, shader, &loads);
        self.stores(module, &stores);
    }

    fn home(&self, module: &Module, io: &Io, lane: u32) -> Option<(usize, u32)> {
        self.plan.homes[self.boundary.lane_of(module, io, lane)?]
    }

    fn is_packed(&self, module: &Module, access: &Access) -> bool {
        access.io.offset.is_none() && access.lane_indices().any(|lane| self.home(module, &access.io, lane).is_some())
    }

    /// Moves an access along with its held variable. A store is made whole again, which is shorter.
    fn relocate(&mut self, module: &mut Module, access: &Access) {
        let Some(mut io) = module.io(access.inst) else { return };
        let lane = self.boundary.lane_of(module, &io, 0).filter(|_| io.built_in.is_none());
        match lane.map(|lane| self.plan.cell(self.boundary, lane).filter(|_| self.plan.homes[lane].is_none())) {
            Some(Some(cell)) => io.location = cell.location,
            Some(None) if access.is_store() => {
                self.kills_lanes = true;
                return module.remove(access.inst);
            }
            Some(None) => {
                let zero = module.zero(io.ty);
                return module.replace(access.inst, zero);
            }
            None => {}
        }
        if access.is_store() {
            io.mask = (1 << module.lane_count(io.ty)) - 1;
        }
        module.set_io(access.inst, &io);
        self.leaves_work |= io.vertex.is_some() || io.is_input();
    }

    /// The access to a whole slot, in the manner of an old access to one of its lanes.
    fn slot_access(&self, module: &mut Module, slot: &Slot, model: &Io) -> Io {
        let scalar = slot.scalar(self.boundary);
        let ty = module.numeric_type(scalar, slot.components / scalar.components());
        let side = if model.is_input() { Direction::Input } else { Direction::Output };
        let semantics = slot.semantics(self.boundary, side) | model.semantics & Semantics::INVARIANT;
        Io { ty, location: slot.location, component: 0, semantics, ..*model }
    }

    fn load_key(&self, module: &Module, slot: usize, io: &Io) -> LoadKey {
        let semantics = self.plan.slots[slot].class.semantics;
        let sampling = |at: Id| match module.op(at) {
            op if op == io.semantics.sampling() => (semantics.sampling(), None),
            op => (op, module.args(at).next()),
        };
        (slot, io.vertex, io.barycentric.filter(|_| !semantics.has(Semantics::FLAT)).map(sampling))
    }

    fn load_slot(&self, b: &mut Builder<'_>, (slot, _, sampling): LoadKey, model: &Io) -> Id {
        let mut io = self.slot_access(b, &self.plan.slots[slot], model);
        io.barycentric = sampling.map(|(op, at)| b.barycentric_at(op, io.semantics, at));
        if io.op == Op::LoadInterpolatedInput && sampling.is_none() {
            io.op = Op::LoadInput;
        }
        let value = b.io(&io);
        b.set_flags(value, precision_of_access(&io));
        value
    }

    /// Loads each slot once, as late as all of its readers allow.
    fn shared_loads(&self, module: &mut Module, shader: &Shader, loads: &[&Access]) -> FxHashMap<LoadKey, Id> {
        let mut dominance = None;
        let mut places = Vec::with_capacity(loads.len());
        let mut index = FxHashMap::with_capacity_and_hasher(loads.len(), FxBuildHasher);
        for &access in loads.iter().filter(|access| is_known_from_the_start(module, &access.io)) {
            let block = module.block_of(access.inst);
            let homes = access.lane_indices().filter_map(|lane| self.home(module, &access.io, lane));
            let mut last = None;
            let slots = homes.map(|home| home.0).filter(|&slot| last.replace(slot) != Some(slot));
            for key in slots.map(|slot| self.load_key(module, slot, &access.io)) {
                let place = *index.entry(key).or_insert(places.len());
                places.extend((place == places.len()).then_some((key, block, access)));
                if places[place].1 != block {
                    places[place].1 = dominance
                        .get_or_insert_with(|| Dominance::new(module, shader.func))
                        .common(places[place].1, block);
                }
            }
        }
        let load = |(key, block, first): (LoadKey, Block, &Access)| {
            let mut b =
                if module.block_of(first.inst) == block { module.before(first.inst) } else { module.at_end(block) };
            (key, self.load_slot(&mut b, key, &first.io))
        };
        places.into_iter().map(load).collect()
    }

    fn loads(&mut self, module: &mut Module, shader: &Shader, loads: &[&Access]) {
        let shared = self.shared_loads(module, shader, loads);
        for access in loads {
            let io = module.io(access.inst).expect("the survey is current");
            let mut b = builder_for(module, access.inst);
            let mut loaded: SmallVec<[(usize, Id); 2]> = SmallVec::new();
            let mut sources: SmallVec<[Option<Lane>; 4]> = smallvec::smallvec![None; b.lane_count(io.ty) as usize];
            for lane in access.lane_indices() {
                let Some((slot, component)) = self.home(&b, &io, lane) else { continue };
                if !loaded.iter().any(|found| found.0 == slot) {
                    let key = self.load_key(&b, slot, &io);
                    loaded.push((slot, shared.get(&key).copied().unwrap_or_else(|| self.load_slot(&mut b, key, &io))));
                }
                let value = loaded.iter().find(|found| found.0 == slot).expect("it was just loaded").1;
                sources[lane as usize] =
                    Some(Lane::new(value, component / self.plan.slots[slot].scalar(self.boundary).components()));
            }
            let value = unpack(&mut b, io.ty, &sources);
            hand_on_non_uniform(&mut b, access.inst, value);
            self.leaves_work |= b.op(value) != io.op || io.vertex.is_some();
            b.replace(access.inst, value);
        }
    }

    fn stores(&mut self, module: &mut Module, stores: &[&Access]) {
        // For each site and slot: the last store to it, and the value of each component.
        let mut bundles = Vec::with_capacity(stores.len());
        let mut index = FxHashMap::with_capacity_and_hasher(stores.len(), FxBuildHasher);
        for access in stores {
            let value = module.arg(access.inst, 0);
            for lane in access.lane_indices() {
                let Some((slot, component)) = self.home(module, &access.io, lane) else {
                    self.kills_lanes = true;
                    continue;
                };
                let bundle = *index.entry((access.site, slot)).or_insert(bundles.len());
                bundles.extend((bundle == bundles.len()).then_some((slot, access.inst, [None; 4])));
                bundles[bundle].1 = access.inst;
                self.kills_lanes |= bundles[bundle].2[component as usize].replace(Lane::new(value, lane)).is_some();
            }
        }
        for (slot, last, values) in bundles {
            let (slot, model) = (&self.plan.slots[slot], module.io(last).expect("the survey is current"));
            let mut b = module.before(last);
            let whole = self.slot_access(&mut b, slot, &model);
            let lanes = pack(&mut b, whole.ty, &values);
            if let Some(lanes) = lanes.iter().copied().collect::<Option<Lanes>>() {
                let value = gather_as(&mut b, whole.ty, &lanes);
                self.leaves_work |= Some(value) != model.value || model.vertex.is_some();
                let store = whole.storing(&b, value);
                b.io(&store);
                continue;
            }
            for (index, lane) in lanes.into_iter().zip(0..).filter_map(|(lane, index)| Some((index, lane?))) {
                let part = whole.lane(&b, index);
                let value = gather_as(&mut b, part.ty, &[lane]);
                let store = part.storing(&b, value);
                b.io(&store);
            }
            self.leaves_work = true;
        }
        stores.iter().for_each(|access| module.remove(access.inst));
    }
}
