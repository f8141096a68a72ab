//! Orders a parallel copy so that no source is overwritten before it is read.

use std::hash::Hash;

use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum CopyOperand<T> {
    Named(T),
    /// Holds one value while a cycle is opened.
    Spare,
}

/// Turns `(to, from)` moves that happen at once into moves that happen in turn: one each, and one more per cycle.
pub(super) fn sequence<T: Copy + Eq + Hash>(moves: &[(T, T)]) -> Vec<(CopyOperand<T>, CopyOperand<T>)> {
    let mut sources = FxHashMap::default();
    let mut readers = FxHashMap::default();
    for &(to, from) in moves.iter().filter(|(to, from)| to != from) {
        if sources.insert(to, from).is_none() {
            *readers.entry(from).or_default() += 1;
        }
    }
    let mut steps = Vec::new();
    // A place that no waiting move reads can be written, which may free its own source in turn.
    for &(mut to, _) in moves {
        while readers.get(&to).is_none_or(|&count: &usize| count == 0)
            && let Some(from) = sources.remove(&to)
        {
            steps.push((CopyOperand::Named(to), CopyOperand::Named(from)));
            readers.entry(from).and_modify(|count| *count -= 1);
            to = from;
        }
    }
    // Only cycles are left.
    for &(first, _) in moves {
        if sources.contains_key(&first) {
            steps.push((CopyOperand::Spare, CopyOperand::Named(first)));
        }
        let mut to = first;
        while let Some(from) = sources.remove(&to) {
            steps.push((
                CopyOperand::Named(to),
                if from == first { CopyOperand::Spare } else { CopyOperand::Named(from) },
            ));
            to = from;
        }
    }
    steps
}

#[cfg(test)]
mod tests {
    use super::{CopyOperand, sequence};

    #[test]
    fn every_parallel_copy_of_five_places_keeps_its_meaning() {
        for code in 0..5_usize.pow(5) {
            let moves: Vec<(usize, usize)> = (0..5).map(|to| (to, code / 5_usize.pow(to as u32) % 5)).collect();
            let mut values = [0, 1, 2, 3, 4, usize::MAX];
            let index = |place| if let CopyOperand::Named(index) = place { index } else { 5 };
            for (to, from) in sequence(&moves) {
                values[index(to)] = values[index(from)];
            }
            assert!(moves.iter().all(|&(to, from)| values[to] == from), "{moves:?}");
        }
    }

    #[test]
    fn only_a_cycle_takes_the_spare() {
        assert_eq!(sequence(&[(0, 1), (1, 2), (3, 3)]).len(), 2);
        assert_eq!(sequence(&[(0, 1), (1, 2), (2, 0)]).len(), 4);
    }
}
