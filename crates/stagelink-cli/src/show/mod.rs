//! Telling the result: messages, totals, the JSON document, the page and the depfile.

mod document;
pub mod table;
pub mod terminal;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde::Serialize;
use stagelink::report::{Report, Size, StageReport};

use self::document::Document;
pub use self::document::to_json;
use crate::failure::Failure;
use crate::options::ReportOptions;
use crate::output::{Depfile, Inputs};
use crate::pipeline::{Done, ModulePaths};
use crate::verify::Finding;

/// Sums over the pipelines that were linked.
#[derive(Serialize, Default, Clone, Copy)]
pub struct Totals {
    pub linked: u64,
    pub failed: u64,
    pub before: Amounts,
    pub after: Amounts,
    /// Pipelines whose layout needs new stage flags.
    #[serde(skip)]
    pub with_new_resource_uses: u64,
}

#[derive(Serialize, Default, Clone, Copy)]
pub struct Amounts {
    pub slots: u64,
    pub components: u64,
    pub instructions: u64,
}

impl Amounts {
    fn add(&mut self, size: Size, instructions: usize) {
        self.slots += u64::from(size.slots);
        self.components += u64::from(size.components);
        self.instructions += instructions as u64;
    }
}

/// The instructions of a pipeline before and after. A module with several stages counts once.
fn instructions(report: &Report) -> (usize, usize) {
    let mut sums: (usize, usize) = (0, 0);
    for (index, stage) in report.stages.iter().enumerate() {
        if report.stages[..index].iter().all(|earlier: &StageReport| earlier.input != stage.input) {
            sums = (sums.0 + stage.instructions_before, sums.1 + stage.instructions_after);
        }
    }
    sums
}

/// What is kept of a pipeline until its turn comes to be told. It is made on the thread that linked it.
pub struct Outcome {
    result: Result<Summary, Failure>,
    json: Option<String>,
}

struct Summary {
    sizes: (Size, Size),
    instructions: (usize, usize),
    warnings: Vec<String>,
    new_resource_uses: Vec<String>,
    modules: Vec<ModulePaths>,
}

impl Outcome {
    /// The only pipeline of a run, whose messages need not name it.
    pub fn alone(name: &str, result: Result<Done, Failure>, options: &ReportOptions) -> Outcome {
        let json: Option<String> = options.wants_document().then(|| document::pipeline(name, &result));
        let summarize = |Done { report, modules, finding }: Done| Summary {
            sizes: (report.before(), report.after()),
            instructions: instructions(&report),
            new_resource_uses: report.new_resource_uses.iter().map(table::resource_use).collect(),
            warnings: report.warnings.into_iter().chain(finding.and_then(Finding::warning)).collect(),
            modules,
        };
        Outcome { result: result.map(summarize), json }
    }

    /// One pipeline of a batch.
    pub fn named(name: &str, result: Result<Done, Failure>, options: &ReportOptions) -> Outcome {
        let Outcome { mut result, json } = Outcome::alone(name, result, options);
        if let Ok(summary) = &mut result {
            for line in summary.warnings.iter_mut().chain(&mut summary.new_resource_uses) {
                *line = format!("{name}: {line}");
            }
        }
        Outcome { result: result.map_err(|failure: Failure| failure.within(name)), json }
    }
}

/// Takes the outcomes in order and passes them on, keeping only totals and the depfile's paths.
pub struct Reporter<'a> {
    options: &'a ReportOptions,
    totals: Totals,
    document: Document<'a>,
    depfile: Option<Depfile>,
}

impl<'a> Reporter<'a> {
    pub fn new(options: &'a ReportOptions, inputs: &mut Inputs) -> Result<Reporter<'a>, Failure> {
        options.report.iter().chain(&options.depfile).try_for_each(|path: &PathBuf| inputs.reserve(path))?;
        let depfile: Option<Depfile> = options.depfile.as_ref().map(|_| Depfile::default());
        Ok(Reporter { options, totals: Totals::default(), document: Document::new(options), depfile })
    }

    pub fn depend_on(&mut self, input: &Path) {
        self.depfile.iter_mut().for_each(|depfile: &mut Depfile| depfile.depend_on(input));
    }

    pub fn add(&mut self, outcome: Outcome) -> Result<(), Failure> {
        match outcome.result {
            Ok(summary) => self.add_linked(summary)?,
            Err(failure) => {
                self.totals.failed += 1;
                failure.print();
            }
        }
        outcome.json.map_or(Ok(()), |json: String| self.document.add(&json))
    }

    fn add_linked(&mut self, summary: Summary) -> Result<(), Failure> {
        // What a source includes is known only now.
        if let Some(page) = &self.options.report {
            Inputs::new(summary.modules.iter().flat_map(|module: &ModulePaths| &module.includes)).protect_from(page)?;
        }
        self.totals.linked += 1;
        self.totals.before.add(summary.sizes.0, summary.instructions.0);
        self.totals.after.add(summary.sizes.1, summary.instructions.1);
        self.totals.with_new_resource_uses += u64::from(!summary.new_resource_uses.is_empty());
        if !self.options.quiet {
            summary.warnings.iter().for_each(|warning: &String| terminal::complain("warning", warning, ""));
        }
        if self.options.wants_text() {
            for line in &summary.new_resource_uses {
                terminal::print(format!("{}\n", terminal::printable(line)).as_bytes())?;
            }
        }
        if let Some(depfile) = &mut self.depfile {
            summary.modules.into_iter().for_each(|module: ModulePaths| depfile.add(module));
        }
        Ok(())
    }

    pub fn totals(&self) -> &Totals {
        &self.totals
    }

    pub fn finish(self) -> Result<ExitCode, Failure> {
        self.document.finish(&self.totals)?;
        if self.totals.failed > 0 {
            return Ok(ExitCode::FAILURE);
        }
        if let Some((depfile, path)) = self.depfile.zip(self.options.depfile.as_deref()) {
            depfile.write(path, self.options.depfile_target.as_deref())?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
