//! Typed views of the commonest instructions, so that passes name operands and do not count them.
//!
//! Each `as_…` gives `None` for any other operation. [`Io`](super::Io) and [`Access`](super::Access) are the views of
//! the intrinsics.

use super::{Id, Module, Op};

/// A `Load`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Load {
    /// What it reads through.
    pub pointer: Id,
}

/// A `Store`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Store {
    /// What it writes through.
    pub pointer: Id,
    /// What it writes.
    pub value: Id,
}

/// A `CopyMemory`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CopyMemory {
    /// The pointer that it writes through.
    pub target: Id,
    /// The pointer that it reads through.
    pub source: Id,
}

/// A `Select`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Select {
    /// A boolean, or one for each lane.
    pub condition: Id,
    /// The result where the condition holds.
    pub if_true: Id,
    /// The result elsewhere.
    pub if_false: Id,
}

/// A `CompositeExtract`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extract<'a> {
    /// What it takes a part of.
    pub composite: Id,
    /// The way to that part, outermost first.
    pub indices: &'a [u32],
}

/// A `CompositeInsert`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Insert<'a> {
    /// The new part.
    pub part: Id,
    /// Where all other parts come from.
    pub composite: Id,
    /// The way to the part, outermost first.
    pub indices: &'a [u32],
}

/// An `AccessChain` or `InBoundsAccessChain`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chain {
    /// The pointer that it starts from.
    pub base: Id,
    inst: Id,
}

impl Chain {
    /// Its indices, outermost first.
    pub fn indices(self, module: &Module) -> impl DoubleEndedIterator<Item = Id> + ExactSizeIterator + Clone + '_ {
        module.args(self.inst).skip(1)
    }
}

impl Module {
    /// The first `N` [`args`](Self::args), to be named by a pattern: `let [x, low, high] = module.operands(clamp)`.
    /// Panics if there are fewer.
    #[inline(always)]
    pub fn operands<const N: usize>(&self, inst: Id) -> [Id; N] {
        let mut operands = *self.stored_args(inst).first_chunk().expect("there is no such operand");
        for operand in &mut operands {
            *operand = self.resolve(*operand);
        }
        operands
    }

    /// The first `N` operands of an instruction, if its operation is `op`.
    #[inline(always)]
    pub fn operands_if<const N: usize>(&self, inst: Id, op: Op) -> Option<[Id; N]> {
        if self.op(inst) == op { Some(self.operands(inst)) } else { None }
    }

    /// The parts of a `Load`.
    #[inline]
    pub fn as_load(&self, inst: Id) -> Option<Load> {
        self.operands_if(inst, Op::Load).map(|[pointer]| Load { pointer })
    }

    /// The parts of a `Store`.
    #[inline]
    pub fn as_store(&self, inst: Id) -> Option<Store> {
        self.operands_if(inst, Op::Store).map(|[pointer, value]| Store { pointer, value })
    }

    /// The parts of a `CopyMemory`.
    #[inline]
    pub fn as_copy_memory(&self, inst: Id) -> Option<CopyMemory> {
        self.operands_if(inst, Op::CopyMemory).map(|[target, source]| CopyMemory { target, source })
    }

    /// The parts of a `Select`.
    #[inline]
    pub fn as_select(&self, inst: Id) -> Option<Select> {
        self.operands_if(inst, Op::Select).map(|[condition, if_true, if_false]| Select { condition, if_true, if_false })
    }

    /// The parts of a `CompositeExtract`.
    #[inline]
    pub fn as_extract(&self, inst: Id) -> Option<Extract<'_>> {
        let [composite] = self.operands_if(inst, Op::CompositeExtract)?;
        Some(Extract { composite, indices: self.literals(inst) })
    }

    /// The parts of a `CompositeInsert`.
    #[inline]
    pub fn as_insert(&self, inst: Id) -> Option<Insert<'_>> {
        let [part, composite] = self.operands_if(inst, Op::CompositeInsert)?;
        Some(Insert { part, composite, indices: self.literals(inst) })
    }

    /// The parts of an access chain.
    #[inline]
    pub fn as_chain(&self, inst: Id) -> Option<Chain> {
        self.is_access_chain(inst).then(|| Chain { base: self.arg(inst, 0), inst })
    }
}
