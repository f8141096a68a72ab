//! Links each shape of shader at two sizes, a factor of ten apart.

use std::time::Duration;

use anyhow::{Context, ensure};
use clap::builder::PossibleValuesParser;
use cpu_time::ThreadTime;

use crate::backend::{Preset, compile};
use crate::shapes::{SHAPES, Shape};

/// What ten times the size may cost, in time and in memory.
const MOST_GROWTH: f64 = 15.0;
/// Each size is measured again until it has had this long.
const PATIENCE: Duration = Duration::from_millis(500);
/// Only the first run pays for fresh memory, which must not count against the large size alone.
const LEAST_RUNS: u32 = 5;

#[derive(clap::Args)]
pub struct Args {
    /// The shapes to measure [default: all]
    #[arg(value_parser = PossibleValuesParser::new(SHAPES.iter().map(|shape: &Shape| shape.name)))]
    shapes: Vec<String>,
    /// Divide the sizes by this
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=50))]
    shrink: u32,
    /// Measure the whole back end for this target, in place of linking
    #[arg(long)]
    backend: Option<Preset>,
}

/// The least processor time in milliseconds, and the peak of the heap in MiB.
fn measure<E>(work: impl Fn() -> Result<(), E>) -> Result<[f64; 2], E> {
    let (mut least, mut bytes): (Duration, usize) = (Duration::MAX, 0);
    let first = ThreadTime::now();
    for _ in (0..).take_while(|&run| run < LEAST_RUNS || first.elapsed() < PATIENCE) {
        let start = ThreadTime::now();
        let (result, peak) = crate::memory::peak(&work);
        (least, bytes) = (least.min(start.elapsed()), peak);
        result?;
    }
    Ok([least.as_secs_f64() * 1e3, bytes as f64 / f64::from(1 << 20)])
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let shapes = SHAPES.iter().filter(|shape| args.shapes.is_empty() || args.shapes.iter().any(|it| it == shape.name));
    compare_sizes(shapes.map(|shape| (shape.name, shape.size / args.shrink as usize, shape)), |shape, size| {
        let modules = shape.pipeline(size)?;
        Ok(measure(|| compile(&modules, args.backend).map(drop))?)
    })
}

/// Prints what each named shape costs at its size and at ten times that. Fails if one grows too steeply.
pub fn compare_sizes<S: Copy>(
    shapes: impl Iterator<Item = (&'static str, usize, S)>,
    cost: impl Fn(S, usize) -> anyhow::Result<[f64; 2]>,
) -> anyhow::Result<()> {
    let mut steep = Vec::new();
    println!("{:20}  {:>15}  {:>24}  {:>22}", "shape", "size", "ms", "MiB");
    for (name, size, shape) in shapes {
        let [small_ms, small_mib] = cost(shape, size).context(name)?;
        let [ms, mib] = cost(shape, 10 * size).context(name)?;
        let (time, memory) = (ms / small_ms, mib / small_mib);
        println!(
            "{:20}  {size:7} {:7}  {small_ms:7.1} {ms:8.1} {time:6.1}x  {small_mib:6.1} {mib:7.1} {memory:6.1}x",
            name,
            10 * size
        );
        steep.extend((time.max(memory) > MOST_GROWTH).then_some(name));
    }
    ensure!(steep.is_empty(), "ten times the size costs more than {MOST_GROWTH} times as much: {}", steep.join(", "));
    Ok(())
}
