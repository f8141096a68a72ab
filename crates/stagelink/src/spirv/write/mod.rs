//! Encodes a module. Only what its entry points and declarations need is written, with ids numbered afresh.

mod body;
mod declarations;

use super::{MAGIC, MAX_ID_BOUND};
use crate::grammar::{Operand, OperandError, Set, Source, text_length};
use crate::ir::{Block, Flags, Id, Module, OPENCL_DEBUG_SET, Op, Site, Table};
use crate::{Error, ErrorKind};

/// Writes a module whose intrinsics have been raised.
pub(crate) fn write(module: &Module) -> Result<Vec<u32>, Error> {
    let mut writer = Writer {
        module,
        out: Vec::with_capacity(module.id_count() * 2),
        numbers: Table::new(module.id_count(), 0),
        labels: Table::new(module.block_count(), 0),
        bound: 1,
        numbered: Vec::with_capacity(module.id_count()),
        glsl_import: 0,
        debug_import: 0,
        debug_none: 0,
        has_opencl_debug: module.header.iter().any(|&id| module.imports(id, OPENCL_DEBUG_SET)),
        site: Site::NONE,
        error: None,
    };
    let words = writer.module_words();
    match writer.error {
        Some(error) => Err(error),
        None if writer.bound > MAX_ID_BOUND => Err(Error::new(ErrorKind::Limit, "the result has too many ids")),
        None => Ok(words),
    }
}

struct Writer<'a> {
    module: &'a Module,
    out: Vec<u32>,
    /// The id in the binary, or 0 for what nothing has mentioned.
    numbers: Table<Id, u32>,
    labels: Table<Block, u32>,
    bound: u32,
    /// Everything that has a number, in the order in which it got it. At last, only what has a name or decorations.
    numbered: Vec<Id>,
    glsl_import: u32,
    debug_import: u32,
    debug_none: u32,
    has_opencl_debug: bool,
    /// The line and scope that hold at the end of `out`.
    site: Site,
    error: Option<Error>,
}

/// Interleaves the ids and literals of one instruction.
struct Encoder<'a, 'm> {
    writer: &'a mut Writer<'m>,
    inst: Id,
    next_arg: usize,
    literals: &'m [u32],
}

impl Source for Encoder<'_, '_> {
    fn is_done(&self) -> bool {
        self.literals.is_empty() && self.next_arg == self.writer.module.arg_count(self.inst)
    }

    #[inline]
    fn take(&mut self, kind: Operand) -> Result<u32, OperandError> {
        if kind == Operand::Id {
            let arg = self.writer.module.get_arg(self.inst, self.next_arg).ok_or(OperandError::Missing)?;
            self.next_arg += 1;
            self.writer.push_id(arg);
            return Ok(0);
        }
        let word = *self.literals.first().ok_or(OperandError::Missing)?;
        let length = match kind {
            Operand::Text => text_length(self.literals).ok_or(OperandError::Missing)?,
            Operand::Words => self.literals.len(),
            _ => 1,
        };
        self.writer.out.extend(self.literals[..length].iter().copied());
        self.literals = &self.literals[length..];
        Ok(word)
    }
}

impl<'m> Writer<'m> {
    /// The sections are made last to first, since each decides what the earlier ones must hold.
    fn module_words(&mut self) -> Vec<u32> {
        let module = self.module;
        self.mention_roots();
        let mut next = 0;
        while let Some(&id) = self.numbered.get(next) {
            next += 1;
            if module.op(id) == Op::Function {
                let func = module.func_of(id);
                self.function(func);
            }
            if module.block_of(id) == Block::NONE || module.flags(id).has(Flags::DECORATED) {
                self.mention_needs(id);
            }
        }
        let functions = std::mem::replace(&mut self.out, Vec::with_capacity(1024));
        self.globals();
        let capacity = functions.len() + 3 * self.out.len();
        let globals = std::mem::replace(&mut self.out, Vec::with_capacity(capacity));
        self.out.extend([MAGIC, module.version, module.generator, 0, 0]);
        self.numbered.retain(|&id| module.flags(id) != Flags::NONE || module.has_name(id));
        self.header();
        self.annotations();
        self.out.extend_from_slice(&globals);
        self.out.extend_from_slice(&functions);
        self.out[3] = self.bound;
        std::mem::take(&mut self.out)
    }

    #[cold]
    fn fail(&mut self, kind: ErrorKind, message: String) {
        self.error.get_or_insert(Error::new(kind, message));
    }

    fn fresh(&mut self) -> u32 {
        self.bound += 1;
        self.bound - 1
    }

    #[inline(always)]
    fn number(&mut self, id: Id) -> u32 {
        match self.numbers[id] {
            0 => self.first_mention(id),
            number => number,
        }
    }

    #[cold]
    fn fail_on_removed(&mut self, id: Id) {
        self.fail(ErrorKind::Internal, format!("{id:?} is used although it was removed"));
    }

    #[inline]
    fn first_mention(&mut self, id: Id) -> u32 {
        if self.module.is_removed(id) {
            self.fail_on_removed(id);
        }
        let number = self.fresh();
        self.numbers[id] = number;
        self.numbered.push(id);
        number
    }

    #[inline(always)]
    fn push_id(&mut self, id: Id) {
        let number = self.number(id);
        self.out.push(number);
    }

    /// Starts an instruction. Returns what `end` needs.
    #[inline]
    fn begin(&mut self, op: Op) -> usize {
        self.out.push(op.info().opcode.into());
        self.out.len() - 1
    }

    #[inline]
    fn end(&mut self, start: usize) {
        let length = self.out.len() - start;
        if length > usize::from(u16::MAX) {
            self.fail(ErrorKind::Limit, "an instruction of the result has more than 65,535 words".into());
        }
        self.out[start] |= (length as u32) << 16;
    }

    #[inline]
    fn raw(&mut self, op: Op, words: &[u32]) {
        let start = self.begin(op);
        words.iter().for_each(|&word| self.out.push(word));
        self.end(start);
    }

    fn import(&mut self, set: Set) -> u32 {
        let slot = if set == Set::Glsl { &mut self.glsl_import } else { &mut self.debug_import };
        if *slot == 0 {
            (*slot, self.bound) = (self.bound, self.bound + 1);
        }
        *slot
    }

    fn instruction(&mut self, inst: Id) {
        let op = self.module.op(inst);
        let info = op.info();
        if info.set != Set::Core || op == Op::ExtInst {
            return self.foreign_instruction(inst, op);
        }
        let start = self.out.len();
        if info.has_type && info.has_result {
            let head = [info.opcode.into(), self.number(self.module.ty(inst)), self.number(inst)];
            self.out.extend_from_slice(&head);
        } else {
            self.out.push(info.opcode.into());
            if info.has_result {
                self.push_id(inst);
            }
        }
        self.operands(inst);
        self.end(start);
    }

    /// An instruction that is not one of SPIR-V's core.
    #[inline(never)]
    fn foreign_instruction(&mut self, inst: Id, op: Op) {
        let (module, set) = (self.module, op.info().set);
        if set == Set::Intrinsic && op != Op::Unwritten {
            return self.fail(ErrorKind::Internal, format!("{} has no form in SPIR-V", op.name()));
        }
        let start = self.begin(match op {
            Op::Unwritten => Op::ConstantNull,
            _ if set == Set::Debug && self.has_opencl_debug => Op::ExtInst,
            _ if module.flags(inst).has(Flags::FORWARD_REFERENCES) => Op::ExtInstWithForwardRefsKHR,
            _ => Op::ExtInst,
        });
        self.push_id(module.ty(inst));
        // A line or scope is written once for each run of instructions that has it.
        let is_marker = matches!(op, Op::DebugLine | Op::DebugScope);
        let result = if is_marker { self.fresh() } else { self.number(inst) };
        self.out.push(result);
        if let Set::Glsl | Set::Debug = set {
            let import = self.import(set);
            self.out.extend([import, op.info().opcode.into()]);
            for (index, arg) in module.args(inst).enumerate() {
                if self.is_debug_literal(op, index) {
                    self.debug_literal(op, arg);
                } else if set == Set::Debug && module.is_removed(arg) {
                    self.out.push(self.debug_none);
                } else {
                    self.push_id(arg);
                }
            }
        } else if op == Op::ExtInst {
            self.walk_operands(inst);
        }
        self.end(start);
    }

    fn is_debug_literal(&self, op: Op, operand: usize) -> bool {
        self.has_opencl_debug && op.info().set == Set::Debug && op.is_opencl_debug_literal(operand)
    }

    fn debug_literal(&mut self, op: Op, constant: Id) {
        match self.module.constant_u32(constant) {
            Some(value) => self.out.push(value),
            None => self.fail(ErrorKind::Invalid, format!("{} needs a constant for {constant:?}", op.name())),
        }
    }

    #[inline(always)]
    fn operands(&mut self, inst: Id) {
        let module = self.module;
        let (op, ids, mut literals) = (module.op(inst), module.arg_count(inst), module.literals(inst));
        if !literals.is_empty() && ids > 0 {
            if op == Op::TypePointer || op == Op::Variable {
                self.out.extend(literals.split_off_first());
            } else if op.info().operands.plain_ids(ids + literals.len()) != Some(ids) {
                return self.walk_operands(inst);
            }
        }
        module.args(inst).for_each(|arg| self.push_id(arg));
        literals.iter().for_each(|&word| self.out.push(word));
    }

    #[inline(never)]
    fn walk_operands(&mut self, inst: Id) {
        let (mut op, mut literals) = (self.module.op(inst), self.module.literals(inst));
        if op == Op::SpecConstantOp {
            self.out.push(literals[0]);
            (op, literals) = (Op::from_opcode(Set::Core, literals[0]).unwrap_or(op), &literals[1..]);
        }
        let operands = &op.info().operands;
        let mut encoder = Encoder { writer: self, inst, next_arg: 0, literals };
        if operands.walk(&mut encoder).is_err() || !encoder.is_done() {
            self.fail(ErrorKind::Invalid, format!("the operands of Op{} do not fit the grammar", op.name()));
        }
    }
}
