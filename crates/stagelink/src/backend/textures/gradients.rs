//! Samples with gradients as samples at a level.

use super::queries::{bare_image, level_of_steps, single, size};
use crate::ir::{Dim, Id, Keeps, Lane, Math, Module, Op, Progress, Texture, bit_set};

bit_set! {
    /// Kinds of samples with gradients. A sample may be of several.
    pub Gradients(u32) {
        /// Of cube maps.
        CUBE = 0,
        /// Of 3D images.
        VOLUME = 1,
        /// Of arrays.
        ARRAY = 2,
        /// With a depth reference.
        SHADOW = 3,
        /// Those that are none of the above.
        PLAIN = 4,
    }
}

impl Gradients {
    fn of(texture: &Texture) -> Gradients {
        let kinds = [
            (Gradients::CUBE, texture.dim == Dim::Cube),
            (Gradients::VOLUME, texture.dim == Dim::D3),
            (Gradients::ARRAY, texture.is_arrayed),
            (Gradients::SHADOW, texture.reference.is_some()),
        ];
        kinds
            .into_iter()
            .filter(|kind| kind.1)
            .map(|kind| kind.0)
            .reduce(|all, kind| all | kind)
            .unwrap_or(Gradients::PLAIN)
    }
}

/// Replaces the gradients of these `kinds` of sample with the level that the longer of them selects. The pass
/// `lower-gradients`.
///
/// That loses anisotropic filtering. Projective samples stay: run [`lower_projection`](super::lower_projection) first.
pub fn lower_gradients(module: &mut Module, kinds: Gradients) -> Progress {
    module.rewrite_textures(Keeps::CONTROL_FLOW, |b, inst, sample| {
        if !kinds.has(Gradients::of(&sample)) || sample.is_projective() {
            return None;
        }
        let (mut steps, coordinate) = (sample.gradients?, sample.coordinate?);
        let m = Math::new(b);
        if sample.dim == Dim::Cube {
            steps = steps_on_face(&m, single(&m, m.first_lanes(coordinate, 3)), steps.map(|step| single(&m, step)));
        }
        let level = level_of_steps(&m, steps, size(&m, &sample, bare_image(&m, &sample), m.uint(0)));
        let level = sample.min_lod.map_or(level, |lowest| m.fmax(level, single(&m, lowest)));
        b.set_texture(inst, &Texture { lod: Some(level), gradients: None, min_lod: None, ..sample });
        Some(inst)
    })
}

/// The gradients of the coordinate on the face that a direction points to, which runs from 0 to 1.
fn steps_on_face(m: &Math<'_, '_>, direction: Id, steps: [Id; 2]) -> [Id; 2] {
    let [x, y, z] = [0, 1, 2].map(|lane| m.fabs(m.lane(direction, lane)));
    let (faces_z, faces_y) =
        (m.compare(Op::FOrdGreaterThanEqual, z, m.fmax(x, y)), m.compare(Op::FOrdGreaterThanEqual, y, x));
    // The major axis goes last. A face is square, so the order and the signs of the others do not matter.
    let turn = |vector: Id| {
        let by = |lanes: u32| m.gather((0..3).map(|lane| Lane::new(vector, (lane + lanes) % 3)));
        let turned = m.select(faces_z, vector, m.select(faces_y, by(2), by(1)));
        (m.first_lanes(turned, 2), m.lane(turned, 2))
    };
    let (across, major) = turn(direction);
    let reciprocal = m.fdiv(m.like(major, 1.0), major);
    steps.map(turn).map(|(step, outward)| {
        m.scale(m.fsub(step, m.scale(across, m.fmul(outward, reciprocal))), m.fmul(reciprocal, 0.5))
    })
}
