//! The benchmarks behind `cargo xtask bench`.

mod backend;
mod corpus;
mod drivers;
mod engines;
mod gpus;
mod memory;
#[cfg(unix)]
mod process;
mod scaling;
mod shapes;
#[cfg(unix)]
mod sharing;
#[cfg(unix)]
mod speed;
mod training;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask bench")]
enum Benchmark {
    /// Count machine code and compile time on five GPU families, beside spirv-opt -O; needs Debian, but no GPU
    Gpus(gpus::Args),
    /// Time the command beside spirv-opt -O
    #[cfg(unix)]
    Speed(speed::Args),
    /// Link the pipelines of a manifest in memory, on one thread and on several
    Corpus(corpus::Args),
    /// Time the back end beside linking, on the pipelines of a manifest
    Backend(backend::Args),
    /// Measure what ten times as much of one thing in a shader costs
    Scaling(scaling::Args),
    /// Measure what ten times as many pipelines that share stages cost the command
    #[cfg(unix)]
    Sharing(sharing::Args),
    /// Build the engines corpus from the npm packages three and playcanvas; needs npm, node and python3
    Engines(engines::Args),
    /// Write the pipelines that `cargo xtask pgo` trains on
    Training(training::Args),
}

fn main() -> anyhow::Result<()> {
    match Benchmark::parse() {
        Benchmark::Gpus(args) => gpus::run(&args),
        #[cfg(unix)]
        Benchmark::Speed(args) => speed::run(&args),
        Benchmark::Corpus(args) => corpus::run(&args),
        Benchmark::Backend(args) => backend::run(&args),
        Benchmark::Scaling(args) => scaling::run(&args),
        #[cfg(unix)]
        Benchmark::Sharing(args) => sharing::run(&args),
        Benchmark::Engines(args) => engines::run(&args),
        Benchmark::Training(args) => training::run(&args),
    }
}
