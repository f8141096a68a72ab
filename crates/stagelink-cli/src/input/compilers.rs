//! Compiling GLSL and SPIR-V assembly with the tools on PATH.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use clap::{Args, ValueEnum, ValueHint};
use serde::Deserialize;
use stagelink::Stage;
use tempfile::TempDir;

use super::file::{read_text, read_words};
use crate::failure::{At, Failure};

/// How to compile stages that are given as source.
#[derive(Args, Clone, Debug, Default, PartialEq, Eq, Hash)]
#[command(next_help_heading = "Sources")]
pub struct SourceOptions {
    /// Define a GLSL macro
    #[arg(long, short = 'D', value_name = "NAME[=VALUE]", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub define: Vec<String>,
    /// Look for GLSL includes in this folder
    #[arg(long, short = 'I', value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub include: Vec<PathBuf>,
    /// The environment to compile sources for [default: vulkan1.0, or vulkan1.2 for mesh and ray stages]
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
    fn name(self) -> String {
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

struct Tool {
    program: &'static str,
    apt_package: &'static str,
    brew_package: &'static str,
}

const GLSLANG: Tool = Tool { program: "glslang", apt_package: "glslang-tools", brew_package: "glslang" };
const SPIRV_AS: Tool = Tool { program: "spirv-as", apt_package: "spirv-tools", brew_package: "spirv-tools" };

/// The glslang of Debian 12, Ubuntu 22.04 and older SDKs has only this name.
const OLD_GLSLANG: Tool = Tool { program: "glslangValidator", ..GLSLANG };

impl Tool {
    fn start(&self, args: &[OsString]) -> io::Result<Output> {
        Command::new(self.program).args(args).stdin(Stdio::null()).output()
    }

    /// What the tool printed, if it rejected `source`.
    fn complaints(&self, result: io::Result<Output>, source: &Path) -> Result<Option<String>, Failure> {
        let Tool { program, apt_package, brew_package } = self;
        match result {
            Ok(output) if output.status.success() => Ok(None),
            Ok(output) => Ok(Some(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())),
            Err(error) if error.kind() == ErrorKind::NotFound => Err(Failure::at(
                source,
                format_args!(
                    "compiling it needs {program}, which is not on PATH; install the Vulkan SDK, \
                     or run `apt install {apt_package}` or `brew install {brew_package}`"
                ),
            )),
            Err(error) => Err(Failure::at(source, format_args!("cannot run {program}: {error}"))),
        }
    }
}

fn joined(flag: &str, value: impl Into<OsString>) -> OsString {
    [flag.into(), value.into()].into_iter().collect()
}

fn scratch_folder() -> Result<TempDir, Failure> {
    TempDir::with_prefix("stagelink-").at(&std::env::temp_dir())
}

/// Returns the module and the files that it includes.
pub fn compile_glsl(path: &Path, stage: Stage, options: &SourceOptions) -> Result<(Vec<u32>, Vec<PathBuf>), Failure> {
    let text: String = read_text(path)?;
    let scratch: TempDir = scratch_folder()?;
    let (module, depfile): (PathBuf, PathBuf) = (scratch.path().join("out.spv"), scratch.path().join("out.d"));
    let needs_spirv_1_4: bool = matches!(stage, Stage::Task | Stage::Mesh) || stage > Stage::Compute;
    let env: TargetEnv =
        options.target_env.unwrap_or(if needs_spirv_1_4 { TargetEnv::Vulkan12 } else { TargetEnv::Vulkan10 });
    let mut args: Vec<OsString> =
        ["--quiet", "--target-env", &env.name(), "-S", stage.extension()].map(Into::into).into();
    args.extend(["-o".into(), module.clone().into(), "--depfile".into(), depfile.clone().into()]);
    if text.contains("#include") && !text.contains("GL_GOOGLE_include_directive") {
        args.push("-P#extension GL_GOOGLE_include_directive : enable".into());
    }
    // glslang refuses a second value for a macro, so only the last one of each name is passed.
    let defines: BTreeMap<Option<&str>, &String> =
        options.define.iter().map(|define: &String| (define.split('=').next(), define)).collect();
    args.extend(defines.into_values().map(|define: &String| joined("-D", define)));
    args.extend(options.include.iter().map(|folder: &PathBuf| joined("-I", folder)));
    // glslang has no `--`, so a name must not look like a flag.
    let source: PathBuf = if path.to_string_lossy().starts_with('-') { Path::new(".").join(path) } else { path.into() };
    args.push(source.clone().into());

    let result: io::Result<Output> = GLSLANG.start(&args).or_else(|_| OLD_GLSLANG.start(&args));
    if let Some(said) = GLSLANG.complaints(result, path)? {
        return Err(Failure::at(path, "glslang cannot compile it").with_details(&glslang_errors(&said)));
    }
    let mut includes: Vec<PathBuf> = prerequisites(&read_text(&depfile)?);
    includes.retain(|file: &PathBuf| *file != source);
    Ok((read_words(&module)?, includes))
}

/// What glslang said, without its closing remarks, and with the cause of an error that it cannot name.
fn glslang_errors(said: &str) -> String {
    let mut errors: String = String::new();
    for line in
        said.lines().filter(|line: &&str| !line.contains("No code generated") && !line.contains("is not generated"))
    {
        errors += line.trim_end();
        let file: Option<&str> = line.strip_prefix("ERROR: ").and_then(|rest: &str| Some(rest.split_once(":1: ")?.0));
        if file.is_some_and(|file: &str| {
            fs::read(file).is_ok_and(|bytes: Vec<u8>| bytes.starts_with("\u{feff}".as_bytes()))
        }) && line.contains("unexpected token")
        {
            errors += "; glslang takes no byte-order mark in an included file";
        }
        errors.push('\n');
    }
    errors
}

/// The files after the colon of the one Make rule that glslang writes.
fn prerequisites(rule: &str) -> Vec<PathBuf> {
    let mut files: Vec<String> = vec![String::new()];
    let mut chars: std::str::Chars<'_> =
        rule.split_once("out.spv: ").map_or("", |(_, files): (&str, &str)| files).trim_end().chars();
    while let Some(c) = chars.next() {
        let file: &mut String = files.last_mut().expect("never empty");
        match c {
            ' ' => files.push(String::new()),
            '\\' | '$' => file.extend(chars.next()),
            _ => file.push(c),
        }
    }
    files
        .into_iter()
        .filter(|file: &String| !file.is_empty())
        .map(|file: String| file.trim_start_matches("./").into())
        .collect()
}

pub fn assemble(path: &Path, options: &SourceOptions) -> Result<Vec<u32>, Failure> {
    let text: String = read_text(path)?;
    let scratch: TempDir = scratch_folder()?;
    let (source, module): (PathBuf, PathBuf) = (scratch.path().join("in.spvasm"), scratch.path().join("out.spv"));
    // spirv-as takes no byte-order mark, so it gets a clean copy.
    fs::write(&source, &text).at(&source)?;
    let mut args: Vec<OsString> = vec![source.into(), "-o".into(), module.clone().into()];
    let stated_version =
        || text.lines().take(8).find_map(|line: &str| line.strip_prefix("; Version: 1.")?.trim().parse().ok());
    let minor: u8 = options.target_env.map(TargetEnv::spirv_minor_version).or_else(stated_version).unwrap_or(0);
    args.extend(["--target-env".into(), format!("spv1.{minor}").into()]);
    if let Some(said) = SPIRV_AS.complaints(SPIRV_AS.start(&args), path)? {
        // It prints `error: LINE: COLUMN: cause`, without the file.
        let said: &str = said.trim().trim_start_matches("error: ");
        return Err(match said.splitn(3, ": ").collect::<Vec<&str>>()[..] {
            [line, column, cause] if line.parse::<u32>().is_ok() => {
                Failure::new(format_args!("{}:{line}:{column}: {cause}", path.display()))
            }
            _ => Failure::at(path, said),
        });
    }
    read_words(&module)
}
