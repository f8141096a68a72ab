//! Passes each outcome on to the terminal, the document and the depfile.

use std::path::Path;
use std::process::ExitCode;

use super::depfile::{self, Depfile};
use super::document::Document;
use super::outcome::{Outcome, Summary};
use super::totals::Totals;
use crate::failure::Failure;
use crate::options::ReportOptions;
use crate::output::Inputs;
use crate::terminal;

/// Takes the outcomes in order and passes them on, keeping only totals and the depfile's paths.
pub struct Reporter<'a> {
    options: &'a ReportOptions,
    totals: Totals,
    document: Document<'a>,
    depfile: Option<Depfile>,
}

impl<'a> Reporter<'a> {
    pub fn new(options: &'a ReportOptions, inputs: &mut Inputs) -> Result<Reporter<'a>, Failure> {
        if let Some(page) = &options.report {
            inputs.reserve(page, &["html", "htm"], "<!doctype html>")?;
        }
        if let Some(depfile) = &options.depfile {
            inputs.reserve(depfile, &["d", "dep", "deps"], ": \\")?;
            inputs.given().chain(options.depfile_target.as_deref()).try_for_each(depfile::check)?;
        }
        let depfile = options.depfile.as_ref().map(|_| Depfile::default());
        Ok(Reporter { options, totals: Totals::default(), document: Document::new(options), depfile })
    }

    pub fn depend_on(&mut self, input: &Path) {
        self.depfile.iter_mut().for_each(|depfile| depfile.depend_on(input));
    }

    pub fn add(&mut self, outcome: Outcome) -> Result<(), Failure> {
        match outcome.result {
            Ok(summary) => self.add_linked(summary)?,
            Err(failure) => {
                self.totals.failed += 1;
                terminal::error(&failure);
            }
        }
        outcome.json.map_or(Ok(()), |json| self.document.add(&json))
    }

    fn add_linked(&mut self, summary: Summary) -> Result<(), Failure> {
        // What a source includes is known only now.
        if let Some(page) = &self.options.report {
            Inputs::new(summary.modules.iter().flat_map(|module| &module.includes)).protect_from(page)?;
        }
        *if summary.is_copied { &mut self.totals.copied } else { &mut self.totals.linked } += 1;
        self.totals.before.most_slots = self.totals.before.most_slots.max(Some(summary.most_slots.0));
        self.totals.after.most_slots = self.totals.after.most_slots.max(Some(summary.most_slots.1));
        self.totals.before.add(summary.sizes.0, summary.instructions.0);
        self.totals.after.add(summary.sizes.1, summary.instructions.1);
        self.totals.with_new_resource_uses += u64::from(!summary.new_resource_uses.is_empty());
        self.warn(&summary.warnings);
        // The pipeline is broken until these flags are added, so they are printed even under --quiet.
        if !self.options.json {
            summary.dumps.iter().try_for_each(|dump| terminal::print(dump.as_bytes()))?;
            for line in &summary.new_resource_uses {
                terminal::print(format!("{}\n", terminal::printable(line)).as_bytes())?;
            }
        }
        if let Some(depfile) = &mut self.depfile {
            summary.modules.into_iter().for_each(|module| depfile.add(module));
        }
        Ok(())
    }

    pub fn warn(&self, warnings: &[String]) {
        if !self.options.quiet {
            warnings.iter().for_each(|warning| terminal::complain("warning", warning, ""));
        }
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
            depfile.write(path, self.options)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
