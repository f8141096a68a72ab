//! Value numbering: a table that finds an earlier instruction that computes the same.

use crate::ir::{Id, Module, Op};

#[derive(Clone, Copy)]
struct Slot {
    hash: u32,
    scope: u32,
    inst: Id,
}

const EMPTY: Slot = Slot { hash: 0, scope: 0, inst: Id::NONE };

/// Open addressing over the instructions themselves, so that no key is stored.
pub(super) struct Numbering {
    slots: Vec<Slot>,
    used: usize,
}

impl Numbering {
    pub fn new() -> Numbering {
        Numbering { slots: vec![EMPTY; 512], used: 0 }
    }

    /// An equal instruction of the same `scope` that `is_available` accepts. Otherwise `inst` takes its place.
    #[inline]
    pub fn twin(&mut self, module: &Module, inst: Id, scope: u32, is_available: impl Fn(Id) -> bool) -> Option<Id> {
        let hash: u32 = hash(module, inst, scope);
        let mut index: usize = hash as usize;
        loop {
            index &= self.slots.len() - 1;
            let slot: &mut Slot = &mut self.slots[index];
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
        let mask: usize = self.slots.len() * 4 - 1;
        for slot in std::mem::replace(&mut self.slots, vec![EMPTY; mask + 1]) {
            if slot.inst != Id::NONE {
                let mut index: usize = slot.hash as usize & mask;
                while self.slots[index].inst != Id::NONE {
                    index = (index + 1) & mask;
                }
                self.slots[index] = slot;
            }
        }
    }
}

#[inline]
pub(super) fn is_commutative(op: Op) -> bool {
    matches!(op, Op::FAdd | Op::FMul | Op::Dot | Op::IAdd | Op::IMul | Op::IEqual | Op::INotEqual)
        || matches!(op, Op::LogicalAnd | Op::LogicalOr | Op::LogicalEqual | Op::LogicalNotEqual)
        || matches!(op, Op::BitwiseAnd | Op::BitwiseOr | Op::BitwiseXor | Op::FOrdEqual | Op::FUnordNotEqual)
}

#[inline]
fn hash(module: &Module, inst: Id, scope: u32) -> u32 {
    let mix = |state: u64, word: u32| (state ^ u64::from(word)).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(26);
    let op: Op = module.op(inst);
    let mut state: u64 = mix((op.index() as u64) << 32 | u64::from(scope) << 44, module.ty(inst).0);
    if is_commutative(op) {
        let (left, right): (Id, Id) = (module.arg(inst, 0), module.arg(inst, 1));
        state = mix(mix(state, left.min(right).0), left.max(right).0);
    } else {
        state = module.args(inst).fold(state, |state: u64, arg: Id| mix(state, arg.0));
        state = module.literals(inst).iter().fold(state, |state: u64, &word: &u32| mix(state, word));
    }
    mix(state, scope) as u32
}

/// Equal flags keep a `NonUniform` value from its unmarked twin, and precision from changing.
#[inline]
fn are_equal(module: &Module, left: Id, right: Id) -> bool {
    let op: Op = module.op(left);
    op == module.op(right)
        && module.ty(left) == module.ty(right)
        && module.flags(left) == module.flags(right)
        && module.literals(left).iter().eq(module.literals(right))
        && (module.args(left).eq(module.args(right))
            || is_commutative(op) && module.args(left).rev().eq(module.args(right)))
        && module.annotations(left) == module.annotations(right)
}
