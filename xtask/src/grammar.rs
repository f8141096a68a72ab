//! Generates the library's SPIR-V tables from the Khronos JSON grammar.

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: &Args) -> anyhow::Result<()> {
    anyhow::bail!("no generator in {}", crate::project_root().display())
}
