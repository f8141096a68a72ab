//! Parses the operands and the decorations of an instruction, as the grammar lists them.

use super::cursor::number;
use super::{Parser, Problem, Result, op_named};
use crate::grammar::{ENUMERATIONS, Enumeration, Operand, OperandError, Operands, Set, Source, byte_words};
use crate::ir::text::spelling::{
    FORWARD_REFERENCES, LANE_LETTERS, NO_PERSPECTIVE, PLAIN, decoration_shape, whole_mask,
};
use crate::ir::{
    Access, Alignment, Annotation, BuiltIn, Decoration, Flags, Form, Id, Io, Op, Qualifiers, Scalar, Semantics, Space,
    SystemValue,
};

struct Walk<'a, 't> {
    parser: &'a mut Parser<'t>,
    problem: Option<Problem>,
}

impl Source for Walk<'_, '_> {
    fn is_done(&self) -> bool {
        self.parser.cursor.ends_operands()
    }

    fn take(&mut self, kind: Operand) -> std::result::Result<u32, OperandError> {
        self.parser.operand(kind).map_err(|problem| {
            self.problem = Some(problem);
            OperandError::Missing
        })
    }
}

impl Parser<'_> {
    /// Fills `args` and `literals`.
    pub(super) fn operands(&mut self, op: Op, ty: Id) -> Result {
        match (op, self.module.scalar(ty)) {
            (Op::Constant | Op::SpecConstant, Some(scalar)) => self.typed_words(scalar),
            (Op::Constant | Op::SpecConstant, None) => {
                self.cursor.expect('#')?;
                self.operand(Operand::Word)?;
                self.ids_then_literals()
            }
            (Op::SpecConstantOp, _) => {
                let is_core = |op: &Op| op.info().set == Set::Core;
                let inner = self.cursor.word_as("an operation", |word| op_named(word).filter(is_core))?;
                self.literals.push(inner.info().opcode.into());
                self.walk(&inner.info().operands)
            }
            (Op::Variable, _) if self.module.op(ty) == Op::TypePointer => {
                self.literals.push(self.module.literal(ty, 0));
                self.walk(&Operands::new(&[Operand::Id], 0, 0))
            }
            _ if op.is_memory_access() => {
                let (_, _, args, literals) = self.access(op, ty)?.operands();
                (self.args, self.literals) = (args.to_vec(), literals.to_vec());
                Ok(())
            }
            (Op::LoadSystemValue, _) => {
                let own = self.cursor.try_word(|word| SystemValue::OWN.into_iter().find(|named| named.1 == word));
                let value = match own {
                    Some(named) => named.0.word(),
                    None => self.enumerant(BuiltIn::ENUMERATION)?,
                };
                self.literals.push(value);
                self.operand(Operand::Word).map(drop)
            }
            _ if op.is_barycentric() => {
                if matches!(op, Op::BarycentricAtOffset | Op::BarycentricAtSample) {
                    self.operand(Operand::Id)?;
                }
                self.literals.push(self.cursor.eat_word(NO_PERSPECTIVE).into());
                Ok(())
            }
            // Compilers differ in how many of the trailing debug operands they write.
            _ if op.info().set == Set::Debug => self.walk(&Operands::new(&[Operand::Id], 0, 1)),
            _ if op.info().set == Set::Intrinsic => {
                self.walk(&op.info().operands)?;
                self.ids_then_literals()
            }
            _ => self.walk(&op.info().operands),
        }
    }

    pub(super) fn walk(&mut self, operands: &Operands) -> Result {
        let mut walk = Walk { parser: self, problem: None };
        match (operands.walk(&mut walk), walk.problem) {
            (Ok(()), _) => Ok(()),
            (_, Some(problem)) => Err(problem),
            (Err(OperandError::Missing), _) => Err(self.cursor.expected("another operand")),
            (Err(OperandError::Unknown(kind, value)), _) => Err(self.cursor.problem(format!("unknown {kind} {value}"))),
        }
    }

    fn ids_then_literals(&mut self) -> Result {
        while !self.cursor.ends_operands() {
            let kind = if self.cursor.eat('#') { Operand::Word } else { Operand::Id };
            self.operand(kind)?;
        }
        Ok(())
    }

    pub(super) fn operand(&mut self, kind: Operand) -> Result<u32> {
        let word = match kind {
            Operand::Id => {
                let id = self.value()?;
                self.args.push(id);
                return Ok(0);
            }
            Operand::Text => {
                self.literals.extend(byte_words(&self.cursor.string()?));
                return Ok(0);
            }
            Operand::Word | Operand::Words => self.cursor.number()?,
            Operand::Enum(index) => self.enumerant(&ENUMERATIONS[index as usize])?,
        };
        self.literals.push(word);
        Ok(word)
    }

    pub(super) fn enumerant(&mut self, enumeration: &Enumeration) -> Result<u32> {
        let value = |word: &str| {
            let case = enumeration.cases.iter().find(|case| case.name == word);
            case.map(|case| case.value).or_else(|| number(word))
        };
        let mut word: u32 = 0;
        loop {
            let found = self.cursor.try_word(value);
            word |= found.ok_or_else(|| self.cursor.expected(&format!("a value of {}", enumeration.name)))?;
            if !(enumeration.is_mask && self.cursor.eat('|')) {
                return Ok(word);
            }
        }
    }

    pub(super) fn io(&mut self, op: Op, ty: Id) -> Result<Io> {
        let mut io = Io::new(op, ty, 0);
        if op.is_output_store() {
            let value = self.value()?;
            (io.value, io.ty) = (Some(value), self.module.ty(value));
        }
        io.mask = whole_mask(&self.module, &io);
        while !self.cursor.ends_operands() {
            let start = self.cursor;
            let key = self.cursor.word();
            if let Some(qualifier) = bit_named(Semantics::NAMES, key) {
                io.semantics |= qualifier;
                continue;
            }
            match if self.cursor.eat('=') { key } else { "" } {
                "location" => io.location = self.cursor.number()?,
                "component" => io.component = self.cursor.number()?,
                "slots" => io.slots = self.cursor.number()?,
                "stream" => io.stream = self.cursor.number()?,
                "mask" => io.mask = self.cursor.word_as("lanes, such as xz", lane_mask)?,
                "built_in" => io.built_in = Some(BuiltIn(self.enumerant(BuiltIn::ENUMERATION)?)),
                "vertex" if op.is_arrayed_io() => io.vertex = Some(self.value()?),
                "barycentric" if op == Op::LoadInterpolatedInput => io.barycentric = Some(self.value()?),
                "offset" => io.offset = Some(self.value()?),
                _ => return Err(start.expected("a field or qualifier that this intrinsic has")),
            }
        }
        if op.is_arrayed_io() && io.vertex.is_none() {
            return Err(self.cursor.expected("vertex="));
        }
        if op == Op::LoadInterpolatedInput && io.barycentric.is_none() {
            return Err(self.cursor.expected("barycentric="));
        }
        Ok(io)
    }

    fn access(&mut self, op: Op, ty: Id) -> Result<Access> {
        let is_atomic = |op: &Op| op.is_atomic();
        let atomic = match op {
            Op::Atomic => Some(self.cursor.word_as("an atomic", |word| op_named(word).filter(is_atomic))?),
            _ => None,
        };
        let named = |word: &str| Space::ALL.into_iter().find(|space| space.name() == word);
        let space = self.cursor.word_as("a kind of memory", named)?;
        let variable = if space == Space::Physical { None } else { Some(self.value()?) };
        let mut access = Access { atomic, ..Access::new(space, variable, ty) };
        let mut is_aligned = false;
        while !self.cursor.ends_operands() {
            let start = self.cursor;
            let key = self.cursor.word();
            if let Some(qualifier) = bit_named(Qualifiers::NAMES, key) {
                access.qualifiers |= qualifier;
                continue;
            }
            match if self.cursor.eat('=') { key } else { "" } {
                "index" => access.index = Some(self.value()?),
                "offset" => access.offset = self.value()?,
                "sample" => access.sample = Some(self.value()?),
                "value" => access.value = Some(self.value()?),
                "comparator" => access.comparator = Some(self.value()?),
                "base" => access.base = self.cursor.word_as("a number", |word| word.parse().ok())?,
                "align" => (access.alignment.modulus, is_aligned) = (self.cursor.number()?, true),
                "misalign" => access.alignment.remainder = self.cursor.number()?,
                "scope" => access.scope = self.cursor.number()?,
                "ordering" => access.ordering = self.cursor.number()?,
                _ => return Err(start.expected("a field or qualifier of a memory intrinsic")),
            }
        }
        if !is_aligned {
            if access.alignment.remainder != 0 {
                return Err(self.cursor.expected("align= beside misalign="));
            }
            let is_known = access.offset == Id::NONE || space == Space::Image;
            access.alignment = if is_known { Alignment::START.plus(access.base as u32) } else { Alignment::UNKNOWN };
        }
        access.offset = access.offset.some().unwrap_or_else(|| self.module.uint(0));
        access.flaw(&self.module).map_or(Ok(access), |flaw| Err(self.cursor.problem(flaw)))
    }

    /// Groups in brackets, on this line or opening the next ones.
    pub(super) fn annotations(&mut self, id: Id) -> Result {
        loop {
            let mut ahead = self.cursor;
            if !(ahead.skip_lines() && ahead.eat('[')) {
                return Ok(());
            }
            self.cursor = ahead;
            let member = self.cursor.try_word(number);
            if member.is_some() {
                self.cursor.expect(':')?;
            }
            self.annotation(id, member)?;
            while self.cursor.eat(',') {
                self.annotation(id, member)?;
            }
            self.cursor.expect(']')?;
        }
    }

    fn annotation(&mut self, id: Id, member: Option<u32>) -> Result {
        if let (Some(member), Some('"')) = (member, self.cursor.peek()) {
            self.module.set_member_name(id, member, byte_words(&self.cursor.string()?));
            return Ok(());
        }
        if self.cursor.eat_word(FORWARD_REFERENCES) {
            self.module.add_flags(id, Flags::FORWARD_REFERENCES);
            return Ok(());
        }
        let is_plain = self.cursor.eat_word(PLAIN);
        let kind = Decoration(self.enumerant(Decoration::ENUMERATION)?);
        let (operands, usual) = decoration_shape(kind);
        self.clear_operands();
        self.walk(&operands)?;
        let mut annotation = Annotation::new(member, kind, &self.literals);
        if usual == Form::Ids {
            annotation.operands = self.args.iter().map(|arg| arg.0).collect();
        }
        if !(is_plain && usual == Form::Text) {
            annotation.form = usual;
        }
        self.module.annotate(id, annotation);
        Ok(())
    }

    pub(super) fn selector_scalar(&self) -> Result<Scalar> {
        let scalar = self.module.scalar(self.module.ty(self.args[0]));
        scalar.filter(|scalar| scalar.is_integer()).ok_or_else(|| self.cursor.problem("a switch needs an integer"))
    }
}

fn bit_named<T: Copy>(names: &[(&str, T)], word: &str) -> Option<T> {
    names.iter().find(|named| named.0.eq_ignore_ascii_case(word)).map(|named| named.1)
}

fn lane_mask(word: &str) -> Option<u32> {
    let add = |mask: u32, letter: char| Some(mask | 1 << LANE_LETTERS.find(letter)?);
    number(word).or_else(|| word.chars().try_fold(0, add).filter(|&mask| mask != 0))
}
