//! Runs the scenes of one plan through both pipelines, and looks again at each difference before it counts.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::diff::{Mismatch, Reference};
use super::evidence::Evidence;
use super::output::Output;
use super::picture::pictures;
use super::{Pair, Progress};
use crate::gpu::{Device, Frame, Pipeline, Rig};
use crate::outcome::Stop;
use crate::plan::Plan;
use crate::scene::{Scene, Scenes};
use crate::spirv::Program;
use crate::spirv::edit::Edit;
use crate::spirv::repairs::derives_after_discard;
use crate::{Options, Outcome, Side, Verdict};

/// How many scenes are tried for each one that is wanted.
pub const ATTEMPTS: u32 = 3;
/// The largest jitter, in units in the last place. Each smaller one is drawn too.
const JITTERS: u32 = 8;
/// How often the old pipeline must repeat itself before a difference is blamed on the new one.
const REPEATS: usize = 4;
/// A shader that walks a made-up linked list can be very slow. With enough evidence, the scenes stop after this long.
const PATIENCE: Duration = Duration::from_secs(20);

/// What shows that a freedom of the driver may explain a difference.
#[derive(Clone, Copy)]
enum Sign {
    DepthDiffers,
    /// The old pipeline draws something else after this edit.
    RespondsTo(Edit),
    DerivesAfterDiscard,
}

/// Ways in which a driver is free to treat two correct pipelines differently: the sign that this freedom matters,
/// the edit to both that takes it away, and what the verdict then says.
const FREEDOMS: [(Sign, Edit, &str); 5] = [
    (Sign::DepthDiffers, Edit::InvariantPosition, "depth matches once Position is Invariant"),
    (
        Sign::RespondsTo(Edit::MarkVariables),
        Edit::ZeroVariables,
        "variables that are read before they are written were set to zero",
    ),
    (Sign::RespondsTo(Edit::FullPrecision), Edit::FullPrecision, "compared without RelaxedPrecision"),
    (Sign::RespondsTo(Edit::ClampIndices), Edit::ClampIndices, "indices that were out of range were clamped"),
    (Sign::DerivesAfterDiscard, Edit::DemoteDiscards, "discarded fragments stayed as helpers for later derivatives"),
];

/// How a trial ends.
pub enum End {
    Agreed,
    Decided(Outcome),
    /// Both pipelines should get this edit, and the plan should be run again.
    Edit(Edit, &'static str),
}

pub struct Trial<'a> {
    plan: &'a Plan,
    pair: &'a Pair,
    options: &'a Options,
    progress: Progress<'a>,
    outputs: Vec<Output>,
    scenes: Scenes<'a>,
    old: Pipeline<'a>,
    /// Edited copies of the old pipeline, made when first needed. An edit that changes nothing has none.
    probes: HashMap<Edit, Option<Pipeline<'a>>>,
    rig: Rig<'a>,
}

fn same_code(a: &[Program], b: &[Program]) -> bool {
    a.iter().zip(b).all(|(a, b)| a.module.insts == b.module.insts)
}

impl<'a> Trial<'a> {
    pub fn new(
        device: &'a Device,
        plan: &'a Plan,
        pair: &'a Pair,
        options: &'a Options,
        progress: Progress<'a>,
    ) -> Result<Trial<'a>, Stop> {
        progress(Side::Before);
        let rig = Rig::new(device, plan)?;
        let old = rig.compile(&pair.before)?;
        let scenes = Scenes::new(plan, options.seed, rig.heap_address());
        Ok(Trial {
            plan,
            pair,
            options,
            progress,
            outputs: Output::all(plan),
            scenes,
            old,
            probes: HashMap::new(),
            rig,
        })
    }

    fn run_old(&self, pipeline: &Pipeline<'_>, scene: &Scene) -> Result<Frame, Stop> {
        (self.progress)(Side::Before);
        self.rig.run(pipeline, scene)
    }

    /// Runs scenes until `wanted` have shown something.
    pub fn run(&mut self, wanted: u32, evidence: &mut Evidence) -> Result<End, Stop> {
        let mut new = None;
        let unchanged = same_code(&self.pair.before, &self.pair.after);
        let (mut worth, mut started): (f64, Option<Instant>) = (0.0, None);
        let (outputs, options) = (self.outputs.clone(), self.options);
        for number in 0..self.options.scenes.saturating_mul(ATTEMPTS) {
            let scene = self.scenes.scene(number, 0);
            let before = self.run_old(&self.old, &scene)?;
            let mut reference = Reference::new(self.plan, &outputs, &before, options);
            if !unchanged {
                (self.progress)(Side::After);
                let pipeline = match &mut new {
                    Some(pipeline) => pipeline,
                    None => match self.rig.compile(&self.pair.after) {
                        Err(Stop::Unsupported(why)) => return Ok(End::Decided(super::cannot_run_new(&why))),
                        compiled => new.insert(compiled?),
                    },
                };
                let after = self.rig.run(pipeline, &scene)?;
                if let Some(mismatch) = self.look_again(&scene, &after, &mut reference, evidence)? {
                    return self.conclude(&scene, &before, &after, &mismatch);
                }
            }
            worth += evidence.add(self.plan, &outputs, &scene, &before, &reference);
            if worth >= f64::from(wanted) {
                break;
            }
            if started.get_or_insert_with(Instant::now).elapsed() > PATIENCE && evidence.is_enough(self.plan) {
                evidence.remarks.insert("cut short for time");
                break;
            }
        }
        Ok(End::Agreed)
    }

    /// The difference that remains after rounding, races and unwritten outputs have been allowed for.
    fn look_again(
        &mut self,
        scene: &Scene,
        after: &Frame,
        reference: &mut Reference<'_>,
        evidence: &mut Evidence,
    ) -> Result<Option<Mismatch>, Stop> {
        if reference.compare(after).is_none() {
            return Ok(None);
        }
        for _ in 0..REPEATS {
            reference.excuse_results(&self.run_old(&self.old, scene)?);
        }
        if reference.compare(after).is_none() {
            evidence.remarks.insert("the old pipeline does not always repeat itself");
            return Ok(None);
        }
        if !self.options.bitwise {
            let jittered = (1..=JITTERS).map(|ulps| self.run_old(&self.old, &self.scenes.scene(scene.key.0, ulps)));
            reference.allow_noise(&jittered.collect::<Result<Vec<Frame>, Stop>>()?);
            if reference.compare(after).is_none() {
                return Ok(None);
            }
        }
        self.probe(Edit::MarkOutputs, scene)?.inspect(|marked| reference.excuse_changes(marked));
        evidence.remarks.insert("ignoring what depends on an output that was never written");
        Ok(reference.compare(after))
    }

    /// The frame of the old pipeline after an edit, unless the edit does not apply.
    fn probe(&mut self, edit: Edit, scene: &Scene) -> Result<Option<Frame>, Stop> {
        if !self.probes.contains_key(&edit) {
            (self.progress)(Side::Before);
            let edited = edit.apply_to_all(&self.pair.before)?;
            let compiled = (!same_code(&edited, &self.pair.before)).then(|| self.rig.compile(&edited)).transpose()?;
            self.probes.insert(edit, compiled);
        }
        self.probes[&edit].as_ref().map(|pipeline| self.run_old(pipeline, scene)).transpose()
    }

    fn conclude(&mut self, scene: &Scene, before: &Frame, after: &Frame, mismatch: &Mismatch) -> Result<End, Stop> {
        for (sign, cure, remark) in FREEDOMS.into_iter().filter(|(_, cure, _)| !self.pair.edits.contains(cure)) {
            let matters = match sign {
                Sign::RespondsTo(edit) => self.probe(edit, scene)?.is_some_and(|frame| {
                    Reference::new(self.plan, &self.outputs, before, self.options).compare(&frame).is_some()
                }),
                Sign::DepthDiffers => mismatch.in_depth,
                Sign::DerivesAfterDiscard => self.pair.before.iter().any(derives_after_discard),
            };
            if matters {
                return Ok(End::Edit(cure, remark));
            }
        }
        let (number, which) = (scene.key.0, mismatch.output);
        let place = format!("scene {number} ({}) {}", Scenes::style_name(number), self.plan.label);
        let mut outcome = Outcome::new(Verdict::Different, format!("{}: {}", place.trim_end(), mismatch.description));
        outcome.pictures = Some(pictures(&self.outputs[which], &before[which], &after[which], &mismatch.wrong));
        Ok(End::Decided(outcome))
    }
}
