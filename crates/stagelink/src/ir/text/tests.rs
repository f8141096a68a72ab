//! The text form prints what it parses, and refuses bad text with its line.

use super::spelling::op_name;
use crate::grammar::Set;
use crate::ir::{Keeps, Module, Op, Qualifiers, Semantics, Space};
use crate::testing::{bare, parse, run_pass, try_parse};
use crate::{ErrorKind, Stage};

// Texts in version 1 with one of everything. They stand for what users have stored: never edit them.
const STORED: &str = include_str!("version-1.sir");
const STORED_LOWERED: &str = include_str!("version-1-lowered.sir");
const STORED_CLOSED: &str = include_str!("version-1-closed.sir");

#[track_caller]
fn assert_round_trip(stage: Stage, text: &str) {
    let expected: Vec<&str> = text.lines().map(str::trim).collect();
    assert_eq!(bare(&parse(stage, text)).lines().map(str::trim).collect::<Vec<_>>(), expected);
}

#[test]
fn a_stored_text_prints_as_it_was_written() {
    for text in [STORED, STORED_LOWERED, STORED_CLOSED] {
        assert_eq!(Module::parse(text).unwrap().to_string(), text);
    }
}

/// These words are made from names in the code, so a renaming there would change the format.
#[test]
fn a_stored_text_has_every_intrinsic_qualifier_and_space() {
    let intrinsics = (0..Op::COUNT).map(Op::from_index).filter(|op| op.info().set == Set::Intrinsic);
    let qualifiers = Semantics::NAMES.iter().map(|it| it.0).chain(Qualifiers::NAMES.iter().map(|it| it.0));
    let others = qualifiers.chain(Space::ALL.map(Space::name)).map(str::to_ascii_lowercase);
    for word in intrinsics.map(|op| op_name(op).into_owned()).chain(others) {
        assert!(
            [STORED_LOWERED, STORED_CLOSED].concat().split([' ', '<', '\n']).any(|stored| stored == word),
            "{word}"
        );
    }
}

#[test]
fn the_text_in_the_manual_prints_as_it_is_shown() {
    let page = include_str!("../../../../../docs/text-ir.md");
    let text = page.split_once("```text\n").unwrap().1.split_once("```").unwrap().0;
    assert_eq!(Module::parse(text).unwrap().to_string(), text);
}

#[test]
fn a_memory_intrinsic_that_could_not_be_written_is_refused() {
    let lines = [
        "load_memory u32 storage %shared",
        "load_constant u32 uniform %buffers index=0u",
        "load_memory u32 shared %constants",
        "load_memory u32 storage %buffers",
        "store_memory shared %shared index=2u value=1u",
        "load_memory u32 shared %shared sample=0u",
        "load_memory u32 image %image sample=0u",
        "atomic u32 AtomicIIncrement shared %shared",
        "atomic u32x2 AtomicIAdd shared %shared value=u32x2(1, 2)",
        "atomic u32 AtomicIAdd shared %shared",
        "atomic u32 AtomicCompareExchange shared %shared value=1u",
        "store_memory shared %shared value=1u comparator=2u",
        "load_memory u32 shared %shared offset=%at align=512",
        "load_memory u32 shared %shared misalign=2",
        "buffer_size u32",
        "buffer_size u32 %buffers",
        "buffer_size u32 %constants",
        "buffer_size f32 %buffers 0u",
    ];
    let errors = lines.map(|line| Module::parse(&STORED_LOWERED.replace("store_register %sum %17", line)).unwrap_err());
    assert!(errors.iter().all(|error| error.kind() == ErrorKind::Invalid));
    insta::assert_snapshot!(errors.map(|error| error.to_string()).join("\n"), @"
    line 63: the variable cannot stand for this kind of memory
    line 63: the variable cannot stand for this kind of memory
    line 63: the variable cannot stand for this kind of memory
    line 63: an array of descriptors needs an index, and nothing else has one
    line 63: an array of descriptors needs an index, and nothing else has one
    line 63: an image needs a sample, and nothing else has one
    line 63: only an atomic can access an image
    line 63: this atomic is spelt as AtomicIAdd or AtomicExchange
    line 63: an atomic takes no vector of integers
    line 63: every atomic needs a value, except AtomicLoad, which has none
    line 63: AtomicCompareExchange needs a comparator, and nothing else has one
    line 63: AtomicCompareExchange needs a comparator, and nothing else has one
    line 63: an alignment is from 1 to 256
    line 63: expected align= beside misalign=, found the end of the line
    line 63: buffer_size gives a u32, and takes a storage buffer and its index, if any
    line 63: buffer_size gives a u32, and takes a storage buffer and its index, if any
    line 63: buffer_size gives a u32, and takes a storage buffer and its index, if any
    line 63: buffer_size gives a u32, and takes a storage buffer and its index, if any
    ");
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
