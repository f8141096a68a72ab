//! The memory intrinsics, which stand for accesses through pointers once memory is explicit.
//!
//! Their ids are `[variable] [index] offset [sample] [value] [comparator]`, as far as they have them, and their
//! literals are `space base align misalign qualifiers scope operation ordering`.

use super::{Builder, Flags, Id, Ids, Keeps, Module, Op, Progress, bit_set};
use crate::grammar::Set;
use crate::ir::Scalar;

/// A kind of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Space {
    /// A uniform buffer.
    Uniform,
    /// The push constants.
    PushConstant,
    /// A storage buffer.
    Storage,
    /// Memory behind a buffer device address.
    Physical,
    /// The memory of a workgroup.
    Shared,
    /// What a task shader hands to its mesh shaders.
    TaskPayload,
    /// The invocation's own memory.
    Scratch,
    /// A storage image. Only atomics have it.
    Image,
}

impl Space {
    pub(crate) const ALL: [Space; 8] = [
        Space::Uniform,
        Space::PushConstant,
        Space::Storage,
        Space::Physical,
        Space::Shared,
        Space::TaskPayload,
        Space::Scratch,
        Space::Image,
    ];

    /// Its name in the text form.
    pub(crate) fn name(self) -> &'static str {
        ["uniform", "push_constant", "storage", "physical", "shared", "task_payload", "scratch", "image"][self as usize]
    }

    /// Whether no shader can write it.
    pub(crate) fn is_constant(self) -> bool {
        matches!(self, Space::Uniform | Space::PushConstant)
    }

    /// Whether its variables are descriptors.
    pub(crate) fn is_bound(self) -> bool {
        matches!(self, Space::Uniform | Space::Storage | Space::Image)
    }
}

bit_set! {
    /// What is known about a memory access besides its place.
    pub Qualifiers(u32) {
        /// It must happen exactly as written.
        VOLATILE = 0,
        /// A store is made available, or a load visible, within the access's `scope`.
        COHERENT = 1,
        /// Barriers order it against other invocations, under the Vulkan memory model.
        NON_PRIVATE = 2,
        /// No other variable reaches the same memory.
        RESTRICT = 3,
        /// The descriptor `index` may differ between invocations.
        NON_UNIFORM = 4,
    }
}

/// What is known about an offset or address: divided by `modulus`, it leaves `remainder`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Alignment {
    /// A power of two, at most 256.
    pub modulus: u32,
    /// Less than `modulus`.
    pub remainder: u32,
}

impl Alignment {
    /// Of the start of a variable.
    pub(crate) const START: Alignment = Alignment { modulus: 256, remainder: 0 };
    pub(crate) const UNKNOWN: Alignment = Alignment { modulus: 1, remainder: 0 };

    /// The largest power of two that is known to divide the offset.
    pub fn bytes(self) -> u32 {
        1 << (self.modulus | self.remainder).trailing_zeros()
    }

    /// After a constant is added.
    #[must_use]
    pub(crate) fn plus(self, bytes: u32) -> Alignment {
        Alignment { remainder: self.remainder.wrapping_add(bytes) % self.modulus, ..self }
    }

    /// After an unknown multiple of `stride` is added.
    #[must_use]
    pub(crate) fn plus_multiple_of(self, stride: u32) -> Alignment {
        let modulus: u32 = 1 << (self.modulus | stride).trailing_zeros();
        Alignment { modulus, remainder: self.remainder % modulus }
    }
}

/// A load, store or atomic of a scalar or vector in memory. Change a copy and give it to [`Builder::access`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Access {
    /// The kind of memory.
    pub space: Space,
    /// The type of what is loaded or stored. It is never `bool` or a pointer.
    pub ty: Id,
    /// The variable that stands for the memory. A descriptor's has its set and binding. `Physical` has none.
    pub variable: Option<Id>,
    /// Which one of an array of descriptors.
    pub index: Option<Id>,
    /// A 32-bit unsigned byte offset; for `Physical` a 64-bit unsigned address; for `Image` the coordinate.
    pub offset: Id,
    /// Bytes to add to `offset`. The sum wraps at the width of `offset`.
    pub base: i32,
    /// Of that sum.
    pub alignment: Alignment,
    /// The sample of an image.
    pub sample: Option<Id>,
    /// What a store writes, or an atomic's operand.
    pub value: Option<Id>,
    /// What `Op::AtomicCompareExchange` expects to find.
    pub comparator: Option<Id>,
    /// What an atomic does, such as `Op::AtomicIAdd`. There is no increment, decrement, subtraction or store.
    pub atomic: Option<Op>,
    /// Its qualifiers.
    pub qualifiers: Qualifiers,
    /// SPIR-V's `Scope` of an atomic or coherent access.
    pub scope: u32,
    /// SPIR-V's `MemorySemantics` of an atomic.
    pub ordering: u32,
}

impl Op {
    /// Whether it is one of SPIR-V's atomics that Vulkan has.
    pub(crate) fn is_atomic(self) -> bool {
        macro_rules! one_of {
            ($($op:ident)*) => { matches!(self, $(Op::$op)|*) };
        }
        one_of!(
            AtomicLoad AtomicStore AtomicExchange AtomicCompareExchange AtomicIIncrement AtomicIDecrement AtomicIAdd
            AtomicISub AtomicSMin AtomicUMin AtomicSMax AtomicUMax AtomicAnd AtomicOr AtomicXor AtomicFAddEXT AtomicFMinEXT
            AtomicFMaxEXT
        )
    }

    #[inline]
    pub(crate) fn is_memory_access(self) -> bool {
        matches!(self, Op::LoadConstant | Op::LoadMemory | Op::LoadVolatile | Op::StoreMemory | Op::Atomic)
    }
}

impl Access {
    /// A load from the start of a variable, with no `offset` yet.
    pub(crate) fn new(space: Space, variable: Option<Id>, ty: Id) -> Access {
        Access {
            space,
            ty,
            variable,
            index: None,
            offset: Id::NONE,
            base: 0,
            alignment: Alignment::START,
            sample: None,
            value: None,
            comparator: None,
            atomic: None,
            qualifiers: Qualifiers::NONE,
            scope: 0,
            ordering: 0,
        }
    }

    /// Whether it is a store that is not atomic.
    pub fn is_store(&self) -> bool {
        self.atomic.is_none() && self.value.is_some()
    }

    /// Whether it may be split or merged: it is neither atomic nor volatile.
    pub(crate) fn is_plain(&self) -> bool {
        self.atomic.is_none() && !self.qualifiers.has(Qualifiers::VOLATILE)
    }

    /// The access to a `ty` that lies `bytes` further on. A store still needs its `value`.
    #[must_use]
    pub(crate) fn part(&self, bytes: i32, ty: Id) -> Access {
        Access { ty, base: self.base.wrapping_add(bytes), alignment: self.alignment.plus(bytes as u32), ..*self }
    }

    /// The access to one of its lanes. A store still needs its scalar `value`.
    #[must_use]
    pub fn lane(&self, module: &Module, lane: u32) -> Access {
        let ty: Id = module.lane_type(self.ty);
        self.part((lane * module.byte_size(ty)) as i32, ty)
    }

    fn op(&self) -> Op {
        match self.value {
            _ if self.atomic.is_some() => Op::Atomic,
            Some(_) => Op::StoreMemory,
            None if self.qualifiers.has(Qualifiers::VOLATILE) => Op::LoadVolatile,
            None if self.space.is_constant() => Op::LoadConstant,
            None => Op::LoadMemory,
        }
    }

    pub(crate) fn operands(&self) -> (Op, Id, Ids, [u32; 8]) {
        let ids: [Option<Id>; 6] =
            [self.variable, self.index, Some(self.offset), self.sample, self.value, self.comparator];
        let literals: [u32; 8] = [
            self.space as u32,
            self.base as u32,
            self.alignment.modulus,
            self.alignment.remainder,
            self.qualifiers.0,
            self.scope,
            self.atomic.map_or(0, |op: Op| op.info().opcode.into()),
            self.ordering,
        ];
        (self.op(), if self.is_store() { Id::NONE } else { self.ty }, ids.into_iter().flatten().collect(), literals)
    }
}

impl Module {
    /// The bytes of a scalar or vector type of numbers.
    pub(crate) fn byte_size(&self, ty: Id) -> u32 {
        self.scalar(ty).map_or(0, |scalar: Scalar| u32::from(scalar.bits) / 8) * self.lane_count(ty)
    }

    /// Whether a variable is an array, which for a buffer or image means one of descriptors.
    pub(crate) fn holds_array(&self, variable: Id) -> bool {
        self.pointee(variable).is_some_and(|ty: Id| matches!(self.op(ty), Op::TypeArray | Op::TypeRuntimeArray))
    }

    /// The parts of an instruction that is a memory intrinsic.
    pub fn access(&self, inst: Id) -> Option<Access> {
        let op: Op = self.op(inst);
        if !op.is_memory_access() {
            return None;
        }
        let &[space, base, modulus, remainder, qualifiers, scope, operation, ordering] = self.literals(inst) else {
            return None;
        };
        let space: Space = *Space::ALL.get(space as usize)?;
        let mut args = self.args(inst);
        let mut take = |present: bool| if present { args.next() } else { None };
        let variable: Option<Id> = take(space != Space::Physical);
        let index: Option<Id> = take(space.is_bound() && self.holds_array(variable?));
        let (offset, sample): (Id, Option<Id>) = (take(true)?, take(space == Space::Image));
        let value: Option<Id> = take(true);
        Some(Access {
            space,
            ty: self.ty(if op == Op::StoreMemory { value? } else { inst }),
            variable,
            index,
            offset,
            base: base as i32,
            alignment: Alignment { modulus: modulus.max(1), remainder },
            sample,
            value,
            comparator: take(true),
            atomic: Op::from_opcode(Set::Core, operation).filter(|_| op == Op::Atomic),
            qualifiers: Qualifiers(qualifiers),
            scope,
            ordering,
        })
    }

    /// Like [`rewrite`](Self::rewrite), for the memory intrinsics.
    pub fn rewrite_accesses(
        &mut self,
        keeps: Keeps,
        mut visit: impl FnMut(&mut Builder<'_>, Id, Access) -> Option<Id>,
    ) -> Progress {
        self.rewrite(keeps, |b: &mut Builder<'_>, inst: Id| {
            Module::access(b, inst).and_then(|access: Access| visit(b, inst, access))
        })
    }
}

impl Builder<'_> {
    /// Adds a memory intrinsic.
    pub fn access(&mut self, access: &Access) -> Id {
        let (op, ty, args, literals): (Op, Id, Ids, [u32; 8]) = access.operands();
        let inst: Id = self.emit(op, ty, &args, &literals);
        self.set_flags(inst, Flags::NONE);
        inst
    }
}
