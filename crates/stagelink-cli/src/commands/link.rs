//! `stagelink link`: one pipeline, named on the command line.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::ValueHint;
use stagelink_sources::{SourceCache, StageArg};

use crate::failure::{Failure, contain_panic};
use crate::options::{LinkFlags, ReportOptions};
use crate::output::{Inputs, OutputFolder};
use crate::pipeline::{LinkedPipeline, Request};
use crate::show::{Outcome, Reporter, table};
use crate::terminal;
use crate::verify::VerifyFlag;

const EXAMPLES: &str = "\
Examples:
  stagelink link water.vert.spv water.frag.spv -o linked
  stagelink link water.vert water.frag -D FOAM=1 -I include -o linked
  stagelink link water.glsl@vert water.glsl@frag -D vert:VERTEX -o linked
  stagelink link water.spv:vs_main water.spv:fs_main --target portable -o linked
  stagelink link uber.vert.spv uber.frag.spv --spec frag:0=false --report uber.html -o linked";

/// Link the stages of one pipeline
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// FILE[:ENTRY][@STAGE], in any order: SPIR-V, GLSL (.vert, .fs, _vert.glsl, ...), assembly (.spvasm) or WGSL (.wgsl)
    #[arg(value_name = "STAGE", required = true, value_hint = ValueHint::FilePath)]
    stages: Vec<StageArg>,
    /// The folder that gets one file for each input
    #[arg(long, short, value_name = "DIR", value_hint = ValueHint::DirPath)]
    output: PathBuf,
    /// A name for the pipeline, so that a later run of that name replaces all its files, even if its stages are others
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    link: LinkFlags,
    #[command(flatten)]
    report: ReportOptions,
    #[command(flatten)]
    verify: VerifyFlag,
}

pub fn run(args: &Args) -> Result<ExitCode, Failure> {
    let mut inputs = Inputs::new(args.stages.iter().map(|stage| &stage.path));
    let mut reporter = Reporter::new(&args.report, &mut inputs)?;
    let verifier = args.verify.start(&args.output, &inputs)?;
    let result = contain_panic(|| {
        let mut options = args.link.options();
        options.linker.explain = args.report.wants_text();
        let request = Request::new(args.stages.clone(), options.clone(), &options.source, &args.report)?;
        let pipeline = LinkedPipeline::link(request.read(&SourceCache::default())?, request)?;
        let pipeline = pipeline.verify(verifier.as_ref(), None)?;
        let folder = OutputFolder::new(&args.output, &inputs);
        if let Some(name) = &args.name {
            folder.open_for_name(name)?;
        }
        let done = pipeline.write(&folder, None)?;
        folder.finish(|_| false)?;
        Ok(done)
    });
    if let Ok(done) = &result
        && args.report.wants_text()
    {
        terminal::print(table::pipeline(done).as_bytes())?;
        if let Some((verifier, finding)) = verifier.as_ref().zip(done.finding.as_ref()) {
            terminal::print(verifier.line(finding).as_bytes())?;
        }
    }
    let names: Vec<String> = args.stages.iter().map(StageArg::to_string).collect();
    reporter.add(Outcome::alone(args.name.as_ref().unwrap_or(&names.join(" + ")), result, &args.report))?;
    let status = reporter.finish()?;
    Ok(verifier.map_or(status, |verifier| verifier.status(status)))
}
