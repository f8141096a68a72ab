//! The frame of each kind of stage, around its made-up code.

use stagelink_verify::Stage;
use stagelink_verify::spirv::StorageClass::{Input, Output};
use stagelink_verify::spirv::{
    BuiltIn, Capability, Decoration, ExecutionMode as Mode, Inst, Op, StorageClass, string_words,
};

use super::interface::Varying;
use super::places::{Index, Place};
use super::types::{BOOL, FLOAT, Scalar, Type, UINT, VEC4, Vector};
use super::{Plan, Rate, Scope, Value, Writer};
use crate::dice::Dice;
use crate::hunt::editor::Editor;

impl<'a> Writer<'a> {
    pub(super) fn new(plan: &'a Plan, stage: Stage, dice: Dice) -> Writer<'a> {
        let mut editor = Editor::new(plan.version);
        Writer {
            plan,
            stage,
            glsl: editor.id(),
            editor,
            dice,
            scope: Scope::default(),
            inputs: Vec::new(),
            outputs: Vec::new(),
            uniforms: Vec::new(),
            privates: Vec::new(),
            constants: Vec::new(),
            helpers: Vec::new(),
            storage: None,
            textures: None,
            invocation: 0,
            capabilities: vec![Capability::Shader],
            extensions: Vec::new(),
            modes: Vec::new(),
            listed: Vec::new(),
            flags: Vec::new(),
        }
    }

    pub(super) fn require(&mut self, capability: Capability, extension: Option<&'static str>) {
        if !self.capabilities.contains(&capability) {
            self.capabilities.push(capability);
            self.extensions.extend(extension);
        }
    }

    /// The module, and flags that fix some of its specialization constants.
    pub(super) fn write(mut self, inputs: &[Varying], outputs: &[Varying]) -> (Vec<u32>, Vec<String>) {
        self.declare_resources();
        if self.stage != Stage::Mesh {
            self.inputs = self.declare_varyings(Input, inputs).into_iter().map(|input| input.0).collect();
        }
        let (mut shared, mut own) = (Vec::new(), Vec::new());
        for (place, is_shared) in self.declare_varyings(Output, outputs) {
            if is_shared { &mut shared } else { &mut own }.push(place);
        }
        self.declare_built_ins(&mut own, &mut shared);
        let main = self.define(None, None, |writer| match writer.stage {
            Stage::TessControl | Stage::Mesh => writer.workgroup(own, shared),
            Stage::Geometry => writer.emissions(&own),
            _ if writer.plan.dialect.shadows_interface => writer.shadowed(&own),
            _ => writer.body(&own, true),
        });
        self.write_head(main);
        (self.editor.words(), self.flags)
    }

    fn declare_resources(&mut self) {
        for (class, binding) in
            [(StorageClass::Uniform, 0), (StorageClass::Uniform, 1), (StorageClass::PushConstant, 2)]
        {
            if self.dice.chance(60) {
                self.declare_block(class, binding);
            }
        }
        let register = self.private(Type::Vector(VEC4));
        self.privates.push(register);
        for (spec_id, ty) in (0..).zip([FLOAT, UINT]) {
            if self.dice.chance(20) {
                let type_id = self.vector_type(ty);
                let id =
                    self.editor.global(Op::SpecConstant, type_id, &[if ty == FLOAT { 1.5_f32.to_bits() } else { 2 }]);
                self.editor.decorate((id, None), Decoration::SpecId, &[spec_id]);
                self.constants.push(Value { id, ty, rate: Rate::Uniform });
                if self.dice.chance(40) {
                    self.flags.push(format!("--spec={}:{spec_id}={}", self.stage.extension(), self.dice.below(3)));
                }
            }
        }
    }

    fn declare_built_ins(&mut self, own: &mut Vec<Place>, shared: &mut Vec<Place>) {
        let (which, ty) = match self.stage {
            Stage::Vertex => (self.dice.pick(&[BuiltIn::VertexIndex, BuiltIn::InstanceIndex]), UINT),
            Stage::TessControl | Stage::Geometry => (BuiltIn::InvocationId, UINT),
            Stage::TessEvaluation => (BuiltIn::TessCoord, Vector(Scalar::Float, 3)),
            Stage::Mesh => (BuiltIn::LocalInvocationIndex, UINT),
            _ => self.dice.pick(&[(BuiltIn::FragCoord, VEC4), (BuiltIn::FrontFacing, BOOL)]),
        };
        let identity = self.built_in(Input, which, Type::Vector(ty));
        self.invocation = identity.variable;
        if self.stage != Stage::Fragment {
            own.push(self.position(Output));
        } else if self.dice.chance(10) {
            own.push(self.built_in(Output, BuiltIn::FragDepth, Type::Vector(FLOAT)));
            self.modes.push((Mode::DepthReplacing, None));
        }
        if matches!(self.stage, Stage::TessControl | Stage::TessEvaluation | Stage::Geometry) {
            let position = self.position(Input);
            self.inputs.insert(0, position);
        }
        self.inputs.push(identity);
        if self.stage == Stage::TessControl {
            shared.push(self.built_in(Output, BuiltIn::TessLevelOuter, Type::array(FLOAT, 4)));
            shared.push(self.built_in(Output, BuiltIn::TessLevelInner, Type::array(FLOAT, 2)));
        }
    }

    /// Code that writes `outputs`, and may write and read them again.
    fn body(&mut self, outputs: &[Place], may_return: bool) {
        self.statements(2, 2);
        for output in outputs {
            if self.stage != Stage::Fragment
                && output.ty == Type::Vector(VEC4)
                && !self.inputs.is_empty()
                && self.dice.chance(50)
            {
                let corner = self.read(&self.inputs[0].clone(), VEC4, Rate::Constant);
                let position = self.transformed(corner);
                self.store(output, position);
            } else if self.stage == Stage::Fragment && self.dice.chance(80) {
                self.shade(output);
            } else if self.dice.chance(4) {
                let condition = self.expression(BOOL, Rate::Uniform, 1);
                self.only_if(condition, |writer| writer.fill(output));
            } else {
                self.fill(output);
            }
            self.outputs.push(output.clone());
        }
        self.scope.may_return = may_return;
        self.statements(2, 2);
        self.outputs.clear();
    }

    /// Stores a sum, so that many inputs matter.
    fn shade(&mut self, output: &Place) {
        let ty = output.ty.vectors()[0];
        let mut sum = self.expression(ty, Rate::Varying, 2);
        for _ in 0..self.dice.below(3) {
            let term = self.expression(ty, Rate::Varying, 1);
            sum = self.arithmetic(if ty.0.is_float() { Op::FAdd } else { Op::IAdd }, ty, &[sum, term]);
        }
        self.store(output, sum);
    }

    fn shadowed(&mut self, outputs: &[Place]) {
        for index in 0..self.inputs.len() {
            let input = self.inputs[index].clone();
            let (copy, value) = (self.private(input.ty.clone()), self.load(&input));
            self.store(&copy, value);
            self.inputs[index] = copy;
        }
        let copies: Vec<Place> = outputs.iter().map(|output| self.private(output.ty.clone())).collect();
        let (inner, void) =
            (self.define(None, None, |writer| writer.body(&copies, true)), self.editor.ty(Op::TypeVoid, &[]));
        self.editor.value(Op::FunctionCall, void, &[inner]);
        for (output, copy) in outputs.iter().zip(&copies) {
            let value = self.load(copy);
            self.store(output, value);
        }
    }

    fn emissions(&mut self, outputs: &[Place]) {
        let (is_repeated, dice) = (self.dice.chance(50), self.dice.fork());
        for _ in 0..3 {
            if is_repeated {
                self.dice = dice;
            }
            self.nested(|writer| writer.body(outputs, false));
            self.editor.emit(Op::EmitVertex, &[]);
        }
    }

    /// Each invocation writes its own vertex, and after a barrier the first writes what they share.
    fn workgroup(&mut self, own: Vec<Place>, shared: Vec<Place>) {
        const WORKGROUP: u32 = 2;
        let [zero, one, three] = [0, 1, 3].map(|it| self.editor.uint(it));
        if self.stage == Stage::Mesh {
            self.editor.emit(Op::SetMeshOutputsEXT, &[three, one]);
            let triangle = Vector(Scalar::Uint, 3);
            let (indices, ty) = (
                self.built_in(Output, BuiltIn::PrimitiveTriangleIndicesEXT, Type::array(triangle, 1)),
                self.vector_type(triangle),
            );
            let corners = [zero, one, self.editor.uint(2)];
            let corners = self.editor.constant(Op::ConstantComposite, ty, &corners);
            self.store(&indices.part(Index::Id(zero), Type::Vector(triangle)), corners);
            // A mesh stage may not read its outputs.
            self.statements(2, 2);
            own.iter().for_each(|output| self.fill(output));
        } else {
            self.body(&own, false);
            let [workgroup, invocation] = [WORKGROUP, 4].map(|it| self.editor.uint(it));
            self.editor.emit(Op::ControlBarrier, &[workgroup, invocation, zero]);
            self.inputs.extend(own.into_iter().map(|mut output| {
                output.path[0] = Index::AnyVertex;
                output
            }));
        }
        let number = self.op(Op::Load, UINT, &[self.invocation]);
        let is_first = self.op(Op::IEqual, BOOL, &[number, zero]);
        self.only_if(is_first, |writer| shared.iter().for_each(|output| writer.fill(output)));
    }

    fn write_head(&mut self, main: u32) {
        let (model, modes): (u32, &[(Mode, Option<u32>)]) = match self.stage {
            Stage::Vertex => (0, &[]),
            Stage::TessControl => (1, &[(Mode::OutputVertices, Some(3))]),
            Stage::TessEvaluation => {
                (2, &[(Mode::Triangles, None), (Mode::SpacingEqual, None), (Mode::VertexOrderCw, None)])
            }
            Stage::Geometry => (
                3,
                &[
                    (Mode::Triangles, None),
                    (Mode::Invocations, Some(1)),
                    (Mode::OutputTriangleStrip, None),
                    (Mode::OutputVertices, Some(3)),
                ],
            ),
            Stage::Mesh => (
                5365,
                &[
                    (Mode::OutputTrianglesEXT, None),
                    (Mode::OutputVertices, Some(3)),
                    (Mode::OutputPrimitivesEXT, Some(1)),
                ],
            ),
            _ => (4, &[(Mode::OriginUpperLeft, None)]),
        };
        self.modes.extend(modes);
        match self.stage {
            Stage::TessControl | Stage::TessEvaluation => self.require(Capability::Tessellation, None),
            Stage::Geometry => self.require(Capability::Geometry, None),
            Stage::Mesh => self.require(Capability::MeshShadingEXT, Some("SPV_EXT_mesh_shader")),
            _ => {}
        }
        if let Some((capability, mode)) = self.plan.dialect.float_mode.filter(|_| self.dice.chance(70)) {
            self.require(capability, Some("SPV_KHR_float_controls"));
            self.modes.push((mode, Some(32)));
        }
        let head = &mut self.editor.head;
        head.extend(self.capabilities.iter().map(|&capability| Inst::new(Op::Capability, [capability as u32])));
        head.extend(self.extensions.iter().map(|name| Inst::new(Op::Extension, string_words(name))));
        head.push(Inst::new(Op::ExtInstImport, [vec![self.glsl], string_words("GLSL.std.450")].concat()));
        head.push(Inst::new(Op::MemoryModel, [0, 1]));
        head.push(Inst::new(Op::EntryPoint, [&[model, main], &string_words("main")[..], &self.listed].concat()));
        head.extend(
            self.modes.iter().map(|(mode, operand)| {
                Inst::new(Op::ExecutionMode, [&[main, *mode as u32], operand.as_slice()].concat())
            }),
        );
        if self.stage == Stage::Mesh {
            head.push(Inst::new(Op::ExecutionMode, [main, Mode::LocalSize as u32, 3, 1, 1]));
        }
    }
}
