use stagelink_testkit::{assert_valid, compile, disassemble};

use crate::report::{BoundaryReport, Varying};
use crate::{Linked, Options, link};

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

/// The locations that each varying has afterwards.
fn locations(report: &BoundaryReport) -> Vec<Vec<u32>> {
    let of = |varying: &Varying| {
        let mut locations: Vec<u32> = varying.lanes.iter().map(|lane| lane.after.unwrap().location).collect();
        locations.dedup();
        locations
    };
    report.varyings.iter().map(of).collect()
}

/// An expression of `value` that takes some hundred instructions.
fn long_way(value: &str) -> String {
    (0..200).fold(value.to_owned(), |inner, _| format!("sin({inner})"))
}

#[test]
fn lanes_that_are_needed_at_the_same_time_share_a_slot() {
    let varyings = ["vec2 a", "vec2 b", "vec2 c", "vec2 d"];
    let early = "texture(image, a) * texture(image, c)";
    let pair_up = |early: &str| {
        let fragment = format!("{early} * texture(image, b) * texture(image, d)");
        locations(&pack(&varyings, &fragment, &Options::default())).concat()
    };
    assert_eq!(pair_up(early), [0, 0, 1, 1]);
    assert_eq!(pair_up(&long_way(early)), [0, 1, 0, 1]);
}

#[test]
fn a_vector_is_split_so_that_a_late_one_has_a_slot_to_itself() {
    let fragment = format!("{} * late.xyxy", long_way("uv.xyxy * vec4(pow(a, b), 1)"));
    let vertex = "uv = sin(p.xy); late = cos(p.xy); a = exp(p); b = tan(p);";
    let report =
        link_vertex(&["vec2 uv", "vec2 late", "vec3 a", "vec3 b"], vertex, &fragment).report.boundaries.remove(0);
    let [uv, late, a, b] = &locations(&report)[..] else { panic!() };
    assert_eq!((report.after.slots, late.len()), (3, 1));
    assert!(![uv, a, b].iter().any(|others| others.contains(&late[0])), "{:?}", locations(&report));
}

#[test]
fn a_boundary_of_many_slots_keeps_every_coordinate_whole() {
    let varyings: Vec<_> = (0..24).map(|index| format!("{} v{index}", ["vec3", "vec3", "vec2"][index % 3])).collect();
    let term = |index| if index % 3 == 2 { format!("texture(image, v{index})") } else { format!("sin(v{index}).xyzx") };
    let fragment = (0..24).map(term).collect::<Vec<_>>().join(" + ");
    let report = pack(&varyings.iter().map(String::as_str).collect::<Vec<_>>(), &fragment, &Options::default());
    assert_eq!(report.after.slots, 16);
    assert!(locations(&report).iter().skip(2).step_by(3).all(|uv| uv.len() == 1), "{:?}", locations(&report));
}

/// Links a vertex stage that has an attribute `p` and a uniform `u`. Its outputs are declared as in `varyings`.
fn link_vertex(varyings: &[&str], vertex: &str, fragment: &str) -> Linked {
    let declare = |direction: &str| -> String {
        varyings.iter().enumerate().map(|(at, it)| format!("layout(location = {at}) {direction} {it};")).collect()
    };
    let vertex = format!(
        "#version 450\nlayout(location = 0) in vec3 p; layout(binding = 0) uniform U {{ vec3 u; }}; {} void main() {{ {vertex} }}",
        declare("out")
    );
    let fragment = format!(
        "#version 450\n{} layout(location = 0) out vec4 colour; void main() {{ colour = {fragment}; }}",
        declare("in")
    );
    link(&[compile("vert", &vertex), compile("frag", &fragment)], &Options::default()).unwrap()
}

#[test]
fn a_computed_vector_is_split_in_place_of_an_attribute() {
    let linked = link_vertex(
        &["vec3 a", "vec3 b", "vec3 c", "vec3 passed", "float e"],
        "a = sin(p); b = cos(p); c = exp(p); passed = p; e = tan(p.x);",
        "vec4(pow(a, b) * pow(c, passed), e)",
    );
    assert_eq!(linked.report.after().slots, 4);
    let all = locations(&linked.report.boundaries[0]);
    assert!(all[3].len() == 1 && all.iter().filter(|others| others.contains(&all[3][0])).count() == 1, "{all:?}");
}

#[test]
fn a_uniform_value_turns_flat_only_to_save_a_slot() {
    let is_flat = |linked: &Linked| disassemble(&linked.modules[1]).contains("Flat");
    let apart = link_vertex(&["vec3 a", "vec3 light"], "a = sin(p); light = u;", "vec4(pow(a, light), 1)");
    assert_eq!((apart.report.after().slots, is_flat(&apart)), (2, false));
    let beside =
        link_vertex(&["flat float a", "vec3 light"], "a = sin(p.x); light = u;", "vec4(light, a) * gl_FragCoord");
    assert_eq!((beside.report.after().slots, is_flat(&beside)), (1, true));
}

#[test]
fn outputs_are_declared_in_the_order_in_which_they_are_computed() {
    let vertex = "last = vec4(0); first = sin(p.xyzx); last = cos(first);";
    let text = disassemble(&link_vertex(&["vec4 last", "vec4 first"], vertex, "pow(first, last)").modules[0]);
    assert!(text.find("%first = OpVariable").unwrap() < text.find("%last = OpVariable").unwrap(), "{text}");
}
