//! `stagelink completions`: a completion script for a shell.

use std::process::ExitCode;

use clap::Command;
use clap_complete::Shell;

use crate::failure::Failure;
use crate::terminal;

const EXAMPLES: &str = "\
Examples:
  stagelink completions bash > ~/.local/share/bash-completion/completions/stagelink
  stagelink completions fish > ~/.config/fish/completions/stagelink.fish";

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The shell that will read the script
    shell: Shell,
}

pub fn run(args: &Args, mut command: Command) -> Result<ExitCode, Failure> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "stagelink", &mut script);
    terminal::print(&script)?;
    Ok(ExitCode::SUCCESS)
}
