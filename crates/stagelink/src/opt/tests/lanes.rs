//! Shuffles, composites and the liveness of single lanes.

use insta::assert_snapshot;

use super::{assert_stays, clean};
use crate::Stage;
use crate::analysis::Liveness;
use crate::testing::{main_of, parse};

#[test]
fn makes_one_shuffle_of_a_chain_of_inserts() {
    let after = clean(
        "%v = load_input f32x4 location=0
         %w = load_input f32x4 location=1
         %a = CompositeExtract f32 %w 2
         %b = CompositeExtract f32 %w 0
         %c = CompositeInsert f32x4 %a %v 0
         %d = CompositeInsert f32x4 %b %c 1
         store_output %d location=0",
    );
    assert_snapshot!(after, @"
    %v = load_input f32x4 location=0
    %w = load_input f32x4 location=1
    %d = VectorShuffle f32x4 %w %v 2 0 6 7
    store_output %d location=0
    ");
}

#[test]
fn sees_a_vector_that_is_put_back_together() {
    let after = clean(
        "%v = load_input f32x4 location=0
         %xy = VectorShuffle f32x2 %v %v 0 1
         %z = CompositeExtract f32 %v 2
         %w = CompositeExtract f32 %v 3
         %same = CompositeConstruct f32x4 %xy %z %w
         %point = CompositeConstruct f32x4 %xy %z 1.0
         store_output %same location=0
         store_output %point location=1",
    );
    assert_snapshot!(after, @"
    %v = load_input f32x4 location=0
    %point = VectorShuffle f32x4 %v f32x4(0.0, 0.0, 0.0, 1.0) 0 1 2 7
    store_output %v location=0
    store_output %point location=1
    ");
}

#[test]
fn drops_the_code_of_dead_lanes() {
    let after = clean(
        "%v = load_input f32x4 location=0
         %x = load_input f32 location=1
         %y = load_input f32 location=2
         %slow = Sin f32 %y
         %a = CompositeConstruct f32x4 %x %slow %x %slow
         %b = FMul f32x4 %a %v
         store_output %b location=0 mask=xz",
    );
    assert_snapshot!(after, @"
    %v = load_input f32x4 location=0
    %x = load_input f32 location=1
    %a = CompositeConstruct f32x4 %x 0.0 %x 0.0
    %b = FMul f32x4 %a %v
    store_output %b location=0 mask=xz
    ");
}

#[test]
fn keeps_every_lane_of_a_divisor() {
    assert_stays(
        "%a = load_input i32x2 location=0
         %x = load_input i32 location=1
         %y = load_input i32 location=2
         %b = CompositeConstruct i32x2 %x %y
         %c = SDiv i32x2 %a %b
         store_output %c location=0 mask=x",
    );
}

#[test]
fn keeps_unwritten_lanes_apart_from_zero() {
    let after = clean(
        "%x = load_input f32 location=0
         %a = CompositeInsert f32x2 %x unwritten<f32x2> 0
         %b = CompositeExtract f32 %a 1
         store_output %a location=0
         store_output %b location=1",
    );
    assert_snapshot!(after, @"
    %x = load_input f32 location=0
    %a = CompositeConstruct f32x2 %x unwritten<f32>
    store_output %a location=0
    store_output unwritten<f32> location=1
    ");
}

/// The live lanes of the function's first instruction that is an input load.
fn live_lanes(text: &str) -> u64 {
    let module = parse(Stage::Vertex, text);
    let load = module.func_insts(main_of(&module)).find(|&inst| module.op(inst).is_input_load()).unwrap();
    Liveness::new(&module, main_of(&module)).lanes(load) & 0b1111
}

#[test]
fn follows_lanes_through_a_matrix_product() {
    let text = "%v = load_input f32x4 location=0
                %w = load_input f32x4 location=1
                %m = CompositeConstruct f32x4x2 %w %v
                %p = MatrixTimesVector f32x4 %m f32x2(2.0, 3.0)
                store_output %p location=0 mask=yw";
    assert_eq!(live_lanes(text), 0b1010);
}

#[test]
fn follows_lanes_through_structs_and_memory() {
    let text = "%Pair = TypeStruct f32 f32x4
                %list = Variable ptr<Function, array<%Pair, 3>>
                %v = load_input f32x4 location=0
                %i = load_input i32 location=1
                %pair = CompositeConstruct %Pair 1.0 %v
                %to = AccessChain ptr<Function, %Pair> %list 2
                Store %to %pair
                %from = AccessChain ptr<Function, f32> %list %i 1 2
                %z = Load f32 %from
                store_output %z location=0";
    assert_eq!(live_lanes(text), 0b0100);
}

#[test]
fn follows_lanes_around_a_loop() {
    let text = "@entry:
                %v = load_input f32x4 location=0
                Branch @loop
                @loop:
                %now = Phi f32x4 %v @entry %next @loop
                %next = VectorShuffle f32x4 %now %now 1 0 3 2
                %x = CompositeExtract f32 %now 0
                store_output %x location=0
                %c = FOrdLessThan bool %x 1.0
                LoopMerge @end @loop
                BranchConditional %c @loop @end
                @end:
                Return";
    assert_eq!(live_lanes(text), 0b0011);
}

#[test]
fn a_wide_lane_needs_both_of_its_words() {
    let after = clean(
        "%x = load_input u32 location=0
         %words = CompositeConstruct u32x2 7u %x
         %wide = Bitcast u64 %words
         %pair = CompositeConstruct u64x2 %wide u64(1)
         store_output %pair location=0",
    );
    assert!(after.contains("CompositeConstruct u32x2 7u %x"), "{after}");
}
