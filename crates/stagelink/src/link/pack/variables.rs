//! Gives one side of a boundary the variables of a plan.

use super::plan::Plan;
use super::slot::Slot;
use super::traffic;
use crate::Stage;
use crate::io::{Direction, QUALIFIERS, Variable};
use crate::ir::{Capability, Decoration, Flags, Id, Module, Op, Semantics};
use crate::link::abilities::Abilities;
use crate::link::ids::SlotId;
use crate::link::names::part_suffix;
use crate::link::shader::Shader;
use crate::link::stage::Stages;
use crate::link::survey::Access;
use crate::link::table::{Boundary, Group, Member, Side};
use crate::semantics::stage::may_declare_varying;

/// Whether a shader has a variable for a slot. It must be called before its accesses are rewritten.
pub(in crate::link) fn declares(
    stages: &Stages,
    boundary: &Boundary,
    slot: &Slot,
    side: Side,
    abilities: Abilities,
) -> bool {
    let ((module, shader), direction) = (stages.get(side.shader), side.direction);
    let declared =
        |side: Direction| slot.lanes.iter().any(|&lane| shader.side(side).find(boundary.lanes[lane].cell).is_some());
    if direction == Direction::Output {
        return boundary.producers.len() == 1
            || declared(direction)
            || slot.lanes.iter().any(|&lane| boundary.lanes[lane].is_moved);
    }
    let keeps_rate = slot.lanes.iter().any(|&lane| boundary.sample_rate_lane == Some(lane));
    let must_mirror = !abilities.omits_inputs
        && boundary.producers.len() == 1
        && shader.stage != Stage::Fragment
        && may_declare_varying(module, slot.scalar(boundary));
    let loads = shader.accesses_of(module, Direction::Input).flat_map(|access| access.cells(module));
    // What is read has a reader, and with one consumer that needs no search.
    let is_read = boundary.consumers.len() == 1 && slot.lanes.iter().any(|&lane| boundary.lanes[lane].uses.is_read);
    must_mirror
        || is_read
        || keeps_rate
        || loads.filter_map(|load| boundary.find(load.1)).any(|lane| slot.lanes.contains(&lane))
}

/// Whether a variable of a pinned group is still wanted.
pub(in crate::link) fn survives(stages: &Stages, boundary: &Boundary, group: &Group, member: &Member) -> bool {
    let (module, variable) = member.get(stages);
    let shader = stages.get(member.side.shader).1;
    let is_input = member.side.direction == Direction::Input;
    let touches = |access: &Access| {
        access.io.is_input() == is_input
            && access.cells(module).iter().any(|found| {
                shader.side(member.side.direction).find(found.1).is_some_and(|home| home.0 == member.variable)
            })
    };
    let overlaps = |other: &Member| {
        let (other_module, other) = other.get(stages);
        other.cells(other_module).any(|cell| shader.outputs.find(cell).is_some_and(|home| home.0 == member.variable))
    };
    let keeps_rate = variable
        .cells(module)
        .any(|cell| boundary.sample_rate_lane.is_some() && boundary.find(cell) == boundary.sample_rate_lane);
    let consumers = shader.consumers.iter().flatten();
    let mut inputs = consumers.flat_map(|&shader| group.members_of(Side { shader, direction: Direction::Input }));
    group.is_frozen
        || keeps_rate
        || boundary.pins_for_sample_rate(shader, variable)
        || variable.is_aliased
        || variable.has(Semantics::CAPTURED)
        || shader.unlowered.contains(&variable.id)
        || shader.accesses(module).iter().any(touches)
        || !is_input && inputs.any(|other| overlaps(other) && survives(stages, boundary, group, other))
}

/// What is to become of the variables of one side.
pub(super) struct Changes {
    /// Each with how far it moves, if it stays.
    old: Vec<(Id, Option<i64>)>,
    /// In the order in which they are to be declared.
    slots: Vec<SlotId>,
    direction: Direction,
}

impl Changes {
    pub fn new(stages: &Stages, boundary: &Boundary, plan: &Plan, side: Side, abilities: Abilities) -> Changes {
        let mut old = Vec::with_capacity(boundary.groups.len());
        for (group, start) in boundary.groups.iter().zip(&plan.starts) {
            for member in group.members_of(side) {
                let shift = match *start {
                    Some(start) if survives(stages, boundary, group, member) => {
                        Some(i64::from(start) - i64::from(group.locations.start))
                    }
                    _ => None,
                };
                old.push((member.get(stages).1.id, shift));
            }
        }
        let is_declared = |&slot: &SlotId| declares(stages, boundary, &plan.slots[slot], side, abilities);
        let mut slots: Vec<SlotId> = plan.slots.indices().filter(is_declared).collect();
        // Some drivers store outputs in the order of their declarations, and keep each in registers until its turn.
        if side.direction == Direction::Output && slots.len() > 1 {
            let readiness = traffic::readiness(stages, boundary, side.shader);
            let times = |slot: SlotId| plan.slots[slot].lanes.iter().map(|&lane| readiness[lane]);
            slots.sort_by_key(|&slot| (times(slot).max(), times(slot).min()));
        }
        Changes { old, slots, direction: side.direction }
    }

    pub fn apply(
        mut self,
        module: &mut Module,
        shader: &Shader,
        boundary: &Boundary,
        plan: &Plan,
        abilities: Abilities,
    ) {
        let direction = self.direction;
        for slot in self.slots.iter().map(|&slot| &plan.slots[slot]) {
            let scalar = slot.scalar(boundary);
            let count = slot.components / scalar.components();
            let mut semantics = slot.semantics(boundary, direction);
            if direction == Direction::Input {
                semantics = semantics.without(Semantics::INVARIANT);
            }
            if shader.stage != Stage::Fragment {
                semantics = semantics.without(if direction == Direction::Input {
                    Semantics::INTERPOLATION
                } else {
                    Semantics::PER_VERTEX
                });
            }
            if direction == Direction::Output && !module.has_capability(Capability::SampleRateShading) {
                semantics = semantics.without(Semantics::SAMPLE);
            }
            let parts = slot.variable_count(boundary, abilities);
            for part in 0..parts {
                let ty = module.numeric_type(scalar, count / parts);
                let variable = match reusable(module, shader, boundary, slot, direction, ty) {
                    Some(variable) if parts == 1 => {
                        self.old.retain(|old| old.0 != variable);
                        if direction == Direction::Output {
                            module.declare_last(variable);
                        }
                        variable
                    }
                    _ => declare(module, shader, direction, ty, semantics),
                };
                let stream = if direction == Direction::Output { slot.class.stream } else { 0 };
                decorate(module, variable, semantics, [slot.location, part * scalar.components(), stream]);
                if !slot.name.is_empty() {
                    module.set_name(variable, &[&slot.name, part_suffix(parts, part)].concat());
                }
            }
        }
        for (variable, shift) in self.old {
            let Some(shift) = shift else {
                module.remove(variable);
                continue;
            };
            module.retain_annotations(variable, |found| {
                if found.kind == Decoration::Location {
                    found.operands[0] = (i64::from(found.operands[0]) + shift) as u32;
                }
                true
            });
        }
    }
}

/// The variable that already holds just what a slot does. Keeping it keeps its debug information.
fn reusable(
    module: &Module,
    shader: &Shader,
    boundary: &Boundary,
    slot: &Slot,
    direction: Direction,
    ty: Id,
) -> Option<Id> {
    let first = shader.side(direction).find(boundary.lanes[slot.lanes[0]].cell)?;
    let variable = &shader.side(direction).variables[first.0];
    let is_same =
        variable.ty == ty && variable.cells(module).eq(slot.lanes.iter().map(|&lane| boundary.lanes[lane].cell));
    is_same.then_some(variable.id)
}

fn declare(module: &mut Module, shader: &Shader, direction: Direction, mut ty: Id, semantics: Semantics) -> Id {
    let is_arrayed = match shader.stage {
        Stage::Fragment => semantics.has(Semantics::PER_VERTEX),
        Stage::TessControl | Stage::Mesh => !semantics.has(Semantics::PATCH),
        _ => direction == Direction::Input && !semantics.has(Semantics::PATCH),
    };
    if is_arrayed {
        let is_alike = |variable: &&Variable| {
            variable.has(Semantics::PER_PRIMITIVE) == semantics.has(Semantics::PER_PRIMITIVE)
                && variable.location.is_some()
        };
        let lengths = shader.side(direction).variables.iter().filter(is_alike).filter_map(|variable| variable.vertices);
        let length = lengths.max_by_key(|&length| module.constant_u32(length).unwrap_or(u32::MAX));
        // Only a variable that mirrors the producer's can lack a model. 32 is the least limit on a patch's vertices.
        let length = length
            .or_else(|| shader.side(direction).variables.iter().find_map(|variable| variable.vertices))
            .unwrap_or_else(|| module.uint(32));
        ty = module.intern(Op::TypeArray, Id::NONE, &[ty, length], &[]);
    }
    module.add_variable(shader.entry, direction.storage(), ty)
}

fn decorate(module: &mut Module, variable: Id, semantics: Semantics, [location, component, stream]: [u32; 3]) {
    let is_ours = |kind: Decoration| {
        matches!(kind, Decoration::Location | Decoration::Component | Decoration::Stream)
            || QUALIFIERS.iter().any(|pair| pair.1 == kind)
    };
    module.retain_annotations(variable, |found| !is_ours(found.kind));
    module.set_flags(variable, Flags::NONE);
    QUALIFIERS.iter().filter(|pair| semantics.has(pair.0)).for_each(|pair| module.decorate(variable, pair.1, &[]));
    module.decorate(variable, Decoration::Location, &[location]);
    for (kind, value) in [(Decoration::Component, component), (Decoration::Stream, stream)] {
        if value != 0 {
            module.decorate(variable, kind, &[value]);
        }
    }
}
