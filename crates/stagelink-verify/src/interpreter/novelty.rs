//! Tells which floats of a run of the new pipeline are *novel*: the same run of the old one never computed them.

use std::rc::Rc;

use super::number::{Cell, Format, Origin};

/// The set of the old run's floats has 2 to this many bits. A collision only loses a lead.
const SET_BITS: u32 = 17;

#[derive(Clone, Default)]
pub enum Watch {
    #[default]
    Off,
    Old(Vec<u64>),
    New(Novelties),
}

#[derive(Clone)]
pub struct Novelties {
    computed: Rc<[u64]>,
    pub has_any: bool,
    /// The cells that ended with a novel float, each with its stage above its lowest 32 bits.
    pub sites: Vec<u64>,
    /// Where operands came from when a novel one went no further.
    pub maskers: Vec<Origin>,
}

impl Watch {
    pub fn on_old() -> Watch {
        Watch::Old(vec![0; 1 << (SET_BITS - 6)])
    }

    /// The watch for the run that is compared with this one.
    pub fn on_new(&self) -> Watch {
        let Watch::Old(computed) = self else { return Watch::Off };
        Watch::New(Novelties { computed: computed[..].into(), has_any: false, sites: Vec::new(), maskers: Vec::new() })
    }

    pub fn sites(&self) -> impl Iterator<Item = u64> {
        if let Watch::New(found) = self { &found.sites[..] } else { &[] }.iter().copied()
    }

    /// Whether `result` is novel. Its own flag is still that of its operands.
    #[inline(always)]
    pub fn see(&mut self, result: Cell, format: Format) -> bool {
        // Without the sign, since a negation may move across the interpolation.
        let hash = (result.bits & format.mask() >> 1).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SET_BITS);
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
