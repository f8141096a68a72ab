//! Tests of the rules, each with the nearest input on the other side of it.

use super::bindings::contradict;
use super::evaluate::{convert_toward_zero, evaluate, is_certain};
use super::form;
use super::interpolation::{Operand, Sensitivities, Sensitivity, may_interpolate_result};
use super::invariant::InvariantVaryings;
use super::legality::{Guards, may_speculate};
use crate::Stage;
use crate::ir::{Id, Keeps, Module, Op, Progress, Scalar, ScalarKind};
use crate::testing::{assert_unchanged, main_of, parse, run_pass};

const HALF: Scalar = Scalar::new(ScalarKind::Float, 16);

fn named(module: &Module, name: &str) -> Id {
    let mut ids = module.func_insts(main_of(module)).chain(module.global_variables());
    ids.find(|&id| module.name(id).as_deref() == Some(name)).unwrap()
}

fn is_alike_everywhere(op: Op, x: f32, y: f32) -> bool {
    let bits = [x.to_bits().into(), y.to_bits().into(), 0, 0];
    let value = evaluate(op, Scalar::F32, Scalar::F32, bits).unwrap();
    is_certain(op, Scalar::F32, Scalar::F32, bits, value)
}

#[test]
fn a_float_is_certain_only_if_nothing_was_rounded() {
    for (op, x, y) in [(Op::FAdd, 0.5, 0.25), (Op::FMul, 0.1, 2.0), (Op::FDiv, 0.1, 4.0), (Op::Fract, 2.5, 0.0)] {
        assert!(is_alike_everywhere(op, x, y), "{op:?}");
    }
    let rounded = [(Op::FAdd, 0.1, 1.0), (Op::FAdd, 1e30, 1.0), (Op::FMul, 0.1, 3.0), (Op::Fract, -1e-10, 0.0)];
    let approximated = [(Op::FDiv, 6.0, 3.0), (Op::Sqrt, 4.0, 0.0), (Op::Sin, 1.0, 0.0)];
    for (op, x, y) in rounded.into_iter().chain(approximated) {
        assert!(!is_alike_everywhere(op, x, y), "{op:?} {x} {y}");
    }
}

#[test]
fn conversion_toward_zero_never_grows() {
    let convert =
        |value: f32| HALF.float_value(convert_toward_zero(HALF, Scalar::F32, value.to_bits().into()).unwrap());
    assert_eq!([2049.9, -2049.9, 2050.0, 1e9].map(convert), [2048.0, -2048.0, 2050.0, 65504.0]);
}

#[test]
fn a_load_is_speculated_only_within_memory_that_is_always_there() {
    let module = parse(
        Stage::Fragment,
        "%length = SpecConstant u32 8 [SpecId 0]
         %Open = TypeArray f32 %length [ArrayStride 4]
         %Pair = TypeArray f32 2u [ArrayStride 4]
         %Block = TypeStruct %Pair %Open [Block] [0: Offset 0] [1: Offset 8]
         %push = Variable ptr<PushConstant, %Block>
         %buffer = Variable ptr<Uniform, %Block> [DescriptorSet 0] [Binding 0]
         %inside = AccessChain ptr<PushConstant, f32> %push 0 1
         %past = AccessChain ptr<PushConstant, f32> %push 0 2
         %first = AccessChain ptr<PushConstant, f32> %push 1 0
         %maybe = AccessChain ptr<PushConstant, f32> %push 1 1
         %unbound = AccessChain ptr<Uniform, f32> %buffer 0 0",
    );
    let verdicts =
        ["inside", "past", "first", "maybe", "unbound"].map(|name| may_speculate(&module, named(&module, name)));
    assert_eq!(verdicts, [true, false, true, false, false]);
}

#[test]
fn a_branch_and_an_earlier_exit_both_guard_a_load() {
    let module = parse(
        Stage::Fragment,
        "%Block = TypeStruct f32 [Block] [0: Offset 0]
         %buffer = Variable ptr<Uniform, %Block> [DescriptorSet 0] [Binding 0]
         @entry:
         %at = AccessChain ptr<Uniform, f32> %buffer 0
         %always = Load f32 %at
         %flag = FOrdLessThan bool %always 0.0
         SelectionMerge @end
         BranchConditional %flag @then @end
         @then:
         %branched = Load f32 %at
         Kill
         @end:
         %survived = Load f32 %at",
    );
    let guards = Guards::new(&module, main_of(&module));
    let verdicts = ["always", "branched", "survived"].map(|name| guards.may_leave(&module, named(&module, name)));
    assert_eq!(verdicts, [true, false, false]);
}

#[test]
fn invariance_is_followed_back_to_the_inputs() {
    let module = parse(
        Stage::Geometry,
        "%a = load_per_vertex_input f32 vertex=0 location=0
         %b = load_per_vertex_input f32 vertex=0 location=1
         %c = load_per_vertex_input f32 vertex=0 location=2
         store_output %a built_in=PointSize
         store_output %b location=5
         store_output %c location=6",
    );
    let inputs =
        |outputs: &InvariantVaryings| [0, 1, 2].map(|location| outputs.before(&module, 0).contains(location, 0));
    assert_eq!(inputs(&InvariantVaryings::default()), [true, false, false]);
    assert_eq!(inputs(&InvariantVaryings::unknown()), [true, true, true]);

    let depth = parse(
        Stage::Fragment,
        "%depth = Variable ptr<Output, f32> [BuiltIn FragDepth]
         %z = load_input f32 location=5
         Store %depth %z",
    );
    assert_eq!(inputs(&InvariantVaryings::default().before(&depth, 0)), [true, true, false]);
}

#[test]
fn what_is_compared_or_clamped_is_not_interpolated_anew() {
    use Operand::{Constant, Unbounded, Uniform, Varying};
    let module = parse(
        Stage::Fragment,
        "%colour = load_input f32 location=0
         %alpha = load_input f32 location=1
         %fog = load_input f32 location=2
         %twice = FAdd f32 %alpha %alpha
         %cut = FOrdLessThan bool %twice 1.0
         %clear = FClamp f32 %fog 0.0 1.0
         %sum = FAdd f32 %colour %clear
         %result = Select f32 %cut 0.0 %sum
         store_output %result location=0",
    );
    let sensitivities = Sensitivities::new(&module, main_of(&module));
    let uses = ["colour", "fog", "alpha"].map(|name| sensitivities.of(named(&module, name)));
    assert_eq!(uses, [Sensitivity::NONE, Sensitivity::SATURATES, Sensitivity::DECIDES]);

    let verdicts = |op: Op, other: Operand| uses.map(|uses| may_interpolate_result(op, &[Varying, other], uses));
    assert_eq!(verdicts(Op::FAdd, Varying), [true, true, true]);
    assert_eq!(verdicts(Op::FAdd, Constant), [true, true, false]);
    assert_eq!(verdicts(Op::FMul, Constant), [true, true, true]);
    assert_eq!(verdicts(Op::FMul, Uniform), [true, false, false]);
    assert_eq!(verdicts(Op::FMul, Unbounded), [false, false, false]);
    assert_eq!(verdicts(Op::FDiv, Uniform), [false, false, false]);
    assert_eq!(verdicts(Op::FDiv, Operand::of_constant(2.0)), [true, true, true]);
    assert_eq!(verdicts(Op::FDiv, Operand::of_constant(-0.0)), [false, false, false]);
}

#[test]
fn blocks_contradict_by_their_layout_or_by_all_of_their_names() {
    let block = |members: &str| {
        let text =
            format!("%Block = TypeStruct {members}\n%u = Variable ptr<Uniform, %Block> [DescriptorSet 0] [Binding 0]");
        parse(Stage::Vertex, &text)
    };
    let ours = block(r#"f32x4 f32x2 [Block] [0: Offset 0, "tint"] [1: Offset 16, "scroll"]"#);
    let differs = |members: &str| {
        let theirs = block(members);
        contradict((&ours, named(&ours, "u")), (&theirs, named(&theirs, "u")))
    };
    assert!(!differs(r#"f32x2 [Block] [0: Offset 16, "scroll"]"#));
    assert!(!differs(r#"f32x4 f32x2 [Block] [0: Offset 0, "pad"] [1: Offset 16, "scroll"]"#));
    assert!(!differs("f32x4 f32 [Block] [0: Offset 0] [1: Offset 24]"));
    assert!(differs("f32x4 f32x4 [Block] [0: Offset 0] [1: Offset 16]"));
    assert!(differs("i32x4 [Block] [0: Offset 0]"));
    assert!(differs(r#"f32x4 [Block] [0: Offset 0, "light"]"#));
}

fn restore(module: &mut Module) -> Progress {
    Progress::new(form::restore(module, main_of(module)), Keeps::CONTROL_FLOW)
}

#[test]
fn an_index_that_is_out_of_range_stops_being_a_constant() {
    let text = |index: i32| {
        format!(
            "%local = Variable ptr<Function, f32x4>\n%at = AccessChain ptr<Function, f32> %local {index}\nStore %at 1.0"
        )
    };
    assert_unchanged(Stage::Vertex, &text(3), restore);
    assert!(run_pass(Stage::Vertex, &text(4), restore).contains("Load i32"));
    insta::assert_snapshot!(run_pass(Stage::Vertex, &text(-1), restore), @"
    %0 = Variable ptr<Function, i32>
    %local = Variable ptr<Function, f32x4>
    Store %0 -1
    %1 = Load i32 %0
    %at = AccessChain ptr<Function, f32> %local %1
    Store %at 1.0
    ");
}
