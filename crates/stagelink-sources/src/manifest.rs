//! Reading and checking a manifest.

use std::collections::HashMap;
use std::fmt::Display;
use std::ops::Range;
use std::path::{Component, Path, PathBuf};

use stagelink::Options;
use stagelink::settings::{Kind, Settings};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::failure::Failure;
use crate::file::read_text;
use crate::options::{LinkOptions, SourceOptions};
use crate::stage_arg::StageArg;

const PIECE_BYTES: usize = 16 << 10;

const BACKSLASH_HINT: &str = r"in double quotes a backslash starts an escape, so write / or \\, or use single quotes";

/// A TOML file that lists pipelines.
pub struct Manifest {
    /// Where its paths start.
    pub root: PathBuf,
    /// At least one.
    pub pipelines: Vec<Pipeline>,
}

/// One `[[pipeline]]`.
pub struct Pipeline {
    /// A relative path with forward slashes, which stays inside the output folder.
    pub name: String,
    /// Relative to the root.
    pub stages: Vec<StageArg>,
    /// Where its name stands in the manifest.
    offset: usize,
    /// Its own options, by name. They are known to be valid.
    settings: Vec<(String, String)>,
}

impl Manifest {
    /// Its paths start at `root`, or else in its own folder. With `mirrors_paths`, outputs go where their inputs lie,
    /// so no stage may be outside the root.
    pub fn read(path: &Path, root: Option<&Path>, mirrors_paths: bool) -> Result<Manifest, Failure> {
        let root = root.or(path.parent()).unwrap_or(Path::new(""));
        let text = read_text(path)?;
        let whole = Reader { path, text: &text, start: 0, root, mirrors_paths };
        let mut pipelines = Vec::new();
        for piece in pieces(&text) {
            pipelines.extend(Reader { text: &text[..piece.end], start: piece.start, ..whole }.pipelines()?);
        }
        if pipelines.is_empty() {
            return Err(Failure::at(path, "it has no [[pipeline]]"));
        }
        whole.check_names(&pipelines)?;
        Ok(Manifest { root: root.to_owned(), pipelines })
    }

    /// The file of every stage, with repeats.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.pipelines.iter().flat_map(|pipeline| &pipeline.stages).map(|stage| self.root.join(&stage.path))
    }

    /// The stages of a pipeline, with the root before their paths.
    pub fn stages_of(&self, pipeline: &Pipeline) -> Vec<StageArg> {
        let rooted = |stage: &StageArg| StageArg { path: self.root.join(&stage.path), entry: stage.entry.clone() };
        pipeline.stages.iter().map(rooted).collect()
    }

    /// The command line's options, with the pipeline's own on top.
    pub fn options_of(&self, pipeline: &Pipeline, base: &LinkOptions) -> LinkOptions {
        let mut options = base.clone();
        for (name, value) in &pipeline.settings {
            options.set(name, value).expect("it was checked when the manifest was read");
        }
        for folder in &mut options.source.include[base.source.include.len()..] {
            *folder = self.root.join(&folder);
        }
        options
    }
}

/// Cuts a long manifest between pipelines, since the parser takes twenty times the size of its text.
fn pieces(text: &str) -> Vec<Range<usize>> {
    // Only within a multi-line string could such a line be anything but a header.
    let can_cut = !text.contains("\"\"\"") && !text.contains("'''");
    let mut pieces = Vec::new();
    let (mut start, mut end): (usize, usize) = (0, 0);
    for line in text.split_inclusive('\n') {
        if can_cut && end - start >= PIECE_BYTES && line.trim_start().starts_with("[[pipeline]]") {
            pieces.push(start..end);
            start = end;
        }
        end += line.len();
    }
    pieces.push(start..end);
    pieces
}

/// Reads backslashes as separators, and drops `./` and doubled separators.
fn portable_path(text: &str) -> PathBuf {
    Path::new(&text.replace('\\', "/")).components().filter(|part| *part != Component::CurDir).collect()
}

/// Whether `path`, joined to a folder, names something inside it, on any system.
fn stays_inside(path: &Path) -> bool {
    let has_drive =
        matches!(path.as_os_str().as_encoded_bytes(), [letter, b':', b'/', ..] if letter.is_ascii_alphabetic());
    !has_drive && path.components().all(|part| matches!(part, Component::Normal(_)))
}

type Value<'a> = Spanned<DeValue<'a>>;

/// Every key of a pipeline that is an option, with what it takes.
fn option_keys() -> impl Iterator<Item = (&'static str, Kind)> {
    let linker = Options::SETTINGS.iter().map(|setting| (setting.name, setting.kind()));
    linker.chain(SourceOptions::SETTINGS.iter().map(|setting| (setting.name, setting.kind())))
}

struct Reader<'a> {
    path: &'a Path,
    text: &'a str,
    /// Where parsing starts. Offsets count from here.
    start: usize,
    root: &'a Path,
    mirrors_paths: bool,
}

impl Reader<'_> {
    fn line_of(&self, offset: usize) -> usize {
        1 + self.text.bytes().take(self.start + offset).filter(|&byte| byte == b'\n').count()
    }

    fn fault(&self, offset: usize, cause: impl Display) -> Failure {
        Failure::new(format_args!("{}:{}: {cause}", self.path.display(), self.line_of(offset)))
    }

    fn wrong_type(&self, value: &Value<'_>, expected: &str) -> Failure {
        self.fault(
            value.span().start,
            format_args!("invalid type: {}, expected {expected}", value.get_ref().type_str()),
        )
    }

    fn pipelines(&self) -> Result<Vec<Pipeline>, Failure> {
        let document = DeTable::parse(&self.text[self.start..]).map_err(|error| {
            let (offset, message) = (error.span().map_or(0, |span| span.start), error.message());
            let line = self.text.lines().nth(self.line_of(offset) - 1).unwrap_or("");
            let is_escape = line.contains('\\') && (message.contains("escape") || message.contains("unicode"));
            // Text that was pasted from a page or a word processor looks right.
            match line.chars().find(|&c| !c.is_ascii() && c.is_whitespace() || "\u{200b}‘’“”".contains(c)) {
                Some(c) => {
                    self.fault(offset, format_args!("{message}; type {} as a plain space or quote", c.escape_unicode()))
                }
                None => self.fault(offset, if is_escape { BACKSLASH_HINT } else { message }),
            }
        })?;
        let mut pipelines = Vec::new();
        for (key, value) in document.get_ref() {
            if key.get_ref() != "pipeline" {
                let cause = format!("unknown key `{key}`, expected `pipeline`");
                return Err(self.fault(key.span().start, cause));
            }
            let Some(tables) = value.get_ref().as_array() else {
                return Err(self.fault(key.span().start, "each pipeline starts with [[pipeline]], in double brackets"));
            };
            for table in tables {
                pipelines.push(self.pipeline(table)?);
            }
        }
        Ok(pipelines)
    }

    fn list<'v, 't>(&self, value: &'v Value<'t>) -> Result<&'v [Value<'t>], Failure> {
        let items = value.get_ref().as_array().ok_or_else(|| self.wrong_type(value, "a list in brackets"))?;
        Ok(items)
    }

    fn string<'v>(&self, value: &'v Value<'_>) -> Result<&'v str, Failure> {
        let text = value.get_ref().as_str().ok_or_else(|| self.wrong_type(value, "a string"))?;
        if text.contains(char::REPLACEMENT_CHARACTER) {
            let cause = format!("`{text}` is not UTF-8; save the manifest as UTF-8");
            return Err(self.fault(value.span().start, cause));
        }
        Ok(text)
    }

    fn path(&self, value: &Value<'_>) -> Result<PathBuf, Failure> {
        let text = self.string(value)?;
        // `"shaders\new.vert"` is valid TOML, with a line break in it.
        if text.contains(char::is_control) {
            let cause = format!("`{text}` holds a control character; {BACKSLASH_HINT}");
            return Err(self.fault(value.span().start, cause));
        }
        Ok(portable_path(text))
    }

    fn name(&self, value: &Value<'_>) -> Result<String, Failure> {
        let name = self.path(value)?;
        if name.as_os_str().is_empty() {
            return Err(self.fault(value.span().start, "a pipeline needs a name for its folder"));
        }
        if !stays_inside(&name) {
            let cause = format!("the name `{}` would leave the output folder", self.string(value)?);
            return Err(self.fault(value.span().start, cause));
        }
        Ok(name.to_string_lossy().replace('\\', "/"))
    }

    fn stage(&self, value: &Value<'_>) -> Result<StageArg, Failure> {
        let stage = StageArg::parse(&self.path(value)?, self.root);
        let cause = if stage.path.file_name().is_none() {
            "is not the name of a file"
        } else if self.mirrors_paths && !stays_inside(&stage.path) {
            "would leave the output folder under --share-stages; give a --root above it and a path from there"
        } else {
            return Ok(stage);
        };
        Err(self.fault(value.span().start, format_args!("the stage `{}` {cause}", self.string(value)?)))
    }

    /// An option's value, or one item of it, as the command line would give it.
    fn option_text(&self, value: &Value<'_>, kind: &Kind) -> Result<String, Failure> {
        match (kind, value.get_ref()) {
            (Kind::Switch, DeValue::Boolean(is_on)) => Ok(is_on.to_string()),
            (Kind::Switch, _) => Err(self.wrong_type(value, "true or false")),
            (Kind::Count, DeValue::Integer(number)) => u32::from_str_radix(number.as_str(), number.radix())
                .map(|count| count.to_string())
                .map_err(|_| self.fault(value.span().start, format_args!("expected a count, not {number}"))),
            (Kind::Count, _) => Err(self.wrong_type(value, "a count")),
            (Kind::Folders, _) => Ok(self.path(value)?.to_string_lossy().into_owned()),
            (Kind::Choice(_) | Kind::List, _) => Ok(self.string(value)?.to_owned()),
        }
    }

    fn settings(&self, table: &DeTable<'_>) -> Result<Vec<(String, String)>, Failure> {
        let mut settings = Vec::new();
        for (key, value) in table.iter().filter(|(key, _)| !["name", "stages"].contains(&&**key.get_ref())) {
            let Some((name, kind)) = option_keys().find(|(name, _)| name == key.get_ref()) else {
                let known: String = option_keys().map(|(name, _)| format!(", `{name}`")).collect();
                let cause = format!("unknown key `{key}`, expected one of `name`, `stages`{known}");
                return Err(self.fault(key.span().start, cause));
            };
            let is_list = matches!(kind, Kind::List | Kind::Folders);
            for item in if is_list { self.list(value)? } else { std::slice::from_ref(value) } {
                let text = self.option_text(item, &kind)?;
                LinkOptions::default().set(name, &text).map_err(|error| self.fault(item.span().start, error))?;
                settings.push((name.to_owned(), text));
            }
        }
        Ok(settings)
    }

    fn pipeline(&self, value: &Value<'_>) -> Result<Pipeline, Failure> {
        let table = value.get_ref().as_table().ok_or_else(|| self.wrong_type(value, "a [[pipeline]] table"))?;
        let settings = self.settings(table)?;
        let required =
            |key| table.get(key).ok_or_else(|| self.fault(value.span().start, format_args!("missing key `{key}`")));
        let (name, stages) = (required("name")?, required("stages")?);
        if self.list(stages)?.is_empty() {
            return Err(self.fault(stages.span().start, "a pipeline needs at least one stage"));
        }
        Ok(Pipeline {
            name: self.name(name)?,
            stages: self.list(stages)?.iter().map(|stage| self.stage(stage)).collect::<Result<_, _>>()?,
            offset: self.start + name.span().start,
            settings,
        })
    }

    /// Refuses a name that is used twice. Case does not count, since it does not on Windows and macOS.
    fn check_names(&self, pipelines: &[Pipeline]) -> Result<(), Failure> {
        let mut seen = HashMap::with_capacity(pipelines.len());
        for pipeline in pipelines {
            if let Some(first) = seen.insert(pipeline.name.to_lowercase(), pipeline) {
                let (name, line) = (&pipeline.name, self.line_of(first.offset));
                let cause = if first.name == *name {
                    format!("the name `{name}` is already used on line {line}")
                } else {
                    format!(
                        "the name `{name}` differs only in case from that on line {line}, so some systems give both one folder"
                    )
                };
                return Err(self.fault(pipeline.offset, cause));
            }
        }
        Ok(())
    }
}
