//! Reading the stages that a user names, whatever language they are in.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use stagelink::ir::Module;
use stagelink::{Stage, StageRef, Target};

use crate::failure::{At, Failure};
use crate::file::{read_text, read_words};
use crate::language::{Language, is_text_ir, output_path};
use crate::link::LinkError;
use crate::options::SourceOptions;
use crate::stage_arg::{Entry, StageArg};
use crate::{assembly, glsl, wgsl};

/// A file as SPIR-V, and which of its entry points were asked for.
#[derive(Clone, Default)]
pub struct StageFile {
    /// As it was given.
    pub path: PathBuf,
    /// Empty for all of them.
    pub entries: Vec<Entry>,
    /// The stage that GLSL was compiled as, if the user stated it.
    pub stated: Option<Stage>,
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

impl StageFile {
    /// Reads a SPIR-V module, or compiles a source. Only GLSL needs a `stated` stage, if its name tells none.
    pub fn read(path: &Path, stated: Option<Stage>, options: &SourceOptions) -> Result<StageFile, Failure> {
        let language = Language::of(path, stated);
        let (words, includes) = match language {
            Language::Spirv => {
                (read_words(path).map_err(|failure| mistyped_stage(path).unwrap_or(failure))?, Vec::new())
            }
            Language::Glsl => glsl::compile(path, stated, options)?,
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
        let stated = stated.filter(|_| language == Language::Glsl);
        Ok(StageFile { path: path.to_owned(), stated, words, includes, ..StageFile::default() })
    }

    /// Compiles WGSL that is in no file.
    pub fn from_wgsl(text: &str, options: &SourceOptions) -> Result<StageFile, LinkError> {
        wgsl::compile(text, options)
    }

    /// Its entry points that belong to the pipeline, if it is module number `module`.
    pub fn stage_refs(&self, module: usize) -> impl Iterator<Item = StageRef<'_>> {
        let all = self.entries.is_empty().then(|| StageRef::new(module, None));
        self.entries.iter().map(move |entry| entry.of_module(module)).chain(all)
    }

    /// Whether the linker would get the same from both.
    pub fn has_code_of(&self, other: &StageFile) -> bool {
        self.words == other.words && self.wgsl.as_deref().map(wgsl::text) == other.wgsl.as_deref().map(wgsl::text)
    }

    /// Its path, as its output is called.
    pub fn output_path(&self, target: Target) -> PathBuf {
        output_path(&self.path, self.stated, target)
    }
}

/// Explains `a.glsl@vrt`, where `a.glsl` is a file.
fn mistyped_stage(path: &Path) -> Option<Failure> {
    let (file, word) = path.to_str()?.rsplit_once('@')?;
    let is_meant = !path.exists() && StageArg::parse(Path::new(file), Path::new("")).path.is_file();
    Some(Failure::at(path, word.parse::<Stage>().err().filter(|_| is_meant)?))
}

/// A file as IR, and the files that its compiler read. Text keeps its intrinsics, and GLSL may be `FILE@STAGE`.
pub fn read_module(path: &Path, options: &SourceOptions) -> Result<(Module, Vec<PathBuf>), Failure> {
    if is_text_ir(path) {
        return Ok((Module::parse(&read_text(path)?).at(path)?, Vec::new()));
    }
    let StageArg { path, entry } = &StageArg::parse(path, Path::new(""));
    if entry.name.is_some() || entry.stage.is_some() && Language::of(path, entry.stage) != Language::Glsl {
        return Err(Failure::at(path, format_args!("a whole module is wanted here, so `{entry}` cannot be chosen")));
    }
    let mut file = StageFile::read(path, entry.stage, options)?;
    file.includes.push(path.clone());
    Ok((Module::read(&file.words).at(path)?, file.includes))
}

/// Whether two paths lead to one file under one name.
pub fn is_same_file(a: &Path, b: &Path) -> bool {
    let resolve_alike = || matches!((fs::canonicalize(a), fs::canonicalize(b)), (Ok(a), Ok(b)) if a == b);
    a == b || (a.file_name() == b.file_name() && resolve_alike())
}
