//! The made-up inputs of one run: ordinary values, with hostile ones of one kind strewn among them.

use std::hash::BuildHasher;
use std::rc::Rc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::code::Key;
use super::inputs::{Extent, Maker, Source};
use super::number::{Class, Format};
use crate::random::{Limits, Random};
use crate::spirv::BuiltIn;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hostility {
    None,
    Zeros,
    /// Few different values, so that many are equal.
    Equal,
    Whole,
    /// From 1e5 up.
    Large,
    /// 1e30, infinities and subnormals.
    Extreme,
}

/// Its length has no factor in common with the other cycles.
const HOSTILITIES: [Hostility; 11] = {
    use Hostility::{Equal, Extreme, Large, None, Whole, Zeros};
    [None, Large, Zeros, Equal, None, Whole, Extreme, None, Equal, Large, Zeros]
};

/// What earlier runs showed about how an input is used.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Usage {
    /// It is declared as a float, and holds flags or packed numbers.
    Bits,
    /// A large value is an index out of range or a loop without end.
    Small,
    /// It is declared as a float, and its bits are used as an index.
    Integer,
    /// It is declared as an integer, and its bits are used as a float.
    Float,
    Address,
}

pub type Usages = FxHashMap<Source, Usage>;

#[derive(Clone)]
pub struct Scenario {
    seed: u64,
    /// Chooses the primitives and fragments that are run.
    pub placement: u64,
    /// Chooses which of its inputs a value is blamed on.
    pub coins: u64,
    pub hostility: Hostility,
    /// The share of floats that are hostile.
    rate: f64,
    /// Whether the lanes of a vector are hostile together, and an attribute on all vertices.
    is_clustered: bool,
    /// Large attributes would hide what a large uniform does to small ones.
    spares_attributes: bool,
    /// Without limits, each vector draws its own magnitude.
    floats: Option<Limits>,
    integers: (u64, u64),
    pub has_wide_integers: bool,
    allows_extremes: bool,
    keeps_defaults: bool,
    /// Values that steering chose. The last for a source holds.
    pub steered: Vec<(Source, u64)>,
    /// Values that are taken over from an earlier run.
    pub kept: Rc<FxHashMap<Source, u64>>,
    pub usages: Rc<Usages>,
}

impl Scenario {
    /// Without `extremes`, values stay below 1e7.
    pub fn new(seed: u64, number: u32, extremes: bool, usages: Rc<Usages>) -> Scenario {
        let mut random = Random::new(seed, number.into());
        let hostility = match HOSTILITIES[number as usize % HOSTILITIES.len()] {
            Hostility::Extreme if !extremes => Hostility::Whole,
            other => other,
        };
        let rates: &[f64] = match hostility {
            Hostility::None => &[0.0],
            Hostility::Equal | Hostility::Whole => &[0.4, 0.9, 1.0],
            Hostility::Zeros => &[0.05, 0.2, 0.5],
            Hostility::Large | Hostility::Extreme => &[0.02, 0.12, 0.45],
        };
        let floats = [
            (0.1, 1.0),
            (-1.0, 1.0),
            (-0.3, 1.0),
            (0.02, 0.6),
            (-1.0, 2.5),
            (-0.5, 0.5),
            (0.0, 0.25),
            (-0.1, 0.6),
            (0.4, 1.0),
        ];
        let (seed, placement) = (random.bits(), random.bits());
        Scenario {
            seed,
            placement,
            coins: placement,
            hostility,
            rate: random.pick(rates),
            is_clustered: random.chance(0.5),
            spares_attributes: random.chance(0.6),
            floats: floats.get(number as usize * 5 % 13).copied(),
            integers: random.pick(&[(0, 1), (0, 1), (1, 2), (0, 3), (0, 3), (0, 8)]),
            has_wide_integers: number % 3 == 1,
            allows_extremes: extremes,
            keeps_defaults: number.is_multiple_of(4),
            steered: Vec::new(),
            kept: Rc::default(),
            usages,
        }
    }

    pub fn stream(&self, source: Source, purpose: u64) -> Random {
        Random::new(self.seed ^ purpose, FxBuildHasher.hash_one(source))
    }

    fn float(&self, source: Source, format: Format, random: &mut Random, is_small: bool) -> f64 {
        let mut of_vector = self.stream(vector_of(source), 1);
        let limits = self.floats.unwrap_or_else(|| {
            let magnitude = of_vector.pick(&[0.03, 0.3, 1.0, 1.0, 3.0, 10.0, 50.0]);
            (of_vector.pick(&[0.2, 0.2, -1.0]) * magnitude, magnitude)
        });
        let usual = random.within(limits);
        let mut shared = self.stream(source.on_any_vertex(), 2);
        let (chooser, picker) =
            if self.is_clustered { (&mut of_vector, &mut shared) } else { (&mut random.clone(), random) };
        picker.bits();
        if !chooser.chance(self.rate) {
            return usual;
        }
        let is_spared = self.spares_attributes && matches!(source, Source::Attribute { .. });
        let sign = picker.pick(&[1.0, 1.0, -1.0]);
        match self.hostility {
            Hostility::Large | Hostility::Extreme if is_small || is_spared => usual,
            Hostility::None => usual,
            Hostility::Zeros => 0.0,
            Hostility::Equal => {
                Random::new(self.seed, picker.below(2) as u64).within(self.floats.unwrap_or((1.0, 900.0)))
            }
            Hostility::Whole => picker.pick(&[-2.0, -1.0, 0.0, 0.0, 1.0, 1.0, 1.0, 2.0, 3.0, 4.0]),
            Hostility::Large if format.width == 16 => sign * 1e2 * picker.within((1.0, 9.0)),
            Hostility::Large => sign * 10_f64.powf(picker.within((5.0, 7.0))),
            Hostility::Extreme => sign * picker.pick(&[1e30, 1e30, f64::INFINITY, format.least_normal() * 0.3, 1e-30]),
        }
    }

    fn integer(&self, format: Format, random: &mut Random, is_small: bool) -> u64 {
        let (low, high) = if is_small { (0, self.integers.1.min(2)) } else { self.integers };
        if self.has_wide_integers && !is_small && random.chance(0.6) {
            // Among them: what a float cannot hold, and the bits of a signalling NaN, a subnormal and minus zero.
            let any = random.bits();
            let (few, least) = (any & 0xffff, (format.mask() >> 1) + 1);
            return random.pick(&[any, any, 0x0100_0001 + 2 * few, 0x7f80_0001 + few, few, !few, least, u64::MAX]);
        }
        low + random.bits() % (high - low + 1)
    }

    /// Whether a float may have any bits at all.
    pub fn is_bit_field(&self, source: Source) -> bool {
        self.allows_extremes && self.usages.get(&source.on_any_vertex()) == Some(&Usage::Bits)
    }

    fn number(&self, source: Source, format: Format, random: &mut Random) -> u64 {
        let usage = self.usages.get(&source.on_any_vertex()).copied();
        let is_small = matches!(usage, Some(Usage::Small | Usage::Integer));
        let bits = match (format.class, usage) {
            (Class::Bool, _) => random.bits() & 1,
            (Class::Address, _) | (_, Some(Usage::Address)) => (random.bits() >> 40 | 1) << 16,
            (Class::Float, Some(Usage::Integer)) => self.integer(format, random, true),
            (Class::Float, Some(Usage::Bits)) if self.allows_extremes && random.chance(0.6) => {
                format.without_nan(random.bits() & random.pick(&[!0, !0, !0xff, !0xff00, !0xffff, 0x3fff_3fff]))
            }
            (Class::Float, _) | (_, Some(Usage::Float)) if format.width >= 16 => {
                let format = format.with_class(Class::Float);
                format.encode(self.float(source, format, random, is_small))
            }
            _ => self.integer(format, random, is_small),
        };
        bits & format.mask()
    }

    /// A word of memory that is filled with numbers of `format`.
    fn word(&self, address: u64, format: Format) -> u64 {
        let number = |at: u64| self.number(Source::Memory(at), format, &mut self.stream(Source::Memory(at), 0));
        match format.width {
            64 => number(address & !7) >> ((address & 4) * 8),
            _ => (0..4)
                .step_by(format.bytes() as usize)
                .fold(0, |word, byte| word | number(address | byte) << (8 * byte)),
        }
    }
}

/// The same for all lanes of a vector, and for all vertices.
pub fn vector_of(source: Source) -> Source {
    match source {
        Source::Memory(address) => Source::Memory(address & !15),
        Source::Attribute { key: Key::Location { space, location, .. }, .. } => {
            Source::Attribute { key: Key::Location { space, location, component: 0 }, vertex: 0 }
        }
        Source::Texture { image, .. } => Source::Texture { image, channel: 0 },
        other => other.on_any_vertex(),
    }
}

impl Maker for Scenario {
    fn make(&self, source: Source, format: Format) -> u64 {
        if let Some(&(_, bits)) = self.steered.iter().rfind(|steered| steered.0 == source.on_any_vertex()) {
            return bits;
        }
        if let Some(&bits) = self.kept.get(&source) {
            return bits;
        }
        if let Source::Memory(address) = source {
            return self.word(address, format);
        }
        let random = &mut self.stream(source, 0);
        match source {
            Source::Constant { default, .. } if self.keeps_defaults || random.chance(0.3) => default,
            Source::Constant { .. } if format.class == Class::Signed || format.class == Class::Unsigned => {
                random.bits() % 5
            }
            Source::BuiltIn(..) if format.is_float() || format.class == Class::Bool => {
                self.number(source, format, random)
            }
            Source::BuiltIn(..) if self.usages.contains_key(&source) && random.chance(0.6) => 0,
            Source::BuiltIn(BuiltIn::VertexIndex, _) => random.pick(&[0, 0, 0, 1, 3, 3, 6, 33]),
            Source::BuiltIn(..) => random.pick(&[0, 0, 0, 1, 1, 2, 3, 5]),
            Source::Extent { extent: Extent::Axis(_), .. } => random.pick(&[8, 16, 20, 64, 256]),
            Source::Extent { extent: Extent::Samples, .. } => random.pick(&[2, 4]),
            Source::Extent { .. } => random.pick(&[1, 2, 3, 4]),
            Source::Length { is_measured: true, .. } => random.pick(&[1, 2, 3, 8, 70, 300]),
            Source::Length { .. } if self.hostility == Hostility::Zeros && random.chance(0.5) => random.pick(&[1, 2]),
            Source::Length { .. } => 1 << 16,
            _ => self.number(source, format, random),
        }
    }
}
