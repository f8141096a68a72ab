//! The tasks and their arguments.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
pub enum Task {
    /// Link random pipelines and check the results
    Random {
        #[command(flatten)]
        run: Run,
        /// Scenes to draw of each pipeline; 0 draws nothing
        #[arg(long, default_value_t = 4)]
        scenes: u32,
        /// Shrink this many failures, each of another kind
        #[arg(long, default_value_t = 3)]
        shrink: usize,
    },
    /// Link pipelines that are generated as SPIR-V, or rewritten from real ones, and check the results
    Hunt {
        /// A manifest of `stagelink batch`, whose pipelines are rewritten; without it, pipelines are generated
        manifest: Option<PathBuf>,
        /// Where the manifest's paths start, if not in its own folder
        #[arg(long)]
        root: Option<PathBuf>,
        /// Also rewrite this many random pipelines
        #[arg(long, default_value_t = 0)]
        random: u64,
        #[command(flatten)]
        run: Run,
        /// As the option of `stagelink verify`
        #[arg(long, default_value_t = 1)]
        scenes: u32,
        /// Give spirv-val the results of one seed in N
        #[arg(long, value_name = "N", default_value = "10")]
        validate_every: NonZeroU64,
        /// Shrink this many failures, and write them as cases
        #[arg(long, default_value_t = 3)]
        shrink: usize,
    },
    /// Compare the values of the interpreter with those of a Vulkan device
    Agreement {
        /// A manifest of `stagelink batch`; without it, random pipelines
        manifest: Option<PathBuf>,
        /// Where the manifest's paths start, if not in its own folder
        #[arg(long)]
        root: Option<PathBuf>,
        /// Take only every Nth pipeline of the manifest
        #[arg(long, value_name = "N", default_value = "1")]
        every: NonZeroUsize,
        /// How many random pipelines to try
        #[arg(short = 'n', long, default_value_t = 100)]
        count: u64,
        /// Scenes to draw of each pipeline
        #[arg(long, default_value_t = 6)]
        scenes: u32,
        /// The device, by its number or a part of its name
        #[arg(long, default_value = "0")]
        device: String,
    },
    /// Link truncated and changed modules and check that each gives an error or a result
    Mutate {
        /// A manifest of `stagelink batch`; without it, the test cases and 200 random pipelines
        manifest: Option<PathBuf>,
        /// Where the manifest's paths start, if not in its own folder
        #[arg(long)]
        root: Option<PathBuf>,
        /// Also require a valid result wherever spirv-val accepts the changed module
        #[arg(long)]
        validate: bool,
        #[command(flatten)]
        run: Run,
    },
    /// Plant faults in linked pipelines and count those that the verifier catches
    Faults {
        /// A manifest of `stagelink batch`
        manifest: PathBuf,
        /// Where the manifest's paths start, if not in its own folder
        #[arg(long)]
        root: Option<PathBuf>,
        /// Take only every Nth pipeline
        #[arg(long, value_name = "N", default_value = "1")]
        every: NonZeroUsize,
        /// Chooses where the faults go
        #[arg(long, default_value_t = 0)]
        seed: u32,
        /// Faults of each kind in each pipeline; 0 only verifies and times the linked pipelines
        #[arg(long, default_value_t = 1)]
        rounds: u8,
        /// A Vulkan device that joins in the closer look at a fault which was not caught
        #[arg(long, default_value = "none")]
        device: String,
    },
    /// Take pipelines through the back end for each target, validating after each pass, and check the results
    Backend {
        /// A manifest of `stagelink batch`, whose pipelines may also be compute shaders; without it, the test cases
        manifest: Option<PathBuf>,
        /// Where the manifest's paths start, if not in its own folder
        #[arg(long)]
        root: Option<PathBuf>,
        /// Also take this many random pipelines
        #[arg(long, default_value_t = 0)]
        random: u64,
        /// Also take this many random compute shaders that are all control flow
        #[arg(long, default_value_t = 0)]
        branching: u64,
        /// What to try
        #[arg(long, value_delimiter = ',', default_value = "minimal,scalar,vec4,divergence")]
        runs: Vec<BackendRun>,
        /// Also draw on this Vulkan device, by its number or a part of its name
        #[arg(long)]
        device: Option<String>,
        /// Only the pipelines whose name contains this
        #[arg(long, default_value = "")]
        only: String,
        /// Scenes to draw of each pipeline; 0 draws nothing
        #[arg(long, default_value_t = 4)]
        scenes: u32,
        /// Where to write the modules of what fails
        #[arg(short, long, default_value = "target/findings")]
        out: PathBuf,
    },
    /// Run each named pass alone on every stage and check the results
    Passes {
        /// A manifest of `stagelink batch`; without it, the test cases and random pipelines
        manifest: Option<PathBuf>,
        /// Where the manifest's paths start, if not in its own folder
        #[arg(long)]
        root: Option<PathBuf>,
        /// The environment in which the manifest's modules are valid
        #[arg(long, default_value = "vulkan1.3")]
        target_env: String,
        /// How many random pipelines to try
        #[arg(short = 'n', long, default_value_t = 100)]
        count: u64,
        /// Scenes to draw of each result; 0 draws nothing
        #[arg(long, default_value_t = 4)]
        scenes: u32,
    },
    /// Check the cases in these folders
    Case {
        #[arg(required = true)]
        folders: Vec<PathBuf>,
        /// Scenes to draw of each pipeline; 0 draws nothing
        #[arg(long, default_value_t = 16)]
        scenes: u32,
    },
    /// Write first inputs for the fuzz targets
    SeedCorpus { folder: PathBuf },
}

#[derive(clap::Args)]
pub struct Run {
    /// How many to try
    #[arg(short = 'n', long, default_value_t = 1000)]
    pub count: u64,
    /// The first seed
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// Where to write what fails
    #[arg(short, long, default_value = "target/findings")]
    pub out: PathBuf,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum BackendRun {
    Minimal,
    Scalar,
    Vec4,
    /// Compare each value that is called uniform across its subgroup
    Divergence,
}
