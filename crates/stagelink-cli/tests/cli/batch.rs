//! `stagelink batch`: its layout, its totals, and what a second run touches.

use crate::project::{Project, TERRAIN, assert_has, terrain_manifest};

#[test]
fn each_pipeline_gets_a_folder_with_what_link_would_write() {
    let project = Project::new();
    assert_has(&project.ok("batch pipelines.toml -o out"), &["linked 2 pipelines\n", "slots", "16 ->   3", "-81.2%"]);
    project.ok(&format!("link {TERRAIN} -o alone/terrain"));
    project.ok("link terrain.vert.spv minimap.frag.spv -o alone/minimap");
    assert!(project.files("out") == project.files("alone"), "{:?}", project.names("out"));
}

#[test]
fn paths_start_at_the_manifest_or_at_the_root() {
    let project = Project::new();
    project.write("lists/up.toml", project.text("pipelines.toml").replace(", \"", ", \"../").replace("[\"", "[\"../"));
    project.write("lists/plain.toml", project.read("pipelines.toml"));
    assert_eq!(project.ok("batch lists/up.toml -o a --quiet"), "");
    project.ok("batch lists/plain.toml --root . -o b");
    assert!(project.files("a") == project.files("b"));
}

#[test]
fn one_bad_pipeline_does_not_stop_the_others() {
    let project = Project::new();
    project.write("terrain.frag.spv", "oops");
    let ran = project.run("batch pipelines.toml -o out");
    assert_eq!((ran.status, ran.stderr.lines().count()), (Some(1), 1));
    assert_has(&ran.stderr, &["error: terrain: terrain.frag.spv: not a SPIR-V binary"]);
    assert_has(&ran.stdout, &["linked 1 pipeline, 1 failed"]);
    assert_eq!(project.names("out"), ["minimap/minimap.frag.spv", "minimap/terrain.vert.spv"]);
}

#[test]
fn the_number_of_threads_changes_no_byte() {
    let project = Project::new();
    // Some pipelines' folders lie inside others'.
    project.write("many.toml", terrain_manifest((0..40).flat_map(|n| [format!("p{n}/inner"), format!("p{n}")])));
    let one = project.ok("batch many.toml -o out -j 1 --json");
    std::fs::rename(project.path("out"), project.path("first")).unwrap();
    assert_eq!(one, project.ok("batch many.toml -o out -j 4 --json"));
    assert_eq!(project.names("out").len(), 160);
    assert!(project.files("out") == project.files("first"));
}

#[test]
fn a_second_run_touches_only_what_changes() {
    for (command, folder) in
        [("batch pipelines.toml -o out", "out/terrain"), (&format!("link {TERRAIN} -o out"), "out")]
    {
        let project = Project::new();
        project.ok(command);
        let first = project.files("out");
        let [vertex, fragment] = ["vert", "frag"].map(|stage| format!("{folder}/terrain.{stage}.spv"));
        let (vertex_is_old, fragment_is_old) = (project.age(&vertex), project.age(&fragment));
        project.ok(command);
        assert!(vertex_is_old() && fragment_is_old());
        project.write(&fragment, "stale");
        project.ok(command);
        assert!(vertex_is_old() && project.files("out") == first);
    }
}

#[test]
fn other_files_in_a_pipelines_folder_stay() {
    let project = Project::new();
    project.write("out/terrain/notes.txt", "mine");
    for options in ["", "--strip"] {
        project.ok(&format!("batch pipelines.toml -o out {options}"));
        project.ok(&format!("batch pipelines.toml -o fresh{options} {options}"));
        project.write(&format!("fresh{options}/terrain/notes.txt"), "mine");
        assert!(project.files("out") == project.files(&format!("fresh{options}")));
    }
}
