//! The long checks of the npm package, which run on what `cargo xtask package` last built.

use std::path::PathBuf;

use anyhow::Context;

use crate::package::written;
use crate::shell::target_folder;
use crate::shell::{finish, project_root};
use crate::toolchains::{install_wheel, npm, put_first_on_path};
use crate::tools;

#[derive(clap::Subcommand)]
pub enum Check {
    /// Link the SPIR-V and the WGSL in some folders to WGSL, and ask Dawn
    Dawn {
        #[arg(required = true)]
        folders: Vec<PathBuf>,
    },
    /// Draw pages in Chromium with and without linkPipelines [default: our own]
    Browser {
        pages: Vec<PathBuf>,
        /// Write the pictures and the pages' own WGSL into this folder
        #[arg(long, value_name = "DIR")]
        keep: Option<PathBuf>,
    },
    /// Measure the size of the WebAssembly, and its speed beside the wheel's
    Speed {
        #[arg(required = true)]
        folders: Vec<PathBuf>,
    },
}

pub fn run(check: &Check) -> anyhow::Result<()> {
    let wheel = written("whl").context("run `cargo xtask package` first")?;
    tools::install()?;
    let (scripts, mut node) = (project_root().join("packages/npm/checks"), tools::command("node")?);
    match check {
        Check::Dawn { folders } => node.arg(scripts.join("dawn.mjs")).args(folders),
        Check::Browser { pages, keep } => {
            let install = ["install", "--ignore-scripts", "--no-package-lock", "--loglevel=error"];
            finish(npm().current_dir(&scripts).args(install))?;
            node.arg(scripts.join("browser.mjs")).args(pages);
            node.args(keep.iter().flat_map(|folder| ["--keep".as_ref(), folder.as_os_str()]))
        }
        Check::Speed { folders } => {
            let python = install_wheel(&wheel, &target_folder().join("speed"))?;
            put_first_on_path(&mut node, python.with_file_name(""))?.arg(scripts.join("speed.mjs")).args(folders)
        }
    };
    finish(node.current_dir("."))
}
