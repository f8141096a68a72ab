//! Translates pipelines with SPIRV-Cross and naga, before and after linking for the portable target.

use std::error::Error;

use naga::back::wgsl::{WriterFlags, write_string};
use naga::front::spv;
use naga::valid::{Capabilities, ValidationFlags, Validator};
use stagelink::{Options, Target};
use stagelink_testkit::tools::{command, run};
use stagelink_testkit::{to_bytes, to_words};

/// A language that SPIR-V is translated to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// Metal Shading Language 2.3.
    Msl,
    /// HLSL for shader model 6.0.
    Hlsl,
    /// GLSL ES 3.10.
    Essl310,
    /// GLSL ES 3.00, which WebGL 2 takes.
    Essl300,
    /// WGSL.
    Wgsl,
    /// WGSL, after spirv-opt has split the combined image samplers that naga does not take.
    WgslSplit,
}

impl Language {
    /// The languages that need no other tool first.
    pub const DIRECT: [Language; 5] =
        [Language::Msl, Language::Hlsl, Language::Essl310, Language::Essl300, Language::Wgsl];

    /// The text of each module, or the first complaint.
    pub fn translate(self, modules: &[Vec<u32>]) -> Result<Vec<String>, String> {
        let arguments: &[&str] = match self {
            Language::Msl => &["--msl", "--msl-version", "20300"],
            Language::Hlsl => &["--hlsl", "--shader-model", "60", "--hlsl-enable-compat"],
            Language::Essl310 => &["--es", "--version", "310"],
            Language::Essl300 => &["--es", "--version", "300"],
            Language::WgslSplit => {
                return modules.iter().map(|words| to_wgsl(&split_samplers(words)?)).collect();
            }
            Language::Wgsl => return modules.iter().map(|words| to_wgsl(words)).collect(),
        };
        let cross = |words: &Vec<u32>| run(command("spirv-cross").arg("-").args(arguments), &to_bytes(words));
        modules.iter().map(|words| Ok(String::from_utf8_lossy(&cross(words)?).into_owned())).collect()
    }
}

fn split_samplers(words: &[u32]) -> Result<Vec<u32>, String> {
    let passes = ["--split-combined-image-sampler", "--resolve-binding-conflicts", "--skip-validation"];
    run(command("spirv-opt").args(passes).args(["-", "-o", "-"]), &to_bytes(words)).map(|bytes| to_words(&bytes))
}

fn to_wgsl(words: &[u32]) -> Result<String, String> {
    let translate = || -> Result<String, Box<dyn Error>> {
        let module = spv::parse_u8_slice(&to_bytes(words), &spv::Options::default())?;
        let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module)?;
        Ok(write_string(&module, &info, WriterFlags::empty())?)
    };
    let with_causes = |error: Box<dyn Error>| {
        let chain = std::iter::successors(Some(&*error), |&error| error.source());
        chain.map(ToString::to_string).collect::<Vec<String>>().join(": ")
    };
    std::panic::catch_unwind(translate).map_err(|_| "naga panicked".to_owned())?.map_err(with_causes)
}

/// Links for the portable target.
pub fn link_portable(modules: &[Vec<u32>]) -> Result<Vec<Vec<u32>>, stagelink::Error> {
    let mut options = Options::default();
    options.target = Target::Portable;
    stagelink::link(modules, &options).map(|linked| linked.modules)
}

/// Whether all stages of a pipeline translate to one language.
#[derive(Clone, Debug)]
pub struct Verdict {
    /// The language.
    pub language: Language,
    /// Whether they do as they were compiled.
    pub before: bool,
    /// Why they do not after linking, if so.
    pub complaint_after: Option<String>,
}

/// Links a pipeline and tries each language on both forms.
pub fn try_languages(modules: &[Vec<u32>], languages: &[Language]) -> Result<Vec<Verdict>, stagelink::Error> {
    let linked = link_portable(modules)?;
    let judge = |&language: &Language| Verdict {
        language,
        before: language.translate(modules).is_ok(),
        complaint_after: language.translate(&linked).err(),
    };
    Ok(languages.iter().map(judge).collect())
}
