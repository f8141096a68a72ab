//! What counts as the same, as different and as inconclusive.

use stagelink_testkit::assert_valid;
use stagelink_verify::UniformSource::Binding;
use stagelink_verify::Verdict::{Different, Same};
use stagelink_verify::faults::Fault;
use stagelink_verify::{FixedUniform, Options, Specialization, Stage};

use crate::pipelines::{DEVICE, FRAGMENT, INTERPRETER, VERTEX, edited, expect, expect_with, modules, notices, options};

#[test]
fn every_kind_of_planted_fault_is_caught() {
    let fragment = FRAGMENT.replace("a + 2 * b", "a.wzyx + 2 * b * (b.x < 0.5 ? 3 * a.y : b.z)");
    let before = modules(&[&VERTEX.replace(" + position.x", ""), &fragment]);
    for (fault, seed) in Fault::ALL.into_iter().flat_map(|fault| (0..3).map(move |seed| (fault, seed))) {
        let after = fault.plant(&before, seed).unwrap();
        after.iter().for_each(|module| assert_valid(module));
        assert_eq!(INTERPRETER.compare(&before, &after, &Options::default()).unwrap().verdict, Different, "{fault:?}");
    }
}

#[test]
fn a_device_shows_a_difference_in_three_pictures() {
    let outcome = DEVICE
        .compare(
            &modules(&[FRAGMENT, VERTEX]),
            &modules(&[VERTEX, &FRAGMENT.replace("2 * b", "3 * b")]),
            &options(|_| {}),
        )
        .unwrap();
    let pictures = outcome.pictures.unwrap();
    let [before, after, difference] = [pictures.before, pictures.after, pictures.difference].map(|file| {
        let mut reader = png::Decoder::new(std::io::Cursor::new(file)).read_info().unwrap();
        let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
        assert_eq!(reader.next_frame(&mut pixels).unwrap().width, 256);
        pixels
    });
    assert_ne!(before, after);
    assert!(difference.chunks(3).filter(|pixel| pixel == &[255, 0, 0]).count() > 10_000);
}

#[test]
fn nothing_has_to_land_on_the_screen() {
    let vertex = VERTEX.replace("projection * vec4(position, 1)", "vec4(position.xy + 50, 0, -1)");
    notices(&[&vertex, FRAGMENT], "extra.wzyx", "extra", "colour.");
}

#[test]
fn a_difference_names_the_output_both_values_and_the_inputs() {
    let fragment = FRAGMENT.replace("a + 2 * b", "a");
    let sources = edited(&[VERTEX], &[("extra * tint", "vec4(tint.y == 7.5 ? 2 : 1)")]);
    let outcome = expect(&[&sources[0], &fragment], &[("? 2", "? 3")], Different, "");
    assert_eq!(outcome.detail, "colour.x of a fragment was 2.0 and is now 3.0, where tint.y = 7.5");
}

#[test]
fn the_verdict_gives_the_share_of_blocks_that_were_reached() {
    let vertex = VERTEX.replace("a = extra * tint;", "a = extra; if (abs(tint.x) < -1) a = tint;");
    assert_eq!(expect(&[&vertex, FRAGMENT], &[], Same, "75% of blocks reached").blocks_reached, Some(0.75));
}

#[test]
fn one_step_of_depth_is_different() {
    let nudged = "gl_Position.z = uintBitsToFloat(floatBitsToUint(gl_Position.z) + 1); a = extra";
    notices(&[VERTEX, FRAGMENT], "a = extra", nudged, "Position.z");
}

#[test]
fn steering_reaches_a_branch_behind_several_conditions() {
    let guarded =
        "a = extra; if (projection[2][3] == -1) if (tint.x * 2 > 30) if (int(tint.y) == 77 && extra.z < -9) a *= 2";
    let sources = edited(&[VERTEX, FRAGMENT], &[("a = extra * tint", guarded)]);
    notices(&[&sources[0], &sources[1]], "a *= 2", "a *= 3", "colour.");
}

#[test]
fn the_high_bits_of_an_integer_matter() {
    let vertex = "vert
        layout(location = 0) in vec4 position; layout(location = 1) in uint id; layout(location = 0) out uint key;
        void main() { gl_Position = position; key = id; }";
    let fragment = "frag layout(location = 0) flat in uint key; layout(location = 0) out uint colour;
        void main() { colour = key; }";
    notices(&[vertex, fragment], "key = id", "key = id & 0xffffffu", "colour of");
}

#[test]
fn a_guard_is_tried_at_its_edge() {
    let sources = edited(&[VERTEX, FRAGMENT], &[("a = extra * tint", "a = extra; if (tint.y < 0.37) a *= 2")]);
    notices(&[&sources[0], &sources[1]], "< 0.37", "<= 0.37", "tint.y = 0.37");
}

#[test]
fn the_edge_of_a_computed_float_is_found() {
    let guarded = "(a.x * 1.7 + b.y * b.z < 0.4137 ? a : b)";
    notices(&[VERTEX, &FRAGMENT.replace("a + 2 * b", guarded)], "< 0.4137", "<= 0.4137", "colour.");
}

#[test]
fn flags_in_the_bits_of_a_float_are_varied() {
    let guarded = "a = extra; if (floatBitsToUint(tint.w) >> 27 == 10u) a *= 2";
    let vertex = VERTEX.replace("a = extra * tint", guarded);
    notices(&[&vertex, FRAGMENT], "a *= 2", "a *= 3", "tint.w");
}

#[test]
fn code_that_is_only_speculated_raises_no_suspicion() {
    let fragment = FRAGMENT.replace("colour = a + 2 * b", "colour = a; if (a.x < b.x) colour = a * b");
    let runs = |edit| {
        let outcome = expect(&[VERTEX, &fragment], &[edit], Same, "runs");
        outcome.detail.split(' ').next().unwrap().parse::<u32>().unwrap()
    };
    let speculated = runs(("if (a.x < b.x) colour = a * b", "colour = mix(a, a * b, bvec4(a.x < b.x))"));
    let suspicious = runs(("a * b", "mix(a * b, a * b, lessThan(a * 3.3, b))"));
    assert!(suspicious > 10 * speculated, "{suspicious} against {speculated}");
}

#[test]
fn specialization_constants_are_varied_unless_they_are_fixed() {
    let fragment = FRAGMENT
        .replace("void main", "layout(constant_id = 3) const float gain = 2; void main")
        .replace("2 * b", "gain * b");
    let sources = [VERTEX, &fragment];
    expect(&sources, &[("gain * b", "2 * b")], Different, "gain of the frag stage");
    let fixed = options(|o| o.specializations.push(Specialization::new(Stage::Fragment, 3, 0.5)));
    expect_with(&fixed, &sources, &[("gain * b", "0.5 * b")], Same, "values");
    expect_with(&fixed, &sources, &[("gain * b", "2 * b")], Different, "colour.");
}

#[test]
fn a_specialization_constant_cannot_move_to_a_stage_with_the_same_id() {
    let declared = ("void main", "layout(constant_id = 0) const bool twice = false; void main");
    let sources = edited(&[VERTEX, FRAGMENT], &[declared, ("extra * tint", "extra * (twice ? 2 : 1)")]);
    let moved = [("extra * (twice ? 2 : 1)", "extra"), ("= a +", "= a * (twice ? 2 : 1) +")];
    expect(&[&sources[0], &sources[1]], &moved, Different, "twice of the");
}

#[test]
fn a_resource_moves_to_another_stage_only_if_that_is_allowed() {
    use stagelink_verify::Resource::{Binding, PushConstants};
    for (block, detail, enough, other) in [
        ("binding = 0", "set 0 binding 0", Binding(0, 0), Binding(0, 1)),
        ("push_constant", "push-constant byte 64", PushConstants(0..80), PushConstants(0..64)),
    ] {
        let vertex = VERTEX.replace("binding = 0", block);
        let declared = format!("layout({block}) uniform Camera {{ mat4 projection; vec4 tint; }}; void main");
        let sources = [&vertex[..], &FRAGMENT.replace("void main", &declared)];
        let moved = [("colour = a + 2 * b;", "vec4 unused = tint; colour = a + 2 * b;")];
        expect(&sources, &moved, Different, detail);
        expect_with(&options(|o| o.move_resources = true), &sources, &moved, Same, "values");
        let unrelated = vec![(Stage::Vertex, enough.clone()), (Stage::Fragment, other)];
        expect_with(&options(|o| o.visible = unrelated), &sources, &moved, Different, detail);
        expect_with(&options(|o| o.visible = vec![(Stage::Fragment, enough)]), &sources, &moved, Same, "values");
    }
}

#[test]
fn an_input_without_its_output_is_different() {
    expect(&[VERTEX, FRAGMENT], &[("1) out vec4 b", "2) out vec4 b")], Different, "reads location 1");
}

#[test]
fn a_fixed_uniform_has_its_value_on_both_sides() {
    let tint = |value: f32| {
        let scalar = |lane: u32| FixedUniform {
            source: Binding(0, 0),
            offset: 64 + 4 * lane,
            bytes: value.to_le_bytes().into(),
        };
        options(|o| o.uniforms = (0..4).map(scalar).collect())
    };
    let folded = [("extra * tint", "extra * 2")];
    expect(&[VERTEX, FRAGMENT], &folded, Different, "tint");
    expect_with(&tint(3.0), &[VERTEX, FRAGMENT], &folded, Different, "3.0");
    let [before, after] = [modules(&[VERTEX, FRAGMENT]), modules(&edited(&[VERTEX, FRAGMENT], &folded))];
    let drawn = DEVICE.compare(&before, &after, &tint(2.0)).unwrap();
    assert!(drawn.verdict == Same && drawn.detail.contains("drawn alike"), "{drawn}");
}

#[test]
fn a_changed_float_is_driven_past_what_hides_it() {
    let gates =
        "step(abs(b.x - 0.2), 0.1) * step(abs(b.y + 0.3), 0.1) * step(abs(b.z - 0.7), 0.1) * step(abs(b.w + 0.6), 0.1)";
    let hidden = gates.split(" * ").fold("(a * 3)".to_owned(), |value, gate| format!("{value} * {gate}"));
    let vertex = VERTEX.replace("extra * tint", "extra").replace("extra.wzyx + position.x", "tint");
    notices(&[&vertex, &FRAGMENT.replace("a + 2 * b", &hidden)], "a * 3", "a * 3.1", "colour.");
}
