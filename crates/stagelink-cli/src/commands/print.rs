//! `stagelink print`: one module as text, after any passes.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::ValueHint;
use stagelink::ir::Module;

use crate::failure::{Failure, contain_panic};
use crate::input::read_module;
use crate::passes::PassOptions;
use crate::show::terminal;

const EXAMPLES: &str = "\
Examples:
  stagelink print water.frag.spv
  stagelink print water.frag.spv --pass lower-io optimize > water.frag.sir";

/// Print a module as text IR
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// SPIR-V, text IR (.sir), GLSL (.vert, .frag, ...), assembly (.spvasm) or WGSL (.wgsl)
    #[arg(value_hint = ValueHint::FilePath)]
    file: PathBuf,
    #[command(flatten)]
    passes: PassOptions,
}

pub fn run(args: &Args) -> Result<ExitCode, Failure> {
    contain_panic(|| {
        let (mut module, _): (Module, Vec<PathBuf>) = read_module(&args.file, &args.passes.source)?;
        args.passes.run(&mut module, &args.file)?;
        terminal::print(module.to_string().as_bytes())
    })?;
    Ok(ExitCode::SUCCESS)
}
