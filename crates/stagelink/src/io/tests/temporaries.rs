//! `io-to-temporaries`.

use insta::assert_snapshot;

use super::after;
use crate::Stage;
use crate::io::{Modes, io_to_temporaries};
use crate::ir::{Module, Progress};
use crate::testing::assert_unchanged;

fn outputs(module: &mut Module) -> Progress {
    io_to_temporaries(module, Modes::OUTPUTS)
}

#[test]
fn stores_each_written_output_whole_before_each_return() {
    let text = "
        %out = Variable ptr<Output, f32x2> [Location 0]
        %unused = Variable ptr<Output, f32> [Location 1]
        store_output 1.0 location=0
        %x = load_output f32 location=0
        %test = FOrdLessThan bool %x 0.0
        SelectionMerge @end
        BranchConditional %test @early @end
        @early:
        Return
        @end:
        store_output %x location=0 component=1";
    assert_snapshot!(after(Stage::Vertex, text, outputs), @"
    @0:
    %0 = Variable ptr<Function, f32x2> unwritten<f32x2>
    %1 = Load f32x2 %0
    %2 = VectorShuffle f32x2 f32x2(1.0, 0.0) %1 0 3
    Store %0 %2
    %3 = Load f32x2 %0
    %x = CompositeExtract f32 %3 0
    %test = FOrdLessThan bool %x 0.0
    SelectionMerge @end
    BranchConditional %test @early @end
    @early:
    %4 = Load f32x2 %0
    store_output %4 location=0
    Return
    @end:
    %5 = Load f32x2 %0
    %6 = VectorShuffle f32x2 %5 %3 0 2
    Store %0 %6
    %7 = Load f32x2 %0
    store_output %7 location=0
    ");
}

#[test]
fn a_run_time_index_goes_to_a_local_array() {
    let text = "
        %clip = Variable ptr<Output, array<f32, 2>> [BuiltIn ClipDistance]
        %i = load_input i32 location=0
        store_output 1.0 built_in=ClipDistance offset=%i slots=2 compact";
    assert_snapshot!(after(Stage::Vertex, text, outputs), @"
    %0 = Variable ptr<Function, array<f32, 2>> unwritten<array<f32, 2>>
    %i = load_input i32 location=0
    %1 = AccessChain ptr<Function, f32> %0 %i
    Store %1 1.0
    %2 = AccessChain ptr<Function, f32> %0 0u
    %3 = Load f32 %2
    store_output %3 built_in=ClipDistance compact
    %4 = AccessChain ptr<Function, f32> %0 1u
    %5 = Load f32 %4
    store_output %5 built_in=ClipDistance component=1 compact
    ");
}

#[test]
fn stores_before_each_vertex_of_the_stream() {
    let text = "
        %first = Variable ptr<Output, f32> [Location 0]
        %second = Variable ptr<Output, f32> [Location 1, Stream 1]
        store_output 1.0 location=0
        store_output 2.0 location=1 stream=1
        EmitStreamVertex 0
        EmitStreamVertex 1
        EmitStreamVertex 0";
    assert_snapshot!(after(Stage::Geometry, text, outputs), @"
    %0 = Variable ptr<Function, f32> unwritten<f32>
    %1 = Variable ptr<Function, f32> unwritten<f32>
    Store %1 1.0
    Store %0 2.0
    %2 = Load f32 %1
    store_output %2 location=0
    EmitStreamVertex 0
    %3 = Load f32 %0
    store_output %3 location=1 stream=1
    EmitStreamVertex 1
    %4 = Load f32 %1
    store_output %4 location=0
    EmitStreamVertex 0
    ");
}

#[test]
fn a_store_that_spans_variables_is_shared_out() {
    let text = "
        %x = Variable ptr<Output, f32> [Location 0]
        %y = Variable ptr<Output, f32> [Location 0, Component 1]
        store_output f32x2(1.0, 2.0) location=0";
    assert_snapshot!(after(Stage::Fragment, text, outputs), @"
    %0 = Variable ptr<Function, f32> unwritten<f32>
    %1 = Variable ptr<Function, f32> unwritten<f32>
    Store %1 1.0
    Store %0 2.0
    %2 = Load f32 %1
    store_output %2 location=0
    %3 = Load f32 %0
    store_output %3 location=0 component=1
    ");
}

#[test]
fn loads_each_input_once_at_the_top() {
    let text = "
        %i = load_per_vertex_input i32 location=4 vertex=0
        %a = load_per_vertex_input f32 location=0 vertex=1
        %b = load_per_vertex_input f32 location=0 vertex=%i
        Branch @next
        @next:
        %again = load_per_vertex_input f32 location=0 vertex=1
        %c = load_per_vertex_input f32 location=1 vertex=0 offset=%i slots=3
        %sum = FAdd f32 %again %c";
    assert_snapshot!(after(Stage::Geometry, text, |m| io_to_temporaries(m, Modes::INPUTS)), @"
    @0:
    %0 = Variable ptr<Function, array<f32, 3>>
    %1 = load_per_vertex_input f32 location=1 vertex=0
    %2 = load_per_vertex_input f32 location=2 vertex=0
    %3 = load_per_vertex_input f32 location=3 vertex=0
    %i = load_per_vertex_input i32 location=4 vertex=0
    %a = load_per_vertex_input f32 location=0 vertex=1
    %4 = CompositeConstruct array<f32, 3> %1 %2 %3
    Store %0 %4
    %b = load_per_vertex_input f32 location=0 vertex=%i
    Branch @next
    @next:
    %5 = AccessChain ptr<Function, f32> %0 %i
    %c = Load f32 %5
    %sum = FAdd f32 %a %c
    ");
}

#[test]
fn leaves_control_outputs() {
    let text = "
        %out = Variable ptr<Output, f32x2> [Location 0, Patch]
        store_output 1.0 location=0 patch
        %x = load_output f32 location=0 component=1 patch";
    assert_unchanged(Stage::TessControl, text, outputs);
}

#[test]
fn leaves_mesh_outputs() {
    let text = "
        %out = Variable ptr<Output, array<f32x2, 3>> [Location 0]
        store_per_vertex_output 1.0 location=0 vertex=0";
    assert_unchanged(Stage::Mesh, text, outputs);
}

#[test]
fn leaves_outputs_that_are_already_stored_whole_at_the_end() {
    let text = "
        %out = Variable ptr<Output, f32x2> [Location 0]
        store_output f32x2(1.0, 2.0) location=0";
    assert_unchanged(Stage::Vertex, text, outputs);
}

#[test]
fn leaves_a_stage_whose_io_is_in_slots() {
    let text = "%out = Variable ptr<Output, f32x2> [Location 0]\nstore_output 1.0 location=0 slot";
    assert_unchanged(Stage::Vertex, text, outputs);
}
