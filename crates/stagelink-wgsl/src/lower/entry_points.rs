//! Entry points, whose parameters and results become inputs and outputs.

use naga::valid::FunctionInfo;
use naga::{AddressSpace, Binding, BuiltIn, EntryPoint, Handle, Interpolation, Sampling, ShaderStage, Type, TypeInner};
use spirv::{Decoration, ExecutionMode, ExecutionModel, Op, StorageClass, Word};

use super::assembler::string;
use super::{Body, Lowerer};
use crate::error::{Error, Result};

#[derive(Clone, Copy)]
pub(super) struct Output {
    pub variable: Word,
    pub ty: Word,
    /// Which member of the result it gets, unless it gets all.
    pub member: Option<u32>,
}

/// A parameter or a result, or a member of one.
struct Part<'a> {
    name: Option<&'a str>,
    ty: Handle<Type>,
    binding: &'a Binding,
    member: Option<u32>,
}

impl<'a> Lowerer<'a> {
    pub(super) fn entry_point(&mut self, entry: &'a EntryPoint, info: &'a FunctionInfo) -> Result<()> {
        if entry.stage == ShaderStage::Compute {
            // It has no varyings, so its text stays as it is.
            return self.empty_entry_point(entry);
        }
        if entry.early_depth_test.is_some() {
            return Err(Error::unlinkable("@early_depth_test"));
        }
        let (model, function) = (execution_model(entry.stage)?, &entry.function);
        self.body = Body { function: Some((function, info)), ..Body::default() };
        let mut interface = Vec::new();
        for argument in &function.arguments {
            let mut values = Vec::new();
            for part in self.parts(argument.name.as_deref(), argument.ty, &argument.binding) {
                let (variable, ty) = self.interface_variable(&part, StorageClass::Input, entry.stage)?;
                interface.push(variable);
                values.push(self.emit(Op::Load, ty, &[variable]));
            }
            let ty = self.ty(argument.ty)?;
            let value =
                if argument.binding.is_some() { values[0] } else { self.emit(Op::CompositeConstruct, ty, &values) };
            self.body.arguments.push(value);
        }
        for part in function.result.as_ref().map_or(Vec::new(), |result| self.parts(None, result.ty, &result.binding)) {
            let (variable, ty) = self.interface_variable(&part, StorageClass::Output, entry.stage)?;
            interface.push(variable);
            self.body.outputs.push(Output { variable, ty, member: part.member });
        }
        for (handle, variable) in self.module.global_variables.iter() {
            if let (AddressSpace::Private, Some(initial)) = (variable.space, variable.init)
                && !info[handle].is_empty()
            {
                let operands = [self.globals[handle.index()].clone()?, self.global_value(initial)?];
                self.effect(Op::Store, &operands);
            }
        }
        self.function_body(function)?;
        self.finish_entry_point(entry, model, &interface);
        Ok(())
    }

    pub(super) fn empty_entry_point(&mut self, entry: &EntryPoint) -> Result<()> {
        self.body = Body::default();
        self.terminate(Op::Return, &[]);
        self.finish_entry_point(entry, execution_model(entry.stage)?, &[]);
        Ok(())
    }

    fn finish_entry_point(&mut self, entry: &EntryPoint, model: ExecutionModel, interface: &[Word]) {
        let void = self.out.ty(Op::TypeVoid, &[]);
        let id = self.finish_function(void, &[]);
        self.out.entry_points.push(Op::EntryPoint, &[&[model as Word, id], &string(&entry.name), interface]);
        if model == ExecutionModel::Fragment {
            self.out.modes.push(Op::ExecutionMode, &[&[id, ExecutionMode::OriginUpperLeft as Word]]);
        }
    }

    fn parts(&self, name: Option<&'a str>, ty: Handle<Type>, binding: &'a Option<Binding>) -> Vec<Part<'a>> {
        match (binding, &self.module.types[ty].inner) {
            (Some(binding), _) => vec![Part { name, ty, binding, member: None }],
            (None, TypeInner::Struct { members, .. }) => (0..)
                .zip(members)
                .filter_map(|(index, it)| {
                    Some(Part {
                        name: it.name.as_deref(),
                        ty: it.ty,
                        binding: it.binding.as_ref()?,
                        member: Some(index),
                    })
                })
                .collect(),
            _ => Vec::new(),
        }
    }

    /// The variable and the type of its value.
    fn interface_variable(&mut self, part: &Part<'_>, class: StorageClass, stage: ShaderStage) -> Result<(Word, Word)> {
        let mut decorations = Vec::new();
        match *part.binding {
            Binding::BuiltIn(built_in) => {
                decorations.push((Decoration::BuiltIn, Some(spirv_built_in(built_in, class)? as Word)));
                if built_in == (BuiltIn::Position { invariant: true }) && class == StorageClass::Output {
                    decorations.push((Decoration::Invariant, None));
                }
            }
            Binding::Location { per_primitive: true, .. }
            | Binding::Location { interpolation: Some(Interpolation::PerVertex), .. } => {
                return Err(Error::unlinkable("inputs per primitive or per vertex"));
            }
            Binding::Location { location, interpolation, sampling, blend_src, .. } => {
                decorations.push((Decoration::Location, Some(location)));
                decorations.extend(blend_src.map(|index| (Decoration::Index, Some(index))));
                if (stage == ShaderStage::Vertex) == (class == StorageClass::Output) {
                    let qualifiers = [
                        (Decoration::Flat, interpolation == Some(Interpolation::Flat)),
                        (Decoration::NoPerspective, interpolation == Some(Interpolation::Linear)),
                        (Decoration::Centroid, sampling == Some(Sampling::Centroid)),
                        (Decoration::Sample, sampling == Some(Sampling::Sample)),
                    ];
                    decorations.extend(qualifiers.into_iter().filter(|it| it.1).map(|it| (it.0, None)));
                }
            }
        }
        let ty = self.ty(part.ty)?;
        let pointer = self.pointer_to(class, ty);
        let variable = self.out.global(Op::Variable, pointer, &[class as Word], part.name);
        for (decoration, operand) in decorations {
            self.out.decorate(variable, decoration, operand.as_slice());
        }
        Ok((variable, ty))
    }
}

fn execution_model(stage: ShaderStage) -> Result<ExecutionModel> {
    match stage {
        ShaderStage::Vertex => Ok(ExecutionModel::Vertex),
        ShaderStage::Fragment => Ok(ExecutionModel::Fragment),
        ShaderStage::Compute => Ok(ExecutionModel::GLCompute),
        other => Err(Error::unlinkable(format_args!("a {other:?} stage"))),
    }
}

fn spirv_built_in(built_in: BuiltIn, class: StorageClass) -> Result<spirv::BuiltIn> {
    Ok(match built_in {
        BuiltIn::Position { .. } if class == StorageClass::Input => spirv::BuiltIn::FragCoord,
        BuiltIn::Position { .. } => spirv::BuiltIn::Position,
        BuiltIn::ClipDistances => spirv::BuiltIn::ClipDistance,
        BuiltIn::VertexIndex => spirv::BuiltIn::VertexIndex,
        BuiltIn::InstanceIndex => spirv::BuiltIn::InstanceIndex,
        BuiltIn::PrimitiveIndex => spirv::BuiltIn::PrimitiveId,
        BuiltIn::FragDepth => spirv::BuiltIn::FragDepth,
        BuiltIn::FrontFacing => spirv::BuiltIn::FrontFacing,
        BuiltIn::SampleIndex => spirv::BuiltIn::SampleId,
        BuiltIn::SampleMask => spirv::BuiltIn::SampleMask,
        BuiltIn::SubgroupSize => spirv::BuiltIn::SubgroupSize,
        BuiltIn::SubgroupInvocationId => spirv::BuiltIn::SubgroupLocalInvocationId,
        other => return Err(Error::unlinkable(format_args!("the built-in {other:?}"))),
    })
}
