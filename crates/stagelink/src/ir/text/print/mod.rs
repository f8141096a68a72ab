//! Prints a module line by line. It also prints broken IR, since that is when the text is needed most.

mod operands;
mod plan;

use std::fmt::{self, Write as _};

use rustc_hash::FxHashMap;

use super::spelling::{FORWARD_REFERENCES, PLAIN, decoration_shape, op_name};
use super::{MAGIC, VERSION};
use crate::grammar::text_bytes;
use crate::ir::{Annotation, Block, Flags, Form, Func, Id, Ids, Merge, Module, Op, Site};
use plan::{Plan, is_lost};

const INDENT: &str = "  ";

/// Adds to the printer's text, which cannot fail.
macro_rules! put {
    ($printer:expr, $($format:tt)*) => {{ let _ = write!($printer.out, $($format)*); }};
}
use put;

struct Printer<'a> {
    module: &'a Module,
    plan: &'a Plan,
    out: String,
    /// The position that holds at the end of `out`.
    site: Site,
}

/// The text form, which [`Module::parse`] reads. Types and constants that nothing uses are left out.
impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plan = Plan::new(self);
        let mut printer = Printer { module: self, plan: &plan, out: String::new(), site: Site::NONE };
        printer.header();
        if !plan.globals.is_empty() {
            printer.out.push('\n');
        }
        plan.globals.iter().for_each(|&id| printer.line("", id));
        self.functions().into_iter().for_each(|func| printer.function(func));
        f.write_str(&printer.out)
    }
}

impl Module {
    /// One instruction as the text form has it, for a message. It takes as long as printing the module.
    pub fn instruction_text(&self, inst: Id) -> String {
        let plan = Plan::new(self);
        let mut printer = Printer { module: self, plan: &plan, out: String::new(), site: Site::NONE };
        printer.instruction(inst, |_| None);
        printer.out
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Adds a string in quotes. Nothing in it can end the line or steer a terminal.
fn push_quoted(out: &mut String, bytes: &[u8]) {
    let push_escaped = |out: &mut String, bytes: &[u8]| out.extend(bytes.iter().map(|byte| format!("\\x{byte:02x}")));
    out.push('"');
    for chunk in bytes.utf8_chunks() {
        for letter in chunk.valid().chars() {
            match letter {
                '"' | '\\' | '\n' | '\r' | '\t' => out.extend(letter.escape_default()),
                ' '..='~' => out.push(letter),
                _ if letter.is_alphanumeric() => out.push(letter),
                _ => push_escaped(out, letter.encode_utf8(&mut [0; 4]).as_bytes()),
            }
        }
        push_escaped(out, chunk.invalid());
    }
    out.push('"');
}

impl Printer<'_> {
    fn header(&mut self) {
        let module = self.module;
        put!(self, "{MAGIC} {VERSION}\nspirv 1.{}", module.version >> 8 & 0xff);
        if module.generator != 0 {
            put!(self, " generator={:#x}", module.generator);
        }
        self.out.push('\n');
        module.capabilities.iter().for_each(|capability| put!(self, "Capability {capability:?}\n"));
        let rank = |id: Id| match module.op(id) {
            Op::Extension => 0,
            Op::ExtInstImport => 1,
            Op::MemoryModel | Op::SamplerImageAddressingModeNV => 2,
            Op::ExecutionMode | Op::ExecutionModeId => 3,
            Op::ModuleProcessed => 5,
            _ => 4,
        };
        let mut lines = self.plan.header.clone();
        lines.sort_by_key(|&id| rank(id));
        let (before, after) = lines.split_at(lines.partition_point(|&id| rank(id) < 3));
        before.iter().for_each(|&id| self.line("", id));
        for entry in &module.entries {
            put!(self, "EntryPoint {:?}", entry.model);
            self.operand(module.function(entry.func).id);
            self.out.push(' ');
            push_quoted(&mut self.out, entry.name.as_bytes());
            entry.interface.iter().filter(|&&id| !module.is_removed(id)).for_each(|&id| self.operand(id));
            self.out.push('\n');
        }
        after.iter().for_each(|&id| self.line("", id));
    }

    fn function(&mut self, func: Func) {
        let module = self.module;
        let id = module.function(func).id;
        self.out.push('\n');
        self.move_site("", id);
        self.head(id);
        let params = module.function(func).params.iter().map(|&param| module.ty(param));
        let is_implied = |ty: Id| self.plan.depth[ty] != 0 && module.args(ty).skip(1).eq(params.clone());
        if module.literals(id) != [0] || !module.args(id).all(is_implied) {
            self.operands(id);
        }
        self.annotations(id);
        self.out.push_str(" {\n");
        module.function(func).params.iter().for_each(|&param| self.line(INDENT, param));
        let order: FxHashMap<Block, usize> = module.blocks(func).iter().copied().zip(0..).collect();
        for &block in module.blocks(func) {
            if !self.plan.labels[block].is_empty() {
                put!(self, "{}:\n", self.plan.labels[block]);
            }
            for inst in module.insts(block).filter(|&inst| !is_lost(module, inst)) {
                self.move_site(INDENT, inst);
                if module.op(inst).is_terminator() {
                    self.merge(block);
                }
                self.out.push_str(INDENT);
                self.instruction(inst, |pred| order.get(&pred).copied());
                self.annotations(inst);
                self.out.push('\n');
            }
        }
        self.out.push_str("}\n");
    }

    /// An instruction without its decorations. `order` gives the position of a block in its function.
    fn instruction(&mut self, inst: Id, order: impl Fn(Block) -> Option<usize>) {
        self.head(inst);
        match self.module.op(inst) {
            Op::Phi => self.phi(inst, order),
            Op::Branch | Op::BranchConditional | Op::Switch => self.branch(inst),
            _ => self.operands(inst),
        }
    }

    fn line(&mut self, indent: &str, id: Id) {
        self.move_site(indent, id);
        self.out.push_str(indent);
        self.head(id);
        self.operands(id);
        self.annotations(id);
        self.out.push('\n');
    }

    /// The result, the operation and the type.
    fn head(&mut self, id: Id) {
        if !self.plan.names[id].is_empty() {
            put!(self, "{} = ", self.plan.names[id]);
        }
        self.out.push_str(&op_name(self.module.op(id)));
        if self.module.op(id).info().has_type {
            self.operand(self.module.ty(id));
        }
    }

    fn move_site(&mut self, indent: &str, id: Id) {
        let module = self.module;
        let new = module.site(module.position(id));
        let old = std::mem::replace(&mut self.site, new);
        for (from, to, reset) in [
            (old.line, new.line, Op::NoLine),
            (old.scope, new.scope, Op::DebugNoScope),
            (old.debug_line, new.debug_line, Op::DebugNoLine),
        ] {
            if module.args(from).eq(module.args(to)) && module.literals(from) == module.literals(to) {
                continue;
            }
            self.out.push_str(indent);
            if to == Id::NONE {
                self.out.push_str(reset.name());
            } else {
                self.out.push_str(module.op(to).name());
                self.operands(to);
            }
            self.out.push('\n');
        }
    }

    fn label(&mut self, block: Block) {
        match self.plan.labels[block].as_str() {
            "" => put!(self, " @?{}", block.0),
            label => put!(self, " {label}"),
        }
    }

    /// The edges go in the order of the blocks, so that the text does not depend on how they came about.
    fn phi(&mut self, phi: Id, order: impl Fn(Block) -> Option<usize>) {
        let mut preds = self.module.preds(self.module.block_of(phi)).iter().copied();
        let mut edges: Vec<(Id, Block)> =
            self.module.args(phi).map(|value| (value, preds.next().unwrap_or(Block::NONE))).collect();
        edges.sort_by_key(|edge| order(edge.1));
        for (value, pred) in edges {
            self.operand(value);
            self.label(pred);
        }
    }

    fn merge(&mut self, block: Block) {
        let (op, control): (Op, &[u32]) = match &self.module.merge(block) {
            Merge::None => return,
            Merge::Selection { control, .. } => (Op::SelectionMerge, &[*control]),
            Merge::Loop { control, .. } => (Op::LoopMerge, self.module.literals(*control)),
        };
        put!(self, "{INDENT}{}", op.name());
        let merge = self.module.merge(block);
        merge.block().into_iter().chain(merge.continuing()).for_each(|named| self.label(named));
        if !matches!(control, [] | [0]) {
            self.walk(&op.info().operands.after_ids(), &[], control);
        }
        self.out.push('\n');
    }

    fn branch(&mut self, inst: Id) {
        let module = self.module;
        let (targets, literals) = (module.targets(module.block_of(inst)), module.literals(inst));
        module.args(inst).for_each(|arg| self.operand(arg));
        let (Op::Switch, Some(selector), [default, cases @ ..]) = (module.op(inst), module.args(inst).next(), targets)
        else {
            targets.iter().for_each(|&target| self.label(target));
            return literals.iter().for_each(|weight| put!(self, " {weight}"));
        };
        self.label(*default);
        for (value, &target) in literals.chunks(literals.len().div_ceil(cases.len().max(1)).max(1)).zip(cases) {
            self.typed_words(module.ty(selector), value);
            self.label(target);
        }
    }

    /// The decorations of the instruction in brackets, and those of each member on a line of their own.
    fn annotations(&mut self, id: Id) {
        let module = self.module;
        let flagged = Flags::DECORATIONS.into_iter().filter(|pair| module.flags(id).has(pair.0));
        let mut list: Vec<Annotation> = flagged.map(|pair| Annotation::new(None, pair.1, &[])).collect();
        list.extend(module.live_annotations(id).cloned());
        list.sort_by_key(|found| (found.member, found.form != Form::MemberName));
        if module.flags(id).has(Flags::FORWARD_REFERENCES) {
            put!(self, " [{FORWARD_REFERENCES}]");
        }
        for group in list.chunk_by(|left, right| left.member == right.member) {
            match group[0].member {
                Some(member) => put!(self, "\n{INDENT}{INDENT}[{member}: "),
                None => self.out.push_str(" ["),
            }
            for (index, annotation) in group.iter().enumerate() {
                self.out.push_str(if index == 0 { "" } else { ", " });
                self.annotation(annotation);
            }
            self.out.push(']');
        }
    }

    fn annotation(&mut self, annotation: &Annotation) {
        if annotation.form == Form::MemberName {
            return push_quoted(&mut self.out, &text_bytes(self.module.pooled_text(annotation.value())));
        }
        let (operands, usual) = decoration_shape(annotation.kind);
        if usual == Form::Text && annotation.form == Form::Literals {
            put!(self, "{PLAIN} ");
        }
        put!(self, "{:?}", annotation.kind);
        if annotation.form == Form::Ids {
            let ids: Ids = annotation.operands.iter().map(|&word| self.module.resolve(Id(word))).collect();
            ids.into_iter().for_each(|id| self.operand(id));
        } else {
            self.walk(&operands, &[], &annotation.operands);
        }
    }
}
