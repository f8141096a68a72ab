//! Where each lane comes from in the producer, and when and how the consumers need it.

use index_vec::{IndexVec, index_vec};

use crate::analysis::FunctionTable;
use crate::ir::{Handle, Id, Lane, Module, Op};
use crate::link::ids::{LaneId, ShaderId};
use crate::link::stage::Stages;
use crate::link::table::Boundary;

/// What makes one lane a good or a bad neighbour for another.
#[derive(Clone, Copy, Debug)]
pub(super) struct Traffic {
    /// How many instructions of a consumer come before the first that computes with it.
    pub first_use: u32,
    /// The other half of the texture coordinate that it starts, if a consumer uses the two just as they arrive.
    pub coordinate: Option<LaneId>,
    /// Whether a producer takes it straight from a vector that it loads, such as an attribute.
    pub is_passed_through: bool,
}

pub(super) fn survey(stages: &Stages, boundary: &Boundary) -> IndexVec<LaneId, Traffic> {
    let unknown = Traffic { first_use: u32::MAX, coordinate: None, is_passed_through: false };
    let mut traffic = index_vec![unknown; boundary.lanes.len()];
    for &consumer in &boundary.consumers {
        let (module, shader) = stages.get(consumer);
        let received = |lane: Lane| {
            let io = module.op(lane.value).is_input_load().then(|| module.io(lane.value))??;
            if io.offset.is_none() { boundary.lane_of(module, &io, lane.index) } else { None }
        };
        // The values that hold received lanes.
        let mut is_received = vec![false; module.id_count()];
        for (inst, position) in module.func_insts(shader.func).zip(0..) {
            let op = module.op(inst);
            is_received[inst.index()] = op.is_input_load();
            for operand in module.args(inst) {
                if !is_received[operand.index()] {
                    continue;
                }
                if op.moves_lanes() {
                    is_received[inst.index()] = true;
                    continue;
                }
                for lane in module.lanes_of(operand).into_iter().filter_map(received) {
                    traffic[lane].first_use = traffic[lane].first_use.min(position);
                }
            }
            if let Some([_, coordinate]) = module.operands_if(inst, Op::ImageSampleImplicitLod)
                && let [u, v, ..] = module.lanes_of(coordinate)[..]
                && let (Some(u), Some(v)) = (received(u), received(v))
            {
                traffic[u].coordinate = Some(v);
            }
        }
    }
    for &producer in &boundary.producers {
        let module = stages.get(producer).0;
        for (traffic, stores) in traffic.iter_mut().zip(boundary.stores(stages, producer)) {
            traffic.is_passed_through |= stores.iter().any(|store| is_loaded_vector(module, store.value.value));
        }
    }
    traffic
}

fn is_loaded_vector(module: &Module, value: Id) -> bool {
    (module.op(value).is_input_load() || module.op(value) == Op::Load) && module.width(value) > 1
}

/// For each lane, how many instructions of a producer come before the one that computes it.
pub(super) fn readiness(stages: &Stages, boundary: &Boundary, producer: ShaderId) -> IndexVec<LaneId, u32> {
    let (module, shader) = stages.get(producer);
    let mut positions = FunctionTable::new(module, shader.func, 0);
    module.func_insts(shader.func).zip(0..).for_each(|(inst, position)| positions[inst] = position);
    let stores = boundary.stores(stages, producer);
    stores.iter().map(|stores| stores.first().map_or(0, |store| positions[store.value.value])).collect()
}
