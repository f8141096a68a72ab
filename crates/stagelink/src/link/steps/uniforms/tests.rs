use stagelink_testkit::{assert_valid, compile, compile_with, disassemble};

use crate::report::UniformSource;
use crate::{Error, ErrorKind, Linked, Options, Pipeline, StageRef, Target, link, link_group};

const DECLARATIONS: &str = "#version 450
struct Light { vec3 colour; float range; };
layout(set = 1, binding = 2) uniform Material {
    float opacity; bool lit; int mode;
    vec4 tint;
    mat3 uvTransform;
    layout(row_major) mat2 rows;
    Light lights[3];
} material;
layout(push_constant) uniform Push { layout(offset = 8) vec2 shift; };";

fn fragment(colour: &str) -> Vec<u32> {
    let body = format!("layout(location = 0) out float colour; void main() {{ colour = {colour}; }}");
    compile("frag", &format!("{DECLARATIONS}\n{body}"))
}

fn options(uniforms: &[&str]) -> Options {
    Options { uniforms: uniforms.iter().map(|text| text.parse().unwrap()).collect(), ..Options::default() }
}

fn fix(modules: &[Vec<u32>], uniforms: &[&str]) -> Result<Linked, Error> {
    let linked = link(modules, &options(uniforms))?;
    linked.modules.iter().for_each(|module| assert_valid(module));
    Ok(linked)
}

/// The constant that a fragment stage writes, if it writes one.
fn written(module: &[u32]) -> Option<f32> {
    let text = disassemble(module);
    let value = text.lines().find_map(|line| line.trim().strip_prefix("OpStore %colour "))?;
    text.lines().find_map(|line| line.trim().strip_prefix(&format!("{value} = OpConstant %float ")))?.parse().ok()
}

#[test]
fn a_uniform_is_found_by_name_and_by_place() {
    for (colour, uniform, expected) in [
        ("material.opacity", "opacity=0.5", 0.5),
        ("material.opacity", "material.opacity=2", 2.0),
        ("material.opacity", "Material.opacity=3", 3.0),
        ("material.opacity", "1:2:0=4", 4.0),
        ("material.lit ? 5.0 : material.opacity", "lit=true", 5.0),
        ("float(material.mode)", "mode=-6", -6.0),
        ("material.tint.z", "tint=1, 2, 3, 4", 3.0),
        ("material.tint.z", "tint.br=7,8", 7.0),
        ("material.tint.w", "1:2:24=7,8", 8.0),
        ("material.uvTransform[1][1] + material.uvTransform[2][1]", "uvTransform=identity", 1.0),
        ("material.uvTransform[2][0]", "1:2:32=1,2,3,4,5,6,7,8,9", 7.0),
        ("material.uvTransform[1].z", "uvTransform[1]=4,5,6", 6.0),
        ("material.rows[1][0]", "rows=1,2,3,4", 3.0),
        ("material.rows[1][0]", "1:2:84=9", 9.0),
        ("material.lights[2].range", "lights[2].range=10", 10.0),
        ("material.lights[1].range", "lights[1]=1,2,3,4", 4.0),
        ("shift.y", "shift=1,2", 2.0),
        ("shift.y", "push:12=11", 11.0),
    ] {
        let linked = fix(&[fragment(colour)], &[uniform]).unwrap();
        assert_eq!(written(&linked.modules[0]), Some(expected), "{uniform}");
    }
}

#[test]
fn the_rest_of_a_loaded_composite_is_still_read() {
    let source = format!(
        "{DECLARATIONS} layout(location = 0) out vec4 colour;
         void main() {{ Light light = material.lights[0]; colour = vec4(light.colour, light.range); }}"
    );
    let text = disassemble(&fix(&[compile("frag", &source)], &["lights[0].colour.g=0.25"]).unwrap().modules[0]);
    assert!(text.contains("OpLoad") && text.contains("OpConstant %float 0.25"), "{text}");
}

#[test]
fn an_index_counts_once_it_is_constant() {
    let run_time = fix(&[fragment("material.lights[material.mode].range")], &["lights[1].range=2"]).unwrap();
    assert_eq!(written(&run_time.modules[0]), None);
    let both = fix(&[fragment("material.lights[material.mode].range")], &["lights[1].range=2", "mode=1"]).unwrap();
    assert_eq!(written(&both.modules[0]), Some(2.0));
}

#[test]
fn the_layout_stays_and_the_report_has_the_bytes() {
    let linked = fix(&[fragment("material.tint.x + material.opacity")], &["rows[0]=1,2"]).unwrap();
    assert!(disassemble(&linked.modules[0]).contains("OpMemberDecorate %Material 6 Offset 112"));
    let [fixed] = &linked.report.fixed_uniforms[..] else { panic!() };
    assert_eq!(fixed.source, UniformSource::Binding { set: 1, binding: 2 });
    let scalars: Vec<_> = fixed.scalars.iter().map(|scalar| (scalar.offset, &scalar.bytes[..])).collect();
    assert_eq!(scalars, [(80, &1f32.to_le_bytes()[..]), (96, &2f32.to_le_bytes()[..])]);
}

#[test]
fn equal_transforms_let_varyings_merge() {
    let vertex = "#version 450
        layout(binding = 0) uniform Maps { mat3 map, normalMap; };
        layout(location = 0) in vec2 uv;
        layout(location = 0) out vec2 a; layout(location = 1) out vec2 b;
        void main() { a = (map * vec3(uv, 1)).xy; b = (normalMap * vec3(uv, 1)).xy; gl_Position = vec4(uv, 0, 1); }";
    let fragment = "#version 450
        layout(location = 0) in vec2 a; layout(location = 1) in vec2 b; layout(location = 0) out vec2 colour;
        void main() { colour = pow(a, b); }";
    let modules = [compile("vert", vertex), compile("frag", fragment)];
    assert_eq!(fix(&modules, &[]).unwrap().report.after().components, 4);
    assert_eq!(fix(&modules, &["map=identity", "normalMap=identity"]).unwrap().report.after().components, 2);
}

#[test]
fn a_stage_without_names_gets_the_value_too() {
    let vertex = format!("{DECLARATIONS} void main() {{ gl_Position = material.tint; }}");
    let stripped = link(&[fragment("material.opacity")], &Options { strip: true, ..Options::default() }).unwrap();
    let linked = fix(&[compile("vert", &vertex), stripped.modules[0].clone()], &["opacity=0.5"]).unwrap();
    assert!(!disassemble(&linked.modules[1]).contains("OpLoad"));
}

#[test]
fn a_loose_uniform_of_opengl_is_fixed() {
    let source = "#version 450
        layout(location = 3) uniform vec2 scales[2]; layout(location = 0) out float colour;
        void main() { colour = scales[1].x; }";
    let options = Options { target: Target::OpenGl, ..options(&["scales[1]=3,4"]) };
    let linked = link(&[compile_with("frag", source, &["-G"])], &options).unwrap();
    assert_eq!(written(&linked.modules[0]), Some(3.0));
    assert_eq!(linked.report.fixed_uniforms[0].scalars[0].offset, 8);
}

#[test]
fn a_wrong_name_or_value_is_an_error() {
    let other = "#version 450
        layout(binding = 0) uniform Frame { float opacity; }; void main() { gl_Position = vec4(opacity); }";
    let modules = [compile("vert", other), fragment("material.opacity + shift.x")];
    for (uniform, message) in [
        ("tnt=1", "uniform tnt: the pipeline has none of that name; its uniforms: tint, lights, "),
        ("lights[3].range=1", "has none of that name"),
        ("tint.xx=1,1", "has none of that name"),
        ("tint=1,2", "the value is 2 numbers, but it is a vec4, which takes 4"),
        ("tint=identity", "the value is a matrix, but it is a vec4"),
        ("mode=0.5", "\"0.5\" is no value of type int"),
        ("1:2:2=1", "no number of a uniform block starts there"),
        ("opacity=1", "there is one at 0:0:0 and one at 1:2:0"),
    ] {
        let error = fix(&modules, &[uniform]).unwrap_err();
        assert!(error.kind() == ErrorKind::Options && error.to_string().contains(message), "{error}");
    }
}

#[test]
fn pipelines_must_agree_on_the_uniforms_of_a_stage_that_they_share() {
    let vertex = compile("vert", "#version 450\nvoid main() { gl_Position = vec4(0); }");
    let modules = [vertex, fragment("material.opacity"), fragment("material.opacity")];
    let (half, whole) = (options(&["opacity=0.5"]), options(&["opacity=1"]));
    let pipeline = |fragment, options| Pipeline::new([0, fragment].map(|module| StageRef::new(module, None)), options);
    let modules: Vec<&[u32]> = modules.iter().map(Vec::as_slice).collect();
    let linked = link_group(&modules, &[pipeline(1, &half), pipeline(2, &whole)]).unwrap();
    assert_eq!([written(&linked.modules[1]), written(&linked.modules[2])], [Some(0.5), Some(1.0)]);
    let error = link_group(&modules, &[pipeline(1, &half), pipeline(1, &whole)]).unwrap_err();
    assert!(error.to_string().contains("must agree on the option `uniform`"), "{error}");
}
