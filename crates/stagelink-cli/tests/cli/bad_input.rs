//! Bad input gets one clear line, and no file is written or damaged.

use std::fs::File;
use std::os::unix::fs::symlink;

use crate::project::{Project, TERRAIN, assert_has};

#[test]
fn a_file_that_is_no_module() {
    let project = Project::new();
    let module = project.read("terrain.frag.spv");
    for (contents, cause) in [
        (&b""[..], "empty"),
        (b"#version 450\nvoid main() {}\n", "not a SPIR-V binary"),
        (&module[..module.len() - 1], "truncated"),
        (&module[..module.len() / 8 * 4], ""),
        (&module[..8], ""),
    ] {
        project.write("bad.spv", contents);
        project.refuses("link terrain.vert.spv bad.spv -o out", &["error: bad.spv: ", cause]);
    }
    project.refuses("link terrain.vert.spv missing.spv -o out", &["missing.spv: No such file"]);
    project.write("folder/file", "");
    project.refuses("link terrain.vert.spv folder -o out", &["folder: Is a directory"]);
    project.write("binary.frag", module);
    project.refuses("link terrain.vert.spv binary.frag -o out", &["binary.frag", ".spv"]);
}

#[test]
fn a_file_past_the_limit_is_not_read() {
    let project = Project::new();
    File::create(project.path("huge.spv")).unwrap().set_len(1 << 36).unwrap();
    let ran = project.run("link huge.spv -o out");
    assert_eq!((ran.status, ran.stderr.as_str()), (Some(1), "error: huge.spv: larger than the limit of 256 MiB\n"));
}

#[test]
fn stages_that_form_no_pipeline() {
    let project = Project::new();
    project.refuses(&format!("link {TERRAIN} minimap.frag.spv -o out"), &["minimap.frag.spv", "fragment"]);
    project.refuses(&format!("link {TERRAIN} ./terrain.frag.spv -o out"), &["terrain.frag.spv", "twice"]);
    let fragment = "layout(location = 9) in vec4 lost; layout(location = 0) out vec4 c; void main() { c = VALUE; }";
    project.compile("reads.frag.spv", &fragment.replace("VALUE", "lost"));
    project.refuses("link terrain.vert.spv reads.frag.spv -o out", &["reads.frag.spv", "lost", "9"]);
    project.compile("ignores.frag.spv", &fragment.replace("VALUE", "vec4(1)"));
    project.ok("link terrain.vert.spv ignores.frag.spv -o out");
}

#[test]
fn an_input_is_never_overwritten() {
    let project = Project::new();
    symlink(".", project.path("alias")).unwrap();
    for options in
        ["-o .", "-o alias", "-o new/..", "-o out --report terrain.vert.spv", "-o out --depfile alias/terrain.vert.spv"]
    {
        project.refuses(&format!("link {TERRAIN} {options}"), &["terrain.vert.spv", "would overwrite an input"]);
    }
    project.refuses("batch pipelines.toml -o out --report pipelines.toml", &["would overwrite an input"]);

    // The first pipeline's output is the second one's input.
    project.write("out/terrain/terrain.frag.spv", project.read("minimap.frag.spv"));
    let manifest = project.text("pipelines.toml").replace("minimap.frag.spv", "out/terrain/terrain.frag.spv");
    project.write("pipelines.toml", manifest);
    let ran = project.run("batch pipelines.toml -o out");
    assert_has(&ran.stderr, &["error: terrain: out/terrain/terrain.frag.spv: this output would overwrite an input"]);
    assert!(project.files("out/terrain").into_values().eq([project.read("minimap.frag.spv")]));
}

#[test]
fn an_output_that_cannot_be_written() {
    let project = Project::new();
    project.refuses(&format!("link {TERRAIN} -o terrain.vert"), &["terrain.vert: cannot write to this folder"]);
    project.refuses("batch pipelines.toml -o terrain.vert", &["terrain.vert: cannot write to this folder"]);
    project.write("out/terrain.frag.spv/notes", "mine");
    project.refuses(&format!("link {TERRAIN} -o out"), &["out/terrain.frag.spv", "not a regular file"]);
    project.refuses(&format!("link {TERRAIN} -o other --report out"), &["out", "not a regular file"]);
    project.refuses(&format!("link {TERRAIN} -o other --report x --depfile x"), &["x", "both"]);
    project.refuses(&format!("link {TERRAIN} -o other --report other/terrain.vert.spv"), &["other/terrain.vert.spv"]);
}

#[test]
fn wrong_usage_has_status_2() {
    let project = Project::new();
    for options in
        ["", "-o out --spec 0=true", "-o out --spec pixel:0=1", "-o out --target metal", "-o out --share-stages"]
    {
        assert_eq!(project.run(&format!("link {TERRAIN} {options}")).status, Some(2), "{options}");
    }
    assert_eq!(project.run("batch pipelines.toml -o out -j 0").status, Some(2));
    assert!(!project.path("out").exists());
}
