//! The report of one boundary, which is a view of its table and its plan.

use smallvec::SmallVec;

use super::fates::fate;
use crate::io::{Cell, Direction, Variable};
use crate::ir::{Module, Scalar, Semantics};
use crate::link::abilities::Abilities;
use crate::link::ids::LaneId;
use crate::link::names::{leaf_path, numeric_name, part_suffix, swizzle, type_name, variable_name, vector_name};
use crate::link::pack::{Plan, Slot, declares, survives};
use crate::link::stage::Stages;
use crate::link::table::{self, Boundary, Member, Side};
use crate::report::{self, BoundaryReport, ErrorBound, Place, Size, Varying};

/// A boundary as one pipeline sees it.
pub(super) struct View<'a> {
    pub stages: &'a Stages,
    pub boundary: &'a Boundary,
    pub plan: &'a Plan,
    /// The pipeline's producer and, if it has one, its consumer.
    pub sides: SmallVec<[Side; 2]>,
    pub abilities: Abilities,
}

fn place(cell: Cell) -> Place {
    Place { patch: cell.apart, location: cell.location, component: cell.component }
}

/// One component in use, and what it takes for each vertex.
#[derive(Clone, Copy)]
struct Component {
    place: Place,
    bytes: u32,
}

fn size(mut components: Vec<Component>) -> Size {
    let order = |at: Place| u64::from(at.patch) << 63 | u64::from(at.location) << 8 | u64::from(at.component);
    components.sort_unstable_by_key(|component| order(component.place));
    components.dedup_by_key(|component| component.place);
    let slot = |component: &Component| (component.place.patch, component.place.location);
    Size {
        slots: components.chunk_by(|left, right| slot(left) == slot(right)).count() as u32,
        components: components.len() as u32,
        bytes: components.iter().map(|component| component.bytes).sum(),
    }
}

/// `count` components side by side, which take `bytes` together.
fn components(start: Place, count: u32, bytes: u32) -> impl Iterator<Item = Component> {
    (0..count).map(move |offset| Component {
        place: Place { component: start.component + offset, ..start },
        bytes: bytes / count,
    })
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
    pub fn report(&self) -> BoundaryReport {
        let (mut before, mut after) =
            (Vec::with_capacity(2 * self.boundary.lanes.len()), Vec::with_capacity(4 * self.plan.slots.len()));
        let (mut varyings, mut variables) =
            (Vec::with_capacity(self.boundary.groups.len()), Vec::with_capacity(self.plan.slots.len()));
        for (group, start) in self.boundary.groups.iter().zip(&self.plan.starts) {
            for member in self.sides.iter().flat_map(|&side| group.members_of(side)) {
                let (module, variable) = member.get(self.stages);
                let outputs = &self.stages[self.sides[0].shader].outputs;
                // An input is listed only where no output is.
                let is_new = |cell: Cell| member.side.direction == Direction::Output || outputs.find(cell).is_none();
                let is_listed = variable.cells(module).any(is_new);
                self.add_components(member, |lane| lane.declared_bytes, &mut before);
                if let Some(start) = *start
                    && survives(self.stages, self.boundary, group, member)
                {
                    let first = after.len();
                    self.add_components(member, |lane| self.boundary.bytes(lane), &mut after);
                    for Component { place, .. } in &mut after[first..] {
                        place.location = place.location - group.locations.start + start;
                    }
                    if is_listed {
                        variables.push(pinned_variable(module, variable, &after[first..]));
                    }
                }
                if is_listed {
                    varyings.push(self.varying(member, is_new));
                }
            }
        }
        let is_declared = |slot: &&Slot| {
            self.sides.iter().any(|&side| declares(self.stages, self.boundary, slot, side, self.abilities))
        };
        for slot in self.plan.slots.iter().filter(is_declared) {
            let start =
                Place { patch: slot.class.semantics.has(Semantics::PATCH), location: slot.location, component: 0 };
            after.extend(components(start, slot.components, slot.bytes(self.boundary)));
            self.slot_variables(slot, start, &mut variables);
        }
        varyings.sort_by_key(|varying| varying.lanes.first().and_then(|lane| lane.before));
        varyings.extend(self.moved_varyings());
        variables.sort_by_key(|variable| (variable.place.location, variable.place.component));
        let stage = |side: &Side| self.stages[side.shader].stage;
        BoundaryReport {
            producer: stage(&self.sides[0]),
            consumer: self.sides.get(1).map(stage),
            before: size(before),
            after: size(after),
            varyings,
            variables,
        }
    }

    fn add_components(&self, member: &Member, bytes: impl Fn(&table::Lane) -> u32, all: &mut Vec<Component>) {
        let (module, variable) = member.get(self.stages);
        for leaf in &variable.leaves {
            let width = module.scalar(leaf.access.ty).map_or(1, Scalar::components);
            for cell in leaf.cells(module) {
                let bytes = self.boundary.find(cell).map_or(4 * width, |lane| bytes(&self.boundary.lanes[lane]));
                all.extend(components(place(cell), width, bytes));
            }
        }
    }

    fn slot_variables(&self, slot: &Slot, start: Place, variables: &mut Vec<report::Variable>) {
        let scalar = slot.scalar(self.boundary);
        let count = slot.components / scalar.components();
        let parts = slot.variable_count(self.boundary, self.abilities);
        let name = if slot.name.is_empty() { format!("location{}", slot.location) } else { slot.name.clone() };
        variables.extend((0..parts).map(|part| report::Variable {
            name: [&name, part_suffix(parts, part)].concat(),
            type_name: numeric_name(scalar, count / parts),
            qualifiers: qualifiers(slot.semantics(self.boundary, self.sides[self.sides.len() - 1].direction)),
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
        let moved: Vec<LaneId> =
            lanes.indices().filter(|&lane| lanes[lane].is_moved && lanes[lane].is_needed()).collect();
        let describe = |vector: &[LaneId]| Varying {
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

    fn lane(&self, index: LaneId, path: String) -> report::Lane {
        let lane = &self.boundary.lanes[index];
        let cell = self.plan.cell(self.boundary, index);
        let twins = std::iter::successors(lane.twin(), |&twin| self.boundary.lanes[twin].twin())
            .take(self.boundary.lanes.len());
        let after = cell.or_else(|| twins.filter_map(|twin| self.plan.cell(self.boundary, twin)).next());
        let crossing = &self.boundary.lanes[self.boundary.carrier(index).unwrap_or(index)];
        let lowered = crossing.decision.lowered.filter(|_| after.is_some() && self.boundary.is_mediump(crossing));
        report::Lane {
            error_bound: lowered.map(|lowered| ErrorBound::new(lowered.largest)),
            path,
            width: lane.scalar.components(),
            before: (!lane.is_moved).then(|| place(lane.cell)),
            after: after.map(place),
            fate: fate(self.stages, self.boundary, index, cell.is_some()),
        }
    }
}

fn pinned_variable(module: &Module, variable: &Variable, components: &[Component]) -> report::Variable {
    let places = || components.iter().map(|component| component.place);
    let first = places().min().expect("a member of a group has cells");
    report::Variable {
        name: variable_name(module, variable),
        type_name: type_name(module, variable.ty),
        qualifiers: qualifiers(variable.leaves[0].access.semantics),
        place: first,
        slots: places().map(|place| place.location).max().unwrap_or(first.location) - first.location + 1,
    }
}
