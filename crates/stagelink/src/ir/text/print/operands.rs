//! Prints operands: values, types and constants in place, literals, and the fields of IO intrinsics.

use std::fmt::Write as _;

use super::{Printer, push_quoted, put};
use crate::grammar::{
    ENUMERATIONS, Enumeration, Operand, OperandError, Operands, Set, Source, text_bytes, text_length,
};
use crate::ir::text::spelling::{
    LANE_LETTERS, NO_PERSPECTIVE, REMOVED, SCALAR_LETTERS, TYPED_WORDS, op_name, whole_mask,
};
use crate::ir::{
    Access, Alignment, Id, Io, Op, Qualifiers, Scalar, ScalarKind, Semantics, Space, StorageClass, SystemValue,
};

/// Interleaves the ids and literals of one instruction.
struct Walk<'a, 'm> {
    printer: &'a mut Printer<'m>,
    args: &'a [Id],
    literals: &'a [u32],
}

impl Source for Walk<'_, '_> {
    fn is_done(&self) -> bool {
        self.args.is_empty() && self.literals.is_empty()
    }

    fn take(&mut self, kind: Operand) -> Result<u32, OperandError> {
        if kind == Operand::Id {
            self.printer.operand(*self.args.split_off_first().ok_or(OperandError::Missing)?);
            return Ok(0);
        }
        let word = *self.literals.first().ok_or(OperandError::Missing)?;
        let length = if kind == Operand::Text { text_length(self.literals).ok_or(OperandError::Missing)? } else { 1 };
        self.printer.out.push(' ');
        match kind {
            Operand::Text => push_quoted(&mut self.printer.out, &text_bytes(self.literals)),
            Operand::Enum(index) => self.printer.enumerant(&ENUMERATIONS[index as usize], word),
            _ => put!(self.printer, "{word}"),
        }
        self.literals = &self.literals[length..];
        Ok(word)
    }
}

impl Printer<'_> {
    pub(super) fn operands(&mut self, id: Id) {
        let module = self.module;
        let (op, literals) = (module.op(id), module.literals(id));
        let args = &module.arg_list(id);
        if let Some(io) = module.io(id) {
            return self.io(&io);
        }
        if let Some(access) = module.access(id) {
            return self.access(&access);
        }
        if let Some((value, component)) = module.system_value(id) {
            match (value, SystemValue::OWN.iter().find(|named| named.0 == value)) {
                (SystemValue::BuiltIn(built_in), _) => put!(self, " {built_in:?}"),
                (_, named) => put!(self, " {}", named.map_or("", |named| named.1)),
            }
            return put!(self, " {component}");
        }
        let inner = literals.first().and_then(|&opcode| Op::from_opcode(Set::Core, opcode));
        match (op, inner) {
            (Op::Constant | Op::SpecConstant, _) => self.typed_words(module.ty(id), literals),
            (Op::SpecConstantOp, Some(inner)) => {
                put!(self, " {}", op_name(inner));
                self.walk(&inner.info().operands, args, &literals[1..]);
            }
            (Op::Variable, _) if module.storage_class(id).is_some_and(|storage| literals == [storage.0]) => {
                self.walk(&Operands::INTRINSIC, args, &[]);
            }
            _ if op.is_barycentric() && matches!(literals, [0 | 1]) => {
                self.walk(&Operands::INTRINSIC, args, &[]);
                if literals == [1] {
                    put!(self, " {NO_PERSPECTIVE}");
                }
            }
            _ => self.walk(&op.info().operands, args, literals),
        }
    }

    /// What the grammar does not account for follows at the end: ids, then literals marked with `#`.
    pub(super) fn walk(&mut self, operands: &Operands, args: &[Id], literals: &[u32]) {
        let mut walk = Walk { printer: self, args, literals };
        let _ = operands.walk(&mut walk);
        walk.args.iter().for_each(|&arg| walk.printer.operand(arg));
        walk.literals.iter().for_each(|word| put!(walk.printer, " #{word}"));
    }

    fn enumerant(&mut self, enumeration: &Enumeration, word: u32) {
        let bits = (0..32).map(|bit| word & 1 << bit).filter(|&bit| bit != 0);
        let values = if enumeration.is_mask && word != 0 { bits.collect() } else { vec![word] };
        for (index, value) in values.into_iter().enumerate() {
            self.out.push_str(if index == 0 { "" } else { "|" });
            match enumeration.case(value) {
                Some(case) => self.out.push_str(case.name),
                None => put!(self, "{value}"),
            }
        }
    }

    fn io(&mut self, io: &Io) {
        io.value.into_iter().for_each(|value| self.operand(value));
        if let Some(built_in) = io.built_in {
            put!(self, " built_in={built_in:?}");
        }
        if io.built_in.is_none() || io.location != 0 {
            put!(self, " location={}", io.location);
        }
        if io.component != 0 {
            put!(self, " component={}", io.component);
        }
        self.fields(&[("vertex", io.vertex), ("barycentric", io.barycentric), ("offset", io.offset)]);
        if io.slots != 1 {
            put!(self, " slots={}", io.slots);
        }
        if io.mask != whole_mask(self.module, io) {
            let lanes = LANE_LETTERS.chars().enumerate().filter(|lane| io.mask >> lane.0 & 1 != 0);
            match io.mask {
                1..16 => put!(self, " mask={}", lanes.map(|lane| lane.1).collect::<String>()),
                mask => put!(self, " mask={mask}"),
            }
        }
        if io.stream != 0 {
            put!(self, " stream={}", io.stream);
        }
        for (name, _) in Semantics::NAMES.iter().filter(|named| io.semantics.has(named.1)) {
            put!(self, " {}", name.to_ascii_lowercase());
        }
    }

    fn access(&mut self, access: &Access) {
        access.atomic.into_iter().for_each(|op| put!(self, " {}", op.name()));
        put!(self, " {}", access.space.name());
        access.variable.into_iter().for_each(|variable| self.operand(variable));
        let is_zero = self.inline_number(access.offset) == Some((Scalar::U32, 0));
        let offset = Some(access.offset).filter(|_| !is_zero);
        self.fields(&[("index", access.index), ("offset", offset), ("sample", access.sample)]);
        if access.base != 0 {
            put!(self, " base={}", access.base);
        }
        if access.alignment != Alignment::START.plus(access.base as u32) || !is_zero && access.space != Space::Image {
            put!(self, " align={}", access.alignment.modulus);
            if access.alignment.remainder != 0 {
                put!(self, " misalign={}", access.alignment.remainder);
            }
        }
        self.fields(&[("value", access.value), ("comparator", access.comparator)]);
        for (key, word) in [("scope", access.scope), ("ordering", access.ordering)].into_iter().filter(|it| it.1 != 0) {
            put!(self, " {key}={word}");
        }
        for (name, _) in Qualifiers::NAMES.iter().filter(|named| access.qualifiers.has(named.1)) {
            put!(self, " {}", name.to_ascii_lowercase());
        }
    }

    fn fields(&mut self, fields: &[(&str, Option<Id>)]) {
        for &(key, id) in fields {
            if let Some(id) = id {
                put!(self, " {key}=");
                self.value(id);
            }
        }
    }

    pub(super) fn operand(&mut self, id: Id) {
        self.out.push(' ');
        self.value(id);
    }

    fn value(&mut self, id: Id) {
        match self.plan.names[id].as_str() {
            _ if self.module.is_removed(id) => self.out.push_str(REMOVED),
            _ if self.plan.depth[id] != 0 && self.module.op(id).is_type() => self.inline_type(id),
            _ if self.plan.depth[id] != 0 => self.inline_constant(id),
            "" => put!(self, "%?{}", id.0),
            name => self.out.push_str(name),
        }
    }

    fn list(&mut self, id: Id, mut each: impl FnMut(&mut Self, Id)) {
        for (index, part) in self.module.args(id).enumerate() {
            self.out.push_str(if index == 0 { "" } else { ", " });
            each(self, part);
        }
    }

    fn inline_type(&mut self, ty: Id) {
        let module = self.module;
        match (module.op(ty), module.scalar(ty)) {
            (Op::TypeVoid, _) => return self.out.push_str("void"),
            (Op::TypeVector | Op::TypeMatrix, _) => {
                self.value(module.arg(ty, 0));
                return put!(self, "x{}", module.literal(ty, 0));
            }
            (_, Some(scalar)) => {
                return match SCALAR_LETTERS.iter().find(|pair| pair.0 == scalar.kind) {
                    Some((_, letter)) => put!(self, "{letter}{}", scalar.bits),
                    None => self.out.push_str("bool"),
                };
            }
            (Op::TypePointer, _) => put!(self, "ptr<{:?}, ", StorageClass(module.literal(ty, 0))),
            (Op::TypeFunction, _) => self.out.push_str("fn<"),
            _ => self.out.push_str("array<"),
        }
        self.list(ty, |printer, part| match printer.inline_number(part) {
            Some((Scalar::U32, length)) => put!(printer, "{length}"),
            Some((Scalar::I32, length)) => put!(printer, "i32({})", length as i32),
            _ => printer.value(part),
        });
        self.out.push('>');
    }

    fn inline_number(&self, id: Id) -> Option<(Scalar, u64)> {
        let is_number = self.plan.depth[id] != 0 && self.module.op(id) == Op::Constant;
        self.module.scalar(self.module.ty(id)).zip(self.module.constant_bits(id)).filter(|_| is_number)
    }

    fn inline_constant(&mut self, id: Id) {
        let (op, ty) = (self.module.op(id), self.module.ty(id));
        if let Some((_, word)) = TYPED_WORDS.iter().find(|pair| pair.0 == op) {
            put!(self, "{word}<");
            self.value(ty);
            return self.out.push('>');
        }
        match (op, self.inline_number(id)) {
            (Op::ConstantTrue | Op::ConstantFalse, _) => put!(self, "{}", op == Op::ConstantTrue),
            (_, Some((Scalar::I32, bits))) => self.number(Scalar::I32, bits),
            (_, Some((Scalar::U32, bits))) => put!(self, "{bits}u"),
            (_, Some((Scalar::F32, bits))) if Scalar::F32.float_value(bits).is_finite() => {
                self.number(Scalar::F32, bits);
            }
            (_, number) => {
                self.value(ty);
                self.out.push('(');
                number.into_iter().for_each(|(scalar, bits)| self.number(scalar, bits));
                self.list(id, |printer, part| match printer.inline_number(part) {
                    Some((scalar, bits)) => printer.number(scalar, bits),
                    None => printer.value(part),
                });
                self.out.push(')');
            }
        }
    }

    /// The literal of a constant or of a switch's case. A type without arithmetic here shows its words.
    pub(super) fn typed_words(&mut self, ty: Id, words: &[u32]) {
        match self.module.scalar(ty) {
            Some(scalar) => {
                self.out.push(' ');
                let bits = words.iter().rev().fold(0, |bits, &word| bits << 32 | u64::from(word));
                self.number(scalar, bits & scalar.mask());
            }
            None => words.iter().for_each(|word| put!(self, " #{word}")),
        }
    }

    /// The shortest spelling that gives the same bits back.
    fn number(&mut self, scalar: Scalar, bits: u64) {
        match scalar.kind {
            ScalarKind::Int => put!(self, "{}", scalar.sign_extend(bits)),
            ScalarKind::Float => match scalar.float_value(bits) {
                value if value.is_nan() => put!(self, "{bits:#x}"),
                value if scalar.bits == 64 => put!(self, "{value:?}"),
                value => put!(self, "{:?}", value as f32),
            },
            _ => put!(self, "{bits}"),
        }
    }
}
