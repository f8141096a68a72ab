//! Operations that only a driver understands.
//!
//! Their ids are their operands, and their one literal is the driver's number for them.

use super::{Builder, Id, Module, Op};

/// What clean-up may assume about a driver's operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DriverEffect {
    /// Its result follows from its operands. It goes if it is unused or repeated, but stays under its branches.
    Pure,
    /// It reads what may change. It goes if it is unused, and is never merged with another.
    Reads,
    /// It may write, synchronize or look at other invocations. It stays where it is, and no access crosses it.
    Any,
}

const OPERATIONS: [(DriverEffect, Op); 3] = [
    (DriverEffect::Pure, Op::DriverPure),
    (DriverEffect::Reads, Op::DriverRead),
    (DriverEffect::Any, Op::DriverEffect),
];

impl Module {
    /// The number and the effect of an instruction that is a driver's operation. Its operands are its
    /// [`args`](Self::args).
    pub fn driver_operation(&self, inst: Id) -> Option<(u32, DriverEffect)> {
        let (effect, _) = OPERATIONS.into_iter().find(|pair| pair.1 == self.op(inst))?;
        Some((*self.literals(inst).first()?, effect))
    }
}

impl Builder<'_> {
    /// Adds an operation that stagelink carries to the code generator without looking into it. It has a result if it
    /// has a type. A module that holds one cannot be written as SPIR-V.
    pub fn add_driver_operation(&mut self, number: u32, effect: DriverEffect, ty: Option<Id>, args: &[Id]) -> Id {
        let ty = ty.unwrap_or_else(|| self.void_type());
        self.emit(OPERATIONS[effect as usize].1, ty, args, &[number])
    }
}
