//! Linking the pipelines of a manifest in parallel, and telling of them in a fixed order.

mod runs;
mod shared;

use std::collections::HashSet;
use std::num::NonZeroUsize;

use indicatif::{ProgressBar, ProgressStyle};
use rayon::iter::{IndexedParallelIterator, IntoParallelRefIterator, ParallelIterator};
use rayon::{ThreadPool, ThreadPoolBuilder};
use stagelink_sources::{LinkOptions, Manifest, Pipeline, SourceCache};

use crate::failure::Failure;
use crate::options::ReportOptions;
use crate::output::OutputFolder;
use crate::pipeline::{Done, Request};
use crate::show::{Outcome, Reporter};
use crate::verify::Verifier;

/// The pipelines or groups whose outcomes and compiled sources are held at once. It bounds the memory that a long manifest takes.
const WINDOW: usize = 1024;

/// The most pipelines that one thread takes at a time.
const LONGEST_RUN: usize = 32;
/// Runs are short enough for the threads to end at about the same time.
const JOBS_PER_THREAD: usize = 12;

/// As much as a main thread has, so that what compiles under `link` also does here.
const STACK_BYTES: usize = 8 << 20;

pub struct Batch<'a> {
    pub manifest: &'a Manifest,
    pub folder: OutputFolder<'a>,
    pub sources: SourceCache,
    pub link: &'a LinkOptions,
    pub report: &'a ReportOptions,
    pub verifier: Option<&'a Verifier<'a>>,
}

impl Batch<'_> {
    pub fn run(
        self,
        share_stages: bool,
        jobs: Option<NonZeroUsize>,
        reporter: &mut Reporter<'_>,
    ) -> Result<(), Failure> {
        let pipelines = &self.manifest.pipelines;
        let pool = thread_pool(jobs, pipelines.len())?;
        let progress = progress_bar("linking", pipelines.len(), self.report.quiet);
        let runner = Runner { pool, progress, batch: &self };
        let failed = if share_stages {
            runner.run(&shared::groups(&self), WINDOW, reporter, |group| {
                group.iter().copied().zip(shared::link_group(&self, group)).collect()
            })?
        } else {
            let shares = pipelines.len() / (JOBS_PER_THREAD * runner.pool.current_num_threads());
            let length = if self.verifier.is_some() { 1 } else { shares.clamp(1, LONGEST_RUN) };
            let runs: Vec<&[Pipeline]> = pipelines.chunks(length).collect();
            runner.run(&runs, WINDOW / length, reporter, |run| self.link_run(run))?
        };
        self.folder.finish(|name| failed.contains(name))
    }

    fn request_of(&self, pipeline: &Pipeline) -> Result<Request, Failure> {
        let manifest = self.manifest;
        // The command line's options may be meant for other pipelines, and are checked against all.
        let own = manifest.options_of(pipeline, &LinkOptions::default()).source;
        Request::new(manifest.stages_of(pipeline), manifest.options_of(pipeline, self.link), &own, self.report)
    }
}

pub fn thread_pool(jobs: Option<NonZeroUsize>, pipelines: usize) -> Result<ThreadPool, Failure> {
    let threads = jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
    ThreadPoolBuilder::new()
        .num_threads(threads.min(pipelines).max(1))
        .stack_size(STACK_BYTES)
        .use_current_thread()
        .build()
        .map_err(|error| Failure::new(error).within("cannot start threads"))
}

/// It draws only if standard error is a terminal, and leaves nothing behind.
pub fn progress_bar(doing: &'static str, pipelines: usize, hidden: bool) -> ProgressBar {
    if hidden {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len}, {eta} left").expect("valid");
    ProgressBar::new(pipelines as u64).with_style(style).with_message(doing)
}

type Results<'a> = Vec<(&'a Pipeline, Result<Done, Failure>)>;

struct Runner<'a> {
    pool: ThreadPool,
    progress: ProgressBar,
    batch: &'a Batch<'a>,
}

impl Runner<'_> {
    /// Returns the names of the pipelines that failed.
    fn run<'p, Job: Sync>(
        &self,
        jobs: &[Job],
        window: usize,
        reporter: &mut Reporter<'_>,
        work: impl Fn(&Job) -> Results<'p> + Sync,
    ) -> Result<HashSet<&'p str>, Failure> {
        let outcomes_of = |job: &Job| {
            let results = work(job);
            self.progress.inc(results.len() as u64);
            let outcome = |(pipeline, result): (&'p Pipeline, _)| {
                (pipeline.name.as_str(), Outcome::named(&pipeline.name, result, self.batch.report))
            };
            results.into_iter().map(outcome).collect::<Vec<_>>()
        };
        let mut failed = HashSet::new();
        for window in jobs.chunks(window) {
            self.batch.sources.clear();
            let outcomes: Vec<_> =
                self.pool.install(|| window.par_iter().with_max_len(1).flat_map_iter(outcomes_of).collect());
            failed.extend(outcomes.iter().filter(|(_, outcome)| outcome.has_failed()).map(|&(name, _)| name));
            self.progress.suspend(|| outcomes.into_iter().try_for_each(|(_, outcome)| reporter.add(outcome)))?;
        }
        Ok(failed)
    }
}
