//! Exact linking keeps every bit, fast math stays within the old pipeline's own error, and a phone loses nothing.

use stagelink_testkit::{assemble, disassemble};
use stagelink_verify::Verdict::{Different, Same};
use stagelink_verify::{ErrorBound, RoundedVarying};

use crate::pipelines::{DEVICE, FRAGMENT, INTERPRETER, VERTEX, edited, expect, expect_with, modules, options};

const MOVED: [(&str, &str); 2] = [
    ("a = extra * tint; b = extra.wzyx + position.x;", "a = extra * tint + 2 * (extra.wzyx + position.x);"),
    ("a + 2 * b", "a"),
];

#[test]
fn arithmetic_crosses_the_interpolation_only_under_fast_math() {
    expect(&[VERTEX, FRAGMENT], &MOVED, Different, "colour.");
    expect_with(&options(|o| o.fast_math = true), &[VERTEX, FRAGMENT], &MOVED, Same, "values");
    expect_with(
        &options(|o| (o.fast_math, o.bitwise) = (true, true)),
        &[VERTEX, FRAGMENT],
        &MOVED,
        Different,
        "colour.",
    );
}

#[test]
fn a_negation_and_a_uniform_cross_it_exactly() {
    expect(&[VERTEX, FRAGMENT], &[("extra * tint", "-(extra * tint)"), ("= a +", "= -a +")], Same, "values");
    let declared =
        "layout(binding = 0) uniform Camera { mat4 projection; vec4 tint; }; void main() { colour = tint.yxwz + a";
    let sources = edited(&[VERTEX, FRAGMENT], &[("extra * tint", "tint"), ("void main() { colour = a", declared)]);
    expect(&[&sources[0], &sources[1]], &[("yxwz + a", "yxwz + tint")], Same, "values");
}

#[test]
fn a_hash_may_magnify_rounding_but_excuses_nothing_else() {
    let fragment = FRAGMENT.replace("a + 2 * b", "vec4(fract(sin(a.x * 3.3) * 43758.5), b.yzw)");
    let (moved, fast) =
        ([("extra * tint", "extra * tint * 3.3"), ("a.x * 3.3", "a.x")], options(|o| o.fast_math = true));
    let [before, after] = [modules(&[VERTEX, &fragment]), modules(&edited(&[VERTEX, &fragment], &moved))];
    let drawn = DEVICE.compare(&before, &after, &fast).unwrap();
    assert!(drawn.verdict == Same && drawn.detail.contains("drawn alike"), "{drawn}");
    expect_with(&fast, &[VERTEX, &fragment], &[moved[0], moved[1], ("b.yzw", "b.yzw * 1.00005")], Different, "colour.");
}

#[test]
fn fast_math_leaves_positions_alone() {
    let vertex = VERTEX.replace("projection * vec4(position, 1)", "vec4(position, 1) * 3 * tint");
    let regrouped = ("* 3 * tint", "* (3 * tint)");
    expect_with(&options(|o| o.fast_math = true), &[&vertex, FRAGMENT], &[regrouped], Different, "Position.");
    expect_with(&options(|o| o.lowered = true), &[&vertex, FRAGMENT], &[regrouped], Same, "values");
}

#[test]
fn hostile_values_find_what_ordinary_ones_do_not() {
    let fast = options(|o| o.fast_math = true);
    for (wrong, options) in [
        ("extra.wzyx * (tint.x / tint.x)", &fast),
        ("(extra.wzyx + tint.x - tint.x)", &fast),
        ("(tint.x == tint.y ? extra : extra.wzyx)", &fast),
        ("(tint.x > 1e20 ? extra : extra.wzyx)", &options(|_| {})),
        ("(extra.wzyx + 0 * tint.x)", &options(|_| {})),
    ] {
        expect_with(options, &[VERTEX, FRAGMENT], &[("extra.wzyx", wrong)], Different, "tint");
    }
}

#[test]
fn the_new_pipeline_may_be_more_precise_but_no_less() {
    let relaxed = FRAGMENT.replace("in vec4 a", "in mediump vec4 a");
    expect(&[VERTEX, &relaxed], &[("mediump", "")], Same, "values");
    expect(&[VERTEX, FRAGMENT], &[("in vec4 a", "in mediump vec4 a")], Different, "with RelaxedPrecision in 16 bits");
}

#[test]
fn one_of_two_roundings_may_go_even_if_they_cancelled() {
    let body =
        "mediump float r = a.x; highp float x = r * 64.0; mediump float s = x; colour = vec4(floor(s), x - s, b.xy)";
    let fragment = FRAGMENT.replace("colour = a + 2 * b", body);
    expect(&[VERTEX, &fragment], &[("mediump float r", "highp float r")], Same, "values");
    expect(&[VERTEX, &fragment], &[("b.xy)", "b.xy); mediump float t = b.x; colour.z = t")], Different, "in 16 bits");
}

#[test]
fn float_modes_hold() {
    let compute = "comp layout(binding = 0) buffer B { float x, y; }; void main() { float one = 1; x = VALUE; }";
    for (mode, run, folded) in [("RoundingModeRTZ", "one / 3.0", "1.0 / 3.0"), ("DenormFlushToZero", "y * one", "y")] {
        let sources = [run, folded].map(|value| compute.replace("VALUE", value));
        let [before, after] = [0, 1].map(|side| modules(&sources[side..=side]));
        assert_eq!(INTERPRETER.compare(&before, &after, &options(|_| {})).unwrap().verdict, Same);
        let [before, after] = [before, after].map(|module| {
            let text = disassemble(&module[0]).replacen(
                "OpExecutionMode",
                &format!("OpExecutionMode %main {mode} 32\nOpExecutionMode"),
                1,
            );
            assemble(&format!("OpCapability {mode}\n{text}"))
        });
        assert_eq!(INTERPRETER.compare([&before], [&after], &options(|_| {})).unwrap().verdict, Different, "{mode}");
    }
}

#[test]
fn a_rounded_varying_is_held_to_its_bound() {
    let rounded = |absolute| {
        let bound = ErrorBound { relative: 1.0 / 512.0, absolute };
        options(|o| {
            o.rounded_varyings = (0..4).map(|component| RoundedVarying { location: 0, component, bound }).collect()
        })
    };
    let [a, b] = [("in vec4 a", "in mediump vec4 a"), ("in vec4 b", "in mediump vec4 b")];
    let sources = edited(&[VERTEX, FRAGMENT], &[("colour = a + 2 * b", "highp vec4 x = a, y = b; colour = x + y")]);
    let [vertex, fragment] = [&sources[0], &sources[1]];
    expect_with(&rounded(None), &[vertex, fragment], &[a], Same, "values");
    let rare = fragment.replace("x + y", "step(0.99, fract(x * 4096)) + y");
    expect_with(&rounded(None), &[vertex, &rare], &[a], Same, "values");
    expect_with(&rounded(None), &[vertex, fragment], &[a, b], Different, "in 16 bits");
    expect_with(
        &rounded(None),
        &[vertex, fragment],
        &[a, ("extra * tint", "extra * tint * 1.001")],
        Different,
        "colour.",
    );
    expect_with(&rounded(Some(0.002)), &[vertex, fragment], &[a], Different, "cannot keep within its error bound");
    let clamped = vertex.replace("extra * tint", "clamp(extra * tint, 0, 1)");
    expect_with(&rounded(Some(0.002)), &[&clamped, fragment], &[a], Same, "values");
}

#[test]
fn magnified_rounding_is_told_from_a_wrong_formula() {
    let fast = options(|o| o.fast_math = true);
    let judged = |wrong| expect_with(&fast, &[VERTEX, FRAGMENT], &[("a + 2 * b", wrong)], Different, "colour.");
    let magnified = judged("(a + 5000) - 5000 + 2 * b");
    assert!(magnified.is_rounding && magnified.detail.ends_with("magnified a rounding error"), "{magnified}");
    assert!(!judged("a + 2.001 * b").is_rounding);
}

#[test]
fn lowered_stages_may_use_what_vulkan_leaves_open() {
    let lowered = options(|o| o.lowered = true);
    let declared = "layout(binding = 1) uniform samplerCube t; layout(binding = 2) uniform U { uint n; }; void main";
    let fragment =
        FRAGMENT.replace("void main", declared).replace("a + 2 * b", "texture(t, a.xyz) + 0 / uintBitsToFloat(n & 7)");
    let sources = [VERTEX, &fragment.replace("n & 7)", "n & 7 | (b.x < 0 ? 1 : 0x3f800000))")];
    let edits = [("a.xyz", "a.xyz * 3"), ("0 / uint", "0 * (1 / uint"), ("800000))", "800000)))")];
    expect_with(&lowered, &sources, &edits, Same, "values");
    expect_with(&lowered, &sources, &[("a.xyz", "a.xyz * -3")], Different, "colour.");
}

#[test]
fn lowered_stages_may_keep_booleans_in_words_and_turn_gradients_into_levels() {
    let lowered = options(|o| o.lowered = true);
    let declared = "layout(binding = 1) uniform sampler3D t; void main";
    let sampled = "textureGrad(t, a.xyz, vec3(1, 0, 0), vec3(0))";
    let chosen = format!("(any(bvec2(int(b.x * 1e20) < 0, abs(b.y) >= 0)) ? {sampled} : b)");
    let fragment = FRAGMENT.replace("void main", declared).replace("a + 2 * b", &chosen);
    let in_words = [("any(bvec2(int", "0 != (-int(int"), ("< 0, abs(b.y) >= 0))", "< 0) | -int(abs(b.y) >= 0))")];
    expect_with(&lowered, &[VERTEX, &fragment], &in_words, Same, "values");
    let level = "textureLod(t, a.xyz, log2(textureSize(t, 0).x))";
    expect_with(&lowered, &[VERTEX, &fragment], &[(sampled, level)], Same, "values");
    expect_with(&lowered, &[VERTEX, &fragment], &[(sampled, &level.replace("log2", "1 + log2"))], Different, "colour.");
}

#[test]
fn a_lowered_stage_may_write_part_of_a_word_of_shared_memory() {
    let source = "comp layout(binding = 0) buffer B { uint given, result; }; shared uint word;
        void main() { word = given & 255u; result = word & 255u; }";
    let in_part = [("word = given & 255u", "word = (word & ~255u) | (given & 255u)")];
    expect_with(&options(|o| o.lowered = true), &[source], &in_part, Same, "values");
    expect_with(&options(|o| o.lowered = true), &[source], &[("word = given & 255u;", "")], Different, "result");
}

#[test]
fn rough_interpolation_may_turn_a_branch_around_an_access() {
    let sampled = "layout(binding = 1) uniform sampler2D t; void main";
    let vertex = VERTEX.replace("extra * tint", "vec4(1)");
    let fragment = FRAGMENT.replace("void main", sampled).replace("a + 2 * b", "a.x == 1 ? textureLod(t, b.xy, 0) : b");
    expect(&[&vertex, &fragment], &[("a.x == 1", "true")], Same, "values");
}

#[test]
fn near_a_pole_no_digit_binds() {
    let vertex = VERTEX.replace("vec4(position, 1)", "vec4(position, 1) / (tint.x * tint.y - tint.z * tint.w)");
    let fused = [("tint.x * tint.y - tint.z * tint.w", "fma(tint.x, tint.y, -(tint.z * tint.w))")];
    expect_with(&options(|o| o.lowered = true), &[&vertex, FRAGMENT], &fused, Same, "values");
    expect_with(
        &options(|o| o.lowered = true),
        &[&vertex, FRAGMENT],
        &[("y - tint", "y + tint")],
        Different,
        "Position",
    );
}
