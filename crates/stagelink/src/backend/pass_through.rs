//! Generates the tessellation control stage that hands its input patch on unchanged.

use super::Shader;
use super::built_ins::load_integer;
use super::footprint::Footprint;
use super::patch_sizes::check_patch_size;
use super::shader::Phase;
use crate::grammar::ExecutionModel;
use crate::io::{self, Direction, Interface, Leaf, Variable};
use crate::ir::{
    Annotation, Block, Builder, BuiltIn, Decoration, Entry, ExecutionMode, Id, Ids, Module, Op, Scalar, Semantics,
    StorageClass,
};
use crate::{Error, ErrorKind, Stage};

/// The length that GLSL gives `gl_in`.
const INPUT_VERTICES: u32 = 32;
const LEVEL_COUNT: u32 = 6;

/// The tessellation levels of a generated control stage: four outer ones, then two inner ones.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Levels {
    /// These values.
    Constant([f32; 6]),
    /// Six floats in the push constants, from this byte on.
    PushConstants(u32),
}

impl Shader {
    /// Generates a control stage for this evaluation stage, which must not have been linked or postprocessed.
    ///
    /// The result is as if [read](Shader::read). It takes patches of 1 to 64 `vertices`, copies what this stage reads
    /// of each vertex, writes `levels`, and gives zero for patch values.
    pub fn pass_through_control(&self, vertices: u32, levels: Levels) -> Result<Shader, Error> {
        check_patch_size(vertices)?;
        let refusal = match levels {
            _ if self.stage() != Stage::TessEvaluation => {
                Some(format!("a control stage cannot come before a {} stage", self.stage()))
            }
            _ if self.inputs().is_some() || self.phase > Phase::Preprocessed => {
                Some("the evaluation stage is linked or postprocessed already".to_owned())
            }
            Levels::PushConstants(offset) if offset % 4 != 0 || offset.checked_add(4 * LEVEL_COUNT).is_none() => {
                Some(format!("six floats cannot start at byte {offset} of the push constants"))
            }
            _ => None,
        };
        match refusal {
            Some(message) => Err(Error::new(ErrorKind::Options, message)),
            None => Ok(Shader::new(generate(self.module.clone(), vertices, levels))),
        }
    }
}

/// The stage is built in a copy of the evaluation stage's module, so that both sides have the very same types.
fn generate(mut module: Module, vertices: u32, levels: Levels) -> Module {
    io::lower_io(&mut module);
    let (inputs, reads) = (Interface::new(&module, 0, Direction::Input), Footprint::new(&module, Direction::Input));
    let old_globals = module.globals.clone();
    let block = replace_entry_point(&mut module, vertices);
    let mut b = module.at_end(block);
    let invocation = load_integer(&mut b, BuiltIn::InvocationId);
    for variable in &inputs.variables {
        let is_read = |leaf: &&Leaf| leaf.cells(&b).any(|cell| reads.cells.contains(&cell));
        let paths: Vec<&[u32]> = match variable.is_complete {
            true => variable.leaves.iter().filter(is_read).map(|leaf: &Leaf| &leaf.path[..]).collect(),
            false => vec![&[]],
        };
        if variable.vertices.is_some() {
            copy_vertex(&mut b, variable, &paths, invocation, vertices);
        } else if variable.location.is_some() && (variable.has(Semantics::PATCH) || !variable.is_complete) {
            clear_patch_value(&mut b, variable, &paths);
        }
    }
    write_levels(&mut b, levels);
    for global in old_globals {
        if matches!(module.op(global), Op::Variable | Op::UntypedVariableKHR | Op::ExtInst) {
            module.remove(global);
        }
    }
    module
}

/// Drops all code and what describes it. Returns the one block of the new entry point, which only returns.
fn replace_entry_point(module: &mut Module, vertices: u32) -> Block {
    module.strip_debug_information();
    for func in module.functions() {
        module.remove(module.function(func).id);
    }
    let header = std::mem::take(&mut module.header);
    module.header = header.into_iter().filter(|&id| matches!(module.op(id), Op::Extension | Op::MemoryModel)).collect();

    let void = module.void_type();
    let signature = module.intern(Op::TypeFunction, Id::NONE, &[void], &[]);
    let function = module.create(Op::Function, void, &[signature], &[0]);
    module.set_name(function, "main");
    let (func, block) = (module.add_function(function), module.create_block());
    module.function_mut(func).blocks.push(block);
    module.terminate(block, Op::Return, &[], &[], &[]);
    let size = module.create(Op::ExecutionMode, Id::NONE, &[function], &[ExecutionMode::OutputVertices.0, vertices]);
    module.header.push(size);
    let model = ExecutionModel::TessellationControl;
    module.entries = vec![Entry { model, stage: Stage::TessControl, name: "main".into(), func, interface: Vec::new() }];
    block
}

/// Declares a variable with the decorations of one of the evaluation stage's inputs.
fn declare_like(module: &mut Module, input: &Variable, storage: StorageClass, vertices: Option<u32>) -> Id {
    let ty = vertices.map_or(input.ty, |vertices| module.array_type(input.ty, vertices));
    let variable = module.add_variable(0, storage, ty);
    module.set_flags(variable, module.flags(input.id));
    module.annotations(input.id).to_vec().into_iter().for_each(|it| module.annotate(variable, it));
    variable
}

fn part(b: &mut Builder<'_>, variable: Id, vertex: Option<Id>, path: &[u32]) -> Id {
    let indices: Ids = vertex.into_iter().chain(path.iter().map(|&index| b.uint(index))).collect();
    b.access_chain(variable, &indices)
}

/// Every input needs an output, but only those that are read need anything from the vertex stage.
fn copy_vertex(b: &mut Builder<'_>, variable: &Variable, paths: &[&[u32]], invocation: Id, vertices: u32) {
    let output = declare_like(b, variable, StorageClass::Output, Some(vertices));
    if paths.is_empty() {
        return;
    }
    let input = declare_like(b, variable, StorageClass::Input, Some(vertices.max(INPUT_VERTICES)));
    for path in paths {
        let source = part(b, input, Some(invocation), path);
        let value = b.load(source);
        let destination = part(b, output, Some(invocation), path);
        b.store(destination, value);
    }
}

fn clear_patch_value(b: &mut Builder<'_>, variable: &Variable, paths: &[&[u32]]) {
    let output = declare_like(b, variable, StorageClass::Output, None);
    for path in paths {
        let destination = part(b, output, None, path);
        let ty = b.pointee(destination).expect("a chain is a typed pointer");
        let zero = b.zero(ty);
        // A type that may only be stored has no zero.
        if b.op(zero) != Op::Undef {
            b.store(destination, zero);
        }
    }
}

fn write_levels(b: &mut Builder<'_>, levels: Levels) {
    let float = b.scalar_type(Scalar::F32);
    let values = match levels {
        Levels::Constant(values) => values.iter().map(|it| b.constant(float, it.to_bits().into())).collect(),
        Levels::PushConstants(offset) => load_pushed_floats(b, float, offset),
    };
    for (built_in, values) in [(BuiltIn::TessLevelOuter, &values[..4]), (BuiltIn::TessLevelInner, &values[4..])] {
        let ty = b.array_type(float, values.len() as u32);
        let variable = b.add_variable(0, StorageClass::Output, ty);
        b.decorate(variable, Decoration::BuiltIn, &[built_in.0]);
        b.decorate(variable, Decoration::Patch, &[]);
        for (&value, element) in values.iter().zip(0..) {
            let destination = part(b, variable, None, &[element]);
            b.store(destination, value);
        }
    }
}

fn load_pushed_floats(b: &mut Builder<'_>, float: Id, offset: u32) -> Vec<Id> {
    let block = b.add_global(Op::TypeStruct, Id::NONE, &[float; LEVEL_COUNT as usize], &[]);
    b.decorate(block, Decoration::Block, &[]);
    let variable = b.add_variable(0, StorageClass::PushConstant, block);
    let load = |member: u32| {
        b.annotate(block, Annotation::new(Some(member), Decoration::Offset, &[offset + 4 * member]));
        let source = part(b, variable, None, &[member]);
        b.load(source)
    };
    (0..LEVEL_COUNT).map(load).collect()
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use super::*;
    use crate::testing::{bare, parse};

    const EVALUATION: &str = "
        ExecutionMode %main Triangles
        %PerVertex = TypeStruct f32x4 f32 [Block]
            [0: BuiltIn Position]
            [1: BuiltIn PointSize]
        %in = Variable ptr<Input, array<%PerVertex, 32>>
        %pair = Variable ptr<Input, array<array<f32, 2>, 32>> [Location 0, Component 2]
        %unread = Variable ptr<Input, array<f32, 32>> [Location 2]
        %tint = Variable ptr<Input, f32x2> [Location 3, Patch]
        %coord = Variable ptr<Input, f32x3> [BuiltIn TessCoord]
        %out = Variable ptr<Output, f32> [Location 0]
        %position = load_per_vertex_input f32x4 built_in=Position vertex=1
        %second = load_per_vertex_input f32 location=1 component=2 vertex=0
        %t = Load f32x2 %tint";

    fn generated(stage: Stage, text: &str, vertices: u32, levels: Levels) -> Result<String, String> {
        let control =
            Shader::new(parse(stage, text)).pass_through_control(vertices, levels).map_err(|it| it.to_string())?;
        control.module.validate().unwrap();
        Ok(bare(&control.module))
    }

    #[test]
    fn it_copies_what_is_read_and_writes_the_levels() {
        let levels = Levels::Constant([1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
        assert_snapshot!(generated(Stage::TessEvaluation, EVALUATION, 3, levels).unwrap(), @"
        ExecutionMode %main OutputVertices 3
        %0 = TypeStruct f32x4 f32 [Block]
            [0: BuiltIn Position]
            [1: BuiltIn PointSize]
        %1 = Variable ptr<Input, i32> [BuiltIn InvocationId]
        %2 = Variable ptr<Output, array<%0, 3>>
        %3 = Variable ptr<Input, array<%0, 32>>
        %4 = Variable ptr<Output, array<array<f32, 2>, 3>> [Location 0, Component 2]
        %5 = Variable ptr<Input, array<array<f32, 2>, 32>> [Location 0, Component 2]
        %6 = Variable ptr<Output, array<f32, 3>> [Location 2]
        %7 = Variable ptr<Output, f32x2> [Location 3, Patch]
        %8 = Variable ptr<Output, array<f32, 4>> [BuiltIn TessLevelOuter, Patch]
        %9 = Variable ptr<Output, array<f32, 2>> [BuiltIn TessLevelInner, Patch]
        %10 = Load i32 %1
        %11 = AccessChain ptr<Input, f32x4> %3 %10 0u
        %12 = Load f32x4 %11
        %13 = AccessChain ptr<Output, f32x4> %2 %10 0u
        Store %13 %12
        %14 = AccessChain ptr<Input, f32> %5 %10 1u
        %15 = Load f32 %14
        %16 = AccessChain ptr<Output, f32> %4 %10 1u
        Store %16 %15
        Store %7 f32x2(0.0, 0.0)
        %17 = AccessChain ptr<Output, f32> %8 0u
        Store %17 1.0
        %18 = AccessChain ptr<Output, f32> %8 1u
        Store %18 2.0
        %19 = AccessChain ptr<Output, f32> %8 2u
        Store %19 3.0
        %20 = AccessChain ptr<Output, f32> %8 3u
        Store %20 4.0
        %21 = AccessChain ptr<Output, f32> %9 0u
        Store %21 5.0
        %22 = AccessChain ptr<Output, f32> %9 1u
        Store %22 6.0
        ");
    }

    #[test]
    fn bad_requests_are_refused() {
        let refusal =
            |stage, vertices, offset| generated(stage, "", vertices, Levels::PushConstants(offset)).unwrap_err();
        assert_eq!(refusal(Stage::Vertex, 3, 0), "a control stage cannot come before a vertex stage");
        assert_eq!(refusal(Stage::TessEvaluation, 0, 0), "a patch has 1 to 64 vertices, not 0");
        assert_eq!(refusal(Stage::TessEvaluation, 65, 0), "a patch has 1 to 64 vertices, not 65");
        assert_eq!(refusal(Stage::TessEvaluation, 3, 2), "six floats cannot start at byte 2 of the push constants");
    }
}
