//! Splits interface variables into scalar ones: their accesses are lowered, the variables are exchanged, and the
//! accesses are raised again to whatever covers their cells now.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::indexing::{MAX_INDEXED_LENGTH, lower_indexing_in};
use super::lower::inline_calls;
use super::{
    Cell, Direction, Interface, Leaf, Modes, QUALIFIERS, Variable, lower_variables, raise_entry, slot_count, usage,
};
use crate::Stage;
use crate::ir::{Annotation, Decoration, Func, Id, Ids, Io, Keeps, Module, Op, Progress, Semantics, StorageClass};

/// Replaces interface variables with one variable per component. The pass `scalarize-io-variables`.
///
/// **It retypes variables, so it must be run on both sides of a boundary.** Every value keeps its `Location` and
/// `Component`.
///
/// It looks at `INPUTS`, `OUTPUTS` and `ATTRIBUTES`; the inputs of a vertex stage count only as the last. Arrays stay
/// arrays, and a matrix becomes one array per row. An array of structs, `dvec3` or `dvec4` has gaps that no array of
/// scalars can express, so each of its elements gets variables of its own. Built-ins, fragment outputs, captured outputs
/// and variables that [`lower_io`](super::lower_io) leaves alone stay as they are.
pub fn scalarize_io_variables(module: &mut Module, modes: Modes) -> Progress {
    let mut progress = inline_calls(module);
    for entry in 0..module.entries.len() {
        let (stage, func) = (module.entries[entry].stage, module.entries[entry].func);
        let was_lowered = module.func_insts(func).any(|inst| module.op(inst).is_io());
        for direction in [Direction::Input, Direction::Output] {
            let mode = match (stage, direction) {
                (Stage::Vertex, Direction::Input) => Modes::ATTRIBUTES,
                (Stage::Fragment, Direction::Output) => Modes::NONE,
                _ => Modes::of_direction(direction),
            };
            if modes.has(mode) && module.entries.iter().filter(|other| other.func == func).count() == 1 {
                progress |= split_interface(module, entry, direction);
            }
        }
        if !was_lowered {
            progress |= raise_entry(module, entry);
        }
    }
    progress
}

fn split_interface(module: &mut Module, entry: usize, direction: Direction) -> Progress {
    let func = module.entries[entry].func;
    let interface = Interface::new(module, entry, direction);
    let uses = usage(module, func);
    let mut chosen: Vec<&Variable> =
        interface.variables.iter().filter(|variable| is_wanted(module, variable)).collect();
    chosen.retain(|variable| uses.get(&variable.id).is_none_or(|found| !found.escapes));
    if chosen.is_empty() {
        return Progress::NONE;
    }
    let ids: FxHashSet<Id> = chosen.iter().map(|variable| variable.id).collect();
    let mut progress = lower_variables(module, entry, chosen.iter().copied(), &uses);
    // Lowering refuses a store to a run-time component of a shared output until that has become a branch.
    let is_refused =
        |module: &Module, inst: Id| module.op(inst) == Op::Store && ids.contains(&module.root(module.arg(inst, 0)));
    progress |= lower_indexing_in(module, func, MAX_INDEXED_LENGTH, is_refused);
    progress |= lower_variables(module, entry, chosen.iter().copied(), &usage(module, func));
    progress |= lower_indexing_in(module, func, MAX_INDEXED_LENGTH, |module, inst| {
        let Some(io) = module.io(inst).filter(|io| Modes::of_io(io) == Modes::of_direction(direction)) else {
            return false;
        };
        let family = |io: &Io| {
            let (variable, leaf, _) = interface.find(Cell::of(module, io, 0))?;
            let variable = &interface.variables[variable];
            ids.contains(&variable.id).then(|| Shape::of(module, variable, &variable.leaves[leaf]).prefix)
        };
        // An offset cannot lead from one of the new variables to another.
        family(&io) != family(&io.at_offset(io.slots.saturating_sub(1)))
    });
    let uses = usage(module, func);
    for variable in chosen.into_iter().filter(|variable| !uses.contains_key(&variable.id)) {
        if module.arg_count(variable.id) == 0 {
            exchange(module, entry, direction.storage(), variable);
            progress |= Progress::new(true, Keeps::CONTROL_FLOW);
        }
    }
    progress
}

fn is_wanted(module: &Module, variable: &Variable) -> bool {
    variable.can_be_lowered()
        && variable.leaves.iter().all(|leaf| leaf.access.built_in.is_none())
        && !variable.has(Semantics::CAPTURED)
        && module.part_count(module.innermost_element(variable.ty)).is_some()
}

/// How a leaf's path divides into a part that picks new variables and array levels that they keep.
struct Shape<'a> {
    prefix: &'a [u32],
    /// The lengths of the kept levels, outermost first.
    lengths: SmallVec<[u32; 4]>,
}

impl<'a> Shape<'a> {
    fn of(module: &Module, variable: &Variable, leaf: &'a Leaf) -> Shape<'a> {
        let is_wide = slot_count(module, leaf.access.ty) != Some(1);
        let mut lengths: SmallVec<[u32; 4]> = SmallVec::new();
        let mut ty = variable.ty;
        for &index in &leaf.path {
            match module.part_count(ty) {
                Some(count) if module.op(ty) != Op::TypeStruct && !is_wide => lengths.push(count),
                _ => lengths.clear(),
            }
            ty = module.part_type(ty, index).expect("the path fits the type");
        }
        Shape { prefix: &leaf.path[..leaf.path.len() - lengths.len()], lengths }
    }
}

/// Puts scalar variables in the place of one that no code of the entry point names any more.
fn exchange(module: &mut Module, entry: usize, storage: StorageClass, variable: &Variable) {
    let mut scalars = Ids::new();
    for leaf in &variable.leaves {
        let shape = Shape::of(module, variable, leaf);
        if leaf.path[shape.prefix.len()..].iter().any(|&index| index != 0) {
            continue;
        }
        let mut ty = module.lane_type(leaf.access.ty);
        for &length in shape.lengths.iter().rev() {
            ty = module.array_type(ty, length);
        }
        if let Some(length) = variable.vertices {
            ty = module.intern(Op::TypeArray, Id::NONE, &[ty, length], &[]);
        }
        let pointer = module.pointer_type(storage, ty);
        let name = name_of(module, variable, shape.prefix);
        let lanes = 0..module.lane_count(leaf.access.ty);
        for (lane, suffix) in lanes.clone().zip(["_x", "_y", "_z", "_w"]) {
            let scalar = module.add_global(Op::Variable, pointer, &[], &[storage.0]);
            decorate(module, scalar, variable.id, &leaf.access.lane(module, lane));
            if let Some(name) = &name {
                module.set_name(scalar, &format!("{name}{}", if lanes.len() > 1 { suffix } else { "" }));
            }
            scalars.push(scalar);
        }
    }
    let listed = &mut module.entries[entry].interface;
    let position = listed.iter().position(|&id| id == variable.id).unwrap_or(0);
    listed.retain(|&id| id != variable.id);
    listed.splice(position..position, scalars);
    let is_named =
        |func: Func| module.func_insts(func).flat_map(|inst| module.args(inst)).any(|arg| arg == variable.id);
    let others: Vec<Func> = module.functions().into_iter().filter(|&func| func != module.entries[entry].func).collect();
    if !module.entries.iter().any(|other| other.interface.contains(&variable.id)) && !others.into_iter().any(is_named) {
        module.remove(variable.id);
    }
}

/// The variable's name, followed by the members and elements on a path.
fn name_of(module: &Module, variable: &Variable, path: &[u32]) -> Option<String> {
    let mut parts: Vec<String> = module.name(variable.id).into_iter().collect();
    let (mut ty, mut is_named) = (variable.ty, !parts.is_empty());
    for &index in path {
        let member = module.member_name(ty, index);
        is_named |= member.is_some();
        parts.push(member.unwrap_or_else(|| index.to_string()));
        ty = module.part_type(ty, index)?;
    }
    is_named.then(|| parts.join("_"))
}

fn decorate(module: &mut Module, scalar: Id, old: Id, place: &Io) {
    module.decorate(scalar, Decoration::Location, &[place.location]);
    if place.component != 0 {
        module.decorate(scalar, Decoration::Component, &[place.component]);
    }
    let is_inherited =
        |found: &&Annotation| !matches!(found.kind, Decoration::Location | Decoration::Component | Decoration::Stream);
    for annotation in module.annotations(old).iter().filter(is_inherited).cloned().collect::<Vec<Annotation>>() {
        module.annotate(scalar, annotation);
    }
    if place.stream != 0 {
        module.decorate(scalar, Decoration::Stream, &[place.stream]);
    }
    for (semantics, kind) in QUALIFIERS {
        if place.semantics.has(semantics) && !module.has_decoration(scalar, kind) {
            module.decorate(scalar, kind, &[]);
        }
    }
}
