//! The options of `verify` and `--verify`.

use std::num::NonZeroU32;
use std::path::PathBuf;

use clap::{ArgGroup, ValueHint};

/// How to compare.
#[derive(clap::Args, Clone, Debug)]
#[command(next_help_heading = "Verifying")]
pub struct VerifyOptions {
    /// The Vulkan device, that draws as well, by its number or a part of its name, or `none` [default: the most capable, if any]
    #[arg(long, value_name = "DEVICE")]
    pub(super) device: Option<String>,
    /// Where the pictures of a difference go [default: beside the new stages]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub(super) pictures: Option<PathBuf>,
    /// How many scenes a device draws; the interpreter makes at least four runs for each
    #[arg(long, value_name = "N", default_value = "16")]
    pub(super) scenes: NonZeroU32,
    /// Make up other scenes
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub(super) seed: u64,
    /// Accept an inconclusive verdict, which otherwise gives exit status 3
    #[arg(long)]
    pub allow_inconclusive: bool,
    /// Allow no rounding differences at all, not even on a device
    #[arg(long)]
    pub(super) bitwise: bool,
    /// Give up on a pipeline if the driver takes this long to compile it or to draw one scene
    #[arg(long, value_name = "SECONDS", default_value = "120")]
    pub(super) timeout: NonZeroU32,
}

/// The `--verify` of the commands that write stages.
#[derive(clap::Args, Clone, Debug)]
#[command(next_help_heading = "Verifying")]
#[command(group = ArgGroup::new("verifying").multiple(true).requires("verify")
    .args(["device", "pictures", "scenes", "seed", "allow_inconclusive", "bitwise", "timeout"]))]
pub struct VerifyFlag {
    /// Run the old and the new stages, and write nothing that differs
    #[arg(long)]
    pub(super) verify: bool,
    #[command(flatten)]
    pub(super) options: VerifyOptions,
}

/// The option of the commands whose new stages need not be the linker's.
#[derive(clap::Args, Clone, Copy, Debug)]
#[command(next_help_heading = "Verifying")]
pub struct LoweredFlag {
    /// The new stages went through the back end's passes, which redeclare blocks and may round anything differently
    #[arg(long)]
    pub(super) lowered: bool,
}
