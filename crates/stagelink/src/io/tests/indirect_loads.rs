//! `lower-indirect-io-loads`.

use insta::assert_snapshot;

use super::{after, after_with_storage_only};
use crate::io::{Modes, lower_indirect_io_loads};
use crate::ir::{Module, Progress};
use crate::testing::{assert_unchanged, parse};
use crate::{ErrorKind, Stage};

fn inputs(module: &mut Module) -> Progress {
    lower_indirect_io_loads(module, Modes::INPUTS).unwrap()
}

#[test]
fn loads_of_one_input_share_an_array_at_the_top() {
    let text = "
        %i = load_input i32 location=0
        Branch @later
        @later:
        %y = load_input f32 location=1 component=1 offset=%i slots=2
        %j = IAdd i32 %i 1
        %z = load_input f32 location=1 component=2 offset=%j slots=2
        store_output %y location=0
        store_output %z location=1";
    assert_snapshot!(after(Stage::Vertex, text, inputs), @"
    @0:
    %0 = Variable ptr<Function, array<f32x2, 2>>
    %1 = load_input f32x2 location=1 component=1
    %2 = load_input f32x2 location=2 component=1
    %3 = CompositeConstruct array<f32x2, 2> %1 %2
    Store %0 %3
    %i = load_input i32 location=0
    Branch @later
    @later:
    %4 = AccessChain ptr<Function, f32x2> %0 %i
    %5 = Load f32x2 %4
    %y = CompositeExtract f32 %5 0
    %j = IAdd i32 %i 1
    %6 = AccessChain ptr<Function, f32x2> %0 %j
    %7 = Load f32x2 %6
    %z = CompositeExtract f32 %7 1
    store_output %y location=0
    store_output %z location=1
    ");
}

#[test]
fn loads_only_the_components_that_are_read() {
    let text = "
        %i = load_input i32 location=0
        %v = load_input f32x4 location=1 offset=%i slots=2
        %zy = VectorShuffle f32x2 %v %v 2 1
        store_output %zy location=0";
    assert_snapshot!(after(Stage::Vertex, text, inputs), @"
    %0 = Variable ptr<Function, array<f32x2, 2>>
    %1 = load_input f32x2 location=1 component=1
    %2 = load_input f32x2 location=2 component=1
    %3 = CompositeConstruct array<f32x2, 2> %1 %2
    Store %0 %3
    %i = load_input i32 location=0
    %4 = AccessChain ptr<Function, f32x2> %0 %i
    %5 = Load f32x2 %4
    %v = VectorShuffle f32x4 %5 %5 0 0 1 0
    %zy = VectorShuffle f32x2 %v %v 2 1
    store_output %zy location=0
    ");
}

#[test]
fn loads_only_the_slots_that_the_offset_can_reach() {
    let text = "
        %i = load_input i32 location=0
        %bit = BitwiseAnd i32 %i 1
        %j = IAdd i32 %bit 2
        %v = load_input f32 location=1 offset=%j slots=8
        store_output %v location=0";
    assert_snapshot!(after(Stage::Vertex, text, inputs), @"
    %0 = Variable ptr<Function, array<f32, 2>>
    %1 = load_input f32 location=3
    %2 = load_input f32 location=4
    %3 = CompositeConstruct array<f32, 2> %1 %2
    Store %0 %3
    %i = load_input i32 location=0
    %bit = BitwiseAnd i32 %i 1
    %j = IAdd i32 %bit 2
    %4 = ISub i32 %j 2
    %5 = AccessChain ptr<Function, f32> %0 %4
    %v = Load f32 %5
    store_output %v location=0
    ");
}

#[test]
fn each_way_of_sampling_has_one_array() {
    let text = "
        %i = load_input i32 location=0 flat
        %pixel = barycentric_pixel f32x2
        %a = load_interpolated_input f32 location=1 barycentric=%pixel offset=%i slots=2
        %centroid = barycentric_centroid f32x2
        %b = load_interpolated_input f32 location=1 barycentric=%centroid offset=%i slots=2
        %sample = barycentric_sample f32x2
        %c = load_interpolated_input f32 location=1 barycentric=%sample offset=%i slots=2
        %again = barycentric_centroid f32x2
        %d = load_interpolated_input f32 location=1 barycentric=%again offset=%i slots=2
        %all = CompositeConstruct f32x4 %a %b %c %d
        store_output %all location=0";
    assert_snapshot!(after(Stage::Fragment, text, inputs), @"
    %0 = Variable ptr<Function, array<f32, 2>>
    %1 = Variable ptr<Function, array<f32, 2>>
    %2 = Variable ptr<Function, array<f32, 2>>
    %3 = barycentric_pixel f32x2
    %4 = load_interpolated_input f32 location=1 barycentric=%3
    %5 = load_interpolated_input f32 location=2 barycentric=%3
    %6 = CompositeConstruct array<f32, 2> %4 %5
    Store %2 %6
    %7 = barycentric_centroid f32x2
    %8 = load_interpolated_input f32 location=1 barycentric=%7
    %9 = load_interpolated_input f32 location=2 barycentric=%7
    %10 = CompositeConstruct array<f32, 2> %8 %9
    Store %1 %10
    %11 = barycentric_sample f32x2
    %12 = load_interpolated_input f32 location=1 barycentric=%11
    %13 = load_interpolated_input f32 location=2 barycentric=%11
    %14 = CompositeConstruct array<f32, 2> %12 %13
    Store %0 %14
    %i = load_input i32 location=0 flat
    %pixel = barycentric_pixel f32x2
    %15 = AccessChain ptr<Function, f32> %2 %i
    %a = Load f32 %15
    %centroid = barycentric_centroid f32x2
    %16 = AccessChain ptr<Function, f32> %1 %i
    %b = Load f32 %16
    %sample = barycentric_sample f32x2
    %17 = AccessChain ptr<Function, f32> %0 %i
    %c = Load f32 %17
    %again = barycentric_centroid f32x2
    %18 = AccessChain ptr<Function, f32> %1 %i
    %d = Load f32 %18
    %all = CompositeConstruct f32x4 %a %b %c %d
    store_output %all location=0
    ");
}

#[test]
fn an_offset_or_a_sample_index_fills_the_array_at_the_load() {
    let text = "
        %i = load_input i32 location=0 flat
        %offset = barycentric_at_offset f32x2 f32x2(0.25, 0.25)
        %a = load_interpolated_input f32 location=1 barycentric=%offset offset=%i slots=2
        %sample = barycentric_at_sample f32x2 %i
        %b = load_interpolated_input f32 location=1 barycentric=%sample offset=%i slots=2
        store_output %a location=0
        store_output %b location=1";
    assert_snapshot!(after(Stage::Fragment, text, inputs), @"
    %0 = Variable ptr<Function, array<f32, 2>>
    %1 = Variable ptr<Function, array<f32, 2>>
    %i = load_input i32 location=0 flat
    %offset = barycentric_at_offset f32x2 f32x2(0.25, 0.25)
    %2 = load_interpolated_input f32 location=1 barycentric=%offset
    %3 = load_interpolated_input f32 location=2 barycentric=%offset
    %4 = CompositeConstruct array<f32, 2> %2 %3
    Store %1 %4
    %5 = AccessChain ptr<Function, f32> %1 %i
    %a = Load f32 %5
    %sample = barycentric_at_sample f32x2 %i
    %6 = load_interpolated_input f32 location=1 barycentric=%sample
    %7 = load_interpolated_input f32 location=2 barycentric=%sample
    %8 = CompositeConstruct array<f32, 2> %6 %7
    Store %0 %8
    %9 = AccessChain ptr<Function, f32> %0 %i
    %b = Load f32 %9
    store_output %a location=0
    store_output %b location=1
    ");
}

#[test]
fn each_constant_vertex_has_one_array_and_a_run_time_one_fills_at_the_load() {
    let text = "
        %i = load_per_vertex_input i32 location=0 vertex=0
        %a = load_per_vertex_input f32 location=1 vertex=0 offset=%i slots=2
        %b = load_per_vertex_input f32 location=1 vertex=2 offset=%i slots=2
        %c = load_per_vertex_input f32 location=1 vertex=2u offset=%i slots=2
        %d = load_per_vertex_input f32 location=1 vertex=%i offset=%i slots=2
        %all = CompositeConstruct f32x4 %a %b %c %d
        store_output %all location=0";
    assert_snapshot!(after(Stage::Geometry, text, inputs), @"
    %0 = Variable ptr<Function, array<f32, 2>>
    %1 = Variable ptr<Function, array<f32, 2>>
    %2 = Variable ptr<Function, array<f32, 2>>
    %3 = load_per_vertex_input f32 location=1 vertex=0
    %4 = load_per_vertex_input f32 location=2 vertex=0
    %5 = CompositeConstruct array<f32, 2> %3 %4
    Store %2 %5
    %6 = load_per_vertex_input f32 location=1 vertex=2
    %7 = load_per_vertex_input f32 location=2 vertex=2
    %8 = CompositeConstruct array<f32, 2> %6 %7
    Store %1 %8
    %i = load_per_vertex_input i32 location=0 vertex=0
    %9 = AccessChain ptr<Function, f32> %2 %i
    %a = Load f32 %9
    %10 = AccessChain ptr<Function, f32> %1 %i
    %b = Load f32 %10
    %11 = AccessChain ptr<Function, f32> %1 %i
    %c = Load f32 %11
    %12 = load_per_vertex_input f32 location=1 vertex=%i
    %13 = load_per_vertex_input f32 location=2 vertex=%i
    %14 = CompositeConstruct array<f32, 2> %12 %13
    Store %0 %14
    %15 = AccessChain ptr<Function, f32> %0 %i
    %d = Load f32 %15
    %all = CompositeConstruct f32x4 %a %b %c %d
    store_output %all location=0
    ");
}

#[test]
fn per_vertex_fragment_inputs_work_from_variables() {
    let text = "
        %index = Variable ptr<Input, i32> [Location 0, Flat]
        %raw = Variable ptr<Input, array<array<f32, 2>, 3>> [Location 1, PerVertexKHR]
        %i = Load i32 %index
        %p = AccessChain ptr<Input, f32> %raw 1 %i
        %a = Load f32 %p
        store_output %a location=0";
    assert_snapshot!(after(Stage::Fragment, text, inputs), @"
    %0 = Variable ptr<Function, array<f32, 2>>
    %1 = load_per_vertex_input f32 location=1 vertex=1 per_vertex
    %2 = load_per_vertex_input f32 location=2 vertex=1 per_vertex
    %3 = CompositeConstruct array<f32, 2> %1 %2
    Store %0 %3
    %i = load_input i32 location=0 flat
    %4 = AccessChain ptr<Function, f32> %0 %i
    %a = Load f32 %4
    store_output %a location=0
    ");
}

#[test]
fn control_outputs_fill_the_array_at_the_load() {
    let text = "
        %i = load_per_vertex_input i32 location=0 vertex=0
        %input = load_per_vertex_input f32 location=1 vertex=0 offset=%i slots=2
        store_output %input location=0 offset=%i slots=2 patch
        %a = load_output f32 location=0 offset=%i slots=2 patch
        %b = load_per_vertex_output f32 location=2 vertex=1 offset=%i slots=2
        store_output %a location=4 patch
        store_output %b location=5 patch";
    assert_snapshot!(after(Stage::TessControl, text, |m| lower_indirect_io_loads(m, Modes::OUTPUTS).unwrap()), @"
    %0 = Variable ptr<Function, array<f32, 2>>
    %1 = Variable ptr<Function, array<f32, 2>>
    %i = load_per_vertex_input i32 location=0 vertex=0
    %input = load_per_vertex_input f32 location=1 vertex=0 offset=%i slots=2
    store_output %input location=0 offset=%i slots=2 patch
    %2 = load_output f32 location=0 patch
    %3 = load_output f32 location=1 patch
    %4 = CompositeConstruct array<f32, 2> %2 %3
    Store %1 %4
    %5 = AccessChain ptr<Function, f32> %1 %i
    %a = Load f32 %5
    %6 = load_per_vertex_output f32 location=2 vertex=1
    %7 = load_per_vertex_output f32 location=3 vertex=1
    %8 = CompositeConstruct array<f32, 2> %6 %7
    Store %0 %8
    %9 = AccessChain ptr<Function, f32> %0 %i
    %b = Load f32 %9
    store_output %a location=4 patch
    store_output %b location=5 patch
    ");
}

#[test]
fn compact_arrays_hold_four_elements_to_a_slot() {
    let text = "
        %i = load_input i32 location=0 patch
        %clip = load_per_vertex_input f32 built_in=ClipDistance vertex=0 offset=%i slots=6 compact
        %level = load_input f32 built_in=TessLevelInner offset=%i slots=2 patch compact
        store_output %clip location=0
        store_output %level location=1";
    assert_snapshot!(after(Stage::TessEvaluation, text, inputs), @"
    %0 = Variable ptr<Function, array<f32, 6>>
    %1 = Variable ptr<Function, array<f32, 2>>
    %2 = load_input f32 built_in=TessLevelInner patch compact
    %3 = load_input f32 built_in=TessLevelInner component=1 patch compact
    %4 = CompositeConstruct array<f32, 2> %2 %3
    Store %1 %4
    %5 = load_per_vertex_input f32 built_in=ClipDistance vertex=0 compact
    %6 = load_per_vertex_input f32 built_in=ClipDistance component=1 vertex=0 compact
    %7 = load_per_vertex_input f32 built_in=ClipDistance component=2 vertex=0 compact
    %8 = load_per_vertex_input f32 built_in=ClipDistance component=3 vertex=0 compact
    %9 = load_per_vertex_input f32 built_in=ClipDistance location=1 vertex=0 compact
    %10 = load_per_vertex_input f32 built_in=ClipDistance location=1 component=1 vertex=0 compact
    %11 = CompositeConstruct array<f32, 6> %5 %6 %7 %8 %9 %10
    Store %0 %11
    %i = load_input i32 location=0 patch
    %12 = AccessChain ptr<Function, f32> %0 %i
    %clip = Load f32 %12
    %13 = AccessChain ptr<Function, f32> %1 %i
    %level = Load f32 %13
    store_output %clip location=0
    store_output %level location=1
    ");
}

#[test]
fn a_16_bit_value_keeps_its_width() {
    let text = "
        %i = load_input i32 location=0
        %h = load_input f16x2 location=1 offset=%i slots=2
        store_output %h location=0";
    assert_snapshot!(after(Stage::Vertex, text, inputs), @"
    %0 = Variable ptr<Function, array<f16x2, 2>>
    %1 = load_input f16x2 location=1
    %2 = load_input f16x2 location=2
    %3 = CompositeConstruct array<f16x2, 2> %1 %2
    Store %0 %3
    %i = load_input i32 location=0
    %4 = AccessChain ptr<Function, f16x2> %0 %i
    %h = Load f16x2 %4
    store_output %h location=0
    ");
}

#[test]
fn a_16_bit_value_that_can_only_be_stored_is_widened() {
    let text = "
        %i = load_input i32 location=0
        %h = load_input f16x2 location=1 offset=%i slots=2
        store_output %h location=0";
    assert_snapshot!(after_with_storage_only(Stage::Vertex, text, inputs), @"
    %0 = Variable ptr<Function, array<f32x2, 2>>
    %1 = load_input f16x2 location=1
    %2 = FConvert f32x2 %1
    %3 = load_input f16x2 location=2
    %4 = FConvert f32x2 %3
    %5 = CompositeConstruct array<f32x2, 2> %2 %4
    Store %0 %5
    %i = load_input i32 location=0
    %6 = AccessChain ptr<Function, f32x2> %0 %i
    %7 = Load f32x2 %6
    %h = FConvert f16x2 %7
    store_output %h location=0
    ");
}

#[test]
fn the_upper_half_of_a_dvec4_is_loaded_alone() {
    let text = "
        %i = load_input i32 location=0
        %slot = IMul i32 %i 2
        %d = load_input f64x4 location=1 offset=%slot slots=3
        %w = CompositeExtract f64 %d 3
        store_output %w location=0";
    assert_snapshot!(after(Stage::Vertex, text, inputs), @"
    %0 = Variable ptr<Function, array<f64, 2>>
    %1 = load_input f64 location=2 component=2
    %2 = load_input f64 location=4 component=2
    %3 = CompositeConstruct array<f64, 2> %1 %2
    Store %0 %3
    %i = load_input i32 location=0
    %slot = IMul i32 %i 2
    %4 = AccessChain ptr<Function, f64> %0 %i
    %5 = Load f64 %4
    %d = CompositeConstruct f64x4 %5 %5 %5 %5
    %w = CompositeExtract f64 %d 3
    store_output %w location=0
    ");
}

#[test]
fn a_whole_dvec3_takes_two_elements() {
    let text = "
        %i = load_input i32 location=0
        %slot = IMul i32 %i 2
        %d = load_input f64x3 location=1 offset=%slot slots=3
        store_output %d location=0";
    assert_snapshot!(after(Stage::Vertex, text, inputs), @"
    %0 = Variable ptr<Function, array<f64x2, 4>>
    %1 = load_input f64x2 location=1
    %2 = load_input f64 location=2
    %3 = CompositeConstruct f64x2 %2 %2
    %4 = load_input f64x2 location=3
    %5 = load_input f64 location=4
    %6 = CompositeConstruct f64x2 %5 %5
    %7 = CompositeConstruct array<f64x2, 4> %1 %3 %4 %6
    Store %0 %7
    %i = load_input i32 location=0
    %slot = IMul i32 %i 2
    %8 = AccessChain ptr<Function, f64x2> %0 %slot
    %9 = Load f64x2 %8
    %10 = IAdd i32 %slot 1
    %11 = AccessChain ptr<Function, f64x2> %0 %10
    %12 = Load f64x2 %11
    %d = VectorShuffle f64x3 %9 %12 0 1 2
    store_output %d location=0
    ");
}

#[test]
fn an_input_that_is_not_lowered_is_read_with_selects() {
    let text = "
        %first = Variable ptr<Input, array<f32, 2>> [Location 1]
        %alias = Variable ptr<Input, f32> [Location 2]
        %i = load_input i32 location=0
        %p = AccessChain ptr<Input, f32> %first %i
        %a = Load f32 %p";
    assert_snapshot!(after(Stage::Vertex, text, inputs), @"
    %i = load_input i32 location=0
    %0 = AccessChain ptr<Input, f32> %first 0u
    %1 = Load f32 %0
    %2 = AccessChain ptr<Input, f32> %first 1u
    %3 = Load f32 %2
    %4 = IEqual bool %i 0
    %a = Select f32 %4 %1 %3
    ");
}

#[test]
fn leaves_direct_loads_outputs_and_run_time_vertices() {
    let text = "
        %i = load_per_vertex_input i32 location=0 vertex=0
        %a = load_per_vertex_input f32 location=1 vertex=%i
        store_output %a location=0 offset=%i slots=2 patch
        %b = load_output f32 location=0 offset=%i slots=2 patch";
    assert_unchanged(Stage::TessControl, text, inputs);
}

#[test]
fn outputs_of_another_stage_are_an_error() {
    let mut module = parse(Stage::Vertex, "%out = Variable ptr<Output, f32> [Location 0]\nStore %out 1.0");
    let before = module.to_string();
    let error = lower_indirect_io_loads(&mut module, Modes::OUTPUTS).unwrap_err();
    assert_eq!((error.kind(), module.to_string()), (ErrorKind::Options, before));
    assert_snapshot!(error, @"lower-indirect-io-loads takes `outputs` only for a tessellation control stage");
}
