//! Checks linked modules against each other and against the originals, straight from their words.
//!
//! spirv-val sees one stage at a time, so it misses most of what a linker can break. All modules must be valid.

mod application;
mod interface;

use std::rc::Rc;

use interface::Boundary;
pub use interface::Size;
use stagelink_verify::Stage;
use stagelink_verify::spirv::{Module, Op, Program};

/// What the options of a link allow it to change.
#[derive(Clone, Copy, Debug, Default)]
pub struct Freedoms {
    /// A stage may use resources that are new to it.
    pub move_resources: bool,
    /// Unused declarations may go.
    pub drop_unused: bool,
    /// Specialization constants may go.
    pub specialize: bool,
    /// Varyings may gain a `Component`.
    pub components: bool,
    /// A boundary may grow.
    pub grow: bool,
}

/// The size of each boundary between the stages in `modules`.
pub fn boundary_sizes(modules: &[Vec<u32>]) -> Vec<Size> {
    boundaries(&pipeline(modules)).iter().map(Boundary::size).collect()
}

/// Every way in which the pipeline `after` fails to fit together or to replace `before`, one line each.
pub fn broken_promises(before: &[Vec<u32>], after: &[Vec<u32>], freedoms: Freedoms) -> Vec<String> {
    let (old, new) = (pipeline(before), pipeline(after));
    if !old.iter().map(|program| program.stage).eq(new.iter().map(|program| program.stage)) {
        return vec!["the stages changed".to_owned()];
    }
    let mut faults = Vec::new();
    for (old, new) in old.iter().zip(&new) {
        let found = application::changes(old, new, freedoms);
        faults.extend(found.iter().map(|fault| format!("{}: {fault}", new.stage.extension())));
    }
    for (old, new) in boundaries(&old).iter().zip(&boundaries(&new)) {
        let found = new.faults(old, freedoms);
        faults.extend(found.iter().map(|fault| format!("before {}: {fault}", new.consumer.extension())));
    }
    faults.dedup();
    faults
}

/// The graphics entry points of `modules`, in the order in which they run.
fn pipeline(modules: &[Vec<u32>]) -> Vec<Program> {
    let mut stages = Vec::new();
    for words in modules {
        let module = Rc::new(Module::parse(words).expect("the module is valid"));
        stages.extend(module.all(Op::EntryPoint).filter_map(|entry| Program::new(&module, entry).ok()));
    }
    stages.retain(|program| program.stage != Stage::Compute);
    stages.sort_by_key(|program| program.stage);
    stages
}

fn boundaries(stages: &[Program]) -> Vec<Boundary> {
    stages.windows(2).map(|pair| Boundary::between(&pair[0], &pair[1])).collect()
}
