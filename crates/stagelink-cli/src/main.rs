//! The `stagelink` command: parses the arguments and runs one subcommand.

#![forbid(unsafe_code)]

mod batch;
mod commands;
mod failure;
mod options;
mod output;
mod passes;
mod pipeline;
mod run;
mod show;
mod signals;
mod terminal;
mod verify;

use std::env;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

/// Linking makes many small lists, for which the system's allocator is slower.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const EXAMPLES: &str = "\
Examples:
  stagelink link water.vert.spv water.frag.spv -o linked
  stagelink batch pipelines.toml -o linked --report linked/report.html
  stagelink run -- ./game
  stagelink verify water.vert.spv water.frag.spv --against linked

Exit status: 0 done, 1 a pipeline failed or differs, 2 wrong usage.";

/// Link-time optimization for SPIR-V shader pipelines: fewer varyings, the same picture
#[derive(Parser)]
#[command(name = "stagelink", version, after_help = EXAMPLES)]
enum Command {
    Link(commands::link::Args),
    Batch(commands::batch::Args),
    Run(commands::run::Args),
    Verify(commands::verify::Args),
    Opt(commands::opt::Args),
    Print(commands::print::Args),
    Completions(commands::completions::Args),
}

fn main() -> ExitCode {
    // Not a subcommand, since completion scripts offer even hidden ones.
    if env::args_os().nth(1).is_some_and(|first| first == verify::WORKER_ARGUMENT) {
        return verify::worker::run(env::args().nth(2).as_deref());
    }
    let result = match Command::parse() {
        Command::Link(args) => commands::link::run(&args),
        Command::Batch(args) => commands::batch::run(&args),
        Command::Run(args) => commands::run::run(&args),
        Command::Verify(args) => commands::verify::run(&args),
        Command::Opt(args) => commands::opt::run(&args),
        Command::Print(args) => commands::print::run(&args),
        Command::Completions(args) => commands::completions::run(&args, Command::command()),
    };
    result.unwrap_or_else(|failure| {
        terminal::error(&failure);
        ExitCode::FAILURE
    })
}
