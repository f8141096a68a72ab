//! The optional parts of a generated pipeline, and the search for the fewest that still fail.
//!
//! The generator asks before it writes a stage, varying, statement, operand or option. It writes a well-defined
//! pipeline whatever the answers are, so shrinking cannot drift into undefined behaviour.

use std::cell::RefCell;
use std::collections::BTreeSet;

use stagelink_testkit::Case;

use crate::dice::Dice;

#[derive(Default)]
pub struct Parts {
    removed: BTreeSet<u64>,
    /// Those that the generator wrote, outer ones first.
    written: RefCell<Vec<u64>>,
}

impl Parts {
    /// Whether to write the part that `dice` decides.
    pub fn keeps(&self, dice: Dice) -> bool {
        let is_kept = !self.removed.contains(&dice.key());
        self.written.borrow_mut().extend(is_kept.then_some(dice.key()));
        is_kept
    }

    /// Whether to write a part that only `percent` of pipelines have.
    pub fn sometimes(&self, dice: &mut Dice, percent: usize) -> bool {
        let part = dice.fork();
        dice.chance(percent) && self.keeps(part)
    }
}

/// How many candidates share one run of the compiler.
const BATCH: usize = 8;

/// The smallest form of the pipeline of `seed` that was found for which `fails` holds, given its modules.
pub fn shrink(seed: u64, mut fails: impl FnMut(&Case, &[Vec<u32>]) -> bool) -> Case {
    let generate = |removed: BTreeSet<u64>| {
        let parts = Parts { removed, written: RefCell::default() };
        (super::generate(seed, &parts), parts)
    };
    let (mut best, mut parts) = generate(BTreeSet::new());
    let mut run = parts.written.get_mut().len().div_ceil(8);
    let mut tried = BTreeSet::new();
    while run > 0 {
        let written = parts.written.get_mut().clone();
        let groups: Vec<&[u64]> = written.chunks(run).filter(|group| !tried.contains(*group)).take(BATCH).collect();
        if groups.is_empty() {
            run /= 2;
            continue;
        }
        let without = |group: &&[u64]| generate(parts.removed.iter().chain(*group).copied().collect());
        let (cases, candidates): (Vec<Case>, Vec<Parts>) = groups.iter().map(without).unzip();
        let compiled = Case::compile_all(&cases);
        for (((group, case), candidate), modules) in groups.iter().zip(cases).zip(candidates).zip(compiled) {
            tried.insert(group.to_vec());
            if fails(&case, &modules) {
                (best, parts) = (case, candidate);
                break;
            }
        }
    }
    best
}
