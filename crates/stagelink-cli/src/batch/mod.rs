//! Linking the pipelines of a manifest in parallel, and telling of them in a fixed order.

mod manifest;
mod shared;

pub use manifest::{Manifest, Pipeline};

use std::num::NonZeroUsize;

use indicatif::{ProgressBar, ProgressStyle};
use rayon::iter::{IndexedParallelIterator, IntoParallelRefIterator, ParallelIterator};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::failure::{Failure, contain_panic};
use crate::input::{SourceCache, StageFile, read_cached_stages};
use crate::options::{LinkOptions, ReportOptions};
use crate::output::{OutputFolder, stop_if_interrupted};
use crate::pipeline::{Done, LinkedPipeline};
use crate::show::{Outcome, Reporter};
use crate::verify::Verifier;

/// The jobs whose outcomes and compiled sources are held at once. It bounds the memory that a long manifest takes.
const WINDOW: usize = 1024;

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
        let pipelines: &[Pipeline] = &self.manifest.pipelines;
        let pool: ThreadPool = thread_pool(jobs, pipelines.len())?;
        self.folder.create()?;
        let progress: ProgressBar = progress_bar("linking", pipelines.len(), self.report.quiet);
        let runner: Runner<'_> = Runner { pool, progress, batch: &self };
        if share_stages {
            runner.run(&shared::groups(pipelines), reporter, |group: &Vec<&Pipeline>| {
                group.iter().copied().zip(shared::link_group(&self, group)).collect()
            })
        } else {
            let all: Vec<&Pipeline> = pipelines.iter().collect();
            runner.run(&all, reporter, |&pipeline: &&Pipeline| vec![(pipeline, self.link_and_write(pipeline))])
        }
    }

    fn link(&self, pipeline: &Pipeline, forecast: bool) -> Result<LinkedPipeline, Failure> {
        let options: LinkOptions = self.manifest.options_of(pipeline, self.link);
        let files: Vec<StageFile> =
            read_cached_stages(&self.manifest.stages_of(pipeline), &options.for_sources(), &self.sources)?;
        LinkedPipeline::link(files, &options, forecast)
    }

    fn link_and_write(&self, pipeline: &Pipeline) -> Result<Done, Failure> {
        contain_panic(|| {
            self.link(pipeline, self.report.wants_document())?
                .verify(self.verifier, Some(&pipeline.name))?
                .write(&self.folder, Some(pipeline.subfolder()))
        })
    }
}

pub fn thread_pool(jobs: Option<NonZeroUsize>, pipelines: usize) -> Result<ThreadPool, Failure> {
    let threads: usize = jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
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
    let style: ProgressStyle = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len}, {eta} left").expect("valid");
    ProgressBar::new(pipelines as u64).with_style(style).with_message(doing)
}

type Results<'a> = Vec<(&'a Pipeline, Result<Done, Failure>)>;

struct Runner<'a> {
    pool: ThreadPool,
    progress: ProgressBar,
    batch: &'a Batch<'a>,
}

impl Runner<'_> {
    fn run<'p, Job: Sync>(
        &self,
        jobs: &[Job],
        reporter: &mut Reporter<'_>,
        work: impl Fn(&Job) -> Results<'p> + Sync,
    ) -> Result<(), Failure> {
        let outcomes_of = |job: &Job| -> Result<Vec<Outcome>, Failure> {
            stop_if_interrupted()?;
            let results: Results<'p> = work(job);
            self.progress.inc(results.len() as u64);
            Ok(results
                .into_iter()
                .map(|(pipeline, result)| Outcome::named(&pipeline.name, result, self.batch.report))
                .collect())
        };
        for window in jobs.chunks(WINDOW) {
            self.batch.sources.clear();
            let outcomes: Vec<Vec<Outcome>> = self
                .pool
                .install(|| window.par_iter().with_max_len(1).map(outcomes_of).collect::<Result<_, Failure>>())?;
            self.progress
                .suspend(|| outcomes.into_iter().flatten().try_for_each(|outcome: Outcome| reporter.add(outcome)))?;
        }
        Ok(())
    }
}
