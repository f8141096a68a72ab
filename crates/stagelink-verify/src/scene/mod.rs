//! Makes up the inputs of one draw or dispatch from a plan and a number.

mod buffers;
mod style;
mod textures;
mod vertices;

use style::{STYLES, Style};
use textures::Pattern;

use crate::plan::Plan;
use crate::random::Random;
use crate::scalar::Scalar;
use crate::{Stage, UniformSource};

/// The size of the memory that buffer addresses point into.
pub const HEAP_BYTES: usize = 1 << 20;
pub const MAX_VERTICES: u32 = 512;

/// The inputs of one run.
#[derive(Default)]
pub struct Scene {
    /// Which scene of its [`Scenes`] this is, and its jitter.
    pub key: (u32, u32),
    /// Vertices, or workgroups along x.
    pub count: u32,
    /// Instances, or workgroups along y.
    pub repeats: u32,
    pub attributes: Vec<Vec<u8>>,
    pub push: Vec<u8>,
    pub heap: Vec<u8>,
    /// In the order of [`Plan::resources`].
    pub resources: Vec<Vec<u8>>,
}

/// The endless series of scenes for one plan.
pub struct Scenes<'a> {
    plan: &'a Plan,
    seed: u64,
    heap_address: u64,
    patterns: Vec<Option<Pattern>>,
}

impl<'a> Scenes<'a> {
    pub fn new(plan: &'a Plan, seed: u64, heap_address: u64) -> Scenes<'a> {
        let mut random = Random::new(seed, u64::MAX);
        let patterns =
            plan.resources().map(|(_, binding, _)| binding.shape.map(|shape| Pattern::new(shape, &mut random)));
        Scenes { plan, seed, heap_address, patterns: patterns.collect() }
    }

    pub fn style_name(number: u32) -> &'static str {
        STYLES[number as usize % STYLES.len()].name
    }

    /// With a `jitter`, every float of the attributes and buffers is moved by up to that many units in the last place.
    pub fn scene(&self, number: u32, jitter: u32) -> Scene {
        let plan = self.plan;
        let mut maker = Maker {
            plan,
            style: STYLES[number as usize % STYLES.len()],
            round: number as usize / STYLES.len(),
            random: Random::new(self.seed, number.into()),
            noise: Random::new(number.into(), jitter.into()),
            jitter,
            heap: Vec::new(),
            heap_address: self.heap_address,
        };
        let (count, repeats) = maker.size(number);
        let attributes = maker.attributes(count as usize);
        let push = maker.uniforms(UniformSource::PushConstants, &plan.push, plan.push.size().next_multiple_of(4));
        let contents =
            plan.resources().zip(&self.patterns).map(|(((set, number), binding, _), pattern)| match pattern {
                Some(pattern) => pattern.texels(&maker.style, binding.used_by.contains(Stage::Vertex.flag())),
                None => maker.uniforms(UniformSource::Binding(set, number), &binding.layout, binding.bytes()),
            });
        let resources: Vec<Vec<u8>> = contents.collect();
        maker.heap.resize(if plan.has_addresses() { HEAP_BYTES } else { 0 }, 0);
        Scene { key: (number, jitter), count, repeats, attributes, push, heap: maker.heap, resources }
    }
}

/// The state while one scene is made. What it draws from `random` does not depend on the jitter.
struct Maker<'a> {
    plan: &'a Plan,
    style: Style,
    /// How many times the styles have come round.
    round: usize,
    random: Random,
    noise: Random,
    jitter: u32,
    heap: Vec<u8>,
    heap_address: u64,
}

impl Maker<'_> {
    fn size(&self, number: u32) -> (u32, u32) {
        let plan = self.plan;
        let (turn, corners) = ((number + self.round as u32) % 3, plan.assembly.corners);
        if !plan.has(Stage::Vertex) {
            return (1 + turn, if plan.has(Stage::Compute) { 1 + number / 3 % 2 } else { 1 });
        }
        let count = match plan.assembly.vertex_limit {
            Some(limit) => limit.max(corners),
            None if plan.attributes.is_empty() && turn != 2 => corners * (1 + turn),
            None if corners == 1 => 256,
            None => corners * [9, 16, 4][turn as usize],
        };
        (count.min(MAX_VERTICES), if plan.instanced { 1 + turn } else { 1 })
    }

    /// The bits of a float. Jitter moves zero too: a shader that normalizes it is as unsteady as any.
    fn float(&mut self, scalar: Scalar, value: f64) -> u64 {
        if self.jitter == 0 {
            return scalar.encode(value);
        }
        let ulps = self.noise.within((-1.0, 1.0)) * (f64::from(self.jitter) + 0.5);
        let moves_zero = value == 0.0 && self.jitter.is_multiple_of(2);
        scalar.encode(value + ulps * f64::from(f32::EPSILON) * if moves_zero { 0.125 } else { value })
    }

    fn integer(&mut self, steers: bool, least_limit: u64) -> u64 {
        if self.style.large_integers && !steers {
            // Among them: what a float cannot hold, and the bits of a signalling NaN, a denormal and minus zero.
            let any = self.random.bits();
            let low = any & 0xffff;
            return self.random.pick(&[any, any, 0x0100_0001 + 2 * low, 0x7f80_0001 + low, low, !low, 0x8000_0000]);
        }
        let (low, high) = self.style.integers;
        low + self.random.bits() % (high.max(least_limit) - low + 1)
    }
}
