//! What counts as the same, as different and as inconclusive.

use stagelink_testkit::assert_valid;
use stagelink_verify::Verdict::{Different, Inconclusive, Same};
use stagelink_verify::faults::Fault;
use stagelink_verify::{Options, Specialization, Stage};

use crate::pipelines::{FRAGMENT, VERIFIER, VERTEX, edited, expect, expect_with, modules, notices, options};

#[test]
fn every_kind_of_planted_fault_is_caught() {
    let before = modules(&[VERTEX, FRAGMENT]);
    for (fault, seed) in Fault::ALL.into_iter().flat_map(|fault| (0..3).map(move |seed| (fault, seed))) {
        let after = fault.plant(&before, seed).unwrap();
        after.iter().for_each(|module| assert_valid(module));
        assert_eq!(VERIFIER.compare(&before, &after, &Options::default()).unwrap().verdict, Different, "{fault:?}");
    }
}

#[test]
fn a_difference_comes_with_three_pictures() {
    let outcome = expect(&[FRAGMENT, VERTEX], &[("2 * b", "3 * b")], Different, "in colour 0");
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
fn a_blank_picture_is_never_the_same() {
    for (right, blank, detail) in [
        ("projection * vec4(position, 1)", "vec4(position.xy + 50, 0, 1)", "blank"),
        ("colour = a + 2 * b;", "colour = a; if (b.x < 99) discard;", "blank"),
        ("a + 2 * b", "vec4(log(-1 - abs(a.xyz)), 1)", "blank"),
        ("a + 2 * b", "vec4(step(99, a.xyz), 1)", "black"),
    ] {
        let sources = edited(&[VERTEX, FRAGMENT], &[(right, blank)]);
        expect(&[&sources[0], &sources[1]], &[("extra.wzyx", "extra")], Inconclusive, detail);
    }
}

#[test]
fn one_step_of_depth_is_different() {
    let nudged = "gl_Position.z = uintBitsToFloat(floatBitsToUint(gl_Position.z) + 1); a = extra";
    notices(&[VERTEX, FRAGMENT], "a = extra", nudged, "in depth");
}

#[test]
fn dividing_by_a_coefficient_fails_where_it_is_zero() {
    expect(
        &[VERTEX, FRAGMENT],
        &[("b = extra.wzyx", "b = extra.wzyx * (tint.x / (tint.x + 1e-30))")],
        Different,
        "zero",
    );
}

#[test]
fn inverting_a_matrix_fails_where_it_is_singular() {
    let round_trip = "a = inverse(projection) * (projection * extra) * tint";
    expect(&[VERTEX, FRAGMENT], &[("a = extra * tint", round_trip)], Different, "singular");
}

#[test]
fn the_branches_for_both_kinds_of_camera_are_drawn() {
    for (test, scene) in [("projection[2][3] == -1", "(perspective)"), ("projection[2][3] == 0", "(orthographic)")] {
        expect(
            &[VERTEX, FRAGMENT],
            &[("a = extra * tint;", &format!("a = {test} ? extra : extra * tint;"))],
            Different,
            scene,
        );
    }
}

#[test]
fn the_high_bits_of_an_integer_matter() {
    let vertex = "vert
        layout(location = 0) in vec4 position; layout(location = 1) in uint id; layout(location = 0) out uint key;
        void main() { gl_Position = position; key = id; }";
    let fragment = "frag layout(location = 0) flat in uint key; layout(location = 0) out uint colour;
        void main() { colour = key; }";
    notices(&[vertex, fragment], "key = id", "key = id & 0xffffffu", "in colour 0");
}

#[test]
fn integers_that_count_a_loop_or_index_an_array_stay_small() {
    let vertex = "vert
        layout(location = 0) in vec4 position; layout(location = 1) in uint id; layout(location = 0) out uint key;
        void main() { gl_Position = position; key = id; }";
    let fragment = "frag layout(location = 0) flat in uint key; layout(location = 0) out float colour;
        layout(push_constant) uniform P { uint count; };
        void main() { colour = float[](1, 2, 3, 4, 5)[key]; for (uint i = 0; i < count; i++) colour += 1; }";
    expect(&[vertex, fragment], &[("[key]", "[min(key, 4)]"), ("i < count", "i < min(count, 4)")], Same, "scenes");
}

#[test]
fn a_branch_behind_a_test_for_equality_is_reached() {
    let sources = edited(&[VERTEX, FRAGMENT], &[("a = extra * tint", "a = extra; if (tint.y == 7.5) a *= 2")]);
    notices(&[&sources[0], &sources[1]], "a *= 2", "a *= 3", "in colour 0");
}

#[test]
fn specialization_constants_are_varied_unless_they_are_fixed() {
    let fragment = FRAGMENT
        .replace("void main", "layout(constant_id = 3) const float gain = 2; void main")
        .replace("2 * b", "gain * b");
    let sources = [VERTEX, &fragment];
    expect(&sources, &[("gain * b", "2 * b")], Different, "other specialization");
    let fixed = options(|o| o.specializations.push(Specialization::new(Stage::Fragment, 3, 0.5)));
    expect_with(&fixed, &sources, &[("gain * b", "0.5 * b")], Same, "scenes");
    expect_with(&fixed, &sources, &[("gain * b", "2 * b")], Different, "scene 0");
}

#[test]
fn a_specialization_constant_cannot_move_to_a_stage_with_the_same_id() {
    let declared = ("void main", "layout(constant_id = 0) const bool twice = false; void main");
    let sources = edited(&[VERTEX, FRAGMENT], &[declared, ("extra * tint", "extra * (twice ? 2 : 1)")]);
    let moved = [("extra * (twice ? 2 : 1)", "extra"), ("= a +", "= a * (twice ? 2 : 1) +")];
    expect(&[&sources[0], &sources[1]], &moved, Different, "other specialization");
}

#[test]
fn a_resource_moves_to_another_stage_only_if_that_is_allowed() {
    for (block, detail) in [("binding = 0", "set 0 binding 0"), ("push_constant", "push-constant byte 64")] {
        let vertex = VERTEX.replace("binding = 0", block);
        let declared = format!("layout({block}) uniform Camera {{ mat4 projection; vec4 tint; }}; void main");
        let sources = [&vertex[..], &FRAGMENT.replace("void main", &declared)];
        let moved = [("extra * tint", "extra"), ("= a +", "= a * tint +")];
        expect(&sources, &moved, Different, detail);
        expect_with(&options(|o| o.move_resources = true), &sources, &moved, Same, "scenes");
    }
}

#[test]
fn an_input_without_its_output_is_different() {
    expect(&[VERTEX, FRAGMENT], &[("1) out vec4 b", "2) out vec4 b")], Different, "reads location 1");
}
