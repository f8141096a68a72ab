//! Parses a module line by line. Like the binary reader, it checks what it takes to build the IR.

mod body;
mod cursor;
mod operands;
mod values;

use std::borrow::Cow;
use std::collections::hash_map::Entry as Slot;
use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};

use super::spelling::op_name;
use super::{MAGIC, VERSION};
use crate::grammar::{ExecutionModel, byte_words, text_of};
use crate::ir::{Capability, Entry, Flags, Func, Id, Module, Op, Position, Site, Table};
use crate::{Error, ErrorKind};
use cursor::{Cursor, Name};

/// The operands of an instruction that has its opcode, type and result within 65,535 words.
const MOST_WORDS: usize = 65_534;

type Result<T = ()> = std::result::Result<T, Problem>;

/// What is wrong, and at which byte of the text.
struct Problem {
    offset: usize,
    message: String,
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    module: Module,
    ids: FxHashMap<Name, Id>,
    /// Where each instruction is defined or, until then, first used.
    offsets: Table<Id, usize>,
    /// What `removed` stands for.
    removed: Id,
    args: Vec<Id>,
    literals: Vec<u32>,
    /// Operands that were used before their definition, which only a function may be.
    early_uses: Vec<(Id, usize)>,
    forward_pointers: FxHashSet<Id>,
    entry_functions: Vec<Id>,
    /// Arrays and pointers with a line of their own. They are not the types that are written in place.
    distinct_types: Vec<Id>,
    site: Site,
    position: Position,
}

/// Where the instructions of a parsed module stand in its text.
pub(crate) struct Lines<'a> {
    text: &'a str,
    offsets: Table<Id, usize>,
}

impl Lines<'_> {
    /// The line that defines an instruction, or that first needs a type or constant that is written in place.
    pub fn of(&self, id: Id) -> Option<usize> {
        Some(self.offsets[id]).filter(|&offset| offset != 0).map(|offset| line_at(self.text, offset))
    }
}

fn line_at(text: &str, offset: usize) -> usize {
    1 + text.as_bytes()[..offset].iter().filter(|&&byte| byte == b'\n').count()
}

/// The module, which is yet to be validated and to have its blocks sorted.
pub(crate) fn parse(text: &str) -> std::result::Result<(Module, Lines<'_>), Error> {
    let error = |kind: ErrorKind, problem: Problem| {
        Error::new(kind, format!("line {}: {}", line_at(text, problem.offset), problem.message))
    };
    let mut parser = Parser::new(text);
    let version = parser.format_version().map_err(|problem| error(ErrorKind::Invalid, problem))?;
    if version != VERSION {
        let message = format!("version {version} of the text form is not known to this release");
        return Err(error(ErrorKind::Unsupported, parser.cursor.problem(message)));
    }
    parser.lines().map_err(|problem| error(ErrorKind::Invalid, problem))?;
    Ok((parser.module, Lines { text, offsets: parser.offsets }))
}

pub(super) fn op_named(name: &str) -> Option<Op> {
    static OPS: LazyLock<FxHashMap<Cow<'static, str>, Op>> =
        LazyLock::new(|| (0..Op::COUNT).map(Op::from_index).map(|op| (op_name(op), op)).collect());
    OPS.get(name).copied()
}

impl<'a> Parser<'a> {
    fn new(text: &'a str) -> Parser<'a> {
        let mut module = Module::empty(0, text.len() / 16);
        Parser {
            cursor: Cursor::new(text),
            removed: module.placeholder(),
            module,
            ids: FxHashMap::default(),
            offsets: Table::new(0, 0),
            args: Vec::new(),
            literals: Vec::new(),
            early_uses: Vec::new(),
            forward_pointers: FxHashSet::default(),
            entry_functions: Vec::new(),
            distinct_types: Vec::new(),
            site: Site::NONE,
            position: Position::NONE,
        }
    }

    fn format_version(&mut self) -> Result<u32> {
        self.cursor.skip_lines();
        if !self.cursor.eat_word(MAGIC) {
            return Err(self.cursor.expected(&format!("\"{MAGIC} {VERSION}\"")));
        }
        self.cursor.number()
    }

    fn spirv_version(&mut self) -> Result {
        self.cursor.end_line()?;
        self.cursor.skip_lines();
        if !self.cursor.eat_word("spirv") {
            return Err(self.cursor.expected("\"spirv\" and its version"));
        }
        let minor = |word: &str| word.strip_prefix("1.")?.parse().ok().filter(|&minor: &u32| minor <= 6);
        self.module.version = 0x1_0000 | self.cursor.word_as("a version from 1.0 to 1.6", minor)? << 8;
        if self.cursor.eat_word("generator") {
            self.cursor.expect('=')?;
            self.module.generator = self.cursor.number()?;
        }
        self.cursor.end_line()
    }

    fn lines(&mut self) -> Result {
        self.spirv_version()?;
        while self.cursor.skip_lines() {
            if let Some((id, op, ty)) = self.head()? {
                self.declaration(id, op, ty)?;
            }
            self.cursor.end_line()?;
        }
        self.finish()
    }

    fn finish(&mut self) -> Result {
        let is = |id: Id, ops: &[Op]| ops.contains(&self.module.op(self.module.resolve(id)));
        let refuse = |offset: Option<usize>, message: &str| -> Result {
            offset.map_or(Ok(()), |offset| Err(Problem { offset, message: message.into() }))
        };
        let undefined = self.ids.values().filter(|&&id| is(id, &[Op::Nop]));
        refuse(undefined.map(|&id| self.offsets[id]).min(), "a name is used but never defined")?;
        let early = self.early_uses.iter().find(|early| !is(early.0, &[Op::Function]));
        refuse(early.map(|early| early.1), "a name that is not a function's is used before its definition")?;
        let entry = self.entry_functions.iter().find(|&&id| !is(id, &[Op::Function]));
        refuse(entry.map(|&id| self.offsets[id]), "an entry point names this, which is not a function")?;
        let announced =
            self.forward_pointers.iter().filter(|&&id| !is(id, &[Op::TypePointer, Op::TypeUntypedPointerKHR]));
        refuse(announced.map(|&id| self.offsets[id]).min(), "TypeForwardPointer names this, which is not a pointer")?;
        for (index, &function) in self.entry_functions.iter().enumerate() {
            self.module.entries[index].func = self.module.func_of(function);
        }
        for &ty in &self.distinct_types {
            if !self.module.flags(ty).has(Flags::DECORATED) {
                self.module.offer_for_interning(ty);
            }
        }
        Ok(())
    }

    fn mention(&mut self) -> Result<Id> {
        let id = match self.ids.entry(self.cursor.name('%')?) {
            Slot::Occupied(known) => *known.get(),
            Slot::Vacant(slot) => {
                let id = self.module.placeholder();
                if let Name::Text(text, _) = slot.key() {
                    self.module.set_name_words(id, byte_words(text));
                }
                self.offsets[id] = self.cursor.offset();
                *slot.insert(id)
            }
        };
        Ok(self.module.resolve(id))
    }

    fn clear_operands(&mut self) {
        self.args.clear();
        self.literals.clear();
    }

    /// The result, the operation and the type. A line that only sets the position is dealt with here.
    fn head(&mut self) -> Result<Option<(Id, Op, Id)>> {
        self.clear_operands();
        let named = if self.cursor.peek() == Some('%') { Some(self.mention()?) } else { None };
        if let Some(id) = named {
            self.cursor.expect('=')?;
            if !self.module.is_removed(id) {
                return Err(self.cursor.problem("this name is defined a second time"));
            }
        }
        let op = self.cursor.word_as("an operation", op_named)?;
        let is_marker = op.is_marker();
        if named.is_some() && (is_marker || !op.info().has_result) {
            return Err(self.cursor.problem(format!("{} has no result", op_name(op))));
        }
        let id = named.unwrap_or_else(|| self.module.placeholder());
        self.offsets[id] = self.cursor.offset();
        if is_marker {
            let ty = if op.info().has_type { self.module.void_type() } else { Id::NONE };
            self.instruction(id, op, ty)?;
            if self.module.arg_count(id) > Site::MOST_OPERANDS {
                return Err(self.cursor.problem(format!("{op:?} has too many operands")));
            }
            self.site.enter(op, id);
            self.position = self.module.add_site(self.site);
            return Ok(None);
        }
        Ok(Some((id, op, if op.info().has_type { self.value_type()? } else { Id::NONE })))
    }

    /// Parses the rest of an instruction that names no label.
    fn instruction(&mut self, id: Id, op: Op, ty: Id) -> Result {
        if op.is_io() {
            let io = self.io(op, ty)?;
            let (_, args, literals) = io.operands();
            (self.args, self.literals) = (args.to_vec(), literals.to_vec());
        } else {
            self.operands(op, ty)?;
        }
        self.define(id, op, ty)?;
        if op == Op::BufferSize && !self.module.is_buffer_size_valid(id) {
            return Err(self
                .cursor
                .problem("buffer_size gives a u32, and takes a storage buffer and its index, if any"));
        }
        Ok(())
    }

    fn check_length(&self) -> Result {
        match self.args.len() + self.literals.len() {
            0..=MOST_WORDS => Ok(()),
            _ => Err(self.cursor.problem("an instruction has more than 65,535 words")),
        }
    }

    /// Gives the current operands to `id`, and parses its decorations.
    fn define(&mut self, id: Id, op: Op, ty: Id) -> Result {
        self.check_length()?;
        let known = self.early_uses.len();
        if !(op.is_header() || matches!(op, Op::Phi | Op::TypeForwardPointer)) {
            (0..self.args.len()).for_each(|index| self.check_defined(self.args[index], op));
        }
        self.module.redefine(id, op, ty, &self.args, &self.literals);
        self.module.set_position(id, self.position);
        // Whatever the line wrote in place is blamed on it.
        let made: Vec<Id> =
            self.module.globals.iter().rev().copied().take_while(|&made| self.offsets[made] == 0).collect();
        made.into_iter().for_each(|made| self.offsets[made] = self.cursor.offset());
        if op.info().has_result {
            // A struct's annotations are sorted once when it is declared, and not one by one as they come.
            self.module.inst_mut(id).op = Op::Nop;
            self.annotations(id)?;
            self.module.inst_mut(id).op = op;
        }
        if op.is_opaque_extended() && self.module.flags(id).has(Flags::FORWARD_REFERENCES) {
            self.early_uses.truncate(known);
        }
        Ok(())
    }

    /// Notes an operand that has no definition yet. Only phis and the like can then form a cycle.
    fn check_defined(&mut self, arg: Id, user: Op) {
        let is_excused = arg == self.removed || user.is_type() && self.forward_pointers.contains(&arg);
        if self.module.is_removed(arg) && !is_excused {
            self.early_uses.push((arg, self.cursor.offset()));
        }
    }

    fn declaration(&mut self, id: Id, op: Op, ty: Id) -> Result {
        match op {
            Op::Function => return self.function(id, ty),
            Op::EntryPoint => return self.entry_point(),
            Op::Capability => {
                let capability = Capability(self.enumerant(Capability::ENUMERATION)?);
                if Capability::ENUMERATION.case(capability.0).is_none() {
                    return Err(self.cursor.problem(format!("unknown capability {capability:?}")));
                }
                self.module.require_capability(capability);
                return Ok(());
            }
            _ if op.is_header() || op.may_be_global() => self.instruction(id, op, ty)?,
            _ => return Err(self.cursor.problem(format!("{} cannot stand outside a function", op_name(op)))),
        }
        match op {
            Op::TypeArray | Op::TypeRuntimeArray | Op::TypePointer => {
                self.distinct_types.push(id);
                self.module.globals.push(id);
            }
            _ if op.is_header() => {
                self.module.set_position(id, Position::NONE);
                self.module.header.push(id);
            }
            _ => {
                self.forward_pointers.extend(self.module.args(id).filter(|_| op == Op::TypeForwardPointer));
                self.module.declare(id);
            }
        }
        Ok(())
    }

    fn entry_point(&mut self) -> Result {
        self.operands(Op::EntryPoint, Id::NONE)?;
        let model = ExecutionModel(self.literals[0]);
        let unknown = || self.cursor.problem(format!("execution model {model:?} is not supported"));
        let (name, interface) = (text_of(&self.literals[1..]), self.args[1..].to_vec());
        let stage = Entry::stage_of(model).ok_or_else(unknown)?;
        self.module.entries.push(Entry { model, stage, name, func: Func(0), interface });
        self.entry_functions.push(self.args[0]);
        Ok(())
    }
}
