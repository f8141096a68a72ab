//! Parses an operand that is an id: a name, or a type or constant that is written in place.

use super::cursor::number;
use super::{MOST_WORDS, Parser, Result};
use crate::ir::text::spelling::{REMOVED, SCALAR_LETTERS, TYPED_WORDS};
use crate::ir::{Id, Ids, Op, Scalar, ScalarKind, StorageClass};

/// How deep brackets may nest in one operand.
const DEEPEST: u32 = 32;

impl Parser<'_> {
    pub(super) fn value(&mut self) -> Result<Id> {
        self.nested_value(None, 0)
    }

    pub(super) fn value_type(&mut self) -> Result<Id> {
        self.nested_type(0)
    }

    fn nested_type(&mut self, depth: u32) -> Result<Id> {
        let start = self.cursor;
        let ty = if start.ends_operands() { None } else { Some(self.nested_value(None, depth)?) };
        ty.filter(|&ty| self.module.op(ty).is_type() || depth > 0 && self.forward_pointers.contains(&ty))
            .ok_or_else(|| start.expected("a type that is already declared"))
    }

    /// A bare number has the scalar type `implied`, if there is one.
    fn nested_value(&mut self, implied: Option<Scalar>, depth: u32) -> Result<Id> {
        if depth > DEEPEST {
            return Err(self.cursor.problem(format!("an operand nests more than {DEEPEST} deep")));
        }
        if self.cursor.peek() == Some('%') {
            return self.mention();
        }
        if let Some((scalar, bits)) = self.cursor.try_word(|word| bare_constant(word, implied)) {
            let ty = self.module.scalar_type(scalar);
            return Ok(self.module.constant(ty, bits));
        }
        if let Some((scalar, counts)) = self.cursor.try_word(numeric_type) {
            let mut ty = self.module.scalar_type(scalar);
            for (op, count) in [Op::TypeVector, Op::TypeMatrix].into_iter().zip(counts) {
                ty = self.module.intern(op, Id::NONE, &[ty], &[count]);
            }
            return if self.cursor.eat('(') { self.constant_parts(ty, scalar, depth + 1) } else { Ok(ty) };
        }
        let start = self.cursor;
        match self.cursor.word() {
            "void" => Ok(self.module.void_type()),
            REMOVED if depth == 0 => Ok(self.removed),
            word if self.cursor.eat('<') => {
                let id = self.bracketed(word, depth + 1)?;
                let id = id.ok_or_else(|| start.expected("ptr, array, fn, null, undef or unwritten"))?;
                self.cursor.expect('>').map(|()| id)
            }
            _ => Err(start.expected("a value or a type")),
        }
    }

    /// What stands between `word<` and `>`.
    fn bracketed(&mut self, word: &str, depth: u32) -> Result<Option<Id>> {
        Ok(Some(match word {
            "ptr" => {
                let storage = StorageClass(self.enumerant(StorageClass::ENUMERATION)?);
                self.cursor.expect(',')?;
                let pointee = self.nested_type(depth)?;
                self.module.pointer_type(storage, pointee)
            }
            "array" => {
                let element = self.nested_type(depth)?;
                if !self.cursor.eat(',') {
                    return Ok(Some(self.module.intern(Op::TypeRuntimeArray, Id::NONE, &[element], &[])));
                }
                let length = self.nested_value(Some(Scalar::U32), depth)?;
                self.check_defined(length, Op::TypeArray);
                self.module.intern(Op::TypeArray, Id::NONE, &[element, length], &[])
            }
            "fn" => {
                let parts = self.list(|parser| parser.nested_type(depth))?;
                self.module.intern(Op::TypeFunction, Id::NONE, &parts, &[])
            }
            _ => {
                let Some(&(op, _)) = TYPED_WORDS.iter().find(|pair| pair.1 == word) else {
                    return Ok(None);
                };
                let ty = self.nested_type(depth)?;
                self.module.intern(op, ty, &[], &[])
            }
        }))
    }

    fn constant_parts(&mut self, ty: Id, scalar: Scalar, depth: u32) -> Result<Id> {
        let parts = self.list(|parser| parser.nested_value(Some(scalar), depth))?;
        self.cursor.expect(')')?;
        let part_type = self.module.part_type(ty, 0).unwrap_or(ty);
        let count = self.module.part_count(ty).unwrap_or(1);
        let fits = |&part: &Id| self.module.is_constant(part) && self.module.ty(part) == part_type;
        if parts.len() != count as usize || !parts.iter().all(fits) {
            return Err(self.cursor.problem("the parts of a constant do not match its type"));
        }
        Ok(if part_type == ty { parts[0] } else { self.module.constant_composite(ty, &parts) })
    }

    fn list(&mut self, mut item: impl FnMut(&mut Self) -> Result<Id>) -> Result<Ids> {
        let mut items: Ids = smallvec::smallvec![item(self)?];
        while items.len() < MOST_WORDS && self.cursor.eat(',') {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// The literal of a constant or of a switch's case.
    pub(super) fn typed_words(&mut self, scalar: Scalar) -> Result {
        let bits = self.cursor.word_as("a number of the right type", |word| scalar_bits(word, scalar))?;
        let bits = if scalar.kind == ScalarKind::Int { scalar.sign_extend(bits) as u64 } else { bits };
        self.literals.push(bits as u32);
        self.literals.extend((scalar.bits == 64).then_some((bits >> 32) as u32));
        Ok(())
    }
}

/// A scalar type, then the length of a vector, then the columns of a matrix.
fn numeric_type(word: &str) -> Option<(Scalar, Vec<u32>)> {
    let mut parts = word.split('x');
    let scalar = match parts.next()? {
        "bool" => Scalar::BOOL,
        name => {
            let kind = SCALAR_LETTERS.iter().find(|pair| name.starts_with(pair.1))?.0;
            let is_width = |&bits: &u8| matches!(bits, 16 | 32 | 64) || bits == 8 && kind != ScalarKind::Float;
            Scalar::new(kind, name[1..].parse().ok().filter(is_width)?)
        }
    };
    let counts: Vec<u32> = parts.take(3).map(|count| count.parse().ok()).collect::<Option<_>>()?;
    (counts.len() <= 2).then_some((scalar, counts))
}

/// `true`, `false`, `1` for an `i32`, `1u` for a `u32` or `1.0` for an `f32`.
fn bare_constant(word: &str, implied: Option<Scalar>) -> Option<(Scalar, u64)> {
    let (scalar, word) = match (word, word.strip_suffix('u'), implied) {
        ("true" | "false", ..) => return Some((Scalar::BOOL, u64::from(word == "true"))),
        (_, Some(digits), _) => (Scalar::U32, digits),
        (.., Some(scalar)) => (scalar, word),
        _ if word.contains(['.', 'e']) && !word.starts_with("0x") => (Scalar::F32, word),
        _ => (Scalar::I32, word),
    };
    scalar_bits(word, scalar).map(|bits| (scalar, bits))
}

/// A hexadecimal number gives the bits themselves.
fn scalar_bits(word: &str, scalar: Scalar) -> Option<u64> {
    match scalar.kind {
        ScalarKind::Float if !word.starts_with("0x") => {
            let value: f64 = if scalar.bits == 32 { word.parse::<f32>().ok()?.into() } else { word.parse().ok()? };
            (!value.is_nan()).then(|| scalar.float_bits(value))
        }
        ScalarKind::Int if !word.starts_with("0x") => {
            let value: i64 = word.parse().ok()?;
            (scalar.sign_extend(value as u64) == value).then_some(value as u64 & scalar.mask())
        }
        _ => number(word).filter(|&bits| bits <= scalar.mask()),
    }
}
