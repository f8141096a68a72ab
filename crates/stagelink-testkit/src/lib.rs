//! The reference tools and the checks that stagelink's tests share.
//!
//! A tool that is missing causes a panic that says how to install it, so that no test skips silently.

mod build;
mod case;
pub mod check;
mod dispatch;
mod reference;
pub mod tools;

pub use build::{Build, Source};
pub use case::{Case, Settings};
pub use dispatch::Dispatch;
pub use reference::{
    assemble, assemble_for, assert_valid, compile, compile_with, disassemble, disassemble_with, instructions, join,
    to_bytes, to_words, validate, validate_all, validate_with,
};
