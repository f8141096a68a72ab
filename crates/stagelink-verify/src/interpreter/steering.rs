//! Keeps count of what the runs have reached, and changes inputs to reach the rest.

use std::rc::Rc;

use super::code::{Step, order};
use super::inputs::{Input, Inputs, Source};
use super::machine::arithmetic::order_of;
use super::number::{Class, Format, Origin};
use super::pipeline::Pipeline;
use super::scenario::{Scenario, Usage, Usages};
use super::trace::{Cause, Comparison, Trace};
use crate::random::Random;

/// How often one goal is tried for.
const ATTEMPTS: u32 = 12;

/// A run that came to a condition, and an input behind the side of it that is called `own` here.
struct Lead {
    scenario: Rc<Scenario>,
    input: Input,
    /// The comparison with the input's side first, unless the input is the condition itself.
    comparison: Option<Comparison>,
    wants_equality: bool,
    /// Higher for a run that met more goals, and whose condition is nearer to changing. It fades as the lead is tried.
    promise: i32,
}

#[derive(Default)]
struct Progress {
    is_met: bool,
    /// Whether it is an outcome of a branch, a switch or a selection.
    is_outcome: bool,
    attempts: u32,
    lead: Option<Lead>,
}

/// The goals of one pipeline.
pub struct Coverage {
    goals: Vec<Progress>,
}

impl Coverage {
    pub fn new(pipeline: &Pipeline) -> Coverage {
        let mut goals: Vec<_> = (0..pipeline.goals).map(|_| Progress::default()).collect();
        for goal in pipeline.codes().flat_map(|code| &code.steps).flat_map(Step::outcomes) {
            goals[goal as usize].is_outcome = true;
        }
        Coverage { goals }
    }

    /// How many ways of its conditions no run has taken.
    pub fn open_outcomes(&self) -> usize {
        self.goals.iter().filter(|goal| goal.is_outcome && !goal.is_met).count()
    }

    pub fn forget_attempts(&mut self) {
        self.goals.iter_mut().for_each(|goal| goal.attempts = 0);
    }

    pub fn is_met(&self, goal: u32) -> bool {
        self.goals[goal as usize].is_met
    }

    /// Takes in a run whose results were compared.
    pub fn add(&mut self, scenario: &Rc<Scenario>, inputs: &Inputs, trace: &Trace, random: &mut Random) {
        let met = trace.goals.iter().filter(|goal| goal.is_met).count() as i32;
        for (progress, approach) in self.goals.iter_mut().zip(&trace.goals) {
            progress.is_met |= approach.is_met;
            let promise = met - 4 * i32::from(approach.firmness);
            if progress.is_met {
                progress.lead = None;
            } else if progress.lead.as_ref().is_none_or(|lead| promise >= lead.promise)
                && let Some((index, comparison)) = blame(trace, approach.obstacle, random)
            {
                let (scenario, input) = (scenario.clone(), inputs.list[index]);
                let lead = Lead { scenario, input, comparison, wants_equality: approach.wants_equality, promise };
                if lead.is_promising() {
                    progress.lead = Some(lead);
                }
            }
        }
    }

    /// A scenario that may meet a goal which no run has met.
    pub fn steer(&mut self, random: &mut Random) -> Option<Scenario> {
        let rank =
            |progress: &Progress| Some(progress.attempts * if progress.lead.as_ref()?.wants_equality { 4 } else { 1 });
        let open = self.goals.iter_mut().filter(|progress| rank(progress).is_some_and(|rank| rank < ATTEMPTS));
        let progress = open.min_by_key(|progress| rank(progress))?;
        progress.attempts += 1;
        let lead = progress.lead.as_mut()?;
        lead.promise -= 1;
        let mut scenario = Scenario::clone(&lead.scenario);
        scenario.coins = random.bits();
        let (source, bits) = (lead.input.source.on_any_vertex(), lead.proposal(random) & lead.input.format.mask());
        match source {
            // A condition on a vector often needs the same of each lane.
            Source::Memory(address) if random.chance(0.25) => {
                let lanes = (address & !15..).step_by(4).take(3).chain([address]);
                scenario.steered.extend(lanes.map(|lane| (Source::Memory(lane), bits)));
            }
            _ => scenario.steered.push((source, bits)),
        }
        Some(scenario)
    }
}

/// An input that a condition depends on, and the comparison through which it does.
pub fn blame(trace: &Trace, mut origin: Origin, random: &mut Random) -> Option<(usize, Option<Comparison>)> {
    let mut nearest = None;
    while let Some(index) = origin.comparison() {
        let mut comparison = trace.comparisons[index];
        let [a, b] = comparison.operands;
        origin = a.origin.or(b.origin, random.chance(0.5));
        if origin != a.origin {
            let swapped = |from: u8, to: u8| if comparison.accepts & from != 0 { to } else { 0 };
            let kept = comparison.accepts & (order::EQUAL | order::UNORDERED);
            comparison.accepts = kept | swapped(order::LESS, order::GREATER) | swapped(order::GREATER, order::LESS);
            comparison.operands = [b, a];
        }
        nearest = Some(comparison);
    }
    Some((origin.input()?, nearest))
}

impl Lead {
    /// Whether the input is compared as it is.
    fn is_direct(&self) -> bool {
        self.comparison
            .is_some_and(|it| it.operands[0].bits == self.input.bits && it.format.width == self.input.format.width)
    }

    fn is_promising(&self) -> bool {
        let can_change = !matches!(self.input.source, Source::Extent { .. } | Source::Length { .. });
        can_change && (self.is_direct() || !self.wants_equality)
    }

    /// Other bits for the input.
    fn proposal(&self, random: &mut Random) -> u64 {
        let Input { format, bits, source } = self.input;
        let comparison = match self.comparison {
            Some(comparison) if format.class != Class::Bool => comparison,
            _ => return (bits == 0).into(),
        };
        let (compared, [own, other]) = (comparison.format, comparison.operands.map(|cell| cell.bits));
        let margin =
            if compared.is_float() { (compared.decode(other).abs() + 0.1) * random.within((0.02, 0.4)) } else { 1.0 };
        let accepts = |bits: u64| order_of(compared, bits, other) & comparison.accepts != 0;
        let [below, above] = [-margin, margin].map(|step| compared.encode(compared.decode(other) + step));
        let mut targets = if random.chance(0.5) { [below, above, other] } else { [above, below, other] }.into_iter();
        let target =
            if self.wants_equality { other } else { targets.find(|&it| accepts(it) != accepts(own)).unwrap_or(other) };
        if self.is_direct() {
            return target;
        }
        let is_float = self.scenario.usages.get(&source.on_any_vertex()) == Some(&Usage::Float) && format.width >= 16;
        let format = if is_float { format.with_class(Class::Float) } else { format };
        if self.scenario.is_bit_field(source) && random.chance(0.7) {
            let flip = 1 << random.below(format.width.into());
            let flips = random.pick(&[flip, flip, flip | flip << 1 | flip << 2, own, bits & 0xff, bits & 0xff00]);
            return format.without_nan(bits ^ flips);
        }
        guess(format, bits, compared.decode(own), compared.decode(target), random)
    }
}

/// Other bits for an input, so that what is computed from it may go from `own` to `target`.
fn guess(format: Format, bits: u64, own: f64, target: f64, random: &mut Random) -> u64 {
    let (value, gap) = (format.decode(bits), target - own);
    if !format.is_float() && random.chance(0.5) {
        // Flags and masks.
        return random.pick(&[bits ^ target as u64, bits ^ own as u64, !bits, 0, 1, target as u64]);
    }
    let reach = random.pick(&[1.0, 1.0, 3.0, 10.0]);
    let guesses = [
        value + gap * reach,
        value - gap * reach,
        value * target / own,
        target,
        0.0,
        -value,
        value * 30.0,
        value / 30.0,
    ];
    let guess = random.pick(&guesses);
    format.encode(if guess.abs() < 1e4 { guess } else { random.within((-2.0, 2.0)) })
}

/// Learns from a run of the old pipeline which values suit its inputs.
pub fn learn(usages: &mut Rc<Usages>, inputs: &Inputs, trace: &Trace, random: &mut Random) {
    let mut note = |index: usize, usage: Usage| {
        let source = inputs.list[index].source.on_any_vertex();
        if usages.get(&source).is_none_or(|&known| known < usage) {
            Rc::make_mut(usages).insert(source, usage);
        }
    };
    for &(cell, format) in &trace.reinterpreted {
        let Some(index) = cell.origin.input() else { continue };
        match format.class {
            Class::Float => note(index, Usage::Float),
            Class::Address => note(index, Usage::Address),
            // A float whose bits are taken usually comes back as a float, unless it proves to be an index.
            _ => {}
        }
    }
    trace.bit_fields.iter().for_each(|&index| note(index, Usage::Bits));
    let halts = [trace.halt, trace.lost_fragment].into_iter().flatten().filter(|halt| halt.cause != Cause::Unreachable);
    for origin in halts.map(|halt| halt.origin).chain(trace.stray_load.map(|(_, origin)| origin)) {
        if let Some((index, _)) = blame(trace, origin, random) {
            note(index, Usage::Small);
        }
    }
    if let Some(index) = trace.stray_load.and_then(|(_, origin)| origin.input())
        && trace.reinterpreted.iter().any(|(cell, format)| cell.origin.input() == Some(index) && !format.is_float())
    {
        note(index, Usage::Integer);
    }
}
