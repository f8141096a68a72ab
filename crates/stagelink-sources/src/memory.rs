//! Linking modules that are in no file, with options given as text: all that a binding to another language needs.

use stagelink::ErrorKind;
use stagelink::report::Report;

use crate::Entry;
use crate::file::to_words;
use crate::link::{LinkError, Linked, Output, link};
use crate::options::{LinkOptions, SourceOptions};
use crate::stage_file::StageFile;

/// The code of a module.
#[derive(Clone, Copy, Debug)]
pub enum Code<'a> {
    /// In either byte order.
    Spirv(&'a [u8]),
    /// Its text.
    Wgsl(&'a str),
}

/// Links one pipeline as the command does.
///
/// Each module comes with its entry points, as `NAME`, `@STAGE` or `NAME@STAGE`; none stands for all.
/// `settings` are names and values of [`LinkOptions::set`].
pub fn link_in_memory(
    modules: &[(Code<'_>, &[String])],
    settings: &[(String, String)],
) -> Result<(Vec<Output>, Report), LinkError> {
    let mut options = LinkOptions::default();
    settings.iter().try_for_each(|(name, value)| options.set(name, value))?;
    let (mut files, source) = (Vec::new(), options.for_sources());
    for (index, &(code, entries)) in modules.iter().enumerate() {
        let file = read(code, &source).map_err(|error| LinkError { input: Some(index), ..error })?;
        files.push(StageFile { entries: entries.iter().map(|entry| Entry::parse(entry)).collect(), ..file });
    }
    let is_declared = |name: &String| files.iter().any(|file| file.overrides.contains(name));
    if let Some(stray) = source.define.iter().find(|define| define.stage.is_some() || !is_declared(&define.name)) {
        return Err(LinkError::new(ErrorKind::Options, format!("define: no module has an override for `{stray}`")));
    }
    let Linked { outputs, mut reports } = link(&files, &options.linker)?;
    Ok((outputs, reports.remove(0)))
}

fn read(code: Code<'_>, options: &SourceOptions) -> Result<StageFile, LinkError> {
    match code {
        Code::Wgsl(text) => StageFile::from_wgsl(text, options),
        Code::Spirv(bytes) => match to_words(bytes, "WGSL must be given as a string") {
            Ok(words) => Ok(StageFile { words, ..StageFile::default() }),
            Err(fault) => Err(LinkError::new(ErrorKind::Invalid, fault)),
        },
    }
}
