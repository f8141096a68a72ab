//! Expressions: constants, composites, memory, operators and conversions.

use naga::proc::TypeResolution;
use naga::{
    AddressSpace, BinaryOperator, DerivativeAxis, DerivativeControl, Expression, Handle, Literal, RelationalFunction,
    Scalar, ScalarKind, TypeInner, UnaryOperator,
};
use spirv::{Op, StorageClass, Word};

use super::Lowerer;
use super::types::Shape;
use crate::error::{Error, Result};

impl<'a> Lowerer<'a> {
    pub(super) fn get(&self, handle: Handle<Expression>) -> &'a Expression {
        &self.body.function.map_or(&self.module.global_expressions, |(function, _)| &function.expressions)[handle]
    }

    fn resolution(&self, handle: Handle<Expression>) -> &'a TypeResolution {
        self.body.function.map_or_else(|| &self.source.info[handle], |(_, info)| &info[handle].ty)
    }

    pub(super) fn type_of(&self, handle: Handle<Expression>) -> &'a TypeInner {
        self.resolution(handle).inner_with(&self.module.types)
    }

    pub(super) fn shape_of(&self, handle: Handle<Expression>) -> Shape {
        Shape::of(self.type_of(handle))
    }

    pub(super) fn result_type(&mut self, handle: Handle<Expression>) -> Result<Word> {
        match self.resolution(handle) {
            TypeResolution::Handle(ty) => self.ty(*ty),
            TypeResolution::Value(inner) => self.inner_type(inner),
        }
    }

    /// What an expression gave where it was evaluated. One that has no such place is evaluated at each use.
    pub(super) fn value(&mut self, handle: Handle<Expression>) -> Result<Word> {
        match self.body.values.get(&handle) {
            Some(&value) if self.body.function.is_some() => Ok(value),
            _ => self.expression(handle),
        }
    }

    pub(super) fn values(&mut self, handles: &[Handle<Expression>]) -> Result<Vec<Word>> {
        handles.iter().map(|&handle| self.value(handle)).collect()
    }

    pub(super) fn global_value(&mut self, handle: Handle<Expression>) -> Result<Word> {
        let function = self.body.function.take();
        let value = self.expression(handle);
        self.body.function = function;
        value
    }

    pub(super) fn define(&mut self, handle: Handle<Expression>, value: Word) -> Result<()> {
        self.body.values.insert(handle, value);
        if self.body.indexed.contains(&handle) && !self.out.is_constant(value) {
            let ty = self.result_type(handle)?;
            let variable = self.local_variable(ty, Some(value));
            self.body.spills.insert(value, variable);
        }
        Ok(())
    }

    pub(super) fn expression(&mut self, handle: Handle<Expression>) -> Result<Word> {
        let ty = self.result_type(handle)?;
        Ok(match *self.get(handle) {
            Expression::Literal(literal) => self.number(self.shape_of(handle), literal_bits(literal))?,
            Expression::Constant(constant) => self.global_value(self.module.constants[constant].init)?,
            Expression::Override(declared) => self.override_value(declared)?,
            Expression::ZeroValue(_) => match self.type_of(handle) {
                TypeInner::Scalar(_) | TypeInner::Vector { .. } => self.number(self.shape_of(handle), 0)?,
                _ => self.out.constant(Op::ConstantNull, ty, &[]),
            },
            Expression::Compose { ref components, .. } => {
                let parts = self.values(components)?;
                match *self.type_of(handle) {
                    TypeInner::Vector { .. } if parts.len() == 1 => parts[0],
                    TypeInner::Vector { size, .. } if parts.len() < size as usize => {
                        self.emit(Op::CompositeConstruct, ty, &parts)
                    }
                    _ => self.compose(ty, &parts),
                }
            }
            Expression::Splat { size, value } => self.widened(value, size as u32)?,
            Expression::Swizzle { size, vector, pattern } => {
                let vector = self.value(vector)?;
                let lanes = pattern.map(|lane| lane as Word);
                self.emit(Op::VectorShuffle, ty, &[&[vector, vector], &lanes[..size as usize]].concat())
            }
            Expression::Access { base, index } => self.access(ty, base, index)?,
            Expression::AccessIndex { base, index } => {
                let whole = self.value(base)?;
                if self.type_of(base).pointer_space().is_some() {
                    let index = self.out.uint(index);
                    self.emit(Op::AccessChain, ty, &[whole, index])
                } else {
                    self.emit(Op::CompositeExtract, ty, &[whole, index])
                }
            }
            Expression::FunctionArgument(index) => self.body.arguments[index as usize],
            Expression::LocalVariable(local) => self.body.locals[local.index()],
            Expression::GlobalVariable(global) => {
                let (id, variable) = (self.globals[global.index()].clone()?, &self.module.global_variables[global]);
                if variable.space == AddressSpace::Handle {
                    self.emit(Op::Load, ty, &[id])
                } else if self.is_wrapped(variable) {
                    let first = self.out.uint(0);
                    self.emit(Op::AccessChain, ty, &[id, first])
                } else {
                    id
                }
            }
            Expression::Load { pointer } if self.is_atomic(pointer) => {
                let (pointer, [scope, relaxed]) = (self.value(pointer)?, self.atomic_operands());
                self.emit(Op::AtomicLoad, ty, &[pointer, scope, relaxed])
            }
            Expression::Load { pointer } => self.apply(Op::Load, ty, &[pointer])?,
            Expression::ArrayLength(array) => {
                let operands = match *self.get(array) {
                    Expression::GlobalVariable(global) => [self.globals[global.index()].clone()?, 0],
                    Expression::AccessIndex { base, index } => [self.value(base)?, index],
                    _ => return Err(Error::unlinkable("the length of an array behind a parameter")),
                };
                self.emit(Op::ArrayLength, ty, &operands)
            }
            Expression::ImageSample { .. } | Expression::ImageLoad { .. } | Expression::ImageQuery { .. } => {
                self.texture_expression(handle, ty)?
            }
            Expression::Unary { op, expr } => {
                let op = match op {
                    _ if matches!(self.type_of(expr), TypeInner::Matrix { .. }) => {
                        return Err(Error::unlinkable("a negated matrix"));
                    }
                    UnaryOperator::Negate => self.shape_of(expr).choose(Op::FNegate, Op::SNegate, Op::SNegate),
                    UnaryOperator::LogicalNot => Op::LogicalNot,
                    UnaryOperator::BitwiseNot => Op::Not,
                };
                self.apply(op, ty, &[expr])?
            }
            Expression::Binary { op, left, right } => self.binary(ty, op, left, right)?,
            Expression::Select { condition, accept, reject } => {
                let condition = self.widened(condition, self.shape_of(handle).lanes)?;
                let operands = [condition, self.value(accept)?, self.value(reject)?];
                self.emit(Op::Select, ty, &operands)
            }
            Expression::Derivative { axis, ctrl, expr } => self.apply(derivative(axis, ctrl), ty, &[expr])?,
            Expression::Relational { fun, argument } => match fun {
                RelationalFunction::IsNan => self.apply(Op::IsNan, ty, &[argument])?,
                RelationalFunction::IsInf => self.apply(Op::IsInf, ty, &[argument])?,
                _ if self.shape_of(argument).lanes == 1 => self.value(argument)?,
                RelationalFunction::All => self.apply(Op::All, ty, &[argument])?,
                RelationalFunction::Any => self.apply(Op::Any, ty, &[argument])?,
            },
            Expression::Math { fun, arg, arg1, arg2, arg3 } => {
                let arguments: Vec<_> = [Some(arg), arg1, arg2, arg3].into_iter().flatten().collect();
                self.built_in(fun, handle, &arguments)?
            }
            Expression::As { expr, convert, .. } => self.conversion(handle, expr, convert.is_some())?,
            _ => return Err(Error::unlinkable("ray queries, cooperative matrices or a result of unreachable code")),
        })
    }

    pub(super) fn apply(&mut self, op: Op, ty: Word, operands: &[Handle<Expression>]) -> Result<Word> {
        let operands = self.values(operands)?;
        Ok(self.emit(op, ty, &operands))
    }

    /// The constant with these bits in every lane.
    pub(super) fn number(&mut self, shape: Shape, bits: u32) -> Result<Word> {
        let ty = self.numeric(Shape::single(shape.scalar))?;
        let lane = match shape.scalar {
            Scalar::BOOL => self.out.constant(if bits == 0 { Op::ConstantFalse } else { Op::ConstantTrue }, ty, &[]),
            _ => self.out.constant(Op::Constant, ty, &[bits]),
        };
        self.splat(shape, lane)
    }

    pub(super) fn one(&mut self, shape: Shape) -> Result<Word> {
        let float = if shape.scalar == Scalar::F16 { half::f16::ONE.to_bits().into() } else { 1f32.to_bits() };
        self.number(shape, shape.choose(float, 1, 1))
    }

    pub(super) fn compose(&mut self, ty: Word, parts: &[Word]) -> Word {
        if parts.iter().all(|&part| self.out.is_constant(part)) {
            self.out.constant(Op::ConstantComposite, ty, parts)
        } else {
            self.emit(Op::CompositeConstruct, ty, parts)
        }
    }

    pub(super) fn splat(&mut self, shape: Shape, lane: Word) -> Result<Word> {
        let ty = self.numeric(shape)?;
        Ok(if shape.lanes == 1 { lane } else { self.compose(ty, &vec![lane; shape.lanes as usize]) })
    }

    /// The value of a vector, or that of a scalar in each of `lanes`.
    pub(super) fn widened(&mut self, handle: Handle<Expression>, lanes: u32) -> Result<Word> {
        let (shape, value) = (self.shape_of(handle), self.value(handle)?);
        if shape.lanes == 1 { self.splat(Shape { lanes, ..shape }, value) } else { Ok(value) }
    }

    fn access(&mut self, ty: Word, base: Handle<Expression>, index: Handle<Expression>) -> Result<Word> {
        match self.type_of(base) {
            TypeInner::Vector { .. } => self.apply(Op::VectorExtractDynamic, ty, &[base, index]),
            TypeInner::Array { .. } | TypeInner::Matrix { .. } => {
                let (whole, index) = (self.value(base)?, self.value(index)?);
                let variable = match self.body.spills.get(&whole) {
                    Some(&variable) => variable,
                    None => {
                        let whole_type = self.result_type(base)?;
                        self.local_variable(whole_type, Some(whole))
                    }
                };
                // A constant is the variable's initializer, and so is there for every later use too.
                if self.out.is_constant(whole) {
                    self.body.spills.insert(whole, variable);
                }
                let pointer = self.pointer_to(StorageClass::Function, ty);
                let element = self.emit(Op::AccessChain, pointer, &[variable, index]);
                Ok(self.emit(Op::Load, ty, &[element]))
            }
            _ => self.apply(Op::AccessChain, ty, &[base, index]),
        }
    }

    /// A matrix whose columns are `op` of those of the operands.
    fn by_columns(&mut self, op: Op, ty: Word, column: Shape, operands: &[Handle<Expression>]) -> Result<Word> {
        let TypeInner::Matrix { columns, .. } = *self.type_of(operands[0]) else { unreachable!("it is a matrix") };
        let (from, to) = (self.numeric(self.shape_of(operands[0]))?, self.numeric(column)?);
        let (matrices, mut results) = (self.values(operands)?, Vec::new());
        for index in 0..columns as Word {
            let parts: Vec<_> =
                matrices.iter().map(|&it| self.emit(Op::CompositeExtract, from, &[it, index])).collect();
            results.push(self.emit(op, to, &parts));
        }
        Ok(self.emit(Op::CompositeConstruct, ty, &results))
    }

    fn binary(
        &mut self,
        ty: Word,
        op: BinaryOperator,
        left: Handle<Expression>,
        right: Handle<Expression>,
    ) -> Result<Word> {
        use TypeInner::{Matrix, Scalar as Single, Vector};
        let shape = self.shape_of(left);
        let (op, operands) = match (op, self.type_of(left), self.type_of(right)) {
            (BinaryOperator::Multiply, Matrix { .. }, Matrix { .. }) => (Op::MatrixTimesMatrix, [left, right]),
            (BinaryOperator::Multiply, Matrix { .. }, Vector { .. }) => (Op::MatrixTimesVector, [left, right]),
            (BinaryOperator::Multiply, Vector { .. }, Matrix { .. }) => (Op::VectorTimesMatrix, [left, right]),
            (BinaryOperator::Multiply, Matrix { .. }, Single(_)) => (Op::MatrixTimesScalar, [left, right]),
            (BinaryOperator::Multiply, Single(_), Matrix { .. }) => (Op::MatrixTimesScalar, [right, left]),
            (BinaryOperator::Multiply, Vector { .. }, Single(Scalar::F32 | Scalar::F16)) => {
                (Op::VectorTimesScalar, [left, right])
            }
            (BinaryOperator::Multiply, Single(Scalar::F32 | Scalar::F16), Vector { .. }) => {
                (Op::VectorTimesScalar, [right, left])
            }
            (_, Matrix { .. }, _) => return self.by_columns(lanewise(op, shape), ty, shape, &[left, right]),
            _ => {
                let lanes = shape.lanes.max(self.shape_of(right).lanes);
                let operands = [self.widened(left, lanes)?, self.widened(right, lanes)?];
                return Ok(self.emit(lanewise(op, shape), ty, &operands));
            }
        };
        self.apply(op, ty, &operands)
    }

    fn conversion(&mut self, result: Handle<Expression>, operand: Handle<Expression>, converts: bool) -> Result<Word> {
        let (from, to, ty) = (self.shape_of(operand), self.shape_of(result), self.result_type(result)?);
        let op = match (from.scalar.kind, to.scalar.kind) {
            _ if from == to => return self.value(operand),
            _ if !converts => Op::Bitcast,
            _ if matches!(self.type_of(operand), TypeInner::Matrix { .. }) => {
                return self.by_columns(Op::FConvert, ty, to, &[operand]);
            }
            (ScalarKind::Bool, _) => {
                let operands = [self.value(operand)?, self.one(to)?, self.number(to, 0)?];
                return Ok(self.emit(Op::Select, ty, &operands));
            }
            (_, ScalarKind::Bool) => {
                let operands = [self.value(operand)?, self.number(from, 0)?];
                return Ok(self.emit(lanewise(BinaryOperator::NotEqual, from), ty, &operands));
            }
            (ScalarKind::Float, _) => to.choose(Op::FConvert, Op::ConvertFToS, Op::ConvertFToU),
            (_, ScalarKind::Float) => from.choose(Op::FConvert, Op::ConvertSToF, Op::ConvertUToF),
            _ => Op::Bitcast,
        };
        self.apply(op, ty, &[operand])
    }
}

/// Wider literals have no type here, and so never get this far.
fn literal_bits(literal: Literal) -> u32 {
    match literal {
        Literal::F32(value) => value.to_bits(),
        Literal::F16(value) => value.to_bits().into(),
        Literal::I32(value) => value as u32,
        Literal::U32(value) => value,
        Literal::Bool(value) => value.into(),
        _ => unreachable!("the type of a literal is lowered first"),
    }
}

fn lanewise(op: BinaryOperator, operands: Shape) -> Op {
    use BinaryOperator as B;
    let is_bool = operands.scalar == Scalar::BOOL;
    match op {
        B::Equal if is_bool => Op::LogicalEqual,
        B::NotEqual | B::ExclusiveOr if is_bool => Op::LogicalNotEqual,
        B::And if is_bool => Op::LogicalAnd,
        B::InclusiveOr if is_bool => Op::LogicalOr,
        B::LogicalAnd => Op::LogicalAnd,
        B::LogicalOr => Op::LogicalOr,
        B::Add => operands.choose(Op::FAdd, Op::IAdd, Op::IAdd),
        B::Subtract => operands.choose(Op::FSub, Op::ISub, Op::ISub),
        B::Multiply => operands.choose(Op::FMul, Op::IMul, Op::IMul),
        B::Divide => operands.choose(Op::FDiv, Op::SDiv, Op::UDiv),
        B::Modulo => operands.choose(Op::FRem, Op::SRem, Op::UMod),
        B::Equal => operands.choose(Op::FOrdEqual, Op::IEqual, Op::IEqual),
        B::NotEqual => operands.choose(Op::FUnordNotEqual, Op::INotEqual, Op::INotEqual),
        B::Less => operands.choose(Op::FOrdLessThan, Op::SLessThan, Op::ULessThan),
        B::LessEqual => operands.choose(Op::FOrdLessThanEqual, Op::SLessThanEqual, Op::ULessThanEqual),
        B::Greater => operands.choose(Op::FOrdGreaterThan, Op::SGreaterThan, Op::UGreaterThan),
        B::GreaterEqual => operands.choose(Op::FOrdGreaterThanEqual, Op::SGreaterThanEqual, Op::UGreaterThanEqual),
        B::And => Op::BitwiseAnd,
        B::ExclusiveOr => Op::BitwiseXor,
        B::InclusiveOr => Op::BitwiseOr,
        B::ShiftLeft => Op::ShiftLeftLogical,
        B::ShiftRight => operands.choose(Op::Nop, Op::ShiftRightArithmetic, Op::ShiftRightLogical),
    }
}

fn derivative(axis: DerivativeAxis, control: DerivativeControl) -> Op {
    let [plain, coarse, fine] = match axis {
        DerivativeAxis::X => [Op::DPdx, Op::DPdxCoarse, Op::DPdxFine],
        DerivativeAxis::Y => [Op::DPdy, Op::DPdyCoarse, Op::DPdyFine],
        DerivativeAxis::Width => [Op::Fwidth, Op::FwidthCoarse, Op::FwidthFine],
    };
    match control {
        DerivativeControl::None => plain,
        DerivativeControl::Coarse => coarse,
        DerivativeControl::Fine => fine,
    }
}
