//! Projective and offset texturing as plain sampling.

use smallvec::SmallVec;

use super::math::Math;
use crate::grammar::image_operands::{BIAS, CONST_OFFSET, CONST_OFFSETS, GRAD, LOD, MIN_LOD, OFFSET, OFFSETS};
use crate::ir::{Capability, Flags, Id, Ids, Keeps, Lane, Module, Op, Progress, Scalar};

/// The bits that an id follows.
const WITH_IDS: u32 = 0x3ff | OFFSETS;

// Values of SPIR-V's `Dim`.
const DIM_1D: u32 = 0;
const DIM_3D: u32 = 2;
const DIM_RECT: u32 = 4;
const DIM_BUFFER: u32 = 5;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Sample,
    Gather,
    Fetch,
}

/// An instruction that reads a texture, taken apart.
#[derive(Clone)]
struct Texturing {
    op: Op,
    kind: Kind,
    /// The image, the coordinate, and the depth reference or component if there is one.
    fixed: Ids,
    mask: u32,
    /// Each optional id with its bit.
    operands: SmallVec<[(u32, Id); 4]>,
    image_type: Id,
}

impl Texturing {
    fn of(module: &Module, inst: Id) -> Option<Texturing> {
        let op = module.op(inst);
        let name = op.name().strip_prefix("Image")?;
        let kind = match name.strip_prefix("Sparse").unwrap_or(name) {
            "Fetch" => Kind::Fetch,
            "Gather" | "DrefGather" => Kind::Gather,
            name if name.starts_with("Sample") && name.ends_with("plicitLod") => Kind::Sample,
            _ => return None,
        };
        let mut args = module.args(inst);
        let fixed: Ids = args.by_ref().take(2 + usize::from(kind == Kind::Gather || name.contains("Dref"))).collect();
        let mask = module.literals(inst).first().copied().unwrap_or(0);
        let bits = (0..32).map(|bit| 1 << bit).filter(|bit| mask & WITH_IDS & bit != 0);
        let operands: SmallVec<[(u32, Id); 4]> =
            bits.flat_map(|bit| std::iter::repeat_n(bit, 1 + usize::from(bit == GRAD))).zip(args).collect();
        let ty = module.ty(fixed[0]);
        let image_type = if module.op(ty) == Op::TypeSampledImage { module.arg(ty, 0) } else { ty };
        Some(Texturing { op, kind, fixed, mask, operands, image_type })
    }

    fn operand(&self, bits: u32) -> Option<Id> {
        self.operands.iter().find(|operand| operand.0 & bits != 0).map(|operand| operand.1)
    }

    fn take(&mut self, bits: u32) -> Option<Id> {
        let taken = self.operand(bits);
        self.operands.retain(|operand| operand.0 & bits == 0);
        self.mask &= !bits;
        taken
    }

    /// The lanes of a coordinate, without the layer. Cubes are neither projected nor offset.
    fn dimensions(&self, module: &Module) -> u32 {
        match module.literal(self.image_type, 0) {
            DIM_1D | DIM_BUFFER => 1,
            DIM_3D => 3,
            _ => 2,
        }
    }

    /// A copy of `original` with these operands.
    fn emit(&self, m: &Math<'_, '_>, original: Id) -> Id {
        let args: Ids = self.fixed.iter().copied().chain(self.operands.iter().map(|operand| operand.1)).collect();
        let mut b = m.b();
        let (inst, ty) = (b.duplicate(original), b.ty(original));
        b.redefine(inst, self.op, ty, &args, Some(self.mask).filter(|&mask| mask != 0).as_slice());
        b.insert(inst);
        inst
    }

    /// Adds `delta` to the lanes of the coordinate that it has.
    fn move_by(&mut self, m: &Math<'_, '_>, op: Op, delta: Id) {
        let coordinate = self.fixed[1];
        let moved = m.binary(op, first_lanes(m, coordinate, m.width(delta)), delta);
        let lane = |lane: u32| Lane::new(if lane < m.width(delta) { moved } else { coordinate }, lane);
        self.fixed[1] = m.gather((0..m.width(coordinate)).map(lane));
    }

    fn apply_offset(&mut self, m: &Math<'_, '_>, offset: Id) {
        if self.kind == Kind::Fetch {
            return self.move_by(m, Op::IAdd, m.resize(Op::SConvert, m.scalar(self.fixed[1]).bits.into(), offset));
        }
        let mut delta = m.convert(Op::ConvertSToF, Scalar::F32, offset);
        if m.b().literal(self.image_type, 0) != DIM_RECT {
            m.b().require_capability(Capability::ImageQuery);
            let image = m.emit(Op::Image, self.image_type, &self.fixed[..1]);
            let flags = m.b().flags(self.fixed[0]) & Flags::NON_UNIFORM;
            m.b().add_flags(image, flags);
            let level = if self.kind == Kind::Gather { m.uint(0) } else { self.nearest_level(m, image) };
            delta = m.fdiv(delta, self.size(m, image, level));
        }
        self.move_by(m, Op::FAdd, m.convert(Op::FConvert, m.scalar(self.fixed[1]), delta));
    }

    /// The texels of a level along each dimension, as floats.
    fn size(&self, m: &Math<'_, '_>, image: Id, level: Id) -> Id {
        let dimensions = self.dimensions(&m.b());
        let layers = m.b().literal(self.image_type, 2);
        let ty = m.b().numeric_type(Scalar::U32, dimensions + layers);
        m.convert(
            Op::ConvertUToF,
            Scalar::F32,
            first_lanes(m, m.emit(Op::ImageQuerySizeLod, ty, &[image, level]), dimensions),
        )
    }

    fn nearest_level(&self, m: &Math<'_, '_>, image: Id) -> Id {
        let single = |value: Id| m.convert(Op::FConvert, Scalar::F32, value);
        let mut level = if let Some(lod) = self.operand(LOD) {
            single(lod)
        } else if self.mask & GRAD != 0 {
            let size = self.size(m, image, m.uint(0));
            let gradients = self.operands.iter().filter(|operand| operand.0 == GRAD);
            let squares = gradients.map(|operand| m.fmul(single(operand.1), size)).map(|texels| m.dot(texels, texels));
            m.fmul(m.call(Op::Log2, &[m.reduce(Op::FMax, squares)]), 0.5)
        } else {
            let dimensions = self.dimensions(&m.b());
            let ty = m.b().numeric_type(Scalar::F32, 2);
            let levels =
                m.emit(Op::ImageQueryLod, ty, &[self.fixed[0], single(first_lanes(m, self.fixed[1], dimensions))]);
            // The first lane is clamped already, so a bias must go to the second.
            self.operand(BIAS).map_or_else(|| m.lane(levels, 0), |bias| m.fadd(m.lane(levels, 1), single(bias)))
        };
        level = m.binary(Op::FMax, level, self.operand(MIN_LOD).map_or_else(|| m.like(level, 0.0), single));
        let count = m.emit(Op::ImageQueryLevels, m.shaped(Scalar::U32, level), &[image]);
        m.binary(Op::UMin, m.convert(Op::ConvertFToU, Scalar::U32, m.fadd(level, 0.5)), m.sub(count, 1))
    }
}

fn first_lanes(m: &Math<'_, '_>, value: Id, count: u32) -> Id {
    m.gather((0..count).map(|lane| Lane::new(value, lane)))
}

/// Divides the coordinate and the depth reference of each projective sample by its last coordinate.
pub fn lower_projection(module: &mut Module) -> Progress {
    module.rewrite(Keeps::CONTROL_FLOW, |b, inst| {
        let op = match b.op(inst) {
            Op::ImageSampleProjImplicitLod => Op::ImageSampleImplicitLod,
            Op::ImageSampleProjExplicitLod => Op::ImageSampleExplicitLod,
            Op::ImageSampleProjDrefImplicitLod => Op::ImageSampleDrefImplicitLod,
            Op::ImageSampleProjDrefExplicitLod => Op::ImageSampleDrefExplicitLod,
            _ => return None,
        };
        let mut sample = Texturing { op, ..Texturing::of(b, inst)? };
        let dimensions = sample.dimensions(b);
        let m = Math::new(b);
        let divisor = m.lane(sample.fixed[1], dimensions);
        sample.fixed[1] = first_lanes(&m, sample.fixed[1], dimensions);
        for value in &mut sample.fixed[1..] {
            *value = m.fdiv(*value, m.spread(m.convert(Op::FConvert, m.scalar(*value), divisor), *value));
        }
        Some(sample.emit(&m, inst))
    })
}

/// Adds the offsets of fetches and gathers to their coordinates. A gather with four offsets becomes four gathers,
/// unless it is sparse.
pub fn lower_fetch_offsets(module: &mut Module) -> Progress {
    lower_offsets(module, |texturing| texturing.kind != Kind::Sample)
}

/// Adds the offsets of samples that are not projective to their coordinates, in texels of the nearest level. Where
/// a sampler blends two levels, the farther one is thus moved by the same distance and not by as many of its texels.
pub fn lower_sample_offsets(module: &mut Module) -> Progress {
    lower_offsets(module, |texturing| texturing.kind == Kind::Sample && !texturing.op.name().contains("Proj"))
}

fn lower_offsets(module: &mut Module, accept: impl Fn(&Texturing) -> bool) -> Progress {
    module.rewrite(Keeps::CONTROL_FLOW, |b, inst| {
        let mut texturing = Texturing::of(b, inst).filter(&accept)?;
        let m = Math::new(b);
        if let Some(offset) = texturing.take(CONST_OFFSET | OFFSET) {
            texturing.apply_offset(&m, offset);
            return Some(texturing.emit(&m, inst));
        }
        let offsets = texturing.take(CONST_OFFSETS | OFFSETS).filter(|_| m.width(inst) == 4)?;
        Some(m.vector((0..4).map(|index| {
            let mut gather = texturing.clone();
            gather.apply_offset(&m, m.part(offsets, index));
            // The last lane is the texel that the offset names.
            m.lane(gather.emit(&m, inst), 3)
        })))
    })
}
