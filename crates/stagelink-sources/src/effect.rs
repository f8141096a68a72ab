//! Finds the options for sources that have no effect on the stages at hand.

use crate::failure::Failure;
use crate::file::read_text;
use crate::glsl;
use crate::language::Language;
use crate::options::{Define, SourceOptions};
use crate::stage_arg::StageArg;
use crate::stage_file::StageFile;

/// A warning for each option that none of `stages` takes. Fails for an override that no WGSL among them has.
///
/// A file that cannot be read passes, since its own error says more.
pub fn check_effect(options: &SourceOptions, stages: &[StageArg]) -> Result<Vec<String>, Failure> {
    let written_in = |language| stages.iter().filter(move |it| Language::of(&it.path, it.entry.stage) == language);
    let has = |language| written_in(language).next().is_some();
    let mut warnings = Vec::new();
    let mut warn =
        |option: &str, lacking: &str| warnings.push(format!("{option} has no effect, since no stage is {lacking}"));
    for define in &options.define {
        let takes_macro = |file: &StageArg| {
            let stage_of = |text: String| glsl::stage_of(&file.path, file.entry.stage, &text);
            define.stage.is_none()
                || read_text(&file.path).ok().and_then(stage_of).is_none_or(|it| define.stage == Some(it))
        };
        if written_in(Language::Glsl).any(takes_macro) {
            continue;
        }
        match define.stage {
            Some(stage) if !has(Language::Wgsl) => warn(&format!("-D {define}"), &format!("a {stage} stage in GLSL")),
            None if !has(Language::Wgsl) => warn(&format!("-D {define}"), "GLSL or WGSL"),
            _ => find_override(define, written_in(Language::Wgsl))?,
        }
    }
    if !options.include.is_empty() && !has(Language::Glsl) {
        warn("-I", "GLSL");
    }
    if options.target_env.is_some() && ![Language::Glsl, Language::Assembly, Language::Wgsl].into_iter().any(has) {
        warn("--target-env", "GLSL, assembly or WGSL");
    }
    if options.keep_coordinate_space && !has(Language::Wgsl) {
        warn("--keep-coordinate-space", "WGSL");
    }
    Ok(warnings)
}

fn find_override<'a>(define: &Define, files: impl Iterator<Item = &'a StageArg>) -> Result<(), Failure> {
    let fail = |cause: &str| Err(Failure::new(format_args!("-D {define}: {cause}")));
    if define.stage.is_some() {
        return fail("a WGSL override has one value in all stages; leave the stage out, or use --spec");
    }
    // Under this target it is only parsed.
    let options = SourceOptions { target: stagelink::Target::WebGpu, ..SourceOptions::default() };
    let mut known = Vec::new();
    for file in files {
        match StageFile::read(&file.path, None, &options) {
            Ok(file) if !file.overrides.contains(&define.name) => known.extend(file.overrides),
            _ => return Ok(()),
        }
    }
    known.sort();
    known.dedup();
    fail(&match &known[..] {
        [] => "the WGSL has no overrides".to_owned(),
        known => format!("the WGSL has no such override, only {}", known.join(", ")),
    })
}
