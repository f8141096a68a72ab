//! Slot maps: where attributes, varyings and built-ins lie in the entries that hardware passes between stages.

mod arrange;
mod assign;
mod map;
mod replay;
mod restore;
#[cfg(test)]
mod tests;

pub use map::{Content, Layout, Place, SlotMap};

use std::collections::BTreeSet;

use self::arrange::{Needs, needs_slot};
use self::map::Part;
use super::Target;
use super::footprint::{Footprint, touched_lanes};
use crate::io::{Direction, Interface, Leaf, Variable, lower_laid_out, names_side, usage};
use crate::ir::{Module, Progress};
use crate::{Error, ErrorKind, Stage};

const DIRECTIONS: [Direction; 2] = [Direction::Input, Direction::Output];

/// The layouts of a stage's inputs and outputs, indexed by [`Direction`].
pub(super) type Layouts = [Option<Layout>; 2];

fn has_slots(stage: Stage, direction: Direction) -> bool {
    match stage {
        Stage::Vertex | Stage::TessControl | Stage::TessEvaluation | Stage::Geometry => true,
        Stage::Mesh => direction == Direction::Output,
        Stage::Fragment => direction == Direction::Input,
        _ => false,
    }
}

/// Lowers the built-ins that have slots although no linker follows them: vertex ids, and what only the rasterizer reads.
pub(super) fn lower_placed_built_ins(module: &mut Module) -> Progress {
    let stage = module.entries[0].stage;
    let uses = usage(module, module.entries[0].func);
    let mut progress = Progress::NONE;
    for direction in DIRECTIONS.into_iter().filter(|&direction| has_slots(stage, direction)) {
        if !names_side(module, &uses, direction) {
            continue;
        }
        let is_placed_built_in = |leaf: &Leaf| leaf.access.built_in.is_some() && needs_slot(stage, &leaf.access);
        let is_ours = |it: &&Variable| it.is_complete && !it.is_aliased && it.leaves.iter().any(is_placed_built_in);
        let interface = Interface::new(module, 0, direction);
        progress |= lower_laid_out(module, 0, interface.variables.iter().filter(is_ours), &uses);
    }
    progress
}

/// The one packed layout of two neighbours. If the target validates, their stores and loads are run against each other
/// under it, and under the fixed layouts that each would have on its own.
pub(super) fn shared_layout(producer: &Module, consumer: &Module, target: &Target) -> Result<Layout, Error> {
    let sides = [(producer, Direction::Output), (consumer, Direction::Input)];
    let layout = Needs::of(&sides, target).packed(target)?;
    if target.validate {
        let check = |kind: &str, [outputs, inputs]: [&Layout; 2]| {
            replay::replay((producer, outputs), (consumer, inputs)).map_err(|fault| {
                let (from, to) = (producer.entries[0].stage, consumer.entries[0].stage);
                Error::new(ErrorKind::Internal, format!("in the {kind} layout from {from} to {to}, {fault}"))
            })
        };
        check("packed", [&layout, &layout])?;
        if let [Ok(outputs), Ok(inputs)] = sides.map(|(module, direction)| own_layout(module, direction, target)) {
            check("fixed", [&outputs, &inputs])?;
        }
    }
    Ok(layout)
}

fn own_layout(module: &Module, direction: Direction, target: &Target) -> Result<Layout, Error> {
    let needs = Needs::of(&[(module, direction)], target);
    let reads_attributes = module.entries[0].stage == Stage::Vertex && direction == Direction::Input;
    if reads_attributes { Ok(needs.attributes()) } else { needs.fixed(target) }
}

/// What a stage accesses on a side that has a layout, although that gives it no place. Once IO `is_in_slots`, that is
/// every access that is not in one.
pub(super) fn unplaced(module: &Module, layouts: &Layouts, is_in_slots: bool) -> BTreeSet<(&'static str, Content)> {
    let mut found = BTreeSet::new();
    for ((direction, side), layout) in DIRECTIONS.into_iter().zip(["input", "output"]).zip(layouts) {
        let Some(layout) = layout else { continue };
        for io in Footprint::new(module, direction).accesses.iter().filter(|io| needs_slot(module.entries[0].stage, io))
        {
            for direct in (0..io.slots).map(|offset| io.at_offset(offset)) {
                let cells = touched_lanes(module, io).map(|lane| direct.cell(module, lane));
                let contents = cells.map(|(location, component)| Content::of(io.built_in, location, component));
                let is_unplaced = |&content: &Content| is_in_slots || layout.map(Part::of(io)).place(content).is_none();
                found.extend(contents.filter(is_unplaced).map(|content| (side, content)));
            }
        }
    }
    found
}

/// Whether a side that has slots lacks its layout.
pub(super) fn is_incomplete(module: &Module, layouts: &Layouts) -> bool {
    DIRECTIONS
        .into_iter()
        .zip(layouts)
        .any(|(direction, layout)| layout.is_none() && has_slots(module.entries[0].stage, direction))
}

/// Lays out the sides of a stage that linking has not.
pub(super) fn complete_layouts(module: &Module, layouts: &mut Layouts, target: &Target) -> Result<(), Error> {
    for (direction, layout) in DIRECTIONS.into_iter().zip(layouts) {
        if layout.is_none() && has_slots(module.entries[0].stage, direction) {
            *layout = Some(own_layout(module, direction, target)?);
        }
    }
    Ok(())
}

/// Rewrites the IO of a stage to its slots.
pub(super) fn assign(module: &mut Module, layouts: &Layouts) -> Progress {
    if let Some(outputs) = &layouts[Direction::Output as usize] {
        let origin = |(place, content): (Place, Content)| match content {
            Content::Location(location) => (4 * place.slot, None, location),
            Content::BuiltIn(built_in, element) => (4 * place.slot + place.component, Some(built_in), element),
        };
        module.slot_origins = outputs.vertex().contents().map(origin).collect();
    }
    each_side(module, layouts, assign::assign)
}

/// Undoes [`assign`], as far as raising needs it.
pub(super) fn restore(module: &mut Module, layouts: &Layouts) -> Progress {
    each_side(module, layouts, restore::restore)
}

/// Vulkan forbids outputs that overlap, and no layout could give each its own place.
pub(super) fn refuse_overlaps(module: &Module) -> Result<(), Error> {
    let outputs = Interface::new(module, 0, Direction::Output);
    match outputs.variables.iter().filter(|it| it.is_aliased).find_map(|it| it.location) {
        Some(location) => Err(Error::invalid(format!("the output at location {location} overlaps another"))),
        None => Ok(()),
    }
}

/// Without its layout, a slot says nothing about a variable.
pub(super) fn refuse_slots(module: &Module) -> Result<(), Error> {
    match module.functions().into_iter().any(|func| module.has_io_in_slots(func)) {
        true => Err(Error::new(ErrorKind::Unsupported, "IO in slots cannot be written as SPIR-V without its layout")),
        false => Ok(()),
    }
}

fn each_side(
    module: &mut Module,
    layouts: &Layouts,
    pass: fn(&mut Module, Direction, &Layout) -> Progress,
) -> Progress {
    let sides =
        DIRECTIONS.into_iter().zip(layouts).filter_map(|(direction, layout)| Some((direction, layout.as_ref()?)));
    sides.fold(Progress::NONE, |sum, (direction, layout)| sum | pass(module, direction, layout))
}
