//! The last clean-up, which does without a new analysis where it can.

use insta::assert_snapshot;

use crate::Stage;
use crate::analysis::Liveness;
use crate::ir::{Io, Keeps, Module, Op, Progress};
use crate::opt::unused::remove_unused_values;
use crate::opt::{Settings, clean_up_accesses};
use crate::testing::{bare, main_of, parse, run_pass};

#[test]
fn unused_values_go_but_not_those_of_a_back_edge() {
    let text = "@entry:
         %x = load_input f32 location=0
         %unused = FMul f32 %x %x
         %also = FNegate f32 %unused
         Branch @loop
         @loop:
         %sum = Phi f32 0.5 @entry %more @loop
         %go = FOrdLessThan bool %sum %x
         %more = FAdd f32 %sum %sum
         LoopMerge @end @loop
         BranchConditional %go @loop @end
         @end:
         store_output %sum location=0";
    let remove =
        |module: &mut Module| Progress::new(remove_unused_values(module, main_of(module)), Keeps::CONTROL_FLOW);
    let after = run_pass(Stage::Vertex, text, remove);
    assert!(!after.contains("%unused") && !after.contains("%also"), "{after}");
    assert!(after.contains("%more = FAdd") && after.contains("%go = "), "{after}");
}

/// Makes each load of three lanes read a slot of four, as packing does, and cleans up.
fn widen_loads(text: &str) -> String {
    let mut module = parse(Stage::Vertex, text);
    let func = main_of(&module);
    let (settled, earlier) = (module.id_count(), Liveness::new(&module, func));
    module.rewrite_io(Keeps::CONTROL_FLOW, |b, _, io| {
        let lane = b.lane_type(io.ty);
        (io.is_input() && b.lane_count(io.ty) == 3).then(|| {
            let ty = b.vector_type(lane, 4);
            let slot = b.io(&Io { ty, ..io });
            b.emit(Op::VectorShuffle, io.ty, &[slot, slot], &[0, 1, 2])
        })
    });
    clean_up_accesses(&mut module, func, Settings::default(), settled, Some(&earlier));
    module.validate().unwrap();
    bare(&module)
}

#[test]
fn a_slot_stands_in_for_a_vector_that_differs_only_in_dead_lanes() {
    let after = widen_loads(
        "%v = load_input f32x3 location=0
         %w = CompositeConstruct f32x4 %v 1.0
         %square = FMul f32x4 %w %w
         %out = VectorShuffle f32x3 %square %square 0 1 2
         store_output %out location=0",
    );
    assert_snapshot!(after, @"
    %w = load_input f32x4 location=0
    %square = FMul f32x4 %w %w
    %out = VectorShuffle f32x3 %square %square 0 1 2
    store_output %out location=0
    ");
}

#[test]
fn a_shuffle_of_a_slot_that_its_users_look_through_goes() {
    let after = widen_loads(
        "%v = load_input f32x3 location=0
         %out = VectorShuffle f32x2 %v %v 2 0
         store_output %out location=0",
    );
    assert_snapshot!(after, @"
    %0 = load_input f32x4 location=0
    %out = VectorShuffle f32x2 %0 %0 2 0
    store_output %out location=0
    ");
}
