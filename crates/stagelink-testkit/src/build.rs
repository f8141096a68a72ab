//! Turns many shader sources into modules with few processes, since a compiler takes longer to start than to compile.

use std::fs;

use tempfile::TempDir;

use crate::tools::{command, run};
use crate::{assemble_for, compile_with, to_words};

/// The text of one stage.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    /// The file extension of the stage, such as `vert`.
    pub stage: &'static str,
    /// Whether the text is SPIR-V assembly and not GLSL.
    pub is_assembly: bool,
    /// The text.
    pub text: String,
}

/// How sources are compiled.
#[derive(Clone, Debug, PartialEq, Eq, serde::Deserialize, serde::Serialize)]
#[serde(default)]
pub struct Build {
    /// The environment, such as `vulkan1.2`.
    pub target: String,
    /// With source-level debug information.
    pub debug_info: bool,
    /// With `OpLine` and the source text.
    pub lines: bool,
    /// Through the compiler's optimizer. Debug information turns this off.
    pub optimize: bool,
}

impl Default for Build {
    fn default() -> Build {
        Build { target: "vulkan1.2".to_owned(), debug_info: false, lines: false, optimize: false }
    }
}

impl Build {
    /// One module for each source. Panics if one does not compile.
    pub(crate) fn compile(&self, sources: &[&Source]) -> Vec<Vec<u32>> {
        let folder = TempDir::new().expect("a temporary folder");
        let path = |index: usize| folder.path().join(format!("{index}.glsl"));
        let batched: Vec<usize> =
            (0..sources.len()).filter(|&it| !sources[it].is_assembly && !self.debug_info).collect();
        let mut glslc = command("glslc");
        glslc.current_dir(&folder).args(["-c", "-w", if self.optimize { "-O" } else { "-O0" }]);
        glslc.arg(format!("--target-env={}", self.target)).args(self.lines.then_some("-g"));
        for &index in &batched {
            fs::write(path(index), &sources[index].text).expect("the temporary folder is writable");
            glslc.arg(format!("-fshader-stage={}", sources[index].stage)).arg(path(index));
        }
        let errors = if batched.is_empty() { None } else { run(&mut glslc, &[]).err() }.unwrap_or_default();

        let module = |(index, source): (usize, &&Source)| {
            if source.is_assembly {
                return assemble_for(&self.target, &source.text);
            }
            if self.debug_info {
                return compile_with(source.stage, &source.text, &["-V", "-gVS", "--target-env", &self.target]);
            }
            let bytes = fs::read(path(index).with_extension("spv")).ok();
            to_words(&bytes.unwrap_or_else(|| panic!("{}\nglslc refuses shader {index}:\n{errors}", source.text)))
        };
        sources.iter().enumerate().map(module).collect()
    }
}
