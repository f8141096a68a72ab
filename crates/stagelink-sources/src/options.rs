//! The options for stages that are given as source, and all the options of a pipeline together.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use stagelink::settings::{Choice, Item, Setting, Settings};
use stagelink::{Options, Stage, Target};

use crate::language::stage_named;

/// How to read and link one pipeline. A manifest can set each of these.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LinkOptions {
    /// How to link.
    pub linker: Options,
    /// How to compile, as it was asked for. Compile with [`LinkOptions::for_sources`].
    pub source: SourceOptions,
}

impl LinkOptions {
    /// How to compile sources for this target.
    pub fn for_sources(&self) -> SourceOptions {
        let mut source = SourceOptions { target: self.linker.target, ..self.source.clone() };
        if self.linker.target == Target::OpenGl {
            source.target_env.get_or_insert(TargetEnv::Opengl);
        }
        source
    }

    /// As [`Settings::set`], for an option of either kind.
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), stagelink::Error> {
        if SourceOptions::setting(name).is_some() { self.source.set(name, value) } else { self.linker.set(name, value) }
    }

    /// As [`Settings::flags`].
    pub fn flags(&self) -> Vec<String> {
        [self.linker.flags(), self.source.flags()].concat()
    }
}

/// How to compile stages that are given as source.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SourceOptions {
    /// GLSL macros, and values of WGSL overrides.
    pub define: Vec<Define>,
    /// The folders in which to look for GLSL includes.
    pub include: Vec<PathBuf>,
    /// Without one, each source gets the oldest that it needs.
    pub target_env: Option<TargetEnv>,
    /// Leave `Position.y` of WGSL as it is, even for Vulkan.
    pub keep_coordinate_space: bool,
    /// What they will be linked for. It is no option of its own; [`LinkOptions::for_sources`] sets it.
    pub target: Target,
}

impl SourceOptions {
    /// The macros of one stage. Its own take the place of those for all stages.
    pub(crate) fn macros_of(&self, stage: Stage) -> impl Iterator<Item = Define> {
        let own = move || self.define.iter().filter(move |define| define.stage == Some(stage));
        let common = self.define.iter().filter(move |it| it.stage.is_none() && own().all(|own| own.name != it.name));
        common.chain(own()).map(|define| Define { stage: None, ..define.clone() })
    }
}

/// A new option is a field above and a row here.
impl Settings for SourceOptions {
    const SETTINGS: &'static [Setting<SourceOptions>] = &[
        Row::new(
            "define",
            |it| &mut it.define,
            "Define a GLSL macro, in all stages or in one, or give a WGSL override its value",
        )
        .or_short('D')
        .takes("[STAGE:]NAME[=VALUE]"),
        Row::new("include", |it| &mut it.include, "Look for GLSL includes in this folder").or_short('I').takes("DIR"),
        Row::new(
            "target-env",
            |it| &mut it.target_env,
            "The environment to compile sources for [default: the oldest Vulkan that a source needs]",
        )
        .takes("ENV"),
        Row::new(
            "keep-coordinate-space",
            |it| &mut it.keep_coordinate_space,
            "Do not negate Position.y of WGSL under --target vulkan, as for an application that flips its viewport",
        ),
    ];
}

type Row = Setting<SourceOptions>;

/// A macro or an override, written `[STAGE:]NAME[=VALUE]`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Define {
    /// The one stage that it is for, which only a macro can have.
    pub stage: Option<Stage>,
    /// Its name.
    pub name: String,
    /// What follows the `=`, if there is one.
    pub value: Option<String>,
}

impl FromStr for Define {
    type Err = String;

    fn from_str(text: &str) -> Result<Define, String> {
        let (name, value) = text.split_once('=').map_or((text, None), |(name, value)| (name, Some(value.to_owned())));
        let (stage, name) = match name.split_once(':') {
            Some((word, name)) => (Some(stage_named(word).map_or_else(|| word.parse(), Ok)?), name),
            None => (None, name),
        };
        if name.is_empty() {
            return Err("a macro needs a name".into());
        }
        Ok(Define { stage, name: name.to_owned(), value })
    }
}

impl fmt::Display for Define {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.stage.iter().try_for_each(|stage| write!(f, "{}:", stage.extension()))?;
        f.write_str(&self.name)?;
        self.value.iter().try_for_each(|value| write!(f, "={value}"))
    }
}

impl Item for Define {
    fn overrides(&self, earlier: &Define) -> bool {
        self.name == earlier.name && (self.stage.is_none() || self.stage == earlier.stage)
    }
}

/// The environment that sources are compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum TargetEnv {
    Vulkan10,
    Vulkan11,
    Vulkan12,
    Vulkan13,
    Vulkan14,
    Opengl,
}

impl Choice for TargetEnv {
    const CHOICES: &'static [(TargetEnv, &'static str, &'static str)] = &[
        (TargetEnv::Vulkan10, "vulkan1.0", "SPIR-V 1.0"),
        (TargetEnv::Vulkan11, "vulkan1.1", "SPIR-V 1.3"),
        (TargetEnv::Vulkan12, "vulkan1.2", "SPIR-V 1.5"),
        (TargetEnv::Vulkan13, "vulkan1.3", "SPIR-V 1.6"),
        (TargetEnv::Vulkan14, "vulkan1.4", "SPIR-V 1.6"),
        (TargetEnv::Opengl, "opengl", "SPIR-V 1.0 for ARB_gl_spirv"),
    ];
}

impl TargetEnv {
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
