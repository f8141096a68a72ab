//! `stagelink opt`: named passes on one module.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::ValueHint;
use stagelink::ir::Module;

use crate::failure::{At, Failure, contain_panic};
use crate::input::{is_text_ir, read_module};
use crate::output::{Inputs, write_file};
use crate::passes::{PassOptions, listing};
use crate::show::terminal;

const EXAMPLES: &str = "\
Examples:
  stagelink opt --list
  stagelink opt water.frag.spv --pass optimize -o small.frag.spv
  stagelink opt water.frag.spv --pass scalarize-io=inputs,ssbo --pass optimize -o water.frag.sir";

/// Run named passes on one module
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// SPIR-V, text IR (.sir), GLSL (.vert, .frag, ...), assembly (.spvasm) or WGSL (.wgsl)
    #[arg(required_unless_present = "list", value_hint = ValueHint::FilePath)]
    file: Option<PathBuf>,
    /// The file to write: text IR if it ends in .sir, otherwise SPIR-V
    #[arg(long, short, value_name = "FILE", required_unless_present = "list", value_hint = ValueHint::FilePath)]
    output: Option<PathBuf>,
    /// List the passes and their options
    #[arg(long, exclusive = true)]
    list: bool,
    #[command(flatten)]
    passes: PassOptions,
}

pub fn run(args: &Args) -> Result<ExitCode, Failure> {
    match args.file.as_deref().zip(args.output.as_deref()) {
        Some((file, output)) => contain_panic(|| optimize(file, output, args))?,
        None => terminal::print(listing().as_bytes())?,
    }
    Ok(ExitCode::SUCCESS)
}

fn optimize(file: &Path, output: &Path, args: &Args) -> Result<(), Failure> {
    let (mut module, includes): (Module, Vec<PathBuf>) = read_module(file, &args.passes.source)?;
    args.passes.run(&mut module, file)?;
    let bytes: Vec<u8> = if is_text_ir(output) {
        module.to_string().into_bytes()
    } else {
        module.write().at(file)?.into_iter().flat_map(u32::to_le_bytes).collect()
    };
    write_file(output, &bytes, &Inputs::new(includes.into_iter().chain([file.to_owned()])))
}
