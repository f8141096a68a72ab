//! Projective texturing as plain sampling.

use crate::ir::{Id, Keeps, Math, Module, Op, Progress, Texture};

/// Divides the coordinate and the depth reference of each projective sample by its last coordinate. The pass
/// `lower-projection`.
pub fn lower_projection(module: &mut Module) -> Progress {
    module.rewrite_textures(Keeps::CONTROL_FLOW, |b, inst, _| {
        let op = match b.op(inst) {
            Op::ImageSampleProjImplicitLod => Op::ImageSampleImplicitLod,
            Op::ImageSampleProjExplicitLod => Op::ImageSampleExplicitLod,
            Op::ImageSampleProjDrefImplicitLod => Op::ImageSampleDrefImplicitLod,
            Op::ImageSampleProjDrefExplicitLod => Op::ImageSampleDrefExplicitLod,
            _ => return None,
        };
        let sample = Module::texture(b, inst)?;
        let (whole, dimensions) = (sample.coordinate?, sample.dim.dimensions());
        let m = Math::new(b);
        let divisor = m.lane(whole, dimensions);
        let divide = |value: Id| m.fdiv(value, m.spread(m.convert(Op::FConvert, m.scalar(value), divisor), value));
        let coordinate = Some(divide(m.first_lanes(whole, dimensions)));
        let reference = sample.reference.map(divide);
        b.set_texture(inst, &Texture { op, coordinate, reference, ..sample });
        Some(inst)
    })
}
