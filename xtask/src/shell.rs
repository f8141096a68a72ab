//! Where the tasks run their commands, and how.

use std::path::Path;
use std::process::Command;

use anyhow::Context;

pub fn project_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies in the workspace")
}

/// Runs `command` on this terminal and fails if it does.
pub fn finish(command: &mut Command) -> anyhow::Result<()> {
    let program = command.get_program().display().to_string();
    let status = command.status().with_context(|| format!("cannot start {program}"))?;
    anyhow::ensure!(status.success(), "{program} failed ({status})");
    Ok(())
}
