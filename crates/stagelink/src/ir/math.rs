//! A builder whose calls nest, so that a pass reads as its formula.

use std::cell::{RefCell, RefMut};

use super::{Builder, Flags, Id, Ids, Lane, Lanes, Module, Op, Scalar};

/// Adds arithmetic through a shared reference, so that calls nest. It works on scalars and, lane by lane, on vectors.
///
/// ```
/// # use stagelink::ir::{Builder, Id, Op};
/// fn wrap_angle(b: &mut Builder<'_>, angle: Id) -> Id {
///     let m = b.math();
///     m.fmul(m.call(Op::Fract, &[m.fdiv(angle, std::f64::consts::TAU)]), std::f64::consts::TAU)
/// }
/// ```
pub struct Math<'a, 'm>(RefCell<&'a mut Builder<'m>>);

/// A value, or a number that becomes a constant of the other operand's type: a `u64` gives its bits, and an `f64` the
/// nearest float.
pub trait Operand: Copy {
    /// The value itself, or the constant of type `ty`.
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
        module.splat(ty, module.scalar_of(ty).float_bits(self))
    }
}

macro_rules! binary_operations {
    ($($name:ident $op:ident)*) => {$(
        #[doc = concat!("Adds `", stringify!($op), "`.")]
        pub fn $name(&self, left: Id, right: impl Operand) -> Id {
            self.binary(Op::$op, left, right)
        }
    )*};
}

impl<'m> Builder<'m> {
    /// The same builder, for formulas.
    pub fn math(&mut self) -> Math<'_, 'm> {
        Math(RefCell::new(self))
    }
}

impl<'a, 'm> Math<'a, 'm> {
    /// For code that needs every bit, such as an address. It [inherits](Builder::stop_inheriting) nothing.
    pub(crate) fn new(b: &'a mut Builder<'m>) -> Math<'a, 'm> {
        b.stop_inheriting();
        b.math()
    }

    /// The builder, until the end of the statement, which must therefore call nothing else of this.
    pub fn b(&self) -> RefMut<'_, Builder<'m>> {
        RefMut::map(self.0.borrow_mut(), |b| &mut **b)
    }

    /// The type of a value.
    pub fn ty(&self, value: Id) -> Id {
        self.b().ty(value)
    }

    /// The lanes of a value.
    pub fn width(&self, value: Id) -> u32 {
        self.b().width(value)
    }

    /// The scalar of a value. Panics unless that is a scalar or vector.
    pub fn scalar(&self, value: Id) -> Scalar {
        let ty = self.ty(value);
        self.b().scalar_of(ty)
    }

    /// Adds any operation that has a result and no literals.
    pub fn emit(&self, op: Op, ty: Id, args: &[Id]) -> Id {
        self.b().emit(op, ty, args, &[])
    }

    /// Adds an operation whose result has the type of its first operand.
    pub fn call(&self, op: Op, args: &[Id]) -> Id {
        self.emit(op, self.ty(args[0]), args)
    }

    /// `number` in the type of `like`.
    pub fn like(&self, like: Id, number: impl Operand) -> Id {
        let ty = self.ty(like);
        number.of_type(&mut self.b(), ty)
    }

    /// A 32-bit unsigned constant.
    pub fn uint(&self, value: u32) -> Id {
        self.b().uint(value)
    }

    /// Like [`call`](Self::call), with two operands.
    pub fn binary(&self, op: Op, left: Id, right: impl Operand) -> Id {
        self.call(op, &[left, self.like(left, right)])
    }

    binary_operations! {
        add IAdd sub ISub mul IMul and BitwiseAnd or BitwiseOr xor BitwiseXor
        shl ShiftLeftLogical shr ShiftRightLogical sar ShiftRightArithmetic
        umin UMin umax UMax smin SMin smax SMax
        fadd FAdd fsub FSub fmul FMul fdiv FDiv fmin FMin fmax FMax both LogicalAnd either LogicalOr
    }

    /// Adds `LogicalNot`.
    pub fn not(&self, condition: Id) -> Id {
        self.call(Op::LogicalNot, &[condition])
    }

    /// Adds `FNegate`.
    pub fn fneg(&self, value: Id) -> Id {
        self.call(Op::FNegate, &[value])
    }

    /// Adds `FAbs`.
    pub fn fabs(&self, value: Id) -> Id {
        self.call(Op::FAbs, &[value])
    }

    /// Adds a comparison, such as `Op::FOrdLessThan`.
    pub fn compare(&self, op: Op, left: Id, right: impl Operand) -> Id {
        self.emit(op, self.shaped(Scalar::BOOL, left), &[left, self.like(left, right)])
    }

    /// Adds `IEqual`.
    pub fn equal(&self, left: Id, right: impl Operand) -> Id {
        self.compare(Op::IEqual, left, right)
    }

    /// Adds `INotEqual`.
    pub fn differ(&self, left: Id, right: impl Operand) -> Id {
        self.compare(Op::INotEqual, left, right)
    }

    /// Adds `Select`. A scalar condition also chooses between vectors.
    pub fn select(&self, condition: Id, yes: Id, no: impl Operand) -> Id {
        let condition = if self.width(condition) == 1 { self.spread(condition, yes) } else { condition };
        self.emit(Op::Select, self.ty(yes), &[condition, yes, self.like(yes, no)])
    }

    /// The type with as many lanes of `scalar` as `like` has. It declares the capability that the scalar takes.
    pub fn shaped(&self, scalar: Scalar, like: Id) -> Id {
        let lanes = self.width(like);
        self.b().allow_arithmetic(scalar);
        self.b().numeric_type(scalar, lanes)
    }

    /// Adds a conversion such as `Op::ConvertUToF` or `Op::Bitcast`, unless the value already has the type.
    pub fn convert(&self, op: Op, scalar: Scalar, value: Id) -> Id {
        let ty = self.shaped(scalar, value);
        if ty == self.ty(value) { value } else { self.emit(op, ty, &[value]) }
    }

    /// The same bits as another type.
    pub fn cast(&self, ty: Id, value: Id) -> Id {
        self.b().bitcast(ty, value)
    }

    /// The same bits as unsigned integers.
    pub fn unsigned(&self, value: Id) -> Id {
        self.convert(Op::Bitcast, Scalar::unsigned(self.scalar(value).bits.into()), value)
    }

    /// An integer as an unsigned one of `bits` bits. `extension` is `Op::UConvert` or `Op::SConvert`.
    pub fn resize(&self, extension: Op, bits: u32, value: Id) -> Id {
        let op = if u32::from(self.scalar(value).bits) == bits { Op::Bitcast } else { extension };
        self.convert(op, Scalar::unsigned(bits), value)
    }

    /// Lane `index` of a vector, or a scalar whatever the index.
    pub fn lane(&self, value: Id, index: u32) -> Id {
        if self.width(value) == 1 && index > 0 { value } else { self.moving(|b| b.lane(value, index)) }
    }

    /// A vector of scalars of one type, or the one scalar itself.
    pub fn vector(&self, lanes: impl IntoIterator<Item = Id>) -> Id {
        self.gather(lanes.into_iter().map(Lane::scalar))
    }

    pub(crate) fn gather(&self, lanes: impl Iterator<Item = Lane>) -> Id {
        let lanes: Lanes = lanes.collect();
        self.moving(|b| b.gather(&lanes))
    }

    /// The first `count` lanes of a vector.
    pub fn first_lanes(&self, value: Id, count: u32) -> Id {
        self.gather((0..count).map(|lane| Lane::new(value, lane)))
    }

    /// A vector whose first lanes are those of `first`, and whose others are those of `value`.
    pub fn with_first_lanes(&self, value: Id, first: Id) -> Id {
        let count = self.width(first);
        self.gather((0..self.width(value)).map(|lane| Lane::new(if lane < count { first } else { value }, lane)))
    }

    /// What only moves values has no precision to keep.
    fn moving(&self, build: impl FnOnce(&mut Builder<'m>) -> Id) -> Id {
        let b = &mut self.b();
        let (flags, inherited) = (b.new_flags, b.inherited);
        (b.new_flags, b.inherited) = (flags & Flags::NON_UNIFORM, inherited & Flags::NON_UNIFORM);
        let value = build(b);
        (b.new_flags, b.inherited) = (flags, inherited);
        value
    }

    /// A scalar in as many lanes as `like` has.
    pub fn spread(&self, scalar: Id, like: Id) -> Id {
        self.vector(std::iter::repeat_n(scalar, self.width(like) as usize))
    }

    /// A part of any composite.
    pub fn part(&self, composite: Id, index: u32) -> Id {
        self.moving(|b| b.extract(composite, index))
    }

    /// A composite of these parts.
    pub fn construct(&self, ty: Id, parts: impl IntoIterator<Item = Id>) -> Id {
        let parts: Ids = parts.into_iter().collect();
        self.moving(|b| b.emit(Op::CompositeConstruct, ty, &parts, &[]))
    }

    /// A vector or a scalar of floats times a scalar.
    pub fn scale(&self, value: Id, factor: Id) -> Id {
        self.call(if self.width(value) == 1 { Op::FMul } else { Op::VectorTimesScalar }, &[value, factor])
    }

    /// The dot product of vectors, or the product of scalars.
    pub fn dot(&self, left: Id, right: Id) -> Id {
        let ty = self.ty(left);
        let lane_type = self.b().lane_type(ty);
        self.emit(if ty == lane_type { Op::FMul } else { Op::Dot }, lane_type, &[left, right])
    }

    /// Combines values from left to right. Panics if there are none.
    pub fn reduce(&self, op: Op, values: impl Iterator<Item = Id>) -> Id {
        values.reduce(|left, right| self.binary(op, left, right)).expect("there is at least one value")
    }

    /// Both results of an operation such as `Op::UMulExtended`.
    pub fn extended(&self, op: Op, left: Id, right: impl Operand) -> (Id, Id) {
        let ty = self.ty(left);
        let pair = self.b().intern(Op::TypeStruct, Id::NONE, &[ty, ty], &[]);
        let result = self.emit(op, pair, &[left, self.like(left, right)]);
        (self.part(result, 0), self.part(result, 1))
    }
}
