//! A builder whose calls nest, so that a lowering reads as its formula.

use std::cell::{RefCell, RefMut};

use crate::ir::{Builder, Flags, Id, Ids, Lane, Lanes, Module, Op, Scalar, ScalarKind};
use crate::semantics::float::forbids_contraction;

pub(super) struct Math<'a, 'm>(RefCell<&'a mut Builder<'m>>);

/// A value, or a number that becomes a constant of the other operand's type.
pub(super) trait Operand: Copy {
    fn of_type(self, module: &mut Module, ty: Id) -> Id;
}

impl Operand for Id {
    fn of_type(self, _: &mut Module, _: Id) -> Id {
        self
    }
}

impl Operand for u64 {
    fn of_type(self, module: &mut Module, ty: Id) -> Id {
        module.splat(ty, self)
    }
}

impl Operand for f64 {
    fn of_type(self, module: &mut Module, ty: Id) -> Id {
        module.splat(ty, scalar_of(module, ty).float_bits(self))
    }
}

macro_rules! binary_operations {
    ($($name:ident $op:ident)*) => {$(
        pub fn $name(&self, left: Id, right: impl Operand) -> Id {
            self.binary(Op::$op, left, right)
        }
    )*};
}

impl<'a, 'm> Math<'a, 'm> {
    pub fn new(b: &'a mut Builder<'m>) -> Math<'a, 'm> {
        Math(RefCell::new(b))
    }

    /// For the code that replaces `inst`, which takes over its precision.
    pub fn replacing(b: &'a mut Builder<'m>, inst: Id) -> Math<'a, 'm> {
        b.new_flags = b.flags(inst) & (Flags::RELAXED | Flags::NO_CONTRACTION);
        if forbids_contraction(b, inst) {
            b.new_flags |= Flags::NO_CONTRACTION;
        }
        Math::new(b)
    }

    /// The builder, until the end of the statement, which must therefore call nothing else of this.
    pub fn b(&self) -> RefMut<'_, Builder<'m>> {
        RefMut::map(self.0.borrow_mut(), |b| &mut **b)
    }

    pub fn ty(&self, value: Id) -> Id {
        self.b().ty(value)
    }

    pub fn width(&self, value: Id) -> u32 {
        self.b().width(value)
    }

    /// The scalar of a value that is a number or a vector of them.
    pub fn scalar(&self, value: Id) -> Scalar {
        let ty = self.ty(value);
        scalar_of(&self.b(), ty)
    }

    pub fn emit(&self, op: Op, ty: Id, args: &[Id]) -> Id {
        self.b().emit(op, ty, args, &[])
    }

    /// An operation whose result has the type of its first operand.
    pub fn call(&self, op: Op, args: &[Id]) -> Id {
        self.emit(op, self.ty(args[0]), args)
    }

    /// `number` in the type of `like`.
    pub fn like(&self, like: Id, number: impl Operand) -> Id {
        let ty = self.ty(like);
        number.of_type(&mut self.b(), ty)
    }

    pub fn uint(&self, value: u32) -> Id {
        self.b().uint(value)
    }

    pub fn binary(&self, op: Op, left: Id, right: impl Operand) -> Id {
        self.call(op, &[left, self.like(left, right)])
    }

    binary_operations! {
        add IAdd sub ISub mul IMul and BitwiseAnd or BitwiseOr xor BitwiseXor
        shl ShiftLeftLogical shr ShiftRightLogical sar ShiftRightArithmetic
        fadd FAdd fsub FSub fmul FMul fdiv FDiv both LogicalAnd either LogicalOr
    }

    pub fn compare(&self, op: Op, left: Id, right: impl Operand) -> Id {
        self.emit(op, self.shaped(Scalar::BOOL, left), &[left, self.like(left, right)])
    }

    /// A scalar condition also chooses between vectors.
    pub fn select(&self, condition: Id, yes: Id, no: impl Operand) -> Id {
        let condition = if self.width(condition) == 1 { self.spread(condition, yes) } else { condition };
        self.emit(Op::Select, self.ty(yes), &[condition, yes, self.like(yes, no)])
    }

    /// The type with as many lanes of `scalar` as `like` has.
    pub fn shaped(&self, scalar: Scalar, like: Id) -> Id {
        let lanes = self.width(like);
        allow_arithmetic(&mut self.b(), scalar);
        self.b().numeric_type(scalar, lanes)
    }

    /// A conversion such as `UConvert`, unless the value already has the type.
    pub fn convert(&self, op: Op, scalar: Scalar, value: Id) -> Id {
        let ty = self.shaped(scalar, value);
        if ty == self.ty(value) { value } else { self.emit(op, ty, &[value]) }
    }

    pub fn cast(&self, ty: Id, value: Id) -> Id {
        self.b().bitcast(ty, value)
    }

    /// The same bits as unsigned integers.
    pub fn unsigned(&self, value: Id) -> Id {
        self.convert(Op::Bitcast, unsigned(self.scalar(value).bits.into()), value)
    }

    /// An integer as an unsigned one of `bits` bits. `extension` is `UConvert` or `SConvert`.
    pub fn resize(&self, extension: Op, bits: u32, value: Id) -> Id {
        let op = if u32::from(self.scalar(value).bits) == bits { Op::Bitcast } else { extension };
        self.convert(op, unsigned(bits), value)
    }

    pub fn lane(&self, value: Id, index: u32) -> Id {
        self.moving(|b| b.lane(value, index))
    }

    /// Lane `index` of a vector, or a scalar whatever the index.
    pub fn lane_or_scalar(&self, value: Id, index: u32) -> Id {
        if self.width(value) == 1 { value } else { self.lane(value, index) }
    }

    pub fn vector(&self, lanes: impl IntoIterator<Item = Id>) -> Id {
        self.gather(lanes.into_iter().map(Lane::scalar))
    }

    pub fn gather(&self, lanes: impl Iterator<Item = Lane>) -> Id {
        let lanes: Lanes = lanes.collect();
        self.moving(|b| b.gather(&lanes))
    }

    /// What only moves values has no precision to keep.
    fn moving(&self, build: impl FnOnce(&mut Builder<'m>) -> Id) -> Id {
        let b = &mut self.b();
        let flags = b.new_flags;
        b.new_flags = flags & Flags::NON_UNIFORM;
        let value = build(b);
        b.new_flags = flags;
        value
    }

    /// A scalar in as many lanes as `like` has.
    pub fn spread(&self, scalar: Id, like: Id) -> Id {
        self.vector(std::iter::repeat_n(scalar, self.width(like) as usize))
    }

    pub fn part(&self, composite: Id, index: u32) -> Id {
        self.moving(|b| b.extract(composite, index))
    }

    pub fn construct(&self, ty: Id, parts: impl IntoIterator<Item = Id>) -> Id {
        let parts: Ids = parts.into_iter().collect();
        self.moving(|b| b.emit(Op::CompositeConstruct, ty, &parts, &[]))
    }

    /// A vector or a scalar times a scalar.
    pub fn scale(&self, value: Id, factor: Id) -> Id {
        self.call(if self.width(value) == 1 { Op::FMul } else { Op::VectorTimesScalar }, &[value, factor])
    }

    pub fn dot(&self, left: Id, right: Id) -> Id {
        let ty = self.ty(left);
        let lane_type = self.b().lane_type(ty);
        self.emit(if ty == lane_type { Op::FMul } else { Op::Dot }, lane_type, &[left, right])
    }

    /// Combines at least one value from left to right.
    pub fn reduce(&self, op: Op, values: impl Iterator<Item = Id>) -> Id {
        values.reduce(|left, right| self.binary(op, left, right)).expect("there is at least one value")
    }

    /// Both results of an operation such as `UMulExtended`.
    pub fn extended(&self, op: Op, left: Id, right: impl Operand) -> (Id, Id) {
        let ty = self.ty(left);
        let pair = self.b().intern(Op::TypeStruct, Id::NONE, &[ty, ty], &[]);
        let result = self.emit(op, pair, &[left, self.like(left, right)]);
        (self.part(result, 0), self.part(result, 1))
    }
}

pub(super) fn unsigned(bits: u32) -> Scalar {
    Scalar::new(ScalarKind::Uint, bits as u8)
}

pub(super) fn scalar_of(module: &Module, ty: Id) -> Scalar {
    module.scalar(ty).expect("the type is a scalar or a vector")
}

/// Declares the capability that computing with a scalar takes, which a module that only stored it lacks.
pub(super) fn allow_arithmetic(module: &mut Module, scalar: Scalar) {
    if let Some(capability) = scalar.capability() {
        module.require_capability(capability);
    }
}
