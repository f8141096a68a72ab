//! `cargo xtask translations`: counts the pipelines of a manifest that translate, before and after linking.

use std::panic::{self, PanicHookInfo};
use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::Parser;
use rayon::iter::{IntoParallelRefIterator, ParallelIterator};
use stagelink_suite::translators::{Language, Verdict, try_languages};
use stagelink_suite::{Pipeline, read_manifest};

/// Count the pipelines that SPIRV-Cross and naga take, before and after linking with --target portable
#[derive(Parser)]
#[command(bin_name = "cargo xtask translations")]
struct Args {
    /// A manifest of SPIR-V files with one stage each
    manifest: PathBuf,
    /// Where its paths start [default: its own folder]
    #[arg(long)]
    root: Option<PathBuf>,
    /// Also print why the others do not translate
    #[arg(long)]
    verbose: bool,
}

fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    // naga panics on some valid modules. That counts as a refusal, and needs no backtrace.
    let print_panic: Box<dyn Fn(&PanicHookInfo<'_>) + Send + Sync> = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if !info.location().is_some_and(|place| place.file().contains("naga")) {
            print_panic(info);
        }
    }));
    let pipelines = read_manifest(&args.manifest, args.root.as_deref())?;
    let languages = [&Language::DIRECT[..], &[Language::WgslSplit]].concat();
    let verdicts: Vec<Vec<Verdict>> = (pipelines.par_iter())
        .map(|pipeline| try_languages(&pipeline.modules, &languages).with_context(|| pipeline.name.clone()))
        .collect::<anyhow::Result<_>>()?;

    let mut all_lost = 0;
    println!("{} pipelines\nlanguage   before  after  gained  lost", pipelines.len());
    for (column, language) in languages.into_iter().enumerate() {
        let [mut kept, mut gained, mut lost]: [usize; 3] = [0; 3];
        for (Pipeline { name, .. }, row) in pipelines.iter().zip(&verdicts) {
            match (row[column].before, &row[column].complaint_after) {
                (true, None) => kept += 1,
                (false, None) => gained += 1,
                (true, Some(complaint)) => {
                    lost += 1;
                    eprintln!("{name} lost {language:?}: {complaint:?}");
                }
                (false, Some(complaint)) if args.verbose => eprintln!("{name} never had {language:?}: {complaint:?}"),
                (false, Some(_)) => {}
            }
        }
        println!("{:9}  {:6}  {:5}  {gained:6}  {lost:4}", format!("{language:?}"), kept + lost, kept + gained);
        all_lost += lost;
    }
    ensure!(all_lost == 0, "{all_lost} translations worked before linking and do not after it");
    Ok(())
}
