//! One stage's interface: lowering it to intrinsics, reshaping its accesses, and raising it back to variables.

mod indirect_loads;
mod interface;
mod lower;
mod offsets;
mod raise;
mod shadow;
mod uses;

pub(crate) use indirect_loads::lower_indirect_loads;
pub(crate) use interface::{Cell, Direction, Interface, Leaf, QUALIFIERS, Variable, slot_count};
pub(crate) use lower::{lower, lower_variables};
pub(crate) use offsets::{fold_offsets, reachable_offsets};
pub(crate) use raise::{raise, raise_entry};
pub(crate) use shadow::{Flush, shadow_outputs};
pub(crate) use uses::{Usage, usage};
