//! Passes by name, and the options that follow the name.

use std::str::FromStr;

use super::table::PASSES;
use crate::io::{MAX_INDEXED_LENGTH, Modes};
use crate::ir::{Module, Progress};
use crate::{Error, ErrorKind};

const EXACT: &str = "exact";
const MAX_LENGTH: &str = "max-length";

/// A pass that can be run by name.
#[derive(Debug)]
pub struct PassInfo {
    pub(super) name: &'static str,
    pub(super) about: &'static str,
    pub(super) modes: &'static [Modes],
    /// How many of the first `modes` hold when none is given.
    pub(super) usual_modes: usize,
    pub(super) setting: Option<Setting>,
    pub(super) run: fn(&mut Module, &Pass) -> Result<Progress, Error>,
}

/// An option that is not a mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Setting {
    Exact,
    MaxLength,
}

/// The passes that can be run by name.
pub fn list() -> &'static [PassInfo] {
    PASSES
}

impl PassInfo {
    /// Such as `scalarize-io`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What it does, in one sentence.
    pub fn about(&self) -> &'static str {
        self.about
    }

    /// The options that may follow its name. `N` stands for a number.
    pub fn options(&self) -> Vec<String> {
        let setting: Option<String> = self.setting.map(|setting: Setting| match setting {
            Setting::Exact => EXACT.into(),
            Setting::MaxLength => format!("{MAX_LENGTH}=N"),
        });
        self.modes.iter().map(|&mode| mode_name(mode)).chain(setting).collect()
    }

    /// The options that hold unless others of their kind are given.
    pub fn default_options(&self) -> Vec<String> {
        let length: Option<String> =
            (self.setting == Some(Setting::MaxLength)).then(|| format!("{MAX_LENGTH}={MAX_INDEXED_LENGTH}"));
        self.modes[..self.usual_modes].iter().map(|&mode| mode_name(mode)).chain(length).collect()
    }
}

fn mode_name(mode: Modes) -> String {
    Modes::NAMES.iter().filter(|named| named.1 == mode).map(|named| named.0.to_ascii_lowercase()).collect()
}

/// One of stagelink's passes with its options. Parse it from `NAME` or `NAME=OPTION,OPTION`.
#[derive(Clone, Copy, Debug)]
pub struct Pass {
    info: &'static PassInfo,
    pub(super) modes: Modes,
    pub(super) exact: bool,
    pub(super) max_length: u32,
}

impl Pass {
    /// Its name, without the options.
    pub fn name(&self) -> &'static str {
        self.info.name
    }

    pub(super) fn run(&self, module: &mut Module) -> Result<Progress, Error> {
        (self.info.run)(module, self)
    }

    fn set(&mut self, option: &str) -> Result<(), String> {
        let mode: Option<&Modes> = self.info.modes.iter().find(|&&mode| mode_name(mode) == option);
        match (mode, self.info.setting, option.split_once('=')) {
            (Some(&mode), ..) => self.modes |= mode,
            (_, Some(Setting::Exact), _) if option == EXACT => self.exact = true,
            (_, Some(Setting::MaxLength), Some((MAX_LENGTH, number))) => {
                let length: Option<u32> =
                    number.parse().ok().filter(|length| (1..=MAX_INDEXED_LENGTH).contains(length));
                self.max_length =
                    length.ok_or_else(|| format!("takes a {MAX_LENGTH} from 1 to {MAX_INDEXED_LENGTH}"))?;
            }
            _ if self.info.options().is_empty() => return Err("takes no options".into()),
            _ => return Err(format!("has no option {option:?}; it takes {}", self.info.options().join(", "))),
        }
        Ok(())
    }
}

impl FromStr for Pass {
    type Err = Error;

    fn from_str(text: &str) -> Result<Pass, Error> {
        let (name, options): (&str, Option<&str>) = text.split_once('=').map_or((text, None), |at| (at.0, Some(at.1)));
        let Some(info) = PASSES.iter().find(|info| info.name == name) else {
            let names: Vec<&str> = PASSES.iter().map(PassInfo::name).collect();
            return Err(Error::new(
                ErrorKind::Options,
                format!("no pass is called {name:?}; there are {}", names.join(", ")),
            ));
        };
        let mut pass: Pass = Pass { info, modes: Modes::NONE, exact: false, max_length: MAX_INDEXED_LENGTH };
        for option in options.into_iter().flat_map(|options: &str| options.split(',')) {
            pass.set(option.trim()).map_err(|why: String| Error::new(ErrorKind::Options, format!("{name} {why}")))?;
        }
        if pass.modes == Modes::NONE {
            info.modes[..info.usual_modes].iter().for_each(|&mode| pass.modes |= mode);
        }
        Ok(pass)
    }
}
