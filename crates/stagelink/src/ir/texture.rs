//! The instructions that sample, read, write and measure images, taken apart.

use super::{Builder, Descriptor, Id, Ids, Keeps, Module, Op, Progress};
use crate::grammar::image_operands::{BIAS, CONST_OFFSET, CONST_OFFSETS, GRAD, LOD, MIN_LOD, OFFSET, OFFSETS, SAMPLE};
use crate::grammar::ops;

/// `MakeTexelAvailable` and `MakeTexelVisible`, each of which a scope follows.
const WITH_SCOPE: u32 = 0x300;
/// The bits of `ImageOperands` that follow from the fields of a [`Texture`].
const IMPLIED: u32 = BIAS | LOD | GRAD | CONST_OFFSET | OFFSET | CONST_OFFSETS | SAMPLE | MIN_LOD | OFFSETS;

/// What an instruction does with an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TextureKind {
    /// Filters at a coordinate.
    Sample,
    /// Takes one component of the four texels around a coordinate.
    Gather,
    /// Reads one texel of a sampled image.
    Fetch,
    /// Reads one texel of a storage image or an input attachment.
    Read,
    /// Writes one texel of a storage image.
    Write,
    /// Gives the size, of a level if it has a `lod`.
    QuerySize,
    /// Gives the level that a sample would take.
    QueryLod,
    /// Gives the number of levels.
    QueryLevels,
    /// Gives the number of samples.
    QuerySamples,
}

/// The shape of an image: SPIR-V's `Dim`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Dim {
    D1,
    D2,
    D3,
    Cube,
    Rect,
    Buffer,
    /// An input attachment or a tile image.
    Attachment,
}

impl Dim {
    pub(crate) fn of(module: &Module, image_type: Id) -> Dim {
        let known = [Dim::D1, Dim::D2, Dim::D3, Dim::Cube, Dim::Rect, Dim::Buffer];
        known.get(module.literal(image_type, 0) as usize).copied().unwrap_or(Dim::Attachment)
    }

    /// The lanes of a size, without the layers. The coordinate of a cube has one more.
    pub fn dimensions(self) -> u32 {
        match self {
            Dim::D1 | Dim::Buffer => 1,
            Dim::D3 => 3,
            _ => 2,
        }
    }
}

/// An operation on an image. Change a copy and give it to [`Builder::texture`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Texture {
    /// Which operation it is, such as `Op::ImageSampleDrefExplicitLod`.
    pub op: Op,
    /// What that does.
    pub kind: TextureKind,
    /// The type of the result. A sparse one is a struct of the residency code and the texel.
    pub ty: Id,
    /// The image or sampled image.
    pub image: Id,
    /// The `TypeImage` of that.
    pub image_type: Id,
    /// Its shape.
    pub dim: Dim,
    /// Whether the coordinate and the size end with a layer.
    pub is_arrayed: bool,
    /// The binding of the image, once descriptors are lowered.
    pub descriptor: Option<Descriptor>,
    /// Likewise that of the sampler, if the operation has one.
    pub sampler: Option<Descriptor>,
    /// Where it accesses the image.
    pub coordinate: Option<Id>,
    /// The depth that it compares with.
    pub reference: Option<Id>,
    /// The component that a gather takes.
    pub component: Option<Id>,
    /// What a write stores.
    pub texel: Option<Id>,
    /// What it adds to the implicit level.
    pub bias: Option<Id>,
    /// The explicit level.
    pub lod: Option<Id>,
    /// The derivatives of the coordinate along x and y.
    pub gradients: Option<[Id; 2]>,
    /// Texels to add to the coordinate.
    pub offset: Option<Id>,
    /// An array of four such, one for each texel of a gather.
    pub offsets: Option<Id>,
    /// The sample of a multisampled image.
    pub sample: Option<Id>,
    /// The lowest level that it may take.
    pub min_lod: Option<Id>,
    /// The scope in which it makes a texel available or visible.
    pub scope: Option<Id>,
    /// The bits of SPIR-V's `ImageOperands` that no other field stands for, such as `VolatileTexel`.
    pub qualifiers: u32,
}

fn kind_of(op: Op) -> Option<TextureKind> {
    Some(match op {
        ops!(ImageSampleImplicitLod ImageSampleExplicitLod ImageSampleDrefImplicitLod ImageSampleDrefExplicitLod)
        | ops!(ImageSampleProjImplicitLod ImageSampleProjExplicitLod)
        | ops!(ImageSampleProjDrefImplicitLod ImageSampleProjDrefExplicitLod)
        | ops!(ImageSparseSampleImplicitLod ImageSparseSampleExplicitLod)
        | ops!(ImageSparseSampleDrefImplicitLod ImageSparseSampleDrefExplicitLod) => TextureKind::Sample,
        ops!(ImageGather ImageDrefGather ImageSparseGather ImageSparseDrefGather) => TextureKind::Gather,
        ops!(ImageFetch ImageSparseFetch) => TextureKind::Fetch,
        ops!(ImageRead ImageSparseRead) => TextureKind::Read,
        Op::ImageWrite => TextureKind::Write,
        ops!(ImageQuerySize ImageQuerySizeLod) => TextureKind::QuerySize,
        Op::ImageQueryLod => TextureKind::QueryLod,
        Op::ImageQueryLevels => TextureKind::QueryLevels,
        Op::ImageQuerySamples => TextureKind::QuerySamples,
        _ => return None,
    })
}

impl Texture {
    /// Whether the last lane of the coordinate divides the others.
    pub fn is_projective(&self) -> bool {
        self.op.name().contains("Proj")
    }

    /// Whether it also says if the texels are resident.
    pub fn is_sparse(&self) -> bool {
        self.op.name().contains("Sparse")
    }

    fn operands(&self, module: &Module) -> (Ids, Option<u32>) {
        let mut args: Ids = std::iter::once(self.image).collect();
        args.extend([self.coordinate, self.reference, self.component, self.texel].into_iter().flatten());
        if self.kind == TextureKind::QuerySize {
            args.extend(self.lod);
            return (args, None);
        }
        let by_constancy = |value: Option<Id>| match value {
            Some(value) if module.op(value).is_constant() => (Some(value), None),
            _ => (None, value),
        };
        let ((constant_offset, offset), (constant_offsets, offsets)) =
            (by_constancy(self.offset), by_constancy(self.offsets));
        let optional = [
            (BIAS, self.bias),
            (LOD, self.lod),
            (GRAD, self.gradients.map(|[along_x, _]| along_x)),
            (GRAD, self.gradients.map(|[_, along_y]| along_y)),
            (CONST_OFFSET, constant_offset),
            (OFFSET, offset),
            (CONST_OFFSETS, constant_offsets),
            (SAMPLE, self.sample),
            (MIN_LOD, self.min_lod),
            (0, self.scope),
            (OFFSETS, offsets),
        ];
        let mut mask = self.qualifiers;
        for (bit, value) in optional {
            if let Some(value) = value {
                mask |= bit;
                args.push(value);
            }
        }
        (args, (mask != 0).then_some(mask))
    }
}

impl Module {
    /// Like [`rewrite`](Self::rewrite), for the operations on images.
    pub fn rewrite_textures(
        &mut self,
        keeps: Keeps,
        mut visit: impl FnMut(&mut Builder<'_>, Id, Texture) -> Option<Id>,
    ) -> Progress {
        let visit =
            |b: &mut Builder<'_>, inst: Id| Module::texture(b, inst).and_then(|texture| visit(b, inst, texture));
        self.rewrite_ops(keeps, |op| kind_of(op).is_some(), visit)
    }

    /// The parts of an instruction that samples, reads, writes or measures an image.
    pub fn texture(&self, inst: Id) -> Option<Texture> {
        use TextureKind as K;
        let (op, kind) = (self.op(inst), kind_of(self.op(inst))?);
        let mask = self.literals(inst).first().copied().unwrap_or(0);
        let mut args = self.args(inst);
        let mut take = |present: bool| if present { args.next() } else { None };
        let image = take(true)?;
        let image_type = self.operands_if(self.ty(image), Op::TypeSampledImage).map_or(self.ty(image), |[inner]| inner);
        if self.op(image_type) != Op::TypeImage {
            return None;
        }
        let (descriptors, compares) = (self.descriptors(image), op.name().contains("Dref"));
        Some(Texture {
            op,
            kind,
            ty: self.ty(inst),
            image,
            image_type,
            dim: Dim::of(self, image_type),
            is_arrayed: self.literal(image_type, 2) != 0,
            descriptor: descriptors.map(|found| found.0),
            sampler: descriptors.and_then(|found| found.1),
            coordinate: take(!matches!(kind, K::QuerySize | K::QueryLevels | K::QuerySamples)),
            reference: take(compares),
            component: take(kind == K::Gather && !compares),
            texel: take(kind == K::Write),
            bias: take(mask & BIAS != 0),
            lod: take(mask & LOD != 0 || op == Op::ImageQuerySizeLod),
            gradients: take(mask & GRAD != 0).zip(take(mask & GRAD != 0)).map(<[Id; 2]>::from),
            offset: take(mask & (CONST_OFFSET | OFFSET) != 0),
            offsets: if mask & OFFSETS != 0 { self.args(inst).next_back() } else { take(mask & CONST_OFFSETS != 0) },
            sample: take(mask & SAMPLE != 0),
            min_lod: take(mask & MIN_LOD != 0),
            scope: take(mask & WITH_SCOPE != 0),
            qualifiers: mask & !IMPLIED,
        })
    }

    /// Changes an operation on an image in place. Its name and decorations stay.
    pub fn set_texture(&mut self, inst: Id, texture: &Texture) {
        let (args, mask) = texture.operands(self);
        self.redefine(inst, texture.op, texture.ty, &args, mask.as_slice());
    }
}

impl Builder<'_> {
    /// Adds an operation on an image. Of the fields that describe the image, only `image` counts.
    pub fn texture(&mut self, texture: &Texture) -> Id {
        let (args, mask) = texture.operands(self);
        self.emit(texture.op, texture.ty, &args, mask.as_slice())
    }
}
