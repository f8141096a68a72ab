//! Names for varyings, their parts and their types, as a shader's author would know them.

use super::stage::Stages;
use super::table::{Lane, Origin};
use crate::grammar::text_starts_with;
use crate::io::{Leaf, Variable};
use crate::ir::{Id, Module, Op, Scalar, ScalarKind};

/// A block without an instance name goes by the name of its type.
pub(super) fn name_bearer(module: &Module, variable: &Variable) -> Option<Id> {
    let is_named = |&id: &Id| module.name_words(id).is_some_and(|words| !text_starts_with(words, "\0"));
    [variable.id, module.innermost_element(variable.ty)].into_iter().find(is_named)
}

pub(super) fn variable_name(module: &Module, variable: &Variable) -> String {
    name_bearer(module, variable)
        .and_then(|id| module.name(id))
        .unwrap_or_else(|| format!("location{}", variable.location.unwrap_or(0)))
}

/// What follows a variable's name to reach a leaf, such as `.colours[2]`.
pub(super) fn leaf_path(module: &Module, variable: &Variable, leaf: &Leaf) -> String {
    let (mut ty, mut path) = (variable.ty, String::new());
    for &index in &leaf.path {
        path += &match module.op(ty) {
            Op::TypeStruct => format!(".{}", module.member_name(ty, index).unwrap_or_else(|| format!("member{index}"))),
            _ => format!("[{index}]"),
        };
        ty = module.part_type(ty, index).unwrap_or(ty);
    }
    path
}

pub(super) fn swizzle(width: u32, index: u32) -> &'static str {
    if width == 1 { "" } else { [".x", ".y", ".z", ".w"][index as usize % 4] }
}

/// What tells apart the variables that a slot is declared as.
/// The lanes that a swizzle such as `.xy` or `.rgb` takes of a vector, each at most once.
pub(super) fn lanes_named(swizzle: &str, width: u32) -> Option<Vec<u32>> {
    let letters = swizzle.strip_prefix('.').filter(|letters| !letters.is_empty())?;
    let lane = |(position, letter): (usize, char)| {
        let lane = "xyzwrgba".find(letter)? as u32 % 4;
        (lane < width && !letters[..position].contains(letter)).then_some(lane)
    };
    letters.char_indices().map(lane).collect()
}

/// A short list for a message, with the names first that start most like `wanted`.
pub(super) fn some_of(names: impl IntoIterator<Item = String>, wanted: &str) -> String {
    const MOST: usize = 12;
    let mut names: Vec<String> = names.into_iter().collect();
    let alike = |name: &str| name.chars().zip(wanted.chars()).take_while(|(a, b)| a.eq_ignore_ascii_case(b)).count();
    names.sort_by_cached_key(|name| (std::cmp::Reverse(alike(name)), name.clone()));
    names.dedup();
    match names.len() {
        0 => "none with a name".into(),
        1..=MOST => names.join(", "),
        count => format!("{} and {} more", names[..MOST].join(", "), count - MOST),
    }
}

pub(super) fn part_suffix(parts: u32, index: u32) -> &'static str {
    if parts == 1 { "" } else { ["_x", "_y", "_z", "_w"][index as usize] }
}

pub(super) fn resolve<'a>(stages: &'a Stages, origin: &Origin) -> (&'a Module, &'a Variable, &'a Leaf) {
    let variable = &stages[origin.side.shader].side(origin.side.direction).variables[origin.variable];
    (stages.get(origin.side.shader).0, variable, &variable.leaves[origin.leaf])
}

/// The name of the scalar or vector that a lane belongs to.
pub(super) fn vector_name(stages: &Stages, lane: &Lane) -> String {
    let (module, variable, leaf) = resolve(stages, &lane.origin);
    let name = variable_name(module, variable) + &leaf_path(module, variable, leaf);
    if lane.is_moved { format!("from_{}", identifier(&name)) } else { name }
}

pub(super) fn lane_name(stages: &Stages, lane: &Lane) -> String {
    let (module, _, leaf) = resolve(stages, &lane.origin);
    let width = if lane.is_moved { 1 } else { module.lane_count(leaf.access.ty) };
    vector_name(stages, lane) + swizzle(width, lane.origin.index)
}

/// Letters, digits and single underscores, which every shading language takes.
fn identifier(name: &str) -> String {
    let mut identifier = String::new();
    add_words(&mut identifier, name);
    identifier
}

pub(super) fn add_words(identifier: &mut String, name: &str) {
    identifier.reserve(name.len() + 1);
    for word in name.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty()) {
        if !identifier.is_empty() {
            identifier.push('_');
        }
        identifier.push_str(word);
    }
}

/// A type as GLSL spells it.
pub(super) fn type_name(module: &Module, mut ty: Id) -> String {
    let mut lengths = String::new();
    while module.op(ty) == Op::TypeArray {
        lengths += &module.part_count(ty).map_or("[]".into(), |length| format!("[{length}]"));
        ty = module.arg(ty, 0);
    }
    let column = if module.op(ty) == Op::TypeMatrix { module.arg(ty, 0) } else { ty };
    let name = match module.scalar(column) {
        Some(scalar) if column == ty => numeric_name(scalar, module.lane_count(ty)),
        Some(scalar) => {
            let (columns, rows) = (module.literal(ty, 0), module.lane_count(column));
            format!(
                "{}mat{columns}{}",
                prefix(scalar),
                if columns == rows { String::new() } else { format!("x{rows}") }
            )
        }
        None => module.name(ty).unwrap_or_else(|| "struct".into()),
    };
    name + &lengths
}

pub(super) fn numeric_name(scalar: Scalar, lanes: u32) -> String {
    let base = match scalar.kind {
        _ if lanes > 1 => return [&prefix(scalar), ["vec2", "vec3", "vec4"][lanes as usize - 2]].concat(),
        ScalarKind::Float if scalar.bits == 64 => return "double".into(),
        ScalarKind::Bool => return "bool".into(),
        ScalarKind::Float => "float",
        ScalarKind::Int => "int",
        ScalarKind::Uint => "uint",
    };
    if scalar.bits == 32 { base.into() } else { format!("{base}{}_t", scalar.bits) }
}

fn prefix(scalar: Scalar) -> String {
    match (scalar.kind, scalar.bits) {
        (ScalarKind::Float, 32) => String::new(),
        (ScalarKind::Float, 64) => "d".into(),
        (ScalarKind::Float, bits) => format!("f{bits}"),
        (ScalarKind::Bool, _) => "b".into(),
        (ScalarKind::Int, 32) => "i".into(),
        (ScalarKind::Uint, 32) => "u".into(),
        (ScalarKind::Int, bits) => format!("i{bits}"),
        (ScalarKind::Uint, bits) => format!("u{bits}"),
    }
}
