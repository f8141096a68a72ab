//! Decodes a module. It checks what it takes to build the IR: lengths, ids, order and layout.
//! The validator does the rest.

mod body;
mod declarations;
mod plain;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{MAGIC, MAX_ID_BOUND, MAX_MODULE_BYTES};
use crate::grammar::{Operand, OperandError, Operands, Set, Source, text_length};
use crate::ir::{Block, Effect, Flags, Func, Id, Module, Op, Position, Site};
use crate::{Error, ErrorKind};

type Result<T = ()> = std::result::Result<T, Error>;

/// Reads and validates a module in either byte order.
pub(crate) fn read(words: &[u32]) -> Result<Module> {
    let mut module = decode(words)?;
    crate::validate::admit(&mut module).map_err(|fault| fault.into_error(&module))?;
    Ok(module)
}

pub(super) fn decode(words: &[u32]) -> Result<Module> {
    if words.len() > MAX_MODULE_BYTES / 4 {
        return Err(Error::new(ErrorKind::Limit, format!("the module is larger than {} MiB", MAX_MODULE_BYTES >> 20)));
    }
    match *words {
        [MAGIC, version, generator, bound, _, ..] => Reader::new(words, version, generator, bound)?.run(words),
        [MAGIC, ..] => Err(Error::invalid("the module is truncated: it ends inside its header")),
        [first, ..] if first.swap_bytes() == MAGIC => {
            decode(&words.iter().map(|word| word.swap_bytes()).collect::<Vec<u32>>())
        }
        _ => Err(Error::invalid("not a SPIR-V module: it does not start with the magic number")),
    }
}

struct Reader {
    module: Module,
    /// For each id of the binary. An id gets its instruction, a `Nop` at first, when it is first mentioned.
    ids: Vec<Id>,
    /// How many are mentioned, but not defined yet.
    undefined: usize,
    args: Vec<Id>,
    literals: Vec<u32>,
    /// Where the current instruction ends, in the binary and in the module's word pool, which starts with a copy of it.
    end: usize,
    sets: FxHashMap<Id, Set>,
    /// Whether `Set::Debug` is OpenCL.DebugInfo.100.
    has_opencl_debug: bool,
    /// The latest import of GLSL.std.450.
    glsl_import: Id,
    /// Operands that were used before their definition, which only a function may be.
    early_uses: Vec<Id>,
    forward_pointers: FxHashSet<Id>,
    entry_functions: Vec<Id>,
    /// From then on, annotations could only be entered one by one, in quadratic time.
    has_structs: bool,
    /// The target of each decoration that a group has handed out.
    grouped: Vec<Id>,
    site: Site,
    position: Position,
    func: Option<Func>,
    block: Option<Block>,
    /// That block, until its merge instruction is read.
    open_block: Option<Block>,
    body: body::Pending,
}

/// The operands of one instruction, being sorted into ids and literals.
struct Decoder<'a> {
    reader: &'a mut Reader,
    words: &'a [u32],
    bad_id: Option<u32>,
}

impl Source for Decoder<'_> {
    fn is_done(&self) -> bool {
        self.words.is_empty()
    }

    #[inline]
    fn take(&mut self, kind: Operand) -> std::result::Result<u32, OperandError> {
        let word = self.words[0];
        let length = match kind {
            Operand::Text => text_length(self.words).ok_or(OperandError::Missing)?,
            Operand::Words => self.words.len(),
            _ => 1,
        };
        if kind != Operand::Id {
            self.words[..length].iter().for_each(|&word| self.reader.literals.push(word));
        } else if let Some(id) = self.reader.mention(word) {
            self.reader.args.push(id);
        } else {
            self.bad_id = Some(word);
        }
        self.words = &self.words[length..];
        Ok(word)
    }
}

fn unsupported(what: String) -> Error {
    Error::new(ErrorKind::Unsupported, format!("{what} is not known to this release"))
}

#[cold]
fn malformed(op: Op, problem: &str) -> Error {
    Error::invalid(format!("Op{} {problem}", op.name()))
}

/// Later revisions of an extension have added operands to its instructions.
#[cold]
fn miscounted(op: Op, has_too_many: bool) -> Error {
    if has_too_many && op.is_extension() {
        return unsupported(format!("the last operand of this Op{}", op.name()));
    }
    malformed(op, "has the wrong number of operands")
}

#[cold]
fn out_of_bounds(id: u32) -> Error {
    Error::invalid(format!("id {id} is outside the module's bound"))
}

impl Reader {
    fn new(words: &[u32], version: u32, generator: u32, bound: u32) -> Result<Reader> {
        if version & 0xffff_00ff != 0x1_0000 {
            return Err(Error::invalid(format!("{version:#x} is not a SPIR-V version")));
        }
        if version > 0x1_0600 {
            return Err(unsupported(format!("SPIR-V 1.{}", version >> 8 & 0xff)));
        }
        if bound > MAX_ID_BOUND {
            let message = format!("the id bound {bound} is past SPIR-V's limit of {MAX_ID_BOUND}");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        let mut module = Module::around(version, words.len(), words);
        module.generator = generator;
        Ok(Reader {
            module,
            ids: vec![Id::NONE; bound as usize],
            undefined: 0,
            args: Vec::with_capacity(32),
            literals: Vec::with_capacity(32),
            end: 0,
            sets: FxHashMap::default(),
            has_opencl_debug: false,
            glsl_import: Id::NONE,
            early_uses: Vec::new(),
            forward_pointers: Default::default(),
            entry_functions: Vec::new(),
            has_structs: false,
            grouped: Vec::new(),
            site: Site::NONE,
            position: Position::NONE,
            func: None,
            block: None,
            open_block: None,
            body: body::Pending::new(words.len() / 4),
        })
    }

    fn run(mut self, words: &[u32]) -> Result<Module> {
        let mut rest = &words[5..];
        while let Some(&head) = rest.first() {
            let at = (words.len() - rest.len()) * 4;
            let Some((instruction, tail)) = rest.split_at_checked((head >> 16) as usize) else {
                return Err(Error::invalid(format!(
                    "the module is truncated: it ends inside the instruction at byte {at}"
                )));
            };
            if instruction.is_empty() {
                return Err(Error::invalid(format!("the instruction at byte {at} has no length")));
            }
            self.end = words.len() - tail.len();
            if self.plain_instruction(head & 0xffff, &instruction[1..]).is_none() {
                self.instruction(head & 0xffff, &instruction[1..])
                    .map_err(|error| Error::new(error.kind(), format!("{error} (at byte {at})")))?;
            }
            rest = tail;
        }
        self.finish()
    }

    fn finish(mut self) -> Result<Module> {
        let has_memory_model = self.module.header.iter().any(|&id| self.module.op(id) == Op::MemoryModel);
        if self.func.is_some() || !has_memory_model {
            return Err(Error::invalid("the module is truncated: it ends before its last function does"));
        }
        if self.undefined != 0 {
            let is_undefined = |&id: &Id| id != Id::NONE && self.module.is_removed(self.module.resolve(id));
            let id = self.ids.iter().position(is_undefined).unwrap_or(0);
            return Err(Error::invalid(format!("id {id} is used but never defined; the module may be truncated")));
        }
        if self.early_uses.iter().chain(&self.entry_functions).any(|&id| self.module.op(id) != Op::Function) {
            return Err(Error::invalid("an id that is not a function is used before its definition"));
        }
        if self
            .forward_pointers
            .iter()
            .any(|&id| self.module.op(id) != Op::TypePointer && self.module.op(id) != Op::TypeUntypedPointerKHR)
        {
            return Err(malformed(Op::TypeForwardPointer, "names no pointer type"));
        }
        self.drop_repeated_decorations();
        for (index, &function) in self.entry_functions.iter().enumerate() {
            self.module.entries[index].func = self.module.func_of(function);
        }
        Ok(self.module)
    }

    #[inline(always)]
    fn mention(&mut self, word: u32) -> Option<Id> {
        let slot = self.ids.get_mut(word as usize).filter(|_| word != 0)?;
        if *slot == Id::NONE {
            *slot = self.module.placeholder();
            self.undefined += 1;
        }
        Some(self.module.resolve(*slot))
    }

    #[inline]
    fn id(&mut self, word: u32) -> Result<Id> {
        self.mention(word).ok_or_else(|| out_of_bounds(word))
    }

    #[inline(always)]
    fn take_id(&mut self, op: Op, words: &mut &[u32]) -> Result<Id> {
        self.id(*words.split_off_first().ok_or_else(|| malformed(op, "lacks operands"))?)
    }

    #[inline(never)]
    fn instruction(&mut self, opcode: u32, mut words: &[u32]) -> Result {
        let mut op = Op::from_opcode(Set::Core, opcode).ok_or_else(|| unsupported(format!("opcode {opcode}")))?;
        let ty = if op.info().has_type { self.take_id(op, &mut words)? } else { Id::NONE };
        let result = if op.info().has_result { self.take_id(op, &mut words)? } else { Id::NONE };
        if op.info().has_type && !self.module.op(ty).is_type() {
            return Err(malformed(op, "has a result type that is not a type"));
        }
        if result != Id::NONE {
            if !self.module.is_removed(result) {
                return Err(malformed(op, "defines an id a second time"));
            }
            self.undefined -= 1;
        }
        self.args.clear();
        self.literals.clear();
        if self.has_structs && op.is_annotation() {
            return Err(malformed(op, "comes after the types"));
        }
        self.has_structs |= op == Op::TypeStruct;
        match op {
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => op = self.extended(op, result, words)?,
            Op::SpecConstantOp => {
                let inner = words.first().and_then(|&opcode| Op::from_opcode(Set::Core, opcode));
                self.literals.extend(words.first());
                let inner = inner.ok_or_else(|| malformed(op, "has no known operation"))?;
                self.decode(op, &inner.info().operands, &words[1..])?;
            }
            Op::Switch => self.decode_switch(words)?,
            _ => self.decode(op, &op.info().operands, words)?,
        }
        match op {
            Op::Nop => Ok(()),
            Op::Line | Op::NoLine | Op::DebugLine | Op::DebugNoLine | Op::DebugScope | Op::DebugNoScope => {
                self.move_site(op, ty, result)
            }
            _ if self.func.is_some() || op == Op::Function => self.body_instruction(op, ty, result),
            _ => self.declaration(op, ty, result),
        }
    }

    #[inline(always)]
    fn decode(&mut self, op: Op, operands: &Operands, words: &[u32]) -> Result {
        if let Some(ids) = operands.plain_ids(words.len()) {
            words[ids..].iter().for_each(|&word| self.literals.push(word));
            return self.decode_ids(&words[..ids]);
        }
        self.decode_by_grammar(op, operands, words)
    }

    fn decode_by_grammar(&mut self, op: Op, operands: &Operands, words: &[u32]) -> Result {
        let mut decoder = Decoder { reader: self, words, bad_id: None };
        match (operands.walk(&mut decoder), decoder.bad_id) {
            (_, Some(id)) => Err(out_of_bounds(id)),
            (Ok(()), None) if decoder.is_done() => Ok(()),
            (Err(OperandError::Unknown(kind, value)), None) => Err(unsupported(format!("{kind} {value}"))),
            (walked, None) => Err(miscounted(op, walked.is_ok())),
        }
    }

    #[inline]
    fn decode_ids(&mut self, words: &[u32]) -> Result {
        for &word in words {
            let id = self.id(word)?;
            self.args.push(id);
        }
        Ok(())
    }

    /// Decodes an extended instruction, and returns the operation that the IR has for it.
    fn extended(&mut self, op: Op, result: Id, words: &[u32]) -> Result<Op> {
        let &[import, number, ref operands @ ..] = words else { return Err(malformed(op, "lacks operands")) };
        let import = self.id(import)?;
        if self.module.op(import) != Op::ExtInstImport {
            return Err(malformed(op, "names no instruction set"));
        }
        if op == Op::ExtInstWithForwardRefsKHR {
            self.module.add_flags(result, Flags::FORWARD_REFERENCES);
        }
        let set = self.sets.get(&import).copied();
        if set == Some(Set::Debug) && self.has_opencl_debug {
            return self.opencl_debug(number, result, operands);
        }
        match set.and_then(|set| Op::from_opcode(set, number)) {
            Some(known) if set == Some(Set::Glsl) => {
                self.decode(known, &known.info().operands, operands).map(|()| known)
            }
            // Compilers differ in how many of the trailing debug operands they write.
            Some(known) => self.decode_ids(operands).map(|()| known),
            None if set == Some(Set::Glsl) => Err(unsupported(format!("GLSL.std.450 instruction {number}"))),
            None => {
                self.args.push(import);
                self.literals.push(number);
                self.decode_ids(operands).map(|()| Op::ExtInst)
            }
        }
    }

    /// Turns the literals of OpenCL.DebugInfo.100 into constants, so that passes know one form of debug information.
    fn opencl_debug(&mut self, number: u32, result: Id, operands: &[u32]) -> Result<Op> {
        let op = Op::from_opcode(Set::Debug, number).filter(|op| op.info().opcode <= Op::DebugSource.info().opcode);
        let op = op.ok_or_else(|| unsupported(format!("OpenCL.DebugInfo.100 instruction {number}")))?;
        // It lists members that name it as their parent.
        if op == Op::DebugTypeComposite {
            self.module.add_flags(result, Flags::FORWARD_REFERENCES);
        }
        for (index, &word) in operands.iter().enumerate() {
            let arg = if op.is_opencl_debug_literal(index) { self.module.uint(word) } else { self.id(word)? };
            self.args.push(arg);
        }
        Ok(op)
    }

    /// Gives the current operands to `result`, or to a new instruction if there is none.
    #[inline]
    fn define(&mut self, op: Op, ty: Id, result: Id) -> Id {
        let id = result.some().unwrap_or_else(|| self.module.placeholder());
        self.module.redefine(id, op, ty, &self.args, &self.literals);
        self.module.set_position(id, self.position);
        id
    }

    /// Notes the operands that have no definition yet. Only phis and the like can then form a cycle.
    #[inline]
    fn check_order(&mut self, op: Op, result: Id) {
        if !self.module.flags(result).has(Flags::FORWARD_REFERENCES) || op.effect() == Effect::Pure {
            let is_early =
                |&&arg: &&Id| self.module.is_removed(arg) && !(op.is_type() && self.forward_pointers.contains(&arg));
            self.early_uses.extend(self.args.iter().filter(is_early));
        }
    }

    fn move_site(&mut self, op: Op, ty: Id, result: Id) -> Result {
        if self.args.len() > Site::MOST_OPERANDS {
            return Err(malformed(op, "has the wrong number of operands"));
        }
        self.check_order(op, result);
        let marker = self.define(op, ty, result);
        self.site.enter(op, marker);
        self.position = self.module.add_site(self.site);
        Ok(())
    }
}
