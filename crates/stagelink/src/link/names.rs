//! Names for varyings, their parts and their types, as a shader's author would know them.

use super::boundary::{Boundary, Lane, Origin};
use super::pack::Slot;
use super::shader::Stages;
use crate::io::{Cell, Leaf, Variable};
use crate::ir::{Id, Module, Op, Scalar, ScalarKind};

/// Longer names of packed varyings are cut.
const LONGEST_NAME: usize = 96;

/// A block without an instance name goes by the name of its type.
fn given_name(module: &Module, variable: &Variable) -> Option<String> {
    module.name(variable.id).or_else(|| module.name(module.innermost_element(variable.ty)))
}

pub(super) fn variable_name(module: &Module, variable: &Variable) -> String {
    given_name(module, variable).unwrap_or_else(|| format!("location{}", variable.location.unwrap_or(0)))
}

/// What follows a variable's name to reach a leaf, such as `.colours[2]`.
pub(super) fn leaf_path(module: &Module, variable: &Variable, leaf: &Leaf) -> String {
    let (mut ty, mut path): (Id, String) = (variable.ty, String::new());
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

fn resolve<'a>(stages: &'a Stages, origin: &Origin) -> (&'a Module, &'a Variable, &'a Leaf) {
    let variable: &Variable = &stages.shaders[origin.shader].side(origin.direction).variables[origin.variable];
    (stages.get(origin.shader).0, variable, &variable.leaves[origin.leaf])
}

/// The name of the scalar or vector that a lane belongs to.
pub(super) fn vector_name(stages: &Stages, lane: &Lane) -> String {
    let (module, variable, leaf): (&Module, &Variable, &Leaf) = resolve(stages, &lane.origin);
    let name: String = variable_name(module, variable) + &leaf_path(module, variable, leaf);
    if lane.is_moved() { format!("from_{}", identifier(&name)) } else { name }
}

pub(super) fn lane_name(stages: &Stages, lane: &Lane) -> String {
    let (module, _, leaf): (&Module, &Variable, &Leaf) = resolve(stages, &lane.origin);
    let width: u32 = if lane.is_moved() { 1 } else { module.lane_count(leaf.access.ty) };
    vector_name(stages, lane) + swizzle(width, lane.origin.index)
}

/// Letters, digits and single underscores, which every shading language takes.
fn identifier(name: &str) -> String {
    name.split(|letter: char| !letter.is_ascii_alphanumeric())
        .filter(|word: &&str| !word.is_empty())
        .collect::<Vec<&str>>()
        .join("_")
}

/// Names each slot after its sources. Translators link by name, so no other global of any side may have it.
pub(super) fn slot_names(stages: &Stages, boundary: &Boundary, slots: &mut [Slot]) {
    let mut taken: Vec<String> = Vec::new();
    for (shader, direction) in boundary.sides() {
        let module: &Module = stages.get(shader).0;
        let ours: &[Variable] = &stages.shaders[shader].side(direction).variables;
        let goes = |variable: &Variable| {
            variable
                .cells(module)
                .next()
                .and_then(|cell: Cell| boundary.find(cell))
                .is_some_and(|lane: usize| boundary.hold(lane).is_none())
        };
        let stays = |&id: &Id| !ours.iter().any(|variable: &Variable| variable.id == id && goes(variable));
        taken.extend(module.global_variables().filter(stays).filter_map(|id: Id| module.name(id)));
    }
    for slot in slots {
        let is_named = |lane: &&Lane| {
            let (module, variable, _): (&Module, &Variable, &Leaf) = resolve(stages, &lane.origin);
            given_name(module, variable).is_some()
        };
        let mut sources: Vec<&Lane> =
            slot.lanes.iter().map(|&lane: &usize| &boundary.lanes[lane]).filter(is_named).collect();
        sources.dedup_by_key(|lane: &mut &Lane| (lane.origin.variable, lane.origin.leaf, lane.is_moved()));
        let mut name: String = identifier(
            &sources.iter().map(|lane: &&Lane| vector_name(stages, lane)).collect::<Vec<String>>().join("_"),
        );
        if name.starts_with(|first: char| first.is_ascii_digit()) || name.starts_with("gl_") {
            name.insert_str(0, "v_");
        }
        name.truncate(LONGEST_NAME);
        slot.name = name.trim_end_matches('_').to_owned();
        for number in 2.. {
            if slot.name.is_empty() || !taken.contains(&slot.name) {
                break;
            }
            slot.name = format!("{}_{number}", name.trim_end_matches('_'));
        }
        taken.push(slot.name.clone());
    }
}

/// A type as GLSL spells it.
pub(super) fn type_name(module: &Module, mut ty: Id) -> String {
    let mut lengths: String = String::new();
    while module.op(ty) == Op::TypeArray {
        lengths += &module.part_count(ty).map_or("[]".into(), |length: u32| format!("[{length}]"));
        ty = module.arg(ty, 0);
    }
    let column: Id = if module.op(ty) == Op::TypeMatrix { module.arg(ty, 0) } else { ty };
    let name: String = match module.scalar(column) {
        Some(scalar) if column == ty => numeric_name(scalar, module.lane_count(ty)),
        Some(scalar) => {
            let (columns, rows): (u32, u32) = (module.literal(ty, 0), module.lane_count(column));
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
    let base: &str = match scalar.kind {
        _ if lanes > 1 => return format!("{}vec{lanes}", prefix(scalar)),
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
