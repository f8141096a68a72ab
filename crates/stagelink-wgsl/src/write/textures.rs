//! Operations on images.

use spirv::{Dim, ImageOperands};
use stagelink::ir::{Id, Op, Scalar, ScalarKind};

use super::Writer;
use super::operations::no_such_operation;
use super::resources::Texture;
use super::types::swizzle;
use super::usage::is_sample;
use super::values::{call, number};
use crate::dialect;
use crate::error::{Error, Result};

const ONLY_BASE_LEVEL: &str = "a depth comparison at an explicit level or gradients reads level 0 in WGSL; \
                               that is the same if the texture has one level and its sampler one filter";

/// What may follow the fixed operands.
#[derive(Default)]
struct Operands {
    bias: Option<Id>,
    level: Option<Id>,
    gradients: Option<[Id; 2]>,
    offset: Option<Id>,
    /// In the dialect, a layer lies here too.
    sample: Option<Id>,
    clamps_to_edge: bool,
}

impl Texture {
    /// The coordinates of a point, without its layer.
    fn coordinates(self) -> u32 {
        match self.dim {
            Dim::Dim1D => 1,
            Dim::Dim3D | Dim::DimCube => 3,
            _ => 2,
        }
    }
}

impl Writer<'_> {
    /// The result, if the operation has one.
    pub(super) fn image_operation(&mut self, inst: Id) -> Result<Option<String>> {
        let (op, ty) = (self.module.op(inst), self.module.ty(inst));
        let (name, texture) = self.texture(self.module.arg(inst, 0))?;
        let (text, kind) = match op {
            _ if is_sample(op) => (self.sample(inst, name, texture)?, texture.texel),
            Op::ImageFetch | Op::ImageRead => (self.fetch(inst, name, texture)?, texture.texel),
            Op::ImageWrite => return self.write_texel(inst, name, texture).and(Ok(None)),
            Op::ImageQuerySize | Op::ImageQuerySizeLod => {
                let arguments = [vec![name.clone()], self.values(self.module.args(inst).skip(1))?].concat();
                let size = call("textureDimensions", &arguments)?;
                (
                    if texture.is_arrayed { format!("vec3u({size}, textureNumLayers({name}))") } else { size },
                    ScalarKind::Uint,
                )
            }
            Op::ImageQueryLevels => (format!("textureNumLevels({name})"), ScalarKind::Uint),
            Op::ImageQuerySamples if texture.is_multisampled => {
                (format!("textureNumSamples({name})"), ScalarKind::Uint)
            }
            Op::ImageQuerySamples => (format!("textureNumLayers({name})"), ScalarKind::Uint),
            _ => return Err(no_such_operation(op)),
        };
        self.convert(text, ty, kind, self.kind(ty)).map(Some)
    }

    fn image_operands(&self, inst: Id, fixed: usize, texture: Texture) -> Result<Operands> {
        let mask = ImageOperands::from_bits_retain(self.module.literals(inst).first().copied().unwrap_or(0));
        let refused = ImageOperands::CONST_OFFSETS | ImageOperands::MIN_LOD | ImageOperands::OFFSETS;
        if mask.intersects(refused) {
            return Err(Error::inexpressible("a texture operation with four offsets or a least level of detail"));
        }
        let mut rest = self.module.args(inst).skip(fixed);
        let mut take = |bits: ImageOperands| if mask.intersects(bits) { rest.next() } else { None };
        Ok(Operands {
            bias: take(ImageOperands::BIAS),
            level: take(ImageOperands::LOD),
            gradients: take(ImageOperands::GRAD).zip(take(ImageOperands::GRAD)).map(<[Id; 2]>::from),
            offset: take(ImageOperands::CONST_OFFSET | ImageOperands::OFFSET),
            sample: take(ImageOperands::SAMPLE),
            clamps_to_edge: texture.is_of_source && mask.contains(dialect::CLAMP_TO_EDGE),
        })
    }

    /// Some lanes of an expression that has `length` of them.
    fn lanes(text: &str, length: u32, lanes: std::ops::Range<u32>) -> String {
        if lanes == (0..length) { text.to_owned() } else { format!("{text}.{}", swizzle(lanes)) }
    }

    fn is_zero(&self, value: Id) -> bool {
        self.module
            .constant_lane_bits(value)
            .is_some_and(|lanes| lanes.iter().all(|&bits| number(Scalar::F32, bits) == 0.0))
    }

    fn sample(&mut self, inst: Id, name: String, texture: Texture) -> Result<String> {
        let (module, op) = (self.module, self.module.op(inst));
        let [image, coordinate] = module.operands(inst);
        let (compares, projects, gathers) =
            (op.name().contains("Dref"), op.name().contains("Proj"), op.name().ends_with("Gather"));
        let operands = self.image_operands(inst, if compares || gathers { 3 } else { 2 }, texture)?;
        if texture.texel != ScalarKind::Float && !gathers {
            return Err(Error::inexpressible("a sample of an integer texture"));
        }
        let (count, length) = (texture.coordinates(), module.lane_count(module.ty(coordinate)));
        let point = if projects { self.run_time_value(coordinate)? } else { self.value(coordinate)? };
        let last = Self::lanes(&point, length, count..count + 1);
        let projected = |text: String| if projects { format!("{text} / {last}") } else { text };

        let mut arguments = vec![name, self.sampler(image)?, projected(Self::lanes(&point, length, 0..count))];
        if texture.is_arrayed {
            arguments.push(format!("i32(round({last}))"));
        }
        arguments.extend(self.values(operands.sample)?);
        if compares {
            arguments.push(projected(self.value(module.arg(inst, 2))?));
        }
        let is_at_base =
            operands.level.into_iter().chain(operands.gradients.into_iter().flatten()).all(|it| self.is_zero(it));
        let function = match (operands.bias, operands.level, operands.gradients) {
            _ if operands.clamps_to_edge => "textureSampleBaseClampToEdge",
            (None, None, None) if gathers && compares => "textureGatherCompare",
            (None, None, None) if gathers => {
                let component = module.constant_u32(module.arg(inst, 2));
                let component =
                    component.ok_or_else(|| Error::inexpressible("a gather whose component is not constant"))?;
                if !texture.is_depth {
                    arguments.insert(0, component.min(3).to_string());
                }
                "textureGather"
            }
            (None, None, None) if compares => "textureSampleCompare",
            (None, None, None) => "textureSample",
            (None, ..) if compares && !gathers => {
                if !is_at_base {
                    self.written.warnings.insert(ONLY_BASE_LEVEL.into());
                }
                "textureSampleCompareLevel"
            }
            _ if gathers || compares => {
                return Err(Error::inexpressible("a gather at a level of detail, or a depth comparison with a bias"));
            }
            (_, Some(level), _) => {
                let level = self.value(level)?;
                arguments.push(if texture.is_depth { format!("i32({level})") } else { level });
                "textureSampleLevel"
            }
            _ if texture.is_depth || count == 1 => {
                return Err(Error::inexpressible("a bias or gradients for a depth or 1D texture"));
            }
            (Some(bias), ..) => {
                arguments.push(self.value(bias)?);
                "textureSampleBias"
            }
            (.., gradients) => {
                arguments.extend(self.values(gradients.into_iter().flatten())?);
                "textureSampleGrad"
            }
        };
        if let Some(offset) = operands.offset {
            let fits = |lanes: Vec<u64>| count > 1 && lanes.iter().all(|&bits| (-8..8).contains(&(bits as i32)));
            if !module.constant_lane_bits(offset).is_some_and(fits) {
                return Err(Error::inexpressible("a texel offset that is not a constant vector from -8 to 7"));
            }
            arguments.push(self.integers(offset, ScalarKind::Int)?);
        }
        let sampled = call(function, &arguments)?;
        Ok(if texture.is_depth && !compares && !gathers { format!("vec4f({sampled}, 0, 0, 1)") } else { sampled })
    }

    /// The texture, the coordinates and the layer of a load or a store.
    fn texel_address(&mut self, inst: Id, name: String, texture: Texture, operands: &Operands) -> Result<Vec<String>> {
        let coordinate = self.module.arg(inst, 1);
        let (count, length) = (texture.coordinates(), self.module.lane_count(self.module.ty(coordinate)));
        let point = if operands.offset.is_some() {
            self.integers(coordinate, ScalarKind::Int)?
        } else {
            self.value(coordinate)?
        };
        let mut arguments = vec![name, Self::lanes(&point, length, 0..count)];
        if let Some(offset) = operands.offset {
            arguments[1] += &format!(" + {}", self.integers(offset, ScalarKind::Int)?);
        }
        if texture.is_arrayed {
            arguments.push(Self::lanes(&point, length, count..count + 1));
        }
        arguments.extend(self.values(operands.sample)?);
        Ok(arguments)
    }

    fn fetch(&mut self, inst: Id, name: String, texture: Texture) -> Result<String> {
        let operands = self.image_operands(inst, 2, texture)?;
        let mut arguments = self.texel_address(inst, name, texture, &operands)?;
        match operands.level {
            Some(level) if !texture.is_storage => arguments.push(self.value(level)?),
            Some(_) => return Err(Error::inexpressible("a level of a storage image")),
            None if texture.is_storage || texture.is_multisampled || texture.is_of_source => {}
            None => arguments.push("0".into()),
        }
        let texel = call("textureLoad", &arguments)?;
        let texel = if texture.is_depth { format!("vec4f({texel}, 0, 0, 1)") } else { texel };
        Ok(Self::lanes(&texel, 4, 0..self.module.lane_count(self.module.ty(inst))))
    }

    fn write_texel(&mut self, inst: Id, name: String, texture: Texture) -> Result<()> {
        let (operands, texel) = (self.image_operands(inst, 3, texture)?, self.module.arg(inst, 2));
        let mut arguments = self.texel_address(inst, name, texture, &operands)?;
        let (value, missing) =
            (self.integers(texel, texture.texel)?, 4 - self.module.lane_count(self.module.ty(texel)));
        arguments.push(if missing == 0 { value } else { format!("vec4({value}{})", ", 0".repeat(missing as usize)) });
        let store = call("textureStore", &arguments)?;
        self.line(format_args!("{store};"));
        Ok(())
    }
}
