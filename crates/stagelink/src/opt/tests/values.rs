//! Folding, algebra and value numbering.

use insta::assert_snapshot;

use super::{assert_stays, clean, clean_fragment, optimize};
use crate::Stage;
use crate::ir::Op;
use crate::opt::fold_specializations;
use crate::testing::{assert_unchanged, bare, parse};

#[test]
fn folds_a_modulus_in_the_precision_of_its_type() {
    for op in ["FMod", "FRem"] {
        let after = clean(&format!("%m = {op} f32 78.233 3.14 \n store_output %m location=0"));
        assert_eq!(after, "store_output 2.873001 location=0");
    }
}

#[test]
fn folds_constants() {
    let after = clean(
        "%a = FMul f32x2 f32x2(1.5, 2.0) f32x2(2.0, 4.0)
         %b = Dot f32 %a f32x2(1.0, 0.5)
         %c = Exp2 f32 %b
         %d = ConvertFToS i32 %c
         %e = ShiftRightArithmetic i32 -256 4
         %f = IAdd i32 %d %e
         %g = BitFieldSExtract i32 %f 4 3
         %m = MatrixTimesVector f32x2 f32x2x2(f32x2(1.0, 2.0), f32x2(3.0, 4.0)) f32x2(1.0, 10.0)
         store_output %f location=0
         store_output %g location=1
         store_output %m location=2",
    );
    assert_snapshot!(after, @"
    store_output 112 location=0
    store_output -1 location=1
    store_output f32x2(31.0, 42.0) location=2
    ");
}

#[test]
fn leaves_undefined_results_to_the_gpu() {
    assert_stays(
        "%a = SDiv i32 1 0
         %b = ShiftLeftLogical i32 1 32
         %c = ConvertFToU u32 -2.0
         %d = Pow f32 -2.0 2.5
         %e = FMul f32 1e-30 1e-10
         store_output %a location=0
         store_output %b location=1
         store_output %c location=2
         store_output %d location=3
         store_output %e location=4",
    );
}

#[test]
fn applies_identities() {
    let after = clean(
        "%x = load_input f32 location=0
         %i = load_input i32 location=2
         %a = FMul f32 1.0 %x
         %b = FNegate f32 %a
         %c = FSub f32 %x %b
         %d = FMul f32 %x 0.0
         %e = FAdd f32 %c %d
         %j = IAdd i32 %i 2
         %k = IAdd u32 3 %j
         %l = BitwiseOr i32 %k 0
         store_output %e location=0
         store_output %l location=1",
    );
    assert_snapshot!(after, @"
    %x = load_input f32 location=0
    %i = load_input i32 location=2
    %c = FAdd f32 %x %x
    %k = IAdd u32 %i 5u
    %l = Bitcast i32 %k
    store_output %c location=0
    store_output %l location=1
    ");
}

#[test]
fn keeps_the_arithmetic_behind_a_position() {
    let after = clean(
        "%x = load_input f32 location=0
         %a = FMul f32 %x 0.0
         %p = CompositeConstruct f32x4 %a %x %x %x
         store_output %p built_in=Position
         %b = FAdd f32 %x 0.0
         store_output %b location=0",
    );
    assert_snapshot!(after, @"
    %x = load_input f32 location=0
    %a = FMul f32 %x 0.0
    %p = CompositeConstruct f32x4 %a %x %x %x
    store_output %p built_in=Position
    store_output %x location=0
    ");
}

#[test]
fn keeps_what_decides_an_invariant_output() {
    assert_stays(
        "%x = load_input f32 location=0
         %a = FMul f32 %x 0.0
         %c = FOrdLessThan bool %a 1.0
         SelectionMerge @end
         BranchConditional %c @then @end
         @then:
         store_output 1.0 location=0 invariant
         Branch @end
         @end:
         Return",
    );
}

#[test]
fn keeps_what_reaches_a_position_through_memory() {
    assert_stays(
        "%position = Variable ptr<Output, f32x4> [BuiltIn Position]
         %table = Variable ptr<Function, array<f32x4, 2>>
         %v = load_input f32x4 location=0
         %i = load_input i32 location=2
         %a = VectorTimesScalar f32x4 %v 0.0
         %to = AccessChain ptr<Function, f32x4> %table %i
         Store %to %a
         %from = AccessChain ptr<Function, f32x4> %table 1
         %b = Load f32x4 %from
         Store %position %b",
    );
}

#[test]
fn keeps_precise_arithmetic() {
    assert_stays(
        "%x = load_input f32 location=0
         %a = FMul f32 %x 0.0 [NoContraction]
         store_output %a location=0",
    );
}

#[test]
fn numbers_values_of_equal_precision() {
    let after = clean(
        "%x = load_input f32 location=0
         %y = load_input f32 location=1
         %again = load_input f32 location=0
         %a = FAdd f32 %x %y
         %b = FAdd f32 %y %again
         %c = FAdd f32 %x %y [RelaxedPrecision]
         %d = CompositeConstruct f32x3 %a %b %c
         store_output %d location=0",
    );
    assert_snapshot!(after, @"
    %x = load_input f32 location=0
    %y = load_input f32 location=1
    %a = FAdd f32 %x %y
    %c = FAdd f32 %x %y [RelaxedPrecision]
    %d = CompositeConstruct f32x3 %a %a %c
    store_output %d location=0
    ");
}

#[test]
fn does_not_share_a_derivative_with_a_loop() {
    let after = clean_fragment(
        "%x = load_input f32 location=0 flat
         %before = DPdy f32 %x
         Branch @loop
         @loop:
         %inside = DPdx f32 %x
         store_output %inside location=0
         %c = FOrdLessThan bool %x %before
         LoopMerge @end @loop
         BranchConditional %c @loop @end
         @end:
         %behind = DPdx f32 %x
         %twin = DPdy f32 %x
         %sum = FAdd f32 %behind %twin
         store_output %sum location=1",
    );
    assert_snapshot!(after, @"
    @0:
    %x = load_input f32 location=0 flat
    %before = DPdy f32 %x
    Branch @loop
    @loop:
    %inside = DPdx f32 %x
    store_output %inside location=0
    %c = FOrdLessThan bool %x %before
    LoopMerge @end @loop
    BranchConditional %c @loop @end
    @end:
    %behind = DPdx f32 %x
    %sum = FAdd f32 %behind %before
    store_output %sum location=1
    ");
}

#[test]
fn shares_buffer_loads_only_between_writes() {
    let after = clean(
        "%Data = TypeStruct f32 f32 [Block]
         [0: Offset 0]
         [1: Offset 4]
         %data = Variable ptr<StorageBuffer, %Data> [DescriptorSet 0, Binding 0]
         %p = AccessChain ptr<StorageBuffer, f32> %data 0
         %q = AccessChain ptr<StorageBuffer, f32> %data 1
         %a = Load f32 %p
         %b = Load f32 %p
         Store %q %b
         %c = Load f32 %p
         %d = Load f32 %q
         %unused = Load f32 %p Volatile
         %all = CompositeConstruct f32x4 %a %b %c %d
         store_output %all location=0",
    );
    assert_snapshot!(after, @"
    %Data = TypeStruct f32 f32 [Block]
        [0: Offset 0]
        [1: Offset 4]
    %data = Variable ptr<StorageBuffer, %Data> [DescriptorSet 0, Binding 0]
    %p = AccessChain ptr<StorageBuffer, f32> %data 0
    %q = AccessChain ptr<StorageBuffer, f32> %data 1
    %a = Load f32 %p
    Store %q %a
    %c = Load f32 %p
    %unused = Load f32 %p Volatile
    %all = CompositeConstruct f32x4 %a %a %c %a
    store_output %all location=0
    ");
}

const LOOSE: &str = "%x = load_input f32 location=0
                     %a = FAdd f32 %x 0.0
                     %b = Sin f32 1.0
                     %c = FMul f32 %a %b
                     store_output %c location=0";

#[test]
fn changes_no_float_when_exact() {
    assert_unchanged(Stage::Vertex, LOOSE, optimize(true));
}

#[test]
fn follows_the_float_modes() {
    assert_stays(&format!(
        "Capability SignedZeroInfNanPreserve\nExecutionMode %main SignedZeroInfNanPreserve 32\n{LOOSE}"
    ));
    assert_stays(
        "Capability RoundingModeRTZ
         ExecutionMode %main RoundingModeRTZ 32
         %a = FAdd f32 1.0 0.1
         store_output %a location=0",
    );
}

#[test]
fn folds_specializations_once_they_are_fixed() {
    let mut module = parse(
        Stage::Vertex,
        "%fixed = SpecConstant i32 3
         %open = SpecConstant i32 4 [SpecId 1]
         %twice = SpecConstantOp i32 IMul %fixed 2
         %pair = SpecConstantComposite i32x2 %twice %fixed
         %sum = SpecConstantOp i32 IAdd %twice %open
         store_output %pair location=0
         store_output %sum location=1",
    );
    assert!(!fold_specializations(&mut module).changed());
    let fixed = *module.globals.iter().find(|&&id| module.op(id) == Op::SpecConstant).unwrap();
    module.redefine(fixed, Op::Constant, module.ty(fixed), &[], &[3]);
    assert!(fold_specializations(&mut module).changed());
    assert_snapshot!(bare(&module), @"
    %fixed = Constant i32 3
    %open = SpecConstant i32 4 [SpecId 1]
    %sum = SpecConstantOp i32 IAdd 6 %open
    %0 = ConstantComposite i32x2 6 %fixed
    store_output %0 location=0
    store_output %sum location=1
    ");
}

#[test]
fn only_the_identity_matrix_leaves_a_vector_as_it_is() {
    let product = |matrix: &str| {
        format!(
            "%v = load_input f32x2 location=0\n%r = MatrixTimesVector f32x2 {matrix} %v\nstore_output %r location=0"
        )
    };
    assert!(!clean(&product("f32x2x2(f32x2(1.0, -0.0), f32x2(0.0, 1.0))")).contains("Matrix"));
    assert_stays(&product("f32x2x2(f32x2(0.0, 1.0), f32x2(1.0, 0.0))"));
}

const CAST_PHI: &str = "@entry:
     %x = load_input f32 location=0
     %c = FOrdLessThan bool %x 0.5
     SelectionMerge @end
     BranchConditional %c @then @end
     @then:
     %s = Sin f32 %x
     %cast = Bitcast u32 %s
     Branch @end
     @end:
     %bits = Phi u32 BITS @entry %cast @then
     %r = Bitcast f32 %bits
     store_output %r location=0";

#[test]
fn joins_floats_as_floats_unless_a_constant_could_be_flushed() {
    let after = clean(&CAST_PHI.replace("BITS", "1065353216u"));
    assert!(after.contains("Phi f32 1.0") && !after.contains("Bitcast"), "{after}");
    assert_stays(&CAST_PHI.replace("BITS", "1u"));
}
