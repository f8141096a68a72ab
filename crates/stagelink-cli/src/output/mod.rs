//! Writing files so that they appear whole or not at all, and never in place of what stagelink did not write.

mod commit;
mod file;
mod folder;
mod inputs;
pub mod names;
mod paths;
mod record;
mod sets;

pub use commit::OutputFile;
pub use file::{PendingFile, write_file};
pub use folder::OutputFolder;
pub use inputs::Inputs;
