//! Adding branches, loops and discards at a builder's place.
//!
//! All of them change the control flow. Outside a walker that was given `Keeps::NONE`, call [`Module::sort_blocks`]
//! afterwards.

use super::{Block, Builder, Capability, Id, Merge, Module, Op, Scalar};

impl Builder<'_> {
    /// Adds code that runs only if `condition` holds. This changes the control flow: outside a walker, call
    /// [`Module::sort_blocks`] afterwards.
    pub fn if_then(&mut self, condition: Id, then: impl FnOnce(&mut Builder<'_>)) {
        let [arm] = self.fork(condition);
        then(&mut self.in_arm(arm));
    }

    /// Like [`if_then`](Self::if_then), with two ways that each give a value of one type. Returns the one that ran.
    pub fn if_else(
        &mut self,
        condition: Id,
        then: impl FnOnce(&mut Builder<'_>) -> Id,
        otherwise: impl FnOnce(&mut Builder<'_>) -> Id,
    ) -> Id {
        let [yes, no] = self.fork(condition);
        let values = [then(&mut self.in_arm(yes)), otherwise(&mut self.in_arm(no))];
        let (block, ty) = (self.block(), self.ty(values[0]));
        self.add_phi(block, ty, &values)
    }

    /// Adds a loop that runs `count` times, which must be a `u32` of at least 1. `round` gets the number of the round
    /// and the value so far, and gives the next value. Returns the last.
    pub fn repeat(&mut self, count: Id, initial: Id, round: impl FnOnce(&mut Builder<'_>, Id, Id) -> Id) -> Id {
        let (before, after) = self.split_here();
        let [header, body, latch] = [(); 3].map(|()| self.create_block());
        self.branch(before, header);
        self.branch(header, body);
        self.branch(body, latch);
        self.terminate(latch, Op::BranchConditional, &[count], &[], &[header, after]);
        self.set_merge(header, Merge::Loop { merge: after, continuing: latch, control: Id::NONE });
        let (zero, one, ty) = (self.uint(0), self.uint(1), self.ty(initial));
        let (word, bool_type) = (self.ty(zero), self.scalar_type(Scalar::BOOL));
        let index = self.add_phi(header, word, &[zero, zero]);
        let value = self.add_phi(header, ty, &[initial, initial]);
        let next_value = round(&mut self.in_arm(body), index, value);
        let mut b = self.at_end(latch);
        let next_index = b.binary(Op::IAdd, index, one);
        let goes_on = b.emit(Op::ULessThan, bool_type, &[next_index, count], &[]);
        let back_edge = self.terminator(latch);
        self.set_arg(back_edge, 0, goes_on);
        self.set_arg(index, 1, next_index);
        self.set_arg(value, 1, next_value);
        next_value
    }

    /// Ends a fragment's invocation if `condition` holds, as GLSL's `discard` does. This changes the control flow, like
    /// [`if_then`](Self::if_then).
    pub fn discard_if(&mut self, condition: Id) {
        self.if_then(condition, |b| {
            b.emit_effect(Op::Kill, &[], &[]);
        });
    }

    /// Like [`discard_if`](Self::discard_if), but the invocation goes on as a helper, so derivatives stay defined.
    pub fn demote_if(&mut self, condition: Id) {
        self.add_capability(Capability::DemoteToHelperInvocation);
        if !self.version_at_least(6) {
            self.add_extension("SPV_EXT_demote_to_helper_invocation");
        }
        self.if_then(condition, |b| {
            b.emit_effect(Op::DemoteToHelperInvocation, &[], &[]);
        });
    }

    /// Splits the block here around one or two empty arms, and goes on behind them.
    fn fork<const ARMS: usize>(&mut self, condition: Id) -> [Block; ARMS] {
        let (head, tail) = self.split_here();
        let arms: [Block; ARMS] = std::array::from_fn(|_| self.create_block());
        arms.iter().for_each(|&arm| self.branch(arm, tail));
        let targets = [arms[0], arms.get(1).copied().unwrap_or(tail)];
        self.terminate(head, Op::BranchConditional, &[condition], &[], &targets);
        self.set_merge(head, Merge::Selection { merge: tail, control: 0 });
        arms
    }
}

impl Module {
    /// The value and the target of each case, if a block ends in a `Switch`. Its default is the first of the
    /// [`targets`](Self::targets).
    pub fn switch_cases(&self, block: Block) -> Option<Vec<(u64, Block)>> {
        let switch = self.terminator(block);
        let [selector] = self.operands_if(switch, Op::Switch)?;
        let scalar = self.scalar(self.ty(selector))?;
        let value = |words: &[u32]| words.iter().rev().fold(0, |bits, &word| bits << 32 | u64::from(word));
        let values =
            self.literals(switch).chunks(scalar.components() as usize).map(|words| value(words) & scalar.mask());
        Some(values.zip(self.targets(block)[1..].iter().copied()).collect())
    }
}
