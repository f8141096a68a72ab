//! The steps at which invocations see each other's values.

use super::{Invocation, Machine};
use crate::interpreter::code::{GroupStep, Lanes, SUBGROUP_SIZE};
use crate::interpreter::number::Cell;

impl Machine<'_, '_> {
    /// Runs `step` for the invocations that are at it `together`.
    pub(super) fn group_step(&mut self, step: GroupStep, invocations: &mut [Invocation], together: &[bool]) {
        let size = if matches!(step, GroupStep::Derivatives { .. }) { 4 } else { SUBGROUP_SIZE };
        for (group, here) in invocations.chunks_mut(size).zip(together.chunks(size)) {
            for own in (0..group.len()).filter(|&own| here[own]) {
                match step {
                    GroupStep::Barrier => {}
                    // Without the whole quad, a derivative is undefined. A single invocation stands for four equal ones.
                    GroupStep::Derivatives { to, value, .. }
                        if here.contains(&false) || !matches!(here.len(), 1 | 4) =>
                    {
                        group[own].cells[to as usize..][..2 * value.count as usize].fill(Cell::UNDEFINED);
                    }
                    GroupStep::Derivatives { to, value, is_coarse } => self.derive(group, own, to, value, is_coarse),
                    GroupStep::Ballot { to, condition } => {
                        let mut ballot = Cell::new(0);
                        for lane in (0..group.len()).filter(|&lane| here[lane]) {
                            let vote = group[lane].cells[condition as usize];
                            ballot = Cell { bits: ballot.bits | (vote.bits & 1) << lane, ..ballot.joined(vote, false) };
                        }
                        group[own].cells[to as usize] = ballot;
                    }
                    GroupStep::Shuffle { to, value, lane } => {
                        let lane = group[own].cells[lane as usize];
                        let is_there = !lane.undefined && here.get(lane.bits as usize) == Some(&true);
                        for (to, from) in (to as usize..).zip(value.range()) {
                            group[own].cells[to] =
                                if is_there { group[lane.bits as usize].cells[from] } else { Cell::UNDEFINED };
                        }
                    }
                }
            }
        }
    }

    fn derive(&mut self, quad: &mut [Invocation], own: usize, to: u32, value: Lanes, is_coarse: bool) {
        let rounding = &mut self.world.conditions.rounding;
        let mut to = to as usize;
        for along in [1, 2] {
            let first = if is_coarse { 0 } else { own & !along };
            for at in value.range() {
                let (a, b) = (quad[first].cells[at], quad[(first | along) % quad.len()].cells[at]);
                let [mut x, mut y] = [a, b].map(|cell| value.format.decode(cell.bits));
                // Equal values give exactly zero on any device.
                if x != y {
                    [x, y] = [x, y].map(|it| rounding.disturb(it, value.format));
                }
                quad[own].cells[to] = rounding.result(y - x, value.format, a.joined(b, false));
                to += 1;
            }
        }
    }
}
