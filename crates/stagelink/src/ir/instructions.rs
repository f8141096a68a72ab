//! Instructions: their operands, and replacing one with another.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::types::PackedShape;
use super::{Block, Func, Handle, Id, Module, Op, bit_set};

pub(crate) type Ids = SmallVec<[Id; 4]>;

bit_set! {
    /// The common decorations of an instruction, kept where they cost no lookup.
    pub(crate) Flags(u8) {
        RELAXED = 0,
        NO_CONTRACTION = 1,
        NON_UNIFORM = 2,
        /// It has other decorations too.
        DECORATED = 3,
        /// An extended instruction that may name later ones.
        FORWARD_REFERENCES = 4,
    }
}

/// Two fill a cache line. Names, positions and annotations lie in side tables.
#[derive(Clone, Copy)]
#[repr(align(32))]
pub(super) struct Inst {
    pub op: Op,
    pub flags: Flags,
    pub shape: PackedShape,
    pub ty: Id,
    pub args: u32,
    pub literals: u32,
    pub arg_count: u16,
    pub literal_count: u16,
    pub block: Block,
    /// Once it is removed, what has replaced it, if anything. Operands are resolved through that when they are read.
    pub previous: Id,
    pub next: Id,
}

const _: () = assert!(size_of::<Inst>() == 32);

impl Inst {
    const NOP: Inst = Inst {
        op: Op::Nop,
        flags: Flags::NONE,
        shape: PackedShape::OTHER,
        ty: Id::NONE,
        args: 0,
        literals: 0,
        arg_count: 0,
        literal_count: 0,
        block: Block::NONE,
        previous: Id::NONE,
        next: Id::NONE,
    };

    #[inline(always)]
    fn replacement(&self) -> Option<Id> {
        if self.op == Op::Nop { self.previous.some() } else { None }
    }
}

/// Where a list of operands lies in its pool.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    start: u32,
    count: u16,
}

impl Span {
    #[inline(always)]
    pub fn new(start: usize, count: usize) -> Span {
        Span { start: start as u32, count: u16::try_from(count).expect("an instruction has at most 65,535 words") }
    }
}

/// An instruction whose operands lie in the pools already.
#[derive(Clone, Copy)]
pub(crate) struct Pooled {
    pub op: Op,
    pub ty: Id,
    pub args: Span,
    pub literals: Span,
}

impl Module {
    #[inline]
    pub(super) fn inst(&self, id: Id) -> &Inst {
        &self.insts[id.index()]
    }

    #[inline]
    pub(super) fn inst_mut(&mut self, id: Id) -> &mut Inst {
        &mut self.insts[id.index()]
    }

    /// What an instruction does. A removed one is a `Nop`.
    #[inline]
    pub fn op(&self, id: Id) -> Op {
        self.inst(id).op
    }

    /// The type of an instruction's result. It means nothing for one that has no result.
    #[inline]
    pub fn ty(&self, id: Id) -> Id {
        self.inst(id).ty
    }

    /// The operands that are ids, in SPIR-V's order, without labels and without the set of an extended instruction.
    #[inline]
    pub fn args(&self, id: Id) -> impl DoubleEndedIterator<Item = Id> + ExactSizeIterator + Clone + '_ {
        self.stored_args(id).iter().map(|&arg| self.resolve(arg))
    }

    /// One of the [`args`](Self::args). Panics if there are not that many.
    #[inline]
    pub fn arg(&self, id: Id, index: usize) -> Id {
        let inst = self.inst(id);
        assert!(index < inst.arg_count as usize, "there is no such operand");
        self.resolve(self.arg_pool[inst.args as usize + index])
    }

    /// In constant time, unlike `args(id).nth(index)`.
    #[inline]
    pub(crate) fn get_arg(&self, id: Id, index: usize) -> Option<Id> {
        self.stored_args(id).get(index).map(|&arg| self.resolve(arg))
    }

    #[inline]
    pub(crate) fn arg_count(&self, id: Id) -> usize {
        self.inst(id).arg_count as usize
    }

    /// A copy of the [`args`](Self::args), to hold while the module changes.
    #[inline]
    pub(crate) fn arg_list(&self, id: Id) -> Ids {
        let mut list = Ids::new();
        self.args(id).for_each(|arg| list.push(arg));
        list
    }

    #[inline]
    pub(super) fn stored_args(&self, id: Id) -> &[Id] {
        let inst = self.inst(id);
        &self.arg_pool[span(inst.args, inst.arg_count)]
    }

    /// The operands that are not ids, in SPIR-V's order.
    #[inline]
    pub fn literals(&self, id: Id) -> &[u32] {
        let inst = self.inst(id);
        &self.word_pool[span(inst.literals, inst.literal_count)]
    }

    #[inline]
    pub(crate) fn literal(&self, id: Id, index: usize) -> u32 {
        self.literals(id)[index]
    }

    pub(crate) fn literals_mut(&mut self, id: Id) -> &mut [u32] {
        let inst = *self.inst(id);
        &mut self.word_pool[inst.literals as usize..][..inst.literal_count as usize]
    }

    #[inline]
    pub(crate) fn flags(&self, id: Id) -> Flags {
        self.inst(id).flags
    }

    /// Sets the flags, except `DECORATED`, which follows the annotations.
    #[inline]
    pub(crate) fn set_flags(&mut self, id: Id, flags: Flags) {
        let inst = self.inst_mut(id);
        inst.flags = flags.without(Flags::DECORATED) | inst.flags & Flags::DECORATED;
    }

    pub(crate) fn add_flags(&mut self, id: Id, flags: Flags) {
        self.set_flags(id, self.flags(id) | flags);
    }

    /// Where an instruction is. Globals, parameters and removed instructions share a block that no function has.
    #[inline]
    pub fn block_of(&self, id: Id) -> Block {
        self.inst(id).block
    }

    #[inline]
    pub(crate) fn is_removed(&self, id: Id) -> bool {
        self.op(id) == Op::Nop
    }

    /// The value that now stands for `id`.
    #[inline]
    pub(crate) fn resolve(&self, mut id: Id) -> Id {
        while let Some(replacement) = self.inst(id).replacement() {
            id = replacement;
        }
        id
    }

    /// Whether each operand lies below `bound`, and none has been replaced since the instruction was settled.
    #[inline]
    pub(crate) fn has_same_operands_below(&self, id: Id, bound: Id) -> bool {
        self.stored_args(id).iter().all(|&arg| arg < bound && self.inst(arg).replacement().is_none())
    }

    /// Stores the resolved operands of an instruction and shortens the chains that led to them. `visit` sees each
    /// operand with its operation.
    #[inline]
    pub(crate) fn settle(&mut self, id: Id, mut visit: impl FnMut(Id, Op)) {
        let Module { insts, arg_pool, .. } = self;
        let inst = &insts[id.index()];
        for slot in &mut arg_pool[span(inst.args, inst.arg_count)] {
            let mut link = *slot;
            while let Some(replacement) = insts[slot.index()].replacement() {
                *slot = replacement;
            }
            visit(*slot, insts[slot.index()].op);
            while link != *slot {
                link = std::mem::replace(&mut insts[link.index()].previous, *slot);
            }
        }
    }

    /// Replaces each operand of an instruction with what `change` makes of it.
    #[inline]
    pub(crate) fn map_args(&mut self, id: Id, change: impl Fn(Id) -> Id) {
        let inst = self.inst(id);
        for slot in span(inst.args, inst.arg_count) {
            self.arg_pool[slot] = change(self.resolve(self.arg_pool[slot]));
        }
    }

    #[inline(always)]
    fn add_inst(&mut self, inst: Inst) -> Id {
        let id = Id(self.insts.len() as u32);
        self.insts.push(inst);
        id
    }

    /// An id for something that is defined later, with `redefine` or `define_pooled`.
    #[inline(always)]
    pub(crate) fn placeholder(&mut self) -> Id {
        self.add_inst(Inst::NOP)
    }

    /// A new instruction that is in no block yet.
    pub(crate) fn create(&mut self, op: Op, ty: Id, args: &[Id], literals: &[u32]) -> Id {
        let (args, literals) = (push_list(&mut self.arg_pool, args), push_list(&mut self.word_pool, literals));
        self.create_pooled(Pooled { op, ty, args, literals })
    }

    #[inline(always)]
    pub(crate) fn create_pooled(&mut self, Pooled { op, ty, args, literals }: Pooled) -> Id {
        let (arg_count, literal_count) = (args.count, literals.count);
        let id = self.add_inst(Inst {
            op,
            ty,
            args: args.start,
            arg_count,
            literals: literals.start,
            literal_count,
            ..Inst::NOP
        });
        self.note_shape(id, op);
        id
    }

    /// Enters operands in the pool, unless one of them is missing.
    #[inline(always)]
    pub(crate) fn pool_args(&mut self, words: &[u32], arg: impl Fn(&Module, u32) -> Option<Id>) -> Option<Span> {
        let start = self.arg_pool.len();
        for &word in words {
            let id = arg(self, word)?;
            self.arg_pool.push(id);
        }
        Some(Span::new(start, words.len()))
    }

    /// Like `redefine`.
    #[inline(always)]
    pub(crate) fn define_pooled(&mut self, id: Id, Pooled { op, ty, args, literals }: Pooled) {
        let inst = self.inst_mut(id);
        (inst.op, inst.ty) = (op, ty);
        (inst.args, inst.arg_count) = (args.start, args.count);
        (inst.literals, inst.literal_count) = (literals.start, literals.count);
        self.note_shape(id, op);
    }

    #[inline(always)]
    fn note_shape(&mut self, id: Id, op: Op) {
        if op.is_type() {
            self.inst_mut(id).shape = PackedShape::of(self, op, self.stored_args(id), self.literals(id));
        }
    }

    /// A copy of an instruction, with its name and decorations, that is in no block yet.
    pub(crate) fn duplicate(&mut self, original: Id) -> Id {
        let inst = *self.inst(original);
        let (args, literals) = (self.arg_pool.len() as u32, self.word_pool.len() as u32);
        repeat_list(&mut self.arg_pool, inst.args, inst.arg_count);
        repeat_list(&mut self.word_pool, inst.literals, inst.literal_count);
        let id = self.add_inst(Inst { args, literals, block: Block::NONE, previous: Id::NONE, next: Id::NONE, ..inst });
        self.set_position(id, self.position(original));
        self.copy_name(original, id);
        if inst.flags.has(Flags::DECORATED) {
            self.copy_annotations(original, id);
        }
        id
    }

    /// Changes what an instruction computes. Its place, uses, name and decorations stay.
    #[inline]
    pub(crate) fn redefine(&mut self, id: Id, op: Op, ty: Id, args: &[Id], literals: &[u32]) {
        self.set_args(id, args);
        self.set_literals(id, literals);
        let shape = if op.is_type() { PackedShape::of(self, op, args, literals) } else { PackedShape::OTHER };
        let inst = self.inst_mut(id);
        (inst.op, inst.ty, inst.shape) = (op, ty, shape);
    }

    pub(crate) fn set_type(&mut self, id: Id, ty: Id) {
        self.inst_mut(id).ty = ty;
    }

    /// Changes one of the [`args`](Self::args). Panics if there are not that many.
    #[inline]
    pub fn set_arg(&mut self, id: Id, index: usize, value: Id) {
        let inst = *self.inst(id);
        self.arg_pool[inst.args as usize..][..inst.arg_count as usize][index] = value;
    }

    /// Like `set_arg`, in a way that `has_same_operands_below` notices.
    pub(crate) fn replace_arg(&mut self, id: Id, index: usize, value: Id) {
        let forwarder = self.add_inst(Inst { previous: value, ..Inst::NOP });
        self.set_arg(id, index, forwarder);
    }

    #[inline]
    pub(crate) fn set_args(&mut self, id: Id, args: &[Id]) {
        let inst = &mut self.insts[id.index()];
        store_list(&mut self.arg_pool, &mut inst.args, &mut inst.arg_count, args);
    }

    #[inline]
    pub(crate) fn set_literals(&mut self, id: Id, literals: &[u32]) {
        let inst = &mut self.insts[id.index()];
        store_list(&mut self.word_pool, &mut inst.literals, &mut inst.literal_count, literals);
    }

    /// Makes every use of `old` a use of `new`, and removes `old`. A nameless `new` takes over its name.
    #[inline(always)]
    pub fn replace(&mut self, old: Id, new: Id) {
        let new = self.resolve(new);
        if old == new {
            return;
        }
        if self.names[old] != 0 && self.names[new] == 0 && self.block_of(new) != Block::NONE {
            self.copy_name(old, new);
        }
        self.remove(old);
        self.inst_mut(old).previous = new;
    }

    /// Changes the uses of some values in one function only.
    pub(crate) fn substitute_in(&mut self, func: Func, substitutes: &FxHashMap<Id, Id>) {
        for inst in self.func_insts(func).collect::<Vec<Id>>() {
            for index in 0..self.arg_count(inst) {
                if let Some(&substitute) = substitutes.get(&self.arg(inst, index)) {
                    self.set_arg(inst, index, substitute);
                }
            }
        }
    }

    /// Removes an instruction, global or function. Only debug information may still name it.
    #[inline(always)]
    pub fn remove(&mut self, id: Id) {
        self.detach(id);
        let inst = self.inst_mut(id);
        if inst.op != Op::Nop {
            (inst.op, inst.previous) = (Op::Nop, Id::NONE);
        }
    }
}

/// Where a list lies in its pool. As one range it costs one bounds check.
#[inline(always)]
fn span(start: u32, count: u16) -> Range<usize> {
    start as usize..start as usize + count as usize
}

/// Writes a list over the old one where it fits, and otherwise at the end of the pool.
#[inline]
fn store_list<T: Copy>(pool: &mut Vec<T>, start: &mut u32, count: &mut u16, items: &[T]) {
    if items.len() > *count as usize {
        Span { start: *start, count: *count } = push_list(pool, items);
    } else {
        *count = items.len() as u16;
        if !items.is_empty() {
            pool[span(*start, *count)].copy_from_slice(items);
        }
    }
}

/// Lists are too short for a call of `memcpy` to pay.
#[inline(always)]
fn push_list<T: Copy>(pool: &mut Vec<T>, items: &[T]) -> Span {
    let span = Span::new(pool.len(), items.len());
    for &item in items {
        pool.push(item);
    }
    span
}

/// Copies a list to the end of its pool.
#[inline]
fn repeat_list<T: Copy>(pool: &mut Vec<T>, start: u32, count: u16) {
    span(start, count).for_each(|index| pool.push(pool[index]));
}
