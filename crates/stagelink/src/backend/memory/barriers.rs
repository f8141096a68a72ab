//! Combines barriers that have only arithmetic between them.

use super::scopes::{ACQUIRE, ACQUIRE_RELEASE, RELEASE, SEQUENTIAL};
use crate::ir::{Effect, Id, Ids, Keeps, Module, Op, Progress};

/// SPIR-V's scopes from the narrowest to the widest: invocation, subgroup, shader call, workgroup, queue family,
/// device and all devices.
const SCOPES: [u32; 7] = [4, 3, 6, 2, 5, 1, 0];

#[derive(Clone, Copy)]
struct Barrier {
    /// Who waits, for a control barrier.
    execution: Option<u32>,
    scope: u32,
    semantics: u32,
}

/// Replaces each run of memory and control barriers with one that does what all of them did.
pub fn combine_barriers(module: &mut Module) -> Progress {
    if !module.has_op(|op| matches!(op, Op::ControlBarrier | Op::MemoryBarrier)) {
        return Progress::NONE;
    }
    let mut previous = None;
    module.rewrite(Keeps::CONTROL_FLOW, |b, inst| {
        let Some(barrier) = Barrier::of(b, inst) else {
            previous = previous
                .filter(|_| matches!(b.op(inst).effect(), Effect::Pure | Effect::ReadsConstant | Effect::Debug));
            return None;
        };
        let (earlier, first) = previous.replace((inst, barrier))?;
        let both = first.and(barrier);
        let args: Ids =
            both.execution.into_iter().chain([both.scope, both.semantics]).map(|word| b.uint(word)).collect();
        b.redefine(
            inst,
            if both.execution.is_some() { Op::ControlBarrier } else { Op::MemoryBarrier },
            Id::NONE,
            &args,
            &[],
        );
        b.remove(earlier);
        previous = Some((inst, both));
        Some(inst)
    })
}

fn wider(left: u32, right: u32) -> u32 {
    std::cmp::max_by_key(left, right, |scope| SCOPES.iter().position(|known| known == scope))
}

impl Barrier {
    fn of(module: &Module, inst: Id) -> Option<Barrier> {
        let word = |index: usize| module.constant_u32(module.arg(inst, index));
        match module.op(inst) {
            Op::MemoryBarrier => Some(Barrier { execution: None, scope: word(0)?, semantics: word(1)? }),
            Op::ControlBarrier => Some(Barrier { execution: Some(word(0)?), scope: word(1)?, semantics: word(2)? }),
            _ => None,
        }
    }

    fn and(self, other: Barrier) -> Barrier {
        const ORDERINGS: u32 = ACQUIRE | RELEASE | ACQUIRE_RELEASE | SEQUENTIAL;
        let all = self.semantics | other.semantics;
        let ordering = match all & ORDERINGS {
            single if single.count_ones() <= 1 => single,
            several if several & SEQUENTIAL != 0 => SEQUENTIAL,
            _ => ACQUIRE_RELEASE,
        };
        let scope = match (self.semantics, other.semantics) {
            (0, _) => other.scope,
            (_, 0) => self.scope,
            _ => wider(self.scope, other.scope),
        };
        let execution = self.execution.into_iter().chain(other.execution).reduce(wider);
        Barrier { execution, scope, semantics: all & !ORDERINGS | ordering }
    }
}
