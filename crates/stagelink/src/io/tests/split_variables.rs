//! `scalarize-io-variables`.

use insta::assert_snapshot;

use super::after;
use crate::Stage;
use crate::io::{Modes, scalarize_io_variables};
use crate::ir::{Module, Progress};
use crate::testing::assert_unchanged;

fn varyings(module: &mut Module) -> Progress {
    scalarize_io_variables(module, Modes::INPUTS | Modes::OUTPUTS)
}

#[test]
fn splits_through_loads_interpolations_and_per_vertex_reads() {
    let text = "
        %uv = Variable ptr<Input, f32x2> [RelaxedPrecision, Location 0, Component 1, NoPerspective]
        %raw = Variable ptr<Input, array<f32x2, 3>> [Location 1, PerVertexKHR]
        %a = Load f32x2 %uv
        %b = InterpolateAtOffset f32x2 %uv %a
        %p = AccessChain ptr<Input, f32> %raw 2 1
        %c = Load f32 %p";
    assert_snapshot!(after(Stage::Fragment, text, varyings), @"
    Capability InterpolationFunction
    %uv_x = Variable ptr<Input, f32> [RelaxedPrecision, Location 0, Component 1, NoPerspective]
    %uv_y = Variable ptr<Input, f32> [RelaxedPrecision, Location 0, Component 2, NoPerspective]
    %raw_x = Variable ptr<Input, array<f32, 3>> [Location 1, PerVertexKHR]
    %raw_y = Variable ptr<Input, array<f32, 3>> [Location 1, Component 1, PerVertexKHR]
    %0 = Load f32 %uv_x
    %1 = Load f32 %uv_y
    %a = CompositeConstruct f32x2 %0 %1
    %2 = InterpolateAtOffset f32 %uv_x %a
    %3 = InterpolateAtOffset f32 %uv_y %a
    %b = CompositeConstruct f32x2 %2 %3
    %4 = AccessChain ptr<Input, f32> %raw_y 2
    %c = Load f32 %4
    ");
}

#[test]
fn keeps_array_levels_and_run_time_indices() {
    let text = "
        %in = Variable ptr<Input, array<array<f32x2, 4>, 3>> [Location 0]
        %out = Variable ptr<Output, array<f32x2, 4>> [Location 2, Stream 1]
        %id = Variable ptr<Input, i32> [BuiltIn InvocationId]
        %i = Load i32 %id
        %p = AccessChain ptr<Input, f32x2> %in 1 %i
        %v = Load f32x2 %p
        %q = AccessChain ptr<Output, f32x2> %out %i
        Store %q %v";
    assert_snapshot!(after(Stage::Geometry, text, varyings), @"
    %in_x = Variable ptr<Input, array<array<f32, 4>, 3>> [Location 0]
    %in_y = Variable ptr<Input, array<array<f32, 4>, 3>> [Location 0, Component 1]
    %out_x = Variable ptr<Output, array<f32, 4>> [Location 2, Stream 1]
    %out_y = Variable ptr<Output, array<f32, 4>> [Location 2, Component 1, Stream 1]
    %i = Load i32 %id
    %0 = AccessChain ptr<Input, f32> %in_x 1 %i
    %1 = Load f32 %0
    %2 = AccessChain ptr<Input, f32> %in_y 1 %i
    %3 = Load f32 %2
    %v = CompositeConstruct f32x2 %1 %3
    %4 = AccessChain ptr<Output, f32> %out_x %i
    Store %4 %1
    %5 = AccessChain ptr<Output, f32> %out_y %i
    Store %5 %3
    ");
}

#[test]
fn splits_patch_64_bit_matrix_and_struct_varyings() {
    let text = "
        %Block = TypeStruct f32x2 i32 [Block]
        [0: \"uv\", Location 7]
        [1: \"id\", Location 5, Flat]
        %wide = Variable ptr<Input, f64x3> [Location 0, Patch]
        %matrix = Variable ptr<Output, f32x2x3> [Location 0]
        %block = Variable ptr<Output, %Block>
        %d = Load f64x3 %wide
        %p = AccessChain ptr<Output, f32x2> %matrix 2
        Store %p f32x2(1.0, 2.0)
        Store %block null<%Block>";
    assert_snapshot!(after(Stage::TessEvaluation, text, varyings), @"
    %wide_x = Variable ptr<Input, f64> [Location 0, Patch]
    %wide_y = Variable ptr<Input, f64> [Location 0, Component 2, Patch]
    %wide_z = Variable ptr<Input, f64> [Location 1, Patch]
    %matrix_x = Variable ptr<Output, array<f32, 3>> [Location 0]
    %matrix_y = Variable ptr<Output, array<f32, 3>> [Location 0, Component 1]
    %block_uv_x = Variable ptr<Output, f32> [Location 7]
    %block_uv_y = Variable ptr<Output, f32> [Location 7, Component 1]
    %block_id = Variable ptr<Output, i32> [Location 5, Flat]
    %0 = Load f64 %wide_x
    %1 = Load f64 %wide_y
    %2 = Load f64 %wide_z
    %d = CompositeConstruct f64x3 %0 %1 %2
    %3 = AccessChain ptr<Output, f32> %matrix_x 2u
    Store %3 1.0
    %4 = AccessChain ptr<Output, f32> %matrix_y 2u
    Store %4 2.0
    Store %block_uv_x 0.0
    Store %block_uv_y 0.0
    Store %block_id 0
    ");
}

#[test]
fn an_array_with_gaps_becomes_variables_for_each_element() {
    let text = "
        %Pair = TypeStruct f32 array<f32, 2>
        %pairs = Variable ptr<Input, array<%Pair, 2>> [Location 1, Flat]
        %index = Variable ptr<Input, i32> [Location 0, Flat]
        %i = Load i32 %index
        %p = AccessChain ptr<Input, f32> %pairs %i 0
        %a = Load f32 %p
        %q = AccessChain ptr<Input, f32> %pairs 1 1 %i
        %b = Load f32 %q";
    assert_snapshot!(after(Stage::Fragment, text, varyings), @"
    %pairs_0_0 = Variable ptr<Input, f32> [Location 1, Flat]
    %pairs_0_1 = Variable ptr<Input, array<f32, 2>> [Location 2, Flat]
    %pairs_1_0 = Variable ptr<Input, f32> [Location 4, Flat]
    %pairs_1_1 = Variable ptr<Input, array<f32, 2>> [Location 5, Flat]
    %i = Load i32 %index
    %0 = IMul i32 %i 3
    %1 = Load f32 %pairs_0_0
    %2 = Load f32 %pairs_1_0
    %3 = IEqual bool %0 0
    %a = Select f32 %3 %1 %2
    %4 = AccessChain ptr<Input, f32> %pairs_1_1 %i
    %b = Load f32 %4
    ");
}

#[test]
fn a_run_time_component_of_a_shared_output_becomes_a_branch() {
    let text = "
        %shared = Variable ptr<Output, f32x2> [Location 0, Patch]
        %invocation = Variable ptr<Input, i32> [BuiltIn InvocationId]
        %i = Load i32 %invocation
        %p = AccessChain ptr<Output, f32> %shared %i
        Store %p 1.0";
    assert_snapshot!(after(Stage::TessControl, text, varyings), @"
    %shared_x = Variable ptr<Output, f32> [Location 0, Patch]
    %shared_y = Variable ptr<Output, f32> [Location 0, Component 1, Patch]
    @0:
    %i = Load i32 %invocation
    SelectionMerge @3
    Switch %i @3 0 @1 1 @2
    @1:
    Store %shared_x 1.0
    Branch @3
    @2:
    Store %shared_y 1.0
    Branch @3
    @3:
    ");
}

#[test]
fn splits_attributes_on_request() {
    let text = "
        %position = Variable ptr<Input, f32x2> [Location 0]
        %p = Load f32x2 %position";
    assert_snapshot!(after(Stage::Vertex, text, |m| scalarize_io_variables(m, Modes::ATTRIBUTES)), @"
    %position_x = Variable ptr<Input, f32> [Location 0]
    %position_y = Variable ptr<Input, f32> [Location 0, Component 1]
    %0 = Load f32 %position_x
    %1 = Load f32 %position_y
    %p = CompositeConstruct f32x2 %0 %1
    ");
}

#[test]
fn lowered_io_stays_lowered() {
    let text = "
        %out = Variable ptr<Output, f32x2> [Location 0]
        store_output f32x2(1.0, 2.0) location=0";
    assert_snapshot!(after(Stage::Vertex, text, varyings), @"
    %out_x = Variable ptr<Output, f32> [Location 0]
    %out_y = Variable ptr<Output, f32> [Location 0, Component 1]
    store_output f32x2(1.0, 2.0) location=0
    ");
}

#[test]
fn leaves_attributes_built_ins_captured_outputs_and_scalars() {
    let text = "
        ExecutionMode %main Xfb
        %in = Variable ptr<Input, f32x4> [Location 0]
        %position = Variable ptr<Output, f32x4> [BuiltIn Position]
        %captured = Variable ptr<Output, f32x4> [Location 0, XfbBuffer 0, XfbStride 16, Offset 0]
        %scalars = Variable ptr<Output, array<f32, 2>> [Location 1]
        %v = Load f32x4 %in
        Store %position %v
        Store %captured %v
        Store %scalars null<array<f32, 2>>";
    assert_unchanged(Stage::Vertex, text, varyings);
}

#[test]
fn leaves_fragment_outputs() {
    let text = "
        %color = Variable ptr<Output, f32x4> [Location 0]
        Store %color null<f32x4>";
    assert_unchanged(Stage::Fragment, text, varyings);
}
