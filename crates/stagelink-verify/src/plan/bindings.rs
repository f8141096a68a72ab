//! The descriptor bindings of a pipeline, merged over its stages.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use ash::vk::{self, DescriptorType as Type};

use super::formats::{DIM_BUFFER, DIM_SUBPASS, STORED, Shape};
use crate::outcome::Stop;
use crate::spirv::{Decoration, Flow, Layout, Op, Program, StorageClass};

/// An array of descriptors cycles through this many resources.
const DISTINCT: u32 = 4;
/// Robust access does not cover the index of a descriptor, so arrays are at least this long.
const LEAST_DESCRIPTORS: u32 = 16;
const MAX_DESCRIPTORS: u32 = 1 << 16;

/// One binding.
#[derive(Clone, Debug)]
pub struct Binding {
    pub kind: Type,
    pub count: u32,
    pub used_by: vk::ShaderStageFlags,
    pub visible_to: vk::ShaderStageFlags,
    /// Whether its sampler compares depths.
    pub compares: bool,
    pub attachment_index: u32,
    pub shape: Option<Shape>,
    pub layout: Layout,
}

impl Binding {
    /// How many buffers or images stand behind it.
    pub fn distinct(&self) -> u32 {
        match self.kind {
            Type::SAMPLER | Type::ACCELERATION_STRUCTURE_KHR => 0,
            Type::INPUT_ATTACHMENT => self.count,
            _ => self.count.min(DISTINCT),
        }
    }

    pub fn is_writable(&self) -> bool {
        matches!(self.kind, Type::STORAGE_BUFFER | Type::STORAGE_IMAGE | Type::STORAGE_TEXEL_BUFFER)
    }

    pub fn is_attachment(&self) -> bool {
        self.kind == Type::INPUT_ATTACHMENT
    }

    pub fn is_sampling(&self) -> bool {
        matches!(self.kind, Type::SAMPLER | Type::SAMPLED_IMAGE | Type::COMBINED_IMAGE_SAMPLER)
    }

    /// The size of each of its buffers or images.
    pub fn bytes(&self) -> usize {
        self.shape.map_or_else(|| self.layout.size().max(1).next_multiple_of(16), |shape| shape.bytes())
    }

    fn of(program: &Program, flow: &Flow, variable: u32) -> Result<Binding, Stop> {
        let module = &program.module;
        let attachment_index = module.decoration(variable, Decoration::InputAttachmentIndex);
        let outer = module.def(module.pointee(variable));
        let count = match outer.op {
            Op::TypeArray if attachment_index.is_some() => program.array_length(outer)?,
            Op::TypeArray => program.array_length(outer)?.max(LEAST_DESCRIPTORS),
            Op::TypeRuntimeArray => LEAST_DESCRIPTORS,
            _ => 1,
        };
        if !(1..=MAX_DESCRIPTORS).contains(&count) {
            return Err(Stop::unsupported(format!("a binding has {count} descriptors")));
        }
        let ty = module.innermost(module.pointee(variable));
        let inner = module.def(ty);
        let compares = flow.compared.contains(&variable);
        let (mut shape, mut layout): (Option<Shape>, Layout) = Default::default();
        let class = module.def(variable).class();
        let kind = match inner.op {
            Op::TypeStruct if class != Some(StorageClass::UniformConstant) => {
                layout.merge(Layout::of(program, flow, ty)?);
                let stored = class == Some(StorageClass::StorageBuffer) || module.has(ty, Decoration::BufferBlock);
                if stored { Type::STORAGE_BUFFER } else { Type::UNIFORM_BUFFER }
            }
            Op::TypeSampler => Type::SAMPLER,
            Op::TypeAccelerationStructureKHR => Type::ACCELERATION_STRUCTURE_KHR,
            Op::TypeImage | Op::TypeSampledImage => {
                let image = if inner.op == Op::TypeImage { inner } else { module.def(inner.arg(1)) };
                shape = Some(Shape::of(module, image, compares)?);
                match (image.arg(2), image.arg(6)) {
                    (DIM_BUFFER, STORED) => Type::STORAGE_TEXEL_BUFFER,
                    (DIM_BUFFER, _) => Type::UNIFORM_TEXEL_BUFFER,
                    (DIM_SUBPASS, _) => Type::INPUT_ATTACHMENT,
                    (_, STORED) => Type::STORAGE_IMAGE,
                    _ if inner.op == Op::TypeImage => Type::SAMPLED_IMAGE,
                    _ => Type::COMBINED_IMAGE_SAMPLER,
                }
            }
            _ => return Err(Stop::unsupported("a uniform lies outside any block, which only OpenGL can run")),
        };
        let stage = program.stage.flag();
        let attachment_index = attachment_index.unwrap_or(0);
        Ok(Binding { kind, count, used_by: stage, visible_to: stage, compares, attachment_index, shape, layout })
    }

    /// Takes in another declaration of the same binding. Returns false if no descriptor suits both.
    fn merge(&mut self, other: Binding) -> bool {
        if self.kind != other.kind {
            if !(self.is_sampling() && other.is_sampling()) {
                return false;
            }
            self.kind = Type::COMBINED_IMAGE_SAMPLER;
        }
        if self.shape.zip(other.shape).is_some_and(|(a, b)| a.view != b.view) {
            return false;
        }
        if self.shape.is_none() || (other.compares && other.shape.is_some()) {
            self.shape = other.shape;
        }
        self.count = self.count.max(other.count);
        self.used_by |= other.used_by;
        self.visible_to = self.used_by;
        self.compares |= other.compares;
        self.layout.merge(other.layout);
        true
    }
}

/// Adds the bindings that `program` uses.
pub fn add_all(bindings: &mut BTreeMap<(u32, u32), Binding>, program: &Program, flow: &Flow) -> Result<(), Stop> {
    for variable in program.resources() {
        let binding = Binding::of(program, flow, variable)?;
        match bindings.entry(program.module.slot(variable)) {
            Entry::Vacant(entry) => drop(entry.insert(binding)),
            Entry::Occupied(mut entry) => {
                if !entry.get_mut().merge(binding) {
                    let (set, number) = *entry.key();
                    return Err(Stop::unsupported(format!(
                        "set {set} binding {number} is used as two kinds of resource"
                    )));
                }
            }
        }
    }
    Ok(())
}
