//! Lints and tests the Cranelift example, which is a project of its own because Cranelift takes minutes to build.

use crate::{shell, tools};

pub fn run() -> anyhow::Result<()> {
    tools::install()?;
    let project = ["--manifest-path", "examples/native-compute/Cargo.toml", "--target-dir", "target/native"];
    let warnings = ["--all-targets", "--", "-D", "warnings"];
    shell::finish(tools::command("cargo")?.arg("clippy").args(project).args(warnings))?;
    shell::finish(tools::command("cargo")?.arg("test").args(project))
}
