//! Helpers for tests that are written in the text form.
//!
//! A text is a whole module, or the bare body of an entry point `%main`. A bare body may open with what stands outside
//! functions (types, global variables, capabilities, execution modes, whole functions) and needs no last `Return`.
//! It is printed back in the same way, without indentation.

use crate::Stage;
use crate::ir::{Func, Module, Op, Progress, op_of_line};

const MAIN: &str = "%main = Function void {";

fn is_whole(text: &str) -> bool {
    text.trim_start().starts_with("stagelink-ir")
}

/// The lines that a bare body does without, apart from the entry point.
fn implied_lines(stage: Stage) -> Vec<&'static str> {
    let own: &[&str] = match stage {
        Stage::Fragment => &["ExecutionMode %main OriginUpperLeft"],
        Stage::TessControl | Stage::TessEvaluation => &["Capability Tessellation"],
        Stage::Geometry => &["Capability Geometry"],
        Stage::Task | Stage::Mesh => &["Capability MeshShadingEXT", "Extension \"SPV_EXT_mesh_shader\""],
        _ => &[],
    };
    [&["stagelink-ir 1", "spirv 1.5", "Capability Shader", "MemoryModel Logical GLSL450"], own].concat()
}

/// The types whose use in a bare body brings their capability.
const WIDTHS: [(&str, &str); 8] = [
    ("f16", "Capability Float16"),
    ("f64", "Capability Float64"),
    ("i8", "Capability Int8"),
    ("u8", "Capability Int8"),
    ("i16", "Capability Int16"),
    ("u16", "Capability Int16"),
    ("i64", "Capability Int64"),
    ("u64", "Capability Int64"),
];

fn model(stage: Stage) -> &'static str {
    match stage {
        Stage::Vertex => "Vertex",
        Stage::TessControl => "TessellationControl",
        Stage::TessEvaluation => "TessellationEvaluation",
        Stage::Geometry => "Geometry",
        Stage::Task => "TaskEXT",
        Stage::Mesh => "MeshEXT",
        Stage::Fragment => "Fragment",
        _ => "GLCompute",
    }
}

fn complete(stage: Stage, text: &str) -> String {
    let (mut outside, mut body) = (implied_lines(stage), Vec::new());
    outside.extend(WIDTHS.iter().filter(|width| text.contains(width.0)).map(|width| width.1));
    let mut entry = format!("EntryPoint {} %main \"main\"", model(stage));
    let (mut in_function, mut is_outside) = (false, true);
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with(';')) {
        let op = op_of_line(line);
        let is_global_variable = op == Some(Op::Variable) && !line.contains("ptr<Function") && body.is_empty();
        let is_declaration = |op: Op| !op.may_be_code() && !op.is_implicit() || op == Op::Capability;
        in_function |= op == Some(Op::Function);
        if !line.starts_with('[') {
            is_outside = in_function || is_global_variable || op.is_some_and(is_declaration);
        }
        if is_global_variable && !in_function {
            entry = format!("{entry} {}", line.split(' ').next().unwrap());
        }
        if op == Some(Op::MemoryModel) {
            outside.retain(|other| !other.starts_with("MemoryModel"));
        }
        if is_outside {
            outside.push(line)
        } else {
            body.push(line)
        }
        in_function &= line != "}";
    }
    if !body.last().and_then(|line| op_of_line(line)).is_some_and(Op::is_terminator) {
        body.push("Return");
    }
    [&outside[..], &[&entry, MAIN], &body, &["}"]].concat().join("\n")
}

/// Parses and validates a bare body or a whole module.
#[track_caller]
pub(crate) fn parse(stage: Stage, text: &str) -> Module {
    try_parse(stage, text).unwrap_or_else(|error| {
        let whole = if is_whole(text) { text.into() } else { complete(stage, text) };
        let numbered: Vec<String> = whole.lines().zip(1..).map(|(line, number)| format!("{number:3} {line}")).collect();
        panic!("{error}\n{}", numbered.join("\n"))
    })
}

pub(crate) fn try_parse(stage: Stage, text: &str) -> Result<Module, crate::Error> {
    if is_whole(text) { Module::parse(text) } else { Module::parse(&complete(stage, text)) }
}

/// The function of the first entry point.
pub(crate) fn main_of(module: &Module) -> Func {
    module.entries[0].func
}

/// A module in the form of a bare body.
pub(crate) fn bare(module: &Module) -> String {
    let (text, implied) = (module.to_string(), implied_lines(module.entries[0].stage));
    let is_implied = |line: &str| {
        implied.contains(&line) || line.starts_with("EntryPoint ") || WIDTHS.iter().any(|width| width.1 == line)
    };
    let mut lines = Vec::new();
    let mut in_main = false;
    for line in text.lines().filter(|line| !line.is_empty() && !is_implied(line)) {
        match line {
            MAIN => in_main = true,
            "}" if std::mem::take(&mut in_main) => drop(lines.pop_if(|last| *last == "Return")),
            _ => lines.push(if in_main { line.trim_start() } else { line }),
        }
    }
    lines.join("\n")
}

/// Runs a pass and returns the text that results, bare if `text` is. Panics unless the IR is valid before and after,
/// the pass reports its progress truly, and a second run changes nothing.
#[track_caller]
pub(crate) fn run_pass(stage: Stage, text: &str, mut pass: impl FnMut(&mut Module) -> Progress) -> String {
    let mut module = parse(stage, text);
    let before = module.to_string();
    let progress = pass(&mut module);
    let after = module.to_string();
    if let Err(error) = module.validate() {
        panic!("the pass broke the IR: {error}\n{after}");
    }
    assert_eq!(progress.changed(), before != after, "the pass misreports its progress\n{after}");
    let result = if is_whole(text) { after.clone() } else { bare(&module) };
    let again = pass(&mut module);
    assert!(!again.changed() && module.to_string() == after, "a second run changes\n{after}\ninto\n{module}");
    result
}

/// Panics unless a pass reports no progress and leaves the text as it is.
#[track_caller]
pub(crate) fn assert_unchanged(stage: Stage, text: &str, mut pass: impl FnMut(&mut Module) -> Progress) {
    run_pass(stage, text, |module| {
        let progress = pass(module);
        assert!(!progress.changed(), "the pass changed the module into\n{module}");
        progress
    });
}
