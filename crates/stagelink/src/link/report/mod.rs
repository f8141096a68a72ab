//! Makes the report of a pipeline out of its boundaries and their plans.

mod boundary;
mod fates;
mod usage;

use index_vec::{IndexVec, index_vec};

use self::boundary::View;
pub(super) use self::usage::Usage;
use super::ids::{BoundaryId, ShaderId};
use super::pack::Plan;
use super::request::Pipeline;
use super::sharing::SharedOptions;
use super::stage::Stages;
use super::table::{Boundary, Side};
use crate::io::Direction;
use crate::ir::Module;
use crate::report::{BoundaryReport, Dump, Reason, Report, StageReport, Varying};
use crate::{Error, ErrorKind};

fn instruction_count(module: &Module) -> usize {
    module.each_function().map(|func| module.instruction_count(func)).sum()
}

/// What is known before linking.
pub(super) fn start(stages: &Stages, pipeline: &Pipeline<'_>) -> Report {
    let describe = |&shader: &ShaderId| {
        let (module, shader) = stages.get(shader);
        StageReport {
            stage: shader.stage,
            entry: module.entries[shader.entry].name.clone(),
            input: shader.module,
            instructions_before: instruction_count(module),
            instructions_after: 0,
            unused_bindings: Vec::new(),
            unused_attributes: Vec::new(),
        }
    };
    Report {
        stages: pipeline.shaders.iter().map(describe).collect(),
        copied: pipeline.copied.clone(),
        warnings: pipeline.copied.iter().map(|cause| format!("copied unchanged: {cause}")).collect(),
        ..Report::default()
    }
}

/// What is known only of the finished modules.
pub(super) fn finish(report: &mut Report, stages: &Stages, dumps: &[Dump]) {
    for stage in &mut report.stages {
        stage.instructions_after = instruction_count(stages.module(stage.input));
    }
    let is_ours = |dump: &&Dump| report.stages.iter().any(|stage| stage.input == dump.input);
    report.dumps = dumps.iter().filter(is_ours).cloned().collect();
}

/// The boundaries with their plans, before those are carried out.
pub(super) struct Boundaries<'a> {
    stages: &'a Stages,
    shared: &'a SharedOptions<'a>,
    behind: IndexVec<ShaderId, Option<(&'a Boundary, &'a Plan)>>,
}

impl<'a> Boundaries<'a> {
    pub fn new(
        stages: &'a Stages,
        boundaries: &'a IndexVec<BoundaryId, Boundary>,
        plans: &'a IndexVec<BoundaryId, Plan>,
        shared: &'a SharedOptions<'a>,
    ) -> Boundaries<'a> {
        let mut behind: IndexVec<ShaderId, _> = index_vec![None; stages.ids().len()];
        for (boundary, plan) in boundaries.iter().zip(plans) {
            boundary.producers.iter().for_each(|&producer| behind[producer] = Some((boundary, plan)));
        }
        Boundaries { stages, shared, behind }
    }

    /// Adds those of one pipeline to its report. Fails if one is past `max_slots`.
    pub fn add_to(&self, report: &mut Report, pipeline: &Pipeline<'_>) -> Result<(), Error> {
        let (stages, options) = (self.stages, pipeline.options);
        report.used_fast_math = pipeline.shaders.iter().any(|&shader| self.shared.of_shader(shader).is_fast_math());
        for (producer, consumer) in pipeline.edges(stages) {
            let (boundary, plan) = self.behind[producer].expect("each producer has a boundary");
            let output = Side { shader: producer, direction: Direction::Output };
            let input = consumer.map(|shader| Side { shader, direction: Direction::Input });
            let sides = std::iter::once(output).chain(input).collect();
            let found = View { stages, boundary, plan, sides, abilities: options.target.abilities() }.report();
            if let Some(most) = options.max_slots.filter(|&most| found.after.slots > most) {
                return Err(too_many_slots(&found, most));
            }
            let outputs = || format!("the outputs of the {} stage", found.producer);
            if found.after.slots > found.before.slots || found.after.components > found.before.components {
                report
                    .warnings
                    .push(format!("{} grew, to serve all pipelines that share it or its consumer", outputs()));
            }
            if boundary.is_fast_math && !options.is_fast_math() {
                report.used_fast_math = true;
                report.warnings.push(format!(
                    "fast math was used to fit {} into the slots, so colours may round differently",
                    outputs()
                ));
            }
            report.boundaries.push(found);
        }
        Ok(())
    }
}

fn too_many_slots(boundary: &BoundaryReport, most: u32) -> Error {
    let remains = |varying: &Varying| {
        let reasons: Vec<Reason> = varying.lanes.iter().filter_map(|lane| lane.fate.reason()).collect();
        Some(format!("{} ({} of {} lanes: {})", varying.name, reasons.len(), varying.lanes.len(), reasons.first()?))
    };
    let remaining: Vec<String> = boundary.varyings.iter().filter_map(remains).collect();
    let head =
        format!("the outputs of the {} stage take {} slots, not {most}", boundary.producer, boundary.after.slots);
    Error::new(ErrorKind::TooManySlots, format!("{head}; what remains: {}", remaining.join(", ")))
}
