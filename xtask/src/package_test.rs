//! Installs each package as a user does, in an empty folder outside the checkout, and runs its tests there.

use std::fs;
use std::process::Command;

use crate::package::{Packages, copy};
use crate::shell::{finish, project_root};
use crate::toolchains::{install_wheel, npm, put_first_on_path};
use crate::tools;

const EXAMPLES: [&str; 2] = ["terrain.vert.spv", "terrain.frag.spv"];

pub fn run(packages: &Packages) -> anyhow::Result<()> {
    tools::install()?;
    let folder = tempfile::TempDir::with_prefix("stagelink-packages-")?;
    let folder = folder.path();
    let run = |command: &mut Command| finish(command.current_dir(folder));
    EXAMPLES.iter().try_for_each(|name| copy(format!("examples/{name}"), &folder.join(name)))?;

    run(Command::new("tar").arg("-xf").arg(&packages.archive).arg("--strip-components=1"))?;
    let stagelink = || tools::command(&folder.join("bin/stagelink").to_string_lossy());
    run(stagelink()?.args(["run", "--", "true"]))?;
    let example = project_root().join("examples/cmake/link.c");
    run(Command::new("cc").arg(example).args(["-Iinclude", "-Llib", "-lstagelink_c", "-o", "from-c"]))?;

    let python = install_wheel(&packages.wheel, &folder.join("environment"))?;
    copy("packages/python/test_package.py", &folder.join("test_package.py"))?;
    run(tools::command(&python.to_string_lossy())?.arg("test_package.py"))?;

    fs::write(folder.join("package.json"), "{}")?;
    let dawn = project_root().join("node_modules/webgpu");
    run(npm().args(["install", "--offline", "--ignore-scripts", "--loglevel=error"]).arg(&packages.tarball).arg(dawn))?;
    for file in fs::read_dir(project_root().join("packages/npm/test"))?.flatten() {
        copy(file.path(), &folder.join(file.file_name()))?;
    }
    for file in fs::read_dir(project_root().join("tests/wgsl"))?.flatten() {
        copy(file.path(), &folder.join(file.file_name()))?;
    }
    run(put_first_on_path(&mut tools::command("node")?, folder.join("bin"))?.args(["--test", "--test-reporter=spec"]))
}
