//! Sampling, loading, storing and measuring textures.

use naga::{Expression, Handle, ImageClass, ImageQuery, SampleLevel, Scalar, TypeInner};
use spirv::{ImageOperands, Op, Word};

use super::Lowerer;
use super::types::{Shape, texel_scalar};
use crate::dialect;
use crate::error::Result;

/// Image operands, which must be added in the order of their bits.
struct Operands {
    mask: ImageOperands,
    values: Vec<Word>,
}

impl Operands {
    fn new() -> Operands {
        Operands { mask: ImageOperands::NONE, values: Vec::new() }
    }

    fn add(&mut self, bit: ImageOperands, values: &[Word]) {
        self.mask |= bit;
        self.values.extend(values);
    }

    fn after(self, fixed: &[Word]) -> Vec<Word> {
        [fixed, &[self.mask.bits()], &self.values].concat()
    }
}

impl Lowerer<'_> {
    pub(super) fn texture_expression(&mut self, handle: Handle<Expression>, ty: Word) -> Result<Word> {
        match *self.get(handle) {
            Expression::ImageLoad { image, coordinate, array_index, sample, level } => {
                let mut operands = Operands::new();
                self.add_operand(&mut operands, ImageOperands::LOD, level)?;
                self.add_operand(&mut operands, dialect::LAYER, array_index)?;
                self.add_operand(&mut operands, ImageOperands::SAMPLE, sample)?;
                let is_storage = matches!(self.class_of(image), ImageClass::Storage { .. });
                let operands = operands.after(&self.values(&[image, coordinate])?);
                self.texel(if is_storage { Op::ImageRead } else { Op::ImageFetch }, image, ty, &operands)
            }
            Expression::ImageQuery { image, query } => match query {
                ImageQuery::Size { level: Some(level) } => self.apply(Op::ImageQuerySizeLod, ty, &[image, level]),
                ImageQuery::Size { level: None } => self.apply(Op::ImageQuerySize, ty, &[image]),
                ImageQuery::NumLevels => self.apply(Op::ImageQueryLevels, ty, &[image]),
                ImageQuery::NumLayers | ImageQuery::NumSamples => self.apply(Op::ImageQuerySamples, ty, &[image]),
            },
            _ => self.sample(handle, ty),
        }
    }

    fn sample(&mut self, handle: Handle<Expression>, ty: Word) -> Result<Word> {
        let Expression::ImageSample {
            image,
            sampler,
            gather,
            coordinate,
            array_index,
            offset,
            level,
            depth_ref,
            clamp_to_edge,
        } = *self.get(handle)
        else {
            unreachable!("it is a sample")
        };
        let mut operands = Operands::new();
        match level {
            _ if gather.is_some() => {}
            SampleLevel::Auto => {}
            SampleLevel::Zero => operands.add(ImageOperands::LOD, &[self.number(Shape::single(Scalar::F32), 0)?]),
            SampleLevel::Exact(level) => operands.add(ImageOperands::LOD, &[self.float_level(level)?]),
            SampleLevel::Bias(bias) => operands.add(ImageOperands::BIAS, &[self.value(bias)?]),
            SampleLevel::Gradient { x, y } => operands.add(ImageOperands::GRAD, &self.values(&[x, y])?),
        }
        let is_explicit = operands.mask.intersects(ImageOperands::LOD | ImageOperands::GRAD);
        self.add_operand(&mut operands, ImageOperands::CONST_OFFSET, offset)?;
        self.add_operand(&mut operands, dialect::LAYER, array_index)?;
        operands.mask.set(dialect::CLAMP_TO_EDGE, clamp_to_edge);

        let image_type = self.result_type(image)?;
        let combined_type = self.out.ty(Op::TypeSampledImage, &[image_type]);
        let mut fixed = vec![self.apply(Op::SampledImage, combined_type, &[image, sampler])?, self.value(coordinate)?];
        if let Some(reference) = depth_ref {
            fixed.push(self.value(reference)?);
            let op = match gather {
                Some(_) => Op::ImageDrefGather,
                None if is_explicit => Op::ImageSampleDrefExplicitLod,
                None => Op::ImageSampleDrefImplicitLod,
            };
            return Ok(self.emit(op, ty, &operands.after(&fixed)));
        }
        fixed.extend(gather.map(|component| self.out.uint(component as u32)));
        let op = match gather {
            Some(_) => Op::ImageGather,
            None if is_explicit => Op::ImageSampleExplicitLod,
            None => Op::ImageSampleImplicitLod,
        };
        self.texel(op, image, ty, &operands.after(&fixed))
    }

    pub(super) fn texture_store(
        &mut self,
        image: Handle<Expression>,
        coordinate: Handle<Expression>,
        layer: Option<Handle<Expression>>,
        value: Handle<Expression>,
    ) -> Result<()> {
        let mut operands = Operands::new();
        self.add_operand(&mut operands, dialect::LAYER, layer)?;
        let fixed = self.values(&[image, coordinate, value])?;
        self.effect(Op::ImageWrite, &operands.after(&fixed));
        Ok(())
    }

    fn class_of(&self, image: Handle<Expression>) -> ImageClass {
        let TypeInner::Image { class, .. } = *self.type_of(image) else { unreachable!("it is a texture") };
        class
    }

    fn add_operand(
        &mut self,
        operands: &mut Operands,
        bit: ImageOperands,
        value: Option<Handle<Expression>>,
    ) -> Result<()> {
        if let Some(value) = value {
            operands.add(bit, &[self.value(value)?]);
        }
        Ok(())
    }

    /// The level of a depth texture is an integer.
    fn float_level(&mut self, level: Handle<Expression>) -> Result<Word> {
        let float = self.numeric(Shape::single(Scalar::F32))?;
        match self.shape_of(level).choose(None, Some(Op::ConvertSToF), Some(Op::ConvertUToF)) {
            Some(conversion) => self.apply(conversion, float, &[level]),
            None => self.value(level),
        }
    }

    /// SPIR-V reads four components even of a depth texture.
    fn texel(&mut self, op: Op, image: Handle<Expression>, ty: Word, operands: &[Word]) -> Result<Word> {
        let four = self.numeric(Shape { scalar: texel_scalar(self.class_of(image)), lanes: 4 })?;
        let texel = self.emit(op, four, operands);
        Ok(if ty == four { texel } else { self.emit(Op::CompositeExtract, ty, &[texel, 0]) })
    }
}
