//! The subcommands. Each is one file with its `Args` and its `run`.

pub mod batch;
pub mod completions;
pub mod link;
pub mod opt;
pub mod print;
pub mod run;
pub mod verify;
