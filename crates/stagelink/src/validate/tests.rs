//! Each rule refuses what breaks it, and odd but valid code passes.

use crate::ir::{Id, Module, Op};
use crate::testing::{main_of, parse, try_parse};
use crate::{ErrorKind, Stage};

/// Lines are separated by ` / `.
fn check(body: &str) -> Result<Module, crate::Error> {
    try_parse(Stage::Fragment, &body.replace(" / ", "\n"))
}

#[track_caller]
fn assert_refused(rule: &str, bodies: &[&str]) {
    for body in bodies {
        let error = check(body).expect_err(body).to_string();
        assert!(error.contains(rule) && error.starts_with("line "), "{body}: {error}");
    }
}

#[test]
fn an_error_gives_the_line_the_rule_and_the_instruction() {
    let error = check("%sum = FAdd f32 1.0 1").unwrap_err();
    insta::assert_snapshot!(error, @"line 8: the operands or the result have the wrong types: `%sum = FAdd f32 1.0 1`");
}

#[test]
fn a_register_is_only_loaded_and_stored() {
    check("%r = register f32 / store_register %r 1.0 / %x = load_register f32 %r").unwrap();
    assert_refused(
        "wrong types",
        &[
            "%r = register f32 / FNegate f32 %r",
            "%r = register f32 / CopyObject f32 %r",
            "%r = register f32 / %s = register f32 / store_register %r %s",
            "%v = Variable ptr<Function, f32> / %r = register f32 / Store %v %r",
            "%r = register f32 / store_register %r 1",
            "%r = register f32 / load_register i32 %r",
            "load_register f32 1.0",
        ],
    );
}

#[test]
fn operations_need_their_types() {
    assert_refused(
        "wrong types",
        &[
            "FMul f32x2 1.0 1.0",
            "IAdd i32 1 i64(1)",
            "UDiv i32 1 1",
            "ShiftLeftLogical u32x2 u32x2(1, 1) 1u",
            "FOrdLessThan f32 1.0 1.0",
            "Select f32 1 1.0 1.0",
            "Select f32 true 1.0 1",
            "FConvert f32 1.0",
            "Bitcast f32 u64(1)",
            "Dot f32 1.0 1.0",
            "MatrixTimesVector f32x3 null<f32x2x3> null<f32x3>",
            "MatrixTimesMatrix f32x2x3 null<f32x2x3> null<f32x2x3>",
            "Determinant f32 null<f32x2x3>",
            "Sin f32 1",
            "Cross f32x2 null<f32x2> null<f32x2>",
            "Length f32x2 null<f32x2>",
            "PackHalf2x16 u32 null<f32x4>",
            "ModfStruct f32 1.0",
            "CompositeExtract f32 null<f32x2> 2",
            "CompositeExtract f32 1.0",
            "CompositeInsert f32x2 1 null<f32x2> 0",
            "CompositeConstruct f32x4 1.0 null<f32x2>",
            "CompositeConstruct array<f32, 2> 1.0",
            "VectorShuffle f32x2 null<f32x2> null<f32x2> 0 4",
            "CopyLogical array<f32, 2> null<array<f32, 3>>",
            "CopyObject f32 f32",
            "CopyObject void %main",
            "ImageQueryLevels i32 %main",
            "Load f32 1.0",
            "%v = Variable ptr<Function, f32> / Store %v 1",
            "%v = Variable ptr<Input, f32> / Store %v 1.0",
            "%v = Variable ptr<Function, f32x2> / AccessChain ptr<Private, f32> %v 0",
            "%v = Variable ptr<Function, f32x2> / AccessChain ptr<Function, f32> %v 0 0",
            "%S = TypeStruct f32 / %v = Variable ptr<Function, %S> / AccessChain ptr<Function, f32> %v 1",
            "%v = Variable ptr<Function, f32> / InterpolateAtCentroid f32 %v",
            "%v = Variable ptr<Workgroup, u32> / AtomicIAdd u32 %v 1u 0u 1",
            "%f = Function void { / Return / } / FunctionCall void %f 1",
            "EmitMeshTasksEXT 1.0 1u 1u",
            "Bitcast ptr<PhysicalStorageBuffer, f32> null<u8x2>",
            "ReturnValue 1",
            "BranchConditional 1 @a @a / @a:",
            "load_input f32x2x2 location=0",
            "load_input f32 location=0 component=4",
            "load_input f32 location=0 offset=1.0 slots=2",
            "load_interpolated_input f32 location=0 barycentric=null<f32x2>",
            "store_output 1.0 location=0 mask=y",
            "barycentric_at_sample f32x2 1.0",
        ],
    );
}

#[test]
fn sampling_needs_operands_that_fit_the_image() {
    let sample =
        |line: &str| format!("%image = TypeImage f32 2D 0 0 0 1 Unknown / %both = TypeSampledImage %image / {line}");
    check(&sample("ImageSampleProjDrefExplicitLod f32 undef<%both> null<f32x3> 0.5 Lod|ConstOffset 0.0 null<i32x2>"))
        .unwrap();
    for line in [
        "ImageSampleImplicitLod f32x4 undef<%image> null<f32x2>",
        "ImageSampleImplicitLod f32x3 undef<%both> null<f32x2>",
        "ImageSampleProjImplicitLod f32x4 undef<%both> null<f32x2>",
        "ImageSampleExplicitLod f32x4 undef<%both> null<f32x2> Grad 0.0 0.0",
        "ImageGather f32x4 undef<%both> null<f32x2> 0 ConstOffsets null<array<i32x2, 3>>",
        "ImageFetch f32x4 undef<%image> null<i32x2> Offset 1",
    ] {
        assert_refused("wrong types", &[&sample(line)]);
    }
}

#[test]
fn declarations_must_make_sense() {
    assert_refused(
        "no such type",
        &["%t = TypeVector f32 7", "%t = TypeInt 3 0", "%t = TypeMatrix i32x2 2", "%t = TypeStruct void"],
    );
    assert_refused("no such type", &["%t = TypeArray f32 0u", "%t = TypeArray f32 -1", "%t = TypeArray f32 1.0"]);
    assert_refused("does not fit its type", &["%c = ConstantTrue i32", "%c = ConstantComposite f32x2 1.0"]);
    assert_refused("initializer", &["%v = Variable ptr<Private, f32> 1"]);
    assert_refused("member that does not exist", &["%t = TypeStruct f32 [1: Offset 0]"]);
    assert_refused("no entry point", &["%f = Function void { / Return / } / ExecutionMode %f DepthLess"]);
    assert_refused("mixes built-ins", &["%t = TypeStruct f32 f32 [1: BuiltIn PointSize]"]);
    assert_refused("256 decorations", &[&format!("%v = Variable ptr<Input, f32>{}", " [Flat]".repeat(257))]);
    assert_refused("only there", &["%a = Variable ptr<Function, f32> / %v = Variable ptr<Private, f32>"]);
}

#[test]
fn values_must_dominate_their_uses() {
    let branch =
        "SelectionMerge @end / BranchConditional true @then @end / @then: / %a = FNegate f32 1.0 / Branch @end";
    assert_refused(
        "does not dominate",
        &[
            &format!("{branch} / @end: / FNegate f32 %a"),
            &format!("@top: / {branch} / @end: / Phi f32 %a @top %a @then"),
            "%f = Function void { / %a = FNegate f32 1.0 / Return / } / FNegate f32 %a",
        ],
    );
    assert_refused("type of the phi", &["@a: / Branch @b / @b: / Phi f32 1 @a"]);
    assert_refused("phis any other", &["@a: / Branch @b / @b: / FNegate f32 1.0 / Phi f32 1.0 @a"]);
}

#[test]
fn control_flow_must_be_structured() {
    let nested = "SelectionMerge @end / BranchConditional true @a @end / @a:";
    assert_refused("no merge block", &["BranchConditional true @a @b / @a: / Return / @b:"]);
    assert_refused(
        "backward",
        &[
            "Branch @a / @a: / Branch @a",
            "Branch @h / @h: / LoopMerge @e @c / BranchConditional true @h @c / @c: / Branch @h / @e:",
        ],
    );
    assert_refused(
        "named twice",
        &[&format!("{nested} / SelectionMerge @end / BranchConditional true @end @end / @end:")],
    );
    assert_refused(
        "leaves its construct",
        &[&format!("{nested} / SelectionMerge @m / BranchConditional true @m @end / @m: / Branch @end / @end:")],
    );
    assert_refused("does not fit its targets", &["Switch 1 @a / @a:", "SelectionMerge @a / Branch @a / @a:"]);
    assert_refused("first block", &["@a: / LoopMerge @b @a / Branch @a / @b:"]);
}

#[test]
fn calls_must_end() {
    assert_refused(
        "calls itself",
        &["%f = Function void { / FunctionCall void %f / Return / } / FunctionCall void %f"],
    );
    assert_refused("entry point is called", &["FunctionCall void %main"]);
}

#[test]
fn odd_but_valid_code_is_accepted() {
    for body in [
        "IAdd u32 1 1u",
        "%t = TypeArray f32 2u [ArrayStride 4] / CopyLogical %t null<array<f32, 2>> / CopyLogical %t null<array<f32, 2>>",
        "%result = Variable ptr<Function, void>",
        "VectorShuffle f32x2 null<f32x2> null<f32x3> 4 4294967295",
        // A loop of one block, and a case that may fall through.
        "Branch @h / @h: / LoopMerge @e @h / BranchConditional true @h @e / @e:",
        "SelectionMerge @e / Switch 1 @e 1 @a 2 @b / @a: / BranchConditional true @b @e / @b: / Branch @e / @e:",
        // The continue target cannot run, and neither can what it passes to the phi.
        "@top: / Branch @h / @h: / %i = Phi i32 0 @top %next @c / LoopMerge @e @c / Branch @e
         @dead: / %next = IAdd i32 %i 1 / Branch @c / @c: / Branch @h / @e:",
        "%m = TypeCooperativeMatrixKHR f32 3u 16u 16u 2u / %a = CompositeConstruct %m 1.0 / FAdd %m %a %a",
    ] {
        check(body).and_then(|module| module.validate()).unwrap_or_else(|error| panic!("{body}: {error}"));
    }
}

#[test]
fn limits_hold_exactly() {
    let selections = |depth: usize| {
        let open = (0..depth).map(|n| format!("SelectionMerge @m{n}\nBranchConditional true @t{n} @m{n}\n@t{n}:\n"));
        open.chain((0..depth).rev().map(|n| format!("Branch @m{n}\n@m{n}:\n"))).collect::<String>()
    };
    let chain = |op: &'static str, tail: &'static str| {
        move |depth| {
            let types = (1..=depth).map(|n| format!("%{n} = {op} %{} {tail}\n", n - 1));
            format!("%0 = TypeBool\n{}", types.collect::<String>())
        }
    };
    let members = |count: usize| format!("%s = TypeStruct{}", " f32".repeat(count));
    let shapes: [(&dyn Fn(usize) -> String, usize); 4] =
        [(&selections, 1023), (&chain("TypeStruct", ""), 255), (&chain("TypeArray", "1u"), 512), (&members, 16_383)];
    for (shape, limit) in shapes {
        check(&shape(limit)).unwrap();
        assert_eq!(check(&shape(limit + 1)).unwrap_err().kind(), ErrorKind::Limit, "{limit}");
    }
}

#[test]
fn what_only_a_pass_can_break_is_caught() {
    let text = "%a = FNegate f32 1.0\n%b = FNegate f32 %a\nBranch @next\n@next:";
    type Damage = fn(&mut Module, &[Id]);
    let damages: [(&str, Damage); 6] = [
        ("has been removed", |m, insts| m.remove(insts[0])),
        ("does not dominate", |m, insts| m.before(insts[0]).insert(insts[1])),
        ("do not fit the operation", |m, insts| m.set_args(insts[1], &[])),
        ("no terminator", |m, insts| m.remove(insts[3])),
        ("as a predecessor", |m, insts| m.edges_mut(m.block_of(insts[3])).0.clear()),
        ("not last", |m, insts| _ = m.before(insts[0]).emit(Op::Kill, Id::NONE, &[], &[])),
    ];
    for (rule, damage) in damages {
        let mut module = parse(Stage::Vertex, text);
        let insts: Vec<Id> = module.func_insts(main_of(&module)).collect();
        damage(&mut module, &insts);
        let error = module.validate().unwrap_err().to_string();
        assert!(error.contains(rule), "{rule}: {error}");
    }
}
