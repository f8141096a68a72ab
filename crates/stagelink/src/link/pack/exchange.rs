//! Exchanges lanes between slots, so that sharing a slot costs the stages least.
//!
//! A GPU loads a slot whole, where its first lane is needed. A lane that is needed much later takes a register until
//! then, and a large shader spills for it. So the coordinate of an occlusion map, which is sampled last, should not lie
//! beside that of a normal map, which is sampled first.

use std::cmp::Reverse;

use index_vec::IndexSlice;
use smallvec::SmallVec;

use super::slot::{Slot, are_one_vector};
use super::traffic::Traffic;
use crate::link::ids::LaneId;
use crate::link::table::Boundary;

// The unit of cost is one lane that waits in a register for one instruction.

/// Drivers reorder code, so a shorter wait means nothing.
const FREE_WAIT: u32 = 100;
const LONGEST_WAIT: u32 = 1 << 12;
/// For each further vector, or piece of one, in a slot. The producer gathers the pieces with moves.
const PIECE: u32 = 128;
/// For each lane that the producer loads as part of a vector, and must move to store it beside others.
const MOVE: u32 = 256;
/// For a slot of several types, which needs casts.
const CAST: u32 = 1 << 16;
/// Some GPUs fetch a texel before the fragment stage starts, but only if its coordinate is two components side by side.
const TORN_COORDINATE: u32 = 1 << 20;

/// A set of the lanes in `Exchange::members`.
type Set = u64;
type Layout = SmallVec<[Set; 8]>;

/// Exchanges stay among this many slots.
const MOST_SLOTS: usize = Set::BITS as usize / 4;
const MOST_SWEEPS: usize = 4;

struct Member {
    lane: LaneId,
    first_use: u32,
    /// The lanes of its vector, and those of its type and precision.
    vector: Set,
    kind: Set,
}

struct Exchange {
    /// In the order of their cells, so that a vector is a run.
    members: SmallVec<[Member; 16]>,
    passed_through: Set,
    /// The lanes that make a texture coordinate with the next one.
    coordinates: Set,
}

/// Whether a slot can give and take lanes. A whole vector of four has no better place, and doubles must stay aligned.
pub(super) fn is_open(boundary: &Boundary, slot: &Slot) -> bool {
    slot.lanes.len() == slot.components as usize && (slot.components < 4 || slot.is_shared(boundary))
}

/// The slots are open, and as few as hold their lanes, so that none can become empty.
pub(super) fn improve(boundary: &Boundary, traffic: &IndexSlice<LaneId, [Traffic]>, slots: &mut [&mut Slot]) {
    for slots in slots.chunks_mut(MOST_SLOTS) {
        let exchange = Exchange::new(boundary, traffic, slots.iter().flat_map(|slot| &slot.lanes).copied().collect());
        let given: Layout = slots.iter().map(|slot| exchange.set_of(|lane| slot.lanes.contains(&lane))).collect();
        let mut best = exchange.descend(given.clone());
        // Exchanges between two slots do not reach every layout, so they also start from another.
        if best.len() > 2 {
            let other = exchange.descend(exchange.in_order_of_use());
            if exchange.total(&other) < exchange.total(&best) {
                best = other;
            }
        }
        for ((slot, old), new) in slots.iter_mut().zip(given).zip(best) {
            if new != old {
                **slot = Slot::new(boundary, slot.class, &exchange.lanes(new));
            }
        }
    }
}

fn each(set: Set) -> impl Iterator<Item = usize> {
    let mut rest = set;
    std::iter::from_fn(move || {
        let lowest = (rest != 0).then(|| rest.trailing_zeros() as usize)?;
        rest &= rest - 1;
        Some(lowest)
    })
}

impl Exchange {
    fn new(
        boundary: &Boundary,
        traffic: &IndexSlice<LaneId, [Traffic]>,
        mut lanes: SmallVec<[LaneId; 16]>,
    ) -> Exchange {
        lanes.sort_unstable_by_key(|&lane| boundary.lanes[lane].cell);
        let mut exchange = Exchange { members: SmallVec::new(), passed_through: 0, coordinates: 0 };
        for vector in lanes.chunk_by(|&left, &right| are_one_vector(boundary, left, right)) {
            let (start, kind) = (exchange.members.len(), boundary.lanes[vector[0]].kind());
            let kind =
                lanes.iter().rev().fold(0, |set, &lane| set << 1 | Set::from(boundary.lanes[lane].kind() == kind));
            for (index, &lane) in vector.iter().enumerate() {
                let Traffic { first_use, coordinate, is_passed_through } = traffic[lane];
                let starts_coordinate = coordinate.is_some() && coordinate.as_ref() == vector.get(index + 1);
                exchange.coordinates |= Set::from(starts_coordinate) << (start + index);
                exchange.passed_through |= Set::from(is_passed_through) << (start + index);
                exchange.members.push(Member { lane, first_use, vector: ((1 << vector.len()) - 1) << start, kind });
            }
        }
        exchange
    }

    fn set_of(&self, has: impl Fn(LaneId) -> bool) -> Set {
        self.members.iter().rev().fold(0, |set, member| set << 1 | Set::from(has(member.lane)))
    }

    /// In the order of their components: whole vectors first, and the longest of those.
    fn lanes(&self, set: Set) -> SmallVec<[LaneId; 4]> {
        let mut members: SmallVec<[&Member; 4]> = each(set).map(|index| &self.members[index]).collect();
        members.sort_by_key(|member| (member.vector & !set != 0, Reverse((member.vector & set).count_ones())));
        members.iter().map(|member| member.lane).collect()
    }

    /// Fills one slot after another, with the vectors in the order in which they are needed.
    fn in_order_of_use(&self) -> Layout {
        let mut order: SmallVec<[usize; 16]> = (0..self.members.len()).collect();
        order.sort_by_cached_key(|&index| self.first_use(self.members[index].vector));
        order.chunks(4).map(|slot| slot.iter().fold(0, |set, index| set | 1 << index)).collect()
    }

    /// Shares out the lanes of each two slots anew, until that helps no more.
    fn descend(&self, mut layout: Layout) -> Layout {
        // Two slots are tried again only if one of them has changed.
        let mut fresh = u32::MAX;
        for _ in 0..MOST_SWEEPS {
            let mut changed = 0;
            for (left, right) in (1..layout.len()).flat_map(|right| (0..right).map(move |left| (left, right))) {
                let pair = 1 << left | 1 << right;
                if (fresh | changed) & pair != 0
                    && let Some(better) = self.share_out(layout[left], layout[right])
                {
                    ([layout[left], layout[right]], changed) = (better, changed | pair);
                }
            }
            fresh = changed;
        }
        layout
    }

    /// The cheapest way to hold the lanes of two slots, if it is not this one.
    fn share_out(&self, left: Set, right: Set) -> Option<[Set; 2]> {
        let cost = self.cost(left) + self.cost(right);
        let mut best = (cost, [left, right]);
        if cost > PIECE * self.vectors(left | right).saturating_sub(2) {
            self.deal(left | right, [0, 0], [4, 4], &mut best);
        }
        (best.0 < cost).then_some(best.1)
    }

    /// Tries each way to give the lanes of `rest` to two slots that have `room` for so many more.
    fn deal(&self, rest: Set, slots: [Set; 2], room: [u32; 2], best: &mut (u32, [Set; 2])) {
        if rest == 0 {
            let mut cost = self.cost(slots[0]);
            if cost < best.0 {
                cost += self.cost(slots[1]);
            }
            if cost < best.0 {
                *best = (cost, slots);
            }
            return;
        }
        let lowest = rest & rest.wrapping_neg();
        let partner = (lowest & self.coordinates) << 1 & rest;
        let (taken, count) = (lowest | partner, 1 + u32::from(partner != 0));
        if count <= room[0] {
            self.deal(rest ^ taken, [slots[0] | taken, slots[1]], [room[0] - count, room[1]], best);
        }
        // Two empty slots are alike.
        if count <= room[1] && slots[0] != 0 {
            self.deal(rest ^ taken, [slots[0], slots[1] | taken], [room[0], room[1] - count], best);
        }
    }

    fn total(&self, layout: &[Set]) -> u32 {
        layout.iter().map(|&set| self.cost(set)).sum()
    }

    /// Of a slot that holds these lanes.
    fn cost(&self, set: Set) -> u32 {
        let first = &self.members[set.trailing_zeros() as usize];
        let mut cost = self.wait(set) + TORN_COORDINATE * u32::from(set & self.coordinates & !(set >> 1) != 0);
        if set & !first.vector != 0 {
            cost += PIECE * (self.vectors(set) - 1)
                + MOVE * each(set & self.passed_through).count() as u32
                + CAST * u32::from(set & !first.kind != 0);
        }
        cost
    }

    /// Of how many vectors a set has lanes.
    fn vectors(&self, mut set: Set) -> u32 {
        let mut count = 0;
        while set != 0 {
            (count, set) = (count + 1, set & !self.members[set.trailing_zeros() as usize].vector);
        }
        count
    }

    fn first_use(&self, set: Set) -> u32 {
        each(set).map(|index| self.members[index].first_use).min().unwrap_or(0)
    }

    fn wait(&self, set: Set) -> u32 {
        let loaded_at = self.first_use(set).saturating_add(FREE_WAIT);
        each(set).map(|index| self.members[index].first_use.saturating_sub(loaded_at).min(LONGEST_WAIT)).sum()
    }
}
