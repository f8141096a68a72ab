//! Values that hardware hands to an invocation, read without a variable.
//!
//! `LoadSystemValue` has no ids. Its literals are the value and the component.

use super::{Builder, BuiltIn, Id, Module, Op};

/// What a `load_system_value` reads one component of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum SystemValue {
    /// A built-in input, with the meaning that Vulkan gives it.
    BuiltIn(BuiltIn),
    /// The id of the first workgroup of the dispatch, as given to `vkCmdDispatchBase`.
    BaseWorkgroupId,
    /// The id of the workgroup, counted from that base.
    RelativeWorkgroupId,
    /// The number of the workgroup in its dispatch, from 0, with x counting fastest.
    WorkgroupIndex,
}

impl SystemValue {
    /// Those that SPIR-V lacks, with their names in the text form. Their words count down from the highest.
    pub(super) const OWN: [(SystemValue, &str); 3] = [
        (SystemValue::BaseWorkgroupId, "base_workgroup_id"),
        (SystemValue::RelativeWorkgroupId, "relative_workgroup_id"),
        (SystemValue::WorkgroupIndex, "workgroup_index"),
    ];

    pub(super) fn word(self) -> u32 {
        match self {
            SystemValue::BuiltIn(built_in) => built_in.0,
            own => !(SystemValue::OWN.iter().take_while(|named| named.0 != own).count() as u32),
        }
    }

    fn from_word(word: u32) -> SystemValue {
        SystemValue::OWN.get(!word as usize).map_or(SystemValue::BuiltIn(BuiltIn(word)), |named| named.0)
    }
}

impl Module {
    /// The value and the component that an instruction reads, if it is a `load_system_value`.
    pub fn system_value(&self, inst: Id) -> Option<(SystemValue, u32)> {
        match (self.op(inst), self.literals(inst)) {
            (Op::LoadSystemValue, &[word, component]) => Some((SystemValue::from_word(word), component)),
            _ => None,
        }
    }
}

impl Builder<'_> {
    /// Reads one scalar of a system value. A built-in needs its variable only for the module to be written as SPIR-V.
    pub(crate) fn load_system_value(&mut self, ty: Id, value: SystemValue, component: u32) -> Id {
        self.emit(Op::LoadSystemValue, ty, &[], &[value.word(), component])
    }
}
