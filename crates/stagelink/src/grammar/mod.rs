//! SPIR-V's grammar: its operations, their operands and its enumerations.

#[macro_use]
mod macros;
pub(crate) mod image_operands;
pub(crate) mod memory_operands;
mod operands;
#[rustfmt::skip]
mod tables;

pub(crate) use operands::{
    Operand, OperandError, Operands, Source, byte_words, text_bytes, text_length, text_of, text_starts_with, text_words,
};
pub use tables::{BuiltIn, Capability, Decoration, ExecutionMode, StorageClass};
pub(crate) use tables::{ENUMERATIONS, ExecutionModel, OPS};

use std::fmt;

/// A pattern that matches any of these operations.
macro_rules! ops {
    ($($op:ident)*) => { $(Op::$op)|* };
}
pub(crate) use ops;

/// An operation. The constants carry the names of SPIR-V (`Op::FAdd`), of GLSL.std.450 (`Op::Sin`), of the debug
/// information set (`Op::DebugValue`) and of stagelink's intrinsics (`Op::LoadInput`). Their order may change between releases.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Op(u16);

/// The instruction set that an operation belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Set {
    Core,
    Glsl,
    Debug,
    /// Exists only in the IR, and must be raised before the module is written.
    Intrinsic,
}

pub(crate) struct OpInfo {
    pub name: &'static str,
    pub set: Set,
    pub opcode: u16,
    pub has_type: bool,
    pub has_result: bool,
    pub operands: Operands,
}

pub(crate) struct Enumeration {
    pub name: &'static str,
    pub is_mask: bool,
    /// Whether any case is followed by operands of its own.
    pub has_operands: bool,
    /// Sorted by value.
    pub cases: &'static [Enumerant],
}

pub(crate) struct Enumerant {
    pub name: &'static str,
    pub value: u32,
    pub operands: Operands,
}

impl Enumeration {
    const fn new(name: &'static str, is_mask: bool, has_operands: bool, cases: &'static [Enumerant]) -> Enumeration {
        Enumeration { name, is_mask, has_operands, cases }
    }

    pub fn case(&self, value: u32) -> Option<&'static Enumerant> {
        // The common cases are numbered from 0 with few gaps, so they lie at their value or just before it.
        let candidates = &self.cases[..self.cases.len().min((value as usize).saturating_add(1))];
        let near = candidates.iter().rev().take(2).find(|case| case.value == value);
        near.or_else(|| candidates.get(candidates.binary_search_by_key(&value, |case| case.value).ok()?))
    }
}

impl Enumerant {
    const fn new(name: &'static str, value: u32, operands: Operands) -> Enumerant {
        Enumerant { name, value, operands }
    }
}

const fn opcode_index<const N: usize>(set: Set) -> [u16; N] {
    let mut table = [u16::MAX; N];
    let mut index = 0;
    while index < OPS.len() {
        if OPS[index].set as u8 == set as u8 {
            table[OPS[index].opcode as usize] = index as u16;
        }
        index += 1;
    }
    table
}

static CORE_OPCODES: [u16; 8192] = opcode_index(Set::Core);
static GLSL_OPCODES: [u16; 128] = opcode_index(Set::Glsl);
static DEBUG_OPCODES: [u16; 128] = opcode_index(Set::Debug);

impl Op {
    pub(crate) const COUNT: usize = OPS.len();

    #[inline]
    pub(crate) fn from_opcode(set: Set, opcode: u32) -> Option<Op> {
        let table: &[u16] = match set {
            Set::Core => &CORE_OPCODES,
            Set::Glsl => &GLSL_OPCODES,
            Set::Debug => &DEBUG_OPCODES,
            Set::Intrinsic => &[],
        };
        table.get(opcode as usize).filter(|&&index| index != u16::MAX).map(|&index| Op(index))
    }

    /// Its position in `OPS`.
    pub(crate) const fn index(self) -> usize {
        self.0 as usize
    }

    pub(crate) const fn from_index(index: usize) -> Op {
        Op(index as u16)
    }

    pub(crate) const fn info(self) -> &'static OpInfo {
        &OPS[self.index()]
    }

    /// Whether OpenCL.DebugInfo.100 has a literal for this operand of a debug instruction. The IR has a constant there.
    pub(crate) fn is_opencl_debug_literal(self, operand: usize) -> bool {
        let literals = tables::OPENCL_DEBUG_LITERALS.get(usize::from(self.info().opcode));
        literals.is_some_and(|mask| mask >> operand.min(15) & 1 != 0)
    }

    /// Whether it gives a value that other instructions can use.
    pub fn has_result(self) -> bool {
        self.info().has_result
    }

    /// Its name, without SPIR-V's `Op` prefix.
    pub fn name(self) -> &'static str {
        self.info().name
    }
}

impl fmt::Debug for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
