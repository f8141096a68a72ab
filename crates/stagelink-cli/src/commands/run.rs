//! `stagelink run`: a program under the Vulkan layer, and afterwards what the layer did.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use clap::ValueHint;

use crate::failure::{Failure, contain_panic};
use crate::options::ReportOptions;
use crate::output::Inputs;
use crate::run::{Capture, Layer, LayerFlags, Review, Tally, program};
use crate::show::Reporter;
use crate::terminal;
use crate::verify::VerifyFlag;

const EXAMPLES: &str = "\
Examples:
  stagelink run -- ./game --fullscreen
  stagelink run --report game.html --verify -- ./game
  stagelink run --capture shaders -- ./game

Exit status: the program's. If that is 0, it is 1 if a pipeline differs or a file cannot be written, and 3 if a
verdict is inconclusive.";

/// Run a Vulkan program, and link each pipeline as it is created
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("verify", |flag| flag.help("When the program has ended, compare each linked pipeline with its old stages")))]
#[command(mut_arg("target", |flag| flag.help("The form of the interface to write: vulkan (the default), portable or scalar").hide_possible_values(true).hide_default_value(true)))]
#[command(mut_arg("mediump", |flag| flag.value_name("auto").help("Let unit vectors and colours cross in 16 bits").long_help(None)))]
#[command(mut_arg("pictures", |flag| flag.help("Where the pictures of a difference go [default: stagelink-pictures]")))]
pub struct Args {
    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true, value_hint = ValueHint::CommandWithArguments)]
    program: Vec<OsString>,
    /// Add the old stages to DIR, and their pipelines to DIR/pipelines.toml, for batch and verify
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    capture: Option<PathBuf>,
    #[command(flatten)]
    layer: LayerFlags,
    /// Print the result as JSON; the program's own output then goes to standard error
    #[arg(long, help_heading = "Reporting")]
    json: bool,
    /// Write a self-contained page that shows what became of each varying
    #[arg(long, value_name = "FILE.html", value_hint = ValueHint::FilePath, help_heading = "Reporting")]
    report: Option<PathBuf>,
    /// Print no summary or warnings
    #[arg(long, short, help_heading = "Reporting")]
    quiet: bool,
    #[command(flatten)]
    verify: VerifyFlag,
}

const PICTURES: &str = "stagelink-pictures";

pub fn run(args: &Args) -> Result<ExitCode, Failure> {
    // All that can be wrong with the options is found before the user has spent an hour in the program.
    let layer = Layer::find()?;
    let report = ReportOptions {
        json: args.json,
        report: args.report.clone(),
        quiet: args.quiet,
        depfile: None,
        depfile_target: None,
        depfile_outputs: false,
    };
    let mut inputs = Inputs::new(&args.program[..1]);
    Reporter::new(&report, &mut inputs)?;
    let capture = args.capture.as_deref().map(Capture::open).transpose()?;
    let verifies = args.verify.start(Path::new(PICTURES), &inputs)?.is_some();

    let mut command = Command::new(&args.program[0]);
    command.args(&args.program[1..]);
    if args.json {
        command.stdout(std::io::stderr());
    }
    layer.enable(&mut command, &args.layer, verifies || capture.is_some() || report.wants_document())?;
    let status = match program::run(&mut command) {
        Ok(status) => status,
        Err(error) => return Ok(program::report_not_started(&command, &error)),
    };

    let reviewed = contain_panic(|| {
        let tally = Tally::read(layer.journal())?;
        if !args.quiet {
            tally.warnings().for_each(|warning| terminal::complain("warning", &warning, ""));
        }
        if report.wants_text() {
            terminal::print_aside(&tally.summary());
        }
        if let Some(capture) = &capture {
            let line = capture.write(&tally, layer.journal(), &inputs)?;
            if report.wants_text() {
                terminal::print_aside(&format!("{}\n", terminal::printable(&line)));
            }
        }
        let verifier = args.verify.start(Path::new(PICTURES), &inputs)?;
        Review { journal: layer.journal(), options: &report, verifier: verifier.as_ref() }.run(&tally)
    });
    drop(layer);
    let own_status = reviewed.unwrap_or_else(|failure| {
        terminal::error(&failure);
        ExitCode::FAILURE
    });
    if !status.success() {
        program::end_as(status);
    }
    Ok(own_status)
}
