//! The options that several subcommands share. Those of linking and compiling follow from the libraries' lists.

use std::ops::Deref;
use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, ValueHint};
use stagelink::Options;
use stagelink::settings::{Kind, Setting, Settings};
use stagelink_sources::{LinkOptions, SourceOptions};

/// How to link. A manifest can set each of these for one pipeline.
#[derive(Args, Clone, Debug)]
pub struct LinkFlags {
    #[command(flatten, next_help_heading = "Linking")]
    linker: Flags<Options>,
    #[command(flatten, next_help_heading = "Sources")]
    source: Flags<SourceOptions>,
}

impl LinkFlags {
    pub fn options(&self) -> LinkOptions {
        LinkOptions { linker: self.linker.0.clone(), source: self.source.0.clone() }
    }
}

/// One flag for each of the settings of `T`.
#[derive(Clone, Debug)]
pub struct Flags<T>(pub T);

impl<T> Deref for Flags<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

pub fn flag<T: Settings + Sync>(setting: &'static Setting<T>) -> Arg {
    let summary = setting.help.lines().next().unwrap_or_default();
    let flag = Arg::new(setting.name).long(setting.name).short(setting.short).help(summary).long_help(setting.help);
    let checked = |text: &str| setting.set(&mut T::default(), text).map(|()| text.to_owned());
    let with_value = flag.clone().value_name(setting.placeholder).value_parser(checked);
    match setting.kind() {
        Kind::Switch => flag.action(ArgAction::SetTrue),
        Kind::Count => with_value,
        Kind::Choice(choices) => {
            let values = choices.iter().map(|&(name, help)| PossibleValue::new(name).help(help));
            let defaults = setting.values(&T::default());
            let default = choices.iter().map(|choice| choice.0).find(|name| defaults == [*name]);
            with_value.value_parser(PossibleValuesParser::new(values)).default_value(default)
        }
        Kind::List => with_value.action(ArgAction::Append),
        Kind::Folders => with_value.action(ArgAction::Append).value_hint(ValueHint::DirPath),
    }
}

impl<T: Settings + Sync> Args for Flags<T> {
    fn augment_args(command: Command) -> Command {
        command.args(T::SETTINGS.iter().map(flag))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<T: Settings> FromArgMatches for Flags<T> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Flags<T>, clap::Error> {
        let mut flags = Flags(T::default());
        flags.update_from_arg_matches(matches)?;
        Ok(flags)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        for setting in T::SETTINGS {
            // A switch has the raw value `true` or `false`.
            for value in matches.get_raw(setting.name).into_iter().flatten() {
                let result = setting.set(&mut self.0, &value.to_string_lossy());
                result.map_err(|cause| clap::Error::raw(ErrorKind::InvalidValue, cause))?;
            }
        }
        Ok(())
    }
}

/// What to tell about the result, and where.
#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Reporting")]
pub struct ReportOptions {
    /// Print the result as JSON in place of the table
    #[arg(long)]
    pub json: bool,
    /// Write a self-contained page that shows what became of each varying
    #[arg(long, value_name = "FILE.html", value_hint = ValueHint::FilePath)]
    pub report: Option<PathBuf>,
    /// Write a Make rule that names every file read, for Make, Ninja or CMake
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub depfile: Option<PathBuf>,
    /// The target of that rule, such as a stamp file [default: the outputs]
    #[arg(long, value_name = "FILE", requires = "depfile", value_hint = ValueHint::FilePath)]
    pub depfile_target: Option<PathBuf>,
    /// Also make that target depend on the outputs, so that deleting one links again
    #[arg(long, requires = "depfile_target")]
    pub depfile_outputs: bool,
    /// Print only errors and what the application must change
    #[arg(long, short)]
    pub quiet: bool,
}

impl ReportOptions {
    /// Whether the full report is needed, as JSON or within the page.
    pub fn wants_document(&self) -> bool {
        self.json || self.report.is_some()
    }

    /// Whether standard output gets text for people.
    pub fn wants_text(&self) -> bool {
        !self.json && !self.quiet
    }
}
