//! Bits of SPIR-V's `MemoryAccess`.

pub(crate) const VOLATILE: u32 = 0x1;
pub(crate) const ALIGNED: u32 = 0x2;
pub(crate) const MAKE_AVAILABLE: u32 = 0x8;
pub(crate) const MAKE_VISIBLE: u32 = 0x10;
pub(crate) const NON_PRIVATE: u32 = 0x20;
