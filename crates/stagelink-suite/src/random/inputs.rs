//! Declares what a stage can read: resources, specialization constants and varyings.

use super::expressions::swizzled;
use super::types::{Scalar, Vector, close_indices};
use super::varyings::{Rate, Varying};
use super::writer::{Origin, Writer};
use crate::dice::Dice;

const VEC4: Vector = Scalar::Float.times(4);

impl Writer<'_> {
    /// Declares resources, of which each stage sees its own choice. Gives the options that fix its constants.
    pub fn resources(&mut self, mut dice: Dice) -> Vec<String> {
        self.line("layout(binding = 0) uniform Common { mat4 basis; vec4 a; vec4 rows[4]; ivec4 n; } common_data;");
        self.offer_named("common_data.a", VEC4, Origin::Uniform);
        self.offer_named("common_data.rows[#4]", VEC4, Origin::Uniform);
        self.offer_named("common_data.n", Scalar::Int.times(4), Origin::Uniform);
        if self.parts.sometimes(&mut dice, 40) {
            // Stages may declare one binding in different ways.
            let members = dice.pick(&["vec4 first; vec4 b;", "layout(offset = 16) vec4 b;", "vec4 b;"]);
            self.line(format!("layout(set = 1, binding = 0) uniform Extra {{ {members} }} extra;"));
            self.offer_named("extra.b", VEC4, Origin::Uniform);
        }
        if self.parts.sometimes(&mut dice, 40) {
            self.line("layout(push_constant) uniform Push { vec2 low; vec2 high; uint n; } push;");
            self.offer_named(dice.pick(&["push.low", "push.high"]), Scalar::Float.times(2), Origin::Uniform);
            self.offer_named("push.n", Scalar::Uint.times(1), Origin::Uniform);
        }
        if self.parts.sometimes(&mut dice, 12) {
            self.line("layout(binding = 1) readonly buffer Table { vec4 rows[]; } table;");
            self.offer_named("table.rows[#2]", VEC4, Origin::Uniform);
        }
        self.has_texture = self.parts.sometimes(&mut dice, 20);
        if self.has_texture {
            self.line("layout(binding = 2) uniform sampler2D image;");
        }
        self.has_counters = self.parts.sometimes(&mut dice, 8);
        if self.has_counters {
            self.line("layout(binding = 3) buffer Counters { uint words[4]; } counters;");
        }
        let constants: [(&str, &str, Scalar, &[&str]); 3] = [
            ("bool", "int(k0)", Scalar::Int, &["true", "false"]),
            ("int", "k1", Scalar::Int, &["0", "1", "2", "-3"]),
            ("float", "k2", Scalar::Float, &["0.0", "0.5", "1.25"]),
        ];
        let mut flags = Vec::new();
        for (id, (ty, text, scalar, values)) in constants.into_iter().enumerate() {
            let mut dice = dice.fork();
            if self.parts.sometimes(&mut dice, 10) {
                self.line(format!("layout(constant_id = {id}) const {ty} k{id} = {};", dice.pick(values)));
                self.offer_named(text, scalar.times(1), Origin::Uniform);
                let fixed = format!("--spec={}:{id}={}", self.stage, dice.pick(values));
                flags.extend(self.parts.sometimes(&mut dice, 40).then_some(fixed));
            }
        }
        flags
    }

    /// Declares the varyings from the previous stage, which has `vertices` vertices for each invocation, if any.
    pub fn inputs(&mut self, inputs: &[Varying], vertices: Option<usize>) {
        for input in inputs.iter().filter(|it| it.is_read || it.dice.vary(20).chance(50)) {
            let vertices = input.vertices(vertices);
            self.line(input.declare_input(vertices.is_some()));
            if !input.is_read {
                continue;
            }
            for (index, (path, ty)) in (0..).zip(input.input_type().leaves()) {
                let dice = input.dice.vary(21 + self.variant).vary(index);
                if index == 0 || dice.vary(0).chance(75) {
                    self.offer_input(dice, input, vertices, &path, ty);
                }
            }
        }
    }

    fn offer_input(&mut self, mut dice: Dice, input: &Varying, vertices: Option<usize>, path: &str, ty: Vector) {
        let name = &input.name;
        // Fixing an index or a swizzle for all reads leaves dead parts.
        let path =
            close_indices(
                path,
                |bound| {
                    if dice.chance(35) { dice.below(bound).to_string() } else { format!("#{bound}") }
                },
            );
        let is_float = ty.scalar == Scalar::Float;
        let place = match (self.stage, vertices) {
            ("tesc", _) if dice.chance(70) => format!("{name}[gl_InvocationID]{path}"),
            ("geom", _) if dice.chance(70) => format!("{name}[corner]{path}"),
            ("tese", Some(_)) if is_float && dice.chance(75) => {
                let terms = [0, 1, 2].map(|at| format!("gl_TessCoord[{at}] * {name}[{at}]{path}"));
                format!("({})", terms.join(" + "))
            }
            (_, Some(count)) => format!("{name}[#{count}]{path}"),
            ("frag", None) if is_float && input.is_interpolated() && self.parts.sometimes(&mut dice, 6) => {
                let (function, argument) =
                    dice.pick(&[("Offset", ", vec2(0.25, -0.125)"), ("Centroid", ""), ("Sample", ", 0")]);
                format!("interpolateAt{function}({name}{path}{argument})")
            }
            (_, None) => format!("{name}{path}"),
        };
        let len = if dice.chance(30) { dice.between(1, ty.len) } else { ty.len };
        let text = if len < ty.len { swizzled(dice, &ty.load(&place), ty.len, len) } else { ty.load(&place) };
        self.offer(dice.key(), text, ty.computed().scalar.times(len), Origin::Input);
    }
}

impl Varying {
    /// The length of its per-vertex array level in a stage whose ordinary inputs have `usual`.
    pub fn vertices(&self, usual: Option<usize>) -> Option<usize> {
        match self.rate {
            Rate::Vertex => usual,
            Rate::Raw => Some(3),
            Rate::Patch | Rate::Primitive => None,
        }
    }

    fn is_interpolated(&self) -> bool {
        self.rate == Rate::Vertex && self.interpolation != "flat "
    }
}
