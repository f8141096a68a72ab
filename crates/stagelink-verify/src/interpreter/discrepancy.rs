//! Compares a run of the new pipeline with the same run of the old one.

use super::inputs::Inputs;
use super::number::{Cell, Format};
use super::trace::{Cause, Halt, Observation, Output, Trace};
use crate::Stage;

/// How many times its response to noise a value may be off.
const NOISE_GAIN: f64 = 4.0;
/// Where rounding is allowed, a result may be off by this many units in its last place in any case.
const LEAST_ULPS: f64 = 4.0;
/// From this magnitude on, rounding may make a result overflow.
const HUGE: f64 = 1e30;
/// Below this magnitude, the tolerance of lowered code stops shrinking.
const FLOOR: f64 = 0.1;

/// How alike two runs must be.
#[derive(Clone, Copy)]
pub struct Standard {
    /// Whether the old pipeline's own rounding error may explain a difference, and even one in an invariant result.
    pub allows_rounding: bool,
    pub rounds_invariants: bool,
    /// What a float may be off by in any case, as a share of its magnitude.
    pub tolerance: f64,
    pub tells_zeros_apart: bool,
    /// Whether loads out of range and descriptors count.
    pub checks_accesses: bool,
}

#[derive(Clone, Copy)]
pub enum Discrepancy {
    /// The new pipeline has another value, an undefined one, or none.
    Value {
        old: Observation,
        new: Option<Cell>,
    },
    Halt(Halt),
    StrayLoad(Stage),
    Descriptor(u64),
    /// An input of the old fragment stage has a value that its error bound does not allow for.
    PastBound(usize, Cell),
}

/// What a run left at an output.
pub fn result(trace: &Trace, inputs: &mut Inputs, output: Output, format: Format) -> Option<Cell> {
    match output {
        Output::Memory(address) => Some(trace.memory.read(inputs, address, format)),
        _ => trace.find(output).map(|seen| seen.cell),
    }
}

/// The results of the old run, with what it left wherever either run stored.
pub fn expected(old: &Trace, new: &Trace, inputs: &mut Inputs) -> Vec<Observation> {
    let only_new = new.memory.stores.iter().filter(|(address, _)| !old.memory.stores.contains_key(address));
    let mut stores: Vec<(&u64, &Format)> = old.memory.stores.iter().chain(only_new).collect();
    stores.sort_unstable_by_key(|store| store.0);
    let stored = stores.into_iter().map(|(&address, &format)| {
        let cell = old.memory.read(inputs, address, format);
        Observation { output: Output::Memory(address), cell, format, is_invariant: false }
    });
    old.observations.iter().copied().chain(stored).collect()
}

impl Standard {
    fn may_round(self, seen: &Observation) -> bool {
        self.allows_rounding && (self.rounds_invariants || !seen.is_invariant)
    }

    pub fn agree(self, old: &Observation, new: Cell) -> bool {
        if new.undefined || old.cell.bits == new.bits || !old.format.is_float() {
            return !new.undefined && old.cell.bits == new.bits;
        }
        let [a, b] = [old.cell, new].map(|cell| old.format.decode(cell.bits));
        let last_bits = if self.may_round(old) { LEAST_ULPS * old.format.epsilon() * a.abs() } else { 0.0 };
        let allowed = last_bits.max(self.tolerance * a.abs().max(FLOOR));
        (a.is_nan() && b.is_nan()) || (a == b && !self.tells_zeros_apart) || (a - b).abs() < allowed
    }

    /// Whether anything is promised of this result.
    pub fn binds(self, old: &Observation) -> bool {
        let is_wild = old.format.is_float() && !(..HUGE).contains(&old.format.decode(old.cell.bits).abs());
        !(old.cell.undefined || is_wild && self.may_round(old))
    }

    /// All that the new run does differently. The old one has not halted.
    pub fn discrepancies(
        self,
        old: &Trace,
        new: &Trace,
        expected: &[Observation],
        inputs: &mut Inputs,
    ) -> Vec<Discrepancy> {
        let old_is_sound = old.is_sound();
        if let Some(halt) = new.halt {
            return if old_is_sound { vec![Discrepancy::Halt(halt)] } else { Vec::new() };
        }
        let mut found = Vec::from_iter(old.past_its_bound.map(|(port, cell)| Discrepancy::PastBound(port, cell)));
        if old_is_sound && let Some(halt) = new.lost_fragment {
            found.push(Discrepancy::Halt(halt));
        }
        if old_is_sound && self.checks_accesses {
            found.extend(new.stray_load.map(|(stage, _)| Discrepancy::StrayLoad(stage)));
            // What a stage that did not run would have used is not known.
            if old.is_whole {
                found.extend(new.descriptors.difference(&old.descriptors).min().copied().map(Discrepancy::Descriptor));
            }
        }
        for seen in expected.iter().filter(|seen| self.binds(seen)) {
            match result(new, inputs, seen.output, seen.format) {
                Some(cell) if self.agree(seen, cell) => {}
                None if new.lost_fragment.is_some() => {}
                new => found.push(Discrepancy::Value { old: *seen, new }),
            }
        }
        found
    }

    /// Whether rounding could ever explain this.
    pub fn may_excuse(self, discrepancy: &Discrepancy) -> bool {
        match discrepancy {
            Discrepancy::Value { old, .. } => self.may_round(old),
            Discrepancy::PastBound(..) => false,
            _ => self.allows_rounding,
        }
    }
}

impl Discrepancy {
    /// Whether the new pipeline has put out or branched on an undefined value.
    pub fn is_undefined(&self) -> bool {
        match self {
            Discrepancy::Value { new, .. } => new.is_some_and(|cell| cell.undefined),
            Discrepancy::Halt(halt) => matches!(halt.cause, Cause::UndefinedBranch | Cause::UndefinedVertex),
            _ => false,
        }
    }

    pub fn is_undefined_branch(&self) -> bool {
        matches!(self, Discrepancy::Halt(halt) if halt.cause == Cause::UndefinedBranch)
    }

    /// Whether the old pipeline strays as far when it rounds in another way, as it did in `other`.
    pub fn is_excused_by(&self, other: &Trace, inputs: &mut Inputs) -> bool {
        if let Some(halt) = other.halt {
            return halt.cause != Cause::Endless
                || matches!(self, Discrepancy::Halt(own) if own.cause == Cause::Endless);
        }
        match *self {
            Discrepancy::Halt(_) | Discrepancy::StrayLoad(_) => !other.is_sound(),
            Discrepancy::PastBound(..) => false,
            Discrepancy::Descriptor(descriptor) => !other.is_sound() || other.descriptors.contains(&descriptor),
            Discrepancy::Value { old, new } => match (result(other, inputs, old.output, old.format), new) {
                (None | Some(Cell { undefined: true, .. }), _) => true,
                (Some(moved), _) if is_chaotic(&old, moved) => true,
                (Some(_), None | Some(Cell { undefined: true, .. })) => false,
                (Some(moved), Some(_)) if !old.format.is_float() => moved.bits != old.cell.bits,
                (Some(moved), Some(new)) => {
                    let [old, moved, new] = [old.cell, moved, new].map(|cell| old.format.decode(cell.bits));
                    !moved.is_finite() || (new - old).abs() <= NOISE_GAIN * (moved - old).abs()
                }
            },
        }
    }
}

/// Whether rounding has changed even the first digit of a float. Near a pole a smaller error gives a larger response, so
/// the response is then no bound.
fn is_chaotic(old: &Observation, moved: Cell) -> bool {
    let [value, moved] = [old.cell, moved].map(|cell| old.format.decode(cell.bits));
    old.format.is_float() && (moved - value).abs() > (value.abs() / 2.0).max(1.0)
}
