//! The options for stages that are given as source.

use std::path::PathBuf;

use clap::builder::NonEmptyStringValueParser;
use clap::{Args, ValueEnum, ValueHint};
use serde::Deserialize;

/// How to compile stages that are given as source.
#[derive(Args, Clone, Debug, Default, PartialEq, Eq, Hash)]
#[command(next_help_heading = "Sources")]
pub struct SourceOptions {
    /// Define a GLSL macro, or give a WGSL override its value
    #[arg(long, short = 'D', value_name = "NAME[=VALUE]", value_parser = NonEmptyStringValueParser::new())]
    pub define: Vec<String>,
    /// Look for GLSL includes in this folder
    #[arg(long, short = 'I', value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub include: Vec<PathBuf>,
    /// The environment to compile sources for [default: the oldest Vulkan that a source needs]
    #[arg(long, value_enum, value_name = "ENV")]
    pub target_env: Option<TargetEnv>,
}

#[derive(ValueEnum, Deserialize, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[serde(try_from = "String")]
pub enum TargetEnv {
    #[value(name = "vulkan1.0")]
    Vulkan10,
    #[value(name = "vulkan1.1")]
    Vulkan11,
    #[value(name = "vulkan1.2")]
    Vulkan12,
    #[value(name = "vulkan1.3")]
    Vulkan13,
    #[value(name = "vulkan1.4")]
    Vulkan14,
    Opengl,
}

impl TargetEnv {
    pub fn name(self) -> String {
        self.to_possible_value().expect("no variant is skipped").get_name().to_owned()
    }

    /// The newest SPIR-V 1.x that every implementation of the environment takes.
    pub fn spirv_minor_version(self) -> u8 {
        match self {
            TargetEnv::Vulkan10 | TargetEnv::Opengl => 0,
            TargetEnv::Vulkan11 => 3,
            TargetEnv::Vulkan12 => 5,
            TargetEnv::Vulkan13 | TargetEnv::Vulkan14 => 6,
        }
    }
}

impl TryFrom<String> for TargetEnv {
    type Error = String;

    fn try_from(name: String) -> Result<TargetEnv, String> {
        TargetEnv::from_str(&name, false).map_err(|_| format!("`{name}` is not vulkan1.0 to vulkan1.4, or opengl"))
    }
}
