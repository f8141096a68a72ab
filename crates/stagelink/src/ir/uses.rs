//! Counting uses. The IR keeps no lists of them.

use super::{Effect, Func, Id, Module, Table};

/// How often each value was an operand when it was counted. Debug information does not count.
#[derive(Clone, Debug)]
pub struct UseCounts(Table<Id, u32>);

impl UseCounts {
    /// The uses of one value.
    pub fn of(&self, value: Id) -> u32 {
        self.0[value]
    }
}

impl Module {
    /// Counts the uses of all values in a function, in one sweep.
    pub fn use_counts(&self, func: Func) -> UseCounts {
        let mut counts = Table::new(self.id_count(), 0);
        for user in self.func_insts(func).filter(|&user| self.op(user).effect() != Effect::Debug) {
            self.args(user).for_each(|arg| counts[arg] += 1);
        }
        UseCounts(counts)
    }
}
