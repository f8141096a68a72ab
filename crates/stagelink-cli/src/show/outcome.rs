//! What there is to tell of one pipeline.

use stagelink::report::{Report, Size};

use super::{document, table};
use crate::failure::Failure;
use crate::options::ReportOptions;
use crate::pipeline::{Done, ModulePaths};
use crate::verify::Finding;

/// What is kept of a pipeline until its turn comes to be told. It is made on the thread that linked it.
pub struct Outcome {
    pub(super) result: Result<Summary, Failure>,
    pub(super) json: Option<String>,
}

pub(super) struct Summary {
    pub is_copied: bool,
    pub sizes: (Size, Size),
    /// The slots of its widest boundary, before and after.
    pub most_slots: (u32, u32),
    pub instructions: (usize, usize),
    pub warnings: Vec<String>,
    pub new_resource_uses: Vec<String>,
    /// What `--print-after` asked for.
    pub dumps: Vec<String>,
    pub modules: Vec<ModulePaths>,
}

impl Outcome {
    /// The only pipeline of a run, whose messages need not name it.
    pub fn alone(name: &str, result: Result<Done, Failure>, options: &ReportOptions) -> Outcome {
        let json = options.wants_document().then(|| document::pipeline(name, &result));
        let summarize = |Done { report, modules, finding, .. }: Done| Summary {
            is_copied: report.copied.is_some(),
            sizes: (report.before(), report.after()),
            most_slots: (report.boundaries.iter())
                .fold((0, 0), |most, it| (most.0.max(it.before.slots), most.1.max(it.after.slots))),
            dumps: report.dumps.iter().map(|dump| table::dump(dump, name, &modules)).collect(),
            instructions: instructions(&report),
            new_resource_uses: report.new_resource_uses.iter().map(table::resource_use).collect(),
            warnings: report.warnings.into_iter().chain(finding.and_then(Finding::warning)).collect(),
            modules,
        };
        Outcome { result: result.map(summarize), json }
    }

    pub fn has_failed(&self) -> bool {
        self.result.is_err()
    }

    /// One pipeline of a batch.
    pub fn named(name: &str, result: Result<Done, Failure>, options: &ReportOptions) -> Outcome {
        let Outcome { mut result, json } = Outcome::alone(name, result, options);
        if let Ok(summary) = &mut result {
            for line in summary.warnings.iter_mut().chain(&mut summary.new_resource_uses) {
                *line = format!("{name}: {line}");
            }
        }
        Outcome { result: result.map_err(|failure| failure.within(name)), json }
    }
}

/// The instructions of a pipeline before and after. A module with several stages counts once.
fn instructions(report: &Report) -> (usize, usize) {
    let mut sums: (usize, usize) = (0, 0);
    for (index, stage) in report.stages.iter().enumerate() {
        if report.stages[..index].iter().all(|earlier| earlier.input != stage.input) {
            sums = (sums.0 + stage.instructions_before, sums.1 + stage.instructions_after);
        }
    }
    sums
}
