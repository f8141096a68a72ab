//! Reading and checking a manifest.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::ops::Range;
use std::path::{Component, Path, PathBuf};

use serde::Deserialize;
use toml::Spanned;

use crate::failure::Failure;
use crate::input::{StageArg, TargetEnv, read_text};
use crate::options::{LinkOptions, Spec, Target};
use crate::output::Subfolder;

const PIECE_BYTES: usize = 16 << 10;

const BACKSLASH_HINT: &str = r"in double quotes a backslash starts an escape, so write / or \\, or use single quotes";

pub struct Manifest {
    pub root: PathBuf,
    pub pipelines: Vec<Pipeline>,
}

pub struct Pipeline {
    /// A relative path with forward slashes, which stays inside the output folder.
    pub name: String,
    /// Relative to the root.
    pub stages: Vec<StageArg>,
    is_leaf: bool,
    /// Where its name stands in the manifest.
    offset: usize,
    table: Box<Table>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    #[serde(default)]
    pipeline: Vec<Table>,
}

/// One `[[pipeline]]`, as it is written.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", expecting = "a [[pipeline]] table")]
struct Table {
    name: Spanned<String>,
    stages: Spanned<Vec<Spanned<String>>>,
    target: Option<Target>,
    fast_math: Option<bool>,
    exact: Option<bool>,
    #[serde(default)]
    spec: Vec<Spec>,
    move_resources: Option<bool>,
    drop_unused: Option<bool>,
    no_fragment: Option<bool>,
    smallest: Option<bool>,
    max_slots: Option<u32>,
    strip: Option<bool>,
    #[serde(default)]
    define: Vec<Spanned<String>>,
    #[serde(default)]
    include: Vec<Spanned<String>>,
    target_env: Option<TargetEnv>,
}

impl Pipeline {
    pub fn subfolder(&self) -> Subfolder<'_> {
        Subfolder { name: Path::new(&self.name), is_leaf: self.is_leaf }
    }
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
        whole.check_names(&mut pipelines)?;
        Ok(Manifest { root: root.to_owned(), pipelines })
    }

    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.pipelines.iter().flat_map(|pipeline| &pipeline.stages).map(|stage| self.root.join(&stage.path))
    }

    pub fn stages_of(&self, pipeline: &Pipeline) -> Vec<StageArg> {
        let rooted = |stage: &StageArg| StageArg { path: self.root.join(&stage.path), entry: stage.entry.clone() };
        pipeline.stages.iter().map(rooted).collect()
    }

    /// The command line's options, with the pipeline's own on top.
    pub fn options_of(&self, pipeline: &Pipeline, base: &LinkOptions) -> LinkOptions {
        let own = &pipeline.table;
        let mut options = LinkOptions {
            target: own.target.unwrap_or(base.target),
            fast_math: own.fast_math.unwrap_or(base.fast_math),
            exact: own.exact.unwrap_or(base.exact),
            spec: [&base.spec[..], &own.spec[..]].concat(),
            move_resources: own.move_resources.unwrap_or(base.move_resources),
            drop_unused: own.drop_unused.unwrap_or(base.drop_unused),
            no_fragment: own.no_fragment.unwrap_or(base.no_fragment),
            smallest: own.smallest.unwrap_or(base.smallest),
            max_slots: own.max_slots.or(base.max_slots),
            strip: own.strip.unwrap_or(base.strip),
            source: base.source.clone(),
        };
        options.source.define.extend(own.define.iter().map(|define| define.get_ref().clone()));
        options.source.include.extend(own.include.iter().map(|folder| self.root.join(portable_path(folder.get_ref()))));
        options.source.target_env = own.target_env.or(base.source.target_env);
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

/// The parser's `message` about a `line`, in the terms of a manifest.
fn explain(message: &str, line: &str) -> String {
    if line.trim_start().starts_with("[pipeline]") {
        "each pipeline starts with [[pipeline]], in double brackets".to_owned()
    } else if line.contains('\\') && (message.contains("escape") || message.contains("unicode")) {
        BACKSLASH_HINT.to_owned()
    } else {
        (message.replace(" field `", " key `").replace("unknown variant", "unknown value"))
            .replace("expected a sequence", "expected a list in brackets")
            .replace("expected u32", "expected a count")
    }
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

    fn pipelines(&self) -> Result<Vec<Pipeline>, Failure> {
        let document: Document = toml::from_str(&self.text[self.start..]).map_err(|error| {
            let offset = error.span().map_or(0, |span| span.start);
            let line = self.text.lines().nth(self.line_of(offset) - 1).unwrap_or("");
            self.fault(offset, explain(error.message(), line))
        })?;
        document.pipeline.into_iter().map(|table| self.pipeline(table)).collect()
    }

    fn path(&self, text: &Spanned<String>) -> Result<PathBuf, Failure> {
        // `"shaders\new.vert"` is valid TOML, with a line break in it.
        if text.get_ref().contains(char::is_control) {
            return Err(
                self.fault(text.span().start, format_args!("`{text}` holds a control character; {BACKSLASH_HINT}"))
            );
        }
        if text.get_ref().contains(char::REPLACEMENT_CHARACTER) {
            return Err(
                self.fault(text.span().start, format_args!("`{text}` is not UTF-8; save the manifest as UTF-8"))
            );
        }
        Ok(portable_path(text.get_ref()))
    }

    fn stage(&self, text: &Spanned<String>) -> Result<StageArg, Failure> {
        let stage = StageArg::parse(&self.path(text)?, self.root);
        let cause = if stage.path.file_name().is_none() {
            "is not the name of a file"
        } else if self.mirrors_paths && !stays_inside(&stage.path) {
            "would leave the output folder under --share-stages; give a --root above it and a path from there"
        } else {
            return Ok(stage);
        };
        Err(self.fault(text.span().start, format_args!("the stage `{text}` {cause}")))
    }

    fn pipeline(&self, mut table: Table) -> Result<Pipeline, Failure> {
        let name = self.path(&table.name)?;
        if name.as_os_str().is_empty() {
            return Err(self.fault(table.name.span().start, "a pipeline needs a name for its folder"));
        }
        if !stays_inside(&name) {
            let cause = format!("the name `{}` would leave the output folder", table.name);
            return Err(self.fault(table.name.span().start, cause));
        }
        if table.stages.get_ref().is_empty() {
            return Err(self.fault(table.stages.span().start, "a pipeline needs at least one stage"));
        }
        if let Some(empty) = table.define.iter().find(|define| define.get_ref().is_empty()) {
            return Err(self.fault(empty.span().start, "a macro needs a name"));
        }
        table.include.iter().try_for_each(|folder| self.path(folder).map(drop))?;
        let stages = std::mem::take(table.stages.get_mut());
        Ok(Pipeline {
            name: name.to_string_lossy().replace('\\', "/"),
            stages: stages.iter().map(|stage| self.stage(stage)).collect::<Result<_, Failure>>()?,
            is_leaf: true,
            offset: self.start + table.name.span().start,
            table: Box::new(table),
        })
    }

    /// Refuses a name that is used twice, and marks the pipelines whose folders hold others.
    fn check_names(&self, pipelines: &mut [Pipeline]) -> Result<(), Failure> {
        let mut offsets = HashMap::with_capacity(pipelines.len());
        let mut parents = HashSet::new();
        for Pipeline { name, offset, .. } in pipelines.iter() {
            if let Some(first) = offsets.insert(name, *offset) {
                let cause = format!("the name `{name}` is already used on line {}", self.line_of(first));
                return Err(self.fault(*offset, cause));
            }
            parents.extend(name.match_indices('/').map(|(end, _)| &name[..end]));
        }
        let leaves: Vec<bool> = pipelines.iter().map(|pipeline| !parents.contains(pipeline.name.as_str())).collect();
        pipelines.iter_mut().zip(leaves).for_each(|(pipeline, is_leaf)| pipeline.is_leaf = is_leaf);
        Ok(())
    }
}
