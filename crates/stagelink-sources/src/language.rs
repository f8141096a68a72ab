//! The language and the stage of a file, from the names that people give shaders.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use stagelink::{Stage, Target};

use crate::file::starts_as_spirv;

/// What stages are called besides glslang's extensions. `cmake/Stagelink.cmake` has the same words.
const OTHER_NAMES: [(Stage, &[&str]); 6] = [
    (Stage::Vertex, &["vs", "vsh", "vertex"]),
    (Stage::TessControl, &["tcs", "tesscontrol"]),
    (Stage::TessEvaluation, &["tes", "tesseval"]),
    (Stage::Geometry, &["gs", "gsh", "geometry"]),
    (Stage::Fragment, &["fs", "fsh", "ps", "psh", "fragment", "pixel"]),
    (Stage::Compute, &["cs", "csh", "compute"]),
];

/// The stage that a word such as `vert`, `VS` or `vertex` stands for.
pub fn stage_named(word: &str) -> Option<Stage> {
    let word = word.to_ascii_lowercase();
    Stage::from_extension(&word).or_else(|| OTHER_NAMES.iter().find(|row| row.1.contains(&&*word)).map(|row| row.0))
}

fn extension(path: &Path) -> &str {
    path.extension().and_then(OsStr::to_str).unwrap_or_default()
}

/// The stage that the name of a GLSL file tells: `a.vert`, `a.vs`, `a.vs.glsl`, `a_vert.glsl` or `vertex.glsl`.
pub fn stage_in_name(path: &Path) -> Option<Stage> {
    if !extension(path).eq_ignore_ascii_case("glsl") {
        return stage_named(extension(path));
    }
    let stem = Path::new(path.file_stem()?);
    let last_word = || stage_named(stem.to_string_lossy().rsplit(['_', '-', ' ']).next()?);
    // `skinned_mesh.glsl` tells no stage.
    stage_named(extension(stem)).or_else(|| last_word().filter(|stage| !matches!(stage, Stage::Task | Stage::Mesh)))
}

fn holds_other_than_spirv(path: &Path) -> bool {
    let mut start = [0; 4];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && !starts_as_spirv(&start)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    Spirv,
    Glsl,
    Assembly,
    TextIr,
    Wgsl,
}

impl Language {
    /// `stated` is the stage that the user gave with the file.
    pub fn of(path: &Path, stated: Option<Stage>) -> Language {
        match extension(path).to_ascii_lowercase().as_str() {
            "spv" => Language::Spirv,
            "spvasm" => Language::Assembly,
            "sir" => Language::TextIr,
            "wgsl" => Language::Wgsl,
            "glsl" => Language::Glsl,
            other if Stage::from_extension(other).is_some() => Language::Glsl,
            // People call sources and modules alike `a.vs`.
            other if stated.or(stage_named(other)).is_some() && holds_other_than_spirv(path) => Language::Glsl,
            _ => Language::Spirv,
        }
    }
}

/// Whether a file is taken for a binary module, and not for text of some kind.
pub fn is_binary(path: &Path) -> bool {
    Language::of(path, None) == Language::Spirv
}

/// Whether the name says that the file is text IR.
pub fn is_text_ir(path: &Path) -> bool {
    Language::of(path, None) == Language::TextIr
}

/// `path`, as the output of the file there is called.
///
/// A source gains `.spv`, and under the target `WebGpu` all but WGSL gains `.wgsl`. GLSL gains its `stated` stage before
/// that, since it may serve as another too.
pub fn output_path(path: &Path, stated: Option<Stage>, target: Target) -> PathBuf {
    let (language, mut name) = (Language::of(path, stated), OsString::from(path));
    if let Some(stage) = stated.filter(|stage| language == Language::Glsl && extension(path) != stage.extension()) {
        name.push(format!(".{}", stage.extension()));
    }
    name.push(match (target, language) {
        (Target::WebGpu, Language::Wgsl) => "",
        (Target::WebGpu, _) => ".wgsl",
        (_, Language::Spirv) => "",
        _ => ".spv",
    });
    name.into()
}
