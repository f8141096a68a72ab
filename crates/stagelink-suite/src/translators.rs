//! Holds the portable target to its promise: what a translator got right before linking, it gets right after.

use std::error::Error;
use std::fs;

use naga::back::wgsl::{WriterFlags, write_string};
use naga::front::spv;
use naga::valid::{Capabilities, ValidationFlags, Validator};
use stagelink::ir::Module;
use stagelink::report::Report;
use stagelink::{Options, Stage, Target};
use stagelink_testkit::tools::{command, run};
use stagelink_testkit::{to_bytes, to_words};
use stagelink_verify::{Specialization, Verdict, Verifier};
use stagelink_wgsl::Input;

/// The verifier's effort on a translation, and on the unlinked one before linking is blamed for a fault.
const SCENES: u32 = 2;
const SCENES_BEFORE_BLAME: u32 = 16;

/// A language that SPIR-V is translated to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Language {
    /// Metal Shading Language 2.3.
    Msl,
    /// HLSL for shader model 6.0.
    Hlsl,
    /// GLSL ES 3.10.
    Essl310,
    /// GLSL ES 3.00, which WebGL 2 takes. The stages must also link by name.
    Essl300,
    /// GLSL for Vulkan, which is compiled again and run.
    Glsl,
    /// WGSL, which is compiled again and run. spirv-opt first splits the combined samplers that naga does not take.
    Wgsl,
}

impl Language {
    /// The text of a module, or the complaint.
    pub fn translate(self, words: &[u32]) -> Result<String, String> {
        let arguments: &[&str] = match self {
            Language::Msl => &["--msl", "--msl-version", "20300"],
            Language::Hlsl => &["--hlsl", "--shader-model", "60", "--hlsl-enable-compat"],
            Language::Essl310 => &["--es", "--version", "310"],
            Language::Essl300 => &["--es", "--version", "300"],
            Language::Glsl => &["--vulkan-semantics", "--no-es", "--version", "460"],
            Language::Wgsl => return to_wgsl(words),
        };
        let text = run(command("spirv-cross").arg("-").args(arguments), &to_bytes(words))?;
        Ok(String::from_utf8_lossy(&text).into_owned())
    }

    /// What is wrong with the translation of these modules together.
    pub fn check(self, modules: &[Vec<u32>]) -> Result<(), String> {
        self.check_in(SCENES, modules)
    }

    fn check_in(self, scenes: u32, modules: &[Vec<u32>]) -> Result<(), String> {
        match (self, modules) {
            (Language::Essl300, [vertex, fragment]) => {
                link_by_name(&self.translate(vertex)?, &self.translate(fragment)?)
            }
            _ => modules.iter().try_for_each(|words| self.check_module(scenes, words)),
        }
    }

    fn check_module(self, scenes: u32, words: &[u32]) -> Result<(), String> {
        match self {
            Language::Glsl => {
                let stage = Module::read(words).map_err(text)?.entry_points().next().ok_or("no entry point")?.1;
                compare(words, &compile_glsl(&self.translate(words)?, stage.extension())?, &[], scenes)
            }
            Language::Wgsl => {
                let split = split_samplers(words)?;
                // naga's operands have no effects, and a branch on an undefined value would count as a difference.
                let wgsl = self.translate(&split)?.replace(" || ", " | ").replace(" && ", " & ");
                let both = stagelink_wgsl::comparable(Input::Spirv(&split), &wgsl, &Report::default());
                let both = both.map_err(text)?;
                compare(&both.before, &both.after, &both.specializations, scenes)
            }
            _ => self.translate(words).map(drop),
        }
    }
}

fn text(error: impl ToString) -> String {
    error.to_string()
}

fn compile_glsl(glsl: &str, stage: &str) -> Result<Vec<u32>, String> {
    let output = tempfile::NamedTempFile::new().map_err(text)?;
    let arguments = ["--stdin", "--target-env", "vulkan1.2", "-S", stage, "-o"];
    run(command("glslangValidator").args(arguments).arg(output.path()), with_precise_position(glsl).as_bytes())?;
    // glslang loads an image before the branches of a `?:` among the operands. Writing loads it again behind them.
    Module::read(&to_words(&fs::read(output).map_err(text)?)).and_then(|module| module.write()).map_err(text)
}

/// `gl_FragCoord` is `highp` in GLSL ES, but glslang gives it no precision in other versions.
fn with_precise_position(glsl: &str) -> String {
    if !glsl.contains("gl_FragCoord") || glsl.contains("in vec4 gl_FragCoord") {
        return glsl.to_owned();
    }
    let directives = glsl.split_inclusive('\n').take_while(|line| line.starts_with('#') || line.trim().is_empty());
    let (head, body) = glsl.split_at(directives.map(str::len).sum());
    format!("{head}highp vec4 frag_coord = gl_FragCoord;\n{}", body.replace("gl_FragCoord", "frag_coord"))
}

/// Bit for bit, or else with the rounding that a back end is allowed.
fn compare(
    module: &[u32],
    translation: &[u32],
    fixed: &[stagelink::Specialization],
    scenes: u32,
) -> Result<(), String> {
    let mut options = stagelink_verify::Options::default();
    (options.spirv_val, options.scenes) = (false, scenes);
    for constant in fixed {
        let stage = stagelink_verify::Stage::from_extension(constant.stage.extension()).ok_or("an unknown stage")?;
        options.specializations.push(Specialization::new(stage, constant.id, &constant.value));
    }
    let mut judge = |is_lenient| {
        // glslang makes a branch of a `?:` that was a selection, which may take an undefined condition.
        (options.lowered, options.skips_undefined_branches) = (is_lenient, is_lenient);
        let outcome = Verifier::without_device().compare([module], [translation], &options).map_err(text)?;
        if outcome.verdict == Verdict::Same { Ok(()) } else { Err(outcome.to_string()) }
    };
    judge(false).or_else(|_| judge(true))
}

/// glslang lets an input without an output pass, which WebGL does not.
fn link_by_name(vertex: &str, fragment: &str) -> Result<(), String> {
    let declarations = |text: &str, direction: &str| -> Vec<String> {
        let lines = text.lines().filter(|line| !line.starts_with("layout") && line.ends_with(';'));
        let lines = lines.map(|line| line.split(' ').collect::<Vec<_>>()).filter(|words| words.contains(&direction));
        let is_compared = |word: &&str| ![direction, "highp", "mediump", "invariant", "centroid"].contains(word);
        lines.map(|words| words.into_iter().filter(is_compared).collect::<Vec<_>>().join(" ")).collect()
    };
    let outputs = declarations(vertex, "out");
    if let Some(input) = declarations(fragment, "in").iter().find(|input| !outputs.contains(input)) {
        return Err(format!("there is no output `{input}` among {outputs:?}"));
    }
    let folder = tempfile::tempdir().map_err(text)?;
    fs::write(folder.path().join("a.vert"), vertex)
        .and(fs::write(folder.path().join("a.frag"), fragment))
        .map_err(text)?;
    run(command("glslangValidator").current_dir(&folder).args(["-l", "a.vert", "a.frag"]), &[]).map(drop)
}

fn split_samplers(words: &[u32]) -> Result<Vec<u32>, String> {
    let passes = ["--split-combined-image-sampler", "--resolve-binding-conflicts", "--skip-validation"];
    run(command("spirv-opt").args(passes).args(["-", "-o", "-"]), &to_bytes(words)).map(|bytes| to_words(&bytes))
}

fn to_wgsl(words: &[u32]) -> Result<String, String> {
    let translate = || -> Result<String, Box<dyn Error>> {
        let options = spv::Options { adjust_coordinate_space: false, ..spv::Options::default() };
        let module = spv::parse_u8_slice(&to_bytes(words), &options)?;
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
pub fn link_portable(modules: &[Vec<u32>], mut options: Options) -> Result<Vec<Vec<u32>>, stagelink::Error> {
    options.target = Target::Portable;
    stagelink::link(modules, &options).map(|linked| linked.modules)
}

/// What linking did to one translation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// It is right after linking.
    Right,
    /// It was right before linking, and this is wrong after it.
    Lost(String),
    /// It was never right, for this reason.
    Never(String),
}

/// One item for each module, or under `Essl300` one for the pipeline. None if the language lacks one of the stages.
pub fn changes(language: Language, old: &[Vec<u32>], linked: &[Vec<u32>]) -> Vec<Change> {
    // Where the pipeline has a stage that the language lacks, no translation of its other stages is of use.
    let is_plain = |words: &Vec<u32>| {
        Module::read(words).is_ok_and(|module| {
            module.entry_points().all(|(_, stage, _)| matches!(stage, Stage::Vertex | Stage::Fragment))
        })
    };
    if matches!(language, Language::Wgsl | Language::Essl300) && !old.iter().all(is_plain) {
        return Vec::new();
    }
    let size = if language == Language::Essl300 { old.len() } else { 1 };
    let judge = |(old, linked)| match language.check(linked) {
        Ok(()) => Change::Right,
        Err(complaint) if language.check_in(SCENES_BEFORE_BLAME, old).is_ok() => Change::Lost(complaint),
        Err(complaint) => Change::Never(complaint),
    };
    old.chunks(size).zip(linked.chunks(size)).map(judge).collect()
}
