//! Tells from an instruction's operands, at a glance, whether any rule could simplify it.
//!
//! Most instructions are as simple as they get, and the sweep meets them again in each clean-up. A new rule must be
//! let through here.

use crate::ir::{Effect, Id, Module, Op, bit_set};

bit_set! {
    /// What is found among the operands of an instruction.
    pub(super) Operands(u8) {
        /// A constant, or an undefined or unwritten value.
        CONSTANT = 0,
        /// The result of an instruction that only moves values.
        MOVE = 1,
        CONSTRUCT = 2,
        NEGATION = 3,
        /// The result of the same operation.
        NESTED = 4,
        /// One value twice in a row.
        TWICE = 5,
    }
}

static KINDS: [Operands; Op::COUNT] = {
    const fn mark(table: &mut [Operands; Op::COUNT], ops: &[Op], kind: Operands) {
        let mut index = 0;
        while index < ops.len() {
            table[ops[index].index()].0 |= kind.0;
            index += 1;
        }
    }
    let mut table = [Operands::NONE; Op::COUNT];
    mark(&mut table, &[Op::Constant, Op::ConstantTrue, Op::ConstantFalse, Op::ConstantComposite], Operands::CONSTANT);
    mark(&mut table, &[Op::ConstantNull, Op::Undef, Op::Unwritten], Operands::CONSTANT);
    mark(&mut table, &[Op::CompositeExtract, Op::CompositeInsert, Op::CompositeConstruct], Operands::MOVE);
    mark(&mut table, &[Op::VectorShuffle, Op::CopyObject, Op::CopyLogical], Operands::MOVE);
    mark(&mut table, &[Op::CompositeConstruct], Operands::CONSTRUCT);
    mark(&mut table, &[Op::FNegate], Operands::NEGATION);
    table
};

impl Operands {
    /// Adds an operand of an `op`, which follows `previous`.
    #[inline]
    pub fn note(&mut self, op: Op, previous: Id, operand: Id, maker: Op) {
        self.0 |= KINDS[maker.index()].0
            | (u8::from(maker == op) * Operands::NESTED.0)
            | (u8::from(operand == previous) * Operands::TWICE.0);
    }

    #[inline]
    pub fn may_simplify(self, module: &Module, inst: Id, op: Op) -> bool {
        let is_moved = self.has(Operands::CONSTANT | Operands::MOVE);
        match op {
            Op::FAdd | Op::FSub => self.has(Operands::CONSTANT | Operands::NEGATION | Operands::TWICE),
            Op::FMul => self.has(Operands::CONSTANT | Operands::CONSTRUCT),
            Op::VectorTimesScalar | Op::FDiv | Op::Dot | Op::MatrixTimesVector => self.has(Operands::CONSTANT),
            Op::CompositeConstruct | Op::CompositeInsert => is_moved,
            Op::CompositeExtract => is_moved || module.literals(inst).len() != 1,
            Op::VectorShuffle => {
                let (width, picks) = (module.width(module.arg(inst, 0)), module.literals(inst));
                let only_narrows = picks.len() < width as usize && picks.iter().all(|&pick| pick < width);
                is_moved || !self.has(Operands::TWICE) || !only_narrows
            }
            Op::AccessChain | Op::InBoundsAccessChain => self.has(Operands::NESTED) || module.arg_count(inst) == 1,
            Op::Phi | Op::Load | Op::CopyObject | Op::CopyLogical | Op::Bitcast => true,
            Op::Select | Op::LogicalNot | Op::Any | Op::All | Op::ISub => true,
            _ => {
                self.has(Operands::CONSTANT | Operands::NEGATION | Operands::NESTED | Operands::TWICE)
                    && matches!(op.effect(), Effect::Pure | Effect::ReadsConstant | Effect::Convergent)
            }
        }
    }
}
