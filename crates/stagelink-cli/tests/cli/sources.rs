//! GLSL, assembly and WGSL as input.

use stagelink_testkit::{assert_valid, validate_with};

use crate::project::{Project, Ran, TERRAIN, assert_has, succeed, terrain_manifest};

const FRAGMENT: &str = "#version 450
#include \"read.glsl\"
layout(location = 0) out vec4 color;
void main() { color = vec4(sin(normal.SWIZZLE).x, sin(normal.SWIZZLE).y, 0, 1); }
";

fn with_include() -> Project {
    let project = Project::new();
    project.write("a.frag.glsl", FRAGMENT);
    project.write("lib/read.glsl", "layout(location = 1) in vec3 normal;\n");
    project
}

#[test]
fn glsl_takes_macros_and_includes_from_the_command_line_or_the_manifest() {
    let project = with_include();
    let report = project.json("link terrain.vert a.frag.glsl -DSWIZZLE=xx -I lib -o out");
    assert_eq!(project.names("out"), ["a.frag.glsl.spv", "terrain.vert.spv"]);
    assert_eq!(report["totals"]["after"]["components"], 1);
    let pipeline =
        "name = 'a'\nstages = ['../terrain.vert', '../a.frag.glsl']\ndefine = ['SWIZZLE=xy']\ninclude = ['.']";
    project.write("lib/m.toml", format!("[[pipeline]]\n{pipeline}"));
    assert_eq!(project.json("batch lib/m.toml -o out")["totals"]["after"]["components"], 2);
    assert_eq!(project.json("batch lib/m.toml -o out -D SWIZZLE=xx")["totals"]["after"]["components"], 2);
}

#[test]
fn the_environment_sets_the_spirv_version() {
    let project = Project::new();
    project.ok("link terrain.vert terrain.frag -o old");
    project.ok("link terrain.vert terrain.frag -o new --target-env vulkan1.3");
    assert_eq!(
        ["old", "new"].map(|folder| project.words(&format!("{folder}/terrain.vert.spv"))[1]),
        [0x10000, 0x10600]
    );
}

#[test]
fn without_an_environment_each_source_gets_the_oldest_that_it_needs() {
    let project = Project::new();
    let subgroups = "#version 450\n#extension GL_KHR_shader_subgroup_arithmetic : require
        layout(binding = 0) buffer B { float x; }; void main() { x = subgroupAdd(x); }";
    let per_primitive = "#version 460\n#extension GL_EXT_mesh_shader : require
        layout(location = 0) perprimitiveEXT in vec4 c; layout(location = 0) out vec4 o; void main() { o = c; }";
    for (name, source, version) in [("a.comp", subgroups, 0x10300), ("a.frag", per_primitive, 0x10500)] {
        project.write(name, source);
        project.ok(&format!("link {name} -o out"));
        assert_eq!(project.words(&format!("out/{name}.spv"))[1], version, "{name}");
        assert_eq!(project.run(&format!("link {name} -o out --target-env vulkan1.0")).status, Some(1), "{name}");
    }
}

#[test]
fn an_include_is_found_however_it_is_written() {
    let project = with_include();
    let link = "link terrain.vert.spv a.frag.glsl -DSWIZZLE=xy -Ilib -o out";
    for directive in [
        "  #  include",
        "// Without GL_GOOGLE_include_directive.\n#include",
        "#extension GL_GOOGLE_include_directive : require\n#include",
    ] {
        project.write("a.frag.glsl", FRAGMENT.replace("#include", directive));
        assert_eq!(project.json(link)["totals"]["after"]["components"], 2, "{directive}");
    }
}

#[test]
fn sources_saved_on_windows_give_the_same_modules() {
    let project = with_include();
    project.write("v.spvasm", succeed(project.tool("spirv-dis").arg("terrain.vert.spv")));
    let link = "link v.spvasm a.frag.glsl -DSWIZZLE=xy -Ilib -o";
    project.ok(&format!("{link} clean"));
    assert_valid(&project.words("clean/v.spvasm.spv"));
    assert_eq!(project.words("clean/v.spvasm.spv")[1], 0x10000);
    for name in ["v.spvasm", "a.frag.glsl"] {
        project.write(name, format!("\u{feff}{}", project.text(name).replace('\n', "\r\n")));
    }
    project.ok(&format!("{link} windows"));
    assert!(project.files("clean") == project.files("windows"));
    project.write("lib/read.glsl", format!("\u{feff}{}", project.text("lib/read.glsl")));
    assert_has(&project.run(&format!("{link} other")).stderr, &["lib/read.glsl:1:", "byte-order mark"]);
    let utf16: Vec<u8> = project.text("a.frag.glsl").encode_utf16().flat_map(u16::to_le_bytes).collect();
    project.write("a.frag.glsl", utf16);
    assert_has(&project.run(&format!("{link} other")).stderr, &["a.frag.glsl:1:", "save the file as UTF-8"]);
}

#[test]
fn compiler_errors_keep_their_file_and_line() {
    let project = with_include();
    project.write("lib/read.glsl", "\n\nlayout(location = 1) in vec5 normal;\n");
    let ran = project.run("link terrain.vert a.frag.glsl -I lib -o out");
    assert_eq!(ran.status, Some(1));
    assert_has(&ran.stderr, &["error: a.frag.glsl: ", "lib/read.glsl:3:"]);
    assert!(!ran.stderr.contains("Missing entry point"), "{}", ran.stderr);
    project.write("bad.vert", "#version 450\nvoid main() { nothing; }\n");
    assert_has(&project.run("link bad.vert -o out").stderr, &["bad.vert:2:", "nothing"]);
    project.write("a.spvasm", "OpCapability Shader\nOpNonsense\n");
    project.refuses("link a.spvasm -o out", &["a.spvasm:2:1: ", "OpNonsense"]);
    project.refuses("link lib/read.glsl -o out", &["lib/read.glsl", "NAME.vert"]);
}

#[test]
fn a_missing_compiler_is_named_with_how_to_get_it() {
    let project = Project::new();
    project.write("a.spvasm", "");
    let without_tools = |stages: &str| -> Ran {
        project.command(&format!("link {stages} -o out")).env("PATH", "none").output().unwrap().into()
    };
    assert_has(&without_tools("terrain.vert").stderr, &["terrain.vert", "needs glslang", "apt install glslang-tools"]);
    assert_has(&without_tools("a.spvasm").stderr, &["a.spvasm", "needs spirv-as", "apt install spirv-tools"]);
    assert_eq!(without_tools(TERRAIN).status, Some(0));
}

#[cfg(feature = "wgsl")]
#[test]
fn wgsl_gives_one_module_with_both_stages() {
    const WGSL: &str = "override detailed: bool = true;
        struct Varyings { @builtin(position) at: vec4f, @location(0) uv: vec2f, @location(1) detail: f32, @location(2) unread: vec4f }
        @vertex fn vs(@location(0) p: vec4f) -> Varyings { return Varyings(p, p.xy, p.z, p); }
        @fragment fn fs(v: Varyings) -> @location(0) vec4f { return vec4f(sin(v.uv), select(0.0, sin(v.detail), detailed), 1); }";
    let project = Project::new();
    project.write("a.wgsl", format!("\u{feff}{}", WGSL.replace('\n', "\r\n")));
    let components =
        |arguments: &str| project.json(&format!("link {arguments} -q -o out"))["totals"]["after"]["components"].clone();
    assert_eq!(components("a.wgsl"), 3);
    assert_eq!(components("a.wgsl:vs a.wgsl:fs -D detailed=false"), 2);
    assert_eq!(project.names("out"), ["a.wgsl.spv"]);
    assert_valid(&project.words("out/a.wgsl.spv"));
    project.write("a.wgsl", WGSL.replace("p.xy", "q.xy"));
    project.refuses("link a.wgsl -o out", &["a.wgsl:3:", "`q`"]);
    project.write("a.wgsl", WGSL.replace("-> @location(0) vec4f", "-> vec4f"));
    project.refuses("link a.wgsl -o out", &["a.wgsl", "fs"]);
    project.write("a.wgsl", "fn helper() {}");
    project.refuses("link a.wgsl -o out", &["a.wgsl: it has no entry point"]);
}

#[test]
fn a_batch_compiles_a_shared_source_once_for_each_set_of_options() {
    let project = Project::new();
    let real = succeed(project.tool("sh").args(["-c", "command -v glslangValidator"]));
    project.write("bin/glslang", format!("#!/bin/sh\necho >> calls\nexec '{}' \"$@\"\n", real.trim()));
    succeed(project.tool("chmod").args(["+x", "bin/glslang"]));
    project.write("m.toml", terrain_manifest(0..6).replace(".vert.spv", ".vert") + "define = ['OTHER']");
    succeed(project.command("batch m.toml -o out -j 3").env("PATH", project.path("bin")));
    assert_eq!((project.text("calls").len(), project.names("out").len()), (2, 12));
}

#[test]
fn the_opengl_target_compiles_loose_uniforms() {
    let project = Project::new();
    project.write("a.vert", "#version 450\nlayout(location = 3) uniform vec4 at; void main() { gl_Position = at; }");
    project.ok("link a.vert --target opengl -o out");
    assert_eq!(validate_with(&project.words("out/a.vert.spv"), &["--target-env", "opengl4.5"]), Ok(()));
}
