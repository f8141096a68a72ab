//! The types of instructions that sample, gather and fetch, which the back end takes apart.

use super::operation::{Class, Operation};
use crate::grammar::image_operands::{BIAS, CONST_OFFSET, CONST_OFFSETS, GRAD, LOD, MIN_LOD, OFFSET, OFFSETS, SAMPLE};
use crate::grammar::ops;
use crate::ir::{Id, Op};

// Values of SPIR-V's `Dim`.
const LINE: u32 = 0;
const VOLUME: u32 = 2;
const CUBE: u32 = 3;
const BUFFER: u32 = 5;

/// What an instruction takes after its image and coordinate, and what it gives.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reading {
    Sample,
    Compare,
    Gather,
    GatherCompare,
    Fetch,
}

impl Operation<'_> {
    /// Whether the types are right, if the operation is one of these.
    pub(super) fn image(&self) -> Option<bool> {
        let module = self.module;
        let image_of = |sampled: Id| (module.op(sampled) == Op::TypeSampledImage).then(|| module.arg(sampled, 0));
        let (reading, projects) = match self.op {
            Op::Image => return Some(image_of(self.types[0]).is_some() && module.op(self.ty) == Op::TypeImage),
            Op::SampledImage => {
                let parts = [module.op(self.types[0]), module.op(self.types[1])];
                return Some(image_of(self.ty).is_some() && parts == [Op::TypeImage, Op::TypeSampler]);
            }
            ops!(ImageSampleImplicitLod ImageSampleExplicitLod)
            | ops!(ImageSparseSampleImplicitLod ImageSparseSampleExplicitLod) => (Reading::Sample, false),
            ops!(ImageSampleDrefImplicitLod ImageSampleDrefExplicitLod)
            | ops!(ImageSparseSampleDrefImplicitLod ImageSparseSampleDrefExplicitLod) => (Reading::Compare, false),
            ops!(ImageSampleProjImplicitLod ImageSampleProjExplicitLod) => (Reading::Sample, true),
            ops!(ImageSampleProjDrefImplicitLod ImageSampleProjDrefExplicitLod) => (Reading::Compare, true),
            ops!(ImageGather ImageSparseGather) => (Reading::Gather, false),
            ops!(ImageDrefGather ImageSparseDrefGather) => (Reading::GatherCompare, false),
            ops!(ImageFetch ImageSparseFetch) => (Reading::Fetch, false),
            _ => return None,
        };
        let image = if reading == Reading::Fetch { Some(self.types[0]) } else { image_of(self.types[0]) };
        let image = image.filter(|&image| module.op(image) == Op::TypeImage && self.has_values_only());
        Some(image.is_some_and(|image| self.reads(image, reading, projects)))
    }

    fn reads(&self, image: Id, reading: Reading, projects: bool) -> bool {
        let module = self.module;
        let (dim, is_arrayed) = (module.literal(image, 0), module.literal(image, 2) != 0);
        let dimensions: u8 = match dim {
            LINE | BUFFER => 1,
            VOLUME | CUBE => 3,
            _ => 2,
        };
        let class = if reading == Reading::Fetch { Class::Integer } else { Class::Float };
        let coordinate = self.shape(self.types[1]);
        let texel = self.shape(self.pair().map_or(self.ty, |sparse| sparse.1));
        let mut rest = self.types[2..].iter().copied();
        let mut next_is = |class: Class, lanes: u8| rest.next().is_some_and(|ty| self.shape(ty).is(class, lanes));
        let mask = self.literals.first().copied().unwrap_or(0);
        let lacks = |bit: u32| mask & bit == 0;
        let holds = texel.is_number()
            && texel.lanes == if reading == Reading::Compare { 1 } else { 4 }
            && coordinate.class == class
            && coordinate.lanes >= dimensions + u8::from(is_arrayed) + u8::from(projects)
            && match reading {
                Reading::Compare | Reading::GatherCompare => next_is(Class::Float, 1),
                Reading::Gather => next_is(Class::Integer, 1),
                Reading::Sample | Reading::Fetch => true,
            }
            && (lacks(BIAS) || next_is(Class::Float, 1))
            && (lacks(LOD) || next_is(class, 1))
            && (lacks(GRAD) || next_is(Class::Float, dimensions) && next_is(Class::Float, dimensions))
            && [CONST_OFFSET, OFFSET]
                .iter()
                .all(|&bit| lacks(bit) || dim != CUBE && next_is(Class::Integer, dimensions));
        let are_offsets = |ty: Id| {
            let is_four = module.op(ty) == Op::TypeArray && module.part_count(ty) == Some(4);
            is_four && dimensions == 2 && self.shape(module.arg(ty, 0)).is(Class::Integer, 2)
        };
        holds
            && (lacks(CONST_OFFSETS) || rest.next().is_some_and(are_offsets))
            && (lacks(SAMPLE) || rest.next().is_some_and(|ty| self.is_index(ty)))
            && (lacks(MIN_LOD) || rest.next().is_some_and(|ty| self.shape(ty).is(Class::Float, 1)))
            && (lacks(OFFSETS) || rest.last().is_some_and(are_offsets))
    }
}
