//! `verify` and `--verify`: verdicts, pictures, devices, and drivers that crash or hang.

use stagelink_testkit::to_bytes;
use stagelink_verify::faults::Fault;

use crate::project::{Project, Ran, TERRAIN, assert_has, terrain_manifest};

const WRITES: &str = "layout(binding = 0) buffer B { uint x; }; void main() { x = x * 3 + 1; }";

/// Drops the store to one varying of the linked terrain pipeline in `folder`.
fn spoil(project: &Project, folder: &str) {
    let paths = ["vert", "frag"].map(|stage| format!("{folder}/terrain.{stage}.spv"));
    let faulty = Fault::DroppedStore.plant(&paths.clone().map(|path| project.words(&path)), 0).unwrap();
    paths.iter().zip(faulty).for_each(|(path, words)| project.write(path, to_bytes(&words)));
}

#[test]
fn linked_stages_are_the_same_until_they_are_spoiled() {
    let project = Project::new();
    assert_has(&project.ok(&format!("link {TERRAIN} -o out --verify")), &["verified on ", ": same: "]);
    assert!(project.ok(&format!("verify {TERRAIN} --against out")).starts_with("same: "));
    assert_eq!(project.names("out"), ["terrain.frag.spv", "terrain.vert.spv"]);
    project.refuses(&format!("verify {TERRAIN} --against ."), &["terrain.vert.spv", "compared with itself"]);

    spoil(&project, "out");
    let ran = project.run(&format!("verify {TERRAIN} --against out --quiet"));
    assert_eq!(ran.status, Some(1));
    assert_has(&ran.stdout, &["different: ", "is now undefined", "see out/difference.png"]);
    for name in ["before", "after", "difference"] {
        assert!(project.read(&format!("out/{name}.png")).starts_with(b"\x89PNG"));
    }

    // The pictures of a difference go once it is gone.
    std::fs::remove_file(project.path("out/terrain.vert.spv")).unwrap();
    std::fs::remove_file(project.path("out/terrain.frag.spv")).unwrap();
    project.ok(&format!("link {TERRAIN} -o out --verify"));
    assert_eq!(project.names("out"), ["terrain.frag.spv", "terrain.vert.spv"]);
}

#[test]
fn a_manifest_gets_a_verdict_for_each_pipeline() {
    let project = Project::new();
    project.write("all.toml", terrain_manifest(["good", "bad", "gone"]));
    assert_has(&project.ok("batch all.toml -o out --verify"), &["3 same, 0 different, 0 inconclusive"]);
    spoil(&project, "out/bad");
    std::fs::remove_file(project.path("out/gone/terrain.frag.spv")).unwrap();

    let ran = project.run("verify all.toml --against out --pictures shots --json");
    let json: serde_json::Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!(ran.status, Some(1));
    assert_eq!(json["totals"], serde_json::json!({"same": 1, "different": 1, "inconclusive": 0, "failed": 1}));
    assert_eq!(json["pipelines"][0]["pictures"], serde_json::json!([]));
    assert_eq!(json["pipelines"][1]["pictures"][2], "shots/bad/difference.png");
    assert_has(&ran.stderr, &["gone: out/gone/terrain.frag.spv"]);
    assert_eq!(project.names("shots"), ["bad/after.png", "bad/before.png", "bad/difference.png"]);
}

#[test]
fn shared_stages_and_stages_of_one_name_are_found_where_they_were_written() {
    let project = Project::new();
    project.write("all.toml", terrain_manifest(["a", "b"]));
    let linked = project.json("batch all.toml -o shared --share-stages --verify");
    assert_eq!(linked["pipelines"][1]["verify"]["verdict"], "same");
    assert_has(&project.ok("verify all.toml --against shared --share-stages"), &["2 same"]);

    project.write("vs/main.spv", project.read("terrain.vert.spv"));
    project.write("fs/main.spv", project.read("terrain.frag.spv"));
    project.ok("link fs/main.spv vs/main.spv -o out");
    assert!(project.ok("verify fs/main.spv vs/main.spv --against out").starts_with("same"));
}

#[test]
fn the_old_stages_run_with_the_constants_that_the_link_fixed() {
    let project = Project::new();
    project.compile("a.comp.spv", &format!("layout(constant_id = 0) const uint n = 3; {}", WRITES.replace('3', "n")));
    project.ok("link a.comp.spv --spec comp:0=7 -o out --verify");
    assert!(project.ok("verify a.comp.spv --spec comp:0=7 --against out").starts_with("same"));
    assert!(project.run("verify a.comp.spv --against out").stdout.starts_with("different"));
}

#[test]
fn passes_on_one_stage_are_verified() {
    let project = Project::new();
    for stage in ["vert", "frag"] {
        assert_has(&project.ok(&format!("opt terrain.{stage}.spv --pass optimize -o out.spv --verify")), &[": same: "]);
    }
}

#[test]
fn an_inconclusive_verdict_is_no_success_unless_it_is_allowed() {
    let project = Project::new();
    project.compile("blank.frag.spv", "layout(location = 0) out float c; void main() { float unset; c = unset; }");
    project.write("all.toml", "[[pipeline]]\nname = 'blank'\nstages = ['blank.frag.spv']\n");
    for command in [
        "link blank.frag.spv -o out --verify -q",
        "verify blank.frag.spv --against out -q",
        "batch all.toml -o all --verify -q",
        "opt blank.frag.spv --pass optimize -o small.spv --verify",
    ] {
        let ran = project.run(&format!("{command} --device none"));
        assert_eq!(ran.status, Some(3), "{command}");
        assert_has(&(ran.stdout + &ran.stderr), &["inconclusive: no run of the old stages"]);
        project.ok(&format!("{command} --device none --allow-inconclusive"));
    }
}

#[test]
fn fast_math_is_different_unless_verify_is_told_of_it() {
    let project = Project::new();
    let vertex =
        "layout(location = 0) in vec4 p; layout(location = 0) out vec2 v; void main() { gl_Position = p; v = p.xy; }";
    project.compile("a.vert.spv", vertex);
    project.compile(
        "a.frag.spv",
        "layout(location = 0) in vec2 v; layout(location = 0) out float c; void main() { c = v.x + v.y; }",
    );
    project.ok("link a.vert.spv a.frag.spv -o out --smallest --verify --device none");
    project.ok("verify a.vert.spv a.frag.spv --against out --device none --fast-math");
    assert_eq!(project.run("verify a.vert.spv a.frag.spv --against out --device none").status, Some(1));
}

#[test]
fn a_driver_that_crashes_or_hangs_costs_one_pipeline() {
    let project = Project::new();
    let crashes = "#extension GL_EXT_buffer_reference_uvec2 : require
        layout(buffer_reference) buffer R { uint y; }; layout(binding = 0) buffer B { uint x; };
        void main() { x = R(uvec2(16 + (x & 16), 0)).y; }";
    // Lavapipe ends every loop after 65535 turns, so the time goes into many invocations.
    let hangs = "layout(local_size_x = 1024) in; layout(binding = 0) buffer B { uint x; };
        void main() { for (uint i = 0; i < 60000; i++) for (uint j = 0; j < 60000; j++) { T T T T T T T T } }"
        .replace("T ", "atomicAdd(x, atomicXor(x, atomicAdd(x, i) + j)); ");
    let pipelines = [("crash", crashes, crashes), ("hang", &hangs, &hangs), ("sound", WRITES, WRITES)];
    // The interpreter gives memory to any address, and finds no word that passes this test.
    let [harmless, newly_crashing] = ["0", "uint(R(uvec2(16 + (x & 16), 0)).y * 0x9e3779b9u % 0x7fffffffu == 0x12345)"]
        .map(|value| crashes.replace("R(uvec2(16 + (x & 16), 0)).y", value));
    let new_crash = ("new-crash", &harmless[..], &newly_crashing[..]);
    let mut manifest = String::new();
    for (name, old, new) in pipelines.into_iter().chain([new_crash]) {
        project.compile(&format!("{name}.comp.spv"), old);
        project.compile(&format!("out/{name}/{name}.comp.spv"), &new.replace("main() {", "main() { uint unused = 0;"));
        manifest += &format!("[[pipeline]]\nname = '{name}'\nstages = ['{name}.comp.spv']\n");
    }
    project.write("all.toml", manifest);
    let ran = project.run("verify all.toml --against out --device llvmpipe --timeout 3 --scenes 1 -j 1 --json");
    assert_eq!(ran.status, Some(1));
    let json: serde_json::Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!(json["totals"], serde_json::json!({"same": 2, "different": 0, "inconclusive": 1, "failed": 1}));
    let old = "not drawn: on the old stages, the driver";
    assert_has(&ran.stdout, &[&format!("{old} crashed"), &format!("{old} gave no answer in 3 s")]);
    assert_has(&ran.stderr, &["new-crash: on the new stages, the driver crashed"]);
}

#[test]
fn a_device_is_needed_only_if_it_is_named() {
    let project = Project::new();
    let without_driver = |arguments: &str| -> Ran {
        project.command(arguments).env("VK_DRIVER_FILES", project.path("none.json")).output().unwrap().into()
    };
    let ran = without_driver(&format!("link {TERRAIN} -o out --verify --device 0"));
    assert_eq!((ran.status, project.path("out").exists()), (Some(1), false));
    assert_has(&ran.stderr, &["lavapipe", "mesa-vulkan-drivers"]);
    let ran = without_driver(&format!("link {TERRAIN} -o out --verify"));
    assert_eq!(ran.status, Some(0));
    assert_has(&ran.stdout, &["verified without a device: same: ", "% of blocks reached"]);
    project
        .refuses(&format!("verify {TERRAIN} --against out --device abacus"), &["no Vulkan device matches \"abacus\""]);
}

#[test]
fn options_that_do_not_go_together_are_wrong_usage() {
    let project = Project::new();
    for arguments in [
        "link TERRAIN -o out --device 0",
        "link TERRAIN -o out --verify --lowered",
        "opt terrain.vert.spv -o out.spv --lowered",
        "verify TERRAIN a.toml --against out",
        "verify TERRAIN --against out --root .",
    ] {
        assert_eq!(project.run(&arguments.replace("TERRAIN", TERRAIN)).status, Some(2), "{arguments}");
    }
}

#[test]
fn fixed_uniforms_and_rounded_varyings_are_different_unless_verify_is_told_of_them() {
    let project = Project::new();
    let vertex = "layout(binding = 0) uniform U { float gain; }; layout(location = 0) in vec4 p;
        layout(location = 0) out vec3 n; void main() { gl_Position = p; n = normalize(p.xyz + gain); }";
    let fragment = "layout(location = 0) in vec3 n; layout(location = 0) out vec3 c; void main() { c = n * n; }";
    for (name, text) in [("a.vert", vertex), ("a.frag", fragment)] {
        project.write(name, format!("#version 460\n{text}"));
    }
    for option in ["--uniform gain=2", "--mediump auto"] {
        assert_has(&project.ok(&format!("link a.vert a.frag -o out --verify --device none {option}")), &["same: "]);
        let verify = "verify a.vert a.frag --against out --device none";
        assert!(project.ok(&format!("{verify} {option}")).starts_with("same: "));
        assert_eq!(project.run(verify).status, Some(1), "{option}");
    }
}
