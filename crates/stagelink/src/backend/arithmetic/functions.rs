//! Expands matrix operations and geometric functions into lanewise arithmetic and dot products.

use crate::backend::math::replacing;
use crate::grammar::ops;
use crate::ir::{Id, Ids, Keeps, Lane, Math, Module, Op, Progress};

/// Leaves no operation on matrices, and no `Length`, `Distance`, `Normalize`, `Cross`, `FaceForward`, `Reflect` or
/// `Refract`. An `FMix` by a condition becomes a `Select`.
pub fn lower_vector_functions(module: &mut Module) -> Progress {
    module.rewrite_ops(Keeps::CONTROL_FLOW, is_vector_function, |b, inst| {
        let (op, ty, args) = (b.op(inst), b.ty(inst), b.arg_list(inst));
        let columns = b.part_count(ty).unwrap_or(0);
        // A cooperative matrix has no columns.
        if op == Op::MatrixTimesScalar && columns == 0 {
            return None;
        }
        let m = replacing(b, inst);
        let matrix = |column: &dyn Fn(u32) -> Id| m.construct(ty, (0..columns).map(column));
        Some(match (op, &args[..]) {
            (Op::MatrixTimesScalar, &[left, factor]) => matrix(&|column| m.scale(m.part(left, column), factor)),
            (Op::MatrixTimesVector, &[left, vector]) => transform(&m, left, vector),
            (Op::VectorTimesMatrix, &[vector, right]) => {
                m.vector((0..columns).map(|column| m.dot(vector, m.part(right, column))))
            }
            (Op::MatrixTimesMatrix, &[left, right]) => matrix(&|column| transform(&m, left, m.part(right, column))),
            (Op::OuterProduct, &[left, right]) => matrix(&|column| m.scale(left, m.lane(right, column))),
            (Op::Transpose, &[source]) => {
                let old = columns_of(&m, source);
                matrix(&|row| m.gather(old.iter().map(|&column| Lane::new(column, row))))
            }
            (Op::Determinant, &[source]) => Square::new(&m, source).determinant(),
            (Op::MatrixInverse, &[source]) => {
                let square = Square::new(&m, source);
                let determinant = square.determinant();
                let factor = m.fdiv(m.like(determinant, 1.0), determinant);
                matrix(&|column| m.scale(m.vector((0..columns).map(|row| square.cofactor(row, column))), factor))
            }
            _ => geometric(&m, op, &args)?,
        })
    })
}

fn is_vector_function(op: Op) -> bool {
    matches!(op, ops!(MatrixTimesScalar MatrixTimesVector VectorTimesMatrix MatrixTimesMatrix OuterProduct Transpose))
        || matches!(
            op,
            ops!(Determinant MatrixInverse FMix Length Distance Normalize Cross FaceForward Reflect Refract)
        )
}

fn geometric(m: &Math<'_, '_>, op: Op, args: &[Id]) -> Option<Id> {
    let length = |x: Id| if m.width(x) == 1 { m.call(Op::FAbs, &[x]) } else { m.call(Op::Sqrt, &[m.dot(x, x)]) };
    Some(match (op, args) {
        (Op::FMix, &[first, second, weight]) => m.select(condition_of(m, weight)?, second, first),
        (Op::Length, &[x]) => length(x),
        (Op::Distance, &[from, to]) => length(m.fsub(from, to)),
        (Op::Normalize, &[x]) if m.width(x) == 1 => m.call(Op::FSign, &[x]),
        (Op::Normalize, &[x]) => m.scale(x, m.call(Op::InverseSqrt, &[m.dot(x, x)])),
        (Op::Cross, &[left, right]) => {
            let turned = |x: Id, by: u32| m.gather((0..3).map(|lane| Lane::new(x, (lane + by) % 3)));
            m.fsub(m.fmul(turned(left, 1), turned(right, 2)), m.fmul(turned(left, 2), turned(right, 1)))
        }
        (Op::FaceForward, &[normal, incident, reference]) => {
            let faces = m.compare(Op::FOrdLessThan, m.dot(reference, incident), 0.0);
            m.select(faces, normal, m.call(Op::FNegate, &[normal]))
        }
        (Op::Reflect, &[incident, normal]) => m.fsub(incident, m.scale(normal, m.fmul(m.dot(normal, incident), 2.0))),
        (Op::Refract, &[incident, normal, eta]) => {
            let (cosine, eta) = (m.dot(normal, incident), m.convert(Op::FConvert, m.scalar(incident), eta));
            let one = m.like(cosine, 1.0);
            let k = m.fsub(one, m.fmul(m.fmul(eta, eta), m.fsub(one, m.fmul(cosine, cosine))));
            let along_normal = m.fadd(m.fmul(eta, cosine), m.call(Op::Sqrt, &[k]));
            let refracted = m.fsub(m.scale(incident, eta), m.scale(normal, along_normal));
            m.select(m.compare(Op::FOrdLessThan, k, 0.0), m.like(incident, 0.0), refracted)
        }
        _ => return None,
    })
}

/// The condition that a weight of 1 or 0 stands for. Shaders mix by one to discard a value that may be NaN.
fn condition_of(m: &Math<'_, '_>, weight: Id) -> Option<Id> {
    let one = m.scalar(weight).float_bits(1.0);
    let b = m.b();
    let is_all = |value: Id, bits: u64| b.lanes_of(value).iter().all(|&lane| b.lane_bits(lane) == Some(bits));
    (b.op(weight) == Op::Select && is_all(b.arg(weight, 1), one) && is_all(b.arg(weight, 2), 0))
        .then(|| b.arg(weight, 0))
}

fn columns_of(m: &Math<'_, '_>, matrix: Id) -> Ids {
    let ty = m.ty(matrix);
    let count = m.b().part_count(ty).unwrap_or(0);
    (0..count).map(|column| m.part(matrix, column)).collect()
}

fn transform(m: &Math<'_, '_>, matrix: Id, vector: Id) -> Id {
    m.reduce(Op::FAdd, (0..m.width(vector)).map(|column| m.scale(m.part(matrix, column), m.lane(vector, column))))
}

/// A square matrix, whose minors are named by a bit for each of their columns and rows. Clean-up shares equal ones.
struct Square<'a, 'b, 'm> {
    m: &'a Math<'b, 'm>,
    /// By column, then row.
    elements: Vec<Ids>,
    all: u32,
}

impl<'a, 'b, 'm> Square<'a, 'b, 'm> {
    fn new(m: &'a Math<'b, 'm>, matrix: Id) -> Square<'a, 'b, 'm> {
        let lanes = |&column: &Id| (0..m.width(column)).map(|row| m.lane(column, row)).collect();
        let elements: Vec<Ids> = columns_of(m, matrix).iter().map(lanes).collect();
        Square { m, all: (1 << elements.len()) - 1, elements }
    }

    fn determinant(&self) -> Id {
        self.minor(self.all, self.all)
    }

    fn cofactor(&self, column: u32, row: u32) -> Id {
        let minor = self.minor(self.all & !(1 << column), self.all & !(1 << row));
        if (column + row).is_multiple_of(2) { minor } else { self.m.call(Op::FNegate, &[minor]) }
    }

    /// Expands along the first of `columns`.
    fn minor(&self, columns: u32, rows: u32) -> Id {
        let (first, others) = (&self.elements[columns.trailing_zeros() as usize], columns & (columns - 1));
        let mut sum = Id::NONE;
        for (place, row) in (0..first.len()).filter(|row| rows >> row & 1 != 0).enumerate() {
            let term =
                if others == 0 { first[row] } else { self.m.fmul(first[row], self.minor(others, rows & !(1 << row))) };
            sum = if place == 0 { term } else { self.m.binary([Op::FAdd, Op::FSub][place % 2], sum, term) };
        }
        sum
    }
}
