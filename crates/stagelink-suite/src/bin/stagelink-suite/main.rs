//! The long runs behind `cargo xtask random`, `mutate`, `passes`, `case` and `backend`.

use std::fs;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, anyhow};
use clap::Parser;
use stagelink::backend::Target;
use stagelink::ir::Module;
use stagelink_suite::{
    Catch, Check, Damaged, Errand, Fault, Judge, Lowered, PassJudge, Response, Tally, in_parallel, random,
    serve_optimized, serve_seeds, try_backend, try_cases, try_seeds_apart,
};
use stagelink_testkit::{Case, Pipeline, Source, to_bytes};

/// The percentage of planted faults that the verifier must catch.
const LEAST_CAUGHT: f64 = 95.0;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Link random pipelines and check the results
    Random {
        #[command(flatten)]
        run: Run,
        /// Scenes to draw of each pipeline; 0 draws nothing
        #[arg(long, default_value_t = 4)]
        scenes: u32,
        /// Shrink this many failures, each of another kind
        #[arg(long, default_value_t = 3)]
        shrink: usize,
    },
    /// Link truncated and changed modules and check that each gives an error or a result
    Mutate {
        /// A manifest of `stagelink batch`; without it, the test cases and 200 random pipelines
        manifest: Option<PathBuf>,
        /// Where the manifest's paths start, if not in its own folder
        #[arg(long)]
        root: Option<PathBuf>,
        /// Also require a valid result wherever spirv-val accepts the changed module
        #[arg(long)]
        validate: bool,
        #[command(flatten)]
        run: Run,
    },
    /// Plant faults in linked pipelines and count those that the verifier catches
    Faults {
        /// A manifest of `stagelink batch`
        manifest: PathBuf,
        /// Where the manifest's paths start, if not in its own folder
        #[arg(long)]
        root: Option<PathBuf>,
        /// Take only every Nth pipeline
        #[arg(long, value_name = "N", default_value = "1")]
        every: NonZeroUsize,
        /// Chooses where the faults go
        #[arg(long, default_value_t = 0)]
        seed: u32,
    },
    /// Take pipelines through the back end for both targets, validating after each pass, and check the results
    Backend {
        /// A manifest of `stagelink batch`, whose pipelines may also be compute shaders; without it, the test cases
        manifest: Option<PathBuf>,
        /// Where the manifest's paths start, if not in its own folder
        #[arg(long)]
        root: Option<PathBuf>,
        /// Also take this many random pipelines
        #[arg(long, default_value_t = 0)]
        random: u64,
        /// Only the pipelines whose name contains this
        #[arg(long, default_value = "")]
        only: String,
        /// Scenes to draw of each pipeline; 0 draws nothing
        #[arg(long, default_value_t = 4)]
        scenes: u32,
        /// Where to write the modules of what fails
        #[arg(short, long, default_value = "target/findings")]
        out: PathBuf,
    },
    /// Run each named pass alone on every stage and check the results
    Passes {
        /// A manifest of `stagelink batch`; without it, the test cases and random pipelines
        manifest: Option<PathBuf>,
        /// Where the manifest's paths start, if not in its own folder
        #[arg(long)]
        root: Option<PathBuf>,
        /// The environment in which the manifest's modules are valid
        #[arg(long, default_value = "vulkan1.3")]
        target_env: String,
        /// How many random pipelines to try
        #[arg(short = 'n', long, default_value_t = 100)]
        count: u64,
        /// Scenes to draw of each result; 0 draws nothing
        #[arg(long, default_value_t = 4)]
        scenes: u32,
        /// Draw only every Nth pipeline of the manifest
        #[arg(long, value_name = "N", default_value = "1")]
        draw_every: NonZeroUsize,
    },
    /// Check the cases in these folders
    Case {
        #[arg(required = true)]
        folders: Vec<PathBuf>,
        /// Scenes to draw of each pipeline; 0 draws nothing
        #[arg(long, default_value_t = 16)]
        scenes: u32,
    },
    /// The child process of `random`
    #[command(hide = true)]
    ServeSeeds {
        first: u64,
        end: u64,
        scenes: u32,
        #[arg(long)]
        optimized: bool,
    },
    /// Write first inputs for the fuzz targets
    SeedCorpus { folder: PathBuf },
}

#[derive(clap::Args)]
struct Run {
    /// How many to try
    #[arg(short = 'n', long, default_value_t = 1000)]
    count: u64,
    /// The first seed
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Where to write what fails
    #[arg(short, long, default_value = "target/findings")]
    out: PathBuf,
}

fn main() -> anyhow::Result<ExitCode> {
    let failures: usize = match Task::parse() {
        Task::Random { run, scenes, shrink } => try_random(&run, scenes, shrink)?,
        Task::ServeSeeds { first, end, scenes, optimized } => {
            let serve: fn(Judge, Range<u64>) = if optimized { serve_optimized } else { serve_seeds };
            serve(Judge::new(scenes)?, first..end);
            0
        }
        Task::Mutate { manifest: Some(path), root, validate, run } => {
            let (_, pipelines): (Vec<String>, Vec<Vec<Vec<u32>>>) =
                read_manifest(&path, root.as_deref())?.into_iter().unzip();
            mutate(&pipelines, validate, &run)
        }
        Task::Mutate { validate, run, .. } => mutate(&own_pipelines(), validate, &run),
        Task::SeedCorpus { folder } => return seed_corpus(&folder).map(|(): ()| ExitCode::SUCCESS),
        Task::Faults { manifest, root, every, seed } => {
            let pipelines: Vec<NamedModules> = read_manifest(&manifest, root.as_deref())?;
            let catch: Catch = Catch::measure(pipelines.iter().step_by(every.get()), seed.into())?;
            println!("{catch}");
            usize::from(catch.percentage() < LEAST_CAUGHT)
        }
        Task::Backend { manifest, root, random, only, scenes, out } => {
            let mut cases: Vec<Case> = if manifest.is_none() { Case::all() } else { Vec::new() };
            cases.extend((0..random).map(random::pipeline));
            cases.retain(|case: &Case| case.name.contains(&only));
            let mut pipelines: Vec<NamedModules> =
                manifest.map_or(Ok(Vec::new()), |path: PathBuf| read_manifest(&path, root.as_deref()))?;
            pipelines.retain(|pipeline: &NamedModules| pipeline.0.contains(&only));
            pipelines.extend(cases.iter().map(|case: &Case| case.name.clone()).zip(Case::compile_all(&cases)));
            lower(&Judge::new(scenes)?, &pipelines, &out)?
        }
        Task::Passes { manifest, root, target_env, count, scenes, draw_every } => {
            let judge: PassJudge = PassJudge::new(scenes)?;
            if let Some(path) = manifest {
                in_parallel(
                    read_manifest(&path, root.as_deref())?.iter().enumerate(),
                    |(index, (name, modules)): (usize, &(String, Vec<Vec<u32>>))| {
                        judge.judge(name, modules, &target_env, index % draw_every == 0);
                    },
                );
            } else {
                let cases: Vec<Case> = Case::all().into_iter().chain((0..count).map(random::pipeline)).collect();
                in_parallel(cases.iter().zip(Case::compile_all(&cases)), |(case, modules): (&Case, Vec<Vec<u32>>)| {
                    judge.judge_case(case, &modules)
                });
            }
            println!("{}", judge.tally());
            judge.tally().faults.len()
        }
        Task::Case { folders, scenes } => {
            let read =
                |folder: &PathBuf| Case::read(folder).map_err(|error: String| anyhow!("{}: {error}", folder.display()));
            let cases: Vec<Case> = folders.iter().map(read).collect::<anyhow::Result<_>>()?;
            let tally: Tally = try_cases(&Judge::new(scenes)?, &cases);
            println!("{tally}");
            tally.faults.len()
        }
    };
    Ok(if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Gives the number of failures.
fn try_random(run: &Run, scenes: u32, most_shrunk: usize) -> anyhow::Result<usize> {
    let (judge, program): (Judge, PathBuf) = (Judge::new(scenes)?, std::env::current_exe()?);
    let child = |errand: Errand, seeds: Range<u64>| {
        let mut command: Command = Command::new(&program);
        command.arg("serve-seeds").args([seeds.start, seeds.end, scenes.into()].map(|number: u64| number.to_string()));
        command.args((errand == Errand::Optimize).then_some("--optimized"));
        command
    };
    let seeds: Range<u64> = run.seed..run.seed + run.count;
    let done: AtomicUsize = AtomicUsize::new(0);
    let tally: Tally = try_seeds_apart(seeds.clone(), child, |name: &str, fault: Option<&Fault>| {
        fault.inspect(|fault: &&Fault| eprintln!("{name}: {fault}"));
        let count: usize = done.fetch_add(1, Ordering::Relaxed) + 1;
        if count.is_multiple_of(100) {
            eprintln!("{count} of {}", run.count);
        }
    });
    println!("{tally}");
    let mut failed: Vec<Case> = Vec::new();
    let mut shrunk: Vec<&Fault> = Vec::new();
    for (seed, fault) in seeds.filter_map(|seed: u64| Some((seed, tally.faults.get(&random::name(seed))?))) {
        let mut case: Case = random::pipeline(seed);
        // Shrinking happens in this process, which must not meet the crash.
        if fault.check != Check::Driver
            && shrunk.len() < most_shrunk
            && !shrunk.iter().any(|earlier: &&Fault| earlier.resembles(fault))
        {
            shrunk.push(fault);
            case = random::shrink(seed, |case: &Case, modules: &[Vec<u32>]| {
                judge.judge(case, modules).is_err_and(|again: Fault| again.resembles(fault))
            });
            println!("shrank {}", run.out.join(&case.name).display());
        }
        failed.push(case);
    }
    for (case, modules) in failed.iter().zip(Case::compile_all(&failed)) {
        let files = case.sources.iter().map(|source: &Source| format!("main.{}.spv", source.stage));
        let folder: PathBuf = run.out.join(&case.name);
        save(&folder, files.zip(&modules))
            .and_then(|(): ()| case.write(&folder))
            .context(folder.display().to_string())?;
    }
    Ok(tally.faults.len())
}

/// Gives the number of failures.
fn mutate(pipelines: &[Vec<Vec<u32>>], validates: bool, run: &Run) -> usize {
    let [linked, refused, failed]: [AtomicUsize; 3] = Default::default();
    in_parallel(run.seed..run.seed + run.count, |seed: u64| {
        let damaged: Damaged = Damaged::new(pipelines, seed);
        let counter: &AtomicUsize = match damaged.judge(validates) {
            Ok(Response::Linked) => &linked,
            Ok(Response::Refused) => &refused,
            Err(fault) => {
                let folder: PathBuf = run.out.join(format!("mutation-{seed}"));
                println!("FAIL {} [{}]: {fault}", folder.display(), damaged.flags.join(" "));
                let files = (0..).map(|index: usize| format!("{index}.spv")).zip(&damaged.modules);
                save(&folder, files).unwrap_or_else(|error| eprintln!("{}: {error}", folder.display()));
                &failed
            }
        };
        counter.fetch_add(1, Ordering::Relaxed);
    });
    println!("{linked:?} linked, {refused:?} were refused, {failed:?} failed");
    failed.into_inner()
}

fn own_pipelines() -> Vec<Vec<Vec<u32>>> {
    Case::compile_all(&Case::all().into_iter().chain((0..200).map(random::pipeline)).collect::<Vec<Case>>())
}

fn seed_corpus(folder: &Path) -> anyhow::Result<()> {
    // A fuzzer gets further with small inputs.
    const MOST_WORDS: usize = 3000;
    let [binaries, texts]: [PathBuf; 2] = ["link", "parse"].map(|target: &str| folder.join(target));
    [&binaries, &texts].into_iter().try_for_each(fs::create_dir_all)?;
    for (index, modules) in
        own_pipelines().iter().filter(|it: &&Vec<Vec<u32>>| it.concat().len() <= MOST_WORDS).enumerate()
    {
        fs::write(binaries.join(index.to_string()), to_bytes(&modules.concat()))?;
        for (stage, words) in modules.iter().enumerate() {
            fs::write(texts.join(format!("{index}-{stage}")), Module::read(words)?.to_string())?;
        }
    }
    Ok(())
}

/// Gives the number of failures.
fn lower(judge: &Judge, pipelines: &[NamedModules], out: &Path) -> anyhow::Result<usize> {
    let mut failures: usize = 0;
    for (name, target) in [("scalar", Target::scalar()), ("vec4", Target::vec4())] {
        let lowered: Lowered = try_backend(judge, &target, pipelines);
        println!("{name}:\n{lowered}");
        failures += lowered.tally.faults.len();
        for (name, modules) in pipelines.iter().filter(|it: &&NamedModules| lowered.tally.faults.contains_key(&it.0)) {
            let folder: PathBuf = out.join(format!("backend-{}", name.replace(['/', '\\'], "-")));
            let files = (0..).map(|index: usize| format!("{index}.spv")).zip(modules);
            save(&folder, files).context(folder.display().to_string())?;
        }
    }
    Ok(failures)
}

/// Replaces what an earlier run left in `folder`.
fn save<'a>(folder: &Path, mut files: impl Iterator<Item = (String, &'a Vec<u32>)>) -> std::io::Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    fs::create_dir_all(folder)?;
    files.try_for_each(|(name, module): (String, &Vec<u32>)| fs::write(folder.join(name), to_bytes(module)))
}

type NamedModules = (String, Vec<Vec<u32>>);

/// The name and modules of each pipeline of a manifest.
fn read_manifest(path: &Path, root: Option<&Path>) -> anyhow::Result<Vec<NamedModules>> {
    let pipelines: Vec<Pipeline> = stagelink_testkit::read_manifest(path, root).map_err(anyhow::Error::msg)?;
    Ok(pipelines.into_iter().map(|pipeline: Pipeline| (pipeline.name, pipeline.modules)).collect())
}
