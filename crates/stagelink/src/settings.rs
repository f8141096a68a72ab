//! Options by name, for whatever takes them as text: a command line, a manifest, another language.
//!
//! A struct of options lists its fields once, in [`Settings::SETTINGS`]. Every front end follows from that list.
//!
//! ```
//! use stagelink::settings::Settings;
//!
//! let mut options = stagelink::Options::default();
//! options.set("max-slots", "8")?;
//! options.set("spec", "frag:0=true")?;
//! assert_eq!(options.flags(), ["--spec=frag:0=true", "--max-slots=8"]);
//! # Ok::<(), stagelink::Error>(())
//! ```

use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;

use crate::{Error, ErrorKind};

/// A struct whose fields can be set by name.
pub trait Settings: Clone + Default + 'static {
    /// One row for each option, in the order of the command's help.
    const SETTINGS: &'static [Setting<Self>];

    /// The option that the command calls `--name`.
    fn setting(name: &str) -> Option<&'static Setting<Self>> {
        Self::SETTINGS.iter().find(|setting| setting.name == name)
    }

    /// Sets an option from text. A switch takes `true` or `false`, and a list gains an item.
    fn set(&mut self, name: &str, value: &str) -> Result<(), Error> {
        let Some(setting) = Self::setting(name) else {
            return Err(Error::new(ErrorKind::Options, format!("there is no option `{name}`")));
        };
        setting.set(self, value).map_err(|cause| Error::new(ErrorKind::Options, format!("{name}: {cause}")))
    }

    /// Sets an option from `name=value`, or turns on the switch `name`. A leading `--` is allowed.
    fn set_flag(&mut self, flag: &str) -> Result<(), Error> {
        let flag = flag.strip_prefix("--").unwrap_or(flag);
        match flag.split_once('=') {
            Some((name, value)) => self.set(name, value),
            None if Self::setting(flag).is_some_and(|setting| setting.kind() != Kind::Switch) => {
                Err(Error::new(ErrorKind::Options, format!("{flag} needs a value, as in `{flag}=VALUE`")))
            }
            None => self.set(flag, "true"),
        }
    }

    /// The options that differ from their defaults, as the command takes them.
    fn flags(&self) -> Vec<String> {
        let mut flags = Vec::new();
        for setting in Self::SETTINGS {
            let (name, is_switch) = (setting.name, setting.kind() == Kind::Switch);
            let flag = |value| if is_switch { format!("--{name}") } else { format!("--{name}={value}") };
            flags.extend(setting.changed_values(self).into_iter().map(flag));
        }
        flags
    }
}

/// One option of the struct `T`.
pub struct Setting<T> {
    /// Its name after `--`, which is also its key in a manifest.
    pub name: &'static str,
    /// Its name after `-`.
    pub short: Option<char>,
    /// What stands for its value in the help, such as `N`.
    pub placeholder: &'static str,
    /// One line, and then perhaps a blank line and details.
    pub help: &'static str,
    field: fn(&mut T) -> &mut dyn Value,
}

impl<T: Clone + Default> Setting<T> {
    /// The type of the field says what [`Kind`] of value the option takes.
    pub const fn new(name: &'static str, field: fn(&mut T) -> &mut dyn Value, help: &'static str) -> Setting<T> {
        Setting { name, short: None, placeholder: "VALUE", help, field }
    }

    /// Sets [`Setting::placeholder`].
    #[must_use]
    pub const fn takes(self, placeholder: &'static str) -> Setting<T> {
        Setting { placeholder, ..self }
    }

    /// Sets [`Setting::short`].
    #[must_use]
    pub const fn or_short(self, letter: char) -> Setting<T> {
        Setting { short: Some(letter), ..self }
    }

    /// What it takes.
    pub fn kind(&self) -> Kind {
        (self.field)(&mut T::default()).kind()
    }

    /// As [`Settings::set`]. The error does not name the option.
    pub fn set(&self, options: &mut T, value: &str) -> Result<(), String> {
        (self.field)(options).set(value)
    }

    /// Its value in `options` as text, or the items of a list.
    pub fn values(&self, options: &T) -> Vec<String> {
        (self.field)(&mut options.clone()).texts()
    }

    /// As [`Setting::values`], but empty if the option has its default.
    pub fn changed_values(&self, options: &T) -> Vec<String> {
        let values = self.values(options);
        if values == self.values(&T::default()) { Vec::new() } else { values }
    }
}

/// What an option takes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `true` or `false`.
    Switch,
    /// A whole number.
    Count,
    /// One of these names, each with its help.
    Choice(Vec<(&'static str, &'static str)>),
    /// Any number of texts.
    List,
    /// Any number of folders.
    Folders,
}

/// The type of an option's field.
pub trait Value {
    /// What it takes.
    fn kind(&self) -> Kind;
    /// Replaces the value, or adds an item to a list.
    fn set(&mut self, text: &str) -> Result<(), String>;
    /// What [`Value::set`] would have to be given.
    fn texts(&self) -> Vec<String>;
}

/// An enum that an option chooses from.
pub trait Choice: Copy + PartialEq + 'static {
    /// Each variant with its name and its help.
    const CHOICES: &'static [(Self, &'static str, &'static str)];

    /// The name of this variant.
    fn name(self) -> &'static str {
        Self::CHOICES.iter().find(|choice| choice.0 == self).map_or("", |choice| choice.1)
    }

    /// The variant of this name.
    fn from_name(name: &str) -> Result<Self, String> {
        let found = Self::CHOICES.iter().find(|choice| choice.1 == name);
        found.map(|choice| choice.0).ok_or_else(|| {
            let names: Vec<_> = Self::CHOICES.iter().map(|choice| choice.1).collect();
            format!("unknown value `{name}`, expected one of {}", names.join(", "))
        })
    }
}

/// An item of a list, which prints as it is parsed.
pub trait Item: FromStr<Err: Display> + Display {
    /// Whether `self` takes the place of an earlier item, so that a pipeline's own value overrides the command line's.
    fn overrides(&self, _earlier: &Self) -> bool {
        false
    }
}

impl Item for String {}

impl Value for bool {
    fn kind(&self) -> Kind {
        Kind::Switch
    }

    fn set(&mut self, text: &str) -> Result<(), String> {
        *self = text.parse().map_err(|_| format!("expected true or false, not `{text}`"))?;
        Ok(())
    }

    fn texts(&self) -> Vec<String> {
        vec![self.to_string()]
    }
}

impl Value for Option<u32> {
    fn kind(&self) -> Kind {
        Kind::Count
    }

    fn set(&mut self, text: &str) -> Result<(), String> {
        *self = Some(text.parse().map_err(|_| format!("expected a count, not `{text}`"))?);
        Ok(())
    }

    fn texts(&self) -> Vec<String> {
        self.iter().map(u32::to_string).collect()
    }
}

fn choices<T: Choice>() -> Kind {
    Kind::Choice(T::CHOICES.iter().map(|&(_, name, help)| (name, help)).collect())
}

impl<T: Choice> Value for T {
    fn kind(&self) -> Kind {
        choices::<T>()
    }

    fn set(&mut self, text: &str) -> Result<(), String> {
        *self = T::from_name(text)?;
        Ok(())
    }

    fn texts(&self) -> Vec<String> {
        vec![self.name().to_owned()]
    }
}

impl<T: Choice> Value for Option<T> {
    fn kind(&self) -> Kind {
        choices::<T>()
    }

    fn set(&mut self, text: &str) -> Result<(), String> {
        *self = Some(T::from_name(text)?);
        Ok(())
    }

    fn texts(&self) -> Vec<String> {
        self.iter().map(|choice| choice.name().to_owned()).collect()
    }
}

impl<T: Item> Value for Vec<T> {
    fn kind(&self) -> Kind {
        Kind::List
    }

    fn set(&mut self, text: &str) -> Result<(), String> {
        let item = text.parse::<T>().map_err(|error| error.to_string())?;
        self.retain(|earlier| !item.overrides(earlier));
        self.push(item);
        Ok(())
    }

    fn texts(&self) -> Vec<String> {
        self.iter().map(T::to_string).collect()
    }
}

impl Value for Vec<PathBuf> {
    fn kind(&self) -> Kind {
        Kind::Folders
    }

    fn set(&mut self, text: &str) -> Result<(), String> {
        self.push(text.into());
        Ok(())
    }

    fn texts(&self) -> Vec<String> {
        self.iter().map(|folder| folder.display().to_string()).collect()
    }
}
