//! The text form prints what it parses, and refuses bad text with its line.

use crate::ir::{Keeps, Module, Op};
use crate::testing::{bare, parse, run_pass, try_parse};
use crate::{ErrorKind, Stage};

/// A text in version 1 with one of everything. It stands for what users have stored: never edit it.
const STORED: &str = include_str!("version-1.sir");

#[track_caller]
fn assert_round_trip(stage: Stage, text: &str) {
    let expected: Vec<&str> = text.lines().map(str::trim).collect();
    assert_eq!(bare(&parse(stage, text)).lines().map(str::trim).collect::<Vec<_>>(), expected);
}

#[test]
fn a_stored_text_prints_as_it_was_written() {
    assert_eq!(Module::parse(STORED).unwrap().to_string(), STORED);
}

#[test]
fn a_byte_order_mark_carriage_returns_and_comments_change_nothing() {
    let saved = format!("\u{feff}; saved by an editor\r\n{}", STORED.replace('\n', " ; remark\r\n\r\n"));
    assert_eq!(Module::parse(&saved).unwrap().to_string(), STORED);
}

#[test]
fn numbers_keep_their_bits() {
    assert_round_trip(
        Stage::Vertex,
        "%0 = CopyObject f32x4 f32x4(-0.0, 1e-45, 3.4028235e38, 0x7fc00001)
         %1 = FAdd f32 f32(-inf) 0.1
         %2 = FAdd f16 f16(0.099975586) f16(65504.0)
         %3 = FAdd f64 f64(0.1) f64(5e-324)
         %4 = IAdd i32 -2147483648 4294967295u
         %5 = IAdd i64 i64(-9223372036854775808) u64(18446744073709551615)
         %6 = IAdd i8 i8(-128) u8(255)
         %7 = CopyObject f32x2x2 f32x2x2(f32x2(1.0, 0.0), null<f32x2>)
         %8 = LogicalNot boolx2 boolx2(true, false)",
    );
}

#[test]
fn intrinsics_show_only_the_fields_that_say_something() {
    assert_round_trip(
        Stage::Fragment,
        "%i = load_input i32 location=1 flat
         %0 = barycentric_at_sample f32x2 %i no_perspective
         %1 = load_interpolated_input f32x2 location=2 component=2 barycentric=%0 offset=%i slots=3 no_perspective
         %2 = load_per_vertex_input f32 location=6 vertex=2u per_vertex
         %3 = load_input f32x4 built_in=FragCoord
         store_output %3 location=0 mask=xz
         store_output %1 location=1 relaxed",
    );
}

#[test]
fn names_survive_whatever_they_hold() {
    assert_round_trip(
        Stage::Vertex,
        r#"%in.var.A = CopyObject f32 1.0
           %in.var.A#2 = CopyObject f32 %in.var.A
           %"" = CopyObject f32 1.0
           %"7" = CopyObject f32 %""
           %"größe(vf3;\"\\\n\x1b\xff" = CopyObject f32 %"7""#,
    );
    let module = parse(Stage::Vertex, "%a#7 = CopyObject f32 1.0\n%5 = CopyObject f32 %a#7");
    let names: Vec<_> = module.func_insts(module.functions()[0]).map(|inst| module.name(inst)).collect();
    assert_eq!(names, [Some("a".into()), None, None]);
}

#[test]
fn deep_types_get_lines_of_their_own() {
    let ty = format!("{}f32{}", "array<".repeat(30), ", 1>".repeat(30));
    let text = parse(Stage::Vertex, &format!("%v = Variable ptr<Function, {ty}>")).to_string();
    assert_eq!(text.matches("TypeArray").count(), 6);
    assert_eq!(Module::parse(&text).unwrap().to_string(), text);
}

#[test]
fn run_pass_gives_back_a_bare_body() {
    let text = "%u = Variable ptr<Private, f32>\n%a = Load f32 %u\n%b = FNegate f32 %a\nstore_output %b location=0";
    let after = run_pass(Stage::Vertex, text, |module| {
        module.rewrite(Keeps::CONTROL_FLOW, |b, inst| {
            let operand = b.args(inst).next().filter(|_| b.op(inst) == Op::FNegate)?;
            Some(b.binary(Op::FSub, operand, operand))
        })
    });
    insta::assert_snapshot!(after, @"
    %u = Variable ptr<Private, f32>
    %a = Load f32 %u
    %b = FSub f32 %a %a
    store_output %b location=0
    ");
}

#[test]
fn errors_name_the_line_and_the_fault() {
    let bodies = [
        "%a = Fadd f32 1.0 1.0",
        "%a = FAdd f32 1.0",
        "%a = FAdd f32 1.0 1.0 1.0",
        "%a = FAdd 1.0 1.0",
        "%a = FNegate f32 %b",
        "%a = FNegate f32 %a",
        "%a = FNegate f32 1.0\n%a = FNegate f32 1.0",
        "%a = SNegate i32 2147483648",
        "%a = FNegate f32x2 f32x2(1.0)",
        "%a = Return",
        "%a = load_input f32 locaton=1",
        "%a = load_per_vertex_input f32 location=1",
        "%\"a = FNegate f32 1.0",
        "%a = FNegate f32 1.0 [Relaxed]",
        "Branch @gone",
        "Branch @b\n@b:\n%p = Phi f32 1.0 @b",
        "Return\nReturn",
        "Label",
    ];
    let errors: Vec<_> = bodies.iter().map(|body| try_parse(Stage::Vertex, body).unwrap_err().to_string()).collect();
    insta::assert_snapshot!(errors.join("\n"), @r#"
    line 7: expected an operation, found "Fadd"
    line 7: expected another operand, found the end of the line
    line 7: expected the end of the line, found "1.0"
    line 7: expected a type that is already declared, found "1.0"
    line 7: a name is used but never defined
    line 7: a name that is not a function's is used before its definition
    line 8: this name is defined a second time
    line 7: expected a value or a type, found "2147483648"
    line 7: the parts of a constant do not match its type
    line 7: Return has no result
    line 7: expected a field or qualifier that this intrinsic has, found "locaton"
    line 7: expected vertex=, found the end of the line
    line 7: a string does not end on its line
    line 7: expected a value of Decoration, found "Relaxed"
    line 7: a label is used but never defined
    line 9: a phi needs one value for each predecessor of its block
    line 8: a label must follow a terminator
    line 7: Label cannot stand in a block
    "#);
}

#[test]
fn the_version_line_is_checked() {
    assert_eq!(Module::parse("stagelink-ir 2\nanything").unwrap_err().kind(), ErrorKind::Unsupported);
    let error = Module::parse("").unwrap_err();
    assert_eq!(error.to_string(), "line 1: expected \"stagelink-ir 1\", found the end of the line");
}

#[test]
fn endless_nesting_and_endless_operands_are_refused() {
    for body in [
        format!("%a = CopyObject {}", "array<".repeat(100_000)),
        format!("%a = CopyObject f32 {}", "f32(".repeat(100_000)),
        format!("%a = CompositeConstruct f32x4{}", " 1.0".repeat(70_000)),
        format!("%a = CopyObject fn<{}f32> 1", "f32,".repeat(70_000)),
    ] {
        assert_eq!(try_parse(Stage::Vertex, &body).unwrap_err().kind(), ErrorKind::Invalid);
    }
}

#[test]
fn no_damage_to_a_text_makes_the_parser_panic() {
    let words: Vec<&str> = STORED.split_inclusive([' ', '\n']).collect();
    let mut accepted = 0;
    for at in 0..words.len() {
        for other in ["", words[(at * 31 + 7) % words.len()], words[(at + 2) % words.len()]] {
            if let Ok(module) = Module::parse(&[&words[..at], &[other], &words[at + 1..]].concat().concat()) {
                Module::parse(&module.to_string()).unwrap_or_else(|error| panic!("{error}\n{module}"));
                accepted += 1;
            }
        }
    }
    assert!(accepted > 0 && accepted < 3 * words.len());
}
