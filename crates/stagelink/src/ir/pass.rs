//! What a pass returns, and the walkers that passes are written with.

use std::ops::{BitOr, BitOrAssign};

use super::{Builder, Func, Id, Io, Module, Op, bit_set};

bit_set! {
    /// The analyses that are still valid after a change.
    pub Keeps(u32) {
        /// No block or edge changed, so block order and dominance hold.
        CONTROL_FLOW = 0,
    }
}

/// Whether a pass changed anything, and what it left valid. Combine those of several passes with `|`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress(Option<Keeps>);

impl Progress {
    /// Nothing changed.
    pub const NONE: Progress = Progress(None);

    /// The report of a pass that keeps `keeps` valid when it changes something.
    pub fn new(changed: bool, keeps: Keeps) -> Progress {
        Progress(changed.then_some(keeps))
    }

    /// Whether anything changed.
    pub fn changed(self) -> bool {
        self.0.is_some()
    }

    /// Whether these analyses are still valid.
    pub fn keeps(self, analyses: Keeps) -> bool {
        self.0.is_none_or(|kept| kept & analyses == analyses)
    }
}

impl BitOr for Progress {
    type Output = Progress;

    fn bitor(self, other: Progress) -> Progress {
        Progress(self.0.into_iter().chain(other.0).reduce(|left, right| left & right))
    }
}

impl BitOrAssign for Progress {
    fn bitor_assign(&mut self, other: Progress) {
        *self = *self | other;
    }
}

impl Module {
    /// Offers each instruction to `visit`, with a builder in front of it. New instructions are not offered.
    ///
    /// `None` leaves the instruction alone. `Some` of itself says that it was changed, moved or removed. `Some` of
    /// another instruction replaces it: uses and the name go to the other one, and the old one is removed.
    /// What the builder adds [inherits](Builder::inherit_from) the decorations of the one that is offered.
    pub fn rewrite(&mut self, keeps: Keeps, visit: impl FnMut(&mut Builder<'_>, Id) -> Option<Id>) -> Progress {
        self.rewrite_ops(keeps, |_| true, visit)
    }

    /// Like [`rewrite`](Self::rewrite), for the operations that `wants` takes. It passes over the others quickly.
    pub fn rewrite_ops(
        &mut self,
        keeps: Keeps,
        wants: impl Fn(Op) -> bool,
        mut visit: impl FnMut(&mut Builder<'_>, Id) -> Option<Id>,
    ) -> Progress {
        let mut visit = |b: &mut Builder<'_>, inst: Id| {
            b.inherit_from(inst);
            visit(b, inst)
        };
        let functions = self.functions();
        let rewrite = |sum: Progress, func: Func| sum | self.rewrite_ops_in(func, keeps, &wants, &mut visit);
        functions.into_iter().fold(Progress::NONE, rewrite)
    }

    /// Like [`rewrite`](Self::rewrite), for the IO intrinsics.
    pub fn rewrite_io(
        &mut self,
        keeps: Keeps,
        mut visit: impl FnMut(&mut Builder<'_>, Id, Io) -> Option<Id>,
    ) -> Progress {
        self.rewrite_ops(keeps, Op::is_io, |b, inst| Module::io(b, inst).and_then(|io| visit(b, inst, io)))
    }

    /// `rewrite` for one function, where nothing is inherited. `visit` may split blocks unless it keeps the control flow.
    pub(crate) fn rewrite_in(
        &mut self,
        func: Func,
        keeps: Keeps,
        visit: impl FnMut(&mut Builder<'_>, Id) -> Option<Id>,
    ) -> Progress {
        self.rewrite_ops_in(func, keeps, |_| true, visit)
    }

    /// `rewrite_in` for some operations.
    pub(crate) fn rewrite_ops_in(
        &mut self,
        func: Func,
        keeps: Keeps,
        wants: impl Fn(Op) -> bool,
        mut visit: impl FnMut(&mut Builder<'_>, Id) -> Option<Id>,
    ) -> Progress {
        let mut changed = false;
        for inst in self.func_insts(func).filter(|&inst| wants(self.op(inst))).collect::<Vec<Id>>() {
            if self.is_removed(inst) {
                continue;
            }
            if let Some(replacement) = visit(&mut self.before(inst), inst) {
                self.replace(inst, replacement);
                changed = true;
            }
        }
        if changed && !keeps.has(Keeps::CONTROL_FLOW) {
            self.sort_blocks(func);
        }
        Progress::new(changed, keeps)
    }
}
