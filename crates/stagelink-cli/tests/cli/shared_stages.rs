//! `batch --share-stages`.

use stagelink_testkit::assert_valid;
use stagelink_testkit::check::{Freedoms, broken_promises};

use crate::project::{Project, assert_has, terrain_manifest};

const BATCH: &str = "batch pipelines.toml --share-stages -o out";

#[test]
fn each_input_has_one_output_that_fits_all_its_pipelines() {
    let project = Project::new();
    let report = project.json(BATCH);
    assert_eq!(project.names("out"), ["minimap.frag.spv", "terrain.frag.spv", "terrain.vert.spv"]);
    for (pipeline, fragment) in [(0, "out/terrain.frag.spv"), (1, "out/minimap.frag.spv")] {
        let pipeline = &report["pipelines"][pipeline];
        assert_eq!(pipeline["stages"][0]["output"], "out/terrain.vert.spv");
        assert_eq!(pipeline["stages"][1]["output"], fragment);
        assert!(pipeline["after"]["slots"].as_u64().unwrap() <= 3, "{}", pipeline["after"]);
        assert_valid(&project.words(fragment));
        let outputs = [project.words("out/terrain.vert.spv"), project.words(fragment)];
        let inputs = [project.words("terrain.vert.spv"), project.words(&fragment["out/".len()..])];
        assert_eq!(broken_promises(&inputs, &outputs, Freedoms { grow: true, ..Freedoms::default() }), [""; 0]);
    }
}

#[test]
fn a_failure_holds_back_only_the_pipelines_tied_to_it() {
    let project = Project::new();
    project.write("other/a.vert", project.read("terrain.vert"));
    project.write("other/a.frag.spv", project.read("terrain.frag.spv"));
    let apart = "[[pipeline]]\nname = 'apart'\nstages = ['other\\a.vert', './other/a.frag.spv']\n";
    project.write("pipelines.toml", project.text("pipelines.toml") + apart);
    project.write("minimap.frag.spv", "");
    let ran = project.run(BATCH);
    assert_eq!(ran.status, Some(1));
    assert_has(&ran.stderr, &["terrain: not written: shared stages tie it to minimap", "minimap: minimap.frag.spv: "]);
    assert_eq!(project.names("out"), ["other/a.frag.spv", "other/a.vert.spv"]);
}

#[test]
fn what_cannot_be_shared_is_refused() {
    let project = Project::new();
    project.write("m.toml", terrain_manifest(["a"]).replace("'terrain.vert", "'../terrain.vert"));
    project.refuses("batch m.toml --share-stages -o out", &["m.toml:3:", "../terrain.vert.spv", "--root"]);
    project.write("m.toml", terrain_manifest(["a"]));
    project.refuses("batch m.toml --share-stages -o .", &["would overwrite an input"]);
    project.write("pipelines.toml", project.text("pipelines.toml") + "strip = true\n");
    let said = project.run(BATCH).stderr;
    assert_has(&said, &["minimap: terrain.vert.spv: ", "must agree on the option `strip`", "terrain: not written"]);
    assert!(!project.path("out/terrain.vert.spv").exists());
}

#[test]
fn a_depth_pass_shares_the_vertex_stage_of_a_colour_pass() {
    let project = Project::new();
    let colour = terrain_manifest(["colour"]).replace(".spv", "");
    let depth = "[[pipeline]]\nname = 'depth'\nstages = ['terrain.vert']\nno-fragment = true\ndefine = ['UNUSED']\n";
    project.write("pipelines.toml", colour + depth);
    for target in ["vulkan", "webgpu"].into_iter().take(if cfg!(feature = "wgsl") { 2 } else { 1 }) {
        project.ok(&format!("link terrain.vert terrain.frag --target {target} -o alone-{target}"));
        project.ok(&format!("{BATCH} --target {target}"));
        assert!(project.files("out") == project.files(&format!("alone-{target}")), "{target}");
    }
    project.write("pipelines.toml", project.text("pipelines.toml").replace("UNUSED", "tangent=bitangent"));
    assert_has(&project.run(BATCH).stderr, &["depth: terrain.vert: ", "must agree on the option `define`"]);
}
