//! Tests of the layouts, of the rewrite to them and back, and of the check that runs stores against loads.

use insta::assert_snapshot;

use super::*;
use crate::backend::{Domain, named};
use crate::ir::BuiltIn;
use crate::testing::{assert_unchanged, bare, parse, run_pass};

fn show(layout: &Layout) -> String {
    let maps = [("patch", layout.patch()), ("vertex", Some(layout.vertex())), ("primitive", Some(layout.primitive()))];
    let mut lines = Vec::new();
    for (name, map) in maps.into_iter().filter_map(|(name, map)| Some((name, map.filter(|map| map.slots() > 0)?))) {
        lines.push(format!("{name}: {} slots", map.slots()));
        for slot in 0..map.slots() {
            let names: Vec<_> = (map.contents().filter(|(place, _)| place.slot == slot))
                .map(|(place, content)| match content {
                    Content::Location(location) => format!("location {location}"),
                    Content::BuiltIn(it, element) => {
                        format!("{}={it:?}[{element}]", ["x", "y", "z", "w"][place.component as usize])
                    }
                })
                .collect();
            lines.extend((!names.is_empty()).then(|| format!("  {slot}: {}", names.join(" "))));
        }
    }
    lines.join("\n")
}

fn packed(producer: (Stage, &str), consumer: (Stage, &str), target: &Target) -> Layout {
    let [producer, consumer] = [producer, consumer].map(|(stage, text)| parse(stage, text));
    shared_layout(&producer, &consumer, &Target { validate: true, ..target.clone() }).unwrap()
}

fn own(stage: Stage, text: &str, direction: Direction) -> Result<Layout, Error> {
    own_layout(&parse(stage, text), direction, &Target::scalar())
}

fn assigned(stage: Stage, text: &str, direction: Direction, layout: &Layout) -> String {
    run_pass(stage, text, |module| assign::assign(module, direction, layout))
}

const VERTEX: &str = "
    %a = load_input f32x4 location=3
    %b = load_input f32 location=9 component=2
    store_output %a built_in=Position
    store_output %b built_in=PointSize
    store_output %b built_in=ClipDistance component=2 compact
    store_output %b built_in=CullDistance component=1 compact
    store_output %a location=5
    store_output %b location=20 component=1";
const FRAGMENT: &str = "
    %a = load_input f32x4 location=5 flat
    %b = load_input f32 location=20 component=1 flat
    %layer = load_input i32 built_in=Layer flat
    store_output %a location=5";

#[test]
fn a_packed_entry_has_header_position_distances_and_varyings() {
    let layout = packed((Stage::Vertex, VERTEX), (Stage::Fragment, FRAGMENT), &Target::scalar());
    assert_snapshot!(show(&layout), @"
    vertex: 6 slots
      0: w=PointSize[0]
      1: x=Position[0] y=Position[1] z=Position[2] w=Position[3]
      2: z=ClipDistance[2]
      3: x=CullDistance[1]
      4: location 5
      5: location 20
    ");
    assert_snapshot!(assigned(Stage::Vertex, VERTEX, Direction::Output, &layout), @"
    %a = load_input f32x4 location=3
    %b = load_input f32 location=9 component=2
    store_output %a location=1 slot
    store_output %b location=0 component=3 slot
    store_output %b location=2 component=2 slot
    store_output %b location=3 slot
    store_output %a location=4 slot
    store_output %b location=5 component=1 slot
    ");
    assert_snapshot!(assigned(Stage::Fragment, FRAGMENT, Direction::Input, &layout), @"
    %a = load_input f32x4 location=4 flat slot
    %b = load_input f32 location=5 component=1 flat slot
    %layer = load_input i32 built_in=Layer flat
    store_output %a location=5
    ");
}

#[test]
fn separate_stages_agree_without_knowing_each_other() {
    let outputs = own(Stage::Vertex, VERTEX, Direction::Output).unwrap();
    let inputs = own(Stage::Fragment, "%b = load_input f32 location=20 flat", Direction::Input).unwrap();
    assert_snapshot!(show(&outputs), @"
    vertex: 28 slots
      0: w=PointSize[0]
      1: x=Position[0] y=Position[1] z=Position[2] w=Position[3]
      2: z=ClipDistance[2]
      4: y=CullDistance[1]
      12: location 5
      27: location 20
    ");
    assert_eq!(inputs.vertex().place(Content::Location(20)), Some(Place { slot: 27, component: 0 }));
}

#[test]
fn a_fixed_layout_refuses_what_it_has_no_room_for() {
    let distance = own(Stage::Vertex, "store_output 1.0 built_in=ClipDistance location=2 compact", Direction::Output);
    assert_eq!(distance.unwrap_err().to_string(), "a fixed layout holds 8 elements of ClipDistance");
    let patch =
        |location| own(Stage::TessControl, &format!("store_output 1.0 location={location} patch"), Direction::Output);
    assert_eq!(patch(31).unwrap().patch().unwrap().slots(), 34);
    assert_eq!(patch(32).unwrap_err().to_string(), "a fixed patch holds locations below 32");
}

#[test]
fn a_patch_past_the_limits_is_refused() {
    let refusal = |vertices, slots| {
        let text = format!(
            "ExecutionMode %main OutputVertices {vertices}
             store_per_vertex_output 1.0 location=0 vertex=0 offset=1 slots={slots}"
        );
        let module = parse(Stage::TessControl, &text);
        Needs::of(&[(&module, Direction::Output)], &Target::scalar()).packed(&Target::scalar()).unwrap_err().to_string()
    };
    assert_eq!(refusal(65, 2), "a patch has 1 to 64 vertices, not 65");
    assert_eq!(refusal(64, 256), "a patch or vertex takes more than 16384 slots");
}

#[test]
fn attributes_are_dense_and_ids_follow_them() {
    let text = "
        %draw = Variable ptr<Input, i32> [BuiltIn DrawIndex]
        %index = Variable ptr<Input, i32> [BuiltIn VertexIndex]
        %unused = Variable ptr<Input, i32> [BuiltIn InstanceIndex]
        %view = Variable ptr<Input, i32> [BuiltIn ViewIndex]
        %d = Load i32 %draw
        %i = Load i32 %index
        %v = Load i32 %view
        %wide = load_input f64x3 location=2
        %column = load_input f32x2 location=8 offset=%i slots=2
        %last = load_input f32 location=15 component=3";
    let lowered = run_pass(Stage::Vertex, text, lower_placed_built_ins);
    let layout = own(Stage::Vertex, &lowered, Direction::Input).unwrap();
    assert_snapshot!(show(&layout), @"
    vertex: 6 slots
      0: location 2
      1: location 3
      2: location 8
      3: location 9
      4: location 15
      5: x=VertexIndex[0] y=DrawIndex[0]
    ");
    assert_snapshot!(assigned(Stage::Vertex, &lowered, Direction::Input, &layout), @"
    %draw = Variable ptr<Input, i32> [BuiltIn DrawIndex]
    %index = Variable ptr<Input, i32> [BuiltIn VertexIndex]
    %unused = Variable ptr<Input, i32> [BuiltIn InstanceIndex]
    %view = Variable ptr<Input, i32> [BuiltIn ViewIndex]
    %d = load_input i32 location=5 component=1 slot
    %i = load_input i32 location=5 slot
    %v = Load i32 %view
    %wide = load_input f64x3 location=0 slot
    %column = load_input f32x2 location=2 offset=%i slots=2 slot
    %last = load_input f32 location=4 component=3 slot
    ");
}

#[test]
fn a_range_that_the_consumer_indexes_stays_in_one_piece() {
    let producer = "store_output 1.0 location=4\nstore_output 2.0 location=6\nstore_output 3.0 location=9";
    let consumer = "%i = load_input u32 location=9 flat\n%x = load_input f32 location=4 offset=%i slots=3 flat";
    assert_snapshot!(show(&packed((Stage::Vertex, producer), (Stage::Fragment, consumer), &Target::scalar())), @"
    vertex: 6 slots
      2: location 4
      3: location 5
      4: location 6
      5: location 9
    ");
}

#[test]
fn variables_that_stay_have_slots_and_one_of_unknown_size_fixes_the_layout() {
    let producer = |length| {
        format!(
            "%n = SpecConstant u32 2 [SpecId 0]
             %out = Variable ptr<Output, array<f32, {length}>> [Location 3]
             %first = AccessChain ptr<Output, f32> %out 0
             Store %first 1.0"
        )
    };
    let slot = |length, location| {
        let layout = packed((Stage::Vertex, &producer(length)), (Stage::Fragment, ""), &Target::scalar());
        layout.vertex().place(Content::Location(location)).map(|place| place.slot)
    };
    assert_eq!([slot("2", 3), slot("2", 4), slot("2", 5)], [Some(2), Some(3), None]);
    assert_eq!([slot("%n", 2), slot("%n", 3), slot("%n", 31)], [None, Some(10), Some(38)]);
}

#[test]
fn what_the_layout_lacks_is_dropped_lane_by_lane() {
    let layout = own(Stage::Vertex, "store_output 1.0 location=0", Direction::Output).unwrap();
    let text = "%wide = load_input f64x3 location=0\nstore_output %wide location=0\nstore_output 1.0 location=7";
    assert_snapshot!(assigned(Stage::Vertex, text, Direction::Output, &layout), @"
    %wide = load_input f64x3 location=0
    %0 = CompositeExtract f64 %wide 0
    store_output %0 location=7 slot
    %1 = CompositeExtract f64 %wide 1
    store_output %1 location=7 component=2 slot
    %2 = CompositeExtract f64 %wide 2
    ");
}

const CONTROL: &str = "
    ExecutionMode %main OutputVertices 3
    %id = Variable ptr<Input, i32> [BuiltIn InvocationId]
    %i = Load i32 %id
    store_output 1.0 built_in=TessLevelOuter patch compact
    store_output 2.0 built_in=TessLevelOuter component=2 patch compact
    store_output 3.0 built_in=TessLevelOuter component=3 patch compact
    store_output 4.0 built_in=TessLevelInner patch compact
    store_output 5.0 location=7 patch
    store_per_vertex_output 6.0 location=2 vertex=%i
    store_per_vertex_output 7.0 location=4 vertex=%i offset=%i slots=2
    %neighbour = load_per_vertex_output f32 location=2 vertex=1";

fn evaluation(domain: &str, body: &str) -> String {
    format!("ExecutionMode %main {domain}\n%p = load_input i32 location=7 patch\n{body}")
}

fn patch(evaluation: &str, target: &Target) -> Layout {
    packed((Stage::TessControl, CONTROL), (Stage::TessEvaluation, evaluation), target)
}

#[test]
fn a_patch_has_levels_then_patch_values_then_vertices() {
    let reader = evaluation("Triangles", "%x = load_per_vertex_input f32 location=5 vertex=2");
    let layout = patch(&reader, &Target::scalar());
    assert_eq!((layout.domain(), layout.patch_vertices()), (Some(Domain::Triangles), Some(3)));
    assert_snapshot!(show(&layout), @"
    patch: 2 slots
      0: x=TessLevelOuter[0] z=TessLevelOuter[2] w=TessLevelInner[0]
      1: location 7
    vertex: 3 slots
      0: location 2
      1: location 4
      2: location 5
    ");
    assert_snapshot!(assigned(Stage::TessControl, CONTROL, Direction::Output, &layout), @"
    ExecutionMode %main OutputVertices 3
    %id = Variable ptr<Input, i32> [BuiltIn InvocationId]
    %i = Load i32 %id
    store_output 1.0 location=0 patch slot
    store_output 2.0 location=0 component=2 patch slot
    store_output 4.0 location=0 component=3 patch slot
    store_output 5.0 location=1 patch slot
    %0 = IMul i32 %i 3
    store_output 6.0 location=2 offset=%0 slots=7 slot
    %1 = IMul i32 %i 3
    %2 = IAdd i32 %i %1
    store_output 7.0 location=3 offset=%2 slots=8 slot
    %neighbour = load_output f32 location=5 slot
    ");
    assert_snapshot!(assigned(Stage::TessEvaluation, &reader, Direction::Input, &layout), @"
    ExecutionMode %main Triangles
    %p = load_input i32 location=1 patch slot
    %x = load_input f32 location=10 slot
    ");
}

#[test]
fn the_header_follows_the_domain_and_keeps_spare_levels_only_for_a_reader() {
    let header = |domain, body| {
        let shown = show(&patch(&evaluation(domain, body), &Target::scalar()));
        shown.lines().filter(|line| line.contains("Level")).map(str::trim).collect::<Vec<_>>().join("; ")
    };
    assert_snapshot!(header("Quads", ""), @"0: x=TessLevelOuter[0] z=TessLevelOuter[2] w=TessLevelOuter[3]; 1: x=TessLevelInner[0]");
    assert_snapshot!(header("Isolines", ""), @"0: x=TessLevelOuter[0]");
    assert_snapshot!(header("Isolines", "%l = load_input f32 built_in=TessLevelInner patch compact"), @"0: x=TessLevelOuter[0]; 1: x=TessLevelInner[0]");
}

const INDEXED_LEVEL: &str = "%l = load_input f32 built_in=TessLevelOuter offset=%p slots=4 patch compact";

fn reversed_levels() -> Target {
    Target { level_components: |_| [7, 6, 5, 4, 3, 2], ..Target::scalar() }
}

#[test]
fn a_run_time_level_index_follows_the_targets_order() {
    let reader = evaluation("Quads", INDEXED_LEVEL);
    assert_snapshot!(assigned(Stage::TessEvaluation, &reader, Direction::Input, &patch(&reader, &reversed_levels())), @"
    ExecutionMode %main Quads
    %p = load_input i32 location=2 patch slot
    %0 = IEqual bool %p 0
    %1 = Select i32 %0 3 0
    %2 = IEqual bool %p 1
    %3 = Select i32 %2 2 %1
    %4 = IEqual bool %p 2
    %5 = Select i32 %4 1 %3
    %l = load_input f32 location=1 offset=%5 slots=4 patch compact slot
    ");
}

#[test]
fn levels_may_not_share_a_component() {
    let target = Target { level_components: |_| [0, 1, 2, 3, 4, 4], ..Target::scalar() };
    let error = own_layout(&parse(Stage::TessControl, CONTROL), Direction::Output, &target).unwrap_err();
    assert_eq!(error.to_string(), "the levels of Quads need six different components from 0 to 7");
}

#[test]
fn restoring_finds_the_vertices_and_built_ins_again() {
    let layout = patch(&evaluation("Triangles", ""), &Target::scalar());
    let placed = assigned(Stage::TessControl, CONTROL, Direction::Output, &layout);
    assert_snapshot!(run_pass(Stage::TessControl, &placed, |it| restore::restore(it, Direction::Output, &layout)), @"
    ExecutionMode %main OutputVertices 3
    %id = Variable ptr<Input, i32> [BuiltIn InvocationId]
    %i = Load i32 %id
    store_output 1.0 built_in=TessLevelOuter patch
    store_output 2.0 built_in=TessLevelOuter component=2 patch
    store_output 4.0 built_in=TessLevelInner patch
    store_output 5.0 location=7 patch
    %0 = IMul i32 %i 3
    %1 = Bitcast u32 %0
    %2 = UDiv u32 %1 3u
    store_per_vertex_output 6.0 location=2 vertex=%2
    %3 = IMul i32 %i 3
    %4 = IAdd i32 %i %3
    %5 = Bitcast u32 %4
    %6 = UDiv u32 %5 3u
    %7 = UMod u32 %5 3u
    store_per_vertex_output 7.0 location=4 vertex=%6 offset=%7 slots=2
    %neighbour = load_per_vertex_output f32 location=2 vertex=1u
    ");

    let layout = own(Stage::Vertex, VERTEX, Direction::Output).unwrap();
    let placed = assigned(Stage::Vertex, VERTEX, Direction::Output, &layout);
    let restored = run_pass(Stage::Vertex, &placed, |module| restore::restore(module, Direction::Output, &layout));
    assert_eq!(restored.replace(" compact", ""), bare(&parse(Stage::Vertex, VERTEX)).replace(" compact", ""));
}

#[test]
fn a_mesh_stage_has_a_primitive_entry_too() {
    let mesh = "
        store_per_vertex_output 1.0 location=0 vertex=0
        store_per_vertex_output u32x3(0, 1, 2) built_in=PrimitiveTriangleIndicesEXT vertex=0
        store_per_primitive_output true built_in=CullPrimitiveEXT vertex=0 per_primitive
        store_per_primitive_output 2.0 location=1 vertex=0 per_primitive";
    let fragment = "%x = load_per_primitive_input f32 location=1 per_primitive";
    let layout = packed((Stage::Mesh, mesh), (Stage::Fragment, fragment), &Target::scalar());
    assert_snapshot!(show(&layout), @"
    vertex: 3 slots
      2: location 0
    primitive: 3 slots
      0: w=CullPrimitiveEXT[0]
      1: x=PrimitiveTriangleIndicesEXT[0] y=PrimitiveTriangleIndicesEXT[1] z=PrimitiveTriangleIndicesEXT[2]
      2: location 1
    ");
    assert_snapshot!(assigned(Stage::Mesh, mesh, Direction::Output, &layout), @"
    store_per_vertex_output 1.0 location=2 vertex=0 slot
    store_per_primitive_output u32x3(0, 1, 2) location=1 vertex=0 per_primitive slot
    store_per_primitive_output true location=0 component=3 vertex=0 per_primitive slot
    store_per_primitive_output 2.0 location=2 vertex=0 per_primitive slot
    ");
}

#[test]
fn the_named_pass_lowers_one_stage_and_its_result_is_not_written() {
    let text = "%out = Variable ptr<Output, f32> [Location 1]\nStore %out 1.0";
    let placed = run_pass(Stage::Vertex, text, |module| named::assign_slots(module).unwrap());
    assert!(placed.ends_with("store_output 1.0 location=8 slot"), "{placed}");
    assert_eq!(parse(Stage::Vertex, &placed).write().unwrap_err().kind(), ErrorKind::Unsupported);

    let mut twice = parse(Stage::Vertex, text);
    twice.entries.push(twice.entries[0].clone());
    assert_eq!(named::assign_slots(&mut twice).unwrap_err().to_string(), "this pass takes one entry point, not 2");
}

#[test]
fn a_target_may_not_ask_for_endless_room() {
    let target = Target { fixed_locations: 129, ..Target::scalar() };
    assert_eq!(target.check().unwrap_err().to_string(), "a fixed layout has at most 128 locations");
}

#[test]
fn system_values_stay() {
    let text = "%layer = load_input i32 built_in=Layer flat";
    let layout = own(Stage::Fragment, text, Direction::Input).unwrap();
    assert_unchanged(Stage::Fragment, text, |module| assign::assign(module, Direction::Input, &layout));
}

#[test]
fn the_replay_catches_layouts_that_are_wrong() {
    let reader = evaluation("Quads", "%x = load_per_vertex_input f32 location=2 vertex=%p");
    let right = patch(&reader, &Target::scalar());
    let (control, reader) = (parse(Stage::TessControl, CONTROL), parse(Stage::TessEvaluation, &reader));
    let fault = |outputs: &Layout, inputs: &Layout| replay::replay((&control, outputs), (&reader, inputs)).unwrap_err();
    let changed = |change: fn(&mut [SlotMap; 3])| {
        let mut wrong = right.clone();
        change(&mut wrong.maps);
        wrong
    };
    assert_snapshot!(fault(&right, &changed(|[vertex, ..]| vertex.slots += 1)), @"the load of location 2.0 (vertex 1) finds location 4.0 (vertex 1)");
    let overlapping = changed(|[vertex, ..]| vertex.slots -= 1);
    assert_snapshot!(fault(&overlapping, &overlapping), @"location 5.0 (vertex 2) lies outside the layout");
    let shared = changed(|[.., start]| _ = start.addresses.insert(Content::BuiltIn(BuiltIn::TessLevelInner, 0), 0));
    assert_snapshot!(fault(&shared, &shared), @"the store of TessLevelInner[0] (vertex 0) overwrites TessLevelOuter[0] (vertex 0)");
    assert_snapshot!(fault(&changed(|[vertex, ..]| _ = vertex.addresses.remove(&Content::Location(2))), &right), @"the load of location 2.0 (vertex 1) finds nothing");
}
