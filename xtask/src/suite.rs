//! Hands the long runs to the programs of the other crates. The suite's is optimized and keeps its assertions.

use crate::{shell, tools};

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Args {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    pub rest: Vec<String>,
}

pub fn run(task: &str, args: &Args) -> anyhow::Result<()> {
    forward(&["--profile", "checked", "--package", "stagelink-suite", "--", task], args)
}

/// Does `cargo run` with `selection` and then the task's own arguments.
pub fn forward(selection: &[&str], args: &Args) -> anyhow::Result<()> {
    tools::install()?;
    shell::finish(tools::command("cargo")?.current_dir(".").args(["run", "--quiet"]).args(selection).args(&args.rest))
}
