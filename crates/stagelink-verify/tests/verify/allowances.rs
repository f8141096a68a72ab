//! Differences that SPIR-V allows are not faults.

use stagelink_verify::Verdict::{Different, Same};

use crate::pipelines::{FRAGMENT, VERTEX, edited, expect, expect_with, options};

#[test]
fn arithmetic_may_cross_the_interpolation_unless_the_comparison_is_bitwise() {
    let moved = [
        ("a = extra * tint; b = extra.wzyx + position.x;", "a = extra * tint + 2 * (extra.wzyx + position.x);"),
        ("a + 2 * b", "a"),
    ];
    expect(&[VERTEX, FRAGMENT], &moved, Same, "scenes");
    expect_with(&options(|o| o.bitwise = true), &[VERTEX, FRAGMENT], &moved, Different, "in colour 0");
}

#[test]
fn a_hash_may_magnify_rounding() {
    let fragment = FRAGMENT.replace("a + 2 * b", "vec4(fract(sin(a.x * 3.3) * 43758.5), b.yzw)");
    let moved = [("extra * tint", "extra * tint * 3.3"), ("a.x * 3.3", "a.x")];
    expect(&[VERTEX, &fragment], &moved, Same, "scenes");
    expect(&[VERTEX, &fragment], &[moved[0], moved[1], ("b.yzw", "b.yzw * 1.001")], Different, "in colour 0");
}

#[test]
fn an_output_that_is_not_written_may_become_anything() {
    let vertex = VERTEX.replace("a = extra * tint;", "if (gl_VertexIndex % 6 < 3) a = extra * tint;");
    expect(
        &[&vertex, FRAGMENT],
        &[("a = extra * tint;", "a = extra * tint; else a = vec4(9);")],
        Same,
        "never written",
    );
    expect(&[&vertex, FRAGMENT], &[("extra * tint", "extra")], Different, "in colour 0");
}

#[test]
fn a_variable_that_is_read_before_it_is_written_is_zero() {
    let sources =
        edited(&[VERTEX, FRAGMENT], &[("colour = a + 2 * b;", "vec4 sum; if (a.x > b.x) sum = a; colour = sum + b;")]);
    let sources = [&sources[0][..], &sources[1]];
    expect(&sources, &[("vec4 sum;", "vec4 sum = vec4(0);")], Same, "scenes");
    expect(&sources, &[("vec4 sum;", "vec4 sum = vec4(1);")], Different, "in colour 0");
}

#[test]
fn an_index_out_of_range_may_read_anything() {
    let block = "layout(binding = 5) uniform Rows { vec4 row[2]; vec4 rest[2]; } rows;\nvoid main";
    let sources =
        edited(&[VERTEX], &[("void main", block), ("extra * tint", "extra * tint + rows.row[gl_VertexIndex % 3]")]);
    let clamped = ("gl_VertexIndex % 3]", "min(gl_VertexIndex % 3, 1)]");
    expect(&[&sources[0], FRAGMENT], &[clamped], Same, "clamped");
    expect(&[&sources[0], FRAGMENT], &[("gl_VertexIndex % 3]", "0]")], Different, "in colour 0");
}

#[test]
fn a_derivative_after_a_discard_is_compared_with_the_neighbours_kept() {
    let fragment = FRAGMENT.replace(
        "colour = a + 2 * b;",
        "if ((int(gl_FragCoord.x) & 3) == 1) discard; vec4 c = a + b; colour = dFdx(c) + a;",
    );
    let branched = ("vec4 c = a + b;", "vec4 c = a; for (int i = 0; i < 1 + int(a.x > 1e9); i++) c += b;");
    expect(&[VERTEX, &fragment], &[branched], Same, "scenes");
    expect(&[VERTEX, &fragment], &[("dFdx(c)", "dFdy(c)")], Different, "in colour 0");
}
