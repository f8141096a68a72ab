//! The benchmark behind `cargo xtask layer-bench`: what the layer costs while pipelines are created.
//!
//! Arguments: the layer's library, and manifests of pipelines, such as `stagelink run --capture` writes.

// It is a Vulkan program, on the device that the tests use.
#![allow(clippy::undocumented_unsafe_blocks)]

mod replay;
#[allow(dead_code)]
#[path = "../../tests/layer/vulkan.rs"]
mod vulkan;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use cpu_time::ProcessTime;
use tempfile::TempDir;

use replay::Replay;
use vulkan::{Instance, STAGELINK, open_loader};

const ROUNDS: usize = 15;
const CHURN: u32 = 10_000;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<PathBuf> = env::args_os().skip(1).map(PathBuf::from).collect();
    let [library, manifests @ ..] = &arguments[..] else { return Err("usage: creation LIBRARY MANIFEST...".into()) };
    let scratch = TempDir::new()?;
    let loader = open_loader(&fs::canonicalize(library)?, scratch.path());
    let groups = manifests.iter().map(|manifest| Replay::all(manifest)).collect::<Result<Vec<_>, _>>()?;
    let smallest = groups.iter().flatten().min_by_key(|pipeline| pipeline.words());
    // This comes first: afterwards the heap has free room, in which a leak would not show.
    measure_growth(loader, smallest.ok_or("no pipeline has just a vertex and a fragment stage")?, scratch.path())?;

    println!("processor time in ms, the median of {ROUNDS} rounds: without the layer, cold cache, warm cache");
    let mut totals = [0.0; 3];
    for (manifest, pipelines) in manifests.iter().zip(&groups) {
        let times = time_creation(loader, pipelines)?;
        print_row(times, pipelines.len(), &format!("of {}", manifest.display()));
        totals.iter_mut().zip(times).for_each(|(total, time)| *total += time);
    }
    print_row(totals, groups.iter().map(Vec::len).sum(), "in all");
    Ok(())
}

fn print_row([plain, cold, warm]: [f64; 3], pipelines: usize, place: &str) {
    let change = |time: f64| format!("{time:8.1} ({:+5.1}%)", 100.0 * (time / plain - 1.0));
    println!("{plain:8.1} {} {}  {pipelines} pipelines {place}", change(cold), change(warm));
}

fn with_layer(loader: &ash::Entry, cache: &Path, mebibytes: &str) -> Instance {
    Instance::new(loader, &[STAGELINK], &[("cache_folder", &cache.to_string_lossy()), ("cache_size", mebibytes)])
}

/// Each figure is from a new instance. The three take turns, so that a busy machine slows them alike.
fn time_creation(loader: &ash::Entry, pipelines: &[Replay]) -> Result<[f64; 3], Box<dyn Error>> {
    let time = |instance: Instance| {
        let device = instance.device();
        let start = ProcessTime::now();
        let made: Vec<_> = pipelines.iter().map(|pipeline| pipeline.create(&device, None)).collect();
        let elapsed = start.elapsed().as_secs_f64() * 1000.0;
        made.into_iter().for_each(|pipeline| unsafe { device.raw.destroy_pipeline(pipeline, None) });
        elapsed
    };
    let mut times: [Vec<f64>; 3] = Default::default();
    for _ in 0..ROUNDS {
        let cache = TempDir::new()?;
        times[0].push(time(Instance::new(loader, &[], &[])));
        times[1].push(time(with_layer(loader, cache.path(), "256")));
        times[2].push(time(with_layer(loader, cache.path(), "256")));
    }
    Ok(times.map(|mut times| *times.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1))
}

/// Every pipeline has another key, so each is linked, stored and later evicted.
fn measure_growth(loader: &ash::Entry, pipeline: &Replay, scratch: &Path) -> Result<(), Box<dyn Error>> {
    let instance = with_layer(loader, &scratch.join("cache"), "2");
    let device = instance.device();
    for numbers in [0..CHURN / 10, CHURN / 10..CHURN / 10 + CHURN] {
        let end = numbers.end;
        numbers.for_each(|number| unsafe { device.raw.destroy_pipeline(pipeline.create(&device, Some(number)), None) });
        let status = fs::read_to_string("/proc/self/status")?;
        let resident = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap_or_default();
        println!("resident memory after {end} pipelines have come and gone: {}", resident.trim());
    }
    Ok(())
}
