//! Times the creation of pipelines with and without an optimized build of the Vulkan layer.

use std::env;
use std::path::{self, PathBuf};

use crate::{shell, tools};

#[derive(clap::Args)]
pub struct Args {
    /// Manifests of compiled pipelines, such as `stagelink run --capture` writes
    #[arg(required = true)]
    manifests: Vec<PathBuf>,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    tools::install()?;
    let package = ["--package", "stagelink-layer"];
    shell::finish(tools::command("cargo")?.args(["build", "--release"]).args(package))?;
    let target = env::var_os("CARGO_TARGET_DIR").map_or("target".into(), PathBuf::from);
    let library = format!("release/{}VkLayer_stagelink_link{}", env::consts::DLL_PREFIX, env::consts::DLL_SUFFIX);
    let manifests = args.manifests.iter().map(path::absolute).collect::<Result<Vec<_>, _>>()?;
    let mut benchmark = tools::command("cargo")?;
    benchmark.args(["run", "--quiet", "--example", "creation"]).args(package).arg(target.join(library)).args(manifests);
    // The drivers' own caches: Mesa's and NVIDIA's.
    shell::finish(benchmark.env("MESA_SHADER_CACHE_DISABLE", "true").env("__GL_SHADER_DISK_CACHE", "0"))
}
