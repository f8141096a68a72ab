//! Writes a program's pipelines as files and a manifest. A folder gathers them over any number of runs.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use stagelink::Options;
use stagelink::settings::{Kind, Settings};
use stagelink_layer::request::digest;
use stagelink_sources::{Manifest, read_text};

use super::tally::{Pipeline, Tally};
use crate::failure::{At, Failure};
use crate::output::{Inputs, write_file};
use crate::show::table;
use crate::terminal;

const FIRST_LINE: &str = "# Captured by `stagelink run`, which adds to this file.";

pub struct Capture {
    manifest: PathBuf,
}

/// JSON's strings are TOML's too.
fn quoted(items: impl IntoIterator<Item = String>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| crate::show::to_json(&item)).collect();
    format!("[{}]", items.join(", "))
}

impl Capture {
    pub fn open(folder: &Path) -> Result<Capture, Failure> {
        fs::create_dir_all(folder).at(folder)?;
        let capture = Capture { manifest: folder.join("pipelines.toml") };
        capture.read()?;
        Ok(capture)
    }

    /// The manifest so far, and the names in it.
    fn read(&self) -> Result<(String, HashSet<String>), Failure> {
        if !self.manifest.exists() {
            return Ok((format!("{FIRST_LINE}\n"), HashSet::new()));
        }
        let text = read_text(&self.manifest)?;
        if text.lines().next() != Some(FIRST_LINE) {
            return Err(Failure::at(&self.manifest, "this is no earlier capture; choose another folder"));
        }
        let pipelines = Manifest::read(&self.manifest, None, false)?.pipelines;
        Ok((text, pipelines.into_iter().map(|pipeline| pipeline.name).collect()))
    }

    /// Returns a line that tells what was written.
    pub fn write(&self, tally: &Tally, journal: &Path, inputs: &Inputs) -> Result<String, Failure> {
        // Runs that end together take turns.
        let folder = self.manifest.with_file_name(".");
        let _lock = fs::File::open(&folder).and_then(|file| file.lock().map(|()| file));
        let (mut text, mut names) = self.read()?;
        let earlier = names.len();
        for pipeline in &tally.pipelines {
            match pipeline.modules(journal) {
                Ok(modules) => {
                    let table = self.write_stages(pipeline, &modules, inputs)?;
                    if names.insert(pipeline.name.clone()) {
                        text += &table;
                    }
                }
                Err(failure) => {
                    terminal::complain("warning", &format!("{} is not captured: {failure}", pipeline.name), "")
                }
            }
        }
        if names.len() > earlier {
            write_file(&self.manifest, text.as_bytes(), inputs)?;
        }
        let added = table::count((names.len() - earlier) as u64, "pipeline");
        Ok(format!("added {added} to {}", self.manifest.display()))
    }

    /// Returns the pipeline's table for the manifest.
    fn write_stages(&self, pipeline: &Pipeline, modules: &[Vec<u32>], inputs: &Inputs) -> Result<String, Failure> {
        let mut stages = Vec::new();
        for (stage, words) in pipeline.request.stages.iter().zip(modules) {
            let bytes = bytemuck::cast_slice(words);
            let name = format!("{}.{}.spv", &digest(bytes)[..16], stage.stage.extension());
            let path = self.manifest.with_file_name(&name);
            match fs::read(&path) {
                Ok(found) if found == bytes => {}
                Ok(_) => return Err(Failure::at(&path, "it has changed since it was captured; move it away")),
                Err(_) => write_file(&path, bytes, inputs)?,
            }
            // The module has no other entry point, so the name, which may be any text, is not needed.
            stages.push(name);
        }
        let mut table = format!("\n[[pipeline]]\nname = \"{}\"\nstages = {}\n", pipeline.name, quoted(stages));
        // Constants that do not fit their module kept the layer from linking. Without them, `batch` can.
        let modules: Vec<_> = modules.iter().map(Vec::as_slice).collect();
        let state = pipeline.request.state(&modules).unwrap_or_default();
        for setting in Options::SETTINGS {
            let values = setting.changed_values(&state);
            if let Some(first) = values.first().cloned() {
                let value = if setting.kind() == Kind::List { quoted(values) } else { first };
                table += &format!("{} = {value}\n", setting.name);
            }
        }
        Ok(table)
    }
}
