//! Runs a cargo-fuzz target, starting from the test cases and some random pipelines.

use std::process::Command;

use anyhow::Context;

use crate::{shell, suite, tools};

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_parser = ["link", "parse"])]
    target: String,
    /// How long to run
    #[arg(long, default_value_t = 20)]
    minutes: u32,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    stagelink_testkit::tools::run(Command::new("cargo").args(["fuzz", "--version"]), &[])
        .map_err(anyhow::Error::msg)
        .context("fuzzing needs `cargo install cargo-fuzz`")?;
    let corpus = shell::project_root().join("fuzz/corpus").display().to_string();
    suite::run("seed-corpus", &suite::Args { rest: vec![corpus] })?;
    // The library has no unsafe code for a sanitizer to watch, and without one a stable compiler will do.
    let mut fuzz = tools::command("cargo")?;
    fuzz.args(["fuzz", "run", "--sanitizer", "none", "--codegen-units", "16", &args.target, "--"]);
    shell::finish(fuzz.args(["-timeout=20", "-rss_limit_mb=2048", &format!("-max_total_time={}", 60 * args.minutes)]))
}
