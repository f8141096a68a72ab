//! WGSL as input and as output. The tests of the npm package put the same sources to Dawn.

use stagelink_testkit::{assert_valid, disassemble};

use crate::project::{Project, TERRAIN, assert_has, repository};

const VERIFIED: &str = "--verify --device none";

/// A project with the sources of `tests/wgsl`.
fn project() -> Project {
    let project = Project::new();
    for entry in std::fs::read_dir(repository().join("tests/wgsl")).unwrap().map(Result::unwrap) {
        project.write(entry.file_name().to_str().unwrap(), std::fs::read(entry.path()).unwrap());
    }
    project
}

/// Links `NAME.wgsl` to WGSL, which must run the same.
#[track_caller]
fn webgpu(project: &Project, name: &str, options: &str) -> String {
    assert_has(&project.ok(&format!("link {name}.wgsl --target webgpu {VERIFIED} {options} -o out")), &["same"]);
    project.text(&format!("out/{name}.wgsl"))
}

/// Links `NAME.wgsl` to valid SPIR-V, and gives its disassembly and the warnings.
#[track_caller]
fn spirv(project: &Project, name: &str, options: &str) -> (String, String) {
    let ran = project.run(&format!("link {name}.wgsl {options} -o out"));
    assert_eq!(ran.status, Some(0), "{}", ran.stderr);
    let words = project.words(&format!("out/{name}.wgsl.spv"));
    assert_valid(&words);
    (disassemble(&words), ran.stderr)
}

#[test]
fn only_vulkan_negates_y_and_says_so() {
    let project = project();
    for (options, negates) in
        [("", true), ("--keep-coordinate-space", false), ("--target portable", false), ("--target scalar", false)]
    {
        let (text, warnings) = spirv(&project, "flip", options);
        assert_eq!((text.contains("OpFNegate"), warnings.contains("Position.y")), (negates, negates), "{options}");
    }
    webgpu(&project, "flip", "");
}

#[test]
fn written_depth_is_clamped_only_for_a_vulkan_driver_and_with_a_warning() {
    let project = project();
    project.write("depth.wgsl", "@fragment fn fs(@location(0) z: f32) -> @builtin(frag_depth) f32 { return z; }");
    for (options, clamps) in [("", true), ("--target scalar", true), ("--target portable", false)] {
        let (text, warnings) = spirv(&project, "depth", options);
        assert_eq!((text.contains("Clamp"), warnings.contains("clamped")), (clamps, clamps), "{options}");
    }
    assert!(!webgpu(&project, "depth", "").contains("clamp"));
}

#[test]
fn an_entry_point_that_no_longer_fits_goes_with_a_warning() {
    let project = project();
    for (target, output) in [("portable", "multi.wgsl.spv"), ("webgpu", "multi.wgsl")] {
        let ran = project.run(&format!("link multi.wgsl:vs multi.wgsl:fs_b --target {target} -o {target}"));
        assert_has(&ran.stderr, &["\"fs_a\" is removed"]);
        let text = String::from_utf8_lossy(&project.read(&format!("{target}/{output}"))).into_owned();
        assert!(text.contains("fs_b") && !text.contains("fs_a"), "{target}");
    }
}

#[test]
fn spirv_keeps_the_bounds_checks_and_gets_a_version_for_its_features() {
    let project = project();
    for name in ["subgroup", "quad"] {
        spirv(&project, name, "--target portable");
        assert_eq!(project.words(&format!("out/{name}.wgsl.spv"))[1], 0x0001_0300);
    }
    assert_has(&spirv(&project, "subgroup", "--target portable").0, &["UMin"]);
    project.refuses("link quad.wgsl --target-env vulkan1.0 -o out", &["needs SPIR-V 1.3"]);
}

#[test]
fn a_fetch_from_an_array_texture_keeps_the_type_that_naga_looks_for() {
    assert_has(&spirv(&project(), "fetch", "--target portable").0, &["OpTypeVector %int 2"]);
}

#[test]
fn unsigned_texel_coordinates_keep_valid_bounds_checks() {
    let project = project();
    project.write("unsigned.wgsl", project.text("fetch.wgsl").replace("vec2i(i32(i), 0)", "vec2u(i, 0)"));
    assert_has(&spirv(&project, "unsigned", "").0, &["UMin"]);
    webgpu(&project, "unsigned", "");
}

#[test]
fn an_override_without_a_default_stays_and_can_be_verified() {
    let project = project();
    project.write("open.wgsl", project.text("override.wgsl").replace(" = 0.25", ""));
    assert_has(&webgpu(&project, "open", ""), &["override gain: f32;"]);
}

#[test]
fn what_the_application_sees_of_a_source_stays() {
    let project = project();
    assert_has(&webgpu(&project, "uniformity", ""), &["diagnostic(off, derivative_uniformity);"]);
    assert_has(&webgpu(&project, "align", ""), &["@align(16) g: f32"]);
    assert_has(&webgpu(&project, "entry", ""), &["fn vs_pass1(", "fn fs_pass1("]);
    assert_has(&webgpu(&project, "autolayout", ""), &["_ = &fog;"]);
    assert_has(
        &webgpu(&project, "override", ""),
        &["override gain: f32 = 0.25;", "@id(7) override red: bool = false;"],
    );
    assert_has(&webgpu(&project, "override", "-D 7=true"), &["override red = true;"]);
    project.ok("link external.wgsl --target webgpu -o out");
    assert_has(&project.text("out/external.wgsl"), &["texture_external", "textureLoad(t, "]);
    project.refuses("link external.wgsl -o out", &["only --target webgpu"]);
}

#[test]
fn flat_varyings_suit_compatibility_mode() {
    let project = project();
    assert_has(&webgpu(&project, "either", ""), &["@interpolate(flat, either)"]);
    assert!(!webgpu(&project, "flat", "").contains("(flat)"));
}

#[test]
fn built_ins_count_among_the_slots() {
    let project = project();
    let slots = |limit| {
        let ran = project.run(&format!("link slots.wgsl --target webgpu --max-slots {limit} -o out --json"));
        serde_json::from_str::<serde_json::Value>(&ran.stdout).unwrap()["totals"]["after"]["slots"].clone()
    };
    assert_eq!([slots(17), slots(16)], [16, 15]);
    project.refuses("link slots.wgsl --target webgpu --max-slots 15 -o out", &["WebGPU counts 1 of the 15 slots"]);
}

#[test]
fn what_wgsl_lacks_is_lowered_and_reported() {
    let project = project();
    project.compile(
        "a.vert.spv",
        "layout(location = 0) in mat4 model; layout(location = 4) in vec4 p; layout(location = 0) out vec3 uv;
         layout(push_constant) uniform P { layout(row_major) mat2 turn; float size[2]; };
         void main() { gl_Position = model * p; gl_PointSize = 4.0; uv = vec3(turn * p.xy, size[1]); }",
    );
    project.compile(
        "a.frag.spv",
        "layout(binding = 0) uniform sampler2D base; layout(binding = 1) uniform sampler2DShadow shadows[2];
         layout(location = 0) in vec3 uv; layout(location = 0) out vec4 color;
         void main() { color = isinf(uv.z) ? vec4(0) : texture(base, uv.xy) * texture(shadows[1], uv); }",
    );
    let ran = project.run(&format!("link a.vert.spv a.frag.spv --target webgpu {VERIFIED} -o out --json"));
    let report = &serde_json::from_str::<serde_json::Value>(&ran.stdout).unwrap()["pipelines"][0];
    assert_eq!((ran.status, &report["verify"]["verdict"]), (Some(0), &"same".into()), "{}", ran.stderr);
    assert_has(&ran.stderr, &["PointSize is dropped"]);
    let describe = |new: &serde_json::Value| format!("{} {} {}", new["binding"], new["old_binding"], new["type"]);
    let bindings: Vec<_> = report["new_bindings"].as_array().unwrap().iter().map(describe).collect();
    let expected = [
        r#"0 0 "texture_2d<f32>""#,
        r#"2 0 "sampler""#,
        r#"4 1 "texture_depth_2d""#,
        r#"5 1 "sampler_comparison""#,
        r#"6 null "uniform""#,
    ];
    assert_eq!(bindings, expected);
    assert_eq!(report["split_attributes"], serde_json::json!([{ "name": "model", "location": 0, "count": 4 }]));
    assert_eq!(project.names("out"), ["a.frag.spv.wgsl", "a.vert.spv.wgsl"]);
}

#[test]
fn what_cannot_be_expressed_is_an_error_that_names_it() {
    let project = project();
    project.compile(
        "a.frag.spv",
        "layout(input_attachment_index = 0, binding = 0) uniform subpassInput last; layout(location = 0) out vec4 color;
         void main() { color = subpassLoad(last); }",
    );
    project
        .refuses("link a.frag.spv --target webgpu -o out", &["a.frag.spv", "WGSL cannot express an input attachment"]);
    project.refuses("link flat.wgsl --target webgpu --mediump auto -o out", &["no relaxed precision"]);
}

#[test]
fn verify_reads_wgsl_that_is_already_written() {
    let project = project();
    project.ok(&format!("link {TERRAIN} --target webgpu -o out"));
    let verify = format!("verify {TERRAIN} --target webgpu --device none --against out");
    assert_has(&project.ok(&verify), &["same"]);
    project.write("out/terrain.frag.spv.wgsl", project.text("out/terrain.frag.spv.wgsl").replace(" * ", " + "));
    assert_has(&project.run(&verify).stdout, &["different"]);
}
