//! Statements: control flow, stores, calls, atomics and subgroup operations.

use naga::{
    AtomicFunction, Block, CollectiveOperation, Expression, GatherMode, Handle, Scalar, Statement, SubgroupOperation,
    SwitchCase, SwitchValue,
};
use spirv::{GroupOperation, Op, Scope, Word};

use super::Lowerer;
use super::types::Shape;
use crate::error::{Error, Result};

/// The labels that `break` and `continue` lead to.
#[derive(Clone, Copy, Default)]
pub(super) struct Exits {
    merge: Word,
    continuing: Word,
}

impl Lowerer<'_> {
    pub(super) fn block(&mut self, block: &Block, exits: Exits) -> Result<()> {
        for statement in block {
            if self.body.is_terminated {
                break;
            }
            self.statement(statement, exits)?;
        }
        Ok(())
    }

    fn statement(&mut self, statement: &Statement, exits: Exits) -> Result<()> {
        match *statement {
            Statement::Emit(ref range) => {
                for handle in range.clone() {
                    let value = self.expression(handle)?;
                    self.define(handle, value)?;
                }
            }
            Statement::Block(ref block) => self.block(block, exits)?,
            Statement::If { condition, ref accept, ref reject } => {
                let condition = self.value(condition)?;
                let [yes, no, merge] = self.labels();
                self.effect(Op::SelectionMerge, &[merge, 0]);
                self.terminate(Op::BranchConditional, &[condition, yes, if reject.is_empty() { merge } else { no }]);
                self.arm(yes, accept, exits, merge)?;
                if !reject.is_empty() {
                    self.arm(no, reject, exits, merge)?;
                }
                self.start(merge);
            }
            Statement::Switch { selector, ref cases } => self.switch(selector, cases, exits)?,
            Statement::Loop { ref body, ref continuing, break_if } => self.repeat(body, continuing, break_if)?,
            Statement::Break => self.terminate(Op::Branch, &[exits.merge]),
            Statement::Continue => self.terminate(Op::Branch, &[exits.continuing]),
            Statement::Return { value: None } => self.terminate(Op::Return, &[]),
            Statement::Return { value: Some(value) } => self.return_value(value)?,
            Statement::Kill => self.effect(Op::DemoteToHelperInvocation, &[]),
            Statement::Store { pointer, value } => {
                let [target, value] = [self.value(pointer)?, self.value(value)?];
                if self.is_atomic(pointer) {
                    let [scope, relaxed] = self.atomic_operands();
                    self.effect(Op::AtomicStore, &[target, scope, relaxed, value]);
                } else {
                    self.effect(Op::Store, &[target, value]);
                }
            }
            Statement::ImageStore { image, coordinate, array_index, value } => {
                self.texture_store(image, coordinate, array_index, value)?;
            }
            Statement::Call { function, ref arguments, result } => {
                let operands = [vec![self.functions[function.index()].clone()?], self.values(arguments)?].concat();
                let ty = match &self.module.functions[function].result {
                    Some(result) => self.ty(result.ty)?,
                    None => self.out.ty(Op::TypeVoid, &[]),
                };
                let value = self.emit(Op::FunctionCall, ty, &operands);
                if let Some(result) = result {
                    self.define(result, value)?;
                }
            }
            Statement::Atomic { pointer, fun, value, result } => self.atomic(pointer, fun, value, result)?,
            Statement::SubgroupBallot { result, predicate } => {
                let predicate = match predicate {
                    Some(predicate) => self.value(predicate)?,
                    None => self.number(Shape::single(Scalar::BOOL), 1)?,
                };
                self.subgroup(Op::GroupNonUniformBallot, &[predicate], result)?;
            }
            Statement::SubgroupGather { mode, argument, result } => self.subgroup_gather(mode, argument, result)?,
            Statement::SubgroupCollectiveOperation { op, collective_op, argument, result } => {
                self.subgroup_collective(op, collective_op, argument, result)?;
            }
            _ => return Err(Error::unlinkable("barriers, texture atomics or ray tracing")),
        }
        Ok(())
    }

    fn labels<const N: usize>(&mut self) -> [Word; N] {
        std::array::from_fn(|_| self.out.id())
    }

    fn start(&mut self, label: Word) {
        self.effect(Op::Label, &[label]);
        self.body.is_terminated = false;
    }

    /// The code at `label`, which goes on to `next` unless it leaves.
    fn arm(&mut self, label: Word, block: &Block, exits: Exits, next: Word) -> Result<()> {
        self.start(label);
        self.block(block, exits)?;
        if !self.body.is_terminated {
            self.terminate(Op::Branch, &[next]);
        }
        Ok(())
    }

    /// Only the empty cases that stand for a list of selectors fall through.
    fn switch(&mut self, selector: Handle<Expression>, cases: &[SwitchCase], exits: Exits) -> Result<()> {
        let [merge, mut label] = self.labels();
        let (mut operands, mut bodies) = (vec![self.value(selector)?, merge], Vec::new());
        for case in cases {
            match case.value {
                SwitchValue::I32(value) => operands.extend([value as Word, label]),
                SwitchValue::U32(value) => operands.extend([value, label]),
                SwitchValue::Default => operands[1] = label,
            }
            if !case.fall_through {
                bodies.push((std::mem::replace(&mut label, self.out.id()), &case.body));
            }
        }
        self.effect(Op::SelectionMerge, &[merge, 0]);
        self.terminate(Op::Switch, &operands);
        for (label, body) in bodies {
            self.arm(label, body, Exits { merge, ..exits }, merge)?;
        }
        self.start(merge);
        Ok(())
    }

    fn repeat(&mut self, body: &Block, step: &Block, break_if: Option<Handle<Expression>>) -> Result<()> {
        let [header, first, continuing, merge] = self.labels();
        let exits = Exits { merge, continuing };
        self.terminate(Op::Branch, &[header]);
        self.start(header);
        self.effect(Op::LoopMerge, &[merge, continuing, 0]);
        self.terminate(Op::Branch, &[first]);
        self.arm(first, body, exits, continuing)?;
        self.start(continuing);
        self.block(step, exits)?;
        match break_if.map(|condition| self.value(condition)).transpose()? {
            Some(condition) => self.terminate(Op::BranchConditional, &[condition, merge, header]),
            None => self.terminate(Op::Branch, &[header]),
        }
        self.start(merge);
        Ok(())
    }

    fn return_value(&mut self, value: Handle<Expression>) -> Result<()> {
        let value = self.value(value)?;
        if self.body.outputs.is_empty() {
            self.terminate(Op::ReturnValue, &[value]);
            return Ok(());
        }
        for output in self.body.outputs.clone() {
            let part =
                output.member.map_or(value, |member| self.emit(Op::CompositeExtract, output.ty, &[value, member]));
            self.effect(Op::Store, &[output.variable, part]);
        }
        self.terminate(Op::Return, &[]);
        Ok(())
    }

    pub(super) fn is_atomic(&self, pointer: Handle<Expression>) -> bool {
        self.type_of(pointer).is_atomic_pointer(&self.module.types)
    }

    /// The scope and the memory semantics of WGSL's atomics.
    pub(super) fn atomic_operands(&mut self) -> [Word; 2] {
        [self.out.uint(Scope::Device as u32), self.out.uint(0)]
    }

    fn atomic(
        &mut self,
        pointer: Handle<Expression>,
        function: AtomicFunction,
        operand: Handle<Expression>,
        result: Option<Handle<Expression>>,
    ) -> Result<()> {
        let shape = self.shape_of(operand);
        let (ty, pointer, operand) = (self.numeric(shape)?, self.value(pointer)?, self.value(operand)?);
        let [scope, relaxed] = self.atomic_operands();
        let op = match function {
            _ if shape.scalar == Scalar::F32 => return Err(Error::unlinkable("float atomics")),
            AtomicFunction::Add => Op::AtomicIAdd,
            AtomicFunction::Subtract => Op::AtomicISub,
            AtomicFunction::And => Op::AtomicAnd,
            AtomicFunction::ExclusiveOr => Op::AtomicXor,
            AtomicFunction::InclusiveOr => Op::AtomicOr,
            AtomicFunction::Min => shape.choose(Op::Nop, Op::AtomicSMin, Op::AtomicUMin),
            AtomicFunction::Max => shape.choose(Op::Nop, Op::AtomicSMax, Op::AtomicUMax),
            AtomicFunction::Exchange { compare: None } => Op::AtomicExchange,
            AtomicFunction::Exchange { compare: Some(expected) } => {
                let expected = self.value(expected)?;
                let old =
                    self.emit(Op::AtomicCompareExchange, ty, &[pointer, scope, relaxed, relaxed, operand, expected]);
                let Some(result) = result else { return Ok(()) };
                let (boolean, pair) = (self.numeric(Shape::single(Scalar::BOOL))?, self.result_type(result)?);
                let exchanged = self.emit(Op::IEqual, boolean, &[old, expected]);
                let value = self.emit(Op::CompositeConstruct, pair, &[old, exchanged]);
                return self.define(result, value);
            }
        };
        let old = self.emit(op, ty, &[pointer, scope, relaxed, operand]);
        result.map_or(Ok(()), |result| self.define(result, old))
    }

    fn subgroup(&mut self, op: Op, operands: &[Word], result: Handle<Expression>) -> Result<()> {
        let (ty, scope) = (self.result_type(result)?, self.out.uint(Scope::Subgroup as u32));
        let value = self.emit(op, ty, &[&[scope], operands].concat());
        self.define(result, value)
    }

    fn subgroup_gather(
        &mut self,
        mode: GatherMode,
        argument: Handle<Expression>,
        result: Handle<Expression>,
    ) -> Result<()> {
        let argument = self.value(argument)?;
        let (op, lane) = match mode {
            GatherMode::BroadcastFirst => return self.subgroup(Op::GroupNonUniformBroadcastFirst, &[argument], result),
            GatherMode::Broadcast(lane) => (Op::GroupNonUniformBroadcast, self.value(lane)?),
            GatherMode::Shuffle(lane) => (Op::GroupNonUniformShuffle, self.value(lane)?),
            GatherMode::ShuffleDown(lane) => (Op::GroupNonUniformShuffleDown, self.value(lane)?),
            GatherMode::ShuffleUp(lane) => (Op::GroupNonUniformShuffleUp, self.value(lane)?),
            GatherMode::ShuffleXor(lane) => (Op::GroupNonUniformShuffleXor, self.value(lane)?),
            GatherMode::QuadBroadcast(lane) => (Op::GroupNonUniformQuadBroadcast, self.value(lane)?),
            GatherMode::QuadSwap(direction) => (Op::GroupNonUniformQuadSwap, self.out.uint(direction as u32)),
        };
        self.subgroup(op, &[argument, lane], result)
    }

    fn subgroup_collective(
        &mut self,
        operation: SubgroupOperation,
        collective: CollectiveOperation,
        argument: Handle<Expression>,
        result: Handle<Expression>,
    ) -> Result<()> {
        let (shape, argument) = (self.shape_of(argument), self.value(argument)?);
        let op = match operation {
            SubgroupOperation::All => return self.subgroup(Op::GroupNonUniformAll, &[argument], result),
            SubgroupOperation::Any => return self.subgroup(Op::GroupNonUniformAny, &[argument], result),
            SubgroupOperation::Add => {
                shape.choose(Op::GroupNonUniformFAdd, Op::GroupNonUniformIAdd, Op::GroupNonUniformIAdd)
            }
            SubgroupOperation::Mul => {
                shape.choose(Op::GroupNonUniformFMul, Op::GroupNonUniformIMul, Op::GroupNonUniformIMul)
            }
            SubgroupOperation::Min => {
                shape.choose(Op::GroupNonUniformFMin, Op::GroupNonUniformSMin, Op::GroupNonUniformUMin)
            }
            SubgroupOperation::Max => {
                shape.choose(Op::GroupNonUniformFMax, Op::GroupNonUniformSMax, Op::GroupNonUniformUMax)
            }
            SubgroupOperation::And => Op::GroupNonUniformBitwiseAnd,
            SubgroupOperation::Or => Op::GroupNonUniformBitwiseOr,
            SubgroupOperation::Xor => Op::GroupNonUniformBitwiseXor,
        };
        let group = match collective {
            CollectiveOperation::Reduce => GroupOperation::Reduce,
            CollectiveOperation::InclusiveScan => GroupOperation::InclusiveScan,
            CollectiveOperation::ExclusiveScan => GroupOperation::ExclusiveScan,
        };
        self.subgroup(op, &[group as Word, argument], result)
    }
}
