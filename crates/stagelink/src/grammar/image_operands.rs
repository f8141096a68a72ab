//! Bits of SPIR-V's `ImageOperands`.

pub(crate) const BIAS: u32 = 0x1;
pub(crate) const LOD: u32 = 0x2;
pub(crate) const GRAD: u32 = 0x4;
pub(crate) const CONST_OFFSET: u32 = 0x8;
pub(crate) const OFFSET: u32 = 0x10;
pub(crate) const CONST_OFFSETS: u32 = 0x20;
pub(crate) const SAMPLE: u32 = 0x40;
pub(crate) const MIN_LOD: u32 = 0x80;
pub(crate) const OFFSETS: u32 = 0x1_0000;
