//! Compiling GLSL with glslang.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use stagelink::Stage;
use stagelink::settings::Choice;

use crate::failure::Failure;
use crate::file::{read_text, read_words};
use crate::language::{stage_in_name, stage_named};
use crate::options::{SourceOptions, TargetEnv};
use crate::tool::{Tool, scratch_folder};

const GLSLANG: Tool = Tool { program: "glslang", apt_package: "glslang-tools", brew_package: "glslang" };

/// The glslang of Debian 12, Ubuntu 22.04 and older SDKs has only this name.
const OLD_GLSLANG: Tool = Tool { program: "glslangValidator", ..GLSLANG };

const INCLUDE_EXTENSION: &str = "GL_GOOGLE_include_directive";

/// Returns the module and the files that it includes.
pub fn compile(
    path: &Path,
    stated: Option<Stage>,
    options: &SourceOptions,
) -> Result<(Vec<u32>, Vec<PathBuf>), Failure> {
    let text = read_text(path)?;
    if text.trim().is_empty() {
        return Err(Failure::at(path, "the file is empty"));
    }
    let Some(stage) = stage_of(path, stated, &text) else {
        return Err(Failure::at(path, "its name tells no stage; state one as in FILE@vert, or call it NAME.vert"));
    };
    let scratch = scratch_folder()?;
    let (module, depfile) = (scratch.path().join("out.spv"), scratch.path().join("out.d"));
    let mut args: Vec<OsString> = ["--quiet", "-S", stage.extension()].map(Into::into).into();
    args.extend(["-o".into(), module.clone().into(), "--depfile".into(), depfile.clone().into()]);
    if directives(&text, "include").next().is_some()
        && !directives(&text, "extension").any(|rest| rest.starts_with(INCLUDE_EXTENSION))
    {
        args.push(format!("-P#extension {INCLUDE_EXTENSION} : enable").into());
    }
    args.extend(options.macros_of(stage).map(|define| joined("-D", define.to_string())));
    args.extend(options.include.iter().map(|folder| joined("-I", folder)));
    // glslang has no `--`, so a name must not look like a flag.
    let source = if path.to_string_lossy().starts_with('-') { Path::new(".").join(path) } else { path.into() };
    args.push(source.clone().into());

    let mut complaints = None;
    for env in environments(stage, options) {
        let args = [&["--target-env".into(), env.name().into()], &args[..]].concat();
        let result = GLSLANG.start(&args).or_else(|_| OLD_GLSLANG.start(&args));
        complaints = GLSLANG.complaints(result, path)?;
        if !complaints.as_deref().is_some_and(asks_for_newer_spirv) {
            break;
        }
    }
    if let Some(said) = complaints {
        return Err(Failure::at(path, format_args!("glslang cannot compile it as the {stage} stage"))
            .with_details(&errors(&said)));
    }
    let mut includes = prerequisites(&read_text(&depfile)?);
    includes.retain(|file| *file != source);
    Ok((read_words(&module)?, includes))
}

/// The stage that the user stated, or else the one that the file's name tells, or else its `#pragma shader_stage`.
pub fn stage_of(path: &Path, stated: Option<Stage>, text: &str) -> Option<Stage> {
    let in_pragma = |rest: &str| {
        stage_named(rest.strip_prefix("shader_stage")?.trim_start().strip_prefix('(')?.split_once(')')?.0.trim())
    };
    stated.or_else(|| stage_in_name(path)).or_else(|| directives(text, "pragma").find_map(in_pragma))
}

/// What follows each `#name` in a source.
fn directives<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = &'a str> {
    let rest_of = move |line: &'a str| line.trim_start().strip_prefix('#')?.trim_start().strip_prefix(name);
    text.split(['\n', '\r']).filter_map(rest_of).map(str::trim_start)
}

fn joined(flag: &str, value: impl Into<OsString>) -> OsString {
    [flag.into(), value.into()].into_iter().collect()
}

/// The environments to try, oldest first.
fn environments(stage: Stage, options: &SourceOptions) -> &[TargetEnv] {
    let needs_spirv_1_4 = matches!(stage, Stage::Task | Stage::Mesh) || stage > Stage::Compute;
    match options.target_env {
        Some(_) => options.target_env.as_slice(),
        None if needs_spirv_1_4 => &[TargetEnv::Vulkan12, TargetEnv::Vulkan13],
        None => &[TargetEnv::Vulkan10, TargetEnv::Vulkan11, TargetEnv::Vulkan12, TargetEnv::Vulkan13],
    }
}

fn asks_for_newer_spirv(said: &str) -> bool {
    said.contains("requires SPIR-V 1.") || said.contains("targeted SPIR-V version")
}

/// What glslang said, without its closing remarks, and with the cause of an error that it cannot name.
fn errors(said: &str) -> String {
    let lines = said.lines().map(str::trim_end).take_while(|line| !line.contains("No code generated"));
    let explained = |line: &str| format!("{line}{}\n", encoding_hint(line).unwrap_or(""));
    lines.filter(|line| !line.is_empty() && !line.contains("is not generated")).map(explained).collect()
}

/// glslang reports a byte-order mark as a stray token on the first line.
fn encoding_hint(error: &str) -> Option<&'static str> {
    let (file, cause) = error.strip_prefix("ERROR: ")?.split_once(":1: ")?;
    match fs::read(file).ok().filter(|_| cause.contains("unexpected token"))?[..] {
        [0xef, 0xbb, 0xbf, ..] => Some("; glslang takes no byte-order mark in an included file"),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Some("; glslang takes no UTF-16, so save the file as UTF-8"),
        _ => None,
    }
}

/// The files after the colon of the one Make rule that glslang writes.
fn prerequisites(rule: &str) -> Vec<PathBuf> {
    let mut files = vec![String::new()];
    let mut chars = rule.split_once("out.spv: ").map_or("", |(_, files)| files).trim_end().chars();
    while let Some(c) = chars.next() {
        let file = files.last_mut().expect("never empty");
        match c {
            ' ' => files.push(String::new()),
            '\\' | '$' => file.extend(chars.next()),
            _ => file.push(c),
        }
    }
    files.into_iter().filter(|file| !file.is_empty()).map(|file| file.trim_start_matches("./").into()).collect()
}
