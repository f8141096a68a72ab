//! `scalarize-io`.

use insta::assert_snapshot;

use super::{after, after_with_storage_only};
use crate::Stage;
use crate::io::{Capture, Modes, capture, scalarize_io};
use crate::ir::{Module, Progress};
use crate::testing::{assert_unchanged, main_of, parse};

const MEMORY: &str = "
    %Data = TypeStruct f32x2 [Block]
    [0: Offset 0]
    %ubo = Variable ptr<Uniform, %Data> [DescriptorSet 0, Binding 0]
    %ssbo = Variable ptr<StorageBuffer, %Data> [DescriptorSet 0, Binding 1]
    %shared = Variable ptr<Workgroup, f32x2>
    %from = AccessChain ptr<Uniform, f32x2> %ubo 0
    %a = Load f32x2 %from
    Store %shared %a
    %b = Load f32x2 %shared
    %to = AccessChain ptr<StorageBuffer, f32x2> %ssbo 0 [NonUniform]
    Store %to %b Volatile|Nontemporal";

fn everything(module: &mut Module) -> Progress {
    let modes = Modes::INPUTS | Modes::OUTPUTS | Modes::UBO | Modes::SSBO | Modes::GLOBAL | Modes::SHARED;
    scalarize_io(module, modes, |_, _| true)
}

#[test]
fn splits_plain_interpolated_and_per_vertex_inputs() {
    let text = "
        %at = barycentric_centroid f32x2
        %i = load_input i32x2 location=0 component=2 flat
        %a = load_interpolated_input f32x2 location=1 barycentric=%at centroid relaxed [RelaxedPrecision]
        %b = load_per_vertex_input f32x2 location=2 vertex=1 per_vertex";
    assert_snapshot!(after(Stage::Fragment, text, everything), @"
    %at = barycentric_centroid f32x2
    %0 = load_input i32 location=0 component=2 flat
    %1 = load_input i32 location=0 component=3 flat
    %i = CompositeConstruct i32x2 %0 %1
    %2 = load_interpolated_input f32 location=1 barycentric=%at centroid relaxed [RelaxedPrecision]
    %3 = load_interpolated_input f32 location=1 component=1 barycentric=%at centroid relaxed [RelaxedPrecision]
    %a = CompositeConstruct f32x2 %2 %3 [RelaxedPrecision]
    %4 = load_per_vertex_input f32 location=2 vertex=1 per_vertex
    %5 = load_per_vertex_input f32 location=2 component=1 vertex=1 per_vertex
    %b = CompositeConstruct f32x2 %4 %5
    ");
}

#[test]
fn a_64_bit_lane_takes_two_components_and_keeps_the_offset() {
    let text = "
        %i = load_input i32 location=0
        %d = load_input f64x3 location=1 offset=%i slots=3";
    assert_snapshot!(after(Stage::Vertex, text, everything), @"
    %i = load_input i32 location=0
    %0 = load_input f64 location=1 offset=%i slots=3
    %1 = load_input f64 location=1 component=2 offset=%i slots=3
    %2 = load_input f64 location=2 offset=%i slots=3
    %d = CompositeConstruct f64x3 %0 %1 %2
    ");
}

#[test]
fn splits_output_loads_and_honours_write_masks() {
    let text = "
        %i = load_input i32 location=0 patch
        %a = load_per_vertex_output f32x3 location=0 component=1 vertex=2
        store_per_vertex_output %a location=1 vertex=%i mask=xz";
    assert_snapshot!(after(Stage::TessControl, text, everything), @"
    %i = load_input i32 location=0 patch
    %0 = load_per_vertex_output f32 location=0 component=1 vertex=2
    %1 = load_per_vertex_output f32 location=0 component=2 vertex=2
    %2 = load_per_vertex_output f32 location=0 component=3 vertex=2
    %a = CompositeConstruct f32x3 %0 %1 %2
    store_per_vertex_output %0 location=1 vertex=%i
    store_per_vertex_output %2 location=1 component=2 vertex=%i
    ");
}

#[test]
fn each_piece_keeps_its_stream_and_capture() {
    let text = "
        store_output f32x2(1.0, 2.0) location=3 component=1 stream=2 captured";
    assert_snapshot!(after(Stage::Geometry, text, everything), @"
    store_output 1.0 location=3 component=1 stream=2 captured
    store_output 2.0 location=3 component=2 stream=2 captured
    ");
}

#[test]
fn lowers_io_without_being_asked() {
    let text = "
        %in = Variable ptr<Input, f32x2> [Location 0]
        %out = Variable ptr<Output, f32x2> [Location 0]
        %v = Load f32x2 %in
        Store %out %v";
    assert_snapshot!(after(Stage::Vertex, text, everything), @"
    %0 = load_input f32 location=0
    %1 = load_input f32 location=0 component=1
    %v = CompositeConstruct f32x2 %0 %1
    store_output %0 location=0
    store_output %1 location=0 component=1
    ");
}

#[test]
fn widens_16_bit_values_that_can_only_be_stored() {
    let text = "
        %h = load_input f16x2 location=0
        store_output %h location=0";
    assert_snapshot!(after_with_storage_only(Stage::Vertex, text, everything), @"
    %0 = load_input f16 location=0
    %1 = load_input f16 location=0 component=1
    %2 = FConvert f32 %0
    %3 = FConvert f32 %1
    %4 = CompositeConstruct f32x2 %2 %3
    %h = FConvert f16x2 %4
    %5 = FConvert f32x2 %h
    %6 = CompositeExtract f32 %5 0
    %7 = FConvert f16 %6
    store_output %7 location=0
    %8 = CompositeExtract f32 %5 1
    %9 = FConvert f16 %8
    store_output %9 location=0 component=1
    ");
}

#[test]
fn splits_buffers_and_shared_memory_with_their_access_flags() {
    let text = MEMORY;
    assert_snapshot!(after(Stage::Compute, text, everything), @"
    %from = AccessChain ptr<Uniform, f32x2> %ubo 0
    %0 = AccessChain ptr<Uniform, f32> %from 0u
    %1 = Load f32 %0
    %2 = AccessChain ptr<Uniform, f32> %from 1u
    %3 = Load f32 %2
    %a = CompositeConstruct f32x2 %1 %3
    %4 = AccessChain ptr<Workgroup, f32> %shared 0u
    Store %4 %1
    %5 = AccessChain ptr<Workgroup, f32> %shared 1u
    Store %5 %3
    %6 = AccessChain ptr<Workgroup, f32> %shared 0u
    %7 = Load f32 %6
    %8 = AccessChain ptr<Workgroup, f32> %shared 1u
    %9 = Load f32 %8
    %b = CompositeConstruct f32x2 %7 %9
    %to = AccessChain ptr<StorageBuffer, f32x2> %ssbo 0 [NonUniform]
    %10 = AccessChain ptr<StorageBuffer, f32> %to 0u [NonUniform]
    Store %10 %7 Volatile|Nontemporal
    %11 = AccessChain ptr<StorageBuffer, f32> %to 1u [NonUniform]
    Store %11 %9 Volatile|Nontemporal
    ");
}

#[test]
fn splits_only_the_chosen_modes() {
    let text = MEMORY;
    assert_snapshot!(after(Stage::Compute, text, |m| scalarize_io(m, Modes::UBO, |_, _| true)), @"
    %from = AccessChain ptr<Uniform, f32x2> %ubo 0
    %0 = AccessChain ptr<Uniform, f32> %from 0u
    %1 = Load f32 %0
    %2 = AccessChain ptr<Uniform, f32> %from 1u
    %3 = Load f32 %2
    %a = CompositeConstruct f32x2 %1 %3
    Store %shared %a
    %b = Load f32x2 %shared
    %to = AccessChain ptr<StorageBuffer, f32x2> %ssbo 0 [NonUniform]
    Store %to %b Volatile|Nontemporal
    ");
}

#[test]
fn each_piece_behind_a_physical_pointer_has_its_own_alignment() {
    let text = "
        %Data = TypeStruct f32x3 f32x2x2 [Block]
        [0: Offset 0]
        [1: Offset 16, RowMajor, MatrixStride 8]
        %data = ConvertUToPtr ptr<PhysicalStorageBuffer, %Data> u64(256)
        %vector = AccessChain ptr<PhysicalStorageBuffer, f32x3> %data 0
        Store %vector f32x3(1.0, 2.0, 3.0) Aligned 16
        %matrix = AccessChain ptr<PhysicalStorageBuffer, f32x2x2> %data 1
        %m = Load f32x2x2 %matrix Aligned 16
        %column = AccessChain ptr<PhysicalStorageBuffer, f32x2> %matrix 0
        %c = Load f32x2 %column Aligned 16";
    assert_snapshot!(after(Stage::Compute, text, everything), @"
    %data = ConvertUToPtr ptr<PhysicalStorageBuffer, %Data> u64(256)
    %vector = AccessChain ptr<PhysicalStorageBuffer, f32x3> %data 0
    %0 = AccessChain ptr<PhysicalStorageBuffer, f32> %vector 0u
    Store %0 1.0 Aligned 16
    %1 = AccessChain ptr<PhysicalStorageBuffer, f32> %vector 1u
    Store %1 2.0 Aligned 4
    %2 = AccessChain ptr<PhysicalStorageBuffer, f32> %vector 2u
    Store %2 3.0 Aligned 8
    %matrix = AccessChain ptr<PhysicalStorageBuffer, f32x2x2> %data 1
    %3 = AccessChain ptr<PhysicalStorageBuffer, f32> %matrix 0u 0u
    %4 = Load f32 %3 Aligned 16
    %5 = AccessChain ptr<PhysicalStorageBuffer, f32> %matrix 0u 1u
    %6 = Load f32 %5 Aligned 8
    %7 = CompositeConstruct f32x2 %4 %6
    %8 = AccessChain ptr<PhysicalStorageBuffer, f32> %matrix 1u 0u
    %9 = Load f32 %8 Aligned 4
    %10 = AccessChain ptr<PhysicalStorageBuffer, f32> %matrix 1u 1u
    %11 = Load f32 %10 Aligned 4
    %12 = CompositeConstruct f32x2 %9 %11
    %m = CompositeConstruct f32x2x2 %7 %12
    %column = AccessChain ptr<PhysicalStorageBuffer, f32x2> %matrix 0
    %13 = AccessChain ptr<PhysicalStorageBuffer, f32> %column 0u
    %14 = Load f32 %13 Aligned 16
    %15 = AccessChain ptr<PhysicalStorageBuffer, f32> %column 1u
    %16 = Load f32 %15 Aligned 8
    %c = CompositeConstruct f32x2 %14 %16
    ");
}

#[test]
fn splits_memory_intrinsics() {
    let text = "
        %shared = Variable ptr<Workgroup, array<u32, 4>>
        %a = load_memory f32x2 shared %shared align=16
        store_memory shared %shared base=8 align=16 misalign=8 value=%a non_private";
    assert_snapshot!(after(Stage::Compute, text, everything), @"
    %0 = load_memory f32 shared %shared align=16
    %1 = load_memory f32 shared %shared base=4 align=16 misalign=4
    %a = CompositeConstruct f32x2 %0 %1
    store_memory shared %shared base=8 align=16 misalign=8 value=%0 non_private
    store_memory shared %shared base=12 align=16 misalign=12 value=%1 non_private
    ");
}

#[test]
fn leaves_scalars_locals_push_constants_and_long_arrays() {
    let text = "
        %Data = TypeStruct f32x2 [Block]
        [0: Offset 0]
        %push = Variable ptr<PushConstant, %Data>
        %long = Variable ptr<Workgroup, array<f32, 257>>
        %local = Variable ptr<Function, f32x2>
        %p = AccessChain ptr<PushConstant, f32x2> %push 0
        %a = Load f32x2 %p
        Store %local %a
        %all = Load array<f32, 257> %long
        %x = load_input f32 location=0
        store_output %x location=0";
    assert_unchanged(Stage::Vertex, text, |m| scalarize_io(m, Modes(u32::MAX), |_, _| panic!("the filter was asked")));
}

#[test]
fn splits_only_what_the_filter_accepts() {
    let text = "
        %a = load_input f32x2 location=0
        %b = load_input f32x2 location=1
        store_output %b location=1";
    assert_snapshot!(after(Stage::Vertex, text, |m| scalarize_io(m, Modes::INPUTS, |m, access| m.io(access.inst).unwrap().location == 1)), @"
    %a = load_input f32x2 location=0
    %0 = load_input f32 location=1
    %1 = load_input f32 location=1 component=1
    %b = CompositeConstruct f32x2 %0 %1
    store_output %b location=1
    ");
}

#[test]
fn each_piece_has_its_own_place_in_the_feedback_buffer() {
    let text = "
        ExecutionMode %main Xfb
        %Inner = TypeStruct f32 f64x2
        %Block = TypeStruct f32x2 f32 %Inner [Block]
        [0: Offset 4]
        [2: Offset 16]
        %out = Variable ptr<Output, %Block> [Location 0, XfbBuffer 1, XfbStride 48]
        Store %out null<%Block>";
    let mut module = parse(Stage::Vertex, text);
    everything(&mut module);
    let func = main_of(&module);
    let places: Vec<_> =
        module.func_insts(func).filter_map(|inst| Some(capture(&module, func, &module.io(inst)?))).collect();
    let at = |offset| Some(Capture { buffer: 1, stride: 48, offset });
    assert_eq!(places, [at(4), at(8), None, at(16), at(24), at(32)]);
}
