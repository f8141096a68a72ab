//! The frame of each kind of stage, which makes sure that triangles reach the screen.

use std::collections::BTreeSet;

use super::parts::Parts;
use super::types::{Scalar, Vector};
use super::varyings::{Rate, Varying};
use super::writer::{Exit, Origin, Value, Writer};
use crate::dice::Dice;

const FLOAT: Vector = Scalar::Float.times(1);
const VEC2: Vector = Scalar::Float.times(2);
const VEC4: Vector = Scalar::Float.times(4);
const INT: Vector = Scalar::Int.times(1);
const UINT: Vector = Scalar::Uint.times(1);
const PAYLOAD: &str = "struct Payload { vec4 a; uint n; };\ntaskPayloadSharedEXT Payload payload;";

/// A stage in its pipeline.
pub struct Plan<'a> {
    pub stage: &'static str,
    pub inputs: &'a [Varying],
    pub outputs: &'a [Varying],
    pub follows_task: bool,
    /// The rasterizer comes next.
    pub is_last: bool,
    /// Chooses among stages that have the same interfaces and constants.
    pub variant: u64,
}

/// The text of a stage, and the options that go with it.
pub fn write(mut dice: Dice, parts: &Parts, plan: &Plan) -> (String, Vec<String>) {
    let mut writer = Writer::new(parts, plan.stage, plan.variant);
    writer.header(plan);
    let flags = writer.resources(dice.fork());
    writer.inputs(plan.inputs, matches!(plan.stage, "tesc" | "tese" | "geom").then_some(3));
    for output in plan.outputs {
        writer.line(output.declare_output(matches!(plan.stage, "tesc" | "mesh") && output.rate != Rate::Patch));
    }
    writer.built_ins(plan);
    dice = dice.vary(plan.variant);
    writer.helpers(dice.fork());
    let is_wrapped = parts.sometimes(&mut dice, 20) && !matches!(plan.stage, "tesc" | "task");
    writer.block(if is_wrapped { "void run()" } else { "void main()" }, |writer| match plan.stage {
        "task" => writer.task(dice),
        "mesh" => writer.mesh(dice, plan),
        "tesc" => writer.control(dice, plan),
        "geom" => writer.geometry(dice, plan),
        "frag" => writer.fragment(dice),
        _ => writer.vertex(dice, plan, 0),
    });
    if is_wrapped {
        writer.line("void main() { run(); }");
    }
    (writer.finish(), flags)
}

impl Writer<'_> {
    fn header(&mut self, plan: &Plan) {
        let varyings = || plan.inputs.iter().chain(plan.outputs);
        let has_scalar = |scalar: Scalar| varyings().flat_map(|it| it.ty.leaves()).any(|leaf| leaf.1.scalar == scalar);
        let has_rate = |rate: Rate| plan.inputs.iter().any(|it| it.rate == rate);
        self.line("#version 460");
        for (is_needed, extension) in [
            (matches!(plan.stage, "task" | "mesh") || has_rate(Rate::Primitive), "mesh_shader"),
            (has_rate(Rate::Raw), "fragment_shader_barycentric"),
            (has_scalar(Scalar::Half) || has_scalar(Scalar::Long), "shader_explicit_arithmetic_types"),
        ] {
            if is_needed {
                self.line(format!("#extension GL_EXT_{extension} : require"));
            }
        }
        self.line(match plan.stage {
            "task" => "layout(local_size_x = 1) in;",
            "mesh" => "layout(local_size_x = 4) in;\nlayout(triangles, max_vertices = 4, max_primitives = 2) out;",
            "vert" => "layout(location = 0) in vec3 position;",
            "tesc" => "layout(vertices = 3) out;",
            "tese" => "layout(triangles, equal_spacing, ccw) in;",
            "geom" => "layout(triangles) in;\nlayout(triangle_strip, max_vertices = 3) out;",
            _ => "layout(location = 0) out vec4 color0;\nlayout(location = 1) out vec4 color1;",
        });
        let mut declared = BTreeSet::new();
        for declaration in varyings().flat_map(Varying::structs).filter(|it| declared.insert(it.clone())) {
            self.line(declaration);
        }
    }

    fn built_ins(&mut self, plan: &Plan) {
        match plan.stage {
            "task" => self.line(PAYLOAD),
            "mesh" => {
                self.line("#define id gl_LocalInvocationIndex");
                self.offer_named("id", UINT, Origin::Fixed);
                self.offer_named("common_data.rows[id]", VEC4, Origin::Fixed);
                self.offer_named("common_data.basis[id]", VEC4, Origin::Fixed);
                if plan.follows_task {
                    self.line(PAYLOAD);
                    self.offer_named("payload.a", VEC4, Origin::Input);
                    self.offer_named("payload.n", UINT, Origin::Input);
                }
            }
            "vert" => {
                let attributes = [("inA", VEC4), ("inB", VEC4), ("inN", Scalar::Int.times(2))];
                for (location, (name, ty)) in (1..).zip(attributes) {
                    self.line(format!("layout(location = {location}) in {ty} {name};"));
                    self.offer_named(name, ty, Origin::Fixed);
                }
                self.offer_named("position", Scalar::Float.times(3), Origin::Fixed);
                self.offer_named("floatBitsToUint(inB)", Scalar::Uint.times(4), Origin::Fixed);
                self.offer_named("gl_VertexIndex", INT, Origin::Fixed);
                self.offer_named("gl_InstanceIndex", INT, Origin::Uniform);
            }
            "tesc" => self.offer_named("gl_InvocationID", INT, Origin::Fixed),
            "tese" => self.offer_named("gl_TessCoord", Scalar::Float.times(3), Origin::Fixed),
            "geom" => {
                self.line("int corner = 0;");
                self.offer_named("corner", INT, Origin::Fixed);
                self.offer_named("gl_PrimitiveIDIn", INT, Origin::Fixed);
            }
            _ => {
                self.offer_named("(gl_FragCoord.xy / 64.0)", VEC2, Origin::Fixed);
                self.offer_named("int(gl_FrontFacing)", INT, Origin::Fixed);
            }
        }
    }

    /// Writes one vertex of a vertex, evaluation, geometry or mesh stage.
    fn vertex(&mut self, mut dice: Dice, plan: &Plan, round: u64) {
        self.statements(dice.fork(), 3, 2);
        for output in plan.outputs.iter().filter(|it| it.rate != Rate::Primitive) {
            self.produce(output, plan.inputs, round);
        }
        self.position(dice.fork(), plan);
        if matches!(plan.stage, "vert" | "tese") {
            self.exit = Exit::Void;
        }
        if self.parts.sometimes(&mut dice, 50) {
            self.statements(dice, 3, 2);
        }
    }

    fn position(&mut self, mut dice: Dice, plan: &Plan) {
        let (vertex, position) = match plan.stage {
            "vert" => ("", "vec4(position.xy, 0.5 + 0.25 * position.z, 1.0) * (1.5 + 0.5 * position.y)"),
            "tese" => ("", "mat3x4(gl_in[0].gl_Position, gl_in[1].gl_Position, gl_in[2].gl_Position) * gl_TessCoord"),
            "geom" => ("", "gl_in[corner].gl_Position"),
            _ => ("gl_MeshVerticesEXT[id].", "vec4(1.6 * vec2(id & 1u, id >> 1) - 0.8, 0.5, 1.0) * float(id + 1u)"),
        };
        let small = |dice: Dice| format!("0.1 * clamp({}, -1.0, 1.0)", self.read_any(dice, FLOAT, None));
        let mut lines = vec![format!("{vertex}gl_Position = {position};")];
        if self.parts.sometimes(&mut dice, 15) {
            lines[0] = format!("{vertex}gl_Position = {position} + vec4({}, 0, 0, 0);", small(dice.vary(0)));
        }
        if self.parts.sometimes(&mut dice, 10) {
            lines.push(format!("{vertex}gl_PointSize = 2.2 + {};", small(dice.vary(0))));
        }
        if plan.is_last && self.parts.sometimes(&mut dice, 8) {
            lines.push(format!("{vertex}gl_ClipDistance[0] = 0.0731 + {};", small(dice.vary(0))));
        }
        lines.iter().for_each(|line| self.line(line));
    }

    fn control(&mut self, mut dice: Dice, plan: &Plan) {
        self.line("gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;");
        self.block("if (gl_InvocationID == 0)", |writer| {
            writer.line("gl_TessLevelInner[0] = 3.0;");
            writer.line("gl_TessLevelOuter[0] = gl_TessLevelOuter[1] = gl_TessLevelOuter[2] = 2.0;");
        });
        self.statements(dice.fork(), 3, 2);
        plan.outputs.iter().for_each(|output| self.produce(output, plan.inputs, 0));
        if self.parts.sometimes(&mut dice, 45) {
            // Between the barriers nothing is stored, so any invocation's outputs may be read.
            self.line("barrier();");
            for output in plan.outputs.iter().filter(|it| it.is_read) {
                let mut dice = output.dice.vary(40);
                if self.parts.sometimes(&mut dice, 50) {
                    self.read_shared(dice, output);
                }
            }
            self.line("barrier();");
        }
        self.statements(dice, 4, 1);
    }

    fn read_shared(&mut self, mut dice: Dice, output: &Varying) {
        let mut leaves = output.ty.leaves();
        let (path, ty) = leaves.swap_remove(dice.below(leaves.len()));
        let vertex = if output.rate == Rate::Patch { "" } else { dice.pick(&["[#3]", "[2 - gl_InvocationID]"]) };
        let place = self.indexed(dice.fork(), &format!("{}{vertex}{path}", output.name), None);
        let name = self.fresh_name("s");
        self.line(format!("{} {name} = {};", ty.computed(), ty.load(&place)));
        self.offer(dice.key(), name, ty.computed(), Origin::Input);
    }

    fn geometry(&mut self, mut dice: Dice, plan: &Plan) {
        let is_loop = !self.parts.sometimes(&mut dice, 40);
        for round in 0..if is_loop { 1 } else { 3 } {
            let head = if is_loop {
                "for (corner = 0; corner < 3; corner++)".to_owned()
            } else {
                format!("corner = {round};")
            };
            self.block(head, |writer| {
                writer.vertex(dice, plan, round);
                writer.line("EmitVertex();");
            });
        }
        self.line("EndPrimitive();");
    }

    fn task(&mut self, mut dice: Dice) {
        self.statements(dice.fork(), 2, 1);
        self.line(format!("payload.a = {};", self.expression(dice.fork(), VEC4, 2)));
        self.line(format!("payload.n = {};", self.expression(dice.fork(), UINT, 2)));
        self.line("EmitMeshTasksEXT(1, 1, 1);");
    }

    fn mesh(&mut self, mut dice: Dice, plan: &Plan) {
        self.line("SetMeshOutputsEXT(4, 2);");
        self.vertex(dice.fork(), plan, 0);
        self.block("if (id < 2u)", |writer| {
            writer.line("gl_PrimitiveTriangleIndicesEXT[id] = uvec3(id, id + 1u, id + 2u);");
            for output in plan.outputs.iter().filter(|it| it.rate == Rate::Primitive) {
                writer.produce(output, &[], 0);
            }
            writer.statements(dice, 1, 1);
        });
    }

    fn fragment(&mut self, mut dice: Dice) {
        self.line("color0 = vec4(0.25 + gl_FragCoord.xyxy / 256.0);");
        self.line("color1 = vec4(0.5);");
        if self.parts.sometimes(&mut dice, 10) {
            let function = dice.vary(0).pick(&["dFdx", "dFdyFine", "fwidth"]);
            self.line(format!("color1 += {function}({});", self.read_any(dice.vary(1), VEC4, Some(Origin::Input))));
        }
        self.exit = Exit::Void;
        self.statements(dice.fork(), 4, 2);
        let is_shown = |it: &&Value| matches!(it.origin, Origin::Input | Origin::Local);
        let directness = dice.pick(&[20, 60, 100]);
        let mut terms = Vec::new();
        for value in self.values.iter().filter(is_shown) {
            let mut dice = dice.vary(value.key);
            if self.parts.sometimes(&mut dice, if value.origin == Origin::Input { directness } else { 90 }) {
                terms.push((dice.fork(), self.read(dice, value, VEC4)));
            }
        }
        for _ in 0..4 {
            let mut dice = dice.fork();
            if self.parts.sometimes(&mut dice, 60) {
                let (ty, origin) = (Scalar::Float.times(dice.between(1, 4)), dice.pick(&[None, Some(Origin::Input)]));
                let padding = ", 0".repeat(4 - ty.len);
                terms.push((dice.fork(), format!("vec4({}{padding})", self.formula(dice, ty, 3, origin))));
            }
        }
        for (mut dice, term) in terms {
            // Each term has its own weight, so that two values cannot change places unnoticed.
            self.line(format!("color{} += 0.{} * {term};", dice.below(2), dice.between(200, 999)));
        }
    }
}
