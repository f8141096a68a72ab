//! Runs passes on one module, and holds each to what it reports.

use super::{Analyses, Pass};
use crate::Error;
use crate::ir::{Keeps, Module, Progress};
use crate::runner::{Checks, Runner};

/// Runs passes on one module.
///
/// When it validates, a pass fails with [`ErrorKind::Internal`](crate::ErrorKind::Internal) and its name if it leaves invalid IR, reports a change
/// that it did not make, hides one that it made, or keeps an analysis that it spoilt.
#[derive(Debug)]
pub struct PassManager<'m> {
    module: &'m mut Module,
    analyses: Analyses,
    runner: Runner,
}

impl<'m> PassManager<'m> {
    /// It validates in debug builds.
    pub fn new(module: &'m mut Module) -> PassManager<'m> {
        PassManager { module, analyses: Analyses::default(), runner: Runner::default() }
            .validate_each(cfg!(debug_assertions))
    }

    /// Sets whether every pass is checked. That costs several times as much as a typical pass.
    #[must_use]
    pub fn validate_each(self, validates: bool) -> PassManager<'m> {
        PassManager { runner: Runner::new(if validates { Checks::ValidityAndProgress } else { Checks::None }), ..self }
    }

    /// The module as the passes so far have left it.
    pub fn module(&self) -> &Module {
        self.module
    }

    /// Runs one of stagelink's passes. One that needs lowered IO lowers it first.
    pub fn run(&mut self, pass: &Pass) -> Result<Progress, Error> {
        self.run_checked(pass.name(), |module, _| pass.run(module))
    }

    /// Runs a pass of your own. `name` is for errors.
    pub fn run_custom(
        &mut self,
        name: &str,
        pass: impl FnOnce(&mut Module, &mut Analyses) -> Progress,
    ) -> Result<Progress, Error> {
        self.run_checked(name, |module, analyses| Ok(pass(module, analyses)))
    }

    fn run_checked(
        &mut self,
        name: &str,
        pass: impl FnOnce(&mut Module, &mut Analyses) -> Result<Progress, Error>,
    ) -> Result<Progress, Error> {
        self.runner.run(name, self.module, |module| {
            let result = pass(module, &mut self.analyses);
            self.analyses.invalidate(*result.as_ref().unwrap_or(&Progress::new(true, Keeps::NONE)));
            result
        })
    }
}
