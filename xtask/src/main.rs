//! Development tasks: `cargo xtask --help` lists them.

mod grammar;

use std::path::Path;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Generate the SPIR-V tables from the Khronos grammar
    Grammar(grammar::Args),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Grammar(args) => grammar::run(&args),
    }
}

fn project_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies in the workspace")
}
