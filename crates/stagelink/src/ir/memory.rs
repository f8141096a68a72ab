//! The memory intrinsics, which stand for accesses through pointers once memory is explicit.
//!
//! Their ids are `[variable] [index] offset [sample] [value] [comparator]`, as far as they have them, and their
//! literals are `space base align misalign qualifiers scope operation ordering`.

use super::{Builder, Flags, Id, Ids, Keeps, Module, Op, Progress, Scalar, StorageClass, bit_set};
use crate::grammar::Set;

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
    /// The constant tables of the shader, which `Shader::constant_data` gives.
    ConstantData,
}

impl Space {
    pub(crate) const ALL: [Space; 9] = [
        Space::Uniform,
        Space::PushConstant,
        Space::Storage,
        Space::Physical,
        Space::Shared,
        Space::TaskPayload,
        Space::Scratch,
        Space::Image,
        Space::ConstantData,
    ];

    /// Its name in the text form.
    pub(crate) fn name(self) -> &'static str {
        [
            "uniform",
            "push_constant",
            "storage",
            "physical",
            "shared",
            "task_payload",
            "scratch",
            "image",
            "constant_data",
        ][self as usize]
    }

    /// Whether no shader can write it.
    pub(crate) fn is_constant(self) -> bool {
        matches!(self, Space::Uniform | Space::PushConstant | Space::ConstantData)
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
        /// It is a load that gives every active invocation of a subgroup the same.
        SUBGROUP_UNIFORM = 5,
        /// It is such a load of an array of words, which is longer than any vector.
        BLOCK = 6,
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

    /// A load of numbers at a `u32` byte offset into a buffer or the push constants, aligned to the size of a lane.
    /// `None` for any other variable. An array of buffers needs an `index` too.
    pub fn load(module: &Module, variable: Id, ty: Id, offset: Id) -> Option<Access> {
        let space = module.space_of(variable).filter(|&space| module.stands_for(variable, space))?;
        let alignment = Alignment::START.plus_multiple_of(module.byte_size(module.lane_type(ty)));
        Some(Access { offset, alignment, ..Access::new(space, Some(variable), ty) })
    }

    /// Like [`load`](Self::load), for a store of `value`.
    pub fn store(module: &Module, variable: Id, value: Id, offset: Id) -> Option<Access> {
        Some(Access { value: Some(value), ..Access::load(module, variable, module.ty(value), offset)? })
    }

    /// Whether it is a store that is not atomic.
    pub fn is_store(&self) -> bool {
        self.atomic.is_none() && self.value.is_some()
    }

    /// Whether it may be split or merged: it is neither atomic, nor volatile, nor a block.
    pub(crate) fn is_plain(&self) -> bool {
        self.atomic.is_none() && !self.qualifiers.has(Qualifiers::VOLATILE | Qualifiers::BLOCK)
    }

    /// The access to a `ty` that lies `bytes` further on. A store still needs its `value`.
    #[must_use]
    pub(crate) fn part(&self, bytes: i32, ty: Id) -> Access {
        Access { ty, base: self.base.wrapping_add(bytes), alignment: self.alignment.plus(bytes as u32), ..*self }
    }

    /// The access to one of its lanes. A store still needs its scalar `value`.
    #[must_use]
    pub fn lane(&self, module: &Module, lane: u32) -> Access {
        let ty = module.lane_type(self.ty);
        self.part((lane * module.byte_size(ty)) as i32, ty)
    }

    /// What keeps it from being an access that could be written as SPIR-V, apart from the types of its operands.
    pub(crate) fn flaw(&self, module: &Module) -> Option<&'static str> {
        let is_image = self.space == Space::Image;
        let picks_descriptor = self.space.is_bound() && self.variable.is_some_and(|it| module.holds_array(it));
        let is_respelt =
            |op: Op| matches!(op, Op::AtomicIIncrement | Op::AtomicIDecrement | Op::AtomicISub | Op::AtomicStore);
        let is_integer_vector =
            module.lane_count(self.ty) > 1 && module.scalar(self.ty).is_some_and(Scalar::is_integer);
        let rules = [
            (
                self.variable.is_none_or(|it| module.stands_for(it, self.space)),
                "the variable cannot stand for this kind of memory",
            ),
            (
                self.index.is_some() == picks_descriptor,
                "an array of descriptors needs an index, and nothing else has one",
            ),
            (self.sample.is_some() == is_image, "an image needs a sample, and nothing else has one"),
            (self.atomic.is_some() || !is_image, "only an atomic can access an image"),
            (!self.atomic.is_some_and(is_respelt), "this atomic is spelt as AtomicIAdd or AtomicExchange"),
            (self.atomic.is_none() || !is_integer_vector, "an atomic takes no vector of integers"),
            (
                self.atomic.is_none_or(|op| self.value.is_some() == (op != Op::AtomicLoad)),
                "every atomic needs a value, except AtomicLoad, which has none",
            ),
            (
                self.comparator.is_some() == (self.atomic == Some(Op::AtomicCompareExchange)),
                "AtomicCompareExchange needs a comparator, and nothing else has one",
            ),
            ((1..=Alignment::START.modulus).contains(&self.alignment.modulus), "an alignment is from 1 to 256"),
        ];
        rules.into_iter().find(|rule| !rule.0).map(|rule| rule.1)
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
        let ids = [self.variable, self.index, Some(self.offset), self.sample, self.value, self.comparator];
        let literals = [
            self.space as u32,
            self.base as u32,
            self.alignment.modulus,
            self.alignment.remainder,
            self.qualifiers.0,
            self.scope,
            self.atomic.map_or(0, |op| op.info().opcode.into()),
            self.ordering,
        ];
        (self.op(), if self.is_store() { Id::NONE } else { self.ty }, ids.into_iter().flatten().collect(), literals)
    }
}

impl Module {
    /// The bytes of a scalar or vector type of numbers.
    pub fn byte_size(&self, ty: Id) -> u32 {
        self.scalar(ty).map_or(0, |scalar| u32::from(scalar.bits) / 8) * self.lane_count(ty)
    }

    /// Whether a variable is an array, which for a buffer or image means one of descriptors.
    pub(crate) fn holds_array(&self, variable: Id) -> bool {
        self.pointee(variable).is_some_and(|ty| matches!(self.op(ty), Op::TypeArray | Op::TypeRuntimeArray))
    }

    /// The kind of memory that a typed pointer leads into, unless it is physical.
    pub(crate) fn space_of(&self, pointer: Id) -> Option<Space> {
        Some(match self.storage_class(pointer)? {
            StorageClass::Uniform if !self.is_storage_buffer(pointer) => Space::Uniform,
            StorageClass::Uniform | StorageClass::StorageBuffer => Space::Storage,
            StorageClass::PushConstant => Space::PushConstant,
            StorageClass::Workgroup => Space::Shared,
            StorageClass::TaskPayloadWorkgroupEXT => Space::TaskPayload,
            StorageClass::Function => Space::Scratch,
            StorageClass::Image => Space::Image,
            _ => return None,
        })
    }

    /// Whether an intrinsic may name `variable` for its memory: a block, an image, or else an array of words.
    fn stands_for(&self, variable: Id, space: Space) -> bool {
        let Some(ty) = self.pointee(variable).filter(|_| self.op(variable) == Op::Variable) else { return false };
        let element = if self.holds_array(variable) { self.arg(ty, 0) } else { ty };
        let has_type = match space {
            Space::Image => return self.op(element) == Op::TypeImage,
            Space::Uniform | Space::Storage => self.op(element) == Op::TypeStruct,
            Space::PushConstant => self.op(ty) == Op::TypeStruct,
            Space::ConstantData => {
                let is_private = self.storage_class(variable) == Some(StorageClass::Private);
                return is_private && self.op(ty) == Op::TypeArray && self.is_word(element);
            }
            _ => self.op(ty) == Op::TypeArray && self.is_word(element),
        };
        has_type && self.space_of(variable) == Some(space)
    }

    pub(crate) fn is_word(&self, ty: Id) -> bool {
        self.scalar(ty) == Some(Scalar::U32) && self.lane_count(ty) == 1
    }

    /// Whether a `BufferSize` gives a word and names a storage buffer, with an index if that is one of an array.
    pub(crate) fn is_buffer_size_valid(&self, inst: Id) -> bool {
        let is_index = |ty: Id| self.scalar(ty).is_some_and(Scalar::is_integer) && self.lane_count(ty) == 1;
        let is_buffer = |variable: Id, is_array: bool| {
            self.stands_for(variable, Space::Storage) && self.holds_array(variable) == is_array
        };
        let names_buffer = match self.arg_list(inst)[..] {
            [variable] => is_buffer(variable, false),
            [variable, index] => is_buffer(variable, true) && is_index(self.ty(index)),
            _ => false,
        };
        names_buffer && self.is_word(self.ty(inst)) && self.literals(inst).is_empty()
    }

    /// The parts of an instruction that is a memory intrinsic.
    pub fn access(&self, inst: Id) -> Option<Access> {
        let op = self.op(inst);
        if !op.is_memory_access() {
            return None;
        }
        let &[space, base, modulus, remainder, qualifiers, scope, operation, ordering] = self.literals(inst) else {
            return None;
        };
        let space = *Space::ALL.get(space as usize)?;
        let mut args = self.args(inst);
        let mut take = |present: bool| if present { args.next() } else { None };
        let variable = take(space != Space::Physical);
        let index = take(space.is_bound() && self.holds_array(variable?));
        let (offset, sample) = (take(true)?, take(space == Space::Image));
        let value = take(true);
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
        self.rewrite_ops(keeps, Op::is_memory_access, |b, inst| {
            Module::access(b, inst).and_then(|access| visit(b, inst, access))
        })
    }
}

impl Builder<'_> {
    /// Adds a memory intrinsic.
    pub fn access(&mut self, access: &Access) -> Id {
        let (op, ty, args, literals) = access.operands();
        let inst = self.emit(op, ty, &args, &literals);
        self.set_flags(inst, Flags::NONE);
        inst
    }
}
