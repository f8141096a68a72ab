//! Walks the operands of an instruction in the order that the grammar gives them.

use super::{ENUMERATIONS, Enumeration};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operand {
    Id,
    Word,
    /// A string, up to and including the word that holds its terminator.
    Text,
    /// All remaining words.
    Words,
    /// A word of the enumeration at this index, and then the operands of its cases.
    Enum(u8),
}

/// The operands of an instruction or enumerant, after the result type and id.
#[derive(Clone, Copy)]
pub(crate) struct Operands {
    pub kinds: &'static [Operand],
    pub required: u8,
    /// How many of the last kinds repeat.
    pub repeated: u8,
    /// How many kinds come before the first that is not an id.
    leading_ids: u8,
    /// The most words that need no walk: the leading ids, and plain words behind them.
    most_plain: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OperandError {
    Missing,
    /// An enumerant that the grammar lacks, so that what follows it is unknown.
    Unknown(&'static str, u32),
}

/// One direction of a walk: decoding, encoding, printing or parsing.
pub(crate) trait Source {
    fn is_done(&self) -> bool;

    /// Takes one operand. For an enumeration, returns its word.
    fn take(&mut self, kind: Operand) -> Result<u32, OperandError>;
}

impl Operands {
    /// Intrinsics have no binary form, and so no order between their ids and literals.
    pub const INTRINSIC: Operands = Operands::new(&[], 0, 0);

    pub const fn new(kinds: &'static [Operand], required: u8, repeated: u8) -> Operands {
        let mut ids = 0;
        while ids < kinds.len() && matches!(kinds[ids], Operand::Id) {
            ids += 1;
        }
        let mut plain = ids;
        while plain < kinds.len() && matches!(kinds[plain], Operand::Word) {
            plain += 1;
        }
        // Ids that repeat together with words take turns with them.
        let is_endless = match kinds.len() - plain {
            0 => repeated > 0 && (ids == plain || repeated as usize <= plain - ids),
            _ => matches!(kinds[plain], Operand::Words),
        };
        let leading_ids = if is_endless && ids == kinds.len() { u8::MAX } else { ids as u8 };
        Operands {
            kinds,
            required,
            repeated,
            leading_ids,
            most_plain: if is_endless { u16::MAX } else { plain as u16 },
        }
    }

    /// How many of an instruction's operand words are ids, if these come first and a walk would find nothing amiss.
    #[inline]
    pub fn plain_ids(&self, words: usize) -> Option<usize> {
        let ids = if self.leading_ids == u8::MAX { words } else { words.min(self.leading_ids.into()) };
        (words >= self.required.into() && words <= self.most_plain.into()).then_some(ids)
    }

    /// What follows the leading ids, such as the controls behind the labels of a merge instruction.
    pub fn after_ids(&self) -> Operands {
        let ids = self.kinds.iter().take_while(|&&kind| kind == Operand::Id).count();
        Operands::new(&self.kinds[ids..], 0, 0)
    }

    #[inline(never)]
    pub fn walk(&self, source: &mut impl Source) -> Result<(), OperandError> {
        let mut index = 0;
        while index < self.kinds.len() {
            if source.is_done() {
                return if index < self.required as usize { Err(OperandError::Missing) } else { Ok(()) };
            }
            let kind = self.kinds[index];
            let word = source.take(kind)?;
            if let Operand::Enum(enumeration) = kind {
                ENUMERATIONS[enumeration as usize].walk_cases(word, source)?;
            }
            index += 1;
            if index == self.kinds.len() {
                index -= self.repeated as usize;
            }
        }
        Ok(())
    }
}

impl Enumeration {
    fn walk_cases(&self, word: u32, source: &mut impl Source) -> Result<(), OperandError> {
        if !self.has_operands {
            return Ok(());
        }
        let mut walk =
            |value: u32| self.case(value).ok_or(OperandError::Unknown(self.name, value))?.operands.walk(source);
        if !self.is_mask {
            return walk(word);
        }
        let mut rest = word;
        while rest != 0 {
            walk(1 << rest.trailing_zeros())?;
            rest &= rest - 1;
        }
        Ok(())
    }
}

/// The words that the string at the start of `words` takes.
pub(crate) fn text_length(words: &[u32]) -> Option<usize> {
    let has_zero_byte = |&word: &u32| word.wrapping_sub(0x0101_0101) & !word & 0x8080_8080 != 0;
    words.iter().position(has_zero_byte).map(|last| last + 1)
}

/// Whether the string at the start of `words` begins with `prefix`.
pub(crate) fn text_starts_with(words: &[u32], prefix: &str) -> bool {
    words.iter().flat_map(|word| word.to_le_bytes()).take(prefix.len()).eq(prefix.bytes())
}

/// The string at the start of `words`.
pub(crate) fn text_of(words: &[u32]) -> String {
    String::from_utf8(text_bytes(words)).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

pub(crate) fn text_bytes(words: &[u32]) -> Vec<u8> {
    let words = &words[..text_length(words).unwrap_or(words.len())];
    let last = words.last().map_or([1; 4], |word| word.to_le_bytes());
    let mut bytes = words.iter().map(|word| word.to_le_bytes()).collect::<Vec<[u8; 4]>>().into_flattened();
    bytes.truncate(bytes.len() - last.iter().position(|&byte| byte == 0).map_or(0, |end| 4 - end));
    bytes
}

pub(crate) fn text_words(text: &str) -> impl Iterator<Item = u32> + '_ {
    byte_words(text.as_bytes())
}

pub(crate) fn byte_words(text: &[u8]) -> impl Iterator<Item = u32> + '_ {
    let pack = |chunk: &[u8]| chunk.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
    text.chunks(4).map(pack).chain(text.len().is_multiple_of(4).then_some(0))
}
