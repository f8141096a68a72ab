//! SPIR-V's binary form, to and from the IR.

mod read;
#[cfg(test)]
mod tests;
mod write;

pub(crate) use read::read;
pub(crate) use write::write;

pub(crate) const MAGIC: u32 = 0x0723_0203;

/// The largest module that is read.
pub const MAX_MODULE_BYTES: usize = 256 << 20;

/// SPIR-V's universal limit on the id bound.
const MAX_ID_BOUND: u32 = 4_194_303;

/// A copy of a module in this machine's byte order.
pub(crate) fn in_native_order(words: &[u32]) -> Vec<u32> {
    let is_swapped = words.first() == Some(&MAGIC.swap_bytes());
    words.iter().map(|&word| if is_swapped { word.swap_bytes() } else { word }).collect()
}
