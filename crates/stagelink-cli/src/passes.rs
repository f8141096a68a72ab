//! The options that `opt` and `print` share, and the list of passes.

use std::path::Path;

use stagelink::ir::Module;
use stagelink::passes::{self, Pass, PassManager};
use stagelink_sources::SourceOptions;

use crate::failure::{At, Failure};
use crate::options::Flags;

#[derive(clap::Args)]
pub struct PassOptions {
    /// Passes to run, in this order; `stagelink opt --list` shows them
    #[arg(long = "pass", value_name = "NAME[=OPTION,...]", num_args = 1..)]
    passes: Vec<Pass>,
    /// Check the IR and the reported progress after every pass
    #[arg(long)]
    pub validate_each: bool,
    #[command(flatten, next_help_heading = "Sources")]
    pub source: Flags<SourceOptions>,
}

impl PassOptions {
    pub fn have_fast_math(&self) -> bool {
        self.passes.iter().any(|pass| pass.has("fast-math"))
    }

    /// `file` is where the module came from.
    pub fn run(&self, module: &mut Module, file: &Path) -> Result<(), Failure> {
        let mut manager = PassManager::new(module);
        if self.validate_each {
            manager = manager.validate_each(true);
        }
        self.passes.iter().try_for_each(|pass| manager.run(pass).map(drop).at(file))
    }
}

/// Each pass on a line, with its options below it.
pub fn listing() -> String {
    let width = passes::list().iter().map(|info| info.name().len()).max().unwrap_or(0);
    let mut text = String::new();
    for info in passes::list() {
        text += &format!("{:width$}  {}\n", info.name(), info.about());
        for (label, options) in [("options", info.options()), ("default", info.default_options())] {
            if !options.is_empty() {
                text += &format!("{:width$}    {label}: {}\n", "", options.join(","));
            }
        }
    }
    text
}
