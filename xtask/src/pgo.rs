//! Builds the command, the C library and the layer with profile-guided optimization.

use std::env::consts::EXE_SUFFIX;
use std::path::Path;
use std::process::Stdio;

use crate::shell::{empty, finish, target_folder};
use crate::suite;
use crate::toolchains::{command, llvm_profdata};

/// They are built together, so that they share one build of the library, and with it one profile.
pub const NATIVES: [&str; 6] = ["-p", "stagelink-cli", "-p", "stagelink-capi", "-p", "stagelink-layer"];

/// The command is trained under each of these.
const SETTINGS: [&[&str]; 3] = [&[], &["--json"], &["--fast-math"]];

/// The results lie where `cargo build --release` puts them.
pub fn run() -> anyhow::Result<()> {
    let (profdata, folder) = (llvm_profdata()?, target_folder().join("pgo"));
    let [pipelines, linked, counts, stray] = ["pipelines", "linked", "counts", "stray"].map(|it| folder.join(it));
    [&pipelines, &linked, &counts, &stray].into_iter().try_for_each(|folder| empty(folder))?;
    let training = suite::Args { rest: vec!["training".into(), pipelines.display().to_string()] };
    suite::forward(&["--no-default-features", "--bin", "bench", "--"], &training)?;

    // Build scripts are instrumented too, and their counts are of no use.
    build(&folder, &format!("-Cprofile-generate={}", stray.display()), &["--bin", "stagelink"])?;
    for flags in SETTINGS {
        let mut batch = command(folder.join(format!("release/stagelink{EXE_SUFFIX}")));
        batch.env("LLVM_PROFILE_FILE", counts.join("%p.profraw")).stdout(Stdio::null()).stderr(Stdio::null());
        // Counts of several threads would race.
        finish(
            batch.arg("batch").arg(pipelines.join("pipelines.toml")).args(["-j", "1", "-o"]).arg(&linked).args(flags),
        )?;
        empty(&linked)?;
    }
    let profile = folder.join("stagelink.profdata");
    finish(command(profdata).args(["merge", "-o"]).arg(&profile).arg(counts))?;
    build(&target_folder(), &format!("-Cprofile-use={}", profile.display()), &[])
}

fn build(target: &Path, flag: &str, selection: &[&str]) -> anyhow::Result<()> {
    let mut cargo = command("cargo");
    cargo.args(["build", "--locked", "--release", "--target-dir"]).arg(target).args(NATIVES).args(selection);
    finish(cargo.env("CARGO_ENCODED_RUSTFLAGS", flag))
}
