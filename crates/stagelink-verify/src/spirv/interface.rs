//! The inputs and outputs of an entry point, flattened to one scalar or vector for each location.

use std::ops::Range;

use super::module::Target;
use super::{BuiltIn, Decoration, Op, Program, StorageClass};
use crate::Stage;
use crate::outcome::Stop;
use crate::scalar::Scalar;

/// Far more than any device has.
const MAX_STEPS: u32 = 4096;
const INTERPOLATIONS: [Decoration; 5] =
    [Decoration::Flat, Decoration::PerVertexKHR, Decoration::NoPerspective, Decoration::Centroid, Decoration::Sample];

/// A scalar or vector of an interface.
#[derive(Clone, Copy, Debug)]
pub struct Varying {
    pub variable: u32,
    pub location: u32,
    pub component: u32,
    pub scalar: Scalar,
    pub count: u32,
    /// Which column of a matrix it is.
    pub column: Option<u32>,
    pub patch: bool,
    pub per_primitive: bool,
    /// Which of [`INTERPOLATIONS`] it has.
    pub interpolation: [bool; 5],
}

impl Varying {
    /// A vector of four floats.
    pub fn vec4(location: u32) -> Varying {
        Varying {
            variable: 0,
            location,
            component: 0,
            scalar: Scalar::F32,
            count: 4,
            column: None,
            patch: false,
            per_primitive: false,
            interpolation: [false; 5],
        }
    }

    pub fn is_interpolated(&self) -> bool {
        let [flat, per_vertex, ..] = self.interpolation;
        !flat && !per_vertex && !self.per_primitive
    }

    /// The components that it takes, counted over all locations.
    pub fn words(&self) -> Range<u64> {
        let start = u64::from(self.location) * 4 + u64::from(self.component);
        start..start + u64::from(self.count) * self.scalar.bytes.div_ceil(4) as u64
    }
}

impl Stage {
    /// Whether inputs or outputs, other than those of a patch, are arrays over the vertices.
    pub(crate) fn is_arrayed(self, class: StorageClass) -> bool {
        match self {
            Stage::TessControl => true,
            Stage::TessEvaluation | Stage::Geometry => class == StorageClass::Input,
            Stage::Mesh => class == StorageClass::Output,
            _ => false,
        }
    }
}

impl Program {
    /// The inputs or outputs that the entry point lists, by location. Built-ins have none.
    pub fn varyings(&self, class: StorageClass) -> Result<Vec<Varying>, Stop> {
        let mut walk = Walk { program: self, found: Vec::new(), next: None, steps: 0 };
        for &variable in self.listed.iter().filter(|&&id| self.module.def(id).class() == Some(class)) {
            let mut ty = self.module.pointee(variable);
            let first_member = (self.module.innermost(ty), Some(0));
            let marked = |wanted: Decoration| {
                self.module.has(variable, wanted) || self.module.decoration_of(first_member, wanted).is_some()
            };
            if marked(Decoration::BuiltIn) {
                continue;
            }
            let patch = marked(Decoration::Patch);
            if (self.stage.is_arrayed(class) && !patch) || marked(Decoration::PerVertexKHR) {
                ty = self.module.def(ty).arg(1);
            }
            walk.next = None;
            let per_primitive = marked(Decoration::PerPrimitiveEXT);
            walk.declared((variable, None), ty, Varying { variable, patch, per_primitive, ..Varying::vec4(0) })?;
        }
        walk.found.sort_by_key(|varying| (varying.location, varying.component));
        Ok(walk.found)
    }

    /// Whether it is a fragment stage that runs for each sample.
    pub fn is_per_sample(&self) -> bool {
        let module = &self.module;
        let forces = |&variable: &u32| {
            let block = module.innermost(module.pointee(variable));
            let members = (0..module.def(block).parts().len() as u32).map(|member| (block, Some(member)));
            matches!(module.built_in((variable, None)), Some(BuiltIn::SampleId | BuiltIn::SamplePosition))
                || members
                    .chain([(variable, None)])
                    .any(|target| module.decoration_of(target, Decoration::Sample).is_some())
        };
        self.stage == Stage::Fragment && self.listed.iter().any(forces)
    }

    /// Those of [`Self::varyings`] whose variable the code touches or initializes.
    pub fn used_varyings(&self, class: StorageClass) -> Result<Vec<Varying>, Stop> {
        let mut found = self.varyings(class)?;
        found.retain(|each| self.uses(each.variable) || self.module.def(each.variable).args.len() > 3);
        Ok(found)
    }
}

struct Walk<'a> {
    program: &'a Program,
    found: Vec<Varying>,
    next: Option<u32>,
    steps: u32,
}

impl Walk<'_> {
    /// Walks a variable or member, which may name its own location and component.
    fn declared(&mut self, target: Target, ty: u32, like: Varying) -> Result<(), Stop> {
        self.next = self.program.module.decoration_of(target, Decoration::Location).or(self.next);
        let component = self.program.module.decoration_of(target, Decoration::Component).unwrap_or(0) % 4;
        let has = |wanted| self.program.module.decoration_of(target, wanted).is_some();
        let interpolation = std::array::from_fn(|index| like.interpolation[index] || has(INTERPOLATIONS[index]));
        let (patch, per_primitive) =
            (like.patch || has(Decoration::Patch), like.per_primitive || has(Decoration::PerPrimitiveEXT));
        self.walk(ty, Varying { component, interpolation, patch, per_primitive, ..like })
    }

    fn walk(&mut self, ty: u32, like: Varying) -> Result<(), Stop> {
        self.steps += 1;
        if self.steps > MAX_STEPS {
            return Err(Stop::unsupported("an interface is larger than any device's"));
        }
        let inst = self.program.module.def(ty);
        match inst.op {
            Op::TypeStruct => {
                (0..).zip(inst.parts()).try_for_each(|(index, &part)| self.declared((ty, Some(index)), part, like))
            }
            Op::TypeArray => (0..self.program.array_length(inst)?).try_for_each(|_| self.walk(inst.arg(1), like)),
            Op::TypeMatrix => (0..inst.arg(2).min(4))
                .try_for_each(|column| self.walk(inst.arg(1), Varying { column: Some(column), ..like })),
            _ => {
                let (Some((scalar, count)), Some(location)) = (self.program.module.vector(ty), self.next) else {
                    return Err(Stop::input(format!("variable %{} has no location, or a wrong type", like.variable)));
                };
                self.found.push(Varying { location, scalar, count, ..like });
                self.next = Some(location.saturating_add(if scalar.bytes == 8 && count > 2 { 2 } else { 1 }));
                Ok(())
            }
        }
    }
}
