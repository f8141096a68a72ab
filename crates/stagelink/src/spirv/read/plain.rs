//! A short way for the bulk of a module: simple decorations, and ordinary code whose operands are all defined.
//!
//! It reports nothing. Whatever it declines, errors included, goes the general way.

use super::Reader;
use crate::grammar::{OpInfo, Set};
use crate::ir::{Annotation, Block, Decoration, Func, Id, Merge, Op};

const MOST_IDS: usize = 8;

/// Whether an operation can be one more instruction at the end of a block, and nothing else.
static IS_PLAIN: [bool; Op::COUNT] = {
    let mut table: [bool; Op::COUNT] = [false; Op::COUNT];
    let mut index: usize = 0;
    while index < Op::COUNT {
        let op: Op = Op::from_index(index);
        table[index] = op.may_be_code() && !op.is_terminator() && !matches!(op, Op::Phi | Op::UntypedVariableKHR);
        index += 1;
    }
    table
};

impl Reader {
    /// Adds an instruction to the current block, or changes nothing and gives `None`.
    #[inline(always)]
    pub(super) fn plain_code(&mut self, opcode: u32, mut words: &[u32]) -> Option<()> {
        let block: Block = self.block?;
        let mut op: Op = Op::from_opcode(Set::Core, opcode).filter(|op: &Op| IS_PLAIN[op.index()])?;
        let info: &OpInfo = op.info();
        let mut ty: Id = Id::NONE;
        if info.has_type {
            ty = self.defined_id(*words.split_off_first()?).filter(|&ty: &Id| self.module.op(ty).is_type())?;
        }
        let result: Option<u32> = if info.has_result { Some(*words.split_off_first()?) } else { None };
        let id_count: usize = match (op, words) {
            (Op::ExtInst, &[import, number, ref operands @ ..]) => {
                self.sets.get(&self.defined_id(import)?).filter(|&&set: &&Set| set == Set::Glsl)?;
                (op, words) = (Op::from_opcode(Set::Glsl, number)?, operands);
                op.info().operands.plain_ids(words.len())?
            }
            (Op::Variable, [_]) if self.takes_variables(block) => 0,
            (Op::ExtInst | Op::Variable, _) => return None,
            _ => info.operands.plain_ids(words.len())?,
        };
        let (ids, literals): (&[u32], &[u32]) = words.split_at(id_count);
        let mut room: [Id; MOST_IDS] = [Id::NONE; MOST_IDS];
        let args: &mut [Id] = room.get_mut(..ids.len())?;
        for (arg, &word) in args.iter_mut().zip(ids) {
            *arg = self.defined_id(word)?;
        }
        if !matches!(self.module.merge(block), Merge::None) {
            return None;
        }
        let inst: Id = match result {
            // Mentioning an id twice is the same as once.
            Some(word) => self.mention(word).filter(|&id: &Id| self.module.is_removed(id))?,
            None => self.module.placeholder(),
        };
        self.defined += usize::from(result.is_some());
        self.module.append(inst, (block, self.position), op, ty, args, literals);
        Some(())
    }

    /// Adds a decoration whose operands are plain words, or changes nothing and gives `None`.
    pub(super) fn plain_decoration(&mut self, op: Op, words: &[u32]) -> Option<()> {
        let (head, operands): (&[u32], &[u32]) = words.split_at_checked(if op == Op::Decorate { 2 } else { 3 })?;
        let kind: Decoration = Decoration(*head.last()?);
        (Decoration::ENUMERATION.case(kind.0)?.operands.plain_ids(operands.len())? == 0).then_some(())?;
        let target: Id = self.mention(head[0])?;
        self.module.annotate(target, Annotation::new((op == Op::MemberDecorate).then_some(head[1]), kind, operands));
        Some(())
    }

    /// Whether a block opens its function and holds nothing but variables yet.
    fn takes_variables(&self, block: Block) -> bool {
        let last: Id = self.module.terminator(block);
        self.func.is_some_and(|func: Func| self.module.entry_block(func) == block)
            && (last == Id::NONE || self.module.op(last).is_variable())
    }

    /// An id that was replaced with its twin is left to the general way too.
    #[inline(always)]
    fn defined_id(&self, word: u32) -> Option<Id> {
        self.ids.get(word as usize).copied().filter(|&id: &Id| !self.module.is_removed(id))
    }
}
