//! Times the back end beside linking alone, on the pipelines of a manifest.

use std::hint::black_box;
use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, ensure};
use clap::ValueEnum;
use cpu_time::ThreadTime;
use stagelink::backend::{self, Shader, Target};
use stagelink::{Error, Options};
use stagelink_suite::{Pipeline, read_manifest};

/// What the whole back end may cost, in times that of linking.
const MOST_RATIO: f64 = 3.0;

#[derive(clap::Args)]
pub struct Args {
    /// A manifest of SPIR-V files, each with one entry point
    manifest: PathBuf,
    /// Where its paths start [default: its own folder]
    #[arg(long)]
    root: Option<PathBuf>,
    /// How often to measure; the shortest time of each pipeline counts
    #[arg(long, default_value = "7")]
    rounds: NonZero<u32>,
    /// The targets to measure
    #[arg(long, value_delimiter = ',', default_value = "minimal,scalar,vec4")]
    targets: Vec<Preset>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Preset {
    Minimal,
    Scalar,
    Vec4,
}

/// Takes a pipeline from SPIR-V to the final form of a target, or without one to linked SPIR-V.
pub fn compile(modules: &[Vec<u32>], preset: Option<Preset>) -> Result<(), Error> {
    let target = match preset {
        Some(Preset::Minimal) => Target::minimal(),
        Some(Preset::Scalar) => Target::scalar(),
        Some(Preset::Vec4) => Target::vec4(),
        None => return black_box(stagelink::link(modules, &Options::default())).map(drop),
    };
    let mut shaders = Vec::new();
    for words in modules {
        shaders.extend(Shader::read(words)?);
    }
    shaders.iter_mut().try_for_each(|shader| backend::preprocess(shader, &target))?;
    backend::link(&mut shaders, &target)?;
    black_box(&mut shaders).iter_mut().try_for_each(|shader| backend::postprocess(shader, &target))
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let pipelines = read_manifest(&args.manifest, args.root.as_deref())?;
    let works: Vec<Option<Preset>> = [None].into_iter().chain(args.targets.iter().copied().map(Some)).collect();
    let mut times = vec![vec![Duration::MAX; pipelines.len()]; works.len()];
    // The works take turns, so that a change in the machine's load meets all alike.
    for _ in 0..args.rounds.get() {
        for (&work, times) in works.iter().zip(&mut times) {
            for (Pipeline { name, modules, .. }, time) in pipelines.iter().zip(times) {
                let start = ThreadTime::now();
                compile(modules, work).with_context(|| name.clone())?;
                *time = start.elapsed().min(*time);
            }
        }
    }
    let totals: Vec<f64> = times.iter().map(|times| times.iter().sum::<Duration>().as_secs_f64() * 1e3).collect();
    println!("{} pipelines\n{:8} {:8.1} ms", pipelines.len(), "Linking", totals[0]);
    for (target, total) in args.targets.iter().zip(&totals[1..]) {
        println!("{:8} {total:8.1} ms {:5.2}x", format!("{target:?}"), total / totals[0]);
    }
    let is_fast = totals.iter().all(|total| *total <= MOST_RATIO * totals[0]);
    ensure!(is_fast, "the back end takes more than {MOST_RATIO} times as long as linking");
    Ok(())
}
