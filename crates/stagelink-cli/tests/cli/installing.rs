//! Getting stagelink as a user does: from git, from packaged crates, or as a build dependency.

use std::path::Path;
use std::process::Command;

use crate::project::{Project, TERRAIN, assert_has, repository, succeed};

/// Its target folder lasts, so that only the first run compiles the dependencies.
fn cargo(project: &Project) -> Command {
    let mut cargo = project.tool(env!("CARGO"));
    cargo.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("as-a-user"));
    // One profile for the workspace and for the packaged crates, which do not have the workspace's.
    cargo.env("CARGO_PROFILE_DEV_DEBUG", "false").env("CARGO_INCREMENTAL", "0");
    cargo
}

/// Copies what git would commit to `source/`.
fn copy_of_the_working_tree() -> Project {
    let project = Project::new();
    let list = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
    for name in succeed(Command::new("git").current_dir(repository()).args(list)).split_terminator('\0') {
        if let Ok(bytes) = std::fs::read(repository().join(name)) {
            project.write(&format!("source/{name}"), bytes);
        }
    }
    project
}

fn install_and_link(project: &Project, arguments: &[&str]) {
    succeed(cargo(project).args(["install", "--debug", "--root", "installed"]).args(arguments));
    let program = project.path("installed/bin/stagelink");
    let table = succeed(project.tool(program.to_str().unwrap()).args(format!("link {TERRAIN} -o out").split(' ')));
    assert_has(&table, &["8 -> 2 slots"]);
}

#[test]
#[ignore = "builds the command twice; run it before a release"]
fn from_git_and_from_packaged_crates() {
    let project = copy_of_the_working_tree();
    for step in
        ["init -q", "add -A", "-c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit -qm all"]
    {
        succeed(project.tool("git").args(["-C", "source"]).args(step.split(' ')));
    }
    let url = format!("file://{}", project.path("source").display()).replace(' ', "%20");
    install_and_link(&project, &["--locked", "--git", &url, "stagelink-cli"]);

    let package =
        ["package", "--workspace", "--no-verify", "--manifest-path", "source/Cargo.toml", "--target-dir", "."];
    succeed(cargo(&project).args(package));
    let folder = |name: &str| format!("{name}-{}", env!("CARGO_PKG_VERSION"));
    let mut patches = String::from("[patch.crates-io]\n");
    for name in
        ["stagelink", "stagelink-layer", "stagelink-sources", "stagelink-verify", "stagelink-wgsl", "stagelink-cli"]
    {
        succeed(project.tool("tar").args(["-xzf", &format!("package/{}.crate", folder(name))]));
        assert!(project.path(&folder(name)).join("LICENSE-MIT").is_file(), "{name} has no licence");
        patches += &format!("{name} = {{ path = '{}' }}\n", project.path(&folder(name)).display());
    }
    // The patches stand in for the registry that the crates would be published to.
    project.write("patches.toml", patches);
    for stale in ["source", "installed"] {
        std::fs::remove_dir_all(project.path(stale)).unwrap();
    }
    install_and_link(&project, &["--config", "patches.toml", "--path", &folder("stagelink-cli")]);
}

#[test]
fn a_build_script_links_with_the_library_alone() {
    let project = Project::new();
    let manifest = repository().join("examples/build-script/Cargo.toml");
    let in_example = |task: &str| succeed(cargo(&project).args([task, "--manifest-path"]).arg(&manifest));
    assert_has(&in_example("run"), &[" bytes, 2 slots"]);
    let tree = in_example("tree");
    assert_has(&tree, &["stagelink v"]);
    assert!([" clap v", " ash v", " naga v"].iter().all(|heavy| !tree.contains(heavy)), "{tree}");
}
