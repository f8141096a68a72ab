//! Sampling, fetching, writing and querying images.

use ::spirv::{Dim, ImageOperands as Mask};

use super::Compiler;
use crate::interpreter::code::{Accuracy, ImageAccess, ImageOperands, ImageOperation, Lanes, Step};
use crate::interpreter::number::Format;
use crate::spirv::{Inst, Op};

/// The bytes between the channels of a texel, which suit the widest.
pub const CHANNEL_STRIDE: u32 = 8;

/// What the name of a reading instruction says.
#[derive(Clone, Copy)]
struct Form {
    operation: ImageOperation,
    is_implicit: bool,
    is_projective: bool,
    has_reference: bool,
    is_sparse: bool,
}

impl Form {
    fn of(op: Op) -> Option<Form> {
        let name = format!("{op:?}");
        let rest = name.strip_prefix("Image")?;
        let operation = match rest.strip_prefix("Sparse").unwrap_or(rest) {
            "Fetch" | "Read" => ImageOperation::Address,
            "Gather" | "DrefGather" => ImageOperation::Gather,
            rest if rest.starts_with("Sample") && rest.ends_with("plicitLod") => ImageOperation::Sample,
            _ => return None,
        };
        let [is_implicit, is_projective, has_reference, is_sparse] =
            ["Implicit", "Proj", "Dref", "Sparse"].map(|word| name.contains(word));
        Some(Form { operation, is_implicit, is_projective, has_reference, is_sparse })
    }
}

impl Compiler<'_> {
    pub(super) fn image(&mut self, inst: &Inst) -> Option<Lanes> {
        let (result, image) = (self.ty(inst.arg(0)), inst.arg(2));
        let mut operands = ImageOperands::default();
        let operation = match inst.op {
            Op::ImageQuerySize => ImageOperation::Size,
            Op::ImageQuerySizeLod => {
                operands.lod = Some(self.lanes(inst.arg(3)));
                ImageOperation::Size
            }
            Op::ImageQueryLevels => ImageOperation::Levels,
            Op::ImageQuerySamples => ImageOperation::Samples,
            Op::ImageQueryLod => {
                let coordinate = self.lanes(inst.arg(3)).first(self.axes(image));
                let coordinate = self.projected(image, coordinate, &mut operands);
                [operands.dx, operands.dy] = self.derivatives(coordinate, false).map(Some);
                ImageOperation::Lod
            }
            Op::ImageTexelPointer => {
                operands.coordinate = Some(self.coordinate(image, inst.arg(3)));
                operands.sample = Some(self.lanes(inst.arg(4)));
                ImageOperation::Address
            }
            Op::ImageSparseTexelsResident => {
                let code = self.lanes(inst.arg(2));
                return Some(self.integer(Format::BOOL, &[code], |[code, ..]| Some(code.bits & 1)));
            }
            op => return Form::of(op).map(|form| self.read_image(inst, form)),
        };
        Some(self.access_image(operation, image, result.format, result.size, operands))
    }

    fn read_image(&mut self, inst: &Inst, form: Form) -> Lanes {
        let image = inst.arg(2);
        let texel = self.ty(if form.is_sparse { self.module.def(inst.arg(0)).arg(2) } else { inst.arg(0) });
        let has_third = form.has_reference || form.operation == ImageOperation::Gather;
        let mut operands = self.optional_operands(inst.args_from(4 + usize::from(has_third)));
        let mut coordinate = self.coordinate(image, inst.arg(3));
        let mut third = has_third.then(|| self.lanes(inst.arg(4)));
        if form.is_projective {
            let divisor = self.lanes(inst.arg(3)).lane(coordinate.count);
            coordinate = self.divide(coordinate, divisor);
            third = third.map(|reference| self.divide(reference, divisor));
        }
        if form.operation != ImageOperation::Address {
            coordinate = self.projected(image, coordinate, &mut operands);
        }
        operands.coordinate = Some(coordinate);
        *(if form.has_reference { &mut operands.reference } else { &mut operands.component }) = third;
        if form.is_implicit {
            [operands.dx, operands.dy] = self.derivatives(coordinate.first(self.axes(image)), false).map(Some);
        }
        let value = if form.operation == ImageOperation::Address {
            let pointer = self.access_image(form.operation, image, Format::ADDRESS, 1, operands).at;
            let to = self.allocate(texel.format, texel.size);
            self.push(Step::Read { to: to.at, pointer, fields: channels(to) });
            to
        } else {
            self.access_image(form.operation, image, texel.format, texel.size, operands)
        };
        if !form.is_sparse {
            return value;
        }
        let residency = self.hash(Format::U32, 1, 0, &[value]);
        self.concatenate(&[residency, value])
    }

    fn is_cube(&self, image: u32) -> bool {
        self.image_type(image).arg(2) == Dim::DimCube as u32
    }

    /// Only the direction of a cube's coordinate counts, so it is scaled onto the cube, with its gradients.
    fn projected(&mut self, image: u32, coordinate: Lanes, operands: &mut ImageOperands) -> Lanes {
        if !self.is_cube(image) || coordinate.count < 3 {
            return coordinate;
        }
        let larger = |a: f64, b: f64| a.abs().max(b.abs());
        let major = (1..3)
            .fold(coordinate.lane(0), |major, lane| self.binary(major, coordinate.lane(lane), Accuracy::Exact, larger));
        for gradient in [&mut operands.dx, &mut operands.dy].into_iter().flatten() {
            *gradient = self.divide(*gradient, major);
        }
        let (direction, layer) =
            (self.divide(coordinate.first(3), major), self.part(coordinate, 3, coordinate.count - 3));
        self.concatenate(&[direction, layer])
    }

    pub(super) fn write_texel(&mut self, inst: &Inst) {
        let coordinate = Some(self.coordinate(inst.arg(0), inst.arg(1)));
        let operands = ImageOperands { coordinate, ..self.optional_operands(inst.args_from(3)) };
        let pointer = self.access_image(ImageOperation::Address, inst.arg(0), Format::ADDRESS, 1, operands).at;
        let texel = self.lanes(inst.arg(2));
        self.code.writes_memory = true;
        self.push(Step::Write { pointer, from: texel.at, fields: channels(texel) });
    }

    fn access_image(
        &mut self,
        operation: ImageOperation,
        image: u32,
        format: Format,
        count: u32,
        operands: ImageOperands,
    ) -> Lanes {
        let (to, handles, axes) = (self.allocate(format, count), self.lanes(image), self.axes(image));
        self.push(Step::Image(Box::new(ImageAccess {
            is_cube: self.is_cube(image),
            operation,
            to,
            handles,
            axes,
            operands,
        })));
        to
    }

    /// The `OpTypeImage` of an image, a sampled image or a pointer to either.
    fn image_type(&self, image: u32) -> &Inst {
        let module = self.module;
        let mut ty = module.def(module.type_of(image));
        if ty.is_pointer_type() {
            ty = module.def(ty.arg(2));
        }
        if ty.op == Op::TypeSampledImage { module.def(ty.arg(1)) } else { ty }
    }

    fn axes(&self, image: u32) -> u32 {
        match Dim::from_u32(self.image_type(image).arg(2)) {
            Some(Dim::Dim1D | Dim::DimBuffer) => 1,
            Some(Dim::Dim3D | Dim::DimCube) => 3,
            _ => 2,
        }
    }

    /// The lanes of a coordinate that the image needs. It may have more.
    fn coordinate(&mut self, image: u32, id: u32) -> Lanes {
        let count = self.axes(image) + u32::from(self.image_type(image).arg(4) != 0);
        self.lanes(id).first(count)
    }

    /// The operands that a mask announces.
    fn optional_operands(&mut self, words: &[u32]) -> ImageOperands {
        let mut operands = ImageOperands::default();
        let Some((&mask, ids)) = words.split_first() else { return operands };
        let (mask, mut ids) = (Mask::from_bits_retain(mask), ids.iter().copied());
        let mut take = |wanted| mask.intersects(wanted).then(|| self.lanes(ids.next().unwrap_or(0)));
        operands.bias = take(Mask::BIAS);
        operands.lod = take(Mask::LOD);
        (operands.dx, operands.dy) = (take(Mask::GRAD), take(Mask::GRAD));
        operands.offset = take(Mask::CONST_OFFSET | Mask::OFFSET);
        operands.offsets = take(Mask::CONST_OFFSETS);
        operands.sample = take(Mask::SAMPLE);
        operands.min_lod = take(Mask::MIN_LOD);
        let _scopes = (take(Mask::MAKE_TEXEL_AVAILABLE), take(Mask::MAKE_TEXEL_VISIBLE));
        operands.offsets = operands.offsets.or(take(Mask::OFFSETS));
        operands
    }
}

fn channels(texel: Lanes) -> Box<[(u32, Format)]> {
    (0..texel.count).map(|channel| (channel * CHANNEL_STRIDE, texel.format)).collect()
}
