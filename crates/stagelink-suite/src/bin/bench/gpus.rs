//! Compares what five GPU compilers make of a corpus as it is, after `spirv-opt -O`, and after linking.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::builder::PossibleValuesParser;
use stagelink::Options;
use stagelink::settings::Settings;
use stagelink_suite::read_manifest;
use stagelink_testkit::tools::{command, run as run_tool};
use stagelink_verify::state::State;

use crate::corpus::link_with;
use crate::drivers::{self, COMPILE_TIME, Compiler, Figure, GPUS, Gpu, Statistics};

/// A figure of one pipeline has changed if it moves by more than this share, and by more than its noise.
const LEAST_CHANGE: f64 = 0.05;

#[derive(clap::Args)]
pub struct Args {
    /// A manifest of SPIR-V files
    manifest: PathBuf,
    /// Where its paths start [default: its own folder]
    #[arg(long)]
    root: Option<PathBuf>,
    /// Only this family; may be repeated
    #[arg(long, value_parser = PossibleValuesParser::new(GPUS.map(|gpu| gpu.name)))]
    gpu: Vec<String>,
    /// Fail if a figure is worse in more of the pipelines
    #[arg(long, value_name = "PERCENT")]
    worse_at_most: Option<f64>,
    /// Flags of `stagelink link`, each as one word: --mediump=auto
    #[arg(last = true)]
    flags: Vec<String>,
}

/// One thing for each version of a pipeline.
struct Versions<T> {
    name: String,
    unlinked: T,
    optimized: T,
    linked: T,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let mut options = Options::default();
    args.flags
        .iter()
        .try_for_each(|flag| options.set_flag(flag).map_err(|error| anyhow::anyhow!("{flag}: {error}")))?;
    let pipelines = read_manifest(&args.manifest, args.root.as_deref())?;
    drivers::install()?;
    let mut requests = Vec::new();
    for pipeline in &pipelines {
        let Some(state) = State::of(&pipeline.modules, options.move_resources) else { continue };
        let linked = link_with(pipeline, &options).with_context(|| pipeline.name.clone())?;
        let optimized: Vec<Vec<u32>> = pipeline.modules.iter().map(|words| spirv_opt(words)).collect();
        let [unlinked, optimized, linked] =
            [&pipeline.modules, &optimized, &linked].map(|it| drivers::request(&state, it));
        requests.push(Versions { name: pipeline.name.clone(), unlinked, optimized, linked });
    }
    let mut faults = Vec::new();
    for gpu in GPUS.iter().filter(|gpu| args.gpu.is_empty() || args.gpu.iter().any(|name| name == gpu.name)) {
        let results = compile_all(gpu, &requests, &mut faults)?;
        ensure!(!results.is_empty(), "the driver for {} compiled nothing", gpu.name);
        let title = format!("{}: {} of {}", gpu.name, results.len(), pipelines.len());
        println!("{title:26}{:>10}{:>14}{:>11}{:>8}{:>7}", "unlinked", "spirv-opt -O", "stagelink", "better", "worse");
        for figure in gpu.figures {
            let (better, worse) = changed(figure, &results);
            println!(
                "{}{:8}{:7}  {}",
                totals(figure.title, figure.key, &results),
                better.len(),
                worse.len(),
                worse.join(" ")
            );
            if args.worse_at_most.is_some_and(|percent| 100.0 * worse.len() as f64 > percent * results.len() as f64) {
                faults.push(format!("{}: {} are worse in {} pipelines", gpu.name, figure.title, worse.len()));
            }
        }
        println!("{}", totals(COMPILE_TIME, COMPILE_TIME, &results));
    }
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    Ok(())
}

/// A module that `spirv-opt` fails on stays as it is.
fn spirv_opt(words: &[u32]) -> Vec<u32> {
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    let flags = ["-O", "--skip-validation", "--target-env=vulkan1.3", "-", "-o", "-"];
    match run_tool(command("spirv-opt").args(flags), &bytes) {
        Ok(bytes) => bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect(),
        Err(_) => words.to_vec(),
    }
}

/// The pipelines of which the driver takes all versions. They are compiled in turn, so that noise hits each alike.
fn compile_all(
    gpu: &Gpu,
    requests: &[Versions<Vec<u8>>],
    faults: &mut Vec<String>,
) -> anyhow::Result<Vec<Versions<Statistics>>> {
    let (mut compiler, mut results) = (Compiler::new(gpu), Vec::new());
    for request in requests {
        let Some(unlinked) = compiler.compile(&request.unlinked)? else { continue };
        match (compiler.compile(&request.optimized)?, compiler.compile(&request.linked)?) {
            (Some(optimized), Some(linked)) => {
                results.push(Versions { name: request.name.clone(), unlinked, optimized, linked })
            }
            (_, None) => faults.push(format!("{} refuses the linked {}", gpu.name, request.name)),
            (None, _) => {}
        }
    }
    Ok(results)
}

fn value(statistics: &Statistics, key: &str) -> f64 {
    statistics.get(key).copied().unwrap_or(0.0)
}

fn totals(title: &str, key: &str, results: &[Versions<Statistics>]) -> String {
    let sum =
        |pick: fn(&Versions<Statistics>) -> &Statistics| results.iter().map(|it| value(pick(it), key)).sum::<f64>();
    let unlinked = sum(|it| &it.unlinked);
    let percent = |total: f64| if unlinked > 0.0 { 100.0 * (total / unlinked - 1.0) } else { 0.0 };
    let (optimized, linked) = (percent(sum(|it| &it.optimized)), percent(sum(|it| &it.linked)));
    format!("  {title:24}{unlinked:10.0}{optimized:+13.1}%{linked:+10.1}%")
}

/// The pipelines that linking makes better, and those that it makes worse.
fn changed<'a>(figure: &Figure, results: &'a [Versions<Statistics>]) -> (Vec<&'a str>, Vec<&'a str>) {
    let exceeds = |larger: &Statistics, smaller: &Statistics| {
        let (larger, smaller) = (value(larger, figure.key), value(smaller, figure.key));
        larger > smaller * (1.0 + LEAST_CHANGE) && larger - smaller > figure.noise
    };
    let better = results.iter().filter(|it| exceeds(&it.unlinked, &it.linked));
    let worse = results.iter().filter(|it| exceeds(&it.linked, &it.unlinked));
    (better.map(|it| &*it.name).collect(), worse.map(|it| &*it.name).collect())
}

#[test]
fn a_change_counts_only_past_both_the_share_and_the_noise() {
    let one = |count: f64| Statistics::from([("key".into(), count)]);
    let pipeline = |(name, old, new): (&str, f64, f64)| Versions {
        name: name.into(),
        unlinked: one(old),
        optimized: one(old),
        linked: one(new),
    };
    let results =
        [("noise", 10.0, 12.0), ("slight", 100.0, 105.0), ("up", 10.0, 13.0), ("down", 100.0, 90.0)].map(pipeline);
    assert_eq!(changed(&Figure { title: "", key: "key", noise: 2.0 }, &results), (vec!["down"], vec!["up"]));
}
