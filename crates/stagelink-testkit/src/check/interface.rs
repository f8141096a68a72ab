//! Lays interface variables out over locations and components, and matches the two sides of a boundary.

use std::collections::{BTreeMap, BTreeSet};

use spirv::{Decoration, Op, StorageClass};

use super::Freedoms;
use super::shader::{Marks, Shader, Variable};

const RATES: [Decoration; 2] = [Decoration::Patch, Decoration::PerPrimitiveEXT];
const INTERPOLATIONS: [Decoration; 5] =
    [Decoration::Flat, Decoration::NoPerspective, Decoration::Centroid, Decoration::Sample, Decoration::PerVertexKHR];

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

/// What a place carries.
pub struct Cell {
    /// The opcode and operands of the scalar type.
    pub scalar: (Op, Vec<u32>),
    vector_length: u32,
    pub marks: Marks,
}

/// The inputs or outputs of a stage.
#[derive(Default)]
pub struct Side {
    pub cells: BTreeMap<Place, Cell>,
    overlap: Option<u32>,
}

impl Side {
    pub fn of(shader: &Shader, storage: StorageClass) -> Side {
        let mut side = Side::default();
        for variable in shader.interface(storage) {
            let location = variable.marks.get(Decoration::Location);
            side.lay_out(shader, per_vertex_type(shader, &variable), location, &variable.marks);
        }
        side
    }

    /// Gives the next free location. Built-ins have none.
    fn lay_out(&mut self, shader: &Shader, ty: u32, location: Option<u32>, marks: &Marks) -> Option<u32> {
        match shader.ty(ty) {
            (Op::TypeStruct, members) => (0..).zip(members).fold(location, |next, (index, &member)| {
                let own = shader.marks(ty, Some(index));
                self.lay_out(shader, member, own.get(Decoration::Location).or(next), &marks.overridden_by(&own))
            }),
            (op @ (Op::TypeArray | Op::TypeMatrix), &[element, length]) => {
                let length = if op == Op::TypeArray { shader.constant(length).unwrap_or(1) } else { length };
                (0..length).fold(location, |next, _| self.lay_out(shader, element, next, marks))
            }
            (Op::TypeVector, &[scalar, length]) => Some(self.occupy(shader.ty(scalar), length, location?, marks)),
            scalar => Some(self.occupy(scalar, 1, location?, marks)),
        }
    }

    fn occupy(&mut self, scalar: (Op, &[u32]), vector_length: u32, location: u32, marks: &Marks) -> u32 {
        let space = u32::from(marks.has(Decoration::Patch)) + marks.get(Decoration::Index).unwrap_or(0);
        let first = marks.get(Decoration::Component).unwrap_or(0);
        let end = first + vector_length * scalar.1[0].div_ceil(32);
        for at in first..end {
            let place = Place { space, location: location + at / 4, component: at % 4 };
            let cell = Cell { scalar: (scalar.0, scalar.1.to_vec()), vector_length, marks: marks.clone() };
            if self.cells.insert(place, cell).is_some() {
                self.overlap = Some(place.location);
            }
        }
        location + end.div_ceil(4)
    }
}

/// The type of `variable` without the array level that counts vertices or primitives.
pub fn per_vertex_type(shader: &Shader, variable: &Variable) -> u32 {
    let (Op::TypeArray, &[element, _]) = shader.ty(variable.pointee) else { return variable.pointee };
    let is_patch = variable.marks.overridden_by(&shader.marks(element, Some(0))).has(Decoration::Patch);
    let arrayed_stages: &[&str] =
        if variable.storage == StorageClass::Input as u32 { &["tesc", "tese", "geom"] } else { &["tesc", "mesh"] };
    let is_arrayed = arrayed_stages.contains(&shader.stage()) || variable.marks.has(Decoration::PerVertexKHR);
    if is_arrayed && !is_patch { element } else { variable.pointee }
}

pub struct Boundary {
    pub consumer: &'static str,
    outputs: Side,
    inputs: Side,
}

impl Boundary {
    pub fn between(producer: &Shader, consumer: &Shader) -> Boundary {
        Boundary {
            consumer: consumer.stage(),
            outputs: Side::of(producer, StorageClass::Output),
            inputs: Side::of(consumer, StorageClass::Input),
        }
    }

    fn cells(&self) -> impl Iterator<Item = (&Place, &Cell)> {
        self.outputs.cells.iter().chain(&self.inputs.cells)
    }

    pub fn size(&self) -> Size {
        let places: BTreeSet<&Place> = self.cells().map(|(place, _)| place).collect();
        let slots: BTreeSet<(u32, u32)> = places.iter().map(|place| (place.space, place.location)).collect();
        Size { slots: slots.len(), components: places.len() }
    }

    fn has_components(&self) -> bool {
        self.cells().any(|(_, cell)| cell.marks.has(Decoration::Component))
    }

    fn needs_maintenance4(&self) -> bool {
        let written = |place: &Place| self.outputs.cells.get(place).map(|cell| cell.vector_length);
        self.inputs.cells.iter().any(|(place, input)| written(place).is_some_and(|it| it != input.vector_length))
    }

    /// What is wrong with this boundary as the successor of `old`.
    pub fn faults(&self, old: &Boundary, freedoms: Freedoms) -> Vec<String> {
        let mut faults = Vec::new();
        for (place, input) in &self.inputs.cells {
            let mut report = |fault: &str| faults.push(format!("location {} {fault}", place.location));
            match self.outputs.cells.get(place) {
                None => report("is not covered by an output"),
                Some(output) if output.scalar != input.scalar => report("has another type on each side"),
                Some(output) if output.marks.among(&RATES) != input.marks.among(&RATES) => {
                    report("has another rate on each side");
                }
                Some(_) => {}
            }
            let mut neighbours = self.inputs.cells.range(Place { component: 0, ..*place }..*place);
            let differs = |cell: &Cell| cell.marks.among(&INTERPOLATIONS) != input.marks.among(&INTERPOLATIONS);
            if self.consumer == "frag" && neighbours.any(|(_, cell)| differs(cell)) {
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
