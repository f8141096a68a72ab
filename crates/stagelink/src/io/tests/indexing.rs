//! `lower-indirect-indexing`.

use insta::assert_snapshot;

use super::after;
use crate::Stage;
use crate::io::{Modes, lower_indirect_indexing};
use crate::ir::{Module, Progress};
use crate::testing::assert_unchanged;

fn everything(module: &mut Module) -> Progress {
    lower_indirect_indexing(module, Modes(u32::MAX), 4)
}

#[test]
fn io_loads_become_selects_and_stores_a_switch() {
    let text = "
        %i = load_input i32 location=0
        %a = load_input f32x2 location=1 offset=%i slots=3
        store_output %a location=0 offset=%i slots=2";
    assert_snapshot!(after(Stage::Vertex, text, everything), @"
    @0:
    %i = load_input i32 location=0
    %0 = load_input f32x2 location=1
    %1 = load_input f32x2 location=2
    %2 = load_input f32x2 location=3
    %3 = IEqual bool %i 0
    %4 = Select f32x2 %3 %0 %2
    %5 = IEqual bool %i 1
    %a = Select f32x2 %5 %1 %4
    SelectionMerge @3
    Switch %i @3 0 @1 1 @2
    @1:
    store_output %a location=0
    Branch @3
    @2:
    store_output %a location=1
    Branch @3
    @3:
    ");
}

#[test]
fn locals_become_selects() {
    let text = "
        %array = Variable ptr<Function, array<f32, 2>>
        %i = load_input i32 location=0
        %p = AccessChain ptr<Function, f32> %array %i
        Store %p 1.0
        %a = Load f32 %p";
    assert_snapshot!(after(Stage::Vertex, text, everything), @"
    %array = Variable ptr<Function, array<f32, 2>>
    %i = load_input i32 location=0
    %0 = AccessChain ptr<Function, f32> %array 0u
    %1 = Load f32 %0
    %2 = IEqual bool %i 0
    %3 = Select f32 %2 1.0 %1
    Store %0 %3
    %4 = AccessChain ptr<Function, f32> %array 1u
    %5 = Load f32 %4
    %6 = IEqual bool %i 1
    %7 = Select f32 %6 1.0 %5
    Store %4 %7
    %8 = AccessChain ptr<Function, f32> %array 0u
    %9 = Load f32 %8
    %10 = AccessChain ptr<Function, f32> %array 1u
    %11 = Load f32 %10
    %12 = IEqual bool %i 0
    %a = Select f32 %12 %9 %11
    ");
}

#[test]
fn run_time_components_become_selects() {
    let text = "
        %i = load_input i32 location=0
        %v = load_input f32x2 location=1
        %a = VectorExtractDynamic f32 %v %i
        %w = VectorInsertDynamic f32x2 %v 1.0 %i";
    assert_snapshot!(after(Stage::Vertex, text, everything), @"
    %i = load_input i32 location=0
    %v = load_input f32x2 location=1
    %0 = CompositeExtract f32 %v 0
    %1 = CompositeExtract f32 %v 1
    %2 = IEqual bool %i 0
    %a = Select f32 %2 %0 %1
    %3 = CompositeInsert f32x2 1.0 %v 0
    %4 = CompositeInsert f32x2 1.0 %v 1
    %5 = IEqual bool %i 0
    %w = Select f32x2 %5 %3 %4
    ");
}

#[test]
fn two_indices_into_shared_memory_share_one_switch() {
    let text = "
        %grid = Variable ptr<Workgroup, array<array<f32, 2>, 2>>
        %i = IAdd i32 0 1
        %j = IAdd u32 0u 1u
        %row = AccessChain ptr<Workgroup, array<f32, 2>> %grid %i
        %p = AccessChain ptr<Workgroup, f32> %row %j
        %a = Load f32 %p";
    assert_snapshot!(after(Stage::Compute, text, everything), @"
    @0:
    %i = IAdd i32 0 1
    %j = IAdd u32 0u 1u
    %0 = IMul i32 %i 2
    %1 = IAdd i32 %0 %j
    SelectionMerge @5
    Switch %1 @1 0 @2 1 @3 2 @4
    @1:
    %2 = AccessChain ptr<Workgroup, f32> %grid 1u 1u
    %3 = Load f32 %2
    Branch @5
    @2:
    %4 = AccessChain ptr<Workgroup, f32> %grid 0u 0u
    %5 = Load f32 %4
    Branch @5
    @3:
    %6 = AccessChain ptr<Workgroup, f32> %grid 0u 1u
    %7 = Load f32 %6
    Branch @5
    @4:
    %8 = AccessChain ptr<Workgroup, f32> %grid 1u 0u
    %9 = Load f32 %8
    Branch @5
    @5:
    %a = Phi f32 %3 @1 %5 @2 %7 @3 %9 @4
    ");
}

#[test]
fn splits_a_loop_header_and_keeps_a_sampled_image_with_its_user() {
    let text = "
        %Image = TypeImage f32 2D 0 0 0 1 Unknown
        %Sampler = TypeSampler
        %Sampled = TypeSampledImage %Image
        %image = Variable ptr<UniformConstant, %Image> [DescriptorSet 0, Binding 0]
        %sampler = Variable ptr<UniformConstant, %Sampler> [DescriptorSet 0, Binding 1]
        @entry:
        %t = Load %Image %image
        %s = Load %Sampler %sampler
        Branch @loop
        @loop:
        %i = Phi i32 0 @entry %next @loop
        %both = SampledImage %Sampled %t %s
        store_output 1.0 location=0 offset=%i slots=2
        %texel = ImageSampleExplicitLod f32x4 %both null<f32x2> Lod 0.0
        %next = IAdd i32 %i 1
        %more = SLessThan bool %next 2
        LoopMerge @end @loop
        BranchConditional %more @loop @end
        @end:";
    assert_snapshot!(after(Stage::Vertex, text, everything), @"
    @entry:
    %t = Load %Image %image
    %s = Load %Sampler %sampler
    Branch @loop
    @loop:
    %i = Phi i32 0 @entry %next @3
    LoopMerge @end @0
    Branch @0
    @0:
    %t#2 = Load %Image %image
    %s#2 = Load %Sampler %sampler
    %both = SampledImage %Sampled %t#2 %s#2
    SelectionMerge @3
    Switch %i @3 0 @1 1 @2
    @1:
    store_output 1.0 location=0
    Branch @3
    @2:
    store_output 1.0 location=1
    Branch @3
    @3:
    %t#3 = Load %Image %image
    %s#3 = Load %Sampler %sampler
    %both#2 = SampledImage %Sampled %t#3 %s#3
    %texel = ImageSampleExplicitLod f32x4 %both#2 null<f32x2> Lod 0.0
    %next = IAdd i32 %i 1
    %more = SLessThan bool %next 2
    BranchConditional %more @loop @end
    @end:
    ");
}

#[test]
fn a_vector_is_selected_lane_by_lane_before_spirv_1_4() {
    let text = "
        %i = load_input i32 location=0
        %a = load_input f32x2 location=1 offset=%i slots=2";
    let pass = |module: &mut Module| {
        let version = std::mem::replace(&mut module.version, 0x1_0000);
        let progress = everything(module);
        module.version = version;
        progress
    };
    assert_snapshot!(after(Stage::Vertex, text, pass), @"
    %i = load_input i32 location=0
    %0 = load_input f32x2 location=1
    %1 = load_input f32x2 location=2
    %2 = IEqual bool %i 0
    %3 = CompositeConstruct boolx2 %2 %2
    %a = Select f32x2 %3 %0 %1
    ");
}

#[test]
fn leaves_long_arrays_vertices_descriptors_and_unknown_lengths() {
    let text = "
        %Open = TypeRuntimeArray f32 [ArrayStride 4]
        %Data = TypeStruct %Open [Block]
        [0: Offset 0]
        %buffers = Variable ptr<StorageBuffer, array<%Data, 2>> [DescriptorSet 0, Binding 0]
        %pinned = Variable ptr<Input, array<f32, 3>> [Location 6, Volatile]
        %i = load_per_vertex_input i32 location=0 vertex=0
        %a = load_per_vertex_input f32 location=1 vertex=%i offset=%i slots=5
        %p = AccessChain ptr<StorageBuffer, f32> %buffers %i 0 %i
        Store %p %a
        %q = AccessChain ptr<Input, f32> %pinned %i
        %b = Load f32 %q";
    assert_unchanged(Stage::TessControl, text, everything);
}

#[test]
fn leaves_the_modes_that_are_not_chosen() {
    let text = "
        %array = Variable ptr<Function, array<f32, 2>>
        %i = load_input i32 location=0
        %a = load_input f32 location=1 offset=%i slots=2
        %p = AccessChain ptr<Function, f32> %array %i
        Store %p %a";
    assert_unchanged(Stage::Vertex, text, |m| lower_indirect_indexing(m, Modes::OUTPUTS, 4));
}
