//! A short way for the bulk of a module: names, simple decorations, and ordinary instructions whose operands are all defined.
//!
//! It reports nothing. Whatever it declines, errors included, goes the general way.

use super::Reader;
use crate::grammar::{Set, text_length};
use crate::ir::{Annotation, Block, Decoration, Id, Module, Op, Pooled, Span, bit_set};

bit_set! {
    /// The lists that an operation can be one more instruction of, and nothing else.
    Lists(u8) {
        BLOCK = 0,
        GLOBALS = 1,
    }
}

static LISTS: [Lists; Op::COUNT] = {
    let mut table = [Lists::NONE; Op::COUNT];
    let mut index = 0;
    while index < Op::COUNT {
        let op = Op::from_index(index);
        if op.may_be_code() && !op.is_terminator() && !matches!(op, Op::Phi | Op::UntypedVariableKHR) {
            table[index].0 |= Lists::BLOCK.0;
        }
        if op.may_be_global() && op.info().has_result && !matches!(op, Op::ExtInst | Op::SpecConstantOp) {
            table[index].0 |= Lists::GLOBALS.0;
        }
        index += 1;
    }
    table
};

/// An id that was replaced with its twin is left to the general way too.
#[inline(always)]
fn defined_id(module: &Module, ids: &[Id], word: u32) -> Option<Id> {
    ids.get(word as usize).copied().filter(|&id| !module.is_removed(id))
}

impl Reader {
    /// Takes an instruction in, or gives `None`.
    #[inline(always)]
    pub(super) fn plain_instruction(&mut self, opcode: u32, words: &[u32]) -> Option<()> {
        // Each of these arms is compiled for its own operation, and they are most of unoptimized code.
        match (Op::from_opcode(Set::Core, opcode)?, words) {
            (Op::Load, [_, _, _]) => self.plain_operation(Op::Load, &words[..3]),
            (Op::Store, [_, _]) => self.plain_operation(Op::Store, &words[..2]),
            (Op::Variable, [_, _, _]) => self.plain_operation(Op::Variable, &words[..3]),
            (Op::CompositeExtract, [_, _, _, _]) => self.plain_operation(Op::CompositeExtract, &words[..4]),
            (op @ (Op::Name | Op::MemberName), _) if !self.has_structs => self.plain_name(op, words),
            (op @ (Op::Decorate | Op::MemberDecorate), _) if !self.has_structs => self.plain_decoration(op, words),
            (op, _) => self.plain_operation(op, words),
        }
    }

    #[inline(always)]
    fn plain_operation(&mut self, op: Op, words: &[u32]) -> Option<()> {
        let fits = match self.open_block {
            Some(block) => LISTS[op.index()].has(Lists::BLOCK) && (op != Op::Variable || self.takes_variables(block)),
            None => LISTS[op.index()].has(Lists::GLOBALS) && self.func.is_none(),
        };
        let (result, parts) = if fits { self.decode_plainly(op, words)? } else { return None };
        // Only an id with a name, a decoration or an early use has its instruction already.
        let mut unmentioned = Id::NONE;
        let id = match result {
            Some(word) => self.ids.get_mut(word as usize).filter(|_| word != 0)?,
            None => &mut unmentioned,
        };
        if *id == Id::NONE {
            *id = self.module.create_pooled(parts);
        } else if self.module.is_removed(*id) && self.module.resolve(*id) == *id {
            self.module.define_pooled(*id, parts);
            self.undefined -= 1;
        } else {
            return None;
        }
        let inst = *id;
        self.module.set_position(inst, self.position);
        match self.open_block {
            Some(block) => self.module.append(inst, block),
            None => {
                self.has_structs |= op == Op::TypeStruct;
                self.module.declare(inst);
            }
        }
        Some(())
    }

    /// The result as the binary numbers it, and the rest of the instruction.
    #[inline(always)]
    fn decode_plainly(&mut self, mut op: Op, mut words: &[u32]) -> Option<(Option<u32>, Pooled)> {
        let info = op.info();
        let mut ty = Id::NONE;
        if info.has_type {
            ty = *self.ids.get(*words.split_off_first()? as usize).filter(|&&ty| self.module.op(ty).is_type())?;
        }
        let result = if info.has_result { Some(*words.split_off_first()?) } else { None };
        if let (Op::ExtInst, &[import, number, ref operands @ ..]) = (op, words) {
            (defined_id(&self.module, &self.ids, import)? == self.glsl_import).then_some(())?;
            (op, words) = (Op::from_opcode(Set::Glsl, number)?, operands);
        }
        let (ids, literals) = match (op, words) {
            (Op::TypePointer, [_, ids @ ..]) if ids.len() == 1 => (ids, Span::new(self.end - 2, 1)),
            (Op::Variable, [_, ids @ ..]) if ids.len() <= 1 => (ids, Span::new(self.end - words.len(), 1)),
            (Op::ExtInst, _) => return None,
            _ => {
                let (ids, literals) = words.split_at(op.info().operands.plain_ids(words.len())?);
                (ids, Span::new(self.end - literals.len(), literals.len()))
            }
        };
        let args = self.module.pool_args(ids, |module, word| defined_id(module, &self.ids, word))?;
        Some((result, Pooled { op, ty, args, literals }))
    }

    #[inline(always)]
    fn plain_name(&mut self, op: Op, words: &[u32]) -> Option<()> {
        let (head, text) = words.split_at_checked(if op == Op::Name { 1 } else { 2 })?;
        (text_length(text)? == text.len()).then_some(())?;
        let (target, start) = (self.mention(head[0])?, self.end - text.len());
        match head.get(1) {
            Some(&member) => self.module.set_pooled_member_name(target, member, start),
            None => self.module.set_pooled_name(target, start),
        }
        Some(())
    }

    /// A decoration is plain if its operands are words.
    fn plain_decoration(&mut self, op: Op, words: &[u32]) -> Option<()> {
        self.func.is_none().then_some(())?;
        let (head, operands) = words.split_at_checked(if op == Op::Decorate { 2 } else { 3 })?;
        let kind = Decoration(*head.last()?);
        (Decoration::ENUMERATION.case(kind.0)?.operands.plain_ids(operands.len())? == 0).then_some(())?;
        let target = self.mention(head[0])?;
        self.module.annotate(target, Annotation::new((op == Op::MemberDecorate).then_some(head[1]), kind, operands));
        Some(())
    }

    /// Whether a block opens its function and holds nothing but variables yet.
    fn takes_variables(&self, block: Block) -> bool {
        let last = self.module.terminator(block);
        self.func.is_some_and(|func| self.module.entry_block(func) == block)
            && (last == Id::NONE || self.module.op(last).is_variable())
    }
}
