//! Dead branches, selects and wrappers that run once.

use insta::assert_snapshot;

use super::{assert_stays, clean, clean_fragment};

#[test]
fn decides_constant_branches() {
    let after = clean(
        "@entry:
         %x = load_input f32 location=0
         %c = SLessThan bool 2 1
         SelectionMerge @end
         BranchConditional %c @then @end
         @then:
         %s = Sin f32 %x
         Branch @end
         @end:
         %k = Phi i32 1 @then 2 @entry
         SelectionMerge @done
         Switch %k @done 1 @one 2 @two
         @one:
         store_output 1.0 location=0
         Branch @done
         @two:
         store_output %x location=0
         Branch @done
         @done:
         Return",
    );
    assert_snapshot!(after, @"
    @entry:
    %x = load_input f32 location=0
    store_output %x location=0
    ");
}

#[test]
fn keeps_both_sides_of_a_specialization_constant() {
    assert_stays(
        "%c = SpecConstantFalse bool [SpecId 0]
         SelectionMerge @end
         BranchConditional %c @then @end
         @then:
         store_output 1.0 location=0
         Branch @end
         @end:
         Return",
    );
}

#[test]
fn turns_a_short_circuit_into_logic() {
    let after = clean(
        "@entry:
         %x = load_input f32 location=0
         %c = FOrdLessThan bool %x 0.5
         SelectionMerge @end
         BranchConditional %c @then @end
         @then:
         %d = FOrdGreaterThan bool %x 0.25
         Branch @end
         @end:
         %both = Phi bool %c @entry %d @then
         %r = Select f32 %both %x 2.0
         store_output %r location=0",
    );
    assert_snapshot!(after, @"
    @entry:
    %x = load_input f32 location=0
    %c = FOrdLessThan bool %x 0.5
    %d = FOrdGreaterThan bool %x 0.25
    %both = LogicalAnd bool %c %d
    %r = Select f32 %both %x 2.0
    store_output %r location=0
    ");
}

#[test]
fn does_not_speculate_a_division() {
    assert_stays(
        "@entry:
         %i = load_input i32 location=2
         %c = INotEqual bool %i 0
         SelectionMerge @end
         BranchConditional %c @then @end
         @then:
         %q = SDiv i32 100 %i
         Branch @end
         @end:
         %r = Phi i32 0 @entry %q @then
         store_output %r location=0",
    );
}

#[test]
fn takes_the_written_value_where_it_dominates() {
    let after = clean(
        "@entry:
         %x = load_input f32 location=0
         %c = FOrdLessThan bool %x 0.5
         SelectionMerge @end
         BranchConditional %c @then @end
         @then:
         %s = Sin f32 %x
         Branch @end
         @end:
         %a = Phi f32 unwritten<f32> @entry %x @then
         %b = Phi f32 unwritten<f32> @entry %s @then
         store_output %a location=0
         store_output %b location=1",
    );
    assert_snapshot!(after, @"
    @entry:
    %x = load_input f32 location=0
    %c = FOrdLessThan bool %x 0.5
    SelectionMerge @end
    BranchConditional %c @then @end
    @then:
    %s = Sin f32 %x
    Branch @end
    @end:
    %b = Phi f32 unwritten<f32> @entry %s @then
    store_output %x location=0
    store_output %b location=1
    ");
}

#[test]
fn removes_a_dead_branch_but_not_a_discard() {
    let after = clean_fragment(
        "%x = load_input f32 location=0 flat
         %c = FOrdLessThan bool %x 0.5
         SelectionMerge @end
         BranchConditional %c @then @end
         @then:
         %s = Sin f32 %x
         Branch @end
         @end:
         SelectionMerge @rest
         BranchConditional %c @discard @rest
         @discard:
         Kill
         @rest:
         Return",
    );
    assert_snapshot!(after, @"
    @0:
    %x = load_input f32 location=0 flat
    %c = FOrdLessThan bool %x 0.5
    SelectionMerge @rest
    BranchConditional %c @discard @rest
    @discard:
    Kill
    @rest:
    ");
}

#[test]
fn moves_the_rest_of_a_wrapper_into_an_else() {
    let after = clean(
        "%x = load_input f32 location=0
         %c = FOrdLessThan bool %x 0.5
         SelectionMerge @out
         Switch 0u @body
         @body:
         SelectionMerge @end
         BranchConditional %c @then @end
         @then:
         %s = Sin f32 %x
         Branch @out
         @end:
         %t = Cos f32 %x
         Branch @out
         @out:
         %r = Phi f32 %s @then %t @end
         store_output %r location=0",
    );
    assert_snapshot!(after, @"
    @0:
    %x = load_input f32 location=0
    %c = FOrdLessThan bool %x 0.5
    SelectionMerge @1
    BranchConditional %c @then @end
    @then:
    %s = Sin f32 %x
    Branch @1
    @end:
    %t = Cos f32 %x
    Branch @1
    @1:
    %r = Phi f32 %s @then %t @end
    store_output %r location=0
    ");
}

#[test]
fn keeps_a_switch_for_a_nested_break() {
    let after = clean(
        "%x = load_input f32 location=0
         %c = FOrdLessThan bool %x 0.5
         %d = FOrdLessThan bool %x 0.25
         Branch @loop
         @loop:
         LoopMerge @out @next
         Branch @body
         @body:
         SelectionMerge @end
         BranchConditional %c @then @end
         @then:
         SelectionMerge @inner
         BranchConditional %d @leave @inner
         @leave:
         Branch @out
         @inner:
         store_output 1.0 location=0
         Branch @end
         @end:
         store_output 2.0 location=1
         Branch @next
         @next:
         BranchConditional false @loop @out
         @out:
         Return",
    );
    assert_snapshot!(after, @"
    @0:
    %x = load_input f32 location=0
    %c = FOrdLessThan bool %x 0.5
    %d = FOrdLessThan bool %x 0.25
    SelectionMerge @out
    Switch 0u @body
    @body:
    SelectionMerge @end
    BranchConditional %c @then @end
    @then:
    BranchConditional %d @out @inner
    @inner:
    store_output 1.0 location=0
    Branch @end
    @end:
    store_output 2.0 location=1
    Branch @out
    @out:
    ");
}

#[test]
fn an_if_around_a_choice_of_vectors_becomes_one_select() {
    let nested = |outer: &str, inner: &str| {
        let after = clean(&format!(
            "@entry:
             %old = load_input f32x3 location=0
             %new = load_input f32x3 location=1
             %x = load_input f32 location=2
             %outer = FOrdLessThan bool %x 0.0
             %inner = FOrdLessThan bool %x 1.0
             SelectionMerge @end
             BranchConditional %outer {outer}
             @arm:
             %choice = Select f32x3 %inner {inner}
             Branch @end
             @end:
             %r = Phi f32x3 %choice @arm %old @entry
             store_output %r location=0"
        ));
        after.lines().skip(5).collect::<Vec<_>>().join("\n")
    };
    assert_snapshot!(nested("@arm @end", "%new %old"), @"
    %inner = FOrdLessThan bool %x 1.0
    %0 = LogicalAnd bool %outer %inner
    %r = Select f32x3 %0 %new %old
    store_output %r location=0
    ");
    assert_snapshot!(nested("@arm @end", "%old %new"), @"
    %inner = FOrdLessThan bool %x 1.0
    %0 = LogicalNot bool %inner
    %1 = LogicalAnd bool %outer %0
    %r = Select f32x3 %1 %new %old
    store_output %r location=0
    ");
    assert_snapshot!(nested("@end @arm", "%new %old"), @"
    %inner = FOrdLessThan bool %x 1.0
    %0 = LogicalNot bool %inner
    %1 = LogicalOr bool %outer %0
    %r = Select f32x3 %1 %old %new
    store_output %r location=0
    ");
    assert_snapshot!(nested("@end @arm", "%old %new"), @"
    %inner = FOrdLessThan bool %x 1.0
    %0 = LogicalOr bool %outer %inner
    %r = Select f32x3 %0 %old %new
    store_output %r location=0
    ");
}
