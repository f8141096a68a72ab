//! `stagelink batch`: the pipelines of a manifest, in parallel.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::ValueHint;
use stagelink_sources::{Manifest, SourceCache, SourceOptions, check_effect};

use crate::batch::Batch;
use crate::failure::Failure;
use crate::options::{LinkFlags, ReportOptions};
use crate::output::{Inputs, OutputFolder};
use crate::show::{Reporter, table};
use crate::terminal;
use crate::verify::VerifyFlag;

const EXAMPLES: &str = r#"A manifest:
  [[pipeline]]
  name = "water"
  stages = ["water.vert.spv", "water.frag.spv"]
  strip = true    # any option under Linking or Sources, for this pipeline alone

Examples:
  stagelink batch pipelines.toml -o linked
  stagelink batch pipelines.toml --root build/shaders -o linked --report linked/report.html
  stagelink batch pipelines.toml --share-stages -o linked"#;

/// Link the pipelines of a manifest
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A TOML file that lists the pipelines
    #[arg(value_hint = ValueHint::FilePath)]
    manifest: PathBuf,
    /// The folder that gets one subfolder for each pipeline
    #[arg(long, short, value_name = "DIR", value_hint = ValueHint::DirPath)]
    output: PathBuf,
    /// Where the manifest's paths start [default: its own folder]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    root: Option<PathBuf>,
    /// The number of threads [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Write one output for each input file, at DIR/<its path>, valid in every pipeline that names it
    #[arg(long)]
    share_stages: bool,
    #[command(flatten)]
    link: LinkFlags,
    #[command(flatten)]
    report: ReportOptions,
    #[command(flatten)]
    verify: VerifyFlag,
}

pub fn run(args: &Args) -> Result<ExitCode, Failure> {
    let manifest = Manifest::read(&args.manifest, args.root.as_deref(), args.share_stages)?;
    let mut inputs = Inputs::new(manifest.files().chain([args.manifest.clone()]));
    let mut reporter = Reporter::new(&args.report, &mut inputs)?;
    reporter.depend_on(&args.manifest);
    let options = args.link.options();
    if options.source != SourceOptions::default() {
        let stages: Vec<_> = manifest.pipelines.iter().flat_map(|pipeline| manifest.stages_of(pipeline)).collect();
        reporter.warn(&check_effect(&options.source, &stages)?);
    }
    let verifier = args.verify.start(&args.output, &inputs)?;
    let batch = Batch {
        manifest: &manifest,
        folder: OutputFolder::new(&args.output, &inputs),
        sources: SourceCache::default(),
        link: &options,
        report: &args.report,
        verifier: verifier.as_ref(),
    };
    batch.folder.open_for_manifest(&args.manifest)?;
    batch.run(args.share_stages, args.jobs, &mut reporter)?;
    if args.report.wants_text() {
        terminal::print(table::totals(reporter.totals()).as_bytes())?;
        if let Some(verifier) = &verifier {
            terminal::print(verifier.line(verifier.counts()).as_bytes())?;
        }
    }
    let status = reporter.finish()?;
    Ok(verifier.map_or(status, |verifier| verifier.status(status)))
}
