//! The options of `run` that are settings of the layer.

use std::ffi::OsString;
use std::path::{self, PathBuf};

use clap::error::ErrorKind;
use clap::{ArgMatches, Args, Command, FromArgMatches, ValueHint};
use stagelink::Options;
use stagelink::settings::{Setting, Settings};
use stagelink_layer::settings::{LINK_OPTIONS, check};

use crate::failure::{At, Failure};
use crate::options::flag;

#[derive(Args, Clone, Debug)]
pub struct LayerFlags {
    #[command(flatten, next_help_heading = "Linking")]
    link: LinkOptions,
    /// Let a stage newly load from a uniform buffer that its layout lets it see
    ///
    /// This is safe if only the host writes the program's uniform buffers, or if its barriers name every stage that
    /// can see them. Push constants need no barrier, and move without this option.
    #[arg(long, help_heading = "Linking")]
    move_resources: bool,
    /// Where linked pipelines are kept [default: stagelink/layer in your cache folder]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, help_heading = "Caching")]
    cache_folder: Option<PathBuf>,
    /// The most that they may take; 0 turns the cache off [default: 256]
    #[arg(long, value_name = "MIB", help_heading = "Caching")]
    cache_size: Option<u32>,
}

impl LayerFlags {
    /// The name and value of each setting that was given.
    pub fn settings(&self) -> Result<Vec<(&'static str, OsString)>, Failure> {
        let mut settings = Vec::new();
        for setting in link_settings() {
            settings.extend(setting.changed_values(&self.link.0).into_iter().map(|value| (setting.name, value.into())));
        }
        if self.move_resources {
            settings.push(("move-resources", "true".into()));
        }
        if let Some(folder) = &self.cache_folder {
            settings.push(("cache-folder", path::absolute(folder).at(folder)?.into()));
        }
        settings.extend(self.cache_size.map(|size| ("cache-size", size.to_string().into())));
        Ok(settings)
    }
}

fn link_settings() -> impl Iterator<Item = &'static Setting<Options>> {
    Options::SETTINGS.iter().filter(|setting| LINK_OPTIONS.contains(&setting.name))
}

/// Those of the linker's options that the layer takes.
#[derive(Clone, Debug)]
struct LinkOptions(Options);

impl Args for LinkOptions {
    fn augment_args(command: Command) -> Command {
        command.args(link_settings().map(flag))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for LinkOptions {
    fn from_arg_matches(matches: &ArgMatches) -> Result<LinkOptions, clap::Error> {
        let invalid = |cause| clap::Error::raw(ErrorKind::InvalidValue, cause);
        let mut options = Options::default();
        for setting in link_settings() {
            for value in matches.get_raw(setting.name).into_iter().flatten() {
                setting.set(&mut options, &value.to_string_lossy()).map_err(invalid)?;
            }
        }
        check(&options).map_err(invalid)?;
        Ok(LinkOptions(options))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}
