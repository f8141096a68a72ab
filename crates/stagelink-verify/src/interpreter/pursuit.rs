//! Varies the inputs of runs that came to something which runs seldom come to.
//!
//! A fault often changes a value and then hides: its light is off, a clamp cuts it, a larger term absorbs it. So it is
//! not enough to have taken each branch once. And after exact linking no result depends on anything novel, so a run
//! in which one does is a lead that is worth driving towards a difference.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::inputs::{Input, Inputs, Source};
use super::novelty::Watch;
use super::scenario::{Scenario, vector_of};
use super::steering::blame;
use super::trace::Trace;
use crate::random::Random;

/// How many of the last things that stopped a novel float are remembered.
const MOST_MASKERS: usize = 32;

/// A run to vary.
pub struct Lead {
    inputs: Vec<Input>,
    /// Inputs behind what kept its novel floats from going further.
    maskers: Vec<Source>,
    placement: u64,
    is_half: bool,
}

impl Lead {
    pub fn new(scenario: &Scenario, inputs: &Inputs, new: &Trace, is_half: bool, random: &mut Random) -> Rc<Lead> {
        let origins = if let Watch::New(found) = &new.watch { &found.maskers[..] } else { &[] };
        let latest = origins.iter().rev().take(MOST_MASKERS).filter_map(|&origin| blame(new, origin, random));
        let maskers = latest.map(|(index, _)| inputs.list[index].source).collect();
        Rc::new(Lead { inputs: inputs.list.clone(), maskers, placement: scenario.placement, is_half })
    }
}

/// A goal that was met, or a cell that has held a novel float.
struct Site {
    /// How many runs came to it, or were made from its lead.
    familiarity: u32,
    /// The last run that came to it.
    lead: Rc<Lead>,
}

#[derive(Default)]
pub struct Pursuit {
    sites: FxHashMap<u64, Site>,
    /// The tries since a run last came to a new site.
    pub fruitless: u32,
}

impl Pursuit {
    /// A run that `is_telling` had results in which a difference would have shown. Any other only opens a site.
    pub fn add(&mut self, lead: &Rc<Lead>, sites: impl Iterator<Item = u64>, is_telling: bool) {
        for site in sites {
            let site = self.sites.entry(site).or_insert_with(|| {
                self.fruitless = 0;
                Site { familiarity: 0, lead: lead.clone() }
            });
            if is_telling {
                (site.familiarity, site.lead) = (site.familiarity + 1, lead.clone());
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.sites.is_empty()
    }

    /// Makes `fresh` keep most inputs of a run that came to a site with less than this `familiarity`. Gives the site, and
    /// whether that run had `RelaxedPrecision` in 16 bits.
    pub fn follow(&mut self, familiarity: u32, fresh: &mut Scenario, random: &mut Random) -> Option<(u64, bool)> {
        let open = self.sites.iter().filter(|(_, site)| site.familiarity < familiarity);
        let (&key, site) = open.min_by_key(|(_, site)| u64::from(site.familiarity) * (64 + random.bits() % 128))?;
        let lead = site.lead.clone();
        self.sites.values_mut().filter(|site| Rc::ptr_eq(&site.lead, &lead)).for_each(|site| site.familiarity += 1);
        self.fruitless += 1;
        let blamed: Vec<Source> =
            (0..random.below(4).min(lead.maskers.len())).map(|_| random.pick(&lead.maskers)).collect();
        let (share, by_vectors) = (random.pick(&[0.02, 0.06, 0.15, 0.4, 0.9]), random.chance(0.5));
        let group = |source| if by_vectors { vector_of(source) } else { source };
        let is_kept = |input: &&Input| {
            !blamed.iter().any(|&source| group(source) == group(input.source))
                && !fresh.stream(group(input.source), 3).chance(share)
        };
        fresh.kept = Rc::new(lead.inputs.iter().filter(is_kept).map(|input| (input.source, input.bits)).collect());
        if random.chance(0.5) {
            fresh.placement = lead.placement;
        }
        Some((key, lead.is_half))
    }
}
