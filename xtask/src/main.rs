//! Development tasks: `cargo xtask --help` lists them.

#[cfg(test)]
mod architecture;
mod fuzz;
mod grammar;
mod layer_bench;
mod lint;
mod native;
mod package;
mod package_test;
mod pgo;
mod shell;
mod suite;
mod test;
mod toolchains;
mod tools;
mod web;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Install what the tests need and run them all
    Test(test::Args),
    /// Run the linters and type checkers of Python and JavaScript
    Lint,
    /// Build the command, the C library and the layer into target/release, with profile-guided optimization
    Pgo,
    /// Write the wheel, the npm tarball and the archive of the command into target/packages
    Package(package::Args),
    /// Try the npm package on Dawn, in Chromium, and for speed
    #[command(subcommand)]
    Web(web::Check),
    /// Link random pipelines and check the results
    Random(suite::Args),
    /// Link pipelines that are generated as SPIR-V, or rewritten from real ones, and check the results
    Hunt(suite::Args),
    /// Compare the values of the interpreter with those of a Vulkan device
    Agreement(suite::Args),
    /// Link truncated and changed modules
    Mutate(suite::Args),
    /// Plant faults in linked pipelines and count those that the verifier catches
    Faults(suite::Args),
    /// Run each named pass alone on every stage of some pipelines
    Passes(suite::Args),
    /// Check the cases in some folders
    Case(suite::Args),
    /// Take pipelines through the back end and check the results
    Backend(suite::Args),
    /// Compile compute shaders to native code with Cranelift, and compare them with lavapipe
    Native,
    /// Check what SPIRV-Cross and naga make of pipelines that are linked with --target portable
    Translations(suite::Args),
    /// Run a fuzz target
    Fuzz(fuzz::Args),
    /// Measure machine code, speed and scaling
    Bench(suite::Args),
    /// Measure what the Vulkan layer costs while pipelines are created
    LayerBench(layer_bench::Args),
    /// Generate the SPIR-V tables from the Khronos grammar
    Grammar(grammar::Args),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Test(args) => test::run(&args),
        Task::Lint => lint::run(),
        Task::Pgo => pgo::run(),
        Task::Package(args) => package::run(&args),
        Task::Web(check) => web::run(&check),
        Task::Random(args) => suite::run("random", &args),
        Task::Hunt(args) => suite::run("hunt", &args),
        Task::Agreement(args) => suite::run("agreement", &args),
        Task::Mutate(args) => suite::run("mutate", &args),
        Task::Faults(args) => suite::run("faults", &args),
        Task::Passes(args) => suite::run("passes", &args),
        Task::Case(args) => suite::run("case", &args),
        Task::Backend(args) => suite::run("backend", &args),
        Task::Native => native::run(),
        Task::Translations(args) => suite::forward(&["--bin", "translations", "--"], &args),
        Task::Fuzz(args) => fuzz::run(&args),
        Task::Bench(args) => suite::forward(&["--release", "--no-default-features", "--bin", "bench", "--"], &args),
        Task::LayerBench(args) => layer_bench::run(&args),
        Task::Grammar(args) => grammar::run(&args),
    }
}
