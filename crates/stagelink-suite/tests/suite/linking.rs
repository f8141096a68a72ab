//! What the linker tells its caller: errors, fates, reasons and names.

use stagelink::report::{Fate, Reason, Report, Resource};
use stagelink::{ErrorKind, Input, Options, Specialization, Stage, StageRef, link, link_shared};
use stagelink_testkit::{assert_valid, compile, disassemble, join};

const SCENE: &str = "layout(binding = 0) uniform Scene { mat4 turn; vec4 tint; } scene;";

fn vertex(declarations: &str, body: &str) -> Vec<u32> {
    let attributes = "layout(location = 0) in vec4 a; layout(location = 1) in vec4 b;";
    compile("vert", &format!("#version 450\n{attributes}\n{declarations}\nvoid main() {{ gl_Position = b; {body} }}"))
}

fn fragment(declarations: &str, value: &str) -> Vec<u32> {
    let output = "layout(location = 0) out vec4 color;";
    compile("frag", &format!("#version 450\n{output}\n{declarations}\nvoid main() {{ color = sin({value}); }}"))
}

fn with(change: impl FnOnce(&mut Options)) -> Options {
    let mut options = Options::default();
    change(&mut options);
    options
}

/// Links `first` and `second`, which are both `vec4`, to a stage that reads them apart.
fn two_varyings(shared: &str, own: &str, body: &str, options: &Options) -> Result<Report, stagelink::Error> {
    let varyings =
        |way: &str| format!("layout(location = 0) {way} vec4 first; layout(location = 1) {way} vec4 second;");
    let producer = vertex(&format!("{shared}{own}{}", varyings("out")), &format!("first = a; {body}"));
    let factor = if shared.is_empty() { "1.0" } else { "scene.tint" };
    let consumer = fragment(&format!("{shared}{}", varyings("in")), &format!("cos(first) * cos(second) * {factor}"));
    link([&producer, &consumer], options).map(|linked| linked.report)
}

#[test]
fn each_lane_says_what_became_of_it_or_why_it_stays() {
    let plain = with(|options| (options.fast_math, options.forecast) = (true, true));
    let exact = with(|options| options.forecast = true);
    let special = "layout(constant_id = 0) const float K = 2.0;";
    for (shared, own, body, options, fate) in [
        ("", "", "second = vec4(0.25);", &plain, Fate::Constant("0.25".into())),
        ("", "", "", &plain, Fate::Unwritten),
        ("", "", "second = a.yxzw;", &plain, Fate::Duplicate("first.y".into())),
        ("", "", "second = a * 2.0;", &plain, Fate::Rebuilt),
        (SCENE, "", "second = scene.tint;", &plain, Fate::Uniform),
        ("", "", "second = b;", &plain, Fate::Kept(Reason::Independent)),
        ("", "", "second = a * a;", &plain, Fate::Kept(Reason::NotAffine)),
        ("", "", "second = a * 2.0;", &exact, Fate::Kept(Reason::Exact)),
        (SCENE, "", "second = scene.turn * a;", &plain, Fate::Kept(Reason::Costly)),
        ("", SCENE, "second = scene.tint;", &plain, Fate::Kept(Reason::NeedsResource)),
        ("", special, "second = vec4(K);", &plain, Fate::Kept(Reason::Specialized)),
        ("", "", "second = a; while (second.x < b.x) second *= second;", &plain, Fate::Kept(Reason::Branches)),
    ] {
        let report = two_varyings(shared, own, body, options).unwrap();
        assert_eq!(report.boundaries[0].varyings[1].lanes[0].fate, fate, "{body}");
    }
}

#[test]
fn the_report_forecasts_and_then_lists_the_resources_that_move() {
    let body = "second = scene.tint;";
    let report = two_varyings("", SCENE, body, &with(|options| options.forecast = true)).unwrap();
    assert_eq!(report.saving_if_resources_move.map(|size| (size.slots, size.components)), Some((1, 4)));
    assert_eq!(report.new_resource_uses, []);

    let report = two_varyings("", SCENE, body, &with(|options| options.move_resources = true)).unwrap();
    let [added] = &report.new_resource_uses[..] else { panic!("{report:?}") };
    assert_eq!((added.stage, added.name.as_str()), (Stage::Fragment, "scene"));
    assert!(matches!(added.resource, Resource::Binding { set: 0, binding: 0, .. }));
}

#[test]
fn a_brief_report_leaves_out_what_fell_out_of_use() {
    let unused = |brief| {
        let options = with(|options| (options.move_resources, options.brief) = (true, brief));
        two_varyings("", SCENE, "second = scene.tint;", &options).unwrap().stages[0].unused_bindings.len()
    };
    assert_eq!([unused(false), unused(true)], [1, 0]);
}

#[test]
fn a_slot_limit_that_cannot_be_met_lists_what_remains() {
    let error = two_varyings("", "", "second = a * a;", &with(|options| options.max_slots = Some(1))).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::TooManySlots);
    assert!(error.to_string().contains("second (4 of 4 lanes: it is not linear"), "{error}");
}

#[test]
fn a_packed_varying_has_the_names_of_its_sources_on_both_sides() {
    let producer =
        vertex("layout(location = 0) out vec2 uv; layout(location = 3) out float fog;", "uv = a.xy; fog = a.z;");
    let consumer =
        fragment("layout(location = 0) in vec2 st; layout(location = 3) in float haze;", "vec4(st, haze, 1)");
    for module in link([&producer, &consumer], &Options::default()).unwrap().modules {
        assert!(disassemble(&module).contains("\"uv_fog\""));
    }
}

#[test]
fn an_input_without_an_output_is_an_error_only_if_it_is_read() {
    let producer = vertex("layout(location = 0) out vec2 uv;", "uv = a.xy;");
    let reading =
        |declaration: &str, value: &str| link([&producer, &fragment(declaration, value)], &Options::default());
    assert_valid(&reading("layout(location = 0) in vec3 uv;", "uv.xyxy").unwrap().modules[1]);
    for (declaration, value) in [
        ("layout(location = 0) in vec3 uv;", "uv.xyzz"),
        ("layout(location = 1) in vec2 uv;", "uv.xyxy"),
        ("layout(location = 0) flat in ivec2 uv;", "vec4(uv.xyxy)"),
    ] {
        let error = reading(declaration, value).unwrap_err();
        assert_eq!((error.kind(), error.input()), (ErrorKind::Mismatch, Some(1)), "{error}");
    }
}

#[test]
fn a_wrong_specialization_lists_the_constants() {
    let own = "layout(constant_id = 4) const int TAPS = 2;";
    for (id, value) in [(5, "1"), (4, "1.5"), (4, "true"), (4, "4294967296")] {
        let options = with(|options| options.specializations.push(Specialization::new(Stage::Vertex, id, value)));
        let error = two_varyings("", own, "second = b * float(TAPS);", &options).unwrap_err();
        assert!(error.kind() == ErrorKind::Options && error.to_string().ends_with("4 (int TAPS)"), "{error}");
    }
}

#[test]
fn a_specialization_that_empties_an_array_is_refused() {
    let own = "layout(constant_id = 4) const int TAPS = 2; float weights[TAPS - 1];";
    let link_with = |taps: i32| {
        let options = with(|options| options.specializations.push(Specialization::new(Stage::Vertex, 4, taps)));
        two_varyings("", own, "weights[int(a.x)] = a.y; second = b * weights[int(a.z)];", &options)
    };
    assert!(link_with(3).is_ok());
    for taps in [1, 0] {
        assert!(link_with(taps).unwrap_err().to_string().contains("a length of 0 or less"));
    }
}

#[test]
fn an_unknown_note_on_a_varying_has_the_whole_pipeline_copied() {
    let producer = stagelink_testkit::assemble(
        r#"OpCapability Shader
        OpExtension "SPV_KHR_non_semantic_info"
        %notes = OpExtInstImport "NonSemantic.Notes"
        OpMemoryModel Logical GLSL450
        OpEntryPoint Vertex %main "main" %unread
        OpDecorate %unread Location 0
        %void = OpTypeVoid
        %signature = OpTypeFunction %void
        %float = OpTypeFloat 32
        %pointer = OpTypePointer Output %float
        %unread = OpVariable %pointer Output
        %note = OpExtInst %void %notes 1 %unread
        %main = OpFunction %void None %signature
        %entry = OpLabel
        OpReturn
        OpFunctionEnd"#,
    );
    let consumer = fragment("", "vec4(1.0)");
    let linked = link([&producer, &consumer], &Options::default()).unwrap();
    assert_eq!(linked.modules, [producer, consumer]);
    assert!(linked.report.warnings[0].contains("describes a variable"));
}

#[test]
fn unread_outputs_that_overlap_with_different_types_stay() {
    let outputs = "layout(location = 0) flat out uint count; layout(location = 1) out float weight;";
    let text = stagelink_testkit::disassemble(&vertex(outputs, "count = uint(a.x); weight = a.y;"));
    let producer = stagelink_testkit::assemble(&text.replace("%weight Location 1", "%weight Location 0"));
    let linked = link([&producer, &fragment("", "vec4(1.0)")], &Options::default()).unwrap();
    let after = stagelink_testkit::disassemble(&linked.modules[0]);
    assert!(after.contains("OpStore %count") && after.contains("OpStore %weight"), "{after}");
}

#[test]
fn a_newer_opcode_has_the_whole_pipeline_copied() {
    let producer = vertex("layout(location = 0) out vec4 unread;", "unread = a;");
    let mut consumer = fragment("", "vec4(1.0)");
    consumer.insert(consumer.len() - 2, 1 << 16 | 8000);
    let linked = link([&producer, &consumer], &Options::default()).unwrap();
    assert_eq!(linked.modules, [producer, consumer]);
    assert!(linked.report.warnings[0].contains("opcode 8000"));
}

#[test]
fn an_entry_point_that_is_left_out_goes_if_it_no_longer_fits() {
    let rename = |mut module: Vec<u32>, name: &[u8; 4]| {
        let main = u32::from_le_bytes(*b"main");
        module.iter_mut().filter(|word| **word == main).for_each(|word| *word = u32::from_le_bytes(*name));
        module
    };
    let producer = rename(vertex("layout(location = 5) out vec4 v;", "v = a;"), b"vert");
    let (ours, other) = (fragment("", "vec4(1.0)"), fragment("layout(location = 5) in vec4 v;", "v"));
    let (ours, other) = (rename(ours, b"ours"), rename(other, b"else"));
    let module = join(&[producer.clone(), ours.clone(), other.clone()]);
    assert!(link([&module], &Options::default()).unwrap_err().to_string().contains("two fragment stages"));

    let link_with = |module: &Vec<u32>, fragment| {
        let linked = link([Input::new(module).entry("vert").entry(fragment)], &Options::default()).unwrap();
        assert_valid(&linked.modules[0]);
        (disassemble(&linked.modules[0]), linked.report.warnings.concat())
    };
    let (text, warning) = link_with(&module, "ours");
    assert!(warning.contains("\"else\" is removed") && text.matches("OpEntryPoint").count() == 2, "{warning}{text}");
    // This one reads no varying.
    let (text, warning) = link_with(&module, "else");
    assert!(warning.is_empty() && text.contains("\"ours\""), "{warning}{text}");
    // This one has a partner of its own.
    let second = rename(vertex("layout(location = 5) out vec4 v;", "v = a;"), b"next");
    let (text, warning) = link_with(&join(&[producer, second, ours, other]), "ours");
    assert!(warning.contains("\"else\" stays, but") && text.matches("Location 5").count() == 2, "{warning}{text}");
}

#[test]
fn unused_declarations_go_only_on_request() {
    let producer = vertex(SCENE, "");
    let text = |options: &Options| disassemble(&link([&producer], options).unwrap().modules[0]);
    let count = |text: &str| {
        text.lines()
            .filter(|line| line.contains("OpDecorate") && (line.contains(" Binding") || line.contains(" Location")))
            .count()
    };
    assert_eq!(count(&text(&Options::default())), 3);
    assert_eq!(count(&text(&with(|options| options.drop_unused = true))), 1);
}

#[test]
fn an_unread_position_keeps_its_attribute_active_only_in_opengl() {
    let source = "#version 450\nlayout(points) in; layout(points, max_vertices = 1) out;
        void main() { gl_Position = vec4(1.0); EmitVertex(); }";
    let stages = [vertex("", ""), compile("geom", source), fragment("", "vec4(1.0)")];
    let stores = |target| {
        disassemble(&link(&stages, &with(|options| options.target = target)).unwrap().modules[0]).contains("OpStore")
    };
    assert!(stores(stagelink::Target::OpenGl) && !stores(stagelink::Target::Vulkan));
}

#[test]
fn a_compute_stage_beside_the_last_one_leaves_it_its_position() {
    let mut kernel = compile("comp", "#version 450\nvoid main() {}");
    let main = u32::from_le_bytes(*b"main");
    kernel.iter_mut().filter(|word| **word == main).for_each(|word| *word = u32::from_le_bytes(*b"cull"));
    let module = join(&[vertex("", ""), kernel]);
    let linked = link([&module], &with(|options| options.no_fragment = true)).unwrap();
    assert!(disassemble(&linked.modules[0]).contains("OpStore"));
}

#[test]
fn a_specialization_of_one_entry_point_reaches_its_initializers() {
    let link_with = |others: &str| {
        let module = stagelink_testkit::assemble(&format!(
            r#"OpCapability Shader
            OpMemoryModel Logical GLSL450
            OpEntryPoint Fragment %ours "ours" %color
            OpEntryPoint Fragment %other "other" {others}
            OpExecutionMode %ours OriginUpperLeft
            OpExecutionMode %other OriginUpperLeft
            OpDecorate %color Location 0
            OpDecorate %level SpecId 0
            %void = OpTypeVoid
            %signature = OpTypeFunction %void
            %float = OpTypeFloat 32
            %pointer = OpTypePointer Output %float
            %level = OpSpecConstant %float 1
            %color = OpVariable %pointer Output %level
            %ours = OpFunction %void None %signature
            %first = OpLabel
            OpReturn
            OpFunctionEnd
            %other = OpFunction %void None %signature
            %second = OpLabel
            OpReturn
            OpFunctionEnd"#
        ));
        let options = with(|options| options.specializations.push(Specialization::new(Stage::Fragment, 0, "7")));
        link([Input::new(&module).entry("ours")], &options)
    };
    let text = disassemble(&link_with("").unwrap().modules[0]);
    assert!(text.contains("Output %float_7"), "{text}");
    assert_eq!(link_with("%color").unwrap_err().kind(), ErrorKind::Options);
}

#[test]
fn an_entry_point_that_lists_unused_push_constants_gets_no_second_block() {
    let early = "layout(push_constant) uniform Early { vec4 tint; } early; layout(location = 0) out vec4 v;";
    let late = "layout(push_constant) uniform Late { layout(offset = 16) vec4 bias; } late;";
    let stages = [vertex(early, "v = early.tint;"), fragment(&format!("{late} layout(location = 0) in vec4 v;"), "v")];
    let list = |line: &str| format!("{line}{}\n", if line.contains("OpEntryPoint Fragment") { " %late" } else { "" });
    let module = stagelink_testkit::assemble(&disassemble(&join(&stages)).lines().map(list).collect::<String>());
    assert_valid(&module);

    let linked = link([&module], &with(|options| options.move_resources = true)).unwrap();
    assert_valid(&linked.modules[0]);
    assert_eq!(linked.report.after().slots, 0);
    let text = disassemble(&linked.modules[0]);
    let entry = text.lines().find(|line| line.contains("OpEntryPoint Fragment")).unwrap();
    assert!(entry.contains("%late") && !entry.contains("%early"), "{entry}");
}

#[test]
fn an_entry_point_that_copies_push_constants_gets_no_second_block() {
    let module = stagelink_testkit::assemble(
        r#"OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint Vertex %vertex "main" %out
        OpEntryPoint Fragment %fragment "main" %in %first %second
        OpExecutionMode %fragment OriginUpperLeft
        OpDecorate %out Location 0
        OpDecorate %in Location 0
        OpDecorate %first Location 0
        OpDecorate %second Location 1
        OpDecorate %Early Block
        OpDecorate %Late Block
        OpMemberDecorate %Early 0 Offset 0
        OpMemberDecorate %Late 0 Offset 4
        %void = OpTypeVoid
        %signature = OpTypeFunction %void
        %float = OpTypeFloat 32
        %int = OpTypeInt 32 1
        %zero = OpConstant %int 0
        %Early = OpTypeStruct %float
        %Late = OpTypeStruct %float
        %to_early = OpTypePointer PushConstant %Early
        %to_late = OpTypePointer PushConstant %Late
        %to_member = OpTypePointer PushConstant %float
        %to_input = OpTypePointer Input %float
        %to_output = OpTypePointer Output %float
        %early = OpVariable %to_early PushConstant
        %late = OpVariable %to_late PushConstant
        %out = OpVariable %to_output Output
        %in = OpVariable %to_input Input
        %first = OpVariable %to_output Output
        %second = OpVariable %to_output Output
        %vertex = OpFunction %void None %signature
        %1 = OpLabel
        %2 = OpAccessChain %to_member %early %zero
        %3 = OpLoad %float %2
        OpStore %out %3
        OpReturn
        OpFunctionEnd
        %fragment = OpFunction %void None %signature
        %4 = OpLabel
        %5 = OpLoad %float %in
        OpStore %first %5
        %6 = OpAccessChain %to_member %late %zero
        OpCopyMemory %second %6
        OpReturn
        OpFunctionEnd"#,
    );
    // Up to SPIR-V 1.3, an entry point does not list its push constants.
    let module = [&module[..1], &[0x0001_0300], &module[2..]].concat();
    assert_valid(&module);

    let linked = link([&module], &with(|options| options.move_resources = true)).unwrap();
    assert_valid(&linked.modules[0]);
    assert_eq!(linked.report.after().slots, 0);
}

#[test]
fn a_storage_buffer_is_constant_only_if_every_pipeline_is_whole() {
    let buffer = "layout(binding = 0) readonly buffer Table { vec4 tint; vec4 gain; } table;";
    let geometry = format!(
        "#version 450\nlayout(points) in; layout(points, max_vertices = 1) out; {buffer}
        layout(location = 0) flat out vec4 v;
        void main() {{ gl_Position = gl_in[0].gl_Position; v = table.tint; EmitVertex(); }}"
    );
    let consumer = fragment(&format!("{buffer} layout(location = 0) flat in vec4 v;"), "v * gl_FragCoord + table.gain");
    let (first, second) = (vertex("", ""), compile("geom", &geometry));
    let slots = |pipelines: &[&[usize]]| {
        let stages = |modules: &&[usize]| modules.iter().map(|&module| StageRef::new(module, None)).collect();
        let pipelines: Vec<Vec<StageRef<'_>>> = pipelines.iter().map(stages).collect();
        link_shared(&[&first, &second, &consumer], &pipelines, &Options::default()).unwrap().reports[0].after().slots
    };
    assert_eq!(slots(&[&[0, 1, 2]]), 0);
    assert_eq!(slots(&[&[0, 1, 2], &[1, 2]]), 1);
}

#[test]
fn the_bits_of_an_integer_never_cross_in_a_type_that_may_lose_some() {
    for (other, precision, body) in [
        ("float", "", "other = intBitsToFloat(gl_VertexIndex); id = gl_VertexIndex;"),
        ("float", "", "other = a.x; id = floatBitsToInt(a.x) & 255;"),
        ("uint", "mediump", "other = uint(gl_VertexIndex); id = gl_VertexIndex;"),
    ] {
        let varyings = |way: &str| {
            format!(
                "layout(location = 0) flat {way} {precision} {other} other;
                layout(location = 1) flat {way} {precision} int id;"
            )
        };
        let consumer = fragment(&varyings("in"), "vec4(gl_FragCoord.x * other, int(gl_FragCoord.y) ^ id, 0, 0)");
        let linked = link([&vertex(&varyings("out"), body), &consumer], &Options::default()).unwrap();
        let lanes = &linked.report.boundaries[0].varyings[1].lanes;
        assert!(matches!(lanes[0].fate, Fate::Kept(_)), "{body} {lanes:?}");
    }
}

#[test]
fn a_uniform_moves_only_to_a_stage_that_sees_all_of_its_block() {
    let push = "layout(push_constant) uniform Push { layout(offset = 16) vec4 tint; vec4 more; } scene;";
    let own = "layout(push_constant) uniform Own { vec4 level; } own;";
    let slots = |from: &str, to: &str, visible: &str| {
        let varying = |way: &str| format!("layout(location = 0) flat {way} vec4 tint;");
        let producer = vertex(&format!("{from}{}", varying("out")), "tint = scene.tint;");
        let value = if to.is_empty() { "tint" } else { "tint * own.level" };
        let consumer = fragment(&format!("{to}{}", varying("in")), value);
        let options = with(|options| options.visible = vec![visible.parse().unwrap()]);
        let linked = link([&producer, &consumer], &options).unwrap();
        linked.modules.iter().for_each(|module| assert_valid(module));
        assert_eq!(linked.report.new_resource_uses, []);
        linked.report.after().slots
    };
    for (from, to, visible, expected) in [
        (SCENE, "", "frag:0.0", 0),
        (SCENE, "", "frag:0.1", 1),
        (SCENE, "", "frag:1.0", 1),
        (SCENE, "", "vert:0.0", 1),
        (SCENE, "", "frag:push=0..128", 1),
        (push, "", "frag:push=16..48", 0),
        (push, "", "frag:push=16..32", 1),
        (push, "", "frag:push=20..48", 1),
        (push, own, "frag:push=0..32", 0),
        (push, own, "frag:push=0..28", 1),
    ] {
        assert_eq!(slots(from, to, visible), expected, "{visible}");
    }
}
