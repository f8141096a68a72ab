//! `stagelink verify`: runs stages and their replacements, for one pipeline or a manifest of them.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{Error as UsageError, ValueHint};
use rayon::iter::{IndexedParallelIterator, IntoParallelRefIterator, ParallelIterator};
use serde::Serialize;
use stagelink::Target;
use stagelink::report::Report;
use stagelink_sources::{LinkOptions, Manifest, Output, Pipeline, StageArg, StageFile, read_text, read_words};

use crate::batch;
use crate::failure::{Failure, contain_panic};
use crate::options::LinkFlags;
use crate::output::{Inputs, names};
use crate::pipeline::{blame, changes};
use crate::show::to_json;
use crate::signals::stop_if_interrupted;
use crate::terminal;
use crate::verify::{Change, Counts, Finding, LoweredFlag, Verdict, Verifier, VerifyOptions, worker};

const EXAMPLES: &str = "\
Give the options that the stages were linked with.

Examples:
  stagelink verify water.vert.spv water.frag.spv --against linked
  stagelink verify uber.vert.spv uber.frag.spv --spec frag:0=false --against linked --device nvidia
  stagelink verify pipelines.toml --against linked --device none";

/// Run the old and the new stages, in an interpreter and on a Vulkan device, and compare the results
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The old stages as `link` takes them, or one manifest (.toml) as `batch` does
    #[arg(value_name = "STAGE", required = true, value_hint = ValueHint::FilePath)]
    stages: Vec<StageArg>,
    /// The folder of the new stages
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    against: PathBuf,
    /// Where the manifest's paths start [default: its own folder]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    root: Option<PathBuf>,
    /// The number of pipelines compared at once [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// The manifest's new stages lie at DIR/<their paths>, as `batch --share-stages` writes them
    #[arg(long)]
    share_stages: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// Print only what differs, fails or is inconclusive
    #[arg(long, short)]
    quiet: bool,
    #[command(flatten)]
    verify: VerifyOptions,
    #[command(flatten)]
    lowered: LoweredFlag,
    #[command(flatten)]
    link: LinkFlags,
}

/// One pipeline to compare.
struct Job {
    /// Only the pipelines of a manifest have one.
    name: Option<String>,
    stages: Vec<StageArg>,
    options: LinkOptions,
}

#[derive(Serialize)]
struct Document<'a> {
    version: u32,
    device: &'a str,
    pipelines: Vec<Entry>,
    totals: Totals,
}

#[derive(Serialize)]
struct Entry {
    name: String,
    #[serde(flatten)]
    finding: Option<Finding>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

#[derive(Serialize)]
struct Totals {
    #[serde(flatten)]
    counts: Counts,
    failed: usize,
}

pub fn run(args: &Args) -> Result<ExitCode, Failure> {
    let manifest = args.manifest()?;
    let jobs: Vec<Job> = match &manifest {
        Some(manifest) => {
            let job = |pipeline: &Pipeline| Job {
                name: Some(pipeline.name.clone()),
                stages: manifest.stages_of(pipeline),
                options: manifest.options_of(pipeline, &args.link.options()),
            };
            manifest.pipelines.iter().map(job).collect()
        }
        None => vec![Job { name: None, stages: args.stages.clone(), options: args.link.options() }],
    };
    let inputs = Inputs::new(jobs.iter().flat_map(|job| &job.stages).map(|stage| &stage.path));
    let verifier = Verifier::start(&args.verify, &args.against, &inputs)?.with(args.lowered);
    let root = manifest.as_ref().map_or(Path::new(""), |manifest| &manifest.root);
    let progress = batch::progress_bar("verifying", jobs.len(), args.quiet || manifest.is_none());
    let compare = |job: &Job| -> Result<Result<Finding, Failure>, Failure> {
        stop_if_interrupted()?;
        let result: Result<Finding, Failure> = contain_panic(|| {
            let (changes, options, report) = args.changes(job, root)?;
            verifier.compare(job.name.as_deref(), changes, &options, &report)
        });
        progress.inc(1);
        Ok(result)
    };
    let results: Vec<Result<Finding, Failure>> = batch::thread_pool(args.jobs, jobs.len())?
        .install(|| jobs.par_iter().with_max_len(1).map(compare).collect::<Result<_, Failure>>())?;
    progress.finish_and_clear();

    let pipelines: Vec<Entry> = jobs
        .iter()
        .zip(results)
        .map(|(job, result): (&Job, Result<Finding, Failure>)| args.tell(job, result))
        .collect::<Result<_, _>>()?;
    let failed = pipelines.iter().filter(|entry| entry.error.is_some()).count();
    let totals = Totals { counts: verifier.counts(), failed };
    let passed = failed == 0 && totals.counts.different == 0;
    if args.json {
        let document =
            Document { version: stagelink::report::json::VERSION, device: &verifier.device, pipelines, totals };
        terminal::print((to_json(&document) + "\n").as_bytes())?;
    } else if manifest.is_some() && !args.quiet {
        let failures = if failed > 0 { format!(", {failed} failed") } else { String::new() };
        terminal::print(verifier.line(format_args!("{}{failures}", totals.counts)).as_bytes())?;
    }
    Ok(verifier.status(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE }))
}

impl Args {
    fn manifest(&self) -> Result<Option<Manifest>, Failure> {
        let is_manifest = |stage: &StageArg| stage.path.extension().is_some_and(|end| end.eq_ignore_ascii_case("toml"));
        let misuse = match &self.stages[..] {
            [only] if is_manifest(only) => {
                return Manifest::read(&only.path, self.root.as_deref(), self.share_stages).map(Some);
            }
            several if several.iter().any(is_manifest) => "a manifest cannot be given together with other files",
            _ if self.root.is_some() || self.share_stages => "--root and --share-stages need a manifest (.toml)",
            _ => return Ok(None),
        };
        UsageError::raw(ErrorKind::ArgumentConflict, format!("{misuse}\n")).exit()
    }

    /// Reads the old stages, and the new ones from where `link` or `batch` would have written them.
    fn changes(&self, job: &Job, root: &Path) -> Result<(Vec<Change>, stagelink::Options, Report), Failure> {
        let (files, options) =
            (stagelink_sources::read_stages(&job.stages, &job.options.for_sources())?, &job.options.linker);
        let is_wgsl = options.target == Target::WebGpu;
        // Linking again tells what the outputs are called, where WGSL binds the descriptors of SPIR-V, where the fixed
        // uniforms lie, and which varyings may be rounded.
        let moves_bindings = is_wgsl && !(self.share_stages && files.iter().all(|file| file.wgsl.is_some()));
        let report = if !moves_bindings && options.uniforms.is_empty() && options.mediump.is_empty() {
            Report::default()
        } else if moves_bindings && self.share_stages {
            return Err(Failure::new("the bindings of shared WGSL depend on the whole batch; use `batch --verify`"));
        } else {
            stagelink_sources::link(&files, options).map_err(|error| blame(&error, &files))?.reports.remove(0)
        };
        let paths: Vec<PathBuf> = if self.share_stages {
            let mirrored = |file: &StageFile| names::mirrored(&file.path, file.stated, options.target, root);
            files.iter().map(|file: &StageFile| self.against.join(mirrored(file))).collect()
        } else {
            let stage_of = |input: usize| {
                let linked = report.stages.iter().find(|stage| stage.input == input).map(|it| it.stage.extension());
                linked.or_else(|| {
                    Some(
                        worker::shader(&files[input].words, &Change::entries_of(&files[input].entries))
                            .first_stage()?
                            .extension(),
                    )
                })
            };
            let folder: PathBuf = self.against.join(job.name.as_deref().unwrap_or(""));
            names::of_stages(&files, options.target, stage_of)?
                .iter()
                .map(|name: &OsString| folder.join(name))
                .collect()
        };
        if let Some((file, _)) =
            files.iter().zip(&paths).find(|(file, new)| stagelink_sources::is_same_file(&file.path, new))
        {
            return Err(Failure::at(&file.path, "it would be compared with itself; --against names the new stages"));
        }
        let read = |path: &PathBuf| {
            if is_wgsl { read_text(path).map(Output::Wgsl) } else { read_words(path).map(Output::Spirv) }
        };
        let outputs = paths.iter().map(read).collect::<Result<Vec<_>, _>>()?;
        let stages = files.iter().zip(&outputs).map(|(file, output)| (file, output, &file.entries[..]));
        changes(stages, &report, options).map(|(changes, options)| (changes, options, report))
    }

    /// Prints what is worth a line: in a manifest, a pipeline that is the same is not.
    fn tell(&self, job: &Job, result: Result<Finding, Failure>) -> Result<Entry, Failure> {
        let stages: Vec<String> = job.stages.iter().map(StageArg::to_string).collect();
        let name = job.name.clone().unwrap_or(stages.join(" + "));
        let prefix = job.name.as_ref().map_or(String::new(), |name| format!("{name}: "));
        match &result {
            Ok(finding) => {
                let is_shown = match finding.verdict {
                    Verdict::Same => !self.quiet && job.name.is_none(),
                    Verdict::Inconclusive => !self.quiet || finding.is_refused,
                    Verdict::Different => true,
                };
                if is_shown && !self.json {
                    terminal::print(format!("{}\n", terminal::printable(&format!("{prefix}{finding}"))).as_bytes())?;
                }
            }
            Err(failure) => terminal::error(&job.name.iter().fold(failure.clone(), Failure::within)),
        }
        Ok(Entry { name, error: result.as_ref().err().map(Failure::to_string), finding: result.ok() })
    }
}
