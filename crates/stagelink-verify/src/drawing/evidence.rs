//! Counts what the scenes showed, so that a blank picture is never taken for agreement.

use std::collections::BTreeSet;

use super::diff::{Reference, coverage};
use super::output::{Output, Role};
use crate::gpu::Frame;
use crate::plan::Plan;
use crate::scene::Scene;
use crate::{Outcome, Stage, Verdict};

/// The fewest pixels that make a scene count, and that make a verdict.
const SCENE_PIXELS: usize = 24;
const PIPELINE_PIXELS: usize = 256;
/// Colours closer than this are one.
const LEAST_CONTRAST: f64 = 1e-3;

#[derive(Clone, Default)]
pub struct Evidence {
    scenes: usize,
    /// The pixels, and the numbers written to memory, at which a wrong value would have shown.
    pixels: usize,
    written: usize,
    /// Whether any pixel was other than black, and whether any two of a scene differed.
    lit: bool,
    varied: bool,
    pub remarks: BTreeSet<&'static str>,
}

impl Evidence {
    /// Takes in a frame that the new pipeline matched.
    pub fn add(&mut self, plan: &Plan, outputs: &[Output], scene: &Scene, frame: &Frame, reference: &Reference<'_>) {
        let mut written = 0;
        for (which, (output, bytes)) in
            outputs.iter().zip(frame).enumerate().filter(|(_, (output, _))| !output.is_picture())
        {
            let initial = output.initial(scene);
            let is_new = |&index: &usize| {
                let (offset, scalar) = output.cell(index, bytes);
                let was = if initial.is_empty() { 0 } else { scalar.read(initial, offset) };
                scalar.read(bytes, offset) != was
                    && reference.can_judge(which, index, output.value(index, bytes, bytes))
            };
            written += if initial == bytes { 0 } else { (0..output.len(bytes)).filter(is_new).count() };
        }
        let (pixels, varied) =
            if plan.has(Stage::Compute) { (0, false) } else { self.look(plan, outputs, frame, reference) };
        let pixels = if pixels >= SCENE_PIXELS { pixels } else { 0 };
        self.pixels += pixels;
        self.written += written;
        self.varied |= varied;
        self.scenes += usize::from(pixels + written > 0);
    }

    /// How many pixels show a finite value other than alpha, and whether these vary.
    fn look(&mut self, plan: &Plan, outputs: &[Output], frame: &Frame, reference: &Reference<'_>) -> (usize, bool) {
        let covered = coverage(plan, frame);
        let mut shown = vec![false; covered.len()];
        let mut varied = false;
        for (which, (output, bytes)) in outputs.iter().zip(frame).enumerate() {
            let mask = match output.role {
                Role::Colour(_, mask) => mask,
                Role::Depth if plan.targets.is_empty() => 1,
                _ => continue,
            };
            for channel in (0..4).filter(|channel| mask >> channel & 1 == 1) {
                let mut first = None;
                let mere_alpha = channel == 3 && mask != 0b1000;
                for pixel in (0..covered.len()).filter(|&pixel| covered[pixel]) {
                    let index = pixel * output.channels() + channel;
                    let value = output.value(index, bytes, bytes);
                    if reference.can_judge(which, index, value) {
                        varied |= (value - *first.get_or_insert(value)).abs() > LEAST_CONTRAST;
                        shown[pixel] |= !mere_alpha;
                        self.lit |= value != 0.0 && !mere_alpha;
                    }
                }
            }
        }
        (shown.into_iter().filter(|&shown| shown).count(), varied)
    }

    fn is_enough(&self, plan: &Plan) -> bool {
        let black = plan.reads_varyings && !plan.targets.is_empty() && !self.lit && !self.varied;
        (self.pixels >= PIPELINE_PIXELS && !black) || (plan.targets.is_empty() && self.written > 0)
    }

    pub fn outcome(self, plan: &Plan) -> Outcome {
        let enough = self.is_enough(plan);
        let mut notes = Vec::new();
        if enough {
            notes.push(format!("{} scenes", self.scenes));
            notes.extend((self.pixels > 0).then(|| format!("{} pixels", self.pixels)));
            notes.extend((self.written > 0).then(|| format!("{} stored values", self.written)));
        } else if plan.has(Stage::Compute) {
            notes.push("no scene made the shader write anything that could be compared".into());
        } else if self.pixels >= PIPELINE_PIXELS {
            notes.push("every picture was black".into());
        } else {
            notes.push(format!("the pictures were blank: {} pixels could be compared", self.pixels));
        }
        notes.extend(self.remarks.into_iter().map(String::from));
        Outcome::new(if enough { Verdict::Same } else { Verdict::Inconclusive }, notes.join(", "))
    }
}
