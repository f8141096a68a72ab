//! An option is met or it is an error, and what the user must know is said.

use serde_json::json;
use stagelink_testkit::{assert_valid, disassemble, to_bytes};

use crate::project::{Project, TERRAIN, assert_has, succeed, terrain_manifest};

#[test]
fn a_copied_pipeline_says_so_and_refuses_what_it_cannot_meet() {
    let project = Project::new();
    let mut words = project.words("terrain.vert.spv");
    // An instruction that no release of SPIR-V has, before the last return.
    words.insert(words.len() - 2, 1 << 16 | 0xfff0);
    project.write("terrain.vert.spv", to_bytes(&words));
    for option in ["--spec=frag:99=banana", "--max-slots=1", "--strip", "--drop-unused", "--target=portable"] {
        let name = option[2..].split('=').next().unwrap();
        project.refuses(&format!("link {TERRAIN} -o out {option}"), &["terrain.vert.spv", name, "cannot be met"]);
    }
    let ran = project.run(&format!("link {TERRAIN} -o out --fast-math --json"));
    assert_eq!(ran.status, Some(0));
    assert_has(&ran.stdout, &[r#""status":"copied""#, r#""copied":""#, r#""linked":0,"failed":0,"copied":1"#]);
    assert!(project.words("out/terrain.vert.spv") == words);
}

#[test]
fn json_has_the_options_and_what_fell_out_of_use() {
    let project = Project::new();
    project.compile(
        "a.vert.spv",
        "layout(binding = 2) uniform Paint { vec4 tint; } paint; layout(location = 0) out vec4 v;
         void main() { gl_Position = vec4(0); v = paint.tint; }",
    );
    project.compile(
        "a.frag.spv",
        "layout(location = 0) in vec4 v; layout(location = 0) out vec4 o; void main() { o = v; }",
    );
    let link = "link a.vert.spv a.frag.spv -o out";
    let report = project.json(&format!("{link} --move-resources"));
    assert_eq!(report["pipelines"][0]["options"], json!(["--move-resources"]));
    assert_eq!(
        report["pipelines"][0]["stages"][0]["unused_bindings"],
        json!([{"name": "paint", "set": 0, "binding": 2}])
    );
    assert_eq!(report["pipelines"][0]["stages"][1]["unused_bindings"], json!([]));
    let vertex = &project.json(&format!("link {TERRAIN} -o out"))["pipelines"][0]["stages"][0];
    assert_has(
        &project.ok(&format!("link {TERRAIN} -o out")),
        &["the vertex stage no longer uses attribute 3 (inTangent)"],
    );
    assert_eq!(vertex["unused_attributes"], json!([{"name": "inTangent", "location": 3}]));
}

#[test]
fn the_stages_are_printed_after_the_steps_that_are_asked_for() {
    let project = Project::new();
    let printed = project.ok("batch pipelines.toml --share-stages -o out -q --validate-each --print-after lower-io");
    let headings: Vec<_> = printed.lines().filter(|line| line.contains(" after lower-io")).collect();
    assert_eq!(headings.len(), 4, "{headings:?}");
    assert_eq!(headings[3], "; minimap.frag.spv after lower-io, in minimap");
    let report = project.json(&format!("link {TERRAIN} -o alone --print-after pack"));
    let dump = &report["pipelines"][0]["dumps"][1];
    assert_eq!((&dump["step"], &dump["module"]), (&json!("pack"), &json!(1)));
    stagelink::ir::Module::parse(dump["text"].as_str().unwrap()).unwrap();
    project.refuses(&format!("link {TERRAIN} -o alone --print-after packing"), &["packing", "lower-io"]);
}

#[test]
fn a_constant_given_as_bits_is_verified_as_those_bits() {
    let project = Project::new();
    let source = "layout(constant_id = 0) const float K = 1; layout(location = 0) out float o; void main() { o = K; }";
    project.compile("a.frag.spv", source);
    project.ok("link terrain.vert.spv a.frag.spv --spec frag:0=0x40200000 --verify --device none -o out");
    assert_has(&disassemble(&project.words("out/a.frag.spv")), &["OpConstant %float 2.5"]);
}

#[test]
fn a_forgotten_control_stage_is_an_error_under_vulkan() {
    let project = Project::new();
    project.compile("a.tese.spv", "layout(triangles) in; void main() { gl_Position = gl_in[0].gl_Position; }");
    project.refuses("link terrain.vert.spv a.tese.spv -o out", &["a.tese.spv", "control stage is missing"]);
    project.ok("link terrain.vert.spv a.tese.spv -o out --target opengl");
}

#[test]
fn assembly_without_a_header_gets_the_oldest_version_in_which_it_is_valid() {
    let project = Project::new();
    for (env, version) in [("vulkan1.0", 0x10000), ("vulkan1.2", 0x10400)] {
        project.ok(&format!("opt terrain.vert --target-env {env} -o new.spv"));
        project.write("a.spvasm", succeed(project.tool("spirv-dis").args(["--no-header", "new.spv"])));
        project.ok("link a.spvasm -o out");
        assert_eq!(project.words("out/a.spvasm.spv")[1], version);
        assert_valid(&project.words("out/a.spvasm.spv"));
    }
    project.write("a.spvasm", project.text("a.spvasm").replace("OpCapability Shader", ""));
    assert_has(&project.run("link a.spvasm -o out").stderr, &["states no SPIR-V version", "--target-env"]);
}

#[test]
fn an_option_for_sources_that_no_stage_takes_is_a_warning() {
    let project = Project::new();
    for (stages, option) in [
        (TERRAIN, "-D FOG"),
        (TERRAIN, "-I lib"),
        (TERRAIN, "--target-env vulkan1.2"),
        ("terrain.vert", "--keep-coordinate-space"),
        ("terrain.vert terrain.frag.spv", "-D frag:FOG"),
    ] {
        std::fs::remove_dir_all(project.path("out")).ok();
        let ran = project.run(&format!("link {stages} {option} -o out"));
        assert_eq!((ran.status, ran.stderr.lines().count()), (Some(0), 1), "{option}");
        assert_has(&ran.stderr, &["warning: ", option.split(' ').next().unwrap(), "has no effect"]);
    }
    // The command line's macros may be meant for other pipelines of a batch; a pipeline's own are not.
    let mixed = terrain_manifest(["source"]).replace(".spv", "") + &terrain_manifest(["binary"]);
    project.write("m.toml", &mixed);
    project.ok("batch m.toml -o mixed -D FOG");
    project.write("m.toml", mixed + "define = ['FOG']");
    assert_has(&project.run("batch m.toml -o mixed").stderr, &["warning: binary: -D FOG has no effect"]);
    assert_has(&project.run("batch pipelines.toml -o binaries -D FOG").stderr, &["warning: -D FOG has no effect"]);
}

#[cfg(feature = "wgsl")]
#[test]
fn a_mistyped_override_is_an_error_and_deep_wgsl_costs_only_its_own_pipeline() {
    let project = Project::new();
    let shader = |value: &str| {
        format!(
            "override gain: f32 = 1; @fragment fn fs(@location(0) x: f32) -> @location(0) f32 {{ return {value}; }}"
        )
    };
    project.write("a.wgsl", shader("x * gain"));
    project.refuses("link a.wgsl -D gian=2 -o out", &["-D gian=2", "only gain"]);
    project.refuses("link a.wgsl -D frag:gain=2 -o out", &["one value in all stages"]);

    project.write("deep.wgsl", shader(&["x"; 30_000].join(" + ")));
    let wgsl = |name: &str| format!("[[pipeline]]\nname = '{name}'\nstages = ['{name}.wgsl']\n");
    project.write("m.toml", wgsl("a") + &terrain_manifest(["terrain"]));
    project.refuses("batch m.toml -D gian=2 -o out", &["-D gian=2"]);
    project.write("m.toml", wgsl("a") + &wgsl("deep") + &terrain_manifest(["terrain"]));
    let ran = project.run("batch m.toml -D gain=2 -o out");
    assert_eq!((ran.status, ran.stderr.lines().count()), (Some(1), 1), "{}", ran.stderr);
    assert_has(&ran.stderr, &["deep.wgsl"]);
    assert_eq!(project.names("out").len(), 3);
}

#[test]
fn crossed_names_are_a_warning() {
    let project = Project::new();
    let varyings = |way: &str, first: &str, second: &str| {
        format!("layout(location = 0) {way} vec3 {first}; layout(location = 1) {way} vec3 {second};")
    };
    let writes = "void main() { normal = vec3(gl_VertexIndex); color = vec3(1); }";
    project.compile("a.vert.spv", &(varyings("out", "normal", "color") + writes));
    let reads = "layout(location = 0) out vec3 o; void main() { o = color * normal.z; }";
    project.compile("a.frag.spv", &(varyings("in", "color", "normal") + reads));
    let said = project.run("link a.vert.spv a.frag.spv -o out").stderr;
    assert_has(&said, &["warning: ", r#"reads "color" at location 0"#, r#"writes "normal" there"#]);
}

#[test]
fn constants_that_differ_by_branch_are_not_called_specialized() {
    let project = Project::new();
    project.compile("a.vert.spv", "void main() {}");
    project.compile(
        "a.tesc.spv",
        "layout(vertices = 3) out; layout(location = 0) out float mark[];
         void main() { if (gl_InvocationID == 1) mark[gl_InvocationID] = 0.25; else mark[gl_InvocationID] = 0.75; }",
    );
    project.compile(
        "a.tese.spv",
        "layout(triangles) in; layout(location = 0) in float mark[];
         layout(location = 0) out float shade; void main() { shade = mark[0] * gl_TessCoord.x + mark[1]; }",
    );
    project.compile(
        "a.frag.spv",
        "layout(location = 0) in float s; layout(location = 0) out float o; void main() { o = s; }",
    );
    let report = project.json("link a.vert.spv a.tesc.spv a.tese.spv a.frag.spv -o out");
    assert_eq!(report["pipelines"][0]["boundaries"][1]["varyings"][0]["lanes"][0]["reason"], "branches");
}

#[test]
fn stripping_leaves_nothing_of_source_level_debug_information() {
    let project = Project::new();
    succeed(project.tool("glslangValidator").args(["-V", "-gVS", "terrain.vert", "-o", "terrain.vert.spv"]));
    assert_has(&disassemble(&project.words("terrain.vert.spv")), &["NonSemantic", "SPV_KHR_non_semantic_info"]);
    project.ok(&format!("link {TERRAIN} --strip -o out"));
    let text = disassemble(&project.words("out/terrain.vert.spv"));
    assert!(["NonSemantic", "non_semantic", "OpString"].iter().all(|left| !text.contains(left)), "{text}");
}
