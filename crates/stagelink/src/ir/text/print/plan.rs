//! Decides which globals get a line and which are written in place, and names what is printed.

use std::fmt::Write as _;

use rustc_hash::{FxHashMap, FxHashSet};

use super::push_quoted;
use crate::grammar::text_bytes;
use crate::ir::text::spelling::is_bare_name;
use crate::ir::{Block, Effect, Flags, Form, Func, Id, Merge, Module, Op, Position, Site, Table};

/// Deeper types get a line, which bounds the length of an operand and the recursion that prints it.
const DEEPEST_INLINE: u8 = 6;
const MOST_INLINE_PARTS: usize = 4;

pub(super) struct Plan {
    pub header: Vec<Id>,
    /// The globals that get a line, each after those that it needs.
    pub globals: Vec<Id>,
    /// How deep the spelling of a global nests, or 0 for one that goes by name.
    pub depth: Table<Id, u8>,
    pub names: Table<Id, String>,
    pub labels: Table<Block, String>,
    used: Table<Id, bool>,
}

/// Hands out names that differ from each other.
#[derive(Default)]
struct Namer {
    next_number: u32,
    taken: FxHashMap<Vec<u8>, u32>,
}

impl Namer {
    fn name(&mut self, sigil: char, words: Option<&[u32]>) -> String {
        let Some(bytes) = words.map(text_bytes) else {
            self.next_number += 1;
            return format!("{sigil}{}", self.next_number - 1);
        };
        let mut name: String = sigil.into();
        if is_bare_name(&bytes) {
            name.extend(bytes.iter().map(|&byte| char::from(byte)));
        } else {
            push_quoted(&mut name, &bytes);
        }
        let count = self.taken.entry(bytes).or_default();
        *count += 1;
        if *count > 1 {
            let _ = write!(name, "#{count}");
        }
        name
    }
}

/// Whether the writer drops this debug instruction, because what it describes is gone.
pub(super) fn is_lost(module: &Module, inst: Id) -> bool {
    module.op(inst).effect() == Effect::Debug && module.args(inst).any(|arg| module.is_removed(arg))
}

impl Plan {
    pub fn new(module: &Module) -> Plan {
        let mut plan = Plan {
            header: Vec::new(),
            globals: Vec::new(),
            depth: Table::new(module.id_count(), 0),
            names: Table::new(module.id_count(), String::new()),
            labels: Table::new(module.block_count(), String::new()),
            used: Table::new(module.id_count(), false),
        };
        plan.mark_used(module);
        let is_wanted = |&id: &Id| match module.op(id) {
            Op::Nop => false,
            // Its name holds the version of the debug information.
            Op::ExtInstImport if module.is_debug_import(id) => true,
            op => plan.used[id] || !op.info().has_result,
        };
        plan.header = module.header.iter().copied().filter(is_wanted).collect();
        plan.order_globals(module);
        let mut namer = Namer::default();
        for &id in plan.header.iter().chain(&plan.globals).filter(|&&id| module.op(id).info().has_result) {
            plan.names[id] = namer.name('%', module.name_words(id));
        }
        module.functions().into_iter().for_each(|func| plan.name_function(module, func, &mut namer));
        plan
    }

    fn mark_used(&mut self, module: &Module) {
        let mut pending: Vec<Id> = module.globals.iter().copied().filter(|&id| module.is_declaration(id)).collect();
        pending.iter().for_each(|&id| self.used[id] = true);
        pending.extend(module.header.iter().filter(|&&id| !module.is_removed(id)));
        for func in module.functions() {
            pending.push(module.function(func).id);
            pending.extend(&module.function(func).params);
            pending.extend(module.func_insts(func).filter(|&inst| !is_lost(module, inst)));
        }
        while let Some(id) = pending.pop() {
            let decorations = module.live_annotations(id).filter(|found| found.form == Form::Ids);
            let named = decorations.flat_map(|found| &found.operands).map(|&word| module.resolve(Id(word)));
            for need in needs(module, id).chain(named) {
                if !module.is_removed(need) && !std::mem::replace(&mut self.used[need], true) {
                    pending.push(need);
                }
            }
        }
    }

    fn order_globals(&mut self, module: &Module) {
        let mut waiting = Table::new(module.id_count(), false);
        module.globals.iter().for_each(|&id| waiting[id] = self.used[id]);
        let mut announced = FxHashSet::default();
        let mut stack = Vec::new();
        for &root in &module.globals {
            if module.op(root) == Op::TypeForwardPointer && waiting[module.arg(root, 0)] {
                self.globals.push(root);
                announced.insert(module.arg(root, 0));
            }
            stack.push((root, false));
            while let Some((id, is_ready)) = stack.pop() {
                if is_ready {
                    self.depth[id] = if announced.contains(&id) { 0 } else { self.inline_depth(module, id) };
                    self.globals.extend((self.depth[id] == 0).then_some(id));
                } else if std::mem::take(&mut waiting[id]) {
                    stack.push((id, true));
                    let may_look_ahead = module.flags(id).has(Flags::FORWARD_REFERENCES);
                    let may_wait = |need: &Id| may_look_ahead || module.op(id).is_type() && announced.contains(need);
                    stack.extend(needs(module, id).filter(|need| !may_wait(need)).map(|need| (need, false)));
                }
            }
        }
    }

    fn inline_depth(&self, module: &Module, id: Id) -> u8 {
        let ty = module.ty(id);
        let is_inline = |part: Id| self.depth[part] != 0;
        let has_spelling = match module.op(id) {
            Op::TypeBool | Op::TypeInt | Op::TypeFloat => module.scalar(id).is_some(),
            Op::TypeVector => module.scalar(id).is_some() && module.args(id).all(is_inline),
            Op::TypeMatrix => module.args(id).all(|column| is_inline(column) && module.op(column) == Op::TypeVector),
            Op::TypeVoid | Op::TypePointer | Op::TypeArray | Op::TypeRuntimeArray => true,
            Op::TypeFunction => module.args(id).all(|part| module.op(part) != Op::TypeFunction),
            Op::Constant | Op::ConstantTrue | Op::ConstantFalse => is_inline(ty) && module.constant_bits(id).is_some(),
            Op::ConstantComposite => {
                matches!(module.op(ty), Op::TypeVector | Op::TypeMatrix)
                    && module.arg_count(id) <= MOST_INLINE_PARTS
                    && module.args(id).chain([ty]).all(is_inline)
            }
            Op::ConstantNull | Op::Undef | Op::Unwritten => true,
            _ => false,
        };
        let is_bare =
            module.flags(id) == Flags::NONE && module.name_words(id).is_none() && module.position(id) == Position::NONE;
        if !has_spelling || !is_bare || !module.is_interned(id) {
            return 0;
        }
        let depth = 1 + module.args(id).map(|part| self.depth[part]).fold(self.depth[ty], u8::max);
        if depth <= DEEPEST_INLINE { depth } else { 0 }
    }

    fn name_function(&mut self, module: &Module, func: Func, namer: &mut Namer) {
        let frame = std::iter::once(module.function(func).id).chain(module.function(func).params.iter().copied());
        for id in frame.chain(module.func_insts(func).filter(|&inst| !is_lost(module, inst))) {
            let is_silent = module.op(id) != Op::Function
                && module.op(module.ty(id)) == Op::TypeVoid
                && !self.used[id]
                && module.name_words(id).is_none();
            if module.op(id).info().has_result && !is_silent {
                self.names[id] = namer.name('%', module.name_words(id));
            }
        }
        let mut labels = Namer::default();
        for &block in module.blocks(func) {
            let name = module.label(block).and_then(|label| module.name_words(label));
            let is_alone = module.blocks(func).len() == 1 && module.merge(block) == Merge::None;
            if name.is_some() || !is_alone {
                self.labels[block] = labels.name('@', name);
            }
        }
    }
}

/// What the line of an instruction, and the lines for its position, name.
fn needs(module: &Module, id: Id) -> impl Iterator<Item = Id> + '_ {
    let Site { line, debug_line, scope } = module.site(module.position(id));
    [id, line, debug_line, scope].into_iter().flat_map(|user| module.args(user).chain(module.ty(user).some()))
}
