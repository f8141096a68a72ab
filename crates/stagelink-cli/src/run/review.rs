//! The full report and the verification of a program's pipelines, after it has ended.
//!
//! The layer keeps neither reports nor new modules. Linking gives the same bytes every time, so they are made again
//! here, and checked against the digests of what the driver got.

use std::path::Path;
use std::process::ExitCode;

use stagelink_layer::request::Summary;
use stagelink_sources::LinkOptions;

use super::tally::{Pipeline, Tally};
use crate::batch::progress_bar;
use crate::failure::Failure;
use crate::options::ReportOptions;
use crate::pipeline::Done;
use crate::show::document::{self, Document};
use crate::show::table;
use crate::terminal;
use crate::verify::{Change, Finding, Verdict, Verifier};

pub struct Review<'a> {
    pub journal: &'a Path,
    pub options: &'a ReportOptions,
    pub verifier: Option<&'a Verifier<'a>>,
}

impl Review<'_> {
    pub fn run(&self, tally: &Tally) -> Result<ExitCode, Failure> {
        if self.verifier.is_none() && !self.options.wants_document() {
            return Ok(ExitCode::SUCCESS);
        }
        let mut document = Document::new(self.options);
        let mut totals = tally.totals();
        let progress = progress_bar("reviewing", tally.pipelines.len(), self.options.quiet);
        for pipeline in &tally.pipelines {
            let item = match &pipeline.result {
                Ok(summary) => {
                    let result = self.link_again(pipeline, summary);
                    match &result {
                        Ok(done) => progress.suspend(|| self.warn(pipeline, done)),
                        Err(failure) => {
                            (totals.linked, totals.failed) = (totals.linked - 1, totals.failed + 1);
                            progress.suspend(|| terminal::error(&failure.clone().within(&pipeline.name)));
                        }
                    }
                    document::pipeline(&pipeline.name, &result)
                }
                Err(reason) => document::left_alone(&pipeline.name, reason),
            };
            document.add(&item)?;
            progress.inc(1);
        }
        progress.finish_and_clear();
        for (reason, &count) in &tally.passed_through {
            document.add(&document::left_alone(&table::count(count, "pipeline"), reason))?;
        }
        document.finish(&totals)?;
        if let Some(verifier) = self.verifier
            && self.options.wants_text()
        {
            terminal::print_aside(&verifier.line(verifier.counts()));
        }
        let status = if totals.failed > 0 { ExitCode::FAILURE } else { ExitCode::SUCCESS };
        Ok(self.verifier.map_or(status, |verifier| verifier.status(status)))
    }

    fn link_again(&self, pipeline: &Pipeline, summary: &Summary) -> Result<Done, Failure> {
        let old = pipeline.modules(self.journal)?;
        let modules: Vec<&[u32]> = old.iter().map(Vec::as_slice).collect();
        let (linked, options) = pipeline.request.link(&modules, self.options.wants_document()).map_err(Failure::new)?;
        if Summary::new(&linked).modules != summary.modules {
            return Err(Failure::new("the layer links it otherwise than this command; build the two together"));
        }
        let mut finding = None;
        if let Some(verifier) = self.verifier {
            let sides = old.into_iter().zip(linked.modules).zip(&pipeline.request.stages);
            let changes = sides.map(|((before, after), stage)| Change {
                before,
                after,
                entries: vec![(Some(stage.entry.clone()), Some(stage.stage.extension().into()))],
            });
            let found = verifier.compare(Some(&pipeline.name), changes.collect(), &options, &linked.report)?;
            if found.verdict == Verdict::Different {
                return Err(Failure::new(found));
            }
            finding = Some(found);
        }
        Ok(Done {
            report: linked.report,
            modules: Vec::new(),
            options: LinkOptions { linker: options, ..Default::default() },
            finding,
        })
    }

    fn warn(&self, pipeline: &Pipeline, done: &Done) {
        if let Some(finding) = &done.finding {
            finding.complain_if_refused(Some(&pipeline.name));
        }
        if let Some(warning) = done.finding.clone().and_then(Finding::warning)
            && !self.options.quiet
        {
            terminal::complain("warning", &format!("{}: {warning}", pipeline.name), "");
        }
    }
}
