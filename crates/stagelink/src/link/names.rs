//! Names for varyings, their parts and their types, as a shader's author would know them.

use super::boundary::{Boundary, Lane, Origin};
use super::pack::Slot;
use super::stages::Stages;
use crate::grammar::{text_starts_with, text_words};
use crate::io::{Leaf, Variable};
use crate::ir::{Id, Module, Op, Scalar, ScalarKind};

/// Longer names of packed varyings are cut.
const LONGEST_NAME: usize = 96;

/// A block without an instance name goes by the name of its type.
fn name_bearer(module: &Module, variable: &Variable) -> Option<Id> {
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
pub(super) fn part_suffix(parts: u32, index: u32) -> &'static str {
    if parts == 1 { "" } else { ["_x", "_y", "_z", "_w"][index as usize] }
}

fn resolve<'a>(stages: &'a Stages, origin: &Origin) -> (&'a Module, &'a Variable, &'a Leaf) {
    let variable = &stages.shaders[origin.shader].side(origin.direction).variables[origin.variable];
    (stages.get(origin.shader).0, variable, &variable.leaves[origin.leaf])
}

/// The name of the scalar or vector that a lane belongs to.
pub(super) fn vector_name(stages: &Stages, lane: &Lane) -> String {
    let (module, variable, leaf) = resolve(stages, &lane.origin);
    let name = variable_name(module, variable) + &leaf_path(module, variable, leaf);
    if lane.is_moved() { format!("from_{}", identifier(&name)) } else { name }
}

pub(super) fn lane_name(stages: &Stages, lane: &Lane) -> String {
    let (module, _, leaf) = resolve(stages, &lane.origin);
    let width = if lane.is_moved() { 1 } else { module.lane_count(leaf.access.ty) };
    vector_name(stages, lane) + swizzle(width, lane.origin.index)
}

/// Letters, digits and single underscores, which every shading language takes.
fn identifier(name: &str) -> String {
    let mut identifier = String::new();
    add_words(&mut identifier, name);
    identifier
}

fn add_words(identifier: &mut String, name: &str) {
    identifier.reserve(name.len() + 1);
    for word in name.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty()) {
        identifier.extend((!identifier.is_empty()).then_some('_'));
        identifier.push_str(word);
    }
}

/// Names each slot after its sources. Translators link by name, so no other global of any side may have it.
pub(super) fn slot_names(stages: &Stages, boundary: &Boundary, slots: &mut [Slot]) {
    let mut taken = Vec::with_capacity(16);
    for (shader, direction) in boundary.sides() {
        let module = stages.get(shader).0;
        let ours = &stages.shaders[shader].side(direction).variables;
        let goes = |variable: &Variable| {
            variable
                .cells(module)
                .next()
                .and_then(|cell| boundary.find(cell))
                .is_some_and(|lane| boundary.hold(lane).is_none())
        };
        let stays = |&id: &Id| !ours.iter().any(|variable| variable.id == id && goes(variable));
        taken.extend(module.global_variables().filter(stays).filter_map(|id| module.name_words(id)));
    }
    for index in 0..slots.len() {
        let is_taken = |name: &str| {
            let is_same = |words: &&[u32]| text_words(name).eq(words.iter().copied());
            taken.iter().any(is_same) || slots[..index].iter().any(|earlier| earlier.name == name)
        };
        let mut name = name_of_sources(stages, boundary, &slots[index]);
        let stem = name.len();
        for number in 2.. {
            if name.is_empty() || !is_taken(&name) {
                break;
            }
            name = format!("{}_{number}", &name[..stem]);
        }
        slots[index].name = name;
    }
}

/// Empty if none of them has a name.
fn name_of_sources(stages: &Stages, boundary: &Boundary, slot: &Slot) -> String {
    let (mut name, mut last) = (String::new(), None);
    for lane in slot.lanes.iter().map(|&lane| &boundary.lanes[lane]) {
        let (module, variable, _) = resolve(stages, &lane.origin);
        let source = (lane.origin.variable, lane.origin.leaf, lane.is_moved());
        if last != Some(source) && name_bearer(module, variable).is_some() {
            last = Some(source);
            add_words(&mut name, &vector_name(stages, lane));
        }
    }
    if name.starts_with(|first: char| first.is_ascii_digit()) || name.starts_with("gl_") {
        name.insert_str(0, "v_");
    }
    name.truncate(LONGEST_NAME);
    name.truncate(name.trim_end_matches('_').len());
    name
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
