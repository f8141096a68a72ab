//! Holds both pipelines, decides how strictly a run of them is compared, and reports a difference.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::compile::{Context, Precision};
use super::discrepancy::{Discrepancy, Standard};
use super::explain::Names;
use super::inputs::{Inputs, Pinned};
use super::novelty::Watch;
use super::number::Rounding;
use super::pipeline::Pipeline;
use super::resources::Resources;
use super::scenario::Scenario;
use super::trace::Trace;
use super::trial::{Findings, Pair, Trial};
use super::world::Conditions;
use crate::outcome::Stop;
use crate::plan::{input_primitive, specialization};
use crate::spirv::{Decoration, ExecutionMode, Inst, Program};
use crate::{Error, Options, Outcome, Side, Stage, Verdict};

/// How a run treats floats.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Manner {
    Plain,
    /// Interpolation is as rough as hardware may make it.
    Rough,
    /// `RelaxedPrecision` has 16 bits.
    Half,
}

pub struct Examiner<'a> {
    options: &'a Options,
    resources: Resources,
    pub full: Pair,
    /// With `RelaxedPrecision` in 16 bits, if either pipeline has any.
    half: Option<Pair>,
    tells_zeros_apart: bool,
    /// The bytes of the uniforms that the caller has fixed.
    pinned: Rc<FxHashMap<u64, u8>>,
}

/// A difference, in words.
pub struct Difference {
    pub outcome: Outcome,
    /// The new stages do something undefined, and so should not go to a driver.
    pub is_undefined: bool,
}

impl<'a> Examiner<'a> {
    /// Both lists hold the same stages, in order. The inner error is what is wrong with the new ones.
    pub fn new(before: &[Program], after: &[Program], options: &'a Options) -> Result<Result<Self, Error>, Stop> {
        let sizing = before.iter().chain(after).flat_map(specialization::sizing_spec_ids).collect();
        let mut context = Context { resources: Resources::default(), sizing };
        let vertices = input_primitive(before).1;
        let mut compile =
            |programs, precision| Pipeline::new(programs, &mut context, precision, vertices, options.no_fragment);
        let old = compile(before, Precision::Full)?.with_bounds(&options.rounded_varyings);
        let full = match compile(after, Precision::Full) {
            Ok(new) => Pair { old, new },
            Err(Stop::Failed(error)) => return Ok(Err(error)),
            Err(unsupported) => return Err(unsupported),
        };
        let is_relaxed = |inst: &Inst| inst.decoration() == Some(Decoration::RelaxedPrecision);
        let mut half = None;
        if before.iter().chain(after).any(|program| program.module.insts.iter().any(is_relaxed)) {
            half = Some(Pair {
                old: compile(before, Precision::Half)?.with_bounds(&options.rounded_varyings),
                new: compile(after, Precision::Half)?,
            });
        }
        let keeps_zeros = before.iter().all(|program| program.mode(ExecutionMode::SignedZeroInfNanPreserve).is_some());
        let resources = context.resources;
        let pinned = Rc::new(options.uniforms.iter().flat_map(|fixed| resources.bytes_of(fixed)).collect());
        Ok(Ok(Examiner { options, resources, full, half, tells_zeros_apart: keeps_zeros || options.bitwise, pinned }))
    }

    pub fn is_exact(&self) -> bool {
        self.options.bitwise || !(self.options.fast_math || self.options.lowered)
    }

    pub fn has_relaxed(&self) -> bool {
        self.half.is_some()
    }

    pub fn inputs(&self, scenario: Rc<Scenario>) -> Inputs {
        Inputs::new(Rc::new(Pinned { maker: scenario, bytes: self.pinned.clone() }))
    }

    /// `budget` is how many instructions the old pipeline may run.
    pub fn trial(&self, scenario: &Scenario, manner: Manner, budget: u64) -> Trial<'_> {
        let (options, is_rough) = (self.options, manner == Manner::Rough);
        let half = self.half.as_ref().filter(|_| manner == Manner::Half);
        let (is_exact, is_lowered) = (self.is_exact() && manner == Manner::Plain, options.lowered && !options.bitwise);
        let rounding = Rounding {
            is_lowered,
            nan_is_undefined: !is_exact,
            is_rough,
            is_half: half.is_some(),
            noise: None,
            sparing: None,
            halving: None,
            watch: Watch::Off,
        };
        let writes_memory = |it: &Pipeline| it.code(Stage::Fragment).is_some_and(|code| code.writes_memory);
        Trial {
            pair: half.unwrap_or(&self.full),
            resources: &self.resources,
            full: half.and(Some(&self.full)),
            conditions: Conditions {
                side: Side::Before,
                seed: scenario.placement,
                coins: scenario.coins,
                covers_one: writes_memory(&self.full.old) || writes_memory(&self.full.new),
                rounding,
                budget,
            },
            standard: Standard {
                allows_rounding: !is_exact,
                rounds_invariants: is_lowered || manner != Manner::Plain,
                tolerance: if is_lowered { options.tolerance } else { 0.0 },
                tells_zeros_apart: self.tells_zeros_apart && is_exact,
                // The exact run of the same scenario has checked them, and roughness may turn any branch around one.
                checks_accesses: !(options.lowered || is_rough && self.is_exact()),
            },
            most_ulps: match (half, is_lowered) {
                (Some(_), _) => 2.0,
                (None, true) => 64.0,
                (None, false) => 8.0,
            },
        }
    }

    /// Runs the new pipeline, and compares it with this run of the old one.
    pub fn compare(&self, trial: &Trial<'_>, old: &Trace, inputs: &mut Inputs) -> Result<Findings, Box<Difference>> {
        let findings = trial.compare(old, inputs);
        let Options { skips_undefined, skips_undefined_branches, .. } = *self.options;
        let counts = |it: &Discrepancy| {
            !(skips_undefined && it.is_undefined() || skips_undefined_branches && it.is_undefined_branch())
        };
        let Some(difference) = findings.difference.filter(counts) else { return Ok(findings) };
        let names = Names { pipeline: &self.full.old, resources: &self.resources };
        let mut detail = names.discrepancy(&difference);
        if trial.full.is_some() {
            detail.insert_str(0, "with RelaxedPrecision in 16 bits, ");
        } else if trial.conditions.rounding.is_rough {
            detail.insert_str(0, "with interpolation that rounds, ");
        }
        let causes = trial.causes(&names, inputs, &difference, old.work);
        if !causes.is_empty() {
            detail = format!("{detail}, where {}", causes.join("; "));
        }
        let is_rounding =
            self.options.fast_math && trial.full.is_none() && trial.is_new_rounding(difference, &findings.new, inputs);
        if is_rounding {
            detail.push_str("; fast math has magnified a rounding error");
        }
        Err(Box::new(Difference {
            outcome: Outcome { is_rounding, ..Outcome::new(Verdict::Different, detail) },
            is_undefined: !matches!(difference, Discrepancy::Value { .. }),
        }))
    }
}
