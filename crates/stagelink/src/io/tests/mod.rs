//! Snapshots of what each pass makes of small shaders, and of what it leaves alone.

mod indexing;
mod indirect_loads;
mod lower_and_raise;
mod merge;
mod scalarize;
mod split_variables;
mod temporaries;

use crate::Stage;
use crate::ir::{Module, Progress};
use crate::testing::run_pass;

/// `run_pass`, without the declarations that came through unchanged.
#[track_caller]
fn after(stage: Stage, text: &str, pass: impl FnMut(&mut Module) -> Progress) -> String {
    let is_declaration = |line: &str| {
        let words = [" = Variable ", " = Type", " = SpecConstant", "Capability ", "Extension ", "MemoryModel "];
        line.starts_with('[') || words.iter().any(|word| line.contains(word)) && !line.contains("ptr<Function")
    };
    let given: Vec<_> = text.lines().map(str::trim).filter(|line| is_declaration(line)).collect();
    let result = run_pass(stage, text, pass);
    result.lines().filter(|line| !given.contains(&line.trim())).collect::<Vec<_>>().join("\n")
}

/// Like `after`, for a whole module that may load, store and convert 16-bit floats but not compute with them.
#[track_caller]
fn after_with_storage_only(stage: Stage, text: &str, mut pass: impl FnMut(&mut Module) -> Progress) -> String {
    after(stage, text, |module| {
        let capabilities = module.capabilities.clone();
        module.capabilities.retain(|&capability| capability != crate::ir::Capability::Float16);
        let progress = pass(module);
        module.capabilities = capabilities;
        progress
    })
}
