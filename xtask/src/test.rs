//! Runs every test, after installing what the tests need.

use crate::{shell, tools};

#[derive(clap::Args)]
pub struct Args {
    /// Arguments of `cargo test`, in place of `--workspace --no-fail-fast`
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    cargo: Vec<String>,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    tools::install()?;
    let everything: &[&str] = if args.cargo.is_empty() { &["--workspace", "--no-fail-fast"] } else { &[] };
    shell::finish(tools::command("cargo")?.arg("test").args(everything).args(&args.cargo))
}
