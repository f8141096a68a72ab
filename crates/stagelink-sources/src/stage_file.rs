//! Reading the stages that a user names, whatever language they are in.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use stagelink::ir::Module;
use stagelink::{Input, Stage, Target};

use crate::failure::{At, Failure};
use crate::file::{read_text, read_words};
use crate::link::LinkError;
use crate::options::SourceOptions;
use crate::{assembly, glsl, wgsl};

/// A file as SPIR-V, and which of its entry points were asked for.
#[derive(Clone, Default)]
pub struct StageFile {
    /// As it was given.
    pub path: PathBuf,
    /// Empty if the file was named without an entry point.
    pub entries: Vec<String>,
    /// In the file's own byte order, which the library recognizes. Empty for WGSL that is to stay WGSL.
    pub words: Vec<u32>,
    /// The other files that its compiler read.
    pub includes: Vec<PathBuf>,
    /// The names and ids of the overrides, if it is WGSL.
    pub overrides: Vec<String>,
    /// A sentence for each way in which `words` differs from what WGSL said.
    pub adjustments: Vec<String>,
    /// The source, if it is WGSL that is to stay WGSL.
    pub wgsl: Option<Arc<wgsl::Source>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Language {
    Spirv,
    Glsl(Stage),
    Assembly,
    TextIr,
    Wgsl,
}

impl Language {
    fn of(path: &Path) -> Result<Language, Failure> {
        let extension = |path: &Path| path.extension().and_then(OsStr::to_str).unwrap_or("").to_ascii_lowercase();
        match extension(path).as_str() {
            "spvasm" => Ok(Language::Assembly),
            "sir" => Ok(Language::TextIr),
            "wgsl" => Ok(Language::Wgsl),
            "glsl" => Stage::from_extension(&extension(&path.with_extension("")))
                .map(Language::Glsl)
                .ok_or_else(|| Failure::at(path, "its name must tell its stage, as NAME.vert or NAME.vert.glsl does")),
            other => Ok(Stage::from_extension(other).map_or(Language::Spirv, Language::Glsl)),
        }
    }
}

impl StageFile {
    /// Reads a SPIR-V module, or compiles a source, as its extension says.
    pub fn read(path: &Path, options: &SourceOptions) -> Result<StageFile, Failure> {
        let (words, includes) = match Language::of(path)? {
            Language::Spirv => (read_words(path)?, Vec::new()),
            Language::Glsl(stage) => glsl::compile(path, stage, options)?,
            Language::Assembly => (assembly::assemble(path, options)?, Vec::new()),
            Language::TextIr => (read_module(path, options)?.0.write().at(path)?, Vec::new()),
            Language::Wgsl => {
                let file = StageFile::from_wgsl(&read_text(path)?, options).map_err(|error| match error.position {
                    Some((line, column)) => Failure::new(format_args!("{}:{line}:{column}: {error}", path.display())),
                    None => Failure::at(path, error),
                })?;
                return Ok(StageFile { path: path.to_owned(), ..file });
            }
        };
        Ok(StageFile { path: path.to_owned(), words, includes, ..StageFile::default() })
    }

    /// Compiles WGSL that is in no file.
    pub fn from_wgsl(text: &str, options: &SourceOptions) -> Result<StageFile, LinkError> {
        wgsl::compile(text, options)
    }

    /// The module and its entry points, as the linker takes them.
    pub fn as_input(&self) -> Input<'_> {
        self.entries.iter().map(String::as_str).fold(Input::new(&self.words), Input::entry)
    }
}

/// Whether the name says that the file is a binary module, and not text of some kind.
pub fn is_binary(path: &Path) -> bool {
    matches!(Language::of(path), Ok(Language::Spirv))
}

/// Whether the name says that the file is a shader's source.
pub fn is_source(path: &Path) -> bool {
    !is_binary(path)
}

/// Whether the name says that the file is text IR.
pub fn is_text_ir(path: &Path) -> bool {
    matches!(Language::of(path), Ok(Language::TextIr))
}

/// A file as IR, and the other files that its compiler read. Text keeps its intrinsics.
pub fn read_module(path: &Path, options: &SourceOptions) -> Result<(Module, Vec<PathBuf>), Failure> {
    if is_text_ir(path) {
        return Ok((Module::parse(&read_text(path)?).at(path)?, Vec::new()));
    }
    let file = StageFile::read(path, options)?;
    Ok((Module::read(&file.words).at(path)?, file.includes))
}

/// Whether two paths lead to one file under one name.
pub fn is_same_file(a: &Path, b: &Path) -> bool {
    let resolve_alike = || matches!((fs::canonicalize(a), fs::canonicalize(b)), (Ok(a), Ok(b)) if a == b);
    a == b || (a.file_name() == b.file_name() && resolve_alike())
}

/// `path` as its output is called: with `.spv` appended if it names a source.
pub fn compiled_name(path: impl Into<OsString>) -> OsString {
    let mut name: OsString = path.into();
    if !is_binary(Path::new(&name)) {
        name.push(".spv");
    }
    name
}

/// As [`compiled_name`]. Under the target `WebGpu` it is `.wgsl` that is appended, to any name that lacks it.
pub fn output_name(path: impl Into<OsString>, target: Target) -> OsString {
    let mut name = path.into();
    match target {
        Target::WebGpu if matches!(Language::of(Path::new(&name)), Ok(Language::Wgsl)) => {}
        Target::WebGpu => name.push(".wgsl"),
        _ => return compiled_name(name),
    }
    name
}
