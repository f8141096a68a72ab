//! Finds the lanes that the consumers use as texture coordinates just as they arrive.

use crate::ir::{Lane, Op};
use crate::link::ids::LaneId;
use crate::link::stage::Stages;
use crate::link::table::Boundary;

/// The first two lanes of each such coordinate.
pub(super) fn find(stages: &Stages, boundary: &Boundary) -> Vec<[LaneId; 2]> {
    let mut pairs = Vec::new();
    for &consumer in &boundary.consumers {
        let (module, shader) = stages.get(consumer);
        let received = |lane: Lane| {
            let io = module.io(lane.value).filter(|io| io.is_input() && io.offset.is_none())?;
            boundary.lane_of(module, &io, lane.index)
        };
        for inst in module.func_insts(shader.func) {
            if let Some([_, coordinate]) = module.operands_if(inst, Op::ImageSampleImplicitLod)
                && let [u, v, ..] = module.lanes_of(coordinate)[..]
                && let (Some(u), Some(v)) = (received(u), received(v))
            {
                pairs.push([u, v]);
            }
        }
    }
    pairs
}
