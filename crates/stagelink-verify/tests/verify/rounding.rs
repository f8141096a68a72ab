//! Exact linking keeps every bit, fast math stays within the old pipeline's own error, and a phone loses nothing.

use stagelink_testkit::{assemble, disassemble};
use stagelink_verify::Verdict::{Different, Same};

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
