//! Value numbering: a table that finds an earlier instruction that computes the same.

use crate::ir::{Id, Module};
use crate::semantics::identity::are_equal;

#[derive(Clone, Copy)]
struct Slot {
    hash: u32,
    scope: u32,
    inst: Id,
}

/// An instruction, and a number that its twin must share.
#[derive(Clone, Copy)]
pub(super) struct Key {
    pub inst: Id,
    pub scope: u32,
}

const EMPTY: Slot = Slot { hash: 0, scope: 0, inst: Id::NONE };

/// Open addressing over the instructions themselves, so that no key is stored.
pub(super) struct Numbering {
    slots: Vec<Slot>,
    used: usize,
}

impl Numbering {
    /// A table that suits a function with about this many ids. It grows if it must.
    pub fn new(instructions: usize) -> Numbering {
        Numbering { slots: vec![EMPTY; (instructions / 2).clamp(64, 2048).next_power_of_two()], used: 0 }
    }

    /// An equal instruction of the same scope that `is_available` accepts. Otherwise this one takes its place.
    #[inline]
    pub fn twin(&mut self, module: &Module, key: Key, digest: Digest, is_available: impl Fn(Id) -> bool) -> Option<Id> {
        let (hash, Key { inst, scope }) = (digest.finish(module, key), key);
        let mut index = hash as usize;
        loop {
            index &= self.slots.len() - 1;
            let slot = &mut self.slots[index];
            if slot.inst == Id::NONE {
                *slot = Slot { hash, scope, inst };
                self.used += 1;
                if self.used * 2 > self.slots.len() {
                    self.grow();
                }
                return None;
            }
            if slot.hash == hash && slot.scope == scope && are_equal(module, slot.inst, inst) {
                if slot.inst != inst && is_available(slot.inst) {
                    return Some(slot.inst);
                }
                slot.inst = inst;
                return None;
            }
            index += 1;
        }
    }

    #[cold]
    fn grow(&mut self) {
        let mask = self.slots.len() * 2 - 1;
        for slot in std::mem::replace(&mut self.slots, vec![EMPTY; mask + 1]) {
            if slot.inst != Id::NONE {
                let mut index = slot.hash as usize & mask;
                while self.slots[index].inst != Id::NONE {
                    index = (index + 1) & mask;
                }
                self.slots[index] = slot;
            }
        }
    }
}

/// A hash of an instruction's operands, built one at a time.
#[derive(Clone, Copy, Default)]
pub(super) struct Digest {
    /// Order does not count among the first two, which may commute.
    state: u64,
    count: u32,
}

const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;

#[inline]
fn mix(state: u64, word: u32) -> u64 {
    (state ^ u64::from(word)).wrapping_mul(SPREAD).rotate_left(26)
}

impl Digest {
    #[inline]
    pub fn add(&mut self, operand: Id) {
        self.state = match self.count {
            0 => operand.0.into(),
            1 => mix(mix(0, operand.0.min(self.state as u32)), operand.0.max(self.state as u32)),
            _ => mix(self.state, operand.0),
        };
        self.count += 1;
    }

    #[inline]
    fn finish(self, module: &Module, key: Key) -> u32 {
        let head = (module.op(key.inst).index() as u64) << 48 ^ u64::from(module.ty(key.inst).0) << 24;
        let state = module.literals(key.inst).iter().copied().fold(mix(mix(self.state, 0) ^ head, key.scope), mix);
        (state.wrapping_mul(SPREAD) >> 32) as u32
    }
}
