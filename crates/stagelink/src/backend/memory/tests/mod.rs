//! Snapshots of the memory passes.

mod lower;
mod reshape;

use crate::Stage;
use crate::ir::{Module, Progress};
use crate::testing::run_pass;

/// The function that results, without the declarations in front of it.
#[track_caller]
fn body(text: &str, pass: impl FnMut(&mut Module) -> Progress) -> String {
    let is_declaration = |line: &&str| {
        let is_old_variable = line.contains("DescriptorSet") || line.contains("ptr<PushConstant");
        line.contains(" = Type") || line.trim_start().starts_with('[') || is_old_variable || line.starts_with("Capab")
    };
    run_pass(Stage::Compute, text, pass).lines().filter(|line| !is_declaration(line)).collect::<Vec<_>>().join("\n")
}
