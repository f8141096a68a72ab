//! Adding instructions at a place in a block.

use std::ops::{Deref, DerefMut};

use super::{Block, Flags, Func, Id, Ids, Module, Op, Position, Scalar, StorageClass};

/// Adds instructions at one place, each after the one before. It also stands for the [`Module`].
pub struct Builder<'a> {
    module: &'a mut Module,
    block: Block,
    before: Option<Id>,
    pub(crate) position: Position,
    /// What new instructions get. Start from `Flags::NONE`: precision must not be lowered by accident.
    pub(crate) new_flags: Flags,
    /// The decorations of the instruction that a walker offers, which those of its stand-ins get that they suit.
    pub(super) inherited: Flags,
    /// The lane type of that instruction.
    replaced_lane: Id,
    /// The first id that it has made or will make.
    first_new: usize,
}

impl Module {
    /// A builder in front of an instruction, which must be in a block. New instructions take over its source position.
    pub fn before(&mut self, inst: Id) -> Builder<'_> {
        let (block, position) = (self.block_of(inst), self.position(inst));
        Builder::new(self, block, Some(inst), position)
    }

    /// A builder behind an instruction, or behind the phis or variables that it is among.
    pub fn after(&mut self, inst: Id) -> Builder<'_> {
        let (block, position) = (self.block_of(inst), self.position(inst));
        let leads = matches!(self.op(inst), Op::Phi | Op::Variable);
        let before = if leads { self.body_start(block) } else { self.next(inst) };
        Builder::new(self, block, before, position)
    }

    /// A builder behind a block's phis or variables.
    pub fn at_start(&mut self, block: Block) -> Builder<'_> {
        match self.body_start(block) {
            Some(inst) => self.before(inst),
            None => self.at_end(block),
        }
    }

    /// A builder in front of a block's terminator, or at its end if it has none yet.
    pub fn at_end(&mut self, block: Block) -> Builder<'_> {
        let last = self.terminator(block);
        let (before, position) = (self.op(last).is_terminator().then_some(last), self.position(last));
        Builder::new(self, block, before, position)
    }

    /// Declares a variable of a function.
    pub(crate) fn add_local(&mut self, func: Func, ty: Id, initializer: Option<Id>) -> Id {
        let pointer = self.pointer_type(StorageClass::Function, ty);
        let variable = self.create(Op::Variable, pointer, initializer.as_slice(), &[StorageClass::Function.0]);
        let entry = self.entry_block(func);
        self.place(variable, entry, self.first(entry));
        variable
    }

    /// Adds a phi with one operand for each of the block's predecessors.
    pub(crate) fn add_phi(&mut self, block: Block, ty: Id, args: &[Id]) -> Id {
        let phi = self.create(Op::Phi, ty, args, &[]);
        self.place(phi, block, self.first(block));
        phi
    }
}

impl<'a> Builder<'a> {
    #[inline]
    fn new(module: &'a mut Module, block: Block, before: Option<Id>, position: Position) -> Builder<'a> {
        let (new_flags, inherited, first_new) = (Flags::NONE, Flags::NONE, module.id_count());
        Builder { module, block, before, position, new_flags, inherited, replaced_lane: Id::NONE, first_new }
    }

    /// Makes new instructions take over the decorations of one that they will replace. A walker does this itself.
    ///
    /// Each gets `NonUniform`, each float `NoContraction`, and each with the same scalar `RelaxedPrecision`.
    pub fn inherit_from(&mut self, inst: Id) {
        self.inherited = self.flags(inst) & (Flags::RELAXED | Flags::NO_CONTRACTION | Flags::NON_UNIFORM);
        self.replaced_lane = self.lane_type(self.ty(inst));
    }

    /// Makes new instructions start without decorations, as code must that needs all of its bits.
    pub fn stop_inheriting(&mut self) {
        self.inherited = Flags::NONE;
    }

    #[cold]
    fn inheritance(&self, ty: Id) -> Flags {
        let mut flags = self.inherited;
        if self.lane_type(ty) != self.replaced_lane {
            flags = flags.without(Flags::RELAXED);
        }
        if !self.scalar(ty).map_or(self.op(ty) == Op::TypeMatrix, Scalar::is_float) {
            flags = flags.without(Flags::NO_CONTRACTION);
        }
        if ty == Id::NONE { Flags::NONE } else { flags }
    }

    /// Adds an instruction with a result. `args` and `literals` are as [`Module::args`] and [`Module::literals`].
    #[inline]
    pub fn emit(&mut self, op: Op, ty: Id, args: &[Id], literals: &[u32]) -> Id {
        let id = self.module.create(op, ty, args, literals);
        let flags = if self.inherited == Flags::NONE { self.new_flags } else { self.new_flags | self.inheritance(ty) };
        self.module.set_flags(id, flags);
        self.module.set_position(id, self.position);
        self.insert(id);
        id
    }

    /// Adds an instruction that has no result.
    ///
    /// One that ends the invocation, such as `Kill` or `Return`, changes the control flow: nothing behind it runs.
    pub fn emit_effect(&mut self, op: Op, args: &[Id], literals: &[u32]) -> Id {
        if op.is_terminator() && self.before.is_some() {
            let (head, _) = self.split_here();
            self.terminate(head, op, args, literals, &[]);
            return self.terminator(head);
        }
        let id = self.emit(op, Id::NONE, args, literals);
        self.module.set_flags(id, Flags::NONE);
        id
    }

    /// Moves an existing instruction here. Nothing happens if the builder is in front of that very one.
    #[inline]
    pub fn insert(&mut self, inst: Id) {
        let block = self.block();
        if self.before != Some(inst) {
            self.module.place(inst, block, self.before);
        }
    }

    /// The block that it adds to. What it was in front of may have been removed or moved since.
    #[inline]
    pub(super) fn block(&mut self) -> Block {
        while let Some(next) = self.before {
            match self.block_of(next) {
                Block::NONE => self.before = self.next(next),
                block => {
                    self.block = block;
                    break;
                }
            }
        }
        self.block
    }

    /// Splits the block here and goes on in the second half. The first is left without a terminator.
    pub(super) fn split_here(&mut self) -> (Block, Block) {
        let block = self.block();
        let at = self.before.expect("the builder is in front of an instruction");
        self.module.isolate_loop_header(block);
        let head = self.block_of(at);
        self.block = self.split_block(at);
        (head, self.block)
    }

    /// A builder with the same position and inheritance, in front of the terminator of a new block.
    pub(super) fn in_arm(&mut self, arm: Block) -> Builder<'_> {
        let Builder { position, inherited, replaced_lane, .. } = *self;
        Builder { position, inherited, replaced_lane, ..self.module.at_end(arm) }
    }

    /// Goes on behind an instruction, or behind the phis or variables that it is among.
    pub fn step_over(&mut self, inst: Id) {
        let Builder { block, before, .. } = self.module.after(inst);
        (self.block, self.before) = (block, before);
    }

    /// Makes every use of `old` a use of `new`, except those by the instructions that this builder has added.
    ///
    /// That is how a value is corrected: [`step_over`](Self::step_over) it, and compute `new` from it. It gets another id.
    pub fn replace_later_uses(&mut self, old: Id, new: Id) {
        let (kept, block) = (self.duplicate(old), self.block_of(old));
        self.place(kept, block, Some(old));
        for user in self.code_since(self.first_new).filter(|&user| user != kept).collect::<Ids>() {
            self.map_args(user, |arg| if arg == old { kept } else { arg });
        }
        self.replace(old, new);
    }

    /// Adds a comparison, such as `Op::FOrdLessThan`.
    pub fn compare(&mut self, op: Op, left: Id, right: Id) -> Id {
        let lanes = self.width(left);
        let ty = self.numeric_type(Scalar::BOOL, lanes);
        self.emit(op, ty, &[left, right], &[])
    }

    /// Adds a choice between two values of one type. A scalar condition also chooses between vectors.
    pub fn select(&mut self, mut condition: Id, if_true: Id, if_false: Id) -> Id {
        if self.width(condition) == 1 && !self.version_at_least(4) {
            condition = self.vector(&Ids::from_elem(condition, self.width(if_true) as usize));
        }
        self.emit(Op::Select, self.ty(if_true), &[condition, if_true, if_false], &[])
    }

    /// Adds an operation whose result has the type of its first operand.
    pub fn binary(&mut self, op: Op, left: Id, right: Id) -> Id {
        self.emit(op, self.ty(left), &[left, right], &[])
    }

    /// The same bits as another type.
    pub fn bitcast(&mut self, ty: Id, value: Id) -> Id {
        if self.ty(value) == ty { value } else { self.emit(Op::Bitcast, ty, &[value], &[]) }
    }

    /// A part of any composite.
    pub fn extract(&mut self, composite: Id, index: u32) -> Id {
        let whole = self.ty(composite);
        let ty = self.part_type(whole, index).expect("the value has such a part");
        match self.op(composite) {
            _ if self.op(whole) == Op::TypeVector => self.lane(composite, index),
            Op::CompositeConstruct | Op::ConstantComposite if self.part_count(whole).is_some() => {
                self.arg(composite, index as usize)
            }
            Op::ConstantNull | Op::Undef => self.zero(ty),
            Op::Unwritten => self.unwritten(ty),
            _ => self.emit(Op::CompositeExtract, ty, &[composite], &[index]),
        }
    }

    /// A pointer to a part of what `base` points to.
    #[inline]
    pub fn access_chain(&mut self, base: Id, indices: &[Id]) -> Id {
        if indices.is_empty() { base } else { self.emit_access_chain(base, indices) }
    }

    fn emit_access_chain(&mut self, base: Id, indices: &[Id]) -> Id {
        let step = |ty: Option<Id>, &index: &Id| self.part_type(ty?, self.constant_u32(index).unwrap_or(0));
        let pointee = indices.iter().fold(self.pointee(base), step).expect("the indices fit the type");
        let storage = self.storage_class(base).expect("the base is a pointer");
        let ty = self.pointer_type(storage, pointee);
        let args: Ids = std::iter::once(base).chain(indices.iter().copied()).collect();
        self.emit(Op::AccessChain, ty, &args, &[])
    }

    /// Loads what a typed pointer leads to.
    pub fn load(&mut self, pointer: Id) -> Id {
        let ty = self.pointee(pointer).expect("the operand is a typed pointer");
        self.emit(Op::Load, ty, &[pointer], &[])
    }

    /// Stores through a pointer.
    pub fn store(&mut self, pointer: Id, value: Id) -> Id {
        self.emit_effect(Op::Store, &[pointer, value], &[])
    }
}

impl Deref for Builder<'_> {
    type Target = Module;

    #[inline]
    fn deref(&self) -> &Module {
        self.module
    }
}

impl DerefMut for Builder<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Module {
        self.module
    }
}
