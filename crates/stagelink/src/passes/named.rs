//! What describes a pass that has a name, and the options that follow the name.

use crate::io::Modes;
use crate::ir::{Module, Progress};
use crate::{Error, ErrorKind};

/// A pass that can be run by name.
#[derive(Clone, Debug)]
pub struct PassInfo {
    pub(super) name: &'static str,
    pub(super) about: &'static str,
    pub(super) modes: &'static [Modes],
    /// How many of the first `modes` hold when none is given.
    pub(super) usual_modes: usize,
    pub(super) setting: Option<Setting>,
    pub(super) run: fn(&mut Module, &Pass) -> Result<Progress, Error>,
}

/// A pass without options.
pub(super) const PLAIN: PassInfo =
    PassInfo { name: "", about: "", modes: &[], usual_modes: 0, setting: None, run: |_, _| Ok(Progress::NONE) };

/// An option that is not a mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Setting {
    /// Words that each turn something on.
    Switches(&'static [&'static str]),
    Number {
        name: &'static str,
        least: u32,
        most: u32,
        usual: u32,
    },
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
        let setting = match self.setting {
            Some(Setting::Switches(words)) => words.iter().map(|&word| word.into()).collect(),
            Some(Setting::Number { name, .. }) => vec![format!("{name}=N")],
            None => Vec::new(),
        };
        self.modes.iter().map(|&mode| mode_name(mode)).chain(setting).collect()
    }

    /// The options that hold unless others of their kind are given.
    pub fn default_options(&self) -> Vec<String> {
        let number = match self.setting {
            Some(Setting::Number { name, usual, .. }) => Some(format!("{name}={usual}")),
            _ => None,
        };
        self.modes[..self.usual_modes].iter().map(|&mode| mode_name(mode)).chain(number).collect()
    }

    /// 0 for a word that is none of its switches.
    fn switch_bit(&self, word: &str) -> u32 {
        let Some(Setting::Switches(words)) = self.setting else { return 0 };
        words.iter().position(|&known| known == word).map_or(0, |position| 1 << position)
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
    /// A bit for each of its switches that was given.
    switches: u32,
    pub(super) number: u32,
}

impl Pass {
    /// Its name, without the options.
    pub fn name(&self) -> &'static str {
        self.info.name
    }

    pub(super) fn run(&self, module: &mut Module) -> Result<Progress, Error> {
        (self.info.run)(module, self)
    }

    /// Whether a switch, such as `fast-math`, was given.
    pub fn has(&self, switch: &str) -> bool {
        self.switches & self.info.switch_bit(switch) != 0
    }

    fn set(&mut self, option: &str) -> Result<(), String> {
        let mode = self.info.modes.iter().find(|&&mode| mode_name(mode) == option);
        match (mode, self.info.setting, option.split_once('=')) {
            (Some(&mode), ..) => self.modes |= mode,
            _ if self.info.switch_bit(option) != 0 => self.switches |= self.info.switch_bit(option),
            (_, Some(Setting::Number { name, least, most, .. }), Some((key, text))) if key == name => {
                let number = text.parse().ok().filter(|number| (least..=most).contains(number));
                self.number = number.ok_or_else(|| format!("takes a {name} from {least} to {most}"))?;
            }
            _ if self.info.options().is_empty() => return Err("takes no options".into()),
            _ => return Err(format!("has no option {option:?}; it takes {}", self.info.options().join(", "))),
        }
        Ok(())
    }
}

impl Pass {
    /// `options` is what follows the name and `=`.
    pub(super) fn new(info: &'static PassInfo, options: Option<&str>) -> Result<Pass, Error> {
        let name = info.name;
        let number = if let Some(Setting::Number { usual, .. }) = info.setting { usual } else { 0 };
        let mut pass = Pass { info, modes: Modes::NONE, switches: 0, number };
        for option in options.into_iter().flat_map(|options| options.split(',')) {
            pass.set(option.trim()).map_err(|why| Error::new(ErrorKind::Options, format!("{name} {why}")))?;
        }
        if pass.modes == Modes::NONE {
            info.modes[..info.usual_modes].iter().for_each(|&mode| pass.modes |= mode);
        }
        Ok(pass)
    }
}
