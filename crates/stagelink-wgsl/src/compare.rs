//! Both sides of a link to WGSL as SPIR-V that takes the same descriptors and constants, for a verifier on Vulkan.
//!
//! The written text goes through naga, so the verifier judges what a browser would get.

use std::collections::BTreeMap;

use naga::back::spv::{self, BindingInfo, WriterFlags};
use naga::{Expression, Literal, ResourceBinding};
use spirv::ImageOperands;
use stagelink::ir::{BuiltIn, Decoration, Module, Op, Scalar};
use stagelink::report::{NewBinding, Report};
use stagelink::{ErrorKind, Specialization, Stage};

use crate::compile::checked_writer;
use crate::error::{Error, Result};
use crate::write::root_and_path;
use crate::{Input, Source, text};

const MADE_UP_OVERRIDE: &str = "4";

/// One module before and after linking.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Comparable {
    /// The input, with the two changes that the report warns of: points are one pixel, and a depth comparison at an
    /// explicit level reads level 0.
    pub before: Vec<u32>,
    /// The output, with each of the report's new bindings back at the descriptor that it came from.
    pub after: Vec<u32>,
    /// The values that `before` must be given, since naga fixes each override of `after` at its default.
    pub specializations: Vec<Specialization>,
}

/// `output` is what [`link`](crate::link) made of `input`, and `report` is that of a pipeline that has it.
pub fn comparable(input: Input<'_>, output: &str, report: &Report) -> Result<Comparable> {
    let output = Source::parse(output)?;
    let words = match input {
        Input::Spirv(words) => words,
        Input::Wgsl(source) => {
            // An override without a default gets the same value on both sides.
            let open = source.module.overrides.iter().filter(|(_, it)| it.init.is_none());
            let values: Vec<_> = open.filter_map(|(_, it)| Some((it.name.as_deref()?, MADE_UP_OVERRIDE))).collect();
            let compile = |source: Source| compile(&source.define(values.clone())?, checked_writer());
            let (before, after) = (compile(Source::parse(&source.text)?)?, compile(output)?);
            return Ok(Comparable { before, after, specializations: Vec::new() });
        }
    };
    let mut module = Module::read(words)?;
    compare_at_base_level(&mut module);
    // The input has no checks either, and both then rely on the device's robust access.
    let mut options =
        spv::Options { force_loop_bounding: false, emit_int_div_checks: false, ..spv::Options::default() };
    options.flags = WriterFlags::DEBUG;
    options.flags.set(WriterFlags::FORCE_POINT_SIZE, shrink_points(&mut module));
    for new in &report.new_bindings {
        let old = BindingInfo {
            descriptor_set: new.group,
            binding: new.old_binding.unwrap_or(new.binding),
            binding_array_size: None,
        };
        options.binding_map.insert(ResourceBinding { group: new.group, binding: new.binding }, old);
    }
    let after = compile(&Source::parse(&as_vulkan_binds(&output, &report.new_bindings))?, options)?;
    let stages: Vec<_> = module.entry_points().map(|(_, stage, _)| stage).collect();
    Ok(Comparable { before: module.write()?, after, specializations: defaults(&output, &stages)? })
}

/// naga loads textures in the first block, which SPIR-V forbids. Writing the module again mends that.
fn compile(source: &Source, options: spv::Options<'static>) -> Result<Vec<u32>> {
    Ok(Module::read(&source.write_spirv(options, None)?)?.write()?)
}

/// Stores 1 to `PointSize` before each return of an entry point that writes it. Returns whether there is one.
fn shrink_points(module: &mut Module) -> bool {
    let is_point_size = |module: &Module, pointer| {
        let (variable, path) = root_and_path(module, pointer);
        let built_in = match (module.pointee(variable), path.first().and_then(|&index| module.constant_u32(index))) {
            (Some(block), Some(member)) => module.member_decoration(block, member, Decoration::BuiltIn),
            _ => module.decoration(variable, Decoration::BuiltIn),
        };
        built_in == Some(BuiltIn::PointSize.0)
    };
    let code = module.functions().into_iter().flat_map(|func| module.func_insts(func));
    let Some(pointer) =
        code.filter_map(|inst| Some(module.as_store(inst)?.pointer)).find(|&it| is_point_size(module, it))
    else {
        return false;
    };
    let (variable, path) = root_and_path(module, pointer);
    let (float, pointer_type) = (module.scalar_type(Scalar::F32), module.ty(pointer));
    let one = module.constant(float, 1f32.to_bits().into());
    let writers =
        module.entry_points().map(|(.., func)| func).filter(|&func| module.interface(func).any(|it| it == variable));
    let returns: Vec<_> =
        writers.flat_map(|func| module.func_insts(func)).filter(|&inst| module.op(inst) == Op::Return).collect();
    for exit in returns {
        let mut builder = module.before(exit);
        let pointer = builder.emit(Op::AccessChain, pointer_type, &[&[variable], &path[..]].concat(), &[]);
        builder.emit_effect(Op::Store, &[pointer, one], &[]);
    }
    true
}

fn compare_at_base_level(module: &mut Module) {
    let is_explicit =
        |&inst: &_| matches!(module.op(inst), Op::ImageSampleDrefExplicitLod | Op::ImageSampleProjDrefExplicitLod);
    let code = module.functions().into_iter().flat_map(|func| module.func_insts(func));
    for inst in code.filter(is_explicit).collect::<Vec<_>>() {
        let (op, ty, mask) =
            (module.op(inst), module.ty(inst), ImageOperands::from_bits_retain(module.literals(inst)[0]));
        let float = module.scalar_type(Scalar::F32);
        let (zero, mut operands) = (module.constant(float, 0), module.args(inst).collect::<Vec<_>>());
        operands.splice(3..if mask.contains(ImageOperands::GRAD) { 5 } else { 4 }, [zero]);
        let mask = mask.difference(ImageOperands::GRAD) | ImageOperands::LOD;
        let at_base = module.before(inst).emit(op, ty, &operands, &[mask.bits()]);
        module.replace(inst, at_base);
    }
}

/// The text with push constants as immediates again, and each element of an array of descriptors as one.
fn as_vulkan_binds(output: &Source, new_bindings: &[NewBinding]) -> String {
    let (mut edits, mut elements) = (Vec::new(), BTreeMap::new());
    for (_, variable) in output.module.global_variables.iter() {
        let is_its =
            |new: &&NewBinding| variable.binding == Some(ResourceBinding { group: new.group, binding: new.binding });
        let (Some(new), Some(name)) = (new_bindings.iter().find(is_its), variable.name.as_deref()) else { continue };
        let declaration = output.declaration(name).expect("a variable is declared");
        let typed = declaration.name.end + ": ".len()..declaration.span.end - ";".len();
        if new.old_binding.is_none() {
            edits.push((declaration.span.start..declaration.name.start, "var<immediate> ".to_owned()));
        } else if let Some(element) = new.element {
            edits.push((typed.clone(), format!("binding_array<{}, {}>", &output.text[typed], element + 1)));
            elements.insert(name, element);
        }
    }
    for function in output.declarations.iter().filter(|it| it.kind == text::Kind::Function) {
        for token in text::references(output.text_of(function)) {
            let end = function.span.start + token.end();
            edits.extend(elements.get(token.text).map(|element| (end..end, format!("[{element}]"))));
        }
    }
    edits.push((0..0, "enable wgpu_binding_array;".to_owned()));
    text::edited(&output.text, edits)
}

fn defaults(output: &Source, stages: &[Stage]) -> Result<Vec<Specialization>> {
    let mut specializations = Vec::new();
    for (_, declared) in output.module.overrides.iter() {
        let (Some(id), Some(default)) = (declared.id, declared.init) else { continue };
        let value = match output.module.global_expressions[default] {
            Expression::Literal(Literal::Bool(value)) => value.to_string(),
            Expression::Literal(Literal::I32(value)) => value.to_string(),
            Expression::Literal(Literal::U32(value)) => value.to_string(),
            Expression::Literal(Literal::F32(value)) => value.to_string(),
            Expression::Literal(Literal::F16(value)) => value.to_string(),
            _ => return Err(Error::new(ErrorKind::Unsupported, format!("the override {id} has no plain default"))),
        };
        specializations.extend(stages.iter().map(|&stage| Specialization::new(stage, id.into(), &value)));
    }
    Ok(specializations)
}
