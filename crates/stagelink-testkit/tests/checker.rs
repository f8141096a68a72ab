//! The checker must notice each kind of breach, and nothing in a pipeline that is left alone.

use stagelink_testkit::check::{Freedoms, Size, boundary_sizes, broken_promises};
use stagelink_testkit::{Case, assemble, compile, disassemble, validate};

const VERTEX: &str = "#version 460
layout(location = 0) in vec4 position;
layout(location = 1) in vec2 unused;
layout(push_constant) uniform Push { float scale; float bias; } push;
layout(binding = 0) uniform Tint { vec4 tint; };
layout(constant_id = 4) const int count = 2;
layout(location = 0) out vec2 uv;
layout(location = 0, component = 2) out float fog;
layout(location = 1) out dvec3 wide;
layout(location = 3, xfb_buffer = 0, xfb_offset = 0) out mat2 captured;
void main() { gl_Position = position; uv = position.xy * push.scale; fog = count; }";

const FRAGMENT: &str = "#version 460
layout(location = 0) sample in vec2 uv;
layout(location = 0, component = 2) sample in float fog;
layout(location = 0) out vec4 color;
void main() { color = vec4(uv, fog, 1); }";

#[test]
fn counts_components_doubles_and_matrices() {
    let modules = [compile("frag", FRAGMENT), compile("vert", VERTEX)];
    assert_eq!(boundary_sizes(&modules), [Size { slots: 5, components: 13 }]);
}

#[test]
fn notices_each_breach() {
    let before = [compile("vert", VERTEX), compile("frag", FRAGMENT)];
    let breaches = [
        (0, "%uv Location 0", "%uv Location 9", "location 0 is not covered"),
        (0, "%fog Component 2", "%fog Component 1", "overlap at location 0"),
        (0, "%wide Location 1", "%wide Location 1\nOpDecorate %uv PerPrimitiveEXT", "another rate"),
        (0, "%fog = OpVariable %_ptr_Output_float", "%fog = OpVariable %_ptr_Output_v2float", "grew"),
        (0, "%fog = OpVariable %_ptr_Output_float", "%fog = OpVariable %_ptr_Output_v2float", "another length"),
        (0, "%unused Location 1", "%unused Location 2", "lost Input"),
        (0, "%unused Location 1", "%unused Location 2", "gained Input"),
        (0, "%push %int_0", "%push %int_1\n%int_1 = OpConstant %int 1", "push constant at byte 4"),
        (0, "OpReturn", "%x = OpLoad %Tint %__0\nOpReturn", "a use of set 0 binding 0"),
        (0, "Binding 0", "Binding 1", "lost set 0 binding 0"),
        (0, "%Push 1 Offset 4", "%Push 1 Offset 8", "lost push constants"),
        (0, "SpecId 4", "SpecId 5", "gained SpecId 5"),
        (0, "%captured Offset 0", "%captured Offset 4", "XfbBuffer"),
        (0, "OpCapability Shader", "OpCapability Shader\nOpCapability Int64", "gained capability 11"),
        (0, "%main \"main\"", "%main \"other\"", "lost the name"),
        (1, "OpDecorate %fog Sample", "", "mixes interpolations"),
        (1, " Sample\n", " Centroid\n", "lost per-sample shading"),
        (1, "%float = OpTypeFloat 32", "%float = OpTypeInt 32 0", "another type"),
        (1, "%color Location 0", "%color Location 1", "lost Output"),
        (1, "OriginUpperLeft", "EarlyFragmentTests", "lost execution mode"),
    ];
    for (stage, from, to, expected) in breaches {
        let text = disassemble(&before[stage]);
        assert!(text.contains(from), "no `{from}` in\n{text}");
        let mut after = before.clone();
        // An edit may declare a constant in the middle of a function; it belongs before the first one.
        let (to, constant) =
            to.split_once("\n%int_1").map_or((to, String::new()), |it| (it.0, format!("%int_1{}\n", it.1)));
        after[stage] = assemble(&text.replace(from, to).replace("%main = ", &format!("{constant}%main = ")));
        let faults = broken_promises(&before, &after, Freedoms::default());
        assert!(faults.iter().any(|fault| fault.contains(expected)), "`{to}` gives {faults:?}");
    }
}

#[test]
fn accepts_every_case_as_it_is() {
    let cases = Case::all();
    assert!(cases.len() >= 60);
    for (case, modules) in cases.iter().zip(Case::compile_all(&cases)) {
        assert_eq!(broken_promises(&modules, &modules, Freedoms::default()), [""; 0], "{}", case.name);
    }
}

#[test]
fn a_written_case_reads_back_and_a_mistyped_key_is_an_error() {
    let case = Case::all().into_iter().find(|case| case.name == "clip-distance").unwrap();
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join(&case.name);
    case.write(&folder).unwrap();
    assert_eq!(Case::read(&folder), Ok(case));
    std::fs::write(folder.join("case.toml"), "about = ''\nmax_slot = 1").unwrap();
    assert!(Case::read(&folder).unwrap_err().contains("max_slot"));
}

#[test]
fn validation_includes_the_rules_that_spirv_val_misses() {
    let source = "#version 460
        layout(binding = 0) uniform sampler2D t; layout(location = 0) out vec4 c; void main() { c = texture(t, vec2(1)); }";
    let text = disassemble(&compile("frag", source));
    assert_eq!(validate(&assemble(&text)), Ok(()));
    for (from, to, expected) in [
        ("%t\n%", "%t\nOpBranch %next\n%next = OpLabel\n%", "outside its block"),
        ("%main = ", "%wild = OpUndef %_ptr_Output_v4float\n%main = ", "OpUndef"),
    ] {
        assert!(validate(&assemble(&text.replace(from, to))).is_err_and(|why| why.contains(expected)), "{to}\n{text}");
    }
}
