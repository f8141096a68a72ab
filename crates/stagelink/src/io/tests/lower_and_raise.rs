//! `lower-io`, `fold-io-offsets`, and the way back to variables.

use insta::assert_snapshot;

use super::after;
use crate::Stage;
use crate::io::{fold_io_offsets, lower_io, raise};
use crate::testing::assert_unchanged;

#[test]
fn lowers_each_way_of_reading_a_fragment_input() {
    let text = "
        %smooth = Variable ptr<Input, f32x2> [Location 0, Component 2]
        %linear = Variable ptr<Input, f32> [Location 1, NoPerspective, Centroid]
        %flat = Variable ptr<Input, i32> [Location 2, Flat]
        %raw = Variable ptr<Input, array<f32x3, 3>> [Location 3, PerVertexKHR]
        %face = Variable ptr<Input, f32> [Location 4, PerPrimitiveEXT]
        %a = Load f32x2 %smooth
        %b = Load f32 %linear
        %c = Load i32 %flat
        %p = AccessChain ptr<Input, f32> %raw 2 1
        %d = Load f32 %p
        %e = Load f32 %face
        %f = InterpolateAtOffset f32 %linear %a
        %g = InterpolateAtSample f32x2 %smooth %c
        %h = InterpolateAtCentroid f32x2 %smooth";
    assert_snapshot!(after(Stage::Fragment, text, lower_io), @"
    %0 = barycentric_pixel f32x2
    %a = load_interpolated_input f32x2 location=0 component=2 barycentric=%0
    %1 = barycentric_centroid f32x2 no_perspective
    %b = load_interpolated_input f32 location=1 barycentric=%1 no_perspective centroid
    %c = load_input i32 location=2 flat
    %d = load_per_vertex_input f32 location=3 component=1 vertex=2 per_vertex
    %e = load_per_primitive_input f32 location=4 per_primitive
    %2 = barycentric_at_offset f32x2 %a no_perspective
    %f = load_interpolated_input f32 location=1 barycentric=%2 no_perspective centroid
    %3 = barycentric_at_sample f32x2 %c
    %g = load_interpolated_input f32x2 location=0 component=2 barycentric=%3
    %4 = barycentric_centroid f32x2
    %h = load_interpolated_input f32x2 location=0 component=2 barycentric=%4
    ");
}

#[test]
fn takes_composites_apart_and_counts_offsets_in_slots() {
    let text = "
        %Pair = TypeStruct f64x3 f32x2x2
        %pairs = Variable ptr<Output, array<%Pair, 3>> [Location 1]
        %index = Variable ptr<Input, i32> [Location 0]
        %i = Load i32 %index
        %p = AccessChain ptr<Output, %Pair> %pairs %i
        Store %p null<%Pair>
        %q = AccessChain ptr<Output, f64> %pairs 1 0 2
        Store %q f64(1.0)";
    assert_snapshot!(after(Stage::Vertex, text, lower_io), @"
    %i = load_input i32 location=0
    %0 = IMul i32 %i 4
    store_output f64x3(0.0, 0.0, 0.0) location=1 offset=%0 slots=9
    store_output f32x2(0.0, 0.0) location=3 offset=%0 slots=9
    store_output f32x2(0.0, 0.0) location=4 offset=%0 slots=9
    store_output f64(1.0) location=6
    ");
}

#[test]
fn lowers_built_ins_patches_and_vertices_of_a_control_stage() {
    let text = "
        %PerVertex = TypeStruct f32x4 array<f32, 6> [Block]
        [0: BuiltIn Position]
        [1: BuiltIn ClipDistance]
        %gl_out = Variable ptr<Output, array<%PerVertex, 3>>
        %outer = Variable ptr<Output, array<f32, 4>> [Patch, BuiltIn TessLevelOuter]
        %invocation = Variable ptr<Input, i32> [BuiltIn InvocationId]
        %i = Load i32 %invocation
        %p = AccessChain ptr<Output, f32> %gl_out %i 1 5
        %a = Load f32 %p
        %q = AccessChain ptr<Output, f32> %outer %i
        Store %q %a";
    assert_snapshot!(after(Stage::TessControl, text, lower_io), @"
    %i = Load i32 %invocation
    %a = load_per_vertex_output f32 built_in=ClipDistance location=1 component=1 vertex=%i compact
    store_output %a built_in=TessLevelOuter offset=%i slots=4 patch compact
    ");
}

#[test]
fn an_initializer_and_a_copy_are_stores() {
    let text = "
        %in = Variable ptr<Input, f32> [Location 0]
        %copy = Variable ptr<Output, f32> [Location 0]
        %one = Variable ptr<Output, f32> 1.0 [Location 1]
        CopyMemory %copy %in";
    assert_snapshot!(after(Stage::Vertex, text, lower_io), @"
    %one = Variable ptr<Output, f32> [Location 1]
    store_output 1.0 location=1
    %0 = load_input f32 location=0
    store_output %0 location=0
    ");
}

#[test]
fn leaves_volatile_aliased_and_specialized_variables() {
    let text = "
        %n = SpecConstant u32 2 [SpecId 0]
        %first = Variable ptr<Input, f32> [Location 0]
        %second = Variable ptr<Input, f32> [Location 0]
        %volatile = Variable ptr<Output, f32> [Location 0]
        %open = Variable ptr<Output, array<f32, %n>> [Location 1]
        %a = Load f32 %first
        %b = Load f32 %second
        Store %volatile %a Volatile
        %p = AccessChain ptr<Output, f32> %open 0
        Store %p %b";
    assert_unchanged(Stage::Vertex, text, lower_io);
}

#[test]
fn leaves_a_store_to_a_run_time_component_of_a_shared_output() {
    let text = "
        %shared = Variable ptr<Output, f32x4> [Location 0, Patch]
        %invocation = Variable ptr<Input, i32> [BuiltIn InvocationId]
        %i = Load i32 %invocation
        %p = AccessChain ptr<Output, f32> %shared %i
        Store %p 1.0";
    assert_unchanged(Stage::TessControl, text, lower_io);
}

#[test]
fn folds_constant_offsets_in_slots_or_in_compact_elements() {
    let text = "
        %a = load_input f32x2 location=1 component=2 offset=2 slots=3
        %b = load_input f32 location=1 offset=3 slots=3
        store_output %b built_in=ClipDistance offset=5 slots=8 compact
        store_output %a location=4 offset=-1 slots=2";
    assert_snapshot!(after(Stage::Vertex, text, fold_io_offsets), @"
    %a = load_input f32x2 location=3 component=2
    store_output 0.0 built_in=ClipDistance location=1 component=1 compact
    ");
}

#[test]
fn folding_leaves_run_time_and_specialized_offsets() {
    let text = "
        %n = SpecConstant i32 1 [SpecId 0]
        %i = load_input i32 location=0
        %a = load_input f32 location=1 offset=%i slots=3
        store_output %a location=0 offset=%n slots=2";
    assert_unchanged(Stage::Vertex, text, fold_io_offsets);
}

#[test]
fn raises_an_access_that_spans_variables_or_covers_part_of_one() {
    let text = "
        %x = Variable ptr<Input, f32> [Location 0]
        %zw = Variable ptr<Input, f32x2> [Location 0, Component 2]
        %out = Variable ptr<Output, f32x4> [Location 0]
        %all = load_input f32x4 location=0
        %w = load_input f32 location=0 component=3
        store_output %all location=0 mask=xz
        store_output %w location=0 component=1";
    assert_snapshot!(after(Stage::Vertex, text, raise), @"
    %0 = Load f32 %x
    %1 = Load f32x2 %zw
    %all = CompositeConstruct f32x4 %0 0.0 %1
    %2 = AccessChain ptr<Input, f32> %zw 1u
    %w = Load f32 %2
    %3 = AccessChain ptr<Output, f32> %out 0u
    Store %3 %0
    %4 = CompositeExtract f32 %1 0
    %5 = AccessChain ptr<Output, f32> %out 2u
    Store %5 %4
    %6 = AccessChain ptr<Output, f32> %out 1u
    Store %6 %w
    ");
}

#[test]
fn raises_an_offset_to_one_index_for_each_array() {
    let text = "
        %grid = Variable ptr<Output, array<array<f32, 3>, 2>> [Location 0]
        %index = Variable ptr<Input, u32> [Location 0]
        %i = load_input u32 location=0
        store_output 1.0 location=0 offset=%i slots=6
        store_output 2.0 location=3 offset=%i slots=3
        %row = IMul u32 %i 3u
        store_output 3.0 location=1 offset=%row slots=4";
    assert_snapshot!(after(Stage::Vertex, text, raise), @"
    %i = Load u32 %index
    %0 = UDiv u32 %i 3u
    %1 = UMod u32 %i 3u
    %2 = AccessChain ptr<Output, f32> %grid %0 %1
    Store %2 1.0
    %3 = AccessChain ptr<Output, f32> %grid 1u %i
    Store %3 2.0
    %row = IMul u32 %i 3u
    %4 = AccessChain ptr<Output, f32> %grid %i 1u
    Store %4 3.0
    ");
}

#[test]
fn raises_only_unusual_sampling_to_an_interpolation() {
    let text = "
        %v = Variable ptr<Input, f32> [Location 0, Centroid]
        %usual = barycentric_centroid f32x2
        %a = load_interpolated_input f32 location=0 barycentric=%usual centroid
        %other = barycentric_at_sample f32x2 1
        %b = load_interpolated_input f32 location=0 barycentric=%other centroid";
    assert_snapshot!(after(Stage::Fragment, text, raise), @"
    Capability InterpolationFunction
    %a = Load f32 %v
    %b = InterpolateAtSample f32 %v 1
    ");
}
