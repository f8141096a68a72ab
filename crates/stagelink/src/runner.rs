//! Runs passes one after another, with checks and dumps between them. The linker, the back end and `opt` share it.

use std::collections::BTreeSet;

use crate::ir::{Block, Func, Keeps, Merge, Module, Progress};
use crate::report::Dump;
use crate::{Error, ErrorKind};

/// What passes run on: one module, or several and what is known about them.
pub(crate) trait Subject {
    fn modules(&self) -> &[Module];
}

impl Subject for Module {
    fn modules(&self) -> &[Module] {
        std::slice::from_ref(self)
    }
}

/// What is checked after each pass.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Checks {
    #[default]
    None,
    /// That the IR is valid, if the pass says that it changed it.
    Validity,
    /// That the IR is valid, and that the pass tells the truth about what it changed.
    ValidityAndProgress,
}

/// The name that asks for a dump after every pass.
pub(crate) const ALL_PASSES: &str = "all";

#[derive(Debug, Default)]
pub(crate) struct Runner {
    pub checks: Checks,
    /// The passes to dump after: the first time that each runs, and whenever it changes something.
    pub print_after: Vec<String>,
    pub dumps: Vec<Dump>,
}

impl Runner {
    pub fn new(checks: Checks) -> Runner {
        Runner { checks, ..Runner::default() }
    }

    pub fn run<S: Subject>(
        &mut self,
        name: &str,
        subject: &mut S,
        pass: impl FnOnce(&mut S) -> Result<Progress, Error>,
    ) -> Result<Progress, Error> {
        let before: Vec<Snapshot> = match self.checks {
            Checks::ValidityAndProgress => subject.modules().iter().map(Snapshot::of).collect(),
            Checks::None | Checks::Validity => Vec::new(),
        };
        let progress = pass(subject)?;
        self.dump(name, subject.modules(), progress);
        match self.violation(before, subject.modules(), progress) {
            Some(violation) => Err(Error::new(ErrorKind::Internal, format!("the pass `{name}` {violation}"))),
            None => Ok(progress),
        }
    }

    fn dump(&mut self, name: &str, modules: &[Module], progress: Progress) {
        let is_wanted = self.print_after.iter().any(|wanted| wanted == name || wanted == ALL_PASSES);
        if is_wanted && (progress.changed() || self.dumps.iter().all(|dump| dump.step != name)) {
            for (input, module) in with_code(modules) {
                self.dumps.push(Dump { step: name.into(), input, text: module.to_string() });
            }
        }
    }

    /// What is wrong with a pass that left `modules` and reported `progress`.
    fn violation(&self, before: Vec<Snapshot>, modules: &[Module], progress: Progress) -> Option<String> {
        match self.checks {
            Checks::None => return None,
            Checks::Validity if !progress.changed() => return None,
            Checks::Validity => {}
            Checks::ValidityAndProgress => {
                let (mut text_changed, mut flow_changed) = (false, false);
                for (mut before, module) in before.into_iter().zip(modules) {
                    let after = Snapshot::of(module);
                    before.flow.retain(|block| !module.is_removed(module.function(block.0).id));
                    text_changed |= before.text != after.text;
                    flow_changed |= before.flow != after.flow;
                }
                match (progress.changed(), text_changed) {
                    (false, true) => return Some("changed the IR but reported no progress".into()),
                    (true, false) => return Some("reported progress but changed nothing".into()),
                    _ if flow_changed && progress.keeps(Keeps::CONTROL_FLOW) => {
                        return Some("changed the control flow but reported `Keeps::CONTROL_FLOW`".into());
                    }
                    _ => {}
                }
            }
        }
        let error = with_code(modules).find_map(|(_, module)| module.validate().err())?;
        Some(format!("left invalid IR: {error}"))
    }
}

/// The linker has an empty module in the place of one that it copies unchanged.
fn with_code(modules: &[Module]) -> impl Iterator<Item = (usize, &Module)> {
    modules.iter().enumerate().filter(|(_, module)| !module.header.is_empty())
}

/// What a pass's report is judged against.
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
}
