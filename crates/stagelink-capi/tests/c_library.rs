//! Builds C programs against the library as a user would, and runs them under valgrind.

use std::path::{Path, PathBuf};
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

fn valgrind(program: PathBuf) -> Command {
    let mut valgrind = command("valgrind");
    valgrind.args(["--quiet", "--leak-check=full", "--error-exitcode=99"]).arg(program);
    valgrind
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
fn c_programs_link_pipelines_and_are_clean_under_valgrind() {
    let build = TempDir::with_prefix("with space").unwrap();
    let examples = Path::new(CRATE).join("../../examples");
    // Its own target folder, since the command is built too and other tests may be running theirs.
    let cargo_folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("as-a-user");
    succeed(command("cmake").arg("-S").arg(examples.join("cmake")).arg("-B").arg(build.path()).args([
        "-DCMAKE_C_FLAGS=-std=c99 -Wall -Wextra -pedantic -Werror",
        "-DSTAGELINK_CARGO_PROFILE=dev",
        &format!("-DSTAGELINK_CARGO_TARGET_DIR={}", cargo_folder.display()),
    ]));
    let quickly = [("CARGO_PROFILE_DEV_DEBUG", "false"), ("CARGO_INCREMENTAL", "0")];
    succeed(command("cmake").envs(quickly).arg("--build").arg(build.path()));

    let words = |name: &str| fs::read(build.path().join("shaders/terrain").join(name)).unwrap().len() / 4;
    let expected = format!(
        "8 -> 2 slots\nterrain.vert.spv: {} words, the first 0x07230203\nterrain.frag.spv: {} words, the first 0x07230203\n",
        words("terrain.vert.spv"),
        words("terrain.frag.spv"),
    );
    for program in ["link_static", "link_shared"] {
        let example =
            |stages: [&str; 2]| run(valgrind(build.path().join(program)).current_dir(&examples).args(stages), &[]);
        assert_eq!(String::from_utf8(example(["terrain.vert.spv", "terrain.frag.spv"]).unwrap()).unwrap(), expected);
        let said = example(["terrain.vert.spv", "terrain.frag"]).unwrap_err();
        assert!(said.starts_with("terrain.frag: ") && said.lines().count() == 1, "{said}");
    }

    for (name, stage, source) in [("vs", "vert", VERTEX), ("fs", "frag", FRAGMENT)] {
        let words = compile_with(stage, source, &["-V", "-e", name, "--source-entrypoint", "main"]);
        fs::write(build.path().join(name), to_bytes(&words)).unwrap();
    }
    succeed(command("spirv-link").current_dir(&build).args(["vs", "fs", "-o", "both"]));
    succeed(
        (command("cc").current_dir(&build).arg(format!("-I{CRATE}/include")).arg(format!("{CRATE}/tests/api.c")))
            .arg(cargo_folder.join("debug/libstagelink_c.a"))
            .args(["-lpthread", "-lm", "-ldl", "-o", "api"]),
    );
    succeed(valgrind(build.path().join("api")).current_dir(&build).args(["vs", "fs", "both"]));
}
