//! Slot maps: where attributes, varyings and built-ins lie in the entries that hardware passes between stages.

mod arrange;
mod assign;
mod map;
mod replay;
mod restore;
#[cfg(test)]
mod tests;

pub use map::{Content, Domain, Layout, Place, SlotMap};

use self::arrange::{Needs, needs_slot};
use super::{Shader, Target};
use crate::io::{Direction, Interface, Leaf, Variable, lower_laid_out, usage};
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
        let is_placed_built_in = |leaf: &Leaf| leaf.access.built_in.is_some() && needs_slot(stage, &leaf.access);
        let is_ours = |it: &&Variable| it.is_complete && !it.is_aliased && it.leaves.iter().any(is_placed_built_in);
        let interface = Interface::new(module, 0, direction);
        progress |= lower_laid_out(module, 0, interface.variables.iter().filter(is_ours), &uses);
    }
    progress
}

/// Gives two neighbours one packed layout. If the target validates, their stores and loads are run against each other
/// under it, and under the fixed layouts that each would have on its own.
pub(super) fn share_layout(producer: &mut Shader, consumer: &mut Shader, target: &Target) -> Result<(), Error> {
    let sides = [(&producer.module, Direction::Output), (&consumer.module, Direction::Input)];
    let layout = Needs::of(&sides, target).packed(target)?;
    if target.validate {
        let check = |kind: &str, [outputs, inputs]: [&Layout; 2]| {
            replay::replay((&producer.module, outputs), (&consumer.module, inputs)).map_err(|fault| {
                let (from, to) = (producer.stage(), consumer.stage());
                Error::new(ErrorKind::Internal, format!("in the {kind} layout from {from} to {to}, {fault}"))
            })
        };
        check("packed", [&layout, &layout])?;
        if let [Ok(outputs), Ok(inputs)] = sides.map(|(module, direction)| own_layout(module, direction, target)) {
            check("fixed", [&outputs, &inputs])?;
        }
    }
    producer.layouts[Direction::Output as usize] = Some(layout.clone());
    consumer.layouts[Direction::Input as usize] = Some(layout);
    Ok(())
}

fn own_layout(module: &Module, direction: Direction, target: &Target) -> Result<Layout, Error> {
    let needs = Needs::of(&[(module, direction)], target);
    let reads_attributes = module.entries[0].stage == Stage::Vertex && direction == Direction::Input;
    if reads_attributes { Ok(needs.attributes()) } else { needs.fixed(target) }
}

/// Rewrites the IO of a stage to its slots.
pub(super) fn assign_slots(shader: &mut Shader, target: &Target) -> Result<(), Error> {
    complete_layouts(&shader.module, &mut shader.layouts, target)?;
    let layouts = shader.layouts.clone();
    shader.run(target, "assign-slots", |module| assign(module, &layouts))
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

pub(super) fn assign(module: &mut Module, layouts: &Layouts) -> Progress {
    each_side(module, layouts, assign::assign)
}

/// Undoes [`assign_slots`], as far as raising needs it.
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

impl Shader {
    /// The slots of its attributes or of what the stage before hands it, once it is linked or postprocessed.
    pub fn inputs(&self) -> Option<&Layout> {
        self.layouts[Direction::Input as usize].as_ref()
    }

    /// The slots of what it hands on, once it is linked or postprocessed. A fragment stage's outputs have none.
    pub fn outputs(&self) -> Option<&Layout> {
        self.layouts[Direction::Output as usize].as_ref()
    }
}
