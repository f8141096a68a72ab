//! Times the library on the pipelines of a manifest, with their files already in memory.

use std::hint::black_box;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, ScopedJoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use stagelink::ir::Module;
use stagelink::{Error, Input, Options};
use stagelink_suite::{Pipeline, read_manifest};
use stagelink_testkit::instructions;

#[derive(clap::Args)]
pub struct Args {
    /// A manifest of SPIR-V files; every pipeline is linked with the default options
    manifest: PathBuf,
    /// Where its paths start [default: its own folder]
    #[arg(long)]
    root: Option<PathBuf>,
    /// How often to measure; the shortest time counts
    #[arg(long, default_value = "15")]
    rounds: NonZero<u32>,
    /// How many threads to compare with one
    #[arg(short = 'j', long, default_value = "2")]
    threads: NonZero<usize>,
}

type Words = Vec<Vec<u32>>;
type Work = fn(&Pipeline) -> Result<Words, Error>;

const WORKS: [(&str, Work); 3] = [("read", read), ("read and write", read_and_write), ("link", link)];

fn read(pipeline: &Pipeline) -> Result<Words, Error> {
    pipeline.modules.iter().try_for_each(|words| black_box(Module::read(words)).map(drop))?;
    Ok(Words::new())
}

fn read_and_write(pipeline: &Pipeline) -> Result<Words, Error> {
    pipeline.modules.iter().map(|words| Module::read(words)?.write()).collect()
}

fn link(pipeline: &Pipeline) -> Result<Words, Error> {
    link_with(pipeline, &Options::default())
}

pub fn link_with(pipeline: &Pipeline, options: &Options) -> Result<Words, Error> {
    let inputs = pipeline.modules.iter().zip(&pipeline.entries);
    let inputs = inputs.map(|(words, entries)| entries.iter().fold(Input::new(words), |input, entry| entry.of(input)));
    stagelink::link(inputs, options).map(|linked| linked.modules)
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let pipelines = read_manifest(&args.manifest, args.root.as_deref())?;
    let linked: Vec<Words> = (pipelines.iter())
        .map(|pipeline| link(pipeline).with_context(|| pipeline.name.clone()))
        .collect::<anyhow::Result<_>>()?;
    let modules = pipelines.iter().flat_map(|pipeline| &pipeline.modules);
    let total: usize = modules.map(|words| instructions(words).count()).sum();
    println!("{} pipelines, {total} instructions", pipelines.len());
    println!(
        "{:14}  {:>9}  {:>10}  {:>8}  {:>14}  slowest pipeline",
        "", "median µs", "slowest µs", "total ms", "ns/instruction"
    );
    for (name, work) in WORKS {
        let mut times: Vec<(Duration, &str)> = pipelines.iter().map(|it| (Duration::MAX, it.name.as_str())).collect();
        // A round goes through the whole corpus, so that no pipeline finds its own data in the cache.
        for _ in 0..args.rounds.get() {
            for (pipeline, time) in pipelines.iter().zip(&mut times) {
                time.0 = time.0.min(timed(|| drop(black_box(work(pipeline)))));
            }
        }
        times.sort_unstable();
        let sum: f64 = times.iter().map(|time| time.0.as_secs_f64()).sum();
        let (median, slowest) = (times[times.len() / 2], times[times.len() - 1]);
        let (median, most) = (median.0.as_micros(), slowest.0.as_micros());
        let each = sum * 1e9 / total as f64;
        println!("{name:14}  {median:9}  {most:10}  {:8.1}  {each:14.0}  {:?}", sum * 1e3, slowest.1);
    }
    let mut best = [Duration::MAX; 2];
    for _ in 0..args.rounds.get() {
        for (threads, time) in [1, args.threads.get()].into_iter().zip(&mut best) {
            let start = Instant::now();
            ensure!(links_alike(&pipelines, &linked, threads), "{threads} threads give other bytes");
            *time = start.elapsed().min(*time);
        }
    }
    println!(
        "{} threads are {:.2} times as fast as one, with the same bytes",
        args.threads,
        best[0].div_duration_f64(best[1])
    );
    Ok(())
}

fn timed(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

/// Links everything on some threads, and tells whether it gave the `expected` words.
fn links_alike(pipelines: &[Pipeline], expected: &[Words], threads: usize) -> bool {
    let next = AtomicUsize::new(0);
    let work = || {
        let mut taken =
            std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|&at| at < pipelines.len());
        taken.all(|at| link(&pipelines[at]).is_ok_and(|words| words == expected[at]))
    };
    thread::scope(|scope| {
        let workers: Vec<ScopedJoinHandle<'_, bool>> = (0..threads).map(|_| scope.spawn(work)).collect();
        workers.into_iter().all(|worker| worker.join().is_ok_and(|is_alike| is_alike))
    })
}
