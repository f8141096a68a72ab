//! What the old stages leave undefined may become anything, and the new ones may leave nothing more undefined.

use stagelink_testkit::{assemble, disassemble};
use stagelink_verify::Verdict::{Different, Inconclusive, Same};

use crate::pipelines::{DEVICE, FRAGMENT, INTERPRETER, VERTEX, edited, expect, modules, options};

#[test]
fn an_output_that_is_not_written_may_become_anything() {
    let vertex = VERTEX.replace("a = extra * tint;", "if (gl_VertexIndex % 6 < 3) a = extra * tint;");
    let filled = ("a = extra * tint;", "a = extra * tint; else a = vec4(9);");
    expect(&[&vertex, FRAGMENT], &[filled], Same, "values");
    expect(&[&vertex, FRAGMENT], &[("extra * tint", "extra")], Different, "colour.");
    expect(&[&vertex, FRAGMENT], &[("% 6 < 3", "% 6 < 2")], Different, "is now undefined");
    let [before, after] = [modules(&[&vertex, FRAGMENT]), modules(&edited(&[&vertex, FRAGMENT], &[filled]))];
    let drawn = DEVICE.compare(&before, &after, &options(|_| {})).unwrap();
    assert!(drawn.verdict == Same && drawn.detail.contains("leaving results undefined"), "{drawn}");
}

#[test]
fn an_index_out_of_range_may_read_anything_but_must_not_be_new() {
    let block = "layout(binding = 5) uniform Rows { vec4 row[2]; vec4 rest[2]; } rows;\nvoid main";
    let read = "vec4 c = a; if (k < 3) c += rows.row[k]; colour = c + b;";
    let fragment = FRAGMENT
        .replace("void main", block)
        .replace("colour = a + 2 * b;", &format!("int k = int(gl_FragCoord.x) % 5; {read}"));
    expect(&[VERTEX, &fragment], &[("row[k]", "row[min(k, 1)]")], Same, "values");
    expect(&[VERTEX, &fragment], &[("row[k]", "row[0]")], Different, "colour.");
    let hoisted = ("if (k < 3) c += rows.row[k];", "vec4 r = rows.row[k]; if (k < 3) c += r;");
    expect(&[VERTEX, &fragment], &[hoisted], Different, "the new frag stage loads out of range");
}

#[test]
fn what_a_helper_reads_in_a_race_does_not_count() {
    let blocks = "layout(binding = 5) buffer Count { uint count; }; const vec4 row[2] = {vec4(1), vec4(2)};\nvoid main";
    let body = "colour = row[count]; float slope = dFdx(a.x); atomicAdd(count, 7u);";
    let fragment = FRAGMENT.replace("void main", blocks).replace("colour = a + 2 * b;", body);
    expect(&[VERTEX, &fragment], &[("float slope = dFdx(a.x);", "")], Same, "values");
    let stray = ("atomicAdd(count, 7u);", "vec4 unused = row[atomicAdd(count, 7u) + 2];");
    expect(&[VERTEX, &fragment], &[stray], Different, "loads out of range");
}

#[test]
fn a_new_branch_on_an_undefined_value_or_a_new_endless_loop_is_different() {
    expect(
        &[VERTEX, FRAGMENT],
        &[("a = extra", "bool c; if (c) b = tint; a = extra")],
        Different,
        "branches on an undefined",
    );
    expect(
        &[VERTEX, FRAGMENT],
        &[("a = extra", "while (tint.x == 0) {} a = extra")],
        Different,
        "does not end, where tint",
    );
}

#[test]
fn without_a_defined_result_nothing_is_known() {
    for (right, blank, detail) in [
        ("colour = a + 2 * b;", "colour = a; if (a.x == a.x || isnan(a.x)) discard;", "no run of the old stages"),
        ("a = extra * tint; ", "", "no run of the old stages"),
        ("a + 2 * b", "log(-1 - abs(a))", "no run of the old stages"),
        ("b = extra", "bool c; if (c) b = extra", "the old vert stage branches on an undefined value"),
    ] {
        let sources = edited(&[VERTEX, FRAGMENT], &[(right, blank)]);
        expect(&[&sources[0], &sources[1]], &[("extra.wzyx", "extra")], Inconclusive, detail);
    }
}

#[test]
fn a_module_that_is_newly_invalid_is_different() {
    let before = modules(&[VERTEX, FRAGMENT]);
    for (stage, right, wrong, detail) in [
        (0, "%b Location 1", "%b Location 0", "overlap"),
        (1, "%colour %a %b", "%colour %a", "does not list"),
        (1, "OpLoad %v4float %a", "OpLoad %float %a", "stage is not valid"),
        (1, "OpDecorate %colour", "OpDecorate %colour Flat\nOpDecorate %colour", "spirv-val says"),
    ] {
        let (mut after, text) = (before.clone(), disassemble(&before[stage]));
        assert!(text.contains(right), "{text}");
        after[stage] = assemble(&text.replace(right, wrong));
        let options = options(|o| o.spirv_val = true);
        let outcome = INTERPRETER.compare(&before, &after, &options).unwrap();
        assert!(outcome.verdict == Different && outcome.detail.contains(detail), "{outcome}");
    }
}
