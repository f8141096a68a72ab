//! Finds how the shaders use each lane now.

use super::{Boundary, Lane, Uses};
use crate::Stage;
use crate::io::{Direction, Variable};
use crate::ir::{BuiltIn, Decoration, Id, Module, Semantics};
use crate::link::groups::Group;
use crate::link::shader::Shader;
use crate::link::stages::Stages;
use crate::link::survey::Access;
use crate::report::Reason;

impl Boundary {
    /// Brings each lane's `uses`, and the holds of the groups, up to date with the shaders' surveys.
    pub fn refresh(&mut self, stages: &Stages) {
        let revisions: u64 =
            self.producers.iter().chain(&self.consumers).map(|&shader| stages.shaders[shader].revision).sum();
        if self.surveyed.replace(revisions) == Some(revisions) {
            return;
        }
        for lane in &mut self.lanes {
            lane.uses =
                Uses { hold: lane.qualifiers.has(Semantics::CAPTURED).then_some(Reason::Captured), ..Uses::default() };
        }
        for (shader, direction) in self.sides() {
            let (module, found) = stages.get(shader);
            for access in found.accesses.iter().filter(|access| access.io.is_input() == (direction == Direction::Input))
            {
                self.note_access(module, found, access);
            }
            for variable in &found.side(direction).variables {
                if found.unlowered.contains(&variable.id) || variable.is_aliased {
                    self.pin(module, variable, direction, Reason::Escapes);
                } else if self.pins_for_sample_rate(found, variable) {
                    self.pin(module, variable, direction, Reason::SharedStage);
                }
            }
        }
        Group::refresh(self);
        self.choose_sample_keeper(stages);
    }

    fn note_access(&mut self, module: &Module, shader: &Shader, access: &Access) {
        let accessed = module.scalar(access.io.ty);
        let is_narrow = accessed.is_some_and(|scalar| !module.can_compute_with(scalar));
        let is_explicit = access.io.barycentric.is_some_and(|at| module.op(at) != access.io.semantics.sampling());
        let hold = match access.io.offset {
            Some(_) if is_narrow => Some(Reason::NarrowStorage),
            Some(_) if !access.io.is_input() && !shader.flushes => Some(Reason::SharedIndexed),
            Some(_) => Some(Reason::RunTimeIndex),
            None => None,
        };
        for (_, cell) in access.cells(module) {
            let Some(lane) = self.find(cell) else { continue };
            let Lane { uses, scalar, .. } = &mut self.lanes[lane];
            uses.is_retyped |= accessed != Some(*scalar);
            uses.hold = uses.hold.filter(|&old| old != Reason::RunTimeIndex).or(hold).or(uses.hold);
            uses.is_reinterpolated |= is_explicit;
            uses.is_read |= access.io.is_input();
            uses.is_read_back |= access.io.op.is_output_load();
            uses.has_hidden_loads |= access.io.is_input() && (hold.is_some() || is_narrow);
            uses.has_hidden_stores |= access.is_store() && hold.is_some();
            uses.is_storage_only |= is_narrow;
        }
    }

    /// Holds a variable, and counts all of it as used in ways that cannot be replaced.
    fn pin(&mut self, module: &Module, variable: &Variable, direction: Direction, reason: Reason) {
        for cell in variable.cells(module) {
            let Some(lane) = self.find(cell) else { continue };
            let uses = &mut self.lanes[lane].uses;
            uses.hold = uses.hold.filter(|&old| old == Reason::Escapes).or(Some(reason));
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
    fn choose_sample_keeper(&mut self, stages: &Stages) {
        let is_sampled = |lane: &Lane| lane.class.semantics.has(Semantics::SAMPLE);
        let lists_sample_id = |consumer: usize| {
            let (module, shader) = stages.get(consumer);
            let built_in = |&id: &Id| module.decoration(id, Decoration::BuiltIn).map(BuiltIn);
            module.entries[shader.entry]
                .interface
                .iter()
                .filter_map(built_in)
                .any(|found| matches!(found, BuiltIn::SampleId | BuiltIn::SamplePosition))
        };
        let first = self
            .lanes
            .iter()
            .position(is_sampled)
            .filter(|_| self.consumers.len() == 1 && !lists_sample_id(self.consumers[0]));
        self.sample_keeper = first
            .map(|first| self.lanes.iter().position(|lane| is_sampled(lane) && lane.uses.is_read).unwrap_or(first));
    }
}
