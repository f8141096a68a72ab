//! Lays interface variables out over locations and components, and matches the two sides of a boundary.

use std::collections::{BTreeMap, BTreeSet};

use stagelink_verify::Stage;
use stagelink_verify::spirv::{Decoration, Program, StorageClass, Varying};

use super::Freedoms;

/// The size of a boundary: what either side declares, without built-ins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    /// Locations in use.
    pub slots: usize,
    /// Quarters of a location in use.
    pub components: usize,
}

impl Size {
    /// Whether either figure is larger than in `other`.
    pub fn exceeds(self, other: Size) -> bool {
        self.slots > other.slots || self.components > other.components
    }
}

/// One component of one location.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// Patch values may be numbered apart from the others, as may the second source of a blend.
    space: u32,
    pub location: u32,
    pub component: u32,
}

/// The inputs or outputs of a stage.
#[derive(Default)]
pub struct Side {
    pub cells: BTreeMap<Place, Varying>,
    overlap: Option<u32>,
    has_components: bool,
}

impl Side {
    pub fn of(program: &Program, class: StorageClass) -> Side {
        let mut side = Side::default();
        for varying in program.varyings(class).expect("each varying has a location") {
            let operand = |wanted| program.module.decoration(varying.variable, wanted);
            let space = u32::from(varying.patch) + operand(Decoration::Index).unwrap_or(0);
            side.has_components |= varying.component > 0 || operand(Decoration::Component).is_some();
            for word in varying.words() {
                let place = Place { space, location: (word / 4) as u32, component: (word % 4) as u32 };
                if side.cells.insert(place, varying).is_some() {
                    side.overlap = Some(place.location);
                }
            }
        }
        side
    }
}

pub struct Boundary {
    pub consumer: Stage,
    outputs: Side,
    inputs: Side,
}

impl Boundary {
    pub fn between(producer: &Program, consumer: &Program) -> Boundary {
        Boundary {
            consumer: consumer.stage,
            outputs: Side::of(producer, StorageClass::Output),
            inputs: Side::of(consumer, StorageClass::Input),
        }
    }

    pub fn size(&self) -> Size {
        let places: BTreeSet<&Place> = self.outputs.cells.keys().chain(self.inputs.cells.keys()).collect();
        let slots: BTreeSet<(u32, u32)> = places.iter().map(|place| (place.space, place.location)).collect();
        Size { slots: slots.len(), components: places.len() }
    }

    fn has_components(&self) -> bool {
        self.outputs.has_components || self.inputs.has_components
    }

    fn needs_maintenance4(&self) -> bool {
        let written = |place: &Place| self.outputs.cells.get(place).map(|cell| cell.count);
        self.inputs.cells.iter().any(|(place, input)| written(place).is_some_and(|it| it != input.count))
    }

    /// What is wrong with this boundary as the successor of `old`.
    pub fn faults(&self, old: &Boundary, freedoms: Freedoms) -> Vec<String> {
        let mut faults = Vec::new();
        for (place, input) in &self.inputs.cells {
            let mut report = |fault: &str| faults.push(format!("location {} {fault}", place.location));
            match self.outputs.cells.get(place) {
                None => report("is not covered by an output"),
                Some(output) if output.scalar != input.scalar => report("has another type on each side"),
                Some(output) if output.per_primitive != input.per_primitive => {
                    report("has another rate on each side");
                }
                Some(_) => {}
            }
            let mut neighbours = self.inputs.cells.range(Place { component: 0, ..*place }..*place);
            let differs = |cell: &Varying| cell.interpolation != input.interpolation;
            if self.consumer == Stage::Fragment && neighbours.any(|(_, cell)| differs(cell)) {
                report("mixes interpolations");
            }
        }
        if let Some(location) = self.outputs.overlap.or(self.inputs.overlap) {
            faults.push(format!("two variables overlap at location {location}"));
        }
        if self.needs_maintenance4() && !old.needs_maintenance4() {
            faults.push("a vector has another length on each side".to_owned());
        }
        if self.has_components() && !old.has_components() && !freedoms.components {
            faults.push("a varying gained a Component".to_owned());
        }
        if self.size().exceeds(old.size()) && !freedoms.grow {
            faults.push(format!("grew from {:?} to {:?}", old.size(), self.size()));
        }
        faults
    }
}
