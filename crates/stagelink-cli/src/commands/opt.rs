//! `stagelink opt`: named passes on one module.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Arg, ValueHint};
use stagelink_sources::{is_binary, is_text_ir, read_module, read_stages, read_words};

use crate::failure::{At, Failure, contain_panic};
use crate::output::{Inputs, write_file};
use crate::passes::{PassOptions, listing};
use crate::terminal;
use crate::verify::{Change, LoweredFlag, Verifier, VerifyFlag};

const EXAMPLES: &str = "\
Examples:
  stagelink opt --list
  stagelink opt water.frag.spv --pass optimize -o small.frag.spv
  stagelink opt water.frag.spv --pass scalarize-io=inputs,ssbo --pass optimize -o water.frag.sir";

/// Run named passes on one module
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("lowered", |lowered: Arg| lowered.requires("verify")))]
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
    #[command(flatten)]
    verify: VerifyFlag,
    #[command(flatten)]
    lowered: LoweredFlag,
}

pub fn run(args: &Args) -> Result<ExitCode, Failure> {
    match args.file.as_deref().zip(args.output.as_deref()) {
        Some((file, output)) => contain_panic(|| optimize(file, output, args)),
        None => terminal::print(listing().as_bytes()).map(|()| ExitCode::SUCCESS),
    }
}

fn optimize(file: &Path, output: &Path, args: &Args) -> Result<ExitCode, Failure> {
    if !is_binary(output) && !is_text_ir(output) {
        return Err(Failure::at(output, "this is the name of a source; opt writes SPIR-V (.spv) or text IR (.sir)"));
    }
    let is_named_as_output =
        is_text_ir(output) || output.extension().is_some_and(|end| end.eq_ignore_ascii_case("spv"));
    let has_contents = output.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() > 0);
    if !is_named_as_output && has_contents && read_words(output).is_err() {
        return Err(Failure::at(output, "this file exists and is no SPIR-V module; delete it, or write elsewhere"));
    }
    let (mut module, includes) = read_module(file, &args.passes.source)?;
    let inputs = Inputs::new(includes.into_iter().chain([file.to_owned()]));
    let verifier =
        args.verify.start(output.parent().unwrap_or(output), &inputs)?.map(|verifier| verifier.with(args.lowered));
    // The file's own words, so that a fault of the reader shows too.
    let original = |_: &Verifier<'_>| match is_text_ir(file) {
        true => module.write().at(file),
        false => {
            read_stages(&[file.as_os_str().to_owned().into()], &args.passes.source).map(|mut it| it.remove(0).words)
        }
    };
    let before = verifier.as_ref().map(original).transpose()?;
    args.passes.run(&mut module, file)?;
    if let Some((verifier, before)) = verifier.as_ref().zip(before) {
        let change = Change { before, after: module.write().at(file)?, entries: Vec::new() };
        let mut options = stagelink::Options::default();
        options.fast_math = args.passes.have_fast_math();
        let finding = verifier.approve(None, vec![change], &options, &Default::default())?;
        terminal::print(verifier.line(finding).as_bytes())?;
    }
    let bytes = if is_text_ir(output) {
        module.to_string().into_bytes()
    } else {
        module.write().at(file)?.into_iter().flat_map(u32::to_le_bytes).collect()
    };
    write_file(output, &bytes, &inputs)?;
    Ok(verifier.map_or(ExitCode::SUCCESS, |verifier| verifier.status(ExitCode::SUCCESS)))
}
