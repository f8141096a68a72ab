//! Values of any type, computed from what changes at most at a given rate.

use stagelink_verify::Stage;
use stagelink_verify::spirv::{Capability, Decoration, GlslStd450Op as Glsl, Op, StorageClass};

use super::types::{Scalar, Type, UINT, VEC4, Vector};
use super::{Rate, Value, Writer};

const FLOAT_COMPARISONS: [Op; 7] = [
    Op::FOrdLessThan,
    Op::FOrdGreaterThanEqual,
    Op::FOrdEqual,
    Op::FOrdNotEqual,
    Op::FUnordNotEqual,
    Op::FUnordGreaterThan,
    Op::FUnordLessThanEqual,
];
const INTEGER_COMPARISONS: [Op; 6] =
    [Op::IEqual, Op::INotEqual, Op::SLessThan, Op::ULessThan, Op::SGreaterThanEqual, Op::UGreaterThan];
const INTEGER_OPERATIONS: [Op; 16] = [
    Op::IAdd,
    Op::IAdd,
    Op::ISub,
    Op::IMul,
    Op::BitwiseAnd,
    Op::BitwiseAnd,
    Op::BitwiseOr,
    Op::BitwiseXor,
    Op::ShiftLeftLogical,
    Op::ShiftRightLogical,
    Op::ShiftRightArithmetic,
    Op::SDiv,
    Op::SMod,
    Op::SRem,
    Op::UDiv,
    Op::UMod,
];
/// Each with the number of its operands.
const FLOAT_FUNCTIONS: [(Glsl, usize); 20] = [
    (Glsl::FAbs, 1),
    (Glsl::FSign, 1),
    (Glsl::Floor, 1),
    (Glsl::Trunc, 1),
    (Glsl::RoundEven, 1),
    (Glsl::Fract, 1),
    (Glsl::Sqrt, 1),
    (Glsl::Normalize, 1),
    (Glsl::Sin, 1),
    (Glsl::Exp2, 1),
    (Glsl::FMin, 2),
    (Glsl::FMax, 2),
    (Glsl::NMin, 2),
    (Glsl::NMax, 2),
    (Glsl::Step, 2),
    (Glsl::Pow, 2),
    (Glsl::Reflect, 2),
    (Glsl::FMix, 3),
    (Glsl::Fma, 3),
    (Glsl::NClamp, 3),
];

impl Writer<'_> {
    pub(super) fn op(&mut self, op: Op, ty: Vector, operands: &[u32]) -> u32 {
        let type_id = self.vector_type(ty);
        let id = self.editor.value(op, type_id, operands);
        let share = self.plan.dialect.relaxed / if ty.0 == Scalar::Float { 1 } else { 4 };
        if ty.0.is_word() && op != Op::Bitcast && self.dice.chance(share) {
            self.editor.decorate((id, None), Decoration::RelaxedPrecision, &[]);
        }
        id
    }

    /// An operation that may be `NoContraction`.
    pub(super) fn arithmetic(&mut self, op: Op, ty: Vector, operands: &[u32]) -> u32 {
        let (id, dialect) = (self.op(op, ty, operands), self.plan.dialect);
        if ty.0.is_float() && self.dice.chance(dialect.precise) {
            self.editor.decorate((id, None), Decoration::NoContraction, &[]);
        }
        id
    }

    fn function(&mut self, function: Glsl, ty: Vector, operands: &[u32]) -> u32 {
        self.arithmetic(Op::ExtInst, ty, &[&[self.glsl, function as u32], operands].concat())
    }

    pub(super) fn expression(&mut self, ty: Vector, rate: Rate, depth: u32) -> u32 {
        let mut id = match (depth.checked_sub(1), self.dice.below(10)) {
            (None, _) => self.leaf(ty, rate),
            (Some(depth), 0..3) => self.rearranged(ty, rate, depth),
            (Some(depth), _) if ty.0 == Scalar::Bool => self.condition(ty, rate, depth),
            (Some(depth), _) if ty.0.is_float() => self.float(ty, rate, depth),
            (Some(depth), _) => self.integer(ty, rate, depth),
        };
        if depth > 0 && ty.0.is_word() && self.plan.dialect.has_registers && self.dice.chance(50) {
            id = self.through_register(id, ty);
        } else if depth > 0 && ty.0 == Scalar::Float && self.plan.dialect.holds_words {
            let words = self.op(Op::Bitcast, Vector(Scalar::Uint, ty.1), &[id]);
            id = self.op(Op::Bitcast, ty, &[words]);
        }
        self.scope.values.push(Value { id, ty, rate });
        id
    }

    /// Operands of which only one changes at the full `rate`, as a rule, since those can move between stages.
    fn operands(&mut self, ty: Vector, rate: Rate, depth: u32, count: usize) -> Vec<u32> {
        let main = self.dice.below(count);
        let operand = |index| {
            let rate = if index == main {
                rate
            } else {
                rate.min(self.dice.pick(&[Rate::Constant, Rate::Uniform, Rate::Varying]))
            };
            let depth = if index == main || self.dice.chance(30) { depth } else { 0 };
            self.expression(ty, rate, depth)
        };
        (0..count).map(operand).collect()
    }

    fn leaf(&mut self, ty: Vector, rate: Rate) -> u32 {
        let known: Vec<Value> = self.scope.values.iter().copied().filter(|it| it.rate == rate).collect();
        let places = match (rate, self.dice.below(20)) {
            (_, 0..7) if !known.is_empty() => {
                let alike = known.iter().rfind(|it| it.ty == ty).filter(|_| self.dice.chance(60));
                let value = alike.copied().unwrap_or_else(|| self.dice.pick(&known));
                return self.convert(value.id, value.ty, ty);
            }
            (Rate::Constant, _) => return self.constant(ty),
            (Rate::Uniform, 7 | 8) if !self.constants.is_empty() => {
                let value = self.dice.pick(&self.constants);
                return self.convert(value.id, value.ty, ty);
            }
            (Rate::Uniform, 9) => &vec![self.storage_word(Rate::Constant)],
            (Rate::Uniform, _) => &self.uniforms,
            (_, 7 | 8) if !self.scope.variables.is_empty() => &self.scope.variables,
            (_, 9) => &self.privates,
            (_, 10) if !self.outputs.is_empty() => &self.outputs,
            _ => &self.inputs,
        };
        if places.is_empty() {
            return self.constant(ty);
        }
        let place = places[self.dice.below(places.len())].clone();
        let index_rate = if self.dice.chance(50) { rate } else { Rate::Constant };
        self.read(&place, ty, index_rate)
    }

    fn rearranged(&mut self, ty @ Vector(scalar, count): Vector, rate: Rate, depth: u32) -> u32 {
        let (lane, any_lane) = (Vector(scalar, 1), self.dice.below(count as usize) as u32);
        match self.dice.below(8) {
            0 | 1 if count > 1 => {
                let lanes = self.operands(lane, rate, depth, count as usize);
                self.op(Op::CompositeConstruct, ty, &lanes)
            }
            2 if count > 1 => {
                let mut operands = self.operands(ty, rate, depth, 2);
                operands.extend((0..count).map(|_| self.dice.below(2 * count as usize) as u32));
                self.op(Op::VectorShuffle, ty, &operands)
            }
            3 if count > 1 => {
                let (part, whole) = (self.expression(lane, rate, 0), self.expression(ty, rate, depth));
                self.op(Op::CompositeInsert, ty, &[part, whole, any_lane])
            }
            0 | 1 => {
                let (whole, index) = (self.expression(Vector(scalar, 3), rate, depth), self.index(3, rate));
                self.op(Op::VectorExtractDynamic, ty, &[whole, index])
            }
            2..6 => {
                let condition_rate = rate.min(self.dice.pick(&[Rate::Uniform, Rate::Varying]));
                let condition = self.expression(Vector(Scalar::Bool, count), condition_rate, 1);
                let sides = self.operands(ty, rate, depth, 2);
                self.op(Op::Select, ty, &[condition, sides[0], sides[1]])
            }
            6 if self.scope.calls < 2 && rate == Rate::Varying => self.call(ty, depth),
            _ => {
                let other = self.any_vector();
                let value = self.expression(other, rate, depth);
                self.convert(value, other, ty)
            }
        }
    }

    fn condition(&mut self, ty: Vector, rate: Rate, depth: u32) -> u32 {
        let compared = Vector(self.dice.pick(&self.plan.scalars), ty.1);
        let (op, operand, count) = match self.dice.below(12) {
            0 => (Op::LogicalNot, ty, 1),
            1 | 2 => (self.dice.pick(&[Op::LogicalAnd, Op::LogicalOr, Op::LogicalEqual, Op::LogicalNotEqual]), ty, 2),
            3 if ty.1 == 1 => (self.dice.pick(&[Op::Any, Op::All]), Vector(Scalar::Bool, 2), 1),
            _ if compared.0.is_float() => (self.dice.pick(&FLOAT_COMPARISONS), compared, 2),
            _ => (self.dice.pick(&INTEGER_COMPARISONS), compared, 2),
        };
        let operands = self.operands(operand, rate, depth, count);
        self.op(op, ty, &operands)
    }

    fn integer(&mut self, ty: Vector, rate: Rate, depth: u32) -> u32 {
        match (self.dice.below(10), self.dice.pick(&INTEGER_OPERATIONS)) {
            (0, _) => {
                let (op, operand) =
                    (self.dice.pick(&[Op::Not, Op::SNegate, Op::BitCount]), self.expression(ty, rate, depth));
                self.op(op, ty, &[operand])
            }
            (1, _) => {
                let (function, operands) = (
                    self.dice.pick(&[Glsl::SMin, Glsl::SMax, Glsl::UMin, Glsl::UMax]),
                    self.operands(ty, rate, depth, 2),
                );
                self.function(function, ty, &operands)
            }
            (2, _) => {
                let floats = self.expression(Vector(Scalar::Float, ty.1), rate, depth);
                self.op(Op::Bitcast, ty, &[floats])
            }
            (_, op) => {
                let op = if ty.0 == Scalar::Int && matches!(op, Op::UDiv | Op::UMod) { Op::IMul } else { op };
                let operands = self.operands(ty, rate, depth, 2);
                self.op(op, ty, &operands)
            }
        }
    }

    fn float(&mut self, ty @ Vector(scalar, count): Vector, rate: Rate, depth: u32) -> u32 {
        let is_shaded = self.stage == Stage::Fragment && rate == Rate::Varying && scalar == Scalar::Float;
        let (op, operands) = match self.dice.below(24) {
            0 | 1 => (Op::FNegate, self.operands(ty, rate, depth, 1)),
            2 => (self.dice.pick(&[Op::FDiv, Op::FDiv, Op::FMod]), self.operands(ty, rate, depth, 2)),
            3 | 4 if count == 1 => (Op::Dot, self.operands(Vector(scalar, 3), rate, depth, 2)),
            3 | 4 => (
                Op::VectorTimesScalar,
                vec![self.expression(ty, rate, depth), self.expression(Vector(scalar, 1), rate.min(Rate::Uniform), 0)],
            ),
            5..10 => {
                let (function, count) = self.dice.pick(&FLOAT_FUNCTIONS);
                let lacks_doubles = scalar == Scalar::Double && matches!(function, Glsl::Sin | Glsl::Exp2 | Glsl::Pow);
                let mut operands = self.operands(ty, rate, depth, if function == Glsl::NClamp { 1 } else { count });
                if function == Glsl::NClamp {
                    operands.extend([0.0, 1.0].map(|limit| self.number(ty, limit)));
                }
                return if lacks_doubles { operands[0] } else { self.function(function, ty, &operands) };
            }
            10 if rate > Rate::Constant => {
                let vector = self.expression(VEC4, rate, depth);
                let product = self.transformed(vector);
                return self.convert(product, VEC4, ty);
            }
            11 if rate > Rate::Constant => {
                let texel = self.sample(rate, depth);
                return self.convert(texel, VEC4, ty);
            }
            12 if is_shaded => (self.dice.pick(&[Op::DPdx, Op::DPdy, Op::Fwidth]), self.operands(ty, rate, depth, 1)),
            13 if is_shaded && self.dice.chance(40) => return self.interpolated(ty),
            _ => {
                (self.dice.pick(&[Op::FAdd, Op::FAdd, Op::FSub, Op::FMul, Op::FMul]), self.operands(ty, rate, depth, 2))
            }
        };
        self.arithmetic(op, ty, &operands)
    }

    /// A `vec4` times the matrix among the uniforms, if there is one.
    pub(super) fn transformed(&mut self, vector: u32) -> u32 {
        let Some(place) = self.uniforms.iter().find(|it| it.ty == Type::Matrix(4, 4)).cloned() else { return vector };
        let matrix = self.load(&place);
        if self.dice.chance(60) {
            self.arithmetic(Op::MatrixTimesVector, VEC4, &[matrix, vector])
        } else {
            self.arithmetic(Op::VectorTimesMatrix, VEC4, &[vector, matrix])
        }
    }

    fn sample(&mut self, rate: Rate, depth: u32) -> u32 {
        const LOD: u32 = 2;
        let float = self.vector_type(Vector(Scalar::Float, 1));
        let image = self.editor.ty(Op::TypeImage, &[float, 1, 0, 0, 0, 1, 0]);
        let sampled = self.editor.ty(Op::TypeSampledImage, &[image]);
        let variable = self.textures.unwrap_or_else(|| {
            let two = self.editor.uint(2);
            let array = self.editor.ty(Op::TypeArray, &[sampled, two]);
            let variable = self.global(StorageClass::UniformConstant, array, false);
            self.bind(variable, 4);
            variable
        });
        self.textures = Some(variable);
        let (coordinate, index) =
            (self.expression(Vector(Scalar::Float, 2), rate, depth), self.index(2, Rate::Constant));
        let pointer = self.editor.pointer(StorageClass::UniformConstant, sampled);
        let element = self.editor.value(Op::AccessChain, pointer, &[variable, index]);
        let (texture, level) =
            (self.editor.value(Op::Load, sampled, &[element]), self.number(Vector(Scalar::Float, 1), 0.0));
        if self.stage == Stage::Fragment && self.dice.chance(60) {
            self.op(Op::ImageSampleImplicitLod, VEC4, &[texture, coordinate])
        } else {
            self.op(Op::ImageSampleExplicitLod, VEC4, &[texture, coordinate, LOD, level])
        }
    }

    /// An input at another point of its pixel.
    fn interpolated(&mut self, ty: Vector) -> u32 {
        let is_plain = |variable| {
            !self
                .editor
                .annotations
                .iter()
                .any(|it| it.arg(0) == variable && it.decoration() == Some(Decoration::BuiltIn))
        };
        let found = self.inputs.iter().find_map(|place| match place.ty {
            Type::Vector(found @ Vector(Scalar::Float, _))
                if place.class == StorageClass::Input && is_plain(place.variable) =>
            {
                Some((place.clone(), found))
            }
            _ => None,
        });
        let Some((place, found)) = found else { return self.constant(ty) };
        self.require(Capability::InterpolationFunction, None);
        let (pointer, offset, sample) =
            (self.pointer(&place), self.number(Vector(Scalar::Float, 2), 0.25), self.number(UINT, 0.0));
        let value = match self.dice.below(3) {
            0 => self.function(Glsl::InterpolateAtCentroid, found, &[pointer]),
            1 => self.function(Glsl::InterpolateAtSample, found, &[pointer, sample]),
            _ => self.function(Glsl::InterpolateAtOffset, found, &[pointer, offset]),
        };
        self.convert(value, found, ty)
    }
}
