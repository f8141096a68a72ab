//! A run that is killed or runs out of room leaves each pipeline all old or all new.

use std::process::{Child, Stdio};
use std::time::Duration;

use stagelink_testkit::{assemble_for, disassemble, to_bytes};

use crate::project::{Project, RECORD, Ran, STAGELINK, TERRAIN, assert_has, succeed, terrain_manifest};

/// Runs with room for 8 KiB in each file.
fn run_with_little_room(project: &Project, shell_setup: &str, arguments: &str) -> Ran {
    let script = format!("{shell_setup} ulimit -c 0; ulimit -f 16; exec \"$0\" {arguments}");
    project.tool("sh").args(["-c", &script, STAGELINK]).output().unwrap().into()
}

#[test]
fn a_write_that_fails_or_kills_changes_no_output() {
    let link = format!("link {TERRAIN}");
    for command in ["batch m.toml", "batch m.toml --share-stages", &link] {
        let project = Project::new();
        // With this name the fragment stage is too large, while the vertex stage, which is written first, fits.
        let fragment =
            disassemble(&project.words("terrain.frag.spv")).replace("\"color\"", &format!("{:?}", "c".repeat(20_000)));
        project.write("terrain.frag.spv", to_bytes(&assemble_for("vulkan1.0", &fragment)));
        project.write("m.toml", terrain_manifest(["terrain"]));
        project.ok(&format!("{command} -o out --strip"));
        let old = project.files("out");

        for (folder, expected) in [("out", &old), ("fresh", &Default::default())] {
            let full = run_with_little_room(&project, "trap '' XFSZ;", &format!("{command} -o {folder}"));
            assert_eq!((full.status, full.stderr.lines().count()), (Some(1), 1), "{}", full.stderr);
            assert_has(&full.stderr, &["terrain.frag.spv: File too large"]);
            assert!(!project.path(folder).exists() || project.files(folder) == *expected);
        }

        // Without the trap, the system kills the process in the middle of that write.
        assert_eq!(run_with_little_room(&project, "", &format!("{command} -o out")).status, None);
        let mut left = project.files("out");
        left.retain(|name, _| !name.starts_with(".stagelink-"));
        assert!(left == old && project.files("out") != old);
        project.ok(&format!("{command} -o out --strip"));
        assert!(project.files("out") == old, "the next run leaves {:?}", project.names("out"));
    }
}

/// Starts a batch of many pipelines and returns once the first is in place.
fn start_long_batch(project: &Project) -> Child {
    project.write("m.toml", terrain_manifest(0..20_000));
    let child = project.command("batch m.toml -o out -j 2").stderr(Stdio::piped()).spawn().unwrap();
    while !project.path("out/0").exists() {
        std::thread::sleep(Duration::from_millis(5));
    }
    child
}

#[test]
fn a_signal_ends_a_batch_cleanly_and_another_run_does_not_disturb_it() {
    let project = Project::new();
    let child = start_long_batch(&project);
    project.ok(&format!("link {TERRAIN} -o out/alone"));
    succeed(project.tool("sh").args(["-c", &format!("kill -TERM {}", child.id())]));
    let ran: Ran = child.wait_with_output().unwrap().into();
    assert_eq!((ran.status, ran.stderr.as_str()), (None, ""));
    let whole = project.files("out/alone");
    for entry in project.path("out").read_dir().unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        assert!(name == RECORD || project.files(&format!("out/{name}")) == whole, "{name}");
    }
    project.write("m.toml", terrain_manifest(["last"]));
    project.ok("batch m.toml -o out");
    assert_eq!(project.names("out").len(), 4, "what the interrupted run wrote is known, and goes");
}
