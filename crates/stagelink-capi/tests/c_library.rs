//! Builds a C program against the library as a user would, and runs it under valgrind.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use stagelink_testkit::tools::{command, run};
use stagelink_testkit::{compile_with, to_bytes};
use tempfile::TempDir;

const CRATE: &str = env!("CARGO_MANIFEST_DIR");

const VERTEX: &str = "#version 450
    layout(set = 1, binding = 2) uniform Paint { vec4 color; } paint;
    layout(location = 0) in vec4 a;
    layout(location = 0) out vec2 uv;
    layout(location = 1) out vec2 detail;
    layout(location = 2) out vec4 color;
    layout(location = 3) out vec4 unread;
    void main() { gl_Position = a; uv = a.xy; detail = a.zw; color = paint.color; unread = a; }";

const FRAGMENT: &str = "#version 450
    layout(constant_id = 3) const bool DETAIL = true;
    layout(location = 0) in vec2 uv;
    layout(location = 1) in vec2 detail;
    layout(location = 2) in vec4 color;
    layout(location = 0) out vec4 result;
    void main() { result = vec4(sin(uv), DETAIL ? sin(detail) : vec2(1)) * color; }";

fn succeed(command: &mut Command) -> String {
    String::from_utf8(run(command, &[]).unwrap_or_else(|said| panic!("{command:?}: {said}"))).unwrap()
}

#[test]
fn the_header_is_what_cbindgen_generates() {
    let config = cbindgen::Config::from_file(format!("{CRATE}/cbindgen.toml")).unwrap();
    let bindings = cbindgen::Builder::new().with_config(config).with_src(format!("{CRATE}/src/lib.rs")).generate();
    let mut generated = Vec::new();
    bindings.unwrap().write(&mut generated);
    let header = format!("{CRATE}/include/stagelink.h");
    if env::var_os("UPDATE_HEADER").is_some() {
        fs::write(&header, &generated).unwrap();
    }
    assert!(fs::read(&header).unwrap() == generated, "the header is stale; its first lines say how to update it");
    succeed(command("c++").args(["-fsyntax-only", "-Wall", "-Wextra", "-Werror", "-x", "c++", &header]));
}

#[test]
fn a_c_program_links_pipelines_and_is_clean_under_valgrind() {
    let build = TempDir::with_prefix("with space").unwrap();
    // The other tests that build as a user does have the same folder and profile, and so share the work.
    let cargo_folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("as-a-user");
    let mut cargo = command(env!("CARGO"));
    cargo.envs([("CARGO_PROFILE_DEV_DEBUG", "false"), ("CARGO_INCREMENTAL", "0")]).current_dir(CRATE);
    succeed(cargo.args(["build", "--locked", "--package", "stagelink-capi", "--target-dir"]).arg(&cargo_folder));

    for (name, stage, source) in [("vs", "vert", VERTEX), ("fs", "frag", FRAGMENT)] {
        let words = compile_with(stage, source, &["-V", "-e", name, "--source-entrypoint", "main"]);
        fs::write(build.path().join(name), to_bytes(&words)).unwrap();
        fs::write(build.path().join(stage), to_bytes(&compile_with(stage, source, &["-V"]))).unwrap();
    }
    succeed(command("spirv-link").current_dir(&build).args(["vs", "fs", "-o", "both"]));
    succeed(command("spirv-link").current_dir(&build).args(["vert", "frag", "-o", "same-name"]));
    succeed(
        (command("cc").current_dir(&build).arg(format!("-I{CRATE}/include")).arg(format!("{CRATE}/tests/api.c")))
            .arg(cargo_folder.join("debug/libstagelink_c.a"))
            .args(["-Wall", "-Wextra", "-Werror", "-lpthread", "-lm", "-ldl", "-o", "api"]),
    );
    let mut valgrind = command("valgrind");
    valgrind.current_dir(&build).args(["--quiet", "--leak-check=full", "--error-exitcode=99"]);
    succeed(valgrind.args(["./api", "vs", "fs", "both", "same-name"]));
}
