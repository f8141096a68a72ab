//! The explicit layout of a buffer, flattened to groups of numbers that are made up together.

use super::module::Target;
use super::{Decoration, Flow, Op, Program, Switch};
use crate::outcome::Stop;
use crate::scalar::Scalar;

const MAX_BYTES: usize = 16 << 20;
const MAX_STEPS: u32 = 1 << 16;
/// A run-time array gets this many elements, or as many as fit into this many bytes.
const RUNTIME_LENGTH: usize = 512;
const RUNTIME_BYTES: usize = 1 << 17;
/// How many elements lie behind an address that is used as an array.
const ADDRESSED_LENGTH: usize = 64;
const MAX_ADDRESS_DEPTH: usize = 4;

/// A scalar, vector or matrix, and every place at which the arrays around it repeat it.
#[derive(Clone, Debug)]
pub struct Field {
    pub scalar: Scalar,
    pub starts: Vec<usize>,
    /// A matrix is taken as the vectors that lie in memory, whether the shader calls them columns or rows.
    pub vectors: usize,
    pub vector_stride: usize,
    pub components: usize,
    pub name: String,
    /// Whether a large value would be an index out of range or a very long loop.
    pub steers: bool,
    /// Whether a value near zero might keep a loop from ending.
    pub steps: bool,
    pub switches: Vec<Switch>,
    /// What an address points to. It is empty where a type points to itself.
    pub target: Option<Layout>,
}

impl Field {
    /// The offset of every number, vector by vector.
    pub fn offsets(&self) -> impl Iterator<Item = usize> {
        let vectors =
            self.starts.iter().flat_map(move |start| (0..self.vectors).map(move |at| start + at * self.vector_stride));
        vectors.flat_map(move |start| (0..self.components).map(move |at| start + at * self.scalar.bytes))
    }

    fn end(&self) -> usize {
        let length = (self.vectors - 1) * self.vector_stride + self.components * self.scalar.bytes;
        self.starts.last().map_or(0, |start| start + length)
    }
}

/// The contents of a buffer. Fields overlap where stages declare it differently.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub fields: Vec<Field>,
}

impl Layout {
    pub fn of(program: &Program, flow: &Flow, block: u32) -> Result<Layout, Stop> {
        Walk { program, flow, within: Vec::new(), steps: 0 }.layout(block, vec![0])
    }

    pub fn of_member(program: &Program, block: u32, member: u32) -> Result<Layout, Stop> {
        let mut layout = Layout::default();
        let mut walk = Walk { program, flow: &Flow::default(), within: Vec::new(), steps: 0 };
        walk.member(block, member, &[0], "", &mut layout)?;
        Ok(layout)
    }

    pub fn start(&self) -> usize {
        self.fields.iter().filter_map(|field| field.starts.first().copied()).min().unwrap_or(0)
    }

    pub fn size(&self) -> usize {
        self.fields.iter().map(Field::end).max().unwrap_or(0)
    }

    pub fn has_addresses(&self) -> bool {
        self.fields.iter().any(|field| field.target.is_some())
    }

    /// Adds another view of the same memory. The fields with the strictest needs go last, so that their values stay.
    pub fn merge(&mut self, other: Layout) {
        self.fields.extend(other.fields);
        let rank = |field: &Field| {
            (field.target.is_some(), field.steers && field.scalar.is_integer(), field.steps, !field.switches.is_empty())
        };
        self.fields.sort_by_key(rank);
    }
}

struct Walk<'a> {
    program: &'a Program,
    flow: &'a Flow,
    /// The pointer types that were followed to get here.
    within: Vec<u32>,
    steps: u32,
}

/// The struct member that a type is part of.
#[derive(Clone, Copy)]
struct Owner<'a> {
    target: Target,
    name: &'a str,
}

fn too_large() -> Stop {
    Stop::unsupported(format!("a buffer is larger than {} MiB, or has too many members", MAX_BYTES >> 20))
}

fn repeated(starts: &[usize], length: usize, stride: usize) -> Result<Vec<usize>, Stop> {
    if length.saturating_mul(stride.max(starts.len())) > MAX_BYTES {
        return Err(too_large());
    }
    let mut all: Vec<usize> = starts.iter().flat_map(|start| (0..length).map(move |at| start + at * stride)).collect();
    all.sort_unstable();
    Ok(all)
}

impl Walk<'_> {
    fn layout(&mut self, ty: u32, starts: Vec<usize>) -> Result<Layout, Stop> {
        let mut layout = Layout::default();
        self.walk(ty, starts, Owner { target: (0, None), name: "" }, &mut layout)?;
        Ok(layout)
    }

    fn member(&mut self, block: u32, index: u32, starts: &[usize], outer: &str, into: &mut Layout) -> Result<(), Stop> {
        let (program, target) = (self.program, (block, Some(index)));
        let offset = program.module.decoration_of(target, Decoration::Offset).unwrap_or(0) as usize;
        let parts = program.module.def(block).parts();
        // A struct of one member is a wrapper, and the name that means something is outside it.
        let name = if parts.len() == 1 && !outer.is_empty() { outer } else { program.module.name(target) };
        let starts: Vec<usize> = starts.iter().map(|start| start + offset).collect();
        self.walk(parts[index as usize], starts, Owner { target, name }, into)
    }

    fn walk(&mut self, ty: u32, starts: Vec<usize>, owner: Owner<'_>, into: &mut Layout) -> Result<(), Stop> {
        self.steps += 1 + (starts.len() >> 8) as u32;
        if self.steps > MAX_STEPS {
            return Err(too_large());
        }
        let program = self.program;
        let inst = program.module.def(ty);
        let stride = program.module.decoration(ty, Decoration::ArrayStride).map(|bytes| bytes as usize);
        let field = match inst.op {
            Op::TypeStruct => {
                let mut members = 0..inst.parts().len() as u32;
                return members.try_for_each(|index| self.member(ty, index, &starts, owner.name, into));
            }
            Op::TypeArray | Op::TypeRuntimeArray => {
                let stride = stride.unwrap_or(16).max(1);
                let length = match inst.op {
                    Op::TypeArray => program.array_length(inst)? as usize,
                    _ => (RUNTIME_BYTES / stride).clamp(4, RUNTIME_LENGTH),
                };
                // Slang stores a matrix as a struct around an array of vectors.
                let wrapped = program.module.def(owner.target.0).parts() == [ty];
                if !(wrapped && matches!(length, 3 | 4) && program.module.def(inst.arg(1)).op == Op::TypeVector) {
                    return self.walk(inst.arg(1), repeated(&starts, length, stride)?, owner, into);
                }
                Field { vectors: length, vector_stride: stride, ..self.vector(inst.arg(1), starts, owner)? }
            }
            Op::TypeMatrix => {
                let column = self.vector(inst.arg(1), starts, owner)?;
                let marked = |wanted: Decoration| program.module.decoration_of(owner.target, wanted);
                let columns = inst.arg(2).clamp(2, 4) as usize;
                let (vectors, components) = match marked(Decoration::RowMajor) {
                    Some(_) => (column.components, columns),
                    None => (columns, column.components),
                };
                let vector_stride = marked(Decoration::MatrixStride).unwrap_or(16) as usize;
                Field { vectors, components, vector_stride, ..column }
            }
            Op::TypePointer => {
                let mut target = Layout::default();
                if !self.within.contains(&ty) && self.within.len() < MAX_ADDRESS_DEPTH {
                    self.within.push(ty);
                    let length = if stride.is_some() { ADDRESSED_LENGTH } else { 1 };
                    target = self.layout(inst.arg(2), repeated(&[0], length, stride.unwrap_or(0))?)?;
                    self.within.pop();
                }
                Field { target: Some(target), ..self.field(Scalar::ADDRESS, 1, starts, owner) }
            }
            _ => self.vector(ty, starts, owner)?,
        };
        if field.end() > MAX_BYTES {
            return Err(too_large());
        }
        into.fields.push(field);
        Ok(())
    }

    fn vector(&self, ty: u32, starts: Vec<usize>, owner: Owner<'_>) -> Result<Field, Stop> {
        let (scalar, count) =
            self.program.module.vector(ty).ok_or_else(|| Stop::unsupported("a buffer holds an unknown type"))?;
        Ok(self.field(scalar, count as usize, starts, owner))
    }

    fn field(&self, scalar: Scalar, components: usize, starts: Vec<usize>, owner: Owner<'_>) -> Field {
        let member = owner.target.1.map(|index| (owner.target.0, index));
        let switches = member.and_then(|member| self.flow.switches.get(&member)).into_iter().flatten();
        Field {
            scalar,
            starts,
            vectors: 1,
            vector_stride: 0,
            components,
            name: owner.name.to_lowercase(),
            steers: member.is_none_or(|member| self.flow.steering_members.contains(&member)),
            steps: member.is_some_and(|member| self.flow.stepping_members.contains(&member)),
            switches: switches.copied().collect(),
            target: None,
        }
    }
}
