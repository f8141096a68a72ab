//! Finds the layer, and has the Vulkan loader put it into a program.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::ffi::OsStr;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{env, fs, iter};

use stagelink_layer::manifest::{self, FILE_STEM, LAYER_NAME};
use stagelink_layer::settings::variable;
use tempfile::TempDir;

use super::flags::LayerFlags;
use crate::failure::{At, Failure};

/// Names the library, where it is not beside the command.
const LIBRARY_VARIABLE: &str = "STAGELINK_LAYER";

/// The layer as one run has it: a private folder with its manifest and its journal.
pub struct Layer {
    folder: TempDir,
    manifest: PathBuf,
}

fn find_library() -> Result<PathBuf, Failure> {
    if let Some(named) = env::var_os(LIBRARY_VARIABLE).filter(|value| !value.is_empty()).map(PathBuf::from) {
        if !named.is_file() {
            return Err(Failure::at(&named, format_args!("{LIBRARY_VARIABLE} names no such file")));
        }
        return path::absolute(&named).at(&named);
    }
    let name = format!("{DLL_PREFIX}{FILE_STEM}{DLL_SUFFIX}");
    let command = env::current_exe().and_then(fs::canonicalize).map_err(Failure::new)?;
    let beside = command.with_file_name(&name);
    let advice = format!(
        "The archive and the Python wheel carry it, but `cargo install` installs only programs.\n\
         In stagelink's sources, `cargo build --release -p stagelink-layer` makes target/release/{name}.\n\
         Copy it beside the command, or name it in {LIBRARY_VARIABLE}."
    );
    let places = [beside.clone(), command.with_file_name("..").join("lib").join(&name)];
    let found = places.into_iter().find(|place| place.is_file());
    found.ok_or_else(|| Failure::at(&beside, "the Vulkan layer is missing").with_details(&advice))
}

/// Puts `first` at the head of a list in the program's environment.
fn prepend(command: &mut Command, variable: &str, first: impl AsRef<OsStr>) -> Result<(), Failure> {
    let old = env::var_os(variable).unwrap_or_default();
    let rest = env::split_paths(&old).filter(|item| !item.as_os_str().is_empty());
    let list = env::join_paths(iter::once(first.as_ref().into()).chain(rest));
    command.env(variable, list.map_err(|error| Failure::new(error).within(variable))?);
    Ok(())
}

impl Layer {
    pub fn find() -> Result<Layer, Failure> {
        let library = find_library()?;
        let folder = TempDir::with_prefix("stagelink-run-").at(&env::temp_dir())?;
        // Older loaders take only folders, so the manifest has one to itself.
        let manifest = folder.path().join("manifest");
        let text = manifest::text(&serde_json::to_string(&library).at(&library)?);
        fs::create_dir(&manifest)
            .and_then(|()| fs::write(manifest.join(format!("{FILE_STEM}.json")), text))
            .at(&manifest)?;
        Ok(Layer { folder, manifest })
    }

    pub fn journal(&self) -> &Path {
        self.folder.path()
    }

    /// The layer goes nearest to the program, so that a validation layer sees the linked stages.
    pub fn enable(&self, command: &mut Command, flags: &LayerFlags, keeps_modules: bool) -> Result<(), Failure> {
        prepend(command, "VK_INSTANCE_LAYERS", LAYER_NAME)?;
        prepend(command, "VK_ADD_LAYER_PATH", &self.manifest)?;
        // Where this one is set, the loader reads no other.
        if env::var_os("VK_LAYER_PATH").is_some() {
            prepend(command, "VK_LAYER_PATH", &self.manifest)?;
        }
        command.envs(flags.settings()?.into_iter().map(|(name, value)| (variable(name), value)));
        command.env(variable("journal"), self.journal()).env(variable("journal-modules"), keeps_modules.to_string());
        Ok(())
    }
}
