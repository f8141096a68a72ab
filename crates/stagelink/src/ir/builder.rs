//! Adding instructions at a place in a block.

use std::ops::{Deref, DerefMut};

use super::{Block, Flags, Func, Id, Ids, Merge, Module, Op, Position, StorageClass};

/// Adds instructions at one place, each after the one before. It also stands for the [`Module`].
pub struct Builder<'a> {
    module: &'a mut Module,
    block: Block,
    before: Option<Id>,
    pub(crate) position: Position,
    /// What new instructions get. Start from `Flags::NONE`: precision must not be lowered by accident.
    pub(crate) new_flags: Flags,
}

impl Module {
    /// A builder in front of an instruction, which must be in a block. New instructions take over its source position.
    pub fn before(&mut self, inst: Id) -> Builder<'_> {
        let (block, position) = (self.block_of(inst), self.position(inst));
        Builder { module: self, block, before: Some(inst), position, new_flags: Flags::NONE }
    }

    /// A builder behind an instruction, or behind the phis or variables that it is among.
    pub(crate) fn after(&mut self, inst: Id) -> Builder<'_> {
        let (block, position) = (self.block_of(inst), self.position(inst));
        let leads = matches!(self.op(inst), Op::Phi | Op::Variable);
        let before = if leads { self.body_start(block) } else { self.next(inst) };
        Builder { module: self, block, before, position, new_flags: Flags::NONE }
    }

    /// A builder behind a block's phis or variables.
    pub(crate) fn at_start(&mut self, block: Block) -> Builder<'_> {
        match self.body_start(block) {
            Some(inst) => self.before(inst),
            None => self.at_end(block),
        }
    }

    /// A builder in front of a block's terminator, or at its end if it has none yet.
    pub(crate) fn at_end(&mut self, block: Block) -> Builder<'_> {
        let last = self.terminator(block);
        let (before, position) = (self.op(last).is_terminator().then_some(last), self.position(last));
        Builder { module: self, block, before, position, new_flags: Flags::NONE }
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

impl Builder<'_> {
    /// Adds an instruction with a result. `args` and `literals` are as [`Module::args`] and [`Module::literals`].
    #[inline]
    pub fn emit(&mut self, op: Op, ty: Id, args: &[Id], literals: &[u32]) -> Id {
        let id = self.module.create(op, ty, args, literals);
        self.module.set_flags(id, self.new_flags);
        self.module.set_position(id, self.position);
        self.insert(id);
        id
    }

    /// Adds an instruction that has no result.
    pub fn emit_effect(&mut self, op: Op, args: &[Id], literals: &[u32]) -> Id {
        let id = self.emit(op, Id::NONE, args, literals);
        self.module.set_flags(id, Flags::NONE);
        id
    }

    /// Moves an existing instruction here.
    #[inline]
    pub fn insert(&mut self, inst: Id) {
        self.module.place(inst, self.block, self.before);
    }

    /// Goes on behind `inst`, which the builder is in front of.
    pub(crate) fn step_over(&mut self, inst: Id) {
        self.before = self.next(inst);
    }

    /// Adds an operation whose result has the type of its first operand.
    pub fn binary(&mut self, op: Op, left: Id, right: Id) -> Id {
        self.emit(op, self.ty(left), &[left, right], &[])
    }

    /// Adds code that runs only if `condition` holds. This changes the control flow: outside a walker, call
    /// [`Module::sort_blocks`] afterwards.
    pub fn if_then(&mut self, condition: Id, then: impl FnOnce(&mut Builder<'_>)) {
        let [arm] = self.fork(condition);
        then(&mut self.at_end(arm));
    }

    /// Like [`if_then`](Self::if_then), with two ways that each give a value of one type. Returns the one that ran.
    pub fn if_else(
        &mut self,
        condition: Id,
        then: impl FnOnce(&mut Builder<'_>) -> Id,
        otherwise: impl FnOnce(&mut Builder<'_>) -> Id,
    ) -> Id {
        let [yes, no] = self.fork(condition);
        let values = [then(&mut self.at_end(yes)), otherwise(&mut self.at_end(no))];
        self.module.add_phi(self.block, self.module.ty(values[0]), &values)
    }

    /// Splits the block here around one or two empty arms, and goes on behind them.
    fn fork<const ARMS: usize>(&mut self, condition: Id) -> [Block; ARMS] {
        let at = self.before.expect("the builder is in front of an instruction");
        self.module.isolate_loop_header(self.block);
        let head = self.block_of(at);
        self.block = self.split_block(at);
        let arms: [Block; ARMS] = std::array::from_fn(|_| self.create_block());
        arms.iter().for_each(|&arm| self.module.branch(arm, self.block));
        let targets = [arms[0], arms.get(1).copied().unwrap_or(self.block)];
        self.terminate(head, Op::BranchConditional, &[condition], &[], &targets);
        self.module.set_merge(head, Merge::Selection { merge: self.block, control: 0 });
        arms
    }

    /// The same bits as another type.
    pub(crate) fn bitcast(&mut self, ty: Id, value: Id) -> Id {
        if self.ty(value) == ty { value } else { self.emit(Op::Bitcast, ty, &[value], &[]) }
    }

    /// A part of any composite.
    pub(crate) fn extract(&mut self, composite: Id, index: u32) -> Id {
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
    pub(crate) fn access_chain(&mut self, base: Id, indices: &[Id]) -> Id {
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

    pub(crate) fn load(&mut self, pointer: Id) -> Id {
        let ty = self.pointee(pointer).expect("the operand is a typed pointer");
        self.emit(Op::Load, ty, &[pointer], &[])
    }

    pub(crate) fn store(&mut self, pointer: Id, value: Id) -> Id {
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
