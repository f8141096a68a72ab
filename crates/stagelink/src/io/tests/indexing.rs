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
    assert_snapshot!(after(Stage::Vertex, text, everything), @"");
}

#[test]
fn locals_become_selects() {
    let text = "
        %array = Variable ptr<Function, array<f32, 2>>
        %i = load_input i32 location=0
        %p = AccessChain ptr<Function, f32> %array %i
        Store %p 1.0
        %a = Load f32 %p";
    assert_snapshot!(after(Stage::Vertex, text, everything), @"");
}

#[test]
fn run_time_components_become_selects() {
    let text = "
        %i = load_input i32 location=0
        %v = load_input f32x2 location=1
        %a = VectorExtractDynamic f32 %v %i
        %w = VectorInsertDynamic f32x2 %v 1.0 %i";
    assert_snapshot!(after(Stage::Vertex, text, everything), @"");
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
    assert_snapshot!(after(Stage::Compute, text, everything), @"");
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
    assert_snapshot!(after(Stage::Vertex, text, everything), @"");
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
    assert_snapshot!(after(Stage::Vertex, text, pass), @"");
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
