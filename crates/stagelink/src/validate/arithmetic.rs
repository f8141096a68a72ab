//! The types of arithmetic, comparisons, conversions and GLSL.std.450.

use super::operation::{Class, Operation, Shape};
use crate::grammar::{Set, ops};
use crate::ir::{Id, Op, ScalarKind};

impl Operation<'_> {
    /// Whether the types are right, if the operation is one of these.
    pub(super) fn arithmetic(&self) -> Option<bool> {
        let (module, ty, types) = (self.module, self.ty, self.types);
        let (&a, &last) = types.first().zip(types.last())?;
        let (result, first) = (self.shape(ty), self.shape(a));
        let (is_float, is_integer) = (result.class == Class::Float, result.class == Class::Integer);
        let all_are = |wanted: Id| types.iter().all(|&found| found == wanted);
        let all_like = |wanted: Shape| types.iter().all(|&found| self.shape(found) == wanted);
        let is_unsigned = || module.scalar(ty).is_some_and(|scalar| scalar.kind == ScalarKind::Uint);
        let compares = |class: Class| first.class == class && result.is(Class::Bool, first.lanes);
        Some(match self.op {
            ops!(FNegate FAdd FSub FMul FDiv FRem FMod FmaKHR QuantizeToF16)
            | ops!(DPdx DPdy Fwidth DPdxFine DPdyFine FwidthFine DPdxCoarse DPdyCoarse FwidthCoarse) => {
                is_float && all_are(ty)
            }
            ops!(SNegate IAdd ISub IMul SDiv SRem SMod BitwiseOr BitwiseXor BitwiseAnd Not)
            | ops!(SAbs SSign UMin SMin UMax SMax UClamp SClamp FindILsb FindSMsb FindUMsb) => {
                is_integer && all_like(result)
            }
            ops!(UDiv UMod) => is_unsigned() && all_are(ty),
            ops!(ShiftRightLogical ShiftRightArithmetic ShiftLeftLogical) => {
                is_integer && first == result && self.shape(last).is(Class::Integer, result.lanes)
            }
            ops!(BitFieldInsert BitFieldSExtract BitFieldUExtract) => {
                let (values, range) = types.split_at(types.len() - 2);
                is_integer && values.iter().all(|&value| value == ty) && range.iter().all(|&end| self.is_index(end))
            }
            Op::BitReverse => is_integer && a == ty,
            Op::BitCount => is_integer && first.is(Class::Integer, result.lanes),
            ops!(IAddCarry ISubBorrow UMulExtended SMulExtended) => {
                first.class == Class::Integer && last == a && self.pair() == Some((a, a))
            }
            ops!(LogicalEqual LogicalNotEqual LogicalOr LogicalAnd LogicalNot) => compares(Class::Bool) && all_are(ty),
            ops!(IEqual INotEqual UGreaterThan SGreaterThan UGreaterThanEqual SGreaterThanEqual)
            | ops!(ULessThan SLessThan ULessThanEqual SLessThanEqual) => compares(Class::Integer) && all_like(first),
            ops!(FOrdEqual FUnordEqual FOrdNotEqual FUnordNotEqual FOrdLessThan FUnordLessThan FOrdGreaterThan)
            | ops!(FUnordGreaterThan FOrdLessThanEqual FUnordLessThanEqual FOrdGreaterThanEqual)
            | ops!(FUnordGreaterThanEqual IsNan IsInf) => compares(Class::Float) && all_are(a),
            ops!(Any All) => result == Shape::BOOL && first.class == Class::Bool && first.lanes > 1,
            Op::Select => {
                let picks_whole = first == Shape::BOOL
                    && (module.version_at_least(4) || matches!(module.op(ty), ops!(TypePointer TypeUntypedPointerKHR)));
                types[1..] == [ty, ty] && self.has_values_only() && (picks_whole || first.is(Class::Bool, result.lanes))
            }
            Op::ConvertFToU => is_unsigned() && first.is(Class::Float, result.lanes),
            Op::ConvertFToS => is_integer && first.is(Class::Float, result.lanes),
            ops!(ConvertSToF ConvertUToF) => is_float && first.is(Class::Integer, result.lanes),
            Op::UConvert => is_unsigned() && first.is(Class::Integer, result.lanes) && first.bits != result.bits,
            Op::SConvert => is_integer && first.is(Class::Integer, result.lanes) && first.bits != result.bits,
            Op::FConvert => is_float && first.is(Class::Float, result.lanes) && a != ty,
            Op::Bitcast => {
                let size = |shape: Shape| u32::from(shape.bits) * u32::from(shape.lanes);
                let holds_address = |ty: Id| {
                    self.is_pointer(ty)
                        || self.is_index(ty)
                        || self.shape(ty).class == Class::Integer && size(self.shape(ty)) == 64
                };
                result.is_number() && first.is_number() && size(result) == size(first)
                    || (self.is_pointer(ty) || self.is_pointer(a)) && holds_address(ty) && holds_address(a)
            }
            Op::ConvertPtrToU => self.is_index(ty) && self.is_pointer(a),
            Op::ConvertUToPtr => self.is_pointer(ty) && self.is_index(a),
            Op::VectorTimesScalar => is_float && result.lanes > 1 && types == [ty, module.lane_type(ty)],
            Op::Dot => is_float && first.lanes > 1 && all_are(a) && module.lane_type(a) == ty,
            ops!(MatrixTimesScalar VectorTimesMatrix MatrixTimesVector MatrixTimesMatrix OuterProduct Transpose)
            | ops!(Determinant MatrixInverse) => self.matrix_rule(a, last).unwrap_or(false),
            _ if self.op.info().set == Set::Glsl => self.library_rule(a, last),
            _ => return None,
        })
    }

    /// The members of a result that is a struct of two.
    pub(super) fn pair(&self) -> Option<(Id, Id)> {
        let is_pair = self.module.op(self.ty) == Op::TypeStruct && self.module.arg_count(self.ty) == 2;
        is_pair.then(|| (self.module.arg(self.ty, 0), self.module.arg(self.ty, 1)))
    }

    fn matrix_rule(&self, a: Id, b: Id) -> Option<bool> {
        let module = self.module;
        // The type of a lane, the rows and the columns.
        let vector =
            |ty: Id| (self.shape(ty).class == Class::Float).then(|| (module.lane_type(ty), module.lane_count(ty)));
        let matrix = |ty: Id| {
            let (lane, rows) = vector(module.part_type(ty, 0).filter(|_| module.op(ty) == Op::TypeMatrix)?)?;
            Some((lane, rows, module.literal(ty, 0)))
        };
        let (lane, rows, columns) = matrix(match self.op {
            Op::VectorTimesMatrix => b,
            Op::OuterProduct => self.ty,
            _ => a,
        })?;
        Some(match self.op {
            Op::MatrixTimesScalar => self.ty == a && b == lane,
            Op::VectorTimesMatrix => vector(a)? == (lane, rows) && vector(self.ty)? == (lane, columns),
            Op::MatrixTimesVector => vector(b)? == (lane, columns) && vector(self.ty)? == (lane, rows),
            Op::MatrixTimesMatrix => {
                let width = matrix(b)?.2;
                matrix(b)? == (lane, columns, width) && matrix(self.ty)? == (lane, rows, width)
            }
            Op::OuterProduct => vector(a)? == (lane, rows) && vector(b)? == (lane, columns),
            Op::Transpose => matrix(self.ty)? == (lane, columns, rows),
            Op::Determinant => rows == columns && self.ty == lane,
            _ => rows == columns && self.ty == a,
        })
    }

    /// The functions of GLSL.std.450 that are not on integers or matrices.
    fn library_rule(&self, a: Id, last: Id) -> bool {
        let (module, ty) = (self.module, self.ty);
        let (result, first) = (self.shape(ty), self.shape(a));
        let converts = |from: Shape, to: Shape| first == from && result == to;
        let is_exponent = |ty: Id| self.shape(ty).is(Class::Integer, first.lanes);
        const WORD: Shape = Shape::integer(32, 1);
        match self.op {
            ops!(PackSnorm4x8 PackUnorm4x8) => converts(Shape::float(32, 4), WORD),
            ops!(PackSnorm2x16 PackUnorm2x16 PackHalf2x16) => converts(Shape::float(32, 2), WORD),
            Op::PackDouble2x32 => converts(Shape::integer(32, 2), Shape::float(64, 1)),
            ops!(UnpackSnorm4x8 UnpackUnorm4x8) => converts(WORD, Shape::float(32, 4)),
            ops!(UnpackSnorm2x16 UnpackUnorm2x16 UnpackHalf2x16) => converts(WORD, Shape::float(32, 2)),
            Op::UnpackDouble2x32 => converts(Shape::float(64, 1), Shape::integer(32, 2)),
            ops!(InterpolateAtCentroid InterpolateAtSample InterpolateAtOffset) => {
                let is_input = module.storage_class(self.args[0]) == Some(crate::ir::StorageClass::Input);
                result.class == Class::Float && is_input && self.pointee(a) == Some(ty) && self.is_sampling_place(last)
            }
            _ if first.class != Class::Float => false,
            ops!(Length Distance) => a == last && module.lane_type(a) == ty,
            Op::ModfStruct => self.pair() == Some((a, a)),
            Op::FrexpStruct => self.pair().is_some_and(|(value, exponent)| value == a && is_exponent(exponent)),
            _ if a != ty => false,
            Op::Modf => self.points_to(last, ty),
            Op::Frexp => self.is_pointer(last) && self.pointee(last).is_none_or(is_exponent),
            Op::Ldexp => is_exponent(last),
            Op::Refract => self.types[1] == ty && self.shape(last).is(Class::Float, 1),
            Op::Cross => result.lanes == 3 && last == ty,
            Op::IMix => false,
            _ => self.types.iter().all(|&found| found == ty),
        }
    }

    /// Whether a type fits the sample or offset that the operation interpolates at, if it takes one.
    pub(super) fn is_sampling_place(&self, ty: Id) -> bool {
        match self.op {
            Op::InterpolateAtSample | Op::BarycentricAtSample => self.shape(ty) == Shape::integer(32, 1),
            Op::InterpolateAtOffset => self.shape(ty).is(Class::Float, 2),
            // A back end may count in sixteenths of a pixel.
            Op::BarycentricAtOffset => self.shape(ty).is_number() && self.shape(ty).lanes == 2,
            _ => true,
        }
    }
}
