//! Outputs are sets: what may be replaced, what goes stale, and what is never touched.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::process::Stdio;

use crate::project::{Project, RECORD, TERRAIN, assert_has, succeed, terrain_manifest};

const MINIMAP: &str = "terrain.vert.spv minimap.frag.spv";

#[test]
fn a_run_does_not_break_an_earlier_set() {
    let project = Project::new();
    project.ok(&format!("link {TERRAIN} -o out"));
    let broken = ["out/terrain.vert.spv", "together with terrain.frag.spv", "--share-stages"];
    project.refuses(&format!("link {MINIMAP} -o out"), &broken);
    project.refuses("link terrain.vert.spv --no-fragment -o out", &broken);
    project.ok(&format!("link {TERRAIN} -o out --strip"));
    fs::remove_file(project.path("out/terrain.vert.spv")).unwrap();
    project.refuses(&format!("link {MINIMAP} -o out"), &broken);
    fs::remove_file(project.path("out/terrain.frag.spv")).unwrap();
    project.ok(&format!("link {MINIMAP} -o out"));
}

#[test]
fn a_set_is_known_from_the_folders_above_and_below() {
    let project = Project::new();
    project.ok("batch pipelines.toml -o out");
    project.refuses(&format!("link {MINIMAP} -o out/terrain"), &["together with terrain/terrain.frag.spv"]);
    project.ok(&format!("link {TERRAIN} -o out/terrain --strip"));
    project.ok("batch pipelines.toml -o out");

    project.ok(&format!("link {MINIMAP} -o other/terrain"));
    project.write("m.toml", terrain_manifest(["terrain"]));
    project.refuses("batch m.toml -o other", &["together with minimap.frag.spv"]);

    project.ok("batch pipelines.toml --share-stages -o shared");
    project.refuses(&format!("link {MINIMAP} -o shared"), &["together with terrain.frag.spv"]);
}

#[test]
fn a_named_pipeline_replaces_its_earlier_files() {
    let project = Project::new();
    project.ok(&format!("link {TERRAIN} -o out --name ground"));
    project.refuses(&format!("link {MINIMAP} -o out --name map"), &["together with"]);
    assert_eq!(project.json(&format!("link {MINIMAP} -o out --name ground"))["pipelines"][0]["name"], "ground");
    assert_eq!(project.names("out"), ["minimap.frag.spv", "terrain.vert.spv"]);
}

#[test]
fn a_shader_from_elsewhere_is_not_overwritten() {
    let project = Project::new();
    let link = format!("link {TERRAIN} -o out");
    for stage in TERRAIN.split(' ') {
        project.write(&format!("out/{stage}"), project.read(stage));
    }
    project.refuses(&link, &["out/terrain.vert.spv", "no record of writing"]);
    fs::remove_dir_all(project.path("out")).unwrap();
    project.ok(&link);
    project.write("out/terrain.frag.spv", project.read("minimap.frag.spv"));
    project.refuses(&link, &["out/terrain.frag.spv", "no record of writing"]);
}

#[test]
fn without_its_record_a_pipeline_links_again_and_another_is_still_refused() {
    let project = Project::new();
    project.ok(&format!("link {TERRAIN} -o out"));
    fs::remove_file(project.path("out").join(RECORD)).unwrap();
    project.refuses(&format!("link {MINIMAP} -o out"), &["out/terrain.vert.spv"]);
    project.ok(&format!("link {TERRAIN} -o out --strip"));
    project.write(&format!("out/{RECORD}"), "stagelink-outputs 2\n");
    project.refuses(&format!("link {TERRAIN} -o out"), &[RECORD, "later release"]);
}

#[test]
fn a_forgotten_value_costs_no_file() {
    let project = Project::new();
    project.write("vertex", project.read("terrain.vert.spv"));
    project.write("common.h", "#define A: 1\n");
    for option in ["--report", "--depfile"] {
        for file in ["terrain.vert", "terrain.vert.spv", "vertex", "common.h", "pipelines.toml"] {
            project.refuses(&format!("link {option} {file} terrain.frag.spv -o out"), &[file]);
        }
        for _ in 0..2 {
            project.ok(&format!("link {TERRAIN} -o out {option} own{option}"));
        }
    }
    project.refuses("opt terrain.vert.spv -o common.h", &["common.h", "no SPIR-V module"]);
}

#[test]
fn a_watched_folder_stays() {
    let project = Project::new();
    fs::create_dir_all(project.path("out/terrain")).unwrap();
    fs::set_permissions(project.path("out/terrain"), Permissions::from_mode(0o710)).unwrap();
    let identity = || project.path("out/terrain").metadata().map(|it| (it.ino(), it.mode())).unwrap();
    let (first, _open) = (identity(), fs::File::open(project.path("out/terrain")).unwrap());
    for options in ["", "--strip"] {
        project.ok(&format!("batch pipelines.toml -o out {options}"));
        assert_eq!((identity(), project.names("out/terrain").len()), (first, 2));
    }
}

#[test]
fn what_a_manifest_no_longer_has_goes_and_nothing_else() {
    let project = Project::new();
    project.write("other.toml", terrain_manifest(["other"]));
    project.ok("batch other.toml -o out");
    project.write("m.toml", terrain_manifest(["deep/gone", "edited", "failing", "shorter"]));
    project.ok("batch m.toml -o out");
    project.write("out/edited/terrain.frag.spv", "mine now");
    project.write("out/shorter/notes.txt", "mine");
    let failing = terrain_manifest(["failing"]).replace("terrain.frag", "missing");
    project.write("m.toml", failing + &terrain_manifest(["shorter"]).replace(", 'terrain.frag.spv'", ""));
    // The record still fits when the project has moved.
    fs::create_dir(project.path("moved")).unwrap();
    for name in ["out", "m.toml", "terrain.vert.spv"] {
        fs::rename(project.path(name), project.path("moved").join(name)).unwrap();
    }
    assert_eq!(project.run("batch moved/m.toml -o moved/out").status, Some(1));
    let expected = [
        "edited/terrain.frag.spv",
        "failing/terrain.frag.spv",
        "failing/terrain.vert.spv",
        "other/terrain.frag.spv",
        "other/terrain.vert.spv",
        "shorter/notes.txt",
        "shorter/terrain.vert.spv",
    ];
    assert_eq!(project.names("moved/out"), expected);
}

#[test]
fn a_group_that_loses_a_pipeline_loses_its_files() {
    let project = Project::new();
    project.ok("batch pipelines.toml --share-stages -o out");
    project.write("pipelines.toml", terrain_manifest(["terrain"]));
    project.ok("batch pipelines.toml --share-stages -o out");
    assert_eq!(project.names("out"), ["terrain.frag.spv", "terrain.vert.spv"]);
}

#[test]
fn a_record_cannot_reach_outside_its_folder() {
    let project = Project::new();
    project.ok(&format!("link {TERRAIN} -o out --name a"));
    project.write("kept.spv", project.read("out/terrain.frag.spv"));
    let record = format!("out/{RECORD}");
    project.write(&record, project.text(&record).replace("terrain.frag.spv", "../kept.spv") + "{\"owner\":");
    project.ok(&format!("link {TERRAIN} -o out --name a --strip"));
    assert!(project.path("kept.spv").exists());
}

#[test]
fn a_run_waits_for_another_in_the_same_folder() {
    let project = Project::new();
    let options = ["", "--target scalar --strip"];
    let whole = options.map(|options| {
        project.ok(&format!("link {TERRAIN} -o out {options}"));
        project.files("out")
    });
    fs::remove_dir_all(project.path("out")).unwrap();
    fs::create_dir(project.path("out")).unwrap();
    let lock = fs::File::open(project.path("out")).unwrap();
    lock.lock().unwrap();
    let start = |options| project.command(&format!("link {TERRAIN} -o out -q {options}")).spawn().unwrap();
    let children: Vec<_> = options.into_iter().cycle().take(8).map(start).collect();
    std::thread::sleep(std::time::Duration::from_millis(500));
    assert!(project.names("out").is_empty());
    lock.unlock().unwrap();
    assert!(children.into_iter().all(|mut child| child.wait().unwrap().success()));
    assert!(whole.contains(&project.files("out")));
}

#[test]
fn bytes_arrive_through_links_and_pipes() {
    let project = Project::new();
    project.ok("opt terrain.vert.spv -o plain.spv");
    symlink("/dev/stdout", project.path("stdout")).unwrap();
    assert!(project.command("opt terrain.vert.spv -o stdout").output().unwrap().stdout == project.read("plain.spv"));
    assert_has(&project.ok(&format!("link {TERRAIN} -o out -q --report stdout")), &["<!doctype html>", "</html>"]);

    succeed(project.tool("mkfifo").arg("pipe"));
    symlink("pipe", project.path("to-pipe")).unwrap();
    let reader = project.tool("cat").arg("pipe").stdout(Stdio::piped()).spawn().unwrap();
    project.ok("opt terrain.vert.spv -o to-pipe");
    assert!(reader.wait_with_output().unwrap().stdout == project.read("plain.spv"));

    fs::rename(project.path("out/terrain.vert.spv"), project.path("elsewhere.spv")).unwrap();
    symlink("../elsewhere.spv", project.path("out/terrain.vert.spv")).unwrap();
    let old = project.read("elsewhere.spv");
    project.ok(&format!("link {TERRAIN} -o out --strip"));
    assert!(project.path("out/terrain.vert.spv").is_symlink() && project.read("elsewhere.spv") != old);
}

#[test]
fn names_that_differ_only_in_case_are_refused() {
    let project = Project::new();
    project.write("a.spv", project.read("terrain.vert.spv"));
    project.write("A.spv", project.read("terrain.frag.spv"));
    project.refuses("link a.spv A.spv -o out", &["out/A.spv", "only in case"]);
}
