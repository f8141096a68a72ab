//! What one run has written over the made-up contents of buffers and images.

use rustc_hash::FxHashMap;

use super::inputs::{Inputs, Source};
use super::number::{Cell, Class, Format};

#[derive(Clone, Copy, Default)]
struct Word {
    bits: u32,
    /// Masks of the same bits.
    written: u32,
    undefined: u32,
}

#[derive(Default)]
pub struct Memory {
    words: FxHashMap<u64, Word>,
    /// The format of the last store at each address.
    pub stores: FxHashMap<u64, Format>,
}

/// The pieces of a value in the words that it lies in: a word's address, and the piece's first bit in the word, its
/// first bit in the value, and its mask in the word.
fn pieces(address: u64, format: Format) -> impl Iterator<Item = (u64, u32, u32, u32)> {
    let (skipped, width) = (address as u32 % 4 * 8, u32::from(format.width));
    (0..(skipped + width).div_ceil(32)).map(move |word| {
        let (in_word, in_value) = if word == 0 { (skipped, 0) } else { (0, 32 * word - skipped) };
        let length = (width - in_value).min(32 - in_word);
        ((address & !3).wrapping_add(4 * u64::from(word)), in_word, in_value, u32::MAX >> (32 - length) << in_word)
    })
}

impl Memory {
    #[inline]
    pub fn read(&self, inputs: &mut Inputs, address: u64, format: Format) -> Cell {
        if format.width == 32 && address.is_multiple_of(4) && !self.words.contains_key(&address) {
            return inputs.get(Source::Memory(address), format);
        }
        let mut value = Cell::new(0);
        for (address, in_word, in_value, mask) in pieces(address, format) {
            let word = self.words.get(&address).copied().unwrap_or_default();
            let mut bits = word.bits;
            if word.written & mask != mask {
                let first = inputs.get(Source::Memory(address), format);
                bits |= first.bits as u32 & !word.written;
                value.origin = first.origin;
            }
            value.bits |= u64::from((bits & mask) >> in_word) << in_value;
            value.undefined |= word.undefined & mask != 0;
        }
        // A load promises the alignment of its address, which a hostile value need not have.
        value.undefined |=
            format.class == Class::Address && !value.bits.is_multiple_of(16) && self.is_untouched(address);
        value
    }

    fn is_untouched(&self, address: u64) -> bool {
        !self.words.contains_key(&(address & !3))
    }

    pub fn write(&mut self, address: u64, format: Format, value: Cell) {
        self.stores.insert(address, format);
        for (address, in_word, in_value, mask) in pieces(address, format) {
            let word = self.words.entry(address).or_default();
            word.bits = word.bits & !mask | ((value.bits >> in_value) as u32) << in_word & mask;
            word.written |= mask;
            word.undefined = if value.undefined { word.undefined | mask } else { word.undefined & !mask };
        }
    }
}
