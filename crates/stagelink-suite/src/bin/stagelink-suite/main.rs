//! The long runs behind `cargo xtask random`, `mutate`, `faults`, `backend`, `passes` and `case`.

mod runs;
mod tasks;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::anyhow;
use clap::Parser;
use stagelink_suite::{Agreement, Catch, Hunt, Judge, PassJudge, branching_shader, in_parallel, random, try_cases};
use stagelink_testkit::{Case, compile, validate_all};
use stagelink_verify::Verifier;

use crate::runs::{hunt, lower, mutate, own_pipelines, random_pipelines, read_manifest, seed_corpus, try_random};
use crate::tasks::Task;

/// The percentage of planted faults that the verifier must catch.
const LEAST_CAUGHT: f64 = 99.5;

fn main() -> anyhow::Result<ExitCode> {
    let failures = match Task::parse() {
        Task::Random { run, scenes, shrink } => try_random(&run, scenes, shrink)?,
        Task::Hunt { manifest, root, random, run, scenes, validate_every, shrink } => {
            let mut named = manifest.map_or(Ok(Vec::new()), |path| read_manifest(&path, root.as_deref()))?;
            named.extend(random_pipelines(random));
            let originals: Vec<_> = named.into_iter().map(|it| it.1).filter(|modules| validate_all(modules)).collect();
            hunt(
                &Hunt { originals: &originals, judge: Judge::new(scenes), validate_every: validate_every.get() },
                &run,
                shrink,
            )?
        }
        Task::Agreement { manifest, root, every, count, scenes, device } => {
            let pipelines =
                manifest.map_or_else(|| Ok(random_pipelines(count)), |path| read_manifest(&path, root.as_deref()))?;
            let (verifier, mut agreement) = (Verifier::new(Some(&device))?, Agreement::default());
            for (name, modules) in pipelines.iter().step_by(every.get()) {
                agreement.add(&verifier, name, modules, scenes);
            }
            println!("{agreement}");
            agreement.disagreed.len()
        }
        Task::Mutate { manifest: Some(path), root, validate, run } => {
            let (_, pipelines): (Vec<String>, Vec<Vec<Vec<u32>>>) =
                read_manifest(&path, root.as_deref())?.into_iter().unzip();
            mutate(&pipelines, validate, &run)
        }
        Task::Mutate { validate, run, .. } => mutate(&own_pipelines(), validate, &run),
        Task::SeedCorpus { folder } => return seed_corpus(&folder).map(|()| ExitCode::SUCCESS),
        Task::Faults { manifest, root, every, seed, rounds, device } => {
            let pipelines = read_manifest(&manifest, root.as_deref())?;
            let catch = Catch::measure(
                pipelines.iter().step_by(every.get()),
                &Verifier::new(Some(&device))?,
                seed.into(),
                rounds.into(),
            );
            println!("{catch}");
            usize::from(catch.percentage() < LEAST_CAUGHT)
        }
        Task::Backend { manifest, root, random, branching, runs, device, only, scenes, out } => {
            let mut cases = if manifest.is_none() { Case::all() } else { Vec::new() };
            cases.extend((0..random).map(random::pipeline));
            cases.retain(|case| case.name.contains(&only));
            let mut pipelines = manifest.map_or(Ok(Vec::new()), |path| read_manifest(&path, root.as_deref()))?;
            pipelines.retain(|pipeline| pipeline.0.contains(&only));
            pipelines.extend(cases.iter().map(|case| case.name.clone()).zip(Case::compile_all(&cases)));
            let branching = (0..branching).map(|seed| (format!("branching-{seed}"), branching_shader(seed)));
            pipelines.extend(
                branching
                    .filter(|it| it.0.contains(&only))
                    .map(|(name, source)| (name, vec![compile("comp", &source)])),
            );
            let judge = device.map_or(Ok(Judge::new(scenes)), |device| Judge::on_device(scenes, &device))?;
            lower(&judge, &pipelines, &runs, &out)?
        }
        Task::Passes { manifest, root, target_env, count, scenes } => {
            let judge = PassJudge::new(scenes);
            if let Some(path) = manifest {
                in_parallel(read_manifest(&path, root.as_deref())?.iter(), |(name, modules)| {
                    judge.judge(name, modules, &target_env);
                });
            } else {
                let cases: Vec<Case> = Case::all().into_iter().chain((0..count).map(random::pipeline)).collect();
                in_parallel(cases.iter().zip(Case::compile_all(&cases)), |(case, modules)| {
                    judge.judge_case(case, &modules)
                });
            }
            println!("{}", judge.tally());
            judge.tally().faults.len()
        }
        Task::Case { folders, scenes } => {
            let read = |folder: &PathBuf| Case::read(folder).map_err(|error| anyhow!("{}: {error}", folder.display()));
            let cases: Vec<Case> = folders.iter().map(read).collect::<anyhow::Result<_>>()?;
            let tally = try_cases(&Judge::new(scenes), &cases);
            println!("{tally}");
            tally.faults.len()
        }
    };
    Ok(if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
