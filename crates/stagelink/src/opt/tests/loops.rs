//! Unrolling, and loops that do nothing.

use insta::assert_snapshot;

use super::{assert_stays, clean};

const INDEXED: &str = "%x = load_input f32 location=0 offset=%i slots=3\n%more = FAdd f32 %sum %x";

/// A loop over `%i` whose body turns `%sum` into `%more`.
fn counted_loop(limit: u32, body: &str) -> String {
    format!(
        "@entry:
         Branch @loop
         @loop:
         %i = Phi i32 0 @entry %step @next
         %sum = Phi f32 0.5 @entry %more @next
         %go = SLessThan bool %i {limit}
         LoopMerge @end @next
         BranchConditional %go @body @end
         @body:
         {body}
         Branch @next
         @next:
         %step = IAdd i32 %i 1
         Branch @loop
         @end:
         store_output %sum location=0"
    )
}

#[test]
fn unrolls_to_make_an_offset_constant() {
    let after = clean(&counted_loop(3, INDEXED));
    assert_snapshot!(after, @"
    @entry:
    %x = load_input f32 location=0 offset=0 slots=3
    %more = FAdd f32 0.5 %x
    %x#2 = load_input f32 location=0 offset=1 slots=3
    %more#2 = FAdd f32 %more %x#2
    %x#3 = load_input f32 location=0 offset=2 slots=3
    %more#3 = FAdd f32 %more#2 %x#3
    store_output %more#3 location=0
    ");
}

#[test]
fn unrolls_a_single_iteration() {
    let after = clean(&counted_loop(1, "%a = Sin f32 %sum\n%x = load_input f32 location=0\n%more = FAdd f32 %a %x"));
    assert_snapshot!(after, @"
    @entry:
    %x = load_input f32 location=0
    %more = FAdd f32 0.47942555 %x
    store_output %more location=0
    ");
}

#[test]
fn unrolls_breaks_and_continues() {
    let after = clean(
        "@entry:
         Branch @loop
         @loop:
         %i = Phi i32 0 @entry %step @next
         %go = SLessThan bool %i 2
         LoopMerge @end @next
         BranchConditional %go @body @end
         @body:
         %x = load_input f32 location=0 offset=%i slots=2
         %stop = FOrdLessThan bool %x 0.0
         BranchConditional %stop @end @rest
         @rest:
         %skip = FOrdLessThan bool %x 1.0
         BranchConditional %skip @next @work
         @work:
         store_output %x location=1
         Branch @next
         @next:
         %step = IAdd i32 %i 1
         Branch @loop
         @end:
         store_output %i location=0",
    );
    assert_snapshot!(after, @"
    @entry:
    %x = load_input f32 location=0 offset=0 slots=2
    %stop = FOrdLessThan bool %x 0.0
    SelectionMerge @7
    BranchConditional %stop @7 @0
    @0:
    %skip = FOrdLessThan bool %x 1.0
    SelectionMerge @2
    BranchConditional %skip @2 @1
    @1:
    store_output %x location=1
    Branch @2
    @2:
    %x#2 = load_input f32 location=0 offset=1 slots=2
    %stop#2 = FOrdLessThan bool %x#2 0.0
    SelectionMerge @6
    BranchConditional %stop#2 @6 @3
    @3:
    %skip#2 = FOrdLessThan bool %x#2 1.0
    SelectionMerge @5
    BranchConditional %skip#2 @5 @4
    @4:
    store_output %x#2 location=1
    Branch @5
    @5:
    Branch @6
    @6:
    %i = Phi i32 1 @2 2 @5
    Branch @7
    @7:
    %i#2 = Phi i32 0 @entry %i @6
    store_output %i#2 location=0
    ");
}

#[test]
fn keeps_a_loop_that_would_only_grow() {
    assert_stays(&counted_loop(8, "%a = Sin f32 %sum\n%b = Cos f32 %a\n%more = FAdd f32 %a %b"));
}

#[test]
fn keeps_a_loop_that_asks_for_it() {
    assert_stays(&counted_loop(3, INDEXED).replace("@end @next", "@end @next DontUnroll"));
}

#[test]
fn keeps_a_loop_past_the_budget() {
    assert_stays(&counted_loop(1000, INDEXED));
}

#[test]
fn removes_a_loop_whose_result_is_dead() {
    let after = clean(&counted_loop(1000, "%more = Sin f32 %sum").replace("store_output %sum", "store_output 1.0"));
    assert_snapshot!(after, @"
    @entry:
    store_output 1.0 location=0
    ");
}

#[test]
fn counts_only_with_floats_that_need_no_rounding() {
    // The first sum is 1.1 when rounded to the nearest, and just below it when rounded toward zero.
    let text = "@entry:
         Branch @loop
         @loop:
         %t = Phi f32 1.0 @entry %step @loop
         %step = FAdd f32 %t 0.1
         %go = FOrdLessThan bool %step 1.1
         LoopMerge @end @loop
         BranchConditional %go @loop @end
         @end:
         store_output %t location=0";
    assert_stays(text);
    assert_snapshot!(clean(&text.replace("0.1", "0.125")), @"
    @entry:
    store_output 1.0 location=0
    ");
}
