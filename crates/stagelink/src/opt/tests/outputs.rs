use insta::assert_snapshot;

use super::{clean_fragment, optimize};
use crate::Stage;
use crate::testing::assert_unchanged;

const COLOUR: &str = "%colour = Variable ptr<Output, f32x2> [Location 0]
     %a = load_input f32x2 location=0
     %b = load_input f32 location=1";

#[test]
fn a_store_that_the_next_one_hides_goes_with_what_fed_it() {
    let after = clean_fragment(&format!(
        "{COLOUR}\n%first = CompositeConstruct f32x2 %b %b\nStore %colour %first\nStore %colour %a"
    ));
    assert_snapshot!(after, @"
    %colour = Variable ptr<Output, f32x2> [Location 0]
    %a = load_input f32x2 location=0
    Store %colour %a
    ");
}

#[test]
fn lanes_are_stored_together_and_read_back_without_a_load() {
    let after = clean_fragment(&format!(
        "{COLOUR}
         Store %colour %a
         %y = AccessChain ptr<Output, f32> %colour 1
         Store %y %b
         %back = Load f32x2 %colour
         %twice = FAdd f32x2 %back %back
         Store %colour %twice"
    ));
    assert_snapshot!(after, @"
    %colour = Variable ptr<Output, f32x2> [Location 0]
    %a = load_input f32x2 location=0
    %b = load_input f32 location=1
    %back = CompositeInsert f32x2 %b %a 1
    %twice = FAdd f32x2 %back %back
    Store %colour %twice
    ");
}

#[test]
fn a_store_stays_if_something_may_have_read_it() {
    let lane = "%x = AccessChain ptr<Output, f32> %colour 0\nStore %x %b";
    let unknown_lane =
        format!("{COLOUR}\n{lane}\n%back = Load f32x2 %colour\n%sum = FAdd f32x2 %back %a\nStore %colour %sum");
    assert_unchanged(Stage::Fragment, &unknown_lane, optimize(false));
    let emitted = format!("{COLOUR}\nStore %colour %a\nEmitVertex\n{lane}");
    assert_unchanged(Stage::Geometry, &emitted, optimize(false));
}
