use stagelink_testkit::{assert_valid, compile, disassemble};

use crate::{Error, Linked, Options, link};

const VERTEX: &str = "#version 450
layout(binding = 0) uniform Frame { mat3 turn; int pick; };
layout(location = 0) in vec4 given; layout(location = 1) in uint packed;";

const FRAGMENT: &str = "#version 450
layout(binding = 1) uniform Light { vec3 light; int pick; };
layout(binding = 2) uniform samplerCube sky;
layout(location = 0) out vec4 colour;";

/// `varyings` has `@` for their direction.
fn lower(names: &str, varyings: &str, vertex: &str, fragment: &str) -> Result<Linked, Error> {
    let vertex = format!("{VERTEX} {} void main() {{ gl_Position = given; {vertex} }}", varyings.replace('@', "out"));
    let fragment = format!("{FRAGMENT} {} void main() {{ {fragment} }}", varyings.replace('@', "in"));
    let options = Options { mediump: vec![names.into()], validate_each: true, ..Options::default() };
    let linked = link(&[compile("vert", &vertex), compile("frag", &fragment)], &options)?;
    linked.modules.iter().for_each(|module| assert_valid(module));
    Ok(linked)
}

/// The lanes that have an error bound, such as `v.x`.
fn lowered(linked: &Linked) -> String {
    let varyings = linked.report.boundaries.iter().flat_map(|boundary| &boundary.varyings);
    let lanes = varyings.flat_map(|varying| varying.lanes.iter().map(move |lane| (varying, lane)));
    let names = lanes.filter(|(_, lane)| lane.error_bound.is_some()).map(|(it, lane)| it.name.clone() + &lane.path);
    names.collect::<Vec<_>>().join(" ")
}

const V: &str = "layout(location = 0) @ vec3 v;";
const NORMAL: &str = "normalize(turn * given.xyz)";
const LIT: &str = "vec4(max(dot(normalize(v), light), 0.0))";

fn auto(value: &str, colour: &str) -> Linked {
    lower("auto", V, &format!("v = {value};"), &format!("colour = {colour};")).unwrap()
}

#[test]
fn auto_takes_directions_and_colours() {
    for (value, colour, largest) in [
        (NORMAL, LIT, 1.0),
        (NORMAL, "texture(sky, reflect(light, normalize(v))) * dot(normalize(v), light)", 1.0),
        ("clamp(given.rgb, 0.0, 2.0)", "vec4(pow(v, vec3(2.2)) * light, 1)", 2.0),
        ("unpackUnorm4x8(packed).rgb", "vec4(v, 1)", 1.0),
        ("vec3(uvec3(packed, packed >> 8, packed >> 16) & 255u) / 255.0", "vec4(v, 1)", 1.0),
        ("0.5 * sin(given.xyz) + 0.25", "vec4(mix(v, light, 0.5), 1)", 0.75),
    ] {
        let linked = auto(value, colour);
        let bound = linked.report.boundaries[0].varyings[0].error_bound().and_then(|bound| bound.absolute);
        assert_eq!(bound, Some(largest / 512.0), "{value}");
        assert_eq!((linked.report.before().bytes, linked.report.after().bytes), (12, 6));
        for text in linked.modules.iter().map(|module| disassemble(module)) {
            assert!(text.contains("OpDecorate %v RelaxedPrecision") && !text.contains("Float16"), "{text}");
        }
    }
}

#[test]
fn auto_leaves_what_is_unbounded_tiny_or_magnified() {
    for (value, colour) in [
        ("turn * given.xyz", LIT),
        ("clamp(given.xyz, 0.0, 100.0)", "vec4(v, 1)"),
        ("sin(given.xyz) * 0.001", "vec4(v, 1)"),
        ("fract(given.xyz)", "texture(sky, v) * vec4(v, 1)"),
        (NORMAL, "texture(sky, normalize(v))"),
        (NORMAL, "vec4(dFdx(v), 1)"),
        (NORMAL, "vec4(fract(v * 3.0), 1)"),
        (NORMAL, "vec4(v * 1000.0, 1)"),
        (NORMAL, "vec4(pow(v, vec3(200)), 1)"),
        (NORMAL, "vec4(light / v, 1)"),
        (NORMAL, "vec4(step(light, v), 1)"),
        (NORMAL, "vec4(1); gl_FragDepth = dot(normalize(v), light)"),
    ] {
        assert_eq!(lowered(&auto(value, colour)), "", "{value}, {colour}");
    }
}

#[test]
fn auto_leaves_the_lane_of_an_alpha_test() {
    let fragment = "if (v.a < 0.5) discard; colour = v;";
    let linked = lower("auto", "layout(location = 0) @ vec4 v;", "v = unpackUnorm4x8(packed);", fragment).unwrap();
    assert_eq!(lowered(&linked), "v.x v.y v.z");
}

#[test]
fn a_name_may_be_that_of_a_part() {
    let block = "layout(location = 0) @ Surface { vec2 uv; vec2 tints[2]; } surface;";
    let vertex = "surface.uv = given.xy; surface.tints = vec2[](given.zw, given.xy * given.zw);";
    let fragment = "colour = vec4(pow(surface.tints[0], surface.uv), pow(surface.tints[1], surface.uv));";
    for (names, expected) in [
        ("uv", "surface.uv.x surface.uv.y"),
        ("surface.tints[1].y, uv.x", "surface.uv.x surface.tints[1].y"),
        ("tints", "surface.tints[0].x surface.tints[0].y surface.tints[1].x surface.tints[1].y"),
    ] {
        let linked = lower(names, block, vertex, fragment).unwrap();
        assert_eq!(lowered(&linked), expected);
        assert_eq!(linked.report.boundaries[0].varyings[0].error_bound().unwrap().absolute, None);
    }
}

#[test]
fn a_twin_that_was_not_named_keeps_its_precision() {
    let twins = "layout(location = 0) @ float a; layout(location = 1) @ float b;";
    let link = |names| lower(names, twins, "a = b = given.x;", "colour = vec4(sin(a), b, 0, 0);").unwrap();
    assert_eq!(["a", "b", "a,b"].map(|names| lowered(&link(names))), ["", "", "a b"]);
}

#[test]
fn a_variable_that_stays_whole_is_lowered_whole() {
    let array = "layout(constant_id = 0) const int N = 2; layout(location = 0) @ float v[N];";
    let link = |names| lower(names, array, "v[0] = given.x; v[1] = given.y;", "colour = vec4(v[pick]);");
    for module in link("v").unwrap().modules {
        assert!(disassemble(&module).contains("OpDecorate %v RelaxedPrecision"));
    }
    assert!(link("v[0]").unwrap_err().to_string().contains("name the whole"));
}

#[test]
fn a_wrong_name_or_type_is_an_error() {
    let varyings = "layout(location = 0) @ vec3 v; layout(location = 1) flat @ uint id;";
    let error = |names| lower(names, varyings, "v = given.xyz; id = packed;", "colour = vec4(v, id);").unwrap_err();
    assert_eq!(error("w").to_string(), "mediump w: no fragment stage receives it; its varyings: id, v");
    assert_eq!(error("id").to_string(), "mediump id: only floats of 32 bits can be lowered");
}
