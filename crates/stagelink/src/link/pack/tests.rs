use stagelink_testkit::{assert_valid, compile};

use crate::report::BoundaryReport;
use crate::{Options, link};

/// Each varying, such as `mediump vec2 a`, gets an attribute of its own.
fn pack(varyings: &[&str], fragment: &str, options: &Options) -> BoundaryReport {
    let declare = |direction: &str, suffix: &str| -> String {
        let line = |(location, it)| format!("layout(location = {location}) {direction} {it}{suffix};");
        varyings.iter().enumerate().map(line).collect()
    };
    let names = varyings.iter().filter_map(|varying| varying.split(' ').next_back());
    let copies: String = names.map(|name| format!("{name} = {name}_in;")).collect();
    let vertex = format!("#version 450\n{}{} void main() {{ {copies} }}", declare("in", "_in"), declare("out", ""));
    let fragment = format!(
        "#version 450\n{} layout(binding = 0) uniform sampler2D image; layout(location = 0) out vec4 colour;
         void main() {{ colour = {fragment}; }}",
        declare("in", "")
    );
    let mut linked = link(&[compile("vert", &vertex), compile("frag", &fragment)], options).unwrap();
    linked.modules.iter().for_each(|module| assert_valid(module));
    linked.report.boundaries.remove(0)
}

#[test]
fn precisions_mix_only_to_meet_a_limit() {
    let sizes = |max_slots| {
        let options = Options { max_slots, exact: true, ..Options::default() };
        let after = pack(&["mediump vec3 tint", "float depth"], "sin(vec4(tint, depth))", &options).after;
        (after.slots, after.bytes)
    };
    assert_eq!([None, Some(2), Some(1)].map(sizes), [(2, 10), (2, 10), (1, 16)]);
}

#[test]
fn another_vector_is_split_in_place_of_a_texture_coordinate() {
    let report = pack(&["vec3 a", "vec3 b", "vec2 uv"], "texture(image, uv) * vec4(pow(a, b), 1)", &Options::default());
    assert_eq!(report.after.slots, 2);
    let [u, v] = [0, 1].map(|lane| report.varyings[2].lanes[lane].after.unwrap());
    assert_eq!((v.location, v.component), (u.location, u.component + 1));
}
