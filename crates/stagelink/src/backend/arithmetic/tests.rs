//! Snapshots of the arithmetic passes.

use insta::assert_snapshot;

use super::*;
use crate::Stage;
use crate::ir::{Module, Progress};
use crate::testing::{assert_unchanged, run_pass};

#[track_caller]
fn after(text: &str, pass: impl FnMut(&mut Module) -> Progress) -> String {
    run_pass(Stage::Vertex, text, pass)
}

#[test]
fn matrices_become_columns() {
    let text = "
        %v = load_input f32x2 location=0
        %m = OuterProduct f32x2x2 %v %v
        %column = MatrixTimesVector f32x2 %m %v [NoContraction]
        %row = VectorTimesMatrix f32x2 %v %m
        %area = Determinant f32 %m";
    assert_snapshot!(after(text, lower_vector_functions), @"
    %v = load_input f32x2 location=0
    %0 = CompositeExtract f32 %v 0
    %1 = VectorTimesScalar f32x2 %v %0
    %2 = CompositeExtract f32 %v 1
    %3 = VectorTimesScalar f32x2 %v %2
    %m = CompositeConstruct f32x2x2 %1 %3
    %4 = CompositeExtract f32 %v 0
    %5 = VectorTimesScalar f32x2 %1 %4 [NoContraction]
    %6 = CompositeExtract f32 %v 1
    %7 = VectorTimesScalar f32x2 %3 %6 [NoContraction]
    %column = FAdd f32x2 %5 %7 [NoContraction]
    %8 = Dot f32 %v %1
    %9 = Dot f32 %v %3
    %row = CompositeConstruct f32x2 %8 %9
    %10 = CompositeExtract f32 %1 0
    %11 = CompositeExtract f32 %1 1
    %12 = CompositeExtract f32 %3 0
    %13 = CompositeExtract f32 %3 1
    %14 = FMul f32 %10 %13
    %15 = FMul f32 %11 %12
    %area = FSub f32 %14 %15
    ");
}

#[test]
fn geometric_functions_become_dot_products() {
    let text = "
        %v = load_input f32x3 location=0
        %n = Normalize f32x3 %v [RelaxedPrecision]
        %r = Reflect f32x3 %v %n";
    assert_snapshot!(after(text, lower_vector_functions), @"
    %v = load_input f32x3 location=0
    %0 = Dot f32 %v %v
    %1 = InverseSqrt f32 %0
    %n = VectorTimesScalar f32x3 %v %1
    %2 = Dot f32 %n %v
    %3 = FMul f32 %2 2.0
    %4 = VectorTimesScalar f32x3 %n %3
    %r = FSub f32x3 %v %4
    ");
}

#[test]
fn a_mix_by_a_condition_selects() {
    let text = "
        %x = load_input f32 location=0
        %is_low = FOrdLessThan bool %x 0.0
        %weight = Select f32 %is_low 1.0 0.0
        %picked = FMix f32 %x 7.0 %weight
        %blended = FMix f32 %x 7.0 %x";
    assert!(
        after(text, lower_vector_functions)
            .ends_with("%picked = Select f32 %is_low 7.0 %x\n%blended = FMix f32 %x 7.0 %x")
    );
}

#[test]
fn composites_move_part_by_part() {
    let text = "
        %Pair = TypeStruct f32 f32x2
        %local = Variable ptr<Function, %Pair>
        %old = Load %Pair %local
        %new = Select %Pair true %old null<%Pair>";
    assert_snapshot!(after(text, split_composites), @"
    %Pair = TypeStruct f32 f32x2
    %local = Variable ptr<Function, %Pair>
    %0 = AccessChain ptr<Function, f32> %local 0u
    %1 = Load f32 %0
    %2 = AccessChain ptr<Function, f32x2> %local 1u
    %3 = Load f32x2 %2
    %old = CompositeConstruct %Pair %1 %3
    %4 = Select f32 true %1 0.0
    %5 = Select f32x2 boolx2(true, true) %3 f32x2(0.0, 0.0)
    %new = CompositeConstruct %Pair %4 %5
    ");
}

#[test]
fn vector_arithmetic_becomes_scalar() {
    let text = "
        %v = load_input f32x2 location=0
        %i = load_input i32 location=1
        %scaled = VectorTimesScalar f32x2 %v 2.0 [NoContraction]
        %dot = Dot f32 %scaled f32x2(3.0, 4.0)
        %picked = VectorExtractDynamic f32 %scaled %i
        store_output %scaled location=0";
    assert_snapshot!(after(text, scalarize_arithmetic), @"
    %v = load_input f32x2 location=0
    %i = load_input i32 location=1
    %0 = CompositeExtract f32 %v 0
    %1 = FMul f32 %0 2.0 [NoContraction]
    %2 = CompositeExtract f32 %v 1
    %3 = FMul f32 %2 2.0 [NoContraction]
    %scaled = CompositeConstruct f32x2 %1 %3
    %4 = FMul f32 %1 3.0
    %5 = FMul f32 %3 4.0
    %dot = FAdd f32 %4 %5
    %6 = IEqual bool %i 1
    %picked = Select f32 %6 %3 %1
    store_output %scaled location=0
    ");
}

#[test]
fn vector_phis_become_scalar() {
    let text = "
        @entry:
        Branch @loop
        @loop:
        %v = Phi f32x2 f32x2(1.0, 2.0) @entry %next @loop
        %next = FNegate f32x2 %v
        LoopMerge @end @loop None
        BranchConditional false @loop @end
        @end:";
    assert_snapshot!(after(text, scalarize_arithmetic), @"
    @entry:
    Branch @loop
    @loop:
    %0 = Phi f32 1.0 @entry %4 @loop
    %1 = Phi f32 2.0 @entry %5 @loop
    %v = CompositeConstruct f32x2 %0 %1
    %2 = FNegate f32 %0
    %3 = FNegate f32 %1
    %next = CompositeConstruct f32x2 %2 %3
    %4 = CompositeExtract f32 %next 0
    %5 = CompositeExtract f32 %next 1
    LoopMerge @end @loop
    BranchConditional false @loop @end
    @end:
    ");
}

#[test]
fn products_fuse_into_sums_and_differences() {
    let text = "
        %x = load_input f32 location=0
        %p = FMul f32 %x 2.0
        %sum = FAdd f32 3.0 %p
        %difference = FSub f32 %p %sum
        %q = FMul f32 %x 4.0
        %rest = FSub f32 %difference %q
        store_output %rest location=0";
    assert_snapshot!(after(text, fuse_multiply_add), @"
    %x = load_input f32 location=0
    %sum = Fma f32 %x 2.0 3.0
    %0 = FNegate f32 %sum
    %difference = Fma f32 %x 2.0 %0
    %1 = FNegate f32 %x
    %rest = Fma f32 %1 4.0 %difference
    store_output %rest location=0
    ");
}

#[test]
fn nothing_fuses_that_is_precise_invariant_or_needed_unfused() {
    let barred = [
        ["[NoContraction]", "", "store_output %sum location=0"],
        ["", "[NoContraction]", "store_output %sum location=0"],
        ["", "[FPFastMathMode NotNaN]", "store_output %sum location=0"],
        ["", "", "store_output %sum location=0 invariant"],
        ["", "", "store_output %sum built_in=Position"],
        ["", "", "store_output %p location=0"],
    ];
    for [product, sum, store] in barred {
        let text = format!(
            "%x = load_input f32 location=0 \n %p = FMul f32 %x %x {product} \n %sum = FAdd f32 %p %x {sum} \n {store}"
        );
        assert_unchanged(Stage::Vertex, &text, fuse_multiply_add);
    }
}

#[test]
fn a_product_with_a_lane_of_zero_is_not_fused() {
    let text = "
        %v = load_input f32x2 location=0
        %p = FMul f32x2 f32x2(-0.0, 1.0) %v
        %sum = FAdd f32x2 %p %v
        store_output %sum location=0";
    assert_unchanged(Stage::Vertex, text, fuse_multiply_add);
}

#[test]
fn constant_divisors_become_multiplications_and_shifts() {
    let text = "
        %u = load_input u32 location=0
        %i = load_input i32 location=1
        %tenth = UDiv u32 %u 10u
        %seventh = UDiv u32 %u 7u
        %low = UMod u32 %u 16u
        %third = SDiv i32 %i -3
        %unknown = UDiv u32 %u %low
        %undefined = UDiv u32 %u 0u";
    assert_snapshot!(after(text, lower_constant_division), @"
    %0 = TypeStruct u32 u32
    %u = load_input u32 location=0
    %i = load_input i32 location=1
    %1 = UMulExtended %0 %u 3435973837u
    %2 = CompositeExtract u32 %1 0
    %3 = CompositeExtract u32 %1 1
    %tenth = ShiftRightLogical u32 %3 3u
    %4 = UMulExtended %0 %u 613566757u
    %5 = CompositeExtract u32 %4 0
    %6 = CompositeExtract u32 %4 1
    %7 = ISub u32 %u %6
    %8 = ShiftRightLogical u32 %7 1u
    %9 = IAdd u32 %8 %6
    %seventh = ShiftRightLogical u32 %9 2u
    %low = BitwiseAnd u32 %u 15u
    %10 = Bitcast u32 %i
    %11 = SMulExtended %0 %10 1431655766u
    %12 = CompositeExtract u32 %11 0
    %13 = CompositeExtract u32 %11 1
    %14 = ShiftRightArithmetic u32 %10 31u
    %15 = ISub u32 %13 %14
    %16 = SNegate u32 %15
    %third = Bitcast i32 %16
    %unknown = UDiv u32 %u %low
    %undefined = UDiv u32 %u 0u
    ");
}

#[test]
fn wide_integers_become_pairs_of_words() {
    let text = "
        %x = load_input u64 location=0
        %sum = IAdd u64 %x u64(4294967298)
        %is_negative = SLessThan bool %sum u64(0)
        store_output %sum location=0";
    assert_snapshot!(after(text, lower_int64), @"
    %0 = TypeStruct u32 u32
    %x = load_input u64 location=0
    %1 = Bitcast u32x2 %x
    %2 = CompositeExtract u32 %1 0
    %3 = CompositeExtract u32 %1 1
    %4 = IAddCarry %0 %2 2u
    %5 = CompositeExtract u32 %4 0
    %6 = CompositeExtract u32 %4 1
    %7 = IAdd u32 %3 1u
    %8 = IAdd u32 %7 %6
    %9 = CompositeConstruct u32x2 %5 %8
    %sum = Bitcast u64 %9
    %10 = IEqual bool %8 0u
    %11 = ULessThan bool %5 0u
    %12 = LogicalAnd bool %10 %11
    %13 = SLessThan bool %8 0u
    %is_negative = LogicalOr bool %13 %12
    store_output %sum location=0
    ");
}

#[test]
fn a_wide_switch_selects_the_number_of_its_case() {
    let text = "
        %x = load_input u64 location=0
        SelectionMerge @end None
        Switch %x @end 4294967298 @case
        @case:
        Branch @end
        @end:";
    assert_snapshot!(after(text, lower_int64), @"
    @0:
    %x = load_input u64 location=0
    %0 = Bitcast u32x2 %x
    %1 = CompositeExtract u32 %0 0
    %2 = CompositeExtract u32 %0 1
    %3 = IEqual bool %1 2u
    %4 = IEqual bool %2 1u
    %5 = LogicalAnd bool %3 %4
    %6 = Select u32 %5 1u 0u
    SelectionMerge @end
    Switch %6 @end 1 @case
    @case:
    Branch @end
    @end:
    ");
}

#[test]
fn a_dot_product_of_bfloat16_stays_whole() {
    let text = "%half = TypeFloat 16 BFloat16KHR\n%pair = TypeVector %half 2\n%dot = Dot %half null<%pair> null<%pair>";
    assert_unchanged(Stage::Vertex, text, scalarize_arithmetic);
}
