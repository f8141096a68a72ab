//! Carries out a plan: each slot is loaded whole, and stored whole wherever all of its lanes are stored together.

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::bits::{pack, unpack};
use super::plan::{Home, Plan};
use super::slot::Slot;
use crate::analysis::Dominance;
use crate::io::Direction;
use crate::ir::{Block, Builder, Id, Io, Lane, Lanes, Module, Op, Semantics, StoredLanes};
use crate::link::ids::SlotId;
use crate::link::shader::Shader;
use crate::link::stage::{Analysed, Edit};
use crate::link::survey::Access;
use crate::link::table::Boundary;
use crate::semantics::identity::{hand_on_non_uniform, precision_of_access, precision_of_unpacking};
use crate::semantics::legality::is_known_from_the_start;

/// Rewrites the accesses of one side of a shader.
pub(super) fn accesses(
    module: &mut Module,
    shader: &Analysed,
    side: Direction,
    boundary: &Boundary,
    plan: &Plan,
) -> Edit {
    let mut rewriter = Rewriter { boundary, plan, leaves_work: false, kills_lanes: false };
    let (mut loads, mut stores): (Accesses<'_>, Accesses<'_>) = Default::default();
    for access in shader.accesses_of(module, side) {
        match (rewriter.is_packed(module, access), access.is_store()) {
            (true, true) => stores.push(access),
            (true, false) => loads.push(access),
            (false, _) => rewriter.relocate(module, access),
        }
    }
    rewriter.loads(module, shader, &loads);
    rewriter.stores(module, &stores);
    match rewriter {
        Rewriter { kills_lanes: true, .. } => Edit::Code,
        Rewriter { leaves_work: true, .. } => Edit::Accesses,
        _ => Edit::Declarations,
    }
}

type Accesses<'a> = SmallVec<[&'a Access; 16]>;

struct Rewriter<'a> {
    boundary: &'a Boundary,
    plan: &'a Plan,
    /// Whether it made code that clean-up can shorten.
    leaves_work: bool,
    /// Whether a store has lost a lane, so that what fed it is dead now.
    kills_lanes: bool,
}

/// What tells the loads of slots apart.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct LoadKey {
    slot: SlotId,
    vertex: Option<Id>,
    /// The kind of its barycentric, and the operand of that.
    sampling: Option<(Op, Option<Id>)>,
}

impl Rewriter<'_> {
    fn home(&self, module: &Module, io: &Io, lane: u32) -> Option<Home> {
        self.plan.homes[self.boundary.lane_of(module, io, lane)?]
    }

    fn is_packed(&self, module: &Module, access: &Access) -> bool {
        access.io.offset.is_none() && access.lane_indices().any(|lane| self.home(module, &access.io, lane).is_some())
    }

    /// Moves an access along with its pinned variable. A store is made whole again, which is shorter.
    fn relocate(&mut self, module: &mut Module, access: &Access) {
        let mut io = access.current(module);
        if let (None, Some(lane)) = (io.built_in, self.boundary.lane_of(module, &io, 0)) {
            match (self.plan.homes[lane], self.plan.cell(self.boundary, lane)) {
                (None, Some(cell)) => io.location = cell.location,
                _ if access.is_store() => {
                    self.kills_lanes = true;
                    return module.remove(access.inst);
                }
                _ => {
                    let zero = module.zero(io.ty);
                    return module.replace(access.inst, zero);
                }
            }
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

    fn load_key(&self, module: &Module, slot: SlotId, io: &Io) -> LoadKey {
        let semantics = self.plan.slots[slot].class.semantics;
        let sampling = |at: Id| match module.op(at) {
            op if op == io.semantics.sampling() => (semantics.sampling(), None),
            op => (op, module.args(at).next()),
        };
        let sampling = if semantics.has(Semantics::FLAT) { None } else { io.barycentric.map(sampling) };
        LoadKey { slot, vertex: io.vertex, sampling }
    }

    fn load_slot(&self, b: &mut Builder<'_>, LoadKey { slot, sampling, .. }: LoadKey, model: &Io) -> Id {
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
        // For each key, the block that dominates its readers, and the first of them.
        let mut shared: Vec<(LoadKey, Block, &Access)> = Vec::with_capacity(loads.len());
        let mut positions = FxHashMap::with_capacity_and_hasher(loads.len(), FxBuildHasher);
        for &access in loads.iter().filter(|access| is_known_from_the_start(module, &access.io)) {
            let block = module.block_of(access.inst);
            let mut slots: SmallVec<[SlotId; 4]> =
                access.lane_indices().filter_map(|lane| Some(self.home(module, &access.io, lane)?.slot)).collect();
            slots.dedup();
            for key in slots.into_iter().map(|slot| self.load_key(module, slot, &access.io)) {
                let position = *positions.entry(key).or_insert(shared.len());
                match shared.get_mut(position) {
                    None => shared.push((key, block, access)),
                    Some((_, top, _)) if *top == block => {}
                    Some((_, top, _)) => {
                        *top = dominance.get_or_insert_with(|| Dominance::new(module, shader.func)).common(*top, block)
                    }
                }
            }
        }
        let load = |(key, block, first): (LoadKey, Block, &Access)| {
            let mut b =
                if module.block_of(first.inst) == block { module.before(first.inst) } else { module.at_end(block) };
            (key, self.load_slot(&mut b, key, &first.io))
        };
        shared.into_iter().map(load).collect()
    }

    fn loads(&mut self, module: &mut Module, shader: &Shader, loads: &[&Access]) {
        let shared = self.shared_loads(module, shader, loads);
        for access in loads {
            let io = access.current(module);
            let mut b = module.before(access.inst);
            let mut loaded: SmallVec<[(SlotId, Id); 2]> = SmallVec::new();
            let mut sources: SmallVec<[Option<Lane>; 4]> = smallvec::smallvec![None; b.lane_count(io.ty) as usize];
            for lane in access.lane_indices() {
                let Some(Home { slot, component }) = self.home(&b, &io, lane) else { continue };
                if !loaded.iter().any(|found| found.0 == slot) {
                    let key = self.load_key(&b, slot, &io);
                    loaded.push((slot, shared.get(&key).copied().unwrap_or_else(|| self.load_slot(&mut b, key, &io))));
                }
                let value = loaded.iter().find(|found| found.0 == slot).expect("it was just loaded").1;
                sources[lane as usize] =
                    Some(Lane::new(value, component / self.plan.slots[slot].scalar(self.boundary).components()));
            }
            b.new_flags = precision_of_unpacking(&b, access.inst, loaded.iter().map(|found| found.1));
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
            let value = access.current(module).value.expect("it is a store");
            for lane in access.lane_indices() {
                let Some(Home { slot, component }) = self.home(module, &access.io, lane) else {
                    self.kills_lanes = true;
                    continue;
                };
                let bundle = *index.entry((access.site, slot)).or_insert(bundles.len());
                if bundle == bundles.len() {
                    bundles.push((slot, *access, StoredLanes::default()));
                }
                let (_, last, stored) = &mut bundles[bundle];
                *last = access;
                self.kills_lanes |= stored.0[component as usize].replace(Lane::new(value, lane)).is_some();
            }
        }
        for (slot, last, values) in bundles {
            let (slot, model) = (&self.plan.slots[slot], last.current(module));
            let mut b = module.before(last.inst);
            let whole = self.slot_access(&mut b, slot, &model);
            let lanes = pack(&mut b, whole.ty, &values);
            if let Some(lanes) = lanes.iter().copied().collect::<Option<Lanes>>() {
                let value = b.gather_as(whole.ty, &lanes);
                self.leaves_work |= Some(value) != model.value || model.vertex.is_some();
                let store = whole.storing(&b, value);
                b.io(&store);
                continue;
            }
            for (index, lane) in lanes.into_iter().zip(0..).filter_map(|(lane, index)| Some((index, lane?))) {
                let part = whole.lane(&b, index);
                let value = b.gather_as(part.ty, &[lane]);
                let store = part.storing(&b, value);
                b.io(&store);
            }
            self.leaves_work = true;
        }
        stores.iter().for_each(|access| module.remove(access.inst));
    }
}
