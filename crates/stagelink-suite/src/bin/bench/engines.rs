//! Builds the engines corpus: the scripts in `engines/` record the shaders that two engines generate, and compile them.

use std::fs;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, ensure};
use tempfile::TempDir;

const PACKAGES: [&str; 2] = ["three@0.188.0", "playcanvas@2.24.3"];

#[derive(clap::Args)]
pub struct Args {
    /// The folder that gets the modules and pipelines.toml
    #[arg(default_value = "target/engines")]
    folder: PathBuf,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let scripts = Path::new(env!("CARGO_MANIFEST_DIR")).join("engines");
    let scratch = TempDir::new()?;
    let finish = |command: &mut Command| -> anyhow::Result<()> {
        let program = command.get_program().display().to_string();
        let status = command.current_dir(&scratch).status().context(format!("cannot start {program}"))?;
        ensure!(status.success(), "{program} failed ({status})");
        Ok(())
    };
    finish(
        Command::new("npm")
            .args(["install", "--prefix", ".", "--no-audit", "--no-fund", "--ignore-scripts"])
            .args(PACKAGES),
    )?;
    // Node looks for packages beside the script that imports them.
    for script in ["recorder.mjs", "three.mjs", "playcanvas.mjs"] {
        fs::copy(scripts.join(script), scratch.path().join(script))?;
    }
    finish(Command::new("node").args(["three.mjs", "three.json"]))?;
    finish(Command::new("node").args(["playcanvas.mjs", "playcanvas.json"]))?;
    let folder = path::absolute(&args.folder)?;
    finish(Command::new("python3").arg(scripts.join("compile.py")).arg(folder).args(["three.json", "playcanvas.json"]))
}
