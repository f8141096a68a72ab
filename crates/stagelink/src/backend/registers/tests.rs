//! Snapshots of leaving SSA.

use insta::assert_snapshot;

use super::leave_ssa;
use crate::Stage;
use crate::testing::run_pass;

#[test]
fn a_conditional_update_needs_no_copy() {
    let text = "
        @entry:
        %x = load_input f32 location=0
        %is_low = FOrdLessThan bool %x 0.0
        SelectionMerge @end None
        BranchConditional %is_low @flip @end
        @flip:
        %flipped = FNegate f32 %x
        Branch @end
        @end:
        %size = Phi f32 %x @entry %flipped @flip
        store_output %size location=0";
    assert_snapshot!(run_pass(Stage::Vertex, text, leave_ssa), @"
    @entry:
    %size = register f32
    %x = load_input f32 location=0
    store_register %size %x
    %0 = load_register f32 %size
    %is_low = FOrdLessThan bool %0 0.0
    SelectionMerge @end
    BranchConditional %is_low @flip @end
    @flip:
    %1 = load_register f32 %size
    %flipped = FNegate f32 %1
    store_register %size %flipped
    Branch @end
    @end:
    %2 = load_register f32 %size
    store_output %2 location=0
    ");
}

#[test]
fn a_swap_goes_through_a_spare_register() {
    let text = "
        @entry:
        Branch @loop
        @loop:
        %a = Phi u32 1u @entry %b @next
        %b = Phi u32 2u @entry %a @next
        %goes_on = ULessThan bool %a %b
        LoopMerge @end @next None
        BranchConditional %goes_on @next @end
        @next:
        Branch @loop
        @end:";
    assert_snapshot!(run_pass(Stage::Vertex, text, leave_ssa), @"
    @entry:
    %0 = register u32
    %a = register u32
    %b = register u32
    store_register %a 1u
    store_register %b 2u
    Branch @loop
    @loop:
    %1 = load_register u32 %a
    %2 = load_register u32 %b
    %goes_on = ULessThan bool %1 %2
    LoopMerge @end @next
    BranchConditional %goes_on @next @end
    @next:
    %3 = load_register u32 %a
    store_register %0 %3
    %4 = load_register u32 %b
    store_register %a %4
    %5 = load_register u32 %0
    store_register %b %5
    Branch @loop
    @end:
    ");
}

#[test]
fn a_phi_that_outlives_its_loop_is_not_lost() {
    let text = "
        @entry:
        Branch @loop
        @loop:
        %i = Phi u32 0u @entry %next @loop
        %next = IAdd u32 %i 1u
        %goes_on = ULessThan bool %next 9u
        LoopMerge @end @loop None
        BranchConditional %goes_on @loop @end
        @end:
        store_output %i location=0";
    assert_snapshot!(run_pass(Stage::Vertex, text, leave_ssa), @"
    @entry:
    %i = register u32
    store_register %i 0u
    Branch @loop
    @loop:
    %0 = load_register u32 %i
    %i#2 = CopyObject u32 %0
    %next = IAdd u32 %i#2 1u
    store_register %i %next
    %1 = load_register u32 %i
    %goes_on = ULessThan bool %1 9u
    LoopMerge @end @loop
    BranchConditional %goes_on @loop @end
    @end:
    store_output %i#2 location=0
    ");
}
