//! The GLSL types of generated shaders.

use std::fmt;

use crate::dice::Dice;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Float,
    Int,
    Uint,
    /// Carries an integer exactly, so that both of its words reach the picture.
    Double,
    /// Carries an integer.
    Long,
    /// Carries a float.
    Half,
}

/// A scalar or a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Vector {
    pub scalar: Scalar,
    pub len: usize,
}

impl Scalar {
    pub const fn times(self, len: usize) -> Vector {
        Vector { scalar: self, len }
    }

    pub fn is_wide(self) -> bool {
        matches!(self, Scalar::Double | Scalar::Long)
    }

    pub fn can_interpolate(self) -> bool {
        matches!(self, Scalar::Float | Scalar::Half)
    }
}

impl Vector {
    /// One of the types in which shaders compute.
    pub fn random(dice: &mut Dice) -> Vector {
        dice.pick(&[Scalar::Float, Scalar::Float, Scalar::Float, Scalar::Int, Scalar::Uint]).times(dice.between(1, 4))
    }

    /// The type in which values of this type are computed.
    pub fn computed(self) -> Vector {
        match self.scalar {
            Scalar::Double | Scalar::Long => Scalar::Int.times(self.len),
            Scalar::Half => Scalar::Float.times(self.len),
            _ => self,
        }
    }

    /// Converts from the [computed](Self::computed) type.
    pub fn store(self, value: &str) -> String {
        match self.scalar {
            Scalar::Double => format!("{self}({value}) * 0.25lf"),
            Scalar::Long => format!("{self}({value}) * 4294967299l"),
            Scalar::Half => format!("{self}({value})"),
            _ => value.to_owned(),
        }
    }

    /// Converts to the [computed](Self::computed) type.
    pub fn load(self, place: &str) -> String {
        let computed = self.computed();
        match self.scalar {
            Scalar::Double => format!("{computed}({place} * 4.0lf)"),
            Scalar::Long => format!("{computed}(({place} >> 32) + {place})"),
            Scalar::Half => format!("{computed}({place})"),
            _ => place.to_owned(),
        }
    }

    pub fn components(self) -> usize {
        self.len * if self.scalar.is_wide() { 2 } else { 1 }
    }
}

impl fmt::Display for Vector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, prefix) = match self.scalar {
            Scalar::Float => ("float", ""),
            Scalar::Int => ("int", "i"),
            Scalar::Uint => ("uint", "u"),
            Scalar::Double => ("double", "d"),
            Scalar::Long => ("int64_t", "i64"),
            Scalar::Half => ("float16_t", "f16"),
        };
        if self.len == 1 { f.write_str(name) } else { write!(f, "{prefix}vec{}", self.len) }
    }
}

#[derive(Clone, Debug)]
pub enum Type {
    Vector(Vector),
    Matrix(Vector, usize),
    Array(Box<Type>, usize),
    /// Its members are named `m0`, `m1` and so on.
    Struct(String, Vec<Type>),
}

impl Type {
    /// Whether it is made of several vectors, and one of them has 64-bit values.
    pub fn has_wide_parts(&self) -> bool {
        !matches!(self, Type::Vector(_)) && self.leaves().iter().any(|(_, vector)| vector.scalar.is_wide())
    }

    /// A type made of `scalars`, nested at most `depth` deep. Its structs are named after `name`.
    pub fn random(mut dice: Dice, scalars: &[Scalar], depth: usize, name: &str) -> Type {
        let vector = dice.pick(scalars).times(dice.between(1, 4));
        match dice.below(if depth == 0 { 1 } else { 14 }) {
            1 | 2 => Type::Array(Box::new(Type::random(dice.fork(), scalars, depth - 1, name)), dice.between(1, 4)),
            3 if vector.len > 1 && matches!(vector.scalar, Scalar::Float | Scalar::Double) => {
                Type::Matrix(vector, dice.between(2, 4))
            }
            4 => {
                let member = |index: u64| Type::random(dice.vary(index), scalars, depth - 1, &format!("{name}{index}"));
                Type::Struct(name.to_owned(), (0..1 + dice.key() % 3).map(member).collect())
            }
            _ => Type::Vector(vector),
        }
    }

    pub fn slots(&self) -> usize {
        match self {
            Type::Vector(vector) => vector.components().div_ceil(4),
            Type::Matrix(column, count) => count * Type::Vector(*column).slots(),
            Type::Array(element, count) => count * element.slots(),
            Type::Struct(_, members) => members.iter().map(Type::slots).sum(),
        }
    }

    /// The path to each vector. `[#3]` stands for any index below 3.
    pub fn leaves(&self) -> Vec<(String, Vector)> {
        let below = |step: String, ty: &Type| {
            ty.leaves().into_iter().map(move |(path, vector)| (format!("{step}{path}"), vector))
        };
        match self {
            Type::Vector(vector) => vec![(String::new(), *vector)],
            Type::Matrix(column, count) => vec![(format!("[#{count}]"), *column)],
            Type::Array(element, count) => below(format!("[#{count}]"), element).collect(),
            Type::Struct(_, members) => {
                members.iter().enumerate().flat_map(|(index, member)| below(format!(".m{index}"), member)).collect()
            }
        }
    }

    /// The declarations of the structs in this type, inner ones first.
    pub fn structs(&self) -> Vec<String> {
        match self {
            Type::Vector(_) | Type::Matrix(..) => Vec::new(),
            Type::Array(element, _) => element.structs(),
            Type::Struct(name, members) => {
                let body: String = members.iter().enumerate().map(|(index, ty)| format!(" {ty} m{index};")).collect();
                members.iter().flat_map(Type::structs).chain([format!("struct {name} {{{body} }};")]).collect()
            }
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Vector(vector) => vector.fmt(f),
            Type::Matrix(column, count) => {
                write!(f, "{}mat{count}x{}", if column.scalar.is_wide() { "d" } else { "" }, column.len)
            }
            Type::Array(element, count) => {
                let inner = element.to_string();
                let (base, levels) = inner.split_at(inner.find('[').unwrap_or(inner.len()));
                write!(f, "{base}[{count}]{levels}")
            }
            Type::Struct(name, _) => f.write_str(name),
        }
    }
}

/// Splits a path at its first open index: the text before the index, its bound, and the text after it.
pub fn first_open_index(path: &str) -> Option<(&str, usize, &str)> {
    let (head, rest) = path.split_once('#')?;
    let (bound, tail) = rest.split_at(rest.find(']')?);
    Some((head, bound.parse().ok()?, tail))
}

/// Fills each open index of `path` with what `index` makes of its bound.
pub fn close_indices(path: &str, mut index: impl FnMut(usize) -> String) -> String {
    match first_open_index(path) {
        Some((head, bound, tail)) => format!("{head}{}{}", index(bound), close_indices(tail, index)),
        None => path.to_owned(),
    }
}
