//! `stagelink link` on good input.

use std::os::unix::fs::PermissionsExt;

use stagelink_testkit::{assert_valid, compile_with, disassemble, to_bytes};

use crate::project::{Project, TERRAIN, assert_has, succeed};

#[test]
fn the_example_links_and_the_table_tells_of_each_varying() {
    let project = Project::new();
    let table = project.ok(&format!("link {TERRAIN} -o out"));
    assert_eq!(project.names("out"), ["terrain.frag.spv", "terrain.vert.spv"]);
    assert_valid(&project.words("out/terrain.vert.spv"));
    assert_valid(&project.words("out/terrain.frag.spv"));
    assert_has(&table, &["vertex to fragment: 8 -> 2 slots, 22 -> 7 components"]);
    let row = |name: &str| table.lines().find(|line| line.trim_start().starts_with(name)).unwrap();
    assert_has(row("tangent"), &["vec4", "2.xyzw", "removed: never read"]);
    assert_has(row("lightmapUv"), &["the same as uv.xy"]);
    assert_has(row("tint"), &["always 0.9"]);
    assert_has(row("sunColor"), &["from uniforms"]);
    assert_has(row("normal"), &["1.xyz", "kept"]);
}

#[test]
fn the_committed_example_modules_come_from_their_sources() {
    let project = Project::new();
    let from_modules = project.json(&format!("link {TERRAIN} -o a"));
    let from_sources = project.json("link terrain.vert terrain.frag -o b");
    assert_eq!(from_modules["pipelines"][0]["boundaries"], from_sources["pipelines"][0]["boundaries"]);
}

#[test]
fn neither_the_order_of_stages_nor_their_byte_order_matters() {
    let project = Project::new();
    assert_eq!(project.ok(&format!("link {TERRAIN} -o a --quiet")), "");
    let swapped: Vec<u32> = project.words("terrain.vert.spv").into_iter().map(u32::swap_bytes).collect();
    project.write("terrain.vert.spv", to_bytes(&swapped));
    project.ok("link terrain.frag.spv terrain.vert.spv -o b");
    assert!(project.files("a") == project.files("b"));
}

#[test]
fn inputs_of_one_name_get_their_stage_in_it() {
    let project = Project::new();
    project.write("vs/main.spv", project.read("terrain.vert.spv"));
    project.write("fs/main.spv", project.read("terrain.frag.spv"));
    project.ok("link fs/main.spv vs/main.spv -o out");
    assert_eq!(project.names("out"), ["main.frag.spv", "main.vert.spv"]);
    assert_has(&disassemble(&project.words("out/main.vert.spv")), &["OpEntryPoint Vertex"]);
}

#[test]
fn entry_points_of_one_module_come_back_as_one_module() {
    let project = Project::new();
    for (entry, source) in [("vs", "terrain.vert"), ("lit::fs", "terrain.frag"), ("map", "minimap.frag")] {
        let arguments = ["-V", "-e", entry, "--source-entrypoint", "main"];
        project.write(entry, to_bytes(&compile_with(&source[8..], &project.text(source), &arguments)));
    }
    succeed(project.tool("spirv-link").args(["vs", "lit::fs", "map", "-o", "all.spv"]));
    let ran = project.run("link all.spv:lit::fs ./all.spv:vs -o out --json");
    assert_has(&ran.stderr, &["warning: the entry point \"map\" is removed"]);
    let report: serde_json::Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!(project.names("out"), ["all.spv"]);
    assert_valid(&project.words("out/all.spv"));
    assert_eq!(report["pipelines"][0]["stages"][1]["entry"], "lit::fs");
    assert_eq!(report["totals"]["after"]["slots"], 2);
    project.refuses("link all.spv:vs all.spv:nothing -o other", &["all.spv", "nothing"]);
    // A file whose whole name has a colon is that file.
    project.ok("link vs lit::fs -o plain");
}

#[test]
fn each_option_reaches_the_linker() {
    let project = Project::new();
    project.compile(
        "a.vert.spv",
        "layout(set = 1, binding = 2) uniform Paint { vec4 color; } paint;
         layout(binding = 0) uniform sampler2D unused;
         layout(location = 0) in vec4 p;
         layout(location = 0) out vec4 color; layout(location = 1) out vec2 uv; layout(location = 2) out vec2 far;
         layout(location = 3) out float detail;
         void main() { gl_Position = p; color = paint.color; uv = p.xy; far = p.xy * 3.0; detail = sin(p.z); }",
    );
    project.compile(
        "a.frag.spv",
        "layout(constant_id = 7) const bool DETAIL = true;
         layout(location = 0) in vec4 color; layout(location = 1) in vec2 uv; layout(location = 2) in vec2 far;
         layout(location = 3) in float detail; layout(location = 0) out vec4 result;
         void main() { result = color * sin(vec4(uv, far)); if (DETAIL) result *= detail; }",
    );
    let components = |options: &str| {
        project.json(&format!("link a.vert.spv {options} -o out --name a"))["totals"]["after"]["components"].clone()
    };
    let vertex = || disassemble(&project.words("out/a.vert.spv"));
    assert_eq!(components("a.frag.spv"), 9);
    assert_has(&vertex(), &["OpName %unused"]);
    assert_eq!(components("a.frag.spv --fast-math"), 7);
    assert_eq!(components("a.frag.spv --fast-math --exact"), 9);
    assert_eq!(components("a.frag.spv --spec frag:7=true --spec frag:7=false"), 8);
    assert_eq!(components("a.frag.spv --move-resources"), 5);
    assert_eq!(components(""), 9);
    assert_eq!(components("--no-fragment"), 0);
    components("a.frag.spv --drop-unused");
    assert!(!vertex().contains("%unused"));
    components("a.frag.spv --strip");
    assert!(!vertex().contains("OpName"));
    components("a.frag.spv --target scalar");
    assert_has(&vertex(), &["Component 1"]);

    let link = "link a.vert.spv a.frag.spv -o out";
    // Only a document is worth the second link that finds the saving.
    let (plain, with_page) = (project.ok(link), project.ok(&format!("{link} --report a.html")));
    assert!(plain.contains("see --move-resources") && !plain.contains("would save"), "{plain}");
    assert_has(&with_page, &["--move-resources would save another 1 slot and 4 components"]);
    assert_has(&project.ok(&format!("{link} --move-resources")), &["add the fragment stage flag to set 1, binding 2"]);
    assert_eq!(
        project.ok(&format!("{link} --move-resources -q")),
        "add the fragment stage flag to set 1, binding 2 (paint)\n"
    );
    project.refuses(&format!("{link} --max-slots 1"), &["a.vert.spv", "slot"]);
    project.refuses(&format!("{link} --spec frag:8=true"), &["a.frag.spv", "7"]);
}

#[test]
fn outputs_are_as_readable_as_any_new_file() {
    let project = Project::new();
    project.write("plain/file", "");
    project.ok("batch pipelines.toml -o out --report out/report.html");
    let mode = |name: &str| project.path(name).metadata().unwrap().permissions().mode();
    assert_eq!([mode("out/terrain/terrain.vert.spv"), mode("out/report.html")], [mode("plain/file"); 2]);
    assert_eq!(mode("out/terrain"), mode("plain"));
}

#[test]
fn help_has_examples_and_completions_know_the_options() {
    let project = Project::new();
    for command in ["", "link", "batch"] {
        assert_has(&project.ok(&format!("{command} --help")), &["Examples:", &format!("stagelink {command}")]);
    }
    for shell in ["zsh", "fish", "powershell"] {
        let script = project.ok(&format!("completions {shell}"));
        assert!(script.contains("share-stages") && !script.contains("worker"), "{shell}");
    }
    project.write("complete.bash", project.ok("completions bash"));
    let script = "source complete.bash; COMP_WORDS=(stagelink batch --sha); COMP_CWORD=2
                  _stagelink stagelink --sha batch; echo ${COMPREPLY[@]}";
    assert_eq!(succeed(project.tool("bash").args(["-c", script])), "--share-stages\n");
}
