//! Types and constants, and conversions between any two vectors.

use stagelink_verify::spirv::{self, Capability, Kind, Op};

use super::Writer;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scalar {
    Bool,
    Int,
    Uint,
    Half,
    Float,
    Double,
}

impl Scalar {
    pub fn is_float(self) -> bool {
        matches!(self, Scalar::Half | Scalar::Float | Scalar::Double)
    }

    pub fn is_word(self) -> bool {
        matches!(self, Scalar::Int | Scalar::Uint | Scalar::Float)
    }
}

/// A scalar, or a vector of so many.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Vector(pub Scalar, pub u32);

pub const BOOL: Vector = Vector(Scalar::Bool, 1);
pub const UINT: Vector = Vector(Scalar::Uint, 1);
pub const FLOAT: Vector = Vector(Scalar::Float, 1);
pub const VEC4: Vector = Vector(Scalar::Float, 4);

#[derive(Clone, PartialEq, Eq)]
pub enum Type {
    Vector(Vector),
    /// Of floats, with so many columns and rows.
    Matrix(u32, u32),
    Array(Box<Type>, u32),
    Struct(Vec<Type>),
}

impl Type {
    pub fn array(element: Vector, length: u32) -> Type {
        Type::Array(Box::new(Type::Vector(element)), length)
    }

    /// What one index leads to. A scalar has no parts.
    pub fn parts(&self) -> Vec<Type> {
        match self {
            Type::Vector(Vector(_, 1)) => Vec::new(),
            &Type::Vector(Vector(scalar, count)) => vec![Type::Vector(Vector(scalar, 1)); count as usize],
            &Type::Matrix(columns, rows) => vec![Type::Vector(Vector(Scalar::Float, rows)); columns as usize],
            Type::Array(element, length) => vec![(**element).clone(); *length as usize],
            Type::Struct(members) => members.clone(),
        }
    }

    /// Its vectors, each of which takes one location.
    pub fn vectors(&self) -> Vec<Vector> {
        match self {
            Type::Vector(vector) => vec![*vector],
            _ => self.parts().iter().flat_map(Type::vectors).collect(),
        }
    }
}

impl Writer<'_> {
    pub(super) fn vector_type(&mut self, Vector(scalar, count): Vector) -> u32 {
        let (op, operands): (Op, &[u32]) = match scalar {
            Scalar::Bool => (Op::TypeBool, &[]),
            Scalar::Int => (Op::TypeInt, &[32, 1]),
            Scalar::Uint => (Op::TypeInt, &[32, 0]),
            Scalar::Half => (Op::TypeFloat, &[16]),
            Scalar::Float => (Op::TypeFloat, &[32]),
            Scalar::Double => (Op::TypeFloat, &[64]),
        };
        if scalar == Scalar::Half {
            self.require(Capability::Float16, None);
            self.require(Capability::StorageInputOutput16, Some("SPV_KHR_16bit_storage"));
        } else if scalar == Scalar::Double {
            self.require(Capability::Float64, None);
        }
        let lane = self.editor.ty(op, operands);
        if count == 1 { lane } else { self.editor.ty(Op::TypeVector, &[lane, count]) }
    }

    pub(super) fn type_id(&mut self, ty: &Type) -> u32 {
        let (op, operands) = match ty {
            Type::Vector(vector) => return self.vector_type(*vector),
            &Type::Matrix(columns, rows) => {
                (Op::TypeMatrix, vec![self.vector_type(Vector(Scalar::Float, rows)), columns])
            }
            Type::Array(element, length) => (Op::TypeArray, vec![self.type_id(element), self.editor.uint(*length)]),
            Type::Struct(members) => (Op::TypeStruct, members.iter().map(|member| self.type_id(member)).collect()),
        };
        self.editor.ty(op, &operands)
    }

    pub(super) fn any_vector(&mut self) -> Vector {
        Vector(self.dice.pick(&self.plan.scalars), self.dice.pick(&[1, 1, 2, 3, 4]))
    }

    /// A constant with `value` in each lane.
    pub(super) fn number(&mut self, ty @ Vector(scalar, count): Vector, value: f64) -> u32 {
        let id = self.vector_type(ty);
        if count > 1 {
            let lane = self.number(Vector(scalar, 1), value);
            return self.editor.constant(Op::ConstantComposite, id, &vec![lane; count as usize]);
        }
        let (kind, bytes) = match scalar {
            Scalar::Bool => return self.editor.truth(value > 0.5),
            Scalar::Int | Scalar::Uint => (Kind::Signed, 4),
            Scalar::Half => (Kind::Float, 2),
            Scalar::Float => (Kind::Float, 4),
            Scalar::Double => (Kind::Float, 8),
        };
        let bits = spirv::Scalar::new(kind, bytes).encode(value);
        self.editor.constant(Op::Constant, id, &[bits as u32, (bits >> 32) as u32][..bytes.div_ceil(4)])
    }

    pub(super) fn constant(&mut self, ty @ Vector(scalar, count): Vector) -> u32 {
        let id = self.vector_type(ty);
        if self.dice.chance(5) {
            return self.editor.constant(Op::ConstantNull, id, &[]);
        }
        if count > 1 && self.dice.chance(60) {
            let lanes: Vec<u32> = (0..count).map(|_| self.constant(Vector(scalar, 1))).collect();
            return self.editor.constant(Op::ConstantComposite, id, &lanes);
        }
        let value = match (scalar.is_float(), self.dice.chance(6)) {
            (true, false) => self.dice.pick(&[0.0, 1.0, 1.0, -1.0, 2.0, 0.5, 0.5, 0.25, 0.1, -0.3, 0.7, 3.0]),
            (true, true) => self.dice.pick(&[-0.0, 1e-40, 1e-6, 255.0, 1e5, 1e30, f64::INFINITY]),
            (false, false) => self.dice.pick(&[0.0, 1.0, 1.0, 2.0, 3.0, 4.0, 7.0, -1.0]),
            (false, true) => self.dice.pick(&[31.0, 32.0, 255.0, 65536.0, 2147483647.0, -2147483648.0]),
        };
        self.number(ty, value)
    }

    /// Any value as another type, with lanes left out or repeated.
    pub(super) fn convert(
        &mut self,
        mut id: u32,
        Vector(from, count): Vector,
        to @ Vector(scalar, wanted): Vector,
    ) -> u32 {
        let resized = Vector(from, wanted);
        if count != wanted {
            let lanes: Vec<u32> = (0..wanted).map(|_| self.dice.below(count as usize) as u32).collect();
            id = match (count, wanted) {
                (1, _) => self.op(Op::CompositeConstruct, resized, &vec![id; wanted as usize]),
                (_, 1) => self.op(Op::CompositeExtract, resized, &[id, lanes[0]]),
                _ => self.op(Op::VectorShuffle, resized, &[&[id, id], &lanes[..]].concat()),
            };
        }
        let op = match (from, scalar) {
            _ if from == scalar => return id,
            (Scalar::Bool, _) => {
                let [yes, no] =
                    [if self.plan.dialect.has_registers { -1.0 } else { 1.0 }, 0.0].map(|it| self.number(to, it));
                return self.op(Op::Select, to, &[id, yes, no]);
            }
            (_, Scalar::Bool) => {
                let limit = self.constant(resized);
                return self.op(if from.is_float() { Op::FOrdLessThan } else { Op::SLessThan }, to, &[id, limit]);
            }
            (Scalar::Int | Scalar::Uint, Scalar::Int | Scalar::Uint) => Op::Bitcast,
            (Scalar::Int, _) => Op::ConvertSToF,
            (Scalar::Uint, _) => Op::ConvertUToF,
            (_, Scalar::Int | Scalar::Uint) => Op::ConvertFToS,
            _ => Op::FConvert,
        };
        self.op(op, to, &[id])
    }
}
