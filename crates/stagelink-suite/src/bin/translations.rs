//! `cargo xtask translations`: translates linked pipelines, and fails if one is wrong that was right before linking.

use std::fs;
use std::panic;
use std::path::PathBuf;

use anyhow::ensure;
use clap::{Parser, ValueEnum};
use rayon::iter::{IntoParallelRefIterator, ParallelIterator};
use stagelink::Options;
use stagelink_suite::translators::{Change, Language, changes, link_portable};
use stagelink_suite::{random, read_manifest};
use stagelink_testkit::{Case, to_bytes};

/// Check what SPIRV-Cross and naga make of pipelines that are linked with --target portable
#[derive(Parser)]
#[command(bin_name = "cargo xtask translations")]
struct Args {
    /// A manifest of SPIR-V files with one stage each
    #[arg(required_unless_present = "random")]
    manifest: Option<PathBuf>,
    /// Where its paths start [default: its own folder]
    #[arg(long)]
    root: Option<PathBuf>,
    /// Try this many random pipelines instead
    #[arg(long, value_name = "N", conflicts_with = "manifest")]
    random: Option<u64>,
    /// The seed of the first
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The languages to try [default: all]
    #[arg(long, value_delimiter = ',')]
    languages: Vec<Language>,
    /// Link with --strip
    #[arg(long)]
    strip: bool,
    /// Write the modules of each loss into this folder
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    /// Also print what is wrong with those that were never right
    #[arg(long)]
    verbose: bool,
}

/// A name and the modules.
type Pipeline = (String, Vec<Vec<u32>>);

fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    // naga panics on some valid modules. That counts as a refusal, and needs no backtrace.
    let print_panic = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if !info.location().is_some_and(|place| place.file().contains("naga")) {
            print_panic(info);
        }
    }));
    let pipelines = args.pipelines()?;
    let languages = if args.languages.is_empty() { Language::value_variants() } else { &args.languages };
    let rows: Vec<_> = pipelines.par_iter().map(|it| args.judge(it, languages)).collect::<anyhow::Result<_>>()?;
    let mut all_lost = 0;
    println!("{} pipelines\nlanguage  right  never  lost", pipelines.len());
    for (column, language) in languages.iter().enumerate() {
        let count =
            |is_it: fn(&Change) -> bool| rows.iter().flat_map(|row| &row[column]).filter(|it| is_it(it)).count();
        let (right, never) = (count(|it| *it == Change::Right), count(|it| matches!(it, Change::Never(_))));
        let lost = count(|it| matches!(it, Change::Lost(_)));
        println!("{:8}  {right:5}  {never:5}  {lost:4}", format!("{language:?}"));
        all_lost += lost;
    }
    ensure!(all_lost == 0, "{all_lost} translations were right before linking and are not after it");
    Ok(())
}

impl Args {
    fn pipelines(&self) -> anyhow::Result<Vec<Pipeline>> {
        if let Some(manifest) = &self.manifest {
            return Ok(read_manifest(manifest, self.root.as_deref())?
                .into_iter()
                .map(|it| (it.name, it.modules))
                .collect());
        }
        let mut cases: Vec<_> = (self.seed..).take(self.random.unwrap_or(0) as usize).map(random::pipeline).collect();
        cases.iter_mut().for_each(|case| case.settings.one_module = false);
        Ok(cases.iter().map(|case| case.name.clone()).zip(Case::compile_all(&cases)).collect())
    }

    fn judge(&self, (name, old): &Pipeline, languages: &[Language]) -> anyhow::Result<Vec<Vec<Change>>> {
        let mut options = Options::default();
        (options.strip, options.validate_each) = (self.strip, true);
        let linked = link_portable(old, options).map_err(|error| anyhow::anyhow!("{name}: {error}"))?;
        let row: Vec<_> = languages.iter().map(|&language| changes(language, old, &linked)).collect();
        for (language, (index, change)) in
            languages.iter().zip(&row).flat_map(|(it, all)| std::iter::repeat(it).zip(all.iter().enumerate()))
        {
            match change {
                Change::Lost(complaint) => eprintln!("{name}, module {index}, lost {language:?}: {complaint:?}"),
                Change::Never(complaint) if self.verbose => {
                    eprintln!("{name}, module {index}, never had {language:?}: {complaint:?}")
                }
                _ => {}
            }
            if let (Change::Lost(_), Some(folder)) = (change, &self.keep) {
                let path = |side| folder.join(format!("{}-{index}-{side}.spv", name.replace('/', "-")));
                fs::create_dir_all(folder)?;
                fs::write(path("old"), to_bytes(&old[index]))?;
                fs::write(path("new"), to_bytes(&linked[index]))?;
            }
        }
        Ok(row)
    }
}
