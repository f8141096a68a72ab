//! The formats and sizes of the images that stand behind a shader's image types.

use ash::vk::{self, Format, ImageViewType as View};

use super::SIZE;
use crate::outcome::Stop;
use crate::scalar::{Kind, Scalar};
use crate::spirv::{Inst, Module};

const DIM_1D: u32 = 0;
const DIM_2D: u32 = 1;
const DIM_3D: u32 = 2;
const DIM_CUBE: u32 = 3;
pub const DIM_BUFFER: u32 = 5;
pub const DIM_SUBPASS: u32 = 6;
/// The `Sampled` operand of a storage image.
pub const STORED: u32 = 2;

/// SPIR-V's image formats by their numbers: the kind, the bytes of a channel, and the channels.
#[rustfmt::skip]
const DECLARED: [(u32, Kind, usize, usize); 38] = {
    use Kind::{Float, Signed, Snorm, Unorm, Unsigned};
    [
        (1, Float, 4, 4), (2, Float, 2, 4), (3, Float, 4, 1), (4, Unorm, 1, 4), (5, Snorm, 1, 4), (6, Float, 4, 2),
        (7, Float, 2, 2), (9, Float, 2, 1), (10, Unorm, 2, 4), (12, Unorm, 2, 2), (13, Unorm, 1, 2), (14, Unorm, 2, 1),
        (15, Unorm, 1, 1), (16, Snorm, 2, 4), (17, Snorm, 2, 2), (18, Snorm, 1, 2), (19, Snorm, 2, 1), (20, Snorm, 1, 1),
        (21, Signed, 4, 4), (22, Signed, 2, 4), (23, Signed, 1, 4), (24, Signed, 4, 1), (25, Signed, 4, 2),
        (26, Signed, 2, 2), (27, Signed, 1, 2), (28, Signed, 2, 1), (29, Signed, 1, 1), (30, Unsigned, 4, 4),
        (31, Unsigned, 2, 4), (32, Unsigned, 1, 4), (33, Unsigned, 4, 1), (35, Unsigned, 4, 2), (36, Unsigned, 2, 2),
        (37, Unsigned, 1, 2), (38, Unsigned, 2, 1), (39, Unsigned, 1, 1), (40, Unsigned, 8, 1), (41, Signed, 8, 1),
    ]
};

/// One element of an image or of a vertex attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Texel {
    pub scalar: Scalar,
    pub channels: usize,
}

impl Texel {
    pub const DEPTH: Texel = Texel { scalar: Scalar::F32, channels: 1 };

    pub fn bytes(self) -> usize {
        self.scalar.bytes * self.channels
    }

    /// Vulkan numbers its plain formats in runs: one run for each width and count of channels.
    pub fn format(self) -> Format {
        let runs = match self.scalar.bytes {
            1 => [Format::R8_UINT, Format::R8G8_UINT, Format::R8G8B8_UINT, Format::R8G8B8A8_UINT],
            2 => [Format::R16_UINT, Format::R16G16_UINT, Format::R16G16B16_UINT, Format::R16G16B16A16_UINT],
            4 => [Format::R32_UINT, Format::R32G32_UINT, Format::R32G32B32_UINT, Format::R32G32B32A32_UINT],
            _ => [Format::R64_UINT, Format::R64G64_UINT, Format::R64G64B64_UINT, Format::R64G64B64A64_UINT],
        };
        let from_unsigned: i32 = match self.scalar.kind {
            Kind::Unorm => -4,
            Kind::Snorm => -3,
            Kind::Unsigned => 0,
            Kind::Signed => 1,
            Kind::Float => 2,
        };
        Format::from_raw(runs[self.channels - 1].as_raw() + from_unsigned)
    }
}

/// An image, or a buffer of texels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub texel: Texel,
    pub depth: bool,
    pub view: View,
    pub extent: [u32; 3],
    pub layers: u32,
    pub levels: u32,
    pub multisampled: bool,
}

impl Shape {
    /// A colour or depth attachment.
    pub fn attachment(texel: Texel, layers: u32, multisampled: bool) -> Shape {
        let depth = texel == Texel::DEPTH;
        Shape { texel, depth, view: View::TYPE_2D_ARRAY, extent: [SIZE, SIZE, 1], layers, levels: 1, multisampled }
    }

    /// What backs an `OpTypeImage`.
    pub fn of(module: &Module, image: &Inst, compared: bool) -> Result<Shape, Stop> {
        let (dim, arrayed, multisampled) = (image.arg(2), image.arg(4) == 1, image.arg(5) == 1);
        let (stored, declared) = (image.arg(6) == STORED, image.arg(7));
        let (view, extent, layers): (View, [u32; 3], u32) = match (dim, arrayed) {
            (DIM_1D, false) => (View::TYPE_1D, [SIZE, 1, 1], 1),
            (DIM_1D, true) => (View::TYPE_1D_ARRAY, [SIZE, 1, 1], 4),
            (DIM_2D | DIM_SUBPASS, false) => (View::TYPE_2D, [SIZE, SIZE, 1], 1),
            (DIM_2D, true) => (View::TYPE_2D_ARRAY, [SIZE, SIZE, 1], 4),
            (DIM_3D, false) => (View::TYPE_3D, [16; 3], 1),
            (DIM_CUBE, false) => (View::CUBE, [16, 16, 1], 6),
            (DIM_CUBE, true) => (View::CUBE_ARRAY, [16, 16, 1], 18),
            (DIM_BUFFER, false) => (View::TYPE_1D, [1024, 1, 1], 1),
            _ => return Err(Stop::unsupported(format!("an image has the unknown dimension {dim}"))),
        };
        let texel = if compared {
            Some(Texel::DEPTH)
        } else if stored && declared != 0 {
            let row = DECLARED.iter().find(|row| row.0 == declared);
            row.map(|&(_, kind, bytes, channels)| Texel { scalar: Scalar::new(kind, bytes), channels })
        } else {
            module.scalar(image.arg(1)).map(|scalar| Texel { scalar: Scalar::new(scalar.kind, 4), channels: 4 })
        };
        let texel = texel.ok_or_else(|| Stop::unsupported("a storage image has a packed format"))?;
        let levels = if stored || dim > DIM_CUBE || multisampled { 1 } else { extent[0].ilog2() + 1 };
        Ok(Shape { texel, depth: compared, view, extent, layers, levels, multisampled })
    }

    pub fn format(&self) -> Format {
        if self.depth { Format::D32_SFLOAT } else { self.texel.format() }
    }

    pub fn aspect(&self) -> vk::ImageAspectFlags {
        if self.depth { vk::ImageAspectFlags::DEPTH } else { vk::ImageAspectFlags::COLOR }
    }

    pub fn samples(&self) -> vk::SampleCountFlags {
        if self.multisampled { vk::SampleCountFlags::TYPE_4 } else { vk::SampleCountFlags::TYPE_1 }
    }

    pub fn level_extent(&self, level: u32) -> [u32; 3] {
        self.extent.map(|size| (size >> level).max(1))
    }

    /// The size of one level with all its layers.
    pub fn level_bytes(&self, level: u32) -> usize {
        (self.level_extent(level).iter().product::<u32>() * self.layers) as usize * self.texel.bytes()
    }

    pub fn bytes(&self) -> usize {
        (0..self.levels).map(|level| self.level_bytes(level)).sum()
    }
}
