//! Times `stagelink batch -j 1` beside SPIRV-Tools, turn by turn. Both read and write every file, in one process.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::ensure;
use stagelink_suite::read_manifest;
use stagelink_testkit::tools::cache_folder;
use tempfile::TempDir;

use crate::process::cost;

#[derive(clap::Args)]
pub struct Args {
    /// A manifest of SPIR-V files
    manifest: PathBuf,
    /// Where its paths start [default: its own folder]
    #[arg(long)]
    root: Option<PathBuf>,
    /// The command to time, from `cargo build --release`
    #[arg(long, default_value = "target/release/stagelink")]
    command: PathBuf,
    /// How often to run each; the median counts
    #[arg(long, default_value = "5")]
    runs: NonZero<usize>,
    /// Fail unless stagelink is this many times as fast
    #[arg(long, default_value = "0")]
    at_least: f64,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let scratch = TempDir::new()?;
    let mut files = Vec::new();
    for words in read_manifest(&args.manifest, args.root.as_deref())?.iter().flat_map(|pipeline| &pipeline.modules) {
        let file = scratch.path().join(format!("{}.spv", files.len()));
        std::fs::write(&file, words.iter().flat_map(|word| word.to_ne_bytes()).collect::<Vec<u8>>())?;
        files.push(file);
    }
    let peer = build_peer(scratch.path())?;
    let mut times = Vec::new();
    for _ in 0..args.runs.get() {
        let out = TempDir::new()?;
        let mut ours = Command::new(&args.command);
        ours.arg("batch").arg(&args.manifest).args(["-j", "1", "-o"]).arg(out.path().join("ours"));
        if let Some(root) = &args.root {
            ours.arg("--root").arg(root);
        }
        times.push((cost(&mut ours)?.ms, cost(Command::new(&peer).arg(out.path().join("theirs")).args(&files))?.ms));
    }
    let median = |pick: fn(&(f64, f64)) -> f64| {
        let mut values: Vec<f64> = times.iter().map(pick).collect();
        values.sort_by(f64::total_cmp);
        values[values.len() / 2]
    };
    let (ours, theirs, ratio) = (median(|it| it.0), median(|it| it.1), median(|it| it.1 / it.0));
    println!("{ratio:.1} times as fast as spirv-opt -O: {ours:.0} ms against {theirs:.0} ms");
    ensure!(ratio >= args.at_least, "that is below {}", args.at_least);
    Ok(())
}

fn build_peer(folder: &Path) -> anyhow::Result<PathBuf> {
    let (tools, program) = (cache_folder().join("tools"), folder.join("spirv-opt-batch"));
    let mut compiler = Command::new("c++");
    compiler
        .args(["-std=c++17", "-O2", concat!(env!("CARGO_MANIFEST_DIR"), "/bench/spirv-opt-batch.cpp"), "-o"])
        .arg(&program);
    compiler.arg("-isystem").arg(tools.join("include")).arg("-L").arg(tools.join("lib"));
    compiler
        .args(["-Xlinker", "-rpath", "-Xlinker"])
        .arg(tools.join("lib"))
        .args(["-lSPIRV-Tools-opt", "-lSPIRV-Tools"]);
    cost(&mut compiler)?;
    Ok(program)
}
