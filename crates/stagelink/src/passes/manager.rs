//! Runs passes on one module, and holds each to what it reports.

use std::collections::BTreeSet;

use super::{Analyses, Pass};
use crate::ir::{Block, Func, Keeps, Merge, Module, Progress};
use crate::{Error, ErrorKind};

/// Runs passes on one module.
///
/// When it validates, a pass fails with [`ErrorKind::Internal`] and its name if it leaves invalid IR, reports a change
/// that it did not make, hides one that it made, or keeps an analysis that it spoilt.
#[derive(Debug)]
pub struct PassManager<'m> {
    module: &'m mut Module,
    analyses: Analyses,
    validates: bool,
}

impl<'m> PassManager<'m> {
    /// It validates in debug builds.
    pub fn new(module: &'m mut Module) -> PassManager<'m> {
        PassManager { module, analyses: Analyses::default(), validates: cfg!(debug_assertions) }
    }

    /// Sets whether every pass is checked. That costs several times as much as a typical pass.
    #[must_use]
    pub fn validate_each(self, validates: bool) -> PassManager<'m> {
        PassManager { validates, ..self }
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
        let before = self.validates.then(|| Snapshot::of(self.module));
        let result = pass(self.module, &mut self.analyses);
        self.analyses.invalidate(*result.as_ref().unwrap_or(&Progress::new(true, Keeps::NONE)));
        let progress = result?;
        match before.and_then(|before| before.misdeed(self.module, progress)) {
            Some(misdeed) => Err(Error::new(ErrorKind::Internal, format!("the pass `{name}` {misdeed}"))),
            None => Ok(progress),
        }
    }
}

/// What a pass is judged against.
struct Snapshot {
    text: String,
    flow: Vec<BlockFlow>,
}

/// A block with its function, the construct that it heads, and its targets.
type BlockFlow = (Func, Block, Merge, BTreeSet<Block>);

impl Snapshot {
    fn of(module: &Module) -> Snapshot {
        let blocks =
            module.functions().into_iter().flat_map(|func| module.blocks(func).iter().map(move |&b| (func, b)));
        // Swapping the two ways of a branch changes no edge.
        let targets = |block: Block| module.targets(block).iter().copied().collect();
        let flow = blocks.map(|(func, block)| (func, block, module.merge(block), targets(block)));
        Snapshot { text: module.to_string(), flow: flow.collect() }
    }

    /// What is wrong with a pass that turned this into `module` and reported `progress`.
    fn misdeed(mut self, module: &Module, progress: Progress) -> Option<String> {
        let after = Snapshot::of(module);
        self.flow.retain(|block| !module.is_removed(module.function(block.0).id));
        let spoils_flow = progress.keeps(Keeps::CONTROL_FLOW) && self.flow != after.flow;
        Some(match (progress.changed(), self.text != after.text) {
            (false, true) => "changed the IR but reported no progress".into(),
            (true, false) => "reported progress but changed nothing".into(),
            _ if spoils_flow => "changed the control flow but reported `Keeps::CONTROL_FLOW`".into(),
            _ => format!("left invalid IR: {}", module.validate().err()?),
        })
    }
}
