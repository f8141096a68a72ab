//! Finds how the shaders use each lane now.

use smallvec::{SmallVec, smallvec};

use super::{Boundary, Lane, Pin, Side, Uses};
use crate::Stage;
use crate::io::{Direction, Variable};
use crate::ir::{BuiltIn, Decoration, Id, Module, Semantics};
use crate::link::ids::LaneId;
use crate::link::shader::Shader;
use crate::link::stage::Stages;
use crate::link::survey::Access;

impl Boundary {
    /// Brings each lane's `uses`, and the pins of the groups, up to date with the shaders.
    pub fn refresh(&mut self, stages: &Stages) {
        let revisions =
            self.producers.iter().chain(&self.consumers).map(|&shader| stages.get(shader).1.revision()).sum();
        if self.revisions.replace(revisions) == Some(revisions) {
            return;
        }
        for lane in &mut self.lanes {
            lane.uses =
                Uses { pin: lane.qualifiers.has(Semantics::CAPTURED).then_some(Pin::Captured), ..Uses::default() };
        }
        for Side { shader, direction } in self.sides() {
            let (module, found) = stages.get(shader);
            for access in found.accesses_of(module, direction) {
                self.note_access(module, found, access);
            }
            for variable in &found.side(direction).variables {
                if found.unlowered.contains(&variable.id) || variable.is_aliased {
                    self.pin_variable(module, variable, direction, Pin::Escapes);
                } else if self.pins_for_sample_rate(found, variable) {
                    self.pin_variable(module, variable, direction, Pin::SharedStage);
                }
            }
        }
        self.pin_groups();
        self.sample_rate_lane = self.choose_sample_rate_lane(stages);
    }

    fn note_access(&mut self, module: &Module, shader: &Shader, access: &Access) {
        let accessed = module.scalar(access.io.ty);
        let is_narrow = accessed.is_some_and(|scalar| !module.can_compute_with(scalar));
        let is_explicit = access.io.barycentric.is_some_and(|at| module.op(at) != access.io.semantics.sampling());
        let pin = match access.io.offset {
            Some(_) if is_narrow => Some(Pin::NarrowStorage),
            Some(_) if !access.io.is_input() && !shader.stores_at_exits => Some(Pin::SharedIndexed),
            Some(_) => Some(Pin::RunTimeIndex),
            None => None,
        };
        for (_, cell) in access.cells(module) {
            let Some(lane) = self.find(cell) else { continue };
            let Lane { uses, scalar, .. } = &mut self.lanes[lane];
            uses.is_retyped |= accessed != Some(*scalar);
            uses.pin = Pin::join(uses.pin, pin);
            uses.is_reinterpolated |= is_explicit;
            uses.is_read |= access.io.is_input();
            uses.is_read_back |= access.io.op.is_output_load();
            uses.has_hidden_loads |= access.io.is_input() && (pin.is_some() || is_narrow);
            uses.has_hidden_stores |= access.is_store() && pin.is_some();
            uses.is_storage_only |= is_narrow;
        }
    }

    /// Pins a variable, and counts all of it as used in ways that cannot be replaced.
    fn pin_variable(&mut self, module: &Module, variable: &Variable, direction: Direction, pin: Pin) {
        for cell in variable.cells(module) {
            let Some(lane) = self.find(cell) else { continue };
            let uses = &mut self.lanes[lane].uses;
            if uses.pin != Some(Pin::Escapes) {
                uses.pin = Some(pin);
            }
            uses.is_read |= direction == Direction::Input;
            uses.has_hidden_loads |= direction == Direction::Input;
            uses.has_hidden_stores |= direction == Direction::Output;
        }
    }

    /// No one lane can keep per-sample shading on in several consumers, so there each keeps its `Sample` inputs.
    pub fn pins_for_sample_rate(&self, shader: &Shader, variable: &Variable) -> bool {
        self.consumers.len() > 1 && shader.stage == Stage::Fragment && variable.has(Semantics::SAMPLE)
    }

    /// A `Sample` input may switch per-sample shading on, so one stays unless a built-in does the same.
    fn choose_sample_rate_lane(&self, stages: &Stages) -> Option<LaneId> {
        let is_sampled = |lane: &Lane| lane.class.semantics.has(Semantics::SAMPLE);
        let first = self.lanes.position(is_sampled)?;
        let &[consumer] = &self.consumers[..] else { return None };
        let (module, shader) = stages.get(consumer);
        let forces_sample_rate = |&id: &Id| {
            matches!(
                module.decoration(id, Decoration::BuiltIn).map(BuiltIn),
                Some(BuiltIn::SampleId | BuiltIn::SamplePosition)
            )
        };
        if module.entries[shader.entry].interface.iter().any(forces_sample_rate) {
            return None;
        }
        Some(self.lanes.position(|lane| is_sampled(lane) && lane.uses.is_read).unwrap_or(first))
    }

    /// Derives the pin of each group from the uses of its lanes.
    fn pin_groups(&mut self) {
        let mut is_disputed: SmallVec<[bool; 32]> = smallvec![false; self.groups.len()];
        for group in self.lanes.iter().filter(|lane| lane.is_disputed).filter_map(|lane| lane.group) {
            is_disputed[group.index()] = true;
        }
        self.groups.iter_mut().for_each(|group| group.pin = None);
        for lane in &mut self.lanes {
            let Some(id) = lane.group else { continue };
            let group = &mut self.groups[id];
            if group.is_frozen || is_disputed[id.index()] {
                let pin = match self.frozen {
                    Some(frozen) if group.is_frozen => frozen.pin,
                    _ => Pin::SharedStage,
                };
                // These two pins keep a variable that nothing reads.
                let is_lasting = |&own: &Pin| own == Pin::Captured || own == Pin::Escapes && !group.is_frozen;
                lane.uses.pin = lane.uses.pin.filter(is_lasting).or(Some(pin));
                lane.uses.is_read |= group.is_frozen;
                (lane.uses.has_hidden_loads, lane.uses.has_hidden_stores) = (true, true);
            }
            group.pin = Pin::join(group.pin, lane.uses.pin);
        }
    }
}
