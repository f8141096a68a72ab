//! The CMake functions under Make and Ninja, the example, and the installed package.

use std::fs;
use std::path::Path;
use std::process::Command;

use stagelink_testkit::tools::run;

use crate::build_systems::with_include;
use crate::project::{Project, STAGELINK, TERRAIN, assert_has, repository, succeed};

/// Writes a project with the target `game` and these calls, and returns the command that configures it.
fn configure(project: &Project, generator: &str, calls: &str) -> Command {
    project.write("Stagelink.cmake", fs::read(repository().join("cmake/Stagelink.cmake")).unwrap());
    let start = "cmake_minimum_required(VERSION 3.21)\nproject(game NONE)\ninclude(Stagelink.cmake)";
    project.write("CMakeLists.txt", format!("{start}\nadd_custom_target(game ALL)\n{calls}"));
    let mut cmake = project.tool("cmake");
    cmake.args(["-B", "build", "-G", generator, &format!("-DSTAGELINK_EXECUTABLE={STAGELINK}")]);
    cmake
}

fn build(project: &Project) -> String {
    succeed(project.tool("cmake").args(["--build", "build"]))
}

#[test]
fn a_step_runs_again_only_when_an_input_changes_or_an_output_is_gone() {
    for generator in ["Unix Makefiles", "Ninja"] {
        let project = with_include();
        project.write("minimap.frag", project.text("minimap.frag").replace('$', ""));
        project.write("my lib/lines.h", "#define LINES 4.0\n");
        let calls =
            "stagelink_link_shaders(game NAME map STAGES terrain.vert.spv:main minimap.frag OUTPUT_VARIABLE linked)
             stagelink_link_batch(game MANIFEST pipelines.toml OUTPUT_DIRECTORY all OPTIONS --share-stages)
             add_custom_command(OUTPUT packed COMMAND ${CMAKE_COMMAND} -E cat ${linked} > packed DEPENDS ${linked})
             add_custom_target(pack ALL DEPENDS packed)";
        succeed(&mut configure(&project, generator, calls));
        let runs_once = |step: &str| {
            let ran = build(&project);
            ran.contains(&format!("Linking shaders {step}")) && !build(&project).contains("Linking shaders")
        };
        assert!(runs_once("map"), "{generator}");
        let (first, vertex_is_old) = (project.read("build/packed"), project.age("build/shaders/map/terrain.vert.spv"));
        build(&project);
        project.write("my lib/lines.h", "#define LINES 8.0\n");
        assert!(runs_once("map") && project.read("build/packed") != first && vertex_is_old(), "{generator}");
        for (step, output) in
            [("map", "build/shaders/map/minimap.frag.spv"), ("pipelines", "build/all/terrain.vert.spv")]
        {
            fs::remove_file(project.path(output)).unwrap();
            assert!(runs_once(step) && project.path(output).is_file(), "{generator}: {output}");
        }
        project.write("terrain.frag.spv", project.read("minimap.frag.spv"));
        assert!(runs_once("pipelines"), "{generator}");
    }
}

#[test]
fn outputs_are_called_as_the_command_calls_them_and_have_one_writer() {
    let project = Project::new();
    project.ok("opt terrain.vert.spv -o text.sir");
    project.write("module.vs", project.read("terrain.vert.spv"));
    let sources = ["a.vs", "a_vert.glsl", "a@2x.vert", "a.glsl@VS", "b.txt:main@vertex", "terrain.vert@vert"];
    for source in ["a.vs", "a_vert.glsl", "a@2x.vert", "a.glsl", "b.txt"] {
        project.write(source, project.read("terrain.vert"));
    }
    let mut stages = [&sources[..], &["text.sir", "module.vs@vert:main"]].concat();
    stages.extend(cfg!(feature = "wgsl").then_some("terrain.vert terrain.frag.spv OPTIONS --target webgpu"));
    let call = |(index, stage)| {
        format!(
            "stagelink_link_shaders(game NAME p{index} OUTPUT_VARIABLE linked STAGES {stage})
             add_custom_command(TARGET game POST_BUILD COMMAND ${{CMAKE_COMMAND}} -E md5sum ${{linked}})\n"
        )
    };
    succeed(&mut configure(&project, "Ninja", &stages.iter().enumerate().map(call).collect::<String>()));
    build(&project);

    let calls = format!(
        "stagelink_link_shaders(game NAME ground STAGES {TERRAIN} OUTPUT_DIRECTORY one)
         stagelink_link_shaders(game NAME map STAGES terrain.vert.spv minimap.frag.spv OUTPUT_DIRECTORY one)"
    );
    assert_has(&run(&mut configure(&project, "Ninja", &calls), &[]).unwrap_err(), &["map and ground would both write"]);
}

#[test]
fn the_example_builds_from_a_checkout_and_from_an_installed_package() {
    let project = Project::new();
    // The other tests that build as a user does have the same folder and profile, and so share the work.
    let cargo_folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("as-a-user");
    let build_and_run = |source: &Path, folder: &str, settings: &[String]| {
        let strict = "-DCMAKE_C_FLAGS=-std=c99 -Wall -Wextra -pedantic -Werror";
        succeed(project.tool("cmake").arg("-S").arg(source).args(["-B", folder, strict]).args(settings));
        let quickly = [("CARGO_PROFILE_DEV_DEBUG", "false"), ("CARGO_INCREMENTAL", "0")];
        succeed(project.tool("cmake").envs(quickly).args(["--build", folder]));
        let words = project.words(&format!("{folder}/shaders/terrain/terrain.frag.spv")).len();
        for program in ["link_static", "link_shared"].map(|name| project.path(folder).join(name)) {
            let example = |stages: &str| run(project.tool(program.to_str().unwrap()).args(stages.split(' ')), &[]);
            let printed = String::from_utf8(example(TERRAIN).unwrap()).unwrap();
            assert_has(&printed, &["8 -> 2 slots", &format!("terrain.frag.spv: {words} words, the first 0x07230203")]);
            assert!(example("terrain.vert.spv terrain.frag").unwrap_err().starts_with("terrain.frag: "));
        }
    };
    let example = repository().join("examples/cmake");
    let from_checkout = [
        format!("-DSTAGELINK_EXECUTABLE={STAGELINK}"),
        format!("-DSTAGELINK_CARGO_TARGET_DIR={}", cargo_folder.display()),
        "-DSTAGELINK_CARGO_PROFILE=dev".into(),
        "-DSTAGELINK_INSTALL=ON".into(),
    ];
    build_and_run(&example, "first", &from_checkout);

    succeed(project.tool("cmake").args(["--install", "first", "--prefix", "installed"]));
    fs::rename(project.path("installed"), project.path("moved")).unwrap();
    let lists = fs::read_to_string(example.join("CMakeLists.txt")).unwrap();
    let lists = lists.replace("add_subdirectory(../../cmake stagelink)", "find_package(stagelink 0.1 REQUIRED)");
    project.write("game/CMakeLists.txt", lists);
    project.write("game/link.c", fs::read(example.join("link.c")).unwrap());
    build_and_run(
        &project.path("game"),
        "second",
        &[format!("-DCMAKE_PREFIX_PATH={}", project.path("moved").display())],
    );
}
