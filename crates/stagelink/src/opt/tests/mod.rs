//! Tests of the clean-up, written in the text form.

mod calls;
mod control_flow;
mod correlated;
mod lanes;
mod last;
mod loops;
mod outputs;
mod values;
mod variables;

use super::{Settings, clean_up, flatten};
use crate::Stage;
use crate::ir::{Module, Progress};
use crate::testing::{assert_unchanged, main_of, run_pass};

fn optimize(exact: bool) -> impl Fn(&mut Module) -> Progress {
    move |module| flatten(module) | clean_up(module, main_of(module), Settings { exact })
}

#[track_caller]
fn clean(text: &str) -> String {
    run_pass(Stage::Vertex, text, optimize(false))
}

#[track_caller]
fn clean_fragment(text: &str) -> String {
    run_pass(Stage::Fragment, text, optimize(false))
}

#[track_caller]
fn assert_stays(text: &str) {
    assert_unchanged(Stage::Vertex, text, optimize(false));
}
