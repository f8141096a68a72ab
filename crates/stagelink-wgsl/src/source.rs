//! A WGSL source: its text, and what naga makes of it.

use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{Handle, Override, ScalarKind};
use stagelink::{ErrorKind, MAX_MODULE_BYTES};

use crate::error::{Error, Result};
use crate::stack;
use crate::text::{self, Declaration, Kind};

/// Browsers stop at 512 nested expressions.
const DEEPEST_TREE: usize = 2000;
const MOST_DECLARATIONS: usize = 50_000;

/// Valid WGSL.
#[derive(Debug)]
pub struct Source {
    pub(crate) text: String,
    pub(crate) declarations: Vec<Declaration>,
    pub(crate) module: naga::Module,
    pub(crate) info: ModuleInfo,
    /// The names of the overrides that [`Source::define`] gave their values.
    pub(crate) defined: Vec<String>,
    /// The stack that recursion over it may take.
    pub(crate) stack: usize,
}

impl Source {
    /// Parses and validates a source. Whether control flow is uniform is left to the browser.
    pub fn parse(text: &str) -> Result<Source> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let past_limit = |what: String| Err(Error::new(ErrorKind::Limit, what));
        if text.len() > MAX_MODULE_BYTES {
            return past_limit(format!("the source is larger than {} MiB", MAX_MODULE_BYTES >> 20));
        }
        let (depth, declarations) = (text::tree_depth(text), text::declarations(text));
        if depth > DEEPEST_TREE {
            return past_limit(format!("an expression or a chain of `else if` is more than {DEEPEST_TREE} deep"));
        }
        if declarations.len() > MOST_DECLARATIONS {
            return past_limit(format!("the source has more than {MOST_DECLARATIONS} declarations"));
        }
        let stack = stack::size_for(depth, declarations.len());
        let (module, info) = stack::run(stack, || analyze(&without_foreign_directives(text, &declarations)))?;
        if module.entry_points.is_empty() {
            return Err(Error::new(ErrorKind::Invalid, "it has no entry point"));
        }
        Ok(Source { text: text.to_owned(), declarations, module, info, defined: Vec::new(), stack })
    }

    /// Its text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The name and the `@id` of each override, which are the keys that [`Source::define`] takes.
    pub fn override_keys(&self) -> Vec<String> {
        let declared = self.module.overrides.iter().map(|(_, declared)| declared);
        declared.flat_map(|it| [it.name.clone(), it.id.map(|id| id.to_string())]).flatten().collect()
    }

    /// Fixes overrides, each named by its name or its `@id`, to `true`, `false` or a number. Other keys are ignored.
    pub fn define<'a>(self, values: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Source> {
        let (mut defined, mut edits) = (self.defined.clone(), Vec::new());
        for (key, value) in values {
            let Some((_, declared)) = self.find_override(key) else { continue };
            let name = declared.name.clone().unwrap_or_default();
            let scalar = self.module.types[declared.ty].inner.scalar().expect("an override is a scalar");
            let initializer = initializer(scalar, value.trim()).map_err(|needed| {
                Error::new(ErrorKind::Options, format!("the override {name} needs {needed}, not `{value}`"))
            })?;
            let found = self.declaration(&name).expect("an override is declared");
            let span = found.name.end..found.span.end;
            edits.retain(|(earlier, _)| *earlier != span);
            edits.push((span, format!(" = {initializer};")));
            defined.push(name);
        }
        if edits.is_empty() {
            return Ok(self);
        }
        Ok(Source { defined, ..Source::parse(&text::edited(&self.text, edits))? })
    }

    pub(crate) fn find_override(&self, key: &str) -> Option<(Handle<Override>, &Override)> {
        let id = key.parse().ok();
        self.module.overrides.iter().find(|(_, it)| it.name.as_deref() == Some(key) || id.is_some() && it.id == id)
    }

    pub(crate) fn name_of(&self, declaration: &Declaration) -> &str {
        &self.text[declaration.name.clone()]
    }

    pub(crate) fn text_of(&self, declaration: &Declaration) -> &str {
        &self.text[declaration.span.clone()]
    }

    pub(crate) fn declaration(&self, name: &str) -> Option<&Declaration> {
        self.declarations.iter().find(|declaration| self.name_of(declaration) == name)
    }
}

/// An expression of the scalar's type, or what the value should have been.
fn initializer(scalar: naga::Scalar, value: &str) -> std::result::Result<String, &'static str> {
    let number = value.parse::<bool>().map(f64::from).or_else(|_| value.parse::<f64>()).unwrap_or(f64::NAN);
    let is_whole_within = |low: f64, high: f64| number.fract() == 0.0 && (low..=high).contains(&number);
    match scalar.kind {
        _ if !number.is_finite() => Err("true, false or a number"),
        ScalarKind::Bool => Ok((number != 0.0).to_string()),
        ScalarKind::Sint if is_whole_within(i32::MIN.into(), i32::MAX.into()) => Ok(format!("i32({number})")),
        ScalarKind::Uint if is_whole_within(0.0, u32::MAX.into()) => Ok(format!("u32({number})")),
        ScalarKind::Sint | ScalarKind::Uint => Err("a whole number that fits its type"),
        _ => Ok(format!("f{}({number:?})", scalar.width * 8)),
    }
}

/// naga has subgroups but refuses to enable them, and knows few of the names that `requires` takes.
fn without_foreign_directives(text: &str, declarations: &[Declaration]) -> String {
    let mut edits = Vec::new();
    for Declaration { kind, span, .. } in declarations {
        let directive = &text[span.clone()];
        let names = || text::references(directive).skip(1).map(|token| token.text);
        let kept: Vec<_> = match kind {
            Kind::Enable if names().any(|name| name == "subgroups") => {
                names().filter(|&name| name != "subgroups").collect()
            }
            Kind::Requires => Vec::new(),
            _ => continue,
        };
        let replacement = if kept.is_empty() { String::new() } else { format!("enable {};", kept.join(",")) };
        // Errors further down keep their lines.
        edits.push((span.clone(), replacement + &"\n".repeat(directive.matches('\n').count())));
    }
    text::edited(text, edits)
}

fn analyze(text: &str) -> Result<(naga::Module, ModuleInfo)> {
    let module = naga::front::wgsl::parse_str(text)
        .map_err(|error| Error::new(ErrorKind::Invalid, &error).at(error.location(text)))?;
    let flags = ValidationFlags::all() - ValidationFlags::CONTROL_FLOW_UNIFORMITY;
    let info = Validator::new(flags, Capabilities::all()).validate(&module).map_err(|error| {
        let innermost = error.spans().last().map(|(span, _)| span.location(text));
        Error::with_causes(ErrorKind::Invalid, error.as_inner()).at(innermost)
    })?;
    Ok((module, info))
}
