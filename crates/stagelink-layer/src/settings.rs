//! The layer's settings, from the three places that Vulkan layers take them from.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{self, PathBuf};
use std::{env, fs};

use etcetera::BaseStrategy;
use stagelink::settings::{Choice, Kind, Settings as _};
use stagelink::{Options, Target};

/// The options of `stagelink link` that need no change to the application, and that the pipeline itself does not give.
pub const LINK_OPTIONS: [&str; 8] =
    ["target", "fast-math", "exact", "mediump", "drop-unused", "smallest", "max-slots", "strip"];

const OWN: [&str; 5] = ["move-resources", "cache-folder", "cache-size", "journal", "journal-modules"];
const FILE_NAME: &str = "vk_layer_settings.txt";
const FILE_PREFIX: &str = "stagelink_link.";
const DEFAULT_CACHE_MIB: u64 = 256;

/// The environment variable of a setting.
pub fn variable(name: &str) -> String {
    format!("VK_STAGELINK_LINK_{}", name.to_uppercase().replace('-', "_"))
}

#[derive(Debug, PartialEq)]
pub(crate) struct Settings {
    pub options: Options,
    /// Whether a stage may newly load from a uniform buffer that its layout lets it see.
    pub move_resources: bool,
    pub cache_folder: Option<PathBuf>,
    pub cache_bytes: u64,
    pub journal: Option<PathBuf>,
    pub journal_modules: bool,
}

impl Settings {
    /// The environment overrides the settings file, which overrides the application. Also returns what was wrong.
    pub fn read(from_application: Vec<(String, String)>) -> (Settings, Vec<String>) {
        let from_file = settings_file().and_then(|path| fs::read(path).ok()).map(|bytes| parse_file(&bytes));
        // Of the application's values for one setting, the first counts.
        let texts = from_application.into_iter().rev().chain(from_file.unwrap_or_default());
        let mut values: BTreeMap<String, OsString> =
            texts.map(|(name, value)| (name.replace('_', "-"), value.into())).collect();
        for name in LINK_OPTIONS.into_iter().chain(OWN) {
            if let Some(value) = env::var_os(variable(name))
                && !value.is_empty()
            {
                values.insert(name.to_owned(), value);
            }
        }
        Settings::from_values(values)
    }

    fn from_values(values: impl IntoIterator<Item = (String, OsString)>) -> (Settings, Vec<String>) {
        let user = etcetera::base_strategy::choose_native_strategy().ok();
        let mut settings = Settings {
            options: Options::default(),
            move_resources: false,
            cache_folder: user.map(|user| user.cache_dir().join("stagelink").join("layer")),
            cache_bytes: DEFAULT_CACHE_MIB << 20,
            journal: None,
            journal_modules: false,
        };
        let mut problems = Vec::new();
        for (name, value) in values.into_iter().filter(|(_, value)| !value.is_empty()) {
            if let Err(cause) = settings.set(&name, value) {
                problems.push(format!("the setting {} is ignored: {cause}", name.replace('-', "_")));
            }
        }
        (settings, problems)
    }

    fn set(&mut self, name: &str, value: OsString) -> Result<(), String> {
        let text = value.to_string_lossy();
        // The application may change its working folder later.
        let folder = || path::absolute(&value).map_err(|error| error.to_string());
        match name {
            "move-resources" => self.move_resources = switch(&text)?,
            "cache-folder" => self.cache_folder = Some(folder()?),
            "cache-size" => {
                let size: u32 = text.parse().map_err(|_| format!("expected a number of MiB, not `{text}`"))?;
                self.cache_bytes = u64::from(size) << 20;
            }
            "journal" => self.journal = Some(folder()?),
            "journal-modules" => self.journal_modules = switch(&text)?,
            _ => self.set_link_option(name, &text)?,
        }
        Ok(())
    }

    fn set_link_option(&mut self, name: &str, text: &str) -> Result<(), String> {
        let (Some(setting), true) = (Options::setting(name), LINK_OPTIONS.contains(&name)) else {
            return Err("the layer has no such setting".into());
        };
        let text = if setting.kind() == Kind::Switch { switch(text)?.to_string() } else { text.to_owned() };
        let mut options = self.options.clone();
        setting.set(&mut options, &text)?;
        check(&options)?;
        self.options = options;
        Ok(())
    }
}

/// Whether the layer can link with these options.
pub fn check(options: &Options) -> Result<(), String> {
    if matches!(options.target, Target::OpenGl | Target::WebGpu) {
        return Err(format!("a Vulkan driver takes no modules for the target `{}`", options.target.name()));
    }
    if let Some(name) = options.mediump.iter().find(|&name| name != "auto") {
        return Err(format!(
            "the layer takes only `auto` for mediump, since not every pipeline has a varying `{name}`"
        ));
    }
    Ok(())
}

fn switch(text: &str) -> Result<bool, String> {
    match text.to_lowercase().as_str() {
        "true" | "1" => Ok(true),
        "false" | "0" => Ok(false),
        _ => Err(format!("expected true or false, not `{text}`")),
    }
}

/// The first that exists, in the order that the Khronos layers have: the Vulkan Configurator's, the one that the user
/// names, the one in the working folder.
fn settings_file() -> Option<PathBuf> {
    let configurator = etcetera::base_strategy::Xdg::new().ok().map(|user| user.data_dir().join("vulkan/settings.d"));
    let named = env::var_os("VK_LAYER_SETTINGS_PATH").map(PathBuf::from);
    let places = [configurator, named, Some(".".into())].into_iter().flatten();
    places.map(|place| if place.is_dir() { place.join(FILE_NAME) } else { place }).find(|path| path.is_file())
}

/// The lines `stagelink_link.name = value`. A `#` starts a comment.
fn parse_file(bytes: &[u8]) -> Vec<(String, String)> {
    let setting = |line: &str| {
        let (name, value) = line.split('#').next()?.split_once('=')?;
        Some((name.trim().strip_prefix(FILE_PREFIX)?.to_owned(), value.trim().to_owned()))
    };
    encoding_rs::UTF_8.decode(bytes).0.split(['\n', '\r']).filter_map(setting).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        let text = "stagelink_link.fast_math = TRUE # why not\nkhronos_validation.x = 1\n\tstagelink_link.max_slots=4";
        let windows = format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"));
        let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.as_bytes(), windows.as_bytes(), &utf16] {
            assert_eq!(parse_file(bytes), [("fast_math".into(), "TRUE".into()), ("max_slots".into(), "4".into())]);
        }
    }

    #[test]
    fn a_wrong_setting_is_named_and_the_others_hold() {
        let values = [
            ("fast-math", "1"),
            ("strip", "maybe"),
            ("target", "opengl"),
            ("no-fragment", "true"),
            ("mediump", "uv"),
            ("cache-size", "2"),
        ];
        let (settings, problems) = Settings::from_values(values.map(|(name, value)| (name.into(), value.into())));
        assert_eq!((settings.options.flags(), settings.cache_bytes), (vec!["--fast-math".into()], 2 << 20));
        assert_eq!(
            problems,
            [
                "the setting strip is ignored: expected true or false, not `maybe`",
                "the setting target is ignored: a Vulkan driver takes no modules for the target `opengl`",
                "the setting no_fragment is ignored: the layer has no such setting",
                "the setting mediump is ignored: the layer takes only `auto` for mediump, since not every pipeline has a \
                 varying `uv`",
            ]
        );
    }

    #[test]
    fn every_link_option_exists() {
        assert_eq!(LINK_OPTIONS.map(|name| Options::setting(name).map(|setting| setting.name)), LINK_OPTIONS.map(Some));
    }
}
