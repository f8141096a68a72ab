//! Compares two frames of one scene.

use super::output::{Output, Role};
use crate::Options;
use crate::gpu::{CLEAR_DEPTH, Frame};
use crate::plan::{Plan, SIZE};
use crate::scalar::{Kind, Scalar};

/// The error allowed in a half float, as a share of its magnitude: two of its own steps.
const RELATIVE_HALF: f64 = 2e-3;
/// Below this share of a result's typical magnitude, the allowance stops shrinking.
const FLOOR: f64 = 0.1;
const LEAST_TYPICAL: f64 = 1e-2;
/// Rounding can tip a comparison in a shader, so a few pixels may be wrong by any amount.
const STRAY_PIXELS: f64 = 3.0;
const STRAY_SHARE: f64 = 0.003;
/// How many times its own response to jitter a value may be off.
const NOISE_GAIN: f64 = 4.0;

/// A difference beyond what is allowed.
pub struct Mismatch {
    /// The result that shows it best, and which of its numbers are wrong.
    pub output: usize,
    pub wrong: Vec<bool>,
    pub description: String,
}

/// The old pipeline's frame, and how far each number of another frame may be from it.
pub struct Reference<'a> {
    plan: &'a Plan,
    outputs: &'a [Output],
    old: &'a Frame,
    options: &'a Options,
    /// What each number is allowed beyond rounding. A result without any has an empty list.
    slack: Vec<Vec<f64>>,
    extra_strays: usize,
}

/// Zero where `old` is not finite: Vulkan promises nothing about what becomes of NaN and infinity.
fn distance(old: f64, new: f64) -> f64 {
    match (old.is_finite(), new.is_finite()) {
        (false, _) => 0.0,
        (true, false) => f64::INFINITY,
        (true, true) => (old - new).abs(),
    }
}

/// Which pixels were drawn.
pub fn coverage(plan: &Plan, frame: &Frame) -> Vec<bool> {
    frame[plan.targets.len()].chunks(4).map(|depth| depth != CLEAR_DEPTH.to_le_bytes()).collect()
}

impl<'a> Reference<'a> {
    pub fn new(plan: &'a Plan, outputs: &'a [Output], old: &'a Frame, options: &'a Options) -> Reference<'a> {
        Reference { plan, outputs, old, options, slack: vec![Vec::new(); outputs.len()], extra_strays: 0 }
    }

    fn distances(&self, which: usize, other: &Frame) -> Vec<f64> {
        let (output, old) = (&self.outputs[which], &self.old[which]);
        let apart = |index: usize| distance(output.value(index, old, old), output.value(index, old, &other[which]));
        (0..output.len(old)).map(apart).collect()
    }

    fn allow(&mut self, which: usize, amounts: impl Iterator<Item = f64>) {
        let slack = &mut self.slack[which];
        slack.resize(self.outputs[which].len(&self.old[which]), 0.0);
        slack.iter_mut().zip(amounts).for_each(|(allowed, amount)| *allowed = allowed.max(amount));
    }

    /// Allows what rounding alone can do, as shown by old frames whose inputs were a few units in the last place away.
    pub fn allow_noise(&mut self, jittered: &[Frame]) {
        let Some((last, others)) = jittered.split_last() else { return };
        others.iter().for_each(|frame| self.allow_response(frame));
        // A hash lights up other pixels each time, so see how one jitter fares against the rest.
        self.extra_strays = 2 * self.wrong_pixels(&self.all_wrong(last));
        self.allow_response(last);
    }

    fn allow_response(&mut self, jittered: &Frame) {
        for which in (0..self.outputs.len()).filter(|&which| self.old[which] != jittered[which]) {
            let mut response = self.distances(which, jittered);
            if self.outputs[which].is_picture() {
                response = spread(&response, self.outputs[which].channels());
            }
            self.allow(which, response.into_iter().map(|amount| NOISE_GAIN * amount));
        }
    }

    /// Gives up on the whole of each result that is not the same in `other`.
    pub fn excuse_results(&mut self, other: &Frame) {
        for which in (0..self.outputs.len()).filter(|&which| self.old[which] != other[which]) {
            self.allow(which, std::iter::repeat(f64::INFINITY));
        }
    }

    /// Whether a wrong value at this number would have shown.
    pub fn can_judge(&self, which: usize, index: usize, value: f64) -> bool {
        value.is_finite() && self.slack[which].get(index).is_none_or(|&slack| slack <= 0.05 * value.abs().max(FLOOR))
    }

    /// The median magnitude of the pixels that were drawn, or of the numbers in memory.
    fn typical(&self, which: usize) -> f64 {
        let (output, old) = (&self.outputs[which], &self.old[which]);
        let Role::Colour(_, mask) = output.role else { return 1.0 };
        let magnitude = |pixel: usize| {
            let written = (0..4).filter(|channel| mask >> channel & 1 == 1);
            let values = written.map(|channel| output.value(4 * pixel + channel, old, old).abs());
            values.filter(|value| value.is_finite()).fold(0.0, f64::max)
        };
        let drawn = coverage(self.plan, self.old).into_iter().enumerate().filter(|&(_, covered)| covered);
        let mut magnitudes: Vec<f64> = drawn.map(|(pixel, _)| magnitude(pixel)).collect();
        magnitudes.sort_unstable_by(f64::total_cmp);
        magnitudes.get(magnitudes.len() / 2).map_or(1.0, |median| median.max(LEAST_TYPICAL))
    }

    /// For each number of one result, whether it is wrong. The list is empty if the bytes are equal.
    fn wrong(&self, which: usize, new: &[u8]) -> Vec<bool> {
        let (output, old) = (&self.outputs[which], &self.old[which]);
        if old == new {
            return Vec::new();
        }
        let (floor, exact) = (FLOOR * self.typical(which), self.options.bitwise);
        let is_wrong = |index: usize| {
            let (offset, mut scalar) = output.cell(index, old);
            if matches!(output.role, Role::Words) && scalar.read(old, offset) == 0 {
                scalar = output.cell(index, new).1;
            }
            let (a, b) = (scalar.decode(scalar.read(old, offset)), scalar.decode(scalar.read(new, offset)));
            let rounding = match (scalar.kind, scalar.bytes) {
                _ if exact => 0.0,
                (Kind::Float, 2) => RELATIVE_HALF * a.abs().max(floor),
                (Kind::Float, _) => self.options.tolerance * a.abs().max(floor),
                (Kind::Unorm | Kind::Snorm, _) => 1.0,
                (Kind::Unsigned | Kind::Signed, _) => 0.0,
            };
            distance(a, b) > rounding + self.slack[which].get(index).unwrap_or(&0.0)
        };
        (0..output.len(old)).map(is_wrong).collect()
    }

    fn all_wrong(&self, new: &Frame) -> Vec<Vec<bool>> {
        (0..self.outputs.len()).map(|which| self.wrong(which, &new[which])).collect()
    }

    fn wrong_pixels(&self, wrong: &[Vec<bool>]) -> usize {
        let mut pixels = vec![false; (SIZE * SIZE * self.plan.layers) as usize];
        for (output, wrong) in self.outputs.iter().zip(wrong).filter(|(output, _)| output.is_picture()) {
            pixels
                .iter_mut()
                .zip(wrong.chunks(output.channels()))
                .for_each(|(pixel, own)| *pixel |= own.contains(&true));
        }
        pixels.into_iter().filter(|&wrong| wrong).count()
    }

    pub fn compare(&self, new: &Frame) -> Option<Mismatch> {
        let mut wrong = self.all_wrong(new);
        let pixels = self.wrong_pixels(&wrong);
        let drawn =
            if pixels == 0 { 0 } else { coverage(self.plan, self.old).into_iter().filter(|&covered| covered).count() };
        let strays = if self.options.bitwise {
            0
        } else {
            (STRAY_PIXELS + STRAY_SHARE * drawn as f64) as usize + self.extra_strays
        };
        let may_stray = |which: usize| self.outputs[which].is_picture() && pixels <= strays;
        let which = (0..self.outputs.len()).find(|&which| wrong[which].contains(&true) && !may_stray(which))?;
        let wrong = wrong.swap_remove(which);
        let (output, old) = (&self.outputs[which], &self.old[which]);
        let distances = self.distances(which, new);
        let candidates = (0..wrong.len()).filter(|&index| wrong[index]);
        let worst = candidates.clone().max_by(|&a, &b| distances[a].total_cmp(&distances[b]))?;
        let extent = match output.is_picture() {
            true => format!("{pixels} pixels differ where {drawn} were drawn; in {}", output.name),
            false => format!(
                "{} values of {} differ; at byte {}",
                candidates.count(),
                output.name,
                output.cell(worst, old).0
            ),
        };
        let [a, b] = [old, &new[which]].map(|bytes| match output.value(worst, old, bytes) {
            value if output.cell(worst, old).1 == Scalar::F32 => format!("{:?}", value as f32),
            value => value.to_string(),
        });
        Some(Mismatch { output: which, wrong, description: format!("{extent}, {a} became {b}") })
    }
}

/// The greatest value among each pixel and its eight neighbours: a few jitters may by luck leave a chaotic pixel alone.
fn spread(values: &[f64], channels: usize) -> Vec<f64> {
    let size = SIZE as usize;
    let along = |values: &[f64], step: usize| -> Vec<f64> {
        let widened = |index: usize| {
            let place = index / step % size;
            let (before, after) = (if place > 0 { step } else { 0 }, if place + 1 < size { step } else { 0 });
            values[index].max(values[index - before]).max(values[index + after])
        };
        (0..values.len()).map(widened).collect()
    };
    along(&along(values, channels), channels * size)
}
