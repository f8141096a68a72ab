//! The kinds of variable that a pass can be asked to work on.

use super::{Direction, lower_io};
use crate::ir::{Id, Io, Module, Progress, Space, StorageClass, bit_set};

bit_set! {
    /// A set of kinds of variable. Each pass says which of them it looks at, and ignores the others.
    pub Modes(u32) {
        /// A stage's inputs.
        INPUTS = 0,
        /// A stage's outputs.
        OUTPUTS = 1,
        /// Uniform buffers.
        UBO = 2,
        /// Storage buffers.
        SSBO = 3,
        /// Memory behind physical pointers.
        GLOBAL = 4,
        /// The memory of a workgroup.
        SHARED = 5,
        /// Function and private variables.
        LOCALS = 6,
        /// Vertex attributes, for the pass that sets them apart from other inputs.
        ATTRIBUTES = 7,
    }
}

impl Modes {
    pub(crate) fn of_io(io: &Io) -> Modes {
        if io.is_input() { Modes::INPUTS } else { Modes::OUTPUTS }
    }

    pub(crate) fn of_direction(direction: Direction) -> Modes {
        if direction == Direction::Input { Modes::INPUTS } else { Modes::OUTPUTS }
    }

    pub(crate) fn of_space(space: Space) -> Modes {
        match space {
            Space::Uniform => Modes::UBO,
            Space::Storage => Modes::SSBO,
            Space::Physical => Modes::GLOBAL,
            Space::Shared => Modes::SHARED,
            _ => Modes::NONE,
        }
    }

    pub(crate) fn of_pointer(module: &Module, pointer: Id) -> Modes {
        match module.storage_class(pointer) {
            Some(StorageClass::Input) => Modes::INPUTS,
            Some(StorageClass::Output) => Modes::OUTPUTS,
            Some(StorageClass::PhysicalStorageBuffer) => Modes::GLOBAL,
            Some(StorageClass::Workgroup) => Modes::SHARED,
            Some(StorageClass::Function | StorageClass::Private) => Modes::LOCALS,
            _ if module.is_storage_buffer(pointer) => Modes::SSBO,
            Some(StorageClass::Uniform) => Modes::UBO,
            _ => Modes::NONE,
        }
    }

    /// Lowers the module's IO if these modes include any.
    pub(super) fn prepare(self, module: &mut Module) -> Progress {
        if self.has(Modes::INPUTS | Modes::OUTPUTS) { lower_io(module) } else { Progress::NONE }
    }
}
