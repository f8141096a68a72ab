//! Makes the report of a pipeline out of its boundaries and their plans.

use super::Options;
use super::boundary::{Boundary, Sides};
use super::groups::Member;
use super::names::{leaf_path, numeric_name, part_suffix, swizzle, type_name, variable_name, vector_name};
use super::pack::{Plan, Slot, must_cross};
use super::pipeline::Chain;
use super::stages::Stages;
use super::variables::{declares, survives};
use crate::io::{Cell, Direction, Variable};
use crate::ir::{Module, Scalar, Semantics};
use crate::report::{self, BoundaryReport, Fate, Place, Reason, Report, Size, StageReport, Varying};
use crate::{Error, ErrorKind};

fn instruction_count(module: &Module) -> usize {
    module.each_function().map(|func| module.instruction_count(func)).sum()
}

pub(super) fn start(stages: &Stages, chain: &Chain) -> Report {
    let describe = |&shader: &usize| {
        let (module, shader) = stages.get(shader);
        StageReport {
            stage: shader.stage,
            entry: module.entries[shader.entry].name.clone(),
            input: shader.module,
            instructions_before: instruction_count(module),
            instructions_after: 0,
        }
    };
    Report {
        stages: chain.shaders.iter().map(describe).collect(),
        warnings: chain.warning.iter().cloned().collect(),
        ..Report::default()
    }
}

pub(super) fn finish(report: &mut Report, stages: &Stages) {
    report
        .stages
        .iter_mut()
        .for_each(|stage| stage.instructions_after = instruction_count(&stages.modules[stage.input]));
}

/// It must be called before the plans are carried out. Fails if a boundary is past `max_slots`.
pub(super) fn add_boundaries(
    report: &mut Report,
    stages: &Stages,
    chain: &Chain,
    boundaries: &[Boundary],
    plans: &[Plan],
    options: &Options,
) -> Result<(), Error> {
    for (producer, consumer) in chain.boundaries(stages) {
        let index = boundaries
            .iter()
            .position(|boundary| boundary.producers.contains(&producer))
            .expect("each producer has a boundary");
        let sides: Sides = [(producer, Direction::Output)]
            .into_iter()
            .chain(consumer.map(|consumer| (consumer, Direction::Input)))
            .collect();
        let view = View { stages, boundary: &boundaries[index], plan: &plans[index], sides, options };
        let found = view.report();
        if let Some(most) = options.max_slots.filter(|&most| found.after.slots > most) {
            return Err(too_many_slots(&found, most));
        }
        if found.after.slots > found.before.slots || found.after.components > found.before.components {
            report.warnings.push(format!(
                "the outputs of the {} stage grew, to serve all pipelines that share it or its consumer",
                found.producer
            ));
        }
        if view.boundary.is_fast_math && !options.is_fast_math() {
            report.used_fast_math = true;
            report.warnings.push(format!(
                "fast math was used to fit the outputs of the {} stage into the slots, so colours may round differently",
                found.producer
            ));
        }
        report.boundaries.push(found);
    }
    Ok(())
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

/// A boundary as one pipeline sees it.
struct View<'a> {
    stages: &'a Stages,
    boundary: &'a Boundary,
    plan: &'a Plan,
    sides: Sides,
    options: &'a Options,
}

fn place(cell: Cell) -> Place {
    Place { patch: cell.apart, location: cell.location, component: cell.component }
}

fn size(mut places: Vec<Place>) -> Size {
    places.sort_unstable_by_key(|at| u64::from(at.patch) << 63 | u64::from(at.location) << 8 | u64::from(at.component));
    places.dedup();
    let slots = places.chunk_by(|left, right| (left.patch, left.location) == (right.patch, right.location)).count();
    Size { slots: slots as u32, components: places.len() as u32 }
}

fn components(start: Place, count: u32) -> impl Iterator<Item = Place> {
    (0..count).map(move |offset| Place { component: start.component + offset, ..start })
}

fn add_places(module: &Module, variable: &Variable, places: &mut Vec<Place>) {
    for leaf in &variable.leaves {
        let width = module.scalar(leaf.access.ty).map_or(1, Scalar::components);
        leaf.cells(module).for_each(|cell| places.extend(components(place(cell), width)));
    }
}

fn qualifiers(semantics: Semantics) -> String {
    const WORDS: [(Semantics, &str); 9] = [
        (Semantics::INVARIANT, "invariant"),
        (Semantics::PATCH, "patch"),
        (Semantics::PER_PRIMITIVE, "perprimitiveEXT"),
        (Semantics::PER_VERTEX, "pervertexEXT"),
        (Semantics::FLAT, "flat"),
        (Semantics::NO_PERSPECTIVE, "noperspective"),
        (Semantics::CENTROID, "centroid"),
        (Semantics::SAMPLE, "sample"),
        (Semantics::RELAXED, "mediump"),
    ];
    let words = WORDS.iter().filter(|word| semantics.has(word.0));
    words.map(|word| word.1).collect::<Vec<&str>>().join(" ")
}

impl View<'_> {
    fn report(&self) -> BoundaryReport {
        let (mut before, mut after) =
            (Vec::with_capacity(2 * self.boundary.lanes.len()), Vec::with_capacity(4 * self.plan.slots.len()));
        let (mut varyings, mut variables) =
            (Vec::with_capacity(self.boundary.groups.len()), Vec::with_capacity(self.plan.slots.len()));
        for (group, start) in self.boundary.groups.iter().zip(&self.plan.starts) {
            for member in group.members.iter().filter(|member| self.sides.contains(&(member.shader, member.direction)))
            {
                let (module, variable) = member.get(self.stages);
                let outputs = &self.stages.shaders[self.sides[0].0].outputs;
                let is_new = |cell: Cell| member.direction == Direction::Output || outputs.find(cell).is_none();
                let first = before.len();
                add_places(module, variable, &mut before);
                if let Some(start) = start.filter(|_| survives(self.stages, self.boundary, group, member)) {
                    let shift = |&old: &Place| Place { location: old.location - group.locations.start + start, ..old };
                    let moved: Vec<Place> = before[first..].iter().map(shift).collect();
                    variables
                        .extend(variable.cells(module).any(is_new).then(|| held_variable(module, variable, &moved)));
                    after.extend(moved);
                }
                varyings.extend(variable.cells(module).any(is_new).then(|| self.varying(member, is_new)));
            }
        }
        let is_declared = |slot: &&Slot| {
            self.sides.iter().any(|&side| declares(self.stages, self.boundary, slot, side, self.options))
        };
        for slot in self.plan.slots.iter().filter(is_declared) {
            let start =
                Place { patch: slot.class.semantics.has(Semantics::PATCH), location: slot.location, component: 0 };
            after.extend(components(start, slot.components));
            self.slot_variables(slot, start, &mut variables);
        }
        varyings.sort_by_key(|varying| varying.lanes.first().and_then(|lane| lane.before));
        varyings.extend(self.moved_varyings());
        variables.sort_by_key(|variable| (variable.place.location, variable.place.component));
        let stage = |side: &(usize, Direction)| self.stages.shaders[side.0].stage;
        BoundaryReport {
            producer: stage(&self.sides[0]),
            consumer: self.sides.get(1).map(stage),
            before: size(before),
            after: size(after),
            varyings,
            variables,
        }
    }

    fn slot_variables(&self, slot: &Slot, start: Place, variables: &mut Vec<report::Variable>) {
        let scalar = slot.scalar(self.boundary);
        let count = slot.components / scalar.components();
        let parts = slot.variable_count(self.boundary, self.options.target);
        let name = if slot.name.is_empty() { format!("location{}", slot.location) } else { slot.name.clone() };
        variables.extend((0..parts).map(|part| report::Variable {
            name: [&name, part_suffix(parts, part)].concat(),
            type_name: numeric_name(scalar, count / parts),
            qualifiers: qualifiers(slot.semantics(self.boundary, self.sides[self.sides.len() - 1].1)),
            place: Place { component: part * scalar.components(), ..start },
            slots: 1,
        }));
    }

    fn varying(&self, member: &Member, is_listed: impl Fn(Cell) -> bool) -> Varying {
        let (module, variable) = member.get(self.stages);
        let mut lanes = Vec::with_capacity(4);
        for leaf in &variable.leaves {
            let path = leaf_path(module, variable, leaf);
            for (cell, index) in leaf.cells(module).zip(0..).filter(|found| is_listed(found.0)) {
                let path = [&path, swizzle(module.lane_count(leaf.access.ty), index)].concat();
                lanes.extend(self.boundary.find(cell).map(|lane| self.lane(lane, path)));
            }
        }
        Varying { name: variable_name(module, variable), type_name: type_name(module, variable.ty), lanes }
    }

    fn moved_varyings(&self) -> Vec<Varying> {
        let lanes = &self.boundary.lanes;
        let moved: Vec<usize> =
            (0..lanes.len()).filter(|&lane| lanes[lane].is_moved() && lanes[lane].is_needed()).collect();
        let describe = |vector: &[usize]| Varying {
            name: vector_name(self.stages, &lanes[vector[0]]),
            type_name: numeric_name(lanes[vector[0]].scalar, vector.len() as u32),
            lanes: vector
                .iter()
                .zip(0..)
                .map(|(&lane, index)| self.lane(lane, swizzle(vector.len() as u32, index).into()))
                .collect(),
        };
        moved.chunk_by(|&left, &right| lanes[left].cell.location == lanes[right].cell.location).map(describe).collect()
    }

    fn lane(&self, index: usize, path: String) -> report::Lane {
        let lane = &self.boundary.lanes[index];
        let cell = self.plan.cell(self.boundary, index);
        let fate = match self.boundary.hold(index) {
            Some(reason) if cell.is_some() => Fate::Pinned(reason),
            _ if self.boundary.sample_keeper == Some(index) && !lane.uses.is_read => Fate::Kept(Reason::SampleRate),
            _ if lane.uses.is_read_back && !lane.uses.is_read => Fate::Kept(Reason::ReadBack),
            _ if must_cross(self.boundary, index) => Fate::Kept(lane.reason),
            _ => lane.fate.clone().unwrap_or(Fate::Unread),
        };
        let twins =
            std::iter::successors(lane.twin, |&twin| self.boundary.lanes[twin].twin).take(self.boundary.lanes.len());
        let after = cell.or_else(|| twins.filter_map(|twin| self.plan.cell(self.boundary, twin)).next());
        report::Lane {
            path,
            width: lane.scalar.components(),
            before: (!lane.is_moved()).then(|| place(lane.cell)),
            after: after.map(place),
            fate,
        }
    }
}

fn held_variable(module: &Module, variable: &Variable, places: &[Place]) -> report::Variable {
    let first = places.iter().copied().min().expect("a member of a group has cells");
    report::Variable {
        name: variable_name(module, variable),
        type_name: type_name(module, variable.ty),
        qualifiers: qualifiers(variable.leaves[0].access.semantics),
        place: first,
        slots: places.iter().map(|place| place.location).max().unwrap_or(first.location) - first.location + 1,
    }
}
