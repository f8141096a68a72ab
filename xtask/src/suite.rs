//! Hands the long runs to the program of `stagelink-suite`, built with optimization and with all assertions.

use crate::tools;

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Args {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    rest: Vec<String>,
}

pub fn run(task: &str, args: &Args) -> anyhow::Result<()> {
    tools::install()?;
    let arguments: [&str; 8] = ["run", "--quiet", "--profile", "checked", "--package", "stagelink-suite", "--", task];
    crate::finish(tools::command("cargo")?.current_dir(".").args(arguments).args(&args.rest))
}
