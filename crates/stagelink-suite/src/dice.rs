//! Seeded choices that are the same on every machine.

/// A SplitMix64 stream. What a fork draws does not disturb its parent, so leaving out one part of a generated
/// program leaves the other parts as they were.
#[derive(Clone, Copy, Debug)]
pub struct Dice(u64);

impl Dice {
    pub fn new(seed: u64) -> Dice {
        Dice(seed).fork()
    }

    pub fn roll(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    pub fn fork(&mut self) -> Dice {
        Dice(self.roll())
    }

    /// Another stream for each `variant`, without advancing this one.
    pub fn vary(self, variant: u64) -> Dice {
        Dice::new(self.0 ^ Dice(variant).roll())
    }

    /// A number that identifies the stream in its present state.
    pub fn key(self) -> u64 {
        self.0
    }

    pub fn below(&mut self, end: usize) -> usize {
        (self.roll() % end as u64) as usize
    }

    pub fn between(&mut self, first: usize, last: usize) -> usize {
        first + self.below(last - first + 1)
    }

    pub fn chance(&mut self, percent: usize) -> bool {
        self.below(100) < percent
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    /// Picks by rendezvous hashing: the choice stays when other items come or go.
    pub fn pick_keyed<T>(&mut self, items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> u64) -> Option<T> {
        let dice = self.fork();
        items.into_iter().max_by_key(|item| dice.vary(key(item)).0)
    }
}
