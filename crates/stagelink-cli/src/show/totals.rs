//! The sums that end a run.

use serde::Serialize;
use stagelink::report::Size;

/// Sums over the pipelines that were linked.
#[derive(Serialize, Default, Clone, Copy)]
pub struct Totals {
    pub linked: u64,
    pub failed: u64,
    /// Pipelines that were written as they came.
    pub copied: u64,
    /// Pipelines of a running program that kept their old stages.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub left_alone: Option<u64>,
    pub before: Amounts,
    pub after: Amounts,
    /// Pipelines whose layout needs new stage flags.
    #[serde(skip)]
    pub with_new_resource_uses: u64,
}

#[derive(Serialize, Default, Clone, Copy)]
pub struct Amounts {
    pub slots: u64,
    pub components: u64,
    pub bytes: u64,
    pub instructions: u64,
    /// The slots of the widest boundary, which is what a device limits. A running program does not tell it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub most_slots: Option<u32>,
}

impl Amounts {
    pub fn add(&mut self, size: Size, instructions: usize) {
        self.slots += u64::from(size.slots);
        self.components += u64::from(size.components);
        self.bytes += u64::from(size.bytes);
        self.instructions += instructions as u64;
    }
}
