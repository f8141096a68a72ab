//! Puts linked entry points into the text of their source. All else that the application can see stays as it was.

use naga::AddressSpace;
use rustc_hash::{FxHashMap, FxHashSet};
use stagelink::Options;

use crate::Source;
use crate::error::{Error, Result};
use crate::text::{self, Declaration, Kind};
use crate::write::{Written, WrittenEntry, is_predeclared, is_type_alias};

/// `kept` names the entry points that stay as they are. Any other that is not in `written` goes.
pub(crate) fn splice(source: &Source, written: &Written, kept: &[&str], options: &Options) -> Result<String> {
    let mut code = written.declarations.clone();
    for entry in &written.entries {
        let uses = if options.drop_unused { String::new() } else { lost_uses(source, entry) };
        code.extend([&entry.head, &uses, &entry.body, "\n"]);
    }
    let needed = needed_declarations(source, written, kept, options);
    let (mut text, mut end) = (String::new(), 0);
    for (index, declaration) in source.declarations.iter().enumerate() {
        let comments = &source.text[std::mem::replace(&mut end, declaration.span.end)..declaration.span.start];
        // The first comment may be a licence.
        if needed[index] || index == 0 {
            text += comments;
        }
        if needed[index] {
            check_hides_nothing(source, declaration, &code)?;
            text += source.text_of(declaration);
        }
    }
    let text = format!("{}\n\n{}\n", text.trim(), code.trim_end());
    Ok(if options.strip { text::without_comments(&text) } else { text.trim_start().to_owned() })
}

/// Phony assignments that keep in `layout: 'auto'` the bindings that only removed code used.
fn lost_uses(source: &Source, entry: &WrittenEntry) -> String {
    let index = source.module.entry_points.iter().position(|it| it.name == entry.name).expect("it is the source's");
    let (info, mut uses) = (source.info.get_entry_point(index), String::new());
    for (handle, variable) in source.module.global_variables.iter() {
        let name = variable.name.as_deref().unwrap_or_default();
        if variable.space != AddressSpace::Private && !info[handle].is_empty() && !entry.resources.contains(name) {
            uses += &format!("    _ = {}{name};\n", if variable.space == AddressSpace::Handle { "" } else { "&" });
        }
    }
    uses
}

/// For each declaration, whether it stays: all but the functions that nothing calls any more.
fn needed_declarations(source: &Source, written: &Written, kept: &[&str], options: &Options) -> Vec<bool> {
    let used: FxHashSet<_> = written.entries.iter().flat_map(|entry| &entry.resources).map(String::as_str).collect();
    let is_entry = |name: &str| source.module.entry_points.iter().any(|entry| entry.name == name);
    let (mut pending, mut optional) = (Vec::new(), FxHashMap::default());
    for (index, declaration) in source.declarations.iter().enumerate() {
        let name = source.name_of(declaration);
        match declaration.kind {
            Kind::Function if kept.contains(&name) => pending.push(index),
            Kind::Function if is_entry(name) => {}
            Kind::Function => _ = optional.insert(name, index),
            Kind::Variable if options.drop_unused && !used.contains(name) => _ = optional.insert(name, index),
            _ => pending.push(index),
        }
    }
    let mut needed = vec![false; source.declarations.len()];
    while let Some(index) = pending.pop() {
        needed[index] = true;
        let declaration = &source.declarations[index];
        if declaration.kind == Kind::Function {
            pending.extend(text::references(source.text_of(declaration)).filter_map(|it| optional.remove(it.text)));
        }
    }
    needed
}

/// A source may declare a `min` or a `vec4f` of its own, and then new code cannot name the predeclared one.
fn check_hides_nothing(source: &Source, declaration: &Declaration, code: &str) -> Result<()> {
    let name = source.name_of(declaration);
    if !is_predeclared(name) {
        return Ok(());
    }
    let is_type = is_type_alias(name) || matches!(name, "bool" | "i32" | "u32" | "f32" | "f16");
    let is_predeclared_use =
        |it: text::Token<'_>| it.text == name && (is_type || code[it.end()..].starts_with(['(', '<']));
    if text::references(code).any(is_predeclared_use) {
        return Err(Error::unlinkable(format_args!("the predeclared name `{name}` for something else")));
    }
    Ok(())
}
