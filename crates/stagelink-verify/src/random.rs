//! A seeded source of numbers (SplitMix64), the same on every machine.

/// The lowest and highest value of a range.
pub type Limits = (f64, f64);

const INCREMENT: u64 = 0x9e37_79b9_7f4a_7c15;

/// Scrambles bits, as one step of a hash.
pub fn mix(bits: u64) -> u64 {
    let bits = bits.wrapping_add(INCREMENT);
    let mixed = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ mixed >> 31
}

#[derive(Clone)]
pub struct Random(u64);

impl Random {
    pub fn new(seed: u64, stream: u64) -> Random {
        Random(Random(seed).bits() ^ Random(!stream).bits().rotate_left(32))
    }

    pub fn bits(&mut self) -> u64 {
        let bits = mix(self.0);
        self.0 = self.0.wrapping_add(INCREMENT);
        bits
    }

    pub fn within(&mut self, (low, high): Limits) -> f64 {
        low + (high - low) * (self.bits() >> 11) as f64 / (1_u64 << 53) as f64
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.within((0.0, 1.0)) < probability
    }

    pub fn below(&mut self, count: usize) -> usize {
        (self.bits() % count as u64) as usize
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}
