//! The options that `link` and `batch` share, and their translation into the library's.

use std::path::PathBuf;
use std::str::FromStr;

use clap::{Args, ValueEnum, ValueHint};
use serde::Deserialize;
use stagelink::{Options, Specialization, Stage};

use crate::input::{SourceOptions, TargetEnv};

/// How to link. A manifest can set each of these for one pipeline.
#[derive(Args, Clone, Debug, PartialEq)]
#[command(next_help_heading = "Linking")]
pub struct LinkOptions {
    /// The form of the interface to write
    #[arg(long, value_enum, default_value_t)]
    pub target: Target,
    /// Let floats be reassociated and moved across interpolation, which can change the picture
    ///
    /// It is then the same only up to rounding, which large or cancelling values magnify. Texture coordinates that
    /// are rebuilt from a position 100,000 units from the origin keep about two decimals, so the texture wobbles.
    /// Positions, written depth and invariant outputs never change.
    #[arg(long)]
    pub fast_math: bool,
    /// Change no float, even under --fast-math, --smallest or --max-slots
    #[arg(long)]
    pub exact: bool,
    /// Fix a specialization constant of one stage, such as frag:0=true
    #[arg(long, value_name = "STAGE:ID=VALUE")]
    pub spec: Vec<Spec>,
    /// Let a stage newly use a binding or push constant; the report lists the stage flags to add
    #[arg(long)]
    pub move_resources: bool,
    /// Remove the declarations of resources and vertex attributes that nothing uses
    #[arg(long)]
    pub drop_unused: bool,
    /// No stage follows the last one given, as in a depth pass, so its uncaptured varyings go
    #[arg(long)]
    pub no_fragment: bool,
    /// Take the smallest interface, whatever arithmetic it adds to later stages; implies --fast-math
    #[arg(long)]
    pub smallest: bool,
    /// Add only as much arithmetic as fitting into N slots takes, with --fast-math if need be; fail if no way is found
    #[arg(long, value_name = "N")]
    pub max_slots: Option<u32>,
    /// Drop names, lines and debug information
    #[arg(long)]
    pub strip: bool,
    #[command(flatten)]
    pub source: SourceOptions,
}

impl LinkOptions {
    /// The library's options. A `forecast` costs a second link, so ask for it only where it is shown.
    pub fn for_library(&self, forecast: bool) -> Options {
        let mut options = Options::default();
        options.target = self.target.into();
        options.fast_math = self.fast_math;
        options.exact = self.exact;
        for Spec(spec) in &self.spec {
            // The last value counts, so that a pipeline's own overrides the command line's.
            options.specializations.retain(|old| (old.stage, old.id) != (spec.stage, spec.id));
            options.specializations.push(spec.clone());
        }
        options.move_resources = self.move_resources;
        options.drop_unused = self.drop_unused;
        options.no_fragment = self.no_fragment;
        options.smallest = self.smallest;
        options.max_slots = self.max_slots;
        options.strip = self.strip;
        options.forecast = forecast;
        options
    }

    /// How to compile sources for this target.
    pub fn for_sources(&self) -> SourceOptions {
        let mut source = self.source.clone();
        if self.target == Target::Opengl {
            source.target_env.get_or_insert(TargetEnv::Opengl);
        }
        source
    }
}

/// What to tell about the result, and where.
#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Reporting")]
pub struct ReportOptions {
    /// Print the result as JSON in place of the table
    #[arg(long)]
    pub json: bool,
    /// Write a self-contained page that shows what became of each varying
    #[arg(long, value_name = "FILE.html", value_hint = ValueHint::FilePath)]
    pub report: Option<PathBuf>,
    /// Write a Make rule that names every file read, for Make, Ninja or CMake
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub depfile: Option<PathBuf>,
    /// The target of that rule, such as a stamp file [default: the outputs]
    #[arg(long, value_name = "FILE", requires = "depfile", value_hint = ValueHint::FilePath)]
    pub depfile_target: Option<PathBuf>,
    /// Print no table, progress or warnings
    #[arg(long, short)]
    pub quiet: bool,
}

impl ReportOptions {
    /// Whether the full report is needed, as JSON or within the page.
    pub fn wants_document(&self) -> bool {
        self.json || self.report.is_some()
    }

    /// Whether standard output gets text for people.
    pub fn wants_text(&self) -> bool {
        !self.json && !self.quiet
    }
}

#[derive(ValueEnum, Deserialize, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum Target {
    /// One whole vector per slot
    #[default]
    Vulkan,
    /// Also within what SPIRV-Cross, naga and WebGPU take
    Portable,
    /// One variable per component
    Scalar,
    /// Modules of ARB_gl_spirv, with loose uniforms
    Opengl,
}

impl From<Target> for stagelink::Target {
    fn from(target: Target) -> stagelink::Target {
        match target {
            Target::Vulkan => stagelink::Target::Vulkan,
            Target::Portable => stagelink::Target::Portable,
            Target::Scalar => stagelink::Target::Scalar,
            Target::Opengl => stagelink::Target::OpenGl,
        }
    }
}

/// A specialization, written `STAGE:ID=VALUE`.
#[derive(Deserialize, Clone, Debug, PartialEq)]
#[serde(try_from = "String")]
pub struct Spec(Specialization);

impl FromStr for Spec {
    type Err = String;

    fn from_str(text: &str) -> Result<Spec, String> {
        let form = || "expected STAGE:ID=VALUE, such as frag:0=true".to_owned();
        let (stage, rest) = text.split_once(':').ok_or_else(form)?;
        let (id, value) = rest.split_once('=').ok_or_else(form)?;
        let stage = Stage::from_extension(stage.trim())
            .ok_or_else(|| format!("`{stage}` is not a stage; use vert, tesc, tese, geom, task, mesh, frag or comp"))?;
        let id: u32 = id.trim().parse().map_err(|_| format!("`{id}` is not the number of a constant_id"))?;
        if value.trim().is_empty() {
            return Err(form());
        }
        Ok(Spec(Specialization::new(stage, id, value.trim())))
    }
}

impl TryFrom<String> for Spec {
    type Error = String;

    fn try_from(text: String) -> Result<Spec, String> {
        text.parse()
    }
}
