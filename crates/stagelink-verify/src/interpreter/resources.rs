//! Gives each buffer, image and sampler an address that is the same in every stage of both pipelines.
//!
//! An address is 16 bits for the resource, 16 for the element of an array of descriptors, and 32 for the byte.

use std::rc::Rc;

use super::compile::LOOSE_STRIDE;
use crate::scalar::Scalar;
use crate::spirv::{BuiltIn, Decoration, Module, Op, Program, StorageClass};
use crate::{FixedUniform, Stage, UniformSource};

/// Addresses below this lie behind buffer references.
const FIRST_REGION: u64 = 0xc000;
pub const DESCRIPTOR_STRIDE: u64 = 1 << 32;
pub const MOST_DESCRIPTORS: u32 = 1 << 16;

/// How the application names a resource.
#[derive(Clone, PartialEq, Eq)]
enum Binding {
    Descriptor {
        set: u32,
        binding: u32,
    },
    PushConstants,
    Heap(BuiltIn),
    /// A uniform of OpenGL's outside any block.
    Location(u32),
    Name(String),
}

/// A run-time array at the end of a buffer.
#[derive(Clone, Copy)]
pub struct Tail {
    pub offset: u64,
    pub stride: u64,
    /// Whether the code may ask for its length, and so loop over all of it.
    pub is_measured: bool,
}

pub struct Resource {
    binding: Binding,
    stages: Vec<Stage>,
    /// Its first declaration, which is the old pipeline's if that has one.
    pub module: Rc<Module>,
    pub variable: u32,
    pub tail: Option<Tail>,
}

impl Resource {
    pub fn is_descriptor(&self) -> bool {
        matches!(self.binding, Binding::Descriptor { .. } | Binding::Heap(_))
    }

    pub fn source(&self) -> Option<UniformSource> {
        match self.binding {
            Binding::Descriptor { set, binding } => Some(UniformSource::Binding(set, binding)),
            Binding::PushConstants => Some(UniformSource::PushConstants),
            Binding::Location(location) => Some(UniformSource::Location(location)),
            Binding::Heap(_) | Binding::Name(_) => None,
        }
    }

    /// What to call it if it has no debug name.
    pub fn label(&self) -> String {
        match &self.binding {
            Binding::Descriptor { set, binding } => format!("set {set} binding {binding}"),
            Binding::PushConstants => "push constants".to_owned(),
            Binding::Heap(which) => format!("{which:?}"),
            Binding::Location(location) => format!("uniform {location}"),
            Binding::Name(name) => name.clone(),
        }
    }

    /// Two stages that declare different blocks at one binding have two buffers, as where bindings are per stage.
    fn contradicts(&self, module: &Module, variable: u32) -> bool {
        if !self.is_descriptor() {
            return false;
        }
        let theirs = vector_members(module, variable);
        let clashes = |(offset, vector)| theirs.iter().any(|other| other.0 == offset && other.1 != vector);
        vector_members(&self.module, self.variable).into_iter().any(clashes)
    }
}

/// The offset and type of each member of a block that is a scalar or vector.
fn vector_members(module: &Module, variable: u32) -> Vec<(u32, (Scalar, u32))> {
    let block = module.innermost(module.pointee(variable));
    let member =
        |(index, &ty)| Some((module.decoration_of((block, Some(index)), Decoration::Offset)?, module.vector(ty)?));
    (0..).zip(module.def(block).parts()).filter_map(member).collect()
}

#[derive(Default)]
pub struct Resources {
    list: Vec<Resource>,
}

impl Resources {
    /// The address of a variable. The old pipeline must ask first.
    pub fn address(&mut self, program: &Program, variable: u32) -> u64 {
        let module = &program.module;
        let binding = binding_of(module, variable);
        let bound = || self.list.iter().enumerate().filter(|(_, known)| known.binding == binding);
        let own = bound().find(|(_, known)| known.stages.contains(&program.stage));
        let found = own.or_else(|| bound().find(|(_, known)| !known.contradicts(module, variable)));
        let index = found.map_or(self.list.len(), |(index, _)| index);
        if index == self.list.len() {
            self.list.push(Resource { binding, stages: Vec::new(), module: module.clone(), variable, tail: None });
        }
        let resource = &mut self.list[index];
        resource.stages.push(program.stage);
        match (&mut resource.tail, tail_of(program, variable)) {
            (Some(known), Some(tail)) => known.is_measured |= tail.is_measured,
            (unknown @ None, tail) => *unknown = tail,
            (Some(_), None) => {}
        }
        (FIRST_REGION + index as u64) << 48
    }

    /// The address and value of each byte of a uniform.
    pub fn bytes_of<'a>(&'a self, fixed: &'a FixedUniform) -> impl Iterator<Item = (u64, u8)> + 'a {
        let offset = match fixed.source {
            UniformSource::Location(_) => {
                u64::from(fixed.offset) / fixed.bytes.len().max(1) as u64 * u64::from(LOOSE_STRIDE)
            }
            _ => fixed.offset.into(),
        };
        let regions = (FIRST_REGION..).zip(&self.list).filter(|(_, resource)| resource.source() == Some(fixed.source));
        regions.flat_map(move |(region, _)| ((region << 48) + offset..).zip(fixed.bytes.iter().copied()))
    }

    /// The resource that an address lies in, unless it lies behind a buffer reference.
    #[inline]
    pub fn at(&self, address: u64) -> Option<&Resource> {
        self.list.get((address >> 48).checked_sub(FIRST_REGION)? as usize)
    }
}

/// The address of the descriptor that `address` lies in.
#[inline]
pub fn descriptor_of(address: u64) -> u64 {
    address & !(DESCRIPTOR_STRIDE - 1)
}

/// Which element of an array of descriptors `address` lies in.
pub fn element_of(address: u64) -> u32 {
    (address / DESCRIPTOR_STRIDE) as u32 % MOST_DESCRIPTORS
}

fn binding_of(module: &Module, variable: u32) -> Binding {
    if module.def(variable).class() == Some(StorageClass::PushConstant) {
        Binding::PushConstants
    } else if let Some(which) = module.built_in((variable, None)) {
        Binding::Heap(which)
    } else if let Some(location) = module.decoration(variable, Decoration::Location) {
        Binding::Location(location)
    } else if module.has(variable, Decoration::Binding) {
        let (set, binding) = module.slot(variable);
        Binding::Descriptor { set, binding }
    } else {
        Binding::Name(module.name((variable, None)).to_owned())
    }
}

fn tail_of(program: &Program, variable: u32) -> Option<Tail> {
    let module = &program.module;
    let block = module.innermost(module.pointee(variable));
    let (&last, others) = module.def(block).parts().split_last()?;
    if module.def(last).op != Op::TypeRuntimeArray {
        return None;
    }
    Some(Tail {
        offset: module.decoration_of((block, Some(others.len() as u32)), Decoration::Offset)?.into(),
        stride: module.decoration(last, Decoration::ArrayStride)?.into(),
        is_measured: program.body().any(|inst| matches!(inst.op, Op::ArrayLength | Op::UntypedArrayLengthKHR)),
    })
}
