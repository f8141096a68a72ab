//! The runs that read pipelines from files, or write to files what fails.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, io};

use anyhow::Context;
use stagelink::backend::Target;
use stagelink::ir::Module;
use stagelink_suite::{
    Damaged, Fault, Hunt, Judge, Response, in_parallel, random, try_backend, try_divergence, try_seeds,
};
use stagelink_testkit::{Case, to_bytes};

use crate::tasks::{BackendRun, Run};

/// Gives the number of failures.
pub fn try_random(run: &Run, scenes: u32, most_shrunk: usize) -> anyhow::Result<usize> {
    let (judge, seeds) = (Judge::new(scenes), run.seed..run.seed + run.count);
    let tally = try_seeds(&judge, seeds.clone());
    println!("{tally}");
    let mut failed = Vec::new();
    let mut shrunk = Vec::new();
    for (seed, fault) in seeds.filter_map(|seed| Some((seed, tally.faults.get(&random::name(seed))?))) {
        let mut case = random::pipeline(seed);
        if shrunk.len() < most_shrunk && !shrunk.iter().any(|earlier: &&Fault| earlier.resembles(fault)) {
            shrunk.push(fault);
            case = random::shrink(seed, |case, modules| {
                judge.judge(case, modules).is_err_and(|again| again.resembles(fault))
            });
            println!("shrank {}", run.out.join(&case.name).display());
        }
        failed.push(case);
    }
    for (case, modules) in failed.iter().zip(Case::compile_all(&failed)) {
        let files = case.sources.iter().map(|source| format!("main.{}.spv", source.stage));
        let folder = run.out.join(&case.name);
        save(&folder, files.zip(&modules)).and_then(|()| case.write(&folder)).context(folder.display().to_string())?;
    }
    Ok(tally.faults.len())
}

/// Gives the number of failures.
pub fn hunt(hunt: &Hunt<'_>, run: &Run, most_shrunk: usize) -> anyhow::Result<usize> {
    let seeds = run.seed..run.seed + run.count;
    let tally = hunt.run(seeds.clone());
    println!("{tally}");
    for (seed, fault) in seeds.filter_map(|seed| Some((seed, tally.faults.get(&Hunt::name(seed))?))).take(most_shrunk) {
        let (case, linked) = hunt.shrunk(seed, fault);
        let files = case.sources.iter().map(|source| format!("linked.{}.spv", source.stage));
        let folder = run.out.join(&case.name);
        save(&folder, files.zip(&linked)).and_then(|()| case.write(&folder)).context(folder.display().to_string())?;
        println!("shrank {}", folder.display());
    }
    Ok(tally.faults.len())
}

pub fn random_pipelines(count: u64) -> Vec<NamedModules> {
    let cases: Vec<Case> = (0..count).map(random::pipeline).collect();
    cases.iter().map(|case| case.name.clone()).zip(Case::compile_all(&cases)).collect()
}

/// Gives the number of failures.
pub fn mutate(pipelines: &[Vec<Vec<u32>>], validates: bool, run: &Run) -> usize {
    let [linked, refused, failed]: [AtomicUsize; 3] = Default::default();
    in_parallel(run.seed..run.seed + run.count, |seed| {
        let damaged = Damaged::new(pipelines, seed);
        let counter = match damaged.judge(validates) {
            Ok(Response::Linked) => &linked,
            Ok(Response::Refused) => &refused,
            Err(fault) => {
                let folder = run.out.join(format!("mutation-{seed}"));
                println!("FAIL {} [{}]: {fault}", folder.display(), damaged.flags.join(" "));
                let files = (0..).map(|index| format!("{index}.spv")).zip(&damaged.modules);
                save(&folder, files).unwrap_or_else(|error| eprintln!("{}: {error}", folder.display()));
                &failed
            }
        };
        counter.fetch_add(1, Ordering::Relaxed);
    });
    println!("{linked:?} linked, {refused:?} were refused, {failed:?} failed");
    failed.into_inner()
}

pub fn own_pipelines() -> Vec<Vec<Vec<u32>>> {
    Case::compile_all(&Case::all().into_iter().chain((0..200).map(random::pipeline)).collect::<Vec<Case>>())
}

pub fn seed_corpus(folder: &Path) -> anyhow::Result<()> {
    // A fuzzer gets further with small inputs.
    const MOST_WORDS: usize = 3000;
    let [binaries, texts] = ["link", "parse"].map(|target| folder.join(target));
    [&binaries, &texts].into_iter().try_for_each(fs::create_dir_all)?;
    for (index, modules) in own_pipelines().iter().filter(|it| it.concat().len() <= MOST_WORDS).enumerate() {
        fs::write(binaries.join(index.to_string()), to_bytes(&modules.concat()))?;
        for (stage, words) in modules.iter().enumerate() {
            fs::write(texts.join(format!("{index}-{stage}")), Module::read(words)?.to_string())?;
        }
    }
    Ok(())
}

/// Gives the number of failures.
pub fn lower(judge: &Judge, pipelines: &[NamedModules], runs: &[BackendRun], out: &Path) -> anyhow::Result<usize> {
    let mut failures = 0;
    for run in runs {
        let lowered = match run {
            BackendRun::Minimal => try_backend(judge, &Target::minimal(), pipelines),
            BackendRun::Scalar => try_backend(judge, &Target::scalar(), pipelines),
            BackendRun::Vec4 => try_backend(judge, &Target::vec4(), pipelines),
            BackendRun::Divergence => try_divergence(judge, pipelines, false),
        };
        println!("{run:?}:\n{lowered}");
        failures += lowered.tally.faults.len();
        for (name, modules) in pipelines.iter().filter(|it| lowered.tally.faults.contains_key(&it.0)) {
            let folder = out.join(format!("backend-{}", name.replace(['/', '\\'], "-")));
            let files = (0..).map(|index| format!("{index}.spv")).zip(modules);
            save(&folder, files).context(folder.display().to_string())?;
        }
    }
    Ok(failures)
}

/// Replaces what an earlier run left in `folder`.
fn save<'a>(folder: &Path, mut files: impl Iterator<Item = (String, &'a Vec<u32>)>) -> io::Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    fs::create_dir_all(folder)?;
    files.try_for_each(|(name, module)| fs::write(folder.join(name), to_bytes(module)))
}

pub type NamedModules = (String, Vec<Vec<u32>>);

/// The name and modules of each pipeline of a manifest.
pub fn read_manifest(path: &Path, root: Option<&Path>) -> anyhow::Result<Vec<NamedModules>> {
    let pipelines = stagelink_suite::read_manifest(path, root)?;
    Ok(pipelines.into_iter().map(|pipeline| (pipeline.name, pipeline.modules)).collect())
}
