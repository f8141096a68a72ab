//! What the caller can ask of the linker.

use std::fmt;
use std::str::FromStr;

use super::visibility::Visibility;
use crate::Stage;
use crate::report::Resource;
use crate::settings::{Choice, Item, Setting, Settings};

/// How to link. Start from [`Options::default`] and set fields.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// The form of the interface to write.
    pub target: Target,
    /// Let floats be reassociated, approximated and moved across interpolation. The picture is then the same only up
    /// to rounding, which large or cancelling values magnify: a texture far from the origin may wobble.
    pub fast_math: bool,
    /// Change no float, whatever `fast_math`, `smallest` and `max_slots` say. Without those, this is the default.
    pub exact: bool,
    /// Specialization constants to fix, so that they can be folded.
    pub specializations: Vec<Specialization>,
    /// Uniforms that never change, with their values, so that they can be folded. Layouts stay.
    pub uniforms: Vec<Uniform>,
    /// Varyings of the fragment stage that may cross in 16 bits, by name. `auto` stands for the unit vectors and colours
    /// that range analysis finds.
    pub mediump: Vec<String>,
    /// Let a stage use a binding or push constant that it did not use before.
    pub move_resources: bool,
    /// As `move_resources`, but only for what the pipeline layout already lets a stage see, so that it need not change.
    pub visible: Vec<Visibility>,
    /// Remove the declarations of resources and vertex attributes that nothing uses.
    pub drop_unused: bool,
    /// No stage follows the last one given, so its uncaptured varyings go.
    pub no_fragment: bool,
    /// Take every saving, whatever arithmetic it adds to later stages. It implies `fast_math`.
    pub smallest: bool,
    /// Add only as much arithmetic as fitting each boundary into this many slots takes. A boundary that does not fit
    /// otherwise gets `fast_math`, with a warning.
    pub max_slots: Option<u32>,
    /// Drop names, lines and debug information.
    pub strip: bool,
    /// Find out what would remove each lane that still crosses, for the report. The modules are the same without it.
    pub explain: bool,
    /// As `explain`, and fill [`Report::saving_if_resources_move`](crate::report::Report::saving_if_resources_move),
    /// which takes a second link.
    pub forecast: bool,
    /// Leave the unused bindings and attributes out of the report, which takes two walks over the code less.
    pub brief: bool,
    /// Check the IR after every step of linking.
    pub validate_each: bool,
    /// The steps of linking after which the stages are put into the report as text IR.
    pub print_after: Vec<String>,
}

/// A new option is a field above and a row here. The command, manifests and the C API then have it.
impl Settings for Options {
    const SETTINGS: &'static [Setting<Options>] = &[
        Row::new("target", |it| &mut it.target, "The form of the interface to write").takes("TARGET"),
        Row::new("fast-math", |it| &mut it.fast_math, FAST_MATH),
        Row::new("exact", |it| &mut it.exact, "Change no float, even under --fast-math, --smallest or --max-slots"),
        Row::new("spec", |it| &mut it.specializations, "Fix a specialization constant of one stage, such as frag:0=true")
            .takes("STAGE:ID=VALUE"),
        Row::new("uniform", |it| &mut it.uniforms, UNIFORM).takes("NAME=VALUE"),
        Row::new("mediump", |it| &mut it.mediump, MEDIUMP).takes("NAME"),
        Row::new(
            "move-resources",
            |it| &mut it.move_resources,
            "Let a stage newly use a binding or push constant; the report lists the stage flags to add",
        ),
        Row::new(
            "visible",
            |it| &mut it.visible,
            "The layout lets a stage see a uniform buffer or push constants, as in frag:0.1 or frag:push=0..64",
        )
        .takes("STAGE:RESOURCE"),
        Row::new(
            "drop-unused",
            |it| &mut it.drop_unused,
            "Remove the declarations of resources and vertex attributes that nothing uses",
        ),
        Row::new(
            "no-fragment",
            |it| &mut it.no_fragment,
            "No stage follows the last one given, as in a depth pass, so its uncaptured varyings go",
        ),
        Row::new("smallest", |it| &mut it.smallest, SMALLEST),
        Row::new(
            "max-slots",
            |it| &mut it.max_slots,
            "Add only as much arithmetic as fitting into N slots takes, with --fast-math if need be; fail if no way is found",
        )
        .takes("N"),
        Row::new("strip", |it| &mut it.strip, "Drop names, lines and debug information"),
        Row::new("validate-each", |it| &mut it.validate_each, "Check the IR after every step of linking"),
        Row::new("print-after", |it| &mut it.print_after, "Print the stages as text IR after this step of linking")
            .takes("STEP"),
    ];
}

type Row = Setting<Options>;

const FAST_MATH: &str = "\
Let floats be reassociated and moved across interpolation, which can change the picture

The picture is then the same only up to rounding, which large or cancelling values magnify. Texture coordinates that \
are rebuilt from a position 100,000 units from the origin keep about two decimals, so the texture wobbles. Positions, \
written depth and invariant outputs never change.";

const UNIFORM: &str = "\
Fix a uniform that never changes, such as opacity=1 or uvTransform=identity

NAME may reach into the uniform, as lights[0].colour.rgb does, or be its place: SET:BINDING:OFFSET, or push:OFFSET. \
VALUE has one number for each scalar, with commas between them and a matrix column by column. Layouts stay, and the \
application goes on supplying the value.";

const MEDIUMP: &str = "\
Let these varyings cross in 16 bits, or with `auto` the unit vectors and colours

Separate names with commas. They become RelaxedPrecision, which halves their bytes on phones and changes the picture \
slightly there. The report gives the error of each. `auto` never takes a position or a texture coordinate.";

const SMALLEST: &str = "\
Take the smallest interface, to fit a limit or to save bandwidth at any price; implies --fast-math

It moves arithmetic from each vertex to each fragment, so most shaders get slower. To meet a limit on slots, prefer \
--max-slots, which moves only as much as that takes.";

impl Options {
    /// Whether floats may change everywhere: under `fast_math` or `smallest`, unless `exact` is set.
    pub fn is_fast_math(&self) -> bool {
        (self.fast_math || self.smallest) && !self.exact
    }

    /// Whether `visible` lets `stage` see all of `resource`.
    pub(super) fn shows(&self, stage: Stage, resource: &Resource) -> bool {
        self.visible.iter().any(|visibility| visibility.shows(stage, resource))
    }
}

/// The form of the interface that the linker writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Target {
    /// One whole vector per slot.
    #[default]
    Vulkan,
    /// Also within what SPIRV-Cross and naga take.
    Portable,
    /// One variable per component.
    Scalar,
    /// Modules of `ARB_gl_spirv`, with loose uniforms.
    OpenGl,
    /// WGSL, which `stagelink_wgsl::link` writes. [`link`](crate::link) gives only SPIR-V, and refuses it.
    WebGpu,
}

impl Choice for Target {
    const CHOICES: &'static [(Target, &'static str, &'static str)] = &[
        (Target::Vulkan, "vulkan", "One whole vector per slot"),
        (Target::Portable, "portable", "Also within what SPIRV-Cross and naga take"),
        (Target::Scalar, "scalar", "One variable per component"),
        (Target::OpenGl, "opengl", "Modules of ARB_gl_spirv, with loose uniforms"),
        (Target::WebGpu, "webgpu", "WGSL in place of SPIR-V"),
    ];
}

/// A value for one specialization constant of one stage.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Specialization {
    /// The stage that declares the constant.
    pub stage: Stage,
    /// Its `SpecId`.
    pub id: u32,
    /// `true`, `false` or a number, read as the constant's type.
    pub value: String,
}

impl Specialization {
    /// Fixes constant `id` of `stage`. The value is a `bool`, a number, or the text of one.
    pub fn new(stage: Stage, id: u32, value: impl ToString) -> Specialization {
        Specialization { stage, id, value: value.to_string() }
    }
}

/// Reads `STAGE:ID=VALUE`.
impl FromStr for Specialization {
    type Err = String;

    fn from_str(text: &str) -> Result<Specialization, String> {
        let form = || "expected STAGE:ID=VALUE, such as frag:0=true".to_owned();
        let (stage, rest) = text.split_once(':').ok_or_else(form)?;
        let (id, value) = rest.split_once('=').ok_or_else(form)?;
        let stage = stage.trim().parse()?;
        let id = id.trim().parse().map_err(|_| format!("`{id}` is not the number of a constant_id"))?;
        if value.trim().is_empty() {
            return Err(form());
        }
        Ok(Specialization::new(stage, id, value.trim()))
    }
}

impl fmt::Display for Specialization {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}={}", self.stage.extension(), self.id, self.value)
    }
}

impl Item for Specialization {
    fn overrides(&self, earlier: &Specialization) -> bool {
        (self.stage, self.id) == (earlier.stage, earlier.id)
    }
}

/// A value for a uniform that never changes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Uniform {
    /// Its name, such as `material.tint` or `lights[0].colour.rgb`, or its place: `SET:BINDING:OFFSET` or `push:OFFSET`.
    pub name: String,
    /// A number for each scalar, with commas between them and a matrix column by column, or `identity`.
    pub value: String,
}

impl Uniform {
    /// Fixes the uniform of this name. The value is a `bool`, a number, or text such as `"1, 0.5, 0"`.
    pub fn new(name: impl Into<String>, value: impl ToString) -> Uniform {
        Uniform { name: name.into(), value: value.to_string() }
    }

    /// Fixes what starts `offset` bytes into a uniform buffer.
    pub fn at(set: u32, binding: u32, offset: u32, value: impl ToString) -> Uniform {
        Uniform::new(format!("{set}:{binding}:{offset}"), value)
    }
}

/// Reads `NAME=VALUE`.
impl FromStr for Uniform {
    type Err = String;

    fn from_str(text: &str) -> Result<Uniform, String> {
        match text.split_once('=').map(|(name, value)| (name.trim(), value.trim())) {
            Some((name, value)) if !name.is_empty() && !value.is_empty() => Ok(Uniform::new(name, value)),
            _ => Err("expected NAME=VALUE, such as opacity=1 or 0:2:16=1,0.5,0".into()),
        }
    }
}

impl fmt::Display for Uniform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.name, self.value)
    }
}

impl Item for Uniform {
    fn overrides(&self, earlier: &Uniform) -> bool {
        self.name == earlier.name
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_come_back_from_their_flags() {
        let flags = ["--target=scalar", "--fast-math", "--spec=frag:1=2", "--spec=vert:1=3", "--max-slots=4"];
        let mut options = Options::default();
        for flag in ["spec=frag:1=0", "strip", "strip=false"].iter().chain(&flags) {
            options.set_flag(flag).unwrap();
        }
        assert_eq!(options.flags(), flags);
        assert_eq!((options.target, options.fast_math, options.max_slots), (Target::Scalar, true, Some(4)));
    }

    #[test]
    fn a_wrong_flag_is_named() {
        for (flag, message) in [
            ("fast", "there is no option `fast`"),
            ("print-after", "print-after needs a value"),
            ("strip=1", "strip: expected true or false"),
            ("max-slots=-1", "max-slots: expected a count"),
            ("target=metal", "target: unknown value `metal`, expected one of vulkan, "),
            ("spec=pixel:0=1", "spec: `pixel` is not a stage"),
        ] {
            let error = Options::default().set_flag(flag).unwrap_err().to_string();
            assert!(error.starts_with(message), "{error}");
        }
    }
}
