//! Writes the pipelines that `cargo xtask pgo` trains on. None is from a corpus on which speed is measured.

use std::fmt::Write;
use std::fs;
use std::path::PathBuf;

use stagelink_suite::random;
use stagelink_testkit::{Case, to_bytes};

const RANDOM_PIPELINES: u64 = 400;

#[derive(clap::Args)]
pub struct Args {
    /// The folder that gets the modules and pipelines.toml
    folder: PathBuf,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let mut cases = Case::all();
    cases.extend((0..RANDOM_PIPELINES).map(random::pipeline));
    fs::create_dir_all(&args.folder)?;
    let mut manifest = String::new();
    for (case, modules) in cases.iter().zip(Case::compile_all(&cases)) {
        let files: Vec<_> = case.sources.iter().map(|source| format!("{}.{}.spv", case.name, source.stage)).collect();
        for (file, words) in files.iter().zip(&modules) {
            fs::write(args.folder.join(file), to_bytes(words))?;
        }
        writeln!(manifest, "[[pipeline]]\nname = {:?}\nstages = {files:?}", case.name)?;
    }
    Ok(fs::write(args.folder.join("pipelines.toml"), manifest)?)
}
