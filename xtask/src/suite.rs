//! Hands the long runs to the suite's programs. The main one is optimized and keeps its assertions.

use crate::{shell, tools};

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Args {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    pub rest: Vec<String>,
}

pub fn run(task: &str, args: &Args) -> anyhow::Result<()> {
    forward(&["--profile", "checked", "--no-default-features", "--", task], args)
}

/// Does `cargo run` with `selection` and then the task's own arguments.
pub fn forward(selection: &[&str], args: &Args) -> anyhow::Result<()> {
    tools::install()?;
    let run = ["run", "--quiet", "--package", "stagelink-suite"];
    shell::finish(tools::command("cargo")?.current_dir(".").args(run).args(selection).args(&args.rest))
}
