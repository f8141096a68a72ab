//! Puts the coordinates of cube maps on the unit cube.

use crate::ir::{Dim, Id, Keeps, Lane, Math, Module, Op, Progress, Texture, TextureKind};

/// Divides the direction of each cube lookup by its largest magnitude. The pass `lower-cube-coordinates`.
///
/// The layer stays as it is. Gradients are divided too, which keeps the level.
pub fn lower_cube_coordinates(module: &mut Module) -> Progress {
    module.rewrite_textures(Keeps::CONTROL_FLOW, |b, inst, lookup| {
        let coordinate = lookup.coordinate?;
        let takes_direction = matches!(lookup.kind, TextureKind::Sample | TextureKind::Gather | TextureKind::QueryLod);
        if lookup.dim != Dim::Cube
            || !takes_direction
            || b.width(coordinate) < 3
            || is_on_cube(b, coordinate) == Some(true)
        {
            return None;
        }
        let m = Math::new(b);
        let lanes = [0, 1, 2].map(|lane| m.lane(coordinate, lane));
        let largest = m.reduce(Op::FMax, lanes.into_iter().map(|lane| m.fabs(lane)));
        let direction = m.vector(lanes.map(|lane| m.fdiv(lane, largest)));
        let shrink = |step: Id| m.fdiv(step, m.spread(m.convert(Op::FConvert, m.scalar(step), largest), step));
        let gradients = lookup.gradients.map(|gradients| gradients.map(shrink));
        let coordinate = Some(m.with_first_lanes(coordinate, direction));
        b.set_texture(inst, &Texture { coordinate, gradients, ..lookup });
        Some(inst)
    })
}

/// Whether a coordinate is what this pass makes.
fn is_on_cube(module: &Module, coordinate: Id) -> Option<bool> {
    let quotient = |lane: u32| module.operands_if(module.source_of(Lane::new(coordinate, lane)).value, Op::FDiv);
    let ([x, divisor], [y, second], [z, third]) = (quotient(0)?, quotient(1)?, quotient(2)?);
    let [of_two, of_z] = module.operands_if(divisor, Op::FMax)?;
    let [of_x, of_y] = module.operands_if(of_two, Op::FMax)?;
    let are_magnitudes =
        [(of_x, x), (of_y, y), (of_z, z)].iter().all(|&(size, of)| module.operands_if(size, Op::FAbs) == Some([of]));
    Some(are_magnitudes && [second, third] == [divisor; 2] && module.width(divisor) == 1)
}
