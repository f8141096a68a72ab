//! The state that the stages of one run share.

use super::inputs::{Inputs, Source};
use super::number::{Cell, Format, Rounding};
use super::resources::{Resource, Resources, descriptor_of};
use super::trace::{Observation, Output, Trace};
use crate::Side;

/// How a run is made.
#[derive(Clone)]
pub struct Conditions {
    pub side: Side,
    /// Chooses the primitives and fragments that are run.
    pub seed: u64,
    /// Chooses which of its inputs a value is blamed on.
    pub coins: u64,
    /// Only one fragment of a quad is covered, so that the order of their writes cannot matter.
    pub covers_one: bool,
    pub rounding: Rounding,
    /// How many instructions may run.
    pub budget: u64,
}

pub struct World<'a> {
    pub conditions: Conditions,
    pub resources: &'a Resources,
    pub inputs: &'a mut Inputs,
    pub trace: Trace,
    /// The hash of the side effects that are not modelled.
    pub effects: Cell,
    last_descriptor: u64,
}

impl<'a> World<'a> {
    pub fn new(conditions: Conditions, resources: &'a Resources, inputs: &'a mut Inputs, goals: u32) -> World<'a> {
        let trace = Trace { goals: vec![Default::default(); goals as usize], ..Trace::default() };
        World { conditions, resources, inputs, trace, effects: Cell::new(0), last_descriptor: 0 }
    }

    pub fn finish(mut self) -> Trace {
        self.observe(Output::Effects, self.effects, Format::ADDRESS, false);
        self.trace.observations.sort_by_key(|seen| seen.output);
        Trace { watch: self.conditions.rounding.watch, ..self.trace }
    }

    pub fn observe(&mut self, output: Output, cell: Cell, format: Format, is_invariant: bool) {
        self.trace.observations.push(Observation {
            output,
            cell,
            format: format.with_class(format.class),
            is_invariant,
        });
    }

    /// Notes that the descriptor at `address` must be bound.
    #[inline]
    pub fn touch(&mut self, address: u64) {
        let descriptor = descriptor_of(address);
        if descriptor != self.last_descriptor && self.resources.at(address).is_some_and(Resource::is_descriptor) {
            self.last_descriptor = descriptor;
            self.trace.descriptors.insert(descriptor);
        }
    }

    /// How many bytes of its buffer lie at and after `address`, if that is known.
    pub fn bytes_from(&mut self, address: u64) -> Option<Cell> {
        let (buffer, tail) = (descriptor_of(address), self.resources.at(address)?.tail?);
        let length = self.inputs.get(Source::Length { buffer, is_measured: tail.is_measured }, Format::U32);
        Some(Cell { bits: (tail.offset + length.bits * tail.stride).saturating_sub(address - buffer), ..length })
    }
}
