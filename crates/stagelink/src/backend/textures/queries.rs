//! Measuring an image.

use crate::ir::{Capability, Flags, Id, Keeps, Math, Module, Op, Progress, Scalar, Texture};

/// Computes the size of a level from that of level 0. The pass `lower-size-levels`.
///
/// The layers are not halved, and the size 0 of a null descriptor stays 0.
pub fn lower_size_levels(module: &mut Module) -> Progress {
    module.rewrite_textures(Keeps::CONTROL_FLOW, |b, _, query| {
        let level =
            query.lod.filter(|&level| query.op == Op::ImageQuerySizeLod && b.constant_bits(level) != Some(0))?;
        let m = Math::new(b);
        let top = Texture { lod: Some(m.like(level, 0)), ..query };
        let whole = m.b().texture(&top);
        let size = m.first_lanes(whole, query.dim.dimensions());
        let halved = m.umax(m.shr(size, m.spread(level, size)), m.umin(size, 1));
        Some(m.with_first_lanes(whole, halved))
    })
}

/// The image of a texture operation without its sampler, to be measured.
pub(super) fn bare_image(m: &Math<'_, '_>, texture: &Texture) -> Id {
    m.b().require_capability(Capability::ImageQuery);
    let image = m.emit(Op::Image, texture.image_type, &[texture.image]);
    let flags = m.b().flags(texture.image) & Flags::NON_UNIFORM;
    m.b().add_flags(image, flags);
    image
}

/// The texels of a level along each dimension, as floats.
pub(super) fn size(m: &Math<'_, '_>, texture: &Texture, image: Id, level: Id) -> Id {
    let dimensions = texture.dim.dimensions();
    let ty = m.b().numeric_type(Scalar::U32, dimensions + u32::from(texture.is_arrayed));
    m.convert(
        Op::ConvertUToF,
        Scalar::F32,
        m.first_lanes(m.emit(Op::ImageQuerySizeLod, ty, &[image, level]), dimensions),
    )
}

pub(super) fn single(m: &Math<'_, '_>, value: Id) -> Id {
    m.convert(Op::FConvert, Scalar::F32, value)
}

/// The level at which the longer of two steps, given in the coordinates of level 0 of this `size`, is one texel.
pub(super) fn level_of_steps(m: &Math<'_, '_>, steps: [Id; 2], size: Id) -> Id {
    let squares = steps.into_iter().map(|step| m.fmul(single(m, step), size)).map(|texels| m.dot(texels, texels));
    m.fmul(m.call(Op::Log2, &[m.reduce(Op::FMax, squares)]), 0.5)
}
