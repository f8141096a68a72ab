//! A pipeline as sources in a folder, with what linking must make of it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::build::{Build, Source};

const STAGES: [&str; 7] = ["task", "mesh", "vert", "tesc", "tese", "geom", "frag"];
const TWIN_FOLDER: &str = "twin";
const SETTINGS_FILE: &str = "case.toml";

type Patterns = BTreeMap<String, Vec<String>>;

/// The contents of `case.toml`, which docs/testing.md describes.
#[derive(Clone, Debug, Default, PartialEq, serde::Deserialize, serde::Serialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// What the case shows.
    pub about: String,
    /// Options of `stagelink link`, each one word: `--exact`, `--target=scalar`.
    #[serde(default)]
    pub flags: Vec<String>,
    /// How to compile.
    #[serde(flatten)]
    pub build: Build,
    /// Join the stages into one module before linking.
    #[serde(default)]
    pub one_module: bool,
    /// Why the pictures cannot be compared, if they cannot.
    pub not_drawn: Option<String>,
    /// The most slots over all boundaries.
    pub max_slots: Option<usize>,
    /// How many times its size each module may come to.
    pub max_growth: Option<f64>,
    /// The most components over all boundaries.
    pub max_components: Option<usize>,
    /// The fewest components over all boundaries.
    pub min_components: Option<usize>,
    /// For each stage, patterns that its disassembly must match.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub keeps: Patterns,
    /// For each stage, patterns that its disassembly must not match.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub lacks: Patterns,
}

/// A pipeline to test with.
#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    /// The name of its folder.
    pub name: String,
    /// Its options and expectations.
    pub settings: Settings,
    /// Its stages, in the order in which they run.
    pub sources: Vec<Source>,
    /// A second pipeline, which has some of the same stages, to link together with it.
    pub twin: Option<Box<Case>>,
}

fn file_name(stage: &str, is_assembly: bool) -> String {
    format!("main.{stage}{}", if is_assembly { ".spvasm" } else { "" })
}

impl Case {
    /// The repository's cases, by name.
    pub fn all() -> Vec<Case> {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/cases");
        let entries = fs::read_dir(root).expect("the cases are in the repository");
        let mut folders: Vec<PathBuf> = entries.map(|entry| entry.expect("a readable folder").path()).collect();
        folders.retain(|path| path.is_dir());
        folders.sort();
        let read = |it: &PathBuf| Case::read(it).unwrap_or_else(|error| panic!("{}: {error}", it.display()));
        folders.iter().map(read).collect()
    }

    /// The case in `folder`.
    pub fn read(folder: &Path) -> Result<Case, String> {
        let read = |file: &str| fs::read_to_string(folder.join(file)).map_err(|error| format!("{file}: {error}"));
        let settings: Settings = toml::from_str(&read(SETTINGS_FILE)?).map_err(|error| error.to_string())?;
        let mut sources = Vec::new();
        for (stage, is_assembly) in STAGES.into_iter().flat_map(|stage| [(stage, false), (stage, true)]) {
            if folder.join(file_name(stage, is_assembly)).exists() {
                sources.push(Source { stage, is_assembly, text: read(&file_name(stage, is_assembly))? });
            }
        }
        let is_absent = |stage: &&String| !sources.iter().any(|source| source.stage == *stage);
        if let Some(stage) = settings.keeps.keys().chain(settings.lacks.keys()).find(is_absent) {
            return Err(format!("there are patterns for `{stage}`, but no such stage"));
        }
        let twin = folder.join(TWIN_FOLDER);
        let twin = twin.exists().then(|| Case::read(&twin).map(Box::new)).transpose()?;
        Ok(Case { twin, name: folder.file_name().unwrap_or_default().display().to_string(), settings, sources })
    }

    /// Writes what [`Case::read`] reads.
    pub fn write(&self, folder: &Path) -> io::Result<()> {
        fs::create_dir_all(folder)?;
        self.twin.as_deref().into_iter().try_for_each(|twin| twin.write(&folder.join(TWIN_FOLDER)))?;
        fs::write(folder.join(SETTINGS_FILE), toml::to_string(&self.settings).map_err(io::Error::other)?)?;
        self.sources.iter().try_for_each(|it| fs::write(folder.join(file_name(it.stage, it.is_assembly)), &it.text))
    }

    /// The modules of each case, one for each source. Many cases at once take little longer than one.
    pub fn compile_all(cases: &[Case]) -> Vec<Vec<Vec<u32>>> {
        let mut pipelines = vec![None; cases.len()];
        while let Some(first) = pipelines.iter().position(Option::is_none) {
            let build = &cases[first].settings.build;
            let alike: Vec<usize> = (first..cases.len()).filter(|&it| cases[it].settings.build == *build).collect();
            let sources: Vec<&Source> = alike.iter().flat_map(|&it| &cases[it].sources).collect();
            let mut modules = build.compile(&sources).into_iter();
            for index in alike {
                pipelines[index] = Some(modules.by_ref().take(cases[index].sources.len()).collect());
            }
        }
        pipelines.into_iter().flatten().collect()
    }
}
