//! Runs the scenes of one plan through both pipelines, and looks again at each difference before it counts.

use std::time::{Duration, Instant};

use super::Progress;
use super::diff::{Mismatch, Reference};
use super::evidence::Evidence;
use super::output::Output;
use super::picture::pictures;
use crate::gpu::{Device, Frame, Pipeline, Rig};
use crate::outcome::Stop;
use crate::plan::Plan;
use crate::scene::{Scene, Scenes};
use crate::spirv::Program;
use crate::{Options, Outcome, Side, Verdict};

/// In units in the last place. The large ones survive a sum with a larger number, whose rounding they stand for.
const JITTERS: [u32; 9] = [1, 2, 3, 4, 7, 8, 31, 64, 127];
/// How often the old pipeline must repeat itself before a difference is blamed on the new one.
const REPEATS: usize = 4;
/// A shader that walks a made-up linked list can be very slow, so the scenes stop after this long.
const PATIENCE: Duration = Duration::from_secs(20);

pub struct Trial<'a> {
    plan: &'a Plan,
    options: &'a Options,
    progress: Progress<'a>,
    outputs: Vec<Output>,
    scenes: Scenes<'a>,
    old: Pipeline<'a>,
    rig: Rig<'a>,
}

impl<'a> Trial<'a> {
    pub fn new(
        device: &'a Device,
        plan: &'a Plan,
        before: &[Program],
        options: &'a Options,
        progress: Progress<'a>,
    ) -> Result<Trial<'a>, Stop> {
        progress(Side::Before);
        let rig = Rig::new(device, plan)?;
        let old = rig.compile(before)?;
        let scenes = Scenes::new(plan, options.seed, rig.heap_address());
        Ok(Trial { plan, options, progress, outputs: Output::all(plan), scenes, old, rig })
    }

    fn run_old(&self, scene: &Scene) -> Result<Frame, Stop> {
        (self.progress)(Side::Before);
        self.rig.run(&self.old, scene)
    }

    /// The first difference in any scene.
    pub fn run(&self, after: &[Program], evidence: &mut Evidence) -> Result<Option<Outcome>, Stop> {
        (self.progress)(Side::After);
        let new = match self.rig.compile(after) {
            Err(Stop::Unsupported(why)) => return Ok(Some(super::cannot_run_new(&why))),
            compiled => compiled?,
        };
        let mut started = None;
        for number in 0..self.options.scenes {
            let scene = self.scenes.scene(number, 0);
            let before = self.run_old(&scene)?;
            let mut reference = Reference::new(self.plan, &self.outputs, &before, self.options);
            (self.progress)(Side::After);
            let after = self.rig.run(&new, &scene)?;
            if let Some(mismatch) = self.look_again(&scene, &after, &mut reference, evidence)? {
                let (place, which) =
                    (format!("scene {number} ({}) {}", Scenes::style_name(number), self.plan.label), mismatch.output);
                let mut outcome =
                    Outcome::new(Verdict::Different, format!("{}: {}", place.trim_end(), mismatch.description));
                outcome.pictures = Some(pictures(&self.outputs[which], &before[which], &after[which], &mismatch.wrong));
                return Ok(Some(outcome));
            }
            evidence.add(self.plan, &self.outputs, &scene, &before, &reference);
            if started.get_or_insert_with(Instant::now).elapsed() > PATIENCE {
                evidence.remarks.insert("cut short for time");
                break;
            }
        }
        Ok(None)
    }

    /// The difference that remains after rounding and races have been allowed for.
    fn look_again(
        &self,
        scene: &Scene,
        after: &Frame,
        reference: &mut Reference<'_>,
        evidence: &mut Evidence,
    ) -> Result<Option<Mismatch>, Stop> {
        if reference.compare(after).is_none() {
            return Ok(None);
        }
        for _ in 0..REPEATS {
            reference.excuse_results(&self.run_old(scene)?);
        }
        if reference.compare(after).is_none() {
            evidence.remarks.insert("the old pipeline does not always repeat itself");
            return Ok(None);
        }
        if !self.options.bitwise {
            let jittered = JITTERS.into_iter().map(|ulps| self.run_old(&self.scenes.scene(scene.key.0, ulps)));
            reference.allow_noise(&jittered.collect::<Result<Vec<Frame>, Stop>>()?);
        }
        Ok(reference.compare(after))
    }
}
