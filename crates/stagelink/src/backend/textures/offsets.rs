//! Adds the offsets of texture operations to their coordinates.

use std::ops::RangeInclusive;

use super::queries::{bare_image, level_of_steps, single, size};
use crate::ir::{Builder, Dim, Id, Keeps, Math, Module, Op, Progress, Scalar, Texture, TextureKind};

/// Adds the offsets of fetches and gathers to their coordinates. The pass `lower-fetch-offsets`.
///
/// A gather with four offsets becomes four gathers, unless it is sparse.
pub fn lower_fetch_offsets(module: &mut Module) -> Progress {
    lower_offsets(module, |_, texture| matches!(texture.kind, TextureKind::Fetch | TextureKind::Gather), |_, _| false)
}

/// Like [`lower_fetch_offsets`], but a gather keeps a constant offset that lies within `native`, and a fetch keeps its
/// own unless `fetches` is set. The pass `lower-gather-offsets`.
pub fn lower_gather_offsets(module: &mut Module, native: RangeInclusive<i32>, fetches: bool) -> Progress {
    let is_native = |module: &Module, offset: Id| {
        let scalar = module.scalar_of(module.ty(offset));
        let lane = |lane: u32| i32::try_from(scalar.sign_extend(module.constant_lane(offset, lane)?)).ok();
        (0..module.width(offset)).all(|index| lane(index).is_some_and(|texels| native.contains(&texels)))
    };
    let accept = |module: &Module, texture: &Texture| match texture.kind {
        TextureKind::Gather => !texture.offset.is_some_and(|offset| is_native(module, offset)),
        kind => fetches && kind == TextureKind::Fetch,
    };
    lower_offsets(module, accept, is_native)
}

/// Adds the offsets of samples that are not projective to their coordinates, in texels of the nearest level. The pass
/// `lower-sample-offsets`.
///
/// Where a sampler blends two levels, the farther one is thus moved by the same distance and not by as many of its texels.
pub fn lower_sample_offsets(module: &mut Module) -> Progress {
    lower_offsets(module, |_, texture| texture.kind == TextureKind::Sample && !texture.is_projective(), |_, _| false)
}

/// `is_native` says which of a gather's four offsets the four new gathers may keep.
fn lower_offsets(
    module: &mut Module,
    accept: impl Fn(&Module, &Texture) -> bool,
    is_native: impl Fn(&Module, Id) -> bool,
) -> Progress {
    module.rewrite_textures(Keeps::CONTROL_FLOW, |b, inst, texture| {
        if !accept(b, &texture) {
            return None;
        }
        if let Some(offset) = texture.offset {
            let moved = moved(b, texture, offset)?;
            b.set_texture(inst, &moved);
            return Some(inst);
        }
        let offsets = texture.offsets?;
        if texture.is_sparse() {
            return None;
        }
        let mut texels = [inst; 4];
        for (texel, index) in texels.iter_mut().zip(0..) {
            let offset = b.extract(offsets, index);
            let single = Texture { offset: Some(offset), offsets: None, ..texture };
            let single = if is_native(b, offset) { single } else { moved(b, single, offset)? };
            let gather = b.duplicate(inst);
            b.set_texture(gather, &single);
            b.insert(gather);
            // The last lane is the texel that the offset names.
            *texel = b.lane(gather, 3);
        }
        Some(b.vector(&texels))
    })
}

/// The same operation without an offset.
fn moved(b: &mut Builder<'_>, texture: Texture, offset: Id) -> Option<Texture> {
    let (coordinate, m) = (texture.coordinate?, Math::new(b));
    let (op, delta) = if texture.kind == TextureKind::Fetch {
        (Op::IAdd, m.resize(Op::SConvert, m.scalar(coordinate).bits.into(), offset))
    } else {
        let mut delta = m.convert(Op::ConvertSToF, Scalar::F32, offset);
        if texture.dim != Dim::Rect {
            let image = bare_image(&m, &texture);
            let level = if texture.kind == TextureKind::Gather {
                m.uint(0)
            } else {
                nearest_level(&m, &texture, coordinate, image)
            };
            delta = m.fdiv(delta, size(&m, &texture, image, level));
        }
        (Op::FAdd, m.convert(Op::FConvert, m.scalar(coordinate), delta))
    };
    let moved = m.binary(op, m.first_lanes(coordinate, m.width(delta)), delta);
    Some(Texture { coordinate: Some(m.with_first_lanes(coordinate, moved)), offset: None, ..texture })
}

fn nearest_level(m: &Math<'_, '_>, texture: &Texture, coordinate: Id, image: Id) -> Id {
    let level = if let Some(lod) = texture.lod {
        single(m, lod)
    } else if let Some(gradients) = texture.gradients {
        level_of_steps(m, gradients, size(m, texture, image, m.uint(0)))
    } else {
        let ty = m.b().numeric_type(Scalar::F32, 2);
        let coordinate = single(m, m.first_lanes(coordinate, texture.dim.dimensions()));
        let levels = m.emit(Op::ImageQueryLod, ty, &[texture.image, coordinate]);
        // The first lane is clamped already, so a bias must go to the second.
        texture.bias.map_or_else(|| m.lane(levels, 0), |bias| m.fadd(m.lane(levels, 1), single(m, bias)))
    };
    let level = m.fmax(level, texture.min_lod.map_or_else(|| m.like(level, 0.0), |lowest| single(m, lowest)));
    let count = m.emit(Op::ImageQueryLevels, m.shaped(Scalar::U32, level), &[image]);
    m.umin(m.convert(Op::ConvertFToU, Scalar::U32, m.fadd(level, 0.5)), m.sub(count, 1))
}
