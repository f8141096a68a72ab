//! Single scalars of values of any shape.

use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::rc::Rc;

use crate::ir::{Id, Lane, Module, Op, Scalar};

/// A scalar that lies deeper in a value is followed no further than the extract that takes it out.
const LONGEST_PATH: usize = 8;
const LONGEST_CHAIN: usize = 32;

/// The scalar that a path leads to within `value`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Part {
    pub value: Id,
    length: u32,
    /// Zero past the end of the path.
    indices: [u32; LONGEST_PATH],
}

impl Hash for Part {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u32(self.value.0);
        self.path().iter().for_each(|&index| state.write_u32(index));
    }
}

impl Part {
    /// Panics if the path is too long.
    fn within(value: Id, path: &[u32]) -> Part {
        let mut part = Part { value, length: path.len() as u32, indices: [0; LONGEST_PATH] };
        path.iter().enumerate().for_each(|(position, &index)| part.indices[position] = index);
        part
    }

    /// The lane itself, whatever made it.
    pub fn at(module: &Module, lane: Lane) -> Part {
        Part::within(lane.value, &[lane.index][..usize::from(module.width(lane.value) > 1)])
    }

    pub fn of_lane(module: &Module, lane: Lane) -> Part {
        Part::at(module, lane).source(module)
    }

    /// Looks through the instructions that only move the scalar. The path is that of another part, or shorter.
    pub fn new(module: &Module, value: Id, path: &[u32]) -> Part {
        Part::within(value, path).source(module)
    }

    fn source(mut self, module: &Module) -> Part {
        for _ in 0..LONGEST_CHAIN {
            let Some(earlier) = self.step_back(module) else { break };
            self = earlier;
        }
        self
    }

    pub fn path(&self) -> &[u32] {
        &self.indices[..self.length as usize]
    }

    #[inline]
    fn step_back(&self, module: &Module) -> Option<Part> {
        let (value, path) = (self.value, self.path());
        let lane = self.lane(module);
        if let Some(source) = lane.map(|lane| module.source_of(lane)).filter(|&source| Some(source) != lane) {
            return Some(Part::at(module, source));
        }
        Some(match module.op(value) {
            Op::CompositeExtract => {
                let outer = module.literals(value);
                let length = Some(outer.len() + path.len()).filter(|&length| length <= LONGEST_PATH)?;
                let mut part = Part { length: length as u32, ..Part::within(module.arg(value, 0), outer) };
                part.indices[outer.len()..length].copy_from_slice(path);
                part
            }
            Op::CompositeInsert => match path.strip_prefix(module.literals(value)) {
                Some(rest) => Part::within(module.arg(value, 0), rest),
                None => Part { value: module.arg(value, 1), ..*self },
            },
            Op::CompositeConstruct | Op::ConstantComposite
                if lane.is_none() && module.part_count(module.ty(value)).is_some() =>
            {
                Part::within(module.get_arg(value, *path.first()? as usize)?, &path[1..])
            }
            Op::Transpose => Part::within(module.arg(value, 0), &[*path.get(1)?, path[0]]),
            Op::CopyLogical => Part { value: module.arg(value, 0), ..*self },
            _ => return None,
        })
    }

    /// The same scalar as a lane, if its value is a scalar or vector.
    pub fn lane(&self, module: &Module) -> Option<Lane> {
        module.scalar(module.ty(self.value)).map(|_| Lane::new(self.value, self.indices[0]))
    }

    pub fn scalar(&self, module: &Module) -> Option<Scalar> {
        let step = |ty: Id, &index: &u32| module.part_type(ty, index);
        let ty = module.ty(self.value);
        module.scalar(ty).or_else(|| module.scalar(self.path().iter().try_fold(ty, step)?))
    }

    pub fn bits(&self, module: &Module) -> Option<u64> {
        module.lane_bits(Lane::scalar(self.value))
    }
}

/// What a producer has in a lane at the sites that store it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Parts {
    Everywhere(Part),
    /// One for each site, and not all the same.
    BySite(Rc<[Part]>),
}

impl Parts {
    /// What `part` makes of each of the sites, of which there is at least one.
    #[inline]
    pub fn of<Site>(sites: &[Site], part: impl Fn(&Site) -> Part) -> Parts {
        let first = part(&sites[0]);
        match sites[1..].iter().all(|site| part(site) == first) {
            true => Parts::Everywhere(first),
            false => Parts::BySite(sites.iter().map(part).collect()),
        }
    }
}

impl Deref for Parts {
    type Target = [Part];

    fn deref(&self) -> &[Part] {
        match self {
            Parts::Everywhere(part) => std::slice::from_ref(part),
            Parts::BySite(parts) => parts,
        }
    }
}
