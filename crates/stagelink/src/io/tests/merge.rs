//! `vectorize-io` and `combine-stores`.

use insta::assert_snapshot;

use super::{after, after_with_storage_only};
use crate::Stage;
use crate::io::{Modes, combine_stores, vectorize_io};
use crate::ir::{Module, Progress};
use crate::testing::assert_unchanged;

fn vectorize(module: &mut Module) -> Progress {
    vectorize_io(module, Modes::INPUTS | Modes::OUTPUTS)
}

#[test]
fn gives_each_slot_one_load_and_one_store() {
    let text = "
        %w = load_input f32 location=0 component=3 relaxed
        %y = load_input f32 location=0 component=1
        %other = load_input f32 location=1
        store_output %w location=0
        store_output %other location=1
        store_output %y location=0 component=2 invariant";
    assert_snapshot!(after(Stage::Vertex, text, vectorize), @"
    %0 = load_input f32x3 location=0 component=1
    %w = CompositeExtract f32 %0 2
    %y = CompositeExtract f32 %0 0
    %other = load_input f32 location=1
    store_output %other location=1
    %1 = VectorShuffle f32x3 %0 %0 2 2 0
    store_output %1 location=0 mask=xz invariant
    ");
}

#[test]
fn input_loads_meet_where_they_are_all_dominated() {
    let text = "
        %c = load_input i32 location=1 flat
        %test = IEqual bool %c 0
        SelectionMerge @end
        BranchConditional %test @yes @no
        @yes:
        %here = barycentric_pixel f32x2
        %y = load_interpolated_input f32 location=0 component=1 barycentric=%here
        Branch @end
        @no:
        %there = barycentric_pixel f32x2
        %x = load_interpolated_input f32 location=0 barycentric=%there
        Branch @end
        @end:
        %v = Phi f32 %y @yes %x @no
        store_output %v location=0";
    assert_snapshot!(after(Stage::Fragment, text, vectorize), @"
    @0:
    %c = load_input i32 location=1 flat
    %test = IEqual bool %c 0
    %0 = barycentric_pixel f32x2
    %1 = load_interpolated_input f32x2 location=0 barycentric=%0
    SelectionMerge @end
    BranchConditional %test @yes @no
    @yes:
    %here = barycentric_pixel f32x2
    %y = CompositeExtract f32 %1 1
    Branch @end
    @no:
    %there = barycentric_pixel f32x2
    %x = CompositeExtract f32 %1 0
    Branch @end
    @end:
    %v = Phi f32 %y @yes %x @no
    store_output %v location=0
    ");
}

#[test]
fn shared_outputs_keep_their_masks() {
    let text = "
        %i = load_per_vertex_input i32 location=0 vertex=0
        %x = load_per_vertex_output f32 location=1 vertex=%i
        %y = load_per_vertex_output f32 location=1 component=1 vertex=%i
        store_per_vertex_output %x location=0 vertex=%i
        store_per_vertex_output %y location=0 component=2 vertex=%i";
    assert_snapshot!(after(Stage::TessControl, text, vectorize), @"
    %i = load_per_vertex_input i32 location=0 vertex=0
    %0 = load_per_vertex_output f32x2 location=1 vertex=%i
    %x = CompositeExtract f32 %0 0
    %y = CompositeExtract f32 %0 1
    %1 = VectorShuffle f32x3 %0 %0 0 0 1
    store_per_vertex_output %1 location=0 vertex=%i mask=xz
    ");
}

#[test]
fn merges_compact_and_64_bit_lanes() {
    let text = "
        %wide = Variable ptr<Input, f64x3> [Location 0]
        %y = load_input f64 location=0 component=2
        %z = load_input f64 location=1
        store_output 1.0 built_in=ClipDistance component=2 compact
        store_output 2.0 built_in=ClipDistance component=3 compact
        store_output 3.0 built_in=ClipDistance location=1 compact";
    assert_snapshot!(after(Stage::Vertex, text, vectorize), @"
    %0 = load_input f64x3 location=0
    %y = CompositeExtract f64 %0 1
    %z = CompositeExtract f64 %0 2
    store_output f32x2(1.0, 2.0) built_in=ClipDistance component=2 compact
    store_output 3.0 built_in=ClipDistance location=1 compact
    ");
}

#[test]
fn widens_16_bit_values_that_can_only_be_stored() {
    let text = "
        %x = load_input f16 location=0
        %y = load_input f16 location=0 component=1
        store_output %y location=0";
    assert_snapshot!(after_with_storage_only(Stage::Vertex, text, vectorize), @"
    %0 = load_input f16x2 location=0
    %1 = FConvert f32x2 %0
    %2 = CompositeExtract f32 %1 0
    %x = FConvert f16 %2
    %3 = FConvert f32x2 %0
    %4 = CompositeExtract f32 %3 1
    %y = FConvert f16 %4
    store_output %y location=0
    ");
}

#[test]
fn keeps_types_sampling_vertices_and_offsets_apart() {
    let text = "
        %i = load_input i32 location=0 flat
        %f = load_input f32 location=0 component=1 flat
        %pixel = barycentric_pixel f32x2
        %centroid = barycentric_centroid f32x2
        %a = load_interpolated_input f32 location=1 barycentric=%pixel
        %b = load_interpolated_input f32 location=1 component=1 barycentric=%centroid
        %c = load_per_vertex_input f32 location=2 vertex=0 per_vertex
        %d = load_per_vertex_input f32 location=2 component=1 vertex=1 per_vertex
        %e = load_input f32 location=3 offset=%i slots=2 flat
        %g = load_input f32 location=3 component=1 flat";
    assert_unchanged(Stage::Fragment, text, vectorize);
}

#[test]
fn nothing_merges_across_a_barrier_a_read_or_a_store_that_may_alias() {
    let text = "
        %i = load_per_vertex_input i32 location=0 vertex=0
        store_output 1.0 location=0 patch
        ControlBarrier 2u 4u 0u
        store_output 2.0 location=0 component=1 patch
        %y = load_output f32 location=0 component=1 patch
        store_output %y location=0 component=2 patch
        %z = load_output f32 location=0 component=2 patch
        store_per_vertex_output 1.0 location=1 vertex=0
        store_per_vertex_output 2.0 location=1 vertex=%i
        store_per_vertex_output 3.0 location=1 component=1 vertex=0
        store_output 1.0 location=3 patch
        store_output 2.0 location=2 offset=%i slots=2 patch
        store_output 3.0 location=3 component=1 patch";
    assert_unchanged(Stage::TessControl, text, vectorize);
    assert_unchanged(Stage::TessControl, text, combine_stores);
}

#[test]
fn nothing_merges_across_an_emit_or_between_streams() {
    let text = "
        store_output 1.0 location=0
        EmitVertex
        store_output 2.0 location=0 component=1
        store_output 3.0 location=0 component=2 stream=1";
    assert_unchanged(Stage::Geometry, text, vectorize);
}

#[test]
fn leaves_the_modes_that_are_not_chosen() {
    let text = "
        %x = load_input f32 location=0
        %y = load_input f32 location=0 component=1";
    assert_unchanged(Stage::Vertex, text, |m| vectorize_io(m, Modes::OUTPUTS));
}

#[test]
fn combines_the_stores_of_each_vector_and_drops_what_is_overwritten() {
    let text = "
        %low = Variable ptr<Output, f32x2> [Location 0]
        %high = Variable ptr<Output, f32x2> [Location 0, Component 2]
        %x = load_input f32 location=0
        %y = load_input f32 location=0 component=1
        store_output f32x2(1.0, 2.0) location=0
        store_output %x location=0 component=2
        store_output %x location=0 component=1
        store_output %y location=0 component=3";
    assert_snapshot!(after(Stage::Vertex, text, combine_stores), @"
    %x = load_input f32 location=0
    %y = load_input f32 location=0 component=1
    %0 = CompositeConstruct f32x2 1.0 %x
    store_output %0 location=0
    %1 = CompositeConstruct f32x2 %x %y
    store_output %1 location=0 component=2
    ");
}

#[test]
fn combined_mesh_stores_keep_their_mask() {
    let text = "
        %colors = Variable ptr<Output, array<f32x4, 2>> [Location 0, PerPrimitiveEXT]
        %x = AccessChain ptr<Output, f32> %colors 1 0
        Store %x 1.0
        %w = AccessChain ptr<Output, f32> %colors 1 3
        Store %w 2.0";
    assert_snapshot!(after(Stage::Mesh, text, combine_stores), @"store_per_primitive_output f32x4(1.0, 1.0, 1.0, 2.0) location=0 vertex=1 mask=xw per_primitive");
}

#[test]
fn temporaries_and_clean_up_leave_one_load_and_one_whole_store_for_a_slot() {
    let text = "
        %out = Variable ptr<Output, f32x2> [Location 0]
        %x = load_input f32 location=0
        store_output %x location=0
        store_output 0.0 location=0 component=1
        %test = FOrdLessThan bool %x 0.0
        SelectionMerge @end
        BranchConditional %test @then @end
        @then:
        %y = load_input f32 location=0 component=1
        store_output %y location=0 component=1
        Branch @end
        @end:";
    let mut module = crate::testing::parse(Stage::Vertex, text);
    crate::io::io_to_temporaries(&mut module, Modes::OUTPUTS);
    crate::passes::optimize(&mut module, false);
    vectorize(&mut module);
    let result = module.to_string();
    let accesses = result.lines().filter_map(|line| line.find("load_").or(line.find("store_")).map(|at| &line[at..]));
    let without_values =
        |line: &str| line.split(' ').filter(|word| !word.starts_with('%')).collect::<Vec<_>>().join(" ");
    assert_eq!(
        accesses.map(without_values).collect::<Vec<_>>(),
        ["load_input f32x2 location=0", "store_output location=0"]
    );
}
