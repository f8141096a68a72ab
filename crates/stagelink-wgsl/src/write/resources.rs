//! The declarations of buffers, textures and samplers.

use std::fmt::Write;

use spirv::{Dim, ImageFormat};
use stagelink::ir::{Decoration, Id, Op, ScalarKind, StorageClass};
use stagelink::report::NewBinding;

use super::Writer;
use super::layout::extent;
use super::usage::{Use, descriptor_pointer, root_and_path};
use crate::bindings;
use crate::error::{Error, Result};

/// WebGPU's `maxBindingsPerBindGroup`, which no device raises.
const MOST_BINDINGS: u32 = 1000;

/// What takes one binding of WebGPU.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Descriptor {
    variable: Id,
    element: Option<u32>,
    is_sampler: bool,
}

/// How a buffer is declared.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    /// With its own type.
    Typed,
    /// With the type of its block's only member, as the source has it.
    Unwrapped,
    /// As an array of `vec4u`, since WGSL cannot declare its layout. So are the next two.
    Vectors,
    Words,
    Atomics(ScalarKind),
}

/// The operands of a `TypeImage`, as they hold for one variable.
#[derive(Clone, Copy)]
pub(super) struct Texture {
    pub dim: Dim,
    pub is_depth: bool,
    pub is_arrayed: bool,
    pub is_multisampled: bool,
    pub is_storage: bool,
    /// Whether the source declares it, so that operations on it are in the dialect.
    pub is_of_source: bool,
    pub texel: ScalarKind,
    format: ImageFormat,
}

impl Writer<'_> {
    /// The name of a variable that the source declares. One that code motion brought in has a binding of its own.
    fn name_in_source(&self, variable: Id) -> Option<String> {
        let (name, slot) = (self.module.name(variable)?, bindings::slot(self.module, variable));
        let mut declared = self.request.source?.module.global_variables.iter().map(|(_, declared)| declared);
        let is_it = |declared: &naga::GlobalVariable| {
            declared.name.as_ref() == Some(&name) && declared.binding.map(|it| (it.group, it.binding)) == slot
        };
        declared.any(is_it).then_some(name)
    }

    /// The descriptor that the first indices of a path choose, the rest of the path, and the descriptor's type.
    pub(super) fn descriptor<'p>(
        &self,
        variable: Id,
        mut path: &'p [Id],
        is_sampler: bool,
    ) -> Result<(Descriptor, &'p [Id], Id)> {
        let module = self.module;
        let name = || module.name(variable).unwrap_or_else(|| "without a name".into());
        let (Op::Variable, Some(mut ty)) = (module.op(variable), module.pointee(variable)) else {
            return Err(Error::inexpressible("a resource that is chosen at run time"));
        };
        let mut element = None::<u32>;
        while matches!(module.op(ty), Op::TypeArray | Op::TypeRuntimeArray) {
            let (Some(index), Some(count)) =
                (path.first().and_then(|&index| module.constant_u32(index)), module.part_count(ty))
            else {
                let what = format!("the array of resources {}, whose index or length is not constant", name());
                return Err(Error::inexpressible(what));
            };
            element = Some(element.unwrap_or(0).saturating_mul(count).saturating_add(index.min(count - 1)));
            (path, ty) = (&path[1..], self.part_type(ty, 0));
        }
        Ok((Descriptor { variable, element, is_sampler }, path, ty))
    }

    /// The name of a buffer and how it is declared.
    pub(super) fn buffer(&mut self, descriptor: Descriptor, block: Id) -> Result<(String, Form)> {
        let (module, variable) = (self.module, descriptor.variable);
        if let Some(name) = self.name_in_source(variable) {
            self.body.resources.insert(name.clone());
            return Ok((name, if module.name(block).is_some() { Form::Typed } else { Form::Unwrapped }));
        }
        let is_storage = module.storage_class(variable) == Some(StorageClass::StorageBuffer)
            || module.decoration(block, Decoration::BufferBlock).is_some();
        let form = match self.layouts.of_struct(module, block) {
            _ if self.usage.has(variable, Use::Atomic) => Form::Atomics(self.atomic_kind(variable)?),
            Some(layout) if is_storage || layout.suits_uniforms => Form::Typed,
            _ if is_storage => Form::Words,
            _ => Form::Vectors,
        };
        let ty = match form {
            Form::Typed | Form::Unwrapped => self.ty(block)?,
            Form::Vectors => format!("array<vec4u, {}>", extent(module, block, (0, false)).div_ceil(16).max(1)),
            Form::Words => "array<u32>".into(),
            Form::Atomics(ScalarKind::Int) => "array<atomic<i32>>".into(),
            Form::Atomics(_) => "array<atomic<u32>>".into(),
        };
        let space = match self.usage.has(variable, Use::Write) {
            _ if !is_storage => "uniform",
            true => "storage, read_write",
            false => "storage, read",
        };
        Ok((self.declare(descriptor, Some(space), &ty)?, form))
    }

    pub(super) fn atomic_kind(&self, variable: Id) -> Result<ScalarKind> {
        match (self.usage.has(variable, Use::SignedOrder), self.usage.has(variable, Use::UnsignedOrder)) {
            (true, true) => Err(Error::inexpressible("signed and unsigned atomic minima or maxima in one variable")),
            (true, false) => Ok(ScalarKind::Int),
            _ => Ok(ScalarKind::Uint),
        }
    }

    fn descriptor_of_value(&self, value: Id, is_sampler: bool) -> Result<(Descriptor, Id)> {
        let (variable, path) = root_and_path(self.module, descriptor_pointer(self.module, value, is_sampler)?);
        let (descriptor, _, ty) = self.descriptor(variable, &path, is_sampler)?;
        if self.module.storage_class(variable) != Some(StorageClass::UniformConstant)
            || self.module.op(ty) == Op::TypeStruct
        {
            return Err(Error::inexpressible("a texture or sampler in a variable or a struct"));
        }
        Ok((descriptor, ty))
    }

    /// The name of the sampler of a sampled image.
    pub(super) fn sampler(&mut self, value: Id) -> Result<String> {
        let (descriptor, _) = self.descriptor_of_value(value, true)?;
        if let Some(name) = self.name_in_source(descriptor.variable) {
            self.body.resources.insert(name.clone());
            return Ok(name);
        }
        let ty = match [Use::Compare, Use::Filter].map(|kind| self.usage.has(descriptor.variable, kind)) {
            [true, true] => {
                return Err(Error::inexpressible("a sampler that is used with and without a depth comparison"));
            }
            [true, false] => "sampler_comparison",
            _ => "sampler",
        };
        self.declare(descriptor, None, ty)
    }

    /// The name and the kind of the texture of an image or a sampled image.
    pub(super) fn texture(&mut self, value: Id) -> Result<(String, Texture)> {
        let module = self.module;
        let (descriptor, ty) = self.descriptor_of_value(value, false)?;
        let image = module.operands_if(ty, Op::TypeSampledImage).map_or(ty, |[image]| image);
        let (Op::TypeImage, &[dim, depth, arrayed, multisampled, sampled, format, ..]) =
            (module.op(image), module.literals(image))
        else {
            return Err(Error::inexpressible(format_args!("a resource of Op{}", module.op(image).name())));
        };
        let in_source = self.name_in_source(descriptor.variable);
        let texture = Texture {
            dim: Dim::from_u32(dim).unwrap_or(Dim::DimRect),
            // Vulkan ignores what the type says, and goes by the operation.
            is_depth: if in_source.is_some() { depth == 1 } else { self.usage.has(descriptor.variable, Use::Compare) },
            is_arrayed: arrayed == 1,
            is_multisampled: multisampled == 1,
            is_storage: sampled == 2,
            is_of_source: in_source.is_some(),
            texel: self.kind(module.arg(image, 0)),
            format: ImageFormat::from_u32(format).unwrap_or(ImageFormat::Unknown),
        };
        if let Some(name) = in_source {
            self.body.resources.insert(name.clone());
            return Ok((name, texture));
        }
        let ty = self.texture_type(descriptor.variable, texture, module.arg(image, 0))?;
        Ok((self.declare(descriptor, None, &ty)?, texture))
    }

    fn texture_type(&mut self, variable: Id, texture: Texture, texel: Id) -> Result<String> {
        let is_plain = !texture.is_multisampled && !texture.is_depth;
        let shape = match (texture.dim, texture.is_arrayed) {
            (Dim::Dim2D, false) if texture.is_multisampled && !texture.is_storage => "multisampled_2d",
            _ if texture.is_multisampled && texture.dim != Dim::DimSubpassData => {
                return Err(Error::inexpressible("a multisampled texture that has layers or is stored to"));
            }
            (Dim::Dim1D, false) if is_plain => "1d",
            (Dim::Dim2D, false) => "2d",
            (Dim::Dim2D, true) => "2d_array",
            (Dim::Dim3D, false) if is_plain => "3d",
            (Dim::DimCube, false) if !texture.is_storage => "cube",
            (Dim::DimCube, true) if !texture.is_storage => "cube_array",
            (Dim::DimSubpassData, _) => return Err(Error::inexpressible("an input attachment")),
            (Dim::DimBuffer, _) => return Err(Error::inexpressible("a texel buffer")),
            (dim, _) => return Err(Error::inexpressible(format_args!("this kind of {dim:?} texture"))),
        };
        let texel = self.ty(texel)?;
        if texture.is_depth {
            return Ok(format!("texture_depth_{shape}"));
        }
        if !texture.is_storage {
            return Ok(format!("texture_{shape}<{texel}>"));
        }
        let access = match [Use::Read, Use::Write].map(|kind| self.usage.has(variable, kind)) {
            [true, true] => "read_write",
            [false, true] => "write",
            _ => "read",
        };
        Ok(format!("texture_storage_{shape}<{}, {access}>", texel_format(texture.format)?))
    }

    /// `space` is the address space of a buffer.
    fn declare(&mut self, descriptor: Descriptor, space: Option<&str>, ty: &str) -> Result<String> {
        let (module, Descriptor { variable, element, is_sampler }) = (self.module, descriptor);
        let slot = bindings::slot(module, variable);
        let (group, (binding, is_split)) = match slot {
            Some(slot) => (slot.0, self.request.bindings.number(slot, element.unwrap_or(0), is_sampler)),
            None if module.storage_class(variable) == Some(StorageClass::PushConstant) => {
                (0, (self.request.bindings.push_constants(), true))
            }
            None => return Err(Error::inexpressible("a resource without a binding")),
        };
        if binding >= MOST_BINDINGS {
            return Err(Error::inexpressible(format_args!(
                "binding {binding}, since a group of WebGPU has {MOST_BINDINGS}"
            )));
        }
        if self.body.bindings.insert((group, binding), descriptor).is_some_and(|other| other != descriptor) {
            return Err(Error::inexpressible(format_args!("two variables at set {group}, binding {binding}")));
        }
        if let Some(name) = self.descriptors.get(&descriptor) {
            return Ok(name.clone());
        }
        let name = match module.name(variable) {
            Some(mut wish) if !self.request.strips => {
                wish.extend(element.map(|element| format!("_{element}")));
                let is_combined = bindings::descriptors(module, variable)
                    .is_some_and(|(ty, _)| module.op(ty) == Op::TypeSampledImage);
                self.names.like(&(wish + if is_sampler && is_combined { "_sampler" } else { "" }))
            }
            _ => self.names.numbered("r"),
        };
        let keyword = space.map_or("var".to_owned(), |space| format!("var<{space}>"));
        _ = writeln!(self.declarations, "@group({group}) @binding({binding}) {keyword} {name}: {ty};");
        if is_split {
            let (type_name, old_binding) = (space.unwrap_or(ty).to_owned(), slot.map(|slot| slot.1));
            self.written.new_bindings.push(NewBinding {
                group,
                binding,
                name: name.clone(),
                type_name,
                old_binding,
                element,
            });
        }
        self.descriptors.insert(descriptor, name.clone());
        Ok(name)
    }
}

fn texel_format(format: ImageFormat) -> Result<String> {
    let name = format!("{format:?}").to_lowercase();
    let channels = name.trim_end_matches(char::is_alphabetic);
    Ok(match (format, &name[channels.len()..]) {
        (ImageFormat::Unknown | ImageFormat::R64i | ImageFormat::R64ui, _) => {
            return Err(Error::inexpressible(format_args!("a storage image whose format is {format:?}")));
        }
        (ImageFormat::R11fG11fB10f, _) => "rg11b10ufloat".into(),
        (_, "") => format!("{channels}unorm"),
        (_, "f") => format!("{channels}float"),
        (_, "i") => format!("{channels}sint"),
        (_, "ui") => format!("{channels}uint"),
        _ => name,
    })
}
