//! Takes words, names, strings and punctuation from the text.

use super::{Problem, Result};
use crate::ir::text::spelling::is_name_byte;

/// A name as it is written, without its sigil. Names differ if their parts do.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Name {
    /// Not a debug name.
    Number(u32),
    /// A debug name, and which of its bearers is meant.
    Text(Vec<u8>, u32),
}

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    text: &'a str,
    rest: &'a str,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Cursor<'a> {
        Cursor { text, rest: text.strip_prefix('\u{feff}').unwrap_or(text) }
    }

    pub fn offset(&self) -> usize {
        self.text.len() - self.rest.len()
    }

    pub fn problem(&self, message: impl Into<String>) -> Problem {
        Problem { offset: self.offset(), message: message.into() }
    }

    /// Says what should have come next, and what does.
    pub fn expected(mut self, what: &str) -> Problem {
        let found = match self.peek() {
            None => "the end of the line".into(),
            Some(first) => {
                let rest = self.rest.chars().skip(1).take_while(|&letter| is_word_letter(letter)).take(40);
                format!("{:?}", std::iter::once(first).chain(rest).collect::<String>())
            }
        };
        self.problem(format!("expected {what}, found {found}"))
    }

    /// The next character of this line that is not a space or a comment.
    pub fn peek(&mut self) -> Option<char> {
        self.rest = self.rest.trim_start_matches([' ', '\t', '\r']);
        if self.rest.starts_with(';') {
            self.rest = &self.rest[self.rest.find('\n').unwrap_or(self.rest.len())..];
        }
        self.rest.chars().next().filter(|&letter| letter != '\n')
    }

    /// Skips empty lines. Returns whether anything follows.
    pub fn skip_lines(&mut self) -> bool {
        while self.peek().is_none() && !self.rest.is_empty() {
            self.rest = &self.rest[1..];
        }
        !self.rest.is_empty()
    }

    pub fn end_line(&mut self) -> Result {
        if self.peek().is_some() { Err(self.expected("the end of the line")) } else { Ok(()) }
    }

    /// Whether the operands of an instruction or decoration end here.
    pub fn ends_operands(mut self) -> bool {
        matches!(self.peek(), None | Some('[' | ']' | ',' | '{'))
    }

    pub fn eat(&mut self, letter: char) -> bool {
        let found = self.peek() == Some(letter);
        if found {
            self.rest = &self.rest[1..];
        }
        found
    }

    pub fn expect(&mut self, letter: char) -> Result {
        if self.eat(letter) { Ok(()) } else { Err(self.expected(&format!("\"{letter}\""))) }
    }

    fn run(&mut self, accepts: impl Fn(char) -> bool) -> &'a str {
        let (run, rest) = self.rest.split_at(self.rest.find(|letter| !accepts(letter)).unwrap_or(self.rest.len()));
        self.rest = rest;
        run
    }

    /// Takes the next word, which may be empty.
    pub fn word(&mut self) -> &'a str {
        self.peek();
        self.run(is_word_letter)
    }

    /// Takes the next word if `read` makes something of it.
    pub fn try_word<T>(&mut self, read: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        read(ahead.word()).inspect(|_| *self = ahead)
    }

    pub fn word_as<T>(&mut self, what: &str, read: impl FnOnce(&'a str) -> Option<T>) -> Result<T> {
        self.try_word(read).ok_or_else(|| self.expected(what))
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        self.try_word(|found| (found == word).then_some(())).is_some()
    }

    pub fn number(&mut self) -> Result<u32> {
        self.word_as("a number from 0 to 4294967295", number)
    }

    pub fn name(&mut self, sigil: char) -> Result<Name> {
        self.expect(sigil)?;
        let bytes = match self.rest.as_bytes().first() {
            Some(b'"') => self.string()?,
            Some(b'0'..=b'9') => return Ok(Name::Number(self.number()?)),
            Some(&first) if is_name_byte(first) => {
                self.run(|letter| u8::try_from(letter).is_ok_and(is_name_byte)).into()
            }
            _ => return Err(self.expected("a name")),
        };
        let bearer = if self.rest.starts_with('#') && self.eat('#') { self.number()? } else { 1 };
        Ok(Name::Text(bytes, bearer))
    }

    pub fn string(&mut self) -> Result<Vec<u8>> {
        if !self.eat('"') {
            return Err(self.expected("a string"));
        }
        let mut bytes = Vec::new();
        loop {
            bytes.extend(self.run(|letter| !matches!(letter, '"' | '\\' | '\n' | '\0')).bytes());
            let (byte, length) = match self.rest.as_bytes() {
                [b'"', ..] => break,
                [b'\\', b'n', ..] => (Some(b'\n'), 2),
                [b'\\', b'r', ..] => (Some(b'\r'), 2),
                [b'\\', b't', ..] => (Some(b'\t'), 2),
                [b'\\', byte @ (b'"' | b'\\'), ..] => (Some(*byte), 2),
                [b'\\', b'x', high, _, ..] if high.is_ascii_hexdigit() => {
                    (self.rest.get(2..4).and_then(|digits| u8::from_str_radix(digits, 16).ok()), 4)
                }
                [b'\\' | 0, ..] => (None, 0),
                _ => return Err(self.problem("a string does not end on its line")),
            };
            let byte = byte.filter(|&byte| byte != 0);
            bytes.push(byte.ok_or_else(|| self.problem("a string has an unknown escape or a zero byte"))?);
            self.rest = &self.rest[length..];
        }
        self.rest = &self.rest[1..];
        Ok(bytes)
    }
}

fn is_word_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '_' | '.' | '+' | '-')
}

/// A decimal or hexadecimal number without a sign.
pub(super) fn number<T: TryFrom<u64>>(word: &str) -> Option<T> {
    let value = word.strip_prefix("0x").map_or(word.parse(), |digits| u64::from_str_radix(digits, 16)).ok()?;
    value.try_into().ok()
}
