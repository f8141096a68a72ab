//! Tells which floats and comparisons of a run of the new pipeline are *novel*: the same run of the old one had none such.

use super::code::{Goal, order};
use super::number::{Cell, Format, Origin};
use crate::random::mix;

/// The set of what the old run computed has 2 to this many bits. A collision only loses a lead.
const SET_BITS: u32 = 17;

type Set = Box<[u64; 1 << (SET_BITS - 6)]>;

#[derive(Clone, Default)]
pub enum Watch {
    #[default]
    Off,
    Old(Set),
    New(Novelties),
}

#[derive(Clone)]
pub struct Novelties {
    computed: Set,
    pub has_any: bool,
    /// The cells that ended with a novel value, each with its stage above its lowest 32 bits.
    pub sites: Vec<u64>,
    /// For each novel comparison of operands that are not tainted, the goal that they be equal.
    pub edges: Vec<Goal>,
    /// Where operands came from when a novel one went no further.
    pub maskers: Vec<Origin>,
}

impl Watch {
    pub fn on_old() -> Watch {
        Watch::Old(Box::new([0; 1 << (SET_BITS - 6)]))
    }

    /// The watch for the run that is compared with this one.
    pub fn on_new(&self) -> Watch {
        let Watch::Old(computed) = self else { return Watch::Off };
        Watch::New(Novelties {
            computed: computed.clone(),
            has_any: false,
            sites: Vec::new(),
            edges: Vec::new(),
            maskers: Vec::new(),
        })
    }

    pub fn sites(&self) -> impl Iterator<Item = u64> {
        if let Watch::New(found) = self { &found.sites[..] } else { &[] }.iter().copied()
    }

    pub fn edges(&self) -> impl Iterator<Item = u64> {
        if let Watch::New(found) = self { &found.edges[..] } else { &[] }.iter().map(|&goal| goal.into())
    }

    /// Whether a float is novel. Its own flag is still that of its operands.
    #[inline(always)]
    pub fn see(&mut self, result: Cell, format: Format) -> bool {
        // Without the sign, since a negation may move across the interpolation.
        self.is_novel(result.bits & format.mask() >> 1, result)
    }

    /// Whether a comparison is novel. It is not if the old run made it with its sides swapped, or made its opposite.
    pub fn see_comparison(&mut self, [left, right]: [Cell; 2], accepts: u8, result: Cell) -> bool {
        let has = |order: u8| accepts & order != 0;
        // The order that equality is put with: none, that of one operand being less, or both.
        let side =
            |operand: Cell, order: u8| if has(order) == has(order::EQUAL) { !operand.bits } else { operand.bits };
        self.is_novel(mix(side(left, order::LESS)).wrapping_add(mix(side(right, order::GREATER))), result)
    }

    #[inline(always)]
    fn is_novel(&mut self, key: u64, result: Cell) -> bool {
        let hash = key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SET_BITS);
        let (word, bit) = (hash as usize / 64, 1 << (hash % 64));
        match self {
            Watch::Off => {}
            Watch::Old(computed) => computed[word] |= bit,
            Watch::New(found) if found.computed[word] & bit == 0 && !result.undefined => {
                found.has_any = true;
                return true;
            }
            Watch::New(_) => self.mask(result, result.origin),
        }
        false
    }

    /// Notes that `value` goes no further, because of something that came from `origin`.
    #[inline]
    pub fn mask(&mut self, value: Cell, origin: Origin) {
        if let (true, Watch::New(found)) = (value.is_novel, self) {
            found.maskers.push(origin);
        }
    }
}
