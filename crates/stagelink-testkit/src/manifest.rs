//! Reads the pipelines of a manifest into memory. Their options are ignored.

use std::error::Error;
use std::fs;
use std::path::Path;

use serde::Deserialize;

use crate::to_words;

/// A pipeline of a manifest whose stages are SPIR-V files.
pub struct Pipeline {
    /// Its name.
    pub name: String,
    /// One for each file.
    pub modules: Vec<Vec<u32>>,
    /// The entry points named for each module. None stands for all.
    pub entries: Vec<Vec<String>>,
}

#[derive(Deserialize)]
struct Manifest {
    pipeline: Vec<Table>,
}

#[derive(Deserialize)]
struct Table {
    name: String,
    stages: Vec<String>,
}

/// The paths in the manifest start at `root`, or else in its own folder. There is at least one pipeline.
pub fn read_manifest(path: &Path, root: Option<&Path>) -> Result<Vec<Pipeline>, String> {
    let read = || -> Result<Vec<Pipeline>, Box<dyn Error>> {
        let manifest: Manifest = toml::from_str(&fs::read_to_string(path)?)?;
        if manifest.pipeline.is_empty() || manifest.pipeline.iter().any(|table| table.stages.is_empty()) {
            return Err("it has no pipelines, or one without stages".into());
        }
        let root = root.or(path.parent()).unwrap_or(path);
        manifest.pipeline.into_iter().map(|table| Ok(table.read(root)?)).collect()
    };
    read().map_err(|error| format!("{}: {error}", path.display()))
}

impl Table {
    fn read(self, root: &Path) -> Result<Pipeline, String> {
        let mut files: Vec<(&str, Vec<String>)> = Vec::new();
        for stage in &self.stages {
            let (file, entry): (&str, Option<String>) = stage
                .split_once(':')
                .map_or((stage, None), |(file, entry): (&str, &str)| (file, Some(entry.to_owned())));
            match files.iter_mut().find(|known| known.0 == file) {
                Some(known) => known.1.extend(entry),
                None => files.push((file, entry.into_iter().collect())),
            }
        }
        let read = |file: &str| {
            let words = to_words(&fs::read(root.join(file)).map_err(|error| format!("{file}: {error}"))?);
            let is_spirv = words.len() > 5 && words[0] == spirv::MAGIC_NUMBER;
            is_spirv.then_some(words).ok_or_else(|| format!("{file} is not a little-endian SPIR-V module"))
        };
        let modules: Vec<Vec<u32>> = files.iter().map(|file| read(file.0)).collect::<Result<_, _>>()?;
        Ok(Pipeline { name: self.name, modules, entries: files.into_iter().map(|file| file.1).collect() })
    }
}
